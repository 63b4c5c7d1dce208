//! Requests in the Chat Completions format.

use super::{Opening, Options, add_cache_key, is_blank, native, or_placeholder, replayable};
use crate::{Model, family::Family, history::History, presets::OPENROUTER, schema::portable};
use banyan_protocol::{ToolSpec, Turn};
use serde_json::{Value, json};

pub(super) const NATIVE: &str = "chat";

pub(super) fn open(opening: &Opening<'_>, head: &mut Value, history: &mut History) -> &'static str {
    head["stream_options"] = json!({ "include_usage": true });
    add_cache_key(opening, head);
    if opening.model.0.endpoint.id == OPENROUTER && matches!(Family::of(opening.model.id()), Family::Claude(_)) {
        head["cache_control"] = json!({ "type": "ephemeral" });
    }
    let tool = |tool: &ToolSpec| {
        let function =
            json!({ "name": tool.name, "description": tool.description, "parameters": portable(&tool.schema) });
        json!({ "type": "function", "function": function })
    };
    if !opening.tools.is_empty() {
        head["tools"] = opening.tools.iter().map(tool).collect();
    }
    if !is_blank(opening.system) {
        history.item(&json!({ "role": "system", "content": opening.system }).to_string());
    }
    "messages"
}

pub(super) fn options(model: &Model, options: Options) -> Value {
    let family = Family::of(model.id());
    let is_openrouter = model.0.endpoint.id == OPENROUTER;
    let is_openai = family.is_reasoning_gpt() && !is_openrouter;
    let limit = if is_openai { "max_completion_tokens" } else { "max_tokens" };
    let mut members = json!({ limit: options.max_output });
    // From GPT-5.6 on, this format takes tools only with reasoning switched off.
    let must_not_reason = is_openai && options.has_tools && matches!(family, Family::Gpt(version) if version >= (5, 6));
    let effort = if must_not_reason { Some("none") } else { options.effort.and_then(|effort| family.effort(effort)) };
    match effort.filter(|_| options.reasoning) {
        Some(effort) if is_openrouter => members["reasoning"] = json!({ "effort": effort }),
        Some(effort) => members["reasoning_effort"] = effort.into(),
        None => {}
    }
    members
}

pub(super) fn assistant(model: &Model, turn: &Turn, history: &mut History) {
    let native = native(model, turn, NATIVE).unwrap_or(&Value::Null);
    let content = if turn.calls.is_empty() { or_placeholder(&turn.text) } else { &turn.text };
    let mut message = json!({ "role": "assistant", "content": content });
    let endpoint = &model.0.endpoint;
    if native["reasoning_content"] == true {
        message["reasoning_content"] = turn.thinking.as_str().into();
    } else if matches!(endpoint.id.as_str(), "deepseek" | "kimi") || model.id().starts_with("deepseek-") {
        message["reasoning_content"] = "".into();
    }
    if let Some(details) = native.get("reasoning_details") {
        message["reasoning_details"] = details.clone();
    }
    let is_gemini = model.id().trim_start_matches("models/").starts_with("gemini-");
    let calls = turn.calls.iter().enumerate().map(|(index, call)| {
        let (name, input) = replayable(call);
        let function = json!({ "name": name, "arguments": input.to_string() });
        let mut call = json!({ "id": call.id, "type": "function", "function": function });
        match &native["extra_content"][index] {
            Value::Null if is_gemini && index == 0 => {
                call["extra_content"] =
                    json!({ "google": { "thought_signature": "skip_thought_signature_validator" } });
            }
            Value::Null => {}
            extra => call["extra_content"] = extra.clone(),
        }
        call
    });
    if !turn.calls.is_empty() {
        message["tool_calls"] = calls.collect();
    }
    history.item(&message.to_string());
}
