//! Following paths, and replacing files safely.

#[cfg(target_os = "linux")]
use crate::system::mount_points::is_entrance;
use crate::{attributes::Attributes, system};
use std::{
    ffi::OsStr,
    fs::{self, File},
    io::{self, Write},
    path::{Component, Path, PathBuf},
};

/// As many as Linux follows before it reports a loop.
const MAX_LINKS: u32 = 40;

/// Where `path` really leads, even when its tail does not exist or a link dangles. A link into private mounts counts as
/// the folder that it leads to.
pub fn resolve(path: &Path) -> PathBuf {
    let step_by_step = || {
        let mut resolved = PathBuf::new();
        follow(None, &mut resolved, &std::path::absolute(path).unwrap_or_else(|_| path.to_owned()), &mut 0);
        resolved
    };
    if cfg!(target_os = "linux") {
        step_by_step()
    } else {
        system::canonical(path).unwrap_or_else(|_| as_on_disk(step_by_step()))
    }
}

/// Where the absolute `path` leads for a process whose root folder is `root`.
pub fn resolve_under(root: &Path, path: &Path) -> PathBuf {
    let mut resolved = PathBuf::new();
    follow(Some(root), &mut resolved, path, &mut 0);
    resolved
}

/// Spells the part that exists as the disk does. Other letter case, or a short name of Windows, reaches it too.
fn as_on_disk(path: PathBuf) -> PathBuf {
    let respell =
        |start: &Path| Some(system::canonical(start).ok()?.iter().chain(path.strip_prefix(start).ok()?).collect());
    path.ancestors().find_map(respell).unwrap_or(path)
}

fn follow(root: Option<&Path>, resolved: &mut PathBuf, rest: &Path, links: &mut u32) {
    for component in rest.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(resolved.pop()),
            Component::Prefix(_) | Component::RootDir => resolved.push(component),
            Component::Normal(name) => {
                resolved.push(name);
                let under_root = root.zip(resolved.strip_prefix("/").ok()).map(|(root, path)| root.join(path));
                if *links < MAX_LINKS
                    && let Ok(target) = fs::read_link(under_root.as_ref().unwrap_or(resolved))
                    && !is_entrance(resolved, &target)
                {
                    *links += 1;
                    resolved.pop();
                    follow(root, resolved, &target, links);
                }
            }
        }
    }
}

#[cfg(not(target_os = "linux"))]
fn is_entrance(_: &Path, _: &Path) -> bool {
    false
}

/// Removes a folder even where its owner may not write or list, as in an overlay's work folder or Go's module cache.
pub fn remove_folder(folder: &Path) -> io::Result<()> {
    fn unlock(folder: &Path) {
        let _ = system::set_folder_mode(folder, 0o700);
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        entries
            .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
            .for_each(|entry| unlock(&entry.path()));
    }
    match fs::remove_dir_all(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied && !folder.is_symlink() => {
            unlock(folder);
            fs::remove_dir_all(folder)
        }
        removed => removed,
    }
}

/// Replaces or creates the file that `path` leads to, with any missing folders. A crash leaves either the old
/// bytes or the new. Symlinks, mode, owner and extended attributes stay; other hard links keep the old bytes.
pub fn write_atomic(path: &Path, bytes: &[u8]) -> io::Result<()> {
    replace(path, bytes, 0o666)
}

/// As [`write_atomic`], but a file that is new can be read by its owner alone.
pub fn write_private(path: &Path, bytes: &[u8]) -> io::Result<()> {
    replace(path, bytes, 0o600)
}

fn replace(path: &Path, bytes: &[u8], new_mode: u32) -> io::Result<()> {
    let path = resolve(path);
    if fs::symlink_metadata(&path).is_ok_and(|existing| !existing.is_file()) {
        return Err(io::Error::new(io::ErrorKind::InvalidInput, "not a regular file"));
    }
    let draft = Draft::write(&path, None, new_mode, |file| file.write_all(bytes))?;
    draft.file().sync_all()?;
    draft.put_in_place()?;
    // The file is in place by now, and some file systems cannot sync a folder.
    let _ = path.parent().map(|folder| File::open(folder).and_then(|folder| folder.sync_all()));
    Ok(())
}

/// A file's next contents, written beside it so that a rename can replace it at once. Dropping it removes it.
pub struct Draft {
    file: tempfile::NamedTempFile,
    target: PathBuf,
}

impl Draft {
    /// The draft has a random name unless it is given one. It takes the mode, owner and extended attributes of a file
    /// that is at `target`, and otherwise `new_mode`. A symlink at `target` is not followed.
    pub fn write(
        target: &Path,
        name: Option<&OsStr>,
        #[cfg_attr(not(unix), expect(unused_variables))] new_mode: u32,
        fill: impl FnOnce(&mut File) -> io::Result<()>,
    ) -> io::Result<Self> {
        let existing = match fs::symlink_metadata(target) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            found => Some(found?).filter(fs::Metadata::is_file),
        };
        let folder = target.parent().ok_or(io::ErrorKind::InvalidInput)?;
        let mut builder = tempfile::Builder::new();
        if existing.is_none() {
            fs::create_dir_all(folder)?;
            // The umask narrows this, as for any new file.
            #[cfg(unix)]
            builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(new_mode));
        }
        match name {
            Some(name) => builder.prefix(name).rand_bytes(0),
            None => builder.prefix(".banyan-"),
        };
        let mut file = builder.tempfile_in(folder)?;
        fill(file.as_file_mut())?;
        if let Some(metadata) = existing {
            Attributes::of(target, &metadata).apply(file.as_file());
            file.as_file().set_permissions(metadata.permissions())?;
        }
        Ok(Self { file, target: target.to_owned() })
    }

    pub fn file(&self) -> &File {
        self.file.as_file()
    }

    /// The caller syncs the file first, if it must survive a power cut.
    pub fn put_in_place(self) -> io::Result<()> {
        Ok(self.file.persist(&self.target).map(drop)?)
    }
}
