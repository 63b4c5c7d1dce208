//! Requests in the OpenAI Responses format.

use super::{
    Decoder, Encoding, History, Options, RequestStart, add_cache_key, data_url, is_blank, list_of, native,
    or_placeholder, replayable,
    responses_stream::{Items, NATIVE},
    schema, split_results, user_with_parts,
};
use crate::{Model, family::Family};
use banyan_protocol::{Content, ToolCall, ToolResult, ToolSpec, Turn};
use serde_json::{Value, json};

pub(crate) struct Responses {
    /// The group in which the service wants its tools.
    pub tool_namespace: Option<&'static str>,
}

impl Encoding for Responses {
    fn open(&self, start: &RequestStart<'_>, head: &mut Value, history: &mut History) -> &'static str {
        head["store"] = false.into();
        add_cache_key(start, head);
        let tool = |tool: &ToolSpec| {
            let (name, description, parameters) = (&tool.name, &tool.description, schema(start.model, tool));
            json!({ "type": "function", "name": name, "description": description, "parameters": parameters, "strict": false })
        };
        if !start.tools.is_empty() {
            head["tools"] = start.tools.iter().map(tool).collect();
        }
        match Family::of(start.model.id()) {
            _ if is_blank(start.system) => {}
            // Later GPT models put `instructions` after the input, where it is never cached.
            Family::Gpt(_) => history.push(json!({ "role": "developer", "content": [self.text_part(start.system)] })),
            _ => head["instructions"] = start.system.into(),
        }
        "input"
    }

    fn options(&self, model: &Model, options: Options) -> Value {
        let family = Family::of(model.id());
        let mut members = json!({ "max_output_tokens": options.max_output });
        let may_reason = !matches!(family, Family::Gpt(_)) || family.is_reasoning_gpt();
        let extras =
            [(may_reason, "reasoning.encrypted_content"), (options.searches, "web_search_call.action.sources")];
        if may_reason || options.searches {
            members["include"] = extras.iter().filter(|(is_wanted, _)| *is_wanted).map(|(_, extra)| *extra).collect();
        }
        if options.reasoning {
            if let Some(effort) = options.effort.and_then(|effort| family.effort(effort)) {
                members["reasoning"]["effort"] = effort.into();
            }
            if family.is_reasoning_gpt() {
                members["reasoning"]["summary"] = "auto".into();
            }
        }
        members
    }

    /// Native items hold a bare `function_call` for each call, which the turn's own calls fill in order.
    fn assistant(&self, model: &Model, turn: &Turn, history: &mut History) {
        let function_call = |call: &ToolCall, item_id: Option<&Value>| {
            let (name, input) = replayable(call);
            let mut item =
                json!({ "type": "function_call", "call_id": call.id, "name": name, "arguments": input.to_string() });
            if let Some(id) = item_id {
                item["id"] = id.clone();
            }
            if let Some(namespace) = self.tool_namespace {
                item["namespace"] = namespace.into();
            }
            item
        };
        let mut calls = turn.calls.iter();
        let mut items: Vec<Value> = native(model, turn, NATIVE)
            .map_or(&[][..], list_of)
            .iter()
            .filter_map(|item| match item["type"].as_str() {
                Some("function_call") => Some(function_call(calls.next()?, item.get("id"))),
                _ => Some(item.clone()),
            })
            .collect();
        // Reasoning is refused without the item that followed it.
        while items.pop_if(|item| item["type"] == "reasoning").is_some() {}
        let lacks_text = !is_blank(&turn.text) && items.iter().all(|item| item["type"] != "message");
        if lacks_text || (items.is_empty() && turn.calls.is_empty()) {
            items.push(json!({ "type": "message", "role": "assistant", "content": or_placeholder(&turn.text) }));
        }
        items.extend(calls.map(|call| function_call(call, None)));
        items.into_iter().for_each(|item| history.push(item));
    }

    fn user(&self, content: &[Content], history: &mut History) {
        history.push(user_with_parts(self, content));
    }

    fn results(&self, results: &[ToolResult], history: &mut History) {
        let (texts, images) = split_results(results);
        for (result, text) in results.iter().zip(texts) {
            history.push(json!({ "type": "function_call_output", "call_id": result.call, "output": text }));
        }
        if !images.is_empty() {
            self.user(&images, history);
        }
    }

    fn text_part(&self, text: &str) -> Value {
        json!({ "type": "input_text", "text": text })
    }

    fn image_part(&self, media_type: &str, data: &str) -> Option<Value> {
        Some(json!({ "type": "input_image", "image_url": data_url(media_type, data), "detail": "auto" }))
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<Items>::default()
    }
}
