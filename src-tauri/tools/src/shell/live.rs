//! A running command's output, at a pace that a window can draw.

use crate::output::keep_last;
use parking_lot::Mutex;
use std::{convert::Infallible, mem, time::Duration};
use tokio::sync::Notify;

const PIECE_BYTES: usize = 8 << 10;
const PAUSE: Duration = Duration::from_millis(50);
/// A command that has printed this much is shown at a slower pace.
const SLOW_AFTER_BYTES: usize = 512 << 10;
const SLOW_PAUSE: Duration = Duration::from_secs(1);

pub(super) struct LiveOutput<'a> {
    show: &'a (dyn Fn(&str) + Send + Sync),
    pending: Mutex<Pending>,
    arrived: Notify,
}

#[derive(Default)]
struct Pending {
    bytes: Vec<u8>,
    has_gap: bool,
}

impl<'a> LiveOutput<'a> {
    pub fn new(show: &'a (dyn Fn(&str) + Send + Sync)) -> Self {
        Self { show, pending: Mutex::default(), arrived: Notify::new() }
    }

    pub fn push(&self, bytes: &[u8]) {
        let mut pending = self.pending.lock();
        pending.has_gap |= pending.bytes.len() + bytes.len() > PIECE_BYTES;
        keep_last(&mut pending.bytes, bytes, PIECE_BYTES);
        self.arrived.notify_one();
    }

    pub async fn relay(&self) -> Infallible {
        let mut shown = 0;
        loop {
            self.arrived.notified().await;
            shown += self.flush();
            tokio::time::sleep(if shown < SLOW_AFTER_BYTES { PAUSE } else { SLOW_PAUSE }).await;
        }
    }

    /// Shows what is pending, and says how many bytes that was.
    pub fn flush(&self) -> usize {
        let (bytes, has_gap) = {
            let mut pending = self.pending.lock();
            // The last bytes may be the start of a character.
            let unfinished = pending.bytes.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len());
            let whole = pending.bytes.len() - unfinished;
            (pending.bytes.drain(..whole).collect::<Vec<_>>(), mem::take(&mut pending.has_gap))
        };
        let text = String::from_utf8_lossy(&bytes);
        if has_gap {
            (self.show)(&format!("\n…\n{}", text.trim_start_matches('\u{FFFD}')));
        } else if !text.is_empty() {
            (self.show)(&text);
        }
        bytes.len()
    }
}
