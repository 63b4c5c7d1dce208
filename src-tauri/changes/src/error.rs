use std::{
    io,
    path::{Path, PathBuf},
};

const SQLITE_BUSY: i32 = 5;
const SQLITE_CORRUPT: i32 = 11;
const SQLITE_FULL: i32 = 13;
const SQLITE_NOTADB: i32 = 26;
const SQLITE_IOERR_SHMSIZE: i32 = 4874;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}: {source}", path.display())]
    File { path: PathBuf, source: io::Error },
    #[error("the snapshot store failed: {0}")]
    Database(sqlx::Error),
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

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        match error.as_database_error().map(|error| error.message()).zip(sqlite_code(&error)) {
            Some((_, SQLITE_FULL | SQLITE_IOERR_SHMSIZE)) => Self::Full,
            Some((message, code)) if matches!(code & 0xFF, SQLITE_CORRUPT | SQLITE_NOTADB) => {
                Self::Damaged(message.into())
            }
            _ => Self::Database(error),
        }
    }
}

impl Error {
    /// Whether another process holds the database.
    pub(crate) fn is_busy(&self) -> bool {
        matches!(self, Self::Database(error) if sqlite_code(error).is_some_and(|code| code & 0xFF == SQLITE_BUSY))
    }
}

/// The extended code, whose lowest byte is the primary one.
fn sqlite_code(error: &sqlx::Error) -> Option<i32> {
    error.as_database_error()?.code()?.parse().ok()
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
