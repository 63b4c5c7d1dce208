//! One mount, prepared so that making it allocates nothing.

use super::{c_path, check};
use std::{
    ffi::{CStr, CString},
    io,
    path::Path,
    ptr::null,
};

pub(crate) struct MountCall {
    at: CString,
    action: Action,
}

enum Action {
    Overlay { options: CString },
    Bind { from: CString, read_only: bool },
    Cover,
    Remove,
}

impl MountCall {
    pub fn overlay(at: &Path, options: Vec<u8>) -> io::Result<Self> {
        Ok(Self { at: c_path(at)?, action: Action::Overlay { options: CString::new(options)? } })
    }

    pub fn bind(from: &Path, at: &Path, read_only: bool) -> io::Result<Self> {
        Ok(Self { at: c_path(at)?, action: Action::Bind { from: c_path(from)?, read_only } })
    }

    pub fn cover(at: &Path) -> io::Result<Self> {
        Ok(Self { at: c_path(at)?, action: Action::Cover })
    }

    pub fn remove(at: &Path) -> io::Result<Self> {
        Ok(Self { at: c_path(at)?, action: Action::Remove })
    }

    pub fn make(&self) -> io::Result<()> {
        match &self.action {
            Action::Overlay { options } => self.mount(c"overlay", 0, options),
            Action::Cover => self.mount(c"tmpfs", libc::MS_RDONLY, c"mode=0"),
            Action::Bind { from, read_only } => {
                let flags = libc::MS_BIND | libc::MS_REC;
                // SAFETY: The strings outlive the call.
                check(unsafe { libc::mount(from.as_ptr(), self.at.as_ptr(), null(), flags, null()) })?;
                if *read_only { self.make_read_only() } else { Ok(()) }
            }
            // SAFETY: The string outlives the call.
            Action::Remove => {
                check(unsafe { libc::umount2(self.at.as_ptr(), libc::MNT_DETACH | libc::UMOUNT_NOFOLLOW) }).map(drop)
            }
        }
    }

    fn mount(&self, kind: &CStr, flags: libc::c_ulong, options: &CStr) -> io::Result<()> {
        let (kind, flags) = (kind.as_ptr(), flags | libc::MS_NOSUID | libc::MS_NODEV);
        // SAFETY: The strings outlive the call.
        check(unsafe { libc::mount(kind, self.at.as_ptr(), kind, flags, options.as_ptr().cast()) }).map(drop)
    }

    /// A device on such a mount cannot be opened at all, which is how a file is hidden.
    fn make_read_only(&self) -> io::Result<()> {
        // SAFETY: The structure is plain numbers, and it and the string outlive the call.
        check(unsafe {
            let mut attributes: libc::mount_attr = std::mem::zeroed();
            attributes.attr_set = libc::MOUNT_ATTR_RDONLY | libc::MOUNT_ATTR_NODEV;
            let (at, size) = (self.at.as_ptr(), size_of_val(&attributes));
            libc::syscall(libc::SYS_mount_setattr, libc::AT_FDCWD, at, libc::AT_RECURSIVE, &attributes, size)
        })
        .map(drop)
    }
}
