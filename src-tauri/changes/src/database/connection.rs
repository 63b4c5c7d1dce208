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
/// Larger scripts seldom come twice, so they are not kept prepared.
const MAX_CACHED_SIZE: usize = 8;

/// It is `None` only while it is dropped.
pub(super) struct Connection(RefCell<Option<SqliteConnection>>);

/// Statements with their values, to be sent in one call.
#[derive(Default)]
pub(super) struct Script {
    sql: String,
    arguments: SqliteArguments,
    /// The last statement while it still takes rows, and their placeholders.
    repeated: (String, String),
    /// How many statements and rows were added.
    pub size: usize,
}

impl Script {
    pub fn add(&mut self, statement: &str, values: impl ToSql) {
        self.end_rows();
        values.bind(&mut self.arguments);
        self.sql.extend([statement, ";"]);
        self.size += 1;
    }

    /// For a statement that says `VALUES ..` in place of its rows. Rows that follow each other share the statement.
    pub fn add_row(&mut self, statement: &str, row: impl ToSql) {
        if self.repeated.0 != statement {
            self.end_rows();
            self.repeated.0 = statement.into();
        }
        let before = self.arguments.len();
        row.bind(&mut self.arguments);
        self.repeated.1.extend([",(?", &",?".repeat(self.arguments.len() - before - 1), ")"]);
        self.size += 1;
    }

    fn end_rows(&mut self) {
        let (statement, rows) = std::mem::take(&mut self.repeated);
        if let Some(rows) = rows.strip_prefix(',') {
            self.sql.extend([&statement.replace("VALUES ..", &format!("VALUES {rows}")), ";"]);
        }
    }

    pub fn has_values(&self) -> bool {
        self.arguments.len() > 0
    }
}

impl Connection {
    pub fn open(file: &Path, may_create: bool, busy_timeout: Duration) -> Result<Self> {
        let options =
            SqliteConnectOptions::new().filename(file).create_if_missing(may_create).busy_timeout(busy_timeout);
        let options = options.row_buffer_size(ROW_BUFFER).disable_statement_logging();
        Ok(Self(RefCell::new(Some(block_on(options.connect())?))))
    }

    pub fn rows<T: FromSql>(&self, statements: &str) -> Result<Vec<T>> {
        Ok(self.execute(statements, SqliteArguments::default(), false)?.0)
    }

    pub fn run(&self, statements: &str) -> Result<()> {
        self.rows::<()>(statements).map(drop)
    }

    /// Gives the rows that the script yields, and the number that its last statement changed.
    pub fn send<T: FromSql>(&self, mut script: Script) -> Result<(Vec<T>, usize)> {
        let is_full_batch = script.sql.is_empty() && script.size == MAX_BATCH_ROWS;
        script.end_rows();
        self.execute(&script.sql, script.arguments, is_full_batch || script.size <= MAX_CACHED_SIZE)
    }

    fn execute<T: FromSql>(&self, sql: &str, arguments: SqliteArguments, is_cached: bool) -> Result<(Vec<T>, usize)> {
        let mut connection = self.0.borrow_mut();
        let connection = connection.as_mut().ok_or(sqlx::Error::WorkerCrashed)?;
        let query = sqlx::query_with(AssertSqlSafe(sql), arguments).persistent(is_cached);
        let (mut rows, mut changed) = (Vec::new(), 0);
        for result in block_on_stream(connection.fetch_many(query)) {
            match result? {
                Either::Left(done) => changed = done.rows_affected() as usize,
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
