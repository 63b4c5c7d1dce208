//! Becoming a session's driver, and ceasing to be.

use super::{Session, State, outputs_folder, peers::Peers};
use crate::{Engine, blocking};
use banyan_protocol::{Failure, ReasonCode, RunId, RunKind, SessionId, SessionSummary, Update};
use banyan_workspace::files::remove_folder;
use parking_lot::Mutex;
use std::{
    collections::HashMap,
    sync::{Arc, Weak},
    time::Duration,
};

/// Another process holds the lock for a moment whenever it checks on a session.
const LOCK_TRIES: u32 = 10;
pub(super) const LOCK_PAUSE: Duration = Duration::from_millis(25);

/// While it lives, this process stays the session's driver.
pub struct Lease {
    _session: Arc<Session>,
}

#[derive(Default)]
pub(crate) struct Drivers {
    sessions: Mutex<HashMap<SessionId, Weak<Session>>>,
    pub(super) loading: tokio::sync::Mutex<()>,
    pub(super) peers: Peers,
}

impl Drivers {
    pub(super) fn register(&self, session: &Arc<Session>) {
        let mut sessions = self.sessions.lock();
        sessions.retain(|_, session| session.strong_count() > 0);
        sessions.insert(session.id.clone(), Arc::downgrade(session));
    }

    pub fn get(&self, id: &SessionId) -> Option<Arc<Session>> {
        self.sessions.lock().get(id)?.upgrade()
    }

    pub fn all(&self) -> Vec<Arc<Session>> {
        self.sessions.lock().values().filter_map(Weak::upgrade).collect()
    }

    pub fn holding(&self, run: &RunId) -> Option<Arc<Session>> {
        self.all().into_iter().find(|session| session.read(|state| state.contains(run)))
    }
}

impl Engine {
    pub async fn drives(&self, session: &SessionId) -> Result<Lease, Failure> {
        Ok(Lease { _session: self.drive_here(session).await? })
    }

    /// Waits until the lead is idle and no agent works, then ends the shells that were left running.
    pub async fn settled(&self, id: &SessionId) {
        if let Some(session) = self.drivers.get(id) {
            session.until_none_works(|kind| kind != RunKind::Shell).await;
            session.change(|transaction| {
                let shells = transaction.state.ids_where(|node| node.live.is_some());
                shells.iter().for_each(|shell| transaction.stop(shell, ReasonCode::SessionEnded));
            });
            session.until_none_works(|_| true).await;
        }
        self.store.flush().await;
    }

    /// Like [`Self::drive`], for work that cannot be handed to another process.
    pub(crate) async fn drive_here(&self, id: &SessionId) -> Result<Arc<Session>, Failure> {
        for _ in 0..LOCK_TRIES {
            match self.drive(id).await? {
                Some(session) => return Ok(session),
                None => tokio::time::sleep(LOCK_PAUSE).await,
            }
        }
        Err(Failure::new(format!("Session {id} is running in another Banyan process. Wait for it, or stop it there.")))
    }

    /// `None` while another process drives the session. Runs that a dead driver left behind become interrupted.
    pub(crate) async fn drive(&self, id: &SessionId) -> Result<Option<Arc<Session>>, Failure> {
        if let Some(session) = self.drivers.get(id) {
            return Ok(Some(session));
        }
        let loading = self.drivers.loading.lock().await;
        if let Some(session) = self.drivers.get(id) {
            return Ok(Some(session));
        }
        // The id becomes a file name, so it must be one of ours.
        self.stored_session(id).await?;
        let Some(lock) = self.store.try_drive(id)? else { return Ok(None) };
        self.catch_up(id).await?;

        let summary = self.stored_session(id).await?;
        let settings = self.store.events_of_kinds(&summary.lead, &["context_frozen", "rules_allowed"]).await?;
        let (seq, last_event_at) = self.store.head(id).await?;
        let mut state = State::new(summary, self.store.runs(id).await?);
        for event in &settings {
            state.apply(event);
        }
        state.seq = seq;
        let was_cut_short = state.nodes().any(|node| !node.summary.status.is_finished());
        let session = Session::new(self, state, lock);
        session.change(|transaction| {
            // Clocks stop where the journal does, not now.
            transaction.now = last_event_at;
            transaction.interrupt_all();
        });
        drop(loading);
        if was_cut_short {
            crate::review::finish_abandoned_steps(&session).await;
        }
        session.take_queued_commands().await?;
        Ok(Some(session))
    }

    pub(crate) async fn stored_session(&self, id: &SessionId) -> Result<SessionSummary, Failure> {
        self.store.session(id).await?.ok_or_else(|| Failure::new(format!("There is no session {id}.")))
    }

    pub(crate) async fn session_of(&self, run: &RunId) -> Result<SessionId, Failure> {
        Ok(self.run_summary(run).await?.session)
    }

    pub(super) async fn delete_session(&self, id: &SessionId) -> Result<(), Failure> {
        let session = self.drive_here(id).await?;
        let _commanding = session.commanding.lock().await;
        if session.read(|state| state.nodes().any(|node| node.live.is_some())) {
            return Err(Failure::new("This session is still working. Stop it first."));
        }
        let workers = crate::workers::idle_folders(&session).await?;
        crate::review::forget_session(&session).await?;
        blocking(move || workers.iter().try_for_each(|folder| remove_folder(folder))).await?;
        self.store.delete(id).await;
        self.drivers.sessions.lock().remove(id);
        let (outputs, lock) = (outputs_folder(self, id), self.store.locks_folder().join(id.as_str()));
        // Most sessions have no saved outputs.
        let _ = blocking(move || (std::fs::remove_dir_all(outputs), std::fs::remove_file(lock))).await;
        self.feed.publish([Update::SessionDeleted { session: id.clone() }]);
        Ok(())
    }
}

impl Session {
    async fn until_none_works(&self, counts: impl Fn(RunKind) -> bool) {
        let mut statuses = self.statuses.subscribe();
        while self.read(|state| state.nodes().any(|node| node.live.is_some() && counts(node.summary.identity.kind))) {
            let _ = statuses.changed().await;
        }
    }
}
