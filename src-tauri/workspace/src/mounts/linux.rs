//! A mount namespace. bubblewrap makes it, so that one AppArmor profile serves for all of Banyan, but Banyan does the
//! mounting: it can then add to a namespace that is in use, and needs no recent bubblewrap for overlays.

use super::Mount;
use crate::{
    linux::{self, Holder, MountCall, Namespaces},
    system::{self, mount_points::is_mount_point},
};
use parking_lot::Mutex;
use rustix::fs::{CWD, XattrFlags, setxattr};
use std::{
    collections::BTreeMap,
    fs::{self, File},
    io,
    os::fd::AsRawFd,
    path::{Path, PathBuf},
    process::Command,
};

/// The mounts last until this value, and every command that entered them, are gone. All its calls block.
#[derive(Debug)]
pub struct Mounts {
    pub(crate) namespaces: Namespaces,
    root: File,
}

impl Mounts {
    /// Starts with all that the host has mounted.
    pub fn new() -> io::Result<Self> {
        Self::within(None)
    }

    /// Starts with all that `outer` has mounted, and changes nothing there.
    pub fn within(outer: Option<&Self>) -> io::Result<Self> {
        let mut bwrap = linux::bubblewrap()?;
        bwrap.args(["--dev-bind", "/", "/"]);
        if let Some(outer) = outer {
            outer.enter(&mut bwrap, "/".as_ref())?;
        }
        Self::of(&Holder::start(bwrap)?)
    }

    pub(crate) fn of(holder: &Holder) -> io::Result<Self> {
        Ok(Self { namespaces: Namespaces::of(holder.id)?, root: File::open(format!("/proc/{}/root", holder.id))? })
    }

    /// What another of the user's processes needs to [`Self::join`] these mounts, for as long as this value lasts.
    pub fn address(&self) -> String {
        serde_json::json!([std::process::id(), self.root.as_raw_fd(), self.namespaces.numbers()]).to_string()
    }

    pub fn join(address: &str) -> io::Result<Self> {
        let (process, root, numbers): (u32, i32, _) = serde_json::from_str(address)?;
        let root = File::open(format!("/proc/{process}/fd/{root}"))?;
        Ok(Self { namespaces: Namespaces::held_by(process, numbers)?, root })
    }

    /// Makes the mounts in order, and stops at the first that fails.
    pub fn add(&self, mounts: &[Mount]) -> io::Result<()> {
        let calls = mounts.iter().map(call).collect::<io::Result<Vec<_>>>()?;
        self.namespaces.run(move || calls.iter().try_for_each(MountCall::make)).map(|()| unlock_work(mounts))
    }

    /// Makes those of the mounts that can be made. [`Self::is_mounted`] tells which.
    pub fn attempt(&self, mounts: &[Mount]) -> io::Result<()> {
        let calls: Vec<_> = mounts.iter().flat_map(call).collect();
        self.namespaces.run(move || {
            calls.iter().for_each(|call| drop(call.make()));
            Ok(())
        })?;
        unlock_work(mounts);
        Ok(())
    }

    pub fn is_mounted(&self, path: &Path) -> bool {
        is_mount_point(&self.reach(path))
    }

    /// The path by which the host opens `path` as it is among these mounts. An absolute link on the way leads back out.
    pub fn reach(&self, path: &Path) -> PathBuf {
        let root = PathBuf::from(format!("/proc/{}/fd/{}", std::process::id(), self.root.as_raw_fd()));
        root.join(path.strip_prefix("/").unwrap_or(path))
    }

    /// Makes `command` start in `dir` among these mounts, with the user's rights.
    pub fn enter(&self, command: &mut Command, dir: &Path) -> io::Result<()> {
        self.namespaces.enter(command, dir)
    }
}

/// In one of an overlay's lower folders, hides what those below it have at the same path.
pub fn make_whiteout(path: &Path) -> io::Result<()> {
    Ok(rustix::fs::mknodat(CWD, path, rustix::fs::FileType::CharacterDevice, rustix::fs::Mode::empty(), 0)?)
}

/// The kernel makes work files that nobody may open, which would stop the user's `du`, backups and `rm -r`.
fn unlock_work(mounts: &[Mount]) {
    for mount in mounts {
        let Mount::Overlay { scratch, .. } = mount else { continue };
        for mut path in fs::read_dir(scratch.join("work")).into_iter().flatten().flatten().map(|entry| entry.path()) {
            for name in ["work", "incompat", "volatile", "dirty"] {
                path.push(name);
                let _ = system::set_folder_mode(&path, 0o700);
            }
        }
    }
}

fn call(mount: &Mount) -> io::Result<MountCall> {
    match mount {
        Mount::Overlay { lower, scratch, at } => {
            let (upper, works) = (scratch.join("upper"), scratch.join("work"));
            [&upper, &works].into_iter().try_for_each(fs::create_dir_all)?;
            // A volatile overlay never waits for the disk, and in return its work folder serves only once.
            let work = tempfile::tempdir_in(works)?.keep();
            let lower = lower.iter().map(|folder| escaped(folder)).collect::<Vec<_>>().join(&b':');
            let (upper, work) = (escaped(&upper), escaped(&work));
            let options: [&[u8]; _] =
                [b"userxattr,volatile,lowerdir=", &lower, b",upperdir=", &upper, b",workdir=", &work];
            MountCall::overlay(at, options.concat())
        }
        Mount::Bind { from, at } => MountCall::bind(from, at, false),
        Mount::ReadOnly { from, at } => MountCall::bind(from, at, true),
        Mount::Cover { at } => MountCall::cover(at),
        Mount::Remove { at } => MountCall::remove(at),
    }
}

fn escaped(path: &Path) -> Vec<u8> {
    let escape = |byte: &u8| b",:\\".contains(byte).then_some(b'\\').into_iter().chain([*byte]);
    system::bytes_of(path).iter().flat_map(escape).collect()
}

/// Whether an overlay can keep its writes in `folder`, which is made if it is missing. That needs Linux 5.11, and a
/// file system that is neither an overlay itself nor on the network. The first call for a folder blocks.
pub fn has_overlays(folder: &Path) -> bool {
    static KNOWN: Mutex<BTreeMap<PathBuf, bool>> = Mutex::new(BTreeMap::new());
    *KNOWN.lock().entry(folder.to_owned()).or_insert_with(|| try_overlay(folder).is_ok())
}

fn try_overlay(folder: &Path) -> io::Result<()> {
    system::create_private(folder)?;
    let trial = tempfile::Builder::new().prefix(".overlay-").tempdir_in(folder)?;
    let (lower, scratch) = (trial.path().join("lower"), trial.path().join("scratch"));
    fs::create_dir(&lower)?;
    // Without extended attributes an overlay mounts, and then brings deleted files back.
    setxattr(&lower, "user.banyan", b"", XattrFlags::empty())?;
    let mounted = Mounts::new()?.add(&[Mount::Overlay { lower: vec![lower.clone()], scratch, at: lower }]);
    crate::files::remove_folder(trial.path())?;
    mounted
}
