//! The stores of all projects. Each has a database and locks of its own, so that its trouble stops no other.
//!
//! A session is tied to a store and a root when it first uses one, and keeps them whatever becomes of the repository.

use crate::{
    Folder,
    copy::LAYOUT,
    database,
    disk::{self, bytes_of, path_of},
    error::{At, Result},
    folder::COPIES,
    store::Store,
};
use banyan_protocol::SessionId;
use banyan_workspace::{Environment, files::write_private, system};
use parking_lot::Mutex;
use rusqlite::Connection;
use std::{
    collections::HashMap,
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
};

const PROJECTS: &str = "projects";
const SESSIONS: &str = "sessions";
const SETUP: &str = "setup";

pub struct Stores {
    pub(crate) folder: PathBuf,
    pub(crate) environment: Environment,
    folders: Mutex<HashMap<(SessionId, PathBuf), Folder>>,
    homes: Mutex<HashMap<SessionId, PathBuf>>,
    /// By home. Each has its own lock, since opening a store can wait for another process.
    open: Mutex<HashMap<PathBuf, Arc<Slot>>>,
}

type Slot = Mutex<Option<Arc<Store>>>;

pub(crate) struct Tie {
    /// Relative to the stores' folder. Empty for the one store that all projects had in format 1.
    pub home: PathBuf,
    /// Format 1 kept only the name of the root that a copy was made from.
    pub root: PathBuf,
}

impl Tie {
    pub fn file(folder: &Path, session: &SessionId) -> PathBuf {
        folder.join(SESSIONS).join(session.as_str())
    }

    pub fn read(folder: &Path, session: &SessionId) -> Option<Self> {
        let bytes = fs::read(Self::file(folder, session)).ok()?;
        let (home, root) = bytes.split_at(bytes.iter().position(|byte| *byte == 0)?);
        Some(Self { home: path_of(home), root: path_of(&root[1..]) })
    }

    pub fn encode(&self) -> Vec<u8> {
        [bytes_of(&self.home), bytes_of(&self.root)].join(&0)
    }
}

/// A file name that stands for a path.
pub(crate) fn key(path: &Path) -> String {
    blake3::hash(&bytes_of(path)).to_hex()[..16].to_owned()
}

impl Stores {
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
        let tied = Tie::read(&self.folder, session).map(|tie| tie.root);
        let found = || Folder::of(project, &self.environment);
        let folder = match tied {
            Some(name) if name.is_relative() && found().root.ends_with(&name) => found(),
            Some(root) if let Some(root) = project.ancestors().find(|above| above.ends_with(&root)) => {
                Folder { root: root.into(), project: project.into() }
            }
            _ => found(),
        };
        if is_upgraded { self.folders.lock().entry(known).or_insert(folder).clone() } else { folder }
    }

    /// The session's store. `folder` is its working tree.
    pub fn open(&self, session: &SessionId, folder: &Folder) -> Result<Arc<Store>> {
        let known = self.homes.lock().get(session).cloned();
        self.open_home(&known.map_or_else(|| self.tie(session, folder), Ok)?)
    }

    fn tie(&self, session: &SessionId, folder: &Folder) -> Result<PathBuf> {
        self.upgrade()?;
        let tie = match Tie::read(&self.folder, session) {
            Some(tie) => tie,
            None => {
                let tie = Tie { home: Path::new(PROJECTS).join(key(&folder.root)), root: folder.root.clone() };
                // It is not synced, which a first edit would wait for. If it is lost, it is made again.
                let (sessions, file) = (self.folder.join(SESSIONS), Tie::file(&self.folder, session));
                system::create_private(&sessions).and_then(|()| fs::write(&file, tie.encode())).at(&file)?;
                tie
            }
        };
        Ok(self.homes.lock().entry(session.clone()).or_insert(tie.home).clone())
    }

    /// `None` for a session that has never used a store.
    pub fn find(&self, session: &SessionId) -> Result<Option<Arc<Store>>> {
        self.upgrade()?;
        Tie::read(&self.folder, session).map(|tie| self.open_home(&tie.home)).transpose()
    }

    pub(crate) fn open_home(&self, home: &Path) -> Result<Arc<Store>> {
        let slot = self.open.lock().entry(home.to_owned()).or_default().clone();
        let mut slot = slot.lock();
        let store = match slot.take().filter(|store| store.is_current()) {
            Some(store) => store,
            None => Arc::new(Store::open(&self.folder, home, self.environment.clone())?),
        };
        Ok(slot.insert(store).clone())
    }

    /// Those of all stores, relative to the stores' folder.
    pub(crate) fn homes(&self) -> Vec<PathBuf> {
        let projects = disk::entries(&self.folder.join(PROJECTS)).into_iter().filter(|home| home.is_dir());
        let names = projects.filter_map(|home| Some(Path::new(PROJECTS).join(home.file_name()?)));
        let has_shared = [database::FILE, database::CREATED].iter().any(|name| self.folder.join(name).exists());
        names.chain(has_shared.then(PathBuf::new)).collect()
    }

    /// Sessions of format 1 get their ties when its store is first opened.
    fn upgrade(&self) -> Result<()> {
        let is_due = self.folder.join(database::FILE).exists() && !self.folder.join(database::CREATED).exists();
        if is_due { self.open_home("".as_ref()).map(drop) } else { Ok(()) }
    }

    /// The homes in which a crash cut an accept or an undo short, and no process is writing now.
    fn interrupted(&self) -> impl Iterator<Item = PathBuf> {
        self.homes().into_iter().filter(|home| Store::was_interrupted(&self.folder.join(home)))
    }

    /// Whether [`Self::recover`] has work to do. This costs a `stat` for each project.
    pub fn needs_recovery(&self) -> bool {
        self.interrupted().next().is_some()
    }

    /// Puts back the files of accepts and undos that a crash cut short. What fails is left for the doctor to tell.
    pub fn recover(&self) {
        for home in self.interrupted().filter(|home| !database::is_busy(&self.folder.join(home))) {
            let _ = self.open_home(&home).inspect_err(|error| tracing::warn!(%error, "a store could not be opened"));
        }
    }

    /// A sentence for each store that is lost, damaged or stuck.
    pub fn troubles(&self) -> Vec<String> {
        let damage = self.homes().into_iter().chain([PathBuf::new()]).collect::<std::collections::BTreeSet<_>>();
        let damage = damage.into_iter().filter_map(|home| database::trouble(&self.folder.join(home)));
        let stuck =
            self.interrupted().filter_map(|home| self.open_home(&home).and_then(|it| it.writer().map(drop)).err());
        damage.chain(stuck.map(|error| format!("A project cannot be written: {error}."))).collect()
    }

    pub fn setup_command(&self, project: &Path) -> Result<String> {
        self.upgrade()?;
        setup_command(&self.folder, project)
    }

    pub fn save_setup_command(&self, project: &Path, command: &str) -> Result<()> {
        self.upgrade()?;
        save_setup_command(&self.folder, project, command)
    }
}

pub(crate) fn setup_command(folder: &Path, project: &Path) -> Result<String> {
    let file = folder.join(SETUP).join(key(project));
    match fs::read_to_string(&file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        command => command.at(&file),
    }
}

fn save_setup_command(folder: &Path, project: &Path, command: &str) -> Result<()> {
    let file = folder.join(SETUP).join(key(project));
    system::create_private(&folder.join(SETUP)).and_then(|()| write_private(&file, command.trim().as_bytes())).at(&file)
}

/// Writes the files that format 2 has beside the database. This precedes the migration, and can be repeated.
pub(crate) fn take_over_first_format(connection: &Connection, folder: &Path) -> Result<()> {
    let mut commands = connection.prepare("SELECT root, command FROM setup_commands")?;
    for row in commands.query_map([], |row| <(Vec<u8>, String)>::try_from(row))? {
        let (project, command) = row?;
        save_setup_command(folder, &path_of(&project), &command)?;
    }
    let mut layouts = connection.prepare("SELECT run, layout FROM copies WHERE layout IS NOT NULL")?;
    for row in layouts.query_map([], |row| <(String, String)>::try_from(row))? {
        let (run, layout) = row?;
        // The copy's folder may be gone.
        let _ = fs::write(folder.join(COPIES).join(run).join(LAYOUT), layout);
    }
    // The root of a session's latest copy counts, or else that of its latest change.
    let mut roots = connection.prepare(
        "SELECT session, root, max((root IN (SELECT root FROM copies)) << 40 | id) FROM records GROUP BY session",
    )?;
    for row in roots.query_map([], |row| <(String, Vec<u8>, i64)>::try_from(row))? {
        let (session, root) = row.map(|(session, root, _)| (session, path_of(&root)))?;
        let is_copy = root.ancestors().nth(3).is_some_and(|above| above.ends_with(COPIES));
        let root = root.file_name().filter(|_| is_copy).map_or(root.clone(), PathBuf::from);
        let file = Tie::file(folder, &session.as_str().into());
        write_private(&file, &Tie { home: PathBuf::new(), root }.encode()).at(&file)?;
    }
    Ok(())
}
