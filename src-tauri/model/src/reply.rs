//! An answer as it streams in, the same for every wire, and the turn that it becomes.

use crate::fault::{Fault, Kind};
use banyan_protocol::{Stop, Text, Usage, texts};
use serde_json::{Value, json};
use std::time::Duration;

/// A turn is stored inside other JSON, and JSON that nests over 128 levels cannot be read again.
pub(crate) const MAX_NESTING: usize = 64;
/// What a call counts for besides its arguments, so that empty ones reach the output limit too.
const CALL_BYTES: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Progress<'a> {
    /// The provider's cap on requests in flight is reached.
    Queued,
    Sent,
    /// More of the reply arrived that is neither text nor thinking. Pings do not count.
    Alive,
    Text(&'a str),
    Thinking(&'a str),
    /// Discards the text and thinking so far.
    Retrying {
        attempt: u32,
        wait: Duration,
        cause: &'a Text,
    },
    /// Discards the text and thinking so far. Tries go on without limit.
    Offline {
        cause: &'a Text,
    },
}

pub(crate) type Report<'r> = dyn FnMut(Progress<'_>) + Send + 'r;

#[derive(Default)]
pub(crate) struct Reply {
    pub text: String,
    pub thinking: String,
    pub refusal: String,
    pub calls: Vec<Call>,
    /// The server's own word.
    pub reason: Option<String>,
    /// The output limit was hit, whatever `reason` says.
    pub hit_limit: bool,
    /// The stream's last event has come.
    pub ended: bool,
    pub usage: Option<Usage>,
    pub reported_usd: Option<f64>,
    pub native: Option<Value>,
    pub fault: Option<Fault>,
}

#[derive(Default)]
pub(crate) struct Call {
    pub id: String,
    pub name: String,
    pub arguments: String,
}

impl Reply {
    pub fn say(&mut self, text: &str, report: &mut Report<'_>) {
        if !text.is_empty() {
            self.text.push_str(text);
            report(Progress::Text(text));
        }
    }

    pub fn think(&mut self, text: &str, report: &mut Report<'_>) {
        if !text.is_empty() {
            self.thinking.push_str(text);
            report(Progress::Thinking(text));
        }
    }

    pub fn output_bytes(&self) -> usize {
        let calls: usize = self.calls.iter().map(|call| CALL_BYTES + call.arguments.len()).sum();
        self.text.len() + self.thinking.len() + calls
    }

    pub fn stop(&self) -> Stop {
        let last_is_unfinished = || {
            let arguments = self.calls.last().map(|call| call.arguments.trim()).filter(|text| !text.is_empty());
            arguments.is_some_and(|text| serde_json::from_str::<Value>(text).is_err_and(|error| error.is_eof()))
        };
        match self.reason.as_deref().map(str::to_lowercase).as_deref() {
            _ if !self.refusal.is_empty() => Stop::Refused,
            Some(
                "refusal"
                | "content_filter"
                | "sensitive"
                | "safety"
                | "recitation"
                | "prohibited_content"
                | "blocklist"
                | "spii"
                | "guardrail_intervened",
            ) => Stop::Refused,
            Some("model_context_window_exceeded" | "model_length") => Stop::ContextFull,
            _ if self.hit_limit => Stop::Cut,
            Some("pause_turn") => Stop::Paused,
            Some(
                "end_turn" | "stop_sequence" | "tool_use" | "stop" | "tool_calls" | "function_call" | "completed"
                | "eos" | "eos_token",
            ) => Stop::Done,
            None if !last_is_unfinished() => Stop::Done,
            _ => Stop::Cut,
        }
    }

    /// A reply is not whole after a reason that Banyan does not know, but neither has it hit the output limit.
    pub fn unknown_ending(&self) -> Option<Fault> {
        let is_limit = |reason: &str| {
            matches!(reason.to_lowercase().as_str(), "length" | "max_tokens" | "max_output_tokens" | "incomplete")
        };
        let reason =
            self.reason.as_ref().filter(|reason| self.stop() == Stop::Cut && !self.hit_limit && !is_limit(reason))?;
        Some(Fault::new(Kind::Garbled, texts::answer_ended_with(reason)))
    }

    /// The input of each call, or `None` for one that must not run. A cut call can look whole, as when it was cut
    /// before its arguments or the server closed its brackets, so the last call of a cut turn never counts.
    pub fn inputs(&self) -> Vec<Option<Value>> {
        let whole = match self.stop() {
            Stop::Done | Stop::Paused => self.calls.len(),
            Stop::Refused => 0,
            _ => self.calls.len().saturating_sub(1),
        };
        self.calls.iter().enumerate().map(|(index, call)| (index < whole).then(|| parse(&call.arguments))).collect()
    }
}

pub(crate) fn nests_within(value: &Value, levels: usize) -> bool {
    match value {
        Value::Array(items) => levels > 0 && items.iter().all(|item| nests_within(item, levels - 1)),
        Value::Object(members) => levels > 0 && members.values().all(|member| nests_within(member, levels - 1)),
        _ => true,
    }
}

/// Anything but an object comes back as the raw text, for the engine to answer with an error.
fn parse(arguments: &str) -> Value {
    match serde_json::from_str(arguments) {
        Ok(input @ Value::Object(_)) if nests_within(&input, MAX_NESTING) => input,
        Ok(Value::Null) => json!({}),
        _ if arguments.trim().is_empty() => json!({}),
        _ => arguments.into(),
    }
}
