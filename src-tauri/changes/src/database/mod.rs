//! One project's SQLite file, which all of Banyan's processes share.

mod connection;
pub mod file;
mod transaction;
mod values;

pub(crate) use transaction::Db;
pub(crate) use values::{FromSql, Row, json};

use crate::{
    data_folder::DataFolder,
    error::{Error, Result},
};
use connection::Connection;
use parking_lot::Mutex;
use std::{
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

/// The log is emptied after a transaction of this size, and the total is checked against its cap after such growth.
const LARGE_WRITE_BYTES: u64 = 8 << 20;

pub(crate) struct Database {
    /// The folder of the file and its locks.
    pub home: PathBuf,
    data: Arc<DataFolder>,
    connection: Mutex<Connection>,
    file_number: Option<u64>,
    /// The bytes added since [`Self::has_grown`] last said so.
    growth: AtomicU64,
}

impl Database {
    pub fn open(data: Arc<DataFolder>, home: PathBuf) -> Result<Self> {
        let connection = Mutex::new(file::open(&home)?);
        Ok(Self { file_number: file::number(&home), home, data, connection, growth: LARGE_WRITE_BYTES.into() })
    }

    /// False once its file was deleted, or set aside as damaged.
    pub fn is_current(&self) -> bool {
        file::number(&self.home) == self.file_number
    }

    pub fn has_grown(&self) -> bool {
        let reset = |growth| (growth >= LARGE_WRITE_BYTES).then_some(0);
        self.growth.try_update(Ordering::Relaxed, Ordering::Relaxed, reset).is_ok()
    }

    pub fn transaction<T>(&self, work: impl FnOnce(&Db) -> Result<T>) -> Result<T> {
        let connection = self.connection.lock();
        let mut db = Db::begin(&connection, &self.data, &self.home);
        let outcome = work(&db).and_then(|value| db.commit().map(|()| value));
        let added = db.added.get();
        drop(db);
        if outcome.is_ok() {
            self.growth.fetch_add(added, Ordering::Relaxed);
        }
        match &outcome {
            Err(Error::Damaged(cause)) if self.is_current() => file::set_aside(&self.home, cause)?,
            // The log keeps the room of a transaction, even of one that failed.
            _ if added >= LARGE_WRITE_BYTES || matches!(outcome, Err(Error::Full)) => {
                drop(connection.run(file::EMPTY_LOG))
            }
            _ => {}
        }
        outcome
    }

    /// A transaction that survives a power cut, and keeps other processes out from its very start.
    pub fn durably<T>(&self, work: impl FnOnce(&Db) -> Result<T>) -> Result<T> {
        self.maintain("PRAGMA synchronous = FULL")?;
        let outcome = self.transaction(|db| db.flush().and_then(|()| work(db)));
        self.maintain("PRAGMA synchronous = NORMAL")?;
        outcome
    }

    /// Runs statements that cannot be part of a transaction.
    pub fn maintain(&self, statements: &str) -> Result<()> {
        self.connection.lock().run(statements)
    }
}
