//! Writing many files, all or nothing.
//!
//! The intent is on disk before the first file is touched, and the record is closed after the last. Whoever next
//! finds an open record puts its files back.

use crate::{
    Author, disk,
    draft::{self, Draft},
    emptied,
    entry::Change,
    error::{At, Result, refuse},
    records::Kind,
    store::{Db, Store, lock},
};
use std::{
    collections::{HashMap, HashSet},
    fs::File,
    path::{Path, PathBuf},
};

/// Not empty while files are being written.
const LOCK: &str = "write.lock";
/// Each has an open file and a thread.
const DRAFTS_AT_ONCE: usize = 32;
const BLOCK_BYTES: u64 = 4096;
/// For the store and the journal to note the outcome.
const SPARE_BYTES: u64 = 1 << 20;

/// The right to write to working trees and to remove stored bytes. A store has one at a time, across processes.
pub(crate) struct Writer<'a> {
    store: &'a Store,
    lock: File,
}

impl Store {
    /// Whether a crash interrupted an accept or an undo. This costs one `stat`; [`Store::open`] does the repair.
    pub(crate) fn needs_recovery(home: &Path) -> bool {
        home.join(LOCK).metadata().is_ok_and(|lock| lock.len() > 0)
    }

    pub(crate) fn is_being_written(home: &Path) -> bool {
        File::open(home.join(LOCK)).is_ok_and(|lock| lock.try_lock_shared().is_err())
    }

    pub(crate) fn was_interrupted(home: &Path) -> bool {
        Self::needs_recovery(home) && !Self::is_being_written(home)
    }

    pub(crate) fn writer(&self) -> Result<Writer<'_>> {
        let writer = Writer { store: self, lock: lock(&self.home.join(LOCK))? };
        if Self::needs_recovery(&self.home) {
            writer.roll_back().or_else(|error| {
                refuse(format!("an accept or undo was cut short, and its files cannot be put back yet: {error}"))
            })?;
        }
        Ok(writer)
    }

    /// A transaction that survives a power cut, as it must wherever the lock's mark says that it happened.
    fn durably<T>(&self, work: impl FnOnce(&Db) -> Result<T>) -> Result<T> {
        self.maintain("PRAGMA synchronous = FULL")?;
        let outcome = self.with(work);
        self.maintain("PRAGMA synchronous = NORMAL")?;
        outcome
    }
}

impl Writer<'_> {
    /// `settle` is committed together with the record, whose id it is given. If it fails, the files are put back.
    pub fn apply(
        &self,
        kind: Kind,
        root: &Path,
        author: &Author,
        changes: &[Change],
        settle: impl FnOnce(&Db, i64) -> Result<()>,
    ) -> Result<i64> {
        self.expect_room(root, changes)?;
        let record = self.announce(kind, root, author, changes)?;
        let written = self.store.durably(|db| {
            write_all(db, root, changes)?;
            db.note(root, changes.iter().map(|change| change.path.as_path()))?;
            db.close_record(record)?;
            settle(db, record)
        });
        match written {
            Ok(()) => {
                // The change has happened. If the mark stays, the next writer finds no open record and clears it.
                let _ = self.mark(false);
                Ok(record)
            }
            Err(error) => match self.roll_back() {
                Err(stuck) if self.is_half_written(root, changes) => refuse(format!(
                    "{error}. Some files were written, and cannot be put back until this is mended: {stuck}"
                )),
                _ => Err(error),
            },
        }
    }

    /// Files that fill the disk could be neither recorded nor put back.
    fn expect_room(&self, root: &Path, changes: &[Change]) -> Result<()> {
        let space = |folder: &Path| fs4::total_space(folder).ok();
        let is_same_disk = space(root) == space(&self.store.home);
        let files: u64 = changes.iter().filter_map(|change| change.after).map(|entry| entry.size + BLOCK_BYTES).sum();
        let rows = changes.len() as u64 * BLOCK_BYTES / 2;
        self.store.expect_room(SPARE_BYTES + rows + if is_same_disk { files } else { 0 })
    }

    fn is_half_written(&self, root: &Path, changes: &[Change]) -> bool {
        changes.iter().any(|change| disk::peek(root, &change.path).is_ok_and(|found| found == change.after))
    }

    pub(crate) fn announce(&self, kind: Kind, root: &Path, author: &Author, changes: &[Change]) -> Result<i64> {
        self.mark(true)?;
        self.store.durably(|db| {
            let record = db.new_record(kind, root, author)?;
            db.add_changes(record, changes, false).map(|()| record)
        })
    }

    /// Takes out an accept that was made just now, and leaves no record of it.
    pub fn retract(&self, root: &Path, author: &Author, accept: i64) -> Result<()> {
        let changes = Vec::from_iter(self.store.with(|db| db.changes(accept))?.iter().map(Change::reversed));
        let forget = |db: &Db, undo| {
            db.move_offers(accept, false, |_| true)?;
            [accept, undo].into_iter().try_for_each(|record| db.delete_record(record))
        };
        self.apply(Kind::Undo, root, author, &changes, forget).map(drop)
    }

    /// A file that someone has edited since it was written is left alone.
    fn roll_back(&self) -> Result<()> {
        self.store.durably(|db| {
            let open = "SELECT id, root FROM records WHERE process IS NOT NULL AND kind IN ('accept', 'undo')";
            let read = |row: &rusqlite::Row| Ok((row.get(0)?, disk::path_of(row.get_ref(1)?.as_blob()?)));
            for (record, root) in db.rows::<(i64, PathBuf)>(open, [], read)? {
                let _overlay = self.store.mount(&root)?;
                for change in removals_first(db.changes(record)?.iter().map(Change::reversed).collect()) {
                    draft::discard(&root, &change.path);
                    if root.is_dir() && disk::peek(&root, &change.path)? == change.before {
                        disk::write(db, &root, &change.path, change.after)?;
                    }
                }
                db.delete_record(record)?;
            }
            Ok(())
        })?;
        self.mark(false)
    }

    fn mark(&self, writing: bool) -> Result<()> {
        self.lock.set_len(writing.into()).and_then(|()| self.lock.sync_all()).at(&self.store.home)
    }
}

/// Each file is checked at the last moment before it is replaced.
fn write_all(db: &Db, root: &Path, changes: &[Change]) -> Result<()> {
    let expect_unchanged = |change: &Change| {
        if disk::peek(root, &change.path)? != change.before {
            return refuse(format!("{} was edited just now, so nothing was changed", change.path.display()));
        }
        Ok(())
    };
    let mut removed = HashMap::new();
    for removal in changes.iter().filter(|change| change.after.is_none()) {
        expect_unchanged(removal)?;
        let file = root.join(&removal.path);
        removed.extend(removal.before.map(|entry| (entry.hash, file.clone())));
        std::fs::remove_file(&file).at(&file)?;
    }
    let writes = Vec::from_iter(changes.iter().filter_map(|change| Some((change, change.after?))));
    // A renamed file takes its owner and extended attributes along.
    for (change, entry) in writes.iter().filter(|(change, _)| change.before.is_none()) {
        if let Some(old) = removed.get(&entry.hash) {
            db.keep_attributes(&root.join(&change.path), entry, &db.attributes(old, entry)?)?;
        }
    }
    // A file may take the place of a folder.
    let files = HashSet::<&Path>::from_iter(writes.iter().map(|(change, _)| change.path.as_path()));
    emptied::remove(root, changes, |empty, _| empty.ancestors().any(|folder| files.contains(folder)));
    for batch in writes.chunks(DRAFTS_AT_ONCE) {
        let drafts = batch.iter().map(|(change, entry)| Draft::write(db, root, &change.path, *entry));
        let drafts = drafts.collect::<Result<Vec<_>>>()?;
        Draft::sync_together(&drafts)?;
        for (draft, (change, _)) in drafts.into_iter().zip(batch) {
            expect_unchanged(change)?;
            draft.put_in_place()?;
        }
    }
    Ok(())
}

/// A removal may make room for a folder of the same name, or the other way round.
pub(crate) fn removals_first(mut changes: Vec<Change>) -> Vec<Change> {
    changes.sort_by_key(|change| change.after.is_some());
    changes
}
