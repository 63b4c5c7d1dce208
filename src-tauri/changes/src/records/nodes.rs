//! The folders, owners and extended attributes that a record changed.
//!
//! Most of these go with a file's change, as a new folder does with the file in it, and are undone with that. The others
//! are *listed*: they are shown, and undone, as files are.

use crate::{
    database::Db,
    error::Result,
    files::{Change, Node, NodeChange, disk, folders_around},
};
use std::{
    collections::{BTreeMap, HashSet},
    path::{Path, PathBuf},
};

/// A path that the record already has keeps its first `before`.
pub(crate) fn add(db: &Db, record: i64, change: &NodeChange) -> Result<()> {
    db.queue("INSERT OR IGNORE INTO nodes (record, path, before, after) VALUES ..", (record, change))
}

/// For a path that may be about to change.
pub(crate) fn watch(db: &Db, record: i64, path: &Path, before: Option<Node>) -> Result<()> {
    add(db, record, &NodeChange { path: path.to_owned(), after: before.clone(), before })
}

pub(crate) fn of(db: &Db, record: i64) -> Result<Vec<NodeChange>> {
    db.rows("SELECT path, before, after FROM nodes WHERE record = ? ORDER BY path", record)
}

/// Each with whether it is listed.
pub(crate) fn by_record(db: &Db, records: &[i64]) -> Result<BTreeMap<i64, Vec<(NodeChange, bool)>>> {
    let nodes = "SELECT record, path, before, after, listed FROM nodes WHERE record IN (VALUES ..) ORDER BY path";
    let mut by_record = BTreeMap::<_, Vec<_>>::new();
    for (record, change, is_listed) in db.rows_for(nodes, records)? {
        by_record.entry(record).or_default().push((change, is_listed));
    }
    Ok(by_record)
}

/// Looks at the record's paths again, keeps those that have changed, and gives those that are listed. A change that
/// `is_doubtful` may be someone else's.
pub(crate) fn settle(
    db: &Db,
    record: i64,
    root: &Path,
    files: &[Change],
    is_doubtful: impl Fn(&Path) -> bool,
) -> Result<Vec<NodeChange>> {
    let mut changes = of(db, record)?;
    if changes.is_empty() {
        return Ok(changes);
    }
    db.run("DELETE FROM nodes WHERE record = ?", record)?;
    changes.retain_mut(|change| {
        change.after = Node::read(root, &change.path);
        // A file that came or went is among the record's other changes.
        if change.before.as_ref().map(Node::is_folder) != change.after.as_ref().map(Node::is_folder) {
            change.before.take_if(|node| !node.is_folder());
            change.after.take_if(|node| !node.is_folder());
        }
        change.before != change.after
    });
    let mut listed = standing_alone(&changes, files);
    // A new folder may hold what is not recorded, such as a repository.
    listed.retain(|change| change.before.is_some() || disk::entries(&root.join(&change.path)).is_empty());
    let paths = HashSet::<&PathBuf>::from_iter(listed.iter().map(|change| &change.path));
    for change in &changes {
        let row = (record, change, paths.contains(&change.path), is_doubtful(&change.path));
        db.queue("INSERT INTO nodes VALUES ..", row)?;
    }
    Ok(listed)
}

/// Those of the `nodes` that no other change implies.
pub(crate) fn standing_alone(nodes: &[NodeChange], files: &[Change]) -> Vec<NodeChange> {
    let files = HashSet::<&Path>::from_iter(files.iter().map(|file| file.path.as_path()));
    let paths = files.iter().copied().chain(nodes.iter().map(|node| node.path.as_path()));
    let mut around = HashSet::new();
    for path in paths {
        for folder in folders_around(path) {
            // The folders above a known one are known too.
            if !around.insert(folder) {
                break;
            }
        }
    }
    let is_implied = |node: &NodeChange| {
        let comes_or_goes = node.before.is_none() || node.after.is_none();
        files.contains(node.path.as_path()) || comes_or_goes && around.contains(node.path.as_path())
    };
    nodes.iter().filter(|node| !is_implied(node)).cloned().collect()
}
