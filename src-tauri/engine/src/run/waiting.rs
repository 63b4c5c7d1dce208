//! A subagent that has ended its turn while tasks of its own still run.

use super::Runner;
use crate::session::State;
use banyan_protocol::{Activity, EventBody, ReasonCode, RunId, RunKind, Topic};
use std::time::Duration;

/// A command that outlasts this may be a server that never ends, so its agent is asked.
const SHELL_TIMEOUT_SECONDS: u32 = 30;

impl Runner {
    /// A subagent reports only after its own tasks have. The lead goes idle instead, and their results wake it.
    pub(super) fn has_tasks_to_hear_from(&self) -> bool {
        self.identity.parent.is_some() && !self.unfinished(|_| true).is_empty()
    }

    /// `reminded_at` is its number of turns when it was last reminded of its shells.
    pub(super) async fn wait_for_mail(&self, reminded_at: &mut Option<u32>) {
        let turns = self.ledger().turns;
        let can_wait = self.has_tool("TaskOutput");
        let only_shells = self.unfinished(|kind| kind != RunKind::Shell).is_empty();
        let shells = self.unfinished(|kind| kind == RunKind::Shell && only_shells && can_wait);
        let gave_up = *reminded_at == turns.checked_sub(1) && reminded_at.is_some();
        self.session.change(|transaction| {
            shells.iter().filter(|_| gave_up).for_each(|shell| transaction.stop(shell, ReasonCode::StoppedByParent));
            transaction.yield_places(&self.id);
            transaction.set_activity(&self.id, Activity::WaitingForTasks { agent: String::new(), count: 0 });
            transaction.show_wait(&self.id);
        });
        let called_on = |state: &State| {
            let node = state.node(&self.id);
            !node.summary.mailbox.is_empty() || node.live.as_ref().is_some_and(|live| live.compact.is_some())
        };
        let woken = self.cancel.run_until_cancelled(self.until(|| self.read(called_on).then_some(())));
        let seconds = self.session.engine.settings().limits.silence_seconds.min(SHELL_TIMEOUT_SECONDS);
        let patience = if shells.is_empty() || gave_up { Duration::MAX } else { Duration::from_secs(seconds.into()) };
        if tokio::time::timeout(patience, woken).await.is_err() {
            *reminded_at = Some(turns);
            let ids: Vec<_> = shells.iter().map(RunId::as_str).collect();
            let text = format!(
                "Still running in the background: {}. If you need a result, wait for it with TaskOutput. If you end \
                 your turn instead, they are stopped and your report is delivered.",
                ids.join(", ")
            );
            self.session.record(&self.id, EventBody::Briefed { topic: Topic::Other, text }).await;
        }
    }

    fn unfinished(&self, counts: impl Fn(RunKind) -> bool) -> Vec<RunId> {
        self.read(|state| {
            let children = state.children(&self.id).map(|child| &child.summary);
            children
                .filter(|run| !run.status.is_finished() && counts(run.identity.kind))
                .map(|run| run.id.clone())
                .collect()
        })
    }
}
