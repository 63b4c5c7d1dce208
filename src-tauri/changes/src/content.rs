//! The bytes of files, in compressed chunks that are named and checked by their hashes.
//!
//! Chunks are cut where the content says, so a file's next version shares all but the chunks that changed.

use crate::{
    disk::{self, bytes_of, path_of},
    entry::Entry,
    error::{At, Error, Result},
    store::Db,
};
use banyan_workspace::attributes::Attributes;
use fastcdc::v2020::StreamCDC;
use std::{
    fs::File,
    io::{Read, Seek, Write},
    path::Path,
};

pub(crate) type Hash = [u8; 32];

const MIN_CHUNK_BYTES: usize = 4 << 10;
const AVERAGE_CHUNK_BYTES: usize = 16 << 10;
/// A file of up to this size is one blob.
pub(crate) const MAX_CHUNK_BYTES: usize = 64 << 10;
/// The free space is looked at whenever a transaction has added this much more.
const ROOM_CHECK_BYTES: u64 = 256 << 10;
/// Covers the pages that SQLite has not written yet, and leaves the journal room to say what happened.
const SPARE_BYTES: u64 = 4 << 20;

impl Db<'_> {
    pub fn put(&self, bytes: &[u8], mode: u32) -> Result<Entry> {
        if bytes.len() > MAX_CHUNK_BYTES {
            self.keep_stream(bytes, mode)
        } else {
            self.keep(Entry::of(bytes, mode), bytes)
        }
    }

    /// `entry` is that of `bytes`, which are few.
    pub fn keep(&self, entry: Entry, bytes: &[u8]) -> Result<Entry> {
        self.keep_blob(&entry.hash, bytes).map(|()| entry)
    }

    /// A failure to read `source` is an [`Error::File`].
    pub fn keep_stream(&self, source: impl Read, mode: u32) -> Result<Entry> {
        let (mut whole, mut chunks) = (blake3::Hasher::new(), Vec::new());
        for chunk in StreamCDC::new(source, MIN_CHUNK_BYTES, AVERAGE_CHUNK_BYTES, MAX_CHUNK_BYTES) {
            let bytes = chunk.map_err(std::io::Error::from).at("".as_ref())?.data;
            let hash: Hash = blake3::hash(&bytes).into();
            self.keep_blob(&hash, &bytes)?;
            whole.update(&bytes);
            chunks.extend(hash);
        }
        let entry = Entry { hash: whole.finalize().into(), mode, size: whole.count(), kept: true };
        let save = "INSERT INTO chunk_lists VALUES (?, ?)
                    ON CONFLICT DO UPDATE SET chunks = excluded.chunks WHERE chunks IS NOT excluded.chunks";
        self.run(save, (entry.hash, chunks)).map(|_| entry)
    }

    /// A stored blob is compared, so that good bytes are never given up for damaged ones.
    fn keep_blob(&self, hash: &Hash, bytes: &[u8]) -> Result<()> {
        if self.blob(hash)?.is_some_and(|stored| stored == bytes) {
            return Ok(());
        }
        let compressed = lz4_flex::block::compress(bytes);
        let size = (compressed.len() < bytes.len()).then_some(bytes.len() as i64);
        let data = if size.is_some() { &compressed } else { bytes };
        let before = self.added.replace(self.added.get() + data.len() as u64);
        if before / ROOM_CHECK_BYTES != self.added.get() / ROOM_CHECK_BYTES {
            // What is in the log is copied into the database later, which takes the same room again.
            self.store.expect_room(self.added.get() + SPARE_BYTES)?;
        }
        self.run("INSERT OR REPLACE INTO blobs VALUES (?, ?, ?)", (hash, data, size)).map(drop)
    }

    /// Not yet checked against its hash.
    fn blob(&self, hash: &Hash) -> Result<Option<Vec<u8>>> {
        let blob = self.row("SELECT data, size FROM blobs WHERE hash = ?", [hash], |row| {
            let data = row.get_ref(0)?.as_blob().ok();
            Ok(match row.get::<_, Option<u32>>(1) {
                Ok(Some(size)) => {
                    data.and_then(|data| lz4_flex::block::decompress(data, MAX_CHUNK_BYTES.min(size as usize)).ok())
                }
                _ => data.map(<[u8]>::to_vec),
            })
        });
        Ok(blob?.flatten())
    }

    /// Gives the pieces in order. Only the result says whether they were right.
    fn pieces(&self, entry: &Entry, mut take: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let list = self.row("SELECT chunks FROM chunk_lists WHERE hash = ?", [entry.hash], |row| row.get(0))?;
        let list: Vec<u8> = list.unwrap_or_else(|| entry.hash.to_vec());
        let mut whole = blake3::Hasher::new();
        for hash in list.as_chunks().0 {
            let bytes = self.blob(hash)?.ok_or(Error::BadContent)?;
            whole.update(&bytes);
            take(&bytes)?;
        }
        if whole.finalize() == entry.hash { Ok(()) } else { Err(Error::BadContent) }
    }

    /// The whole file in memory. [`Self::restore`] is for one of any size.
    pub fn get(&self, entry: &Entry) -> Result<Vec<u8>> {
        self.repairing(entry, || {
            let mut bytes = Vec::new();
            self.pieces(entry, |piece| {
                bytes.extend_from_slice(piece);
                Ok(())
            })?;
            Ok(bytes)
        })
    }

    /// Writes the bytes into `file`, which is a draft of `target`.
    pub fn restore(&self, entry: &Entry, file: &mut File, target: &Path) -> Result<()> {
        self.repairing(entry, || {
            file.set_len(0).and_then(|()| file.rewind()).at(target)?;
            self.pieces(entry, |piece| file.write_all(piece).at(target))
        })
    }

    /// Damaged bytes are stored anew from a copy or a working tree that still has them.
    fn repairing<T>(&self, entry: &Entry, mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
        match attempt() {
            Err(Error::BadContent) => {}
            outcome => return outcome,
        }
        let places = "SELECT DISTINCT root, path FROM records JOIN changes ON record = id
                      WHERE ? IN (substr(before, 1, 32), substr(after, 1, 32))";
        let places = self.rows(places, [entry.hash], |row| <(Vec<u8>, Vec<u8>)>::try_from(row))?;
        for (root, path) in places.iter().map(|(root, path)| (path_of(root), path_of(path))) {
            let start = self.store.mount(&root)?.map(|overlay| (overlay.start(), overlay));
            for root in [Some(&root), start.as_ref().map(|(start, _)| start)].into_iter().flatten() {
                if disk::peek(root, &path)?.is_some_and(|found| found.hash == entry.hash) {
                    self.run("DELETE FROM chunk_lists WHERE hash = ?", [entry.hash])?;
                    disk::read(self, root, &path)?;
                    return attempt();
                }
            }
        }
        Err(Error::BadContent)
    }

    pub fn keep_attributes(&self, file: &Path, entry: &Entry, attributes: &Attributes) -> Result<()> {
        if attributes.is_ordinary() {
            return Ok(());
        }
        let json = serde_json::json!([attributes.owner, attributes.extended]).to_string();
        self.run("INSERT OR REPLACE INTO attributes VALUES (?, ?, ?)", (bytes_of(file), entry.hash, json)).map(drop)
    }

    /// Those that `file` had when it held these bytes.
    pub fn attributes(&self, file: &Path, entry: &Entry) -> Result<Attributes> {
        let find = "SELECT json FROM attributes WHERE path = ? AND hash = ?";
        let json: Option<String> = self.row(find, (bytes_of(file), entry.hash), |row| row.get(0))?;
        let (owner, extended) = json.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default();
        Ok(Attributes { owner, extended })
    }
}
