//! Recording what one tool call changes, where its writes are not heard: by reading one file, or by two scans.

use super::{
    close::{Changed, close_step},
    settle::recover_recording,
};
use crate::{
    content,
    copies::Layout,
    database::Db,
    error::{Error, Result},
    files::{
        Change, Folder,
        disk::{self, key, lock},
    },
    records::{self, Author, Kind},
    scan::Scanner,
    store::SnapshotStore,
};
use banyan_workspace::system;
use std::{
    fs::File,
    path::{Path, PathBuf},
    time::{Duration, Instant, SystemTime},
};

/// A scan cannot tell who wrote a file. After a command that took longer than this, it may well have been the user.
const BRIEF: Duration = Duration::from_secs(1);
/// This is the limit for a file that the command names, which is far more likely its own work.
const BRIEF_FOR_NAMED: Duration = Duration::from_secs(10);

/// A call in progress. If Banyan dies before [`Self::finish`], [`finish_abandoned_steps`] does that.
#[must_use]
#[derive(Debug)]
pub struct OpenRecord {
    record: i64,
    /// The file of an edit.
    edited: Option<PathBuf>,
    /// For a command in the user's folder: its text, and when the scan before it began.
    pub(crate) scanned_command: Option<(String, Instant)>,
    /// An edit reads its file and then replaces it, so no other may come between.
    _edit_lock: Option<File>,
}

impl OpenRecord {
    pub fn finish(self, store: &SnapshotStore, folder: &Folder) -> Result<Changed> {
        let command = self.scanned_command.as_ref().map(|(command, began)| (command, began.elapsed()));
        let is_doubtful = |path: &Path| {
            command.is_some_and(|(command, time)| time > BRIEF_FOR_NAMED || time > BRIEF && !names(command, path))
        };
        close(store, self.record, self.edited, folder, command.map(|(_, time)| SystemTime::now() - time), is_doubtful)
    }
}

/// For a call that writes one file, wherever it is and whether or not it is ignored. `file` has no symlinks. Waits
/// for any other edit in the folder, in any process.
pub fn begin_edit(store: &SnapshotStore, folder: &Folder, author: &Author, file: &Path) -> Result<OpenRecord> {
    let root = &folder.root;
    let path = file.strip_prefix(root).unwrap_or(file);
    let take_lock = || lock(&store.data.path.join(format!("edit-{}.lock", key(root))));
    let edit_lock = (!store.data.holds(root)).then(take_lock).transpose()?;
    let _overlay = store.data.mount(root)?;
    store.transaction(|db| {
        if store.data.holds(root) {
            note_if_original(&store.scanner, db, root, path)?;
        }
        store.scanner.charge_scans_with(db, root, &[path])?;
        let record = records::create(db, Kind::Edit, root, author)?;
        let before = content::read(db, root, path)?;
        records::set_change(db, record, &Change { path: path.to_owned(), before, after: before })?;
        Ok(OpenRecord { record, edited: Some(path.to_owned()), scanned_command: None, _edit_lock: edit_lock })
    })
}

/// For a call that may write anything, unheard. A `lasting` one runs in the background, beside the user's own edits.
pub fn begin_command(
    store: &SnapshotStore,
    folder: &Folder,
    author: &Author,
    command: &str,
    lasting: bool,
) -> Result<OpenRecord> {
    finish_abandoned_steps(store)?;
    let scanned_command = (!store.data.holds(&folder.root)).then(|| (command.to_owned(), Instant::now()));
    let begin = |db: &Db, gap: Option<String>| {
        let record = records::create(db, Kind::Command, &folder.root, author)?;
        db.run("UPDATE records SET shared = ?, gap = ? WHERE id = ?", (lasting, gap, record))?;
        Ok(OpenRecord { record, edited: None, scanned_command: scanned_command.clone(), _edit_lock: None })
    };
    // A folder past the limits does not stop a command. Any other failure does, since it could not be undone.
    match store.scanner.scan_then(&store.database, &folder.root, |db, _| begin(db, None)) {
        Err(error @ Error::TooLarge { .. }) => store.transaction(|db| begin(db, Some(gap(&error)))),
        step => step,
    }
}

/// A change that `is_doubtful` may be someone else's.
fn close(
    store: &SnapshotStore,
    record: i64,
    edited: Option<PathBuf>,
    folder: &Folder,
    began: Option<SystemTime>,
    is_doubtful: impl Fn(&Path) -> bool,
) -> Result<Changed> {
    let root = &folder.root;
    let _overlay = store.data.mount(root)?;
    let list_generated = |db: &Db, generated: &[PathBuf]| {
        let is_written = |path: &&PathBuf| began.is_some_and(|began| is_written_since(&root.join(path), began));
        records::add_generated(db, record, generated.iter().filter(is_written))
    };
    let gap = match edited {
        // A copy that is gone was removed by Banyan.
        None if root.is_dir() || !store.data.holds(root) => {
            store.scanner.scan_then(&store.database, root, list_generated).err().map(|error| gap(&error))
        }
        _ => None,
    };
    store.transaction(|db| {
        // Another process may have closed the record, and removed it as empty.
        if db.count("UPDATE records SET gap = coalesce(gap, ?) WHERE id = ?", (gap, record))? == 0 {
            return Ok(Changed::default());
        }
        if let Some(path) = edited {
            let after = content::read(db, root, &path)?;
            store.scanner.note(db, root, [path.as_path()])?;
            records::add_changes(db, record, &[Change { path, before: None, after }], false)?;
        }
        let mut doubtful = records::changes(db, record)?;
        doubtful.retain(|change| is_doubtful(&change.path));
        records::add_changes(db, record, &doubtful, true)?;
        close_step(db, record, folder)
    })
}

/// Closes the steps of processes that have died.
pub fn finish_abandoned_steps(store: &SnapshotStore) -> Result<()> {
    finish_steps_of(store, |process| !system::is_running(process))
}

/// Anyone may have written since they ended, so what a scan finds counts as shared.
pub(crate) fn finish_steps_of(store: &SnapshotStore, has_ended: impl Fn(u32) -> bool) -> Result<()> {
    let open = "SELECT id, process, kind = 'heard', root,
                       (SELECT path FROM changes WHERE kind = 'edit' AND record = id)
                FROM records WHERE process IS NOT NULL AND kind IN ('edit', 'command', 'heard')";
    let open = store.transaction(|db| db.rows::<(i64, u32, bool, PathBuf, _)>(open, ()))?;
    for (record, _, is_heard, root, edited) in open.into_iter().filter(|(_, process, ..)| has_ended(*process)) {
        let folder = Folder { project: root.clone(), root };
        let closed = match is_heard {
            true => recover_recording(store, record, &folder),
            false => close(store, record, edited, &folder, None, |_| true).map(drop),
        };
        let _ =
            closed.inspect_err(|error| tracing::error!("What an interrupted step changed cannot be undone: {error}"));
    }
    Ok(())
}

/// A plain copy's index lacks its ignored files. One that is about to be edited must not pass for new.
fn note_if_original(scanner: &Scanner, db: &Db, root: &Path, path: &Path) -> Result<()> {
    let layout = db.row("SELECT layout FROM copies WHERE root = ?", root)?.and_then(|json| Layout::parse(&json));
    if let Some(filled_at) = layout.and_then(|layout| layout.filled_at).filter(|_| path.is_relative())
        && disk::inspect(root, path)?.is_some_and(|file| disk::changed_at(&file) < filled_at)
        && !scanner.knows(db, root, path)?
    {
        scanner.observe(db, root, &[path])?;
    }
    Ok(())
}

/// A scan does not enter a generated folder, but tools that write there leave their trace near its top.
fn is_written_since(folder: &Path, time: SystemTime) -> bool {
    let entries = walkdir::WalkDir::new(folder).max_depth(2).into_iter().flatten();
    entries.filter_map(|entry| entry.metadata().ok()).any(|found| disk::changed_at(&found) + disk::TICK >= time)
}

/// Whether the file's name stands in the command, and not as a part of a longer one.
fn names(command: &str, path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_inside = |letter: char| letter.is_alphanumeric() || "._-".contains(letter);
    let stands_alone =
        |at: usize| !command[..at].ends_with(is_inside) && !command[at + name.len()..].starts_with(is_inside);
    command.match_indices(&*name).any(|(at, _)| stands_alone(at))
}

fn gap(error: &Error) -> String {
    format!("What a command changed was not recorded, because {error}.")
}
