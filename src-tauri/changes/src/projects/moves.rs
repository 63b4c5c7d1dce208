//! Following the data folder, or a project, to a new place.

use super::SnapshotStores;
use crate::{
    apply::Writer,
    copies::{move_copy, move_source},
    data_folder::SessionLink,
    database::Db,
    error::{At, Result, refuse},
    files::Folder,
    store::SnapshotStore,
};
use banyan_protocol::{RunId, SessionId};
use banyan_workspace::files::write_private;
use std::{
    fs,
    path::{Path, PathBuf},
};

impl SnapshotStores {
    /// Points a session's work at the place to which its project went. This can be repeated after a crash.
    pub fn move_session(&self, session: &SessionId, from: &Path, to: &Path) -> Result<()> {
        if self.setup_command(to)?.is_empty() {
            self.save_setup_command(to, &self.setup_command(from)?)?;
        }
        let (Some(store), Some(link)) = (self.find(session)?, SessionLink::read(&self.folder, session)) else {
            return Ok(());
        };
        if to.starts_with(&link.root) && !from.starts_with(&link.root) {
            return Ok(());
        }
        let old = self.folder(session, from);
        let Some(root) = to.ancestors().nth(old.inner().iter().count()).filter(|_| to.ends_with(old.inner())) else {
            let (inner, root) = (old.inner().display(), old.root.display());
            return refuse(format!(
                "its changes are recorded for {inner} in {root}, so the new place must end in {inner}"
            ));
        };
        let new = Folder { root: root.into(), project: to.into() };
        let store = &*store;
        let _writer = Writer::lock(store)?;
        let copies = "SELECT copies.run, copies.root FROM copies JOIN records ON id = offer WHERE session = ?";
        for (run, root) in store.transaction(|db| db.rows::<(RunId, PathBuf)>(copies, session))? {
            move_source(store, &run, &old.root, &new.root)?;
            let renamed = new.copy_for(&store.data.path, &run).root;
            if root.symlink_metadata().is_ok() {
                fs::rename(&root, &renamed).at(&root)?;
            }
            move_copy(store, &run, &root, &renamed)?;
        }
        store.transaction(|db| move_records(db, session, &old.root, &new.root))?;
        let file = SessionLink::file(&self.folder, session);
        write_private(&file, &SessionLink { root: new.root, ..link }.encode()).at(&file)
    }
}

/// The root of a copy always lies in the data folder, wherever that is now.
pub(super) fn follow_data_folder(store: &SnapshotStore) -> Result<()> {
    for (run, root) in store.transaction(|db| db.rows::<(RunId, PathBuf)>("SELECT run, root FROM copies", ()))? {
        let present = Folder { root: root.clone(), project: root.clone() }.copy_for(&store.data.path, &run).root;
        move_copy(store, &run, &root, &present)?;
    }
    Ok(())
}

fn move_records(db: &Db, session: &SessionId, old: &Path, new: &Path) -> Result<()> {
    let records = "UPDATE records SET root = ? WHERE root = ? AND session = ?";
    db.run(records, (new, old, session))?;
    let attributes = "UPDATE OR REPLACE attributes SET path = CAST(?1 || substr(path, length(?2) + 1) AS BLOB)
                      WHERE substr(path, 1, length(?2)) = ?2";
    db.run(attributes, (new.join(""), old.join("")))
}
