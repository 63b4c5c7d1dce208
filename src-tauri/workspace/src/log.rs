//! The log file that all of Banyan's processes share, and the warnings that the user must see.
//!
//! `tracing::warn!` writes a line to the file. [`alert`] also reaches the window or the terminal. Other crates' events
//! are dropped, since they can quote requests.

use crate::{secrets, system};
use banyan_protocol::Text;
use parking_lot::Mutex;
use std::{
    collections::BTreeSet,
    fs,
    io::{self, Write},
    panic,
    path::{Path, PathBuf},
    sync::Arc,
};
use tokio::sync::Notify;
use tracing::Level;
use tracing_subscriber::{filter::Targets, fmt, layer::SubscriberExt};

/// The name of the log in Banyan's data folder.
pub const FILE: &str = "banyan.log";
const OLDER_FILE: &str = "banyan.log.1";
const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_LINE_BYTES: usize = 4000;

/// Each warning is shown once in a process's life.
static SHOWN: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
static WAITING: Mutex<Vec<Text>> = Mutex::new(Vec::new());
static ARRIVED: Notify = Notify::const_new();

/// Logs Banyan's warnings and panics from now on. Nothing is opened, and `folder` is not called, before the first one.
pub fn install(folder: impl Fn() -> Option<PathBuf> + Send + Sync + 'static) {
    let to_file = Sink(move |line: String| {
        // There is nowhere to report that the log cannot be written.
        let _ = folder().map(|folder| append(&folder, &line));
    });
    let subscriber = tracing_subscriber::registry()
        .with(Targets::new().with_target("banyan", Level::WARN))
        .with(fmt::layer().with_writer(Arc::new(to_file)));
    if tracing::subscriber::set_global_default(subscriber).is_ok() {
        let print = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            tracing::warn!("{panic}");
            print(panic);
        }));
    }
}

/// The warnings for the user that have gathered, without waiting for any.
pub fn take_warnings() -> Vec<Text> {
    std::mem::take(&mut *WAITING.lock())
}

/// The same, as soon as there is one. Safe to cancel.
pub async fn next_warnings() -> Vec<Text> {
    loop {
        let warnings = take_warnings();
        if !warnings.is_empty() {
            return warnings;
        }
        ARRIVED.notified().await;
    }
}

/// Logs a whole sentence for the user, and shows it.
pub fn alert(warning: Text) {
    tracing::error!("{}", warning.english);
    let warning = warning.map(&safe_line);
    if SHOWN.lock().insert(warning.english.clone()) {
        WAITING.lock().push(warning);
        ARRIVED.notify_one();
    }
}

fn append(folder: &Path, line: &str) -> io::Result<()> {
    let path = folder.join(FILE);
    // Windows locks only a file that is also open for reading.
    let mut file = system::private_file().read(true).append(true).create(true).open(&path)?;
    file.write_all(format!("{line} (process {})\n", std::process::id()).as_bytes())?;
    // Another process may have moved this file away already, so the size is taken again, by name, under the lock.
    if file.metadata()?.len() > MAX_FILE_BYTES && file.try_lock().is_ok() && path.metadata()?.len() > MAX_FILE_BYTES {
        fs::rename(&path, folder.join(OLDER_FILE))?;
    }
    Ok(())
}

fn safe_line(text: &str) -> String {
    let mut line = secrets::redact(text.trim()).replace(char::is_control, " ");
    line.truncate(line.floor_char_boundary(MAX_LINE_BYTES));
    line
}

/// Hands on each event as one line without secrets. A formatting layer writes an event in one call.
struct Sink<F>(F);

impl<F: Fn(String)> Write for &Sink<F> {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        self.0(safe_line(&String::from_utf8_lossy(event)));
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
