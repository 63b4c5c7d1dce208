//! What a run's task has of its session.

use super::Session;
use crate::{
    ending::{Halt, stopped},
    pool::{Kind, Ticket},
    state::State,
    transaction::Transaction,
};
use banyan_protocol::{Activity, EventBody, Level, ReasonCode, RunId, Status, Text, ToolCall, ToolOutput};
use std::sync::Arc;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

const MAX_TASKS_NAMED: usize = 20;

#[derive(Clone)]
pub struct RunHandle {
    pub session: Arc<Session>,
    pub id: RunId,
    /// Fires when the run is stopped.
    pub cancel: CancellationToken,
    /// Fires on each event of the run, and when a pool serves it.
    pub signal: watch::Sender<()>,
}

impl RunHandle {
    pub fn read<T>(&self, read: impl FnOnce(&State) -> T) -> T {
        self.session.read(read)
    }

    /// Waits until `ready` gives a value, asking again after each of the run's events.
    pub async fn until<T>(&self, ready: impl Fn() -> Option<T>) -> T {
        let mut signal = self.signal.subscribe();
        loop {
            if let Some(value) = ready() {
                return value;
            }
            let _ = signal.changed().await;
        }
    }

    pub async fn unless_stopped<T>(&self, work: impl Future<Output = T>) -> Result<T, Halt> {
        self.cancel.run_until_cancelled(work).await.ok_or_else(|| self.stop_reason())
    }

    pub fn check_stop(&self) -> Result<(), Halt> {
        if self.cancel.is_cancelled() { Err(self.stop_reason()) } else { Ok(()) }
    }

    pub fn stop_reason(&self) -> Halt {
        let by = self.session.live(&self.id, |live| live.stopped_by).flatten();
        match (by, self.read(|state| state.spent_time(&self.id))) {
            (Some(ReasonCode::Budget), Some(message)) => Halt::new(ReasonCode::Budget, message),
            _ => Halt(stopped(by.unwrap_or(ReasonCode::StoppedByParent))),
        }
    }

    pub async fn notice(&self, level: Level, text: impl Into<Text>) {
        self.session.record(&self.id, EventBody::notice(level, text)).await;
    }

    /// Waits for the run's turn in its pools.
    pub async fn wait_for_slot(&self) -> Result<(), Halt> {
        let holds_slot = |state: &State| {
            let node = state.node(&self.id);
            let tickets = node.live.as_ref().and_then(|live| live.tickets.as_ref());
            let served = tickets.is_some_and(|tickets| tickets.iter().all(|ticket| ticket.is_served()));
            served && node.summary.status == Status::InProgress
        };
        if self.read(holds_slot) {
            return Ok(());
        }
        // The run queues anew each time, since a move to the background changes which pools it needs.
        let take_slot = |transaction: &mut Transaction| {
            transaction.queue(&self.id);
            let (served, run) = (transaction.is_served(&self.id), transaction.state().run(&self.id));
            if served && run.status != Status::InProgress {
                transaction.record(&self.id, EventBody::StatusChanged { status: Status::InProgress, reason: None });
            } else if !served && run.activity != Some(Activity::Queued) {
                transaction.set_activity(&self.id, Activity::Queued);
            }
            served.then_some(())
        };
        self.unless_stopped(self.until(|| self.session.change(take_slot))).await
    }

    /// Waits for the right to write to the working tree, which lasts as long as the ticket.
    pub async fn wait_to_write(&self) -> Result<Ticket, Halt> {
        self.wait_in(Kind::Writer(self.session.root.clone())).await
    }

    /// Waits until it may check a change, which it may for as long as the ticket lasts.
    pub async fn wait_to_check(&self) -> Result<Ticket, Halt> {
        self.wait_in(Kind::Checks).await
    }

    async fn wait_in(&self, pool: Kind) -> Result<Ticket, Halt> {
        let ticket = self.session.sessions.pools.join(pool, &self.signal);
        if !ticket.is_served() {
            let activity = self.read(|state| state.run(&self.id).activity.clone());
            self.session.change(|transaction| transaction.set_activity(&self.id, Activity::Queued));
            self.unless_stopped(self.until(|| ticket.is_served().then_some(()))).await?;
            self.session.change(|transaction| transaction.show(&self.id, |run| run.activity = activity));
        }
        Ok(ticket)
    }

    /// From here on, a crash leaves the call's outcome unknown, and it is never run again.
    pub async fn mark_started(&self, call: &ToolCall) {
        self.session
            .commit(|transaction| {
                transaction.record(&self.id, EventBody::ToolStarted { call: call.id.clone() });
                transaction.sync();
            })
            .await;
    }

    /// Stored with the next commit at the latest, which precedes the next request or side effect.
    pub fn finish(&self, call: &ToolCall, output: ToolOutput) {
        self.session.change(|transaction| transaction.finish_call(&self.id, &call.id, output));
    }

    /// The child's last transaction answers the call. Stopping this run stops the child, so this always ends.
    pub async fn wait_for_child(&self, child: &RunId) {
        self.session.change(|transaction| {
            transaction.yield_slots(&self.id);
            transaction.show_wait(&self.id);
        });
        self.until(|| self.read(|state| !state.node(child).is_awaited()).then_some(())).await;
    }

    pub async fn wait_for_task(&self, task: &RunId) {
        let mut statuses = self.session.statuses.subscribe();
        self.session.change(|transaction| {
            let agent = transaction.state().run(task).identity.agent.clone();
            transaction.yield_slots(&self.id);
            transaction.set_activity(&self.id, Activity::WaitingForTasks { agent, count: 1 });
        });
        while !self.read(|state| state.run(task).status.is_finished()) {
            let _ = statuses.changed().await;
        }
    }

    /// A task of this session by its id, or the latest one of that name. With `own`, only a descendant.
    pub fn find_task(&self, wanted: &str, own: bool) -> Result<RunId, String> {
        self.read(|state| {
            let is_below = |task: &RunId| state.lineage(task).skip(1).any(|ancestor| !own || ancestor.id == self.id);
            let tasks: Vec<_> = state
                .nodes()
                .map(|node| &node.summary)
                .filter(|task| task.policy().reports_to_parent() && is_below(&task.id))
                .collect();
            let named =
                tasks.iter().rfind(|task| task.id.as_str() == wanted || task.identity.name.as_deref() == Some(wanted));
            named.map(|task| task.id.clone()).ok_or_else(|| {
                let latest = tasks.iter().rev().take(MAX_TASKS_NAMED);
                let known =
                    latest.map(|task| format!("\n{} {} ({})", task.id, task.identity.agent, task.status.name()));
                format!("You have no task {wanted:?}.{}", known.collect::<String>())
            })
        })
    }
}
