//! One name for the content of all the files that git would not ignore.

use crate::{
    error::Result,
    files::{
        Entry, Hash,
        disk::{self, Stamp},
        in_batches, walk,
    },
    review::git_mode,
    store::SnapshotStore,
};
use parking_lot::Mutex;
use std::{
    collections::{BTreeMap, HashSet},
    path::Path,
};

const MAX_FOLDERS_REMEMBERED: usize = 100_000;

/// The content of a folder's files by their stamps, so that only the folders that have changed are read.
static KNOWN: Mutex<BTreeMap<Hash, Hash>> = Mutex::new(BTreeMap::new());

pub fn tree_fingerprint(store: &SnapshotStore, root: &Path) -> Result<String> {
    with_paths(store, root, [].into_iter())
}

/// `also` count even if they are ignored.
pub(super) fn with_paths<'a>(
    store: &SnapshotStore,
    root: &Path,
    also: impl Iterator<Item = &'a Path>,
) -> Result<String> {
    let mut files = walk::unignored(root, &store.data.path)?.files;
    files.sort_unstable();
    let mut folders = BTreeMap::<_, Vec<_>>::new();
    for (path, stamp) in &files {
        folders.entry(Path::new(path).parent()).or_default().push((Path::new(path), stamp));
    }
    let (folders, mut contents) = (Vec::from_iter(folders.into_values()), Vec::new());
    let read = |batch: &[Vec<_>]| batch.iter().map(|files| content_of(root, files)).collect::<Result<Vec<_>>>();
    in_batches(&folders, read, |read| read.map(|read| contents.extend(read)))?;
    contents.sort_unstable();

    let mut hasher = blake3::Hasher::new();
    hasher.update(contents.as_flattened());
    let listed = HashSet::<&Path>::from_iter(files.iter().map(|(path, _)| Path::new(path)));
    for path in also.filter(|path| !listed.contains(path)) {
        disk::peek(root, path)?.into_iter().for_each(|entry| add(&mut hasher, path, Some(entry)));
    }
    Ok(hasher.finalize().to_string())
}

fn content_of(root: &Path, files: &[(&Path, &Stamp)]) -> Result<Hash> {
    let mut stamps = blake3::Hasher::new();
    for (path, stamp) in files {
        stamps.update(&disk::bytes_of(path)).update(&[0]).update(*stamp);
    }
    let stamps = Hash::from(stamps.finalize());
    if let Some(content) = KNOWN.lock().get(&stamps) {
        return Ok(*content);
    }
    let (mut content, mut is_settled) = (blake3::Hasher::new(), true);
    for (path, _) in files {
        let metadata = disk::inspect_in_folder(&root.join(path))?;
        is_settled &= metadata.as_ref().is_some_and(disk::is_settled);
        add(&mut content, path, metadata.and_then(|metadata| disk::entry_at(&root.join(path), &metadata)));
    }
    let (content, mut known) = (content.finalize().into(), KNOWN.lock());
    if known.len() >= MAX_FOLDERS_REMEMBERED {
        known.clear();
    }
    known.extend(is_settled.then_some((stamps, content)));
    Ok(content)
}

pub(super) fn add(hasher: &mut blake3::Hasher, path: &Path, entry: Option<Entry>) {
    let (hash, mode) = entry.map(|entry| (entry.hash, git_mode(entry))).unwrap_or_default();
    hasher.update(&disk::bytes_of(path)).update(&[0]).update(&hash).update(&mode.to_le_bytes());
}
