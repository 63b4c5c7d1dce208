//! The three encodings of a conversation, and what they have in common.

mod anthropic;
mod anthropic_stream;
mod chat;
mod chat_stream;
mod history;
mod responses;
mod responses_stream;

pub(crate) use anthropic::Messages;
pub(crate) use chat::Chat;
pub(crate) use history::{History, encode, estimate_tokens};
pub(crate) use responses::Responses;

use crate::{
    Model, Report, is_name_character, list_of,
    reply::Reply,
    schema::{Dialect, portable},
    text_of,
};
use banyan_protocol::{Content, Effort, ToolCall, ToolResult, ToolSpec, Turn, Usage, setup::Wire};
use serde_json::{Value, json};

/// Servers refuse an empty message, so this text fills one.
const NO_TEXT: &str = "(empty)";
pub(crate) const IMAGE_LEFT_OUT: &str = "[An image is left out here: the provider refused it.]";

pub(crate) struct RequestStart<'a> {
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
    /// The server refuses a message of the user straight after tool results.
    pub alternates: bool,
    pub has_tools: bool,
    /// It offers the provider's own web search.
    pub searches: bool,
}

pub(crate) trait Decoder: Send {
    fn event(&mut self, event: &Value, reply: &mut Reply, report: &mut Report<'_>);
    fn finish(&mut self, reply: &mut Reply, report: &mut Report<'_>);
}

pub(crate) trait Encoding: Sync {
    /// Adds what precedes the messages, and names the member that holds them.
    fn open(&self, start: &RequestStart<'_>, head: &mut Value, history: &mut History) -> &'static str;
    fn options(&self, model: &Model, options: Options) -> Value;
    fn user(&self, content: &[Content], history: &mut History);
    fn assistant(&self, model: &Model, turn: &Turn, history: &mut History);
    fn results(&self, results: &[ToolResult], history: &mut History);
    fn text_part(&self, text: &str) -> Value {
        json!({ "type": "text", "text": text })
    }
    /// `None` for an image that the service would refuse.
    fn image_part(&self, media_type: &str, data: &str) -> Option<Value>;
    fn decoder(&self) -> Box<dyn Decoder>;
}

fn is_kimi(model: &Model) -> bool {
    model.0.endpoint.is("kimi") || model.id().to_lowercase().contains("kimi-")
}

fn is_gemini(model: &Model) -> bool {
    model.0.endpoint.is("gemini") || model.id().contains("gemini-")
}

fn schema(model: &Model, tool: &ToolSpec) -> Value {
    portable(&tool.schema, if is_kimi(model) || is_gemini(model) { Dialect::Typed } else { Dialect::Standard })
}

fn user_with_parts(encoding: &dyn Encoding, content: &[Content]) -> Value {
    message("user", parts(encoding, content))
}

/// Unlike `json!`, this does not copy the content.
fn message(role: &str, content: Vec<Value>) -> Value {
    Value::from_iter([("role", Value::from(role)), ("content", content.into())])
}

/// Tool messages of the OpenAI formats hold only text, so this gives each result's text, and then the images that must
/// follow in a user message.
fn split_results(results: &[ToolResult]) -> (Vec<String>, Vec<Content>) {
    let (mut texts, mut images) = (Vec::new(), Vec::new());
    for result in results {
        let mut text = Content::joined(&result.content);
        if result.content.iter().any(is_image) {
            text.push_str(if text.is_empty() { "The image follows." } else { "\n\nThe image follows." });
            images.push(Content::text(format!("From tool call {}:", result.call)));
            images.extend(result.content.iter().filter(|part| is_image(part)).cloned());
        }
        texts.push(or_placeholder(&text).into());
    }
    (texts, images)
}

/// There is always at least one.
fn parts(encoding: &dyn Encoding, content: &[Content]) -> Vec<Value> {
    let part = |part: &Content| match part {
        Content::Text { text } => (!is_blank(text)).then(|| encoding.text_part(text)),
        Content::Image { media_type, data } => {
            let is_known = matches!(media_type.as_str(), "image/png" | "image/jpeg" | "image/gif" | "image/webp");
            let image = encoding.image_part(media_type, data).filter(|_| is_known);
            image.or_else(|| Some(encoding.text_part(IMAGE_LEFT_OUT)))
        }
    };
    let parts: Vec<_> = content.iter().filter_map(part).collect();
    if parts.is_empty() { vec![encoding.text_part(NO_TEXT)] } else { parts }
}

fn data_url(media_type: &str, data: &str) -> String {
    format!("data:{media_type};base64,{data}")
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
fn add_cache_key(start: &RequestStart<'_>, head: &mut Value) {
    let endpoint = &start.model.0.endpoint;
    let is_openai = endpoint.wire == Wire::Responses || endpoint.is("openai-chat");
    if !start.cache_key.is_empty() && is_openai && endpoint.is_official() {
        head["prompt_cache_key"] = start.cache_key[..start.cache_key.floor_char_boundary(64)].into();
    }
}
