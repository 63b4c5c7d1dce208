//! Closing the record of a step, however its changes were found.

use crate::{database::Db, error::Result, files::Folder, records};

const MAX_UNKEPT_NAMED: usize = 5;

/// What a step did.
#[derive(Debug, Default)]
pub struct Changed {
    pub files: Vec<String>,
    /// What cannot be undone, and why.
    pub gap: Option<String>,
}

/// A step that did nothing leaves no record.
pub(super) fn close_step(db: &Db, record: i64, folder: &Folder) -> Result<Changed> {
    let gap = db.row("UPDATE records SET process = NULL WHERE id = ? RETURNING gap", record)?.flatten();
    let changes = records::changes(db, record)?;

    if changes.is_empty() {
        let empty = "DELETE FROM records WHERE id = ?1 AND gap IS NULL
                       AND NOT EXISTS (SELECT 1 FROM generated WHERE record = ?1)";
        db.run(empty, record)?;
    }
    let unkept = changes.iter().filter(|change| change.before.is_some_and(|entry| !entry.kept));
    let unkept = Vec::from_iter(unkept.map(|change| &change.path));
    let unkept = (!unkept.is_empty()).then(|| folder.name_some(unkept.into_iter(), MAX_UNKEPT_NAMED));
    let gap = gap.or(unkept.map(|names| format!("The old contents of {names} could not be kept.")));
    Ok(Changed { files: changes.iter().map(|change| folder.name(&change.path)).collect(), gap })
}
