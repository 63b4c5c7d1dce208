//! The unit in which an undo is planned.

use crate::records::Parts;
use std::path::PathBuf;

/// What one record did to one file.
pub(super) struct Part {
    pub record: i64,
    /// The file's latest name.
    pub file: PathBuf,
    /// The names that the record has for it, which are two for a rename.
    pub paths: Vec<PathBuf>,
}

pub(super) fn paths_of(parts: &[Part]) -> Parts {
    let mut paths = Parts::new();
    parts.iter().for_each(|part| paths.entry(part.record).or_default().extend(part.paths.iter().cloned()));
    paths
}
