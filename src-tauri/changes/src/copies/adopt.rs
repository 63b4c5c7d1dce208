//! Copies that the database does not know, because it was lost. Their work is found again from their folders.

use super::{
    layout::{self, Layout},
    worktree::refresh_copy,
};
use crate::{
    content,
    data_folder::LAYOUT,
    database::Db,
    error::{At, Result},
    files::{
        Change, Folder,
        disk::{self, TICK},
        walk,
    },
    git::Git,
    records::{Author, offers},
    store::SnapshotStore,
};
use banyan_protocol::SessionId;
use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    time::SystemTime,
};

const REBUILT: &str = "The record of this copy was lost, so its changes were found again from its files.";
const NO_DELETIONS: &str = "Files that its agent deleted are not among them.";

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
            tracing::error!("The changes in an agent's copy cannot be offered for review again: {error}");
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
    let saved = disk::read_json::<Layout>(&home.join(LAYOUT));
    let is_overlay = store.data.overlay_home(&root).is_some();
    if !is_present || *throwaway || is_overlay && saved.is_none() {
        return store.transaction(|db| offers::register(db, author, None, *throwaway, &root));
    }
    let mut layout = saved.unwrap_or_default();
    let knows_deletions = is_overlay || layout.filled_at.is_some();
    layout.notes.push(if knows_deletions { REBUILT.into() } else { format!("{REBUILT} {NO_DELETIONS}") });

    let overlay = store.data.mount(&root)?;
    let (listing, others) = match &overlay {
        Some(overlay) => overlay.written(&store.environment)?,
        None => (
            walk::unignored(&root, &store.data.path)?,
            walk::unignored(&source.root, &store.data.path)?.files.into_iter().map(|file| file.0.into()).collect(),
        ),
    };
    let paths = BTreeSet::from_iter(listing.files.into_iter().map(|(path, _)| PathBuf::from(path)).chain(others));
    let began = home.join("tree").metadata().and_then(|tree| tree.modified()).at(&home)?;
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
        let since = layout.filled_at.unwrap_or(began) - TICK;
        let mut changes = Vec::new();
        for path in paths.iter().filter(|path| !layout.omitted.iter().any(|omitted| path.starts_with(omitted))) {
            changes.extend(guess_change(db, &source.root, &root, path, since)?);
        }
        changes.retain(|change| knows_deletions || change.after.is_some());
        offers::extend(db, &root, &changes)
    })?;
    refresh_copy(store, &author.run)
}

/// A plain copy has no base but the checkout. A file that both changed `since` gets none, and so conflicts.
fn guess_change(db: &Db, checkout: &Path, copy: &Path, path: &Path, since: SystemTime) -> Result<Option<Change>> {
    if disk::peek(checkout, path)? == disk::peek(copy, path)? {
        return Ok(None);
    }
    let (users, agents) = (disk::inspect(checkout, path)?, disk::inspect(copy, path)?);
    let by_user = users.as_ref().is_some_and(|file| disk::changed_at(file) >= since);
    let by_agent = match &agents {
        // A file that was moved keeps its time.
        Some(file) if users.is_none() => disk::changed_at(file) >= since,
        Some(file) => !by_user || file.modified().is_ok_and(|time| time >= since),
        None => !by_user,
    };
    if !by_agent {
        return Ok(None);
    }
    let before = if by_user { None } else { content::read(db, checkout, path)? };
    Ok(Some(Change { path: path.into(), before, after: content::read(db, copy, path)? }))
}
