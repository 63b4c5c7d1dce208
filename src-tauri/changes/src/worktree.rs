//! Isolated copies of a working tree.

use crate::{
    Author, Folder,
    copy::{LAYOUT, Layout, Site},
    disk::{self, bytes_of},
    entry::Change,
    error::{At, Result, refuse},
    git::Git,
    merge::merge,
    offer::CopyRow,
    records::Kind,
    store::{Db, Store},
};
use banyan_protocol::{RunId, review::Stage};
use banyan_workspace::mounts::Mounts;
use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

pub struct WorktreeRequest {
    pub author: Author,
    pub source: Folder,
    pub from_task: Option<RunId>,
    pub throwaway: bool,
    /// Absolute paths in the source that are left out.
    pub hidden: Vec<PathBuf>,
    /// Its commands run in a sandbox, so on Linux the copy can lie at the project's own path.
    pub sandboxed: bool,
    /// Overlays work in the store's folder.
    pub overlays: bool,
    /// A new copy stays unfinished until [`Store::finish_setup`].
    pub has_setup: bool,
    /// Called when a copy is slow to make, and its root can already be read. Nothing must be written there yet.
    pub on_readable: Option<Box<dyn Fn() + Send + Sync>>,
}

/// An overlay is mounted, and its root can be used, for as long as one of these lasts.
#[derive(Clone, Debug)]
pub struct Worktree {
    pub folder: Folder,
    pub source: Folder,
    /// It was made just now, so the project's set-up command has not run in it.
    pub is_new: bool,
    checkout: PathBuf,
    layout: Layout,
    site: Site,
}

impl Worktree {
    fn new(folder: Folder, source: &Folder, is_new: bool, layout: Layout, site: Site) -> Self {
        let checkout = site.bound.as_ref().map_or(&source.root, |(_, checkout)| checkout);
        let checkout = checkout.iter().chain(source.inner()).collect();
        Self { folder, source: source.clone(), is_new, checkout, layout, site }
    }

    /// Mounts among which the copy also lies at the path of the user's root. Without them, it has only its own path.
    pub fn mounts(&self) -> Option<Arc<Mounts>> {
        self.site.bound.as_ref().map(|(mounts, _)| mounts.clone())
    }

    /// Where the folder that the user opened can be read, among [`Self::mounts`] if there are any.
    pub fn checkout(&self) -> &Path {
        &self.checkout
    }

    /// What commands in the copy must be able to read outside it, and must not change.
    pub fn borrowed(&self) -> Vec<PathBuf> {
        self.layout.repositories.iter().flat_map(|repository| repository.alternates.clone()).collect()
    }

    /// Sentences for its agent, on how the copy differs from the checkout.
    pub fn notes(&self) -> impl Iterator<Item = &str> {
        self.layout.notes.iter().map(String::as_str).chain(self.site.advice())
    }

    /// The root may have led through another process that used the copy, and has died.
    pub fn mend_root(&self) -> Result<()> {
        self.site.overlay.as_ref().map_or(Ok(()), |overlay| overlay.mend_root())
    }
}

impl Store {
    pub(crate) fn copies_folder(&self) -> PathBuf {
        self.folder.join(crate::folder::COPIES)
    }

    pub(crate) fn copy_home(&self, run: &RunId) -> PathBuf {
        self.copies_folder().join(run.as_str())
    }

    /// Finds the run's copy. One that was cleaned up is made again, with its changes unless they were discarded.
    pub fn worktree(&self, request: &WorktreeRequest) -> Result<Worktree> {
        let WorktreeRequest { author, source, .. } = request;
        let run = author.run.as_str();
        let home = self.copy_home(&author.run);
        let folder = source.copy_for(&self.folder, &author.run);
        let root = folder.root.clone();
        let layout: Option<Layout> = self.with(|db| {
            let touch = "UPDATE copies SET used_at = unixepoch() WHERE run = ? RETURNING layout";
            match db.row(touch, [run], |row| row.get::<_, Option<String>>(0))? {
                Some(layout) => Ok(layout.and_then(|layout| serde_json::from_str(&layout).ok())),
                None if home.exists() && !request.throwaway => {
                    refuse(format!("{} may hold its earlier work, which cannot be read; move it away", home.display()))
                }
                None => register(db, author, request.from_task.as_ref(), request.throwaway, &root).map(|()| None),
            }
        })?;
        if let Some(mut layout) = layout.filter(|_| self.is_present(&root)) {
            let site = self.site(request, &home, &root, &mut layout)?;
            self.save_layout(&root, &layout)?;
            return Ok(Worktree::new(folder, source, false, layout, site));
        }

        self.remove_folder_of(&author.run)?;
        self.make_room_for_copy();
        let is_as_checkout = !request.has_setup && self.with(|db| db.changes(db.copy(&author.run)?.offer))?.is_empty();
        let (mut layout, site) =
            self.fill(request, &home, &root, request.on_readable.as_deref().filter(|_| is_as_checkout))?;
        fs::create_dir_all(&folder.project).at(&folder.project)?;
        let base_commit = Git::new(&source.root, &self.environment).head();
        self.with(|db| {
            let copy = db.copy(&author.run)?;
            if copy.is_discarded() {
                db.run("UPDATE copies SET afresh = 1 WHERE run = ?", [run])?;
            } else {
                replay_offer(db, copy.offer, &root)?;
                layout.earlier_messages = if is_as_checkout { String::new() } else { copy.messages };
            }
            db.run("UPDATE copies SET base_commit = ? WHERE run = ?", (base_commit, run))
        })?;
        if !request.has_setup {
            self.save_layout(&root, &layout)?;
        }
        Ok(Worktree::new(folder, source, true, layout, site))
    }

    /// Takes what the set-up command wrote as part of the copy's starting point, not as the agent's work.
    pub fn finish_setup(&self, Worktree { folder, layout, .. }: &Worktree) -> Result<()> {
        self.scan(&folder.root)?;
        self.save_layout(&folder.root, layout)
    }

    /// This marks the copy as finished.
    fn save_layout(&self, root: &Path, layout: &Layout) -> Result<()> {
        self.with(|db| db.save_layout(root, layout))
    }

    fn may_hold_work(&self, copy: &CopyRow) -> bool {
        copy.layout.is_some() && !copy.throwaway && self.is_present(&copy.root)
    }

    /// Adds to a copy's offer what was written there outside any step, as by a hook, and the messages of its commits.
    pub fn refresh(&self, run: &RunId) -> Result<()> {
        let Some(copy) = self.with(|db| db.find_copy(run))?.filter(|copy| self.may_hold_work(copy)) else {
            return Ok(());
        };
        let overlay = self.mount(&copy.root)?;
        self.scan(&copy.root)?;
        let Layout { repositories, earlier_messages, .. } = copy.parse_layout().unwrap_or_default();
        let top = repositories.iter().find(|repository| repository.path.as_os_str().is_empty());
        let own = top.and_then(|top| top.messages(&self.git_in(&copy.root, overlay.as_deref(), &top.path)).ok());
        let messages = format!("{earlier_messages}\n\n{}", own.unwrap_or_default().join("\n\n"));
        let save = "UPDATE copies SET messages = ? WHERE run = ? AND NOT afresh";
        self.with(|db| db.run(save, (messages.trim(), run.as_str())).map(drop))
    }

    /// Removes a copy's folder unless it holds work that exists nowhere else. Says whether it is gone.
    pub fn clean_up(&self, run: &RunId) -> Result<bool> {
        let Some(copy) = self.with(|db| db.find_copy(run))? else { return Ok(true) };
        if self.may_hold_work(&copy) && self.holds_work(run, &copy)? {
            // Nobody works in it now, so its index need not stay in memory.
            self.with(|db| Ok(db.indexes.borrow_mut().remove(&copy.root)))?;
            return Ok(false);
        }
        self.remove_folder_of(run).map(|()| true)
    }

    /// Also when that cannot be told.
    fn holds_work(&self, run: &RunId, copy: &CopyRow) -> Result<bool> {
        if self.with(|db| db.standing(copy))?.0 == Stage::Awaiting {
            return Ok(true);
        }
        let (Ok(overlay), Some(layout)) = (self.mount(&copy.root), copy.parse_layout()) else { return Ok(true) };
        self.scan(&copy.root)?;
        let (stage, changes) = self.with(|db| db.standing(&db.copy(run)?))?;
        let has_commits = || {
            layout.repositories.iter().any(|repository| {
                let git = self.git_in(&copy.root, overlay.as_deref(), &repository.path);
                repository.has_own_commits(&git, stage != Stage::Unchanged).unwrap_or(true)
            })
        };
        let has_unstored = changes.iter().any(|change| change.after.is_some_and(|entry| !entry.kept));
        Ok(stage == Stage::Awaiting || has_unstored || has_commits())
    }

    fn remove_folder_of(&self, run: &RunId) -> Result<()> {
        self.with(|db| {
            db.run("UPDATE copies SET layout = NULL, afresh = 0 WHERE run = ?", [run.as_str()])?;
            db.forget_tree(&db.copy(run)?.root)
        })?;
        self.throw_away(&self.copy_home(run))
    }

    pub fn setup_command(&self, project: &Path) -> Result<String> {
        crate::stores::setup_command(&self.folder, project)
    }
}

impl Db<'_> {
    /// The copy's home gets it too, in case the database is lost.
    pub fn save_layout(&self, root: &Path, layout: &Layout) -> Result<()> {
        let json = serde_json::to_string(layout).or_else(|error| refuse(error.to_string()))?;
        let save = "UPDATE copies SET layout = ?1 WHERE root = ?2 AND layout IS NOT ?1";
        match root.ancestors().nth(2).filter(|home| home.is_dir()) {
            Some(home) if self.run(save, (json, bytes_of(root)))? > 0 => disk::write_json(&home.join(LAYOUT), layout),
            _ => Ok(()),
        }
    }
}

pub(crate) fn register(
    db: &Db,
    author: &Author,
    from_task: Option<&RunId>,
    throwaway: bool,
    root: &Path,
) -> Result<()> {
    let offer = db.new_record(Kind::Offer, root, author)?;
    let (mut inherited, mut messages) = (None, String::new());
    let earlier = from_task.map(|task| db.find_copy(task)).transpose()?.flatten();
    if let Some(earlier) = earlier.filter(|earlier| !earlier.afresh) {
        let changes = db.changes(earlier.offer)?;
        let record = db.new_record(Kind::Inherited, root, author)?;
        db.add_changes(record, &changes, false)?;
        db.add_changes(offer, &changes, false)?;
        (inherited, messages) = (Some(record), earlier.messages);
    }
    let insert = "INSERT INTO copies (run, root, offer, from_task, inherited, throwaway, messages)
                  VALUES (?, ?, ?, ?, ?, ?, ?)";
    let from_task = from_task.map(RunId::as_str);
    db.run(insert, (author.run.as_str(), bytes_of(root), offer, from_task, inherited, throwaway, messages)).map(drop)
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
