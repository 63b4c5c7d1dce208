//! Requests in the OpenAI Responses format.

use super::{
    Decoder, Encoding, Opening, Options, add_cache_key, data_url, is_blank, list_of, native, or_placeholder,
    replayable, responses_stream::Items, schema, split_results, user_with_parts,
};
use crate::{Model, family::Family, history::History};
use banyan_protocol::{Content, ToolCall, ToolResult, ToolSpec, Turn};
use serde_json::{Value, json};

pub(super) const NATIVE: &str = "responses";

pub(crate) struct Responses;

impl Encoding for Responses {
    fn open(&self, opening: &Opening<'_>, head: &mut Value, history: &mut History) -> &'static str {
        head["store"] = false.into();
        add_cache_key(opening, head);
        let tool = |tool: &ToolSpec| {
            let (name, description, parameters) = (&tool.name, &tool.description, schema(opening.model, tool));
            json!({ "type": "function", "name": name, "description": description, "parameters": parameters, "strict": false })
        };
        if !opening.tools.is_empty() {
            head["tools"] = opening.tools.iter().map(tool).collect();
        }
        match Family::of(opening.model.id()) {
            _ if is_blank(opening.system) => {}
            // Later GPT models put `instructions` after the input, where it is never cached.
            Family::Gpt(_) => {
                history.item(&json!({ "role": "developer", "content": [self.text_part(opening.system)] }).to_string())
            }
            _ => head["instructions"] = opening.system.into(),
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
            if let Some(namespace) = model.format().tool_namespace() {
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
        items.iter().for_each(|item| history.item(&item.to_string()));
    }

    fn user(&self, content: &[Content], history: &mut History) {
        user_with_parts(self, content, history);
    }

    fn results(&self, results: &[ToolResult], history: &mut History) {
        let (texts, images) = split_results(results);
        for (result, text) in results.iter().zip(texts) {
            history
                .item(&json!({ "type": "function_call_output", "call_id": result.call, "output": text }).to_string());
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
