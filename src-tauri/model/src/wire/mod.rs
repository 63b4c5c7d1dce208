//! The three encodings of a conversation, and what they have in common.

mod anthropic;
mod anthropic_stream;
mod chat;
mod chat_stream;
mod responses;
mod responses_stream;

pub(crate) use anthropic::Messages;
pub(crate) use chat::{Chat, ChatState};
pub(crate) use responses::Responses;

use crate::{
    Model, Report,
    history::History,
    reply::Reply,
    schema::{Dialect, portable},
};
use banyan_protocol::{Content, Effort, Message, ToolCall, ToolResult, ToolSpec, Turn, Usage, setup::Wire};
use serde_json::{Value, json};

/// Servers refuse empty messages, so these stand in.
const NO_TEXT: &str = "(empty)";
const IMAGE_LEFT_OUT: &str = "[An image is left out here: the provider refused it.]";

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
    fn open(&self, opening: &Opening<'_>, head: &mut Value, history: &mut History) -> &'static str;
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

/// The body up to and including the bracket that opens its messages.
pub(crate) fn open(opening: &Opening<'_>, history: &mut History) -> String {
    let (mut head, format) = (json!({ "model": opening.model.id(), "stream": true }), opening.model.format());
    let list = format.encoding().open(opening, &mut head, history);
    format.adapt(opening.model, &mut head);
    head[list] = json!([]);
    let mut head = head.to_string();
    head.truncate(head.len() - "]}".len());
    head.shrink_to_fit();
    head
}

/// The members that follow the messages.
pub(crate) fn options(model: &Model, options: Options) -> Value {
    let mut members = model.format().encoding().options(model, options);
    model.format().adapt(model, &mut members);
    members
}

pub(crate) fn push(model: &Model, message: &Message, history: &mut History) {
    let encoding = model.format().encoding();
    match message {
        Message::User { content } => encoding.user(content, history),
        Message::Assistant { turn } => encoding.assistant(model, turn, history),
        Message::Tool { results } => encoding.results(results, history),
    }
}

/// The members of a text part.
pub(crate) fn instead_of_image(model: &Model) -> String {
    model.format().encoding().text_part(IMAGE_LEFT_OUT).to_string().trim_matches(['{', '}']).into()
}

pub(crate) fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-')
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

fn user_with_parts(encoding: &dyn Encoding, content: &[Content], history: &mut History) {
    history.item(r#"{"role":"user","content":"#);
    parts(encoding, content, history);
    history.raw("}");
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

/// Writes an array of at least one part.
fn parts(encoding: &dyn Encoding, content: &[Content], history: &mut History) {
    let mut separator = "[";
    for part in content.iter().filter(|part| !matches!(part, Content::Text { text } if is_blank(text))) {
        history.raw(std::mem::replace(&mut separator, ","));
        match part {
            Content::Text { text } => history.raw(&encoding.text_part(text).to_string()),
            Content::Image { media_type, data } => {
                let is_known = matches!(media_type.as_str(), "image/png" | "image/jpeg" | "image/gif" | "image/webp");
                match encoding.image_part(media_type, data).filter(|_| is_known) {
                    Some(part) => history.image(&part),
                    None => history.raw(&encoding.text_part(IMAGE_LEFT_OUT).to_string()),
                }
            }
        }
    }
    if separator == "[" {
        history.raw(&format!("[{}", encoding.text_part(NO_TEXT)));
    }
    history.raw("]");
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
    let is_openai = endpoint.wire == Wire::Responses || endpoint.is("openai-chat");
    if !opening.cache_key.is_empty() && is_openai && endpoint.is_official() {
        head["prompt_cache_key"] = opening.cache_key[..opening.cache_key.floor_char_boundary(64)].into();
    }
}
