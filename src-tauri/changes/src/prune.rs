//! Freeing disk space. Work that awaits review is never removed.

use crate::{
    disk::{bytes_of, folder_size},
    error::Result,
    store::{Db, Store},
};
use banyan_protocol::{
    RunId, SessionId,
    review::{DiskUse, Stage},
};
use std::time::Duration;

impl Store {
    /// Outputs are not kept here, so they count as zero.
    pub fn disk_use(&self) -> DiskUse {
        let size = |name| self.folder.join(name).metadata().map_or(0, |file| file.len());
        let snapshots = size("snapshots.db") + size("snapshots.db-wal") + folder_size(&self.layers_folder());
        let copies = folder_size(&self.copies_folder()) + folder_size(&self.trash_folder());
        DiskUse { snapshots, copies, outputs: 0 }
    }

    /// Forgets what is at least `age` old, except in the `busy` sessions.
    pub fn prune(&self, age: Duration, busy: &[SessionId]) -> Result<()> {
        let busy = serde_json::to_string(busy).unwrap_or_default();
        let values = (age.as_secs() as i64, &busy);
        let is_idle = "session NOT IN (SELECT value FROM json_each(?2))";
        let copies = format!(
            "SELECT copies.run FROM copies JOIN records ON id = offer WHERE used_at <= unixepoch() - ?1 AND {is_idle}"
        );
        self.forget_copies(self.with(|db| db.rows(&copies, values, |row| row.get(0)))?)?;
        self.prune_layers(age)?;
        self.empty_trash();

        let _writer = self.writer()?;
        self.with(|db| {
            // An accept stays as long as its offer, and what was undone as long as its undo.
            db.run(
                &format!(
                    "DELETE FROM records WHERE created_at <= unixepoch() - ?1 AND {is_idle}
                       AND process IS NULL AND undone_by IS NULL AND kind NOT IN ('offer', 'inherited')
                       AND NOT EXISTS (SELECT 1 FROM taken WHERE accept = id)"
                ),
                values,
            )?;
            db.run(
                "DELETE FROM trees WHERE used_at <= unixepoch() - ?1 AND root NOT IN (SELECT root FROM copies)
                   AND root NOT IN (SELECT root FROM records WHERE process IS NOT NULL)",
                [values.0],
            )?;
            self.listed.lock().clear();
            db.sweep()
        })?;
        self.maintain("PRAGMA incremental_vacuum")?;
        self.maintain("PRAGMA wal_checkpoint(TRUNCATE)")
    }

    /// For a session that is being deleted. Its bytes go with the next pruning.
    pub fn forget_session(&self, session: &SessionId) -> Result<()> {
        let copies = "SELECT copies.run FROM copies JOIN records ON id = offer WHERE session = ?";
        self.forget_copies(self.with(|db| db.rows(copies, [session.as_str()], |row| row.get(0)))?)?;
        let records = "DELETE FROM records WHERE session = ? AND kind NOT IN ('offer', 'inherited')";
        self.with(|db| db.run(records, [session.as_str()]).map(drop))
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
    /// An entry begins with its hash.
    fn sweep(&self) -> Result<()> {
        let sweep = "DELETE FROM blobs WHERE hash NOT IN (SELECT substr(entry, 1, 32) FROM (
                         SELECT entry FROM files
                         UNION ALL SELECT before FROM changes UNION ALL SELECT after FROM changes
                         UNION ALL SELECT before FROM taken UNION ALL SELECT after FROM taken
                     ) WHERE entry IS NOT NULL)";
        self.run(sweep, []).map(drop)
    }
}
