//! Starting a worker on this machine. Its command line names only its folder; all else goes through its socket.

use super::socket::{self, Listener, Stream};
use banyan_model::Variables;
use banyan_protocol::{Failure, workers::Backend};
use banyan_workspace::{Environment, system};
use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};
use tokio::{
    io::AsyncWriteExt,
    process::Command,
    time::{sleep, timeout},
};

const LOCK: &str = "lock";
const SOCKET: &str = "socket";
const TMUX_SESSION: &str = "banyan";
const START_TIMEOUT: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_millis(20);

pub(crate) fn folder_of(home: &Path, worker: &str) -> PathBuf {
    home.join("workers").join(worker)
}

/// The `banyan` executable, which is installed beside the app's.
pub(crate) fn program() -> Result<PathBuf, Failure> {
    let own = std::env::current_exe()?;
    let program = own.with_file_name("banyan");
    let is_app = own.file_name().is_some_and(|name| name.to_string_lossy().starts_with("banyan-desktop"));
    match (is_app || !own.exists(), program.is_file()) {
        (false, _) => Ok(own),
        (true, true) => Ok(program),
        (true, false) => Err(Failure::new(format!("{} is missing. Install Banyan again.", program.display()))),
    }
}

fn is_in_tmux(variables: &Variables) -> bool {
    variables.get("TMUX").is_some_and(|value| !value.is_empty())
}

/// The terminal that Banyan was started in, or else one that is installed.
pub(crate) fn available(variables: &Variables) -> Option<Backend> {
    let in_iterm = variables.get("TERM_PROGRAM").is_some_and(|name| name == "iTerm.app");
    let mut folders = variables.get("PATH").into_iter().flat_map(std::env::split_paths);
    if is_in_tmux(variables) || (!in_iterm && folders.any(|folder| folder.join("tmux").is_file())) {
        return Some(Backend::Tmux);
    }
    (in_iterm || Path::new("/Applications/iTerm.app").is_dir()).then_some(Backend::Iterm2)
}

pub(crate) fn where_in_tmux(variables: &Variables) -> String {
    if is_in_tmux(variables) {
        "It works in a new window of your tmux session.".into()
    } else {
        format!("It works in a tmux window. To see it: tmux attach -t {TMUX_SESSION}")
    }
}

/// Connects to the worker in `folder`. `start` runs only if there is none.
pub(crate) async fn reach(folder: &Path, start: impl Future<Output = Result<(), Failure>>) -> Result<Stream, Failure> {
    let socket = folder.join(SOCKET);
    match socket::connect(&socket).await {
        Ok(stream) => return Ok(stream),
        Err(error) if error.kind() == std::io::ErrorKind::InvalidInput => {
            return Err(Failure::new(format!("{} is too long for a socket. Shorten BANYAN_HOME.", socket.display())));
        }
        Err(_) => system::create_private(folder)?,
    }
    let started = async {
        start.await?;
        loop {
            match socket::connect(&socket).await {
                Ok(stream) => return Ok(stream),
                Err(_) => sleep(POLL).await,
            }
        }
    };
    timeout(START_TIMEOUT, started).await.map_err(|_| Failure::new("Its worker did not start within 30 seconds."))?
}

/// On the worker: takes the folder, from an earlier worker if that is just leaving.
pub(crate) async fn occupy(folder: &Path) -> Result<(File, Listener), Failure> {
    socket::check_supported()?;
    let lock = File::create(folder.join(LOCK))?;
    let locked = async {
        while lock.try_lock().is_err() {
            sleep(POLL).await;
        }
    };
    timeout(START_TIMEOUT, locked).await.map_err(|_| Failure::new("Another worker has this folder."))?;
    let socket = folder.join(SOCKET);
    let _ = fs::remove_file(&socket);
    Ok((lock, socket::bind(&socket)?))
}

pub(crate) async fn start(
    backend: &Backend,
    environment: &Environment,
    folder: &Path,
    agent: &str,
) -> Result<(), Failure> {
    let program = program()?;
    let (program_text, folder_text) = (program.to_string_lossy(), folder.to_string_lossy());
    let words = [&*program_text, "worker", "--terminal", "--agent", &*folder_text];
    // tmux would expand `#(...)` in a name.
    let name = banyan_catalog::slug(agent);
    match backend {
        Backend::Tmux => {
            let tmux = async |action: &[&str]| {
                let arguments = [action, &["-d", "-n", &name, "--"], &words].concat();
                // A server that this starts lives on, so it must not sit in a folder that will be removed.
                run(environment, "tmux", &arguments, "", folder.parent().unwrap_or(folder)).await
            };
            if environment.get("TMUX").is_some() {
                return tmux(&["new-window"]).await;
            }
            let target = format!("={TMUX_SESSION}:");
            let window = ["new-window", "-t", &target];
            // Another agent may make the session between two of these.
            if tmux(&window).await.is_ok() {
                return Ok(());
            }
            match tmux(&["new-session", "-s", TMUX_SESSION]).await {
                Ok(()) => Ok(()),
                Err(failure) => tmux(&window).await.map_err(|_| failure),
            }
        }
        Backend::Iterm2 => {
            let command = shlex::try_join(words)?;
            run(environment, "osascript", &["-", &command, &name], include_str!("iterm2.applescript"), folder).await
        }
        _ => detach(environment.command(program).await, folder),
    }
}

/// Starts a worker that has no terminal and outlives this process. `banyan` is the command for the executable.
pub(crate) fn detach(mut banyan: std::process::Command, folder: &Path) -> Result<(), Failure> {
    system::detach(&mut banyan);
    let mut banyan = Command::from(banyan);
    banyan.args(["worker", "--agent"]).arg(folder).current_dir(folder);
    banyan.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    Ok(())
}

async fn run(
    environment: &Environment,
    program: &str,
    arguments: &[&str],
    input: &str,
    folder: &Path,
) -> Result<(), Failure> {
    let mut command = Command::from(environment.command(program).await);
    command.args(arguments).current_dir(folder).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped());
    let mut child = command.spawn().map_err(|error| Failure::new(format!("{program} cannot be started: {error}")))?;
    if let Some(mut stdin) = child.stdin.take() {
        // A program that ends without reading says why below.
        let _ = stdin.write_all(input.as_bytes()).await;
    }
    let output = child.wait_with_output().await?;
    let complaint = || Failure::new(format!("{program} failed: {}", String::from_utf8_lossy(&output.stderr).trim()));
    output.status.success().then_some(()).ok_or_else(complaint)
}

pub(crate) fn is_occupied(folder: &Path) -> bool {
    File::open(folder.join(LOCK)).is_ok_and(|lock| lock.try_lock_shared().is_err())
}
