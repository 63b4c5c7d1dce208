//! Recording what one tool call changes.

use crate::{
    Author, Folder,
    disk::{self, path_of},
    entry::Change,
    error::{Error, Result},
    records::Kind,
    store::{Db, Store},
};
use banyan_workspace::system;
use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};

/// Nothing tells who wrote a file. After a command that took longer than this, it may well have been the user.
const BRIEF: Duration = Duration::from_secs(1);
/// The same for a file that the command names, which is far more likely its own work.
const BRIEF_FOR_NAMED: Duration = Duration::from_secs(10);

/// Whether a rule denies this absolute path to Read.
pub type Denials = Arc<dyn Fn(&Path) -> bool + Send + Sync>;

/// A call in progress. If Banyan dies before [`Store::finish`], the next process to open the store finishes it.
#[must_use]
#[derive(Debug)]
pub struct Step {
    record: i64,
    /// For a command in the user's folder: its text, and when the scan before it began.
    pub(crate) exposure: Option<(String, Instant)>,
}

impl Store {
    /// From now on, scans of `folder` note that a denied file changed, but do not read it. An edit still stores its file.
    pub fn withhold(&self, folder: &Folder, denials: Denials) {
        self.denials.lock().insert(folder.root.clone(), denials);
    }

    /// Whether the scans around a command cover this file of the user's tree.
    pub fn covers(&self, folder: &Folder, file: &Path) -> Result<bool> {
        let path = file.strip_prefix(&folder.root).unwrap_or(file);
        self.with(|db| db.index(&folder.root, |index| Ok(index.knows(path))))
    }

    /// For a call that writes one file, wherever it is and whether or not it is ignored. `file` has no symlinks.
    pub fn begin_edit(&self, folder: &Folder, author: &Author, file: &Path) -> Result<Step> {
        let root = &folder.root;
        let path = file.strip_prefix(root).unwrap_or(file);
        let _overlay = self.mount(root)?;
        self.with(|db| {
            db.note_if_original(root, path)?;
            let commands = db.open_records(root, Kind::Command)?;
            if !commands.is_empty() && path.is_relative() {
                // A running command may have changed the file since the last scan.
                let earlier = db.index(root, |index| index.observe(db, root, &[path]))?;
                db.extend_offer(root, &earlier)?;
                for command in commands.iter().filter(|_| earlier.iter().any(|change| change.before.is_some())) {
                    db.add_changes(*command, &earlier, true)?;
                }
            }
            let record = db.new_record(Kind::Edit, root, author)?;
            let before = disk::read(db, root, path)?;
            db.set_change(record, &Change { path: path.to_owned(), before, after: before })?;
            Ok(Step { record, exposure: None })
        })
    }

    /// For a call that may write anything. A `lasting` one runs in the background, beside the user's own edits.
    pub fn begin_command(&self, folder: &Folder, author: &Author, command: &str, lasting: bool) -> Result<Step> {
        let exposure = (!folder.root.starts_with(&self.folder)).then(|| (command.to_owned(), Instant::now()));
        let begin = |db: &Db, gap: Option<String>| {
            let record = db.new_record(Kind::Command, &folder.root, author)?;
            db.run("UPDATE records SET shared = ?, gap = ? WHERE id = ?", (lasting, gap, record))?;
            Ok(Step { record, exposure: exposure.clone() })
        };
        // A folder past the limits does not stop a command. Any other failure does, since it could not be undone.
        match self.scan_then(&folder.root, |db| begin(db, None)) {
            Err(error @ Error::TooLarge { .. }) => self.with(|db| begin(db, Some(gap(&error)))),
            step => step,
        }
    }

    /// The names of the files that the call changed.
    pub fn finish(&self, folder: &Folder, Step { record, exposure }: Step) -> Result<Vec<String>> {
        let exposure = exposure.map(|(command, began)| (command, began.elapsed())).filter(|(_, time)| *time > BRIEF);
        let is_doubtful = |path: &Path| {
            exposure.as_ref().is_some_and(|(command, time)| *time > BRIEF_FOR_NAMED || !names(command, path))
        };
        Ok(self.close(record, is_doubtful)?.iter().map(|change| folder.name(&change.path)).collect())
    }

    /// A change that `is_doubtful` may be someone else's.
    fn close(&self, record: i64, is_doubtful: impl Fn(&Path) -> bool) -> Result<Vec<Change>> {
        let find =
            "SELECT root, (SELECT path FROM changes WHERE record = id AND kind = 'edit') FROM records WHERE id = ?";
        let found = self.with(|db| db.row(find, [record], |row| <(Vec<u8>, Option<Vec<u8>>)>::try_from(row)))?;
        let Some((root, edited)) = found else { return Ok(Vec::new()) };
        let (root, edited): (PathBuf, _) = (path_of(&root), edited.as_deref().map(path_of));
        let _overlay = self.mount(&root)?;
        let gap = match edited {
            None if root.is_dir() => self.scan(&root).err().map(|error| gap(&error)),
            _ => None,
        };
        self.with(|db| {
            if let Some(path) = edited {
                let after = disk::read(db, &root, &path)?;
                db.note(&root, [path.as_path()])?;
                db.add_changes(record, &[Change { path, before: None, after }], false)?;
            }
            db.run("UPDATE records SET process = NULL, gap = coalesce(gap, ?) WHERE id = ?", (gap, record))?;
            let changes = db.changes(record)?;
            let doubtful = Vec::from_iter(changes.iter().filter(|change| is_doubtful(&change.path)).cloned());
            db.add_changes(record, &doubtful, true)?;
            if changes.is_empty() {
                db.run("DELETE FROM records WHERE id = ? AND gap IS NULL", [record])?;
            }
            Ok(changes)
        })
    }

    /// Anyone may have written since the crash, so these count as shared.
    pub(crate) fn finish_abandoned_steps(&self) -> Result<()> {
        let open = "SELECT id, process FROM records WHERE process IS NOT NULL AND kind IN ('edit', 'command')";
        for (record, process) in self.with(|db| db.rows(open, [], |row| <(i64, u32)>::try_from(row)))? {
            if !system::is_running(process) || process == std::process::id() {
                let closed = self.close(record, |_| true);
                let _ = closed.inspect_err(|error| tracing::warn!(%error, "an interrupted step could not be recorded"));
            }
        }
        Ok(())
    }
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
