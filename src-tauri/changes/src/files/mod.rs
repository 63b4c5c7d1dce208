//! Files on disk: naming, listing, reading and copying them. Nothing here knows the database.

pub mod disk;
mod duplicate;
mod entry;
mod folder;
mod node;
mod parallel;
pub mod raw_path;
pub mod walk;

pub(crate) use duplicate::{copy_tree, duplicate, imitate_folder};
pub(crate) use entry::{Change, Entry, Hash, SYMLINK};
pub use folder::Folder;
pub(crate) use folder::{COPIES, git_folders};
pub(crate) use node::{Node, NodeChange, folders_around};
pub(crate) use parallel::{BATCH, in_batches, on_many_threads};
