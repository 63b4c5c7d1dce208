//! Opening the database: recognising it, creating it and upgrading it.

use crate::{Error, Result, lock::open_lock_file};
use banyan_protocol::EventKind;
use sqlx::{
    AssertSqlSafe, Connection, SqliteConnection,
    sqlite::{SqliteConnectOptions, SqliteSynchronous},
};
use std::{
    fs::File,
    path::{Path, PathBuf},
    time::Duration,
};

/// The format version is the number of these that have run. Released ones never change.
pub(crate) const MIGRATIONS: &[&str] = &[include_str!("../migrations/0001_journal.sql")];

/// "BNYN", in the file's header.
const APPLICATION_ID: i64 = 0x424E_594E;
const SQLITE_CORRUPT: i32 = 11;
const SQLITE_NOTADB: i32 = 26;
const SQLITE_FULL: i32 = 13;
/// The disk has no room for the index of SQLite's write-ahead log.
const SQLITE_IOERR_SHMSIZE: i32 = 4874;

pub(crate) fn path(folder: &Path) -> PathBuf {
    folder.join("journal.db")
}

pub(crate) fn options(folder: &Path) -> SqliteConnectOptions {
    // Appending touches few pages and reading seldom returns to one, so a small cache costs no speed.
    let options = SqliteConnectOptions::new().filename(path(folder)).pragma("cache_size", "-256");
    options.busy_timeout(Duration::from_secs(10))
}

/// Returns the writer's connection, and the lock that marks this process as a user of the database.
pub(crate) async fn open(folder: &Path, migrations: &[&'static str]) -> Result<(SqliteConnection, File)> {
    let file_error = |cause| Error::File { path: folder.to_owned(), cause };
    let turnstile = open_lock_file(&folder.join("opening.lock"))?;
    let presence = open_lock_file(&folder.join("journal.lock"))?;
    // Processes that start together would otherwise both create the tables.
    let turnstile = match turnstile.try_lock() {
        Ok(()) => turnstile,
        Err(_) => tokio::task::spawn_blocking(move || turnstile.lock().map(|()| turnstile))
            .await
            .map_err(|error| file_error(error.into()))?
            .map_err(file_error)?,
    };
    let connection = prepare(folder, migrations, &presence).await.map_err(|error| diagnose(error, folder))?;
    if cfg!(windows) {
        // There a shared lock is added to a migration's exclusive one, instead of replacing it.
        let _ = presence.unlock();
    }
    presence.lock_shared().map_err(file_error)?;
    // Should this fail, closing the file unlocks it.
    let _ = turnstile.unlock();
    Ok((connection, presence))
}

async fn prepare(folder: &Path, migrations: &[&'static str], presence: &File) -> Result<SqliteConnection> {
    let options = options(folder).create_if_missing(true).synchronous(SqliteSynchronous::Normal);
    // Otherwise a replaced summary stays in the file, even after its session is deleted.
    let options = options.pragma("secure_delete", "on");
    let mut connection = SqliteConnection::connect_with(&options).await?;
    let (application, version, tables): (i64, u32, i64) = sqlx::query_as(
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
         FROM pragma_application_id, pragma_user_version",
    )
    .fetch_one(&mut connection)
    .await?;
    if application != APPLICATION_ID && tables > 0 {
        return Err(Error::Damaged { path: path(folder), cause: "it belongs to another program".into() });
    }
    let pending = migrations.get(version as usize..).ok_or_else(|| Error::Newer(path(folder)))?;
    if pending.is_empty() {
        return Ok(connection);
    }
    if version > 0 {
        presence.try_lock().map_err(|_| Error::InUse(path(folder)))?;
        let backup = folder.join(format!("journal.v{version}.backup.db"));
        // VACUUM INTO takes only an empty file, and an upgrade that failed may have left a full one.
        File::create(&backup).map_err(|cause| Error::File { path: backup.clone(), cause })?;
        sqlx::query("VACUUM INTO ?").bind(backup.to_string_lossy().as_ref()).execute(&mut connection).await?;
    }
    let script = format!(
        "PRAGMA journal_mode = WAL; BEGIN IMMEDIATE; {}
         PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {}; COMMIT;",
        pending.join("\n"),
        migrations.len(),
    );
    sqlx::raw_sql(AssertSqlSafe(script)).execute(&mut connection).await?;
    Ok(connection)
}

/// Leaves out the events of an ordinary step, which then writes one page less. A query must repeat these very words to
/// use the index.
macro_rules! is_rare {
    () => {
        "kind NOT IN ('replied', 'tool_started', 'tool_finished')"
    };
}
pub(crate) use is_rare;
pub(crate) const COMMON_KINDS: [EventKind; 3] = [EventKind::Replied, EventKind::ToolStarted, EventKind::ToolFinished];

/// An index changes no data and every version keeps it current, so adding one needs no new format.
pub(crate) async fn add_indexes(connection: &mut SqliteConnection) {
    let added =
        sqlx::raw_sql(concat!("CREATE INDEX IF NOT EXISTS rare_events ON events (run, kind, seq) WHERE ", is_rare!()));
    // Without it, as on a full disk, the same queries are only slower.
    if let Err(error) = added.execute(connection).await {
        tracing::warn!("cannot index the journal: {error}");
    }
}

/// Tells damage and a full disk from other failures.
pub(crate) fn diagnose(error: Error, folder: &Path) -> Error {
    let Error::Sql(sqlx::Error::Database(cause)) = &error else { return error };
    match cause.code().and_then(|code| code.parse::<i32>().ok()).map(|code| (code & 0xff, code)) {
        Some((SQLITE_CORRUPT | SQLITE_NOTADB, _)) => {
            Error::Damaged { path: path(folder), cause: cause.message().into() }
        }
        Some((SQLITE_FULL, _) | (_, SQLITE_IOERR_SHMSIZE)) => Error::Full(path(folder)),
        _ => error,
    }
}

pub(crate) fn is_damage(error: &sqlx::Error) -> bool {
    matches!(primary_code(error), Some(SQLITE_CORRUPT | SQLITE_NOTADB))
}

/// Whether the same write can succeed later, once another process, the disk or the user has made way for it.
pub(crate) fn is_transient(error: &sqlx::Error) -> bool {
    // BUSY, LOCKED, NOMEM, READONLY, IOERR, FULL, CANTOPEN and PROTOCOL.
    matches!(primary_code(error), Some(5..=8 | 10 | 13..=15))
}

fn primary_code(error: &sqlx::Error) -> Option<i32> {
    Some(error.as_database_error()?.code()?.parse::<i32>().ok()? & 0xff)
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIRST: &str = "CREATE TABLE notes (text); INSERT INTO notes VALUES ('kept');";
    const SECOND: &str = "ALTER TABLE notes ADD COLUMN author;";

    async fn closed(folder: &Path, migrations: &[&'static str]) {
        open(folder, migrations).await.unwrap().0.close().await.unwrap();
    }

    #[tokio::test]
    async fn an_upgrade_waits_to_be_alone_and_keeps_a_backup() {
        let folder = tempfile::tempdir().unwrap();
        let old = open(folder.path(), &[FIRST]).await.unwrap();
        assert!(matches!(open(folder.path(), &[FIRST, SECOND]).await, Err(Error::InUse(_))));
        drop(old);

        let (mut connection, _) = open(folder.path(), &[FIRST, SECOND]).await.unwrap();
        let row: (String, Option<String>) =
            sqlx::query_as("SELECT text, author FROM notes").fetch_one(&mut connection).await.unwrap();
        assert_eq!(row, ("kept".into(), None));
        assert!(folder.path().join("journal.v1.backup.db").metadata().unwrap().len() > 0);
    }

    #[tokio::test]
    async fn a_newer_journal_is_refused_and_untouched() {
        let folder = tempfile::tempdir().unwrap();
        closed(folder.path(), &[FIRST, SECOND]).await;
        let before = std::fs::read(path(folder.path())).unwrap();
        assert!(matches!(open(folder.path(), &[FIRST]).await, Err(Error::Newer(_))));
        assert_eq!(std::fs::read(path(folder.path())).unwrap(), before);
    }

    #[tokio::test]
    async fn a_damaged_journal_is_refused_and_untouched() {
        let folder = tempfile::tempdir().unwrap();
        closed(folder.path(), MIGRATIONS).await;
        let whole = std::fs::read(path(folder.path())).unwrap();
        for damaged in [&whole[..whole.len() / 2], &[7; 8192]] {
            std::fs::write(path(folder.path()), damaged).unwrap();
            assert!(matches!(open(folder.path(), MIGRATIONS).await, Err(Error::Damaged { .. })));
            assert_eq!(std::fs::read(path(folder.path())).unwrap(), damaged);
        }
    }

    #[tokio::test]
    async fn processes_that_start_together_share_one_new_journal() {
        let folder = tempfile::tempdir().unwrap();
        let opened = futures_util::future::join_all((0..6).map(|_| open(folder.path(), MIGRATIONS))).await;
        assert!(opened.iter().all(Result::is_ok));
    }
}
