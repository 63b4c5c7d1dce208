//! Snapshots, isolated copies, merges and undo. Every call blocks.
//!
//! A project's state is in its [`Store`], outside the user's repository. Files are compared as raw bytes, by Banyan itself, so
//! git's attributes and configuration have no say, and folders outside git work the same.

mod apply;
mod blobs;
mod commit;
mod content;
mod copy;
mod database;
mod disk;
mod draft;
mod effect;
mod emptied;
mod entry;
mod error;
mod folder;
mod git;
mod interleave;
mod merge;
mod moves;
mod offer;
mod parallel;
mod parcel;
mod patch;
mod prune;
mod raw_path;
mod recording;
mod records;
mod scope;
mod step;
mod store;
mod stores;
mod sweep;
#[cfg(test)]
mod tests;
mod trash;
mod tree;
mod turn_back;
mod undo;
mod view;
mod walk;
mod worktree;

pub use copy::Owner;
pub use disk::{folder_size, is_older};
pub use error::{Error, Result};
pub use folder::Folder;
pub use offer::Review;
pub use parcel::{Depot, Parcel};
pub use recording::{Recording, SETTLE_DELAY};
pub use records::Author;
pub use scope::{Outcome, RecordedStep, Scope};
pub use step::{Changed, Denials, Step};
pub use store::Store;
pub use stores::Stores;
pub use turn_back::{Moment, StartingPoint};
pub use worktree::{Worktree, WorktreeRequest};
