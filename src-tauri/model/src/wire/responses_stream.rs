//! Streams in the OpenAI Responses format.

use super::{Decoder, count_of, list_of, openai_usage, text_of};
use crate::{
    Report,
    fault::Fault,
    reply::{Call, Reply},
};
use serde_json::{Value, json};

pub(super) const NATIVE: &str = "responses";

/// History is built from finished items alone: what comes before them may be partial or missing.
#[derive(Default)]
pub(super) struct Items {
    done: Vec<Value>,
    /// The calls that were announced, to notice one that never finishes.
    calls_added: usize,
    /// How much text there was when the last message finished.
    text_done: usize,
    lost_reasoning: bool,
}

impl Decoder for Items {
    fn event(&mut self, event: &Value, reply: &mut Reply, report: &mut Report<'_>) {
        let delta = text_of(&event["delta"]);
        match text_of(&event["type"]).trim_start_matches("response.") {
            "output_text.delta" => reply.say(delta, report),
            "reasoning_summary_text.delta" | "reasoning_text.delta" => reply.think(delta, report),
            "reasoning_summary_part.added" if !reply.thinking.is_empty() => reply.think("\n\n", report),
            "output_item.added" => self.calls_added += usize::from(event["item"]["type"] == "function_call"),
            "output_item.done" => self.item(&event["item"], reply, report),
            end @ ("completed" | "incomplete" | "failed") => {
                let response = &event["response"];
                if self.done.is_empty() && !self.lost_reasoning {
                    list_of(&response["output"]).iter().for_each(|item| self.item(item, reply, report));
                }
                let usage = &response["usage"];
                if let Some(prompt) = count_of(&usage["input_tokens"]) {
                    let output = count_of(&usage["output_tokens"]).unwrap_or(0);
                    reply.usage = Some(openai_usage(prompt, &usage["input_tokens_details"], output));
                }
                let reason = response["incomplete_details"]["reason"].as_str().or(response["status"].as_str());
                reply.reason = Some(reason.unwrap_or(end).into());
                reply.ended = true;
                if end == "failed" {
                    let error = response.get("error").filter(|error| !error.is_null()).cloned();
                    reply.fault = Some(Fault::of_payload(None, &error.unwrap_or("The response failed".into())));
                }
            }
            _ => {}
        }
    }

    fn finish(&mut self, reply: &mut Reply, _: &mut Report<'_>) {
        if self.calls_added > reply.calls.len() {
            reply.calls.push(Call::default());
            reply.hit_limit = true;
        }
        if self.lost_reasoning {
            // An item's id ties it to the reasoning before it.
            self.done.retain(|item| item["type"] != "reasoning");
            for item in self.done.iter_mut().filter_map(Value::as_object_mut) {
                item.shift_remove("id");
            }
        }
        let says_more = |item: &Value| {
            item.get("phase").is_some() || !matches!(text_of(&item["type"]), "message" | "function_call")
        };
        if self.done.iter().any(says_more) {
            reply.native = Some(json!({ NATIVE: self.done }));
        }
    }
}

impl Items {
    fn item(&mut self, item: &Value, reply: &mut Reply, report: &mut Report<'_>) {
        let keep = |keys: &[&str]| -> Value {
            keys.iter().filter(|key| !item[key].is_null()).map(|key| (*key, item[key].clone())).collect()
        };
        let replayable = match text_of(&item["type"]) {
            "function_call" => {
                reply.hit_limit |= item["status"] == "incomplete";
                let [id, name, arguments] = ["call_id", "name", "arguments"].map(|key| text_of(&item[key]).into());
                reply.calls.push(Call { id, name, arguments });
                keep(&["type", "id"])
            }
            "message" => {
                let parts = list_of(&item["content"]);
                let text: String = parts.iter().map(|part| text_of(&part["text"])).collect();
                reply.refusal.extend(parts.iter().map(|part| text_of(&part["refusal"])));
                if reply.text.len() == self.text_done {
                    reply.say(&text, report);
                }
                self.text_done = reply.text.len();
                let mut message = keep(&["type", "id", "status", "phase"]);
                message["role"] = "assistant".into();
                message["content"] = json!([{ "type": "output_text", "text": text, "annotations": [] }]);
                message
            }
            // Nothing is stored on the server, so a bare id refers to nothing.
            "reasoning" if !item["encrypted_content"].is_string() && list_of(&item["content"]).is_empty() => {
                return self.lost_reasoning = true;
            }
            "reasoning" => keep(&["type", "id", "summary", "content", "encrypted_content"]),
            "" => return,
            _ => item.clone(),
        };
        self.done.push(replayable);
    }
}
