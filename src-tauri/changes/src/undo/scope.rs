//! Finding a session's records.

use crate::{
    database::{Db, FromSql, Row, json},
    diff::{Renames, view},
    error::Result,
    files::{Change, Folder},
    records::{self, effect::Effects, nodes},
    store::SnapshotStore,
};
use banyan_protocol::{
    RunId, SessionId,
    review::{StepId, StepKind, UndoId},
};
use std::{
    collections::{BTreeSet, HashSet},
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
    /// The undo that a rewind made, which may have changed no file.
    Rewind(UndoId),
}

pub(crate) struct Record {
    pub id: i64,
    kind: String,
    pub git_commit: Option<String>,
    pub run: RunId,
    seq: i64,
    gap: Option<String>,
    hook: Option<String>,
}

impl FromSql for Record {
    fn from_row(row: &mut Row) -> sqlx::Result<Self> {
        let (id, kind, git_commit, run, seq, gap, hook) = row.read()?;
        Ok(Self { id, kind, git_commit, run, seq, gap, hook })
    }
}

/// A call, a hook, an accept or an undo that changed files.
pub struct RecordedStep {
    pub id: StepId,
    pub run: RunId,
    /// How far the journal had come when it began.
    pub seq: u64,
    pub kind: StepKind,
    /// The hook's command.
    pub hook: Option<String>,
    /// One that it renamed has only its new name here.
    pub files: Vec<String>,
    /// In how many of them it has been taken back.
    pub undone: usize,
    pub old_names: Vec<String>,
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
        Scope::Undo(id) | Scope::Rewind(id) => (None, None, None, Some(id.0)),
    };
    db.rows(
        "SELECT id, kind, git_commit, run, seq, gap, hook FROM records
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

/// Newest first.
pub fn steps_of(
    store: &SnapshotStore,
    folder: &Folder,
    session: &SessionId,
    runs: Vec<RunId>,
) -> Result<Vec<RecordedStep>> {
    store.transaction(|db| {
        let (mut records, effects) = (select(db, folder, session, &Scope::Since(0))?, Effects::load(db)?);
        records.retain(|record| runs.contains(&record.run));
        let (mut steps, mut changes) = (Vec::new(), records::changes_by_record(db, &ids(&records))?);
        let (mut nodes, redos) = (nodes::by_record(db, &ids(&records))?, effects.redos());
        let renames = records::renames::load(db, &folder.root)?;
        for Record { id, kind, run, seq, hook, .. } in records {
            let mut changes = changes.remove(&id).unwrap_or_default();
            let old_names = take_old_names(&mut changes, &renames, id).iter().map(|path| folder.name(path)).collect();
            let changes = changes.into_iter().map(|it| (folder.name(&it.path), it.path));
            let listed = nodes.remove(&id).into_iter().flatten().filter(|(_, is_listed)| *is_listed);
            let (mut files, mut undone) = (Vec::new(), 0);
            for (name, path) in changes.chain(listed.map(|(node, _)| (view::name_node(folder, &node), node.path))) {
                files.push(name);
                undone += usize::from(!effects.is_in_effect(id, &path)?);
            }
            if !files.is_empty() {
                let kind = match kind.as_str() {
                    "accept" => StepKind::Accept,
                    "undo" if redos.contains(&id) => StepKind::Redo,
                    "undo" => StepKind::Undo,
                    _ => StepKind::Call,
                };
                steps.push(RecordedStep {
                    id: StepId(id as u32),
                    run,
                    seq: seq as u64,
                    kind,
                    hook,
                    files,
                    undone,
                    old_names,
                });
            }
        }
        Ok(steps)
    })
}

/// Takes out the removals that are halves of the record's renames.
fn take_old_names(changes: &mut Vec<Change>, renames: &Renames, record: i64) -> Vec<PathBuf> {
    let own = Renames::from_iter(renames.since(record).iter().take_while(|it| it.record == record).cloned());
    let added =
        HashSet::<PathBuf>::from_iter(changes.iter().filter(|it| it.before.is_none()).map(|it| it.path.clone()));
    let is_moved = |change: &mut Change| change.after.is_none() && added.contains(own.follow(record, &change.path));
    changes.extract_if(.., is_moved).map(|change| change.path).collect()
}

/// For a tool's folder that was made anew, and so holds nothing of any earlier step.
pub fn forget_generated(store: &SnapshotStore, folder: &Folder, name: &str) -> Result<()> {
    store.transaction(|db| {
        let (root, in_root) = (&folder.root, "record IN (SELECT id FROM records WHERE root = ?1)");
        let listed = format!("SELECT DISTINCT path FROM generated WHERE {in_root}");
        let paths = db.rows::<PathBuf>(&listed, root)?;
        let Some(path) = paths.iter().find(|path| folder.name(path) == name) else { return Ok(()) };
        db.run(&format!("DELETE FROM generated WHERE {in_root} AND path = ?2"), (root, path))
    })
}

/// Every undo of the session, with its run.
pub fn undos(store: &SnapshotStore, session: &SessionId) -> Result<Vec<(UndoId, RunId)>> {
    let undos = "SELECT id, run FROM records WHERE session = ? AND kind = 'undo' AND process IS NULL";
    Ok(store.transaction(|db| db.rows(undos, session))?.into_iter().map(|(id, run)| (UndoId(id), run)).collect())
}
