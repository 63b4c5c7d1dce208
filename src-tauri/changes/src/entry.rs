//! What one path holds, and how that changes.

use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ToSql, ToSqlOutput, ValueRef};
use std::path::PathBuf;

pub(crate) const SYMLINK: u32 = 0o120_000;

/// A file or a symlink. Its bytes are in the store under `hash`, if it is `kept`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Entry {
    pub hash: [u8; 32],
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

impl ToSql for Entry {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        let fields: [&[u8]; 4] = [&self.hash, &self.mode.to_le_bytes(), &self.size.to_le_bytes(), &[self.kept.into()]];
        Ok(fields.concat().into())
    }
}

impl FromSql for Entry {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        let parse = |bytes: &[u8]| {
            let (hash, bytes) = bytes.split_first_chunk()?;
            let (mode, bytes) = bytes.split_first_chunk()?;
            let (size, kept) = bytes.split_first_chunk()?;
            let (mode, size) = (u32::from_le_bytes(*mode), u64::from_le_bytes(*size));
            Some(Self { hash: *hash, mode, size, kept: kept == [1] })
        };
        parse(value.as_blob()?).ok_or(FromSqlError::InvalidType)
    }
}
