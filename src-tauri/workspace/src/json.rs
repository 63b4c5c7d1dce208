//! Reading and replacing JSON files. People may also edit them, unless they are records. Blocking.

use crate::files::{Draft, write_private};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::ser::{PrettyFormatter, Serializer};
use std::{
    fs,
    io::{self, ErrorKind, Write},
    path::Path,
};

const BOM: &str = "\u{feff}";
const MAX_MEGABYTES: u64 = 64;

/// A missing or blank file gives the default. A byte order mark is skipped.
pub fn read<T: DeserializeOwned + Default>(path: &Path) -> io::Result<T> {
    Ok(parse(&read_text(path)?)?)
}

/// A missing or blank file is an error of the kind `NotFound`.
pub fn read_existing<T: DeserializeOwned>(path: &Path) -> io::Result<T> {
    read::<Option<T>>(path)?.ok_or_else(|| io::Error::new(ErrorKind::NotFound, "the file is missing or empty"))
}

/// A missing file reads as an empty one.
pub fn read_text(path: &Path) -> io::Result<String> {
    match fs::metadata(path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(String::new()),
        Err(error) => Err(error),
        // Opening a pipe would wait for ever.
        Ok(file) if !file.is_file() => Err(io::Error::other("it is not a regular file")),
        Ok(file) if file.len() > MAX_MEGABYTES << 20 => Err(io::Error::other(format!("it is over {MAX_MEGABYTES} MB"))),
        Ok(_) => fs::read_to_string(path),
    }
}

pub fn parse<T: DeserializeOwned + Default>(text: &str) -> serde_json::Result<T> {
    let text = text.trim_start_matches(BOM);
    if text.trim().is_empty() { Ok(T::default()) } else { serde_json::from_str(text) }
}

/// Replaces the file in one step, keeping its permissions and the BOM, indent and line endings of `previous`.
pub fn write(path: &Path, value: &impl Serialize, previous: &str) -> io::Result<()> {
    let second_line = previous.lines().nth(1).unwrap_or_default();
    let indent = second_line.strip_suffix(second_line.trim_start()).filter(|indent| !indent.is_empty());
    let formatter = PrettyFormatter::with_indent(indent.unwrap_or("  ").as_bytes());
    let mut bytes = Vec::from(if previous.starts_with(BOM) { BOM } else { "" });
    value.serialize(&mut Serializer::with_formatter(&mut bytes, formatter))?;
    let text = String::from_utf8_lossy(&bytes) + "\n";
    let text = if previous.contains("\r\n") { text.replace('\n', "\r\n") } else { text.into_owned() };
    write_private(path, text.as_bytes())
}

/// A file that only Banyan writes, and that may be of any size. `None` if it is missing or damaged.
pub fn read_record<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

/// Replaces such a file in one step, but does not wait for the disk.
pub fn write_record(path: &Path, value: &impl Serialize) -> io::Result<()> {
    let bytes = serde_json::to_vec(value)?;
    Draft::write(path, None, 0o666, |file| file.write_all(&bytes))?.put_in_place()
}
