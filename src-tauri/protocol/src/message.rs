//! What a model is sent and what it answers, the same for every wire format.

use crate::{CallId, Usage};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use ts_rs::TS;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Content {
    Text {
        text: String,
    },
    /// `data` is base64.
    Image {
        media_type: String,
        data: String,
    },
}

impl Content {
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text { text: text.into() }
    }

    /// The text parts, with a blank line between them.
    pub fn joined(parts: &[Self]) -> String {
        let texts = parts.iter().filter_map(|part| match part {
            Self::Text { text } => Some(text.as_str()),
            Self::Image { .. } => None,
        });
        texts.collect::<Vec<_>>().join("\n\n")
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct ToolCall {
    pub id: CallId,
    pub name: String,
    pub input: Value,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct ToolResult {
    pub call: CallId,
    pub content: Vec<Content>,
    pub is_error: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    pub schema: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    /// The turn is whole. It ends the run unless it holds calls.
    Done,
    /// The provider wants the same history back, with this turn appended.
    Paused,
    /// The output limit cut the turn.
    Cut,
    /// The context window cut the turn.
    ContextFull,
    Refused,
    /// The user stopped the run while this turn streamed; only its text is kept.
    Interrupted,
}

/// One answer of a model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct Turn {
    /// `provider/id`.
    pub model: String,
    pub text: String,
    pub thinking: String,
    /// Whole calls only.
    pub calls: Vec<ToolCall>,
    pub stop: Stop,
    pub usage: Usage,
    /// `None` when the price is unknown.
    pub usd: Option<f64>,
    /// What only the same model can read back, such as signed thinking. Opaque outside the model crate.
    pub native: Option<Value>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(tag = "role", rename_all = "snake_case")]
pub enum Message {
    User {
        content: Vec<Content>,
    },
    Assistant {
        turn: Turn,
    },
    /// Answers every call of the turn before it, in call order.
    Tool {
        results: Vec<ToolResult>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Effort {
    Low,
    Medium,
    High,
    Xhigh,
    Max,
}
