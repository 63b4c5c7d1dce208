//! Making and removing folders, and setting owners and extended attributes, around the files that are written.

use crate::{
    error::{At, Result},
    files::{Change, Node, NodeChange, disk, folders_around},
};
use banyan_workspace::system;
use std::{
    collections::{BTreeMap, HashSet},
    fs,
    path::{Path, PathBuf},
};

/// Those of the `wanted` changes that are left to do, and can be done along with `files`. Folders come before what is
/// in them. One is removed only if that leaves it empty.
pub(crate) fn feasible(root: &Path, files: &[Change], wanted: &BTreeMap<PathBuf, NodeChange>) -> Vec<NodeChange> {
    let paths = |stay: bool| files.iter().filter(move |it| it.after.is_some() == stay).map(|it| it.path.as_path());
    let (written, mut gone) = (HashSet::<&Path>::from_iter(paths(true)), HashSet::<&Path>::from_iter(paths(false)));
    let mut needed = HashSet::<&Path>::from_iter(paths(true).flat_map(folders_around));
    let mut changes = Vec::new();
    for (path, change) in wanted.iter().rev().map(|(path, change)| (path.as_path(), change)) {
        let current = Node::read(root, path).filter(|_| !gone.contains(path));
        let is_folder = current.as_ref().is_some_and(Node::is_folder);
        let is_feasible = match &change.after {
            None => {
                let goes = |entry: &PathBuf| entry.strip_prefix(root).is_ok_and(|entry| gone.contains(entry));
                is_folder && !needed.contains(path) && disk::entries(&root.join(path)).iter().all(goes)
            }
            Some(target) if target.is_folder() && !is_folder => {
                let is_blocked = path.ancestors().any(|above| written.contains(above))
                    || disk::obstacle(root, path).is_some_and(|obstacle| !gone.contains(obstacle));
                current.is_none() && !is_blocked
            }
            Some(target) => {
                let stays = current.as_ref().is_some_and(|it| it.is_folder() == target.is_folder() && it != target);
                change.before.is_some() && change.before != change.after && (stays || written.contains(path))
            }
        };
        if is_feasible {
            match change.after {
                Some(_) => needed.extend(folders_around(path)),
                None => drop(gone.insert(path)),
            }
            changes.push(NodeChange { before: current, ..change.clone() });
        }
    }
    changes.reverse();
    changes
}

/// For when no file is left to write.
pub(crate) fn write(root: &Path, changes: &[NodeChange]) -> Result<()> {
    make_and_remove_folders(root, changes).map(|()| set_attributes(root, changes))
}

/// Called once files are removed, and before any is written. A folder that has been filled since stays.
pub(super) fn make_and_remove_folders(root: &Path, changes: &[NodeChange]) -> Result<()> {
    let reachable = || changes.iter().filter(|change| disk::obstacle(root, &change.path).is_none());
    for change in reachable().rev().filter(|change| change.after.is_none()) {
        let _ = fs::remove_dir(root.join(&change.path));
    }
    let folders = reachable().filter(|change| change.after.as_ref().is_some_and(Node::is_folder));
    let mut missing = folders.map(|change| root.join(&change.path)).filter(|folder| folder.symlink_metadata().is_err());
    missing.try_for_each(|folder| fs::create_dir_all(&folder).at(&folder))
}

/// Called last, since a folder's mode may forbid writing in it. Sets as much as this user may.
pub(super) fn set_attributes(root: &Path, changes: &[NodeChange]) {
    for change in changes.iter().rev().filter(|change| change.before != change.after) {
        let Some((target, current)) = change.after.as_ref().zip(Node::read(root, &change.path)) else { continue };
        if target.is_folder() == current.is_folder() && *target != current {
            let path = root.join(&change.path);
            if target.attributes.owner.is_some() {
                target.attributes.replace(&path, &current.attributes);
            }
            let _ = target
                .folder_mode
                .filter(|mode| Some(*mode) != current.folder_mode)
                .map(|mode| system::set_folder_mode(&path, mode));
        }
    }
}

/// Makes room for a file where a folder stands that holds only folders.
pub(super) fn remove_folder_at(path: &Path) {
    if path.symlink_metadata().is_ok_and(|found| found.is_dir()) {
        let inside_out = walkdir::WalkDir::new(path).contents_first(true).into_iter().flatten();
        inside_out.for_each(|entry| drop(fs::remove_dir(entry.path())));
    }
}
