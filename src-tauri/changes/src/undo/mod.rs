//! Taking changes back while keeping later work.

pub mod scope;

use crate::{
    apply::{Writer, emptied},
    database::Db,
    diff::{
        Plan,
        view::{self, Item},
    },
    error::{At, Result, refuse},
    files::{Change, Folder},
    records::{
        self, Author, Kind,
        effect::{self, Effects, Parts},
    },
    store::SnapshotStore,
};
use banyan_protocol::{
    SessionId,
    review::{Conflict, UndoId, UndoPreview},
};
use scope::{Record, Scope, gaps};
use std::{
    collections::{BTreeSet, HashMap, HashSet},
    fs,
    path::{Path, PathBuf},
    time::SystemTime,
};

struct UndoPlan {
    records: Vec<Record>,
    parts: Parts,
    changes: Vec<Change>,
    conflicts: Vec<Conflict>,
    shared: Vec<String>,
    /// When the oldest step that is taken back in each file began.
    began: HashMap<PathBuf, SystemTime>,
}

/// What is in effect of the records. Taking an undo back may put an older one of them into effect again.
fn parts_to_revert(db: &Db, records: &[Record], cancels: impl Fn(&Path) -> bool) -> Result<Parts> {
    let (ids, effects) = (HashSet::<i64>::from_iter(scope::ids(records)), Effects::load(db)?);
    let mut parts = Parts::new();
    for (id, paths) in effect::paths_of(db, &scope::ids(records))?.into_iter().rev() {
        for path in paths {
            let reverted = effects.reverted_by(id, &path)?;
            let cancels_out =
                cancels(&path) && !reverted.is_empty() && reverted.iter().all(|record| ids.contains(record));
            if !cancels_out && effects.undone_by(id, &path, &parts)?.is_none() {
                parts.entry(id).or_default().insert(path);
            }
        }
    }
    Ok(parts)
}

/// A rewind reverses every record in turn. Where that clashes, it may help to leave out an undo and what it reverted.
fn plan_undo(db: &Db, folder: &Folder, session: &SessionId, scope: &Scope, keep: &[String]) -> Result<UndoPlan> {
    let plan = |cancelled: &HashSet<&String>| {
        let records = scope::select(db, folder, session, scope)?;
        let parts = parts_to_revert(db, &records, |path| cancelled.contains(&folder.name(path)))?;
        plan_parts(db, folder, records, parts, keep)
    };
    let in_turn = plan(&HashSet::new())?;
    if in_turn.conflicts.is_empty() || !matches!(scope, Scope::Since(_)) {
        return Ok(in_turn);
    }
    let mut cancelled = in_turn.conflicts.iter().map(|conflict| &conflict.path).collect();
    let unhelped = plan(&cancelled)?.conflicts;
    cancelled.retain(|path| !unhelped.iter().any(|conflict| conflict.path == **path));
    plan(&cancelled)
}

fn plan_parts(db: &Db, folder: &Folder, records: Vec<Record>, mut parts: Parts, keep: &[String]) -> Result<UndoPlan> {
    let ids = Vec::from_iter(parts.keys().copied());
    let (mut reversals, mut changes) = (Vec::new(), records::changes_by_record(db, &ids)?);
    for (record, paths) in parts.iter().rev() {
        let changes = changes.remove(record).unwrap_or_default();
        let reversed = changes.iter().filter(|change| paths.contains(&change.path)).map(Change::reversed);
        reversals.push((*record, view::items(db, &Vec::from_iter(reversed))?));
    }
    let renames = Vec::from_iter(
        reversals
            .iter()
            .flat_map(|(_, items)| items)
            .filter_map(|item| Some([item.renamed_from.as_ref()?.path.as_path(), item.change.path.as_path()])),
    );
    let mut kept = with_other_names(folder, keep.iter().cloned().collect(), &renames);
    let is_kept = |item: &&Item| kept.contains(&folder.name(&item.change.path));

    let (mut plan, mut shared, mut began) = (Plan::new(db, folder), BTreeSet::new(), HashMap::new());
    let doubted = "SELECT id, path FROM changes JOIN records ON id = record
                   WHERE id IN (VALUES ..) AND (changes.shared OR records.shared)";
    let (doubted, times) =
        (HashSet::<(i64, PathBuf)>::from_iter(db.rows_for(doubted, &ids)?), records::began_at(db, &ids)?);
    for (record, items) in &reversals {
        for item in items.iter().filter(|item| !is_kept(item)) {
            plan.add_item(item)?;
            for Change { path, .. } in item.changes() {
                shared.extend(doubted.contains(&(*record, path.clone())).then(|| folder.name(path)));
                began.extend(times.get(record).map(|time| (path.clone(), *time)));
            }
        }
    }
    let (changes, conflicts) = plan.finish()?;
    let written: HashSet<_> = changes.iter().map(|change| folder.name(&change.path)).collect();
    // A file that cannot be written stays as it is, and so its change stays in effect.
    kept.extend(conflicts.iter().map(|conflict| conflict.path.clone()).filter(|path| !written.contains(path)));
    // So does a change that later work has replaced, since undoing that work would bring it back.
    let effects = Effects::load(db)?;
    for (id, paths) in records.iter().filter(|it| it.kind != "undo").filter_map(|it| parts.get_key_value(&it.id)) {
        let unwritten = Vec::from_iter(paths.iter().filter(|path| !written.contains(&folder.name(path))));
        kept.extend(effects.superseded(*id, &unwritten, &parts)?.iter().map(|path| folder.name(path)));
    }
    parts.values_mut().for_each(|paths| paths.retain(|path| !kept.contains(&folder.name(path))));
    parts.retain(|_, paths| !paths.is_empty());

    let shared = with_other_names(folder, shared, &renames).into_iter().filter(|name| written.contains(name));
    Ok(UndoPlan { records, parts, changes, conflicts, shared: shared.collect(), began })
}

/// A file is the same file under each name that it has had.
fn with_other_names(folder: &Folder, mut names: BTreeSet<String>, renames: &[[&Path; 2]]) -> BTreeSet<String> {
    let mut known = 0;
    while names.len() > known {
        known = names.len();
        for pair in renames.iter().map(|pair| pair.map(|path| folder.name(path))) {
            if pair.iter().any(|name| names.contains(name)) {
                names.extend(pair);
            }
        }
    }
    names
}

pub fn preview_undo(store: &SnapshotStore, folder: &Folder, session: &SessionId, scope: &Scope) -> Result<UndoPreview> {
    let _overlay = store.data.mount(&folder.root)?;
    store.transaction(|db| {
        let UndoPlan { records, parts, changes, conflicts, shared, .. } = plan_undo(db, folder, session, scope, &[])?;
        let reverted = records.iter().filter(|record| parts.contains_key(&record.id));
        Ok(UndoPreview {
            files: view::files(db, folder, &changes)?,
            conflicts,
            shared,
            commits: reverted.filter_map(|record| record.git_commit.clone()).collect(),
            generated: scope::generated(db, folder, &records)?,
            gaps: gaps(&records),
        })
    })
}

/// The files named in `keep` stay as they are. With `confirmed`, later work in the same lines is overwritten;
/// undoing the undo brings it back.
pub fn undo(
    store: &SnapshotStore,
    folder: &Folder,
    author: &Author,
    scope: &Scope,
    keep: &[String],
    confirmed: bool,
) -> Result<UndoId> {
    let (root, _overlay) = (&folder.root, store.data.mount(&folder.root)?);
    let writer = Writer::lock(store)?;
    let UndoPlan { records, parts, changes, conflicts, shared, began } =
        store.transaction(|db| plan_undo(db, folder, &author.session, scope, keep))?;
    // A rewind may concern the conversation alone, and so may taking it back.
    let is_wanted_anyway = match scope {
        Scope::Since(_) => true,
        Scope::Undo(id) => {
            !records.is_empty()
                && (!keep.is_empty() || store.transaction(|db| effect::paths_of(db, &[id.0.into()]))?.is_empty())
        }
        Scope::Runs(_) | Scope::Step(_) => false,
    };
    if parts.is_empty() && !is_wanted_anyway {
        return refuse("there is nothing to undo");
    }
    let overwrites = |conflict: &&Conflict| changes.iter().any(|change| folder.name(&change.path) == conflict.path);
    if !confirmed && let Some(Conflict { path, cause, .. }) = conflicts.iter().find(overwrites) {
        return refuse(format!("{path} {cause}, so undoing needs confirmation"));
    }
    if !confirmed && let Some(path) = shared.first() {
        return refuse(format!("{path} may have been changed by someone else, so undoing needs confirmation"));
    }
    // A command may have removed the whole project. A folder that is gone for another reason stays gone.
    let is_restored = |change: &Change| change.before.is_none() && change.path.is_relative();
    if conflicts.is_empty() && !store.data.holds(root) && changes.iter().any(is_restored) {
        fs::create_dir_all(root).at(root)?;
    }
    folder.expect_present()?;
    let renamed = emptied::renamed(root, &changes);
    let undo = writer.apply(Kind::Undo, root, author, &changes, |db, undo| effect::revert(db, undo, &parts))?;
    emptied::remove(root, &changes, |empty, file| {
        renamed.contains(empty) || began.get(file).is_some_and(|at| emptied::was_made_since(&root.join(empty), *at))
    });
    Ok(UndoId(undo as u32))
}
