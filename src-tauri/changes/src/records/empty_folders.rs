//! The new empty folders that a copy offers. Any other folder comes with the files in it.
//!
//! They are the listed nodes of the offer. Its other nodes are the folders that the copy began with.

use super::{effect::Effects, nodes, taken};
use crate::{
    database::Db,
    error::Result,
    files::{Change, Node, NodeChange, disk, walk::Listing},
};
use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

/// An overlay lists only the folders that its layers lack, so it begins with few or none.
pub(crate) fn note_start(db: &Db, offer: i64, folders: &[PathBuf]) -> Result<()> {
    db.run("DELETE FROM nodes WHERE record = ? AND NOT listed", offer)?;
    folders.iter().try_for_each(|folder| nodes::watch(db, offer, folder, None))
}

/// Drops the folders that are no longer empty from the offer of the copy at `root`, and gives those that it lacks.
pub(super) fn observe(db: &Db, root: &Path, listing: &Listing) -> Result<Vec<NodeChange>> {
    let copy = "SELECT offer, layout IS NOT NULL, afresh FROM copies WHERE root = ?";
    let Some((offer, is_finished, afresh)) = db.row::<(i64, bool, bool)>(copy, root)? else { return Ok(Vec::new()) };
    if !is_finished {
        return note_start(db, offer, &listing.folders).map(|()| Vec::new());
    }
    let is_empty = |folder: &Path| {
        Node::read(root, folder).is_some_and(|node| node.is_folder()) && disk::entries(&root.join(folder)).is_empty()
    };
    let mut known = db.rows::<(PathBuf, bool)>("SELECT path, listed FROM nodes WHERE record = ?", offer)?;
    // A copy that was made afresh lacks the discarded folders that it still offers.
    for (folder, _) in known.extract_if(.., |(folder, is_listed)| *is_listed && (afresh || !is_empty(folder))) {
        if !afresh {
            db.run("DELETE FROM nodes WHERE record = ? AND path = ?", (offer, folder))?;
        }
    }
    // A plain copy lists its root. If its start lacks that, it was made before folders were noted.
    let known = HashSet::<&PathBuf>::from_iter(known.iter().map(|(folder, _)| folder));
    let mut new = Vec::from_iter(listing.folders.iter().filter(|folder| !known.contains(folder)));
    if new.iter().any(|folder| folder.as_os_str().is_empty()) {
        return Ok(Vec::new());
    }
    new.retain(|folder| is_empty(folder));
    // Without an owner, it gets the owner and attributes of any new folder where it is accepted.
    let plain = |node: Node| Node { attributes: Default::default(), ..node };
    let made =
        |path: &PathBuf| NodeChange { path: path.clone(), before: None, after: Node::read(root, path).map(plain) };
    Ok(new.into_iter().map(made).collect())
}

pub(crate) fn add(db: &Db, offer: i64, folder: &NodeChange) -> Result<()> {
    db.queue("INSERT OR REPLACE INTO nodes VALUES ..", (offer, folder, true, false))
}

/// A folder has no base to move, so the accept only notes its path.
pub(crate) fn take(db: &Db, accept: i64, offer: i64, folder: &NodeChange) -> Result<()> {
    taken::note(db, accept, offer, &Change { path: folder.path.clone(), before: None, after: None })
}

#[derive(Default)]
pub(crate) struct Offered {
    pub waiting: Vec<NodeChange>,
    pub any_accepted: bool,
}

/// A folder is accepted while a later accept of it is in effect, also if that was another task's.
pub(crate) fn of(db: &Db, offer: i64) -> Result<Offered> {
    let listed = "SELECT path, before, after FROM nodes WHERE record = ? AND listed ORDER BY path";
    let mut waiting = db.rows::<NodeChange>(listed, offer)?;
    if waiting.is_empty() {
        return Ok(Offered::default());
    }
    let accepts = "SELECT accept, path FROM taken WHERE accept > ? AND before IS NULL AND after IS NULL";
    let (effects, mut accepted, count) = (Effects::load(db)?, HashSet::new(), waiting.len());
    for (accept, path) in db.rows::<(i64, PathBuf)>(accepts, offer)? {
        accepted.extend(effects.is_in_effect(accept, &path)?.then_some(path));
    }
    waiting.retain(|folder| !accepted.contains(&folder.path));
    Ok(Offered { any_accepted: waiting.len() < count, waiting })
}
