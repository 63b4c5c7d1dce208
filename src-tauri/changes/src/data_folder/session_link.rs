//! The store and the root that a session first used. It keeps them whatever becomes of the repository.

use crate::files::disk::{bytes_of, path_of};
use banyan_protocol::SessionId;
use std::{
    fs,
    path::{Path, PathBuf},
};

const SESSIONS: &str = "sessions";

pub(crate) struct SessionLink {
    /// Relative to the stores' folder. Empty for the one store that all projects had in format 1.
    pub home: PathBuf,
    /// Format 1 kept only the name of the root that a copy was made from.
    pub root: PathBuf,
}

impl SessionLink {
    pub fn file(folder: &Path, session: &SessionId) -> PathBuf {
        folder.join(SESSIONS).join(session.as_str())
    }

    pub fn read(folder: &Path, session: &SessionId) -> Option<Self> {
        let bytes = fs::read(Self::file(folder, session)).ok()?;
        let (home, root) = bytes.split_at(bytes.iter().position(|byte| *byte == 0)?);
        Some(Self { home: path_of(home), root: path_of(&root[1..]) })
    }

    pub fn encode(&self) -> Vec<u8> {
        [bytes_of(&self.home), bytes_of(&self.root)].join(&0)
    }
}
