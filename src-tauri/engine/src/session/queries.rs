//! Answers that change nothing. They work for any stored session, whoever drives it.

use crate::{Engine, clip, project, run};
use banyan_protocol::{
    Activity, Attention, Event, EventBody, Failure, OpenSession, ReasonCode, Report, RunContext, RunId, RunSummary,
    SessionId, SessionSummary, TranscriptPage,
};
use std::path::Path;

const MAX_EVENTS_PER_PAGE: u32 = 5_000;

impl Engine {
    pub(crate) async fn run_summary(&self, run: &RunId) -> Result<RunSummary, Failure> {
        match self.drivers.holding(run) {
            Some(session) => Ok(session.summary(run)),
            None => self.store.run(run).await?.ok_or_else(|| Failure::new(format!("There is no task {run}."))),
        }
    }

    /// The run's latest conclusion, whole. A later turn that ended without a word, as when it failed, leaves its text.
    pub(crate) async fn report(&self, run: &RunId) -> Result<Option<Report>, Failure> {
        self.store.flush().await;
        let events = self.store.events_of_kinds(run, &["reported"]).await?;
        let reports = events.into_iter().filter_map(|event| match event.body {
            EventBody::Reported { report } => Some(report),
            _ => None,
        });
        Ok(reports.reduce(|earlier, later| {
            let is_silent = later.scope.is_empty() && later.result.is_empty();
            if is_silent { Report { files_changed: later.files_changed, ..earlier } } else { later }
        }))
    }

    /// A stored summary, or the live one where that is newer.
    fn freshest(&self, stored: RunSummary) -> RunSummary {
        let live = self.drivers.get(&stored.session).map(|session| session.summary(&stored.id));
        clip::summary(live.unwrap_or(stored))
    }
}

pub(super) async fn list(engine: &Engine, project: &str) -> Result<Vec<SessionSummary>, Failure> {
    // The sessions of a folder that is gone can still be read.
    let folder = project::folder(Path::new(project)).unwrap_or_else(|_| project.into());
    engine.check_sessions_at_work().await;
    Ok(engine.store.sessions(&folder.to_string_lossy()).await?)
}

pub(super) async fn open(engine: &Engine, id: &SessionId) -> Result<OpenSession, Failure> {
    engine.check_sessions_at_work().await;
    engine.drivers.mark_shown(id, engine.store.head(id).await?.0);
    let session = engine.stored_session(id).await?;
    let runs = engine.store.runs(id).await?.into_iter().map(|run| engine.freshest(run)).collect();
    Ok(OpenSession { session, runs })
}

pub(super) async fn attention(engine: &Engine) -> Result<Attention, Failure> {
    let runs = engine.store.runs_for_attention().await?.into_iter().map(|run| engine.freshest(run)).collect();
    Ok(Attention { runs, sessions: engine.store.sessions_for_attention().await? })
}

pub(super) async fn event(engine: &Engine, session: &SessionId, seq: u64) -> Result<Event, Failure> {
    engine
        .store
        .event(session, seq)
        .await?
        .ok_or_else(|| Failure::new(format!("Session {session} has no event {seq}.")))
}

pub(super) async fn transcript(
    engine: &Engine,
    run: &RunId,
    before: Option<u64>,
    limit: u32,
) -> Result<TranscriptPage, Failure> {
    let (mut before, mut live) = (before, Vec::new());
    if before.is_none()
        && let Some(session) = engine.drivers.holding(run)
    {
        let streaming = session.read(|state| {
            engine.feed.separate_deltas(run);
            let streams = &state.node(run).live.as_ref()?.streams;
            (!streams.is_empty()).then(|| (state.seq + 1, streams.clone()))
        });
        // The page must end exactly where the live text begins.
        if let Some((end, streams)) = streaming {
            (before, live) = (Some(end), streams);
            engine.store.flush().await;
        }
    }
    let limit = limit.clamp(1, MAX_EVENTS_PER_PAGE) as usize;
    let rewound = run::rewound_ranges(&engine.store.events_of_kinds(run, &["rewound"]).await?);
    let (mut before, mut events) = (before.unwrap_or(u64::MAX), Vec::new());
    while events.len() <= limit {
        let mut page = engine.store.events_before(run, before, limit as u32 + 1).await?;
        let Some(first) = page.first() else { break };
        before = first.seq;
        page.retain(|event| !rewound.iter().any(|range| range.contains(&event.seq)));
        events.splice(..0, page.into_iter().map(clip::event));
    }
    let earlier = events.drain(..events.len().saturating_sub(limit)).count();
    Ok(TranscriptPage { events, has_earlier: earlier > 0, live })
}

/// The size of the run's prompt cache, if that is large and likely to be still alive.
pub(super) async fn cached_tokens(engine: &Engine, run: &RunId) -> Result<Option<u64>, Failure> {
    const MIN_TOKENS: u64 = 20_000;
    const LIFETIME_MILLIS: u64 = 10 * 60_000;
    const EVENTS_SEARCHED: u32 = 200;
    engine.store.flush().await;
    let events = engine.store.events_before(run, u64::MAX, EVENTS_SEARCHED).await?;
    let cached = events.iter().rev().find_map(|event| match &event.body {
        _ if crate::now().saturating_sub(event.at) > LIFETIME_MILLIS => Some(0),
        EventBody::ModelChanged { .. } | EventBody::Compacted { .. } => Some(0),
        EventBody::Replied { turn, .. } if turn.usage.prompt() > 0 => {
            Some(turn.usage.cache_read + turn.usage.cache_write)
        }
        _ => None,
    });
    Ok(cached.filter(|tokens| *tokens >= MIN_TOKENS))
}

/// Rebuilds the latest request with the code that sent it.
pub(super) async fn context(engine: &Engine, id: &RunId) -> Result<RunContext, Failure> {
    let summary = engine.run_summary(id).await?;
    if !summary.identity.kind.is_agent() {
        return Err(Failure::new("A shell command is not sent to a model."));
    }
    engine.store.flush().await;
    let mut events = engine.store.events_before(id, u64::MAX, u32::MAX).await?;
    let awaits_reply =
        matches!(summary.activity, Some(Activity::Thinking | Activity::Retrying { .. } | Activity::Offline { .. }))
            || summary
                .reason
                .is_some_and(|reason| matches!(reason.code, ReasonCode::Provider | ReasonCode::ContextFull));
    if !awaits_reply
        && let Some(reply) = events.iter().rposition(|event| matches!(event.body, EventBody::Replied { .. }))
    {
        events.truncate(reply);
    }
    let ledger = run::Ledger::replay(&engine.store, events).await?;
    let project = engine.project(engine.stored_session(&summary.session).await?.project)?;
    let mut conversation = ledger.empty_conversation(engine, &project, &summary.session)?;
    ledger.unsent.iter().for_each(|message| conversation.push(message));
    let run::Ledger { model, role, unsent: messages, .. } = ledger;
    Ok(RunContext {
        model,
        system: role.system.clone(),
        tools: role.tools.clone(),
        messages,
        body: conversation.body(),
    })
}
