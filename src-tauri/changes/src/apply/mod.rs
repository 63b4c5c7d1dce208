//! Writing many files, all or nothing.
//!
//! The intent is on disk before the first file is touched, and the record is closed after the last. Whoever next
//! finds an open record puts its files back.

mod nodes;

pub(crate) use nodes::{feasible as feasible_nodes, write as write_nodes};

use crate::{
    content::{
        self,
        draft::{self, Draft},
    },
    database::{Database, Db},
    diff::Rename,
    error::{At, Result, refuse},
    files::{
        Change, Hash, Node, NodeChange,
        disk::{self, lock},
        folders_around, on_many_threads,
    },
    records::{self, Author, Kind, effect, taken},
    scan::Scanner,
    store::SnapshotStore,
};
use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    fs::File,
    path::{Path, PathBuf},
};

/// This file is not empty while files are being written.
const LOCK: &str = "write.lock";
/// Each draft has an open file and a thread.
const DRAFTS_AT_ONCE: usize = 32;
const BLOCK_BYTES: u64 = 4096;
/// This room lets the store and the journal note the outcome.
const SPARE_BYTES: u64 = 1 << 20;

/// What an accept or an undo does to a folder.
#[derive(Default)]
pub(crate) struct Writes {
    pub changes: Vec<Change>,
    /// Folders come before what is in them. Those that the files need are made anyway.
    pub nodes: Vec<NodeChange>,
    pub renames: Vec<Rename>,
}

/// The right to write to working trees and to remove stored bytes. A store has one at a time, across processes.
pub(crate) struct Writer<'a> {
    database: &'a Database,
    scanner: &'a Scanner,
    lock: File,
}

/// Whether a crash interrupted an accept or an undo. This costs one `stat`; [`Writer::lock`] does the repair.
pub(crate) fn needs_recovery(home: &Path) -> bool {
    home.join(LOCK).metadata().is_ok_and(|lock| lock.len() > 0)
}

pub(crate) fn is_being_written(home: &Path) -> bool {
    File::open(home.join(LOCK)).is_ok_and(|lock| lock.try_lock_shared().is_err())
}

pub(crate) fn was_interrupted(home: &Path) -> bool {
    needs_recovery(home) && !is_being_written(home)
}

impl<'a> Writer<'a> {
    /// Waits for any other writer, and puts back what a crashed one left.
    pub fn lock(SnapshotStore { database, scanner, .. }: &'a SnapshotStore) -> Result<Self> {
        let writer = Self { database, scanner, lock: lock(&database.home.join(LOCK))? };
        if needs_recovery(&database.home) {
            writer.roll_back().or_else(|error| {
                refuse(format!("an accept or undo was cut short, and its files cannot be put back yet: {error}"))
            })?;
        }
        Ok(writer)
    }

    /// `settle` is committed together with the record, whose id it is given. If it fails, the files are put back.
    pub fn apply(
        &self,
        kind: Kind,
        root: &Path,
        author: &Author,
        writes: &Writes,
        settle: impl FnOnce(&Db, i64) -> Result<()>,
    ) -> Result<i64> {
        let changes = &writes.changes;
        self.expect_room(root, changes)?;
        let record = self.announce(kind, root, author, writes)?;
        let written = self.database.durably(|db| {
            write_all(db, root, writes)?;
            records::nodes::settle(db, record, root, changes, |_| false)?;
            writes.renames.iter().try_for_each(|it| records::renames::add(db, record, &it.old, &it.new))?;
            self.scanner.note(db, root, changes.iter().map(|change| change.path.as_path()))?;
            records::close(db, record)?;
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
        let is_same_disk = space(root) == space(&self.database.home);
        let files: u64 = changes.iter().filter_map(|change| change.after).map(|entry| entry.size + BLOCK_BYTES).sum();
        let rows = changes.len() as u64 * BLOCK_BYTES / 2;
        disk::expect_room(&self.database.home, SPARE_BYTES + rows + if is_same_disk { files } else { 0 })
    }

    fn is_half_written(&self, root: &Path, changes: &[Change]) -> bool {
        changes.iter().any(|change| disk::peek(root, &change.path).is_ok_and(|found| found == change.after))
    }

    pub(crate) fn announce(&self, kind: Kind, root: &Path, author: &Author, writes: &Writes) -> Result<i64> {
        self.mark(true)?;
        self.database.durably(|db| {
            let record = records::create(db, kind, root, author)?;
            records::add_changes(db, record, &writes.changes, false)?;
            writes.nodes.iter().try_for_each(|node| records::nodes::add(db, record, node))?;
            // Writing may make the folders around a path, or replace one that stands in a file's place.
            let paths = writes.changes.iter().map(|it| &it.path).chain(writes.nodes.iter().map(|it| &it.path));
            for folder in BTreeSet::from_iter(paths.flat_map(|path| folders_around(path))) {
                records::nodes::watch(db, record, folder, Node::read(root, folder).filter(Node::is_folder))?;
            }
            for Change { path, .. } in writes.changes.iter().filter(|change| change.before.is_none()) {
                if let Some(folder) = Node::read(root, path).filter(Node::is_folder) {
                    records::nodes::watch(db, record, path, Some(folder))?;
                }
            }
            Ok(record)
        })
    }

    /// Takes out an accept that was made just now, and leaves no record of it.
    pub fn retract(&self, root: &Path, author: &Author, accept: i64) -> Result<()> {
        let (changes, nodes) =
            self.database.transaction(|db| Ok((records::changes(db, accept)?, records::nodes::of(db, accept)?)))?;
        let changes = Vec::from_iter(changes.iter().map(Change::reversed));
        let wanted = BTreeMap::from_iter(nodes.iter().map(|node| (node.path.clone(), node.reversed())));
        let writes = Writes { nodes: feasible_nodes(root, &changes, &wanted), changes, renames: Vec::new() };
        let forget = |db: &Db, undo| {
            taken::reverse(db, undo, &effect::paths_of(db, &[accept])?)?;
            [accept, undo].into_iter().try_for_each(|record| records::delete(db, record))
        };
        self.apply(Kind::Undo, root, author, &writes, forget).map(drop)
    }

    /// A file that someone has edited since it was written is left alone.
    fn roll_back(&self) -> Result<()> {
        self.database.durably(|db| {
            let open = "SELECT id, root FROM records WHERE process IS NOT NULL AND kind IN ('accept', 'undo')";
            for (record, root) in db.rows::<(i64, PathBuf)>(open, ())? {
                let _overlay = db.data.mount(&root)?;
                for change in removals_first(records::changes(db, record)?.iter().map(Change::reversed).collect()) {
                    draft::discard(&root, &change.path);
                    if root.is_dir() && disk::peek(&root, &change.path)? == change.before {
                        draft::write_file(db, &root, &change.path, change.after)?;
                    }
                }
                if root.is_dir() {
                    let nodes = Vec::from_iter(records::nodes::of(db, record)?.iter().map(NodeChange::reversed));
                    write_nodes(&root, &nodes)?;
                }
                records::delete(db, record)?;
            }
            Ok(())
        })?;
        self.mark(false)
    }

    fn mark(&self, writing: bool) -> Result<()> {
        self.lock.set_len(writing.into()).and_then(|()| self.lock.sync_all()).at(&self.database.home)
    }
}

/// Each file is checked at the last moment before it is replaced.
fn write_all(db: &Db, root: &Path, Writes { changes, nodes, .. }: &Writes) -> Result<()> {
    let expect_unchanged = |change: &Change| {
        if disk::peek(root, &change.path)? != change.before {
            return refuse(format!("{} was edited just now, so nothing was changed", change.path.display()));
        }
        Ok(())
    };
    let removals = Vec::from_iter(changes.iter().filter(|change| change.after.is_none()));
    on_many_threads(&removals, |removal| {
        let file = root.join(&removal.path);
        expect_unchanged(removal).and_then(|()| std::fs::remove_file(&file).at(&file))
    })?;
    let writes = Vec::from_iter(changes.iter().filter_map(|change| Some((change, change.after?))));
    // A renamed file takes its owner and extended attributes along.
    let removed = removals.iter().filter(|_| !writes.is_empty());
    let removed = removed.filter_map(|removal| Some((removal.before?.hash, root.join(&removal.path))));
    let removed = HashMap::<Hash, PathBuf>::from_iter(removed);
    let attributes =
        content::attributes(db, &Vec::from_iter(removed.iter().map(|(hash, file)| (file.clone(), *hash))))?;
    for (change, entry) in writes.iter().filter(|(change, _)| change.before.is_none()) {
        if let Some(attributes) = removed.get(&entry.hash).and_then(|old| attributes.get(old)) {
            content::keep_attributes(db, &root.join(&change.path), entry, attributes)?;
        }
    }
    nodes::make_and_remove_folders(root, nodes)?;
    for (change, _) in writes.iter().filter(|(change, _)| change.before.is_none()) {
        nodes::remove_folder_at(&root.join(&change.path));
    }
    for batch in writes.chunks(DRAFTS_AT_ONCE) {
        let drafts =
            Draft::write_all(db, root, &Vec::from_iter(batch.iter().map(|(change, entry)| (&*change.path, *entry))))?;
        for (draft, (change, _)) in drafts.into_iter().zip(batch) {
            expect_unchanged(change)?;
            draft.put_in_place()?;
        }
    }
    nodes::set_attributes(root, nodes);
    Ok(())
}

/// A removal may make room for a folder of the same name, or the other way round.
pub(crate) fn removals_first(mut changes: Vec<Change>) -> Vec<Change> {
    changes.sort_by_key(|change| change.after.is_some());
    changes
}
