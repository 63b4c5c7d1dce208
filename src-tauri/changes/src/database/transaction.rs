//! One transaction. Each call of the driver costs two switches of thread, so writes wait and go with the next read or
//! the commit, and rows that come in numbers are read in batches.

use super::{
    connection::{Connection, MAX_BATCH_ROWS, Script},
    values::{FromSql, ToSql},
};
use crate::{
    data_folder::DataFolder,
    error::{Result, refuse},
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
    queued: RefCell<Script>,
    /// Why queued writes failed. Nothing runs after that, even if the caller passed over the error.
    failure: RefCell<Option<String>>,
    /// New blobs, and their size.
    unwritten: RefCell<(Blobs, usize)>,
    prefetched: RefCell<Blobs>,
    /// The bytes of content that it has added.
    pub(super) added: Cell<u64>,
}

impl<'a> Db<'a> {
    /// The database is locked when the first statement is sent.
    pub(super) fn begin(connection: &'a Connection, data: &'a DataFolder, home: &'a Path) -> Self {
        let (is_committed, queued, failure, unwritten, prefetched, added) = Default::default();
        let db = Self { data, home, connection, is_committed, queued, failure, unwritten, prefetched, added };
        db.queued.borrow_mut().add("BEGIN IMMEDIATE", ());
        db
    }

    pub(super) fn commit(&mut self) -> Result<()> {
        self.write_blobs(true)?;
        self.count("COMMIT", ()).map(|_| self.is_committed = true)
    }

    /// Queues a write. A later call may be the one that reports its failure.
    pub fn run(&self, statement: &str, values: impl ToSql) -> Result<()> {
        if has_numbered_parameters(statement) {
            return self.count(statement, values).map(drop);
        }
        self.queued.borrow_mut().add(statement, values);
        self.flush_if_full()
    }

    /// As [`Self::run`], for a statement that says `VALUES ..` in place of its rows. Rows in succession go together.
    pub fn queue(&self, statement: &str, row: impl ToSql) -> Result<()> {
        self.queued.borrow_mut().add_row(statement, row);
        self.flush_if_full()
    }

    /// Writes at once, and gives the number of rows that were changed.
    pub fn count(&self, statement: &str, values: impl ToSql) -> Result<usize> {
        Ok(self.query::<()>(statement, values)?.1)
    }

    pub fn rows<T: FromSql>(&self, statement: &str, values: impl ToSql) -> Result<Vec<T>> {
        Ok(self.query(statement, values)?.0)
    }

    pub fn row<T: FromSql>(&self, statement: &str, values: impl ToSql) -> Result<Option<T>> {
        Ok(self.rows(statement, values)?.into_iter().next())
    }

    /// For a statement that says `VALUES ..` in place of the `keys`.
    pub fn rows_for<T: FromSql>(&self, statement: &str, keys: &[impl ToSql]) -> Result<Vec<T>> {
        let mut rows = Vec::new();
        for keys in keys.chunks(MAX_BATCH_ROWS) {
            rows.extend(self.send::<T>(|script| keys.iter().for_each(|key| script.add_row(statement, key)))?.0);
        }
        Ok(rows)
    }

    fn query<T: FromSql>(&self, statement: &str, values: impl ToSql) -> Result<(Vec<T>, usize)> {
        if has_numbered_parameters(statement) && self.queued.borrow().has_values() {
            self.flush()?;
        }
        self.send(|script| script.add(statement, values))
    }

    fn flush_if_full(&self) -> Result<()> {
        if self.queued.borrow().size >= MAX_BATCH_ROWS { self.flush() } else { Ok(()) }
    }

    pub(super) fn flush(&self) -> Result<()> {
        self.send::<()>(|_| {}).map(drop)
    }

    /// Sends what is queued, and what `add` puts after it.
    fn send<T: FromSql>(&self, add: impl FnOnce(&mut Script)) -> Result<(Vec<T>, usize)> {
        if let Some(cause) = &*self.failure.borrow() {
            return refuse(cause);
        }
        let mut script = self.queued.take();
        let had_queued = script.size > 0;
        add(&mut script);
        self.connection
            .send(script)
            .inspect_err(|error| *self.failure.borrow_mut() = had_queued.then(|| error.to_string()))
    }

    pub fn put_blob(&self, hash: Hash, bytes: Vec<u8>) -> Result<()> {
        self.prefetched.borrow_mut().remove(&hash);
        let is_full = {
            let (blobs, size) = &mut *self.unwritten.borrow_mut();
            *size += bytes.len();
            blobs.insert(hash, bytes);
            blobs.len() >= MAX_BATCH_ROWS || *size >= MAX_UNWRITTEN_BYTES
        };
        if is_full { self.write_blobs(false) } else { Ok(()) }
    }

    /// A stored blob is compared, so that good bytes are never given up for damaged ones.
    fn write_blobs(&self, is_last: bool) -> Result<()> {
        let save = "INSERT INTO blobs VALUES .. ON CONFLICT DO UPDATE SET data = excluded.data, size = excluded.size
                    WHERE (data, size) IS NOT (excluded.data, excluded.size)";
        let (mut unwritten, before) = (self.unwritten.borrow_mut(), self.added.get());
        // Known bytes must not count toward the room that is needed. A few cannot matter, and are not worth a query.
        let are_few = is_last && before + (unwritten.1 as u64) < ROOM_CHECK_BYTES;
        let stored = if are_few { Blobs::new() } else { self.stored_blobs(&Vec::from_iter(unwritten.0.keys()))? };
        let mut rows = Vec::new();
        for (hash, bytes) in unwritten.0.iter().filter(|(hash, bytes)| stored.get(*hash) != Some(bytes)) {
            let compressed = lz4_flex::block::compress(bytes);
            let size = (compressed.len() < bytes.len()).then_some(bytes.len() as i64);
            let data = if size.is_some() { compressed } else { bytes.clone() };
            self.added.set(self.added.get() + data.len() as u64);
            rows.push((*hash, data, size));
        }
        if before / ROOM_CHECK_BYTES != self.added.get() / ROOM_CHECK_BYTES {
            // What is in the log is copied into the database later, which takes the same room again.
            disk::expect_room(self.home, self.added.get() + SPARE_BYTES)?;
        }
        *unwritten = Default::default();
        rows.iter().try_for_each(|(hash, data, size)| self.queue(save, (hash, &data[..], size)))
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

/// The driver counts a number such as `?1` from the first value of the whole script.
fn has_numbered_parameters(statement: &str) -> bool {
    statement.split('?').skip(1).any(|rest| rest.starts_with(|letter: char| letter.is_ascii_digit()))
}

impl Drop for Db<'_> {
    fn drop(&mut self) {
        if !self.is_committed {
            // After some failures SQLite has rolled back already.
            let _ = self.connection.run("ROLLBACK");
        }
    }
}
