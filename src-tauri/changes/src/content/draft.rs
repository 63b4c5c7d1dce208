//! A file's next contents, written beside it so that a rename can replace it at once.

use crate::{
    database::Db,
    error::{At, Error, Result},
    files::{
        Entry,
        disk::{self, key, obstacle, path_of, remove_empty_folders},
    },
};
use banyan_workspace::{attributes::Attributes, files, system};
use std::{
    fs::{self, File},
    io::{self, ErrorKind},
    path::{Path, PathBuf},
    thread,
};

/// Dropping it removes it.
pub(crate) struct Draft<'a> {
    root: &'a Path,
    path: &'a Path,
    /// `None` for a symlink.
    file: Option<files::Draft>,
}

impl<'a> Draft<'a> {
    /// The drafts are on disk when this returns.
    pub fn write_all(db: &Db, root: &'a Path, files: &[(&'a Path, Entry)]) -> Result<Vec<Self>> {
        let attributes =
            super::attributes(db, &Vec::from_iter(files.iter().map(|(path, it)| (root.join(path), it.hash))))?;
        let drafts = super::prefetching(db, files, |(_, entry)| [Some(*entry)])
            .map(|(path, entry)| Self::write(db, root, path, *entry, attributes.get(&root.join(path))));
        let drafts = drafts.collect::<Result<Vec<_>>>()?;
        Self::sync_together(&drafts).map(|()| drafts)
    }

    fn write(db: &Db, root: &'a Path, path: &'a Path, entry: Entry, attributes: Option<&Attributes>) -> Result<Self> {
        if let Some(obstacle) = obstacle(root, path) {
            return Err(ErrorKind::NotADirectory.into()).at(&root.join(obstacle));
        }
        let (beside, target) = (draft_path(root, path), root.join(path));
        let mut draft = Self { root, path, file: None };
        let _ = fs::remove_file(&beside);
        if entry.is_symlink() {
            let link = path_of(&super::get(db, &entry)?);
            fs::create_dir_all(beside.parent().unwrap_or(root))
                .and_then(|()| system::symlink(&link, &beside))
                .at(&target)?;
            attributes.inspect(|attributes| attributes.replace(&beside, &Attributes::ordinary()));
            return Ok(draft);
        }
        let fill = |file: &mut File| super::restore(db, &entry, file, &target).map_err(io::Error::other);
        let written = files::Draft::write(&target, beside.file_name(), 0o600, fill).map_err(|error| {
            remove_empty_folders(root, path);
            error.downcast().unwrap_or_else(|source| Error::File { path: target.clone(), source })
        });
        let file = draft.file.insert(written?).file();
        attributes.inspect(|attributes| attributes.apply(file));
        system::set_mode(file, entry.mode).at(&target)?;
        Ok(draft)
    }

    fn sync(&self) -> Result<()> {
        self.file.as_ref().map_or(Ok(()), |draft| draft.file().sync_data()).at(&self.root.join(self.path))
    }

    /// Syncs that wait together share the disk's flushes.
    fn sync_together(drafts: &[Self]) -> Result<()> {
        thread::scope(|scope| {
            let syncs = Vec::from_iter(drafts.iter().skip(1).map(|draft| scope.spawn(|| draft.sync())));
            drafts.first().map_or(Ok(()), Self::sync)?;
            syncs.into_iter().try_for_each(|sync| sync.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })
    }

    pub fn put_in_place(mut self) -> Result<()> {
        let target = self.root.join(self.path);
        // An empty folder may stand where the file belongs.
        let _ = fs::remove_dir(&target);
        match self.file.take() {
            Some(file) => file.put_in_place().at(&target),
            None => fs::rename(draft_path(self.root, self.path), &target).at(&target),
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

/// The path of a draft follows from the file's name, so that recovery can find it.
fn draft_path(root: &Path, path: &Path) -> PathBuf {
    root.join(path).with_file_name(format!("{}{}", disk::DRAFT_PREFIX, key(path)))
}

/// Removes the draft for `path`, if there is one, and the folders that were made for it.
pub(crate) fn discard(root: &Path, path: &Path) {
    if fs::remove_file(draft_path(root, path)).is_ok() {
        remove_empty_folders(root, path);
    }
}

/// Replaces the path at once, or removes it along with the folders that this leaves empty.
pub(crate) fn write_file(db: &Db, root: &Path, path: &Path, entry: Option<Entry>) -> Result<()> {
    let Some(entry) = entry else {
        if disk::inspect(root, path)?.is_some() {
            let target = root.join(path);
            fs::remove_file(&target).at(&target)?;
            remove_empty_folders(root, path);
        }
        return Ok(());
    };
    Draft::write_all(db, root, &[(path, entry)])?.into_iter().try_for_each(Draft::put_in_place)
}
