//! A file's owner and extended attributes, which replacing the file would drop. Windows has neither here.

use std::{
    fs::{File, Metadata},
    path::Path,
};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Attributes {
    /// The user and the group.
    pub owner: Option<(u32, u32)>,
    /// Names and values, sorted.
    pub extended: Vec<(Vec<u8>, Vec<u8>)>,
}

#[cfg(unix)]
impl Attributes {
    /// What this user may not read is left out. Of a symlink, only the owner counts.
    pub fn of(path: &Path, metadata: &Metadata) -> Self {
        use rustix::fs::{getxattr, listxattr};
        use std::os::unix::fs::MetadataExt;

        // Nearly all attributes fit into the first buffer size, and the second is Linux's limit.
        let sized = |read: &dyn Fn(&mut [u8]) -> rustix::io::Result<usize>| {
            [256, 64 << 10].into_iter().find_map(|size| {
                let mut buffer = vec![0; size];
                let length = read(&mut buffer).ok()?;
                buffer.truncate(length);
                Some(buffer)
            })
        };
        let names = if metadata.is_symlink() { None } else { sized(&|buffer| listxattr(path, buffer)) };
        let names = names.unwrap_or_default();
        let names = names.split(|byte| *byte == 0).filter(|name| !name.is_empty());
        let extended = names.filter_map(|name| Some((name.to_vec(), sized(&|buffer| getxattr(path, name, buffer))?)));
        let mut extended = Vec::from_iter(extended);
        extended.sort();
        Self { owner: Some((metadata.uid(), metadata.gid())), extended }
    }

    /// Those of a new file of this user.
    pub fn ordinary() -> Self {
        use rustix::process::{getegid, geteuid};
        Self { owner: Some((geteuid().as_raw(), getegid().as_raw())), extended: Vec::new() }
    }

    pub fn is_ordinary(&self) -> bool {
        self.extended.is_empty() && (self.owner.is_none() || *self == Self::ordinary())
    }

    /// Only root may change another user's file, or give one away.
    pub fn may_replace(&self, current: &Self) -> bool {
        let user = rustix::process::geteuid();
        user.is_root() || [self.owner, current.owner].iter().flatten().all(|(owner, _)| *owner == user.as_raw())
    }

    /// Puts these in the place of the `current` ones, as far as this user may. A symlink is not followed.
    pub fn replace(&self, path: &Path, current: &Self) {
        use rustix::fs::{XattrFlags, lremovexattr, lsetxattr};
        use std::os::unix::fs::lchown;

        if let Some((user, group)) = self.owner.filter(|_| self.owner != current.owner) {
            let _ = lchown(path, Some(user), Some(group)).or_else(|_| lchown(path, None, Some(group)));
        }
        for (name, _) in current.extended.iter().filter(|(name, _)| self.extended.iter().all(|own| own.0 != *name)) {
            let _ = lremovexattr(path, &name[..]);
        }
        for (name, value) in &self.extended {
            let _ = lsetxattr(path, &name[..], value, XattrFlags::empty());
        }
    }

    /// Sets those of the attributes that this user may set.
    pub fn apply(&self, file: &File) {
        use rustix::fs::{XattrFlags, fsetxattr};
        use std::os::unix::fs::fchown;

        if let Some((user, group)) = self.owner {
            let _ = fchown(file, Some(user), Some(group)).or_else(|_| fchown(file, None, Some(group)));
        }
        for (name, value) in &self.extended {
            let _ = fsetxattr(file, &name[..], value, XattrFlags::empty());
        }
    }
}

#[cfg(not(unix))]
impl Attributes {
    pub fn of(_: &Path, _: &Metadata) -> Self {
        Self::default()
    }

    pub fn is_ordinary(&self) -> bool {
        true
    }

    pub fn ordinary() -> Self {
        Self::default()
    }

    pub fn may_replace(&self, _: &Self) -> bool {
        true
    }

    pub fn replace(&self, _: &Path, _: &Self) {}

    pub fn apply(&self, _: &File) {}
}
