//! Giving the room of unused bytes back to the disk, in steps that fit into whatever room is left.

use crate::{
    apply::Writer,
    database::{Database, Db, file::EMPTY_LOG},
    error::{At, Result},
    files::Hash,
    store::SnapshotStore,
};
use std::collections::HashSet;

const PAGE_BYTES: u64 = 16 << 10;
/// Each page that a step frees or moves can change a few others, and all of them pass through the log.
const LOG_BYTES_PER_BYTE: u64 = 6;
/// This limit keeps transactions short.
const MAX_STEP_BYTES: u64 = 64 << 20;

/// An entry begins with its hash.
const NAMED: &str = "SELECT substr(entry, 1, 32) FROM (
                         SELECT entry FROM files
                         UNION ALL SELECT before FROM changes UNION ALL SELECT after FROM changes
                         UNION ALL SELECT before FROM taken UNION ALL SELECT after FROM taken
                     ) WHERE length(entry) > 32";

/// The blobs that nothing names, with their sizes. It is true only until anyone else writes to the database.
#[derive(Default)]
struct Garbage {
    blobs: Vec<(Hash, u32)>,
    version: Option<(i64, i64)>,
}

fn step_bytes(database: &Database) -> Result<u64> {
    database.maintain(EMPTY_LOG)?;
    Ok((fs4::available_space(&database.home).at(&database.home)? / LOG_BYTES_PER_BYTE)
        .clamp(PAGE_BYTES, MAX_STEP_BYTES))
}

/// Afterwards, what was removed is in no file.
pub(super) fn sweep(store: &SnapshotStore) -> Result<()> {
    let _writer = Writer::lock(store)?;
    let mut garbage = Garbage::default();
    while garbage.version.is_none() || !garbage.blobs.is_empty() {
        let step = step_bytes(&store.database)?;
        store.transaction(|db| remove_garbage(db, &mut garbage, step))?;
    }
    let free_pages = || store.transaction(|db| db.row::<i64>("PRAGMA freelist_count", ()));
    let (mut before, mut left) = (None, free_pages()?);
    while left > Some(0) && left != before {
        store
            .database
            .maintain(&format!("PRAGMA incremental_vacuum({})", step_bytes(&store.database)? / PAGE_BYTES))?;
        (before, left) = (left, free_pages()?);
    }
    store.database.maintain(EMPTY_LOG)
}

fn version(db: &Db) -> Result<Option<(i64, i64)>> {
    db.row("SELECT data_version, total_changes() FROM pragma_data_version", ())
}

/// Removes about this many bytes of garbage.
fn remove_garbage(db: &Db, garbage: &mut Garbage, mut bytes: u64) -> Result<()> {
    if garbage.version != version(db)? {
        garbage.blobs = unused_blobs(db)?;
    }
    while bytes > 0
        && let Some((hash, size)) = garbage.blobs.pop()
    {
        db.queue("DELETE FROM blobs WHERE hash IN (VALUES ..)", hash)?;
        bytes = bytes.saturating_sub(PAGE_BYTES.max(size.into()));
    }
    garbage.version = version(db)?;
    Ok(())
}

/// Also removes the other rows about bytes that nothing names.
fn unused_blobs(db: &Db) -> Result<Vec<(Hash, u32)>> {
    for table in ["chunk_lists", "attributes"] {
        db.run(&format!("DELETE FROM {table} WHERE hash NOT IN ({NAMED})"), ())?;
    }
    let lists = db.rows::<Vec<u8>>("SELECT chunks FROM chunk_lists", ())?;
    let chunks = HashSet::<&Hash>::from_iter(lists.iter().flat_map(|list| list.as_chunks().0));
    let unnamed = format!("SELECT hash, length(data) FROM blobs WHERE hash NOT IN ({NAMED})");
    let mut blobs = db.rows::<(Hash, u32)>(&unnamed, ())?;
    blobs.retain(|(hash, _)| !chunks.contains(hash));
    Ok(blobs)
}
