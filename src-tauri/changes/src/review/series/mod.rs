//! A task's changes as a series of commits to push. No ref leads to them, and the working tree is left alone.

mod steps;

use super::{
    commit::{write_commit, write_tree},
    whole_offer,
};
use crate::{
    diff::view::Item,
    error::{Error, Result, refuse},
    files::{Change, Folder},
    git::Git,
    records::{self, offers},
    store::SnapshotStore,
};
use banyan_protocol::{RunId, pull_requests::PushedWork, review::Conflict};
use std::path::PathBuf;
use steps::Step;

const MAX_SUBJECTS: &str = "--max-count=200";

pub struct SeriesRequest {
    pub run: RunId,
    /// The ref that the changes are meant to be merged into.
    pub target: String,
    pub with_own_commits: bool,
    /// What the series goes on from.
    pub previous: Option<PushedWork>,
}

pub struct Series {
    /// The subjects of the user's commits below the changes, which the target lacks.
    pub own_commits: Vec<String>,
    /// The series holds those, although it was asked not to.
    pub needs_own_commits: bool,
    /// The files that git ignores.
    pub ignored: Vec<String>,
    /// The files of which nothing is left that was pushed before. The review shows no such file.
    pub taken_back: Vec<String>,
    base: String,
    tree: String,
    /// Those of the first commit.
    parents: Vec<String>,
    steps: Vec<Step>,
    /// What follows the user's message in the last commit, if the agent's commits do not lead all the way.
    rest: Option<String>,
    source: Option<String>,
    offered: Vec<Change>,
}

/// The task's changes on top of one commit.
struct Applied {
    base: String,
    /// The user's commit that this is, or was derived from.
    start: Option<String>,
    tree: String,
    ignored: Vec<String>,
}

impl Series {
    /// Nothing is signed or committed yet.
    pub fn plan(store: &SnapshotStore, folder: &Folder, request: &SeriesRequest) -> Result<Self> {
        let (git, run) = (Git::new(&folder.root, &store.environment), &request.run);
        let (copy, items, offered) = store.transaction(|db| {
            let copy = offers::get(db, run)?;
            let offered = records::changes(db, copy.offer)?;
            Ok((copy, whole_offer(db, run)?, offered))
        })?;
        if let Some(Conflict { path, cause, .. }) = items.iter().find_map(|item| copy.unstored(folder, &item.change)) {
            return refuse(format!("{path} {cause}"));
        }
        let exists = |commit: &String| git.bytes(&["cat-file", "-e", &format!("{commit}^{{tree}}")]).is_ok();
        let mut starts = Vec::from_iter(copy.base_commit.clone().filter(exists).into_iter().chain(git.head()));
        starts.dedup();
        let Applied { base, start, tree, ignored } = apply(store, &git, folder, request, &starts, &items)?;
        let own_commits = start.as_ref().map(|start| unpushed(&git, request, start)).transpose()?.unwrap_or_default();
        let needs_own_commits = !request.with_own_commits && !own_commits.is_empty() && start.as_ref() == Some(&base);

        let previous = request.previous.as_ref();
        let parents = match previous.map(|previous| &previous.commit) {
            Some(pushed) if is_ancestor(&git, &base, pushed) => vec![pushed.clone()],
            Some(pushed) if !is_ancestor(&git, pushed, &base) => vec![pushed.clone(), base.clone()],
            _ => vec![base.clone()],
        };
        let (source, mut commits) = steps::commits(store, &copy, previous.and_then(|it| it.source.as_deref()))?;
        // The agent's commits cannot be told from what a new base brings, so one merge holds both.
        commits.retain(|_| parents.len() == 1);
        let taken_back = previous.map(|previous| taken_back(&git, previous, &tree)).transpose()?.unwrap_or_default();
        let taken_back = taken_back.iter().map(|path| folder.name(path)).collect();
        let floor = git.text(&["rev-parse", &format!("{}^{{tree}}", parents[0])])?;
        let steps = steps::follow(store, folder, &copy, &commits, &items, [&base, &floor, &tree])?;
        let is_complete = parents.len() == 1 && steps.last().map_or(&floor, |step| &step.tree) == &tree;
        // A copy that was made anew has the files of the agent's commits, and only their messages tell of them.
        let lost_messages = if previous.is_none() && commits.is_empty() { copy.messages } else { String::new() };
        let rest = (!is_complete).then_some(lost_messages);
        Ok(Self {
            own_commits,
            needs_own_commits,
            ignored,
            taken_back,
            base,
            tree,
            parents,
            steps,
            rest,
            source,
            offered,
        })
    }

    /// Of the agent's commits.
    pub fn subjects(&self) -> Vec<String> {
        self.steps.iter().map(|step| step.message.lines().next().unwrap_or_default().to_owned()).collect()
    }

    /// Whether it ends with a commit for what the agent left uncommitted.
    pub fn has_rest(&self) -> bool {
        self.rest.is_some()
    }

    /// Names its content, and the history below it.
    pub fn version(&self) -> String {
        format!("{} {}", self.base, self.tree)
    }

    /// `message` is for the rest.
    pub fn write(&self, store: &SnapshotStore, folder: &Folder, message: &str) -> Result<PushedWork> {
        let (git, mut parents) = (Git::new(&folder.root, &store.environment), self.parents.clone());
        let rest =
            self.rest.as_ref().map(|more| Step { tree: self.tree.clone(), message: format!("{message}\n\n{more}") });
        for Step { tree, message } in self.steps.iter().chain(&rest) {
            parents = vec![write_commit(&git, tree, &parents, message)?];
        }
        Ok(PushedWork { commit: parents.remove(0), base: self.base.clone(), source: self.source.clone() })
    }

    /// Takes the changes off the review, unless the agent has added to them meanwhile.
    pub fn mark_pushed(&self, store: &SnapshotStore, run: &RunId, branch: &str) -> Result<()> {
        store.transaction(|db| {
            let is_same = records::changes(db, offers::get(db, run)?.offer)? == self.offered;
            if is_same { offers::set_branched(db, run, branch) } else { Ok(()) }
        })
    }
}

/// Tries the last push's base, then what the target has of each of the `starts`, and only then the user's own commits.
fn apply(
    store: &SnapshotStore,
    git: &Git,
    folder: &Folder,
    request: &SeriesRequest,
    starts: &[String],
    items: &[Item],
) -> Result<Applied> {
    // A copy of the pull request's own branch has the earlier rounds below its changes, and not among them.
    let is_below = |pushed: &str| starts.first().is_some_and(|start| is_ancestor(git, pushed, start));
    let earlier = request.previous.as_ref().map(|it| if is_below(&it.commit) { &it.commit } else { &it.base });
    let shared = |start: &String| Some((git.text(&["merge-base", start, &request.target]).ok()?, Some(start.clone())));
    let mut bases = Vec::from_iter(earlier.map(|base| (base.clone(), None)));
    if !request.with_own_commits {
        bases.extend(starts.iter().filter_map(shared));
    }
    bases.extend(starts.iter().map(|start| (start.clone(), Some(start.clone()))));
    // A merge with a base that lacks the earlier one would take commits out of the pull request unseen.
    bases.retain(|(base, _)| earlier.is_none_or(|earlier| is_ancestor(git, earlier, base)));
    let mut refusal = "the repository has no commit to build on".to_owned();
    for (base, start) in bases {
        match store.transaction(|db| write_tree(store, db, folder, Some(&base), items)) {
            Ok(commit) => return Ok(Applied { base, start, tree: commit.tree, ignored: commit.ignored }),
            Err(Error::Refused(cause)) => refusal = cause,
            Err(error) => return Err(error),
        }
    }
    refuse(refusal)
}

fn is_ancestor(git: &Git, ancestor: &str, commit: &str) -> bool {
    git.bytes(&["merge-base", "--is-ancestor", ancestor, commit]).is_ok()
}

/// The subjects of the commits up to `start` that neither the target nor the last push has, oldest first.
fn unpushed(git: &Git, request: &SeriesRequest, start: &str) -> Result<Vec<String>> {
    let mut list = vec!["rev-list", MAX_SUBJECTS, "--reverse", "--format=>%s", start, "--not", &request.target];
    list.extend(request.previous.iter().map(|previous| previous.commit.as_str()).chain(["--"]));
    Ok(git.text(&list)?.lines().filter_map(|line| line.strip_prefix('>')).map(str::to_owned).collect())
}

/// The files that the `previous` push changed, and that `tree` has as they were before it.
fn taken_back(git: &Git, previous: &PushedWork, tree: &str) -> Result<Vec<PathBuf>> {
    let still_changed = steps::difference(git, &previous.base, tree)?;
    let pushed = steps::difference(git, &previous.base, &previous.commit)?;
    Ok(pushed.into_keys().filter(|path| !still_changed.contains_key(path)).collect())
}
