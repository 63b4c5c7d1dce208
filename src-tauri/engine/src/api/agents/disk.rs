//! Moving and copying files without replacing any.

use banyan_protocol::Failure;
use banyan_workspace::system;
use std::{fs, io, path::Path};

pub(super) fn failed(action: &str, path: &Path) -> impl FnOnce(io::Error) -> Failure {
    let start = format!("Cannot {action} {}", path.display());
    move |error| Failure::new(format!("{start}: {error}"))
}

pub(super) fn check_free(path: &Path) -> Result<(), Failure> {
    match fs::symlink_metadata(path) {
        Ok(_) => Err(Failure::new(format!("{} already exists.", path.display()))),
        Err(_) => Ok(()),
    }
}

/// Moves a file, link or folder to a free place, on any file system.
pub(super) fn relocate(from: &Path, to: &Path) -> Result<(), Failure> {
    check_free(to)?;
    let moved = fs::create_dir_all(to.parent().unwrap_or(to)).and_then(|()| match fs::rename(from, to) {
        Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {
            copy(from, to)?;
            if fs::symlink_metadata(from)?.is_dir() { fs::remove_dir_all(from) } else { fs::remove_file(from) }
        }
        outcome => outcome,
    });
    moved.map_err(failed("move", from))
}

pub(super) fn copy(from: &Path, to: &Path) -> io::Result<()> {
    if from.is_symlink() {
        system::symlink(&fs::read_link(from)?, to)
    } else if from.is_dir() {
        fs::create_dir(to)?;
        fs::read_dir(from)?
            .try_for_each(|entry| entry.and_then(|entry| copy(&entry.path(), &to.join(entry.file_name()))))
    } else {
        fs::copy(from, to)?;
        // Windows syncs only a file that is open for writing.
        fs::File::options().read(true).write(cfg!(windows)).open(to)?.sync_all()
    }
}
