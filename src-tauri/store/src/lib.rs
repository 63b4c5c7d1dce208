//! The journal in SQLite: one writer that commits in batches, and readers beside it.

pub mod index;
mod lock;
mod read;
mod schema;
mod write;

pub use lock::DriverLock;
pub use read::CommandState;
pub use write::{Batch, Pause};

use banyan_protocol::texts;
use banyan_workspace::log;
use sqlx::{SqlitePool, sqlite::SqlitePoolOptions};
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{} was written by a newer Banyan and was left untouched. Update Banyan to open it.", .0.display())]
    Newer(PathBuf),
    #[error("{} is damaged or is not Banyan's journal ({cause}). It was left untouched: restore it from a backup, or move it away to start afresh.", path.display())]
    Damaged { path: PathBuf, cause: String },
    #[error("{} needs an upgrade, which cannot run while another Banyan has it open. Quit the other one.", .0.display())]
    InUse(PathBuf),
    #[error("{} cannot be written, because its disk is full. Free some room, or run `banyan tasks prune --days 0`.", .0.display())]
    Full(PathBuf),
    #[error(
        "The journal refused a write ({0}), which is a bug in Banyan. Restart it to go on from the last stored step."
    )]
    Refused(String),
    #[error("Cannot use {}: {cause}", path.display())]
    File { path: PathBuf, cause: std::io::Error },
    #[error("The search index {} cannot be used: {cause}. It can be deleted, and is then built anew.", path.display())]
    Index { path: PathBuf, cause: sqlx::Error },
    #[error("The journal cannot be read: {0}")]
    Sql(#[from] sqlx::Error),
    #[error("The journal holds a record that cannot be read: {0}")]
    Record(#[from] serde_json::Error),
}

/// A reader's thread that may not run ahead is woken for every row. Rows can be large, so this also bounds memory.
const ROWS_AHEAD: usize = 128;

pub type Result<T> = std::result::Result<T, Error>;

pub struct Store {
    folder: PathBuf,
    readers: SqlitePool,
    writer: write::Writer,
    index: index::Index,
    /// Held shared, so that an upgrade can tell whether it is alone.
    _presence: std::fs::File,
}

impl Store {
    /// `on_pause` is called when writes start to fail, and with `None` when they succeed again.
    pub async fn open(folder: &Path, on_pause: impl Fn(Option<Pause>) + Send + 'static) -> Result<Self> {
        let (connection, presence) = schema::open(folder, schema::MIGRATIONS).await?;
        // Without time-outs the pool needs no timer, so an idle app never wakes.
        let readers = SqlitePoolOptions::new()
            .max_connections(3)
            .test_before_acquire(false)
            .idle_timeout(None)
            .max_lifetime(None)
            .connect_lazy_with(schema::options(folder).pragma("query_only", "on").row_buffer_size(ROWS_AHEAD));
        let writer = write::Writer::start(connection, folder.to_owned(), Box::new(on_pause));
        Ok(Self { folder: folder.to_owned(), readers, writer, index: index::Index::default(), _presence: presence })
    }
}

fn report_remains(error: &impl std::fmt::Display) {
    log::alert(texts::text_remains(error));
}
