//! What must hold for any input. Each target panics when it does not; `scripts/fuzz` searches for such an input.

mod definitions;
mod rules;
mod streams;

use std::hash::{DefaultHasher, Hash, Hasher};

pub type Target = fn(&[u8]);

pub const TARGETS: [(&str, Target); 3] =
    [("definitions", definitions::check), ("rules", rules::check), ("streams", streams::check)];

/// Choices that follow from the input. Real files can then be seeds, and a failure can be repeated.
struct Dice(DefaultHasher);

impl Dice {
    fn of(input: &[u8]) -> Self {
        let mut hasher = DefaultHasher::new();
        input.hash(&mut hasher);
        Self(hasher)
    }

    fn below(&mut self, limit: usize) -> usize {
        self.0.write_u8(0);
        self.0.finish() as usize % limit
    }

    fn pick<'a, T>(&mut self, choices: &'a [T]) -> &'a T {
        &choices[self.below(choices.len())]
    }

    /// Now and then, the text with one piece repeated up to one of these sizes. Inputs that large are too slow to
    /// mutate, but only they reach the limits, and show work that grows faster than its input.
    fn inflate(&mut self, text: &str, sizes: &[usize]) -> Option<String> {
        if self.below(2_000) != 0 || text.is_empty() {
            return None;
        }
        let mut start = text.floor_char_boundary(self.below(text.len()));
        let mut end = text.ceil_char_boundary(start + 1 + self.below(12));
        if self.below(2) == 0 {
            start = text[..start].rfind('\n').map_or(0, |at| at + 1);
            end = text[end..].find('\n').map_or(text.len(), |at| end + at + 1);
            end += usize::from(text[end..].starts_with('\n'));
        }
        let piece = &text[start..end];
        Some([&text[..start], &piece.repeat(self.pick(sizes) / piece.len()), &text[end..]].concat())
    }
}

#[cfg(all(test, unix))]
#[test]
fn every_target_holds_for_its_seeds() {
    let here = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    for ((_, check), seeds) in TARGETS.into_iter().zip(["../agents", "seeds/rules", "seeds/streams"]) {
        for seed in here.join(seeds).read_dir().unwrap() {
            check(&std::fs::read(seed.unwrap().path()).unwrap());
        }
    }
}
