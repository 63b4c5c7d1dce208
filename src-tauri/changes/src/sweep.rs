//! Giving the room of unused bytes back to the disk, in steps that fit into whatever room is left.

use crate::{
    content::Hash,
    database::EMPTY_LOG,
    error::{At, Error, Result},
    store::{Db, Store},
};
use std::collections::HashSet;

const PAGE_BYTES: u64 = 16 << 10;
/// Each page that a step frees or moves can change a few others, and all of them pass through the log.
const LOG_BYTES_PER_BYTE: u64 = 6;
/// Keeps transactions short.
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

impl Store {
    fn free_space(&self) -> Result<u64> {
        fs4::available_space(&self.home).at(&self.home)
    }

    pub(crate) fn expect_room(&self, bytes: u64) -> Result<()> {
        if self.free_space().is_ok_and(|free| free < bytes) { Err(Error::Full) } else { Ok(()) }
    }

    fn step_bytes(&self) -> Result<u64> {
        self.maintain(EMPTY_LOG)?;
        Ok((self.free_space()? / LOG_BYTES_PER_BYTE).clamp(PAGE_BYTES, MAX_STEP_BYTES))
    }

    /// Afterwards, what was removed is in no file.
    pub(crate) fn sweep(&self) -> Result<()> {
        let _writer = self.writer()?;
        let mut garbage = Garbage::default();
        while garbage.version.is_none() || !garbage.blobs.is_empty() {
            let step = self.step_bytes()?;
            self.with(|db| db.sweep(&mut garbage, step))?;
        }
        let free_pages = || self.with(|db| db.row("PRAGMA freelist_count", [], |row| row.get::<_, i64>(0)));
        let (mut before, mut left) = (None, free_pages()?);
        while left > Some(0) && left != before {
            self.maintain(&format!("PRAGMA incremental_vacuum({})", self.step_bytes()? / PAGE_BYTES))?;
            (before, left) = (left, free_pages()?);
        }
        self.maintain(EMPTY_LOG)
    }
}

impl Db<'_> {
    fn version(&self) -> Result<Option<(i64, i64)>> {
        self.row("SELECT data_version, total_changes() FROM pragma_data_version", [], |row| row.try_into())
    }

    fn sweep(&self, garbage: &mut Garbage, mut bytes: u64) -> Result<()> {
        if garbage.version != self.version()? {
            garbage.blobs = self.unused_blobs()?;
        }
        while bytes > 0
            && let Some((hash, size)) = garbage.blobs.pop()
        {
            self.run("DELETE FROM blobs WHERE hash = ?", [hash])?;
            bytes = bytes.saturating_sub(PAGE_BYTES.max(size.into()));
        }
        garbage.version = self.version()?;
        Ok(())
    }

    /// Also removes the other rows about bytes that nothing names.
    fn unused_blobs(&self) -> Result<Vec<(Hash, u32)>> {
        for table in ["chunk_lists", "attributes"] {
            self.run(&format!("DELETE FROM {table} WHERE hash NOT IN ({NAMED})"), [])?;
        }
        let mut used = HashSet::<Hash>::new();
        self.rows(&format!("{NAMED} UNION ALL SELECT chunks FROM chunk_lists"), [], |row| {
            used.extend(row.get_ref(0)?.as_blob()?.as_chunks::<32>().0);
            Ok(())
        })?;
        let mut blobs = self.rows("SELECT hash, length(data) FROM blobs", [], |row| <(Hash, u32)>::try_from(row))?;
        blobs.retain(|(hash, _)| !used.contains(hash));
        Ok(blobs)
    }
}
