//! Comparing and merging stored files.

mod interleave;
mod merge;
pub mod view;

pub(crate) use merge::{Merged, Plan, adds_line, merge};
