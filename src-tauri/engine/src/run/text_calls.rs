//! Tool calls that arrive as text, because the server did not parse its model's own notation.

use banyan_protocol::{CallId, Role, Stop, ToolCall, Turn};
use serde_json::{Map, Value};

/// What starts a call in the chat templates of Qwen, Hermes, GLM, Llama, Mistral, DeepSeek, Kimi and MiniMax.
const OPENINGS: [&str; 9] = [
    "<tool_call>",
    "<function=",
    "<function_calls>",
    "<invoke name=",
    "<minimax:tool_call>",
    "<|python_tag|>",
    "[TOOL_CALLS]",
    "<｜tool▁calls▁begin｜>",
    "<|tool_calls_section_begin|>",
];
/// A turn is stored inside other JSON, which must stay shallow enough to be read again.
const MAX_NESTING: usize = 64;

/// The reply ends in a call whose notation is unknown or broken.
#[derive(Debug, PartialEq)]
pub(super) struct Unreadable;

/// Turns the calls at the end of a reply's text into real ones. One that is quoted or explained stays text.
pub(super) fn adopt(turn: &mut Turn, role: &Role) -> Result<(), Unreadable> {
    if turn.stop == Stop::Done
        && turn.calls.is_empty()
        && let Some((start, calls)) = find(&turn.text, |name| role.has_tool(name))?
    {
        turn.text.truncate(turn.text[..start].trim_end().len());
        // The provider's own form of the turn lacks these calls.
        (turn.calls, turn.native) = (calls, None);
    }
    Ok(())
}

/// The calls, and where in the text they start.
fn find(text: &str, is_tool: impl Fn(&str) -> bool) -> Result<Option<(usize, Vec<ToolCall>)>, Unreadable> {
    if let Some(calls) = from_json(text).filter(|calls| calls.iter().all(|call| is_tool(&call.name))) {
        return Ok(Some((0, calls)));
    }
    let is_quoted = |start: &usize| text[..*start].matches('`').count() % 2 == 1;
    let starts = OPENINGS.iter().filter_map(|it| text.match_indices(it).map(|(at, _)| at).find(|at| !is_quoted(at)));
    let Some(start) = starts.min() else { return Ok(None) };
    let written = text[start..].trim_end();
    match from_tags(written) {
        Some(calls) => Ok(Some((start, calls))),
        None if written.ends_with(['>', '}', ']']) => Err(Unreadable),
        None => Ok(None),
    }
}

fn from_tags(text: &str) -> Option<Vec<ToolCall>> {
    if let Some(json) = ["[TOOL_CALLS]", "<|python_tag|>"].iter().find_map(|opening| text.strip_prefix(opening)) {
        return from_json(json);
    }
    let mut calls = Vec::new();
    for block in text.split("<tool_call>").map(str::trim).filter(|block| !block.is_empty()) {
        let block = block.trim_end_matches("</tool_call>").trim_end();
        calls.extend(from_json(block).or_else(|| block.split_inclusive("</function>").map(from_function).collect())?);
    }
    (!calls.is_empty()).then_some(calls)
}

/// `{"name": …, "arguments": …}`, or a list of those.
fn from_json(text: &str) -> Option<Vec<ToolCall>> {
    let items = match serde_json::from_str(text).ok().filter(|json| depth(json) <= MAX_NESTING)? {
        Value::Array(items) if !items.is_empty() => items,
        item => vec![item],
    };
    let read = |item: &Value| {
        let input = item.get("arguments").or(item.get("parameters")).filter(|_| item.get("description").is_none())?;
        Some(call(item["name"].as_str()?, input.clone()))
    };
    items.iter().map(read).collect()
}

/// `<function=Name><parameter=key>value</parameter></function>`
fn from_function(text: &str) -> Option<ToolCall> {
    let (name, body) = text.trim().strip_prefix("<function=")?.strip_suffix("</function>")?.split_once('>')?;
    let mut input = Map::new();
    for parameter in body.split("</parameter>").filter(|parameter| !parameter.trim().is_empty()) {
        let (key, value) = parameter.trim_start().strip_prefix("<parameter=")?.split_once('>')?;
        // The template puts each value on lines of its own.
        let value = value.strip_prefix('\n').unwrap_or(value);
        input.insert(key.into(), value.strip_suffix('\n').unwrap_or(value).into());
    }
    Some(call(name, input.into()))
}

fn call(name: &str, input: Value) -> ToolCall {
    // Mistral takes only ids of nine letters and digits.
    let id = CallId::random();
    ToolCall { id: id.as_str()[id.as_str().len() - 9..].into(), name: name.into(), input }
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(members) => 1 + members.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    const READ: &str = r#"{"name": "Read", "arguments": {"file_path": " a"}}"#;

    fn calls(text: &str) -> Result<Vec<(String, Value)>, Unreadable> {
        let found = find(text, |name| name == "Read")?.into_iter().flat_map(|(_, calls)| calls);
        Ok(found.map(|call| (call.name, call.input)).collect())
    }

    #[test]
    fn the_usual_notations_are_read() {
        let function = "<function=Read>\n<parameter=file_path>\n a\n</parameter>\n</function>";
        for (text, count) in [
            (format!("I will `look`.\n<tool_call>\n{READ}\n</tool_call>\n<tool_call>{READ}"), 2),
            (format!("<tool_call>\n{function}\n</tool_call>"), 1),
            (format!("Reading. {function}\n{function}\n</tool_call>"), 2),
            (format!("[TOOL_CALLS] [{READ}]"), 1),
            (READ.replace("arguments", "parameters"), 1),
        ] {
            assert_eq!(calls(&text), Ok(vec![("Read".into(), json!({"file_path": " a"})); count]), "{text}");
        }
    }

    #[test]
    fn a_call_that_is_only_talked_about_stays_text() {
        for text in [
            format!("Qwen writes:\n```\n<tool_call>{READ}</tool_call>\n```"),
            format!("The log holds <tool_call>{READ}</tool_call>, which is the bug."),
            "Look for `<tool_call>` in <main>".into(),
            READ.replace("Read", "get_weather"),
        ] {
            assert_eq!(calls(&text), Ok(vec![]), "{text}");
        }
    }

    #[test]
    fn a_broken_or_foreign_call_is_no_answer() {
        for text in ["<tool_call>{name: Read}</tool_call>", "<invoke name=\"Read\"></invoke>"] {
            assert_eq!(calls(text), Err(Unreadable), "{text}");
        }
    }
}
