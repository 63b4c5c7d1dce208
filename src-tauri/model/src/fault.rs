//! Why a request failed, and what can be done about it.

use banyan_protocol::{Failure, Text, texts};
use reqwest::header::HeaderMap;
use serde_json::Value;
use std::time::{Duration, SystemTime};

#[derive(Clone, Debug, PartialEq)]
pub enum ModelError {
    /// The history must shrink before it is sent again.
    ContextOverflow(Text),
    /// The history is accepted only without its earlier thinking.
    ThinkingRejected(Text),
    /// The provider is overloaded or used up, and the caller has a fallback.
    Unavailable(Text),
    /// The cause is the key, the account or the way to the server, so no shorter history would help.
    Final(Text),
    /// The caller gave the request up, to send it to another model or server.
    Superseded,
    Other(Text),
}

impl ModelError {
    pub(crate) fn other(message: impl Into<Text>) -> Self {
        Self::Other(message.into())
    }
}

impl From<ModelError> for Text {
    fn from(error: ModelError) -> Self {
        use ModelError::*;
        match error {
            ContextOverflow(text) | ThinkingRejected(text) | Unavailable(text) | Final(text) | Other(text) => text,
            Superseded => "The model was changed meanwhile.".into(),
        }
    }
}

impl From<ModelError> for Failure {
    fn from(error: ModelError) -> Self {
        Text::from(error).into()
    }
}

impl From<Fault> for ModelError {
    fn from(fault: Fault) -> Self {
        Self::Final(fault.message)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// No connection could be made.
    Unreachable,
    Transient,
    /// The reply ended for a reason that Banyan does not know, such as a malformed call.
    Garbled,
    RateLimited,
    /// The account's credit or the plan is used up.
    Spent,
    Overflow,
    ThinkingRejected,
    Unauthorised,
    /// The provider's policy forbids the request.
    Blocked,
    /// The server objects to something in the request.
    Invalid,
    Fatal,
}

#[derive(Debug)]
pub(crate) struct Fault {
    pub kind: Kind,
    pub message: Text,
    pub retry_after: Option<Duration>,
    pub status: Option<u16>,
    /// The whole error in lower case, with its code and type.
    details: String,
}

const OVERFLOW: &[&str] = &[
    "prompt is too long",
    "prompt too long",
    "prompt exceeds max length",
    "input is too long",
    "range of input length should be",
    "exceeded model token limit",
    "tokens in request more than max tokens",
    "context size has been exceeded",
    "trying to keep the first",
    "exceeded max context length",
    "exceeds the context window",
    "context_length_exceeded",
    "maximum context length",
    "exceeds the available context size",
    "exceed_context_size_error",
    "greater than the context length",
    "maximum prompt length is",
    "reduce the length of the messages",
    "exceed context limit",
    "request_too_large",
];
const OUT_OF_MONEY: &[&str] = &[
    "enforced_spend_limit_reached",
    "insufficient_quota",
    "credit_balance_exhausted",
    "_spend_limit_exceeded",
    "organization_usage_limit_exceeded",
    "billing_error",
    "billing_hard_limit_reached",
    "exceeded_current_quota_error",
    "insufficient balance",
    "credit balance is too low",
    "subscription_sharing_usage_limit_exceeded",
];
/// What a chat template says about a user's message that follows tool results.
pub(crate) const STRICT_ROLES: &[&str] = &["roles must alternate", "after role 'tool'"];
/// These errors come with an HTTP status that would mean something else.
const INVALID: &[&str] = &["--jinja", "mmproj", "fewer max_tokens"];
/// In a stream, an error's code has to stand for its status.
const STATUS_OF_CODE: &[(&str, u16)] = &[
    ("rate_limit", 429),
    ("authentication_", 401),
    ("policy", 451),
    ("data_residency", 451),
    ("content_filter", 451),
    ("invalid_", 400),
    ("unsupported_", 400),
    ("image", 400),
    ("not_found", 404),
];
const BAD_THINKING: &[&str] = &[
    "invalid `signature`",
    "invalid signature in thinking",
    "bound to a different conversation",
    "`redacted_thinking` block",
    "invalid_encrypted_content",
    "required following item",
    "required 'reasoning' item",
    "thought signature",
    "thought_signature",
];
const MAX_MESSAGE_BYTES: usize = 2000;
const MAX_WAIT: Duration = Duration::from_secs(24 * 3600);

impl Fault {
    pub fn new(kind: Kind, message: impl Into<Text>) -> Self {
        Self { kind, message: message.into(), retry_after: None, status: None, details: String::new() }
    }

    pub fn fatal(message: impl Into<Text>) -> Self {
        Self::new(Kind::Fatal, message)
    }

    pub fn of_response(status: u16, headers: &HeaderMap, body: &str) -> Self {
        let payload = serde_json::from_str(body).unwrap_or_else(|_| Value::from(body.trim()));
        let mut fault = Self::of_payload(Some(status), &payload);
        fault.message = format!("HTTP {status}: {}", fault.message.english).trim_end_matches([':', ' ']).into();
        let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
        fault.kind = match (header("x-should-retry"), fault.kind) {
            (Some("false"), Kind::Transient | Kind::RateLimited) => Kind::Fatal,
            (Some("true"), Kind::Fatal | Kind::Invalid | Kind::Unauthorised) => Kind::Transient,
            (_, kind) => kind,
        };
        let seconds = |text: &str, unit: f64| Duration::try_from_secs_f64(text.parse::<f64>().ok()? * unit).ok();
        let date =
            |text| Some(httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).unwrap_or_default());
        fault.retry_after = header("retry-after-ms")
            .and_then(|text| seconds(text, 0.001))
            .or_else(|| header("retry-after").and_then(|text| seconds(text, 1.0).or_else(|| date(text))))
            .map(|wait| wait.min(MAX_WAIT));
        fault
    }

    /// An error object, whichever way the server wraps it. Inside a stream there is no `status`.
    pub fn of_payload(status: Option<u16>, payload: &Value) -> Self {
        let outer = payload.get(0).unwrap_or(payload);
        let error = outer.get("error").filter(|error| !error.is_null()).unwrap_or(outer);
        let whole = error.to_string();
        let mut message = words(error).or(error["detail"].as_str()).unwrap_or(&whole).to_owned();
        // OpenRouter puts the real error below its own, and OAuth explains a bare code beside it.
        for inner in [&error["metadata"]["raw"], &outer["error_description"]].into_iter().filter_map(Value::as_str) {
            let parsed: Value = serde_json::from_str(inner).unwrap_or_default();
            message += &format!(": {}", words(parsed.get("error").unwrap_or(&parsed)).unwrap_or(inner));
        }
        let details = whole.to_lowercase();
        let has = |needles: &[&str]| needles.iter().any(|needle| details.contains(needle));
        let stated = ["status_code", "code"].iter().find_map(|key| u16::try_from(error[key].as_u64()?).ok());
        let code = format!("{} {}", error["code"], error["type"]);
        let implied = || STATUS_OF_CODE.iter().find(|(name, _)| code.contains(name)).map_or(500, |(_, status)| *status);
        let kind = match status.or(stated.filter(|code| (400..600).contains(code))).unwrap_or_else(implied) {
            _ if has(OUT_OF_MONEY) => Kind::Spent,
            // The request alone is over the account's limit for a minute, so no wait would help.
            429 if has(&["request too large"]) => Kind::Overflow,
            429 => Kind::RateLimited,
            413 => Kind::Overflow,
            _ if has(OVERFLOW) || (has(&["input token count"]) && has(&["exceeds the maximum"])) => Kind::Overflow,
            _ if has(BAD_THINKING) => Kind::ThinkingRejected,
            _ if has(INVALID) || has(STRICT_ROLES) => Kind::Invalid,
            451 => Kind::Blocked,
            _ if has(&["subscription_sharing_user_not_eligible"]) => Kind::Blocked,
            401 | 403 => Kind::Unauthorised,
            402 => Kind::Spent,
            400 | 404 | 422 => Kind::Invalid,
            408 | 409 | 500.. => Kind::Transient,
            _ => Kind::Fatal,
        };
        message.truncate(message.floor_char_boundary(MAX_MESSAGE_BYTES));
        Self { kind, message: message.into(), retry_after: None, status, details }
    }

    pub fn mentions(&self, needles: &[&str]) -> bool {
        needles.iter().any(|needle| self.details.contains(needle))
    }

    /// Some servers quote the key in their errors. Values too short to be real keys are left, as they match plain
    /// words.
    pub fn without_secrets(mut self, headers: &HeaderMap) -> Self {
        let secrets = headers.values().filter(|value| value.is_sensitive()).filter_map(|value| value.to_str().ok());
        for secret in secrets.map(|value| value.trim_start_matches("Bearer ")).filter(|secret| secret.len() >= 8) {
            self.message = self.message.map(&|text| text.replace(secret, "[hidden]"));
        }
        self
    }
}

pub(crate) fn advised(cause: Text, advice: &str) -> Text {
    texts::with_advice(cause.map(&|text| text.trim_end().trim_end_matches('.').into()), advice)
}

fn words(error: &Value) -> Option<&str> {
    error.as_str().or(error["message"].as_str()).or(error["Message"].as_str())
}
