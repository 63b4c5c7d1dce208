//! Answers that change nothing. They work for any stored session, whoever drives it.

use super::Sessions;
use crate::{
    clip,
    state::{add_files, files_changed_by, passes_changes_up},
};
use banyan_protocol::{
    Attention, EventBody, EventKind, Failure, OpenSession, Report, RunId, RunSummary, SessionId, SessionSummary,
    TranscriptPage, rewound_ranges,
};
use std::{collections::HashMap, sync::Arc};

const MAX_EVENTS_PER_PAGE: u32 = 5_000;

impl Sessions {
    pub async fn stored_session(&self, id: &SessionId) -> Result<SessionSummary, Failure> {
        self.store.session(id).await?.ok_or_else(|| Failure::new(format!("There is no session {id}.")))
    }

    pub async fn session_of(&self, run: &RunId) -> Result<SessionId, Failure> {
        match self.holding(run) {
            Some(session) => Ok(session.id.clone()),
            None => Ok(self.store.run(run).await?.ok_or_else(|| no_task(run))?.session),
        }
    }

    pub async fn run_summary(&self, run: &RunId) -> Result<RunSummary, Failure> {
        if let Some(session) = self.holding(run) {
            return Ok(session.summary(run));
        }
        let stored = self.store.run(run).await?.ok_or_else(|| no_task(run))?;
        if !is_abridged(&stored) {
            return Ok(stored);
        }
        self.runs(&stored.session).await?.into_iter().find(|other| other.id == *run).ok_or_else(|| no_task(run))
    }

    /// As they are stored, in the order in which they started, and with all of their changed files.
    pub async fn runs(&self, session: &SessionId) -> Result<Vec<RunSummary>, Failure> {
        let mut runs = self.store.runs(session).await?;
        if !runs.iter().any(is_abridged) {
            return Ok(runs);
        }
        let mut from_children: HashMap<RunId, Vec<String>> = HashMap::new();
        for run in runs.iter_mut().rev() {
            if is_abridged(run) {
                let mut files = from_children.remove(&run.id).unwrap_or_default();
                for event in self.store.events_since_last(&run.id, EventKind::Reported, u64::MAX).await? {
                    match &event.body {
                        EventBody::Reported { report } => files.extend_from_slice(&report.files_changed),
                        body => files.extend(files_changed_by(body)),
                    }
                }
                add_files(run, &files);
            }
            if let Some(parent) = run.identity.parent.clone().filter(|_| passes_changes_up(run)) {
                from_children.entry(parent).or_default().extend_from_slice(&run.files_changed);
            }
        }
        Ok(runs)
    }

    /// Newest first.
    pub async fn list(self: &Arc<Self>, project: &str) -> Result<Vec<SessionSummary>, Failure> {
        self.check_sessions_at_work().await;
        Ok(self.store.sessions(project).await?)
    }

    /// Every later event of the session reaches this process's clients.
    pub async fn show(self: &Arc<Self>, id: &SessionId) -> Result<OpenSession, Failure> {
        self.check_sessions_at_work().await;
        self.peers.mark_shown(id, self.store.head(id).await?.0);
        let session = self.stored_session(id).await?;
        let runs = self.runs(id).await?.into_iter().map(|run| self.freshest(run)).collect();
        Ok(OpenSession { session, runs })
    }

    pub async fn attention(&self) -> Result<Attention, Failure> {
        let runs = self.store.runs_for_attention().await?.into_iter().map(|run| self.freshest(run)).collect();
        Ok(Attention { runs, sessions: self.store.sessions_for_attention().await? })
    }

    /// A stored summary, or the live one where that is newer.
    fn freshest(&self, stored: RunSummary) -> RunSummary {
        let live = self.get(&stored.session).map(|session| session.summary(&stored.id));
        clip::summary(live.unwrap_or(stored))
    }

    pub async fn transcript(&self, run: &RunId, before: Option<u64>, limit: u32) -> Result<TranscriptPage, Failure> {
        let (mut before, mut live) = (before, Vec::new());
        if before.is_none()
            && let Some(session) = self.holding(run)
        {
            let streaming = session.read(|state| {
                self.feed.separate_deltas(run);
                let streams = &state.node(run).live.as_ref()?.streams;
                (!streams.is_empty()).then(|| (state.seq + 1, streams.clone()))
            });
            // The page must end exactly where the live text begins.
            if let Some((end, streams)) = streaming {
                (before, live) = (Some(end), streams);
                self.store.flush().await;
            }
        }
        let limit = limit.clamp(1, MAX_EVENTS_PER_PAGE) as usize;
        let rewound = rewound_ranges(&self.store.events_of_kinds(run, &[EventKind::Rewound]).await?);
        let (mut before, mut events) = (before.unwrap_or(u64::MAX), Vec::new());
        while events.len() <= limit {
            let mut page = self.store.events_before(run, before, limit as u32 + 1).await?;
            let Some(first) = page.first() else { break };
            before = first.seq;
            page.retain(|event| !rewound.iter().any(|range| range.contains(&event.seq)));
            events.splice(..0, page.into_iter().map(clip::event));
        }
        let earlier = events.drain(..events.len().saturating_sub(limit)).count();
        Ok(TranscriptPage { events, has_earlier: earlier > 0, live })
    }

    /// The run's latest conclusion, whole. A later turn that ended without a word, as when it failed, leaves its text.
    pub async fn report(&self, run: &RunId) -> Result<Option<Report>, Failure> {
        self.store.flush().await;
        let events = self.store.events_of_kinds(run, &[EventKind::Reported]).await?;
        let reports = events.into_iter().filter_map(|event| match event.body {
            EventBody::Reported { report } => Some(report),
            _ => None,
        });
        Ok(reports.reduce(|earlier, later| {
            let is_silent = later.scope.is_empty() && later.result.is_empty();
            if is_silent { Report { files_changed: later.files_changed, ..earlier } } else { later }
        }))
    }
}

fn is_abridged(run: &RunSummary) -> bool {
    run.files_changed.len() < run.files_count as usize
}

fn no_task(run: &RunId) -> Failure {
    Failure::new(format!("There is no task {run}."))
}
