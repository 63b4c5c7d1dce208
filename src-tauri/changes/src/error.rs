use std::{
    io,
    path::{Path, PathBuf},
};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}: {source}", path.display())]
    File { path: PathBuf, source: io::Error },
    #[error("the snapshot store failed: {0}")]
    Store(#[from] rusqlite::Error),
    #[error("git {command} failed: {message}")]
    Git { command: String, message: String },
    #[error("{} holds more than {limit}", root.display())]
    TooLarge { root: PathBuf, limit: &'static str },
    /// The request cannot be met, and nothing was changed.
    #[error("{0}")]
    Refused(String),
}

pub(crate) fn refuse<T>(message: impl Into<String>) -> Result<T> {
    Err(Error::Refused(message.into()))
}

pub(crate) trait At<T> {
    fn at(self, path: &Path) -> Result<T>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|source| Error::File { path: path.to_owned(), source })
    }
}
