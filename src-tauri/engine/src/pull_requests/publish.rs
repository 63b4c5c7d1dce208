//! Pushing a task's work, and opening its pull request. Each step first looks whether it was done already, so the whole
//! can be repeated after a crash or a refusal.

use super::{
    address::{Comparison, Kind},
    amend, draft,
    host::{Host, Proposal},
    record,
    repository::Repository,
    route, status,
};
use crate::review::decide;
use banyan_agent::{ProjectSession, Services};
use banyan_protocol::{
    Failure, RunId,
    pull_requests::{CiState, OpenedPullRequest, Published, PullRequest, PullRequestForm, PushedWork, Route},
};
use tokio::sync::Mutex;

/// Two pushes for one task would each journal their own commits.
static PUBLISHING: Mutex<()> = Mutex::const_new(());

struct Publication<'a> {
    session: ProjectSession,
    repository: Repository,
    run: &'a RunId,
    route: Route,
    form: &'a PullRequestForm,
}

pub(crate) async fn publish(services: &Services, run: &RunId, form: &PullRequestForm) -> Result<Published, Failure> {
    if form.title.trim().is_empty() {
        return Err(Failure::new("A pull request needs a title."));
    }
    let _publishing = PUBLISHING.lock().await;
    let (session, repository) = draft::prepare(services, run).await?;
    if session.summary(run).review.pull_request.is_some_and(|it| it.is_open()) {
        // A host that cannot be asked does not hold up the push.
        let _ = status::status(services, run).await;
        if session.summary(run).review.pull_request.is_some_and(|it| it.is_over()) {
            return Err(Failure::new("Its pull request was merged or closed. Try again to open a new one."));
        }
    }
    let task = session.summary(run);
    let route = route::choose(&repository, &task, &draft::title(&session, run), &form.route).await?;
    let publication = Publication { session, repository, run, route, form };
    let printed = if draft::is_pushed(&task) { String::new() } else { publication.push().await? };
    publication.open(&printed).await
}

impl Publication<'_> {
    fn known(&self) -> PullRequest {
        let known = self.session.summary(self.run).review.pull_request;
        let is_same = |known: &Route| (&known.remote, &known.branch) == (&self.route.remote, &self.route.branch);
        let route = self.route.clone();
        match known.filter(|known| is_same(&known.route) && !known.is_over()) {
            Some(known) => PullRequest { route, ..*known },
            None => PullRequest { route, pushed: None, pushing: None, compare_page: None, opened: None, sent: vec![] },
        }
    }

    async fn amend(&self, change: impl FnOnce(&mut PullRequest)) {
        let quietly = |pull_request: &mut PullRequest| {
            change(pull_request);
            false
        };
        self.session.commit(|transaction| amend(transaction, self.run, quietly)).await;
    }

    /// Gives what the remote said.
    async fn push(&self) -> Result<String, Failure> {
        let Self { session, repository, run, route, form } = self;
        if form.hook.is_none() && repository.has_push_hook().await {
            return Err(Failure::new(
                "Git has a pre-push hook. It runs outside the sandbox, and may run files that an agent wrote. Say \
                 whether it should, in the dialog or with --run-hooks or --no-verify.",
            ));
        }
        let (tip, previous) = self.look_at_remote().await?.unzip();
        let series = draft::plan(session, run, route, &form.route, previous.clone()).await?;
        if series.needs_own_commits {
            return Err(Failure::new(format!(
                "The changes build on commits of yours that {}/{} lacks:\n{}\nPush those first, or take them along, in \
                 the dialog or with --with-my-commits.",
                route.base_remote,
                route.base,
                series.own_commits.join("\n")
            )));
        }
        if series.version() != form.version {
            return Err(Failure::new("The changes are no longer those that were shown. Look at them again."));
        }
        let message = if form.message.trim().is_empty() { &form.title } else { &form.message };
        let (folder, message) = (session.folder(), message.trim().to_owned());
        let written = session.changes(move |store| Ok((series.write(store, &folder, &message)?, series)));
        let (work, series) = written.await?;

        let is_new = previous.as_ref().is_none_or(|previous| previous.commit != work.commit);
        let begun = PullRequest { pushed: previous, pushing: Some(work.clone()), ..self.known() };
        session
            .commit(|transaction| {
                record(transaction, run, begun, false);
                transaction.sync();
            })
            .await;
        let printed = if is_new { self.send(&work.commit, tip.as_deref()).await? } else { String::new() };
        self.amend(|known| {
            (known.pushed, known.pushing) = (Some(work), None);
            if let Some(opened) = known.opened.as_mut().filter(|_| is_new) {
                opened.ci = opened.ci.map(|_| CiState::Pending);
            }
        })
        .await;
        // A task that was resumed meanwhile goes on offering its changes.
        if decide::expect_idle(session, run).is_ok() {
            let branch = route.branch.clone();
            decide::take(session, run, move |store, _, author| series.mark_pushed(store, &author.run, &branch)).await?;
        }
        Ok(printed)
    }

    /// Where the remote has the branch, and the last of the task's work in it.
    async fn look_at_remote(&self) -> Result<Option<(String, PushedWork)>, Failure> {
        let (known, Route { remote, branch, .. }) = (self.known(), &self.route);
        let Some(tip) = self.repository.remote_tip(remote, branch).await? else {
            if known.pushed.is_none() {
                return Ok(None);
            }
            self.amend(|known| (known.pushed, known.pushing, known.opened) = (None, None, None)).await;
            return Err(Failure::new(format!(
                "{remote} no longer has the branch {branch}, so it may have been merged. Try again to push a new one."
            )));
        };
        if known.pushing.is_some() || known.pushed.is_some() {
            self.repository.fetch_pushed(remote, branch).await?;
        }
        for work in known.pushing.into_iter().chain(known.pushed.clone()) {
            if self.repository.is_ancestor(&work.commit, &tip).await {
                return Ok(Some((tip, work)));
            }
        }
        if known.pushed.is_none() {
            return Err(Failure::new(format!("{remote} has a branch {branch} already. Choose another name.")));
        }
        self.amend(|known| (known.pushed, known.pushing, known.opened) = (None, None, None)).await;
        Err(Failure::new(format!(
            "The branch {branch} on {remote} no longer holds the commits that were pushed, and Banyan never pushes by \
             force. Try again to push a new branch."
        )))
    }

    /// What others have added to the branch is merged in.
    async fn send(&self, commit: &str, tip: Option<&str>) -> Result<String, Failure> {
        let (Route { remote, branch, .. }, mut commit) = (&self.route, commit.to_owned());
        if let Some(tip) = tip
            && !self.repository.is_ancestor(tip, &commit).await
        {
            let merged = self.repository.merge(tip, &commit, &format!("Merge the next round into {branch}")).await;
            commit = merged.map_err(|failure| {
                Failure::new(format!(
                    "Someone has added commits to {branch} on {remote}, and the update cannot be merged with them. \
                     Have the agent make the same changes, or keep the update as a branch and merge it with git.\n\
                     {failure}"
                ))
            })?;
        }
        let pushed = self.repository.push(remote, &commit, branch, self.form.hook == Some(true)).await;
        pushed.map_err(|failure| Failure::new(format!("The push to {remote} did not succeed. {failure}")))
    }

    async fn open(&self, printed: &str) -> Result<Published, Failure> {
        let Self { session, repository, route, form, .. } = self;
        if let Some(OpenedPullRequest { number, url, .. }) = self.known().opened {
            return Ok(Published::Updated { number, url });
        }
        let addresses =
            (repository.address(&route.remote, true).await, repository.address(&route.base_remote, false).await);
        let (Some(head), Some(target)) = addresses else {
            let cause = format!("The address of {} names no host of pull requests.", route.base_remote);
            return Ok(Published::Pushed { cause, page: None });
        };
        let comparison = Comparison { head: &head, branch: &route.branch, target: &target, base: &route.base };
        let (title, description) = (form.title.trim(), form.description.as_str());
        let proposal = Proposal { comparison: &comparison, title, description, is_draft: form.is_draft };
        let (kind, cause) = match Host::of(&session.services, &target).await {
            Err(failure) => (target.kind(), failure),
            Ok(host) => match host.find_or_open(&proposal).await {
                Err(failure) => (Some(host.kind()), failure),
                Ok((opened, is_new)) => {
                    let (number, url) = (opened.number, opened.url.clone());
                    self.amend(|known| (known.opened, known.compare_page) = (Some(opened), None)).await;
                    return Ok(if is_new {
                        Published::Opened { number, url }
                    } else {
                        Published::Updated { number, url }
                    });
                }
            },
        };
        let named = target.link_in(printed).or(self.known().compare_page).filter(|_| kind.is_none());
        let page = |title, text| named.clone().or_else(|| comparison.page(kind.unwrap_or(Kind::Gitea), title, text));
        self.amend(|known| known.compare_page = page("", "")).await;
        Ok(Published::Pushed { cause: cause.message, page: page(title, description) })
    }
}
