//! Goes on answering a command's filter after Banyan has ended. Without a listener, its daemons could write nothing.

use super::notifications::{Answer, serve};
use std::{
    env,
    io::{self, Write},
    os::{
        fd::{AsFd, OwnedFd},
        unix::process::CommandExt,
    },
    path::PathBuf,
    process::{Child, Command, ExitCode, Stdio},
    sync::LazyLock,
};

const FLAG: &str = "--keep-answering";
/// The keeper's shell exits when it reads a line. If its input closes first, Banyan has ended, so the shell starts
/// Banyan again for this one job.
const WAIT_SCRIPT: &str = r#"trap '' HUP; read -r _ || exec "$0" "$1""#;

/// Banyan's own path is looked up early, since it changes when an upgrade replaces the file.
static PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| env::current_exe().unwrap_or_default());

/// A process that holds the listener as its stdout. Dropping this value ends the process.
pub(super) struct Keeper(Child);

impl Keeper {
    pub fn start(listener: &OwnedFd) -> Option<Self> {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", WAIT_SCRIPT]).arg(&*PROGRAM).arg(FLAG).env_clear().current_dir("/").process_group(0);
        shell.stdin(Stdio::piped()).stderr(Stdio::null());
        let started = listener.try_clone().and_then(|listener| shell.stdout(listener).spawn());
        started
            .inspect_err(|error| tracing::warn!(%error, "this command's daemons cannot outlive Banyan"))
            .ok()
            .map(Self)
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        let _ = self.0.stdin.take().map(|mut input| input.write_all(b"\n"));
        let _ = self.0.wait();
    }
}

/// `Some` in a process that a keeper started, once the last daemon has ended.
pub(crate) fn keep() -> Option<ExitCode> {
    (env::args_os().nth(1)? == FLAG).then(|| {
        serve(io::stdout().as_fd(), |_, reply| reply(Answer::Proceed), || {});
        ExitCode::SUCCESS
    })
}
