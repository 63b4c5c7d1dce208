//! Finding the files that snapshots and copies cover.

use crate::{
    disk::{self, LARGEST_KEPT, Stamp},
    draft::is_draft,
    error::{Error, Result},
    git::Git,
    store::Store,
};
use ignore::{DirEntry, WalkBuilder, WalkState};
use parking_lot::Mutex;
use std::{
    ffi::OsString,
    path::{Path, PathBuf},
};

const MOST_FILES: usize = 500_000;
const MOST_BYTES: u64 = 4 << 30;
/// Starting threads costs more than walking a tree of this size.
const SMALL_TREE: usize = 2000;

/// All relative to the root.
#[derive(Default)]
pub(crate) struct Listing {
    pub files: Vec<(OsString, Stamp)>,
    pub folders: Vec<PathBuf>,
    pub repositories: Vec<PathBuf>,
    bytes: u64,
}

impl Listing {
    fn add(&mut self, root: &Path, entry: &DirEntry, metadata: &std::fs::Metadata) {
        let Ok(path) = entry.path().strip_prefix(root) else { return };
        if metadata.is_dir() {
            self.folders.push(path.to_owned());
        } else if metadata.is_file() || metadata.is_symlink() {
            self.bytes += if metadata.len() > LARGEST_KEPT { 0 } else { metadata.len() };
            self.files.push((path.into(), disk::stamp(metadata)));
        }
    }

    fn exceeded(&self) -> Option<&'static str> {
        (self.files.len() > MOST_FILES).then_some("500,000 files").or((self.bytes > MOST_BYTES).then_some("4 GB"))
    }
}

/// Installed or built, so left out even where no ignore file says so.
fn is_generated(folder: &Path) -> bool {
    match folder.file_name().and_then(|name| name.to_str()) {
        Some("node_modules" | "__pycache__") => true,
        Some("target") => folder.join("CACHEDIR.TAG").exists(),
        Some(".venv" | "venv") => folder.join("pyvenv.cfg").exists(),
        _ => false,
    }
}

impl Store {
    /// Every file that git would not ignore, in nested repositories too. Reads no configuration that names a program.
    pub(crate) fn walk(&self, root: &Path) -> Result<Listing> {
        let too_large = |limit| Error::TooLarge { root: root.to_owned(), limit };
        if let Some(limit) = self.oversized.lock().get(root) {
            return Err(too_large(limit));
        }
        let data = self.folder.parent().filter(|data| !root.starts_with(data)).unwrap_or(&self.folder).to_owned();
        let mut builder = WalkBuilder::new(root);
        builder.hidden(false).ignore(false).parents(false).current_dir(root).require_git(root.join(".git").exists());
        builder.filter_entry(move |entry| {
            let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
            let is_own = entry.file_name() == ".git" || is_draft(entry.file_name());
            !is_own && !(is_folder && (entry.path() == data || is_generated(entry.path())))
        });

        let mut listing = Listing::default();
        for entry in builder.build().flatten() {
            if let Ok(metadata) = entry.metadata() {
                listing.add(root, &entry, &metadata);
            }
            if listing.files.len() > SMALL_TREE {
                listing = walk_in_parallel(&builder, root);
                break;
            }
        }
        if let Some(limit) = listing.exceeded() {
            self.oversized.lock().insert(root.to_owned(), limit);
            return Err(too_large(limit));
        }
        let repositories = listing.folders.iter().filter(|folder| root.join(folder).join(".git").exists());
        listing.repositories = repositories.cloned().collect();
        Ok(listing)
    }

    /// The files that a repository tracks, which ignore rules do not bind. Only its index is read.
    pub(crate) fn tracked(&self, root: &Path, repository: &Path) -> Vec<PathBuf> {
        let listed = Git::new(&root.join(repository), &self.environment).bytes(&["ls-files", "-z"]);
        let listed =
            listed.inspect_err(|error| tracing::debug!(%error, "tracked files not listed")).unwrap_or_default();
        let names = listed.split(|byte| *byte == 0).filter(|name| !name.is_empty()).map(disk::path_of);
        let inside = |name: &PathBuf| name.components().all(|part| matches!(part, std::path::Component::Normal(_)));
        names.filter(inside).map(|name| repository.join(name)).collect()
    }
}

fn walk_in_parallel(builder: &WalkBuilder, root: &Path) -> Listing {
    let listing = Mutex::new(Listing::default());
    builder.build_parallel().run(|| {
        Box::new(|entry| {
            let Ok((metadata, entry)) = entry.and_then(|entry| Ok((entry.metadata()?, entry))) else {
                return WalkState::Continue;
            };
            let mut listing = listing.lock();
            listing.add(root, &entry, &metadata);
            if listing.exceeded().is_some() { WalkState::Quit } else { WalkState::Continue }
        })
    });
    listing.into_inner()
}
