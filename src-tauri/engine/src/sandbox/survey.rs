//! What a sandbox must know of the user's own working tree.

use banyan_changes::Folder;
use banyan_permissions::Tree;
use banyan_workspace::{Environment, generated::is_generated, git, secrets::is_secret_name, system};
use ignore::{WalkBuilder, WalkState, gitignore::Gitignore};
use parking_lot::Mutex;
use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

/// How deep secrets are sought in an ignored folder, which may hold a great deal of data.
const IGNORED_DEPTH: usize = 2;

/// Taken once for each sandbox, since it reads the whole tree.
pub(super) struct Survey {
    secrets: Vec<PathBuf>,
    pub protected: Vec<PathBuf>,
    /// Files and folders that git ignores and no tool makes.
    pub ignored: Vec<PathBuf>,
}

impl Survey {
    pub fn take(folder: &Folder, tree: &Tree, environment: &Environment) -> Self {
        let (walked, present) = (Mutex::new(BTreeSet::new()), Mutex::new(Vec::new()));
        walker(&folder.root).build_parallel().run(|| {
            Box::new(|entry| {
                let Ok(entry) = entry else { return WalkState::Continue };
                walked.lock().insert(entry.path().to_owned());
                if tree.protects(entry.path()) || entry.file_name() == ".git" || entry.file_name() == "node_modules" {
                    return WalkState::Skip;
                }
                if entry.file_type().is_some_and(|kind| kind.is_dir()) {
                    let entries = entries(entry.path());
                    present.lock().extend(entries);
                }
                WalkState::Continue
            })
        });
        let (walked, present) = (walked.into_inner(), present.into_inner());
        let protected = present.iter().filter(|path| tree.protects(path)).cloned().collect();
        let mut ignored: Vec<_> =
            present.into_iter().filter(|path| !walked.contains(path) && !is_generated(path)).collect();
        let tracked = tracked_among(&folder.root, &ignored, environment);
        ignored.retain(|path| !tracked.iter().any(|file| file.starts_with(path)));

        let (mut secrets, mut level) = (Vec::new(), ignored.clone());
        for _ in 0..=IGNORED_DEPTH {
            secrets.extend(level.extract_if(.., |path| is_secret(path)));
            level = level.iter().filter(|path| !path.is_symlink()).flat_map(|folder| entries(folder)).collect();
        }
        // Outside git nothing is ignored, and a secret is no less one.
        if !folder.is_repository() {
            secrets.extend(walked.into_iter().filter(|path| is_secret(path)));
        }
        Self { secrets, protected, ignored }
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
pub(crate) fn tracked_among(root: &Path, paths: &[PathBuf], environment: &Environment) -> Vec<PathBuf> {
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
