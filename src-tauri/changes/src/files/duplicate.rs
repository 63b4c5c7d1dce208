//! Copying files and folders with their times.

use super::parallel::in_batches;
use crate::error::{At, Result};
use banyan_workspace::system;
use std::{
    convert::identity,
    fs,
    io::{self, ErrorKind},
    path::{Path, PathBuf},
};
use walkdir::WalkDir;

/// Keeps the time. Does nothing for what is neither a file nor a symlink, or is gone.
pub(crate) fn duplicate(from: &Path, to: &Path) -> Result<()> {
    let copy = || -> io::Result<()> {
        let metadata = fs::symlink_metadata(from)?;
        if metadata.is_symlink() {
            system::symlink(&fs::read_link(from)?, to)?;
        } else if metadata.is_file() {
            fs::copy(from, to)?;
            system::open_for_metadata(to)?.set_modified(metadata.modified()?)?;
        }
        Ok(())
    };
    match copy() {
        Err(error) if !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::PermissionDenied) => Err(error).at(to),
        _ => Ok(()),
    }
}

/// Gives `to` the time and the mode of `from`, except that its owner may always write.
pub(crate) fn imitate_folder(from: &Path, to: &Path) {
    if let Ok(metadata) = from.metadata() {
        let _ = system::set_folder_mode(to, system::mode(&metadata) | 0o700);
        let _ = metadata.modified().and_then(|time| system::open_for_metadata(to)?.set_modified(time));
    }
}

/// Copies a file, or a folder with those of its contents that are `wanted`. Files that `to` already has stay.
pub(crate) fn copy_tree(from: &Path, to: &Path, wanted: impl Fn(&Path) -> bool) -> Result<()> {
    let (mut folders, mut files) = (Vec::new(), Vec::new());
    for entry in WalkDir::new(from).into_iter().filter_entry(|entry| wanted(entry.path())).flatten() {
        let target = to.iter().chain(entry.path().strip_prefix(from).unwrap_or(entry.path())).collect::<PathBuf>();
        let is_folder = entry.file_type().is_dir() || entry.depth() == 0 && from.is_dir();
        if is_folder { &mut folders } else { &mut files }.push((entry.into_path(), target));
    }
    folders.iter().try_for_each(|(_, folder)| fs::create_dir_all(folder).at(folder))?;
    files.retain(|(_, to)| to.symlink_metadata().is_err());
    in_batches(&files, |batch| batch.iter().try_for_each(|(from, to)| duplicate(from, to)), identity)?;
    folders.iter().for_each(|(from, to)| imitate_folder(from, to));
    Ok(())
}
