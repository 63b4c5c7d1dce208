//! Which recorded changes are in effect. One is, unless an undo that is itself in effect has reverted it.

use crate::{
    disk::{bytes_of, path_of},
    error::Result,
    store::Db,
};
use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

/// Some of the files of some records.
pub(crate) type Parts = BTreeMap<i64, BTreeSet<PathBuf>>;

impl Db<'_> {
    /// An accept or an undo also counts for a file that it had no need to write.
    pub fn paths_of(&self, record: i64) -> Result<Vec<PathBuf>> {
        let paths = "SELECT path FROM changes WHERE record = ?1 AND before IS NOT after
                     UNION SELECT path FROM taken WHERE accept = ?1 UNION SELECT path FROM reverted WHERE undo = ?1";
        self.rows(paths, [record], |row| Ok(path_of(row.get_ref(0)?.as_blob()?)))
    }

    /// The undo that keeps this change out of effect, if `reverting` were taken back too.
    pub fn undone_by(&self, record: i64, path: &Path, reverting: &Parts) -> Result<Option<i64>> {
        let undos = "SELECT undo FROM reverted WHERE record = ? AND path = ? ORDER BY undo DESC";
        for undo in self.rows(undos, (record, bytes_of(path)), |row| row.get(0))? {
            let is_reverting = reverting.get(&undo).is_some_and(|paths| paths.contains(path));
            if !is_reverting && self.undone_by(undo, path, reverting)?.is_none() {
                return Ok(Some(undo));
            }
        }
        Ok(None)
    }

    pub fn is_in_effect(&self, record: i64, path: &Path) -> Result<bool> {
        Ok(self.undone_by(record, path, &Parts::new())?.is_none())
    }

    /// Whether a later step that is in effect, and not among `reverting`, changed the file again.
    pub fn is_superseded(&self, record: i64, path: &Path, reverting: &Parts) -> Result<bool> {
        let later = "SELECT id FROM records JOIN changes ON record = id
                     WHERE id > ?1 AND path = ?2 AND before IS NOT after AND kind NOT IN ('offer', 'inherited', 'undo')
                       AND root = (SELECT root FROM records WHERE id = ?1)";
        for id in self.rows(later, (record, bytes_of(path)), |row| row.get(0))? {
            if !reverting.contains_key(&id) && self.is_in_effect(id, path)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// In any of its files.
    pub fn has_effect(&self, record: i64) -> Result<bool> {
        for path in self.paths_of(record)? {
            if self.is_in_effect(record, &path)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The records whose change to this file the undo took back.
    pub fn reverted_by(&self, undo: i64, path: &Path) -> Result<Vec<i64>> {
        let records = "SELECT record FROM reverted WHERE undo = ? AND path = ?";
        self.rows(records, (undo, bytes_of(path)), |row| row.get(0))
    }

    /// Offers follow each accept that this takes out of effect, or puts back into it.
    pub fn revert(&self, undo: i64, parts: &Parts) -> Result<()> {
        let direct = || parts.iter().flat_map(|(record, paths)| paths.iter().map(|path| (*record, path)));
        let (mut pending, mut was_in_effect) = (Vec::from_iter(direct()), BTreeMap::new());
        while let Some((record, path)) = pending.pop() {
            if was_in_effect.insert((record, path), self.is_in_effect(record, path)?).is_none() {
                pending.extend(self.reverted_by(record, path)?.into_iter().map(|earlier| (earlier, path)));
            }
        }
        for (record, path) in direct() {
            self.run("INSERT INTO reverted VALUES (?, ?, ?)", (undo, record, bytes_of(path)))?;
        }
        let (mut leaving, mut returning) = (Parts::new(), Parts::new());
        for ((record, path), was) in was_in_effect {
            if self.is_in_effect(record, path)? != was {
                let moved = if was { &mut leaving } else { &mut returning };
                moved.entry(record).or_default().insert(path.clone());
            }
        }
        for (record, paths) in leaving.iter().rev() {
            self.move_offers(*record, false, |path| paths.contains(path))?;
        }
        returning.iter().try_for_each(|(record, paths)| self.move_offers(*record, true, |path| paths.contains(path)))
    }
}
