//! Running a subagent's task again from where it began, and what there is to compare afterwards.

use crate::{Engine, review::evidence};
use banyan_agent::{Dispatch, find_permitted_agent, workplace};
use banyan_catalog::Isolation;
use banyan_protocol::{
    Content, EventBody, EventKind, Failure, Level, Mail, ResultRoute, RoleSource, RunId, Sender,
    audit::{Attempt, AttemptStep},
    review::TaskResult,
};
use std::{collections::HashMap, path::Path};

pub(super) async fn start(
    engine: &Engine,
    run: &RunId,
    agent: Option<String>,
    model: Option<String>,
) -> Result<RunId, Failure> {
    let session = engine.drive_run(run).await?;
    let asked = session.summary(run);
    let original = asked.rerun_of().map_or_else(|| asked.clone(), |original| session.summary(original));
    let Some(parent) = original.identity.parent.as_ref().filter(|_| original.policy().can_rerun) else {
        return Err(Failure::new("Only a subagent can be rerun. Other runs depend on more than a prompt and files."));
    };
    if session.read(|state| state.lineage(parent).any(|run| run.rerun_of().is_some())) {
        return Err(Failure::new("This subagent belongs to a rerun. Rerun that one instead."));
    }
    workplace::starting_point(&session, &original.id).await?;
    let definition = find_permitted_agent(&session, agent.as_deref().unwrap_or(&original.identity.agent))?;

    let posted = engine.store.events_of_kinds(&original.id, &[EventKind::MailPosted]).await?;
    let prompt = posted.into_iter().find_map(|event| match event.body {
        EventBody::MailPosted { mail: Mail { from: Sender::Task, content, .. } } => Some(Content::joined(&content)),
        _ => None,
    });
    let prompt = prompt.ok_or_else(|| Failure::new("This run was given no task."))?;
    // The limits that it inherited still bind. A workflow passes on those of its own parent.
    let delegator = session.read(|state| {
        state.lineage(parent).find(|run| !run.policy().drives_children).map_or(parent, |run| &run.id).clone()
    });
    let modes =
        match engine.store.events_of_kinds(&delegator, &[EventKind::Started]).await?.pop().map(|event| event.body) {
            Some(EventBody::Started { source: RoleSource::Own { role }, .. }) => role.modes,
            _ => Vec::new(),
        };
    let model = model.or_else(|| (definition.id == original.identity.agent).then(|| original.model.clone()));
    // Under any other parent, that parent would wait for it, and its cost would count as the original's.
    let lead = session.read(|state| state.summary.lead.clone());
    let mut dispatch =
        Dispatch::agent(&engine.registry, &session, &lead, &modes, &definition, model, prompt).map_err(Failure::new)?;
    dispatch.identity.description = format!("Rerun: {}", original.identity.description);
    dispatch.identity.policy.result = ResultRoute::Inbox;
    let placement = &mut dispatch.placement;
    (placement.background, placement.isolation) = (true, Some(Isolation::Worktree));
    placement.rerun_of = Some(original.id.clone());
    session.commit(|transaction| dispatch.record(transaction, None, None)).await.map_err(Failure::new)
}

pub(super) async fn attempt(engine: &Engine, run: &RunId) -> Result<Attempt, Failure> {
    let TaskResult { report, files, .. } = evidence::result(engine, run).await?;
    let project = engine.sessions.stored_session(&engine.sessions.session_of(run).await?).await?.project;
    let (mut steps, mut warnings, mut step_of_call) = (Vec::new(), Vec::new(), HashMap::new());
    for event in
        engine.store.events_of_kinds(run, &[EventKind::Replied, EventKind::ToolFinished, EventKind::Notice]).await?
    {
        match event.body {
            EventBody::Replied { turn, .. } => {
                for call in turn.calls {
                    let subject = banyan_tools::subject(&call.name, &call.input, Path::new(&project));
                    step_of_call.insert(call.id, steps.len());
                    steps.push(AttemptStep { tool: call.name, subject, outcome: None });
                }
            }
            EventBody::ToolFinished { call, output } => {
                if let Some(index) = step_of_call.remove(&call) {
                    steps[index].outcome = Some(output.outcome);
                }
            }
            EventBody::Notice { level: Level::Warning, text, .. } => warnings.push(text),
            _ => {}
        }
    }
    Ok(Attempt { report, files, steps, warnings })
}
