//! What runs changed, and taking it back while keeping later work.

use crate::{
    Author, Folder,
    disk::{bytes_of, path_of},
    entry::Change,
    error::{Result, refuse},
    merge::{Plan, merge},
    records::Kind,
    store::{Db, Store},
    view,
};
use banyan_protocol::{
    RunId, SessionId,
    review::{Conflict, RunChanges, UndoId, UndoPreview},
};
use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
};

/// Which of a session's changes are meant.
#[derive(Clone, Debug)]
pub enum Scope {
    Runs(Vec<RunId>),
    /// Everything since the event with this number.
    Since(u64),
    Undo(UndoId),
}

struct Record {
    id: i64,
    undone_by: Option<i64>,
    gap: Option<String>,
}

impl Db<'_> {
    /// Newest first. Of what happened in other folders, only edits that reached outside them count.
    fn select(&self, folder: &Folder, session: &SessionId, scope: &Scope) -> Result<Vec<Record>> {
        let (runs, since, undo) = match scope {
            Scope::Runs(runs) => (serde_json::to_string(runs).ok(), None, None),
            Scope::Since(seq) => (None, Some(*seq as i64), None),
            Scope::Undo(id) => (None, None, Some(id.0)),
        };
        self.rows(
            "SELECT id, undone_by, gap FROM records
             WHERE session = ?1 AND process IS NULL
               AND (root = ?2 OR EXISTS (SELECT 1 FROM changes WHERE record = id AND substr(path, 1, 1) = x'2f'))
               AND CASE kind
                   WHEN 'undo' THEN id = ?5 AND NOT EXISTS (SELECT 1 FROM records WHERE undone_by = ?5 AND kind = 'undo')
                   WHEN 'offer' THEN 0
                   WHEN 'inherited' THEN 0
                   ELSE run IN (SELECT value FROM json_each(?3)) OR seq >= ?4 END
             ORDER BY id DESC",
            (session.as_str(), bytes_of(&folder.root), runs, since, undo),
            |row| Ok(Record { id: row.get(0)?, undone_by: row.get(1)?, gap: row.get(2)? }),
        )
    }

    fn net_changes(&self, records: &[Record]) -> Result<Vec<Change>> {
        let mut net = BTreeMap::<PathBuf, Change>::new();
        for record in records.iter().filter(|record| record.undone_by.is_none()) {
            for change in self.changes(record.id)? {
                match net.get_mut(&change.path) {
                    Some(later) => later.before = merge(self, &change.reversed(), later.before)?.entry,
                    None => drop(net.insert(change.path.clone(), change)),
                }
            }
        }
        Ok(net.into_values().filter(|change| change.before != change.after).collect())
    }

    pub fn changes_of(&self, folder: &Folder, session: &SessionId, runs: Vec<RunId>) -> Result<Vec<Change>> {
        self.net_changes(&self.select(folder, session, &Scope::Runs(runs))?)
    }

    fn plan_undo(&self, folder: &Folder, session: &SessionId, scope: &Scope) -> Result<Undoing> {
        let mut records = self.select(folder, session, scope)?;
        records.retain(|record| record.undone_by.is_none());
        let mut plan = Plan::new(self, folder);
        let mut shared = BTreeSet::new();
        for record in &records {
            let reversed: Vec<_> = self.changes(record.id)?.iter().map(Change::reversed).collect();
            view::items(self, &reversed)?.iter().try_for_each(|item| plan.add_item(item))?;
            let paths = "SELECT path FROM changes JOIN records ON id = record
                         WHERE id = ? AND (changes.shared OR records.shared) AND before IS NOT after";
            shared.extend(self.rows(paths, [record.id], |row| Ok(folder.name(&path_of(row.get_ref(0)?.as_blob()?))))?);
        }
        let (changes, conflicts) = plan.finish()?;
        Ok(Undoing { records, changes, conflicts, shared: shared.into_iter().collect() })
    }
}

struct Undoing {
    records: Vec<Record>,
    changes: Vec<Change>,
    conflicts: Vec<Conflict>,
    shared: Vec<String>,
}

fn gaps(records: &[Record]) -> Vec<String> {
    records.iter().filter_map(|record| record.gap.clone()).collect::<BTreeSet<_>>().into_iter().collect()
}

impl Store {
    /// What the runs changed in `folder`, without what others did to the same files in between.
    pub fn changes_of(&self, folder: &Folder, session: &SessionId, runs: Vec<RunId>) -> Result<RunChanges> {
        self.with(|db| {
            let records = db.select(folder, session, &Scope::Runs(runs))?;
            let net = db.net_changes(&records)?;
            let undone = records.iter().filter_map(|record| record.undone_by).max().map(|id| UndoId(id as u32));
            Ok(RunChanges { files: view::files(db, folder, &net)?, undone, gaps: gaps(&records) })
        })
    }

    pub fn preview_undo(&self, folder: &Folder, session: &SessionId, scope: &Scope) -> Result<UndoPreview> {
        let _overlay = self.mount(&folder.root)?;
        self.with(|db| {
            let Undoing { records, changes, conflicts, shared } = db.plan_undo(folder, session, scope)?;
            Ok(UndoPreview { files: view::files(db, folder, &changes)?, conflicts, shared, gaps: gaps(&records) })
        })
    }

    /// With `confirmed`, clashing later work is overwritten; undoing the undo brings it back.
    pub fn undo(&self, folder: &Folder, author: &Author, scope: &Scope, confirmed: bool) -> Result<UndoId> {
        let _overlay = self.mount(&folder.root)?;
        folder.expect_present()?;
        let writer = self.writer()?;
        let Undoing { records, changes, conflicts, shared } =
            self.with(|db| db.plan_undo(folder, &author.session, scope))?;
        if records.is_empty() && !matches!(scope, Scope::Since(_)) {
            return refuse("there is nothing to undo");
        }
        if !confirmed && let Some(Conflict { path, cause, .. }) = conflicts.first() {
            return refuse(format!("{path} {cause}, so undoing needs confirmation"));
        }
        if !confirmed && let Some(path) = shared.first() {
            return refuse(format!("{path} may have been changed by someone else, so undoing needs confirmation"));
        }
        let undo = writer.apply(Kind::Undo, &folder.root, author, &changes, |db, undo| {
            for record in &records {
                db.run("UPDATE records SET undone_by = ? WHERE id = ?", (undo, record.id))?;
                db.set_effect(record.id, false)?;
            }
            Ok(())
        })?;
        Ok(UndoId(undo as u32))
    }
}

impl Db<'_> {
    /// Follows a record out of the working tree or back in: an accept moves offers, and an undo frees its records.
    fn set_effect(&self, record: i64, in_effect: bool) -> Result<()> {
        self.move_offers(record, in_effect)?;
        if !in_effect {
            let undone = "UPDATE records SET undone_by = NULL WHERE undone_by = ? RETURNING id";
            let mut freed: Vec<i64> = self.rows(undone, [record], |row| row.get(0))?;
            freed.sort_unstable();
            freed.into_iter().try_for_each(|record| self.set_effect(record, true))?;
        }
        Ok(())
    }
}
