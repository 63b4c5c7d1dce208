//! Turning a task's changes into a commit. This runs the repository's filters, so they must be trusted.

use super::{
    accept_and, blobs,
    hooks::{self, RunHooks},
    patch::git_mode,
};
use crate::{
    apply::Writer,
    content,
    database::Db,
    diff::{Merged, adds_line, merge, view::Item},
    error::{At, Error, Result, refuse},
    files::{Change, Entry, Folder, disk::bytes_of, git_folders},
    git::{self, Git, Tree, fields},
    records::{Author, offers},
    store::SnapshotStore,
};
use banyan_protocol::{
    RunId,
    review::{Committed, Conflict, FilePick},
};
use std::{collections::HashSet, path::Path};

/// Reads lines of a mode, an id and a path.
const STAGE: [&str; 3] = ["update-index", "-z", "--index-info"];

/// What git keeps while an operation waits for the user. A commit made then would become part of it.
const OPERATIONS: [(&str, &str); 5] = [
    ("MERGE_HEAD", "merge"),
    ("rebase-merge", "rebase"),
    ("rebase-apply", "rebase or am"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
];
const MAX_LINES_QUOTED: usize = 20;
const SHORT_ID_LENGTH: usize = 10;

/// All of a commit but its message.
pub(super) struct Commit {
    pub tree: String,
    parent: Option<String>,
    /// The files of the review that it changes, and the names of those that git ignores.
    files: u32,
    pub ignored: Vec<String>,
    /// Input for [`STAGE`]: the files that it changes, and the same as its parent has them.
    entries: Vec<u8>,
    replaced: Vec<u8>,
}

impl Commit {
    /// Gives its id. No ref leads to it yet.
    fn write(&self, git: &Git, message: &str) -> Result<String> {
        write_commit(git, &self.tree, self.parent.as_slice(), message)
    }

    fn describe(self, id: &str) -> Committed {
        Committed::Done { id: short(id), files: self.files, ignored: self.ignored }
    }

    fn check_in(&self, git: &Git, id: &str) -> Result<()> {
        git.feed(&STAGE, &self.entries)?;
        match git.bytes(&["update-ref", "-m", "banyan: commit", "HEAD", id, self.parent.as_deref().unwrap_or_default()])
        {
            Ok(_) => Ok(()),
            Err(error) => git.feed(&STAGE, &self.replaced).and(Err(error)),
        }
    }
}

/// Signs it if git is set to, and gives its id.
pub(super) fn write_commit(git: &Git, tree: &str, parents: &[String], message: &str) -> Result<String> {
    if message.trim().is_empty() {
        return refuse("a commit needs a message");
    }
    let mut arguments = vec!["commit-tree", tree];
    arguments.extend(parents.iter().flat_map(|parent| ["-p", parent]));
    if git.text(&["config", "--bool", "commit.gpgSign"]).is_ok_and(|signs| signs == "true") {
        arguments.push("-S");
    }
    let id = git.feed(&arguments, format!("{}\n", message.trim()).as_bytes())?;
    Ok(String::from_utf8_lossy(&id).trim().to_owned())
}

fn short(id: &str) -> String {
    id.chars().take(SHORT_ID_LENGTH).collect()
}

/// Accepts, and commits those changes alone. What else the user has edited or staged stays as it is.
///
/// The files, the index and HEAD move in the order of `git add` and `git commit`, so a crash leaves a state that
/// the user could have made by hand.
pub fn commit(
    store: &SnapshotStore,
    folder: &Folder,
    author: &Author,
    picks: Option<&[FilePick]>,
    message: &str,
    hooks: Option<RunHooks>,
) -> Result<Committed> {
    let (git, writer) = (Git::new(&folder.root, &store.environment), Writer::lock(store)?);
    expect_no_operation(&git, folder)?;
    let head = git.head();
    let mut written = None;
    let conflicts = accept_and(store, &writer, folder, author, picks, |db, accept, items| {
        let staged = match &head {
            Some(head) => git.bytes(&["diff-index", "--cached", "--name-only", "-z", head])?,
            None => git.bytes(&["ls-files", "-z"])?,
        };
        let staged: HashSet<_> = fields(&staged).collect();
        if let Some(change) = items.iter().flat_map(Item::changes).find(|it| staged.contains(&*bytes_of(&it.path))) {
            return refuse(format!("{} has staged changes; commit or unstage them first", folder.name(&change.path)));
        }
        written = Some((accept, write_tree(store, db, folder, head.as_deref(), items)?));
        Ok(())
    })?;
    let Some((accept, commit)) = written else { return Ok(Committed::Conflicts { conflicts }) };
    let finish = || {
        let checked = hooks.map(|run| hooks::check(store, folder, None, &commit.tree, message, run)).transpose()?;
        let id = commit.write(&git, checked.as_deref().unwrap_or(message))?;
        commit.check_in(&git, &id).map(|()| id)
    };
    let id = finish().or_else(|error: Error| match writer.retract(&folder.root, author, accept) {
        Ok(()) => Err(error),
        Err(_) => refuse(format!(
            "{error}\nThe changes stay accepted, since their files have been edited meanwhile. Commit them with git."
        )),
    })?;
    // The commit has been made, so a failure to note it is not the user's outcome.
    let noted = store.transaction(|db| db.run("UPDATE records SET git_commit = ? WHERE id = ?", (short(&id), accept)));
    let _ = noted.inspect_err(|error| tracing::warn!(%error, "a commit could not be noted"));
    Ok(commit.describe(&id))
}

/// The branch grows from the commit that the task started on, or from HEAD if that is gone or the changes need more.
pub fn branch(
    store: &SnapshotStore,
    run: &RunId,
    folder: &Folder,
    name: &str,
    message: &str,
    hooks: Option<RunHooks>,
) -> Result<Committed> {
    let git = Git::new(&folder.root, &store.environment);
    let reference = format!("refs/heads/{name}");
    if name.starts_with('-') || name == "HEAD" || git.bytes(&["check-ref-format", &reference]).is_err() {
        return refuse(format!("\"{name}\" is not a valid branch name"));
    }
    if git.bytes(&["show-ref", "--verify", "--quiet", &reference]).is_ok() {
        return refuse(format!("the branch {name} already exists"));
    }
    let commit = store.transaction(|db| {
        let (copy, items) = (offers::get(db, run)?, super::whole_offer(db, run)?);
        if let Some(Conflict { path, cause, .. }) = items.iter().find_map(|item| copy.unstored(folder, &item.change)) {
            return refuse(format!("{path} {cause}"));
        }
        let write_on = |parent: Option<String>| write_tree(store, db, folder, parent.as_deref(), &items);
        let is_gone = |base: &String| git.bytes(&["cat-file", "-e", &format!("{base}^{{tree}}")]).is_err();
        match (!copy.base_commit.as_ref().is_some_and(is_gone)).then(|| write_on(copy.base_commit)) {
            None | Some(Err(Error::Refused(_))) => write_on(git.head()),
            Some(commit) => commit,
        }
    })?;
    let point =
        |to: &str, from: &str| git.bytes(&["update-ref", "-m", "banyan: keep as a branch", &reference, to, from]);
    // As after `git switch -c`, hooks find the branch at the commit's parent.
    let start = commit.parent.as_deref().filter(|_| hooks.is_some());
    start.map(|start| point(start, "")).transpose()?;
    let finish = || {
        let check = |run| hooks::check(store, folder, Some(&reference), &commit.tree, message, run);
        let id = commit.write(&git, hooks.map(check).transpose()?.as_deref().unwrap_or(message))?;
        point(&id, start.unwrap_or_default()).map(|_| id)
    };
    let id = finish().inspect_err(|_| drop(start.map(|start| git.bytes(&["update-ref", "-d", &reference, start]))))?;
    store.transaction(|db| offers::set_branched(db, run, name)).map(|()| commit.describe(&id))
}

pub(super) fn write_tree(
    store: &SnapshotStore,
    db: &Db,
    folder: &Folder,
    parent: Option<&str>,
    items: &[Item],
) -> Result<Commit> {
    for item in content::prefetching(db, items, Item::versions) {
        let (change, [before, _]) = (&item.change, item.versions());
        let whole = Change { before, ..change.clone() };
        if adds_line(db, &whole, &["<<<<<<< ", ">>>>>>> "])? {
            return refuse(format!("{} has conflict markers", folder.name(&change.path)));
        }
    }
    let scratch = tempfile::tempdir_in(&store.data.path).at(&store.data.path)?;
    let git = Git::new(&folder.root, &store.environment).with_index(scratch.path().join("index"));
    let empty_tree = git.text(&["write-tree"])?;
    let base = parent.unwrap_or(&empty_tree);
    git.bytes(&["read-tree", base])?;

    let listed = git.bytes(&["ls-tree", "-r", "-z", base])?;
    let tree = Tree::parse(&listed);
    let (changes, ignored) = merge_onto(db, &git, folder, &tree, items)?;
    let files = Vec::from_iter(changes.iter().filter_map(|(path, entry)| Some((*path, (*entry)?))));
    let ids = blobs::write_all(db, &git, scratch.path(), &files)?;

    let absent = "0".repeat(empty_tree.len());
    let line = |file: Option<(u32, &str)>, path: &Path| {
        let (mode, id) = file.unwrap_or((0, &absent));
        [format!("{mode:o} {id}\t").as_bytes(), &bytes_of(path), &[0]].concat()
    };
    let (mut entries, mut replaced) = (Vec::new(), Vec::new());
    let mut changed = HashSet::new();
    for (path, entry) in changes {
        let file = entry.map(|entry| (git_mode(entry), ids.get(path).map_or("", String::as_str)));
        if file != tree.get(path) {
            entries.extend(line(file, path));
            replaced.extend(line(tree.get(path), path));
            changed.insert(path);
        }
    }
    if changed.is_empty() {
        let cause = match (items, &ignored[..]) {
            ([], _) => "keeps no empty folders, modes of folders or extended attributes",
            (_, []) => "has these changes already",
            _ => "ignores what is new in these changes",
        };
        return refuse(format!("git {cause}, so there is nothing to commit; accept them instead"));
    }
    let files = items.iter().filter(|item| item.changes().any(|change| changed.contains(change.path.as_path())));
    git.feed(&STAGE, &entries)?;
    let (tree, parent) = (git.text(&["write-tree"])?, parent.map(str::to_owned));
    Ok(Commit { tree, parent, files: files.count() as u32, ignored, entries, replaced })
}

fn expect_no_operation(git: &Git, folder: &Folder) -> Result<()> {
    let is_there = |name: &str| git_folders(&folder.root).is_some_and(|(own, _)| own.join(name).exists());
    if let Some((_, operation)) = OPERATIONS.iter().find(|(name, _)| is_there(name)) {
        return refuse(format!("a git {operation} is under way; finish or abort it first"));
    }
    if !git.bytes(&["ls-files", "--unmerged"])?.is_empty() {
        return refuse("git has unmerged files; resolve them first");
    }
    Ok(())
}

type Files<'a> = Vec<(&'a Path, Option<Entry>)>;

/// Each change is merged onto the parent's file, which leaves out what the user had not committed. Also gives the names
/// of the files that git ignores.
fn merge_onto<'a>(
    db: &Db,
    git: &Git,
    folder: &Folder,
    tree: &Tree,
    items: &'a [Item],
) -> Result<(Files<'a>, Vec<String>)> {
    let paths = || items.iter().flat_map(Item::changes).map(|change| change.path.as_path());
    let is_repository = |inner: &Path| !inner.as_os_str().is_empty() && folder.root.join(inner).join(".git").exists();
    if let Some(path) = paths().find(|path| path.ancestors().skip(1).any(is_repository)) {
        return refuse(format!("{} is in a nested repository; accept it and commit it there", folder.name(path)));
    }
    let ignored: HashSet<_> = blobs::ignored(git, &folder.root, paths())?.into_iter().collect();
    let raw = git::raw_hashes(git, &Vec::from_iter(paths().filter_map(|path| Some(tree.get(path)?.1))))?;
    let committed = |Change { path, before, .. }: &Change| {
        let Some((mode, id)) = tree.get(path) else { return Ok(None) };
        match before.filter(|before| raw.get(id) == Some(&before.hash)) {
            Some(before) => Ok(Some(Entry { mode: blobs::entry_mode(mode), ..before })),
            None => blobs::check_out(db, git, path, id, mode).map(Some),
        }
    };

    let (mut merged, mut left_out) = (Vec::new(), Vec::new());
    for (item, change) in items.iter().flat_map(|item| item.changes().map(move |change| (item, change))) {
        let path = change.path.as_path();
        let (mut before, mut onto) = (change.before, committed(change)?);
        if onto.is_none() && ignored.contains(path) {
            left_out.extend(change.after.map(|_| folder.name(path)));
            continue;
        }
        if let Some(removal) = item.renamed_from.as_ref().filter(|_| onto.is_none()) {
            (before, onto) = (removal.before, committed(removal)?);
        }
        // An empty file holds nothing of the user's.
        let before = before.filter(|before| before.size > 0 || onto.is_some()).map(as_git);
        let change = Change { path: path.to_owned(), before, after: change.after.map(as_git) };
        let Merged { entry, clash } = merge_as_checked_out(db, git, change.clone(), onto)?;
        // A file that git never had comes in whole, of which the review showed only the changed lines.
        if change.after.is_some() && (clash.is_some() || (onto.is_none() && before.is_some())) {
            return refuse(entangled(db, folder, Change { before: onto, after: before, ..change })?);
        }
        merged.push((path, entry));
    }
    Ok((merged, left_out))
}

/// The refusal of a change that needs the `uncommitted` one below it.
fn entangled(db: &Db, folder: &Folder, uncommitted: Change) -> Result<String> {
    let diff = Item { change: uncommitted, renamed_from: None }.describe(db, folder)?.diff;
    let lines = diff.hunks.iter().flat_map(|hunk| &hunk.lines).filter(|line| !line.starts_with(' '));
    let mut quoted: String = lines.take(MAX_LINES_QUOTED).map(|line| format!("\n{line}")).collect();
    let more = ((diff.added + diff.removed) as usize).saturating_sub(MAX_LINES_QUOTED);
    quoted.extend((more > 0).then(|| format!("\n[{more} more lines]")));
    Ok(format!(
        "the changes to {} build on work that is not committed, which the review did not show. \
         Commit that first, leave the file out, or accept without committing.{quoted}",
        diff.path
    ))
}

/// Files on disk may have other line endings than a checkout gives them, which would make every line clash.
fn merge_as_checked_out(db: &Db, git: &Git, change: Change, onto: Option<Entry>) -> Result<Merged> {
    let merged = merge(db, &change, onto)?;
    if merged.clash.as_ref().is_none_or(|clash| clash.marked.is_none()) {
        return Ok(merged);
    }
    let convert = |entry: Entry| {
        let id = blobs::write_one(db, git, &change.path, entry)?;
        blobs::check_out(db, git, &change.path, &id, entry.mode)
    };
    let (before, after) = (change.before.map(convert).transpose()?, change.after.map(convert).transpose()?);
    merge(db, &Change { before, after, ..change }, onto)
}

/// Git knows only whether a file is executable.
fn as_git(entry: Entry) -> Entry {
    if entry.is_symlink() { entry } else { Entry { mode: git_mode(entry) & 0o777, ..entry } }
}
