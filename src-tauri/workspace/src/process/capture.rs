//! Runs one program without a shell, for what it prints.

use crate::child::{Channel, Ending, Group, Pipes, supervise};
use std::{io, process::Command, time::Duration};
use tokio_util::sync::CancellationToken;

/// Of a longer stream, the start is dropped.
const MAX_BYTES: usize = 16 << 20;

pub struct Captured {
    /// `None` when its time ran out.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// Dropping the future kills everything that it started.
pub async fn capture(command: Command, stdin: Option<&[u8]>, limit: Duration) -> io::Result<Captured> {
    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    let keep = |channel, bytes: &[u8]| {
        let kept = if channel == Channel::Stdout { &mut stdout } else { &mut stderr };
        if kept.len() > 2 * MAX_BYTES {
            kept.drain(..kept.len() - MAX_BYTES);
        }
        kept.extend_from_slice(bytes);
    };
    let (pipes, never) = (Pipes { stdin, separate_stderr: true }, CancellationToken::new());
    let code = match supervise(command, Group::spawn, pipes, tokio::time::sleep(limit), &never, keep).await? {
        Ending::Exited { code, .. } => Some(code),
        Ending::TimedOut | Ending::Cancelled => None,
    };
    let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    Ok(Captured { code, stdout, stderr })
}
