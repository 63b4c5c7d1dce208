//! Blocking calls on sqlx's SQLite connection. Each one crosses to the driver's thread and back.

use super::values::{FromSql, Row, ToSql};
use crate::error::Result;
use futures_executor::{block_on, block_on_stream};
use sqlx::{
    Arguments, AssertSqlSafe, ConnectOptions, Connection as _, Either, Executor, SqliteConnection,
    sqlite::{SqliteArguments, SqliteConnectOptions},
};
use std::{cell::RefCell, path::Path, time::Duration};

/// The driver may read this many rows ahead, so that the two threads seldom wait for each other.
const ROW_BUFFER: usize = 4096;
pub(super) const MAX_BATCH_ROWS: usize = 256;

/// It is `None` only while it is dropped.
pub(super) struct Connection(RefCell<Option<SqliteConnection>>);

/// The values of many rows, for a statement that says `VALUES ..` in their place.
#[derive(Clone, Default)]
pub(super) struct Batch {
    pub rows: usize,
    arguments: SqliteArguments,
}

impl Batch {
    pub fn add(&mut self, row: impl ToSql) {
        row.bind(&mut self.arguments);
        self.rows += 1;
    }
}

impl Connection {
    pub fn open(file: &Path, may_create: bool, busy_timeout: Duration) -> Result<Self> {
        let options =
            SqliteConnectOptions::new().filename(file).create_if_missing(may_create).busy_timeout(busy_timeout);
        let options = options.row_buffer_size(ROW_BUFFER).disable_statement_logging();
        Ok(Self(RefCell::new(Some(block_on(options.connect())?))))
    }

    /// Gives the rows that the statement yields, and the number that it changed.
    pub fn query<T: FromSql>(&self, statement: &str, values: impl ToSql) -> Result<(Vec<T>, usize)> {
        let mut arguments = SqliteArguments::default();
        values.bind(&mut arguments);
        self.execute(statement, arguments, true)
    }

    pub fn query_batch<T: FromSql>(&self, statement: &str, Batch { rows, arguments }: Batch) -> Result<Vec<T>> {
        if rows == 0 {
            return Ok(Vec::new());
        }
        let row = format!("({})", vec!["?"; arguments.len() / rows].join(","));
        let statement = statement.replace("VALUES ..", &format!("VALUES {}", vec![row.as_str(); rows].join(",")));
        Ok(self.execute(&statement, arguments, rows == 1 || rows == MAX_BATCH_ROWS)?.0)
    }

    /// Runs any number of statements, which are not kept prepared.
    pub fn script(&self, statements: &str) -> Result<()> {
        self.execute::<()>(statements, SqliteArguments::default(), false).map(drop)
    }

    fn execute<T: FromSql>(&self, sql: &str, arguments: SqliteArguments, is_cached: bool) -> Result<(Vec<T>, usize)> {
        let mut connection = self.0.borrow_mut();
        let connection = connection.as_mut().ok_or(sqlx::Error::WorkerCrashed)?;
        let query = sqlx::query_with(AssertSqlSafe(sql), arguments).persistent(is_cached);
        let (mut rows, mut changed) = (Vec::new(), 0);
        for result in block_on_stream(connection.fetch_many(query)) {
            match result? {
                Either::Left(done) => changed += done.rows_affected() as usize,
                Either::Right(row) => rows.push(Row::new(&row).read()?),
            }
        }
        Ok((rows, changed))
    }
}

/// The driver would close the file at some later time, and hold its locks until then.
impl Drop for Connection {
    fn drop(&mut self) {
        let _ = self.0.take().map(|connection| block_on(connection.close()));
    }
}
