//! Running git's plumbing.

use crate::error::{Error, Result};
use banyan_workspace::{Environment, mounts::Mounts, system};
use std::{
    collections::HashMap,
    ffi::OsStr,
    io::{self, Write},
    path::{Component, Path, PathBuf},
    process::{Output, Stdio},
    sync::Arc,
};

#[derive(Clone)]
pub(crate) struct Git<'a> {
    dir: PathBuf,
    environment: &'a Environment,
    index: Option<PathBuf>,
    mounts: Option<Arc<Mounts>>,
}

impl<'a> Git<'a> {
    /// For the repository whose top is `dir`. One further up is never used instead.
    pub fn new(dir: &Path, environment: &'a Environment) -> Self {
        Self { dir: dir.to_owned(), environment, index: None, mounts: None }
    }

    /// Runs git inside `mounts`, where its folder is then looked up.
    pub fn among(self, mounts: &Arc<Mounts>) -> Self {
        Self { mounts: Some(mounts.clone()), ..self }
    }

    pub fn with_index(&self, index: PathBuf) -> Self {
        Self { index: Some(index), ..self.clone() }
    }

    pub fn text(&self, arguments: &[impl AsRef<OsStr>]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes(arguments)?).trim_end().to_owned())
    }

    pub fn bytes(&self, arguments: &[impl AsRef<OsStr>]) -> Result<Vec<u8>> {
        self.feed(arguments, &[])
    }

    pub fn feed(&self, arguments: &[impl AsRef<OsStr>], input: &[u8]) -> Result<Vec<u8>> {
        self.run(arguments, input, 0)
    }

    /// For a command that exits with 1 when it finds nothing.
    pub fn search(&self, arguments: &[impl AsRef<OsStr>], input: &[u8]) -> Result<Vec<u8>> {
        self.run(arguments, input, 1)
    }

    fn run(&self, arguments: &[impl AsRef<OsStr>], input: &[u8], tolerated: i32) -> Result<Vec<u8>> {
        let mut git = banyan_workspace::git::command(&self.dir, self.environment);
        // Each of these would let a repository's configuration start a program.
        git.args(["-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null"]);
        git.envs([("GIT_NO_LAZY_FETCH", "1"), ("GIT_ALLOW_PROTOCOL", "")]);
        git.envs(self.dir.parent().map(|parent| ("GIT_CEILING_DIRECTORIES", parent)));
        git.envs(self.index.iter().map(|index| ("GIT_INDEX_FILE", index)));
        git.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut run = || -> io::Result<Output> {
            if let Some(mounts) = &self.mounts {
                mounts.enter(git.current_dir("/"), &self.dir)?;
            }
            let mut child = git.spawn()?;
            let stdin = child.stdin.take();
            std::thread::scope(|scope| {
                if let Some(mut stdin) = stdin.filter(|_| !input.is_empty()) {
                    scope.spawn(move || stdin.write_all(input));
                }
                child.wait_with_output()
            })
        };
        let message = match run() {
            Ok(output) if output.status.success() || output.status.code() == Some(tolerated) => {
                return Ok(output.stdout);
            }
            Ok(output) => String::from_utf8_lossy(&output.stderr).trim().to_owned(),
            Err(error) => error.to_string(),
        };
        let command = arguments.first().map(|name| name.as_ref().to_string_lossy().into_owned()).unwrap_or_default();
        Err(Error::Git { command, message })
    }

    /// The tracked files at or below these paths, or all. Only the index is read.
    pub fn tracked(&self, paths: &[&Path]) -> Vec<PathBuf> {
        let list = ["--literal-pathspecs", "ls-files", "-z", "--"].map(Path::new);
        let listed = self.bytes(&[&list, paths].concat());
        let listed =
            listed.inspect_err(|error| tracing::debug!(%error, "tracked files not listed")).unwrap_or_default();
        let names = fields(&listed).filter(|name| !name.is_empty()).map(system::path_of);
        names.filter(|name| name.components().all(|part| matches!(part, Component::Normal(_)))).collect()
    }

    /// `None` before the first commit.
    pub fn head(&self) -> Option<String> {
        self.text(&["rev-parse", "--verify", "--quiet", "HEAD"]).ok()
    }
}

pub(crate) fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == 0)
}

/// The files of a commit, by path: each one's mode and id.
pub(crate) struct Tree<'a>(HashMap<&'a [u8], (u32, &'a str)>);

impl<'a> Tree<'a> {
    /// From the output of `git ls-tree -r -z`.
    pub fn parse(listed: &'a [u8]) -> Self {
        let file = |line: &'a [u8]| {
            let (facts, path) = line.split_at(line.iter().position(|byte| *byte == b'\t')?);
            let (mode, id) = str::from_utf8(facts).ok()?.split_once(" blob ")?;
            Some((&path[1..], (u32::from_str_radix(mode, 8).ok()?, id)))
        };
        Self(fields(listed).filter_map(file).collect())
    }

    pub fn get(&self, path: &Path) -> Option<(u32, &'a str)> {
        self.0.get(&*system::bytes_of(path)).copied()
    }

    pub fn paths(&self) -> impl Iterator<Item = PathBuf> {
        self.0.keys().map(|path| system::path_of(path))
    }
}

/// The store's hash of each blob's bytes, unconverted.
pub(crate) fn raw_hashes<'a>(git: &Git, ids: &[&'a str]) -> Result<HashMap<&'a str, [u8; 32]>> {
    let input: String = ids.iter().flat_map(|id| [id, "\n"]).collect();
    let output = git.feed(&["cat-file", "--batch=%(objectsize)"], input.as_bytes())?;
    let mut rest = &output[..];
    // A missing blob has no size. It is reported when it is checked out.
    let mut next = || {
        let (size, after) = rest.split_at(rest.iter().position(|byte| *byte == b'\n')?);
        let (bytes, after) = after[1..].split_at_checked(str::from_utf8(size).ok()?.parse().ok()?)?;
        rest = after.get(1..)?;
        Some(blake3::hash(bytes).into())
    };
    Ok(ids.iter().map_while(|id| Some((*id, next()?))).collect())
}
