//! One project's snapshots, as the modules above this one are given them.

use crate::{
    data_folder::{self, DataFolder},
    database::{Database, Db},
    error::{At, Result},
    files::Folder,
    scan::{Denials, Scanner},
};
use banyan_protocol::SessionId;
use banyan_workspace::{Environment, system};
use parking_lot::Mutex;
use std::{collections::HashSet, path::Path, sync::Arc};

pub struct SnapshotStore {
    pub(crate) data: Arc<DataFolder>,
    pub(crate) database: Database,
    pub(crate) scanner: Scanner,
    pub(crate) environment: Environment,
    /// The sessions whose copies are all known.
    pub(crate) adopted: Mutex<HashSet<SessionId>>,
}

impl SnapshotStore {
    /// `home` is relative to `folder`.
    pub(crate) fn open(folder: &Path, home: &Path, environment: Environment) -> Result<Self> {
        system::create_private(&folder.join(home)).at(folder)?;
        let data = Arc::new(DataFolder::new(system::canonical(folder).at(folder)?));
        let database = Database::open(data.clone(), data.path.join(home))?;
        let scanner = Scanner::new(data.clone(), environment.clone());
        Ok(Self { data, database, scanner, environment, adopted: Mutex::default() })
    }

    pub(crate) fn transaction<T>(&self, work: impl FnOnce(&Db) -> Result<T>) -> Result<T> {
        self.database.transaction(work)
    }

    /// True when first asked, and again whenever much was added.
    pub fn has_grown(&self) -> bool {
        self.database.has_grown()
    }

    /// Whether the session's copies were adopted since the store was opened.
    pub fn has_adopted(&self, session: &SessionId) -> bool {
        self.adopted.lock().contains(session)
    }

    /// From now on, a command's change to a denied file in `folder` is noted, but the file is not read. An edit still
    /// stores its file.
    pub fn withhold(&self, folder: &Folder, denials: Denials) {
        self.scanner.denials.lock().insert(folder.root.clone(), denials);
    }

    /// Whether the copy at `root` has a folder, mounted or not.
    pub fn is_present(&self, root: &Path) -> bool {
        self.data.is_present(root)
    }

    pub fn setup_command(&self, project: &Path) -> Result<String> {
        data_folder::setup_command(&self.data.path, project)
    }
}
