//! Comparing and merging stored files.

mod interleave;
mod merge;
mod plan;
mod renames;
pub mod view;

pub(crate) use merge::{Merged, adds_line, merge, take_out};
pub(crate) use plan::{BLOCKED, Plan, Planned};
pub(crate) use renames::{Rename, Renames};
