//! Which recorded changes are in effect.
//!
//! That is treated as one more line of the file. An undo switches it off, and taking any undo back reverses the switches
//! that it made, as it reverses the lines that it wrote. So an undo that had nothing to write has nothing to switch.

use super::Parts;
use crate::{database::Db, error::Result};
use banyan_protocol::review::UndoId;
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

/// The undos that have switched one change off, on, off and so on.
pub(crate) struct Switches(Vec<i64>);

impl Switches {
    pub fn is_on(&self) -> bool {
        self.0.len().is_multiple_of(2)
    }

    /// As they were when `record` was made.
    pub fn before(&self, record: i64) -> Self {
        Self(self.0.iter().copied().take_while(|undo| *undo < record).collect())
    }

    /// Once some undos are `taken_back`, the change is as the oldest of those that switched it had found it.
    pub fn is_on_without(&self, taken_back: impl Fn(i64) -> bool) -> bool {
        self.0.iter().take_while(|undo| !taken_back(**undo)).count().is_multiple_of(2)
    }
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

    fn undos_of(&self, record: i64) -> impl DoubleEndedIterator<Item = i64> {
        self.undos_of.get(&record).into_iter().flatten().copied()
    }

    pub fn switches(&self, record: i64, path: &Path) -> Result<Switches> {
        let (mut switches, mut undos) = (Switches(Vec::new()), BTreeSet::from_iter(self.undos_of(record)));
        while let Some(undo) = undos.pop_first() {
            let reverted = self.reverted_by(undo, path)?;
            let is_on = !reverted.contains(&record) && switches.is_on_without(|earlier| reverted.contains(&earlier));
            if is_on != switches.is_on() {
                switches.0.push(undo);
                undos.extend(self.undos_of(undo));
            }
        }
        Ok(switches)
    }

    pub fn is_in_effect(&self, record: i64, path: &Path) -> Result<bool> {
        Ok(self.switches(record, path)?.is_on())
    }

    /// The undo that keeps this change out of effect. One that was aimed at it counts before one that only switched it,
    /// unless it is among the `rewinds`, which can no longer be taken back by then.
    pub fn undone_by(&self, record: i64, path: &Path, rewinds: &[UndoId]) -> Result<Option<i64>> {
        let switches = self.switches(record, path)?;
        if switches.is_on() {
            return Ok(None);
        }
        for undo in self.undos_of(record).rev().filter(|undo| !rewinds.contains(&UndoId(*undo as u32))) {
            if self.reverted_by(undo, path)?.contains(&record) && self.is_in_effect(undo, path)? {
                return Ok(Some(undo));
            }
        }
        Ok(switches.0.last().copied())
    }

    /// The undos that only took other undos back, and so put changes on disk again. Taking one of them back is an undo.
    pub fn redos(&self) -> BTreeSet<i64> {
        let mut redos = BTreeSet::from_iter(self.reverted.keys().copied());
        // An undo is newer than what it took back, so each is settled before its turn.
        for record in BTreeSet::from_iter(self.undos_of.keys().copied()) {
            if redos.contains(&record) || !self.reverted.contains_key(&record) {
                self.undos_of(record).for_each(|undo| _ = redos.remove(&undo));
            }
        }
        redos
    }

    pub fn has_undos(&self) -> bool {
        !self.undos_of.is_empty()
    }
}

/// The steps that changed each of these paths after the record beside it. After an undo, other undos count too, since
/// they may have written the lines that it had no need to.
pub(crate) fn later_steps(db: &Db, paths: &[(i64, &Path)]) -> Result<Vec<(i64, PathBuf)>> {
    let later = "SELECT later.id, path FROM (VALUES ..) CROSS JOIN records AS own ON own.id = column1
                 CROSS JOIN records AS later ON later.id > own.id AND later.root = own.root
                 CROSS JOIN changes ON record = later.id AND path = column2
                 WHERE before IS NOT after AND later.kind NOT IN ('offer', 'inherited')
                   AND (later.kind <> 'undo' OR own.kind = 'undo')";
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

/// Notes the parts as taken back by `undo`.
pub(crate) fn revert(db: &Db, undo: i64, parts: &Parts) -> Result<()> {
    for (record, paths) in parts {
        paths.iter().try_for_each(|path| db.queue("INSERT INTO reverted VALUES ..", (undo, record, path)))?;
    }
    Ok(())
}
