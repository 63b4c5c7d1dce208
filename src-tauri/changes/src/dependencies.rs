//! Installed packages and build caches, so that a copy can build without a fresh install.

use crate::{
    WorktreeRequest, disk,
    error::{At, Result},
    parallel::in_batches,
    walk::Listing,
};
use banyan_workspace::system;
use std::{
    collections::{BTreeSet, HashSet},
    convert::identity,
    fs,
    path::{Path, PathBuf},
};
use walkdir::{DirEntry, WalkDir};

/// Only ignored ones count.
const FOLDERS: [&str; 7] = ["node_modules", "target", ".venv", "venv", "vendor", "deps", "Pods"];

pub(crate) fn find(source: &Path, listing: &Listing, files: &BTreeSet<PathBuf>) -> Vec<PathBuf> {
    let walked: HashSet<_> = listing.folders.iter().collect();
    let has_files = |folder: &PathBuf| files.range(folder.clone()..).next().is_some_and(|it| it.starts_with(folder));
    let candidates = listing.folders.iter().flat_map(|folder| FOLDERS.map(|name| folder.join(name)));
    candidates.filter(|folder| source.join(folder).is_dir() && !walked.contains(folder) && !has_files(folder)).collect()
}

/// Gives the copy at `root` one of those folders. Returns the parts that the sandbox must overlay.
pub(crate) fn provide(request: &WorktreeRequest, root: &Path, folder: &Path) -> Result<Vec<PathBuf>> {
    let source = &request.source.root;
    let copy = |part: &Path| copy_with_times(&source.join(part), &root.join(part), &request.hidden);
    let mut parts = vec![folder.to_owned()];
    if folder.ends_with("target") {
        // Cargo trusts file times. Through a live overlay, a later build of the user's would pass for a build of the
        // copy's sources, so its record of what is fresh is copied as it is now.
        parts.clear();
        for profile in cargo_profiles(source, folder) {
            copy(&profile.join(".fingerprint"))?;
            disk::duplicate(&source.join(folder).join("CACHEDIR.TAG"), &root.join(folder).join("CACHEDIR.TAG"))?;
            parts.extend(["deps", "build"].map(|part| profile.join(part)));
        }
        parts.retain(|part| source.join(part).is_dir());
    }
    if request.overlays {
        parts.iter().try_for_each(|part| link_entries(&source.join(part), &root.join(part))).map(|()| parts)
    } else {
        parts.iter().try_for_each(|part| copy(part)).map(|()| Vec::new())
    }
}

/// Like `target/debug`, or `target/TRIPLE/release`.
fn cargo_profiles(source: &Path, target: &Path) -> Vec<PathBuf> {
    let folders = WalkDir::new(source.join(target)).min_depth(1).max_depth(2).into_iter().flatten();
    let profiles = folders.filter(|folder| folder.path().join(".fingerprint").is_dir());
    profiles.filter_map(|profile| Some(profile.path().strip_prefix(source).ok()?.to_owned())).collect()
}

/// File tools run outside the sandbox, and read through these links. Commands see the overlay that covers them.
fn link_entries(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to).at(to)?;
    let mut entries = fs::read_dir(from).into_iter().flatten().flatten();
    entries.try_for_each(|entry| system::symlink(&entry.path(), &to.join(entry.file_name()))).at(to)
}

/// Times are kept, so that build tools still see what is up to date and what the copied sources have overtaken.
fn copy_with_times(from: &Path, to: &Path, hidden: &[PathBuf]) -> Result<()> {
    let entries = WalkDir::new(from).into_iter().filter_entry(|entry| !hidden.iter().any(|path| path == entry.path()));
    let target = |entry: &DirEntry| to.join(entry.path().strip_prefix(from).unwrap_or(entry.path()));
    let (folders, files): (Vec<_>, Vec<_>) =
        entries.flatten().partition(|entry| entry.depth() == 0 || entry.file_type().is_dir());
    folders.iter().map(target).try_for_each(|folder| fs::create_dir_all(&folder).at(&folder))?;
    let copy = |entry: &DirEntry| {
        let target = target(entry);
        disk::duplicate(entry.path(), &target)?;
        if let Some(time) = entry.metadata().ok().filter(|it| it.is_file()).and_then(|file| file.modified().ok()) {
            let _ = system::open_for_metadata(&target).and_then(|file| file.set_modified(time));
        }
        Ok(())
    };
    in_batches(&files, |batch| batch.iter().try_for_each(copy), identity)
}
