//! The renames that records have made.

use crate::{
    database::Db,
    diff::{Rename, Renames},
    error::Result,
};
use std::path::Path;

pub(crate) fn add(db: &Db, record: i64, old: &Path, new: &Path) -> Result<()> {
    db.queue("INSERT INTO renames VALUES ..", (record, old, new))
}

pub(crate) fn load(db: &Db, root: &Path) -> Result<Renames> {
    let all = "SELECT record, old, new FROM renames JOIN records ON id = record WHERE root = ?
               ORDER BY record, renames.rowid";
    Ok(db.rows(all, root)?.into_iter().map(|(record, old, new)| Rename { record, old, new }).collect())
}
