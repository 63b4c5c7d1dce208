//! Copies that the database does not know, because it was lost. Their work is found again from their folders.

use super::{
    layout::{self, Layout},
    start::{self, fingerprint},
    worktree::refresh_copy,
};
use crate::{
    content,
    data_folder::LAYOUT,
    database::Db,
    error::Result,
    files::{Change, Folder, disk, walk},
    git::Git,
    records::{Author, offers},
    store::SnapshotStore,
};
use banyan_protocol::{SessionId, texts};
use banyan_workspace::{json, log};
use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

const REBUILT: &str = "The record of this copy was lost, so its changes were found again from its files.";
const NO_START: &str =
    "What it began with is not known, so it offers each file that differs from yours, and no deletion.";

/// A run that the journal gives a copy.
pub struct Owner {
    pub author: Author,
    pub throwaway: bool,
    pub awaits_review: bool,
}

/// A copy that cannot be read is left as it is.
pub fn adopt_copies(store: &SnapshotStore, session: &SessionId, source: &Folder, owners: &[Owner]) {
    let mut adopted = store.adopted.lock();
    for owner in owners {
        if let Err(error) = adopt_one(store, source, owner) {
            log::alert(texts::copy_not_offered(error));
        }
    }
    adopted.insert(session.clone());
}

fn adopt_one(store: &SnapshotStore, source: &Folder, Owner { author, throwaway, awaits_review }: &Owner) -> Result<()> {
    let (home, root) = (store.data.copy_home(&author.run), source.copy_for(&store.data.path, &author.run).root);
    let is_present = store.is_present(&root);
    // A task whose folder has gone too gets an empty offer, so that it stops waiting.
    let is_wanted = is_present || *awaits_review && !home.exists();
    if !is_wanted || store.transaction(|db| offers::find(db, &author.run))?.is_some() {
        return Ok(());
    }
    let saved = json::read_record::<Layout>(&home.join(LAYOUT));
    let is_overlay = store.data.overlay_home(&root).is_some();
    if !is_present || *throwaway || is_overlay && saved.is_none() {
        return store.transaction(|db| offers::register(db, author, None, *throwaway, &root));
    }
    let mut layout = saved.unwrap_or_default();
    let start = start::load(&home);
    layout.notes.push(if is_overlay || start.is_some() { REBUILT.into() } else { format!("{REBUILT} {NO_START}") });
    let start = start.unwrap_or_default();

    let overlay = store.data.mount(&root)?;
    let (listing, others) = match &overlay {
        Some(overlay) => overlay.written(&store.environment)?,
        None => (walk::unignored(&root, &store.data.path)?, start.keys().cloned().collect()),
    };
    let paths = BTreeSet::from_iter(listing.files.into_iter().map(|(path, _)| PathBuf::from(path)).chain(others));
    let base_commit = Git::new(&source.root, &store.environment).head();
    // One transaction, since a copy that seemed unchanged for a moment could be removed.
    store.transaction(|db| {
        offers::register(db, author, None, false, &root)?;
        layout::save(db, &root, &layout)?;
        db.run("UPDATE copies SET base_commit = ? WHERE run = ?", (base_commit, &author.run))?;
        if is_overlay {
            return store.scanner.note(db, &root, paths.iter().map(PathBuf::as_path));
        }
        store.scanner.observe(db, &root, &Vec::from_iter(paths.iter().map(PathBuf::as_path)))?;
        let mut changes = Vec::new();
        for path in &paths {
            changes.extend(find_change(db, &source.root, &root, path, start.get(path))?);
        }
        offers::extend(db, &root, &changes)
    })?;
    refresh_copy(store, &author.run)
}

/// The base's bytes are only in the checkout. A file that the user has changed too gets no base, and so conflicts.
fn find_change(db: &Db, checkout: &Path, copy: &Path, path: &Path, start: Option<&String>) -> Result<Option<Change>> {
    let (users, agents) = (disk::peek(checkout, path)?, disk::peek(copy, path)?);
    if agents == users || agents.map(fingerprint).as_ref() == start {
        return Ok(None);
    }
    let before = if users.map(fingerprint).as_ref() == start { content::read(db, checkout, path)? } else { None };
    Ok(Some(Change { path: path.into(), before, after: content::read(db, copy, path)? }))
}
