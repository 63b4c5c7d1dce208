//! Isolated copies of a working tree.

use crate::{
    Author, Folder,
    clone::Repository,
    dependencies,
    disk::{self, bytes_of},
    entry::Change,
    error::{At, Result, refuse},
    git::Git,
    merge::merge,
    parallel::in_batches,
    records::Kind,
    store::{Db, Store},
};
use banyan_protocol::{RunId, review::Stage};
use banyan_workspace::Overlay;
use ignore::gitignore::Gitignore;
use serde::{Deserialize, Serialize};
use std::{
    collections::BTreeSet,
    convert::identity,
    fs,
    path::{Path, PathBuf},
};
use walkdir::WalkDir;

pub struct WorktreeRequest {
    pub author: Author,
    pub source: Folder,
    pub from_task: Option<RunId>,
    pub throwaway: bool,
    /// Absolute paths in the source that are left out.
    pub hidden: Vec<PathBuf>,
    /// Dependency folders will be overlaid by the sandbox, and need not be copied.
    pub overlays: bool,
    /// A new copy stays unfinished until [`Store::finish_setup`].
    pub has_setup: bool,
}

#[derive(Clone, Debug)]
pub struct Worktree {
    pub folder: Folder,
    pub source: Folder,
    /// It was made just now, so the project's set-up command has not run in it.
    pub is_new: bool,
    home: PathBuf,
    layout: Layout,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Layout {
    repositories: Vec<Repository>,
    overlaid: Vec<PathBuf>,
}

impl Worktree {
    pub fn overlays(&self) -> Vec<Overlay> {
        let overlay = |(index, path): (usize, &PathBuf)| Overlay {
            lower: self.source.root.join(path),
            at: self.folder.root.join(path),
            scratch: self.home.join("overlays").join(index.to_string()),
        };
        self.layout.overlaid.iter().enumerate().map(overlay).collect()
    }

    /// What commands in the copy must be able to read, and must not change.
    pub fn borrowed(&self) -> Vec<PathBuf> {
        let git_folders = self.layout.repositories.iter().filter_map(|repository| repository.objects.parent());
        git_folders.chain([self.source.root.as_path()]).map(Path::to_owned).collect()
    }
}

impl Store {
    pub(crate) fn copies_folder(&self) -> PathBuf {
        self.folder.join(crate::folder::COPIES)
    }

    /// Finds the run's copy. One that was cleaned up is made again, with its changes unless they were discarded.
    pub fn worktree(&self, request: &WorktreeRequest) -> Result<Worktree> {
        let WorktreeRequest { author, source, .. } = request;
        let run = author.run.as_str();
        let home = self.copies_folder().join(run);
        let folder = source.copy_for(&self.folder, &author.run);
        let root = folder.root.clone();
        let layout = self.with(|db| {
            let touch = "UPDATE copies SET used_at = unixepoch() WHERE run = ? RETURNING layout";
            match db.row(touch, [run], |row| row.get::<_, Option<String>>(0))? {
                Some(layout) => Ok(layout.and_then(|layout| serde_json::from_str(&layout).ok())),
                None => register(db, request, &root).map(|()| None),
            }
        })?;
        if let Some(layout) = layout.filter(|_| root.is_dir()) {
            return Ok(Worktree { folder, source: source.clone(), is_new: false, home, layout });
        }

        self.remove_folder_of(&author.run)?;
        self.make_room_for_copy();
        let (layout, files) = self.fill(request, &root)?;
        fs::create_dir_all(&folder.project).at(&folder.project)?;
        let base_commit = Git::new(&source.root, &self.environment).head();
        // Short transactions let other runs take their snapshots in between.
        for files in files.chunks(10_000) {
            self.with(|db| db.note(&root, files.iter().map(PathBuf::as_path)))?;
        }
        self.with(|db| {
            let copy = db.copy(&author.run)?;
            if copy.is_discarded() {
                db.run("UPDATE copies SET afresh = 1 WHERE run = ?", [run])?;
            } else {
                replay_offer(db, copy.offer, &root)?;
            }
            db.run("UPDATE copies SET base_commit = ? WHERE run = ?", (base_commit, run))
        })?;
        let worktree = Worktree { folder, source: source.clone(), is_new: true, home, layout };
        if !request.has_setup {
            self.mark_finished(&worktree)?;
        }
        Ok(worktree)
    }

    /// Takes what the set-up command wrote as part of the copy's starting point, not as the agent's work.
    pub fn finish_setup(&self, worktree: &Worktree) -> Result<()> {
        self.scan(&worktree.folder.root)?;
        self.mark_finished(worktree)
    }

    fn mark_finished(&self, worktree: &Worktree) -> Result<()> {
        let layout = serde_json::to_string(&worktree.layout).or_else(|error| refuse(error.to_string()))?;
        let finish = "UPDATE copies SET layout = ? WHERE root = ?";
        self.with(|db| db.run(finish, (layout, bytes_of(&worktree.folder.root))).map(drop))
    }

    fn fill(&self, request: &WorktreeRequest, root: &Path) -> Result<(Layout, Vec<PathBuf>)> {
        let source = &request.source.root;
        let listing = self.walk(source)?;
        let mut files: BTreeSet<_> = listing.files.iter().map(|(path, _)| PathBuf::from(path)).collect();
        for path in listing.repositories.iter().flat_map(|repository| self.tracked(source, repository)) {
            if !files.contains(&path) && disk::inspect(source, &path)?.is_some() {
                files.insert(path);
            }
        }
        let dependencies = dependencies::find(source, &listing, &files);
        for folder in BTreeSet::from([source, &request.source.project]) {
            files.extend(included_files(source, folder, &dependencies));
        }
        let is_hidden = |path: &Path| request.hidden.iter().any(|hidden| source.join(path).starts_with(hidden));
        let absent: Vec<_> = files.extract_if(.., |path| is_hidden(path)).collect();

        let files = Vec::from_iter(files);
        let mut folders = Vec::from_iter(files.iter().filter_map(|file| file.parent()));
        folders.dedup();
        folders.extend(listing.folders.iter().map(PathBuf::as_path).filter(|folder| !is_hidden(folder)));
        for folder in BTreeSet::from_iter(folders) {
            fs::create_dir_all(root.join(folder)).at(root)?;
        }
        let copy = |path: &PathBuf| disk::duplicate(&source.join(path), &root.join(path));
        in_batches(&files, |batch| batch.iter().try_for_each(copy), identity)?;

        let mut layout = Layout::default();
        for path in listing.repositories.iter().filter(|path| !is_hidden(path)) {
            match Repository::create(source, root, path, &absent, &self.environment) {
                Ok(repository) => layout.repositories.push(repository),
                // Its files are there, and review does not depend on git.
                Err(error) => {
                    tracing::warn!(%error, "a repository was copied without its history");
                    disk::remove_folder(&root.join(path).join(".git"))?;
                }
            }
        }
        for folder in dependencies.iter().filter(|folder| !is_hidden(folder)) {
            layout.overlaid.extend(dependencies::provide(request, root, folder)?);
        }
        Ok((layout, files))
    }

    /// Adds to a copy's offer what was written there outside any step, as by a hook.
    pub fn refresh(&self, run: &RunId) -> Result<()> {
        let copy = self.with(|db| db.find_copy(run))?;
        let copy = copy.filter(|copy| copy.layout.is_some() && !copy.throwaway && copy.root.is_dir());
        copy.map_or(Ok(()), |copy| self.scan(&copy.root))
    }

    /// Removes a copy's folder unless it holds work that exists nowhere else. Says whether it is gone.
    pub fn clean_up(&self, run: &RunId) -> Result<bool> {
        let Some(copy) = self.with(|db| db.find_copy(run))? else { return Ok(true) };
        if let Some(layout) = copy.layout.as_ref().filter(|_| !copy.throwaway && copy.root.is_dir()) {
            if self.with(|db| db.standing(&copy))?.0 != Stage::Awaiting {
                self.scan(&copy.root)?;
            }
            let (stage, changes) = self.with(|db| db.standing(&db.copy(run)?))?;
            let Ok(Layout { repositories, .. }) = serde_json::from_str(layout) else { return Ok(false) };
            let has_commits = |repository: &Repository| {
                repository.has_own_commits(&copy.root, stage != Stage::Unchanged, &self.environment).unwrap_or(true)
            };
            let has_unstored = changes.iter().any(|change| change.after.is_some_and(|entry| !entry.kept));
            if stage == Stage::Awaiting || has_unstored || repositories.iter().any(has_commits) {
                // Nobody works in it now, so its index need not stay in memory.
                self.with(|db| Ok(db.indexes.borrow_mut().remove(&copy.root)))?;
                return Ok(false);
            }
        }
        self.remove_folder_of(run).map(|()| true)
    }

    fn remove_folder_of(&self, run: &RunId) -> Result<()> {
        self.with(|db| {
            db.run("UPDATE copies SET layout = NULL, afresh = 0 WHERE run = ?", [run.as_str()])?;
            db.forget_tree(&db.copy(run)?.root)
        })?;
        self.throw_away(&self.copies_folder().join(run.as_str()))
    }

    pub fn setup_command(&self, project: &Path) -> Result<String> {
        let command = "SELECT command FROM setup_commands WHERE root = ?";
        Ok(self.with(|db| db.row(command, [bytes_of(project)], |row| row.get(0)))?.unwrap_or_default())
    }

    pub fn save_setup_command(&self, project: &Path, command: &str) -> Result<()> {
        let save = "INSERT OR REPLACE INTO setup_commands VALUES (?, ?)";
        self.with(|db| db.run(save, (bytes_of(project), command.trim())).map(drop))
    }
}

fn register(db: &Db, request: &WorktreeRequest, root: &Path) -> Result<()> {
    let WorktreeRequest { author, from_task, throwaway, .. } = request;
    let offer = db.new_record(Kind::Offer, root, author)?;
    let mut inherited = None;
    let earlier = from_task.as_ref().map(|task| db.find_copy(task)).transpose()?.flatten();
    if let Some(earlier) = earlier.filter(|earlier| !earlier.afresh) {
        let changes = db.changes(earlier.offer)?;
        let record = db.new_record(Kind::Inherited, root, author)?;
        db.add_changes(record, &changes, false)?;
        db.add_changes(offer, &changes, false)?;
        inherited = Some(record);
    }
    let insert = "INSERT INTO copies (run, root, offer, from_task, inherited, throwaway) VALUES (?, ?, ?, ?, ?, ?)";
    let from_task = from_task.as_ref().map(RunId::as_str);
    db.run(insert, (author.run.as_str(), bytes_of(root), offer, from_task, inherited, throwaway)).map(drop)
}

/// Puts offered changes into a fresh copy. A file that no longer merges keeps its old base, and so its conflict.
pub(crate) fn replay_offer(db: &Db, offer: i64, root: &Path) -> Result<()> {
    db.run("DELETE FROM changes WHERE record = ? AND before IS after", [offer])?;
    let changes = crate::apply::removals_first(db.changes(offer)?);
    for change in changes.iter().filter(|change| change.after.is_none_or(|entry| entry.kept)) {
        let current = disk::read(db, root, &change.path)?;
        let merged = merge(db, change, current)?;
        if merged.clash.is_some() {
            disk::write(db, root, &change.path, change.after)?;
        } else {
            disk::write(db, root, &change.path, merged.entry)?;
            db.set_change(offer, &Change { path: change.path.clone(), before: current, after: merged.entry })?;
        }
    }
    db.note(root, changes.iter().map(|change| change.path.as_path()))
}

/// The ignored files that the `.worktreeinclude` in `folder` names, in the syntax of `.gitignore`.
fn included_files(source: &Path, folder: &Path, dependencies: &[PathBuf]) -> Vec<PathBuf> {
    let list = folder.join(".worktreeinclude");
    if !list.is_file() {
        return Vec::new();
    }
    let (patterns, _) = Gitignore::new(list);
    let entries = WalkDir::new(folder).into_iter().filter_entry(|entry| {
        let is_dependency =
            entry.path().strip_prefix(source).is_ok_and(|path| dependencies.iter().any(|it| it == path));
        entry.file_name() != ".git" && !is_dependency
    });
    let files = entries.flatten().filter(|entry| !entry.file_type().is_dir());
    let files = files.filter(|entry| patterns.matched_path_or_any_parents(entry.path(), false).is_ignore());
    files.filter_map(|entry| Some(entry.path().strip_prefix(source).ok()?.to_owned())).collect()
}
