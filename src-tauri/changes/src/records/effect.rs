//! Which recorded changes are in effect. One is, unless an undo that is itself in effect has reverted it.

use super::{Parts, taken};
use crate::{database::Db, error::Result};
use std::{
    cell::OnceCell,
    collections::{BTreeSet, HashMap},
    path::{Path, PathBuf},
};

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

    /// The undo that keeps this change out of effect, as if the undos that it `ignores` had not been made.
    pub fn undone_by(&self, record: i64, path: &Path, ignores: &dyn Fn(i64) -> bool) -> Result<Option<i64>> {
        for &undo in self.undos_of.get(&record).into_iter().flatten().rev() {
            if !ignores(undo)
                && self.reverted_by(undo, path)?.contains(&record)
                && self.undone_by(undo, path, ignores)?.is_none()
            {
                return Ok(Some(undo));
            }
        }
        Ok(None)
    }

    pub fn is_in_effect(&self, record: i64, path: &Path) -> Result<bool> {
        Ok(self.undone_by(record, path, &|_| false)?.is_none())
    }

    pub fn has_undos(&self) -> bool {
        !self.undos_of.is_empty()
    }
}

/// The steps that changed each of these paths after the record beside it.
pub(crate) fn later_steps(db: &Db, paths: &[(i64, &Path)]) -> Result<Vec<(i64, PathBuf)>> {
    let later = "SELECT later.id, path FROM (VALUES ..) CROSS JOIN records AS own ON own.id = column1
                 CROSS JOIN records AS later ON later.id > own.id AND later.root = own.root
                 CROSS JOIN changes ON record = later.id AND path = column2
                 WHERE before IS NOT after AND later.kind NOT IN ('offer', 'inherited', 'undo')";
    db.rows_for(later, paths)
}

const WRITTEN: &str = "WITH ids AS (VALUES ..)
                       SELECT record, path FROM changes WHERE record IN ids AND before IS NOT after
                       UNION ALL SELECT record, path FROM nodes WHERE record IN ids AND listed";

fn parts(db: &Db, query: &str, records: &[i64]) -> Result<Parts> {
    let mut parts = Parts::new();
    for (record, path) in db.rows_for(query, records)? {
        parts.entry(record).or_default().insert(path);
    }
    Ok(parts)
}

pub(crate) fn written_paths(db: &Db, records: &[i64]) -> Result<Parts> {
    parts(db, WRITTEN, records)
}

/// With the files that an accept or an undo had no need to write.
pub(crate) fn paths_of(db: &Db, records: &[i64]) -> Result<Parts> {
    let unwritten = "SELECT accept, path FROM taken WHERE accept IN ids
                     UNION ALL SELECT undo, path FROM reverted WHERE undo IN ids";
    parts(db, &format!("{WRITTEN} UNION ALL {unwritten}"), records)
}

/// Notes the parts as taken back by `undo`. Offers follow.
pub(crate) fn revert(db: &Db, undo: i64, parts: &Parts) -> Result<()> {
    for (record, paths) in parts {
        paths.iter().try_for_each(|path| db.queue("INSERT INTO reverted VALUES ..", (undo, record, path)))?;
    }
    taken::reverse(db, undo, parts)
}
