//! A session's lanes. The journal is folded once, and after that only its new events are.

use super::lane::Lane;
use crate::Engine;

use banyan_protocol::{
    Event, EventBody, Failure, Millis, ReasonCode, RunId, RunSummary, SessionId,
    audit::{self, Period, SpanKind, Timeline},
};
use banyan_session::now;
use std::{collections::HashMap, path::PathBuf};
use tokio::sync::Mutex;

/// Bounds the memory that folding a long session takes.
const EVENTS_AT_ONCE: u64 = 2000;
const MAX_COLUMNS: u32 = 4000;

/// Keeps the chart that was asked for last.
#[derive(Default)]
pub(crate) struct Charts(Mutex<Option<Chart>>);

struct Chart {
    session: SessionId,
    project: PathBuf,
    began: Millis,
    /// The last event that is folded in.
    cursor: u64,
    /// The time of the last event that shows that Banyan was running.
    last_sign: Millis,
    lanes: HashMap<RunId, Lane>,
}

pub(super) async fn draw(
    engine: &Engine,
    session: &SessionId,
    runs: &[RunId],
    period: Option<Period>,
    columns: u32,
) -> Result<Timeline, Failure> {
    let summary = engine.sessions.stored_session(session).await?;
    let mut kept = engine.charts.0.lock().await;
    kept.take_if(|chart| chart.session != *session);
    let chart = kept.get_or_insert_with(|| Chart::new(summary.id, summary.project.into(), summary.created_at));
    let (head, _) = engine.store.head(session).await?;
    while chart.cursor < head {
        let last = head.min(chart.cursor + EVENTS_AT_ONCE);
        engine.store.outline_between(session, chart.cursor, last).await?.iter().for_each(|event| chart.apply(event));
        chart.cursor = last;
    }
    Ok(chart.draw(runs, period, columns, now()))
}

impl Chart {
    fn new(session: SessionId, project: PathBuf, began: Millis) -> Self {
        Self { session, project, began, cursor: 0, last_sign: began, lanes: HashMap::new() }
    }

    fn apply(&mut self, event: &Event) {
        if let EventBody::Started { identity, background, .. } = &event.body {
            self.lanes
                .insert(event.run.clone(), Lane::new(RunSummary::new(event, identity.clone()).upgrade().identity));
            let parent = identity.parent.as_ref().and_then(|parent| self.lanes.get_mut(parent));
            if let (Some(parent), Some(call), false) = (parent, &identity.call, *background) {
                parent.mark(call, SpanKind::Agents);
                parent.resume(event.at, event.seq);
            }
        }
        let Some(lane) = self.lanes.get_mut(&event.run) else { return };
        match &event.body {
            // A crash is recorded at the next start, which may be days later.
            EventBody::StatusChanged { reason: Some(reason), .. } if reason.code == ReasonCode::Interrupted => {
                lane.close(self.last_sign);
            }
            _ => self.last_sign = event.at,
        }
        let was_at_work = lane.status.is_some();
        lane.apply(event, &self.project);
        let is_at_work = lane.status.is_some();
        if was_at_work != is_at_work
            && let Some(parent) = lane.parent.clone().and_then(|parent| self.lanes.get_mut(&parent))
        {
            parent.unfinished_children = parent.unfinished_children + u32::from(is_at_work) - u32::from(was_at_work);
        }
    }

    fn draw(&self, runs: &[RunId], period: Option<Period>, columns: u32, now: Millis) -> Timeline {
        let end = self.lanes.values().filter_map(|lane| lane.latest(now)).max().unwrap_or_default();
        let whole = Period { from: self.began, to: end.max(self.began + 1) };
        let period = period.unwrap_or(whole);
        let grain = period.to.saturating_sub(period.from) / Millis::from(columns.clamp(1, MAX_COLUMNS));
        let lanes = runs.iter().filter_map(|run| {
            let lane = self.lanes.get(run)?;
            Some(audit::Lane { run: run.clone(), spans: lane.spans(period, grain, now), totals: lane.totals(now) })
        });
        Timeline { whole, lanes: lanes.collect() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::{Value, json};
    use {SpanKind::*, std::iter::once};

    fn chart(events: impl IntoIterator<Item = (Millis, Value)>) -> Chart {
        let identity = json!({ "kind": "lead", "agent": "lead", "description": "", "read_only": false });
        let source = json!({ "type": "fork", "before": 0 });
        let started =
            json!({ "type": "started", "identity": identity, "source": source, "model": "m", "background": false });
        let mut chart = Chart::new("session".into(), PathBuf::new(), 0);
        for ((at, body), seq) in once((0, started)).chain(events).zip(1..) {
            let body = serde_json::from_value(body).unwrap();
            chart.apply(&Event { session: "session".into(), seq, run: "run".into(), at, body, clipped: false });
        }
        chart
    }

    fn status(status: &str) -> Value {
        json!({ "type": "status_changed", "status": status })
    }

    fn reply(began: Millis, calls: &[&str]) -> Value {
        let calls = Vec::from_iter(calls.iter().map(|id| json!({ "id": id, "name": "Read", "input": {} })));
        let usage = json!({ "input": 0, "cache_read": 0, "cache_write": 0, "output": 0 });
        let turn = json!({ "model": "m", "text": "", "thinking": "", "calls": calls, "stop": "done", "usage": usage });
        json!({ "type": "replied", "began": began, "turn": turn })
    }

    fn finished(call: &str) -> Value {
        json!({ "type": "tool_finished", "call": call, "output": { "outcome": "done", "content": [] } })
    }

    fn spans(chart: &Chart, now: Millis) -> Vec<(SpanKind, Millis, Millis)> {
        let timeline = chart.draw(&["run".into()], None, MAX_COLUMNS, now);
        timeline.lanes[0].spans.iter().map(|span| (span.kind, span.from, span.to)).collect()
    }

    #[test]
    fn a_run_is_split_into_queueing_model_user_and_tool_time() {
        let request = json!({ "call": "a", "at": 30, "ask": { "type": "plan", "plan": "" } });
        let chart = chart([
            (0, status("pending")),
            (10, status("in_progress")),
            (30, reply(10, &["a"])),
            (31, json!({ "type": "asked", "request": request })),
            (50, json!({ "type": "answered", "call": "a", "answer": { "type": "allow", "scope": "once" } })),
            (60, finished("a")),
            (90, reply(70, &[])),
            (90, status("completed")),
        ]);
        let steps = [(Queued, 0, 10), (Model, 10, 30), (Tool, 30, 31), (User, 31, 50), (Tool, 50, 60)];
        assert_eq!(spans(&chart, 500), [&steps[..], &[(Queued, 60, 70), (Model, 70, 90)]].concat());
    }

    #[test]
    fn the_wait_before_a_retry_is_not_model_time() {
        let retry = json!({ "type": "retry_scheduled", "attempt": 1, "until": 50, "cause": "overloaded" });
        let chart = chart([(0, status("in_progress")), (10, retry), (70, reply(0, &[]))]);
        assert_eq!(spans(&chart, 70), [(Model, 0, 10), (Queued, 10, 50), (Model, 50, 70)]);
    }

    #[test]
    fn the_time_between_a_crash_and_the_next_start_is_empty() {
        let reason = json!({ "code": "interrupted", "message": "" });
        let interrupted = json!({ "type": "status_changed", "status": "pending", "reason": reason });
        let begun = [(0, status("in_progress")), (10, reply(0, &["a"]))];
        let chart = chart(begun.into_iter().chain([(900, interrupted), (1000, status("in_progress"))]));
        assert_eq!(spans(&chart, 1020), [(Model, 0, 10), (Tool, 10, 10), (Tool, 1000, 1020)]);
    }

    #[test]
    fn a_lane_of_any_length_is_drawn_with_few_spans_and_no_step_lost() {
        let step = |at| [(at + 7, reply(at, &["a"])), (at + 10, finished("a"))];
        let steps = (0..5000).flat_map(|index| step(index * 10));
        let chart = chart(once((0, status("in_progress"))).chain(steps).chain([(50_000, status("cancelled"))]));
        let lane = chart.draw(&["run".into()], None, 100, 60_000).lanes.remove(0);
        assert!(lane.spans.len() <= 200);
        assert_eq!(lane.spans.iter().map(|span| span.steps).sum::<u32>(), 10_000);
        assert_eq!(lane.totals, [(Model, 35_000), (Tool, 15_000)]);

        let near = chart.draw(&["run".into()], Some(Period { from: 101, to: 119 }), 100, 60_000).lanes.remove(0);
        assert_eq!(Vec::from_iter(near.spans.iter().map(|span| span.from)), [100, 107, 110, 117]);
    }
}
