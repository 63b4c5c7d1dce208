//! What runs have left in a folder, and how much of it is undone. Nothing of this is stored: it follows from the records
//! and the files.

use super::{
    plan::plan,
    scope::{self, Record, Scope},
};
use crate::{
    content,
    database::Db,
    diff::{Rename, merge, take_out, view},
    error::Result,
    files::{Change, Folder, NodeChange},
    records::{
        self,
        effect::{self, Effects},
        nodes,
    },
    store::SnapshotStore,
};
use banyan_protocol::{
    RunId, SessionId,
    review::{ChangedFile, UndoId},
};
use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    path::{Path, PathBuf},
};

const MAX_UNDONE_NAMED: usize = 20;

/// What some runs have left in a folder.
pub struct Outcome {
    pub files: Vec<ChangedFile>,
    /// Those of them whose lines have been changed again. They are shown as the runs left them, if that hides no line.
    pub overtaken: Vec<String>,
    /// Ignored folders that tools made or changed.
    pub generated: Vec<String>,
    pub gaps: Vec<String>,
}

#[derive(Default)]
pub(crate) struct Held {
    pub changes: Vec<Change>,
    nodes: Vec<NodeChange>,
    renames: Vec<Rename>,
    overtaken: BTreeSet<String>,
}

/// What `folder` holds of the runs' changes, without what others did to the same files.
pub fn changes_of(store: &SnapshotStore, folder: &Folder, session: &SessionId, runs: Vec<RunId>) -> Result<Outcome> {
    store.transaction(|db| {
        let scope = Scope::Runs(runs);
        let records = scope::select(db, folder, session, &scope)?;
        let Held { changes, nodes, renames, overtaken } = held(db, folder, &scope, &records)?;
        let files = view::with_nodes(view::files(db, folder, &changes, &renames)?, folder, &nodes);
        Ok(Outcome {
            overtaken: files.iter().map(|file| file.diff.path.clone()).filter(|it| overtaken.contains(it)).collect(),
            files,
            generated: scope::generated(db, folder, &records)?,
            gaps: scope::gaps(&records),
        })
    })
}

/// It is what an undo of the records would take out, except for the files where that would not be their work alone.
pub(crate) fn held(db: &Db, folder: &Folder, scope: &Scope, records: &[Record]) -> Result<Held> {
    let (effects, mut in_effect) = (Effects::load(db)?, Vec::new());
    let mut changes = records::changes_by_record(db, &scope::ids(records))?;
    for Record { id, .. } in records {
        for change in changes.remove(id).unwrap_or_default() {
            in_effect.extend(effects.is_in_effect(*id, &change.path)?.then_some(change));
        }
    }
    // The folder of a copy is removed when its work ends, which undoes nothing.
    if db.data.holds(&folder.root) {
        return Ok(Held { changes: net(db, in_effect.iter())?, ..Held::default() });
    }
    // Large files are not read just to be listed.
    let is_large = |change: &&Change| ![change.before, change.after].into_iter().flatten().all(view::is_shown);
    let large = Vec::from_iter(in_effect.iter().filter(is_large).map(|change| folder.name(&change.path)));
    let plan = plan(db, folder, scope, records, &large)?;
    let overtaken = plan.clashing();
    let mut by_name = HashMap::<_, Vec<_>>::new();
    in_effect.iter().for_each(|change| by_name.entry(folder.name(&change.path)).or_default().push(change));
    let changes_to =
        |names: &BTreeSet<String>| Vec::from_iter(names.iter().filter_map(|name| by_name.get(name)).flatten().copied());
    let mut as_left = &plan.aliases.around(large) | &overtaken;
    for write in plan.writes.changes.iter().filter(|write| overtaken.contains(&folder.name(&write.path))) {
        let names = plan.aliases.around([folder.name(&write.path)]);
        if has_earlier_line(db, &changes_to(&names), write)? {
            as_left.retain(|name| !names.contains(name));
        }
    }
    let mut changes = net(db, changes_to(&as_left).into_iter())?;

    let shown = plan.aliases.around(changes.iter().map(|change| folder.name(&change.path)));
    let latest = HashMap::<&PathBuf, _>::from_iter(in_effect.iter().rev().map(|change| (&change.path, change.after)));
    let renamed = plan.aliases.all();
    for change in &plan.writes.changes {
        let name = folder.name(&change.path);
        let was_left = latest.get(&change.path).is_some_and(Option::is_some) && !renamed.contains(&name);
        let is_deleted_by_others = change.before.is_none() && was_left && !overtaken.contains(&name);
        changes.extend((!shown.contains(&name) && !is_deleted_by_others).then(|| change.reversed()));
    }
    changes.sort_by(|one, other| one.path.as_os_str().cmp(other.path.as_os_str()));
    let nodes = nodes::standing_alone(&plan.writes.nodes, &plan.writes.changes);
    let nodes = nodes.iter().map(NodeChange::reversed).collect();
    Ok(Held { changes, nodes, renames: plan.writes.renames, overtaken })
}

/// Each file from before the first of its changes to after the last. They are given newest first.
fn net<'a>(db: &Db, changes: impl Iterator<Item = &'a Change>) -> Result<Vec<Change>> {
    let mut net = BTreeMap::new();
    for change in changes {
        let whole = net.entry(&change.path).or_insert(Change { before: change.after, ..change.clone() });
        let is_next = whole.before == change.after;
        whole.before = if is_next { change.before } else { merge(db, &change.reversed(), whole.before)?.entry };
    }
    Ok(net.into_values().filter(|change| change.before != change.after).collect())
}

/// Whether the `write` of an undo takes out a line that one of the `changes` added, and the last of them did not leave.
/// A redo or a confirmed undo can put such a line on disk.
fn has_earlier_line(db: &Db, changes: &[&Change], write: &Change) -> Result<bool> {
    let mut hidden = view::new_lines(db, &write.reversed())?;
    for left in net(db, changes.iter().copied())? {
        hidden = &hidden - &view::line_set(db, left.after)?;
    }
    for change in changes.iter().take_while(|_| !hidden.is_empty()) {
        if !view::new_lines(db, change)?.is_disjoint(&hidden) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// For each path that a record wrote: that record, the path, and the undo that keeps the change out of effect.
fn undos_of(db: &Db, records: &[Record], rewinds: &[UndoId]) -> Result<Vec<(i64, PathBuf, Option<i64>)>> {
    let (effects, mut undos) = (Effects::load(db)?, Vec::new());
    for (record, paths) in effect::written_paths(db, &scope::ids(records))? {
        for path in paths {
            let undo = effects.undone_by(record, &path, rewinds)?;
            undos.push((record, path, undo));
        }
    }
    Ok(undos)
}

/// The latest undo that keeps a change of the runs out of effect. `rewinds` do not count.
pub fn latest_undo(
    store: &SnapshotStore,
    folder: &Folder,
    session: &SessionId,
    runs: Vec<RunId>,
    rewinds: &[UndoId],
) -> Result<Option<UndoId>> {
    let undos =
        store.transaction(|db| undos_of(db, &scope::select(db, folder, session, &Scope::Runs(runs))?, rewinds))?;
    let undos = undos.into_iter().filter_map(|(.., undo)| Some(UndoId(undo? as u32)));
    Ok(undos.filter(|undo| !rewinds.contains(undo)).max_by_key(|undo| undo.0))
}

/// What is said of a run that was undone.
pub struct Label {
    /// The latest undo of it.
    pub id: UndoId,
    /// That has left a change in effect.
    pub partly: bool,
    /// Names the first of the files in which a change is undone.
    pub files: String,
}

/// `runs` are a run and then its descendants. It has no label once it has changed something new, and `rewinds` do not
/// count.
pub fn undone(
    store: &SnapshotStore,
    folder: &Folder,
    session: &SessionId,
    runs: Vec<RunId>,
    rewinds: &[UndoId],
) -> Result<Option<Label>> {
    let Some(run) = runs.first().cloned() else { return Ok(None) };
    store.transaction(|db| {
        let mut records = scope::select(db, folder, session, &Scope::Runs(runs))?;
        let own = "SELECT id FROM records WHERE session = ? AND run = ? AND kind = 'undo'";
        let mut own = HashSet::<i64>::from_iter(db.rows(own, (session, &run))?);
        own.retain(|undo| !rewinds.contains(&UndoId(*undo as u32)));
        let undos = undos_of(db, &records, rewinds)?;
        let undone =
            || undos.iter().filter_map(|(_, path, undo)| Some((path, undo.filter(|undo| own.contains(undo))?)));
        let Some(latest) = undone().map(|(_, undo)| undo).max() else { return Ok(None) };
        let later = Vec::from_iter(records.iter().filter(|it| it.id > latest && it.run == run).map(|it| it.id));
        records.retain(|record| record.id < latest);
        let partly = undos.iter().any(|(record, _, undo)| *record < latest && undo.is_none());
        let is_outdated = !effect::paths_of(db, &later)?.is_empty() || !partly && are_back(db, &folder.root, &records)?;
        let files = folder.name_some(BTreeSet::from_iter(undone().map(|(path, _)| path)).into_iter(), MAX_UNDONE_NAMED);
        Ok((!is_outdated).then_some(Label { id: UndoId(latest as u32), partly, files }))
    })
}

/// Whether the files hold a line of these undone records all the same, as when someone has written it again.
fn are_back(db: &Db, root: &Path, records: &[Record]) -> Result<bool> {
    let (renames, mut on_disk) = (records::renames::load(db, root)?, HashMap::new());
    for (record, changes) in records::changes_by_record(db, &scope::ids(records))? {
        for change in changes.iter().filter(|change| change.after.is_some_and(view::is_shown)) {
            let file = renames.follow(record, &change.path).to_owned();
            let current = on_disk.get(&file).copied().map_or_else(|| content::read(db, root, &file), Ok)?;
            on_disk.insert(file, current);
            if current == change.before {
                continue;
            }
            let without = take_out(db, change, current)?;
            let left = Change { before: without, after: current, ..change.clone() };
            if without != current && !view::new_lines(db, change)?.is_disjoint(&view::new_lines(db, &left)?) {
                return Ok(true);
            }
        }
    }
    Ok(false)
}
