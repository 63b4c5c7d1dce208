//! A store's SQLite file: creating it, upgrading it, and starting afresh when it is lost or damaged.

use super::connection::Connection;
use crate::{
    data_folder::{self, LAYOUT, SessionLink},
    error::{At, Error, Result, refuse},
    files::{COPIES, disk::lock},
};
use banyan_workspace::{files::write_private, system};
use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

/// The format version is the number of these that have run. Released ones never change.
const MIGRATIONS: [&str; 2] = [include_str!("../../migrations/1.sql"), include_str!("../../migrations/2.sql")];

pub(crate) const FILE: &str = "snapshots.db";
const LOGS: [&str; 2] = ["snapshots.db-wal", "snapshots.db-shm"];
pub(crate) const DAMAGED_FILE: &str = "snapshots.damaged.db";
/// This file exists once there has been a database in the present format, so that its loss is noticed.
pub(crate) const CREATED: &str = "created";
/// This file says why the database was last started afresh.
pub(crate) const LOSS: &str = "loss";
pub(crate) const EMPTY_LOG: &str = "PRAGMA wal_checkpoint(TRUNCATE)";

const BUSY_TIMEOUT: Duration = Duration::from_secs(300);
/// How long housekeeping waits for a project, whose process may be suspended.
const FREE_TIMEOUT: Duration = Duration::from_secs(2);
const DELETED: &str = "was deleted";

/// The journal holds the ids of undos, so a new database must not use those of the lost one again.
const SKIP_LOST_IDS: &str =
    "INSERT INTO sqlite_sequence VALUES ('records', max(0, unixepoch() - unixepoch('2025-01-01')));";

pub(super) fn number(home: &Path) -> Option<u64> {
    home.join(FILE).metadata().ok().map(|file| system::file_number(&file))
}

pub(crate) fn size(home: &Path) -> u64 {
    [FILE, LOGS[0]].iter().filter_map(|name| home.join(name).metadata().ok()).map(|file| file.len()).sum()
}

pub(super) fn open(home: &Path) -> Result<Connection> {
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
pub(super) fn set_aside(home: &Path, cause: &str) -> Result<()> {
    fs::rename(home.join(FILE), home.join(DAMAGED_FILE)).at(home)?;
    remove_logs(home);
    note_loss(home, &format!("was damaged ({cause}), and is kept beside it as {DAMAGED_FILE}"))
}

fn version(connection: &Connection, home: &Path) -> Result<usize> {
    let version = connection.rows::<u32>("PRAGMA user_version")?.pop().unwrap_or_default() as usize;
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
    let connection = Connection::open(&home.join(FILE), true, BUSY_TIMEOUT)?;
    let version = version(&connection, home)?;
    let mut script = MIGRATIONS[version..].concat();
    if version == 0 {
        // Larger pages store whole chunks with fewer writes and less waste.
        connection.run("PRAGMA page_size = 16384; PRAGMA auto_vacuum = INCREMENTAL")?;
        script.extend(home.join(LOSS).exists().then_some(SKIP_LOST_IDS));
    } else if !script.is_empty() {
        expect_alone(&connection, home)?;
        take_over_first_format(&connection, home)?;
    }
    connection.run(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 8388608;
         PRAGMA secure_delete = FAST; PRAGMA temp_store = MEMORY;",
    )?;
    if !script.is_empty() {
        let latest = MIGRATIONS.len();
        connection.run(&format!("BEGIN IMMEDIATE; {script} PRAGMA user_version = {latest}; COMMIT;"))?;
    }
    if !home.join(CREATED).exists() {
        fs::write(home.join(CREATED), "").at(home)?;
    }
    Ok(connection)
}

/// An earlier version would go on writing its own format. Only the sole user of a file can leave WAL mode.
fn expect_alone(connection: &Connection, home: &Path) -> Result<()> {
    match connection.run("PRAGMA journal_mode = DELETE") {
        Err(error) if error.is_busy() => refuse(format!(
            "{} needs an upgrade, which cannot run while an earlier Banyan has it open; quit that one",
            home.join(FILE).display()
        )),
        left => left,
    }
}

fn connect_briefly(home: &Path) -> Result<Connection> {
    Connection::open(&home.join(FILE), false, FREE_TIMEOUT)
}

/// Whether another process keeps the store to itself for longer than housekeeping should wait.
pub(crate) fn is_busy(home: &Path) -> bool {
    let begun = connect_briefly(home).and_then(|connection| connection.run("BEGIN IMMEDIATE; ROLLBACK"));
    begun.is_err_and(|error| error.is_busy())
}

/// What is wrong with the database, or was when it was last started afresh. Nothing is repaired.
pub(crate) fn trouble(home: &Path) -> Option<String> {
    let check = || -> Result<()> {
        let connection = connect_briefly(home)?;
        version(&connection, home)?;
        let verdict = connection.rows::<String>("PRAGMA quick_check(1)")?.concat();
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

/// Writes the files that format 2 has beside the database. This precedes the migration, and can be repeated.
fn take_over_first_format(connection: &Connection, folder: &Path) -> Result<()> {
    for (project, command) in connection.rows::<(PathBuf, String)>("SELECT root, command FROM setup_commands")? {
        data_folder::save_setup_command(folder, &project, &command)?;
    }
    let layouts = "SELECT run, layout FROM copies WHERE layout IS NOT NULL";
    for (run, layout) in connection.rows::<(String, String)>(layouts)? {
        // The copy's folder may be gone.
        let _ = fs::write(folder.join(COPIES).join(run).join(LAYOUT), layout);
    }
    // The root of a session's latest copy counts, or else that of its latest change.
    let roots =
        "SELECT session, root, max((root IN (SELECT root FROM copies)) << 40 | id) FROM records GROUP BY session";
    for (session, root) in connection.rows::<(String, PathBuf)>(roots)? {
        let is_copy = root.ancestors().nth(3).is_some_and(|above| above.ends_with(COPIES));
        let root = root.file_name().filter(|_| is_copy).map_or(root.clone(), PathBuf::from);
        let file = SessionLink::file(folder, &session.as_str().into());
        write_private(&file, &SessionLink { home: PathBuf::new(), root }.encode()).at(&file)?;
    }
    Ok(())
}
