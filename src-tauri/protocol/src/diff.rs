//! Line diffs, computed by the engine and only drawn by clients.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, TS)]
pub struct FileDiff {
    pub path: String,
    pub added: u32,
    pub removed: u32,
    pub hunks: Vec<Hunk>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct Hunk {
    /// Line numbers start at 1.
    pub old_start: u32,
    pub new_start: u32,
    /// Each begins with `+`, `-` or a space, and has no line ending.
    pub lines: Vec<String>,
}
