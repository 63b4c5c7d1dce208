//! One run's history in the form that its model is sent.

use crate::{
    Model,
    family::Family,
    fault::{Fault, Kind, STRICT_ROLES},
    is_name_character,
    reply::{MAX_NESTING, Reply, nests_within},
    wire::{Encoding, History, IMAGE_LEFT_OUT, Options, RequestStart, encode, estimate_tokens},
};
use banyan_protocol::{CallId, Effort, Message, Stop, ToolCall, ToolSpec, Turn, Usage};
use parking_lot::Mutex;
use serde::{Serialize, Serializer, ser::SerializeMap};
use serde_json::{Value, json, value::RawValue};
use std::{
    borrow::Cow,
    collections::HashSet,
    hash::{DefaultHasher, Hash, Hasher},
};

pub struct Conversation {
    pub(crate) model: Model,
    /// The members that precede the messages.
    head: Vec<Member>,
    /// The name of the member that holds the messages.
    list: &'static str,
    history: History,
    /// These follow the messages, so that dropping one leaves the prefix as it was.
    pub(crate) options: Mutex<Options>,
    call_ids: HashSet<u64>,
    /// The size that the provider last reported, and what the history's own estimate was then.
    measured: (u64, u64),
    /// What is known of the replies that broke off or were stopped.
    unfinished: Mutex<Option<Usage>>,
    /// Some turn came from this provider, so it can be reached.
    pub(crate) was_answered: bool,
    ends_with_user: bool,
    /// Kept only for a scripted model, which reads messages and not a body.
    pub(crate) script_history: Vec<Message>,
}

type Member = (String, Box<RawValue>);

struct Body<'a> {
    head: &'a [Member],
    list: &'a str,
    items: &'a [Cow<'a, RawValue>],
    tail: &'a [Member],
}

impl Serialize for Body<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut body = serializer.serialize_map(None)?;
        self.head.iter().try_for_each(|(name, value)| body.serialize_entry(name, value))?;
        body.serialize_entry(self.list, self.items)?;
        self.tail.iter().try_for_each(|(name, value)| body.serialize_entry(name, value))?;
        body.end()
    }
}

fn encode_members(object: &Value) -> Vec<Member> {
    object.as_object().into_iter().flatten().map(|(name, value)| (name.clone(), encode(value))).collect()
}

fn first_options(model: &Model, effort: Option<Effort>, has_tools: bool) -> Options {
    // Many servers count the output limit against the window.
    let room = model.context_window().and_then(|window| u32::try_from(window / 4).ok()).unwrap_or(u32::MAX);
    let max_output = model.0.endpoint.max_output.unwrap_or(Family::of(model.id()).max_output().min(room.max(1)));
    Options { max_output, effort, reasoning: true, refused_images: 0, alternates: false, has_tools, searches: false }
}

impl Conversation {
    /// `cache_key` should be the same for conversations that share a prefix.
    pub fn new(model: Model, system: &str, tools: &[ToolSpec], effort: Option<Effort>, cache_key: &str) -> Self {
        let mut history = History::default();
        let (mut head, format) = (json!({ "model": model.id(), "stream": true }), model.0.endpoint.format());
        let list =
            format.encoding().open(&RequestStart { model: &model, system, tools, cache_key }, &mut head, &mut history);
        format.adapt(&model, &mut head);
        let head = encode_members(&head);
        let options = first_options(&model, effort, !tools.is_empty());
        Self {
            model,
            measured: (estimate_tokens(head.iter().map(|(_, value)| value.get().len()).sum()), 0),
            unfinished: Mutex::default(),
            head,
            list,
            history,
            options: Mutex::new(options),
            call_ids: HashSet::new(),
            was_answered: false,
            ends_with_user: false,
            script_history: Vec::new(),
        }
    }

    /// Forgets what the server has refused, and takes the same model's present figures, as a new conversation would.
    pub fn renew(&mut self, model: Model) {
        let options = self.options.get_mut();
        *options = first_options(&model, options.effort, options.has_tools);
        self.model = model;
    }

    pub fn model(&self) -> &Model {
        &self.model
    }

    /// Its last message is the user's, and not a turn or its results.
    pub fn ends_with_user(&self) -> bool {
        self.ends_with_user
    }

    /// A turn's `usage` is taken as the size of the conversation up to it, so clear it on turns that outlive a
    /// compaction.
    pub fn push(&mut self, message: &Message) {
        let (encoding, history) = (self.encoding(), &mut self.history);
        match message {
            Message::User { content } => encoding.user(content, history),
            Message::Assistant { turn } => encoding.assistant(&self.model, turn, history),
            Message::Tool { results } => encoding.results(results, history),
        }
        self.ends_with_user = matches!(message, Message::User { .. });
        self.script_history.extend(self.model.0.script.map(|_| message.clone()));
        if let Message::Assistant { turn } = message {
            self.history.close_request();
            self.call_ids.extend(turn.calls.iter().map(|call| hash(call.id.as_str())));
            self.was_answered |= turn.model.split('/').next() == Some(&self.model.0.endpoint.id);
            if turn.usage.prompt() > 0 && turn.stop != Stop::Interrupted {
                self.measured = (turn.usage.total(), self.history.estimated_tokens());
            }
        }
    }

    /// Exactly what [`Self::send`] posts.
    pub fn body(&self) -> String {
        let options = *self.options.lock();
        let placeholder = self.encoding().text_part(IMAGE_LEFT_OUT);
        let items = self.history.items(options.refused_images, &placeholder, options.alternates);
        let tail = encode_members(&self.option_members(options));
        let body = Body { head: &self.head, list: self.list, items: &items, tail: &tail };
        serde_json::to_string(&body).expect("a body has only string keys")
    }

    fn encoding(&self) -> &'static dyn Encoding {
        self.model.0.endpoint.format().encoding()
    }

    /// The members that follow the messages.
    fn option_members(&self, options: Options) -> Value {
        let mut members = self.encoding().options(&self.model, options);
        self.model.0.endpoint.format().adapt(&self.model, &mut members);
        members
    }

    pub fn estimated_tokens(&self) -> u64 {
        let (reported, estimated_then) = self.measured;
        reported.saturating_add(self.history.estimated_tokens().saturating_sub(estimated_then))
    }

    /// The tokens and the cost of the replies that gave no turn since this was last asked.
    pub fn take_unfinished(&self) -> Option<(Usage, Option<f64>)> {
        let usage = self.unfinished.lock().take()?;
        // OpenRouter states a cost only at a reply's end. Without one, the session's must not become unknown for good.
        Some((usage, self.model.cost(Some(usage), None).or(self.model.reports_cost().then_some(0.0))))
    }

    /// Most providers report usage only at the end, so what they have not reported is estimated.
    pub(crate) fn count_unfinished(&self, reply: &Reply) {
        if reply.usage.is_none() && reply.output_bytes() == 0 {
            return;
        }
        let mut usage = reply.usage.unwrap_or_else(|| {
            let cache_read = if self.was_answered { self.measured.0 } else { 0 };
            Usage { cache_read, input: self.estimated_tokens() - cache_read, ..Usage::default() }
        });
        usage.output = usage.output.max(estimate_tokens(reply.output_bytes()));
        *self.unfinished.lock().get_or_insert_default() += usage;
    }

    /// For a conversation that has no tools: adds the member that names the provider's own search.
    pub(crate) fn offer_search(&mut self, member: &str, tool: &Value) {
        self.options.get_mut().searches = true;
        self.head.insert(0, (member.into(), encode(&json!([tool]))));
    }

    pub(crate) fn prefix_hash(&self) -> u64 {
        hash(Vec::from_iter(self.head.iter().map(|(_, value)| value.get())))
    }

    pub(crate) fn turn_of(&self, reply: Reply) -> Turn {
        let (stop, inputs) = (reply.stop(), reply.inputs());
        let mut calls: Vec<ToolCall> = Vec::new();
        for (call, input) in reply.calls.into_iter().zip(inputs.into_iter().flatten()) {
            let id = self.call_id(&call.id, |id| calls.iter().any(|other| other.id.as_str() == id));
            calls.push(ToolCall { id, name: call.name, input });
        }
        let is_refused = stop == Stop::Refused;
        Turn {
            model: self.model.name().into(),
            text: if is_refused { reply.refusal } else { reply.text },
            thinking: reply.thinking,
            calls,
            stop,
            usage: reply.usage.unwrap_or_default(),
            usd: self.model.cost(reply.usage, reply.reported_usd),
            native: reply.native.filter(|native| !is_refused && nests_within(native, MAX_NESTING)),
        }
    }

    /// Keeps the server's id if every wire accepts it and it is new. Short ids such as `call_0` are never kept: they
    /// could repeat one from before a compaction. Nine letters and digits is the only form that Mistral takes.
    fn call_id(&self, offered: &str, is_taken: impl Fn(&str) -> bool) -> CallId {
        let mut id = offered.to_owned();
        while !((9..=40).contains(&id.len()) && id.chars().all(is_name_character))
            || self.call_ids.contains(&hash(id.as_str()))
            || is_taken(&id)
        {
            id = std::iter::repeat_with(fastrand::alphanumeric).take(9).collect();
        }
        id.as_str().into()
    }

    /// Drops the optional part of the request that the server objects to, if there is one.
    pub(crate) fn drop_rejected_option(&self, fault: &Fault) -> bool {
        let mut options = self.options.lock();
        let is_invalid = fault.kind == Kind::Invalid;
        let images = self.history.image_count();
        let limits = ["max_tokens", "max_completion_tokens", "max_output_tokens", "in the completion"];
        if (is_invalid || fault.kind == Kind::Overflow) && options.max_output > 4096 && fault.mentions(&limits) {
            options.max_output = if options.max_output > 8192 { 8192 } else { 4096 };
        } else if is_invalid && !options.alternates && self.history.has_gaps() && fault.mentions(STRICT_ROLES) {
            options.alternates = true;
        } else if is_invalid && options.refused_images < images && fault.mentions(&["image", "mmproj"]) {
            options.refused_images = images;
        } else if is_invalid && fault.mentions(&["effort", "thinking", "reasoning"]) {
            let plain = Options { reasoning: false, ..*options };
            let differs = self.option_members(plain) != self.option_members(*options);
            *options = plain;
            return differs;
        } else {
            return false;
        }
        true
    }
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
