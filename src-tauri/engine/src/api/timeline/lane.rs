//! How one run spent its time: a fold of its events into spans that never overlap.

use banyan_protocol::{
    CallId, Event, EventBody, Millis, RunId, RunIdentity, Status,
    audit::{Period, Span, SpanKind},
};
use std::{collections::BTreeMap, path::Path};

struct OpenCall {
    id: CallId,
    label: String,
    /// The reply that made it.
    seq: u64,
    kind: SpanKind,
}

pub(super) struct Lane {
    pub parent: Option<RunId>,
    /// `None` while it is finished or interrupted.
    pub status: Option<Status>,
    pub unfinished_children: u32,
    /// What all the working time of a run without a model counts as.
    only: Option<SpanKind>,
    calls: Vec<OpenCall>,
    awaits_reply: bool,
    spans: Vec<Span>,
    /// The step under way. Its `to` is not known yet.
    open: Option<Span>,
}

fn span(kind: SpanKind, from: Millis, seq: u64) -> Span {
    Span { kind, from, to: from, label: String::new(), seq, call: None, steps: 1 }
}

impl Lane {
    pub fn new(RunIdentity { parent, policy, .. }: RunIdentity) -> Self {
        let only =
            (!policy.has_history).then_some(if policy.drives_children { SpanKind::Agents } else { SpanKind::Tool });
        let (calls, spans) = (Vec::new(), Vec::new());
        Self { parent, status: None, unfinished_children: 0, only, calls, awaits_reply: true, spans, open: None }
    }

    pub fn apply(&mut self, event: &Event, project: &Path) {
        let Event { at, seq, .. } = *event;
        match &event.body {
            EventBody::StatusChanged { status, reason } => {
                self.status = (!status.is_finished() && reason.is_none()).then_some(*status);
                self.awaits_reply = true;
                self.switch(SpanKind::User, SpanKind::Agents);
                if status.is_finished() {
                    self.calls.clear();
                }
            }
            EventBody::MailRead { .. } => self.awaits_reply = true,
            EventBody::Replied { turn, began, .. } => {
                // The request had not been sent until then.
                self.open.iter_mut().for_each(|open| open.kind = SpanKind::Queued);
                self.close(*began);
                let call = turn.calls.first().map(|call| call.id.clone());
                self.push(Span { to: at, label: turn.model.clone(), call, ..span(SpanKind::Model, *began, seq) });
                self.calls = Vec::from_iter(turn.calls.iter().map(|call| {
                    let subject = banyan_tools::subject(&call.name, &call.input, project);
                    let kind = if call.name == "TaskOutput" { SpanKind::Agents } else { SpanKind::Tool };
                    let label = format!("{} {subject}", call.name).trim_end().to_owned();
                    OpenCall { id: call.id.clone(), label, seq, kind }
                }));
                self.awaits_reply = !self.calls.is_empty();
            }
            // A summary, or a reply that was not kept.
            EventBody::Charged { .. } | EventBody::Compacted { .. } => self.close_model(at),
            EventBody::RetryScheduled { until, cause, .. } => {
                self.close_model(at);
                self.push(Span { to: *until, label: cause.clone(), ..span(SpanKind::Queued, at, seq) });
            }
            EventBody::HookRan { hook } if self.calls.is_empty() && self.status.is_some() => {
                self.close(hook.began);
                self.push(Span { to: at, label: hook.command.clone(), ..span(SpanKind::Tool, hook.began, seq) });
            }
            EventBody::Asked { .. } if self.only.is_some() => self.switch(SpanKind::Agents, SpanKind::User),
            EventBody::Answered { .. } if self.only.is_some() => self.switch(SpanKind::User, SpanKind::Agents),
            EventBody::Asked { request } => self.mark(&request.call, SpanKind::User),
            EventBody::Answered { call, .. } => self.mark(call, SpanKind::Tool),
            EventBody::ToolFinished { call, .. } => self.calls.retain(|open| open.id != *call),
            _ => return,
        }
        self.resume(at, seq);
    }

    /// A workflow waits for its agents, except while it asks the user.
    fn switch(&mut self, from: SpanKind, to: SpanKind) {
        self.only = self.only.map(|kind| if kind == from { to } else { kind });
    }

    /// Says what an open call's time counts as from now on.
    pub fn mark(&mut self, call: &CallId, kind: SpanKind) {
        self.calls.iter_mut().filter(|open| open.id == *call).for_each(|open| open.kind = kind);
    }

    /// Ends the step under way if the run now does something else.
    pub fn resume(&mut self, at: Millis, seq: u64) {
        let next = self.step(at, seq);
        let identity = |span: &Span| (span.kind, span.call.clone());
        if self.open.as_ref().map(identity) != next.as_ref().map(identity) {
            self.close(at);
            self.open = next;
        }
    }

    fn step(&self, at: Millis, seq: u64) -> Option<Span> {
        // Later calls may not have begun, so the first one decides, unless another asks the user.
        let call = self.calls.iter().find(|call| call.kind == SpanKind::User).or(self.calls.first());
        let kind = match (self.status?, self.only, call) {
            (Status::Pending, ..) => SpanKind::Queued,
            (_, Some(kind), _) => kind,
            (_, _, Some(OpenCall { id, label, seq, kind })) => {
                return Some(Span { label: label.clone(), call: Some(id.clone()), ..span(*kind, at, *seq) });
            }
            _ if self.awaits_reply => SpanKind::Model,
            _ if self.unfinished_children > 0 && self.parent.is_some() => SpanKind::Agents,
            _ => return None,
        };
        Some(span(kind, at, seq))
    }

    fn close_model(&mut self, at: Millis) {
        if self.open.as_ref().is_some_and(|open| open.kind == SpanKind::Model) {
            self.close(at);
        }
    }

    pub fn close(&mut self, at: Millis) {
        match self.open.take() {
            Some(open) if open.kind == SpanKind::Model && self.status.is_none() => {
                // A wait before a retry ends with the run.
                self.spans.last_mut().into_iter().for_each(|last| last.to = last.to.min(at).max(last.from));
                self.push(Span { to: at, ..open });
            }
            Some(open) => self.push(Span { to: at, ..open }),
            None => {}
        }
    }

    fn push(&mut self, mut span: Span) {
        span.from = span.from.max(self.end().unwrap_or_default());
        // A call is worth showing however quick it was.
        let is_step = span.call.is_some() && matches!(span.kind, SpanKind::Tool | SpanKind::Model);
        if span.to > span.from || is_step {
            self.spans.push(Span { to: span.to.max(span.from), ..span });
        }
    }

    fn end(&self) -> Option<Millis> {
        self.spans.last().map(|last| last.to)
    }

    /// When its last step ended, which is `now` while it works.
    pub fn latest(&self, now: Millis) -> Option<Millis> {
        self.status.map(|_| now).or(self.end())
    }

    fn current(&self, now: Millis) -> Option<Span> {
        let open = self.open.clone()?;
        let from = open.from.max(self.end().unwrap_or_default());
        (from <= now).then_some(Span { from, to: now, ..open })
    }

    pub fn totals(&self, now: Millis) -> Vec<(SpanKind, Millis)> {
        let mut totals = BTreeMap::new();
        for span in self.spans.iter().chain(&self.current(now)) {
            *totals.entry(span.kind).or_default() += span.to.min(now).saturating_sub(span.from);
        }
        totals.into_iter().collect()
    }

    /// The spans that touch `period`. Neighbours that fit into `grain` together become one.
    pub fn spans(&self, period: Period, grain: Millis, now: Millis) -> Vec<Span> {
        let current = self.current(now).filter(|span| span.to >= period.from);
        let first = self.spans.partition_point(|span| span.to < period.from);
        let mut groups: Vec<(Period, u32, &Span)> = Vec::new();
        for span in self.spans[first..].iter().chain(&current).take_while(|span| span.from <= period.to) {
            match groups.last_mut() {
                Some((group, steps, longest)) if span.to - group.from < grain => {
                    (group.to, *steps) = (span.to, *steps + 1);
                    if span.to - span.from > longest.to - longest.from {
                        *longest = span;
                    }
                }
                _ => groups.push((Period { from: span.from, to: span.to }, 1, span)),
            }
        }
        groups.into_iter().map(|(Period { from, to }, steps, span)| Span { from, to, steps, ..span.clone() }).collect()
    }
}
