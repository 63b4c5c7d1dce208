//! The Edit tool.

use super::{document::Document, loose, notebook, replace};
use schemars::JsonSchema;
use serde::Deserialize;
use std::ops::Range;

/// Replace exact text in a file that you have Read; Grep and cat do not count. Copy old_string with its indentation and without Read's line
/// numbers, and include just enough lines to make it unique. The file's line endings and encoding are kept.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Edit {
    pub(super) file_path: String,
    pub(super) old_string: String,
    pub(super) new_string: String,
    /// Replace every occurrence
    replace_all: Option<bool>,
}

impl Edit {
    pub(super) fn creates(&self) -> bool {
        self.old_string.is_empty()
    }

    /// A change that someone else made meanwhile is no obstacle to an edit whose text is still there, once.
    pub(super) fn fits_exactly(&self, document: &Document) -> bool {
        !self.creates() && replace::find(&document.body, &self.old_string, true).len() == 1
    }

    pub(super) fn apply(&self, document: &Document, name: &str) -> Result<(Vec<u8>, String), String> {
        let (mut old, mut new, body) = (self.old_string.clone(), self.new_string.clone(), &document.body);
        if self.creates() {
            let filled = body.is_empty().then(|| (new.into_bytes(), format!("Wrote {name}.")));
            return filled.ok_or_else(|| format!("old_string is empty, but {name} is not."));
        }
        let all = self.replace_all.unwrap_or(false);
        let (mut ranges, mut note) = (replace::find(body, &old, !all), "");
        if ranges.is_empty()
            && let Some(adapted) = loose::adapt(&document.text(), &old, &new)
            && let found @ [_] = &replace::find(body, &adapted.0, true)[..]
        {
            ((old, new), ranges) = (adapted, found.to_vec());
            note = " old_string differed from the file in quotes or whitespace, and the file's were kept.";
        }
        if ranges.is_empty() {
            return Err(format!("old_string is not in {name}. {}", self.hint(document, name)));
        }
        if ranges.len() > 1 && !all {
            let (count, lines) = (ranges.len(), line_numbers(body, &ranges));
            return Err(format!(
                "old_string occurs {count} times in {name} ({lines}). Include more lines around it, or set replace_all."
            ));
        }
        // A match beyond ASCII shows that this part of the file is UTF-8, whatever the rest is.
        if !new.is_ascii() && old.is_ascii() && !document.is_unicode() {
            return Err(format!(
                "{name} is not UTF-8, so text beyond ASCII would mix two encodings. Convert it first."
            ));
        }
        let summary = format!("Edited {name} ({}).{note}", line_numbers(body, &ranges));
        Ok((replace::splice(body, &ranges, &old, &new), summary))
    }

    fn hint(&self, document: &Document, name: &str) -> String {
        let is_numbered =
            |line: &str| line.split_once('\t').is_some_and(|(start, _)| start.trim().parse::<u32>().is_ok());
        if !self.old_string.is_ascii() && !document.is_unicode() {
            "The file is not UTF-8: match only the ASCII text around what Read shows as �.".into()
        } else if notebook::is_named_like_one(name.as_ref()) {
            "The file is JSON, which Read shows as cells. Use NotebookEdit.".into()
        } else if self.old_string.lines().all(is_numbered) {
            "Leave out the number and the tab that Read puts before each line.".into()
        } else {
            loose::nearest(&document.text(), &self.old_string)
                .unwrap_or_else(|| "Nothing like it is there. Grep for the text, or Read the file again.".into())
        }
    }
}

fn line_numbers(body: &[u8], ranges: &[Range<usize>]) -> String {
    const MAX_LISTED: usize = 8;
    let number = |range: &Range<usize>| (memchr::memchr_iter(b'\n', &body[..range.start]).count() + 1).to_string();
    let numbers = ranges.iter().take(MAX_LISTED).map(number).collect::<Vec<_>>().join(", ");
    match ranges.len() {
        1 => format!("line {numbers}"),
        ..=MAX_LISTED => format!("lines {numbers}"),
        count => format!("lines {numbers} and {} more", count - MAX_LISTED),
    }
}
