//! Reading and writing single entries. No symlink below a root is ever followed.

use crate::{
    draft::Draft,
    entry::{Entry, SYMLINK},
    error::{At, Result},
    store::Db,
};
use banyan_workspace::system;
pub(crate) use banyan_workspace::system::{bytes_of, changed_at, path_of};
use serde::{Serialize, de::DeserializeOwned};
use std::{
    fs::{self, Metadata},
    io::{self, ErrorKind},
    path::{Path, PathBuf},
    time::{Duration, SystemTime, SystemTimeError, UNIX_EPOCH},
};

pub const LARGEST_KEPT: u64 = 64 << 20;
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
    let (mode, bytes) = match metadata.is_symlink() {
        true => (SYMLINK, fs::read_link(path).map(|target| bytes_of(&target).to_vec())),
        false if metadata.len() > LARGEST_KEPT => return Some(unread(metadata)),
        false => (system::mode(metadata), fs::read(path)),
    };
    match bytes {
        Ok(bytes) => Some(Loaded { entry: Entry::of(&bytes, mode), bytes }),
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        Err(_) => Some(unread(metadata)),
    }
}

/// A file that is known only by its size and time.
pub(crate) fn unread(metadata: &Metadata) -> Loaded {
    let (hash, mode) = (blake3::hash(&stamp(metadata)[8..24]).into(), system::mode(metadata));
    Loaded { entry: Entry { hash, mode, size: metadata.len(), kept: false }, bytes: Vec::new() }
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

/// Nothing for a folder that cannot be read.
pub(crate) fn entries(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

pub(crate) fn read_json<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

/// Replaces the file at once, but does not wait for the disk.
pub(crate) fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    let draft = path.with_extension("draft");
    let write = || fs::write(&draft, serde_json::to_vec(value)?).and_then(|()| fs::rename(&draft, path));
    write().at(path)
}

pub fn is_older(path: &Path, age: Duration) -> bool {
    path.metadata().and_then(|metadata| metadata.modified()).is_ok_and(|time| time.elapsed().is_ok_and(|it| it >= age))
}

/// A file with a second name takes no space of its own.
pub fn folder_size(folder: &Path) -> u64 {
    let entries = walkdir::WalkDir::new(folder).into_iter().flatten().filter_map(|entry| entry.metadata().ok());
    entries.filter(|entry| entry.is_file() && system::link_count(entry) == 1).map(|file| file.len()).sum()
}
