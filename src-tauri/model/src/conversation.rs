//! One run's history in the form that its model is sent.

use crate::{
    Model,
    family::Family,
    fault::{Fault, Kind, STRICT_ROLES},
    history::{History, estimate_tokens},
    reply::Reply,
    wire::{self, Opening, Options},
};
use banyan_protocol::{CallId, Effort, Message, Stop, ToolSpec, Usage};
use parking_lot::Mutex;
use std::{
    collections::HashSet,
    hash::{DefaultHasher, Hash, Hasher},
};

pub struct Conversation {
    pub(crate) model: Model,
    /// The body up to its first message.
    head: String,
    history: History,
    /// These follow the messages, so that giving way to a server leaves the prefix as it was.
    pub(crate) options: Mutex<Options>,
    call_ids: HashSet<u64>,
    /// The size that the provider last reported, and what the history's own estimate was then.
    measured: (u64, u64),
    /// What is known of the replies that broke off or were stopped.
    unfinished: Mutex<Option<Usage>>,
    /// Some turn came from this provider, so it can be reached.
    pub(crate) was_answered: bool,
    /// Kept only for a scripted model, which reads messages and not a body.
    pub(crate) script_history: Vec<Message>,
}

impl Conversation {
    /// `cache_key` should be the same for conversations that share a prefix.
    pub fn new(model: Model, system: &str, tools: &[ToolSpec], effort: Option<Effort>, cache_key: &str) -> Self {
        let mut history = History::default();
        let head = wire::open(&Opening { model: &model, system, tools, cache_key }, &mut history);
        // Many servers count the output limit against the window.
        let room = model.context_window().and_then(|window| u32::try_from(window / 4).ok()).unwrap_or(u32::MAX);
        let max_output = model.0.endpoint.max_output.unwrap_or(Family::of(model.id()).max_output().min(room.max(1)));
        let options = Options {
            max_output,
            effort,
            reasoning: true,
            refused_images: 0,
            alternates: false,
            has_tools: !tools.is_empty(),
            searches: false,
        };
        Self {
            model,
            measured: (estimate_tokens(head.len()), 0),
            unfinished: Mutex::default(),
            head,
            history,
            options: Mutex::new(options),
            call_ids: HashSet::new(),
            was_answered: false,
            script_history: Vec::new(),
        }
    }

    pub fn model(&self) -> &Model {
        &self.model
    }

    /// A turn's `usage` is taken as the size of the conversation up to it, so clear it on turns that outlive a
    /// compaction.
    pub fn push(&mut self, message: &Message) {
        wire::push(&self.model, message, &mut self.history);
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
        let mut body = String::with_capacity(self.head.len() + self.history.len() + 512);
        body.push_str(&self.head);
        let stand_in = wire::instead_of_image(&self.model);
        self.history.write(&mut body, options.refused_images, &stand_in, options.alternates);
        let members = wire::options(&self.model, options).to_string();
        body.push_str(if members == "{}" { "]" } else { "]," });
        body.push_str(&members[1..]);
        body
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
    pub(crate) fn offer_search(&mut self, member: &str, tool: &serde_json::Value) {
        self.options.get_mut().searches = true;
        self.head.insert_str(1, &format!(r#""{member}":[{tool}],"#));
    }

    pub(crate) fn prefix_hash(&self) -> u64 {
        hash(&self.head)
    }

    /// Keeps the server's id if every wire accepts it and it is new. Short ids such as `call_0` are never kept: they
    /// could repeat one from before a compaction. Nine letters and digits is the only form that Mistral takes.
    pub(crate) fn call_id(&self, offered: &str, is_taken: impl Fn(&str) -> bool) -> CallId {
        let mut id = offered.to_owned();
        while !((9..=40).contains(&id.len()) && id.chars().all(wire::is_name_character))
            || self.call_ids.contains(&hash(&id))
            || is_taken(&id)
        {
            id = std::iter::repeat_with(fastrand::alphanumeric).take(9).collect();
        }
        id.as_str().into()
    }

    /// Drops the optional part of the request that the server objects to, if there is one.
    pub(crate) fn give_way(&self, fault: &Fault) -> bool {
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
            let differs = wire::options(&self.model, plain) != wire::options(&self.model, *options);
            *options = plain;
            return differs;
        } else {
            return false;
        }
        true
    }
}

fn hash(text: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    text.hash(&mut hasher);
    hasher.finish()
}
