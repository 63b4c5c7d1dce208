//! A file's next contents, written beside it so that a rename can replace it at once.

use crate::{
    disk::{bytes_of, obstacle, path_of, remove_empty_folders},
    entry::Entry,
    error::{At, Result},
    store::Db,
};
use banyan_workspace::system;
use std::{
    ffi::OsStr,
    fs::{self, File},
    io::{self, ErrorKind, Write},
    path::{Path, PathBuf},
    thread,
};

const PREFIX: &str = ".banyan-partial-";

/// Dropping it removes it.
pub(crate) struct Draft<'a> {
    root: &'a Path,
    path: &'a Path,
    /// `None` for a symlink.
    file: Option<File>,
}

impl<'a> Draft<'a> {
    pub fn write(db: &Db, root: &'a Path, path: &'a Path, entry: Entry) -> Result<Self> {
        if let Some(obstacle) = obstacle(root, path) {
            return Err(ErrorKind::NotADirectory.into()).at(&root.join(obstacle));
        }
        let (bytes, place) = (db.get(&entry)?, place(root, path));
        let mut draft = Self { root, path, file: None };
        let mut fill = || -> io::Result<()> {
            fs::create_dir_all(place.parent().unwrap_or(root))?;
            let _ = fs::remove_file(&place);
            if entry.is_symlink() {
                return system::symlink(&path_of(&bytes), &place);
            }
            let file = draft.file.insert(system::private_file().create_new(true).open(&place)?);
            file.write_all(&bytes)?;
            system::set_mode(file, entry.mode)
        };
        fill().at(&root.join(path))?;
        Ok(draft)
    }

    pub fn sync(&self) -> Result<()> {
        self.file.as_ref().map_or(Ok(()), File::sync_data).at(&self.root.join(self.path))
    }

    /// Syncs that wait together share the disk's flushes.
    pub fn sync_together(drafts: &[Self]) -> Result<()> {
        thread::scope(|scope| {
            let syncs = Vec::from_iter(drafts.iter().map(|draft| scope.spawn(|| draft.sync())));
            syncs.into_iter().try_for_each(|sync| sync.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })
    }

    pub fn put_in_place(mut self) -> Result<()> {
        let target = self.root.join(self.path);
        self.file = None;
        // An empty folder may stand where the file belongs.
        let _ = fs::remove_dir(&target);
        fs::rename(place(self.root, self.path), &target).at(&target)
    }
}

impl Drop for Draft<'_> {
    fn drop(&mut self) {
        self.file = None;
        discard(self.root, self.path);
    }
}

/// It follows from the file's name, so that recovery can find it.
fn place(root: &Path, path: &Path) -> PathBuf {
    let hash = blake3::hash(&bytes_of(path)).to_hex();
    root.join(path).with_file_name(format!("{PREFIX}{}", &hash[..16]))
}

pub(crate) fn is_draft(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(PREFIX.as_bytes())
}

/// Removes the draft for `path`, if there is one, and the folders that were made for it.
pub(crate) fn discard(root: &Path, path: &Path) {
    if fs::remove_file(place(root, path)).is_ok() {
        remove_empty_folders(root, path);
    }
}
