//! Sharing the journal with other processes: hearing from them, and following their sessions.

use super::Sessions;
use crate::{blocking, clip};
use banyan_protocol::{Failure, SessionId, SessionState, Update, texts};
use banyan_workspace::log;
use notify::{Config, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use parking_lot::Mutex;
use std::{
    collections::{HashMap, hash_map::Entry},
    sync::{Arc, OnceLock},
    time::Duration,
};

/// How often a session is read while another process works on it. An idle one is not read at all.
const FOLLOW_EVERY: Duration = Duration::from_millis(100);

#[derive(Default)]
pub(super) struct Peers {
    listener: OnceLock<Option<RecommendedWatcher>>,
    /// The last event of each session that this process's clients can know of.
    published: Mutex<HashMap<SessionId, u64>>,
    /// The sessions being followed, and whether each was signalled since it was last read.
    followed: Mutex<HashMap<SessionId, bool>>,
}

impl Peers {
    pub(super) fn mark_published(&self, session: &SessionId, seq: u64) {
        self.published.lock().insert(session.clone(), seq);
    }

    /// A client now shows the session, so every event after `seq` must reach it.
    pub(super) fn mark_shown(&self, session: &SessionId, seq: u64) {
        self.published.lock().entry(session.clone()).or_insert(seq);
    }
}

impl Sessions {
    pub(super) async fn listen_to_other_processes(self: Arc<Self>) {
        blocking(move || {
            let start = || self.listener().inspect_err(|error| log::alert(texts::peers_unheard(error))).ok();
            self.peers.listener.get_or_init(start);
        })
        .await;
    }

    fn listener(self: &Arc<Self>) -> notify::Result<RecommendedWatcher> {
        let (sessions, runtime) = (Arc::downgrade(self), tokio::runtime::Handle::current());
        let hear = move |event: notify::Result<notify::Event>| {
            let signalled = event.into_iter().filter(|event| event.kind.is_modify() || event.kind.is_remove());
            for path in signalled.flat_map(|event| event.paths) {
                if let (Some(sessions), Some(name)) = (sessions.upgrade(), path.file_name()) {
                    runtime.spawn(sessions.on_signal(name.to_string_lossy().as_ref().into()));
                }
            }
        };
        let mut listener = RecommendedWatcher::new(hear, Config::default().with_event_kinds(EventKindMask::CORE))?;
        std::fs::create_dir_all(self.store.locks_folder())?;
        listener.watch(&self.store.locks_folder(), RecursiveMode::NonRecursive)?;
        Ok(listener)
    }

    async fn on_signal(self: Arc<Self>, id: SessionId) {
        let outcome = match self.get(&id) {
            Some(session) => session.take_queued_commands().await,
            None if self.is_long_lived() => self.follow(&id).await,
            None => Ok(()),
        };
        if let Err(failure) = outcome {
            tracing::warn!("cannot keep up with session {id}: {failure}");
        }
    }

    /// Marks the runs of dead drivers as interrupted, and follows the sessions of living ones.
    pub(super) async fn check_sessions_at_work(self: &Arc<Self>) {
        for session in self.store.sessions_at_work().await.unwrap_or_default() {
            if self.get(&session.id).is_none() {
                match self.drive(&session.id).await {
                    Ok(None) => drop(tokio::spawn(self.clone().on_signal(session.id))),
                    Ok(Some(_)) => self.store.flush().await,
                    Err(failure) => log::alert(texts::not_recovered(&session.id, failure)),
                }
            }
        }
    }

    async fn follow(self: &Arc<Self>, id: &SessionId) -> Result<(), Failure> {
        let followed = &self.peers.followed;
        match followed.lock().entry(id.clone()) {
            Entry::Occupied(mut signalled) => {
                signalled.insert(true);
                return Ok(());
            }
            Entry::Vacant(unfollowed) => unfollowed.insert(false),
        };
        loop {
            let elsewhere = self.read_once(id).await;
            {
                let mut followed = followed.lock();
                let signalled = followed.insert(id.clone(), false) == Some(true);
                if !signalled && elsewhere != Ok(true) {
                    followed.remove(id);
                    return elsewhere.map(drop);
                }
            }
            tokio::time::sleep(FOLLOW_EVERY).await;
        }
    }

    /// Returns whether another process is still at work on the session.
    async fn read_once(self: &Arc<Self>, id: &SessionId) -> Result<bool, Failure> {
        let loading = self.loading.lock().await;
        let at_work = self.get(id).is_none() && self.catch_up(id).await?;
        drop(loading);
        // Taking the lock succeeds only if its driver died, and then marks its runs as interrupted.
        Ok(at_work && self.drive(id).await?.is_none())
    }

    /// Publishes what other processes added to a session. Returns whether it is at work.
    pub(super) async fn catch_up(&self, id: &SessionId) -> Result<bool, Failure> {
        if !self.is_long_lived() {
            return Ok(false);
        }
        // Read first: if it says idle, the events read after it are complete.
        let Some(session) = self.store.session(id).await? else {
            self.feed.publish([Update::SessionDeleted { session: id.clone() }]);
            return Ok(false);
        };
        let at_work = matches!(session.state, SessionState::Working | SessionState::NeedsUser);
        let cursor = self.peers.published.lock().get(id).copied();
        let (seq, _) = self.store.head(id).await?;
        if cursor != Some(seq) {
            let events = self.store.events_after(id, cursor.unwrap_or(seq)).await?;
            let runs = self.store.runs_changed(id, cursor.unwrap_or(0)).await?;
            let events = events.into_iter().filter(|event| event.seq <= seq);
            let mut updates: Vec<_> = events.map(|event| Update::Event { event: clip::event(event) }).collect();
            updates.extend(runs.into_iter().map(|run| Update::Run { run: Box::new(clip::summary(run)) }));
            updates.push(Update::Session { session: self.stored_session(id).await? });
            self.peers.mark_published(id, seq);
            self.feed.publish(updates);
        }
        Ok(at_work)
    }
}
