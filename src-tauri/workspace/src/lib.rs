//! Processes, the sandbox, git and diffs.

pub mod diff;
mod environment;
pub mod files;
pub mod git;
mod login;
pub mod process;
pub mod sandbox;
mod secrets;
pub mod system;

pub use environment::{Environment, SEARCH_KEY};
pub use sandbox::{Overlay, Sandbox};
