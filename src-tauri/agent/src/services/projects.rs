//! The projects that this process has open, which reload when their files change.

use super::Services;
use banyan_catalog::{Sources, Watcher};
use banyan_permissions::Folders;
use banyan_project::{Inputs, Project};
use banyan_protocol::{Failure, SessionId, Update, texts};
use banyan_workspace::log;
use parking_lot::Mutex;
use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::Arc,
};

type OnLoad = Box<dyn Fn(&Services, &Project) + Send + Sync>;

pub(super) struct Projects {
    loaded: Mutex<HashMap<PathBuf, Arc<Project>>>,
    /// Held for a whole reload, so that an older reading never replaces a newer one.
    watchers: Mutex<HashMap<PathBuf, (Sources, Watcher)>>,
    on_load: OnLoad,
}

impl Projects {
    pub fn new(on_load: OnLoad) -> Self {
        Self { loaded: Mutex::default(), watchers: Mutex::default(), on_load }
    }
}

impl Services {
    /// The project as last loaded. The first time, this blocks.
    pub fn project(&self, path: impl AsRef<Path>) -> Result<Arc<Project>, Failure> {
        let loaded = self.projects.loaded.lock().get(path.as_ref()).cloned();
        loaded.map_or_else(|| self.reload_project(path), Ok)
    }

    /// Like [`Self::project`], from an async thread.
    pub async fn open_project(&self, path: impl Into<PathBuf>) -> Result<Arc<Project>, Failure> {
        let path = path.into();
        self.blocking(move |services| services.project(path)).await
    }

    /// Loads what a session's runs look up on async threads: its working tree and its project. Blocking.
    pub fn prepare_session(&self, session: &SessionId, root: &Path) -> Result<(), Failure> {
        self.stores().folder(session, root);
        self.project(root).map(drop)
    }

    /// Reads the project from disk. Blocking.
    pub fn reload_project(&self, path: impl AsRef<Path>) -> Result<Arc<Project>, Failure> {
        self.reload(path.as_ref(), false)
    }

    fn reload(&self, path: &Path, skips_git: bool) -> Result<Arc<Project>, Failure> {
        let path = banyan_project::folder(path)?;
        let mut watchers = self.projects.watchers.lock();
        let previous = self.projects.loaded.lock().get(&path).cloned();
        let project = Arc::new(self.load(&path, previous.as_deref(), skips_git)?);
        (self.projects.on_load)(self, &project);
        self.projects.loaded.lock().insert(path.clone(), project.clone());
        if watchers.get(&path).is_none_or(|(sources, _)| *sources != project.sources) {
            let replaced = watchers.insert(path, (project.sources.clone(), self.watcher(&project)));
            // This may be the old watcher's own thread, which cannot wait for itself to end.
            replaced.map(|old| std::thread::spawn(|| drop(old)));
        }
        Ok(project)
    }

    fn load(&self, path: &Path, previous: Option<&Project>, skips_git: bool) -> Result<Project, Failure> {
        let user = if self.is_scripted(path) {
            self.home().join(self.scripted.claude_folder)
        } else {
            self.folders.claude.clone()
        };
        let (home, banyan) = (self.folders.user_home.clone(), self.folders.banyan.clone());
        let inputs = Inputs {
            folders: Folders { project: path.to_owned(), user, home, banyan },
            settings: &self.settings(),
            variables: &self.options.variables,
            secret_variables: &self.providers.secret_variables(),
            key_helper_variable: banyan_model::KEY_HELPER,
            trust_all: self.options.trust,
            allowed_tools: &self.options.allowed_tools,
            skips_git,
        };
        Project::load(inputs, previous)
    }

    /// Blocking.
    pub fn reload_projects(&self) {
        let paths: Vec<_> = self.projects.loaded.lock().keys().cloned().collect();
        paths.iter().for_each(|path| self.announce_reload(path));
    }

    fn watcher(&self, project: &Project) -> Watcher {
        let (services, path) = (self.downgrade(), project.path.clone());
        // `banyan trust` changes the record from another process.
        let record = banyan_permissions::trust_file(&project.folders);
        // Without its folder, the watch would be on the data folder, and wake at each write to the journal.
        let _ = record.parent().map(std::fs::create_dir_all);
        Watcher::start(&project.sources, vec![record], move || {
            // Git's files are not watched. They are read again before git runs.
            services.upgrade().inspect(|services| services.announce(&path, services.reload(&path, true)));
        })
    }

    /// Reloads the project, and tells the clients. Blocking.
    pub fn announce_reload(&self, path: &Path) {
        self.announce(path, self.reload_project(path));
    }

    fn announce(&self, path: &Path, reloaded: Result<Arc<Project>, Failure>) {
        match reloaded {
            Ok(project) => self.feed.publish([Update::AgentsChanged { project: project.key() }, Update::SetupChanged]),
            Err(failure) if path.is_dir() => log::alert(texts::settings_not_reloaded(failure)),
            // The window says by itself that a folder is gone.
            Err(failure) => tracing::warn!("cannot reload {}: {failure}", path.display()),
        }
    }
}
