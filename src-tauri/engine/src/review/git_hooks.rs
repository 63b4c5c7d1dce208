//! Running git's hooks for a commit. They may run files that an agent wrote, and do so outside the sandbox, so the user
//! is always asked.

use super::Task;
use banyan_agent::{ProjectSession, Services, workplace::copy};
use banyan_changes::Proposal;
use banyan_protocol::{Failure, RunId};
use banyan_session::blocking;
use banyan_workspace::{git, process};
use tokio::runtime::Handle;

/// Variables from a git that started Banyan would point this one at another repository. The hooks are those of the user's
/// folder, wherever they then work.
const RUN: &str = r#"unset $(git rev-parse --local-env-vars)
hooks=$(git rev-parse --path-format=absolute --git-path hooks) && cd "$BANYAN_FOLDER" &&
GIT_INDEX_FILE="$BANYAN_INDEX" GIT_EDITOR=: git -c core.hooksPath="$hooks" hook run"#;

/// Those that would judge a commit of the task's changes.
pub(crate) async fn names(services: &Services, task: &RunId) -> Result<Vec<String>, Failure> {
    let (root, environment) = (Task::load(services, task).await?.main.root, services.environment());
    Ok(blocking(move || git::commit_hooks(&root, &environment)).await.into_iter().map(Into::into).collect())
}

/// What runs the hooks, if there are any and the user `wants` them. It blocks.
pub(super) async fn runner(
    session: &ProjectSession,
    task: &RunId,
    wants: Option<bool>,
) -> Result<Option<impl Fn(&Proposal) -> Result<(), String> + Send + use<>>, Failure> {
    let names = if wants == Some(false) { Vec::new() } else { names(&session.services, task).await? };
    if !names.is_empty() && wants.is_none() {
        return Err(Failure::new(format!(
            "Git has hooks for this commit: {}. They run outside the sandbox, and may run files that an agent wrote. \
             Say whether they should, in the dialog or with --run-hooks or --no-verify.",
            names.join(", ")
        )));
    }
    let (session, runtime) = (session.clone(), Handle::current());
    Ok((!names.is_empty()).then_some(move |proposal: &Proposal| {
        names.iter().try_for_each(|name| runtime.block_on(run(&session, name, proposal)))
    }))
}

async fn run(session: &ProjectSession, name: &str, proposal: &Proposal) -> Result<(), String> {
    let arguments = match name {
        "prepare-commit-msg" => r#""$BANYAN_MESSAGE" message"#,
        "commit-msg" => r#""$BANYAN_MESSAGE""#,
        _ => "",
    };
    let [folder, index, message] =
        [&proposal.folder, &proposal.index, &proposal.message].map(|it| it.to_string_lossy());
    let variables = [("BANYAN_FOLDER", &*folder), ("BANYAN_INDEX", &*index), ("BANYAN_MESSAGE", &*message)];
    let options = process::Options { variables: &variables, ..Default::default() };
    let ran =
        copy::run_for_user(session, &format!("{RUN} {name} -- {arguments}"), &session.folder().root, options).await;
    ran.map_err(|failure| format!("git's {name} hook refused the commit: {failure}"))
}
