//! Copies on their way out. Deleting a large one can take a minute, which no decision should wait for.

use super::DataFolder;
use crate::{
    error::{At, Result},
    files::disk,
};
use banyan_workspace::files::remove_folder;
use std::{
    fs,
    path::{Path, PathBuf},
    sync::mpsc,
    thread,
    time::Duration,
};

/// A deletion is awaited this long, so that a small copy is gone before a command-line call ends.
const TIMEOUT: Duration = Duration::from_millis(200);
/// A new copy waits once the trash holds more, so that copies cannot be made faster than they are deleted.
const MAX_WAITING: usize = 2;

impl DataFolder {
    fn trash_folder(&self) -> PathBuf {
        self.path.join(super::TRASH)
    }

    fn trash(&self) -> Vec<PathBuf> {
        disk::entries(&self.trash_folder())
    }

    /// The folder's name is free at once. What this process leaves of it, the next one deletes.
    pub(crate) fn throw_away(&self, folder: &Path) -> Result<()> {
        if !folder.exists() {
            return Ok(());
        }
        let trash = self.trash_folder();
        fs::create_dir_all(&trash).at(&trash)?;
        // Only the unused name is wanted, since one run's copy can be thrown away twice.
        let name = tempfile::tempdir_in(&trash).at(&trash)?.path().to_owned();
        if fs::rename(folder, &name).is_err() {
            return remove_folder(folder).at(folder);
        }
        let _ = delete_in_background(vec![name]).recv_timeout(TIMEOUT);
        Ok(())
    }

    pub(crate) fn resume_emptying_trash(&self) {
        let left = self.trash();
        if !left.is_empty() {
            delete_in_background(left);
        }
    }

    pub(crate) fn make_room_for_copy(&self) {
        if self.trash().len() > MAX_WAITING {
            self.empty_trash();
        }
    }

    pub(crate) fn empty_trash(&self) {
        delete(&self.trash());
    }
}

/// The channel closes when they are gone.
fn delete_in_background(folders: Vec<PathBuf>) -> mpsc::Receiver<()> {
    let (working, done) = mpsc::channel();
    thread::spawn(move || {
        delete(&folders);
        drop(working);
    });
    done
}

fn delete(folders: &[PathBuf]) {
    for error in folders.iter().filter_map(|folder| remove_folder(folder).err()) {
        tracing::warn!(%error, "a copy could not be deleted");
    }
}
