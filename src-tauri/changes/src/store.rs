//! The snapshot store: one SQLite file in Banyan's data folder, shared by all its processes.

use crate::{
    Denials,
    copy::Registry,
    entry::Entry,
    error::{At, Result, refuse},
    tree::Index,
};
use banyan_workspace::{Environment, system};
use parking_lot::Mutex;
use rusqlite::{Connection, OptionalExtension, Params, Row, TransactionBehavior};
use std::{
    cell::RefCell,
    collections::{HashMap, HashSet},
    fs::File,
    path::{Path, PathBuf},
    time::Duration,
};

pub struct Store {
    pub(crate) folder: PathBuf,
    pub(crate) environment: Environment,
    state: Mutex<(Connection, Indexes)>,
    /// Repositories whose tracked files this process has listed.
    pub(crate) listed: Mutex<HashSet<PathBuf>>,
    /// Roots past a limit, which are not walked again.
    pub(crate) oversized: Mutex<HashMap<PathBuf, &'static str>>,
    /// The latest rules for each root.
    pub(crate) denials: Mutex<HashMap<PathBuf, Denials>>,
    pub(crate) mounted: Registry,
}

type Indexes = RefCell<HashMap<PathBuf, Index>>;

/// The store within one transaction.
pub(crate) struct Db<'a> {
    connection: &'a Connection,
    pub indexes: &'a Indexes,
    pub store: &'a Store,
}

impl Store {
    /// Also completes whatever a crashed process left half done.
    pub fn open(folder: &Path, environment: Environment) -> Result<Self> {
        system::create_private(folder).at(folder)?;
        let folder = system::canonical(folder).at(folder)?;
        let opening = lock(&folder.join("open.lock"))?;
        let connection = Connection::open(folder.join("snapshots.db"))?;
        connection.busy_timeout(Duration::from_secs(300))?;
        connection.set_prepared_statement_cache_capacity(64);
        // Larger pages store whole files with fewer writes and less waste. An existing store keeps its own size.
        connection.execute_batch(
            "PRAGMA page_size = 16384; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL;
             PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON; PRAGMA journal_size_limit = 8388608;",
        )?;
        match connection.pragma_query_value(None, "user_version", |row| row.get(0))? {
            0 => connection.execute_batch(concat!("BEGIN IMMEDIATE;", include_str!("schema.sql"), "COMMIT;"))?,
            // The new number also keeps out a Banyan that would take an unmounted copy's files for deleted.
            1 => connection.execute_batch(
                "BEGIN IMMEDIATE; ALTER TABLE copies ADD messages TEXT NOT NULL DEFAULT ''; PRAGMA user_version = 2; COMMIT;",
            )?,
            2 => {}
            _ => return refuse(format!("the snapshots in {} were made by a newer Banyan", folder.display())),
        }
        drop(opening);
        let state = Mutex::new((connection, Indexes::default()));
        let (listed, oversized, denials, mounted) = Default::default();
        let store = Self { folder, environment, state, listed, oversized, denials, mounted };
        if Self::needs_recovery(&store.folder) {
            drop(store.writer()?);
        }
        store.finish_abandoned_steps()?;
        store.resume_emptying_trash();
        Ok(store)
    }

    pub(crate) fn with<T>(&self, work: impl FnOnce(&Db) -> Result<T>) -> Result<T> {
        let (connection, indexes) = &mut *self.state.lock();
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let outcome = work(&Db { connection: &transaction, indexes, store: self }).and_then(|value| {
            transaction.commit()?;
            Ok(value)
        });
        if outcome.is_err() {
            indexes.borrow_mut().clear();
        }
        outcome
    }

    /// Runs statements that cannot be part of a transaction, reading all the rows that they yield.
    pub(crate) fn maintain(&self, statement: &str) -> Result<()> {
        let (connection, _) = &*self.state.lock();
        let mut statement = connection.prepare(statement)?;
        let mut rows = statement.query([])?;
        while rows.next()?.is_some() {}
        Ok(())
    }
}

/// Waits for other processes. The lock ends with the file.
pub(crate) fn lock(path: &Path) -> Result<File> {
    let file = File::options().create(true).truncate(false).write(true).open(path).at(path)?;
    file.lock().at(path)?;
    Ok(file)
}

impl Db<'_> {
    pub fn run(&self, statement: &str, values: impl Params) -> Result<usize> {
        Ok(self.connection.prepare_cached(statement)?.execute(values)?)
    }

    pub fn rows<T>(
        &self,
        statement: &str,
        values: impl Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        Ok(self.connection.prepare_cached(statement)?.query_map(values, read)?.collect::<rusqlite::Result<_>>()?)
    }

    pub fn row<T>(
        &self,
        statement: &str,
        values: impl Params,
        read: impl FnOnce(&Row) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.connection.prepare_cached(statement)?.query_row(values, read).optional()?)
    }

    pub fn last_id(&self) -> i64 {
        self.connection.last_insert_rowid()
    }

    pub fn put(&self, bytes: &[u8], mode: u32) -> Result<Entry> {
        self.keep(Entry::of(bytes, mode), bytes)
    }

    /// `entry` is that of `bytes`.
    pub fn keep(&self, entry: Entry, bytes: &[u8]) -> Result<Entry> {
        // An insert copies the bytes before it finds that they are there.
        let is_large = bytes.len() > 64 << 10;
        if !is_large || self.row("SELECT 1 FROM blobs WHERE hash = ?", [entry.hash], |_| Ok(()))?.is_none() {
            self.run("INSERT OR IGNORE INTO blobs VALUES (?, ?)", (entry.hash, bytes))?;
        }
        Ok(entry)
    }

    pub fn get(&self, entry: &Entry) -> Result<Vec<u8>> {
        let bytes = self.row("SELECT data FROM blobs WHERE hash = ?", [entry.hash], |row| row.get(0))?;
        bytes.map_or_else(|| refuse("a file's contents are not in the snapshots"), Ok)
    }
}
