//! Turning a task's changes into a commit. This runs the repository's filters, so it is for trusted folders.

use crate::{
    Author, Folder,
    disk::bytes_of,
    entry::{Change, Entry, SYMLINK},
    error::{At, Result, refuse},
    git::Git,
    merge::merge,
    patch::git_mode,
    store::{Db, Store},
    view::Item,
};
use banyan_protocol::{
    RunId,
    review::{Conflict, FilePick},
};
use std::{
    collections::{HashMap, HashSet},
    ffi::OsString,
    path::{Path, PathBuf},
};

/// Reads lines of a mode, an id and a path.
const STAGE: [&str; 3] = ["update-index", "-z", "--index-info"];

struct Commit {
    id: String,
    /// Input for [`STAGE`]: the files that it changes, and the same as its parent has them.
    entries: Vec<u8>,
    replaced: Vec<u8>,
}

impl Commit {
    fn check_in(&self, git: &Git, head: Option<&str>) -> Result<()> {
        git.feed(&STAGE, &self.entries)?;
        match git.bytes(&["update-ref", "-m", "banyan: commit", "HEAD", &self.id, head.unwrap_or_default()]) {
            Ok(_) => Ok(()),
            Err(error) => git.feed(&STAGE, &self.replaced).and(Err(error)),
        }
    }
}

/// The files of a commit, by path: each one's mode and id.
struct Tree<'a>(HashMap<&'a [u8], (u32, &'a str)>);

impl<'a> Tree<'a> {
    /// From the output of `git ls-tree -r -z`.
    fn parse(listed: &'a [u8]) -> Self {
        let file = |line: &'a [u8]| {
            let (facts, path) = line.split_at(line.iter().position(|byte| *byte == b'\t')?);
            let (mode, id) = str::from_utf8(facts).ok()?.split_once(" blob ")?;
            Some((&path[1..], (u32::from_str_radix(mode, 8).ok()?, id)))
        };
        Self(listed.split(|byte| *byte == 0).filter_map(file).collect())
    }

    fn get(&self, path: &Path) -> Option<(u32, &'a str)> {
        self.0.get(&*bytes_of(path)).copied()
    }
}

impl Store {
    /// Accepts, and commits those changes alone. What else the user has edited or staged stays as it is.
    ///
    /// The files, the index and HEAD move in the order of `git add` and `git commit`, so a crash leaves a state that
    /// the user could have made by hand.
    pub fn commit(
        &self,
        folder: &Folder,
        author: &Author,
        picks: Option<&[FilePick]>,
        message: &str,
    ) -> Result<Vec<Conflict>> {
        let (git, writer) = (Git::new(&folder.root, &self.environment), self.writer()?);
        let head = git.head();
        let mut written = None;
        let conflicts = self.accept_and(&writer, folder, author, picks, |db, accept, items| {
            let staged = match &head {
                Some(head) => git.bytes(&["diff-index", "--cached", "--name-only", "-z", head])?,
                None => git.bytes(&["ls-files", "-z"])?,
            };
            let staged: HashSet<_> = staged.split(|byte| *byte == 0).collect();
            if let Some(change) = items.iter().flat_map(Item::changes).find(|it| staged.contains(&*bytes_of(&it.path)))
            {
                return refuse(format!(
                    "{} has staged changes; commit or unstage them first",
                    folder.name(&change.path)
                ));
            }
            written = Some((accept, self.write_commit(db, folder, head.as_deref(), items, message)?));
            Ok(())
        })?;
        if let Some((accept, commit)) = written
            && let Err(error) = commit.check_in(&git, head.as_deref())
        {
            return writer.retract(&folder.root, author, accept).and(Err(error));
        }
        Ok(conflicts)
    }

    /// The branch grows from the commit that the task started on.
    pub fn branch(&self, run: &RunId, folder: &Folder, name: &str, message: &str) -> Result<()> {
        let git = Git::new(&folder.root, &self.environment);
        let reference = format!("refs/heads/{name}");
        if name.starts_with('-') || name == "HEAD" || git.bytes(&["check-ref-format", &reference]).is_err() {
            return refuse(format!("\"{name}\" is not a valid branch name"));
        }
        if git.bytes(&["show-ref", "--verify", "--quiet", &reference]).is_ok() {
            return refuse(format!("the branch {name} already exists"));
        }
        self.with(|db| {
            let (copy, items) = (db.copy(run)?, db.pick(run, folder, None)?);
            if let Some(Conflict { path, cause, .. }) = items.iter().find_map(|item| copy.unstored(folder, item)) {
                return refuse(format!("{path} {cause}"));
            }
            let commit = self.write_commit(db, folder, copy.base_commit.as_deref(), &items, message)?;
            git.bytes(&["update-ref", "-m", "banyan: keep as a branch", &reference, &commit.id, ""])?;
            db.set_branched(run, name)
        })
    }

    /// Each change is merged onto the parent's file, which leaves out what the user had not committed.
    fn write_commit(
        &self,
        db: &Db,
        folder: &Folder,
        parent: Option<&str>,
        items: &[Item],
        message: &str,
    ) -> Result<Commit> {
        if message.trim().is_empty() {
            return refuse("a commit needs a message");
        }
        let scratch = tempfile::tempdir_in(&self.folder).at(&self.folder)?;
        let git = Git::new(&folder.root, &self.environment).with_index(scratch.path().join("index"));
        let empty_tree = git.text(&["write-tree"])?;
        let base = parent.unwrap_or(&empty_tree);
        git.bytes(&["read-tree", base])?;

        let listed = git.bytes(&["ls-tree", "-r", "-z", base])?;
        let tree = Tree::parse(&listed);
        let committed = |path: &Path| tree.get(path).map(|(mode, id)| check_out(db, &git, path, id, mode)).transpose();
        let absent = "0".repeat(empty_tree.len());
        let line = |file: Option<(u32, &str)>, path: &Path| {
            let (mode, id) = file.unwrap_or((0, &absent));
            [format!("{mode:o} {id}\t").as_bytes(), &bytes_of(path), &[0]].concat()
        };

        let (mut entries, mut replaced) = (Vec::new(), Vec::new());
        for (item, change) in items.iter().flat_map(|item| item.changes().map(move |change| (item, change))) {
            let path = &change.path;
            let mut inner = path.ancestors().skip(1).filter(|inner| !inner.as_os_str().is_empty());
            if inner.any(|inner| folder.root.join(inner).join(".git").exists()) {
                let name = folder.name(path);
                return refuse(format!("{name} is in a nested repository; accept it and commit it there"));
            }
            let (mut before, mut onto) = (change.before, committed(path)?);
            let is_ignored =
                || git.feed(&["check-ignore", "--no-index", "-z", "--stdin"], &bytes_of(&dotted(path))).is_ok();
            if onto.is_none() && is_ignored() {
                continue;
            }
            if let Some(removal) = item.renamed_from.as_ref().filter(|_| onto.is_none()) {
                (before, onto) = (removal.before, committed(&removal.path)?);
            }
            let change = Change { path: path.clone(), before: before.map(as_git), after: change.after.map(as_git) };
            entries.extend(match merge_as_checked_out(db, &git, change, onto)? {
                None => line(None, path),
                Some(entry) => line(Some((git_mode(entry), &write_blob(db, &git, path, entry)?)), path),
            });
            replaced.extend(line(tree.get(path), path));
        }
        if entries.is_empty() {
            return refuse("git ignores every one of these files, so there is nothing to commit");
        }
        git.feed(&STAGE, &entries)?;
        let tree = git.text(&["write-tree"])?;
        let mut arguments = vec!["commit-tree", &tree];
        arguments.extend(parent.iter().flat_map(|parent| ["-p", parent]));
        if git.text(&["config", "--bool", "commit.gpgSign"]).is_ok_and(|signs| signs == "true") {
            arguments.push("-S");
        }
        let id = git.feed(&arguments, format!("{}\n", message.trim()).as_bytes())?;
        Ok(Commit { id: String::from_utf8_lossy(&id).trim().to_owned(), entries, replaced })
    }
}

/// Files on disk may have other line endings than a checkout gives them, which would make every line clash.
fn merge_as_checked_out(db: &Db, git: &Git, change: Change, onto: Option<Entry>) -> Result<Option<Entry>> {
    let merged = merge(db, &change, onto)?;
    if merged.clash.is_none_or(|clash| clash.marked.is_none()) {
        return Ok(merged.entry);
    }
    let convert = |entry: Entry| {
        let id = write_blob(db, git, &change.path, entry)?;
        check_out(db, git, &change.path, &id, entry.mode)
    };
    let (before, after) = (change.before.map(convert).transpose()?, change.after.map(convert).transpose()?);
    Ok(merge(db, &Change { before, after, ..change }, onto)?.entry)
}

fn write_blob(db: &Db, git: &Git, path: &Path, entry: Entry) -> Result<String> {
    let filters = if entry.is_symlink() { "--no-filters".into() } else { path_option(path) };
    let id = git.feed(&["hash-object".into(), "-w".into(), "--stdin".into(), filters], &db.get(&entry)?)?;
    Ok(String::from_utf8_lossy(&id).trim().to_owned())
}

/// Git knows only whether a file is executable.
fn as_git(entry: Entry) -> Entry {
    if entry.is_symlink() { entry } else { Entry { mode: git_mode(entry) & 0o777, ..entry } }
}

/// So that a leading colon is not read as an instruction.
fn dotted(path: &Path) -> PathBuf {
    Path::new(".").join(path)
}

fn path_option(path: &Path) -> OsString {
    OsString::from_iter(["--path=".as_ref(), path.as_os_str()])
}

/// The file as a checkout would write it.
fn check_out(db: &Db, git: &Git, path: &Path, id: &str, mode: u32) -> Result<Entry> {
    let (mode, bytes) = match mode {
        SYMLINK => (SYMLINK, git.bytes(&["cat-file", "blob", id])?),
        mode => (mode & 0o777, git.bytes(&["cat-file".into(), "--filters".into(), path_option(path), id.into()])?),
    };
    db.put(&bytes, mode)
}
