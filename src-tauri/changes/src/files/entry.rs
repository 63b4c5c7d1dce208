//! What one path holds, and how that changes.

use std::path::PathBuf;

pub(crate) type Hash = [u8; 32];

pub(crate) const SYMLINK: u32 = 0o120_000;

/// A file or a symlink. Its bytes are in the store under `hash`, if it is `kept`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Entry {
    pub hash: Hash,
    /// The permission bits, or [`SYMLINK`].
    pub mode: u32,
    pub size: u64,
    /// False for a file that is unreadable, denied to Read, or too large for a scan. Its hash is then of its size and time.
    pub kept: bool,
}

impl Entry {
    pub fn of(bytes: &[u8], mode: u32) -> Self {
        Self { hash: blake3::hash(bytes).into(), mode, size: bytes.len() as u64, kept: true }
    }

    pub fn is_symlink(&self) -> bool {
        self.mode == SYMLINK
    }
}

/// `path` is relative to a root, or absolute when it lies outside.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Change {
    pub path: PathBuf,
    pub before: Option<Entry>,
    pub after: Option<Entry>,
}

impl Change {
    pub fn reversed(&self) -> Self {
        Self { path: self.path.clone(), before: self.after, after: self.before }
    }
}
