//! The Changes tab: what runs have left in the working tree, as a whole and step by step.

use super::{Task, rebuild, rewind};
use banyan_agent::Services;
use banyan_changes::RecordedStep;
use banyan_protocol::{
    Event, EventBody, EventKind, Failure, RunId, ToolCall,
    review::{ChangeStep, RunChanges, StepKind},
};
use std::collections::{HashMap, hash_map::Entry};

const MAX_NAMED_FILES: usize = 5;

pub(crate) async fn of(services: &Services, id: &RunId, subtree: bool) -> Result<RunChanges, Failure> {
    let task = Task::load(services, id).await?;
    let outcome = task.outcome(services, subtree).await?;
    let rebuilds = rebuild::needed(&task, &outcome);
    // A rewind is taken back as a whole, with its conversation.
    let mut undone = None;
    if !task.with_store(services, |store, task| banyan_changes::undos(store, task.session())).await?.is_empty() {
        let rewinds = rewind::ids(services, task.session()).await?;
        let latest = task.with_store(services, move |store, task| {
            banyan_changes::latest_undo(store, &task.target, task.session(), task.ids(subtree), &rewinds)
        });
        undone = latest.await?;
    }
    Ok(RunChanges { files: outcome.files, overtaken: outcome.overtaken, rebuilds, undone, gaps: outcome.gaps })
}

pub(crate) async fn lines(services: &Services, id: &RunId) -> Result<(u32, u32), Failure> {
    let files = Task::load(services, id).await?.outcome(services, true).await?.files;
    Ok(files.iter().fold((0, 0), |(added, removed), file| (added + file.diff.added, removed + file.diff.removed)))
}

pub(crate) async fn recorded_steps(services: &Services, task: &Task) -> Result<Vec<RecordedStep>, Failure> {
    task.with_store(services, |store, task| {
        banyan_changes::steps_of(store, &task.target, task.session(), task.ids(true))
    })
    .await
}

pub(crate) async fn steps(services: &Services, id: &RunId) -> Result<Vec<ChangeStep>, Failure> {
    let task = Task::load(services, id).await?;
    let (mut steps, mut journals) = (Vec::new(), HashMap::new());
    let mut recorded = recorded_steps(services, &task).await?;
    // A rewind is taken back as a whole, with its conversation.
    for rewind in rewind::ids(services, task.session()).await? {
        recorded.retain(|step| step.id.0 != rewind.0);
    }
    for RecordedStep { id, run, seq, kind, hook, files, undone, .. } in recorded {
        let Some(identity) = task.subtree.iter().find(|it| it.id == run).map(|it| &it.identity) else { continue };
        let (tool, subject) = if let Some(command) = hook {
            (Some("Hook".to_owned()), command)
        } else if matches!(kind, StepKind::Undo | StepKind::Redo) {
            (None, files[..files.len().min(MAX_NAMED_FILES)].join(", "))
        } else if kind == StepKind::Accept || identity.policy.is_process {
            ((kind == StepKind::Call).then(|| "Bash".to_owned()), identity.description.clone())
        } else {
            let events = match journals.entry(run.clone()) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(slot) => slot
                    .insert(services.store.events_of_kinds(&run, &[EventKind::Replied, EventKind::ToolStarted]).await?),
            };
            match call_after(events, seq) {
                Some(call) => {
                    (Some(call.name.clone()), banyan_tools::subject(&call.name, &call.input, &task.main.project))
                }
                None => (Some("Bash".to_owned()), String::new()),
            }
        };
        steps.push(ChangeStep { id, run, kind, tool, subject, files, undone: undone as u32 });
    }
    Ok(steps)
}

/// A step's record is opened just before its call is marked as started. A skill's command is no call of the model's.
fn call_after(events: &[Event], seq: u64) -> Option<&ToolCall> {
    let (earlier, later) = events.split_at(events.partition_point(|event| event.seq <= seq));
    let EventBody::ToolStarted { call } = &later.first()?.body else { return None };
    earlier.iter().rev().find_map(|event| match &event.body {
        EventBody::Replied { turn, .. } => Some(turn.calls.iter().find(|made| made.id == *call)),
        _ => None,
    })?
}
