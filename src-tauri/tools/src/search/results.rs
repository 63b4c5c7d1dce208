//! One page of a search's lines, in the order of their paths, however the threads ran.

use crate::{Context, cancelled, output::cut};
use banyan_protocol::{ToolDetail, ToolOutput};
use parking_lot::Mutex;
use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

pub(super) struct Results {
    offset: usize,
    limit: usize,
    found: Mutex<Found>,
}

#[derive(Default)]
struct Found {
    /// Only the files that can still reach the page.
    kept: BTreeMap<PathBuf, Vec<String>>,
    kept_lines: usize,
    total: Tally,
    files: usize,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    /// The lines of output, whether kept or not.
    pub lines: usize,
    pub matches: usize,
}

impl Results {
    pub fn new(offset: usize, limit: usize) -> Self {
        Self { offset, limit, found: Mutex::default() }
    }

    fn end(&self) -> usize {
        self.offset.saturating_add(self.limit)
    }

    /// How many of this file's lines could be on the page or before it. The rest need only be counted.
    pub fn room_for(&self, path: &Path) -> usize {
        let found = self.found.lock();
        let is_late =
            found.kept_lines >= self.end() && found.kept.last_key_value().is_some_and(|(last, _)| last < path);
        if is_late { 0 } else { self.end() }
    }

    pub fn add(&self, path: &Path, lines: Vec<String>, tally: Tally) {
        let found = &mut *self.found.lock();
        found.files += 1;
        found.total.lines += tally.lines;
        found.total.matches += tally.matches;
        if lines.is_empty() {
            return;
        }
        found.kept_lines += lines.len();
        found.kept.insert(path.into(), lines);
        while let Some(last) = found.kept.last_entry()
            && found.kept_lines - last.get().len() >= self.end()
        {
            found.kept_lines -= last.remove().len();
        }
    }

    /// Adds a file whose path is its only line of output.
    pub fn add_line(&self, path: &Path, line: String, matches: usize) {
        self.add(path, vec![line], Tally { lines: 1, matches });
    }

    /// `advice` gets the number of lines up to the end of the page, when more follow.
    pub fn finish(
        self,
        context: &Context,
        counts_matches: bool,
        nothing: &str,
        advice: impl Fn(usize) -> String,
    ) -> ToolOutput {
        if context.cancel.is_cancelled() {
            return cancelled();
        }
        let end = self.end();
        let Found { kept, total, files, .. } = self.found.into_inner();
        let mut page: Vec<_> = kept.into_values().flatten().take(end).skip(self.offset).collect();
        if files == 0 {
            page.push(nothing.into());
        } else if page.is_empty() {
            page.push(format!("[The results end after {}.]", total.lines));
        } else if total.lines > end {
            page.push(format!("[{} more. {}]", total.lines - end, advice(end)));
        }
        let detail =
            ToolDetail::Matches { files: files as u32, matches: counts_matches.then_some(total.matches as u32) };
        ToolOutput::done(cut(page.join("\n"), &context.log)).with(detail)
    }
}
