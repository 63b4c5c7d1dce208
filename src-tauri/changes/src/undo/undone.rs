//! Keeping undone steps undone.
//!
//! A record's `before` holds the work of all the steps that were in effect when it was made. If one of those has been
//! undone since, reversing the record would bring its lines back.

use crate::{database::Db, diff::Renames, error::Result, files::Change, records::effect::Effects};
use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    path::{Path, PathBuf},
};

/// By record. A rename is one change, under the new name.
type Steps = BTreeMap<i64, Change>;

pub(super) struct Undone<'a> {
    effects: &'a Effects<'a>,
    /// The records that are being taken back.
    scope: HashSet<i64>,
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
        scope: HashSet<i64>,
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
        Ok(Self { effects, scope, steps })
    }

    /// The earlier steps in the file that were in effect when `record` was made, and that stay undone.
    fn since(&self, record: i64, file: &Path) -> Result<Vec<(i64, &Change)>> {
        let mut undone = Vec::new();
        for (&step, change) in self.steps.get(file).into_iter().flat_map(|steps| steps.range(..record)) {
            let undone_by = |ignores: &dyn Fn(i64) -> bool| self.effects.undone_by(step, &change.path, ignores);
            if undone_by(&|undo| undo >= record)?.is_none()
                && undone_by(&|undo| undo >= record && self.scope.contains(&undo))?.is_some()
            {
                undone.push((step, change));
            }
        }
        Ok(undone)
    }

    /// Whether one of those steps created or deleted the file, so that what `record` changed is no longer there.
    pub fn has_replaced(&self, record: i64, file: &Path) -> Result<bool> {
        Ok(self.since(record, file)?.iter().any(|(_, step)| !is_edit(step)))
    }

    /// The undone edits whose lines could come back when `records` are reversed, or when each other's are taken out.
    pub fn edits_below(&self, mut records: Vec<i64>, file: &Path) -> Result<BTreeMap<i64, &Change>> {
        let mut edits = BTreeMap::new();
        while let Some(record) = records.pop() {
            for (step, edit) in self.since(record, file)?.into_iter().filter(|(_, step)| is_edit(step)) {
                records.extend(edits.insert(step, edit).is_none().then_some(step));
            }
        }
        Ok(edits)
    }

    /// The edits of the scope itself that an undo has taken back.
    pub fn edits_in_scope(&self, file: &Path) -> impl Iterator<Item = (i64, &Change)> {
        let steps = self.steps.get(file).into_iter().flatten();
        steps.filter(|(step, change)| self.scope.contains(*step) && is_edit(change)).map(|(step, edit)| (*step, edit))
    }
}
