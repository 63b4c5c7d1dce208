//! Why a request failed, and what can be done about it.

use reqwest::header::HeaderMap;
use serde_json::Value;
use std::time::{Duration, SystemTime};

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ModelError {
    /// The history must shrink before it is sent again.
    #[error("{0}")]
    ContextOverflow(String),
    /// The history is accepted only without its earlier thinking.
    #[error("{0}")]
    ThinkingRejected(String),
    #[error("{0}")]
    Other(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// No connection could be made.
    Unreachable,
    Transient,
    RateLimited,
    Overflow,
    ThinkingRejected,
    Unauthorised,
    /// The server objects to something in the request.
    Invalid,
    Fatal,
}

#[derive(Debug)]
pub(crate) struct Fault {
    pub kind: Kind,
    pub message: String,
    pub retry_after: Option<Duration>,
}

const OVERFLOW: &[&str] = &[
    "prompt is too long",
    "exceeds the context window",
    "context_length_exceeded",
    "maximum context length is",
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
];
const MISCONFIGURED: &[&str] = &["--jinja", "mmproj"];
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
const LONGEST_MESSAGE: usize = 2000;
const LONGEST_WAIT: Duration = Duration::from_secs(24 * 3600);

impl Fault {
    pub fn new(kind: Kind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), retry_after: None }
    }

    pub fn of_response(status: u16, headers: &HeaderMap, body: &str) -> Self {
        let payload = serde_json::from_str(body).unwrap_or_else(|_| Value::from(body.trim()));
        let mut fault = Self::of_payload(Some(status), &payload);
        fault.message = format!("HTTP {status}: {}", fault.message).trim_end_matches([':', ' ']).into();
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
            .map(|wait| wait.min(LONGEST_WAIT));
        fault
    }

    /// An error object, whichever way the server wraps it. Inside a stream there is no `status`.
    pub fn of_payload(status: Option<u16>, payload: &Value) -> Self {
        let outer = payload.get(0).unwrap_or(payload);
        let error = outer.get("error").filter(|error| !error.is_null()).unwrap_or(outer);
        let whole = error.to_string();
        let message = error.as_str().or(error["message"].as_str()).or(error["detail"].as_str()).unwrap_or(&whole);
        let text = whole.to_lowercase();
        let has = |needles: &[&str]| needles.iter().any(|needle| text.contains(needle));
        let stated = ["status_code", "code"].iter().find_map(|key| u16::try_from(error[key].as_u64()?).ok());
        let status = status.or(stated.filter(|code| (400..600).contains(code))).unwrap_or_else(|| {
            let named = [("rate_limit", 429), ("authentication_", 401), ("invalid_", 400), ("not_found", 404)];
            named.iter().find(|(name, _)| text.contains(name)).map_or(500, |(_, status)| *status)
        });
        let kind = match status {
            _ if has(OUT_OF_MONEY) => Kind::Fatal,
            429 => Kind::RateLimited,
            413 => Kind::Overflow,
            _ if has(OVERFLOW) || (has(&["input token count"]) && has(&["exceeds the maximum"])) => Kind::Overflow,
            _ if has(BAD_THINKING) => Kind::ThinkingRejected,
            _ if has(MISCONFIGURED) => Kind::Invalid,
            401 | 403 => Kind::Unauthorised,
            400 | 404 | 422 => Kind::Invalid,
            408 | 409 | 500.. => Kind::Transient,
            _ => Kind::Fatal,
        };
        Self::new(kind, &message[..message.floor_char_boundary(LONGEST_MESSAGE)])
    }

    pub fn mentions(&self, needles: &[&str]) -> bool {
        let text = self.message.to_lowercase();
        needles.iter().any(|needle| text.contains(needle))
    }
}
