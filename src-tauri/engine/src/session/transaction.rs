//! The only way to change a session: events that are applied at once, stored together, and then published.

use super::{Session, State};
use crate::{clip, now};
use banyan_protocol::{
    Activity, CallId, CommandId, Event, EventBody, Failure, Millis, RunId, RunSummary, ToolOutput, Update,
};
use banyan_store::Batch;
use std::sync::Arc;
use tokio::sync::oneshot;

pub(crate) struct Transaction<'a> {
    pub session: &'a Arc<Session>,
    pub state: &'a mut State,
    pub now: Millis,
    batch: Batch,
    events: Vec<Event>,
    /// Runs whose summaries changed.
    touched: Vec<RunId>,
    session_touched: bool,
}

impl Session {
    /// Changes the session without waiting for the journal. Whatever is committed later is stored later.
    pub fn change<T>(self: &Arc<Self>, change: impl FnOnce(&mut Transaction) -> T) -> T {
        self.transact(change, None)
    }

    /// Resolves once the change, and every one before it, is stored and published.
    pub async fn commit<T>(self: &Arc<Self>, change: impl FnOnce(&mut Transaction) -> T) -> T {
        let (stored, wait) = oneshot::channel();
        let value = self.transact(change, Some(stored));
        let _ = wait.await;
        value
    }

    pub async fn record(self: &Arc<Self>, run: &RunId, body: EventBody) {
        self.commit(|transaction| transaction.record(run, body)).await;
    }

    fn transact<T>(
        self: &Arc<Self>,
        change: impl FnOnce(&mut Transaction) -> T,
        done: Option<oneshot::Sender<()>>,
    ) -> T {
        let mut state = self.state.lock();
        let now = now();
        let touched = state.advance(now);
        let mut transaction = Transaction {
            session: self,
            state: &mut state,
            now,
            batch: Batch::default(),
            events: Vec::new(),
            touched,
            session_touched: false,
        };
        let value = change(&mut transaction);
        let (batch, updates) = transaction.finish();
        // The session, and with it the driver's lock, lives until its last batch is stored.
        let (session, seq) = (self.clone(), state.seq);
        // Handed in under the lock, so that the journal's order is the state's.
        self.engine.store.append(batch, move || {
            if matches!(updates.last(), Some(Update::Session { .. })) {
                session.engine.store.ring(&session.id);
            }
            session.engine.drivers.mark_published(&session.id, seq);
            session.engine.feed.publish(updates);
            drop(session);
            done.map(|done| done.send(()));
        });
        value
    }
}

impl Transaction<'_> {
    pub fn record(&mut self, run: &RunId, body: EventBody) {
        let (session, seq) = (self.session.id.clone(), self.state.seq + 1);
        let event = Event { session, seq, run: run.clone(), at: self.now, body, clipped: false };
        self.batch.event(&event);
        let ancestors_changed = self.state.apply(&event);
        self.touch(run, ancestors_changed);
        self.session_touched |= matches!(
            event.body,
            EventBody::ModeChanged { .. }
                | EventBody::Renamed { .. }
                | EventBody::ResultRead
                | EventBody::Review { .. }
        );
        if matches!(event.body, EventBody::ModeChanged { .. } | EventBody::Answered { .. }) {
            // Other open questions may need no answer any more.
            let asking = self.state.nodes().filter(|node| !node.summary.requests.is_empty());
            asking.flat_map(|node| &node.live).for_each(|live| live.signal.send_replace(()));
        }
        self.events.push(event);
    }

    pub fn finish_call(&mut self, run: &RunId, call: &CallId, output: ToolOutput) {
        self.record(run, EventBody::ToolFinished { call: call.clone(), output });
    }

    /// Changes what a summary shows of the moment, which needs no event.
    pub fn show(&mut self, run: &RunId, change: impl FnOnce(&mut RunSummary)) {
        change(&mut self.state.node_mut(run).summary);
        self.touch(run, false);
    }

    pub fn set_activity(&mut self, run: &RunId, activity: Activity) {
        if let Some(live) = &mut self.state.node_mut(run).live {
            live.last_sign = tokio::time::Instant::now();
        }
        self.show(run, |summary| (summary.activity, summary.silent) = (Some(activity), false));
    }

    /// [`Session::root`] stays as it is until the session is next loaded.
    pub fn set_project(&mut self, project: String) {
        self.state.summary.project = project;
        self.session_touched = true;
    }

    /// Makes the transaction survive a power cut. For what precedes a side effect.
    pub fn sync(&mut self) {
        self.batch.durable = true;
    }

    pub fn command_taken(&mut self, id: &CommandId, failure: Option<&Failure>) {
        self.batch.command_taken(id, &self.session.id, failure);
    }

    fn touch(&mut self, run: &RunId, with_ancestors: bool) {
        for run in self.state.lineage(run).take(if with_ancestors { usize::MAX } else { 1 }) {
            if !self.touched.contains(&run.id) {
                self.touched.push(run.id.clone());
            }
        }
    }

    fn finish(mut self) -> (Batch, Vec<Update>) {
        for run in self.touched.clone() {
            let summary = &mut self.state.node_mut(&run).summary;
            if !summary.requests.is_empty() && summary.reason.is_none() {
                summary.activity = Some(Activity::WaitingForUser);
            }
            let ancestors_changed = self.state.wind_clocks(&run, self.now);
            self.touch(&run, ancestors_changed);
        }
        let journalled = !self.events.is_empty();
        let mut updates = Vec::with_capacity(self.events.len() + self.touched.len());
        for event in self.events {
            updates.push(Update::Event { event: clip::event(event.clone()) });
            if let Some(live) = &mut self.state.node_mut(&event.run).live {
                live.take(event);
            }
        }
        let seq = self.state.seq;
        for run in &self.touched {
            let summary = &mut self.state.node_mut(run).summary;
            summary.seq = seq;
            if journalled {
                self.batch.run(summary);
            }
            updates.push(Update::Run { run: Box::new(clip::summary(summary.clone())) });
        }
        let overall = self.state.overall();
        let summary = &mut self.state.summary;
        if overall != summary.state {
            (summary.state, summary.updated_at) = (overall, self.now);
            self.session_touched = true;
        }
        if self.session_touched {
            self.batch.session(summary);
            updates.push(Update::Session { session: summary.clone() });
        }
        (self.batch, updates)
    }
}
