//! The Write tool, and the one way in which every tool changes a file.

use super::{
    EDITABLE_BYTES, Edit, NotebookEdit, document::Document, missing, notebook, require_regular, stamp, unreadable,
};
use crate::{Call, Context, Input, Workdir, blocking, cancelled};
use banyan_protocol::{Access, FileDiff, ToolDetail, ToolOutput};
use banyan_workspace::{
    diff::diff_within,
    files::{resolve, write_atomic},
    system,
};
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use std::{
    fs, io,
    path::{Path, PathBuf},
};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

/// The diff goes into the journal, and is loaded whenever the run goes on.
const MAX_DIFF_BYTES: usize = 2 << 20;

/// Chosen by path, and held from checking a file to replacing it, so that two runs cannot both pass the check.
static WRITERS: [Mutex<()>; 32] = [const { Mutex::new(()) }; 32];

/// Create a file, with any missing folders, or replace one that you have Read. To change part of a file, use Edit.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Write {
    file_path: String,
    content: String,
    /// With these two, a patch deletes and moves files as calls that rules and hooks know. No model is told of them.
    #[schemars(skip)]
    delete: Option<bool>,
    #[schemars(skip)]
    executable: Option<bool>,
}

impl Input for Write {
    const NAME: &str = "Write";

    fn into_call(self, workdir: &Workdir) -> Result<Box<dyn Call>, String> {
        Ok(Box::new(Change { path: workdir.locate(&self.file_path)?, kind: Kind::Write(self) }))
    }
}

impl Input for Edit {
    const NAME: &str = "Edit";

    fn into_call(self, workdir: &Workdir) -> Result<Box<dyn Call>, String> {
        if self.old_string == self.new_string {
            return Err("old_string and new_string are the same, so nothing would change.".into());
        }
        Ok(Box::new(Change { path: workdir.locate(&self.file_path)?, kind: Kind::Edit(self) }))
    }
}

impl Input for NotebookEdit {
    const NAME: &str = "NotebookEdit";

    fn into_call(self, workdir: &Workdir) -> Result<Box<dyn Call>, String> {
        let path = workdir.locate(&self.notebook_path)?;
        if !notebook::is_named_like_one(&path) {
            return Err(format!("{} is not a notebook (.ipynb). Use Edit.", self.notebook_path));
        }
        Ok(Box::new(Change { path, kind: Kind::Notebook(self) }))
    }
}

struct Change {
    path: PathBuf,
    kind: Kind,
}

enum Kind {
    Write(Write),
    Edit(Edit),
    Notebook(NotebookEdit),
}

struct Plan {
    /// `None` deletes the file.
    bytes: Option<Vec<u8>>,
    /// The run knows the whole file as it will be.
    is_known: bool,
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
            let Plan { bytes, is_known, diff, created, summary } = self.plan(&path, &context)?;
            if context.cancel.is_cancelled() {
                return Ok(cancelled());
            }
            self.store(&path, bytes.as_deref()).map_err(|error| format!("Cannot write {}: {error}.", diff.path))?;
            // Without a new stamp, Write goes on refusing to replace what the run has not seen.
            let seen = bytes.filter(|_| is_known).map(|bytes| stamp(&path, xxh3_128(&bytes)));
            Ok(ToolOutput { seen, ..ToolOutput::done(summary).with(ToolDetail::Diff { diff, created }) })
        }))
    }
}

impl Change {
    fn plan(&self, path: &Path, context: &Context) -> Result<Plan, String> {
        let name = context.workdir.show(&self.path);
        let current = load(path, &name)?;
        let created = current.is_none();
        let current = current.unwrap_or_default();
        let is_known = match context.seen.is_current(&stamp(path, xxh3_128(&current))) {
            None if !current.is_empty() => {
                return Err(format!(
                    "Read {name} before you change it. A few lines will do, earlier in the same turn."
                ));
            }
            is_current => created || is_current != Some(false),
        };
        let document = decode(current, &name)?;
        if !is_known && !matches!(&self.kind, Kind::Edit(edit) if edit.fits_exactly(&document)) {
            return Err(format!("{name} has changed since you read it. Read it again first."));
        }
        let deletes = matches!(self.kind, Kind::Write(Write { delete: Some(true), .. }));
        let mut renumbers = false;
        let (body, mut summary) = match &self.kind {
            // The path that the gate judged and undo records is the link's target.
            _ if deletes && self.path.is_symlink() => return Err(format!("{name} is a link. Remove it with Bash.")),
            _ if deletes => (Vec::new(), format!("Deleted {name}.")),
            Kind::Write(write) => {
                (write.apply(&document, &name)?, format!("{} {name}.", if created { "Created" } else { "Replaced" }))
            }
            Kind::Edit(edit) if !created || edit.creates() => edit.apply(&document, &name)?,
            Kind::Notebook(edit) if !created => {
                let edited = edit.apply(&document, &name)?;
                renumbers = edited.renumbers;
                (edited.body, edited.summary)
            }
            _ => return Err(missing(&self.path, context)),
        };
        if notebook::is_named_like_one(path)
            && !deletes
            && notebook::is_valid(&document.body)
            && !notebook::is_valid(&body)
        {
            return Err(format!("That would leave {name} invalid as JSON. Use NotebookEdit."));
        }
        if !is_known {
            summary += " Other parts of it have changed since you read it.";
        }
        let diff = diff_within(&name, &document.body, &body, MAX_DIFF_BYTES);
        let bytes = document.encode(body);
        if bytes.len() as u64 > EDITABLE_BYTES {
            return Err(format!("{name} would be over 64 MB, too large to edit. Use a command."));
        }
        Ok(Plan { bytes: (!deletes).then_some(bytes), is_known: is_known && !renumbers, diff, created, summary })
    }

    fn store(&self, path: &Path, bytes: Option<&[u8]>) -> io::Result<()> {
        let Some(bytes) = bytes else { return fs::remove_file(path) };
        write_atomic(path, bytes)?;
        if matches!(self.kind, Kind::Write(Write { executable: Some(true), .. })) {
            let file = system::open_for_metadata(path)?;
            let mode = system::mode(&file.metadata()?);
            system::set_mode(&file, mode | (mode & 0o444) >> 2)?;
        }
        Ok(())
    }
}

/// The bytes of a file that is to be changed, if it exists.
pub(super) fn load(path: &Path, name: &str) -> Result<Option<Vec<u8>>, String> {
    let metadata = match fs::metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        metadata => metadata.map_err(|error| unreadable(name, &error))?,
    };
    require_regular(&metadata, name)?;
    if metadata.len() > EDITABLE_BYTES {
        return Err(format!("{name} is over 64 MB, too large to edit. Use a command."));
    }
    // Replacing by a rename would succeed regardless.
    if metadata.permissions().readonly() {
        return Err(format!("{name} is read-only."));
    }
    fs::read(path).map(Some).map_err(|error| unreadable(name, &error))
}

pub(super) fn decode(bytes: Vec<u8>, name: &str) -> Result<Document, String> {
    Document::decode(bytes).ok_or_else(|| format!("{name} is damaged UTF-16, and changing it would lose bytes."))
}

impl Write {
    fn apply(&self, document: &Document, name: &str) -> Result<Vec<u8>, String> {
        if self.content.contains(char::REPLACEMENT_CHARACTER) && !document.is_unicode() {
            return Err(format!(
                "{name} is not UTF-8, and writing back what Read showed as � would lose it. Use Edit."
            ));
        }
        Ok(document.with_its_endings(&self.content).into_bytes())
    }
}
