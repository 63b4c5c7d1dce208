//! Streams in the Chat Completions format, as its many imitators send them.

use super::{Decoder, append, count_of, list_of, openai_usage, text_of};
use crate::{
    Report,
    fault::{Fault, Kind},
    reply::{Call, Reply},
};
use banyan_protocol::texts;
use serde_json::{Map, Value, json};

pub(super) const NATIVE: &str = "chat";

#[derive(Default)]
pub(super) struct Chunks {
    /// For each of the reply's calls: the server's index, and Gemini's signature.
    indices: Vec<Option<u64>>,
    extra_content: Vec<Value>,
    reasoning_details: Vec<Map<String, Value>>,
    /// The member in which thinking came, and in which the server reads it back.
    thinking_member: Option<&'static str>,
    /// The pages that OpenRouter's search found.
    annotations: Vec<Value>,
    inline: InlineThinking,
}

impl Decoder for Chunks {
    fn event(&mut self, event: &Value, reply: &mut Reply, report: &mut Report<'_>) {
        let choice = &event["choices"][0];
        for usage in [&event["x_groq"]["usage"], &choice["usage"], &event["usage"]] {
            read_usage(usage, reply);
        }
        let delta = &choice["delta"];
        if let Some(member) = ["reasoning_content", "reasoning"].into_iter().find(|it| !text_of(&delta[it]).is_empty())
        {
            self.thinking_member = Some(member);
            reply.think(text_of(&delta[member]), report);
        }
        self.annotations.extend_from_slice(list_of(&delta["annotations"]));
        list_of(&delta["reasoning_details"]).iter().filter_map(Value::as_object).for_each(|detail| self.detail(detail));
        self.inline.feed(text_of(&delta["content"]), reply, report);
        for part in list_of(&delta["content"]) {
            list_of(&part["thinking"]).iter().for_each(|thought| reply.think(text_of(&thought["text"]), report));
            self.inline.feed(text_of(&part["text"]), reply, report);
        }
        reply.refusal.push_str(text_of(&delta["refusal"]));
        list_of(&delta["tool_calls"]).iter().for_each(|fragment| self.call(fragment, reply));
        let native_reason = text_of(&choice["native_finish_reason"]).to_lowercase();
        reply.hit_limit |= matches!(native_reason.as_str(), "length" | "max_tokens" | "max_output_tokens");
        match text_of(&choice["finish_reason"]) {
            "" => {}
            _ if choice["error"].is_object() => reply.fault = Some(Fault::of_payload(None, choice)),
            reason @ ("error" | "network_error" | "insufficient_system_resource") => {
                reply.fault = Some(Fault::new(Kind::Transient, texts::answer_ended_with(reason)));
            }
            reason => reply.reason = Some(reason.into()),
        }
    }

    fn finish(&mut self, reply: &mut Reply, report: &mut Report<'_>) {
        self.inline.flush(reply, report);
        let mut native = Map::new();
        // The details hold the same thinking.
        if let Some(member) = self.thinking_member.filter(|it| *it != "reasoning" || self.reasoning_details.is_empty())
        {
            native.insert(member.into(), true.into());
        }
        if !self.annotations.is_empty() {
            native.insert("annotations".into(), json!(self.annotations));
        }
        if !self.reasoning_details.is_empty() {
            native.insert("reasoning_details".into(), json!(self.reasoning_details));
        }
        if self.extra_content.iter().any(|extra| !extra.is_null()) {
            native.insert("extra_content".into(), json!(self.extra_content));
        }
        reply.native = (!native.is_empty()).then(|| json!({ NATIVE: native }));
    }
}

impl Chunks {
    fn call(&mut self, fragment: &Value, reply: &mut Reply) {
        let (id, index) = (text_of(&fragment["id"]), fragment["index"].as_u64());
        let (name, arguments) = (text_of(&fragment["function"]["name"]), &fragment["function"]["arguments"]);
        let arguments = if arguments.is_object() { &arguments.to_string() } else { text_of(arguments) };
        // Servers omit, repeat and reuse both ids and indices, so a fragment continues a call only if nothing
        // about it says otherwise.
        let continued = (0..reply.calls.len())
            .rfind(|&at| {
                let known = &reply.calls[at].id;
                (index.is_none() || self.indices[at].is_none() || index == self.indices[at])
                    && (id.is_empty() || known.is_empty() || known == id)
            })
            .or(reply.calls.len().checked_sub(1).filter(|_| id.is_empty() && name.is_empty()))
            .filter(|&at| {
                let restarts = !name.is_empty() && arguments.trim_start().starts_with('{');
                !(restarts && serde_json::from_str::<Value>(&reply.calls[at].arguments).is_ok())
            });
        let at = continued.unwrap_or_else(|| {
            reply.calls.push(Call::default());
            self.indices.push(index);
            self.extra_content.push(Value::Null);
            reply.calls.len() - 1
        });
        let call = &mut reply.calls[at];
        for (field, value) in [(&mut call.id, id), (&mut call.name, name)] {
            if field.is_empty() {
                field.push_str(value);
            }
        }
        call.arguments.push_str(arguments);
        if fragment["extra_content"].is_object() {
            self.extra_content[at] = fragment["extra_content"].clone();
        }
    }

    /// OpenRouter streams a piece of reasoning in fragments, with its signature last. Encrypted pieces come whole.
    fn detail(&mut self, fragment: &Map<String, Value>) {
        let continued = self.reasoning_details.last_mut().filter(|last| {
            ["type", "index"].iter().all(|key| last.get(*key) == fragment.get(*key)) && !last.contains_key("data")
        });
        let Some(detail) = continued else { return self.reasoning_details.push(fragment.clone()) };
        for (key, value) in fragment.iter().filter(|(_, value)| !value.is_null()) {
            let field = detail.entry(key).or_insert(Value::Null);
            match key.as_str() {
                "text" | "summary" | "signature" => append(field, text_of(value)),
                _ => *field = value.clone(),
            }
        }
    }
}

fn read_usage(usage: &Value, reply: &mut Reply) {
    let Some(prompt) = count_of(&usage["prompt_tokens"]) else { return };
    // xAI counts reasoning only in the total.
    let beyond_prompt = count_of(&usage["total_tokens"]).unwrap_or(0).saturating_sub(prompt);
    let output = count_of(&usage["completion_tokens"]).unwrap_or(0).max(beyond_prompt);
    let cached = [&usage["prompt_cache_hit_tokens"], &usage["cached_tokens"]].into_iter().find(|count| count.is_u64());
    let details = cached.map(|count| json!({ "cached_tokens": count }));
    reply.usage = Some(openai_usage(prompt, details.as_ref().unwrap_or(&usage["prompt_tokens_details"]), output));
    // With the user's own key behind OpenRouter, `cost` is only its fee.
    let upstream = usage["cost_details"]["upstream_inference_cost"].as_f64().filter(|_| usage["is_byok"] == true);
    reply.reported_usd = usage["cost"].as_f64().map(|cost| cost + upstream.unwrap_or(0.0));
}

/// Separates thinking that opens an answer between `<think>` tags, which may be split across chunks.
#[derive(Default)]
struct InlineThinking {
    position: Position,
    held: String,
}

#[derive(Default, PartialEq)]
enum Position {
    #[default]
    Start,
    Inside,
    JustAfter,
    Answer,
}

impl InlineThinking {
    const OPEN: &str = "<think>";
    const CLOSE: &str = "</think>";
    /// A model that is stuck on blank lines must reach the output limit.
    const MAX_BLANKS_BEFORE: usize = 256;

    fn feed(&mut self, text: &str, reply: &mut Reply, report: &mut Report<'_>) {
        if self.position == Position::Answer {
            return reply.say(text, report);
        }
        let whole = std::mem::take(&mut self.held) + text;
        let mut rest = whole.as_str();
        if self.position == Position::Start {
            match rest.trim_start().strip_prefix(Self::OPEN) {
                _ if rest.len() - rest.trim_start().len() > Self::MAX_BLANKS_BEFORE => self.position = Position::Answer,
                Some(inside) => (self.position, rest) = (Position::Inside, inside),
                None if Self::OPEN.starts_with(rest.trim_start()) => return self.held = whole,
                None => self.position = Position::Answer,
            }
        }
        if self.position == Position::Inside {
            let Some((thought, after)) = rest.split_once(Self::CLOSE) else {
                let tag = rest.rfind('<').filter(|at| Self::CLOSE.starts_with(&rest[*at..])).unwrap_or(rest.len());
                self.held = rest[tag..].into();
                return reply.think(&rest[..tag], report);
            };
            reply.think(thought, report);
            (self.position, rest) = (Position::JustAfter, after);
        }
        if self.position == Position::JustAfter {
            rest = rest.trim_start();
        }
        if !rest.is_empty() {
            self.position = Position::Answer;
            reply.say(rest, report);
        }
    }

    fn flush(&mut self, reply: &mut Reply, report: &mut Report<'_>) {
        let held = std::mem::take(&mut self.held);
        if self.position == Position::Inside { reply.think(&held, report) } else { reply.say(&held, report) }
    }
}
