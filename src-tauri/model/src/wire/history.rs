//! A request's messages, each encoded once. What differs between requests is changed in a copy on the way out.

use banyan_protocol::{CallId, Content};
use serde_json::{
    Value, json,
    value::{RawValue, to_raw_value},
};
use std::{borrow::Cow, collections::HashMap, sync::OnceLock};

const BYTES_PER_TOKEN: usize = 4;
const TOKENS_PER_IMAGE: usize = 1600;

#[derive(Default)]
pub(crate) struct History {
    items: Vec<Item>,
    /// The last item of the previous request, which a wide batch of results would push out of the server's look-back.
    previous_tail: Option<usize>,
    /// The last two items. A fork adds one to its parent's, and so has a cache marker in the same place.
    tails: [Option<usize>; 2],
    /// The items before which a server that insists on alternating roles needs a turn of the model.
    gaps: Vec<usize>,
    pub(super) chat: ChatState,
}

struct Item {
    json: Box<RawValue>,
    /// With a cache marker, for the two requests that put one here.
    marked: OnceLock<Box<RawValue>>,
    /// The number of images in the history up to the end of this item, and the size of all else.
    images: usize,
    text_bytes: usize,
}

/// What the next message in the Chat Completions format needs to know of those before it.
#[derive(Default)]
pub(super) struct ChatState {
    /// What the last message holds, if it is the user's.
    pub last_user: Option<Vec<Content>>,
    pub ends_with_results: bool,
    /// What the last turn's calls were sent as, where that is not their id.
    pub call_names: HashMap<CallId, String>,
    pub calls: usize,
}

impl ChatState {
    pub fn name_of<'a>(&'a self, call: &'a CallId) -> &'a str {
        self.call_names.get(call).map_or(call.as_str(), String::as_str)
    }
}

impl History {
    pub fn push(&mut self, mut item: Value) {
        let (json, images) = (encode(&item), images_in(&mut item));
        let image_bytes: usize = images.iter().map(|image| image.to_string().len()).sum();
        let text_bytes = self.text_bytes() + json.get().len() - image_bytes;
        self.items.push(Item { images: self.image_count() + images.len(), text_bytes, json, marked: OnceLock::new() });
    }

    pub fn pop(&mut self) {
        self.items.pop();
    }

    /// Call before pushing the item that follows the gap.
    pub fn mark_gap(&mut self) {
        self.gaps.push(self.items.len());
    }

    pub fn has_gaps(&self) -> bool {
        !self.gaps.is_empty()
    }

    /// Gives the last block of the last item a cache marker, for as long as it is among the tails.
    pub fn mark_tail(&mut self) {
        self.tails = [self.tails[1], self.items.len().checked_sub(1)];
    }

    pub fn close_request(&mut self) {
        let [before, last] = std::mem::take(&mut self.tails);
        let unmarked = last.and_then(|last| self.previous_tail.replace(last));
        for index in [before, unmarked].into_iter().flatten() {
            self.items[index].marked.take();
        }
    }

    pub fn image_count(&self) -> usize {
        self.items.last().map_or(0, |item| item.images)
    }

    fn text_bytes(&self) -> usize {
        self.items.last().map_or(0, |item| item.text_bytes)
    }

    pub fn estimated_tokens(&self) -> u64 {
        estimate_tokens(self.text_bytes()) + (self.image_count() * TOKENS_PER_IMAGE) as u64
    }

    /// The items as they are sent, with `placeholder` for each of the first `refused` images.
    pub fn items(&self, refused: usize, placeholder: &Value, fills_gaps: bool) -> Vec<Cow<'_, RawValue>> {
        let (mut sent, mut replaced) = (Vec::with_capacity(self.items.len()), 0);
        for (index, item) in self.items.iter().enumerate() {
            if fills_gaps && self.gaps.binary_search(&index).is_ok() {
                sent.push(Cow::Owned(encode(&json!({ "role": "assistant", "content": "Noted." }))));
            }
            let is_marked = self.previous_tail == Some(index) || self.tails.contains(&Some(index));
            let left_out = item.images.min(refused) - replaced;
            replaced += left_out;
            let changed = || {
                let mut copy: Value = serde_json::from_str(item.json.get()).unwrap_or_default();
                images_in(&mut copy).into_iter().take(left_out).for_each(|image| *image = placeholder.clone());
                if is_marked && let Some(block) = copy["content"].as_array_mut().and_then(|blocks| blocks.last_mut()) {
                    block["cache_control"] = json!({ "type": "ephemeral" });
                }
                encode(&copy)
            };
            sent.push(match (left_out, is_marked) {
                (0, false) => Cow::Borrowed(&*item.json),
                (0, true) => Cow::Borrowed(&**item.marked.get_or_init(changed)),
                _ => Cow::Owned(changed()),
            });
        }
        sent
    }
}

/// The image parts of a message in any of the formats, with those inside its tool results.
fn images_in(part: &mut Value) -> Vec<&mut Value> {
    if matches!(part["type"].as_str(), Some("image" | "image_url" | "input_image")) {
        return vec![part];
    }
    part.get_mut("content").and_then(Value::as_array_mut).into_iter().flatten().flat_map(images_in).collect()
}

pub(crate) fn encode(value: &Value) -> Box<RawValue> {
    to_raw_value(value).expect("a JSON value has only string keys")
}

pub(crate) fn estimate_tokens(bytes: usize) -> u64 {
    (bytes / BYTES_PER_TOKEN) as u64
}
