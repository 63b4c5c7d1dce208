//! Running a subagent's task again from where it began, and what there is to compare afterwards.

use crate::{
    Engine,
    actions::Dispatch,
    review::{self, is_isolated},
    run::find_agent,
    session::Session,
};
use banyan_catalog::Isolation;
use banyan_changes::{Moment, StartingPoint};
use banyan_protocol::{
    Content, EventBody, Failure, Level, Mail, RoleSource, RunId, RunKind, RunSummary, Sender, Status,
    audit::{Attempt, AttemptStep},
    review::{ReviewCommand, ReviewReply},
};
use std::{collections::HashMap, path::Path};

pub(crate) fn is_rerun(run: &RunSummary) -> bool {
    original_of(run).is_some()
}

fn original_of(run: &RunSummary) -> Option<&RunId> {
    run.review.isolation.as_ref()?.rerun_of.as_ref()
}

pub(super) async fn start(
    engine: &Engine,
    run: &RunId,
    agent: Option<String>,
    model: Option<String>,
) -> Result<RunId, Failure> {
    let session = engine.drive_here(&engine.session_of(run).await?).await?;
    let asked = session.summary(run);
    let original = original_of(&asked).map_or_else(|| asked.clone(), |original| session.summary(original));
    let (RunKind::Agent, Some(parent)) = (original.identity.kind, &original.identity.parent) else {
        return Err(Failure::new("Only a subagent can be rerun. Other runs depend on more than a prompt and files."));
    };
    if session.read(|state| state.lineage(parent).any(is_rerun)) {
        return Err(Failure::new("This subagent belongs to a rerun. Rerun that one instead."));
    }
    starting_point(&session, &original.id).await?;
    let (policy, name) = (session.policy()?, agent.as_deref().unwrap_or(&original.identity.agent));
    let definition = find_agent(&*session.project()?, &policy, name).map_err(Failure::new)?;
    if policy.hides_agent(&definition.id) {
        return Err(Failure::new(format!("A rule in the settings denies the agent {}.", definition.id)));
    }

    let posted = engine.store.events_of_kinds(&original.id, &["mail_posted"]).await?;
    let prompt = posted.into_iter().find_map(|event| match event.body {
        EventBody::MailPosted { mail: Mail { from: Sender::Task, content, .. } } => Some(Content::joined(&content)),
        _ => None,
    });
    let prompt = prompt.ok_or_else(|| Failure::new("This run was given no task."))?;
    // The limits that it inherited still bind. A workflow passes on those of its own parent.
    let delegator = session.read(|state| {
        state.lineage(parent).find(|run| run.identity.kind != RunKind::Workflow).map_or(parent, |run| &run.id).clone()
    });
    let modes = match engine.store.events_of_kinds(&delegator, &["started"]).await?.pop().map(|event| event.body) {
        Some(EventBody::Started { source: RoleSource::Own { role }, .. }) => role.modes,
        _ => Vec::new(),
    };
    let model = model.or_else(|| (definition.id == original.identity.agent).then(|| original.model.clone()));
    // Under any other parent, that parent would wait for it, and its cost would count as the original's.
    let lead = session.read(|state| state.summary.lead.clone());
    let mut dispatch = Dispatch::agent(&session, &lead, &modes, &definition, model, prompt).map_err(Failure::new)?;
    dispatch.identity.description = format!("Rerun: {}", original.identity.description);
    let placement = &mut dispatch.placement;
    (placement.background, placement.isolation) = (true, Some(Isolation::Worktree));
    placement.rerun_of = Some(original.id.clone());
    session.commit(|transaction| dispatch.record(transaction, None, None)).await.map_err(Failure::new)
}

/// Where and when a run found its files.
pub(crate) async fn starting_point(session: &Session, run: &RunId) -> Result<StartingPoint, Failure> {
    let own = first_at_work(&session.engine, run).await?;
    let reports = session.engine.store.events_of_kinds(run, &["reported"]).await?;
    let until = reports.first().map_or_else(|| session.read(|state| state.seq), |event| event.seq);
    let owner = session.read(|state| state.lineage(run).find(|run| is_isolated(run)).map(|owner| owner.id.clone()));
    Ok(match owner {
        Some(owner) => StartingPoint {
            tree: first_at_work(&session.engine, &owner).await?,
            copy: Some((owner, own.seq)),
            until: 0,
        },
        None => StartingPoint { tree: own, copy: None, until },
    })
}

/// A run that had to queue saw what those before it had written.
async fn first_at_work(engine: &Engine, run: &RunId) -> Result<Moment, Failure> {
    engine.store.flush().await;
    let statuses = engine.store.events_of_kinds(run, &["status_changed"]).await?;
    let first =
        statuses.iter().find(|event| matches!(event.body, EventBody::StatusChanged { status: Status::InProgress, .. }));
    first
        .map(|event| Moment { seq: event.seq, at: event.at })
        .ok_or_else(|| Failure::new("This run never began its work, so there is nothing to run again."))
}

pub(super) async fn attempt(engine: &Engine, run: &RunId) -> Result<Attempt, Failure> {
    let (report, files) = match review::execute(engine, ReviewCommand::Result { run: run.clone() }).await? {
        ReviewReply::Result(result) => (result.report, result.files),
        _ => Default::default(),
    };
    let project = engine.stored_session(&engine.session_of(run).await?).await?.project;
    let (mut steps, mut warnings, mut step_of_call) = (Vec::new(), Vec::new(), HashMap::new());
    for event in engine.store.events_of_kinds(run, &["replied", "tool_finished", "notice"]).await? {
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
            EventBody::Notice { level: Level::Warning, text } => warnings.push(text),
            _ => {}
        }
    }
    Ok(Attempt { report, files, steps, warnings })
}
