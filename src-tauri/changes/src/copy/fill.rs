//! Writing files into a copy or a layer. Times are kept, so that build tools find as much up to date as in the checkout.

use super::{
    manifest::{Difference, Handling},
    survey::Survey,
};
use crate::{
    disk,
    error::{At, Result},
    parallel::in_batches,
};
use banyan_workspace::{mounts, system};
use std::{
    convert::identity,
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};
use walkdir::WalkDir;

impl Difference {
    /// `may_link` is asked about each file whose handling allows a hard link. Only a layer may have any: an overlay
    /// never writes to it, whereas a plain copy's agent could reach the user's file.
    pub fn write(&mut self, survey: &Survey, target: &Path, may_link: impl Fn(&Path) -> bool + Sync) -> Result<()> {
        let folders = Vec::from_iter(self.folders.iter().map(|folder| (survey.source_of(folder), target.join(folder))));
        folders.iter().try_for_each(|(_, folder)| fs::create_dir_all(folder).at(folder))?;
        self.removed.iter().map(|path| target.join(path)).try_for_each(|it| mounts::make_whiteout(&it).at(&it))?;

        let bring = |files: &[(PathBuf, Handling)]| {
            let mut unlinked = Vec::new();
            for (path, handling) in files {
                let (from, to) = (survey.source_of(path), target.join(path));
                let is_linkable = matches!(handling, Handling::Linked | Handling::Mixed);
                if !(is_linkable && may_link(path) && fs::hard_link(&from, &to).is_ok()) {
                    disk::duplicate(&from, &to)?;
                    unlinked.extend(path.parent().filter(|_| is_linkable).map(Path::to_owned));
                }
            }
            Ok(unlinked)
        };
        in_batches(&self.files, bring, |unlinked: Result<Vec<_>>| {
            for folder in unlinked? {
                if let Some(contents) = self.listed.0.get_mut(&folder) {
                    Arc::make_mut(contents).handling = Handling::Mixed;
                }
            }
            Ok(())
        })?;
        folders.iter().for_each(|(from, to)| imitate_folder(from, to));
        Ok(())
    }
}

/// Gives `to` the time and the mode of `from`, except that its owner may always write.
pub(super) fn imitate_folder(from: &Path, to: &Path) {
    if let Ok(metadata) = from.metadata() {
        let _ = system::set_folder_mode(to, system::mode(&metadata) | 0o700);
        let _ = metadata.modified().and_then(|time| system::open_for_metadata(to)?.set_modified(time));
    }
}

/// Copies a file, or a folder with those of its contents that are `wanted`. Files that `to` already has stay.
pub(crate) fn copy_tree(from: &Path, to: &Path, wanted: impl Fn(&Path) -> bool) -> Result<()> {
    let (mut folders, mut files) = (Vec::new(), Vec::new());
    for entry in WalkDir::new(from).into_iter().filter_entry(|entry| wanted(entry.path())).flatten() {
        let target = to.iter().chain(entry.path().strip_prefix(from).unwrap_or(entry.path())).collect::<PathBuf>();
        let is_folder = entry.file_type().is_dir() || entry.depth() == 0 && from.is_dir();
        if is_folder { &mut folders } else { &mut files }.push((entry.into_path(), target));
    }
    folders.iter().try_for_each(|(_, folder)| fs::create_dir_all(folder).at(folder))?;
    files.retain(|(_, to)| to.symlink_metadata().is_err());
    in_batches(&files, |batch| batch.iter().try_for_each(|(from, to)| disk::duplicate(from, to)), identity)?;
    folders.iter().for_each(|(from, to)| imitate_folder(from, to));
    Ok(())
}
