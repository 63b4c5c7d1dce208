//! How accepts and undos move the bases of offers.
//!
//! A base is treated as one more file that they change: each notes what it did to it, and an undo reverses that.

use super::{Parts, effect::Effects};
use crate::{
    database::Db,
    diff::{merge, view},
    error::Result,
    files::{Change, Entry},
    records,
};
use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    path::{Path, PathBuf},
};

pub(crate) fn note(db: &Db, record: i64, offer: i64, change: &Change) -> Result<()> {
    db.queue("INSERT INTO taken VALUES ..", (record, offer, change))
}

pub(crate) fn move_base(db: &Db, step: &Change, base: Option<Entry>) -> Result<Option<Entry>> {
    Ok(if base == step.before { step.after } else { merge(db, step, base)?.entry })
}

/// What these records did to bases, newest first: each record, an offer, the move, and what is offered now.
fn moves(db: &Db, newest_first: &[i64]) -> Result<Vec<(i64, i64, Change, Change)>> {
    let moves = "SELECT accept, offer, taken.path, taken.before, taken.after, taken.path,
                        iif(record IS NULL, taken.after, changes.before), iif(record IS NULL, taken.after, changes.after)
                 FROM taken LEFT JOIN changes ON record = offer AND changes.path = taken.path
                 WHERE accept IN (VALUES ..) AND taken.before IS NOT taken.after
                 ORDER BY accept DESC, taken.rowid DESC";
    db.rows_for(moves, newest_first)
}

/// Moves the bases as the accept has noted.
pub(crate) fn advance(db: &Db, accept: i64) -> Result<()> {
    for (_, offer, step, offered) in moves(db, &[accept])? {
        records::set_change(db, offer, &Change { before: move_base(db, &step, offered.before)?, ..offered })?;
    }
    Ok(())
}

/// Takes back what the parts did to bases, and notes that as the work of `undo`.
pub(crate) fn reverse(db: &Db, undo: i64, parts: &Parts) -> Result<()> {
    let mut bases = BTreeMap::<(i64, PathBuf), (Change, Option<Entry>)>::new();
    for (record, offer, step, offered) in moves(db, &Vec::from_iter(parts.keys().rev().copied()))? {
        if parts[&record].contains(&step.path) {
            let (_, base) = bases.entry((offer, step.path.clone())).or_insert((offered.clone(), offered.before));
            *base = move_base(db, &step.reversed(), *base)?;
        }
    }
    bases.retain(|_, (offered, base)| offered.before != *base);
    for ((offer, _), (offered, base)) in &bases {
        records::set_change(db, *offer, &Change { before: *base, ..offered.clone() })?;
    }
    bases
        .into_iter()
        .try_for_each(|((offer, _), (offered, base))| note(db, undo, offer, &Change { after: base, ..offered }))
}

/// Moves bases forward for the accepts in effect whose lines `undo` has written. They may be offered, since a task can be
/// accepted twice, and undoing one of those accepts moves its base back.
pub(crate) fn follow_lines(db: &Db, undo: i64, root: &Path, writes: &[Change]) -> Result<()> {
    let (effects, renames) = (Effects::load(db)?, records::renames::load(db, root)?);
    let writes = HashMap::<&Path, &Change>::from_iter(writes.iter().map(|write| (write.path.as_path(), write)));
    let names = writes.keys().flat_map(|file| renames.names_of(file)).map(|name| (name, root));
    let accepts =
        "SELECT id, path FROM records CROSS JOIN (VALUES ..) CROSS JOIN changes ON record = id AND path = column1
                   WHERE kind = 'accept' AND root = column2";
    let mut in_effect = BTreeSet::<(i64, PathBuf)>::new();
    for (accept, path) in db.rows_for::<(i64, PathBuf)>(accepts, &Vec::from_iter(names))? {
        in_effect.extend(effects.is_in_effect(accept, &path)?.then_some((accept, path)));
    }
    for accept in BTreeSet::from_iter(in_effect.iter().map(|(accept, _)| *accept)) {
        for (_, offer, step, offered) in moves(db, &[accept])? {
            let Some(write) = writes.get(renames.follow(accept, &step.path)) else { continue };
            if offered.before == offered.after || !in_effect.contains(&(accept, step.path.clone())) {
                continue;
            }
            let base = move_base(db, &step, offered.before)?;
            if base != offered.before && !view::new_lines(db, &step)?.is_disjoint(&view::new_lines(db, write)?) {
                records::set_change(db, offer, &Change { before: base, ..offered.clone() })?;
                note(db, undo, offer, &Change { after: base, ..offered })?;
            }
        }
    }
    Ok(())
}

/// What is accepted of an offer: how all accepts and undos together have moved its base.
pub(crate) fn accepted(db: &Db, offer: i64) -> Result<Vec<Change>> {
    let steps = "SELECT path, before, after FROM taken WHERE offer = ? AND before IS NOT after
                 ORDER BY accept DESC, rowid DESC";
    let mut net = BTreeMap::new();
    for step in db.rows::<Change>(steps, offer)? {
        let whole = net.entry(step.path.clone()).or_insert(Change { before: step.after, ..step.clone() });
        whole.before = move_base(db, &step.reversed(), whole.before)?;
    }
    Ok(net.into_values().filter(|change| change.before != change.after).collect())
}
