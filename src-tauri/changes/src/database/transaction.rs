//! One transaction. A statement costs two switches of thread, so rows that come in numbers are written and read in batches.

use super::{
    connection::{Batch, Connection, MAX_BATCH_ROWS},
    values::{FromSql, ToSql},
};
use crate::{
    data_folder::DataFolder,
    error::Result,
    files::{
        Hash,
        disk::{self, MAX_CHUNK_BYTES},
    },
};
use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    path::Path,
};

/// New blobs are written once this much is waiting.
const MAX_UNWRITTEN_BYTES: usize = 1 << 20;
/// The free space is looked at whenever a transaction has added this much more.
const ROOM_CHECK_BYTES: u64 = 256 << 10;
/// This room covers the pages that SQLite has not written yet, and lets the journal say what happened.
const SPARE_BYTES: u64 = 4 << 20;

/// The bytes of small files and of chunks, by hash.
type Blobs = BTreeMap<Hash, Vec<u8>>;

/// The database within a transaction, which is rolled back unless it is committed.
pub(crate) struct Db<'a> {
    pub data: &'a DataFolder,
    home: &'a Path,
    connection: &'a Connection,
    is_committed: bool,
    queued: RefCell<(&'static str, Batch)>,
    /// New blobs, and their size.
    unwritten: RefCell<(Blobs, usize)>,
    prefetched: RefCell<Blobs>,
    /// The bytes of content that it has added.
    pub(super) added: Cell<u64>,
}

impl<'a> Db<'a> {
    pub(super) fn begin(connection: &'a Connection, data: &'a DataFolder, home: &'a Path) -> Result<Self> {
        connection.query::<()>("BEGIN IMMEDIATE", ())?;
        let (is_committed, queued, unwritten, prefetched, added) = Default::default();
        Ok(Self { data, home, connection, is_committed, queued, unwritten, prefetched, added })
    }

    pub(super) fn commit(&mut self) -> Result<()> {
        self.write_blobs()?;
        self.run("COMMIT", ()).map(|_| self.is_committed = true)
    }

    /// Gives the number of rows that it changed.
    pub fn run(&self, statement: &str, values: impl ToSql) -> Result<usize> {
        self.flush()?;
        Ok(self.connection.query::<()>(statement, values)?.1)
    }

    pub fn rows<T: FromSql>(&self, statement: &str, values: impl ToSql) -> Result<Vec<T>> {
        self.flush()?;
        Ok(self.connection.query(statement, values)?.0)
    }

    pub fn row<T: FromSql>(&self, statement: &str, values: impl ToSql) -> Result<Option<T>> {
        Ok(self.rows(statement, values)?.into_iter().next())
    }

    /// For a statement that says `VALUES ..` in place of the `keys`.
    pub fn rows_for<T: FromSql>(&self, statement: &str, keys: &[impl ToSql]) -> Result<Vec<T>> {
        self.flush()?;
        let mut rows = Vec::new();
        for keys in keys.chunks(MAX_BATCH_ROWS) {
            let mut batch = Batch::default();
            keys.iter().for_each(|key| batch.add(key));
            rows.extend(self.connection.query_batch::<T>(statement, batch)?);
        }
        Ok(rows)
    }

    /// For a write that says `VALUES ..` in place of its rows. Those queued in succession are written together, before
    /// any other statement runs.
    pub fn queue(&self, statement: &'static str, row: impl ToSql) -> Result<()> {
        if self.queued.borrow().0 != statement || self.queued.borrow().1.rows == MAX_BATCH_ROWS {
            self.flush()?;
        }
        let mut queued = self.queued.borrow_mut();
        queued.0 = statement;
        queued.1.add(row);
        Ok(())
    }

    /// Rows that fail stay queued, so the transaction cannot be committed without them.
    fn flush(&self) -> Result<()> {
        let mut queued = self.queued.borrow_mut();
        self.connection.query_batch::<()>(queued.0, queued.1.clone()).map(|_| queued.1 = Batch::default())
    }

    pub fn put_blob(&self, hash: Hash, bytes: Vec<u8>) -> Result<()> {
        self.prefetched.borrow_mut().remove(&hash);
        let is_full = {
            let (blobs, size) = &mut *self.unwritten.borrow_mut();
            *size += bytes.len();
            blobs.insert(hash, bytes);
            blobs.len() >= MAX_BATCH_ROWS || *size >= MAX_UNWRITTEN_BYTES
        };
        if is_full { self.write_blobs() } else { Ok(()) }
    }

    /// A stored blob is compared, so that good bytes are never given up for damaged ones.
    fn write_blobs(&self) -> Result<()> {
        let mut unwritten = self.unwritten.borrow_mut();
        let (stored, before) = (self.stored_blobs(&Vec::from_iter(unwritten.0.keys()))?, self.added.get());
        let mut batch = Batch::default();
        for (hash, bytes) in unwritten.0.iter().filter(|(hash, bytes)| stored.get(*hash) != Some(bytes)) {
            let compressed = lz4_flex::block::compress(bytes);
            let size = (compressed.len() < bytes.len()).then_some(bytes.len() as i64);
            let data = if size.is_some() { &compressed } else { bytes };
            self.added.set(self.added.get() + data.len() as u64);
            batch.add((hash, &data[..], size));
        }
        if before / ROOM_CHECK_BYTES != self.added.get() / ROOM_CHECK_BYTES {
            // What is in the log is copied into the database later, which takes the same room again.
            disk::expect_room(self.home, self.added.get() + SPARE_BYTES)?;
        }
        self.connection
            .query_batch::<()>("INSERT OR REPLACE INTO blobs VALUES ..", batch)
            .map(|_| *unwritten = Default::default())
    }

    fn stored_blobs(&self, hashes: &[&Hash]) -> Result<Blobs> {
        let decompress = |(hash, data, size): (Hash, Vec<u8>, Option<i64>)| match size {
            Some(size) => Some((hash, lz4_flex::block::decompress(&data, MAX_CHUNK_BYTES.min(size as usize)).ok()?)),
            None => Some((hash, data)),
        };
        let stored = self.rows_for("SELECT hash, data, size FROM blobs WHERE hash IN (VALUES ..)", hashes)?;
        Ok(stored.into_iter().filter_map(decompress).collect())
    }

    /// Those that exist. They are not checked against their hashes.
    pub fn blobs(&self, hashes: &[Hash]) -> Result<Blobs> {
        let (unwritten, prefetched) = (self.unwritten.borrow(), self.prefetched.borrow());
        let in_memory = |hash: &Hash| Some((*hash, unwritten.0.get(hash).or(prefetched.get(hash))?.clone()));
        let mut blobs = Blobs::from_iter(hashes.iter().filter_map(in_memory));
        let missing = Vec::from_iter(hashes.iter().filter(|hash| !blobs.contains_key(*hash)));
        blobs.extend(self.stored_blobs(&missing)?);
        Ok(blobs)
    }

    /// Holds these blobs in memory until the next call. A failure comes again when one is read.
    pub fn prefetch(&self, hashes: &[Hash]) {
        self.prefetched.replace(self.blobs(hashes).unwrap_or_default());
    }
}

impl Drop for Db<'_> {
    fn drop(&mut self) {
        if !self.is_committed {
            // After some failures SQLite has rolled back already.
            let _ = self.connection.script("ROLLBACK");
        }
    }
}
