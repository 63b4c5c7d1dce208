//! Requests in the Anthropic Messages format.

use super::{
    Decoder, Encoding, History, NO_TEXT, Options, RequestStart,
    anthropic_stream::{Blocks, NATIVE},
    is_blank, list_of, message, native, parts, replayable, schema, text_of, user_with_parts,
};
use crate::{Model, family::Family, presets::ANTHROPIC};
use banyan_protocol::{Content, Effort, ToolCall, ToolResult, ToolSpec, Turn};
use serde_json::{Value, json};

const MIN_BUDGET: u32 = 1024;
const MAX_IMAGE_BYTES: usize = 5 << 20;

pub(crate) struct Messages;

impl Encoding for Messages {
    fn open(&self, start: &RequestStart<'_>, head: &mut Value, _: &mut History) -> &'static str {
        let tool = |tool: &ToolSpec| {
            let endpoint = &start.model.0.endpoint;
            let mut encoded = json!({ "name": tool.name, "description": tool.description });
            encoded["input_schema"] = schema(start.model, tool);
            // A long input would otherwise come all at once, after minutes of silence. Other servers may not know this.
            if endpoint.is(ANTHROPIC) && endpoint.is_official() {
                encoded["eager_input_streaming"] = true.into();
            }
            encoded
        };
        if !start.tools.is_empty() {
            head["tools"] = start.tools.iter().map(tool).collect();
        }
        if !is_blank(start.system) {
            head["system"] =
                json!([{ "type": "text", "text": start.system, "cache_control": { "type": "ephemeral" } }]);
        }
        "messages"
    }

    fn options(&self, model: &Model, options: Options) -> Value {
        let mut members = json!({ "max_tokens": options.max_output });
        let family = Family::of(model.id());
        match (family, options.effort) {
            _ if !options.reasoning => {}
            (Family::Claude(version), effort) if version >= (4, 6) => {
                members["thinking"] = json!({ "type": "adaptive" });
                if version >= (4, 7) {
                    members["thinking"]["display"] = "summarized".into();
                }
                if let Some(effort) = effort.and_then(|effort| family.effort(effort)) {
                    members["output_config"] = json!({ "effort": effort });
                }
            }
            (Family::Claude(version), _) if version < (3, 7) => {}
            (_, Some(effort)) if options.max_output >= 2 * MIN_BUDGET => {
                let wanted = match effort {
                    Effort::Low => MIN_BUDGET,
                    Effort::Medium => 4096,
                    Effort::High => 10_000,
                    Effort::Xhigh | Effort::Max => 16_000,
                };
                members["thinking"] = json!({ "type": "enabled", "budget_tokens": wanted.min(options.max_output / 2) });
            }
            _ => {}
        }
        members
    }

    /// Native blocks hold a bare `tool_use` for each call, which the turn's own calls fill in order.
    fn assistant(&self, model: &Model, turn: &Turn, history: &mut History) {
        let tool_use = |call: &ToolCall| {
            let (name, input) = replayable(call);
            let mut block = json!({ "type": "tool_use", "id": call.id, "name": name });
            block["input"] = input;
            block
        };
        let plain = || vec![self.text_part(&turn.text)];
        let mut calls = turn.calls.iter().map(tool_use);
        let mut blocks: Vec<Value> = native(model, turn, NATIVE)
            .map_or_else(plain, |blocks| list_of(blocks).to_vec())
            .into_iter()
            .filter_map(|block| match text_of(&block["type"]) {
                "tool_use" => calls.next(),
                "text" if is_blank(text_of(&block["text"])) => None,
                _ => Some(block),
            })
            .collect();
        blocks.extend(calls);
        if blocks.last().is_none_or(|block| text_of(&block["type"]).ends_with("thinking")) {
            blocks.push(self.text_part(NO_TEXT));
        }
        history.push(message("assistant", blocks));
    }

    fn results(&self, results: &[ToolResult], history: &mut History) {
        if results.is_empty() {
            return;
        }
        let block = |result: &ToolResult| {
            let mut block = json!({ "type": "tool_result", "tool_use_id": result.call });
            if result.is_error {
                block["is_error"] = true.into();
            }
            block["content"] = parts(self, &result.content).into();
            block
        };
        history.push(message("user", results.iter().map(block).collect()));
        history.mark_tail();
    }

    fn user(&self, content: &[Content], history: &mut History) {
        history.push(user_with_parts(self, content));
        history.mark_tail();
    }

    fn image_part(&self, media_type: &str, data: &str) -> Option<Value> {
        let source = || json!({ "type": "base64", "media_type": media_type, "data": data });
        (data.len() <= MAX_IMAGE_BYTES).then(|| json!({ "type": "image", "source": source() }))
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<Blocks>::default()
    }
}
