//! Sharing the journal with other processes: following their sessions, and passing commands to their driver.

use super::{Drivers, drivers::LOCK_PAUSE};
use crate::{Engine, clip};
use banyan_protocol::{CommandId, Failure, SessionCommand, SessionId, SessionState, Update};
use banyan_store::{Batch, CommandState};
use notify::{RecommendedWatcher, RecursiveMode, Watcher};
use parking_lot::Mutex;
use std::{
    collections::{HashMap, hash_map::Entry},
    sync::OnceLock,
    time::Duration,
};

/// How often a session is read while another process works on it. An idle one is not read at all.
const FOLLOW_EVERY: Duration = Duration::from_millis(100);
const HAND_OVER_TRIES: u32 = 400;

#[derive(Default)]
pub(super) struct Peers {
    listener: OnceLock<Option<RecommendedWatcher>>,
    /// The last event of each session that this process's clients can know of.
    published: Mutex<HashMap<SessionId, u64>>,
    /// The sessions being followed, and whether each was rung since it was last read.
    followed: Mutex<HashMap<SessionId, bool>>,
}

impl Drivers {
    pub(super) fn mark_published(&self, session: &SessionId, seq: u64) {
        self.peers.published.lock().insert(session.clone(), seq);
    }

    /// A client now shows the session, so every event after `seq` must reach it.
    pub(super) fn mark_shown(&self, session: &SessionId, seq: u64) {
        self.peers.published.lock().entry(session.clone()).or_insert(seq);
    }
}

impl Engine {
    pub(crate) fn listen_to_other_processes(&self) {
        self.drivers.peers.listener.get_or_init(|| {
            self.listener().inspect_err(|error| tracing::warn!("cannot hear other processes: {error}")).ok()
        });
    }

    fn listener(&self) -> notify::Result<RecommendedWatcher> {
        let (engine, runtime) = (self.downgrade(), tokio::runtime::Handle::current());
        let mut listener = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            let rung = event.into_iter().filter(|event| event.kind.is_modify() || event.kind.is_remove());
            for path in rung.flat_map(|event| event.paths) {
                if let (Some(engine), Some(name)) = (engine.upgrade(), path.file_name()) {
                    runtime.spawn(engine.answer_ring(name.to_string_lossy().as_ref().into()));
                }
            }
        })?;
        std::fs::create_dir_all(self.store.locks_folder())?;
        listener.watch(&self.store.locks_folder(), RecursiveMode::NonRecursive)?;
        Ok(listener)
    }

    async fn answer_ring(self, id: SessionId) {
        let outcome = match self.drivers.get(&id) {
            Some(session) => session.take_queued_commands().await,
            None if self.is_long_lived() => self.follow(&id).await,
            None => Ok(()),
        };
        if let Err(failure) = outcome {
            tracing::warn!("cannot keep up with session {id}: {failure}");
        }
    }

    /// Marks the runs of dead drivers as interrupted, and follows the sessions of living ones.
    pub(crate) async fn check_sessions_at_work(&self) {
        for session in self.store.sessions_at_work().await.unwrap_or_default() {
            if self.drivers.get(&session.id).is_none() {
                match self.drive(&session.id).await {
                    Ok(None) => drop(tokio::spawn(self.clone().answer_ring(session.id))),
                    Ok(Some(_)) => self.store.flush().await,
                    Err(failure) => tracing::warn!("cannot recover session {}: {failure}", session.id),
                }
            }
        }
    }

    async fn follow(&self, id: &SessionId) -> Result<(), Failure> {
        let followed = &self.drivers.peers.followed;
        match followed.lock().entry(id.clone()) {
            Entry::Occupied(mut rung) => {
                rung.insert(true);
                return Ok(());
            }
            Entry::Vacant(unfollowed) => unfollowed.insert(false),
        };
        loop {
            let elsewhere = self.read_once(id).await;
            {
                let mut followed = followed.lock();
                let rung = followed.insert(id.clone(), false) == Some(true);
                if !rung && elsewhere != Ok(true) {
                    followed.remove(id);
                    return elsewhere.map(drop);
                }
            }
            tokio::time::sleep(FOLLOW_EVERY).await;
        }
    }

    /// Returns whether another process is still at work on the session.
    async fn read_once(&self, id: &SessionId) -> Result<bool, Failure> {
        let loading = self.drivers.loading.lock().await;
        let at_work = self.drivers.get(id).is_none() && self.catch_up(id).await?;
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
        let cursor = self.drivers.peers.published.lock().get(id).copied();
        let (seq, _) = self.store.head(id).await?;
        if cursor != Some(seq) {
            let events = self.store.events_after(id, cursor.unwrap_or(seq)).await?;
            let runs = self.store.runs_changed(id, cursor.unwrap_or(0)).await?;
            let events = events.into_iter().filter(|event| event.seq <= seq);
            let mut updates: Vec<_> = events.map(|event| Update::Event { event: clip::event(event) }).collect();
            updates.extend(runs.into_iter().map(|run| Update::Run { run: Box::new(clip::summary(run)) }));
            updates.push(Update::Session { session: self.stored_session(id).await? });
            self.drivers.mark_published(id, seq);
            self.feed.publish(updates);
        }
        Ok(at_work)
    }

    /// Queues a command for the process that drives the session, and waits for its outcome.
    pub(super) async fn hand_to_driver(
        &self,
        session: &SessionId,
        id: CommandId,
        command: SessionCommand,
    ) -> Result<(), Failure> {
        let mut batch = Batch::default();
        batch.queue_command(&id, session, &command);
        self.store.append(batch, || ());
        self.store.flush().await;
        for _ in 0..HAND_OVER_TRIES {
            self.store.ring(session);
            tokio::time::sleep(LOCK_PAUSE).await;
            // If the driver has left meanwhile, this process takes its place and its queue.
            self.drive(session).await?;
            if let CommandState::Taken(outcome) = self.store.command_state(&id).await? {
                return outcome;
            }
        }
        Err(Failure::new("The process that runs this session does not answer. It will take the command when it does."))
    }
}
