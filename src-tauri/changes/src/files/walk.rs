//! Finding the files that snapshots and offers cover.

use super::disk::{self, Stamp, is_draft};
use crate::{
    error::{Error, Result},
    git::Git,
};
use banyan_workspace::{Environment, generated};
use ignore::{DirEntry, IncrementalIgnore, WalkBuilder, WalkState};
use parking_lot::Mutex;
use std::{
    ffi::OsString,
    fs::Metadata,
    path::{Path, PathBuf},
    sync::Arc,
};

/// A scan of the user's tree does not read a larger file, which no command may ever touch.
pub(crate) const MAX_SCANNED_BYTES: u64 = 1 << 30;
const MAX_FILES: usize = 500_000;
const MAX_BYTES: u64 = 4 << 30;
/// Starting threads costs more than walking a tree of this size.
const SMALL_TREE: usize = 2000;

/// All relative to the root.
#[derive(Default)]
pub(crate) struct Listing {
    pub files: Vec<(OsString, Stamp)>,
    pub folders: Vec<PathBuf>,
    pub repositories: Vec<PathBuf>,
    /// The ignored folders that a tool makes. `None` if all that is ignored was left out.
    pub generated: Option<Vec<PathBuf>>,
    bytes: u64,
}

impl Listing {
    pub fn add(&mut self, path: &Path, metadata: &Metadata) {
        if metadata.is_dir() {
            self.folders.push(path.to_owned());
        } else if metadata.is_file() || metadata.is_symlink() {
            self.bytes += stored_size(metadata.len());
            self.files.push((path.into(), disk::stamp(metadata)));
        }
    }

    pub fn exceeded(&self) -> Option<&'static str> {
        exceeded_limit(self.files.len(), self.bytes)
    }

    /// The size up to which all its files together stay within the limit.
    pub fn max_read_bytes(&self) -> u64 {
        if self.bytes <= MAX_BYTES {
            return MAX_SCANNED_BYTES;
        }
        let mut sizes = Vec::from_iter(self.files.iter().map(|(_, stamp)| stored_size(disk::read_stamp(stamp).1)));
        sizes.sort_unstable();
        let mut total = 0;
        let first_too_many = sizes.into_iter().find(|size| {
            total += size;
            total > MAX_BYTES
        });
        first_too_many.map_or(MAX_SCANNED_BYTES, |size| size - 1)
    }
}

pub(crate) fn stored_size(size: u64) -> u64 {
    if size > MAX_SCANNED_BYTES { 0 } else { size }
}

pub(crate) fn exceeded_limit(files: usize, bytes: u64) -> Option<&'static str> {
    (files > MAX_FILES).then_some("500,000 files").or((bytes > MAX_BYTES).then_some("4 GB"))
}

/// Installed or built, so left out even where no ignore file says so.
fn is_always_ignored(folder: &Path) -> bool {
    match folder.file_name().and_then(|name| name.to_str()) {
        Some("node_modules" | "__pycache__") => true,
        Some("target") => folder.join("CACHEDIR.TAG").exists(),
        Some(".venv" | "venv") => folder.join("pyvenv.cfg").exists(),
        _ => false,
    }
}

fn ignoring_walk(root: &Path) -> WalkBuilder {
    let mut builder = WalkBuilder::new(root);
    builder.hidden(false).ignore(false).parents(false).current_dir(root).require_git(root.join(".git").exists());
    builder
}

/// Answers for single paths, relative to a root, as a walk would.
pub(crate) struct Rules(IncrementalIgnore);

impl Rules {
    pub fn new(root: &Path) -> Self {
        Self(ignoring_walk(root).build_matchers().remove(0))
    }

    pub fn is_ignored(&mut self, path: &Path, is_folder: bool) -> bool {
        self.0.matched(path, is_folder).is_ignore()
    }

    /// Whether a tool makes this folder, and git ignores what is put there. Some say so in an ignore file of their own.
    pub fn is_generated(&mut self, folder: &Path) -> bool {
        let place = self.0.root().join(folder);
        generated::is_generated(&place) && (is_always_ignored(&place) || self.is_ignored(&folder.join("any"), false))
    }

    /// Whether a walk leaves it out.
    pub fn excludes(&mut self, path: &Path, is_folder: bool) -> bool {
        let mut folders = path.ancestors().skip(usize::from(!is_folder)).filter(|it| it.file_name().is_some());
        self.is_ignored(path, is_folder) || folders.any(|folder| is_always_ignored(&self.0.root().join(folder)))
    }
}

/// What a walk from `root` must leave out of Banyan's own data. `data` is the folder of the stores.
pub(crate) fn own_folder_in<'a>(root: &Path, data: &'a Path) -> &'a Path {
    data.parent().filter(|above| !root.starts_with(above)).unwrap_or(data)
}

/// Every file that git would not ignore, in nested repositories too. Reads no configuration that names a program.
pub(crate) fn unignored(root: &Path, data: &Path) -> Result<Listing> {
    let listing = list(root, data, ignoring_walk(root), is_always_ignored)?;
    listing.exceeded().map_or(Ok(listing), |limit| Err(Error::TooLarge { root: root.to_owned(), limit }))
}

/// The files that a recording would keep. Where those are too many, the ones that git would not ignore.
pub(crate) fn recorded(root: &Path, data: &Path) -> Result<Listing> {
    let mut builder = WalkBuilder::new(root);
    builder.standard_filters(false);
    let (shared, top) = (Arc::new(Mutex::new((Rules::new(root), Vec::new()))), root.to_owned());
    let found = shared.clone();
    let is_generated = move |folder: &Path| {
        let Some(path) = folder.strip_prefix(&top).ok().filter(|_| generated::is_generated(folder)) else {
            return false;
        };
        let (rules, generated) = &mut *found.lock();
        rules.is_generated(path).then(|| generated.push(path.to_owned())).is_some()
    };
    match list(root, data, builder, is_generated) {
        Ok(listing) => Ok(Listing { generated: Some(std::mem::take(&mut shared.lock().1)), ..listing }),
        Err(_) => list(root, data, ignoring_walk(root), is_always_ignored),
    }
}

fn list(
    root: &Path,
    data: &Path,
    mut builder: WalkBuilder,
    is_left_out: impl Fn(&Path) -> bool + Send + Sync + 'static,
) -> Result<Listing> {
    let data = own_folder_in(root, data).to_owned();
    builder.filter_entry(move |entry| {
        let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
        let is_own = entry.file_name() == ".git" || is_draft(entry.file_name());
        !is_own && !(is_folder && (entry.path() == data || is_left_out(entry.path())))
    });

    let mut listing = Listing::default();
    for entry in builder.build().flatten() {
        if let Some((path, metadata)) = describe(root, &entry) {
            listing.add(path, &metadata);
        }
        if listing.files.len() > SMALL_TREE {
            listing = walk_in_parallel(&builder, root);
            break;
        }
    }
    if let Some(limit) = exceeded_limit(listing.files.len(), 0) {
        return Err(Error::TooLarge { root: root.to_owned(), limit });
    }
    let repositories = listing.folders.iter().filter(|folder| root.join(folder).join(".git").exists());
    listing.repositories = repositories.cloned().collect();
    Ok(listing)
}

/// The files that a repository tracks, which ignore rules do not bind.
pub(crate) fn tracked(root: &Path, repository: &Path, environment: &Environment) -> Vec<PathBuf> {
    let names = Git::new(&root.join(repository), environment).tracked(&[]);
    names.iter().map(|name| repository.join(name)).collect()
}

/// The root may be a link to a copy, and counts as the folder that it leads to.
fn describe<'a>(root: &Path, entry: &'a DirEntry) -> Option<(&'a Path, Metadata)> {
    let metadata = if entry.depth() == 0 { root.metadata().ok() } else { entry.metadata().ok() };
    entry.path().strip_prefix(root).ok().zip(metadata)
}

fn walk_in_parallel(builder: &WalkBuilder, root: &Path) -> Listing {
    let listing = Mutex::new(Listing::default());
    builder.build_parallel().run(|| {
        Box::new(|entry| {
            let Some((path, metadata)) = entry.as_ref().ok().and_then(|entry| describe(root, entry)) else {
                return WalkState::Continue;
            };
            let mut listing = listing.lock();
            listing.add(path, &metadata);
            if listing.files.len() > MAX_FILES { WalkState::Quit } else { WalkState::Continue }
        })
    });
    listing.into_inner()
}
