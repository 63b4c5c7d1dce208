//! Keeps the runs' clocks true when the machine sleeps or its clock is set, and watches a run while it waits.

use super::{Session, State};
use crate::run;
use banyan_protocol::{Activity, Millis, ReasonCode, RunId};
use std::{convert::Infallible, sync::Arc, time::Duration};

const TICK: Duration = Duration::from_secs(1);
/// Every working run looks at the time once a tick, so a longer gap is time in which Banyan did not run. Monotonic
/// clocks cannot tell that: on some systems they count sleep.
const MAX_GAP_MILLIS: Millis = 5_000;

impl State {
    /// Takes a jump in the time out of every running clock. Returns the runs whose clocks moved.
    pub(super) fn advance(&mut self, now: Millis) -> Vec<RunId> {
        let before = std::mem::replace(&mut self.awake_at, now);
        if before == 0 || !is_jump(before, now) {
            return Vec::new();
        }
        let running = self.ids_where(|node| node.summary.time.since.or(node.summary.tree_time.since).is_some());
        for id in &running {
            let run = &mut self.node_mut(id).summary;
            for clock in [&mut run.time, &mut run.tree_time].into_iter().filter(|clock| clock.since.is_some()) {
                clock.set_running(false, before);
                clock.set_running(true, now);
            }
        }
        running
    }
}

/// Runs beside a run's task. It marks the run when it is silent, and ends a request that outlasts the time budget.
pub(super) async fn watch(session: &Arc<Session>, id: &RunId) -> Infallible {
    loop {
        tokio::time::sleep(TICK).await;
        let patience = Duration::from_secs(session.engine.settings().limits.silence_seconds.max(1).into());
        session.tick();
        let (falls_silent, is_out_of_time) = session.read(|state| {
            let node = state.node(id);
            let (run, activity) = (&node.summary, node.summary.activity.as_ref());
            let is_quiet = node.live.as_ref().is_some_and(|live| live.last_sign.elapsed() >= patience);
            let expects_output =
                matches!(activity, Some(Activity::Thinking | Activity::Tool { .. } | Activity::Compacting));
            let awaits_model =
                matches!(activity, Some(Activity::Thinking | Activity::Retrying { .. } | Activity::Compacting));
            (is_quiet && expects_output && !run.silent, awaits_model && run::spent_time(state, id).is_some())
        });
        if is_out_of_time {
            session.change(|transaction| transaction.stop(id, ReasonCode::Budget));
        } else if falls_silent {
            session.change(|transaction| transaction.show(id, |summary| summary.silent = true));
        }
    }
}

impl Session {
    /// Notes the time. Only a jump needs a transaction, which publishes the clocks that it moves.
    fn tick(self: &Arc<Self>) {
        let mut state = self.state.lock();
        let now = crate::now();
        if is_jump(state.awake_at, now) {
            drop(state);
            self.change(|_| ());
        } else {
            state.awake_at = now;
        }
    }
}

fn is_jump(before: Millis, now: Millis) -> bool {
    !(before..=before + MAX_GAP_MILLIS).contains(&now)
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::{from_value, json};

    #[test]
    fn sleep_and_a_clock_that_is_set_back_count_for_nothing() {
        const HOUR: Millis = 3_600_000;
        let summary = json!({
            "id": "s", "project": "/p", "title": "", "lead": "r", "mode": "default", "state": "working",
            "created_at": 0, "updated_at": 0,
        });
        let mut state = State::new(from_value(summary).unwrap(), Vec::new());
        let identity = json!({ "kind": "lead", "agent": "lead", "description": "", "read_only": false });
        for body in [
            json!({ "type": "started", "identity": identity, "source": { "type": "workflow" }, "model": "", "background": false }),
            json!({ "type": "status_changed", "status": "in_progress" }),
        ] {
            let event = json!({ "session": "s", "seq": 1, "run": "r", "at": 0, "body": body, "clipped": false });
            state.apply(&from_value(event).unwrap());
        }
        state.wind_clocks(&"r".into(), 9 * HOUR);
        for now in [9 * HOUR, 17 * HOUR, 2 * HOUR].into_iter().flat_map(|woke| [woke, woke + 1_000]) {
            state.advance(now);
        }
        let run = state.run(&"r".into());
        assert_eq!([run.time, run.tree_time].map(|clock| clock.read(state.awake_at)), [3_000, 3_000]);
    }
}
