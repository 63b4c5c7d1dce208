//! The life of a copy: opening it, bringing its offer up to date, and removing it.

use super::{
    build::{Site, fill, site},
    layout::{self, Layout},
    request::WorktreeRequest,
    start,
};
use crate::{
    apply::{feasible_nodes, removals_first, write_nodes},
    content::{self, draft},
    data_folder::overlay::git_in,
    database::Db,
    diff::merge,
    error::{At, Result, refuse},
    files::{Change, Folder, copy_tree, disk},
    git::Git,
    records::{
        self, offered_nodes,
        offers::{self, CopyRow},
    },
    scan::Scanner,
    store::SnapshotStore,
};
use banyan_protocol::{RunId, review::Stage};
use banyan_workspace::mounts::Mounts;
use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
    thread,
};

/// An overlay is mounted, and its root can be used, for as long as one of these lasts.
#[derive(Clone, Debug)]
pub struct Worktree {
    pub folder: Folder,
    pub source: Folder,
    /// It was made just now, so the project's set-up command has not run in it.
    pub is_new: bool,
    run: RunId,
    checkout: PathBuf,
    layout: Layout,
    site: Site,
}

impl Worktree {
    /// Finds the run's copy. One that was cleaned up is made again, with its changes unless they were discarded.
    pub fn open(store: &SnapshotStore, request: &WorktreeRequest) -> Result<Self> {
        let WorktreeRequest { author, source, .. } = request;
        let run = &author.run;
        let home = store.data.copy_home(&author.run);
        let folder = source.copy_for(&store.data.path, &author.run);
        let root = folder.root.clone();
        let layout: Option<Layout> = store.transaction(|db| {
            let touch = "UPDATE copies SET used_at = unixepoch() WHERE run = ? RETURNING layout";
            match db.row(touch, run)? {
                Some(layout) => Ok(Layout::parse(&layout)),
                None if home.exists() && !request.throwaway => {
                    refuse(format!("{} may hold its earlier work, which cannot be read; move it away", home.display()))
                }
                None => {
                    offers::register(db, author, request.from_task.as_ref(), request.throwaway, &root).map(|()| None)
                }
            }
        })?;
        if let Some(mut layout) = layout.filter(|_| store.is_present(&root)) {
            let site = site(store, request, &home, &root, &mut layout)?;
            mark_finished(store, run, &layout)?;
            return Ok(Self::new(run, folder, source, false, layout, site));
        }

        remove_folder_of(store, &author.run)?;
        store.data.make_room_for_copy();
        let is_as_checkout = !request.has_setup
            && store.transaction(|db| records::changes(db, offers::get(db, &author.run)?.offer))?.is_empty();
        let (mut layout, site) = thread::scope(|scope| -> Result<_> {
            let git_status = request.git_status.as_ref().map(|read| scope.spawn(read));
            let meanwhile = request.on_readable.as_deref().filter(|_| is_as_checkout);
            let (layout, site) = fill(store, request, &home, &root, meanwhile)?;
            Ok((Layout { git_status: git_status.and_then(|read| read.join().ok()?), ..layout }, site))
        })?;
        fs::create_dir_all(&folder.project).at(&folder.project)?;
        let base_commit = Git::new(&source.root, &store.environment).head();
        store.transaction(|db| {
            let copy = offers::get(db, &author.run)?;
            if copy.is_discarded() {
                db.run("UPDATE copies SET afresh = 1 WHERE run = ?", run)?;
            } else {
                replay_offer(&store.scanner, db, copy.offer, &root)?;
                layout.earlier_messages = if is_as_checkout { String::new() } else { copy.messages };
            }
            db.run("UPDATE copies SET base_commit = ? WHERE run = ?", (base_commit, run))
        })?;
        if !request.has_setup {
            mark_finished(store, run, &layout)?;
        }
        Ok(Self::new(run, folder, source, true, layout, site))
    }

    /// Takes what the set-up command wrote as part of the copy's starting point, not as the agent's work.
    pub fn finish_setup(&self, store: &SnapshotStore) -> Result<()> {
        store.scanner.scan(&store.database, &self.folder.root)?;
        mark_finished(store, &self.run, &self.layout)
    }

    fn new(run: &RunId, folder: Folder, source: &Folder, is_new: bool, layout: Layout, site: Site) -> Self {
        let checkout = site.bound.as_ref().map_or(&source.root, |(_, checkout)| checkout);
        let checkout = checkout.iter().chain(source.inner()).collect();
        Self { folder, source: source.clone(), is_new, run: run.clone(), checkout, layout, site }
    }

    /// Mounts among which the copy also lies at the path of the user's root. Without them, it has only its own path.
    pub fn mounts(&self) -> Option<Arc<Mounts>> {
        self.site.bound.as_ref().map(|(mounts, _)| mounts.clone())
    }

    /// Where its files can be read as they were when it was made. A plain copy has only what it holds now.
    pub(crate) fn start(&self) -> PathBuf {
        self.site.overlay.as_ref().map_or_else(|| self.folder.root.clone(), |overlay| overlay.start())
    }

    pub fn is_overlay(&self) -> bool {
        self.site.overlay.is_some()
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

    pub fn git_status(&self) -> Option<&str> {
        self.layout.git_status.as_deref()
    }

    /// Repairs the root, which may lead through another process that used the copy and has died.
    pub fn mend_root(&self) -> Result<()> {
        self.site.overlay.as_ref().map_or(Ok(()), |overlay| overlay.mend_root())
    }
}

fn mark_finished(store: &SnapshotStore, run: &RunId, layout: &Layout) -> Result<()> {
    store.transaction(|db| {
        let copy = offers::get(db, run)?;
        // An overlay has its start below it.
        if !copy.throwaway && store.data.overlay_home(&copy.root).is_none() {
            start::save(db, &store.data.copy_home(run), &copy)?;
        }
        layout::save(db, &copy.root, layout)
    })
}

fn may_hold_work(store: &SnapshotStore, copy: &CopyRow) -> bool {
    copy.layout.is_some() && !copy.throwaway && store.is_present(&copy.root)
}

/// Adds to a copy's offer what was written there outside any step, as by a hook, and the messages of its commits.
pub fn refresh_copy(store: &SnapshotStore, run: &RunId) -> Result<()> {
    let Some(copy) = store.transaction(|db| offers::find(db, run))?.filter(|copy| may_hold_work(store, copy)) else {
        return Ok(());
    };
    let overlay = store.data.mount(&copy.root)?;
    store.scanner.scan(&store.database, &copy.root)?;
    let Layout { repositories, earlier_messages, .. } = Layout::parse(&copy.layout).unwrap_or_default();
    let top = repositories.iter().find(|repository| repository.path.as_os_str().is_empty());
    let own =
        top.and_then(|top| top.messages(&git_in(&store.environment, &copy.root, overlay.as_deref(), &top.path)).ok());
    let messages = format!("{earlier_messages}\n\n{}", own.unwrap_or_default().join("\n\n"));
    let save = "UPDATE copies SET messages = ? WHERE run = ? AND NOT afresh";
    store.transaction(|db| db.run(save, (messages.trim(), run)))
}

/// Removes a copy's folder unless it holds work that exists nowhere else. Says whether it is gone.
pub fn clean_up_copy(store: &SnapshotStore, run: &RunId) -> Result<bool> {
    let Some(copy) = store.transaction(|db| offers::find(db, run))? else { return Ok(true) };
    if may_hold_work(store, &copy) && holds_work(store, run, &copy)? {
        store.scanner.release(&copy.root);
        return Ok(false);
    }
    remove_folder_of(store, run).map(|()| true)
}

/// Also true when that cannot be told.
fn holds_work(store: &SnapshotStore, run: &RunId, copy: &CopyRow) -> Result<bool> {
    if store.transaction(|db| offers::standing(db, copy))?.0 == Stage::Awaiting {
        return Ok(true);
    }
    let (Ok(overlay), Some(layout)) = (store.data.mount(&copy.root), Layout::parse(&copy.layout)) else {
        return Ok(true);
    };
    store.scanner.scan(&store.database, &copy.root)?;
    let (stage, changes) = store.transaction(|db| offers::standing(db, &offers::get(db, run)?))?;
    let has_commits = || {
        layout.repositories.iter().any(|repository| {
            let git = git_in(&store.environment, &copy.root, overlay.as_deref(), &repository.path);
            repository.has_own_commits(&git, stage != Stage::Unchanged).unwrap_or(true)
        })
    };
    let has_unstored = changes.iter().any(|change| change.after.is_some_and(|entry| !entry.kept));
    Ok(stage == Stage::Awaiting || has_unstored || has_commits())
}

fn remove_folder_of(store: &SnapshotStore, run: &RunId) -> Result<()> {
    store.transaction(|db| {
        layout::forget(db, run)?;
        store.scanner.forget_tree(db, &offers::get(db, run)?.root)
    })?;
    store.data.throw_away(&store.data.copy_home(run))
}

/// Puts offered changes into a fresh copy. A file that no longer merges keeps its old base, and so its conflict.
pub(crate) fn replay_offer(scanner: &Scanner, db: &Db, offer: i64, root: &Path) -> Result<()> {
    db.run("DELETE FROM changes WHERE record = ? AND before IS after", offer)?;
    let changes = removals_first(records::changes(db, offer)?);
    for change in changes.iter().filter(|change| change.after.is_none_or(|entry| entry.kept)) {
        let current = content::read(db, root, &change.path)?;
        let merged = merge(db, change, current)?;
        if merged.clash.is_some() {
            draft::write_file(db, root, &change.path, change.after)?;
        } else {
            draft::write_file(db, root, &change.path, merged.entry)?;
            records::set_change(
                db,
                offer,
                &Change { path: change.path.clone(), before: current, after: merged.entry },
            )?;
        }
    }
    replay_nodes(db, offer, root)?;
    offered_nodes::rebase(db, offer, root)?;
    scanner.note(db, root, changes.iter().map(|change| change.path.as_path()))
}

/// Puts what is offered of folders and attributes into a fresh copy.
pub(crate) fn replay_nodes(db: &Db, offer: i64, root: &Path) -> Result<()> {
    let nodes = offered_nodes::of(db, offer)?.waiting.into_iter().filter_map(|node| offered_nodes::onto(root, &node));
    write_nodes(root, &feasible_nodes(root, &[], &nodes.map(|node| (node.path.clone(), node)).collect()))
}

/// Writes all that a task's copy holds, with its repositories, into a new folder.
pub fn export_copy(store: &SnapshotStore, run: &RunId, target: &Path) -> Result<()> {
    let root = store.transaction(|db| offers::get(db, run))?.root;
    if !store.is_present(&root) {
        return refuse(format!("the copy of task {run} was removed"));
    }
    if target.symlink_metadata().is_ok() && !(target.is_dir() && disk::entries(target).is_empty()) {
        return refuse(format!("{} already exists, and is not an empty folder", target.display()));
    }
    let mounted = store.data.mount(&root)?;
    copy_tree(&mounted.as_ref().map_or(root, |mounted| mounted.view()), target, |_| true)
}
