//! Keeping a copy usable after it, or the checkout that it was made from, has moved.

use super::{
    layout::{self, Layout},
    mend,
};
use crate::{data_folder::overlay::OverlaySpec, error::Result, files::Folder, records::offers, store::SnapshotStore};
use banyan_protocol::RunId;
use std::path::Path;

pub(crate) fn move_source(store: &SnapshotStore, run: &RunId, old: &Path, new: &Path) -> Result<()> {
    let home = store.data.copy_home(run);
    if let Some(spec) = OverlaySpec::read(&home) {
        OverlaySpec { source: new.into(), ..spec }.save(&home)?;
    }
    store.transaction(|db| {
        let copy = offers::get(db, run)?;
        let Some(mut layout) = Layout::parse(&copy.layout) else { return Ok(()) };
        for objects in layout.repositories.iter_mut().filter_map(|repository| repository.objects.as_mut()) {
            *objects = objects.strip_prefix(old).map_or(objects.clone(), |inner| new.join(inner));
        }
        layout::save(db, &copy.root, &layout)
    })
}

/// The folder is already at `new`.
pub(crate) fn move_copy(store: &SnapshotStore, run: &RunId, old: &Path, new: &Path) -> Result<()> {
    if old == new {
        return Ok(());
    }
    // Only a copy that cannot lie at the project's path names its own.
    if Layout::parse(&store.transaction(|db| offers::get(db, run))?.layout).is_some_and(|layout| layout.is_mended)
        && new.is_dir()
    {
        mend::mend(&Folder { root: old.into(), project: old.into() }, new)?;
    }
    store.transaction(|db| {
        for table in ["copies", "records", "trees"] {
            db.run(&format!("UPDATE OR REPLACE {table} SET root = ? WHERE root = ?"), (new, old))?;
        }
        Ok(())
    })
}
