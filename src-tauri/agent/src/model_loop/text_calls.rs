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
const CLOSINGS: [char; 3] = ['>', '}', ']'];
/// A turn is stored inside other JSON, which must stay shallow enough to be read again.
const MAX_NESTING: usize = 64;
/// A tool's name comes within this many bytes of the start of its call.
const MAX_HEAD_BYTES: usize = 120;

/// The reply holds a call that must not run: its notation is unknown or broken, or it may be a quotation.
#[derive(Debug, PartialEq)]
pub(super) struct StrayCall;

/// Turns a reply that is nothing but calls into real ones.
pub(super) fn adopt(turn: &mut Turn, role: &Role) -> Result<(), StrayCall> {
    if turn.stop == Stop::Done
        && turn.calls.is_empty()
        && let Some(calls) = find(&turn.text, &|name| role.has_tool(name))?
    {
        // The provider's own form of the turn lacks these calls.
        (turn.text, turn.calls, turn.native) = (String::new(), calls, None);
    }
    Ok(())
}

/// The text is an answer, and no attempt at a call.
pub(super) fn is_prose(text: &str, role: &Role) -> bool {
    matches!(find(text, &|name| role.has_tool(name)), Ok(None))
}

fn find(text: &str, is_tool: &dyn Fn(&str) -> bool) -> Result<Option<Vec<ToolCall>>, StrayCall> {
    let text = text.trim();
    let calls = if OPENINGS.iter().any(|opening| text.starts_with(opening)) { from_tags(text) } else { None };
    if let Some(calls) = calls.or_else(|| from_json(text).filter(|calls| calls.iter().all(|it| is_tool(&it.name)))) {
        return Ok(Some(calls));
    }
    // A code block quotes a call only if there are words around it.
    let fenced = text.strip_prefix("```").and_then(|rest| rest.strip_suffix("```")).filter(|it| !it.contains("```"));
    let is_stray = match fenced {
        Some(block) => holds_call(block, is_tool),
        None => holds_call(text, is_tool) || (text.ends_with(CLOSINGS) && openings(text).next().is_some()),
    };
    if is_stray { Err(StrayCall) } else { Ok(None) }
}

/// Whether a call of one of the run's tools starts or ends a line. One in mid-sentence is only talked about.
fn holds_call(text: &str, is_tool: &dyn Fn(&str) -> bool) -> bool {
    let starts_line = |at: usize| text[..at].rsplit('\n').next().is_some_and(|before| before.trim().is_empty());
    let rest_of_line = |at: usize| text[at..].lines().next().unwrap_or_default().trim_end();
    let is_tagged_call = |at: usize| {
        let head = &text[at..text.floor_char_boundary(at + MAX_HEAD_BYTES)];
        head.split(|letter: char| !letter.is_ascii_alphanumeric() && !matches!(letter, '_' | '-')).any(is_tool)
            && (starts_line(at) || rest_of_line(at).ends_with(CLOSINGS))
    };
    let is_json_call = |at: usize| {
        let mut values = serde_json::Deserializer::from_str(&text[at..]).into_iter::<Value>();
        values.next().and_then(|json| from_object(&json.ok()?)).is_some_and(|call| is_tool(&call.name))
            && (starts_line(at) || rest_of_line(at + values.byte_offset()).is_empty())
            && !is_quoted(text, at)
    };
    openings(text).any(is_tagged_call) || text.match_indices('{').map(|(at, _)| at).any(is_json_call)
}

fn openings(text: &str) -> impl Iterator<Item = usize> {
    OPENINGS.into_iter().flat_map(|it| text.match_indices(it)).map(|(at, _)| at).filter(|at| !is_quoted(text, *at))
}

fn is_quoted(text: &str, at: usize) -> bool {
    text[..at].matches('`').count() % 2 == 1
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
    items.iter().map(from_object).collect()
}

fn from_object(item: &Value) -> Option<ToolCall> {
    let input = item.get("arguments").or(item.get("parameters")).filter(|_| item.get("description").is_none())?;
    Some(call(item["name"].as_str()?, input.clone()))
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

    fn calls(text: &str) -> Result<Vec<(String, Value)>, StrayCall> {
        let found = find(text, &|name| name == "Read")?.into_iter().flatten();
        Ok(found.map(|call| (call.name, call.input)).collect())
    }

    #[test]
    fn the_usual_notations_are_read() {
        let function = "<function=Read>\n<parameter=file_path>\n a\n</parameter>\n</function>";
        for (text, count) in [
            (format!("<tool_call>\n{READ}\n</tool_call>\n<tool_call>{READ}"), 2),
            (format!("<tool_call>\n{function}\n</tool_call>"), 1),
            (format!("{function}\n{function}\n</tool_call>"), 2),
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
            assert_eq!(calls(text), Err(StrayCall), "{text}");
        }
    }
}
