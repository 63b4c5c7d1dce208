//! Finding the copies whose changes touch the same lines.

use crate::{
    database::Db,
    diff::{merge, view::Item},
    error::Result,
    files::{Change, Entry, Folder},
    records::{self, offers},
    store::SnapshotStore,
};
use banyan_protocol::{RunId, review::Stage};
use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    path::PathBuf,
};

/// The verdicts of the last search, so that a file is merged again only when one side has changed it.
#[derive(Default)]
pub struct OverlapMemo(HashMap<[Option<Entry>; 4], bool>);

/// For each two `tasks` that overlap, by their indexes and in both orders, the files as the first one names them. Only
/// tasks that are `compared` count.
pub fn overlaps(
    store: &SnapshotStore,
    tasks: &[(RunId, Folder)],
    compared: impl Fn(usize, usize) -> bool,
    memo: &mut OverlapMemo,
) -> Result<BTreeMap<(usize, usize), Vec<String>>> {
    let earlier = std::mem::take(&mut memo.0);
    store.transaction(|db| {
        let (mut found, mut loaded) = (BTreeMap::<_, Vec<_>>::new(), HashMap::new());
        for (one, other) in sharing_files(db, tasks)?.into_iter().filter(|(one, other)| compared(*one, *other)) {
            for index in [one, other] {
                if let std::collections::hash_map::Entry::Vacant(slot) = loaded.entry(index) {
                    slot.insert(own_changes(db, &tasks[index].0)?);
                }
            }
            for (path, ours) in &loaded[&one] {
                let Some(theirs) = loaded[&other].get(path) else { continue };
                let key = [ours.before, ours.after, theirs.before, theirs.after];
                let is_clash = match earlier.get(&key) {
                    Some(known) => *known,
                    None => clashes(db, ours, theirs)? && clashes(db, theirs, ours)?,
                };
                memo.0.insert(key, is_clash);
                for pair in [(one, other), (other, one)].into_iter().filter(|_| is_clash) {
                    found.entry(pair).or_default().push(tasks[pair.0].1.name(path));
                }
            }
        }
        Ok(found)
    })
}

/// The pairs that have changed a file in common. Usually there are none, and this query is all that runs.
fn sharing_files(db: &Db, tasks: &[(RunId, Folder)]) -> Result<BTreeSet<(usize, usize)>> {
    let changed = "SELECT run, path FROM copies JOIN changes ON record = offer
                   WHERE run IN (VALUES ..) AND before IS NOT after";
    let runs = Vec::from_iter(tasks.iter().map(|(run, _)| run));
    let (mut writers, mut pairs) = (HashMap::<PathBuf, Vec<usize>>::new(), BTreeSet::new());
    for (run, path) in db.rows_for::<(RunId, PathBuf)>(changed, &runs)? {
        let Some(index) = runs.iter().position(|known| **known == run) else { continue };
        let others = writers.entry(path).or_default();
        pairs.extend(others.iter().map(|other| (index.min(*other), index.max(*other))));
        others.push(index);
    }
    Ok(pairs)
}

/// What waits for review, less what the copy took over from another task. A renamed file is under its old name.
fn own_changes(db: &Db, run: &RunId) -> Result<BTreeMap<PathBuf, Change>> {
    let copy = offers::get(db, run)?;
    let (Stage::Awaiting, mut changes) = offers::standing(db, &copy)? else { return Ok(BTreeMap::new()) };
    let inherited = copy.inherited.map(|record| records::changes_by_path(db, record)).transpose()?.unwrap_or_default();
    for change in &mut changes {
        change.before = inherited.get(&change.path).map_or(change.before, |inherited| inherited.after);
    }
    changes.retain(|change| change.before != change.after);
    let whole = |item: Item| {
        let ([before, after], path) = (item.versions(), item.renamed_from.unwrap_or(item.change).path);
        (path.clone(), Change { path, before, after })
    };
    Ok(copy.items(db, &changes)?.into_iter().map(whole).collect())
}

/// `other` is first moved onto the file that `change` began with, since the user may have edited it between the two.
fn clashes(db: &Db, change: &Change, other: &Change) -> Result<bool> {
    let moved = merge(db, other, change.before)?.entry;
    Ok(merge(db, change, moved)?.clash.is_some())
}
