//! A store's SQLite file: creating it, upgrading it, and starting afresh when it is lost or damaged.

use crate::{
    error::{At, Error, Result, refuse},
    store::lock,
    stores,
};
use banyan_workspace::system;
use rusqlite::{Connection, ErrorCode, OpenFlags};
use std::{fs, path::Path, time::Duration};

/// The format version is the number of these that have run. Released ones never change.
const MIGRATIONS: [&str; 2] = [include_str!("../migrations/1.sql"), include_str!("../migrations/2.sql")];

pub(crate) const FILE: &str = "snapshots.db";
const LOGS: [&str; 2] = ["snapshots.db-wal", "snapshots.db-shm"];
pub(crate) const DAMAGED_FILE: &str = "snapshots.damaged.db";
/// Exists once there has been a database in the present format, so that its loss is noticed.
pub(crate) const CREATED: &str = "created";
/// Says why the database was last started afresh.
pub(crate) const LOSS: &str = "loss";
pub(crate) const EMPTY_LOG: &str = "PRAGMA wal_checkpoint(TRUNCATE)";

const BUSY_TIMEOUT: Duration = Duration::from_secs(300);
/// How long housekeeping waits for a project, whose process may be suspended.
const FREE_TIMEOUT: Duration = Duration::from_secs(2);
const DELETED: &str = "was deleted";

/// The journal holds the ids of undos, so a new database must not use those of the lost one again.
const SKIP_LOST_IDS: &str =
    "INSERT INTO sqlite_sequence VALUES ('records', max(0, unixepoch() - unixepoch('2025-01-01')));";

pub(crate) fn file_number(home: &Path) -> Option<u64> {
    home.join(FILE).metadata().ok().map(|file| system::file_number(&file))
}

pub(crate) fn size(home: &Path) -> u64 {
    [FILE, LOGS[0]].iter().filter_map(|name| home.join(name).metadata().ok()).map(|file| file.len()).sum()
}

pub(crate) fn open(home: &Path) -> Result<Connection> {
    let _opening = lock(&home.join("open.lock"))?;
    if is_lost(home) {
        remove_logs(home);
        note_loss(home, DELETED)?;
    }
    match connect(home) {
        Err(Error::Damaged(cause)) => set_aside(home, &cause).and_then(|()| connect(home)),
        connected => connected,
    }
}

fn is_lost(home: &Path) -> bool {
    home.join(CREATED).exists() && !home.join(FILE).metadata().is_ok_and(|file| file.len() > 0)
}

fn remove_logs(home: &Path) {
    LOGS.iter().for_each(|log| drop(fs::remove_file(home.join(log))));
}

fn note_loss(home: &Path, what: &str) -> Result<()> {
    let _ = fs::remove_file(home.join(CREATED));
    fs::write(home.join(LOSS), what).at(home)
}

/// The next process to open the store makes a new database.
pub(crate) fn set_aside(home: &Path, cause: &str) -> Result<()> {
    fs::rename(home.join(FILE), home.join(DAMAGED_FILE)).at(home)?;
    remove_logs(home);
    note_loss(home, &format!("was damaged ({cause}), and is kept beside it as {DAMAGED_FILE}"))
}

fn version(connection: &Connection, home: &Path) -> Result<usize> {
    let version = connection.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))? as usize;
    if version > MIGRATIONS.len() {
        let file = home.join(FILE);
        return refuse(format!(
            "{} was written by a newer Banyan and was left untouched; update Banyan",
            file.display()
        ));
    }
    Ok(version)
}

fn connect(home: &Path) -> Result<Connection> {
    let connection = Connection::open(home.join(FILE))?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    connection.set_prepared_statement_cache_capacity(64);
    let version = version(&connection, home)?;
    let mut script = MIGRATIONS[version..].concat();
    if version == 0 {
        // Larger pages store whole chunks with fewer writes and less waste.
        connection.execute_batch("PRAGMA page_size = 16384; PRAGMA auto_vacuum = INCREMENTAL")?;
        script.extend(home.join(LOSS).exists().then_some(SKIP_LOST_IDS));
    } else if !script.is_empty() {
        expect_alone(&connection, home)?;
        stores::take_over_first_format(&connection, home)?;
    }
    connection.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 8388608;
         PRAGMA secure_delete = FAST; PRAGMA temp_store = MEMORY; PRAGMA foreign_keys = ON;",
    )?;
    if !script.is_empty() {
        let latest = MIGRATIONS.len();
        connection.execute_batch(&format!("BEGIN IMMEDIATE; {script} PRAGMA user_version = {latest}; COMMIT;"))?;
    }
    if !home.join(CREATED).exists() {
        fs::write(home.join(CREATED), "").at(home)?;
    }
    Ok(connection)
}

/// An earlier version would go on writing its own format. Only the sole user of a file can leave WAL mode.
fn expect_alone(connection: &Connection, home: &Path) -> Result<()> {
    match connection.execute_batch("PRAGMA journal_mode = DELETE") {
        Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) => refuse(format!(
            "{} needs an upgrade, which cannot run while an earlier Banyan has it open; quit that one",
            home.join(FILE).display()
        )),
        left => Ok(left?),
    }
}

fn connect_briefly(home: &Path) -> Result<Connection> {
    let connection = Connection::open_with_flags(home.join(FILE), OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    connection.busy_timeout(FREE_TIMEOUT)?;
    Ok(connection)
}

/// Whether another process keeps the store to itself for longer than housekeeping should wait.
pub(crate) fn is_busy(home: &Path) -> bool {
    let begun = connect_briefly(home).and_then(|connection| Ok(connection.execute_batch("BEGIN IMMEDIATE; ROLLBACK")?));
    matches!(begun, Err(Error::Store(error)) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy))
}

/// What is wrong with the database, or was when it was last started afresh. Nothing is repaired.
pub(crate) fn trouble(home: &Path) -> Option<String> {
    let check = || -> Result<()> {
        let connection = connect_briefly(home)?;
        version(&connection, home)?;
        let verdict: String = connection.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
        if verdict == "ok" { Ok(()) } else { Err(Error::Damaged(verdict.replace('\n', " "))) }
    };
    let what = match home.join(FILE).exists().then(check) {
        _ if is_lost(home) => DELETED.to_owned(),
        Some(Err(Error::Damaged(cause))) => format!("is damaged ({cause})"),
        Some(Err(error)) => return Some(format!("Snapshots cannot be used: {error}.")),
        _ => fs::read_to_string(home.join(LOSS)).ok()?,
    };
    Some(format!(
        "{} {what}. Earlier changes in that project may not be undoable. The copies of its tasks are kept, and are \
         offered for review again.",
        home.join(FILE).display()
    ))
}
