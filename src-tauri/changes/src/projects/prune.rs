//! Forgetting history, by age and by size. Work that awaits review is never removed.

use super::{SnapshotStores, sweep::sweep};
use crate::{
    apply,
    copies::{clean_up_copy, prune_layers},
    data_folder::{self, SessionLink},
    database::{Db, file, json},
    error::{At, Result, refuse},
    files::{
        COPIES,
        disk::{self, folder_size},
    },
    records::offers,
    scan::Scanner,
    store::SnapshotStore,
};
use banyan_protocol::{
    RunId, SessionId,
    review::{DiskUse, Stage},
};
use fs4::FileExt;
use std::{
    fs::{self, File},
    path::Path,
    sync::Arc,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

/// This gap takes the place of a run's records, so that an undo or a rewind can say what it lacks.
const PRUNED: &str = "Some of these changes were pruned, so they cannot be undone.";
/// An accept stays as long as its offer, and an undo as long as what it reverted. `?1` is [`PRUNED`].
const CAN_GO: &str = "process IS NULL AND kind NOT IN ('offer', 'inherited') AND gap IS NOT ?1
                      AND NOT EXISTS (SELECT 1 FROM reverted WHERE undo = records.id)";
const HAS_NO_OFFER: &str = "NOT EXISTS (SELECT 1 FROM taken WHERE accept = records.id)";
const IS_IDLE: &str = "session NOT IN (SELECT value FROM json_each(?2))";

/// A file whose room is given up for pruning, since SQLite cannot delete anything on a full disk.
const RESERVE: &str = "reserve";
const RESERVE_BYTES: u64 = 4 << 20;

fn now() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs() as i64
}

impl SnapshotStores {
    /// Outputs are not kept here, so they count as zero.
    pub fn disk_use(&self) -> DiskUse {
        let size = |name| folder_size(&self.folder.join(name));
        DiskUse {
            snapshots: self.size() + size(data_folder::LAYERS),
            copies: size(COPIES) + size(data_folder::TRASH),
            outputs: 0,
        }
    }

    /// The size of the databases, to which the cap applies.
    pub fn size(&self) -> u64 {
        self.homes().iter().map(|home| file::size(&self.folder.join(home))).sum()
    }

    pub fn release_reserve(folder: &Path) {
        let _ = fs::remove_file(folder.join(RESERVE));
    }

    /// Does nothing on a disk that is nearly full.
    pub fn keep_reserve(&self) {
        if fs4::available_space(&self.folder).is_ok_and(|free| free > 2 * RESERVE_BYTES) {
            let _ = File::create_new(self.folder.join(RESERVE)).and_then(|file| file.allocate(RESERVE_BYTES));
        }
    }

    fn open_if_free(&self, home: &Path) -> Result<Arc<SnapshotStore>> {
        let folder = self.folder.join(home);
        if file::is_busy(&folder) || apply::is_being_written(&folder) {
            return refuse(format!("another Banyan is using {}, which was left as it is", folder.display()));
        }
        self.open_home(home)
    }

    /// Forgets what is at least `age` old, except in the `busy` sessions. A project that fails stops no other.
    pub fn prune(&self, age: Duration, busy: &[SessionId]) -> Result<()> {
        Self::release_reserve(&self.folder);
        let outcomes =
            Vec::from_iter(self.homes().iter().map(|home| prune_store(&*self.open_if_free(home)?, age, busy)));
        self.keep_reserve();
        outcomes.into_iter().collect()
    }

    /// Forgets the oldest history until the databases take well under `cap` bytes. Each project's latest change stays.
    pub fn trim(&self, cap: u64, busy: &[SessionId]) {
        let mut stores = Vec::from_iter(self.homes().iter().filter_map(|home| self.open_if_free(home).ok()));
        stores.retain(|store| sweep(store).is_ok());
        let is_over = || self.size() > cap - cap / 5;
        let forget_oldest = |mut stores: Vec<Arc<SnapshotStore>>| {
            while is_over() {
                let share = |(index, store): (usize, &Arc<SnapshotStore>)| Some((oldest_share(store).ok()??, index));
                let Some(((time, record), index)) = stores.iter().enumerate().filter_map(share).min() else { break };
                if !forget_share(&stores[index], time, record, busy).is_ok_and(|forgotten| forgotten > 0) {
                    stores.remove(index);
                }
            }
        };
        forget_oldest(stores.clone());
        // What is left may belong to tasks that were decided later than any record was made.
        if is_over() {
            stores.retain(|store| forget_copies_until(store, now(), busy).and_then(|()| sweep(store)).is_ok());
            forget_oldest(stores);
        }
    }

    /// For a session that is being deleted. The bytes that only it named go too.
    pub fn forget_session(&self, session: &SessionId) -> Result<()> {
        let Some(store) = self.find(session)? else { return Ok(()) };
        let store = &*store;
        let copies = "SELECT copies.run FROM copies JOIN records ON id = offer WHERE session = ?";
        forget_copies(store, store.transaction(|db| db.rows(copies, session))?)?;
        let records = "DELETE FROM records WHERE session = ? AND kind NOT IN ('offer', 'inherited')";
        store.transaction(|db| {
            db.run(records, session)?;
            // An index holds the files as the session left them.
            store.scanner.forget_trees_until(db, now())
        })?;
        sweep(store)?;
        let link = SessionLink::file(&self.folder, session);
        fs::remove_file(&link).at(&link)
    }
}

pub(crate) fn prune_store(store: &SnapshotStore, age: Duration, busy: &[SessionId]) -> Result<()> {
    let time = now() - age.as_secs() as i64;
    // Files go first, since deleting them needs no room.
    store.data.empty_trash();
    for file in [file::DAMAGED_FILE, file::LOSS].map(|name| store.database.home.join(name)) {
        if disk::is_older(&store.database.home.join(file::LOSS), age) {
            let _ = fs::remove_file(file);
        }
    }
    forget_copies_until(store, time, busy)?;
    prune_layers(&store.data, age)?;
    store.data.empty_trash();
    store.transaction(|db| forget_until(&store.scanner, db, time, i64::MAX, busy))?;
    sweep(store)
}

/// The time and the record at which the oldest quarter of what can be forgotten ends.
fn oldest_share(store: &SnapshotStore) -> Result<Option<(i64, i64)>> {
    let all = format!("SELECT created_at, id FROM records WHERE {CAN_GO} AND {HAS_NO_OFFER} ORDER BY id");
    let mut records = store.transaction(|db| db.rows(&all, PRUNED))?;
    records.pop();
    Ok(records.get(records.len() / 4).copied())
}

fn forget_share(store: &SnapshotStore, time: i64, record: i64, busy: &[SessionId]) -> Result<usize> {
    forget_copies_until(store, time, busy)?;
    let forgotten = store.transaction(|db| forget_until(&store.scanner, db, time, record, &[]))?;
    sweep(store).map(|()| forgotten)
}

fn forget_copies_until(store: &SnapshotStore, time: i64, busy: &[SessionId]) -> Result<()> {
    let old = format!("SELECT copies.run FROM copies JOIN records ON id = offer WHERE used_at <= ?1 AND {IS_IDLE}");
    forget_copies(store, store.transaction(|db| db.rows(&old, (time, json(busy))))?)
}

fn forget_copies(store: &SnapshotStore, runs: Vec<RunId>) -> Result<()> {
    for run in runs {
        if clean_up_copy(store, &run).unwrap_or(false) {
            store.transaction(|db| {
                let copy = offers::get(db, &run)?;
                if offers::standing(db, &copy)?.0 != Stage::Awaiting {
                    db.run("DELETE FROM records WHERE root = ?", &copy.root)?;
                }
                Ok(())
            })?;
        }
    }
    Ok(())
}

/// Forgets the records up to both `time` and `record`, and says how many.
fn forget_until(scanner: &Scanner, db: &Db, time: i64, record: i64, busy: &[SessionId]) -> Result<usize> {
    let old = format!("{CAN_GO} AND {HAS_NO_OFFER} AND {IS_IDLE} AND created_at <= ?3 AND id <= ?4");
    let values = (PRUNED, json(busy), time, record);
    let mark = format!(
        "INSERT INTO records (kind, root, session, run, seq, gap)
         SELECT 'command', root, session, run, max(seq), ?1 FROM records WHERE {old} GROUP BY root, session, run"
    );
    db.run(&mark, &values)?;
    let earlier_marks = "DELETE FROM records WHERE gap = ?1 AND id NOT IN
                         (SELECT max(id) FROM records WHERE gap = ?1 GROUP BY root, session, run)";
    db.run(earlier_marks, PRUNED)?;
    scanner.forget_trees_until(db, time)?;
    // Deleting records may free the undos that reverted them.
    match db.count(&format!("DELETE FROM records WHERE {old}"), values)? {
        0 => Ok(0),
        forgotten => Ok(forgotten + forget_until(scanner, db, time, record, busy)?),
    }
}
