//! Copies that the database does not know, because it was lost. Their work is found again from their folders.

use super::Layout;
use crate::{
    Author, Folder,
    disk::{self, TICK},
    entry::Change,
    error::{At, Result},
    git::Git,
    store::{Db, Store},
    worktree::register,
};
use banyan_protocol::SessionId;
use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    time::SystemTime,
};

/// In a finished copy's home.
pub(crate) const LAYOUT: &str = "layout.json";

const REBUILT: &str = "The record of this copy was lost, so its changes were found again from its files.";
const NO_DELETIONS: &str = "Files that its agent deleted are not among them.";

/// A run that the journal gives a copy.
pub struct Owner {
    pub author: Author,
    pub throwaway: bool,
    pub awaits_review: bool,
}

impl Store {
    /// Whether [`Self::adopt`] has run for the session since the store was opened.
    pub fn has_adopted(&self, session: &SessionId) -> bool {
        self.adopted.lock().contains(session)
    }

    /// A copy that cannot be read is left as it is.
    pub fn adopt(&self, session: &SessionId, source: &Folder, owners: &[Owner]) {
        let mut adopted = self.adopted.lock();
        for owner in owners {
            if let Err(error) = self.adopt_one(source, owner) {
                tracing::warn!(%error, "a copy could not be offered again");
            }
        }
        adopted.insert(session.clone());
    }

    fn adopt_one(&self, source: &Folder, Owner { author, throwaway, awaits_review }: &Owner) -> Result<()> {
        let (home, root) = (self.copy_home(&author.run), source.copy_for(&self.folder, &author.run).root);
        let is_present = self.is_present(&root);
        // A task whose folder has gone too gets an empty offer, so that it stops waiting.
        let is_wanted = is_present || *awaits_review && !home.exists();
        if !is_wanted || self.with(|db| db.find_copy(&author.run))?.is_some() {
            return Ok(());
        }
        let saved = disk::read_json::<Layout>(&home.join(LAYOUT));
        let is_overlay = self.overlay_home(&root).is_some();
        if !is_present || *throwaway || is_overlay && saved.is_none() {
            return self.with(|db| register(db, author, None, *throwaway, &root));
        }
        let mut layout = saved.unwrap_or_default();
        let knows_deletions = is_overlay || layout.filled_at.is_some();
        layout.notes.push(if knows_deletions { REBUILT.into() } else { format!("{REBUILT} {NO_DELETIONS}") });

        let overlay = self.mount(&root)?;
        let (listing, others) = match &overlay {
            Some(overlay) => overlay.written(&self.environment)?,
            None => (self.walk(&root)?, self.walk(&source.root)?.files.into_iter().map(|file| file.0.into()).collect()),
        };
        let paths = BTreeSet::from_iter(listing.files.into_iter().map(|(path, _)| PathBuf::from(path)).chain(others));
        let began = home.join("tree").metadata().and_then(|tree| tree.modified()).at(&home)?;
        let base_commit = Git::new(&source.root, &self.environment).head();
        // One transaction, since a copy that seemed unchanged for a moment could be removed.
        self.with(|db| {
            register(db, author, None, false, &root)?;
            db.save_layout(&root, &layout)?;
            db.run("UPDATE copies SET base_commit = ? WHERE run = ?", (base_commit, author.run.as_str()))?;
            if is_overlay {
                return db.note(&root, paths.iter().map(PathBuf::as_path));
            }
            db.index(&root, |index| index.observe(db, &root, &Vec::from_iter(paths.iter().map(PathBuf::as_path))))?;
            let since = layout.filled_at.unwrap_or(began) - TICK;
            let mut changes = Vec::new();
            for path in paths.iter().filter(|path| !layout.omitted.iter().any(|omitted| path.starts_with(omitted))) {
                changes.extend(db.guess_change(&source.root, &root, path, since)?);
            }
            changes.retain(|change| knows_deletions || change.after.is_some());
            db.extend_offer(&root, &changes)
        })?;
        self.refresh(&author.run)
    }
}

impl Db<'_> {
    /// A plain copy has no base but the checkout. A file that both changed `since` gets none, and so conflicts.
    fn guess_change(&self, checkout: &Path, copy: &Path, path: &Path, since: SystemTime) -> Result<Option<Change>> {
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
        let before = if by_user { None } else { disk::read(self, checkout, path)? };
        Ok(Some(Change { path: path.into(), before, after: disk::read(self, copy, path)? }))
    }
}
