//! Requests in the Chat Completions format.

use super::{
    Decoder, Encoding, History, Options, RequestStart, add_cache_key,
    chat_stream::{Chunks, NATIVE},
    data_url,
    history::ChatState,
    is_blank, is_gemini, is_image, is_kimi, native, or_placeholder, replayable, schema, split_results, user_with_parts,
};
use crate::{
    Model,
    family::Family,
    presets::{GLM, OPENROUTER},
};
use banyan_protocol::{Content, ToolResult, ToolSpec, Turn};
use serde_json::{Value, json};

pub(crate) struct Chat;

impl Encoding for Chat {
    fn open(&self, start: &RequestStart<'_>, head: &mut Value, history: &mut History) -> &'static str {
        head["stream_options"] = json!({ "include_usage": true });
        add_cache_key(start, head);
        if start.model.0.endpoint.id == OPENROUTER && matches!(Family::of(start.model.id()), Family::Claude(_)) {
            head["cache_control"] = json!({ "type": "ephemeral" });
        }
        let tool = |tool: &ToolSpec| {
            let function =
                json!({ "name": tool.name, "description": tool.description, "parameters": schema(start.model, tool) });
            json!({ "type": "function", "function": function })
        };
        if !start.tools.is_empty() {
            head["tools"] = start.tools.iter().map(tool).collect();
            // GLM would otherwise hold back a call until it is whole, and its gateway drops a silent connection.
            if start.model.0.endpoint.is(GLM) {
                head["tool_stream"] = true.into();
            }
        }
        if !is_blank(start.system) {
            history.push(json!({ "role": "system", "content": start.system }));
        }
        "messages"
    }

    fn options(&self, model: &Model, options: Options) -> Value {
        let family = Family::of(model.id());
        let is_openrouter = model.0.endpoint.id == OPENROUTER;
        let is_openai = family.is_reasoning_gpt() && !is_openrouter;
        let limit = if is_openai { "max_completion_tokens" } else { "max_tokens" };
        let mut members = json!({ limit: options.max_output });
        // From GPT-5.4 on, this format takes tools only with reasoning switched off.
        let must_not_reason =
            is_openai && options.has_tools && matches!(family, Family::Gpt(version) if version >= (5, 4));
        let effort =
            if must_not_reason { Some("none") } else { options.effort.and_then(|effort| family.effort(effort)) };
        match effort.filter(|_| options.reasoning) {
            Some(effort) if is_openrouter => members["reasoning"] = json!({ "effort": effort }),
            Some(effort) => members["reasoning_effort"] = effort.into(),
            None => {}
        }
        members
    }

    fn assistant(&self, model: &Model, turn: &Turn, history: &mut History) {
        let native = native(model, turn, NATIVE).unwrap_or(&Value::Null);
        let content = if turn.calls.is_empty() { or_placeholder(&turn.text) } else { &turn.text };
        let mut message = json!({ "role": "assistant", "content": content });
        let endpoint = &model.0.endpoint;
        if native["reasoning_content"] == true {
            message["reasoning_content"] = turn.thinking.as_str().into();
        } else if native["reasoning"] == true {
            message["reasoning"] = turn.thinking.as_str().into();
        } else if matches!(endpoint.id.as_str(), "deepseek" | "kimi") || model.id().starts_with("deepseek-") {
            // These providers want the field on every turn, and may refuse it empty.
            message["reasoning_content"] = " ".into();
        }
        if let Some(details) = native.get("reasoning_details") {
            message["reasoning_details"] = details.clone();
        }
        let state = &mut history.chat;
        *state = ChatState { calls: state.calls, ..ChatState::default() };
        let needs_signature = is_gemini(model) && !endpoint.is(OPENROUTER);
        let calls = turn.calls.iter().enumerate().map(|(index, call)| {
            let (name, input) = replayable(call);
            let function = json!({ "name": name, "arguments": input.to_string() });
            // Kimi's template names a call only by its id, so the model expects the form that it writes itself.
            if is_kimi(model) {
                state.call_names.insert(call.id.clone(), format!("functions.{name}:{}", state.calls));
                state.calls += 1;
            }
            let mut call = json!({ "id": state.name_of(&call.id), "type": "function", "function": function });
            match &native["extra_content"][index] {
                Value::Null if needs_signature && index == 0 => {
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
        history.push(message);
    }

    /// Many chat templates refuse two messages of the user in a row, so neighbours become one.
    fn user(&self, content: &[Content], history: &mut History) {
        if std::mem::take(&mut history.chat.ends_with_results) {
            history.mark_gap();
        }
        let mut whole = history.chat.last_user.take().inspect(|_| history.pop()).unwrap_or_default();
        whole.extend_from_slice(content);
        if whole.iter().any(is_image) {
            history.push(user_with_parts(self, &whole));
        } else {
            // The one form that every compatible server reads.
            history.push(json!({ "role": "user", "content": or_placeholder(&Content::joined(&whole)) }));
        }
        history.chat.last_user = Some(whole);
    }

    fn results(&self, results: &[ToolResult], history: &mut History) {
        let (texts, images) = split_results(results);
        for (result, text) in results.iter().zip(texts) {
            let message =
                json!({ "role": "tool", "tool_call_id": history.chat.name_of(&result.call), "content": text });
            history.push(message);
            (history.chat.last_user, history.chat.ends_with_results) = (None, true);
        }
        if !images.is_empty() {
            self.user(&images, history);
        }
    }

    fn image_part(&self, media_type: &str, data: &str) -> Option<Value> {
        Some(json!({ "type": "image_url", "image_url": { "url": data_url(media_type, data) } }))
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<Chunks>::default()
    }
}
