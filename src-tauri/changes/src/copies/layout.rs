//! What is remembered of a copy's finished folder.

use super::repository::Repository;
use crate::{
    data_folder::LAYOUT,
    database::Db,
    error::{At, Result, refuse},
};
use banyan_protocol::RunId;
use banyan_workspace::json::write_record;
use serde::{Deserialize, Serialize};
use std::{
    path::{Path, PathBuf},
    time::SystemTime,
};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Layout {
    pub repositories: Vec<Repository>,
    /// How the copy differs from the checkout.
    #[serde(default)]
    pub notes: Vec<String>,
    /// What git said of the checkout when the copy was made.
    #[serde(default)]
    pub git_status: Option<String>,
    /// Those of the commits behind the changes that the folder began with.
    #[serde(default)]
    pub earlier_messages: String,
    /// For a plain folder. A file that has not changed since then came from the checkout.
    #[serde(default)]
    pub filled_at: Option<SystemTime>,
    /// Its files name its own path, so it must never be put at the project's.
    #[serde(default)]
    pub(super) is_mended: bool,
    /// In a copy that an earlier version made, the dependency folders that are only links to the user's.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) overlaid: Vec<PathBuf>,
}

impl Layout {
    /// From a copy's row. `None` while it has no finished folder.
    pub fn parse(json: &Option<String>) -> Option<Self> {
        serde_json::from_str(json.as_ref()?).ok()
    }
}

/// Marks the copy as finished. Its home gets the layout too, in case the database is lost.
pub(super) fn save(db: &Db, root: &Path, layout: &Layout) -> Result<()> {
    let json = serde_json::to_string(layout).or_else(|error| refuse(error.to_string()))?;
    let save = "UPDATE copies SET layout = ?1 WHERE root = ?2 AND layout IS NOT ?1";
    match root.ancestors().nth(2).filter(|home| home.is_dir()) {
        Some(home) if db.count(save, (json, root))? > 0 => write_record(&home.join(LAYOUT), layout).at(home),
        _ => Ok(()),
    }
}

/// For a copy whose folder goes. What it lacked stays as the gap of its offer, which may be reviewed again.
pub(super) fn forget(db: &Db, run: &RunId) -> Result<()> {
    let keep_notes = "UPDATE records SET gap = layout ->> '$.notes' FROM copies
                      WHERE copies.run = ? AND id = offer AND layout IS NOT NULL AND NOT afresh";
    db.run(keep_notes, run)?;
    db.run("UPDATE copies SET layout = NULL, afresh = 0 WHERE run = ?", run)
}

/// How the copy differs from the checkout, or did when it had a folder.
pub(crate) fn notes(db: &Db, run: &RunId) -> Result<Vec<String>> {
    let notes = "SELECT value FROM copies JOIN records ON records.id = offer,
                 json_each(coalesce(layout ->> '$.notes', gap)) WHERE copies.run = ?";
    db.rows(notes, run)
}
