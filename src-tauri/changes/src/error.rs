use rusqlite::{ErrorCode, ffi::SQLITE_IOERR_SHMSIZE};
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
    Store(rusqlite::Error),
    #[error("the disk of Banyan's data folder has too little room; free some, or run `banyan tasks prune --days 0`")]
    Full,
    #[error("the project's snapshots were damaged ({0}) and have been set aside; try again")]
    Damaged(String),
    #[error("a file's stored bytes are damaged, and no intact version of it was found")]
    BadContent,
    #[error("git {command} failed: {message}")]
    Git { command: String, message: String },
    #[error("{} holds more than {limit}", root.display())]
    TooLarge { root: PathBuf, limit: &'static str },
    /// The request cannot be met, and nothing was changed.
    #[error("{0}")]
    Refused(String),
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error().map(|error| (error.code, error.extended_code)) {
            Some((ErrorCode::DiskFull, _) | (_, SQLITE_IOERR_SHMSIZE)) => Self::Full,
            Some((ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase, _)) => Self::Damaged(error.to_string()),
            _ => Self::Store(error),
        }
    }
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
