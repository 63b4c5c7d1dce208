//! GitHub, through `gh`.

use super::{Found, Host, Job, Proposal, Standing, check, comment, place};
use banyan_protocol::{
    Failure,
    pull_requests::{CiState, PullRequestState},
};
use serde::Deserialize;
use std::collections::BTreeMap;

#[derive(Deserialize)]
struct User {
    #[serde(default)]
    login: String,
}

/// The author of a comment may have closed their account.
fn login(user: Option<User>) -> String {
    user.map(|user| user.login).filter(|login| !login.is_empty()).unwrap_or_else(|| "ghost".into())
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Listed {
    number: u64,
    url: String,
    is_cross_repository: bool,
    head_repository_owner: Option<User>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Viewed {
    state: String,
    head_ref_oid: String,
    status_check_rollup: Option<Vec<Check>>,
    comments: Option<Vec<Remark>>,
    reviews: Option<Vec<Remark>>,
}

/// A check run, or a commit status from an outside service.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Check {
    #[serde(alias = "context")]
    name: String,
    workflow_name: String,
    /// Empty until it has ended.
    #[serde(alias = "state")]
    conclusion: String,
    #[serde(alias = "targetUrl")]
    details_url: String,
    started_at: String,
}

/// A comment on the whole, or the text of a review.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Remark {
    author: Option<User>,
    body: String,
    /// A review has none until it is submitted.
    #[serde(alias = "submittedAt")]
    created_at: Option<String>,
    #[serde(default)]
    is_minimized: bool,
}

#[derive(Deserialize)]
struct LineComment {
    user: Option<User>,
    body: String,
    path: String,
    line: Option<u64>,
    original_line: Option<u64>,
    created_at: String,
}

fn repository(host: &Host) -> String {
    format!("--repo={}/{}", host.repository.host, host.repository.path)
}

pub(super) async fn find_or_open(host: &Host, proposal: &Proposal<'_>) -> Result<(Found, bool), Failure> {
    let (comparison, repository) = (proposal.comparison, repository(host));
    let (head, fields) =
        (format!("--head={}", comparison.branch), "--json=number,url,isCrossRepository,headRepositoryOwner");
    let listed: Vec<Listed> = host.json(&["pr", "list", &repository, &head, "--state=open", fields], None).await?;
    // Someone else's fork may have a branch of the same name.
    let is_own = |listed: &Listed| match &listed.head_repository_owner {
        _ if comparison.head.path == comparison.target.path => !listed.is_cross_repository,
        owner => owner.as_ref().is_some_and(|owner| owner.login.eq_ignore_ascii_case(comparison.head.owner())),
    };
    if let Some(Listed { number, url, .. }) = listed.into_iter().find(is_own) {
        return Ok((Found(number, url), false));
    }
    let (head, base) = (format!("--head={}", comparison.qualified_branch()), format!("--base={}", comparison.base));
    let title = format!("--title={}", proposal.title);
    let mut create = vec!["pr", "create", &repository, &head, &base, &title, "--body-file=-"];
    create.extend(proposal.is_draft.then_some("--draft"));
    let printed = host.run(&create, Some(proposal.description)).await?;
    let found = |url: &str| Some(Found(url.rsplit_once("/pull/")?.1.parse().ok()?, url.to_owned()));
    Ok((printed.split_whitespace().rev().find_map(found).ok_or_else(|| host.unreadable(&printed))?, true))
}

pub(super) async fn standing(host: &Host, number: u64) -> Result<Standing, Failure> {
    let (path, fields) = (&host.repository.path, "--json=state,headRefOid,statusCheckRollup,comments,reviews");
    let view = ["pr", "view", &number.to_string(), &repository(host), fields];
    let on_lines = format!("repos/{path}/pulls/{number}/comments?per_page=100");
    let (viewed, on_lines) = tokio::try_join!(host.json::<Viewed>(&view, None), host.list::<LineComment>(&on_lines))?;
    let head = viewed.head_ref_oid;

    let mut all = viewed.status_check_rollup.unwrap_or_default();
    // Of a check that ran more than once, the latest counts. One that has not begun has no time yet.
    all.sort_by_key(|check| (check.conclusion.is_empty(), check.started_at.clone()));
    let latest = BTreeMap::from_iter(all.into_iter().map(|it| ([it.workflow_name.clone(), it.name.clone()], it)));
    let checks = latest.into_values().filter_map(|Check { name, workflow_name, conclusion, details_url, .. }| {
        let state = match conclusion.as_str() {
            "SKIPPED" | "NEUTRAL" => return None,
            "SUCCESS" => CiState::Passed,
            "" | "PENDING" | "EXPECTED" | "STALE" => CiState::Pending,
            _ => CiState::Failed,
        };
        let job = job_in(&details_url).map(|job| Job(format!("repos/{path}/actions/jobs/{job}/logs")));
        let name = if workflow_name.is_empty() { name } else { format!("{workflow_name} / {name}") };
        Some((check(name, state, Some(details_url), &head), job))
    });
    let checks = checks.collect();

    let remarks = viewed.comments.into_iter().chain(viewed.reviews).flatten().filter(|remark| !remark.is_minimized);
    let remarks = remarks.filter_map(|it| Some((it.created_at?, login(it.author), None, it.body)));
    let on_line =
        |it: LineComment| (it.created_at, login(it.user), Some(place(it.path, it.line.or(it.original_line))), it.body);
    let mut comments = Vec::from_iter(remarks.chain(on_lines.into_iter().map(on_line)));
    comments.retain(|(.., text)| !text.trim().is_empty());
    comments.sort();
    let comments =
        comments.into_iter().map(|(time, author, place, text)| comment(author, place, text, &time)).collect();
    let state = match viewed.state.as_str() {
        "OPEN" => PullRequestState::Open,
        "MERGED" => PullRequestState::Merged,
        "CLOSED" => PullRequestState::Closed,
        other => return Err(host.unreadable(format!("the state {other:?} is unknown"))),
    };
    Ok(Standing { state, head, checks, comments })
}

/// From the page of a job of GitHub Actions, like `…/actions/runs/7/job/42`.
fn job_in(url: &str) -> Option<u64> {
    let (_, job) = url.split_once("/actions/runs/")?.1.split_once("/job")?;
    job.trim_start_matches(['s', '/']).split(['?', '#']).next()?.parse().ok()
}
