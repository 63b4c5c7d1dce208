//! What a plain copy began with. This is kept beside the copy, so that its work can be found without the database.

use crate::{
    database::Db,
    error::{At, Result},
    files::Entry,
    records::{self, offers::CopyRow},
};
use banyan_workspace::json;
use serde::{Deserialize, Serialize};
use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

const FILE: &str = "start.json";

#[derive(Serialize, Deserialize)]
struct Start {
    #[serde(with = "crate::files::raw_path::list")]
    paths: Vec<PathBuf>,
    fingerprints: Vec<String>,
}

pub(super) fn fingerprint(entry: Entry) -> String {
    format!("{} {:o}", &blake3::Hash::from(entry.hash).to_hex()[..32], entry.mode)
}

/// Does nothing if the copy has that record already.
pub(super) fn save(db: &Db, home: &Path, copy: &CopyRow) -> Result<()> {
    if home.join(FILE).exists() {
        return Ok(());
    }
    let index = "SELECT path, nullif(entry, x'') FROM files JOIN trees ON id = tree WHERE root = ?";
    let mut files = BTreeMap::<PathBuf, Option<Entry>>::from_iter(db.rows(index, &copy.root)?);
    if !copy.afresh {
        files.extend(records::changes(db, copy.offer)?.into_iter().map(|change| (change.path, change.before)));
    }
    let (paths, fingerprints) = files.into_iter().filter_map(|(path, entry)| Some((path, fingerprint(entry?)))).unzip();
    json::write_record(&home.join(FILE), &Start { paths, fingerprints }).at(home)
}

/// The fingerprint of each file. `None` for a copy of version 0.1.0 that has not been worked in since.
pub(super) fn load(home: &Path) -> Option<BTreeMap<PathBuf, String>> {
    let Start { paths, fingerprints } = json::read_record(&home.join(FILE))?;
    Some(paths.into_iter().zip(fingerprints).collect())
}
