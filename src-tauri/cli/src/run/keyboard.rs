//! Lines typed on the controlling terminal, which works even when the prompt came through stdin.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, IsTerminal},
    sync::Arc,
};
use tokio::task::{JoinHandle, spawn_blocking};

pub struct Keyboard {
    terminal: Arc<File>,
    /// A read cannot be cancelled, so one that a withdrawn question left behind serves the next.
    reading: Option<JoinHandle<Option<String>>>,
}

impl Keyboard {
    /// `None` when nobody would see a question.
    pub fn open() -> Option<Self> {
        let path = if cfg!(windows) { "CONIN$" } else { "/dev/tty" };
        let terminal = io::stderr().is_terminal().then(|| File::open(path).ok())??;
        Some(Self { terminal: Arc::new(terminal), reading: None })
    }

    /// What was typed before a question was shown must not answer it.
    pub fn discard_typed(&mut self) {
        #[cfg(unix)]
        let _ = rustix::termios::tcflush(&self.terminal, rustix::termios::QueueSelector::IFlush);
        self.reading.take_if(|reading| reading.is_finished());
    }

    /// `None` for Ctrl-D. Cancel-safe.
    pub async fn line(keyboard: &mut Option<Self>) -> Option<String> {
        let Self { terminal, reading } = keyboard.as_mut()?;
        let terminal = terminal.clone();
        let line = reading.get_or_insert_with(|| spawn_blocking(move || read_line(&terminal))).await;
        *reading = None;
        line.ok()?
    }
}

/// A terminal hands over one line at a time, so the buffer takes nothing beyond it.
fn read_line(terminal: &File) -> Option<String> {
    let line = BufReader::new(terminal).split(b'\n').next()?.ok()?;
    Some(String::from_utf8_lossy(&line).into_owned())
}
