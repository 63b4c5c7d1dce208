//! The commands of the Inbox and the Changes tab.

use crate::{
    Engine,
    checks::results,
    review::{changes, decide, evidence, git_hooks, overlaps, rebuild, rewind, storage, undo},
};
use banyan_agent::{Dispatch, find_permitted_agent};
use banyan_protocol::{
    Failure, RunId,
    review::{ReviewCommand, ReviewReply},
};
use banyan_session::{blocking, report};
use std::path::Path;

const MAX_PATCH_BYTES: usize = 60_000;

pub(crate) async fn execute(engine: &Engine, command: ReviewCommand) -> Result<ReviewReply, Failure> {
    use {ReviewCommand as Command, ReviewReply as Reply};
    let project = |path: &str| banyan_project::folder(Path::new(path));
    Ok(match command {
        Command::Result { run } => Reply::Result(evidence::result(engine, &run).await?),
        Command::Patch { run } => Reply::Patch(evidence::patch(engine, &run, |_| true).await?),
        Command::Accept { run, picks } => Reply::Accept(decide::accept(engine, &run, picks).await?),
        Command::CommitHooks { run } => Reply::CommitHooks(git_hooks::names(engine, &run).await?),
        Command::Commit { run, picks, message, hooks } => {
            Reply::Commit(decide::commit(engine, &run, picks, message, hooks).await?)
        }
        Command::Branch { run, name, message, hooks } => {
            Reply::Branch(decide::branch(engine, &run, name, message, hooks).await?)
        }
        Command::Export { run, folder } => {
            let session = engine.sessions.session_of(&run).await?;
            Reply::Export(
                engine
                    .changes(&session, move |store| banyan_changes::export_copy(store, &run, folder.as_ref()))
                    .await?,
            )
        }
        Command::Discard { run } => Reply::Discard(decide::discard(engine, &run).await?),
        Command::Restore { run } => Reply::Restore(decide::restore(engine, &run).await?),
        Command::SendBack { run, comments, note } => {
            let note = format!("{note}\n\n{}", results::merge_failure(engine, &run).await?);
            Reply::SendBack(decide::send_back(engine, &run, &comments, &note).await?)
        }
        Command::Examine { run, agent } => Reply::Examine(examine(engine, &run, &agent).await?),
        Command::Overlaps {} => Reply::Overlaps(overlaps::all(engine, &engine.overlaps).await?),

        Command::Changes { run, subtree } => Reply::Changes(changes::of(engine, &run, subtree).await?),
        Command::ChangedLines { run } => Reply::ChangedLines(changes::lines(engine, &run).await?),
        Command::Steps { run } => Reply::Steps(changes::steps(engine, &run).await?),
        Command::Rebuild { run, path } => Reply::Rebuild(rebuild::run(engine, &run, path).await?),
        Command::RewindPoints { session } => Reply::RewindPoints(rewind::points(engine, &session).await?),
        Command::PreviewUndo { target } => Reply::PreviewUndo(undo::preview(engine, &target).await?),
        Command::Undo { target, keep, confirmed, confirmed_files } => {
            let is_confirmed =
                move |name: &String| confirmed == Some(true) || confirmed_files.iter().flatten().any(|it| it == name);
            Reply::Undo(undo::undo(engine, &target, keep.unwrap_or_default(), is_confirmed).await?)
        }

        Command::SandboxProblem {} => Reply::SandboxProblem(blocking(banyan_workspace::sandbox::available).await.err()),
        Command::SetupCommand { project: path } => {
            let path = project(&path)?;
            Reply::SetupCommand(engine.with_stores(move |stores| stores.setup_command(&path)).await?)
        }
        Command::SaveSetupCommand { project: path, command } => {
            let path = project(&path)?;
            Reply::SaveSetupCommand(engine.with_stores(move |stores| stores.save_setup_command(&path, &command)).await?)
        }
        Command::DiskUse {} => Reply::DiskUse(storage::disk_use(engine).await?),
        Command::Prune { days } => {
            engine.prune(days).await?;
            Reply::Prune(storage::disk_use(engine).await?)
        }
    })
}

/// Starts an agent that looks at a task's change.
async fn examine(engine: &Engine, task: &RunId, agent: &str) -> Result<RunId, Failure> {
    let session = engine.drive_run(task).await?;
    decide::expect_idle(&session, task)?;
    let definition = find_permitted_agent(&session, agent)?;
    let patch = evidence::patch_for_model(&session, task).await?;
    if patch.is_empty() {
        return Err(Failure::new(format!("Task {task} has no changes to look at.")));
    }
    let (summary, report) = (session.summary(task), engine.sessions.report(task).await?.unwrap_or_default());
    let description = &summary.identity.description;
    let change = if patch.len() <= MAX_PATCH_BYTES {
        format!("The change:\n{patch}")
    } else {
        format!("The change is too long to quote. It touches: {}", report::name_files(&summary.files_changed))
    };
    let prompt = format!(
        "Check the change that the agent {} made for the task \"{description}\". Your folder already holds it.\n\n\
         What it reported:\n{}\n\n{change}",
        summary.identity.agent, report.result
    );
    let lead = session.read(|state| state.summary.lead.clone());
    let mut dispatch =
        Dispatch::agent(&engine.registry, &session, &lead, &[], &definition, None, prompt).map_err(Failure::new)?;
    dispatch.identity.description = format!("Check: {description}");
    let placement = &mut dispatch.placement;
    (placement.background, placement.isolation) = (true, None);
    placement.from_task = Some(task.clone());
    session.commit(|transaction| dispatch.record(transaction, None, None)).await.map_err(Failure::new)
}
