//! Reading and writing single entries. No symlink below a root is ever followed.

use crate::{
    draft::Draft,
    entry::{Entry, SYMLINK},
    error::{At, Result},
    store::Db,
};
use banyan_workspace::system;
pub(crate) use banyan_workspace::system::{bytes_of, changed_at, path_of};
use std::{
    fs::{self, Metadata},
    io::{self, ErrorKind},
    path::Path,
    time::{Duration, SystemTime, SystemTimeError, UNIX_EPOCH},
};

pub(crate) const LARGEST_KEPT: u64 = 64 << 20;
/// How far file times can lag behind the clock.
pub(crate) const TICK: Duration = Duration::from_millis(20);

/// While this stays the same, so do the file's bytes.
pub(crate) type Stamp = [u8; 32];

pub(crate) fn stamp(metadata: &Metadata) -> Stamp {
    let modified = metadata.modified().map_or(0, nanoseconds);
    let changed = nanoseconds(changed_at(metadata));
    let mut stamp = [0; 32];
    stamp[..8].copy_from_slice(&system::file_number(metadata).to_le_bytes());
    stamp[8..16].copy_from_slice(&metadata.len().to_le_bytes());
    stamp[16..24].copy_from_slice(&modified.to_le_bytes());
    stamp[24..].copy_from_slice(&changed.to_le_bytes());
    stamp
}

/// Since 1970, wrapping around.
fn nanoseconds(time: SystemTime) -> u64 {
    let before = |early: SystemTimeError| (early.duration().as_nanos() as u64).wrapping_neg();
    time.duration_since(UNIX_EPOCH).map_or_else(before, |since| since.as_nanos() as u64)
}

/// A file written within one tick of its file system's clock can be written again under the same stamp.
pub(crate) fn is_settled(metadata: &Metadata) -> bool {
    let changed = changed_at(metadata);
    let tick = if nanoseconds(changed).is_multiple_of(1_000_000_000) { Duration::from_secs(2) } else { TICK };
    changed + tick < SystemTime::now()
}

/// The first folder on the way to `path` that is a file or a symlink instead.
pub(crate) fn obstacle<'a>(root: &Path, path: &'a Path) -> Option<&'a Path> {
    let folders = path.ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty());
    folders.filter(|folder| fs::symlink_metadata(root.join(folder)).is_ok_and(|found| !found.is_dir())).last()
}

/// `None` unless a file or a symlink is there.
pub(crate) fn inspect(root: &Path, path: &Path) -> Result<Option<Metadata>> {
    if obstacle(root, path).is_some() { Ok(None) } else { inspect_in_folder(&root.join(path)) }
}

/// For a path that has no [`obstacle`].
pub(crate) fn inspect_in_folder(path: &Path) -> Result<Option<Metadata>> {
    match fs::symlink_metadata(path) {
        Ok(metadata) => Ok((metadata.is_file() || metadata.is_symlink()).then_some(metadata)),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error).at(path),
    }
}

/// A file that was read, and is not in the store yet.
pub(crate) struct Loaded {
    entry: Entry,
    bytes: Vec<u8>,
}

impl Loaded {
    pub fn store(self, db: &Db) -> Result<Entry> {
        if self.entry.kept { db.keep(self.entry, &self.bytes) } else { Ok(self.entry) }
    }
}

/// `None` when it has just vanished.
pub(crate) fn load(path: &Path, metadata: &Metadata) -> Option<Loaded> {
    let mode = if metadata.is_symlink() { SYMLINK } else { system::mode(metadata) };
    let bytes = match mode {
        SYMLINK => fs::read_link(path).map(|target| bytes_of(&target).to_vec()),
        _ if metadata.len() > LARGEST_KEPT => Err(ErrorKind::FileTooLarge.into()),
        _ => fs::read(path),
    };
    match bytes {
        Ok(bytes) => Some(Loaded { entry: Entry::of(&bytes, mode), bytes }),
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        Err(_) => {
            let hash = blake3::hash(&stamp(metadata)[8..24]).into();
            Some(Loaded { entry: Entry { hash, mode, size: metadata.len(), kept: false }, bytes: Vec::new() })
        }
    }
}

/// Also stores its bytes.
pub(crate) fn read(db: &Db, root: &Path, path: &Path) -> Result<Option<Entry>> {
    let loaded = inspect(root, path)?.and_then(|metadata| load(&root.join(path), &metadata));
    loaded.map(|loaded| loaded.store(db)).transpose()
}

/// Replaces the path at once, or removes it along with the folders that this leaves empty.
pub(crate) fn write(db: &Db, root: &Path, path: &Path, entry: Option<Entry>) -> Result<()> {
    let Some(entry) = entry else {
        if inspect(root, path)?.is_some() {
            let target = root.join(path);
            fs::remove_file(&target).at(&target)?;
            remove_empty_folders(root, path);
        }
        return Ok(());
    };
    let draft = Draft::write(db, root, path, entry)?;
    draft.sync()?;
    draft.put_in_place()
}

pub(crate) fn remove_empty_folders(root: &Path, path: &Path) {
    let folders = path.ancestors().skip(1).filter(|folder| folder.is_relative() && !folder.as_os_str().is_empty());
    for folder in folders {
        if fs::remove_dir(root.join(folder)).is_err() {
            break;
        }
    }
}

/// Does nothing for what is neither a file nor a symlink, or is gone.
pub(crate) fn duplicate(from: &Path, to: &Path) -> Result<()> {
    let copy = || -> io::Result<()> {
        let metadata = fs::symlink_metadata(from)?;
        if metadata.is_symlink() {
            system::symlink(&fs::read_link(from)?, to)?;
        } else if metadata.is_file() {
            fs::copy(from, to)?;
            // Such a file is known by its time. All others must look newer than anything built from them.
            if metadata.len() > LARGEST_KEPT {
                system::open_for_metadata(to)?.set_modified(metadata.modified()?)?;
            }
        }
        Ok(())
    };
    match copy() {
        Err(error) if !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::PermissionDenied) => Err(error).at(to),
        _ => Ok(()),
    }
}

/// Also removes folders without permissions, which overlays and package managers leave.
pub fn remove_folder(folder: &Path) -> Result<()> {
    fn open_up(folder: &Path) {
        let _ = system::set_folder_mode(folder, 0o700);
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())).for_each(|it| open_up(&it.path()));
    }
    match fs::remove_dir_all(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        Err(error) if error.kind() == ErrorKind::PermissionDenied => {
            open_up(folder);
            fs::remove_dir_all(folder).at(folder)
        }
        removed => removed.at(folder),
    }
}

pub fn folder_size(folder: &Path) -> u64 {
    let entries = walkdir::WalkDir::new(folder).into_iter().flatten();
    entries.filter_map(|entry| entry.metadata().ok()).filter(Metadata::is_file).map(|file| file.len()).sum()
}
