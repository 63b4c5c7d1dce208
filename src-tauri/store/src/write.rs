//! The one writer. Batches are stored in the order in which they were handed in, each whole or not at all.

use crate::{
    Error, Store, report_remains,
    schema::{add_indexes, diagnose, is_transient},
};
use banyan_protocol::{CommandId, Event, EventKind, Failure, RunSummary, SessionCommand, SessionId, SessionSummary};
use serde::Serialize;
use sqlx::{Executor, SqlSafeStr, SqliteConnection};
use std::{
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};
use tokio::sync::{mpsc, oneshot, watch};

const RETRY_AFTER: Duration = Duration::from_millis(500);
/// Writing a larger journal anew would hold up all work for too long.
const MAX_REWRITTEN_BYTES: i64 = 256 << 20;
const MAX_BATCHES_PER_COMMIT: usize = 256;

/// Every table's rows travel as one JSON array, so any commit is a single prepared round trip to SQLite's thread.
/// A row begins with the place of its record in `$5`, which saves SQLite from parsing the records and writing them anew.
const APPEND: &str = "
    BEGIN IMMEDIATE;
    INSERT INTO events (session, seq, run, at, kind, body)
        SELECT value ->> 2, value ->> 3, value ->> 4, value ->> 5, value ->> 6,
            CAST(substr($5, value ->> 0, value ->> 1) AS TEXT) FROM json_each($1);
    INSERT INTO runs (id, session, agent, attention, summary)
        SELECT value ->> 2, value ->> 3, value ->> 4, value ->> 5,
            CAST(substr($5, value ->> 0, value ->> 1) AS TEXT) FROM json_each($2) WHERE true
        ON CONFLICT (id) DO UPDATE SET attention = excluded.attention, summary = excluded.summary;
    INSERT OR REPLACE INTO sessions (id, project, state, updated_at, summary)
        -- The column only orders sessions, so it grows with each use even when the clock was set back.
        SELECT value ->> 2, value ->> 3, value ->> 4, coalesce(
            (SELECT updated_at FROM sessions WHERE id = value ->> 2 AND summary ->> 'updated_at' = value ->> 5),
            (SELECT max(max(updated_at) + 1, value ->> 5) FROM sessions WHERE project = value ->> 3),
            value ->> 5
        ), CAST(substr($5, value ->> 0, value ->> 1) AS TEXT) FROM json_each($3);
    INSERT INTO commands (id, session, body, failure)
        SELECT value ->> 2, value ->> 3, nullif(CAST(substr($5, value ->> 0, value ->> 1) AS TEXT), 'null'), value ->> 4
            FROM json_each($4) WHERE true
        ON CONFLICT (id) DO UPDATE SET body = NULL, failure = excluded.failure WHERE excluded.body IS NULL;
    COMMIT;";

const DELETE: &str = "
    BEGIN IMMEDIATE;
    DELETE FROM events WHERE session = ?1;
    DELETE FROM runs WHERE session = ?1;
    DELETE FROM commands WHERE session = ?1;
    DELETE FROM sessions WHERE id = ?1;
    COMMIT;";

/// What one transaction adds. Records are encoded as they come in, so the caller keeps its own.
#[derive(Default)]
pub struct Batch {
    events: Vec<Row>,
    runs: Vec<Row>,
    sessions: Vec<Row>,
    commands: Vec<Row>,
    /// Survive a power cut too. This costs a sync, so it is for what precedes a side effect.
    pub durable: bool,
}

impl Batch {
    pub fn event(&mut self, event: &Event) {
        let kind = EventKind::from(&event.body);
        self.events.push(Row::new((&event.session, event.seq, &event.run, event.at, kind), &event.body));
    }

    pub fn run(&mut self, run: &RunSummary) {
        self.runs.push(Row::new((&run.id, &run.session, &run.identity.agent, run.needs_attention), run));
    }

    pub fn session(&mut self, session: &SessionSummary) {
        self.sessions.push(Row::new((&session.id, &session.project, session.state, session.updated_at), session));
    }

    /// Leaves a command for the process that drives the session.
    pub fn queue_command(&mut self, id: &CommandId, session: &SessionId, command: &SessionCommand) {
        self.commands.push(Row::new((id, session, ()), command));
    }

    pub fn command_taken(&mut self, id: &CommandId, session: &SessionId, failure: Option<&Failure>) {
        self.commands.push(Row::new((id, session, failure), ()));
    }

    fn tables(&self) -> [&[Row]; 4] {
        [&self.events, &self.runs, &self.sessions, &self.commands]
    }
}

/// Both parts are JSON.
struct Row {
    /// An array of the columns that queries need.
    columns: String,
    record: String,
}

impl Row {
    fn new(columns: impl Serialize, record: impl Serialize) -> Self {
        let [columns, record] = [serde_json::to_string(&columns), serde_json::to_string(&record)]
            .map(|json| json.expect("protocol types have only string keys"));
        Self { columns, record }
    }
}

enum Work {
    Append(Batch),
    Delete(SessionId),
}

impl Work {
    fn is_empty(&self) -> bool {
        matches!(self, Self::Append(batch) if batch.tables().iter().all(|rows| rows.is_empty()))
    }
}

struct Job {
    work: Work,
    stored: Box<dyn FnOnce() + Send + Sync>,
}

pub(crate) struct Writer {
    jobs: mpsc::UnboundedSender<Job>,
    unstored: Arc<AtomicUsize>,
    unusable: watch::Receiver<Option<String>>,
}

/// Why the journal cannot be written.
#[derive(Debug)]
pub struct Pause {
    pub cause: String,
    /// Nothing is tried again: the journal is damaged, or refuses what it was given.
    pub is_damaged: bool,
}

type OnPause = Box<dyn Fn(Option<Pause>) + Send>;

impl Writer {
    pub(crate) fn start(connection: SqliteConnection, folder: PathBuf, on_pause: OnPause) -> Self {
        let (jobs, queue) = mpsc::unbounded_channel();
        let unstored = Arc::new(AtomicUsize::new(0));
        let (verdict, unusable) = watch::channel(None);
        tokio::spawn(write_until_closed(connection, folder, queue, unstored.clone(), on_pause, verdict));
        Self { jobs, unstored, unusable }
    }

    fn submit(&self, work: Work, stored: impl FnOnce() + Send + Sync + 'static) {
        self.unstored.fetch_add(1, Ordering::SeqCst);
        // Fails only while the runtime shuts down.
        let _ = self.jobs.send(Job { work, stored: Box::new(stored) });
    }
}

impl Store {
    /// Calls `stored` once the batch is in the journal. A write that may yet succeed, as on a full disk, is tried
    /// again, which holds back everything that waits for it. After any other failure nothing more is written.
    pub fn append(&self, batch: Batch, stored: impl FnOnce() + Send + Sync + 'static) {
        self.writer.submit(Work::Append(batch), stored);
    }

    /// Resolves with the cause once the journal cannot be written any more, or has no room for this process's first write.
    pub async fn unusable(&self) -> String {
        let cause = self.writer.unusable.clone().wait_for(Option::is_some).await.ok().and_then(|cause| cause.clone());
        match cause {
            Some(cause) => cause,
            None => std::future::pending().await,
        }
    }

    /// Afterwards its text is in none of the files.
    pub async fn delete(&self, session: &SessionId) {
        self.writer.submit(Work::Delete(session.clone()), || ());
        self.flush().await;
        self.prune_index().await;
    }

    /// Waits until all that was handed in so far is stored.
    pub async fn flush(&self) {
        if self.writer.unstored.load(Ordering::SeqCst) > 0 {
            let (done, wait) = oneshot::channel();
            self.append(Batch::default(), move || done.send(()).unwrap_or(()));
            let _ = wait.await;
        }
    }
}

async fn write_until_closed(
    mut connection: SqliteConnection,
    folder: PathBuf,
    mut queue: mpsc::UnboundedReceiver<Job>,
    unstored: Arc<AtomicUsize>,
    on_pause: OnPause,
    unusable: watch::Sender<Option<String>>,
) {
    add_indexes(&mut connection).await;
    // Nothing waits for this yet, as it would in the first commit, which reports any failure.
    let _ = connection.prepare(APPEND.into_sql_str()).await;
    let (mut jobs, mut has_written) = (Vec::new(), false);
    while queue.recv_many(&mut jobs, MAX_BATCHES_PER_COMMIT).await > 0 {
        let (mut paused, writes) = (false, jobs.iter().any(|job: &Job| !job.work.is_empty()));
        while let Err(error) = commit(&mut connection, &mut jobs).await {
            // SQLite has already rolled back after some errors, and then refuses to do it again.
            let _ = sqlx::raw_sql("ROLLBACK").execute(&mut connection).await;
            let brief = error.as_database_error().map_or_else(|| error.to_string(), |error| error.message().into());
            let is_damaged = !is_transient(&error);
            let error = match diagnose(error.into(), &folder) {
                Error::Sql(_) if is_damaged => Error::Refused(brief.clone()),
                error => error,
            };
            if !paused || is_damaged {
                tracing::warn!("cannot write the journal: {brief}");
            }
            if is_damaged || matches!(error, Error::Full(_)) && !has_written {
                unusable.send_replace(Some(error.to_string()));
            }
            if is_damaged {
                on_pause(Some(Pause { cause: error.to_string(), is_damaged }));
                // Dropping the jobs would let go on whatever waits for them.
                return std::future::pending().await;
            }
            if !std::mem::replace(&mut paused, true) {
                on_pause(Some(Pause { cause: brief, is_damaged }));
            }
            tokio::time::sleep(RETRY_AFTER).await;
        }
        has_written |= writes;
        if paused {
            unusable.send_replace(None);
            on_pause(None);
        }
        for job in jobs.drain(..) {
            (job.stored)();
            unstored.fetch_sub(1, Ordering::SeqCst);
        }
    }
}

/// Safe to repeat after a failure, since it empties the batches that it has stored.
async fn commit(connection: &mut SqliteConnection, jobs: &mut [Job]) -> sqlx::Result<()> {
    let mut tables = [const { String::new() }; 4];
    let (mut records, mut durable) = (Vec::new(), false);
    for job in &*jobs {
        if let Work::Append(batch) = &job.work {
            durable |= batch.durable;
            for (table, rows) in tables.iter_mut().zip(batch.tables()) {
                for Row { columns, record } in rows {
                    *table += &format!("[{},{},{},", records.len() + 1, record.len(), &columns[1..]);
                    records.extend(record.as_bytes());
                }
            }
        }
    }
    if tables.iter().any(|table| !table.is_empty()) {
        let arrays = tables.map(|rows| format!("[{}]", rows.trim_end_matches(',')));
        let append = arrays.into_iter().fold(sqlx::query(APPEND), |query, array| query.bind(array)).bind(records);
        if durable {
            sqlx::raw_sql("PRAGMA synchronous = FULL").execute(&mut *connection).await?;
        }
        append.execute(&mut *connection).await?;
        for job in jobs.iter_mut().filter(|job| matches!(job.work, Work::Append(_))) {
            job.work = Work::Append(Batch::default());
        }
        if durable {
            sqlx::raw_sql("PRAGMA synchronous = NORMAL").execute(&mut *connection).await?;
        }
    }
    for job in jobs {
        if let Work::Delete(session) = &job.work {
            sqlx::query(DELETE).bind(session.as_str()).execute(&mut *connection).await?;
            let _ = erase_remains(connection).await.inspect_err(report_remains);
        }
    }
    Ok(())
}

/// Deleted rows are overwritten, but the log has older versions of their pages, and 0.1 left some in unused space.
async fn erase_remains(connection: &mut SqliteConnection) -> sqlx::Result<()> {
    let size = sqlx::query_scalar("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size");
    let size: i64 = size.fetch_one(&mut *connection).await?;
    let mut rewritten = Ok(());
    if size <= MAX_REWRITTEN_BYTES {
        rewritten = sqlx::raw_sql("VACUUM").execute(&mut *connection).await.map(drop);
    }
    sqlx::raw_sql("PRAGMA wal_checkpoint(TRUNCATE)").execute(connection).await.and(rewritten)
}
