//! The PATH of the user's login shell. An app started from a launcher does not inherit it.

use super::Environment;
use crate::child::{Channel, Group, Pipes, supervise};
use banyan_protocol::texts;
use parking_lot::Mutex;
use std::{collections::BTreeMap, fs::File, sync::Arc, time::Duration};
use tokio::sync::OnceCell;
use tokio_util::sync::CancellationToken;

const TIMEOUT: Duration = Duration::from_secs(5);
/// This marker sets the PATH apart from whatever the profile prints.
const MARK: &str = "banyan-login-path";
const MAX_OUTPUT_BYTES: usize = 1 << 20;

type Probe = Arc<OnceCell<Option<String>>>;

/// By shell and home folder.
static PROBES: Mutex<BTreeMap<(String, String), Probe>> = Mutex::new(BTreeMap::new());

pub(super) async fn merged_path(environment: &Environment) -> String {
    let given = environment.path();
    // Windows gives every program the user's whole PATH.
    let shell = environment.get("SHELL").filter(|_| cfg!(unix));
    let (Some(shell), Some(home)) = (shell, environment.get("HOME")) else { return given.into() };
    let probe = PROBES.lock().entry((shell.into(), home.into())).or_default().clone();
    let login = probe.get_or_init(|| ask(shell, home, environment)).await;
    login.as_deref().map_or_else(|| given.into(), |login| merge(given, login))
}

async fn ask(shell: &str, home: &str, environment: &Environment) -> Option<String> {
    let mut command = environment.command_now(shell);
    // Version managers are set up in interactive shells. Under a terminal, such a shell would fight for it, and the
    // given PATH came from one anyway.
    if File::open("/dev/tty").is_err() {
        command.arg("-i");
    }
    command.args(["-l", "-c", &format!("echo {MARK}; printenv PATH")]).current_dir(home);
    let mut printed = Vec::new();
    let keep = |channel, bytes: &[u8]| {
        if channel == Channel::Stdout && printed.len() < MAX_OUTPUT_BYTES {
            printed.extend_from_slice(bytes);
        }
    };
    let pipes = Pipes { stdin: None, separate_stderr: true };
    let ending =
        supervise(command, Group::spawn, pipes, tokio::time::sleep(TIMEOUT), &CancellationToken::new(), keep).await;
    let printed = String::from_utf8_lossy(&printed);
    let path = printed.lines().skip_while(|line| !line.ends_with(MARK)).nth(1);
    if path.is_none() {
        tracing::warn!(?ending, "the login shell failed");
        crate::log::alert(texts::no_login_path(shell));
    }
    path.map(str::to_owned)
}

/// Keeps the given order, so an activated virtual environment still wins. A folder that only the login shell has
/// goes ahead of all that follow it there.
fn merge(given: &str, login: &str) -> String {
    let mut merged: Vec<_> = given.split(':').collect();
    let mut insert_at = merged.len();
    let login: Vec<_> = login.split(':').filter(|folder| folder.starts_with('/')).collect();
    for (index, folder) in login.iter().enumerate().rev() {
        match merged.iter().position(|known| known == folder) {
            Some(position) => insert_at = insert_at.min(position),
            None if login[..index].contains(folder) => {}
            None => merged.insert(insert_at, folder),
        }
    }
    merged.join(":")
}
