//! Showing what a copy offers, and deciding on it: accepting, discarding, committing and sending conflicts back.

mod blobs;
mod commit;
mod patch;
mod take;

pub use commit::{branch, commit};
pub use patch::patch;

use crate::{
    apply::{Writer, emptied},
    content::{self, draft},
    copies::{Layout, replay_offer},
    database::Db,
    diff::{
        Plan, merge,
        view::{self, Item},
    },
    error::{Result, refuse},
    files::{Change, Folder},
    records::{self, Author, Kind, offers, taken},
    store::SnapshotStore,
};
use banyan_protocol::{
    RunId,
    review::{ChangedFile, Conflict, FilePick, Offer, Stage},
};
use std::{collections::BTreeMap, path::Path};

pub struct Review {
    pub offer: Offer,
    pub files: Vec<ChangedFile>,
    pub conflicts: Vec<Conflict>,
    /// How the copy differs from the checkout.
    pub notes: Vec<String>,
    /// Those of the agent's own commits, oldest first, with empty lines between them.
    pub messages: String,
}

/// All of a waiting task's changes, with those that were accepted already.
fn whole_offer(db: &Db, run: &RunId) -> Result<Vec<Item>> {
    let copy = offers::get(db, run)?;
    let mut whole: BTreeMap<_, _> = offers::waiting(db, run)?.into_iter().map(|it| (it.path.clone(), it)).collect();
    for taken in offers::accepted(db, &copy)? {
        let offered = whole.entry(taken.path.clone()).or_insert(Change { before: taken.after, ..taken.clone() });
        offered.before = taken::move_base(db, &taken.reversed(), offered.before)?;
    }
    view::items(db, &Vec::from_iter(whole.into_values().filter(|change| change.before != change.after)))
}

fn describe_offer(db: &Db, run: &RunId, folder: &Folder) -> Result<Option<(Review, Vec<Item>)>> {
    let Some(copy) = offers::find(db, run)? else { return Ok(None) };
    let (stage, changes) = offers::standing(db, &copy)?;
    let items = view::items(db, &changes)?;
    let files = view::describe(db, folder, &items)?;
    let added = files.iter().map(|file| file.diff.added).sum();
    let removed = files.iter().map(|file| file.diff.removed).sum();
    let partly_accepted = !files.is_empty() && !offers::accepted(db, &copy)?.is_empty();
    let offer = Offer { stage, files: files.len() as u32, added, removed, partly_accepted };
    let (notes, messages) = (Layout::parse(&copy.layout).unwrap_or_default().notes, copy.messages);
    Ok(Some((Review { offer, files, conflicts: Vec::new(), notes, messages }, items)))
}

/// The items that are picked, each cut down to its picked hunks.
fn pick(db: &Db, run: &RunId, folder: &Folder, picks: Option<&[FilePick]>) -> Result<Vec<Item>> {
    let items = view::items(db, &offers::waiting(db, run)?)?;
    match picks {
        None => Ok(items),
        Some([]) => refuse("no change is selected"),
        Some(picks) => view::pick(db, folder, items, picks),
    }
}

fn plan_accept(db: &Db, run: &RunId, folder: &Folder, items: &[Item]) -> Result<(Vec<Change>, Vec<Conflict>)> {
    let (copy, mut plan) = (offers::get(db, run)?, Plan::new(db, folder));
    for item in content::prefetching(db, items, Item::versions) {
        plan.add_item(item)?;
        plan.check_resolved(&item.change)?;
    }
    let (changes, mut conflicts) = plan.finish()?;
    for refusal in items.iter().filter_map(|item| copy.unstored(folder, &item.change)) {
        if let Some(conflict) = conflicts.iter_mut().find(|conflict| conflict.path == refusal.path) {
            *conflict = refusal;
        }
    }
    Ok((changes, conflicts))
}

/// `None` for a run without a copy.
pub fn offer(store: &SnapshotStore, run: &RunId, folder: &Folder) -> Result<Option<Offer>> {
    store.transaction(|db| Ok(describe_offer(db, run, folder)?.map(|(review, _)| review.offer)))
}

/// What the run offers, and how that would merge into `folder`.
pub fn review(store: &SnapshotStore, run: &RunId, folder: &Folder) -> Result<Option<Review>> {
    // After a crash this mends the copy's root, which the user is shown.
    if let Some(copy) = store.transaction(|db| offers::find(db, run))?.filter(|copy| !copy.root.is_dir()) {
        let _ = store.data.mount(&copy.root);
    }
    store.transaction(|db| match describe_offer(db, run, folder)? {
        Some((review, items)) if review.offer.awaits_review() => {
            Ok(Some(Review { conflicts: plan_accept(db, run, folder, &items)?.1, ..review }))
        }
        described => Ok(described.map(|(review, _)| review)),
    })
}

/// Merges the changes of `author.run` into `folder`. If there are conflicts, they are all that happens.
pub fn accept(
    store: &SnapshotStore,
    folder: &Folder,
    author: &Author,
    picks: Option<&[FilePick]>,
) -> Result<Vec<Conflict>> {
    accept_and(store, &Writer::lock(store)?, folder, author, picks, |_, _, _| Ok(()))
}

/// `also` is given the accept's record. If it fails, nothing is accepted.
fn accept_and(
    store: &SnapshotStore,
    writer: &Writer,
    folder: &Folder,
    author: &Author,
    picks: Option<&[FilePick]>,
    also: impl FnOnce(&Db, i64, &[Item]) -> Result<()>,
) -> Result<Vec<Conflict>> {
    folder.expect_present()?;
    let (items, (changes, conflicts)) = store.transaction(|db| {
        let items = pick(db, &author.run, folder, picks)?;
        plan_accept(db, &author.run, folder, &items).map(|planned| (items, planned))
    })?;
    if conflicts.is_empty() {
        writer.apply(Kind::Accept, &folder.root, author, &changes, |db, accept| {
            take::take(db, accept, &author.run, &Vec::from_iter(items.iter().flat_map(Item::changes)))?;
            taken::move_offers(db, accept, true, |_| true)?;
            also(db, accept, &items)
        })?;
        let goes = |empty: &Path, _: &Path| was_removed(store, &author.run, &folder.root, empty).unwrap_or(false);
        emptied::remove(&folder.root, &changes, goes);
    }
    Ok(conflicts)
}

/// Whether the run's agent removed this folder. Once its copy is gone, an undo has made such a folder anew.
fn was_removed(store: &SnapshotStore, run: &RunId, root: &Path, folder: &Path) -> Result<bool> {
    let copy = store.transaction(|db| offers::get(db, run))?;
    if !store.is_present(&copy.root) {
        let began = store.transaction(|db| records::began_at(db, &[copy.offer]))?;
        return Ok(began.into_values().any(|time| emptied::was_made_since(&root.join(folder), time)));
    }
    let overlay = store.data.mount(&copy.root)?;
    Ok(!overlay.as_ref().map_or(copy.root, |overlay| overlay.view()).join(folder).is_dir())
}

pub fn discard(store: &SnapshotStore, run: &RunId) -> Result<()> {
    store.transaction(|db| match offers::standing(db, &offers::get(db, run)?)?.0 {
        Stage::Awaiting => offers::set_aside(db, run, Some(offers::DISCARDED)),
        _ => refuse(format!("task {run} has no changes that await review")),
    })
}

/// Takes back a discard. A branch that was made stays.
pub fn restore(store: &SnapshotStore, run: &RunId) -> Result<()> {
    store.transaction(|db| {
        let copy = offers::get(db, run)?;
        if !matches!(offers::standing(db, &copy)?.0, Stage::Discarded | Stage::Branched { .. }) {
            return refuse(format!("task {run} has no discarded changes"));
        }
        offers::set_aside(db, run, None)?;
        db.run("UPDATE copies SET afresh = 0 WHERE run = ?", run)?;
        if copy.afresh && store.is_present(&copy.root) {
            let _overlay = store.data.mount(&copy.root)?;
            replay_offer(&store.scanner, db, copy.offer, &copy.root)?;
        }
        Ok(())
    })
}

/// Brings the user's side of each conflict into the copy, which must exist, for its agent to resolve.
pub fn mark_conflicts(store: &SnapshotStore, run: &RunId, folder: &Folder) -> Result<Vec<Conflict>> {
    let _writer = Writer::lock(store)?;
    store.transaction(|db| {
        let copy = offers::get(db, run)?;
        let _overlay = store.data.mount(&copy.root)?;
        let items = view::items(db, &offers::standing(db, &copy)?.1)?;
        let conflicts = plan_accept(db, run, folder, &items)?.1;
        let clashes = |change: &&Change| conflicts.iter().any(|it| it.path == folder.name(&change.path));
        let on_disk = |change: &Change| content::read(db, &folder.root, &change.path);
        for item in &items {
            for change in item.changes().filter(clashes) {
                // The user's side of a renamed file is under its old name.
                let base = match &item.renamed_from {
                    Some(removal) if on_disk(change)?.is_none() => removal,
                    _ => change,
                };
                let (current, whole) = (on_disk(base)?, Change { before: base.before, ..change.clone() });
                let Some(clash) = merge(db, &whole, current)?.clash else { continue };
                if clash.marked.is_some() {
                    draft::write_file(db, &copy.root, &change.path, clash.marked)?;
                }
                records::set_change(db, copy.offer, &Change { before: current, ..base.clone() })?;
                store.scanner.note(db, &copy.root, [change.path.as_path()])?;
            }
        }
        Ok(conflicts)
    })
}
