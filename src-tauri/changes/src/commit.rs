//! Turning a task's changes into a commit. This runs the repository's filters, so they must be trusted.

use crate::{
    Author, Folder,
    blobs::{self, Tree},
    disk::bytes_of,
    entry::{Change, Entry},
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
use std::{collections::HashSet, path::Path};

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
            let staged: HashSet<_> = blobs::fields(&staged).collect();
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
        let changes = merge_onto(db, &git, folder, &tree, items)?;
        let files = Vec::from_iter(changes.iter().filter_map(|(path, entry)| Some((*path, (*entry)?))));
        let ids = blobs::write_all(db, &git, scratch.path(), &files)?;

        let absent = "0".repeat(empty_tree.len());
        let line = |file: Option<(u32, &str)>, path: &Path| {
            let (mode, id) = file.unwrap_or((0, &absent));
            [format!("{mode:o} {id}\t").as_bytes(), &bytes_of(path), &[0]].concat()
        };
        let (mut entries, mut replaced) = (Vec::new(), Vec::new());
        for (path, entry) in changes {
            entries.extend(line(entry.map(|entry| (git_mode(entry), ids.get(path).map_or("", String::as_str))), path));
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

/// Each change is merged onto the parent's file, which leaves out what the user had not committed.
fn merge_onto<'a>(
    db: &Db,
    git: &Git,
    folder: &Folder,
    tree: &Tree,
    items: &'a [Item],
) -> Result<Vec<(&'a Path, Option<Entry>)>> {
    let paths = || items.iter().flat_map(Item::changes).map(|change| change.path.as_path());
    let is_repository = |inner: &Path| !inner.as_os_str().is_empty() && folder.root.join(inner).join(".git").exists();
    if let Some(path) = paths().find(|path| path.ancestors().skip(1).any(is_repository)) {
        return refuse(format!("{} is in a nested repository; accept it and commit it there", folder.name(path)));
    }
    let ignored: HashSet<_> = blobs::ignored(git, &folder.root, paths())?.into_iter().collect();
    let raw = blobs::raw_hashes(git, &Vec::from_iter(paths().filter_map(|path| Some(tree.get(path)?.1))))?;
    let committed = |Change { path, before, .. }: &Change| {
        let Some((mode, id)) = tree.get(path) else { return Ok(None) };
        match before.filter(|before| raw.get(id) == Some(&before.hash)) {
            Some(before) => Ok(Some(Entry { mode: blobs::entry_mode(mode), ..before })),
            None => blobs::check_out(db, git, path, id, mode).map(Some),
        }
    };

    let mut merged = Vec::new();
    for (item, change) in items.iter().flat_map(|item| item.changes().map(move |change| (item, change))) {
        let path = change.path.as_path();
        let (mut before, mut onto) = (change.before, committed(change)?);
        if onto.is_none() && ignored.contains(path) {
            continue;
        }
        if let Some(removal) = item.renamed_from.as_ref().filter(|_| onto.is_none()) {
            (before, onto) = (removal.before, committed(removal)?);
        }
        let change = Change { path: path.to_owned(), before: before.map(as_git), after: change.after.map(as_git) };
        merged.push((path, merge_as_checked_out(db, git, change, onto)?));
    }
    Ok(merged)
}

/// Files on disk may have other line endings than a checkout gives them, which would make every line clash.
fn merge_as_checked_out(db: &Db, git: &Git, change: Change, onto: Option<Entry>) -> Result<Option<Entry>> {
    let merged = merge(db, &change, onto)?;
    if merged.clash.is_none_or(|clash| clash.marked.is_none()) {
        return Ok(merged.entry);
    }
    let convert = |entry: Entry| {
        let id = blobs::write_one(db, git, &change.path, entry)?;
        blobs::check_out(db, git, &change.path, &id, entry.mode)
    };
    let (before, after) = (change.before.map(convert).transpose()?, change.after.map(convert).transpose()?);
    Ok(merge(db, &Change { before, after, ..change }, onto)?.entry)
}

/// Git knows only whether a file is executable.
fn as_git(entry: Entry) -> Entry {
    if entry.is_symlink() { entry } else { Entry { mode: git_mode(entry) & 0o777, ..entry } }
}
