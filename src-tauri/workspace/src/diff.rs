//! Line diffs for cards and approvals.

use banyan_protocol::{FileDiff, Hunk};
use similar::{ChangeTag, TextDiff};
use std::time::Duration;

/// After this long the diff is still right, but no longer the shortest.
const DEADLINE: Duration = Duration::from_millis(500);
const CONTEXT_LINES: usize = 3;

pub fn diff(path: &str, old: &str, new: &str) -> FileDiff {
    // Only a line feed ends a line, so that numbers agree with those of git and editors.
    let old: Vec<_> = old.split_inclusive('\n').collect();
    let new: Vec<_> = new.split_inclusive('\n').collect();
    let text = TextDiff::configure().timeout(DEADLINE).diff_slices(&old, &new);
    let mut file = FileDiff { path: path.to_owned(), ..FileDiff::default() };
    for group in text.grouped_ops(CONTEXT_LINES) {
        let Some(first) = group.first() else { continue };
        let mut lines = Vec::new();
        for change in group.iter().flat_map(|op| text.iter_changes(op)) {
            file.added += u32::from(change.tag() == ChangeTag::Insert);
            file.removed += u32::from(change.tag() == ChangeTag::Delete);
            lines.push(format!("{}{}", change.tag(), change.value().lines().next().unwrap_or_default()));
        }
        let (old_start, new_start) = (first.old_range().start as u32 + 1, first.new_range().start as u32 + 1);
        file.hunks.push(Hunk { old_start, new_start, lines });
    }
    file
}
