//! Recording what one tool call changes.

use crate::{
    Author, Folder,
    disk::{self, path_of},
    entry::Change,
    error::{Error, Result},
    records::Kind,
    store::{Db, Store},
};
use rustix::process::{Pid, test_kill_process};
use std::path::{Path, PathBuf};

/// During a command that takes longer, the user may well have saved a file, and nothing tells who wrote it.
const BRIEF_SECONDS: i64 = 10;

/// A call in progress. If Banyan dies before [`Store::finish`], the next process to open the store finishes it.
#[must_use]
#[derive(Debug)]
pub struct Step(i64);

impl Store {
    /// For a call that writes one file, wherever it is and whether or not it is ignored. `file` has no symlinks.
    pub fn begin_edit(&self, folder: &Folder, author: &Author, file: &Path) -> Result<Step> {
        let root = &folder.root;
        let path = file.strip_prefix(root).unwrap_or(file);
        self.with(|db| {
            let commands = db.open_records(root, Kind::Command)?;
            if !commands.is_empty() && path.is_relative() {
                // A running command may have changed the file since the last scan.
                let earlier = Vec::from_iter(db.index(root, |index| index.observe(db, root, path))?);
                db.extend_offer(root, &earlier)?;
                for command in commands.iter().filter(|_| earlier.iter().any(|change| change.before.is_some())) {
                    db.add_changes(*command, &earlier, true)?;
                }
            }
            let record = db.new_record(Kind::Edit, root, author)?;
            let before = disk::read(db, root, path)?;
            db.set_change(record, &Change { path: path.to_owned(), before, after: before })?;
            Ok(Step(record))
        })
    }

    /// For a call that may write anything. A `lasting` one runs in the background, beside the user's own edits.
    pub fn begin_command(&self, folder: &Folder, author: &Author, lasting: bool) -> Result<Step> {
        let begin = |db: &Db, gap: Option<String>| {
            let record = db.new_record(Kind::Command, &folder.root, author)?;
            db.run("UPDATE records SET shared = ?, gap = ? WHERE id = ?", (lasting, gap, record))?;
            Ok(Step(record))
        };
        // A folder past the limits does not stop a command. Any other failure does, since it could not be undone.
        match self.scan_then(&folder.root, |db| begin(db, None)) {
            Err(error @ Error::TooLarge { .. }) => self.with(|db| begin(db, Some(gap(&error)))),
            step => step,
        }
    }

    /// The names of the files that the call changed.
    pub fn finish(&self, folder: &Folder, step: Step) -> Result<Vec<String>> {
        Ok(self.close(step.0)?.iter().map(|change| folder.name(&change.path)).collect())
    }

    fn close(&self, record: i64) -> Result<Vec<Change>> {
        let find =
            "SELECT root, (SELECT path FROM changes WHERE record = id AND kind = 'edit') FROM records WHERE id = ?";
        let found = self.with(|db| db.row(find, [record], |row| <(Vec<u8>, Option<Vec<u8>>)>::try_from(row)))?;
        let Some((root, edited)) = found else { return Ok(Vec::new()) };
        let (root, edited): (PathBuf, _) = (path_of(&root), edited.as_deref().map(path_of));
        if edited.is_none() && !root.starts_with(&self.folder) {
            let long = "UPDATE records SET shared = 1 WHERE id = ? AND created_at < unixepoch() - ?";
            self.with(|db| db.run(long, (record, BRIEF_SECONDS)))?;
        }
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
            if changes.is_empty() {
                db.run("DELETE FROM records WHERE id = ? AND gap IS NULL", [record])?;
            }
            Ok(changes)
        })
    }

    /// Anyone may have written since the crash, so these count as shared.
    pub(crate) fn finish_abandoned_steps(&self) -> Result<()> {
        let open = "SELECT id, process FROM records WHERE process IS NOT NULL AND kind IN ('edit', 'command')";
        for (record, process) in self.with(|db| db.rows(open, [], |row| <(i64, i32)>::try_from(row)))? {
            let is_alive = Pid::from_raw(process).is_some_and(|process| test_kill_process(process).is_ok());
            if !is_alive || process.unsigned_abs() == std::process::id() {
                self.with(|db| db.run("UPDATE records SET shared = 1 WHERE id = ?", [record]))?;
                if let Err(error) = self.close(record) {
                    tracing::warn!(%error, "an interrupted step could not be recorded");
                }
            }
        }
        Ok(())
    }
}

fn gap(error: &Error) -> String {
    format!("What a command changed was not recorded, because {error}.")
}
