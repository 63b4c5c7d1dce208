//! Finding events by their text.

use super::{OpenIndex, Query, passages::Table};
use crate::{Result, read};
use banyan_protocol::{
    Event, SessionId, SessionSummary,
    history::{ExcerptPiece, HitSource},
};
use sqlx::Row;
use std::collections::HashSet;

pub struct Found {
    pub event: Event,
    pub agent: String,
    pub source: HitSource,
    pub excerpt: Vec<ExcerptPiece>,
}

impl OpenIndex<'_> {
    /// What was said comes before what was done, then whole words before beginnings, then new before old.
    pub async fn search(&mut self, query: &Query, limit: usize) -> Result<Vec<Found>> {
        let completed = query.completed();
        let (mut found, mut seen) = (Vec::new(), HashSet::new());
        for table in [Table::Said, Table::Done] {
            for query in [Some(query), completed.as_ref()].into_iter().flatten() {
                // Beginnings are slower to look up than words, and are not needed when words fill the list.
                if found.len() == limit {
                    return Ok(found);
                }
                for id in self.matching(table, query, limit).await? {
                    if found.len() < limit
                        && seen.insert(id)
                        && let Some((event, agent)) = self.event(id).await?
                    {
                        found.extend(locate(table, query, event, agent));
                    }
                }
            }
        }
        Ok(found)
    }

    async fn matching(&mut self, table: Table, query: &Query, limit: usize) -> Result<Vec<i64>> {
        let select = sqlx::query_scalar(match table {
            Table::Said => "SELECT rowid FROM said(?) ORDER BY rowid DESC LIMIT ?",
            Table::Done => "SELECT rowid FROM done(?) ORDER BY rowid DESC LIMIT ?",
        });
        let ids = select.bind(query.expression()).bind(read::signed(limit as u64)).fetch_all(&mut self.connection);
        ids.await.map_err(|cause| self.store.index_error(cause))
    }

    /// With its run's agent.
    async fn event(&mut self, id: i64) -> Result<Option<(Event, String)>> {
        let select = sqlx::query(
            "SELECT events.session, seq, run, at, body, coalesce(agent, '')
             FROM events LEFT JOIN runs ON runs.id = run WHERE events.id = ?",
        );
        let row = select.bind(id).fetch_optional(&self.store.readers).await?;
        row.map(|row| Ok((read::event(&row)?, row.try_get(5)?))).transpose()
    }

    /// The session's `rewound` events, oldest first.
    pub async fn rewinds(&mut self, session: &SessionId) -> Result<Vec<Event>> {
        let select = sqlx::query_scalar("SELECT event FROM rewinds WHERE session = ? ORDER BY event");
        let ids = select.bind(session.as_str()).fetch_all(&mut self.connection).await;
        let mut events = Vec::new();
        for id in ids.map_err(|cause| self.store.index_error(cause))? {
            events.extend(self.event(id).await?.map(|(event, _)| event));
        }
        Ok(events)
    }
}

impl crate::Store {
    /// The sessions of every project whose titles match, newest first.
    pub async fn sessions_titled(
        &self,
        query: &Query,
        limit: usize,
    ) -> Result<Vec<(SessionSummary, Vec<ExcerptPiece>)>> {
        let select = sqlx::query_as("SELECT summary ->> 'title', summary FROM sessions ORDER BY updated_at DESC");
        let rows: Vec<(String, String)> = select.fetch_all(&self.readers).await?;
        let matching = rows.iter().filter_map(|(title, summary)| Some((summary, query.find_in(title)?)));
        matching.take(limit).map(|(summary, excerpt)| Ok((read::decode(summary)?, excerpt))).collect()
    }
}

/// Picks the passage that holds the most of the query.
fn locate(table: Table, query: &Query, event: Event, agent: String) -> Option<Found> {
    let passages = table.passages(&event.body).into_iter().rev().map(|(source, text)| (source, query.locate(&text)));
    let (source, (_, excerpt)) = passages.max_by_key(|(_, (count, _))| *count)?;
    Some(Found { event, agent, source, excerpt })
}
