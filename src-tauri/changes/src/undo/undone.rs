//! Keeping undone steps undone.
//!
//! A record's `before` holds the work of all the steps that were in effect when it was made. If one of those has been
//! undone since, reversing the record would bring its lines back.

use super::part::Part;
use crate::{
    database::Db,
    diff::Renames,
    error::Result,
    files::{Change, Entry},
    records::effect::Effects,
};
use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    path::{Path, PathBuf},
};

/// By record. A rename is one change, under the new name.
type Steps = BTreeMap<i64, Change>;

/// Edits to one file, by record.
type Edits<'a> = BTreeMap<i64, &'a Change>;

/// The records that a plan takes back, each with one of its paths.
pub(super) type Reverting<'a> = HashSet<(i64, &'a Path)>;

/// What must be taken out of a file once one part is reversed.
pub(super) struct Guard<'a> {
    pub part: &'a Part,
    /// No newer part could bring back an undone line, so those that the file holds before this one were written anew.
    pub is_first: bool,
    /// The edits that the part had redone, and the file as it found it.
    pub redone: Edits<'a>,
    pub before: Option<Entry>,
    /// The undone edits that came before it, and after the next part.
    pub below: Edits<'a>,
}

pub(super) struct Undone<'a> {
    effects: &'a Effects<'a>,
    /// The steps that any undo has taken back, by the latest name of their file.
    steps: HashMap<PathBuf, Steps>,
}

fn is_edit(change: &Change) -> bool {
    change.before.is_some() && change.after.is_some()
}

impl<'a> Undone<'a> {
    pub fn load(
        db: &Db,
        effects: &'a Effects<'a>,
        renames: &Renames,
        root: &Path,
        files: BTreeSet<&Path>,
    ) -> Result<Self> {
        let reverted = "SELECT DISTINCT id, changes.path, before, after
                        FROM (VALUES ..) CROSS JOIN reverted ON reverted.path = column1
                        CROSS JOIN records ON id = reverted.record AND root = column2 AND kind <> 'undo'
                        CROSS JOIN changes ON changes.record = id AND changes.path = column1 AND before IS NOT after";
        let names = files.into_iter().filter(|_| effects.has_undos()).flat_map(|file| renames.names_of(file));
        let mut steps = HashMap::<_, Steps>::new();
        for (record, half) in db.rows_for::<(i64, Change)>(reverted, &Vec::from_iter(names.map(|name| (name, root))))? {
            let file = renames.follow(record, &half.path).to_owned();
            let whole = steps.entry(file).or_default().entry(record).or_insert(half.clone());
            whole.before = whole.before.or(half.before);
            if half.after.is_some() {
                (whole.path, whole.after) = (half.path, half.after);
            }
        }
        Ok(Self { effects, steps })
    }

    fn steps_before(&self, record: i64, file: &Path) -> impl Iterator<Item = (i64, &Change)> {
        self.steps.get(file).into_iter().flat_map(move |steps| steps.range(..record)).map(|(step, it)| (*step, it))
    }

    /// The earlier steps in the file that were in effect when `record` was made, and are not once the plan has passed it.
    fn since(&self, record: i64, file: &Path, reverting: &Reverting) -> Result<Vec<(i64, &Change)>> {
        let mut undone = Vec::new();
        for (step, change) in self.steps_before(record, file) {
            let switches = self.effects.switches(step, &change.path)?;
            let is_taken_back = |undo| undo >= record && reverting.contains(&(undo, change.path.as_path()));
            if switches.before(record).is_on() && !switches.is_on_without(is_taken_back) {
                undone.push((step, change));
            }
        }
        Ok(undone)
    }

    /// Whether one of those steps created or deleted the file, so that what `record` changed is no longer there.
    pub fn has_replaced(&self, record: i64, file: &Path, reverting: &Reverting) -> Result<bool> {
        Ok(self.since(record, file, reverting)?.iter().any(|(_, step)| !is_edit(step)))
    }

    /// By record. The parts are given newest first, with the `changes` of their records.
    pub fn guards<'g>(
        &'g self,
        parts: &'g [Part],
        changes: &HashMap<i64, Vec<Change>>,
    ) -> Result<HashMap<i64, Vec<Guard<'g>>>> {
        let mut parts_of = BTreeMap::<&Path, Vec<&'g Part>>::new();
        for part in parts.iter().filter(|part| self.steps.contains_key(&part.file)) {
            parts_of.entry(part.file.as_path()).or_default().push(part);
        }
        let mut befores = HashMap::<(i64, &Path), Option<Entry>>::new();
        for (record, changes) in changes {
            befores.extend(changes.iter().map(|change| ((*record, change.path.as_path()), change.before)));
        }
        let mut guards = HashMap::<i64, Vec<Guard<'g>>>::new();
        for (file, parts) in parts_of {
            let mut reverting = Reverting::new();
            for part in &parts {
                reverting.extend(part.paths.iter().map(|path| (part.record, path.as_path())));
            }
            let mut left = self.edits_below(parts.iter().map(|part| part.record).collect(), file, &reverting)?;
            let (mut reached, mut has_begun) = (Reverting::new(), false);
            for (place, &part) in parts.iter().enumerate() {
                let record = part.record;
                reached.extend(part.paths.iter().map(|path| (record, path.as_path())));
                let is_first = !has_begun && !self.since(record, file, &reached)?.is_empty();
                has_begun |= is_first;
                let before = part.paths.iter().find_map(|path| *befores.get(&(record, path.as_path()))?);
                let redone = if before.is_some() { self.edits_redone(record, file, &reached)? } else { Edits::new() };
                let below = left.split_off(&parts.get(place + 1).map_or(0, |older| older.record));
                guards.entry(record).or_default().push(Guard { part, is_first, redone, before, below });
            }
        }
        Ok(guards)
    }

    /// The undone edits whose lines could come back when `records` are reversed, or when each other's are taken out.
    fn edits_below(&self, mut records: Vec<i64>, file: &Path, reverting: &Reverting) -> Result<Edits<'_>> {
        let mut edits = Edits::new();
        while let Some(record) = records.pop() {
            for (step, edit) in self.since(record, file, reverting)?.into_iter().filter(|(_, step)| is_edit(step)) {
                // An edit to a file whose creation is undone has no part in a file that has its name now.
                let is_created = |(_, step): &(i64, &Change)| step.before.is_none();
                if !edits.contains_key(&step) && !self.since(step, file, reverting)?.iter().any(is_created) {
                    edits.insert(step, edit);
                    records.push(step);
                }
            }
        }
        Ok(edits)
    }

    /// The edits that `undo` switched on, with those below them. A line of theirs that later work covered at the time is
    /// not among what it wrote, and must go with it all the same.
    fn edits_redone(&self, undo: i64, file: &Path, reverting: &Reverting) -> Result<Edits<'_>> {
        let mut edits = Edits::new();
        for (step, edit) in self.steps_before(undo, file).filter(|(_, step)| is_edit(step)) {
            let switches = self.effects.switches(step, &edit.path)?;
            if !switches.before(undo).is_on() && switches.before(undo + 1).is_on() {
                edits.insert(step, edit);
            }
        }
        let below = self.edits_below(edits.keys().copied().collect(), file, reverting)?;
        edits.extend(below);
        Ok(edits)
    }
}
