//! Sets of changes, each with one cause.

use crate::{
    disk::{bytes_of, path_of},
    entry::Change,
    error::Result,
    store::Db,
};
use banyan_protocol::{RunId, SessionId};
use rusqlite::Row;
use std::{collections::BTreeSet, ffi::OsString, path::Path};

/// Who makes a change, and how far the session's journal had come.
#[derive(Clone, Debug)]
pub struct Author {
    pub session: SessionId,
    pub run: RunId,
    pub seq: u64,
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

/// From the first three columns.
pub(crate) fn read_change(row: &Row) -> rusqlite::Result<Change> {
    Ok(Change { path: path_of(row.get_ref(0)?.as_blob()?), before: row.get(1)?, after: row.get(2)? })
}

impl Db<'_> {
    pub fn new_record(&self, kind: Kind, root: &Path, author: &Author) -> Result<i64> {
        let process = (!matches!(kind, Kind::Offer | Kind::Inherited)).then(std::process::id);
        self.run(
            "INSERT INTO records (kind, root, session, run, seq, process, began_at)
             VALUES (?, ?, ?, ?, ?, ?, CAST(unixepoch('subsec') * 1000 AS INTEGER))",
            (kind.name(), bytes_of(root), author.session.as_str(), author.run.as_str(), author.seq as i64, process),
        )?;
        Ok(self.last_id())
    }

    pub fn close_record(&self, record: i64) -> Result<()> {
        self.run("UPDATE records SET process = NULL WHERE id = ?", [record]).map(drop)
    }

    pub fn delete_record(&self, record: i64) -> Result<()> {
        self.run("DELETE FROM records WHERE id = ?", [record]).map(drop)
    }

    pub fn open_records(&self, root: &Path, kind: Kind) -> Result<Vec<i64>> {
        let open = "SELECT id FROM records WHERE root = ? AND process IS NOT NULL AND gap IS NULL AND kind = ?";
        self.rows(open, (bytes_of(root), kind.name()), |row| row.get(0))
    }

    pub fn paths_being_written(&self, root: &Path) -> Result<BTreeSet<OsString>> {
        let paths = "SELECT path FROM records JOIN changes ON record = id
                     WHERE root = ? AND process IS NOT NULL AND kind <> 'command'";
        let paths = self.rows(paths, [bytes_of(root)], |row| Ok(path_of(row.get_ref(0)?.as_blob()?).into()))?;
        Ok(paths.into_iter().collect())
    }

    /// A path that the record already has keeps its first `before`.
    pub fn add_changes(&self, record: i64, changes: &[Change], shared: bool) -> Result<()> {
        for Change { path, before, after } in changes {
            self.run(
                "INSERT INTO changes VALUES (?, ?, ?, ?, ?)
                 ON CONFLICT DO UPDATE SET after = excluded.after, shared = shared OR excluded.shared",
                (record, bytes_of(path), before, after, shared),
            )?;
        }
        Ok(())
    }

    pub fn set_change(&self, record: i64, change: &Change) -> Result<()> {
        let values = (record, bytes_of(&change.path), change.before, change.after);
        self.run("INSERT OR REPLACE INTO changes VALUES (?, ?, ?, ?, 0)", values).map(drop)
    }

    /// Also a path that is back as it was.
    pub fn change(&self, record: i64, path: &Path) -> Result<Option<Change>> {
        let change = "SELECT path, before, after FROM changes WHERE record = ? AND path = ?";
        self.row(change, (record, bytes_of(path)), read_change)
    }

    pub fn changes(&self, record: i64) -> Result<Vec<Change>> {
        let changes = "SELECT path, before, after FROM changes WHERE record = ? AND before IS NOT after ORDER BY path";
        self.rows(changes, [record], read_change)
    }
}
