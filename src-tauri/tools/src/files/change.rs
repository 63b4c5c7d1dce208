//! The Write and Edit tools.

use super::{EDITABLE_BYTES, document::Document, replace, require_regular, stamp, unreadable};
use crate::{Call, Context, Input, Place, blocking, cancelled};
use banyan_protocol::{Access, FileDiff, ToolDetail, ToolOutput};
use banyan_workspace::{
    diff::diff_within,
    files::{resolve, write_atomic},
};
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use std::{
    fs, io,
    ops::Range,
    path::{Path, PathBuf},
};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

/// The diff goes into the journal, and is loaded whenever the run goes on.
const DIFF_BYTES: usize = 2 << 20;

/// Chosen by path, and held from checking a file to replacing it, so that two runs cannot both pass the check.
static WRITERS: [Mutex<()>; 32] = [const { Mutex::new(()) }; 32];

/// Create a file, with any missing folders, or replace one that you have Read. To change part of a file, use Edit.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Write {
    file_path: String,
    content: String,
}

/// Replace exact text in a file that you have Read. Copy old_string with its indentation and without Read's line
/// numbers, and include just enough lines to make it unique. The file's line endings and encoding are kept.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Edit {
    file_path: String,
    old_string: String,
    new_string: String,
    /// Replace every occurrence
    replace_all: Option<bool>,
}

impl Input for Write {
    const NAME: &str = "Write";

    fn into_call(self, place: &Place) -> Result<Box<dyn Call>, String> {
        Ok(Box::new(Change { path: place.locate(&self.file_path)?, kind: Kind::Write(self) }))
    }
}

impl Input for Edit {
    const NAME: &str = "Edit";

    fn into_call(self, place: &Place) -> Result<Box<dyn Call>, String> {
        if self.old_string == self.new_string {
            return Err("old_string and new_string are the same, so nothing would change.".into());
        }
        Ok(Box::new(Change { path: place.locate(&self.file_path)?, kind: Kind::Edit(self) }))
    }
}

struct Change {
    path: PathBuf,
    kind: Kind,
}

enum Kind {
    Write(Write),
    Edit(Edit),
}

struct Plan {
    bytes: Vec<u8>,
    diff: FileDiff,
    created: bool,
    summary: String,
}

impl Call for Change {
    fn access(&self) -> Access {
        Access::Write { path: self.path.clone() }
    }

    fn preview(&self, context: &Context) -> Result<Option<FileDiff>, String> {
        Ok(Some(self.plan(&resolve(&self.path), context)?.diff))
    }

    fn run(self: Box<Self>, context: Context) -> BoxFuture<'static, ToolOutput> {
        Box::pin(blocking(move || {
            let path = resolve(&self.path);
            let _writer = WRITERS[xxh3_64(path.as_os_str().as_encoded_bytes()) as usize % WRITERS.len()].lock();
            let Plan { bytes, diff, created, summary } = self.plan(&path, &context)?;
            if context.cancel.is_cancelled() {
                return Ok(cancelled());
            }
            write_atomic(&path, &bytes).map_err(|error| format!("Cannot write {}: {error}.", diff.path))?;
            let seen = Some(stamp(&path, xxh3_128(&bytes)));
            Ok(ToolOutput { seen, ..ToolOutput::done(summary).with(ToolDetail::Diff { diff, created }) })
        }))
    }
}

impl Change {
    fn plan(&self, path: &Path, context: &Context) -> Result<Plan, String> {
        let name = context.place.show(&self.path);
        let current = load(path, &name, context)?;
        let created = current.is_none();
        let document = Document::decode(current.unwrap_or_default())
            .ok_or_else(|| format!("{name} is damaged UTF-16, and changing it would lose bytes."))?;
        let (body, summary) = match &self.kind {
            Kind::Write(write) => {
                (write.apply(&document, &name)?, format!("{} {name}.", if created { "Created" } else { "Replaced" }))
            }
            Kind::Edit(edit) if created && !edit.old_string.is_empty() => {
                return Err(format!("{name} does not exist. Create it with Write."));
            }
            Kind::Edit(edit) => edit.apply(&document, &name)?,
        };
        let diff = diff_within(&name, &document.body, &body, DIFF_BYTES);
        let bytes = document.encode(body);
        if bytes.len() as u64 > EDITABLE_BYTES {
            return Err(format!("{name} would be over 64 MB, too large for the change to be undone."));
        }
        Ok(Plan { bytes, diff, created, summary })
    }
}

/// The file's bytes, if it exists, provided that this run knows them.
fn load(path: &Path, name: &str, context: &Context) -> Result<Option<Vec<u8>>, String> {
    let metadata = match fs::metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        metadata => metadata.map_err(|error| unreadable(name, &error))?,
    };
    require_regular(&metadata, name)?;
    if metadata.len() > EDITABLE_BYTES {
        return Err(format!("{name} is over 64 MB, too large for a change to be undone."));
    }
    // Replacing by a rename would succeed regardless.
    if metadata.permissions().readonly() {
        return Err(format!("{name} is read-only."));
    }
    let bytes = fs::read(path).map_err(|error| unreadable(name, &error))?;
    match context.seen.is_current(&stamp(path, xxh3_128(&bytes))) {
        None if !bytes.is_empty() => Err(format!("Read {name} before you change it.")),
        Some(false) => Err(format!("{name} has changed since you read it. Read it again first.")),
        _ => Ok(Some(bytes)),
    }
}

impl Write {
    fn apply(&self, document: &Document, name: &str) -> Result<Vec<u8>, String> {
        if self.content.contains(char::REPLACEMENT_CHARACTER) && !document.is_unicode() {
            return Err(format!(
                "{name} is not UTF-8, and writing back what Read showed as � would lose it. Use Edit."
            ));
        }
        let needs_returns = document.uses_crlf() && !self.content.contains('\r');
        Ok(if needs_returns { self.content.replace('\n', "\r\n") } else { self.content.clone() }.into_bytes())
    }
}

impl Edit {
    fn apply(&self, document: &Document, name: &str) -> Result<(Vec<u8>, String), String> {
        let (old, new, body) = (&self.old_string, &self.new_string, &document.body);
        if old.is_empty() {
            let filled = body.is_empty().then(|| (new.clone().into_bytes(), format!("Wrote {name}.")));
            return filled.ok_or_else(|| format!("old_string is empty, but {name} is not."));
        }
        let all = self.replace_all.unwrap_or(false);
        let places = replace::find(body, old, !all);
        if places.is_empty() {
            return Err(format!("old_string is not in {name}. {}", self.hint(document)));
        }
        if places.len() > 1 && !all {
            let (count, lines) = (places.len(), line_numbers(body, &places));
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
        let summary = format!("Edited {name} ({}).", line_numbers(body, &places));
        Ok((replace::splice(body, &places, old, new), summary))
    }

    fn hint(&self, document: &Document) -> &'static str {
        let squeeze = |text: &str| text.split_whitespace().collect::<String>();
        let wanted = squeeze(&self.old_string);
        if !self.old_string.is_ascii() && !document.is_unicode() {
            "The file is not UTF-8: match only the ASCII text around what Read shows as �."
        } else if !wanted.is_empty() && squeeze(&String::from_utf8_lossy(&document.body)).contains(&wanted) {
            "It differs only in whitespace: copy tabs, spaces and blank lines exactly."
        } else {
            "Read that part again and copy it exactly, without line numbers."
        }
    }
}

fn line_numbers(body: &[u8], places: &[Range<usize>]) -> String {
    const LISTED: usize = 8;
    let number = |place: &Range<usize>| (memchr::memchr_iter(b'\n', &body[..place.start]).count() + 1).to_string();
    let numbers = places.iter().take(LISTED).map(number).collect::<Vec<_>>().join(", ");
    match places.len() {
        1 => format!("line {numbers}"),
        ..=LISTED => format!("lines {numbers}"),
        count => format!("lines {numbers} and {} more", count - LISTED),
    }
}
