//! GitLab, through `glab api`. Its `mr` commands want a checkout of the branch, and their JSON differs by version.

use super::{Found, Host, Job, Proposal, Standing, check, comment, place};
use banyan_protocol::{
    Failure,
    pull_requests::{CiState, PullRequestState},
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::json;
use url::form_urlencoded::byte_serialize;

#[derive(Deserialize)]
struct Project {
    id: u64,
}

#[derive(Deserialize)]
struct MergeRequest {
    iid: u64,
    web_url: String,
    state: String,
    source_project_id: Option<u64>,
    sha: Option<String>,
    head_pipeline: Option<Pipeline>,
}

#[derive(Deserialize)]
struct Pipeline {
    id: u64,
    project_id: u64,
    status: String,
    web_url: Option<String>,
}

#[derive(Deserialize)]
struct PipelineJob {
    id: u64,
    name: String,
    status: String,
    #[serde(default)]
    allow_failure: bool,
    web_url: Option<String>,
}

#[derive(Deserialize)]
struct Note {
    author: Author,
    body: String,
    created_at: String,
    /// GitLab's own, such as "added 1 commit".
    system: bool,
    resolved: Option<bool>,
    position: Option<Position>,
}

#[derive(Deserialize)]
struct Author {
    username: String,
}

#[derive(Deserialize)]
struct Position {
    new_path: Option<String>,
    new_line: Option<u64>,
}

fn encode(text: &str) -> String {
    byte_serialize(text.as_bytes()).collect()
}

async fn get<T: DeserializeOwned>(host: &Host, path: &str) -> Result<T, Failure> {
    host.json(&["api", &host.hostname(), path], None).await
}

pub(super) async fn find_or_open(host: &Host, proposal: &Proposal<'_>) -> Result<(Found, bool), Failure> {
    let Proposal { comparison, title, description, is_draft } = *proposal;
    let project = async |path: &str| get::<Project>(host, &format!("projects/{}", encode(path))).await.map(|it| it.id);
    let target = project(&comparison.target.path).await?;
    let is_fork = comparison.head.path != comparison.target.path;
    let source = if is_fork { project(&comparison.head.path).await? } else { target };
    let open = format!("projects/{target}/merge_requests?state=opened&source_branch={}", encode(comparison.branch));
    let listed: Vec<MergeRequest> = host.list(&open).await?;
    if let Some(found) = listed.into_iter().find(|listed| listed.source_project_id == Some(source)) {
        return Ok((Found(found.iid, found.web_url), false));
    }
    let body = json!({
        "source_branch": comparison.branch,
        "target_branch": comparison.base,
        "target_project_id": target,
        "title": if is_draft { format!("Draft: {title}") } else { title.to_owned() },
        "description": description,
    });
    let (hostname, path) = (host.hostname(), format!("projects/{source}/merge_requests"));
    let create = ["api", &hostname, "--method=POST", "--header=Content-Type: application/json", "--input=-", &path];
    let created: MergeRequest = host.json(&create, Some(&body.to_string())).await?;
    Ok((Found(created.iid, created.web_url), true))
}

pub(super) async fn standing(host: &Host, number: u64) -> Result<Standing, Failure> {
    let path = format!("projects/{}/merge_requests/{number}", encode(&host.repository.path));
    let notes = format!("{path}/notes?sort=asc&order_by=created_at&per_page=100");
    let (request, notes) = tokio::try_join!(get::<MergeRequest>(host, &path), host.list::<Note>(&notes))?;
    let (head, mut checks) = (request.sha.unwrap_or_default(), Vec::new());
    if let Some(Pipeline { id, project_id, status, web_url }) = request.head_pipeline {
        let jobs = format!("projects/{project_id}/pipelines/{id}/jobs?per_page=100");
        for job in host.list::<PipelineJob>(&jobs).await? {
            let state = state_of(&job.status).filter(|state| !job.allow_failure || *state == CiState::Passed);
            let log = Job(format!("projects/{project_id}/jobs/{}/trace", job.id));
            checks.extend(state.map(|state| (check(job.name, state, job.web_url, &head), Some(log))));
        }
        // A pipeline can fail or wait for what is none of its jobs, such as its own file or another pipeline.
        let whole = state_of(&status).or((status == "manual").then_some(CiState::Pending));
        if let Some(state) = whole.filter(|_| whole > checks.iter().map(|(check, _)| check.state).max()) {
            checks.push((check(format!("Pipeline {id}"), state, web_url, &head), None));
        }
    }
    let comments = notes.into_iter().filter(|note| !note.system && note.resolved != Some(true)).map(|note| {
        let place = note.position.and_then(|position| Some(place(position.new_path?, position.new_line)));
        comment(note.author.username, place, note.body, &note.created_at)
    });
    let state = match request.state.as_str() {
        "merged" => PullRequestState::Merged,
        "closed" => PullRequestState::Closed,
        _ => PullRequestState::Open,
    };
    Ok(Standing { state, head, checks, comments: comments.collect() })
}

fn state_of(status: &str) -> Option<CiState> {
    match status {
        "skipped" | "manual" => None,
        "success" => Some(CiState::Passed),
        "failed" | "canceled" => Some(CiState::Failed),
        _ => Some(CiState::Pending),
    }
}
