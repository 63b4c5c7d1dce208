//! The calls to Linux that the standard library lacks. All of this crate's unsafe code for Linux is in here.
//!
//! Much of it runs between `fork` and `exec`, where another thread may have held the allocator's lock. Such code only
//! makes system calls, on values that were prepared beforehand.
#![allow(unsafe_code)]

mod child;
mod descriptors;
mod filter;
mod holder;
mod listener;
mod mount;
mod namespaces;

pub(crate) use child::{give_up_rights, listen_inside};
pub(crate) use holder::{Holder, bubblewrap};
pub(crate) use listener::{can_listen, listen};
pub(crate) use mount::MountCall;
pub(crate) use namespaces::Namespaces;

use std::{ffi::CString, io, os::unix::ffi::OsStrExt, path::Path};

fn check(result: impl Into<i64>) -> io::Result<i32> {
    match result.into() {
        ..0 => Err(io::Error::last_os_error()),
        value => Ok(value as i32),
    }
}

fn c_path(path: &Path) -> io::Result<CString> {
    Ok(CString::new(path.as_os_str().as_bytes())?)
}
