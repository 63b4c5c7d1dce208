//! Finds the comments among a field's lines, so that an edit of the field can keep them.

use super::fields;

/// Each sign costs a reading of the whole field.
const MAX_SIGNS_TRIED: usize = 256;

pub(super) struct Comment<'a> {
    /// With the space before it.
    pub(super) text: &'a str,
    pub(super) ends_first_line: bool,
}

/// A comment is what can be left out without changing the value. The reader decides that, since the sign in
/// `color: #12AB34`, in `Bash(gh issue close #*)` and in a description is part of the value.
pub(super) fn comments_in(lines: &str) -> Vec<Comment<'_>> {
    let read = |before: &str, after: &str| fields(&format!("---\n{before}{after}---\n"));
    let Some(whole) = lines.contains('#').then(|| read(lines, "")).flatten() else { return Vec::new() };
    let signs = lines.match_indices('#').map(|(at, _)| at).filter(|at| lines[..*at].ends_with([' ', '\t', '\n']));
    let (mut comments, mut taken_until) = (Vec::new(), 0);
    for at in signs.take(MAX_SIGNS_TRIED) {
        let start = lines[..at].trim_end_matches([' ', '\t']).len();
        let end = lines[at..].find('\n').map_or(lines.len(), |length| at + length);
        if at >= taken_until && read(&lines[..start], &lines[end..]).as_ref() == Some(&whole) {
            comments.push(Comment { text: &lines[start..end], ends_first_line: !lines[..start].contains('\n') });
            taken_until = end;
        }
    }
    comments
}

pub(super) fn on_own_lines<'c, 'a: 'c>(comments: impl IntoIterator<Item = &'c Comment<'a>>, margin: &str) -> String {
    comments.into_iter().map(|comment| format!("{margin}{}\n", comment.text.trim_start())).collect()
}
