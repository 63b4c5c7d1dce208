//! Requests in the OpenAI Responses format.

use super::{Opening, Options, add_cache_key, is_blank, list_of, native, or_placeholder, replayable};
use crate::{Model, family::Family, history::History, schema::portable};
use banyan_protocol::{ToolCall, ToolSpec, Turn};
use serde_json::{Value, json};

pub(super) const NATIVE: &str = "responses";

pub(super) fn open(opening: &Opening<'_>, head: &mut Value) -> &'static str {
    head["store"] = false.into();
    add_cache_key(opening, head);
    let tool = |tool: &ToolSpec| {
        let (name, description, parameters) = (&tool.name, &tool.description, portable(&tool.schema));
        json!({ "type": "function", "name": name, "description": description, "parameters": parameters, "strict": false })
    };
    if !opening.tools.is_empty() {
        head["tools"] = opening.tools.iter().map(tool).collect();
    }
    if !is_blank(opening.system) {
        head["instructions"] = opening.system.into();
    }
    "input"
}

pub(super) fn options(model: &Model, options: Options) -> Value {
    let family = Family::of(model.id());
    let mut members = json!({ "max_output_tokens": options.max_output });
    if !matches!(family, Family::Gpt(_)) || family.is_reasoning_gpt() {
        members["include"] = json!(["reasoning.encrypted_content"]);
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
pub(super) fn assistant(model: &Model, turn: &Turn, history: &mut History) {
    let function_call = |call: &ToolCall, item_id: Option<&Value>| {
        let (name, input) = replayable(call);
        let mut item =
            json!({ "type": "function_call", "call_id": call.id, "name": name, "arguments": input.to_string() });
        if let Some(id) = item_id {
            item["id"] = id.clone();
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
