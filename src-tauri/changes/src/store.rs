//! One project's snapshots: an SQLite file in Banyan's data folder, shared by all its processes.

use crate::{
    Denials,
    copy::Registry,
    database,
    error::{At, Error, Result},
    tree::Index,
};
use banyan_protocol::SessionId;
use banyan_workspace::{Environment, system};
use parking_lot::Mutex;
use rusqlite::{Connection, OptionalExtension, Params, Row, TransactionBehavior};
use std::{
    cell::{Cell, RefCell},
    collections::{HashMap, HashSet},
    fs::File,
    path::{Path, PathBuf},
    sync::atomic::{AtomicU64, Ordering},
};

/// The log is emptied after a transaction of this size, and the total is checked against its cap after such growth.
const LARGE_WRITE_BYTES: u64 = 8 << 20;

pub struct Store {
    /// What all projects share, such as the folder of the copies.
    pub(crate) folder: PathBuf,
    /// The folder of this store's database and locks.
    pub(crate) home: PathBuf,
    file_number: Option<u64>,
    /// The bytes added since [`Store::has_grown`] last said so.
    growth: AtomicU64,
    pub(crate) environment: Environment,
    state: Mutex<(Connection, Indexes)>,
    /// Repositories whose tracked files this process has listed.
    pub(crate) listed: Mutex<HashSet<PathBuf>>,
    /// The latest rules for each root.
    pub(crate) denials: Mutex<HashMap<PathBuf, Denials>>,
    pub(crate) mounted: Registry,
    /// The sessions whose copies are all known.
    pub(crate) adopted: Mutex<HashSet<SessionId>>,
}

type Indexes = RefCell<HashMap<PathBuf, Index>>;

/// The store within one transaction.
pub(crate) struct Db<'a> {
    connection: &'a Connection,
    pub indexes: &'a Indexes,
    pub store: &'a Store,
    /// The bytes of content that this transaction has added.
    pub added: Cell<u64>,
}

impl Store {
    /// `home` is relative to `folder`. Also completes whatever a crashed process left half done.
    pub(crate) fn open(folder: &Path, home: &Path, environment: Environment) -> Result<Self> {
        system::create_private(&folder.join(home)).at(folder)?;
        let folder = system::canonical(folder).at(folder)?;
        let home = folder.join(home);
        let connection = database::open(&home)?;
        let (file_number, growth) = (database::file_number(&home), AtomicU64::new(LARGE_WRITE_BYTES));
        let state = Mutex::new((connection, Indexes::default()));
        let (listed, denials, mounted, adopted) = Default::default();
        let store = Self { folder, home, file_number, growth, environment, state, listed, denials, mounted, adopted };
        store.follow_data_folder()?;
        // Reviews can still be read while this fails, and the next write tries it again.
        if Self::needs_recovery(&store.home)
            && let Err(error) = store.writer()
        {
            tracing::warn!(%error, "an interrupted accept could not be taken back");
        }
        // This process has begun none, so a step with its id is that of an earlier one.
        store.finish_steps_of(|process| process == std::process::id() || !system::is_running(process))?;
        store.resume_emptying_trash();
        Ok(store)
    }

    /// False once its file was deleted, or set aside as damaged.
    pub(crate) fn is_current(&self) -> bool {
        database::file_number(&self.home) == self.file_number
    }

    /// True when first asked, and again whenever much was added.
    pub fn has_grown(&self) -> bool {
        let reset = |growth| (growth >= LARGE_WRITE_BYTES).then_some(0);
        self.growth.try_update(Ordering::Relaxed, Ordering::Relaxed, reset).is_ok()
    }

    pub(crate) fn with<T>(&self, work: impl FnOnce(&Db) -> Result<T>) -> Result<T> {
        let (connection, indexes) = &mut *self.state.lock();
        let mut added = 0;
        let begun = connection.transaction_with_behavior(TransactionBehavior::Immediate).map_err(Error::from);
        let outcome = begun.and_then(|transaction| {
            let db = Db { connection: &transaction, indexes, store: self, added: Cell::new(0) };
            let value = work(&db);
            added = db.added.get();
            value.and_then(|value| Ok(transaction.commit().map(|()| value)?))
        });
        match &outcome {
            Ok(_) => drop(self.growth.fetch_add(added, Ordering::Relaxed)),
            Err(_) => indexes.borrow_mut().clear(),
        }
        match &outcome {
            Err(Error::Damaged(cause)) if self.is_current() => database::set_aside(&self.home, cause)?,
            // The log keeps the room of a transaction, even of one that failed.
            _ if added >= LARGE_WRITE_BYTES || matches!(outcome, Err(Error::Full)) => {
                let _ = connection.query_row(database::EMPTY_LOG, [], |_| Ok(()));
            }
            _ => {}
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
}
