//! Sets of changes, each with one cause.

pub mod effect;
pub mod nodes;
pub mod offered_nodes;
pub mod offers;
pub mod renames;
pub mod taken;

use crate::{database::Db, error::Result, files::Change};
use banyan_protocol::{RunId, SessionId};
use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    ffi::OsString,
    path::{Path, PathBuf},
};

/// Some of the files of some records.
pub(crate) type Parts = BTreeMap<i64, BTreeSet<PathBuf>>;

/// Who makes a change, and how far the session's journal had come.
#[derive(Clone, Debug)]
pub struct Author {
    pub session: SessionId,
    pub run: RunId,
    pub seq: u64,
    /// The command of the hook that makes it for the run.
    pub hook: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Edit,
    /// A command that is under a scan, or any that has ended.
    Command,
    /// A command whose writes are being heard.
    Heard,
    Accept,
    Undo,
    /// What a copy holds and the user has not accepted.
    Offer,
    /// The part of an offer that came from another task.
    Inherited,
}

impl Kind {
    fn name(self) -> &'static str {
        match self {
            Self::Edit => "edit",
            Self::Command => "command",
            Self::Heard => "heard",
            Self::Accept => "accept",
            Self::Undo => "undo",
            Self::Offer => "offer",
            Self::Inherited => "inherited",
        }
    }
}

/// It stays open, as this process's, until [`close`]. An offer is never open.
pub(crate) fn create(db: &Db, kind: Kind, root: &Path, author: &Author) -> Result<i64> {
    let process = (!matches!(kind, Kind::Offer | Kind::Inherited)).then(std::process::id);
    let insert = "INSERT INTO records (kind, root, session, run, seq, hook, process)
                  VALUES (?, ?, ?, ?, ?, ?, ?) RETURNING id";
    let Author { session, run, seq, hook } = author;
    Ok(db.row(insert, (kind.name(), root, session, run, seq, hook, process))?.unwrap_or_default())
}

pub(crate) fn close(db: &Db, record: i64) -> Result<()> {
    db.run("UPDATE records SET process = NULL WHERE id = ?", record)
}

pub(crate) fn delete(db: &Db, record: i64) -> Result<()> {
    db.run("DELETE FROM records WHERE id = ?", record)
}

/// The commands that are running in `root` under a scan.
pub(crate) fn scanned_commands(db: &Db, root: &Path) -> Result<Vec<i64>> {
    db.rows("SELECT id FROM records WHERE root = ? AND process IS NOT NULL AND gap IS NULL AND kind = 'command'", root)
}

pub(crate) fn paths_being_written(db: &Db, root: &Path) -> Result<BTreeSet<OsString>> {
    let paths = "SELECT path FROM records JOIN changes ON record = id
                 WHERE root = ? AND process IS NOT NULL AND kind <> 'command'";
    Ok(db.rows::<PathBuf>(paths, root)?.into_iter().map(OsString::from).collect())
}

/// A path that the record already has keeps its first `before`.
pub(crate) fn add_changes(db: &Db, record: i64, changes: &[Change], shared: bool) -> Result<()> {
    let add = "INSERT INTO changes VALUES ..
               ON CONFLICT DO UPDATE SET after = excluded.after, shared = shared OR excluded.shared";
    changes.iter().try_for_each(|change| db.queue(add, (record, change, shared)))
}

pub(crate) fn set_change(db: &Db, record: i64, change: &Change) -> Result<()> {
    db.queue("INSERT OR REPLACE INTO changes VALUES ..", (record, change, false))
}

pub(crate) fn changes(db: &Db, record: i64) -> Result<Vec<Change>> {
    db.rows("SELECT path, before, after FROM changes WHERE record = ? AND before IS NOT after ORDER BY path", record)
}

/// As [`changes`], for many records. One without changes is left out.
pub(crate) fn changes_by_record(db: &Db, records: &[i64]) -> Result<HashMap<i64, Vec<Change>>> {
    let changes = "SELECT record, path, before, after FROM changes
                   WHERE record IN (VALUES ..) AND before IS NOT after ORDER BY record, path";
    let mut by_record = HashMap::<_, Vec<_>>::new();
    for (record, change) in db.rows_for::<(i64, Change)>(changes, records)? {
        by_record.entry(record).or_default().push(change);
    }
    Ok(by_record)
}

/// Unlike [`changes`], this includes the paths that are back as they were.
pub(crate) fn changes_by_path(db: &Db, record: i64) -> Result<BTreeMap<PathBuf, Change>> {
    let changes = db.rows::<Change>("SELECT path, before, after FROM changes WHERE record = ?", record)?;
    Ok(changes.into_iter().map(|change| (change.path.clone(), change)).collect())
}

/// Notes ignored folders that a tool makes as changed. Their files are not kept.
pub(crate) fn add_generated<'a>(db: &Db, record: i64, folders: impl IntoIterator<Item = &'a PathBuf>) -> Result<()> {
    folders.into_iter().try_for_each(|folder| db.queue("INSERT OR IGNORE INTO generated VALUES ..", (record, folder)))
}
