//! Rust values as SQL values. A tuple or a change stands for several in a row, and a path is its raw bytes.

use crate::files::{
    Change, Entry, Hash, Node, NodeChange,
    disk::{bytes_of, path_of},
};
use banyan_protocol::{RunId, SessionId};
use banyan_workspace::attributes::Attributes;
use serde::Serialize;
use sqlx::{
    Arguments, Row as _, ValueRef,
    sqlite::{SqliteArguments, SqliteRow},
};
use std::path::{Path, PathBuf};

pub(crate) trait ToSql {
    fn bind(&self, arguments: &mut SqliteArguments);
}

pub(crate) trait FromSql: Sized {
    fn from_row(row: &mut Row) -> sqlx::Result<Self>;
}

/// A row that is read from left to right.
pub(crate) struct Row<'a> {
    row: &'a SqliteRow,
    column: usize,
}

impl<'a> Row<'a> {
    pub fn new(row: &'a SqliteRow) -> Self {
        Self { row, column: 0 }
    }

    pub fn read<T: FromSql>(&mut self) -> sqlx::Result<T> {
        T::from_row(self)
    }

    fn decode<T: sqlx::Decode<'a, sqlx::Sqlite>>(&mut self) -> sqlx::Result<T> {
        self.column += 1;
        self.row.try_get_unchecked(self.column - 1)
    }
}

/// A list as one value, for `json_each`.
pub(crate) fn json(items: impl IntoIterator<Item: Serialize>) -> String {
    serde_json::to_string(&Vec::from_iter(items)).unwrap_or_default()
}

macro_rules! to_sql {
    ($($type:ty: |$value:ident| $encoded:expr,)*) => {$(
        impl ToSql for $type {
            fn bind(&self, arguments: &mut SqliteArguments) {
                let $value = self;
                // Encoding a number, text or bytes cannot fail.
                let _ = arguments.add($encoded);
            }
        }
    )*};
}

to_sql! {
    bool: |value| *value,
    i64: |value| *value,
    u32: |value| *value,
    u64: |value| *value as i64,
    str: |text| text,
    String: |text| text.as_str(),
    RunId: |id| id.as_str(),
    SessionId: |id| id.as_str(),
    [u8]: |bytes| bytes,
    Hash: |hash| &hash[..],
    Path: |path| bytes_of(path).into_owned(),
    PathBuf: |path| bytes_of(path).into_owned(),
    Entry: |it| [&it.hash[..], &it.mode.to_le_bytes(), &it.size.to_le_bytes(), &[it.kept.into()]].concat(),
    Node: |it| serde_json::json!([it.folder_mode, it.attributes.owner, it.attributes.extended]).to_string(),
}

macro_rules! from_sql {
    ($($type:ty: |$row:ident| $decoded:expr,)*) => {$(
        impl FromSql for $type {
            fn from_row($row: &mut Row) -> sqlx::Result<Self> {
                $decoded
            }
        }
    )*};
}

from_sql! {
    bool: |row| row.decode(),
    i64: |row| row.decode(),
    u32: |row| row.decode(),
    String: |row| row.decode(),
    Vec<u8>: |row| row.decode(),
    Hash: |row| row.decode(),
    RunId: |row| row.decode::<&str>().map(Self::from),
    PathBuf: |row| row.decode().map(path_of),
    Entry: |row| parse_entry(row.decode()?).ok_or_else(|| sqlx::Error::Decode("an entry is too short".into())),
    Change: |row| Ok(Self { path: row.read()?, before: row.read()?, after: row.read()? }),
    Node: |row| parse_node(row.decode()?).map_err(|error| sqlx::Error::Decode(error.into())),
    NodeChange: |row| Ok(Self { path: row.read()?, before: row.read()?, after: row.read()? }),
}

fn parse_entry(bytes: &[u8]) -> Option<Entry> {
    let (hash, bytes) = bytes.split_first_chunk()?;
    let (mode, bytes) = bytes.split_first_chunk()?;
    let (size, kept) = bytes.split_first_chunk()?;
    Some(Entry { hash: *hash, mode: u32::from_le_bytes(*mode), size: u64::from_le_bytes(*size), kept: kept == [1] })
}

fn parse_node(json: &str) -> serde_json::Result<Node> {
    let (folder_mode, owner, extended) = serde_json::from_str(json)?;
    Ok(Node { folder_mode, attributes: Attributes { owner, extended } })
}

impl ToSql for NodeChange {
    fn bind(&self, arguments: &mut SqliteArguments) {
        (&self.path, &self.before, &self.after).bind(arguments);
    }
}

impl ToSql for Change {
    fn bind(&self, arguments: &mut SqliteArguments) {
        (&self.path, self.before, self.after).bind(arguments);
    }
}

impl<T: ToSql + ?Sized> ToSql for &T {
    fn bind(&self, arguments: &mut SqliteArguments) {
        T::bind(self, arguments);
    }
}

impl<T: ToSql> ToSql for Option<T> {
    fn bind(&self, arguments: &mut SqliteArguments) {
        match self {
            Some(value) => value.bind(arguments),
            None => drop(arguments.add(None::<i64>)),
        }
    }
}

impl<T: FromSql> FromSql for Option<T> {
    fn from_row(row: &mut Row) -> sqlx::Result<Self> {
        if !row.row.try_get_raw(row.column)?.is_null() {
            return row.read().map(Some);
        }
        row.column += 1;
        Ok(None)
    }
}

macro_rules! tuples {
    ($(($($index:tt $type:ident),*))*) => {$(
        impl<$($type: ToSql),*> ToSql for ($($type,)*) {
            fn bind(&self, _arguments: &mut SqliteArguments) {
                $(self.$index.bind(_arguments);)*
            }
        }

        impl<$($type: FromSql),*> FromSql for ($($type,)*) {
            fn from_row(_row: &mut Row) -> sqlx::Result<Self> {
                Ok(($(_row.read::<$type>()?,)*))
            }
        }
    )*};
}

tuples! {
    ()
    (0 A, 1 B)
    (0 A, 1 B, 2 C)
    (0 A, 1 B, 2 C, 3 D)
    (0 A, 1 B, 2 C, 3 D, 4 E)
    (0 A, 1 B, 2 C, 3 D, 4 E, 5 F)
    (0 A, 1 B, 2 C, 3 D, 4 E, 5 F, 6 G)
}
