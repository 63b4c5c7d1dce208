//! Checks that the user asks for. They are a run of their own, so they show, can be stopped, and outlast a crash.

use super::{Subject, project};
use crate::review::decide::expect_idle;
use banyan_agent::ProjectSession;
use banyan_protocol::{EventBody, Failure, RoleSource, RunId, RunIdentity, RunKind, RunSummary, review::ReviewEvent};

/// Gives the run that checks `task`, which may be one that was at it already.
pub(crate) async fn start(session: &ProjectSession, task: &RunId, again: bool) -> Result<RunId, Failure> {
    let task = session.read(|state| state.copy_owner(task).unwrap_or(state.run(task)).clone());
    let at_it = session.read(|state| {
        let is_at_it = |run: &RunSummary| {
            !run.status.is_finished() && run.review.checking.as_ref().is_some_and(|(it, _)| *it == task.id)
        };
        state.ids_where(|node| is_at_it(&node.summary)).pop()
    });
    if let Some(run) = at_it {
        session.commit(|transaction| transaction.launch(&run)).await;
        return Ok(run);
    }
    expect_idle(session, &task.id)?;
    Subject::of(&task)?;
    let commands = project::of_session(session).await?;
    if commands.is_empty() {
        return Err(Failure::new("This project has no checks. Confirm some first, or see `banyan checks`."));
    }
    let id = RunId::random();
    session
        .commit(|transaction| {
            let lead = Some(transaction.lead());
            let identity = RunIdentity::new(RunKind::Checks, lead, "checks", task.identity.description);
            let (source, model) = (RoleSource::Command { command: commands.join("\n") }, String::new());
            transaction.record(&id, EventBody::Started { identity, source, model, effort: None, background: true });
            transaction.record(&id, EventBody::Review { event: ReviewEvent::Checking { task: task.id, again } });
            transaction.launch(&id);
        })
        .await;
    Ok(id)
}
