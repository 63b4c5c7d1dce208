//! What a copy offers besides files: empty folders that came or went, the modes of folders, and extended attributes. Any
//! other folder comes and goes with the files in it.
//!
//! They are the listed nodes of the offer. Its other nodes say how the copy began, where no overlay shows that.

use super::{effect::Effects, nodes, taken};
use crate::{
    database::Db,
    error::Result,
    files::{Change, Entry, Node, NodeChange, disk, walk::Listing},
    records,
};
use std::{
    collections::{BTreeSet, HashMap, HashSet},
    path::{Path, PathBuf},
};

/// An owner and the system's own attributes belong to the place, and not to the agent's work.
fn look(root: &Path, path: &Path) -> Option<Node> {
    let mut node = Node::read(root, path)?;
    node.attributes.owner = None;
    node.attributes.extended.retain(|(name, _)| name.starts_with(b"user."));
    Some(node)
}

/// An overlay lists only the folders in which something was written, so it begins with few or none.
pub(crate) fn note_start(db: &Db, offer: i64, root: &Path, folders: &[PathBuf]) -> Result<()> {
    db.run("DELETE FROM nodes WHERE record = ? AND NOT listed", offer)?;
    folders.iter().try_for_each(|folder| nodes::watch(db, offer, folder, look(root, folder)))
}

fn unlist(db: &Db, offer: i64, path: &Path, start: Option<Node>) -> Result<()> {
    db.run("DELETE FROM nodes WHERE record = ? AND path = ?", (offer, path))?;
    start.map_or(Ok(()), |start| nodes::watch(db, offer, path, Some(start)))
}

/// Drops what no longer holds from the offer of the copy at `root`, and gives what that lacks. The attributes of other
/// files than the `touched` ones are as they were.
pub(super) fn observe(db: &Db, root: &Path, listing: &Listing, touched: &[&Path]) -> Result<Vec<NodeChange>> {
    let copy = "SELECT offer, layout IS NOT NULL, afresh FROM copies WHERE root = ?";
    let Some((offer, is_finished, afresh)) = db.row::<(i64, bool, bool)>(copy, root)? else { return Ok(Vec::new()) };
    if !is_finished {
        return note_start(db, offer, root, &listing.folders).map(|()| Vec::new());
    }
    let rows = nodes::by_record(db, &[offer])?.remove(&offer).unwrap_or_default();
    let known = HashMap::<&Path, _>::from_iter(rows.iter().map(|(node, is_listed)| (&*node.path, (node, *is_listed))));
    let start = db.data.mount(root)?.map(|overlay| (overlay.start(), overlay));
    // A plain copy lists its root. If its start lacks that, it was made before folders were noted.
    if start.is_none() && !known.contains_key(Path::new("")) {
        return Ok(Vec::new());
    }
    let (files, waiting) = (records::changes_by_path(db, offer)?, of(db, offer)?.waiting);
    let waiting = HashSet::<&Path>::from_iter(waiting.iter().map(|node| &*node.path));
    let mut paths = BTreeSet::from_iter(listing.folders.iter().map(PathBuf::as_path).chain(known.keys().copied()));
    paths.extend(touched.iter().filter(|path| !files.contains_key(**path)));

    let (mut new, mut emptied) = (Vec::new(), HashSet::new());
    for path in paths.into_iter().rev().filter(|path| path.file_name().is_some()) {
        let (after, row) = (look(root, path), known.get(path).copied());
        emptied.extend(path.parent().filter(|_| after.is_none()));
        // A copy that was made afresh lacks the discarded changes that it still offers.
        let listed = row.filter(|(_, is_listed)| *is_listed && !afresh).map(|(node, _)| node);
        let mut before = match (row, &start) {
            (Some((accepted, _)), _) if listed.is_some() && !waiting.contains(path) => accepted.after.clone(),
            // An earlier version noted only that the folder was there.
            (Some((NodeChange { before: None, .. }, false)), _) => continue,
            (Some((node, _)), _) => node.before.clone(),
            (None, Some((start, _))) => look(start, path),
            // Files are copied without their attributes.
            (None, None) => after.as_ref().filter(|node| !node.is_folder()).map(|_| Node::default()),
        };
        before.take_if(|before| !before.is_folder() && after.as_ref().is_some_and(Node::is_folder));
        let has_files = || files.range(path.to_owned()..).next().is_some_and(|(file, _)| file.starts_with(path));
        let is_offered = match (&before, &after) {
            (None, None) => false,
            (None, Some(made)) => made.is_folder() && disk::entries(&root.join(path)).is_empty(),
            (Some(gone), None) => gone.is_folder() && !emptied.contains(path) && !has_files(),
            (Some(old), Some(now)) => old != now && (now.is_folder() || !old.is_folder() && !has_files()),
        };
        let change = NodeChange { path: path.to_owned(), before, after };
        if is_offered {
            new.extend((listed != Some(&change)).then_some(change));
        } else if listed.is_some() && waiting.contains(path) {
            unlist(db, offer, path, change.before)?;
        }
    }
    Ok(new)
}

/// For a new copy into which the waiting changes were put. What it does not hold all the same is no longer offered.
pub(crate) fn rebase(db: &Db, offer: i64, root: &Path) -> Result<()> {
    for NodeChange { path, after, .. } in listed(db, offer)? {
        let found = look(root, &path);
        if found != after {
            unlist(db, offer, &path, found)?;
        }
    }
    Ok(())
}

pub(crate) fn add(db: &Db, offer: i64, node: &NodeChange) -> Result<()> {
    db.queue("INSERT OR REPLACE INTO nodes VALUES ..", (offer, node, true, false))
}

/// What the `offered` change does to the tree at `root`, where it keeps what it did not touch. `None` if that has gone.
pub(crate) fn onto(root: &Path, offered: &NodeChange) -> Option<NodeChange> {
    let current = Node::read(root, &offered.path);
    let after = match (&offered.before, &offered.after) {
        (Some(before), Some(after)) => {
            let mut node = current.clone().filter(|node| node.is_folder() == after.is_folder())?;
            let (old, new) = (&before.attributes.extended, &after.attributes.extended);
            let changed = Vec::from_iter(old.iter().chain(new).filter(|it| old.contains(it) != new.contains(it)));
            node.attributes.extended.retain(|(name, _)| changed.iter().all(|(other, _)| other != name));
            node.attributes.extended.extend(new.iter().filter(|it| !old.contains(it)).cloned());
            node.attributes.extended.sort();
            node.folder_mode =
                if before.folder_mode == after.folder_mode { node.folder_mode } else { after.folder_mode };
            Some(node)
        }
        (None, made) => current.clone().filter(Node::is_folder).or(made.clone()),
        (_, None) => None,
    };
    Some(NodeChange { path: offered.path.clone(), before: current, after })
}

/// Tells one change of a path from another. All new folders are alike.
fn fingerprint(NodeChange { before, after, .. }: &NodeChange) -> Option<Entry> {
    let side = |node: &Node| serde_json::json!([node.folder_mode, node.attributes.extended]);
    let sides = serde_json::json!([side(before.as_ref()?), after.as_ref().map(side)]);
    Some(Entry { kept: false, ..Entry::of(sides.to_string().as_bytes(), 0) })
}

/// A node has no base to move, so the accept only notes which change it took.
pub(crate) fn take(db: &Db, accept: i64, offer: i64, node: &NodeChange) -> Result<()> {
    let mark = fingerprint(node);
    taken::note(db, accept, offer, &Change { path: node.path.clone(), before: mark, after: mark })
}

#[derive(Default)]
pub(crate) struct Offered {
    pub waiting: Vec<NodeChange>,
    pub any_accepted: bool,
}

fn listed(db: &Db, offer: i64) -> Result<Vec<NodeChange>> {
    db.rows("SELECT path, before, after FROM nodes WHERE record = ? AND listed ORDER BY path", offer)
}

/// A change is accepted while a later accept of it is in effect, also if that was another task's.
pub(crate) fn of(db: &Db, offer: i64) -> Result<Offered> {
    let mut waiting = listed(db, offer)?;
    if waiting.is_empty() {
        return Ok(Offered::default());
    }
    let accepts = "SELECT accept, path, after FROM taken WHERE accept > ? AND before IS after";
    let (effects, mut accepted, count) = (Effects::load(db)?, HashSet::new(), waiting.len());
    for (accept, path, mark) in db.rows::<(i64, PathBuf, Option<Entry>)>(accepts, offer)? {
        accepted.extend(effects.is_in_effect(accept, &path)?.then_some((path, mark)));
    }
    waiting.retain(|node| !accepted.contains(&(node.path.clone(), fingerprint(node))));
    Ok(Offered { any_accepted: waiting.len() < count, waiting })
}
