mod catalogue;
mod clouds;
mod corpus;
mod naming;
mod requests;
mod sending;
mod server;
mod streams;

use crate::{Conversation, Model, Progress, Providers, Variables, format, presets::PRESETS, reply::Reply, stream};
use banyan_protocol::{
    Content, Message, ToolResult, Turn,
    setup::{ModelSettings, Wire},
};
use bytes::Bytes;
use futures_util::FutureExt;
use serde_json::Value;
use std::{convert::Infallible, path::Path};

const CLAUDE: &str = "anthropic/claude-sonnet-5-6";
const CHAT: &str = "openai-chat/scripted";
const GPT: &str = "openai/gpt-6.2-sol";

fn variables(pairs: &[(&str, &str)]) -> Variables {
    pairs.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect()
}

fn settings(json: Value) -> ModelSettings {
    serde_json::from_value(json).unwrap()
}

fn providers(json: Value) -> Providers {
    Providers::new(Path::new("/nowhere"), &settings(json))
}

/// For requests that are built and never sent.
fn model(name: &str) -> Model {
    let keys = PRESETS.iter().flat_map(|preset| preset.key_variables).map(|name| (name.to_string(), "k".into()));
    providers(serde_json::json!({})).resolve(name, None, &keys.collect()).unwrap()
}

fn conversation(name: &str) -> Conversation {
    Conversation::new(model(name), "Be brief.", &[], None, "key")
}

fn user(text: &str) -> Message {
    Message::User { content: vec![Content::text(text)] }
}

fn results(turn: &Turn, content: &[Content]) -> Message {
    let result = |id: &_| ToolResult { call: Clone::clone(id), content: content.to_vec(), is_error: false };
    Message::Tool { results: turn.calls.iter().map(|call| result(&call.id)).collect() }
}

fn body(conversation: &Conversation) -> Value {
    serde_json::from_str(&conversation.body()).unwrap()
}

fn sse(events: &[Value]) -> String {
    events.iter().map(|event| format!("data: {}\n\n", event.as_str().map_or(event.to_string(), String::from))).collect()
}

/// Decodes `bytes` in chunks of these sizes, over and over, and checks that the deltas add up to the reply.
fn decode(wire: Wire, mut bytes: &[u8], sizes: &[usize]) -> Reply {
    let chunks = sizes.iter().cycle().map_while(|size| {
        let chunk = bytes.split_off(..bytes.len().min(*size)).filter(|chunk| !chunk.is_empty())?;
        Some(Ok::<_, Infallible>(Bytes::copy_from_slice(chunk)))
    });
    let (mut text, mut thinking) = (String::new(), String::new());
    let mut report = |progress: Progress<'_>| match progress {
        Progress::Text(delta) => text.push_str(delta),
        Progress::Thinking(delta) => thinking.push_str(delta),
        _ => {}
    };
    let (mut reply, chunks) = (Reply::default(), futures_util::stream::iter(chunks.collect::<Vec<_>>()));
    stream::decode(format::of(None, wire), chunks, 4096, &mut reply, &mut report).now_or_never().unwrap();
    assert_eq!((&text, &thinking), (&reply.text, &reply.thinking));
    reply
}

fn turn(name: &str, events: &[Value]) -> Turn {
    let conversation = conversation(name);
    let reply = decode(conversation.model.0.endpoint.wire, sse(events).as_bytes(), &[3]);
    assert!(reply.fault.is_none(), "{:?}", reply.fault);
    conversation.turn_of(reply)
}
