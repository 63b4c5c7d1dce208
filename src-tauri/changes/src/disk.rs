//! Reading and writing single entries. No symlink below a root is ever followed.

use crate::{
    entry::{Entry, SYMLINK},
    error::{At, Result},
    store::Db,
};
use std::{
    ffi::OsStr,
    fs::{self, Metadata, OpenOptions, Permissions},
    io::{self, ErrorKind, Write},
    os::unix::{
        ffi::OsStrExt,
        fs::{MetadataExt, OpenOptionsExt, PermissionsExt, symlink},
    },
    path::{Path, PathBuf},
    time::{Duration, SystemTime, UNIX_EPOCH},
};

pub(crate) const LARGEST_KEPT: u64 = 64 << 20;
/// How far file times can lag behind the clock.
pub(crate) const TICK: Duration = Duration::from_millis(20);
/// Half-written files go by one name, so that recovery can find them.
const PARTIAL: &str = ".banyan-partial";

pub(crate) fn bytes_of(path: &Path) -> &[u8] {
    path.as_os_str().as_bytes()
}

pub(crate) fn path_of(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

/// While this stays the same, so do the file's bytes.
pub(crate) type Stamp = [u8; 32];

pub(crate) fn stamp(metadata: &Metadata) -> Stamp {
    let modified = metadata.mtime().wrapping_mul(1_000_000_000).wrapping_add(metadata.mtime_nsec());
    let changed = metadata.ctime().wrapping_mul(1_000_000_000).wrapping_add(metadata.ctime_nsec());
    let mut stamp = [0; 32];
    stamp[..8].copy_from_slice(&metadata.ino().to_le_bytes());
    stamp[8..16].copy_from_slice(&metadata.len().to_le_bytes());
    stamp[16..24].copy_from_slice(&modified.to_le_bytes());
    stamp[24..].copy_from_slice(&changed.to_le_bytes());
    stamp
}

pub(crate) fn changed_at(metadata: &Metadata) -> SystemTime {
    UNIX_EPOCH + Duration::new(metadata.ctime().unsigned_abs(), metadata.ctime_nsec() as u32)
}

/// A file written within one tick of its file system's clock can be written again under the same stamp.
pub(crate) fn is_settled(metadata: &Metadata) -> bool {
    let tick = if metadata.ctime_nsec() == 0 { Duration::from_secs(2) } else { TICK };
    changed_at(metadata) + tick < SystemTime::now()
}

/// The first folder on the way to `path` that is a file or a symlink instead.
pub(crate) fn obstacle<'a>(root: &Path, path: &'a Path) -> Option<&'a Path> {
    let folders = path.ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty());
    folders.filter(|folder| fs::symlink_metadata(root.join(folder)).is_ok_and(|found| !found.is_dir())).last()
}

/// `None` unless a file or a symlink is there.
pub(crate) fn inspect(root: &Path, path: &Path) -> Result<Option<Metadata>> {
    if obstacle(root, path).is_some() {
        return Ok(None);
    }
    let path = root.join(path);
    match fs::symlink_metadata(&path) {
        Ok(metadata) => Ok((metadata.is_file() || metadata.is_symlink()).then_some(metadata)),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error).at(&path),
    }
}

/// Stores the bytes at `path`. `None` when it has just vanished.
pub(crate) fn capture(db: &Db, path: &Path, metadata: &Metadata) -> Result<Option<Entry>> {
    let mode = if metadata.is_symlink() { SYMLINK } else { metadata.mode() & 0o777 };
    let bytes = match mode {
        SYMLINK => fs::read_link(path).map(|target| bytes_of(&target).to_vec()),
        _ if metadata.len() > LARGEST_KEPT => Err(ErrorKind::FileTooLarge.into()),
        _ => fs::read(path),
    };
    match bytes {
        Ok(bytes) => db.put(&bytes, mode).map(Some),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(_) => {
            let hash = blake3::hash(&stamp(metadata)[8..24]).into();
            Ok(Some(Entry { hash, mode, size: metadata.len(), kept: false }))
        }
    }
}

pub(crate) fn read(db: &Db, root: &Path, path: &Path) -> Result<Option<Entry>> {
    inspect(root, path)?.map_or(Ok(None), |metadata| capture(db, &root.join(path), &metadata))
}

/// Replaces the path at once, or removes it along with the folders that this leaves empty.
pub(crate) fn write(db: &Db, root: &Path, path: &Path, entry: Option<Entry>) -> Result<()> {
    let target = root.join(path);
    let Some(entry) = entry else {
        if inspect(root, path)?.is_some() {
            fs::remove_file(&target).at(&target)?;
            remove_empty_folders(root, path);
        }
        return Ok(());
    };
    if let Some(obstacle) = obstacle(root, path) {
        return Err(ErrorKind::NotADirectory.into()).at(&root.join(obstacle));
    }
    let bytes = db.get(&entry)?;
    let partial = target.with_file_name(PARTIAL);
    let replace = || -> io::Result<()> {
        fs::create_dir_all(target.parent().unwrap_or(root))?;
        discard_partial(&target);
        if entry.is_symlink() {
            symlink(path_of(&bytes), &partial)?;
        } else {
            let mut file = OpenOptions::new().write(true).create_new(true).mode(0o600).open(&partial)?;
            file.write_all(&bytes)?;
            file.set_permissions(Permissions::from_mode(entry.mode))?;
            file.sync_data()?;
        }
        // An empty folder may stand where the file belongs.
        let _ = fs::remove_dir(&target);
        fs::rename(&partial, &target)
    };
    replace().inspect_err(|_| discard_partial(&target)).at(&target)
}

pub(crate) fn discard_partial(target: &Path) {
    let _ = fs::remove_file(target.with_file_name(PARTIAL));
}

fn remove_empty_folders(root: &Path, path: &Path) {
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
            symlink(fs::read_link(from)?, to)?;
        } else if metadata.is_file() {
            fs::copy(from, to)?;
            // Such a file is known by its time. All others must look newer than anything built from them.
            if metadata.len() > LARGEST_KEPT {
                fs::File::open(to)?.set_modified(metadata.modified()?)?;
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
        let _ = fs::set_permissions(folder, Permissions::from_mode(0o700));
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
