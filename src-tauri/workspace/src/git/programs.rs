//! The programs that a repository's own configuration would have git run while it reads or commits.

use super::{command, read_in_time, root};
use crate::{Environment, system};
use memchr::memmem;
use std::{
    collections::HashSet,
    fs::{self, Metadata},
    path::{Path, PathBuf},
    process::{Child, Stdio},
};

/// Each section, with those of its keys that name a program or bring in more configuration. `*` is any key.
const KEYS: &[(&str, &str)] = &[
    ("core", "fsmonitor pager alternaterefscommand sshcommand gitproxy askpass"),
    ("credential", "helper"),
    ("diff", "external command textconv"),
    ("filter", "clean smudge process"),
    ("gc", "recentobjectshook"),
    ("gpg", "program defaultkeycommand"),
    ("hook", "command"),
    ("include", "path"),
    ("includeif", "path"),
    ("lfs", "clean smudge path"),
    ("merge", "driver"),
    ("pager", "*"),
    ("protocol", "allow"),
    ("remote", "receivepack uploadpack vcs"),
];
/// These keys take a boolean in place of a program.
const SWITCHES: [&str; 2] = ["core.fsmonitor", "pager."];
/// `git status` and `git diff` refresh the index.
const READING_HOOKS: [&str; 1] = ["post-index-change"];
/// A partial clone fetches the objects that a command misses.
const FETCHING_HOOKS: [&str; 2] = ["reference-transaction", "pre-auto-gc"];

/// How an index writes a gitlink's mode, and the extension that makes it sparse.
const GITLINK: [u8; 4] = 0o160_000_u32.to_be_bytes();
const SPARSE_MARK: &[u8] = b"sdir\0";

/// These can refuse a commit, and run in this order.
const COMMIT_HOOKS: [&str; 3] = ["pre-commit", "prepare-commit-msg", "commit-msg"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NamedProgram {
    pub file: PathBuf,
    /// `key=value`, or the name of a hook.
    pub text: String,
}

/// What the repository around `dir` and its submodules name. A fresh clone names nothing. Blocks, and runs none of it.
pub fn programs(dir: &Path, environment: &Environment) -> Vec<NamedProgram> {
    // Git also takes a folder with a HEAD for a bare repository.
    if !dir.ancestors().any(|folder| folder.join(".git").exists() || folder.join("HEAD").exists()) {
        return Vec::new();
    }
    let (mut found, mut pending, mut seen) = (Vec::new(), vec![dir.to_owned()], HashSet::new());
    while let Some(dir) = pending.pop() {
        if system::canonical(&dir).is_ok_and(|dir| seen.insert(dir)) {
            inspect(&dir, environment, &mut found, &mut pending);
        }
    }
    found
}

/// The hooks that would judge a commit in `dir`, in their order. Blocks, and runs none of them.
pub fn commit_hooks(dir: &Path, environment: &Environment) -> Vec<&'static str> {
    hooks_among(dir, environment, &COMMIT_HOOKS)
}

/// Those of these hooks that git would run in `dir`. Blocks, and runs none of them.
pub fn hooks_among(dir: &Path, environment: &Environment, names: &[&'static str]) -> Vec<&'static str> {
    let mut git = command(dir, environment);
    let git = git.args(["rev-parse", "--git-path", "hooks"]).stdout(Stdio::piped()).stderr(Stdio::null()).spawn();
    let Some(hooks) = git.ok().and_then(output) else { return Vec::new() };
    let hooks = dir.join(system::path_of(hooks.trim_ascii_end()));
    let is_program = |found: Metadata| found.is_file() && (cfg!(windows) || system::mode(&found) & 0o111 != 0);
    names.iter().copied().filter(|name| hooks.join(name).metadata().is_ok_and(is_program)).collect()
}

fn inspect(dir: &Path, environment: &Environment, found: &mut Vec<NamedProgram>, submodules: &mut Vec<PathBuf>) {
    let start = |arguments: &[&str]| {
        let mut git = command(dir, environment);
        git.args(["-c", "core.fsmonitor=false"]).envs([("GIT_NO_LAZY_FETCH", "1"), ("GIT_ALLOW_PROTOCOL", "")]);
        git.args(arguments).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()
    };
    // Where git cannot be started, it runs nothing either.
    let Some(settings) = start(&["config", "--list", "--includes", "--show-scope", "--show-origin", "-z"]) else {
        return;
    };
    let places = ["hooks", "index"].map(|name| start(&["rev-parse", "--git-path", name]));
    let place = |printed: Vec<u8>| dir.join(system::path_of(printed.strip_suffix(b"\n").unwrap_or(&printed)));
    let (settings, [hooks, index]) = (output(settings), places.map(|git| git.and_then(output).map(place)));
    let index = match index.as_deref().is_none_or(may_hold_gitlinks) {
        true => start(&["ls-files", "--stage", "-z", ":/"]).and_then(output),
        false => Some(Vec::new()),
    };

    let top = root(dir).unwrap_or_else(|| dir.to_owned());
    let unknown = NamedProgram { file: top.join(".git"), text: "whatever it names, which git could not list".into() };
    let Some(settings) = settings else { return found.push(unknown) };
    let fields: Vec<_> = settings.split(|byte| *byte == 0).collect();
    let own: Vec<_> = fields.chunks_exact(3).filter(|entry| matches!(entry[0], b"local" | b"worktree")).collect();
    let mut is_partial = false;
    for entry in &own {
        let file = top.join(system::path_of(entry[1].strip_prefix(b"file:").unwrap_or(entry[1])));
        let setting = String::from_utf8_lossy(entry[2]);
        let (key, value) = setting.split_once('\n').unwrap_or((&setting, ""));
        is_partial |= key.ends_with(".promisor") || key == "extensions.partialclone";
        // With another working tree, git would show files from outside the project.
        let is_here = || system::canonical(file.with_file_name(value)).ok() == system::canonical(&top).ok();
        if names_program(key, value) || key == "core.worktree" && !is_here() {
            found.push(NamedProgram { text: format!("{key}={value}"), file });
        }
    }
    let (Some(hooks), Some(index)) = (hooks, index) else {
        // Without settings of its own, this is no repository that git accepts.
        return found.extend((!own.is_empty()).then_some(unknown));
    };
    let names = READING_HOOKS.iter().chain(FETCHING_HOOKS.iter().filter(|_| is_partial));
    let named = names.map(|name| NamedProgram { file: hooks.join(name), text: format!("the {name} hook") });
    found.extend(named.filter(|hook| hook.file.exists()));

    // `git status` enters every gitlink, also one that `.gitmodules` leaves out.
    let links = index.split(|byte| *byte == 0).filter(|entry| entry.starts_with(b"160000 "));
    let paths = links.filter_map(|entry| entry.splitn(2, |byte| *byte == b'\t').nth(1));
    submodules.extend(paths.map(|path| dir.join(system::path_of(path))).filter(|path| path.join(".git").exists()));
}

/// Searching an index for a gitlink's mode takes a tenth of the time that git needs to list it. A split or sparse index
/// keeps entries elsewhere.
fn may_hold_gitlinks(index: &Path) -> bool {
    let mut neighbours = index.parent().into_iter().flat_map(fs::read_dir).flatten().flatten();
    let is_split = neighbours.any(|file| file.file_name().as_encoded_bytes().starts_with(b"sharedindex."));
    let Some(bytes) = (!is_split && index.is_file()).then(|| fs::read(index).ok()).flatten() else { return true };
    // Before version 4, entries are aligned, which rules out most matches by chance.
    let is_aligned = matches!(bytes.get(..8), Some([b'D', b'I', b'R', b'C', 0, 0, 0, 2 | 3]));
    let is_mode = |at: usize| !is_aligned || at % 8 == 4;
    // Matches of all four bytes could overlap, and the search would pass over the second.
    let mut starts = memmem::find_iter(&bytes, &GITLINK[..3]);
    starts.any(|at| is_mode(at) && bytes[at..].starts_with(&GITLINK)) || memmem::find(&bytes, SPARSE_MARK).is_some()
}

/// Git prints a key's section and name in lower case.
fn names_program(key: &str, value: &str) -> bool {
    let (section, name) = (key.split('.').next().unwrap_or_default(), key.rsplit('.').next().unwrap_or_default());
    let is_switch = SWITCHES.iter().any(|switch| key.starts_with(switch))
        && ["true", "false", "yes", "no", "on", "off", "1", "0"].contains(&&*value.to_ascii_lowercase());
    let is_listed = |(known, names): &(&str, &str)| {
        *known == section && names.split(' ').any(|known| known == "*" || known == name)
    };
    !value.is_empty() && !is_switch && KEYS.iter().any(is_listed)
}

/// All that `git` prints, if it succeeds in time.
fn output(mut git: Child) -> Option<Vec<u8>> {
    let bytes = read_in_time(&mut git, u64::MAX);
    if bytes.is_none() {
        let _ = git.kill();
    }
    git.wait().is_ok_and(|status| status.success()).then_some(bytes)?
}
