//! Processes, the sandbox, git and diffs.

pub mod addresses;
pub mod attributes;
pub mod diff;
mod environment;
pub mod files;
pub mod generated;
pub mod git;
#[cfg(target_os = "linux")]
mod linux;
mod login;
pub mod mounts;
pub mod process;
pub mod sandbox;
pub mod secrets;
pub mod system;
pub mod writes;

pub use environment::{Environment, SEARCH_KEY};
