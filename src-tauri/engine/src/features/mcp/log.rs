//! The end of what a server wrote to its error stream.

use banyan_protocol::Update;
use banyan_session::Feed;
use parking_lot::Mutex;
use std::{
    collections::VecDeque,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};
use tokio::{io::AsyncReadExt, process::ChildStderr};

const KEPT_BYTES: usize = 32_000;
const LAST_LINES: usize = 12;
const NOTE: &str = "[Banyan] ";

pub(super) struct Log {
    bytes: Mutex<VecDeque<u8>>,
    /// Values that may be keys, each with the name to show in its place.
    secrets: Vec<(String, String)>,
    feed: Arc<Feed>,
    /// A client has read it since the last update, so a chatty server costs nothing while nobody looks.
    is_watched: AtomicBool,
}

impl Log {
    pub fn new(secrets: Vec<(String, String)>, feed: Arc<Feed>) -> Self {
        Self { bytes: Mutex::default(), secrets, feed, is_watched: AtomicBool::new(false) }
    }

    pub async fn follow(self: Arc<Self>, mut errors: ChildStderr) {
        let mut buffer = vec![0; 4096];
        while let Ok(count @ 1..) = errors.read(&mut buffer).await {
            self.push(&buffer[..count]);
        }
    }

    pub fn note(&self, text: &str) {
        let is_mid_line = self.bytes.lock().back().is_some_and(|byte| *byte != b'\n');
        self.push(format!("{}{NOTE}{text}\n", if is_mid_line { "\n" } else { "" }).as_bytes());
    }

    /// For a client, which is then told of the next change.
    pub fn read(&self) -> String {
        self.is_watched.store(true, Ordering::Relaxed);
        self.text()
    }

    /// What the server wrote since Banyan's last note, each line after a line break.
    pub fn last_words(&self) -> String {
        let text = self.text();
        let lines =
            text.lines().rev().take_while(|line| !line.starts_with(NOTE)).filter(|line| !line.trim().is_empty());
        lines.take(LAST_LINES).fold(String::new(), |later, line| format!("\n{}{later}", banyan_tools::clip(line, 300)))
    }

    pub fn redact(&self, text: &str) -> String {
        self.secrets.iter().fold(text.to_owned(), |text, (secret, name)| text.replace(secret, name))
    }

    fn text(&self) -> String {
        self.redact(&String::from_utf8_lossy(self.bytes.lock().make_contiguous()))
    }

    fn push(&self, more: &[u8]) {
        let mut bytes = self.bytes.lock();
        bytes.extend(more);
        let excess = bytes.len().saturating_sub(KEPT_BYTES);
        bytes.drain(..excess);
        if self.is_watched.swap(false, Ordering::Relaxed) {
            self.feed.publish([Update::ServersChanged]);
        }
    }
}
