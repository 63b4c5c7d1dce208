//! How an accept moves the bases of offers, and how an undo moves them back.

use crate::{
    database::Db,
    diff::merge,
    error::Result,
    files::{Change, Entry},
    records,
};
use std::path::Path;

pub(crate) fn move_base(db: &Db, step: &Change, base: Option<Entry>) -> Result<Option<Entry>> {
    Ok(if base == step.before { step.after } else { merge(db, step, base)?.entry })
}

/// Applies, or takes back, what an accept did to the bases of offers in the files that are `meant`.
pub(crate) fn move_offers(db: &Db, accept: i64, forward: bool, meant: impl Fn(&Path) -> bool) -> Result<()> {
    let taken = "SELECT offer, taken.path, taken.before, taken.after,
                        iif(record IS NULL, taken.after, changes.before), iif(record IS NULL, taken.after, changes.after)
                 FROM taken LEFT JOIN changes ON record = offer AND changes.path = taken.path WHERE accept = ?";
    for (offer, taken, base, after) in db.rows::<(i64, Change, _, _)>(taken, accept)? {
        if meant(&taken.path) {
            let step = if forward { taken } else { taken.reversed() };
            records::set_change(db, offer, &Change { before: move_base(db, &step, base)?, after, ..step })?;
        }
    }
    Ok(())
}
