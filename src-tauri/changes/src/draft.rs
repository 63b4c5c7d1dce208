//! A file's next contents, written beside it so that a rename can replace it at once.

use crate::{
    disk::{bytes_of, obstacle, path_of, remove_empty_folders},
    entry::Entry,
    error::{At, Error, Result},
    store::Db,
};
use banyan_workspace::{files, system};
use std::{
    ffi::OsStr,
    fs::{self, File},
    io::{self, ErrorKind},
    path::{Path, PathBuf},
    thread,
};

const PREFIX: &str = ".banyan-partial-";

/// Dropping it removes it.
pub(crate) struct Draft<'a> {
    root: &'a Path,
    path: &'a Path,
    /// `None` for a symlink.
    file: Option<files::Draft>,
}

impl<'a> Draft<'a> {
    pub fn write(db: &Db, root: &'a Path, path: &'a Path, entry: Entry) -> Result<Self> {
        if let Some(obstacle) = obstacle(root, path) {
            return Err(ErrorKind::NotADirectory.into()).at(&root.join(obstacle));
        }
        let (place, target) = (place(root, path), root.join(path));
        let mut draft = Self { root, path, file: None };
        let _ = fs::remove_file(&place);
        if entry.is_symlink() {
            let link = path_of(&db.get(&entry)?);
            fs::create_dir_all(place.parent().unwrap_or(root))
                .and_then(|()| system::symlink(&link, &place))
                .at(&target)?;
            return Ok(draft);
        }
        let fill = |file: &mut File| db.restore(&entry, file, &target).map_err(io::Error::other);
        let written = files::Draft::write(&target, place.file_name(), 0o600, fill).map_err(|error| {
            remove_empty_folders(root, path);
            error.downcast().unwrap_or_else(|source| Error::File { path: target.clone(), source })
        });
        let file = draft.file.insert(written?).file();
        db.attributes(&target, &entry)?.apply(file);
        system::set_mode(file, entry.mode).at(&target)?;
        Ok(draft)
    }

    pub fn sync(&self) -> Result<()> {
        self.file.as_ref().map_or(Ok(()), |draft| draft.file().sync_data()).at(&self.root.join(self.path))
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
        // An empty folder may stand where the file belongs.
        let _ = fs::remove_dir(&target);
        match self.file.take() {
            Some(file) => file.put_in_place().at(&target),
            None => fs::rename(place(self.root, self.path), &target).at(&target),
        }
    }
}

impl Drop for Draft<'_> {
    fn drop(&mut self) {
        if self.file.take().is_some() {
            remove_empty_folders(self.root, self.path);
        }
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
