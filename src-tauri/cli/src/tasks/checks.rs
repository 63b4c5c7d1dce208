//! Checking tasks, comparing attempts, and accepting all that pass.

use crate::{describe, output};
use banyan_engine::Engine;
use banyan_protocol::{
    Failure, RunId, RunSummary,
    checks::{CheckVerdict, Checks},
    commands::{attempts, checks, session},
};
use std::process::ExitCode;

const MAX_LINES_SHOWN: usize = 40;

pub(super) async fn current(engine: &Engine, run: &RunId) -> Result<Option<Checks>, Failure> {
    Ok(engine.send(checks::Results { runs: vec![run.clone()] }).await?.pop().flatten())
}

/// Waits for a run that this process has started, and fails if that did.
async fn wait_for(engine: &Engine, task: &RunSummary, run: RunId) -> Result<RunSummary, Failure> {
    engine.settled(&task.session).await;
    let runs = engine.send(session::Open { session: task.session.clone() }).await?.runs;
    let run = runs.into_iter().find(|other| other.id == run).ok_or_else(|| Failure::new("The run has gone."))?;
    run.reason.clone().map_or(Ok(run), |reason| Err(reason.into_text().into()))
}

pub(super) async fn check(engine: &Engine, task: &RunSummary, again: bool) -> Result<ExitCode, Failure> {
    let _lease = engine.drives(&task.session).await?;
    let run = wait_for(engine, task, engine.send(checks::Run { run: task.id.clone(), again }).await?).await?;
    let task = run.review.checking.map_or(task.id.clone(), |(task, _)| task);
    let checks = current(engine, &task).await?.ok_or_else(|| Failure::new("The checks left no result."))?;
    for run in checks.runs.iter().filter(|run| !run.has_passed()) {
        let Some(output) = run.output.clone() else { continue };
        let text = engine.send(checks::Output { run: task.clone(), output }).await?;
        let last = text.lines().skip(text.lines().count().saturating_sub(MAX_LINES_SHOWN));
        output::note(format!("{}:\n{}", run.command, String::from_iter(last.map(|line| format!("  │ {line}\n")))));
    }
    output::print(checks.lines().join("\n"))?;
    Ok(if checks.current_verdict() == Some(CheckVerdict::Passed) { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

pub(super) async fn compare(engine: &Engine, task: &RunSummary, break_tie: bool) -> Result<(), Failure> {
    let group = task.attempt().map_or(&task.id, |attempt| &attempt.group);
    if break_tie {
        let _lease = engine.drives(&task.session).await?;
        let reviewer = wait_for(engine, task, engine.send(attempts::BreakTie { group: group.clone() }).await?).await?;
        output::note(engine.send(session::Report { run: reviewer.id }).await?.unwrap_or_default().result);
    }
    let ranking = engine.send(attempts::Ranking { group: group.clone() }).await?;
    output::print(ranking.describe(&engine.send(session::Open { session: task.session.clone() }).await?.runs))?;
    if !ranking.tied.is_empty() && ranking.reviewers_choice.is_none() {
        output::note(format!("The first {} differ only in size. --break-tie asks code-reviewer.", ranking.tied.len()));
    }
    Ok(())
}

/// The oldest goes first.
pub(super) async fn accept_passing(engine: &Engine, mut tasks: Vec<RunSummary>) -> Result<ExitCode, Failure> {
    tasks.retain(|task| task.review.awaits_review());
    tasks.sort_by_key(|task| task.created_at);
    let outcome =
        engine.send(checks::AcceptPassing { runs: tasks.iter().map(|task| task.id.clone()).collect() }).await?;
    let name = |id: &RunId| {
        let task = tasks.iter().find(|task| task.id == *id);
        let about = task.map(|task| format!("{}: {}", describe::name(task), task.identity.description));
        output::one_line(&format!("{id} ({})", about.unwrap_or_default()))
    };
    outcome.accepted.iter().try_for_each(|task| output::print(format!("Accepted {}.", name(task))))?;
    outcome.skipped.iter().for_each(|it| output::note(format!("Skipped {}. {}", name(&it.run), it.cause)));
    match outcome.stopped_at {
        Some(it) => Err(Failure::new(format!("Stopped at {}. {}", name(&it.run), it.cause))),
        None if outcome.accepted.is_empty() => Err(Failure::new("No task that awaits review has passed its checks.")),
        None => Ok(ExitCode::SUCCESS),
    }
}
