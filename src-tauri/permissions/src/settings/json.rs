//! Reading and replacing JSON files that people also edit.

use crate::Error;
use banyan_workspace::files::write_private;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::ser::{PrettyFormatter, Serializer};
use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;

const BOM: &str = "\u{feff}";
const MAX_MEGABYTES: u64 = 64;

/// A missing file reads as an empty one.
pub fn read_text(path: &Path) -> Result<String, Error> {
    match fs::metadata(path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(String::new()),
        Err(error) => Err(Error::file(path, error)),
        Ok(file) if !file.is_file() => Err(Error::file(path, "it is not a regular file")),
        Ok(file) if file.len() > MAX_MEGABYTES << 20 => {
            Err(Error::file(path, format!("it is over {MAX_MEGABYTES} MB")))
        }
        Ok(_) => fs::read_to_string(path).map_err(|error| Error::file(path, error)),
    }
}

pub fn parse<T: DeserializeOwned + Default>(path: &Path, text: &str) -> Result<T, Error> {
    let text = text.trim_start_matches(BOM);
    if text.trim().is_empty() {
        return Ok(T::default());
    }
    serde_json::from_str(text).map_err(|error| Error::file(path, error))
}

pub fn read<T: DeserializeOwned + Default>(path: &Path) -> Result<T, Error> {
    parse(path, &read_text(path)?)
}

/// Replaces the file in one step, keeping its permissions and the BOM, indent and line endings of `previous`.
pub fn write(path: &Path, value: &impl Serialize, previous: &str) -> Result<(), Error> {
    let replace = || -> io::Result<()> {
        let second_line = previous.lines().nth(1).unwrap_or_default();
        let indent = second_line.strip_suffix(second_line.trim_start()).filter(|indent| !indent.is_empty());
        let formatter = PrettyFormatter::with_indent(indent.unwrap_or("  ").as_bytes());
        let mut bytes = Vec::from(if previous.starts_with(BOM) { BOM } else { "" });
        value.serialize(&mut Serializer::with_formatter(&mut bytes, formatter))?;
        let text = String::from_utf8_lossy(&bytes) + "\n";
        let text = if previous.contains("\r\n") { text.replace('\n', "\r\n") } else { text.into_owned() };
        write_private(path, text.as_bytes())
    };
    replace().map_err(|error| Error::file(path, error))
}
