//! A file that is being edited. Editors see plain text; its byte-order mark and line endings are put back here.

use crate::{Refusal, disk};
use encoding_rs::WINDOWS_1252;
use similar::{Algorithm, DiffOp, DiffableStr, capture_diff_slices_deadline};
use std::{
    path::Path,
    time::{Duration, Instant},
};

const BYTE_ORDER_MARK: &str = "\u{feff}";
/// After this, lines that have not been matched yet count as new and get the usual ending.
const DIFF_TIMEOUT: Duration = Duration::from_millis(500);

pub struct SourceFile {
    bytes: Vec<u8>,
    decoded: String,
    is_latin1: bool,
}

impl SourceFile {
    pub fn read(path: &Path) -> Result<Self, Refusal> {
        Self::new(disk::read_bytes(path)?)
    }

    pub fn new(bytes: Vec<u8>) -> Result<Self, Refusal> {
        if bytes.len() > disk::MAX_FILE_BYTES {
            return Err(disk::too_large());
        }
        let (decoded, is_latin1) = match disk::decode(&bytes) {
            Ok(decoded) => (decoded, false),
            Err(refusal) if bytes.contains(&0) => return Err(refusal),
            Err(_) => (WINDOWS_1252.decode(&bytes).0.into_owned(), true),
        };
        Ok(Self { bytes, decoded, is_latin1 })
    }

    /// Its encoding is a guess, so it does not load until the user has seen the text and saved it as UTF-8.
    pub fn is_latin1(&self) -> bool {
        self.is_latin1
    }

    /// With line feeds only.
    pub fn text(&self) -> String {
        disk::with_line_feeds(self.decoded.clone())
    }

    /// The file's bytes once it holds `text`. Lines that stay keep their endings, and new ones get the commonest.
    pub fn bytes_for(&self, text: &str) -> Vec<u8> {
        if text == self.text() && !self.is_latin1 {
            return self.bytes.clone();
        }
        let ((old_lines, old_endings), (lines, mut endings)) = (split(&self.decoded), split(text));
        let count = |ending: &&str| old_endings.iter().filter(|other| *other == ending).count();
        let usual = ["\r", "\r\n", "\n"].into_iter().max_by_key(count).unwrap_or("\n");
        endings.iter_mut().filter(|ending| !ending.is_empty()).for_each(|ending| *ending = usual);
        let deadline = Some(Instant::now() + DIFF_TIMEOUT);
        for operation in capture_diff_slices_deadline(Algorithm::Myers, &old_lines, &lines, deadline) {
            let DiffOp::Equal { old_index, new_index, len } = operation else { continue };
            for (ending, old) in endings[new_index..][..len].iter_mut().zip(&old_endings[old_index..]) {
                if !ending.is_empty() && !old.is_empty() {
                    *ending = old;
                }
            }
        }
        let mark = self.bytes.starts_with(BYTE_ORDER_MARK.as_bytes()).then_some(BYTE_ORDER_MARK);
        let parts = lines.into_iter().zip(endings).flat_map(<[&str; 2]>::from);
        mark.into_iter().chain(parts).collect::<String>().into_bytes()
    }
}

/// Lines, and the ending of each.
fn split(text: &str) -> (Vec<&str>, Vec<&str>) {
    text.tokenize_lines().into_iter().map(|line| line.split_at(line.trim_end_matches(['\r', '\n']).len())).unzip()
}
