//! Pushing a task's changes as a pull request, and what its host says about them.

use crate::{RunId, commands};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

/// How far a task's pull request has come. It is journalled before each step that a crash could cut short.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct PullRequest {
    pub route: Route,
    /// What the remote is known to have.
    pub pushed: Option<PushedWork>,
    /// What it may have, since a push began and was not seen to end.
    pub pushing: Option<PushedWork>,
    /// The host's page for opening it by hand.
    pub compare_page: Option<String>,
    pub opened: Option<OpenedPullRequest>,
    /// The ids of the CI checks and comments that its agent was sent.
    pub sent: Vec<String>,
}

impl PullRequest {
    pub fn is_open(&self) -> bool {
        self.opened.as_ref().is_some_and(|opened| opened.state == PullRequestState::Open)
    }

    /// It was merged or closed, so further work needs a new one.
    pub fn is_over(&self) -> bool {
        self.opened.is_some() && !self.is_open()
    }
}

/// The `branch` on `remote` is to be merged into `base` on `base_remote`. The two remotes differ for a fork.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Route {
    pub remote: String,
    pub branch: String,
    pub base_remote: String,
    pub base: String,
}

/// Ids of commits.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct PushedWork {
    /// The last one that holds the task's work. What others add to the branch is merged in above it.
    pub commit: String,
    /// The one that the task's changes were applied to.
    pub base: String,
    /// HEAD in the agent's copy at the time.
    pub source: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct OpenedPullRequest {
    pub repository: HostedRepository,
    pub number: u64,
    pub url: String,
    pub state: PullRequestState,
    /// `None` while the host names no checks.
    pub ci: Option<CiState>,
    pub comments: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct HostedRepository {
    pub program: HostProgram,
    pub host: String,
    /// Like `owner/name`.
    pub path: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum HostProgram {
    Gh,
    Glab,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum PullRequestState {
    Open,
    Merged,
    Closed,
}

/// The greatest among some checks is the state of them all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum CiState {
    Passed,
    Pending,
    Failed,
}

/// What is left out gets its default.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(default)]
pub struct RouteChoice {
    #[ts(optional)]
    pub remote: Option<String>,
    #[ts(optional)]
    pub branch: Option<String>,
    /// Like `main` or `upstream/main`.
    #[ts(optional)]
    pub base: Option<String>,
    /// The user's commits below the changes go along, if the base lacks any.
    #[ts(optional)]
    pub with_own_commits: Option<bool>,
}

/// What would be pushed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct PullRequestDraft {
    pub route: Route,
    /// The branch was pushed before, so its route is fixed.
    pub is_update: bool,
    pub remotes: Vec<String>,
    /// Like `origin/main`.
    pub bases: Vec<String>,
    pub title: String,
    pub description: String,
    /// For the commit that ends an update.
    pub message: String,
    /// The subjects of the agent's commits.
    pub commits: Vec<String>,
    /// One more commit holds what it left uncommitted.
    pub has_rest: bool,
    /// The subjects of the user's commits below the changes, which the base lacks.
    pub own_commits: Vec<String>,
    /// The changes do not apply without those.
    pub needs_own_commits: bool,
    /// Left out, because git ignores them.
    pub ignored: Vec<String>,
    /// The update takes back all that was pushed of these files.
    pub taken_back: Vec<String>,
    /// The repository has a `pre-push` hook.
    pub has_hook: bool,
    /// Why nothing can be pushed by this route.
    pub problem: Option<String>,
    /// Names exactly this content, so that nothing else is pushed.
    pub version: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, TS)]
pub struct PullRequestForm {
    pub route: RouteChoice,
    pub version: String,
    pub title: String,
    pub description: String,
    /// For the commit with what the agent left uncommitted. When it is empty, the title serves.
    pub message: String,
    /// It is opened as a draft.
    pub is_draft: bool,
    /// Whether the `pre-push` hook runs, which it does outside any sandbox. It must be given if there is one.
    pub hook: Option<bool>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Published {
    Opened {
        number: u64,
        url: String,
    },
    /// The branch had a pull request already.
    Updated {
        number: u64,
        url: String,
    },
    /// The branch is pushed, and `cause` says why no pull request was opened. The `page` has the form filled in.
    Pushed {
        cause: String,
        page: Option<String>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct CiCheck {
    pub id: String,
    pub name: String,
    pub state: CiState,
    pub url: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct ReviewerComment {
    /// It changes with the text, so that only what the user saw reaches the agent.
    pub id: String,
    pub author: String,
    /// Like `src/limit.rs:12`.
    pub place: Option<String>,
    pub text: String,
}

/// Strangers may have written any of this.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct PullRequestStatus {
    pub pull_request: OpenedPullRequest,
    pub checks: Vec<CiCheck>,
    /// Oldest first.
    pub comments: Vec<ReviewerComment>,
}

commands! {
    PullRequests(PullRequestsCommand) -> PullRequestsReply, PullRequestsReplies;

    /// Pushes nothing.
    Draft { run: RunId, route: RouteChoice } -> PullRequestDraft;
    /// Pushes what is new, and opens the pull request unless there is one. It can be repeated after any failure.
    Publish { run: RunId, form: PullRequestForm } -> Published;
    /// Asks the host, and journals what has changed.
    Status { run: RunId } -> PullRequestStatus;
    /// Resumes the agent with these failed checks and comments.
    SendBack { run: RunId, ids: Vec<String> } -> ();
}
