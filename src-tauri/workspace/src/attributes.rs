//! A file's owner and extended attributes, which replacing the file would drop. Windows has neither here.

use std::{
    fs::{File, Metadata},
    path::Path,
};

#[derive(Debug, Default)]
pub struct Attributes {
    /// The user and the group.
    pub owner: Option<(u32, u32)>,
    /// Names and values.
    pub extended: Vec<(Vec<u8>, Vec<u8>)>,
}

#[cfg(unix)]
impl Attributes {
    /// What this user may not read is left out.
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
        let names = sized(&|buffer| listxattr(path, buffer)).unwrap_or_default();
        let names = names.split(|byte| *byte == 0).filter(|name| !name.is_empty());
        let extended = names.filter_map(|name| Some((name.to_vec(), sized(&|buffer| getxattr(path, name, buffer))?)));
        Self { owner: Some((metadata.uid(), metadata.gid())), extended: extended.collect() }
    }

    /// Whether a new file of this user would have the same attributes.
    pub fn is_ordinary(&self) -> bool {
        use rustix::process::{getegid, geteuid};
        self.extended.is_empty() && self.owner.is_none_or(|owner| owner == (geteuid().as_raw(), getegid().as_raw()))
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

    pub fn apply(&self, _: &File) {}
}
