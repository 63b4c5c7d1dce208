//! Which recorded changes are in effect. One is, unless an undo that is itself in effect has reverted it.

use super::taken;
use crate::{database::Db, error::Result};
use std::{
    cell::OnceCell,
    collections::{BTreeMap, BTreeSet, HashMap},
    path::{Path, PathBuf},
};

/// Some of the files of some records.
pub(crate) type Parts = BTreeMap<i64, BTreeSet<PathBuf>>;

/// The records that one undo took back, by file.
type Reverted = HashMap<PathBuf, BTreeSet<i64>>;

/// The undos as they were when this was loaded. The files of each are read when they are first needed.
pub(crate) struct Effects<'a> {
    db: &'a Db<'a>,
    undos_of: HashMap<i64, BTreeSet<i64>>,
    reverted: HashMap<i64, OnceCell<Reverted>>,
}

impl<'a> Effects<'a> {
    pub fn load(db: &'a Db<'a>) -> Result<Self> {
        let mut effects = Self { db, undos_of: HashMap::new(), reverted: HashMap::new() };
        for (record, undo) in db.rows::<(i64, i64)>("SELECT DISTINCT record, undo FROM reverted", ())? {
            effects.undos_of.entry(record).or_default().insert(undo);
            effects.reverted.entry(undo).or_default();
        }
        Ok(effects)
    }

    /// The records whose change to this file the undo took back.
    pub fn reverted_by(&self, undo: i64, path: &Path) -> Result<&BTreeSet<i64>> {
        static NONE: BTreeSet<i64> = BTreeSet::new();
        let Some(cell) = self.reverted.get(&undo) else { return Ok(&NONE) };
        let mut reverted = Reverted::new();
        if cell.get().is_none() {
            for (path, record) in self.db.rows("SELECT path, record FROM reverted WHERE undo = ?", undo)? {
                reverted.entry(path).or_default().insert(record);
            }
        }
        Ok(cell.get_or_init(|| reverted).get(path).unwrap_or(&NONE))
    }

    /// The undo that keeps this change out of effect, if `reverting` were taken back too.
    pub fn undone_by(&self, record: i64, path: &Path, reverting: &Parts) -> Result<Option<i64>> {
        for &undo in self.undos_of.get(&record).into_iter().flatten().rev() {
            let is_reverting = reverting.get(&undo).is_some_and(|paths| paths.contains(path));
            if !is_reverting
                && self.reverted_by(undo, path)?.contains(&record)
                && self.undone_by(undo, path, reverting)?.is_none()
            {
                return Ok(Some(undo));
            }
        }
        Ok(None)
    }

    pub fn is_in_effect(&self, record: i64, path: &Path) -> Result<bool> {
        Ok(self.undone_by(record, path, &Parts::new())?.is_none())
    }

    /// Those of `paths` that a later step changed again, if that step is in effect and not among `reverting`.
    pub fn superseded(&self, record: i64, paths: &[&PathBuf], reverting: &Parts) -> Result<Vec<PathBuf>> {
        let later = "SELECT later.id, path FROM (VALUES ..) CROSS JOIN records AS own ON own.id = column1
                     CROSS JOIN records AS later ON later.id > own.id AND later.root = own.root
                     CROSS JOIN changes ON record = later.id AND path = column2
                     WHERE before IS NOT after AND later.kind NOT IN ('offer', 'inherited', 'undo')";
        let mut superseded = Vec::new();
        for (id, path) in
            self.db.rows_for::<(i64, PathBuf)>(later, &Vec::from_iter(paths.iter().map(|path| (record, path))))?
        {
            if !reverting.contains_key(&id) && self.is_in_effect(id, &path)? {
                superseded.push(path);
            }
        }
        Ok(superseded)
    }

    /// Whether the record is in effect in any of its files.
    pub fn has_effect(&self, record: i64) -> Result<bool> {
        for path in paths_of(self.db, &[record])?.into_values().flatten() {
            if self.is_in_effect(record, &path)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// An accept or an undo also counts for a file that it had no need to write.
pub(crate) fn paths_of(db: &Db, records: &[i64]) -> Result<Parts> {
    let paths = "WITH ids AS (VALUES ..) SELECT record, path FROM changes WHERE record IN ids AND before IS NOT after
                 UNION ALL SELECT accept, path FROM taken WHERE accept IN ids
                 UNION ALL SELECT undo, path FROM reverted WHERE undo IN ids";
    let mut parts = Parts::new();
    for (record, path) in db.rows_for(paths, records)? {
        parts.entry(record).or_default().insert(path);
    }
    Ok(parts)
}

/// Offers follow each accept that this takes out of effect, or puts back into it.
pub(crate) fn revert(db: &Db, undo: i64, parts: &Parts) -> Result<()> {
    let effects = Effects::load(db)?;
    let direct = || parts.iter().flat_map(|(record, paths)| paths.iter().map(|path| (*record, path)));
    let (mut pending, mut was_in_effect) = (Vec::from_iter(direct()), BTreeMap::new());
    while let Some((record, path)) = pending.pop() {
        if was_in_effect.insert((record, path), effects.is_in_effect(record, path)?).is_none() {
            pending.extend(effects.reverted_by(record, path)?.iter().map(|earlier| (*earlier, path)));
        }
    }
    for (record, path) in direct() {
        db.queue("INSERT INTO reverted VALUES ..", (undo, record, path))?;
    }
    let effects = Effects::load(db)?;
    let (mut leaving, mut returning) = (Parts::new(), Parts::new());
    for ((record, path), was) in was_in_effect {
        if effects.is_in_effect(record, path)? != was {
            let moved = if was { &mut leaving } else { &mut returning };
            moved.entry(record).or_default().insert(path.clone());
        }
    }
    let accepts = BTreeSet::from_iter(db.rows::<i64>("SELECT DISTINCT accept FROM taken", ())?);
    let moves = leaving.iter().rev().map(|it| (it, false)).chain(returning.iter().map(|it| (it, true)));
    for ((record, paths), forward) in moves.filter(|((record, _), _)| accepts.contains(*record)) {
        taken::move_offers(db, *record, forward, |path| paths.contains(path))?;
    }
    Ok(())
}
