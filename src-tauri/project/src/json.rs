//! Reading and changing Banyan's own JSON files.

use banyan_protocol::Failure;
use std::{fs::File, path::Path};

/// Keeps other threads and processes from changing `file` until the result is dropped.
pub fn lock(file: &Path) -> Result<File, Failure> {
    File::create(file.with_extension("lock"))
        .and_then(|lock| lock.lock().map(|()| lock))
        .map_err(|error| cannot_write(file, error))
}

/// A missing file gives the default.
pub fn read_json<T: serde::de::DeserializeOwned + Default>(file: &Path) -> Result<T, Failure> {
    banyan_workspace::json::read(file).map_err(|error| Failure::new(format!("Cannot read {}: {error}", file.display())))
}

pub fn write_json(file: &Path, value: &impl serde::Serialize) -> Result<(), Failure> {
    banyan_workspace::json::write(file, value, "").map_err(|error| cannot_write(file, error))
}

fn cannot_write(file: &Path, error: std::io::Error) -> Failure {
    Failure::new(format!("Cannot write {}: {error}", file.display()))
}
