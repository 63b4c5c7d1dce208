//! The stores of all projects. Each has a database and locks of its own, so that its trouble stops no other.

mod moves;
pub(crate) mod prune;
mod sweep;

use crate::{
    apply::{self, Writer},
    data_folder::{self, SessionLink},
    database::file,
    error::{At, Result},
    files::{
        Folder,
        disk::{self, key},
    },
    recording::finish_steps_of,
    store::SnapshotStore,
};
use banyan_protocol::{SessionId, texts};
use banyan_workspace::{Environment, log, system};
use parking_lot::Mutex;
use std::{
    collections::{BTreeSet, HashMap},
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

const PROJECTS: &str = "projects";

pub struct SnapshotStores {
    folder: PathBuf,
    environment: Environment,
    folders: Mutex<HashMap<(SessionId, PathBuf), Folder>>,
    homes: Mutex<HashMap<SessionId, PathBuf>>,
    /// By home. Each has its own lock, since opening a store can wait for another process.
    open: Mutex<HashMap<PathBuf, Arc<Slot>>>,
}

type Slot = Mutex<Option<Arc<SnapshotStore>>>;

impl SnapshotStores {
    /// Nothing is read or made until a store is opened.
    pub fn new(folder: PathBuf, environment: Environment) -> Self {
        Self { folder, environment, folders: Mutex::default(), homes: Mutex::default(), open: Mutex::default() }
    }

    /// The working tree of a session that was started in `project`.
    pub fn folder(&self, session: &SessionId, project: &Path) -> Folder {
        let known = (session.clone(), project.to_owned());
        if let Some(folder) = self.folders.lock().get(&known) {
            return folder.clone();
        }
        let is_upgraded = self.upgrade().is_ok();
        let linked = SessionLink::read(&self.folder, session).map(|link| link.root);
        let found = || Folder::of(project, &self.environment);
        let folder = match linked {
            Some(name) if name.is_relative() && found().root.ends_with(&name) => found(),
            Some(root) if let Some(root) = project.ancestors().find(|above| above.ends_with(&root)) => {
                Folder { root: root.into(), project: project.into() }
            }
            _ => found(),
        };
        if is_upgraded { self.folders.lock().entry(known).or_insert(folder).clone() } else { folder }
    }

    /// The session's store. `folder` is its working tree.
    pub fn open(&self, session: &SessionId, folder: &Folder) -> Result<Arc<SnapshotStore>> {
        let known = self.homes.lock().get(session).cloned();
        self.open_home(&known.map_or_else(|| self.link(session, folder), Ok)?)
    }

    fn link(&self, session: &SessionId, folder: &Folder) -> Result<PathBuf> {
        self.upgrade()?;
        let link = match SessionLink::read(&self.folder, session) {
            Some(link) => link,
            None => {
                let link = SessionLink { home: Path::new(PROJECTS).join(key(&folder.root)), root: folder.root.clone() };
                // It is not synced, which a first edit would wait for. If it is lost, it is made again.
                let file = SessionLink::file(&self.folder, session);
                system::create_private(file.parent().unwrap_or(&self.folder))
                    .and_then(|()| fs::write(&file, link.encode()))
                    .at(&file)?;
                link
            }
        };
        Ok(self.homes.lock().entry(session.clone()).or_insert(link.home).clone())
    }

    /// `None` for a session that has never used a store.
    pub fn find(&self, session: &SessionId) -> Result<Option<Arc<SnapshotStore>>> {
        self.upgrade()?;
        SessionLink::read(&self.folder, session).map(|link| self.open_home(&link.home)).transpose()
    }

    fn open_home(&self, home: &Path) -> Result<Arc<SnapshotStore>> {
        let slot = self.open.lock().entry(home.to_owned()).or_default().clone();
        let mut slot = slot.lock();
        let store = match slot.take().filter(|store| store.database.is_current()) {
            Some(store) => store,
            None => Arc::new(open_store(&self.folder, home, self.environment.clone())?),
        };
        Ok(slot.insert(store).clone())
    }

    /// Those of all stores, relative to the stores' folder.
    fn homes(&self) -> Vec<PathBuf> {
        let projects = disk::entries(&self.folder.join(PROJECTS)).into_iter().filter(|home| home.is_dir());
        let names = projects.filter_map(|home| Some(Path::new(PROJECTS).join(home.file_name()?)));
        let has_shared = [file::FILE, file::CREATED].iter().any(|name| self.folder.join(name).exists());
        names.chain(has_shared.then(PathBuf::new)).collect()
    }

    /// Sessions of format 1 get their links when its store is first opened.
    fn upgrade(&self) -> Result<()> {
        let is_due = self.folder.join(file::FILE).exists() && !self.folder.join(file::CREATED).exists();
        if is_due { self.open_home("".as_ref()).map(drop) } else { Ok(()) }
    }

    /// The homes in which a crash cut an accept or an undo short, and no process is writing now.
    fn interrupted(&self) -> impl Iterator<Item = PathBuf> {
        self.homes().into_iter().filter(|home| apply::was_interrupted(&self.folder.join(home)))
    }

    /// Whether [`Self::recover`] has work to do. This costs a `stat` for each project.
    pub fn needs_recovery(&self) -> bool {
        self.interrupted().next().is_some()
    }

    /// Puts back the files of accepts and undos that a crash cut short. What fails is reported, here and by the doctor.
    pub fn recover(&self) {
        for home in self.interrupted().filter(|home| !file::is_busy(&self.folder.join(home))) {
            let _ = self.open_home(&home).inspect_err(report_half_written);
        }
    }

    /// A sentence for each store that is lost, damaged or stuck.
    pub fn troubles(&self) -> Vec<String> {
        let damage = self.homes().into_iter().chain([PathBuf::new()]).collect::<BTreeSet<_>>();
        let damage = damage.into_iter().filter_map(|home| file::trouble(&self.folder.join(home)));
        let stuck = self
            .interrupted()
            .filter_map(|home| self.open_home(&home).and_then(|it| Writer::lock(&it).map(drop)).err());
        damage.chain(stuck.map(|error| format!("A project cannot be written: {error}."))).collect()
    }

    pub fn setup_command(&self, project: &Path) -> Result<String> {
        self.upgrade()?;
        data_folder::setup_command(&self.folder, project)
    }

    pub fn save_setup_command(&self, project: &Path, command: &str) -> Result<()> {
        self.upgrade()?;
        data_folder::save_setup_command(&self.folder, project, command)
    }
}

fn report_half_written(error: &impl std::fmt::Display) {
    log::alert(texts::half_written(error));
}

/// Also completes whatever a crashed process left half done.
pub(crate) fn open_store(folder: &Path, home: &Path, environment: Environment) -> Result<SnapshotStore> {
    let store = SnapshotStore::open(folder, home, environment)?;
    moves::follow_data_folder(&store)?;
    // Reviews can still be read while this fails, and the next write tries it again.
    if apply::needs_recovery(&store.database.home)
        && let Err(error) = Writer::lock(&store)
    {
        report_half_written(&error);
    }
    // This process has begun none, so a step with its id is that of an earlier one.
    finish_steps_of(&store, |process| process == std::process::id() || !system::is_running(process))?;
    store.data.resume_emptying_trash();
    Ok(store)
}
