//! Changing Banyan's own JSON files.

use banyan_protocol::Failure;
use std::{fs::File, path::Path};

/// Keeps other threads and processes from changing `file` until the result is dropped.
pub fn lock(file: &Path) -> Result<File, Failure> {
    File::create(file.with_extension("lock"))
        .and_then(|lock| lock.lock().map(|()| lock))
        .map_err(|error| cannot_write(file, error))
}

pub fn write_json(file: &Path, value: &impl serde::Serialize) -> Result<(), Failure> {
    banyan_workspace::json::write(file, value, "").map_err(|error| cannot_write(file, error))
}

fn cannot_write(file: &Path, error: std::io::Error) -> Failure {
    Failure::new(format!("Cannot write {}: {error}", file.display()))
}
