//! Following the data folder, or a project, to a new place.

use crate::{
    Folder, Stores,
    disk::{bytes_of, path_of},
    error::{At, Result, refuse},
    store::{Db, Store},
    stores::Tie,
};
use banyan_protocol::{RunId, SessionId};
use banyan_workspace::files::write_private;
use std::{
    fs,
    path::{Path, PathBuf},
};

impl Stores {
    /// Points a session's work at the place to which its project went. This can be repeated after a crash.
    pub fn move_session(&self, session: &SessionId, from: &Path, to: &Path) -> Result<()> {
        if self.setup_command(to)?.is_empty() {
            self.save_setup_command(to, &self.setup_command(from)?)?;
        }
        let (Some(store), Some(tie)) = (self.find(session)?, Tie::read(&self.folder, session)) else { return Ok(()) };
        if to.starts_with(&tie.root) && !from.starts_with(&tie.root) {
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
        let _writer = store.writer()?;
        let copies = "SELECT copies.run, copies.root FROM copies JOIN records ON id = offer WHERE session = ?";
        for (run, root) in store.with(|db| db.copy_roots(copies, [session.as_str()]))? {
            store.move_source(&run, &old.root, &new.root)?;
            let renamed = new.copy_for(&store.folder, &run).root;
            if root.symlink_metadata().is_ok() {
                fs::rename(&root, &renamed).at(&root)?;
            }
            store.move_copy(&run, &root, &renamed)?;
        }
        store.with(|db| db.move_records(session, &old.root, &new.root))?;
        let file = Tie::file(&self.folder, session);
        write_private(&file, &Tie { root: new.root, ..tie }.encode()).at(&file)
    }
}

impl Store {
    /// The root of a copy always lies in the data folder, wherever that is now.
    pub(crate) fn follow_data_folder(&self) -> Result<()> {
        for (run, root) in self.with(|db| db.copy_roots("SELECT run, root FROM copies", []))? {
            let present = Folder { root: root.clone(), project: root.clone() }.copy_for(&self.folder, &run).root;
            self.move_copy(&run, &root, &present)?;
        }
        Ok(())
    }

    /// The folder is already at `new`.
    fn move_copy(&self, run: &RunId, old: &Path, new: &Path) -> Result<()> {
        if old == new {
            return Ok(());
        }
        if let Some(layout) = self.with(|db| db.copy(run))?.parse_layout() {
            layout.mend_after_move(old, new)?;
        }
        self.with(|db| {
            for table in ["copies", "records", "trees"] {
                db.run(&format!("UPDATE OR REPLACE {table} SET root = ? WHERE root = ?"), [new, old].map(bytes_of))?;
            }
            Ok(())
        })
    }
}

impl Db<'_> {
    fn copy_roots(&self, query: &str, values: impl rusqlite::Params) -> Result<Vec<(RunId, PathBuf)>> {
        self.rows(query, values, |row| Ok((row.get_ref(0)?.as_str()?.into(), path_of(row.get_ref(1)?.as_blob()?))))
    }

    fn move_records(&self, session: &SessionId, old: &Path, new: &Path) -> Result<()> {
        let records = "UPDATE records SET root = ? WHERE root = ? AND session = ?";
        self.run(records, (bytes_of(new), bytes_of(old), session.as_str()))?;
        let attributes = "UPDATE OR REPLACE attributes SET path = CAST(?1 || substr(path, length(?2) + 1) AS BLOB)
                          WHERE substr(path, 1, length(?2)) = ?2";
        self.run(attributes, [new, old].map(|root| bytes_of(&root.join("")).into_owned())).map(drop)
    }
}
