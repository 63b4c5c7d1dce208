//! A project's definitions and settings as they are on disk now.

use crate::{Engine, hooks::Hooks, trust};
use banyan_catalog::{Catalog, Sources, Watcher};
use banyan_permissions::{ClaudeSettings, Folders, Policy, split_rules};
use banyan_protocol::{Failure, Update};
use banyan_workspace::Environment;
use parking_lot::Mutex;
use serde_json::Value;
use std::{
    collections::{BTreeMap, HashMap},
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

/// Never changes: a reload makes a new one.
pub(crate) struct Project {
    pub path: PathBuf,
    pub folders: Folders,
    pub sources: Sources,
    pub claude: ClaudeSettings,
    pub catalog: Catalog,
    pub hooks: Hooks,
    /// The settings' rules, and those of the command line.
    pub policy: Policy,
    /// The process's environment under the settings' `env`. It holds keys, so it is for providers only.
    pub variables: BTreeMap<String, String>,
    /// What tools get.
    pub environment: Environment,
}

impl Project {
    fn load(engine: &Engine, path: &Path, previous: Option<&Self>) -> Result<Self, Failure> {
        let user = &engine.folders;
        let claude_folder = crate::setup::tour::claude_folder(engine, path).unwrap_or_else(|| user.claude.clone());
        let folders = Folders {
            project: path.to_owned(),
            user: claude_folder,
            home: user.user_home.clone(),
            banyan: user.banyan.clone(),
        };
        let settings = engine.settings();
        let mut claude = ClaudeSettings::load(&folders, engine.options.trust);
        let sources = Sources {
            project: path.to_owned(),
            user: folders.user.clone(),
            home: user.user_home.clone(),
            enabled_plugins: claude.enabled_plugins.clone(),
            plugin_folders: settings.plugin_folders.iter().map(PathBuf::from).collect(),
            instruction_excludes: claude.instruction_excludes.clone(),
        };
        let catalog = Catalog::load(&sources, previous.map(|project| &project.catalog));
        let mut variables = engine.options.variables.clone();
        variables.extend(claude.env.clone());
        variables.extend(claude.api_key_helper.clone().map(|command| (banyan_model::KEY_HELPER.into(), command)));
        crate::extensions::add_plugin_programs(&catalog, &mut variables);
        let environment = Environment::new(variables.clone(), &engine.providers.secret_variables());
        // The settings decide which plugins load, so what the rest of the folder asks for is known only now.
        let grants = [trust::grants_of(&catalog, &settings), trust::git_grants(path, &environment)].concat();
        if !grants.is_empty() {
            claude = ClaudeSettings::load_with(&folders, engine.options.trust, &grants);
        }
        let allowed: Vec<_> = engine.options.allowed_tools.iter().flat_map(|rules| split_rules(rules)).collect();
        Ok(Self {
            path: path.to_owned(),
            hooks: Hooks::load(&claude, &catalog),
            policy: claude.policy.allowing(&allowed)?.with_agent_aliases(catalog.qualified_names()),
            catalog,
            environment,
            folders,
            sources,
            claude,
            variables,
        }
        .with_scripts())
    }

    /// What was found in its settings but cannot be used.
    pub fn problems(&self) -> Vec<String> {
        [self.claude.problems.clone(), self.all_hooks().problems].concat()
    }

    /// With those of its definitions and skills.
    pub fn all_hooks(&self) -> Hooks {
        let mut hooks = self.hooks.clone();
        let agents = self.catalog.agents().filter_map(|agent| Some((agent.path.as_ref()?, agent.hooks.as_ref()?)));
        let skills = self.catalog.skills().iter().filter_map(|skill| Some((&skill.path, skill.hooks.as_ref()?)));
        agents.chain(skills).for_each(|(file, value)| hooks.add(&file.display().to_string(), value, None));
        hooks
    }

    /// How commands and summaries name it.
    pub fn key(&self) -> String {
        self.path.to_string_lossy().into_owned()
    }
}

#[derive(Default)]
pub(crate) struct Projects {
    loaded: Mutex<HashMap<PathBuf, Arc<Project>>>,
    /// Held for a whole reload, so that an older reading never replaces a newer one.
    watchers: Mutex<HashMap<PathBuf, (Sources, Watcher)>>,
    watching: AtomicBool,
}

impl Engine {
    /// The project as last loaded.
    pub(crate) fn project(&self, path: impl AsRef<Path>) -> Result<Arc<Project>, Failure> {
        let loaded = self.projects.loaded.lock().get(path.as_ref()).cloned();
        loaded.map_or_else(|| self.reload_project(path), Ok)
    }

    /// Reads the project from disk. Blocking.
    pub(crate) fn reload_project(&self, path: impl AsRef<Path>) -> Result<Arc<Project>, Failure> {
        let path = folder(path.as_ref())?;
        let mut watchers = self.projects.watchers.lock();
        let previous = self.projects.loaded.lock().get(&path).cloned();
        let project = Arc::new(Project::load(self, &path, previous.as_deref())?);
        self.projects.loaded.lock().insert(path.clone(), project.clone());
        self.servers.configure(self, &project);
        let watched = watchers.get(&path).is_some_and(|(sources, _)| *sources == project.sources);
        if self.projects.watching.load(Ordering::Relaxed) && !watched {
            let replaced = watchers.insert(path, (project.sources.clone(), self.watcher(&project)));
            // This may be the old watcher's own thread, which cannot wait for itself to end.
            replaced.map(|old| std::thread::spawn(|| drop(old)));
        }
        Ok(project)
    }

    pub(crate) fn reload_projects(&self) {
        let paths: Vec<_> = self.projects.loaded.lock().keys().cloned().collect();
        paths.iter().for_each(|path| self.announce_reload(path));
    }

    pub(crate) fn watch_projects(&self) {
        if !self.projects.watching.swap(true, Ordering::Relaxed) {
            self.reload_projects();
        }
    }

    fn watcher(&self, project: &Project) -> Watcher {
        let (engine, path) = (self.downgrade(), project.path.clone());
        // `banyan trust` changes the record from another process.
        let record = banyan_permissions::trust_file(&project.folders);
        // Without its folder, the watch would be on the data folder, and wake at each write to the journal.
        let _ = record.parent().map(std::fs::create_dir_all);
        Watcher::start(&project.sources, vec![record], move || {
            engine.upgrade().inspect(|engine| engine.announce_reload(&path));
        })
    }

    pub(crate) fn announce_reload(&self, path: &Path) {
        match self.reload_project(path) {
            Ok(project) => self.feed.publish([Update::AgentsChanged { project: project.key() }, Update::SetupChanged]),
            Err(failure) => tracing::warn!("cannot reload {}: {failure}", path.display()),
        }
    }
}

/// The name by which a project is known: absolute, with symlinks resolved.
pub(crate) fn folder(path: &Path) -> Result<PathBuf, Failure> {
    match banyan_workspace::system::canonical(path) {
        Ok(folder) if folder.is_dir() => Ok(folder),
        Ok(_) => Err(Failure::new(format!("{} is not a folder.", path.display()))),
        Err(error) => Err(Failure::new(format!("Cannot open {}: {error}", path.display()))),
    }
}

/// A plugin's configuration file, with or without a byte order mark.
pub(crate) fn read_json(file: &Path) -> std::io::Result<Value> {
    Ok(serde_json::from_str(std::fs::read_to_string(file)?.trim_start_matches('\u{feff}'))?)
}
