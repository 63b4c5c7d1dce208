//! What is derived from the journal for search and usage. It is a file of its own that is brought up to date when
//! it is asked, so writing an event costs nothing more, and the file can be deleted at any time.

mod passages;
mod query;
mod search;
mod terms;
#[cfg(test)]
mod tests;
mod update;
mod usage;

pub use query::Query;
pub use search::Found;
pub use usage::Spending;

use crate::{Error, Result, Store, lock::open_lock_file, schema};
use sqlx::{
    Connection, SqliteConnection,
    sqlite::{SqliteConnectOptions, SqliteSynchronous},
};
use std::{fs::File, path::Path};
use tokio::sync::{Mutex, MutexGuard};

/// Change the number with the tables or the terms, and the index is built anew.
const FILE: &str = "index.v1.db";

/// Queues this process's users, so that only one thread waits for other processes.
#[derive(Default)]
pub(crate) struct Index(Mutex<()>);

/// Sole use of the index, among all processes.
pub struct OpenIndex<'a> {
    store: &'a Store,
    connection: SqliteConnection,
    _lock: Lock,
    _turn: MutexGuard<'a, ()>,
}

struct Lock(File);

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough while a child between fork and exec shares the descriptor.
        let _ = self.0.unlock();
    }
}

impl Store {
    /// Creates the index if it is missing, and starts it afresh if the file is no database.
    pub async fn index(&self) -> Result<OpenIndex<'_>> {
        let turn = self.index.0.lock().await;
        let path = self.folder.join(FILE);
        let file_error = |cause| Error::File { path: path.clone(), cause };
        let file = open_lock_file(&self.folder.join("index.lock"))?;
        let locked = tokio::task::spawn_blocking(move || file.lock().map(|()| Lock(file))).await;
        let lock = locked.map_err(|error| file_error(error.into()))?.map_err(file_error)?;
        let mut opened = connect(&path).await;
        if opened.as_ref().is_err_and(schema::is_damage) {
            std::fs::remove_file(&path).map_err(file_error)?;
            opened = connect(&path).await;
        }
        let connection = opened.map_err(|cause| self.index_error(cause))?;
        Ok(OpenIndex { store: self, connection, _lock: lock, _turn: turn })
    }

    /// Takes deleted sessions out of the index now. If that fails, its next use does it.
    pub(crate) async fn prune_index(&self) {
        let prune = async {
            let mut index = self.index().await?;
            index.catch_up(std::time::Duration::ZERO).await?;
            sqlx::raw_sql("VACUUM").execute(&mut index.connection).await.map_err(|cause| self.index_error(cause))
        };
        if self.folder.join(FILE).exists()
            && let Err(error) = prune.await
        {
            crate::report_remains(&error);
        }
    }

    fn index_error(&self, cause: sqlx::Error) -> Error {
        Error::Index { path: self.folder.join(FILE), cause }
    }
}

async fn connect(path: &Path) -> sqlx::Result<SqliteConnection> {
    let options = SqliteConnectOptions::new().filename(path).create_if_missing(true);
    let mut connection = SqliteConnection::connect_with(&options.synchronous(SqliteSynchronous::Normal)).await?;
    sqlx::raw_sql(concat!("BEGIN;", include_str!("schema.sql"), "COMMIT;")).execute(&mut connection).await?;
    Ok(connection)
}
