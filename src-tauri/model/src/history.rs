//! A request's messages as the JSON that is sent. It only grows; cache markers are spliced in on the way out.

use crate::wire::ChatState;
use serde_json::Value;
use std::ops::Range;

const CACHE_MARKER: &str = r#","cache_control":{"type":"ephemeral"}"#;
const GAP_FILLER: &str = r#",{"role":"assistant","content":"Noted."}"#;
const BYTES_PER_TOKEN: usize = 4;
const TOKENS_PER_IMAGE: usize = 1600;

#[derive(Default)]
pub(crate) struct History {
    /// The items of a JSON array, without its brackets.
    json: String,
    /// Each image part, without its braces.
    images: Vec<Range<usize>>,
    image_bytes: usize,
    /// Where the previous request ended, which a wide batch of results would push out of the server's look-back.
    previous_tail: Option<usize>,
    /// The ends of the last two messages. A fork adds one to its parent's, and so marks the same place.
    tails: [Option<usize>; 2],
    /// Where a server that insists on alternating roles needs a turn of the model.
    gaps: Vec<usize>,
    pub chat: ChatState,
}

impl History {
    /// Starts an item, which `text` need not finish.
    pub fn item(&mut self, text: &str) {
        if !self.json.is_empty() {
            self.json.push(',');
        }
        self.raw(text);
    }

    pub fn raw(&mut self, text: &str) {
        self.json.push_str(text);
    }

    pub fn image(&mut self, part: &Value) {
        let start = self.json.len();
        self.raw(&part.to_string());
        self.images.push(start + 1..self.json.len() - 1);
        self.image_bytes += self.json.len() - start;
    }

    /// Takes back what was written since [`Self::len`] was `length`.
    pub fn truncate(&mut self, length: usize) {
        while let Some(image) = self.images.pop_if(|image| image.start > length) {
            self.image_bytes -= image.len() + "{}".len();
        }
        self.json.truncate(length);
    }

    pub fn mark_gap(&mut self) {
        self.gaps.push(self.json.len());
    }

    pub fn has_gaps(&self) -> bool {
        !self.gaps.is_empty()
    }

    /// Call after writing `}]}`, the end of a message's last block and of the message.
    pub fn mark_tail(&mut self) {
        self.tails = [self.tails[1], Some(self.json.len() - "}]}".len())];
    }

    pub fn close_request(&mut self) {
        self.previous_tail = std::mem::take(&mut self.tails)[1].or(self.previous_tail);
    }

    pub fn image_count(&self) -> usize {
        self.images.len()
    }

    pub fn len(&self) -> usize {
        self.json.len()
    }

    pub fn estimated_tokens(&self) -> u64 {
        ((self.json.len() - self.image_bytes) / BYTES_PER_TOKEN + self.images.len() * TOKENS_PER_IMAGE) as u64
    }

    /// The first `refused` image parts hold the members of `stand_in` in place of their own.
    pub fn write(&self, body: &mut String, refused: usize, stand_in: &str, fills_gaps: bool) {
        let markers = [self.previous_tail, self.tails[0], self.tails[1]];
        let mut splices: Vec<_> = markers.into_iter().flatten().map(|at| (at..at, CACHE_MARKER)).collect();
        splices.extend(self.images.iter().take(refused).map(|image| (image.clone(), stand_in)));
        splices.extend(self.gaps.iter().filter(|_| fills_gaps).map(|at| (*at..*at, GAP_FILLER)));
        splices.sort_by_key(|(range, _)| range.start);
        let mut written = 0;
        for (range, text) in splices {
            body.push_str(&self.json[written..range.start]);
            body.push_str(text);
            written = range.end;
        }
        body.push_str(&self.json[written..]);
    }
}

pub(crate) fn estimate_tokens(bytes: usize) -> u64 {
    (bytes / BYTES_PER_TOKEN) as u64
}
