//! Searching every session.

use crate::Engine;
use banyan_protocol::{
    Failure,
    history::{HitSource, SearchHit, SearchResults},
    rewound_ranges,
};
use banyan_store::index::{Found, Query};
use std::collections::{HashMap, hash_map::Entry};

const MAX_QUERY_LENGTH: usize = 500;
const MAX_HITS: usize = 1_000;

pub(super) async fn search(engine: &Engine, text: &str, limit: usize) -> Result<SearchResults, Failure> {
    if text.chars().nth(MAX_QUERY_LENGTH).is_some() {
        return Err(Failure::new(format!("A search can be at most {MAX_QUERY_LENGTH} characters long.")));
    }
    if limit > MAX_HITS {
        return Err(Failure::new(format!("A search gives at most {MAX_HITS} hits.")));
    }
    let (mut index, unindexed) = super::current_index(engine).await?;
    let Some(query) = Query::parse(text) else {
        return Ok(SearchResults { hits: Vec::new(), has_more: false, unindexed });
    };

    let mut hits = Vec::new();
    for (session, excerpt) in engine.store.sessions_titled(&query, limit + 1).await? {
        let (run, at, source) = (session.lead.clone(), session.updated_at, HitSource::Title);
        hits.push(SearchHit { session, run, agent: String::new(), seq: 0, at, source, excerpt, rewound: false });
    }
    let mut sessions = HashMap::new();
    for Found { event, agent, source, excerpt } in index.search(&query, limit + 1 - hits.len()).await? {
        let (session, rewinds) = match sessions.entry(event.session.clone()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(free) => {
                free.insert((engine.store.session(&event.session).await?, index.rewinds(&event.session).await?))
            }
        };
        // Without a summary, the session was deleted a moment ago.
        let Some(session) = session.clone() else { continue };
        let own_rewinds: Vec<_> = rewinds.iter().filter(|rewind| rewind.run == event.run).cloned().collect();
        let rewound = rewound_ranges(&own_rewinds).iter().any(|range| range.contains(&event.seq));
        hits.push(SearchHit { session, run: event.run, agent, seq: event.seq, at: event.at, source, excerpt, rewound });
    }
    let has_more = hits.len() > limit;
    hits.truncate(limit);
    Ok(SearchResults { hits, has_more, unindexed })
}
