//! Running git, and what can be learnt about a repository without running it.

mod programs;

pub use programs::{NamedProgram, commit_hooks, hooks_among, programs};

use crate::Environment;
use std::{
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::mpsc,
    time::Duration,
};

/// Set when Banyan is started from a git hook, and each would point git at some other repository.
const REDIRECTIONS: [&str; 15] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_CONFIG_PARAMETERS",
    "GIT_DIR",
    "GIT_EXTERNAL_DIFF",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_QUARANTINE_PATH",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];
const TIMEOUT: Duration = Duration::from_secs(5);
const MAX_STATUS_LINES: usize = 40;
const MAX_LINE_CHARS: usize = 160;

/// `git` in `dir`, with no input. It never waits for the login PATH.
pub fn command(dir: &Path, environment: &Environment) -> Command {
    let mut git = environment.command_now("git");
    git.current_dir(dir).arg("--no-optional-locks").env("GIT_TERMINAL_PROMPT", "0").stdin(Stdio::null());
    for name in REDIRECTIONS {
        git.env_remove(name);
    }
    git
}

/// The top of the working tree that holds `dir`.
pub fn root(dir: &Path) -> Option<PathBuf> {
    dir.ancestors().find(|folder| head(folder).is_some()).map(Path::to_owned)
}

/// `None` outside a repository, and when HEAD is detached.
pub fn branch(dir: &Path) -> Option<String> {
    let head = dir.ancestors().find_map(head)?;
    // The reftable format leaves a placeholder in HEAD.
    head.strip_prefix("ref: refs/heads/").filter(|name| *name != ".invalid").map(str::to_owned)
}

fn head(root: &Path) -> Option<String> {
    let git = root.join(".git");
    let linked = first_line(&git).and_then(|line| Some(root.join(line.strip_prefix("gitdir: ")?)));
    first_line(&linked.unwrap_or(git).join("HEAD"))
}

fn first_line(path: &Path) -> Option<String> {
    // The folder may be untrusted, and opening a FIFO would hang.
    fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
    String::from_utf8_lossy(&read_start(File::open(path).ok()?, 4096).ok()?).lines().next().map(str::to_owned)
}

fn read_start(source: impl Read, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take(limit).read_to_end(&mut bytes).map(|_| bytes)
}

/// The branch, the changes and the last commits, for a prompt. Blocks. It may run the repository's
/// [`programs`], so those must be trusted.
pub fn status(dir: &Path, environment: &Environment) -> Option<String> {
    root(dir)?;
    let start = |arguments: &[&str]| {
        let mut git = command(dir, environment);
        git.args(["-c", "core.quotePath=false", "-c", "color.status=never"]).args(arguments);
        git.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()
    };
    let changes = start(&["status", "--short", "--branch"]);
    let commits = start(&["log", "-5", "--no-color", "--no-show-signature", "--format=%h %s"]);
    let (changes, commits) = (changes.and_then(finish), commits.and_then(finish).unwrap_or_default());

    let changes = changes?;
    let mut changes = changes.lines();
    let mut lines = vec![format!("Branch: {}", changes.next()?.trim_start_matches("## "))];
    let shorten = |line: &str| line.chars().take(MAX_LINE_CHARS).collect::<String>();
    let listed: Vec<_> = changes.by_ref().take(MAX_STATUS_LINES).map(shorten).collect();
    lines.push(if listed.is_empty() { "No uncommitted changes." } else { "Uncommitted changes:" }.into());
    lines.extend(listed);
    lines.extend(changes.next().map(|_| "(and more: run git status)".into()));
    lines.extend((!commits.is_empty()).then(|| "Last commits:".into()));
    lines.extend(commits.lines().map(shorten));
    Some(lines.join("\n"))
}

/// The start of what `git` prints, however it ends.
fn finish(mut git: Child) -> Option<String> {
    let bytes = read_in_time(&mut git, 64 * 1024);
    let _ = git.kill();
    let _ = git.wait();
    Some(String::from_utf8_lossy(&bytes?).into_owned())
}

/// `None` if `git` takes too long. A FIFO in the repository would keep it waiting.
fn read_in_time(git: &mut Child, limit: u64) -> Option<Vec<u8>> {
    let (output, (sender, receiver)) = (git.stdout.take()?, mpsc::channel());
    let _ = std::thread::Builder::new().spawn(move || sender.send(read_start(output, limit)));
    receiver.recv_timeout(TIMEOUT).ok()?.ok()
}
