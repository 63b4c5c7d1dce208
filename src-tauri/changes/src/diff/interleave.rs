//! Merging edits that touch each other. A merge by regions, such as git's, calls these a conflict.

use similar::{DiffTag, TextDiff};
use std::{ops::Range, time::Duration};

const DIFF_TIMEOUT: Duration = Duration::from_millis(500);

type Lines<'a> = [&'a [u8]];

/// Replaces these lines of the base.
#[derive(PartialEq)]
struct Edit<'a> {
    range: Range<usize>,
    lines: &'a Lines<'a>,
}

impl Edit<'_> {
    /// For two edits that overlap or touch.
    fn clashes_with(&self, other: &Self) -> bool {
        match (self.range.is_empty(), other.range.is_empty()) {
            _ if self.range.start < other.range.end && other.range.start < self.range.end => true,
            (true, true) => true,
            (false, false) => false,
            // Both sides may have added the same thing, which must not appear twice.
            _ => self.lines.iter().any(|line| line.iter().any(u8::is_ascii_alphanumeric) && other.lines.contains(line)),
        }
    }
}

fn edits<'a>(base: &'a Lines<'a>, side: &'a Lines<'a>) -> Vec<Edit<'a>> {
    let mut edits = Vec::new();
    for operation in TextDiff::configure().timeout(DIFF_TIMEOUT).diff_slices(base, side).ops() {
        match operation.as_tag_tuple() {
            (DiffTag::Equal, ..) => {}
            (_, old, new) if old.len() == new.len() => {
                edits.extend(old.zip(new).map(|(old, new)| Edit { range: old..old + 1, lines: &side[new..=new] }));
            }
            (_, range, new) => edits.push(Edit { range, lines: &side[new] }),
        }
    }
    edits
}

/// Also says whether it is clean. Where both sides changed the same line, `theirs` wins.
pub(crate) fn interleave<'a>(base: &'a Lines<'a>, ours: &'a Lines<'a>, theirs: &'a Lines<'a>) -> (Vec<u8>, bool) {
    let mut all = edits(base, theirs);
    let (mut kept, mut is_clean) = (Vec::new(), true);
    for edit in edits(base, ours) {
        let first = all.partition_point(|other| other.range.end < edit.range.start);
        let near = &all[first..all.partition_point(|other| other.range.start <= edit.range.end)];
        if near.contains(&edit) {
            continue;
        }
        if near.iter().any(|other| edit.clashes_with(other)) {
            is_clean = false;
        } else {
            kept.push(edit);
        }
    }
    all.append(&mut kept);
    all.sort_by_key(|edit| (edit.range.start, edit.range.end));

    let (mut merged, mut done) = (Vec::<&[u8]>::new(), 0);
    for Edit { range, lines } in all {
        merged.extend(base[done..range.start].iter().chain(lines));
        done = range.end;
    }
    merged.extend(&base[done..]);
    // A last line without a line feed would swallow what the other side added after it.
    if merged.iter().rev().skip(1).any(|line| !line.ends_with(b"\n")) {
        return (theirs.concat(), false);
    }
    (merged.concat(), is_clean)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each letter is a line.
    fn merged(base: &str, ours: &str, theirs: &str) -> (String, bool) {
        let texts = [base, ours, theirs].map(|side| Vec::from_iter(side.chars().map(|line| format!("{line}\n"))));
        let [base, ours, theirs] = texts.each_ref().map(|side| Vec::from_iter(side.iter().map(String::as_bytes)));
        let (bytes, is_clean) = interleave(&base, &ours, &theirs);
        (String::from_utf8_lossy(&bytes).replace('\n', ""), is_clean)
    }

    #[test]
    fn edits_to_neighbouring_lines_are_both_kept() {
        assert_eq!(merged("ab", "aB", "Ab"), ("AB".into(), true));
        assert_eq!(merged("a", "ab", ""), ("b".into(), true));
        assert_eq!(merged("ab", "AB", "Ab"), ("AB".into(), true));
    }

    #[test]
    fn a_clash_costs_only_its_own_line() {
        assert_eq!(merged("abc", "XYZ", "aBc"), ("XBZ".into(), false));
        assert_eq!(merged("", "x", "y"), ("y".into(), false));
    }

    #[test]
    fn a_line_that_both_sides_added_is_not_doubled() {
        assert_eq!(merged("a", "Ax", "ax"), ("ax".into(), false));
    }

    #[test]
    fn lines_are_never_joined() {
        assert_eq!(interleave(&[b"a\n"], &[b"a\n", b"b\n"], &[b"A"]), (b"A".to_vec(), false));
    }
}
