//! Finding a session's records, and showing what they have left in the working tree.

use crate::{
    content,
    database::{Db, FromSql, Row, json},
    diff::{merge, view},
    error::Result,
    files::{Change, Folder},
    records::{
        self,
        effect::{Effects, Parts},
    },
    store::SnapshotStore,
};
use banyan_protocol::{
    RunId, SessionId,
    review::{ChangedFile, StepId, UndoId},
};
use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
};

/// Which of a session's changes are meant.
#[derive(Clone, Debug)]
pub enum Scope {
    Runs(Vec<RunId>),
    Step(StepId),
    /// Everything since the event with this number, undos included.
    Since(u64),
    Undo(UndoId),
}

pub(crate) struct Record {
    pub id: i64,
    pub kind: String,
    pub git_commit: Option<String>,
    run: RunId,
    seq: i64,
    gap: Option<String>,
}

impl FromSql for Record {
    fn from_row(row: &mut Row) -> sqlx::Result<Self> {
        let (id, kind, git_commit, run, seq, gap) = row.read()?;
        Ok(Self { id, kind, git_commit, run, seq, gap })
    }
}

/// What some runs have left in a folder.
pub struct Outcome {
    pub files: Vec<ChangedFile>,
    /// Those of them whose lines have been changed again. They are shown as the runs left them.
    pub overtaken: Vec<String>,
    /// Those that are in effect, oldest first.
    pub undos: Vec<UndoId>,
    /// Ignored folders that tools made or changed.
    pub generated: Vec<String>,
    pub gaps: Vec<String>,
}

/// A call or an accept that changed files.
pub struct RecordedStep {
    pub id: StepId,
    pub run: RunId,
    /// How far the journal had come when it began.
    pub seq: u64,
    pub is_accept: bool,
    pub files: Vec<String>,
    /// In how many of them it has been taken back.
    pub undone: usize,
}

pub(crate) fn ids(records: &[Record]) -> Vec<i64> {
    records.iter().map(|record| record.id).collect()
}

pub(crate) fn gaps(records: &[Record]) -> Vec<String> {
    records.iter().filter_map(|record| record.gap.clone()).collect::<BTreeSet<_>>().into_iter().collect()
}

/// Newest first. Of what happened in other folders, only edits that reached outside them count.
pub(crate) fn select(db: &Db, folder: &Folder, session: &SessionId, scope: &Scope) -> Result<Vec<Record>> {
    let (runs, step, since, undo) = match scope {
        Scope::Runs(runs) => (Some(json(runs)), None, None, None),
        Scope::Step(id) => (None, Some(id.0), None, None),
        Scope::Since(seq) => (None, None, Some(*seq), None),
        Scope::Undo(id) => (None, None, None, Some(id.0)),
    };
    db.rows(
        "SELECT id, kind, git_commit, run, seq, gap FROM records
         WHERE session = ?1 AND process IS NULL AND kind NOT IN ('offer', 'inherited')
           AND (root = ?2 OR EXISTS (SELECT 1 FROM changes WHERE record = id AND substr(path, 1, 1) = x'2f'))
           AND (seq >= ?5 OR iif(kind = 'undo', id = ?6, id = ?4 OR run IN (SELECT value FROM json_each(?3))))
         ORDER BY id DESC",
        (session, &folder.root, runs, step, since, undo),
    )
}

pub(crate) fn generated(db: &Db, folder: &Folder, records: &[Record]) -> Result<Vec<String>> {
    let paths = db.rows_for::<PathBuf>("SELECT path FROM generated WHERE record IN (VALUES ..)", &ids(records))?;
    Ok(BTreeSet::from_iter(paths.iter().map(|path| folder.name(path))).into_iter().collect())
}

/// Also gives the undos that keep the rest out, and the files whose lines others changed between two records.
fn net_changes(db: &Db, records: &[Record]) -> Result<(Vec<Change>, BTreeSet<i64>, BTreeSet<PathBuf>)> {
    let (mut net, mut undos) = (BTreeMap::<PathBuf, Change>::new(), BTreeSet::new());
    let (mut mixed, effects) = (BTreeSet::new(), Effects::load(db)?);
    let mut changes = records::changes_by_record(db, &ids(records))?;
    for record in records {
        for change in changes.remove(&record.id).unwrap_or_default() {
            match (effects.undone_by(record.id, &change.path, &Parts::new())?, net.get_mut(&change.path)) {
                (Some(undo), _) => drop(undos.insert(undo)),
                (None, Some(later)) => {
                    let merged = merge(db, &change.reversed(), later.before)?;
                    later.before = merged.entry;
                    mixed.extend(merged.clash.map(|_| change.path));
                }
                (None, None) => drop(net.insert(change.path.clone(), change)),
            }
        }
    }
    Ok((net.into_values().filter(|change| change.before != change.after).collect(), undos, mixed))
}

/// What the files still hold of these changes, and the names of those where that cannot be told apart.
fn still_on_disk(db: &Db, folder: &Folder, changes: Vec<Change>) -> Result<(Vec<Change>, Vec<String>)> {
    // The folder of a copy is removed when its work ends, which undoes nothing.
    if db.data.holds(&folder.root) {
        return Ok((changes, Vec::new()));
    }
    let (mut present, mut overtaken) = (Vec::new(), Vec::new());
    for change in changes {
        let is_compared = [change.before, change.after].into_iter().flatten().all(view::is_shown);
        let current = if is_compared { content::read(db, &folder.root, &change.path)? } else { change.after };
        let without = merge(db, &change.reversed(), current)?;
        if current == change.after || without.clash.is_some() {
            overtaken.extend((current != change.after).then(|| folder.name(&change.path)));
            present.push(change);
        } else if without.entry != current {
            present.push(Change { before: without.entry, after: current, ..change });
        }
    }
    Ok((present, overtaken))
}

pub(crate) fn changes_of_runs(db: &Db, folder: &Folder, session: &SessionId, runs: Vec<RunId>) -> Result<Vec<Change>> {
    Ok(net_changes(db, &select(db, folder, session, &Scope::Runs(runs))?)?.0)
}

/// What `folder` holds of the runs' changes, without what others did to the same files.
pub fn changes_of(store: &SnapshotStore, folder: &Folder, session: &SessionId, runs: Vec<RunId>) -> Result<Outcome> {
    store.transaction(|db| {
        let records = select(db, folder, session, &Scope::Runs(runs))?;
        let (net, undos, mixed) = net_changes(db, &records)?;
        let (present, mut overtaken) = still_on_disk(db, folder, net)?;
        overtaken.extend(present.iter().filter(|it| mixed.contains(&it.path)).map(|it| folder.name(&it.path)));
        overtaken.sort();
        overtaken.dedup();
        Ok(Outcome {
            files: view::files(db, folder, &present)?,
            overtaken,
            undos: undos.into_iter().map(|id| UndoId(id as u32)).collect(),
            generated: generated(db, folder, &records)?,
            gaps: gaps(&records),
        })
    })
}

/// Newest first.
pub fn steps_of(
    store: &SnapshotStore,
    folder: &Folder,
    session: &SessionId,
    runs: Vec<RunId>,
) -> Result<Vec<RecordedStep>> {
    store.transaction(|db| {
        let (records, effects) = (select(db, folder, session, &Scope::Runs(runs))?, Effects::load(db)?);
        let (mut steps, mut changes) = (Vec::new(), records::changes_by_record(db, &ids(&records))?);
        for Record { id, kind, run, seq, .. } in records {
            let Some(changes) = changes.remove(&id) else { continue };
            let mut undone = 0;
            for change in &changes {
                undone += usize::from(!effects.is_in_effect(id, &change.path)?);
            }
            steps.push(RecordedStep {
                id: StepId(id as u32),
                run,
                seq: seq as u64,
                is_accept: kind == "accept",
                files: changes.iter().map(|change| folder.name(&change.path)).collect(),
                undone,
            });
        }
        Ok(steps)
    })
}

/// For a tool's folder that was made anew, and so holds nothing of any earlier step.
pub fn forget_generated(store: &SnapshotStore, folder: &Folder, name: &str) -> Result<()> {
    store.transaction(|db| {
        let (root, in_root) = (&folder.root, "record IN (SELECT id FROM records WHERE root = ?1)");
        let listed = format!("SELECT DISTINCT path FROM generated WHERE {in_root}");
        let paths = db.rows::<PathBuf>(&listed, root)?;
        let Some(path) = paths.iter().find(|path| folder.name(path) == name) else { return Ok(()) };
        db.run(&format!("DELETE FROM generated WHERE {in_root} AND path = ?2"), (root, path)).map(drop)
    })
}

/// Every undo of the session, with its run and whether any of it is still in effect.
pub fn undos(store: &SnapshotStore, session: &SessionId) -> Result<Vec<(UndoId, RunId, bool)>> {
    store.transaction(|db| {
        let undos = "SELECT id, run FROM records WHERE session = ? AND kind = 'undo' AND process IS NULL";
        let effects = Effects::load(db)?;
        let describe = |(id, run): (i64, RunId)| Ok((UndoId(id as u32), run, effects.has_effect(id)?));
        db.rows(undos, session)?.into_iter().map(describe).collect()
    })
}
