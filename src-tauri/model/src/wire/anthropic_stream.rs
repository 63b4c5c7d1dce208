//! Streams in the Anthropic Messages format.

use super::{Decoder, append, count_of, text_of};
use crate::{
    Report,
    reply::{Call, Reply},
};
use banyan_protocol::Stop;
use serde_json::{Value, json};

pub(super) const NATIVE: &str = "anthropic";

#[derive(Default)]
pub(super) struct Blocks(Vec<Block>);

struct Block {
    index: Value,
    /// Always an object.
    content: Value,
    /// The input of a server's own tool.
    partial_json: String,
    /// Its place among the reply's calls.
    call: Option<usize>,
}

impl Decoder for Blocks {
    fn event(&mut self, event: &Value, reply: &mut Reply, report: &mut Report<'_>) {
        match text_of(&event["type"]) {
            "message_start" => read_usage(&event["message"]["usage"], reply),
            "content_block_start" if event["content_block"].is_object() => self.start(event, reply, report),
            "content_block_delta" => {
                if let Some(block) = self.0.iter_mut().rfind(|block| block.index == event["index"]) {
                    block.extend(&event["delta"], reply, report);
                }
            }
            "message_delta" => {
                read_usage(&event["usage"], reply);
                if let Some(reason) = event["delta"]["stop_reason"].as_str() {
                    reply.reason = Some(reason.into());
                    if reason == "refusal" {
                        reply.refusal = text_of(&event["delta"]["stop_details"]["explanation"]).into();
                    }
                }
            }
            "message_stop" => reply.ended = true,
            _ => {}
        }
    }

    fn finish(&mut self, reply: &mut Reply, _: &mut Report<'_>) {
        for block in &self.0 {
            // Some compatible servers give the whole input at the block's start.
            let call = block.call.map(|call| &mut reply.calls[call]).filter(|call| call.arguments.is_empty());
            if let (Some(call), Some(input)) = (call, block.content.get("input")) {
                call.arguments = input.to_string();
            }
        }
        let is_whole = matches!(reply.stop(), Stop::Done | Stop::Paused);
        let blocks: Vec<_> = self.0.drain(..).filter_map(|block| block.replayable(is_whole)).collect();
        if blocks.iter().any(|block| !matches!(text_of(&block["type"]), "text" | "tool_use")) {
            reply.native = Some(json!({ NATIVE: blocks }));
        }
    }
}

impl Blocks {
    fn start(&mut self, event: &Value, reply: &mut Reply, report: &mut Report<'_>) {
        let content = event["content_block"].clone();
        let mut call = None;
        match text_of(&content["type"]) {
            "text" => reply.say(text_of(&content["text"]), report),
            "thinking" => reply.think(text_of(&content["thinking"]), report),
            "tool_use" => {
                call = Some(reply.calls.len());
                let (id, name) = (text_of(&content["id"]).into(), text_of(&content["name"]).into());
                reply.calls.push(Call { id, name, arguments: String::new() });
            }
            _ => {}
        }
        self.0.push(Block { index: event["index"].clone(), content, partial_json: String::new(), call });
    }
}

impl Block {
    fn extend(&mut self, delta: &Value, reply: &mut Reply, report: &mut Report<'_>) {
        match text_of(&delta["type"]) {
            "text_delta" => {
                append(&mut self.content["text"], text_of(&delta["text"]));
                reply.say(text_of(&delta["text"]), report);
            }
            "thinking_delta" => {
                append(&mut self.content["thinking"], text_of(&delta["thinking"]));
                reply.think(text_of(&delta["thinking"]), report);
            }
            "signature_delta" => append(&mut self.content["signature"], text_of(&delta["signature"])),
            "input_json_delta" => {
                let so_far = self.call.map_or(&mut self.partial_json, |call| &mut reply.calls[call].arguments);
                so_far.push_str(text_of(&delta["partial_json"]));
            }
            "citations_delta" => match &mut self.content["citations"] {
                Value::Array(citations) => citations.push(delta["citation"].clone()),
                other => *other = json!([delta["citation"]]),
            },
            _ => {}
        }
    }

    /// In a turn that is not whole, a server's own tool may lack its result.
    fn replayable(mut self, turn_is_whole: bool) -> Option<Value> {
        match text_of(&self.content["type"]) {
            "tool_use" => return Some(json!({ "type": "tool_use" })),
            "thinking" if text_of(&self.content["signature"]).is_empty() => return None,
            "text" | "thinking" | "redacted_thinking" => {}
            _ if !turn_is_whole => return None,
            _ => {
                if let Ok(input) = serde_json::from_str(&self.partial_json) {
                    self.content["input"] = input;
                }
            }
        }
        Some(self.content)
    }
}

/// Counts are cumulative, so each replaces the one before.
fn read_usage(reported: &Value, reply: &mut Reply) {
    if reported.is_object() {
        let usage = reply.usage.get_or_insert_default();
        for (count, name) in [
            (&mut usage.input, "input_tokens"),
            (&mut usage.cache_read, "cache_read_input_tokens"),
            (&mut usage.cache_write, "cache_creation_input_tokens"),
            (&mut usage.output, "output_tokens"),
        ] {
            *count = count_of(&reported[name]).unwrap_or(*count);
        }
    }
}
