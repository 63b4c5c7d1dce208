//! What a sandbox must know of the user's own working tree.

use banyan_changes::Folder;
use banyan_permissions::{Tree, is_protected_name};
use banyan_protocol::RunId;
use banyan_workspace::{Environment, generated::is_generated, git, secrets::is_secret_name, system, writes};
use ignore::{IncrementalIgnore, WalkBuilder, gitignore::Gitignore};
use parking_lot::Mutex;
use std::{
    collections::BTreeSet,
    fs,
    num::NonZero,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    thread,
    time::{Duration, Instant},
};

/// How deep secrets are sought in an ignored folder, which may hold a great deal of data.
const IGNORED_DEPTH: usize = 2;
/// Starting threads costs more than listing fewer folders than this.
const FOLDERS_PER_THREAD: usize = 32;
/// After a longer wait for the first command, the user may have saved a new secret.
const MAX_UNUSED_AGE: Duration = Duration::from_secs(10);

/// The survey that was last begun ahead of its run.
static AHEAD: Mutex<Option<(RunId, Arc<LazySurvey>)>> = Mutex::new(None);

/// Surveys `folder` in the background, for a run that is about to start and to be sealed there.
pub fn survey_ahead(run: RunId, folder: Folder, environment: Environment) {
    let survey = Arc::<LazySurvey>::default();
    survey.mark_unused();
    *AHEAD.lock() = Some((run, survey.clone()));
    // Without the thread, the run's sandbox takes the survey.
    let _ = thread::Builder::new().spawn(move || drop(survey.get(&folder, &environment)));
}

#[derive(Default)]
pub(super) struct LazySurvey {
    taken: Mutex<Option<Arc<Survey>>>,
    /// Set while it was taken early and no command has come.
    unused_since: Mutex<Option<Instant>>,
}

impl LazySurvey {
    pub fn of(run: &RunId) -> Arc<Self> {
        AHEAD.lock().take_if(|(owner, _)| owner == run).map(|(_, survey)| survey).unwrap_or_default()
    }

    /// Blocks.
    pub fn get(&self, folder: &Folder, environment: &Environment) -> Arc<Survey> {
        self.taken.lock().get_or_insert_with(|| Arc::new(Survey::take(folder, environment))).clone()
    }

    /// False while it is being taken.
    pub fn is_missing(&self) -> bool {
        self.taken.try_lock().is_some_and(|survey| survey.is_none())
    }

    pub fn mark_unused(&self) {
        *self.unused_since.lock() = Some(Instant::now());
    }

    /// Blocks.
    pub fn forget_if_stale(&self) {
        if self.unused_since.lock().take().is_some_and(|since| since.elapsed() > MAX_UNUSED_AGE) {
            *self.taken.lock() = None;
        }
    }
}

/// Taken once for each sandbox. It lists every folder, but asks the ignore rules only about the few names that matter.
#[derive(Default)]
pub(super) struct Survey {
    secrets: Vec<PathBuf>,
    pub protected: Vec<PathBuf>,
    /// Where writes cannot be heard: the files and folders that git ignores and no tool makes.
    pub ignored: Vec<PathBuf>,
}

/// A folder to list, and how many ignored ones lie around it.
type Pending = (PathBuf, usize);

struct Surveyor<'a> {
    tree: &'a Tree,
    /// Outside git nothing is ignored, and a secret is no less one.
    is_repository: bool,
    rules: IncrementalIgnore,
    found: Survey,
    next: Vec<Pending>,
}

impl Surveyor<'_> {
    fn is_ignored(&mut self, path: &Path, is_folder: bool) -> bool {
        self.rules.matched(path.strip_prefix(&self.tree.root).unwrap_or(path), is_folder).is_ignore()
    }

    fn list(&mut self, (folder, around): &Pending) {
        let lists_ignored = !writes::can_hear();
        let mut entries = Vec::new();
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let (name, is_folder) = (entry.file_name(), entry.file_type().is_ok_and(|kind| kind.is_dir()));
            if is_folder || lists_ignored || is_secret_name(&name) || is_protected_name(&name) {
                entries.push((folder.join(&name), name, is_folder));
            }
        }
        if entries.is_empty() {
            return;
        }
        let is_ignored = *around > 0 || *folder != self.tree.root && self.is_ignored(folder, true);
        if is_ignored && *around == 0 && is_generated(folder) {
            return;
        }
        let depth = around + usize::from(is_ignored);
        for (path, name, is_folder) in entries {
            let is_protected = !is_ignored && is_protected_name(&name) && self.tree.protects(&path);
            self.found.protected.extend(is_protected.then(|| path.clone()));
            if lists_ignored && !is_ignored && self.is_ignored(&path, is_folder) && !is_generated(&path) {
                self.found.ignored.push(path.clone());
            }
            if is_secret(&path) && (!self.is_repository || is_ignored || self.is_ignored(&path, is_folder)) {
                self.found.secrets.push(path.clone());
            }
            let is_passed = name == ".git" || name == "node_modules" || is_protected && !self.is_ignored(&path, true);
            self.next.extend((is_folder && !is_passed && depth < IGNORED_DEPTH).then_some((path, depth)));
        }
    }
}

impl Survey {
    fn take(folder: &Folder, environment: &Environment) -> Self {
        let tree = &Tree { root: folder.root.clone(), owns_git: false };
        let (mut survey, mut level) = (Self::default(), vec![(folder.root.clone(), 0)]);
        let (is_repository, cores) = (folder.is_repository(), thread::available_parallelism().map_or(1, NonZero::get));
        while !level.is_empty() {
            let taken = AtomicUsize::new(0);
            let work = || {
                let (rules, (found, next)) = (walker(&folder.root).build_matchers().remove(0), Default::default());
                let mut surveyor = Surveyor { tree, is_repository, rules, found, next };
                while let Some(pending) = level.get(taken.fetch_add(1, Ordering::Relaxed)) {
                    surveyor.list(pending);
                }
                (surveyor.found, surveyor.next)
            };
            let parts: Vec<_> = thread::scope(|scope| {
                let helpers =
                    Vec::from_iter((1..cores.min(level.len() / FOLDERS_PER_THREAD)).map(|_| scope.spawn(work)));
                let join = |helper: thread::ScopedJoinHandle<_>| {
                    helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
                };
                [work()].into_iter().chain(helpers.into_iter().map(join)).collect()
            });
            level.clear();
            for (found, next) in parts {
                survey.secrets.extend(found.secrets);
                survey.protected.extend(found.protected);
                survey.ignored.extend(found.ignored);
                level.extend(next);
            }
        }
        for paths in [&mut survey.secrets, &mut survey.ignored] {
            let tracked = tracked_among(&folder.root, paths, environment);
            paths.retain(|path| !tracked.iter().any(|file| file.starts_with(path)));
        }
        survey
    }

    /// Those that the user has not granted. The project's top is looked at each time, since that is where new ones go.
    pub fn secrets(&self, folder: &Folder, environment: &Environment) -> Vec<PathBuf> {
        let tops = BTreeSet::from([&folder.root, &folder.project]);
        let mut matcher = walker(&folder.root).build_matchers().into_iter().next();
        let mut is_ignored = |path: &PathBuf| {
            let inside = path.strip_prefix(&folder.root).unwrap_or(path);
            matcher.as_mut().is_some_and(|matcher| matcher.matched(inside, path.is_dir()).is_ignore())
        };
        let mut new: Vec<_> = tops.iter().flat_map(|top| entries(top)).collect();
        new.retain(|path| is_secret(path) && !self.secrets.contains(path) && is_ignored(path));
        let tracked = tracked_among(&folder.root, &new, environment);
        new.retain(|path| !tracked.iter().any(|file| file.starts_with(path)));

        let grants: Vec<_> = tops.iter().map(|top| Gitignore::new(top.join(".worktreeinclude")).0).collect();
        let is_granted = |path: &PathBuf| {
            let mut around = grants.iter().filter(|list| path.starts_with(list.path()));
            around.any(|list| list.matched_path_or_any_parents(path, path.is_dir()).is_ignore())
        };
        let hidden = self.secrets.iter().chain(&new).filter(|path| !is_granted(path));
        hidden.flat_map(system::canonical).collect()
    }
}

fn walker(root: &Path) -> WalkBuilder {
    let mut walker = WalkBuilder::new(root);
    walker.hidden(false).ignore(false).parents(false).current_dir(root).require_git(root.join(".git").exists());
    walker
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

/// A virtual environment may be called `.env`.
fn is_secret(path: &Path) -> bool {
    path.file_name().is_some_and(is_secret_name) && !is_generated(path)
}

/// The files in or among `paths` that the repository at `root` tracks. Only its index is read.
pub fn tracked_among(root: &Path, paths: &[PathBuf], environment: &Environment) -> Vec<PathBuf> {
    const PATHS_AT_ONCE: usize = 500;
    let inside: Vec<_> = paths.iter().filter_map(|path| path.strip_prefix(root).ok()).collect();
    let list = |paths: &[&Path]| {
        let mut git = git::command(root, environment);
        git.args(["-c", "core.fsmonitor=false", "--literal-pathspecs", "ls-files", "-z", "--"]).args(paths);
        git.output().map(|output| output.stdout).unwrap_or_default()
    };
    let listed: Vec<_> = inside.chunks(PATHS_AT_ONCE).flat_map(list).collect();
    let names = listed.split(|byte| *byte == 0).filter(|name| !name.is_empty());
    let files: BTreeSet<_> = names.map(|name| root.join(system::path_of(name))).collect();
    files.into_iter().collect()
}
