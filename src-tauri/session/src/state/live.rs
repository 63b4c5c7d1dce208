//! What is known of a run only while a task works on it. None of it is journalled.

use crate::pool::Ticket;
use banyan_protocol::{Answer, CallId, Event, EventBody, Failure, LiveText, ReasonCode, Stream};
use std::collections::HashMap;
use tokio::{
    sync::{oneshot, watch},
    time::Instant,
};
use tokio_util::sync::CancellationToken;

pub struct Live {
    pub cancel: CancellationToken,
    pub stopped_by: Option<ReasonCode>,
    /// The task only compacts a finished run, and leaves its status alone.
    pub only_compacts: bool,
    /// Something asked for the run while this task was ending, so another follows it.
    pub relaunch: bool,
    /// The user asked for a compaction, with this focus.
    pub compact: Option<String>,
    /// Fires with the outcome of that compaction.
    pub compacted: watch::Sender<Result<(), Failure>>,
    /// Fires on each event of the run, and when a pool serves it.
    pub signal: watch::Sender<()>,
    /// Events that the task has not folded into its ledger yet.
    pub unfolded: Vec<Event>,
    /// Questions that no call of the model's waits for, such as one about a host.
    pub awaited_answers: HashMap<CallId, oneshot::Sender<Answer>>,
    /// `None` while it has given up its slots.
    pub tickets: Option<Vec<Ticket>>,
    pub streams: Vec<LiveText>,
    pub last_sign: Instant,
    /// The models that it has left for a fallback.
    pub given_up: Vec<String>,
}

impl Live {
    pub(crate) fn new() -> Self {
        Self {
            cancel: CancellationToken::new(),
            stopped_by: None,
            only_compacts: false,
            relaunch: false,
            compact: None,
            compacted: watch::Sender::new(Ok(())),
            signal: watch::Sender::new(()),
            unfolded: Vec::new(),
            awaited_answers: HashMap::new(),
            tickets: None,
            streams: Vec::new(),
            last_sign: Instant::now(),
            given_up: Vec::new(),
        }
    }

    pub(crate) fn take(&mut self, event: Event) {
        self.streams.retain(|live| match (&live.stream, &event.body) {
            (Stream::Output { call }, EventBody::ToolFinished { call: finished, .. }) => call != finished,
            (Stream::Output { .. }, _) => true,
            (_, body) => !matches!(
                body,
                EventBody::Replied { .. }
                    | EventBody::RetryScheduled { .. }
                    | EventBody::Charged { .. }
                    | EventBody::StatusChanged { .. }
            ),
        });
        if let EventBody::Answered { call, answer } = &event.body
            && let Some(waiter) = self.awaited_answers.remove(call)
        {
            let _ = waiter.send(answer.clone());
        }
        self.unfolded.push(event);
        self.signal.send_replace(());
    }
}
