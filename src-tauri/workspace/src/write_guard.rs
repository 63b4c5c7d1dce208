//! What a guard is told about each change that a command is about to make.

use std::{
    fs::{self, Metadata},
    path::PathBuf,
};

/// A change that a command is about to make.
#[derive(Debug)]
pub struct Write {
    /// As the command sees it, without links.
    pub path: PathBuf,
    /// What is there now.
    pub existing: Option<Metadata>,
    pub act: Act,
    /// The path from which a rename brings it here.
    pub origin: Option<PathBuf>,
    /// The thread that makes it.
    pub thread: u32,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Act {
    /// Makes the file, or changes it under all its names.
    Changes,
    /// Gives the name to something else.
    Replaces,
    /// Gives the name to a folder, which can be read at this path meanwhile.
    Receives(PathBuf),
    Removes,
    /// Renames it, with all that is in it.
    Moves,
}

impl Write {
    pub fn is_by_git(&self) -> bool {
        fs::read(format!("/proc/{}/comm", self.thread)).is_ok_and(|name| name.starts_with(b"git"))
    }
}

/// The command waits while a method runs.
pub trait WriteGuard: Send + Sync {
    /// Whether the change may happen.
    fn allows(&self, write: &Write) -> bool;
    /// From here on, the command may also write unheard. A sealed one cannot.
    fn loses_track(&self) {}
    /// The last of its processes has ended, daemons included.
    fn falls_silent(&self) {}
}
