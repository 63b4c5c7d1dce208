//! Retelling the agent's commits with nothing but what the review showed.
//!
//! Its own commits cannot be pushed. `git commit -a` takes the user's uncommitted work along, and one commit may hold
//! what a later one removes. So each is cut down to the reviewed files, and one that still holds a line that is neither
//! in the base nor in the result is joined with the next.

use crate::{
    content,
    copies::Layout,
    data_folder::overlay::git_in,
    database::Db,
    diff::{
        merge,
        view::{self, Item},
    },
    error::{At, Result},
    files::{Change, Entry, Folder, disk::bytes_of},
    git::{Git, fields},
    records::offers::CopyRow,
    review::blobs,
    store::SnapshotStore,
};
use banyan_workspace::system;
use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    path::{Path, PathBuf},
};

pub(super) struct Step {
    pub tree: String,
    pub message: String,
}

/// A mode and an id, as git lists them. The mode of an absent file is 0.
#[derive(Clone, PartialEq)]
pub(super) struct Blob(u32, String);

/// The old and the new version of each file.
type Difference = BTreeMap<PathBuf, [Blob; 2]>;

pub(super) struct AgentCommit {
    message: String,
    files: Difference,
}

/// HEAD in the copy, and the commits that were made there `after` one, oldest first. A copy that is gone has none.
pub(super) fn commits(
    store: &SnapshotStore,
    copy: &CopyRow,
    after: Option<&str>,
) -> Result<(Option<String>, Vec<AgentCommit>)> {
    let layout = Layout::parse(&copy.layout).filter(|_| store.is_present(&copy.root)).unwrap_or_default();
    let Some(top) = layout.repositories.iter().find(|repository| repository.path.as_os_str().is_empty()) else {
        return Ok((None, Vec::new()));
    };
    let overlay = store.data.mount(&copy.root)?;
    let git = git_in(&store.environment, &copy.root, overlay.as_deref(), &top.path);
    let read = |id: &String| {
        let commit = git.text(&["cat-file", "commit", id])?;
        let (header, message) = commit.split_once("\n\n").unwrap_or((&commit, ""));
        let parent = header.lines().find_map(|line| line.strip_prefix("parent "));
        Ok(AgentCommit { message: message.to_owned(), files: difference(&git, parent.unwrap_or("--root"), id)? })
    };
    // An agent that has wrecked its repository still has its files.
    let commits = top.commits(&git, after).and_then(|ids| ids.iter().map(read).collect());
    Ok((git.head(), commits.inspect_err(|error| tracing::warn!(%error, "commits not read")).unwrap_or_default()))
}

pub(super) fn difference(git: &Git, old: &str, new: &str) -> Result<Difference> {
    let listed = git.bytes(&["diff-tree", "-r", "-z", "--no-renames", "--no-commit-id", old, new])?;
    let file = |[facts, path]: &[&[u8]; 2]| {
        let [old_mode, new_mode, old, new, _] = *Vec::from_iter(str::from_utf8(facts).ok()?.split(' ')) else {
            return None;
        };
        let blob = |mode: &str, id: &str| Some(Blob(u32::from_str_radix(mode, 8).ok()?, id.to_owned()));
        Some((system::path_of(path), [blob(old_mode.strip_prefix(':')?, old)?, blob(new_mode, new)?]))
    };
    Ok(Vec::from_iter(fields(&listed)).as_chunks().0.iter().filter_map(file).collect())
}

/// The trees on the way from `floor`, which is pushed already, to `result`, which is `base` with the `items`.
pub(super) fn follow(
    store: &SnapshotStore,
    folder: &Folder,
    copy: &CopyRow,
    commits: &[AgentCommit],
    items: &[Item],
    [base, floor, result]: [&String; 3],
) -> Result<Vec<Step>> {
    if commits.is_empty() {
        return Ok(Vec::new());
    }
    let (scratch, overlay) =
        (tempfile::tempdir_in(&store.data.path).at(&store.data.path)?, store.data.mount(&copy.root)?);
    let git = Git::new(&folder.root, &store.environment).with_index(scratch.path().join("index"));
    let reteller = Reteller {
        in_copy: git_in(&store.environment, &copy.root, overlay.as_deref(), "".as_ref()),
        git: &git,
        offered: items.iter().flat_map(Item::changes).map(|change| (change.path.as_path(), change)).collect(),
        whole: difference(&git, base, result)?,
    };
    let new = difference(&git, floor, result)?;
    git.bytes(&["read-tree", floor])?;

    let (mut steps, mut messages, mut unshown) = (Vec::<Step>::new(), Vec::new(), BTreeSet::new());
    for AgentCommit { message, files } in commits {
        let files = Vec::from_iter(files.iter().filter_map(|(path, [_, blob])| Some((path, blob, &new.get(path)?[1]))));
        let mut entries = Vec::new();
        for &(path, blob, last) in &files {
            match store.transaction(|db| reteller.shown(db, path, blob, last))? {
                Some(Blob(mode, id)) => {
                    entries.extend([format!("{mode:o} {id}\t").as_bytes(), &bytes_of(path), &[0]].concat());
                    unshown.remove(path);
                }
                None => drop(unshown.insert(path)),
            }
        }
        messages.extend((!files.is_empty() && !message.trim().is_empty()).then_some(message.trim()));
        git.feed(&["update-index", "-z", "--index-info"], &entries)?;
        if unshown.is_empty() && !messages.is_empty() {
            let (tree, message) = (git.text(&["write-tree"])?, std::mem::take(&mut messages).join("\n\n"));
            if tree != *steps.last().map_or(floor, |step| &step.tree) {
                steps.push(Step { tree, message });
            }
        }
    }
    steps.extend((!messages.is_empty()).then(|| Step { tree: result.clone(), message: messages.join("\n\n") }));
    Ok(steps)
}

struct Reteller<'a> {
    git: &'a Git<'a>,
    /// Its agent may have configured this repository, so only plumbing that reads is run there.
    in_copy: Git<'a>,
    offered: BTreeMap<&'a Path, &'a Change>,
    /// From the base to the result.
    whole: Difference,
}

impl Reteller<'_> {
    /// The agent's `blob` without the user's uncommitted work, unless it holds what the review did not show.
    fn shown(&self, db: &Db, path: &Path, blob: &Blob, last: &Blob) -> Result<Option<Blob>> {
        if blob == last {
            return Ok(Some(blob.clone()));
        }
        let (Some(change), Some([first, _])) = (self.offered.get(path), self.whole.get(path)) else { return Ok(None) };
        let Ok(bytes) = self.in_copy.bytes(&["cat-file", "blob", &blob.1]) else { return Ok(None) };
        let after = Some(content::put(db, &bytes, blobs::entry_mode(blob.0))?);
        if after.map(|entry| entry.hash) == change.after.map(|entry| entry.hash) {
            return Ok(Some(last.clone()));
        }
        let check_out = |Blob(mode, id): &Blob| (*mode != 0).then(|| blobs::check_out(db, self.git, path, id, *mode));
        let known = [check_out(first).transpose()?, check_out(last).transpose()?];
        let merged = merge(db, &Change { after, ..(*change).clone() }, known[0])?;
        match merged.entry.filter(|entry| merged.clash.is_none() && !entry.is_symlink()) {
            Some(entry) if has_only_lines_of(db, entry, known)? => {
                Ok(Some(Blob(blob.0, blobs::write_one(db, self.git, path, entry)?)))
            }
            _ => Ok(None),
        }
    }
}

fn has_only_lines_of(db: &Db, entry: Entry, known: [Option<Entry>; 2]) -> Result<bool> {
    let Some(text) = view::text(db, Some(entry))? else { return Ok(false) };
    let known: HashSet<_> = &view::line_set(db, known[0])? | &view::line_set(db, known[1])?;
    Ok(view::lines(&text).into_iter().all(|line| known.contains(line)))
}
