//! `banyan tasks accept --pull-request`.

use crate::output;
use banyan_engine::Engine;
use banyan_protocol::{
    Failure, RunId,
    commands::pull_requests,
    pull_requests::{Published, PullRequestDraft, PullRequestForm, Route, RouteChoice},
};
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(next_help_heading = "Pull requests")]
pub struct PullRequestArguments {
    /// Push them to a new branch and open a pull request, or push an update to the task's own
    #[arg(long, conflicts_with = "files")]
    pub pull_request: bool,
    /// The remote to push to
    #[arg(long, value_name = "NAME", requires = "pull_request")]
    remote: Option<String>,
    /// The branch to merge into, such as main or upstream/main
    #[arg(long, value_name = "BRANCH", requires = "pull_request")]
    base: Option<String>,
    /// In place of the task's description
    #[arg(long, requires = "pull_request")]
    title: Option<String>,
    /// A file with the description, in place of the one that --dry-run prints
    #[arg(long, value_name = "FILE", requires = "pull_request")]
    body_file: Option<PathBuf>,
    /// Open it as a draft
    #[arg(long, requires = "pull_request")]
    draft: bool,
    /// Also push your own commits below the changes, if the base lacks any
    #[arg(long, requires = "pull_request")]
    with_my_commits: bool,
    /// Push nothing. Say what would be pushed, and print the description
    #[arg(long, requires = "pull_request")]
    dry_run: bool,
}

/// Only the address goes to stdout.
pub async fn publish(
    engine: &Engine,
    run: RunId,
    arguments: PullRequestArguments,
    branch: Option<String>,
    message: Option<String>,
    hook: Option<bool>,
) -> Result<(), Failure> {
    let PullRequestArguments { remote, base, title, body_file, draft: is_draft, with_my_commits, dry_run, .. } =
        arguments;
    let read = |file: PathBuf| {
        std::fs::read_to_string(&file).map_err(|error| Failure::new(format!("Cannot read {}: {error}", file.display())))
    };
    let description = body_file.map(read).transpose()?;
    let route = RouteChoice { remote, branch, base, with_own_commits: Some(with_my_commits) };
    let draft = engine.send(pull_requests::Draft { run: run.clone(), route: route.clone() }).await?;
    if let Some(problem) = draft.problem {
        return Err(Failure::new(problem));
    }
    let title = title.unwrap_or(draft.title.clone());
    let message = message.unwrap_or(if draft.is_update { draft.message.clone() } else { title.clone() });
    output::note(describe(&draft, &message, with_my_commits));
    let (description, version) = (description.unwrap_or(draft.description), draft.version);
    if dry_run {
        return output::print(description.trim_end());
    }
    let form = PullRequestForm { route, version, title, description, message, is_draft, hook };
    let (words, address) = match engine.send(pull_requests::Publish { run, form }).await? {
        Published::Opened { number, url } => (format!("Opened pull request #{number}."), Some(url)),
        Published::Updated { number, url } => (format!("Pull request #{number} has the changes."), Some(url)),
        Published::Pushed { cause, page } => {
            let next = if page.is_some() { "\nOpen it on this page:" } else { "" };
            (format!("The branch is pushed, but no pull request was opened. {cause}{next}"), page)
        }
    };
    output::note(words);
    address.map_or(Ok(()), output::print)
}

fn describe(draft: &PullRequestDraft, message: &str, with_own_commits: bool) -> String {
    let Route { remote, branch, base_remote, base } = &draft.route;
    let list =
        |subjects: &[String]| subjects.iter().map(|it| format!("\n  {}", output::one_line(it))).collect::<String>();
    let rest = draft.has_rest.then(|| message.lines().next().unwrap_or_default().to_owned());
    let commits = Vec::from_iter(draft.commits.iter().cloned().chain(rest));
    let commits = if commits.is_empty() { " no new commits".to_owned() } else { list(&commits) };
    let mut text = format!("To {remote}/{branch}, for {base_remote}/{base}:{commits}");
    if !draft.own_commits.is_empty() && (with_own_commits || !draft.needs_own_commits) {
        let fate = if with_own_commits { "go along" } else { "are left out" };
        text += &format!("\nThese commits of yours {fate}:{}", list(&draft.own_commits));
    } else if !draft.own_commits.is_empty() {
        text += "\nThat takes commits of yours, and so --with-my-commits.";
    }
    text.extend(draft.ignored.iter().map(|path| format!("\n{path} is left out, because git ignores it.")));
    text.extend(draft.taken_back.iter().map(|path| format!("\nAll that was pushed of {path} is taken back.")));
    text
}
