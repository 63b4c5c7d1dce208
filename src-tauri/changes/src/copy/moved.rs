//! Keeping a copy usable after it, or the checkout that it was made from, has moved.

use super::{Layout, mend::mend, mount::Recipe};
use crate::{Folder, error::Result, store::Store};
use banyan_protocol::RunId;
use std::path::Path;

impl Layout {
    /// Only a copy that cannot lie at the project's path names its own.
    pub fn mend_after_move(&self, old: &Path, new: &Path) -> Result<()> {
        if self.is_mended && new.is_dir() {
            mend(&Folder { root: old.into(), project: old.into() }, new)?;
        }
        Ok(())
    }
}

impl Store {
    pub(crate) fn move_source(&self, run: &RunId, old: &Path, new: &Path) -> Result<()> {
        let home = self.copy_home(run);
        if let Some(recipe) = Recipe::read(&home) {
            Recipe { source: new.into(), ..recipe }.save(&home)?;
        }
        self.with(|db| {
            let copy = db.copy(run)?;
            let Some(mut layout) = copy.parse_layout() else { return Ok(()) };
            for objects in layout.repositories.iter_mut().filter_map(|repository| repository.objects.as_mut()) {
                *objects = objects.strip_prefix(old).map_or(objects.clone(), |inner| new.join(inner));
            }
            db.save_layout(&copy.root, &layout)
        })
    }
}
