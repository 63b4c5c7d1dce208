//! Forgetting history, by age and by size. Work that awaits review is never removed.

use crate::{
    Stores, database,
    disk::{self, bytes_of, folder_size},
    error::{At, Result, refuse},
    folder::COPIES,
    store::{Db, Store},
    stores::Tie,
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

/// Takes the place of a run's records, so that an undo or a rewind can say what it lacks.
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

fn json(sessions: &[SessionId]) -> String {
    serde_json::to_string(sessions).unwrap_or_default()
}

impl Stores {
    /// Outputs are not kept here, so they count as zero.
    pub fn disk_use(&self) -> DiskUse {
        let size = |name| folder_size(&self.folder.join(name));
        DiskUse { snapshots: self.size() + size("layers"), copies: size(COPIES) + size("trash"), outputs: 0 }
    }

    /// That of the databases, to which the cap applies.
    pub fn size(&self) -> u64 {
        self.homes().iter().map(|home| database::size(&self.folder.join(home))).sum()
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

    fn open_if_free(&self, home: &Path) -> Result<Arc<Store>> {
        let folder = self.folder.join(home);
        if database::is_busy(&folder) || Store::is_being_written(&folder) {
            return refuse(format!("another Banyan is using {}, which was left as it is", folder.display()));
        }
        self.open_home(home)
    }

    /// Forgets what is at least `age` old, except in the `busy` sessions. A project that fails stops no other.
    pub fn prune(&self, age: Duration, busy: &[SessionId]) -> Result<()> {
        Self::release_reserve(&self.folder);
        let outcomes = Vec::from_iter(self.homes().iter().map(|home| self.open_if_free(home)?.prune(age, busy)));
        self.keep_reserve();
        outcomes.into_iter().collect()
    }

    /// Forgets the oldest history until the databases take well under `cap` bytes. Each project's latest change stays.
    pub fn trim(&self, cap: u64, busy: &[SessionId]) {
        let mut stores = Vec::from_iter(self.homes().iter().filter_map(|home| self.open_if_free(home).ok()));
        stores.retain(|store| store.sweep().is_ok());
        let is_over = || self.size() > cap - cap / 5;
        let forget_oldest = |mut stores: Vec<Arc<Store>>| {
            while is_over() {
                let share = |(index, store): (usize, &Arc<Store>)| Some((store.oldest_share().ok()??, index));
                let Some(((time, record), index)) = stores.iter().enumerate().filter_map(share).min() else { break };
                if !stores[index].forget_share(time, record, busy).is_ok_and(|forgotten| forgotten > 0) {
                    stores.remove(index);
                }
            }
        };
        forget_oldest(stores.clone());
        // What is left may belong to tasks that were decided later than any record was made.
        if is_over() {
            stores.retain(|store| store.forget_copies_until(now(), busy).and_then(|()| store.sweep()).is_ok());
            forget_oldest(stores);
        }
    }

    /// For a session that is being deleted. The bytes that only it named go too.
    pub fn forget_session(&self, session: &SessionId) -> Result<()> {
        let Some(store) = self.find(session)? else { return Ok(()) };
        let copies = "SELECT copies.run FROM copies JOIN records ON id = offer WHERE session = ?";
        store.forget_copies(store.with(|db| db.rows(copies, [session.as_str()], |row| row.get(0)))?)?;
        let records = "DELETE FROM records WHERE session = ? AND kind NOT IN ('offer', 'inherited')";
        store.with(|db| {
            db.run(records, [session.as_str()])?;
            // An index holds the files as the session left them.
            db.forget_trees_until(now())
        })?;
        store.sweep()?;
        let tie = Tie::file(&self.folder, session);
        fs::remove_file(&tie).at(&tie)
    }
}

impl Store {
    pub(crate) fn prune(&self, age: Duration, busy: &[SessionId]) -> Result<()> {
        let time = now() - age.as_secs() as i64;
        // Files go first, since deleting them needs no room.
        self.empty_trash();
        for file in [database::DAMAGED_FILE, database::LOSS].map(|name| self.home.join(name)) {
            if disk::is_older(&self.home.join(database::LOSS), age) {
                let _ = fs::remove_file(file);
            }
        }
        self.forget_copies_until(time, busy)?;
        self.prune_layers(age)?;
        self.empty_trash();
        self.with(|db| db.forget_until(time, i64::MAX, busy))?;
        self.sweep()
    }

    /// The time and the record at which the oldest quarter of what can be forgotten ends.
    fn oldest_share(&self) -> Result<Option<(i64, i64)>> {
        let all = format!("SELECT created_at, id FROM records WHERE {CAN_GO} AND {HAS_NO_OFFER} ORDER BY id");
        let mut records = self.with(|db| db.rows(&all, [PRUNED], |row| row.try_into()))?;
        records.pop();
        Ok(records.get(records.len() / 4).copied())
    }

    fn forget_share(&self, time: i64, record: i64, busy: &[SessionId]) -> Result<usize> {
        self.forget_copies_until(time, busy)?;
        let forgotten = self.with(|db| db.forget_until(time, record, &[]))?;
        self.sweep().map(|()| forgotten)
    }

    fn forget_copies_until(&self, time: i64, busy: &[SessionId]) -> Result<()> {
        let old = format!("SELECT copies.run FROM copies JOIN records ON id = offer WHERE used_at <= ?1 AND {IS_IDLE}");
        self.forget_copies(self.with(|db| db.rows(&old, (time, json(busy)), |row| row.get(0)))?)
    }

    fn forget_copies(&self, runs: Vec<String>) -> Result<()> {
        for run in runs.iter().map(|run| RunId::from(run.as_str())) {
            if self.clean_up(&run).unwrap_or(false) {
                self.with(|db| {
                    let copy = db.copy(&run)?;
                    if db.standing(&copy)?.0 != Stage::Awaiting {
                        db.run("DELETE FROM records WHERE root = ?", [bytes_of(&copy.root)])?;
                    }
                    Ok(())
                })?;
            }
        }
        Ok(())
    }
}

impl Db<'_> {
    /// Forgets the records up to both `time` and `record`, and says how many.
    fn forget_until(&self, time: i64, record: i64, busy: &[SessionId]) -> Result<usize> {
        let old = format!("{CAN_GO} AND {HAS_NO_OFFER} AND {IS_IDLE} AND created_at <= ?3 AND id <= ?4");
        let values = (PRUNED, json(busy), time, record);
        let mark = format!(
            "INSERT INTO records (kind, root, session, run, seq, gap)
             SELECT 'command', root, session, run, max(seq), ?1 FROM records WHERE {old} GROUP BY root, session, run"
        );
        self.run(&mark, values.clone())?;
        let earlier_marks = "DELETE FROM records WHERE gap = ?1 AND id NOT IN
                             (SELECT max(id) FROM records WHERE gap = ?1 GROUP BY root, session, run)";
        self.run(earlier_marks, [PRUNED])?;
        self.forget_trees_until(time)?;
        // That may free undos.
        match self.run(&format!("DELETE FROM records WHERE {old}"), values)? {
            0 => Ok(0),
            forgotten => Ok(forgotten + self.forget_until(time, record, busy)?),
        }
    }

    fn forget_trees_until(&self, time: i64) -> Result<()> {
        let unused = "DELETE FROM trees WHERE used_at <= ? AND root NOT IN (SELECT root FROM copies)
                        AND root NOT IN (SELECT root FROM records WHERE process IS NOT NULL)";
        if self.run(unused, [time])? > 0 {
            self.store.listed.lock().clear();
        }
        Ok(())
    }
}
