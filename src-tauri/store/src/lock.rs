//! The lock that makes one process a session's driver. The system releases it when that process dies.

use crate::{Error, Result, Store};
use banyan_protocol::SessionId;
use std::{
    fs::{File, TryLockError},
    io::Write,
    path::{Path, PathBuf},
};

pub struct DriverLock(File);

impl Drop for DriverLock {
    fn drop(&mut self) {
        // Closing is not enough while a child between fork and exec shares the descriptor.
        let _ = self.0.unlock();
    }
}

pub(crate) fn open_lock_file(path: &Path) -> Result<File> {
    let open = || {
        std::fs::create_dir_all(path.parent().unwrap_or(path))?;
        File::options().create(true).write(true).truncate(false).open(path)
    };
    open().map_err(|cause| Error::File { path: path.to_owned(), cause })
}

impl Store {
    /// Holds a file named after each session. Watching it is how processes hear [`Store::notify_others`].
    pub fn locks_folder(&self) -> PathBuf {
        self.folder.join("locks")
    }

    /// `None` while someone else holds it.
    pub fn try_drive(&self, session: &SessionId) -> Result<Option<DriverLock>> {
        let path = self.locks_folder().join(session.as_str());
        let file = open_lock_file(&path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(DriverLock(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(cause)) => Err(Error::File { path, cause }),
        }
    }

    /// Tells other processes to look at this session: it changed, or has a queued command.
    pub fn notify_others(&self, session: &SessionId) {
        let path = self.locks_folder().join(session.as_str());
        // On Windows, nobody else can write to a file that is locked.
        let touch = |mut file: File| {
            if cfg!(windows) { file.set_modified(std::time::SystemTime::now()) } else { file.write_all(b".") }
        };
        if open_lock_file(&path).is_ok_and(|file| touch(file).is_ok()) {
            return;
        }
        tracing::warn!("cannot touch {}", path.display());
    }
}
