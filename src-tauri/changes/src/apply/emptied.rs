//! The folders that an accept or an undo leaves empty. Only files are recorded, so a folder is judged by its age.

use crate::files::{Change, disk::TICK};
use std::{
    collections::{HashMap, HashSet},
    fs,
    path::Path,
    time::SystemTime,
};

/// Also where the file system keeps no time of birth.
pub(crate) fn was_made_since(folder: &Path, time: SystemTime) -> bool {
    !folder.metadata().and_then(|metadata| metadata.created()).is_ok_and(|birth| birth + TICK < time)
}

/// The folders around `path`, from the inside out, without the root.
fn folders_of(path: &Path) -> impl Iterator<Item = &Path> {
    path.ancestors().skip(1).filter(|folder| folder.file_name().is_some())
}

/// The folders whose files are about to move into folders that are missing. A renamed folder keeps its age.
pub(crate) fn renamed<'a>(root: &Path, changes: &'a [Change]) -> HashSet<&'a Path> {
    let mut depths = HashMap::new();
    for Change { path, .. } in changes.iter().filter(|change| change.before.is_none()) {
        let is_folder = |folder: &Path| root.join(folder).symlink_metadata().is_ok_and(|it| it.is_dir());
        let depth = depths.entry(path.file_name()).or_insert(0);
        *depth = folders_of(path).take_while(|folder| !is_folder(folder)).count().max(*depth);
    }
    let removed = changes.iter().filter(|change| change.after.is_none()).map(|change| change.path.as_path());
    removed.flat_map(|path| folders_of(path).take(depths.get(&path.file_name()).copied().unwrap_or(0))).collect()
}

/// `goes` is given an empty folder, and a file that was removed below it.
pub(crate) fn remove(root: &Path, changes: &[Change], goes: impl Fn(&Path, &Path) -> bool) {
    let is_empty = |folder: &Path| fs::read_dir(root.join(folder)).is_ok_and(|mut entries| entries.next().is_none());
    for Change { path, .. } in changes.iter().filter(|change| change.after.is_none() && change.path.is_relative()) {
        for folder in folders_of(path) {
            if !is_empty(folder) || !goes(folder, path) || fs::remove_dir(root.join(folder)).is_err() {
                break;
            }
        }
    }
}
