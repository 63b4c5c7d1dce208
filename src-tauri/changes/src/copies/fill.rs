//! Writing files into a copy or a layer. Times are kept, so that build tools find as much up to date as in the checkout.

use super::{
    manifest::{Difference, Handling},
    survey::Survey,
};
use crate::{
    error::{At, Result},
    files::{duplicate, imitate_folder, in_batches},
};
use banyan_workspace::mounts;
use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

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
                    duplicate(&from, &to)?;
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
