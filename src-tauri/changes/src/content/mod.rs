//! The bytes of files, in compressed chunks that are named and checked by their hashes.
//!
//! Chunks are cut where the content says, so a file's next version shares all but the chunks that changed.

pub mod draft;

use crate::{
    database::Db,
    error::{At, Error, Result},
    files::{
        Entry, Hash,
        disk::{self, Loaded, MAX_CHUNK_BYTES},
        in_batches,
    },
};
use banyan_workspace::{attributes::Attributes, system};
use fastcdc::v2020::StreamCDC;
use std::{
    collections::HashMap,
    fs::File,
    io::{Read, Seek, Write},
    path::{Path, PathBuf},
};

const MIN_CHUNK_BYTES: usize = 4 << 10;
const AVERAGE_CHUNK_BYTES: usize = 16 << 10;
/// This many chunks, or small files, are read in one query.
const READ_AT_ONCE: usize = 64;

pub(crate) fn put(db: &Db, bytes: &[u8], mode: u32) -> Result<Entry> {
    if bytes.len() > MAX_CHUNK_BYTES {
        keep_stream(db, bytes, mode)
    } else {
        let entry = Entry::of(bytes, mode);
        db.put_blob(entry.hash, bytes.into()).map(|()| entry)
    }
}

/// What the path holds, with its bytes stored.
pub(crate) fn read(db: &Db, root: &Path, path: &Path) -> Result<Option<Entry>> {
    store_found(db, disk::inspect(root, path)?.and_then(|metadata| disk::load(&root.join(path), &metadata)))
}

/// As [`read`], for many paths, in any order. Neighbours in a folder should follow each other.
pub(crate) fn read_all<'a>(db: &Db, root: &Path, paths: &[&'a Path]) -> Result<Vec<(&'a Path, Option<Entry>)>> {
    let look = |batch: &[&'a Path]| {
        let mut found = Vec::new();
        for neighbours in batch.chunk_by(|one, next| one.parent() == next.parent()) {
            let is_reachable = disk::obstacle(root, neighbours[0]).is_none();
            for (path, file) in neighbours.iter().map(|path| (*path, root.join(path))) {
                let metadata = if is_reachable { disk::inspect_in_folder(&file)? } else { None };
                // A large file is opened only when its turn comes, which bounds the open files.
                let small = metadata.filter(|metadata| metadata.len() <= MAX_CHUNK_BYTES as u64);
                found.push((path, small.and_then(|metadata| disk::load(&file, &metadata))));
            }
        }
        Ok(found)
    };
    let mut entries = Vec::new();
    in_batches(paths, look, |found: Result<Vec<_>>| {
        for (path, loaded) in found? {
            entries.push((path, if loaded.is_some() { store_found(db, loaded) } else { read(db, root, path) }?));
        }
        Ok(())
    })?;
    Ok(entries)
}

fn store_found(db: &Db, loaded: Option<Loaded>) -> Result<Option<Entry>> {
    if let Some(Loaded::Small { path, entry, attributes, .. }) = &loaded
        && attributes.is_ordinary()
    {
        forget_attributes(db, path, entry)?;
    }
    loaded.map(|loaded| store(db, loaded)).transpose()
}

pub(crate) fn store(db: &Db, loaded: Loaded) -> Result<Entry> {
    let (path, entry, attributes) = match loaded {
        Loaded::Unread(entry) => return Ok(entry),
        Loaded::Small { path, entry, bytes, attributes } => {
            (path, db.put_blob(entry.hash, bytes).map(|()| entry)?, attributes)
        }
        Loaded::Large { path, file, metadata } => match keep_stream(db, file, system::mode(&metadata)) {
            Err(Error::File { .. }) => return Ok(disk::unread_entry(&metadata)),
            entry => (path.clone(), entry?, Attributes::of(&path, &metadata)),
        },
    };
    keep_attributes(db, &path, &entry, &attributes).map(|()| entry)
}

/// A failure to read `source` is an [`Error::File`].
fn keep_stream(db: &Db, source: impl Read, mode: u32) -> Result<Entry> {
    let (mut whole, mut chunks) = (blake3::Hasher::new(), Vec::new());
    for chunk in StreamCDC::new(source, MIN_CHUNK_BYTES, AVERAGE_CHUNK_BYTES, MAX_CHUNK_BYTES) {
        let bytes = chunk.map_err(std::io::Error::from).at("".as_ref())?.data;
        let hash: Hash = blake3::hash(&bytes).into();
        whole.update(&bytes);
        db.put_blob(hash, bytes)?;
        chunks.extend(hash);
    }
    let entry = Entry { hash: whole.finalize().into(), mode, size: whole.count(), kept: true };
    let save = "INSERT INTO chunk_lists VALUES (?, ?)
                ON CONFLICT DO UPDATE SET chunks = excluded.chunks WHERE chunks IS NOT excluded.chunks";
    db.run(save, (entry.hash, &chunks[..])).map(|_| entry)
}

/// Gives the pieces in order. Only the result says whether they were right.
fn pieces(db: &Db, entry: &Entry, mut take: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
    let mut whole = blake3::Hasher::new();
    let mut take = |bytes: &[u8]| take(bytes).map(|()| _ = whole.update(bytes));
    if is_small(entry)
        && let Some((_, bytes)) = db.blobs(&[entry.hash])?.pop_first()
    {
        take(&bytes)?;
    } else {
        // Format 1 kept a file of any size as one blob.
        let list = db.row::<Vec<u8>>("SELECT chunks FROM chunk_lists WHERE hash = ?", entry.hash)?;
        for hashes in list.unwrap_or_else(|| entry.hash.into()).as_chunks().0.chunks(READ_AT_ONCE) {
            let blobs = db.blobs(hashes)?;
            hashes.iter().try_for_each(|hash| take(blobs.get(hash).ok_or(Error::BadContent)?))?;
        }
    }
    if whole.finalize() == entry.hash { Ok(()) } else { Err(Error::BadContent) }
}

fn is_small(entry: &Entry) -> bool {
    entry.size <= MAX_CHUNK_BYTES as u64
}

/// Yields `items`, and meanwhile reads their small files ahead in batches.
pub(crate) fn prefetching<'a, T, const N: usize>(
    db: &Db,
    items: &'a [T],
    entries: impl Fn(&T) -> [Option<Entry>; N],
) -> impl Iterator<Item = &'a T> {
    items.chunks(READ_AT_ONCE).flat_map(move |batch| {
        let small = batch.iter().flat_map(&entries).flatten().filter(is_small);
        db.prefetch(&Vec::from_iter(small.map(|entry| entry.hash)));
        batch
    })
}

/// The whole file in memory. [`restore`] is for one of any size.
pub(crate) fn get(db: &Db, entry: &Entry) -> Result<Vec<u8>> {
    repairing(db, entry, || {
        let mut bytes = Vec::new();
        pieces(db, entry, |piece| {
            bytes.extend_from_slice(piece);
            Ok(())
        })?;
        Ok(bytes)
    })
}

/// Writes the bytes into `file`, which is a draft of `target`.
pub(crate) fn restore(db: &Db, entry: &Entry, file: &mut File, target: &Path) -> Result<()> {
    repairing(db, entry, || {
        file.set_len(0).and_then(|()| file.rewind()).at(target)?;
        pieces(db, entry, |piece| file.write_all(piece).at(target))
    })
}

/// Damaged bytes are stored anew from a copy or a working tree that still has them.
fn repairing<T>(db: &Db, entry: &Entry, mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
    match attempt() {
        Err(Error::BadContent) => {}
        outcome => return outcome,
    }
    let places = "SELECT DISTINCT root, path FROM records JOIN changes ON record = id
                  WHERE ? IN (substr(before, 1, 32), substr(after, 1, 32))";
    for (root, path) in db.rows::<(PathBuf, PathBuf)>(places, entry.hash)? {
        let start = db.data.mount(&root)?.map(|overlay| (overlay.start(), overlay));
        for root in [Some(&root), start.as_ref().map(|(start, _)| start)].into_iter().flatten() {
            if disk::peek(root, &path)?.is_some_and(|found| found.hash == entry.hash) {
                db.run("DELETE FROM chunk_lists WHERE hash = ?", entry.hash)?;
                read(db, root, &path)?;
                return attempt();
            }
        }
    }
    Err(Error::BadContent)
}

pub(crate) fn keep_attributes(db: &Db, file: &Path, entry: &Entry, attributes: &Attributes) -> Result<()> {
    if attributes.is_ordinary() {
        return Ok(());
    }
    let json = serde_json::json!([attributes.owner, attributes.extended]).to_string();
    db.queue("INSERT OR REPLACE INTO attributes VALUES ..", (file, entry.hash, json))
}

/// For a file that may have had unusual attributes with these bytes, and has none now.
pub(crate) fn forget_attributes(db: &Db, file: &Path, entry: &Entry) -> Result<()> {
    db.queue("DELETE FROM attributes WHERE (path, hash) IN (SELECT * FROM (VALUES ..))", (file, entry.hash))
}

/// The unusual attributes that each of these absolute paths had when it held the bytes with that hash.
pub(crate) fn attributes(db: &Db, files: &[(PathBuf, Hash)]) -> Result<HashMap<PathBuf, Attributes>> {
    let find = "SELECT path, json FROM (VALUES ..) CROSS JOIN attributes ON path = column1 AND hash = column2";
    let parse = |(path, json): (PathBuf, String)| {
        let (owner, extended) = serde_json::from_str(&json).ok()?;
        Some((path, Attributes { owner, extended }))
    };
    Ok(db.rows_for(find, files)?.into_iter().filter_map(parse).collect())
}
