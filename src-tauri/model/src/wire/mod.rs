//! The three wire formats, and what they have in common.

mod anthropic;
mod anthropic_stream;
mod chat;
mod chat_stream;
mod responses;
mod responses_stream;

use crate::{Model, Report, history::History, reply::Reply};
use banyan_protocol::{Content, Effort, Message, ToolCall, ToolResult, ToolSpec, Turn, Usage, setup::Wire};
use serde_json::{Value, json};

/// Servers refuse empty messages, so these stand in.
const NO_TEXT: &str = "(empty)";
const IMAGE_LEFT_OUT: &str = "[An image is left out here: the provider refused it.]";
const LARGEST_IMAGE: usize = 5 << 20;

pub(crate) struct Opening<'a> {
    pub model: &'a Model,
    pub system: &'a str,
    pub tools: &'a [ToolSpec],
    pub cache_key: &'a str,
}

#[derive(Clone, Copy)]
pub(crate) struct Options {
    pub max_output: u32,
    pub effort: Option<Effort>,
    /// Whether to send any option about thinking.
    pub reasoning: bool,
    /// How many images, from the first on, are left out. Later ones get their own chance.
    pub refused_images: usize,
    pub has_tools: bool,
}

pub(crate) trait Decoder: Send {
    fn event(&mut self, event: &Value, reply: &mut Reply, report: &mut Report<'_>);
    fn finish(&mut self, reply: &mut Reply, report: &mut Report<'_>);
}

pub(crate) fn path(wire: Wire) -> &'static str {
    match wire {
        Wire::Anthropic => "messages",
        Wire::Chat => "chat/completions",
        Wire::Responses => "responses",
    }
}

pub(crate) fn decoder(wire: Wire) -> Box<dyn Decoder> {
    match wire {
        Wire::Anthropic => Box::<anthropic_stream::Blocks>::default(),
        Wire::Chat => Box::<chat_stream::Chunks>::default(),
        Wire::Responses => Box::<responses_stream::Items>::default(),
    }
}

/// The body up to and including the bracket that opens its messages.
pub(crate) fn open(opening: &Opening<'_>, history: &mut History) -> String {
    let mut head = json!({ "model": opening.model.id(), "stream": true });
    let list = match opening.model.0.endpoint.wire {
        Wire::Anthropic => anthropic::open(opening, &mut head),
        Wire::Chat => chat::open(opening, &mut head, history),
        Wire::Responses => responses::open(opening, &mut head),
    };
    head[list] = json!([]);
    let mut head = head.to_string();
    head.truncate(head.len() - "]}".len());
    head.shrink_to_fit();
    head
}

/// The members that follow the messages. There is always at least one.
pub(crate) fn options(model: &Model, options: Options) -> Value {
    match model.0.endpoint.wire {
        Wire::Anthropic => anthropic::options(model, options),
        Wire::Chat => chat::options(model, options),
        Wire::Responses => responses::options(model, options),
    }
}

pub(crate) fn push(model: &Model, message: &Message, history: &mut History) {
    match (message, model.0.endpoint.wire) {
        (Message::User { content }, wire) => user(wire, content, history),
        (Message::Assistant { turn }, Wire::Anthropic) => anthropic::assistant(model, turn, history),
        (Message::Assistant { turn }, Wire::Chat) => chat::assistant(model, turn, history),
        (Message::Assistant { turn }, Wire::Responses) => responses::assistant(model, turn, history),
        (Message::Tool { results }, Wire::Anthropic) => anthropic::results(results, history),
        (Message::Tool { results }, wire) => text_results(wire, results, history),
    }
}

/// The members of a text part.
pub(crate) fn instead_of_image(wire: Wire) -> String {
    text_part(wire, IMAGE_LEFT_OUT).to_string().trim_matches(['{', '}']).into()
}

pub(crate) fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-')
}

fn user(wire: Wire, content: &[Content], history: &mut History) {
    history.item(r#"{"role":"user","content":"#);
    if wire == Wire::Chat && !content.iter().any(is_image) {
        // The one form that every compatible server reads.
        history.raw(&Value::from(or_placeholder(&Content::joined(content))).to_string());
    } else {
        parts(wire, content, history);
    }
    history.raw("}");
    if wire == Wire::Anthropic {
        history.mark_tail();
    }
}

/// Tool messages of the OpenAI formats hold only text, so their images follow in a user message.
fn text_results(wire: Wire, results: &[ToolResult], history: &mut History) {
    let mut images = Vec::new();
    for result in results {
        let mut text = Content::joined(&result.content);
        if result.content.iter().any(is_image) {
            text.push_str(if text.is_empty() { "The image follows." } else { "\n\nThe image follows." });
            images.push(Content::text(format!("From tool call {}:", result.call)));
            images.extend(result.content.iter().filter(|part| is_image(part)).cloned());
        }
        let text = or_placeholder(&text);
        let item = match wire {
            Wire::Chat => json!({ "role": "tool", "tool_call_id": result.call, "content": text }),
            _ => json!({ "type": "function_call_output", "call_id": result.call, "output": text }),
        };
        history.item(&item.to_string());
    }
    if !images.is_empty() {
        user(wire, &images, history);
    }
}

/// Writes an array of at least one part.
fn parts(wire: Wire, content: &[Content], history: &mut History) {
    let mut separator = "[";
    for part in content.iter().filter(|part| !matches!(part, Content::Text { text } if is_blank(text))) {
        history.raw(std::mem::replace(&mut separator, ","));
        match part {
            Content::Text { text } => history.raw(&text_part(wire, text).to_string()),
            Content::Image { media_type, data } => match image_part(wire, media_type, data) {
                Some(part) => history.image(&part),
                None => history.raw(&text_part(wire, IMAGE_LEFT_OUT).to_string()),
            },
        }
    }
    if separator == "[" {
        history.raw(&format!("[{}", text_part(wire, NO_TEXT)));
    }
    history.raw("]");
}

fn text_part(wire: Wire, text: &str) -> Value {
    json!({ "type": if wire == Wire::Responses { "input_text" } else { "text" }, "text": text })
}

fn image_part(wire: Wire, media_type: &str, data: &str) -> Option<Value> {
    if !matches!(media_type, "image/png" | "image/jpeg" | "image/gif" | "image/webp") {
        return None;
    }
    let url = || format!("data:{media_type};base64,{data}");
    Some(match wire {
        Wire::Anthropic if data.len() > LARGEST_IMAGE => return None,
        Wire::Anthropic => {
            json!({ "type": "image", "source": { "type": "base64", "media_type": media_type, "data": data } })
        }
        Wire::Chat => json!({ "type": "image_url", "image_url": { "url": url() } }),
        Wire::Responses => json!({ "type": "input_image", "image_url": url(), "detail": "auto" }),
    })
}

fn is_image(part: &Content) -> bool {
    matches!(part, Content::Image { .. })
}

fn is_blank(text: &str) -> bool {
    text.trim().is_empty()
}

fn or_placeholder(text: &str) -> &str {
    if is_blank(text) { NO_TEXT } else { text }
}

/// What `model` left in the turn for itself on this wire.
fn native<'t>(model: &Model, turn: &'t Turn, wire: &str) -> Option<&'t Value> {
    turn.native.as_ref().filter(|_| turn.model == model.name())?.get(wire)
}

/// A call's name and input in a form that servers take back, even if the model wrote nonsense.
fn replayable(call: &ToolCall) -> (String, Value) {
    let name: String = call.name.chars().map(|c| if is_name_character(c) { c } else { '_' }).take(128).collect();
    let input = if call.input.is_object() { call.input.clone() } else { json!({ "invalid_arguments": call.input }) };
    (if name.is_empty() { "unnamed".into() } else { name }, input)
}

pub(crate) fn text_of(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(crate) fn list_of(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Held within `u32`, so that sums of a broken server's counts cannot overflow.
fn count_of(value: &Value) -> Option<u64> {
    value.as_u64().map(|count| count.min(u32::MAX.into()))
}

fn append(field: &mut Value, text: &str) {
    match field {
        Value::String(so_far) => so_far.push_str(text),
        other => *other = text.into(),
    }
}

/// OpenAI's prompt count includes the cached tokens.
fn openai_usage(prompt: u64, details: &Value, output: u64) -> Usage {
    let cache_read = count_of(&details["cached_tokens"]).unwrap_or(0).min(prompt);
    let cache_write = count_of(&details["cache_write_tokens"]).unwrap_or(0).min(prompt - cache_read);
    Usage { input: prompt - cache_read - cache_write, cache_read, cache_write, output }
}

/// OpenAI refuses keys of more than 64 characters, and other servers may not know the member.
fn add_cache_key(opening: &Opening<'_>, head: &mut Value) {
    let endpoint = &opening.model.0.endpoint;
    if !opening.cache_key.is_empty() && endpoint.id.starts_with("openai") && endpoint.is_official() {
        head["prompt_cache_key"] = opening.cache_key[..opening.cache_key.floor_char_boundary(64)].into();
    }
}
