//! Shell commands that can always be stopped, and that end with Banyan.

#[cfg(unix)]
mod group;
#[cfg(windows)]
mod job;
pub mod shell;
#[cfg(unix)]
mod table;

#[cfg(unix)]
pub use group::Group;
#[cfg(target_os = "linux")]
pub(crate) use group::lifeline;
#[cfg(windows)]
pub use job::{Group, is_running};
#[cfg(target_os = "linux")]
pub(crate) use table::Stat;

use crate::{
    Environment,
    sandbox::Entry,
    system,
    writes::{self, WriteGuard},
};
use std::{
    io,
    path::Path,
    pin::pin,
    process::{Command, Stdio},
    sync::Arc,
    time::{Duration, Instant},
};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWriteExt},
    process::ChildStdout,
    time::sleep,
};
use tokio_util::sync::CancellationToken;

/// How long output is awaited after the command ended, when something that it started still holds the pipe.
const LINGER: Duration = Duration::from_millis(200);
const CHUNK_BYTES: usize = 64 * 1024;

#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    pub timeout: Option<Duration>,
    /// The command then starts in the sandbox's own folder.
    pub sandbox: Option<&'a Entry>,
    /// For a command that is not sealed, where [`writes::should_hear`].
    pub guard: Option<&'a Arc<dyn WriteGuard>>,
    /// Added to the environment's.
    pub variables: &'a [(&'a str, &'a str)],
    pub stdin: Option<&'a [u8]>,
    /// Otherwise both streams arrive as [`Channel::Stdout`], in the order in which they were written.
    pub separate_stderr: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Channel {
    Stdout,
    Stderr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// A signal gives 128 plus its number, as in a shell. `leftovers` says that the command left jobs running,
    /// which were stopped.
    Exited {
        code: i32,
        leftovers: bool,
    },
    TimedOut,
    Cancelled,
}

/// Runs `script` with the [`shell`]. Dropping the future kills everything that it started.
pub async fn run(
    script: &str,
    dir: &Path,
    environment: &Environment,
    options: &Options<'_>,
    cancel: &CancellationToken,
    on_output: impl FnMut(Channel, &[u8]),
) -> io::Result<Ending> {
    if cancel.run_until_cancelled(environment.await_login()).await.is_none() {
        return Ok(Ending::Cancelled);
    }
    if !dir.is_dir() {
        return Err(io::Error::new(io::ErrorKind::NotFound, format!("the folder {} does not exist", dir.display())));
    }
    let shell = shell::find(environment)?;
    let mut command = match options.sandbox {
        Some(entry) => entry.command(&shell, environment)?,
        None => {
            let mut command = environment.command_now(shell);
            command.current_dir(dir).env("PWD", dir);
            command
        }
    };
    command.envs(options.variables.iter().copied());
    shell::give_script(&mut command, script);
    if let Some(guard) = options.guard {
        writes::hear(&mut command, guard.clone())?;
    }
    supervise(command, options, cancel, on_output).await
}

pub(crate) async fn supervise(
    mut command: Command,
    options: &Options<'_>,
    cancel: &CancellationToken,
    on_output: impl FnMut(Channel, &[u8]),
) -> io::Result<Ending> {
    let (reader, writer) = io::pipe()?;
    command.stdin(if options.stdin.is_some() { Stdio::piped() } else { Stdio::null() });
    command.stderr(if options.separate_stderr { Stdio::piped() } else { writer.try_clone()?.into() });
    command.stdout(writer);
    let stdout = ChildStdout::from_std(system::pipe_reader(reader))?;
    let (mut group, mut child) = Group::spawn(command)?;

    let (stdin, stderr) = (child.stdin.take(), child.stderr.take());
    let on_output = parking_lot::Mutex::new(on_output);
    let mut streams = pin!(async {
        let feed = async {
            if let (Some(mut stdin), Some(bytes)) = (stdin, options.stdin) {
                // A command is free to ignore its input.
                let _ = stdin.write_all(bytes).await;
            }
        };
        let stdout = drain(Some(stdout), |bytes| on_output.lock()(Channel::Stdout, bytes));
        let stderr = drain(stderr, |bytes| on_output.lock()(Channel::Stderr, bytes));
        tokio::join!(feed, stdout, stderr);
    });

    let mut drained = false;
    let mut ending = {
        let mut life = pin!(async {
            let ending = tokio::select! {
                biased;
                status = child.wait() => {
                    let code = system::exit_code(status?);
                    return io::Result::Ok(Ending::Exited { code, leftovers: false });
                }
                () = cancel.cancelled() => Ending::Cancelled,
                () = time_out(options) => Ending::TimedOut,
            };
            group.stop().await;
            Ok(ending)
        });
        loop {
            tokio::select! {
                biased;
                ending = &mut life => break ending?,
                () = &mut streams, if !drained => drained = true,
            }
        }
    };
    if !drained {
        let _ = tokio::time::timeout(LINGER, streams).await;
    }
    if let Ending::Exited { leftovers, .. } = &mut ending {
        *leftovers = group.close().await > 0;
    }
    Ok(ending)
}

/// The time that the command waits for the user to allow a host does not count.
async fn time_out(options: &Options<'_>) {
    let waited = || options.sandbox.map(|entry| entry.sandbox.waited()).unwrap_or_default();
    let mut left = options.timeout.unwrap_or(Duration::MAX);
    while !left.is_zero() {
        let (before, began) = (waited(), Instant::now());
        sleep(left).await;
        let worked = began.elapsed().saturating_sub(waited() - before);
        left = left.saturating_sub(worked);
    }
}

async fn drain(source: Option<impl AsyncRead + Unpin>, mut deliver: impl FnMut(&[u8])) {
    let Some(mut source) = source else { return };
    let mut chunk = Vec::with_capacity(CHUNK_BYTES);
    while let Ok(1..) = source.read_buf(&mut chunk).await {
        deliver(&chunk);
        chunk.clear();
    }
}
