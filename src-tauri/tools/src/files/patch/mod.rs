//! The apply_patch tool. A patch changes nothing by itself: it becomes one Edit or Write call for each file, so that
//! rules, hooks and undo treat it as they treat those.

mod format;
mod hunks;

use super::{
    change::{decode, load},
    document::Document,
    missing, replace, stamp,
};
use crate::{Context, Workdir, parse};
use banyan_protocol::FileStamp;
use banyan_workspace::{files::resolve, system};
use format::{Operation, Section};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use std::path::{Path, PathBuf};
use xxhash_rust::xxh3::xxh3_128;

/// Add, change, move or delete files with one patch, which applies whole or not at all. Between `*** Begin Patch` and
/// `*** End Patch`, each file starts with one of:
/// - `*** Add File: path`, then its lines, each after a +
/// - `*** Delete File: path`
/// - `*** Update File: path`, optionally `*** Move to: path`, then hunks. A hunk starts with @@, which may name an
///   earlier line such as the function's. Its lines start with a space, - or +. Give three lines of context.
#[derive(Deserialize, JsonSchema)]
pub struct PatchInput {
    /// The whole patch
    input: String,
}

pub struct Patch(Vec<Section>);

#[derive(Default)]
pub struct PatchPlan {
    /// The name and input of each call.
    pub calls: Vec<(&'static str, Value)>,
    /// The files that the run has not read. The patch stands in for that.
    pub unread: Vec<FileStamp>,
}

impl Patch {
    pub fn parse(input: &Value) -> Result<Self, String> {
        format::parse(&parse::<PatchInput>(input)?.input).map(Self)
    }

    /// The files that [`Self::plan`] reads, and may quote in an error.
    pub fn sources(&self, workdir: &Workdir) -> Result<Vec<PathBuf>, String> {
        let existing = self.0.iter().filter(|section| !matches!(section.operation, Operation::Add(_)));
        existing.map(|section| workdir.locate(&section.path)).collect()
    }

    /// Blocks.
    pub fn plan(&self, context: &Context) -> Result<PatchPlan, String> {
        let mut draft = Draft { context, files: Vec::new(), unread: Vec::new() };
        for Section { path, operation } in &self.0 {
            match operation {
                Operation::Add(content) => draft.file(path)?.after = Some(content.clone()),
                Operation::Delete => draft.existing(path)?.after = None,
                Operation::Update { move_to, hunks } => {
                    let file = draft.existing(path)?;
                    let text = hunks::apply(&file.after.take().unwrap_or_default(), hunks, path)?;
                    let (text, executable) = match move_to {
                        Some(_) => file.moved(&text)?,
                        None => (text, file.executable),
                    };
                    let target = draft.file(move_to.as_ref().unwrap_or(path))?;
                    (target.after, target.executable) = (Some(text), executable);
                }
            }
        }
        // A file that moves is deleted only once its successor exists.
        draft.files.sort_by_key(|file| file.after.is_none());
        let calls: Vec<_> = draft.files.iter().filter_map(File::call).collect();
        if calls.is_empty() {
            return Err("The patch would change nothing.".into());
        }
        Ok(PatchPlan { calls, unread: draft.unread })
    }
}

/// The files as the sections so far leave them.
struct Draft<'a> {
    context: &'a Context,
    files: Vec<File>,
    unread: Vec<FileStamp>,
}

#[derive(Default)]
struct File {
    /// As the patch spells it.
    name: String,
    path: PathBuf,
    /// `None` unless it was read from the disk.
    before: Option<Document>,
    after: Option<String>,
    executable: bool,
}

impl Draft<'_> {
    fn position(&self, path: &Path) -> Option<usize> {
        self.files.iter().position(|file| file.path == path)
    }

    fn file(&mut self, name: &str) -> Result<&mut File, String> {
        let path = self.context.workdir.locate(name)?;
        let index = self.position(&path).unwrap_or_else(|| {
            self.files.push(File { name: name.into(), path, ..File::default() });
            self.files.len() - 1
        });
        Ok(&mut self.files[index])
    }

    fn existing(&mut self, name: &str) -> Result<&mut File, String> {
        let path = self.context.workdir.locate(name)?;
        if self.position(&path).is_none() {
            let bytes = load(&path, name)?.ok_or_else(|| missing(&path, self.context))?;
            let stamp = stamp(&resolve(&path), xxh3_128(&bytes));
            self.unread.extend(self.context.seen.is_current(&stamp).is_none().then_some(stamp));
            let executable = path.metadata().is_ok_and(|metadata| system::mode(&metadata) & 0o100 != 0);
            let document = decode(bytes, name)?;
            let after = Some(document.text());
            self.files.push(File { name: name.into(), path, before: Some(document), after, executable });
        }
        Some(self.file(name)?)
            .filter(|file| file.after.is_some())
            .ok_or_else(|| format!("The patch has already removed {name}."))
    }
}

impl File {
    /// `text` as this file would store it, and whether it is executable.
    fn moved(&self, text: &str) -> Result<(String, bool), String> {
        let Some(before) = &self.before else { return Ok((text.into(), self.executable)) };
        let stored = String::from_utf8(before.encode(before.with_its_endings(text).into_bytes())).ok();
        let stored = stored.filter(|_| before.is_unicode());
        Ok((stored.ok_or_else(|| format!("{} is not UTF-8 text. Move it with Bash.", self.name))?, self.executable))
    }

    fn call(&self) -> Option<(&'static str, Value)> {
        Some(match (self.before.as_ref().map(|before| before.text()), &self.after) {
            (before, after) if before == *after => return None,
            (_, None) => ("Write", json!({ "file_path": self.name, "content": "", "delete": true })),
            (None, Some(content)) if self.executable => {
                ("Write", json!({ "file_path": self.name, "content": content, "executable": true }))
            }
            (None, Some(content)) => ("Write", json!({ "file_path": self.name, "content": content })),
            (Some(before), Some(after)) => {
                let (old, new) = changed_part(&before, after);
                ("Edit", json!({ "file_path": self.name, "old_string": old, "new_string": new }))
            }
        })
    }
}

/// From the first changed line to the last, with enough lines around them to occur only once.
fn changed_part(before: &str, after: &str) -> (String, String) {
    let (old, new): (Vec<_>, Vec<_>) = (before.split_inclusive('\n').collect(), after.split_inclusive('\n').collect());
    let head = old.iter().zip(&new).take_while(|(old, new)| old == new).count();
    let tail = old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(|(old, new)| old == new).count();
    let mut margin = 0;
    loop {
        let (head, tail) = (head.saturating_sub(margin), tail.saturating_sub(margin));
        let part = |lines: &[&str]| lines[head..lines.len() - tail].concat();
        let text = part(&old);
        if head + tail == 0 || (!text.is_empty() && replace::find(before.as_bytes(), &text, true).len() == 1) {
            return (text, part(&new));
        }
        margin = 2 * margin + 1;
    }
}
