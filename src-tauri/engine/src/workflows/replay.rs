//! A workflow's task. It always runs the script from the top; the steps that are done answer from the journal.

use super::{lead_role, library, steps::Steps};
use crate::{
    run::stopped,
    session::{Ending, Session},
};
use banyan_protocol::{
    EventBody, Failure, Level, Reason, ReasonCode, Report, RunId, RunSummary, Status, workflows::WorkflowScript,
};
use banyan_script::{Note, Script};
use futures_util::future::BoxFuture;
use serde_json::Value;
use std::sync::Arc;

const MOST_STEPS_NAMED: usize = 20;

pub(crate) fn work(session: Arc<Session>, id: RunId) -> BoxFuture<'static, Ending> {
    Box::pin(async move {
        let cancel = session.live(&id, |live| live.cancel.clone()).unwrap_or_default();
        let mut used = Vec::new();
        let outcome = cancel.run_until_cancelled(play(&session, &id, &mut used)).await;
        stop_steps(&session, &id).await;
        let steps: Vec<_> = used.iter().map(|step| session.summary(step)).collect();
        let (reason, result) = match outcome {
            Some(Ok(value)) => (shortfall(&steps), shown(value)),
            Some(Err(Failure { message, .. })) => (Some(Reason { code: ReasonCode::Script, message }), String::new()),
            None => {
                let by = session.live(&id, |live| live.stopped_by).flatten();
                (Some(stopped(by.unwrap_or(ReasonCode::StoppedByParent))), String::new())
            }
        };
        let failures = listed("These steps gave no result. Resuming tries them again:", &steps, |step| {
            step.status != Status::Completed
        });
        let offers = listed("These steps' changes are in their own copies, and await review:", &steps, |step| {
            step.review.awaits_review()
        });
        if let Some(text) = failures.clone().filter(|_| reason.is_none()) {
            session.record(&id, EventBody::Notice { level: Level::Warning, text }).await;
        }
        let kept = listed("These steps completed. TaskOutput gives their results:", &steps, |step| {
            reason.is_some() && step.status == Status::Completed
        });
        let postscript =
            [kept, failures, offers].into_iter().flatten().reduce(|one, other| format!("{one}\n\n{other}"));
        Ending { postscript, ..Ending::new(reason, Report { result, ..Report::default() }) }
    })
}

async fn play(session: &Arc<Session>, id: &RunId, used: &mut Vec<RunId>) -> Result<Value, Failure> {
    take_place(session, id).await;
    let (script, mut said) = load(session, id).await?;
    let lead = lead_role(&session.engine, &session.read(|state| state.summary.lead.clone())).await?;
    let mut steps = Steps::new(session, id, lead, used);
    let mut script = Script::start(&script.source, script.args).map_err(Failure::new)?;
    loop {
        let turn = script.turn().await;
        for note in turn.notes {
            let (level, text) = match note {
                Note::Log(text) => (Level::Info, text),
                Note::Phase(name) => (Level::Info, format!("Phase: {name}")),
                Note::Dropped(fault) => (Level::Warning, fault.to_string()),
            };
            match said.iter().position(|earlier| *earlier == text) {
                Some(index) => drop(said.swap_remove(index)),
                None => session.change(|transaction| transaction.record(id, EventBody::Notice { level, text })),
            }
        }
        if let Some(outcome) = turn.outcome {
            return outcome.map_err(Failure::new);
        }
        steps.begin(turn.steps).await?;
        let (step, value) = steps.next_answer().await?;
        script.answer(step, value);
        // A workflow has no ledger to fold its events into.
        session.take_unfolded(id);
    }
}

async fn take_place(session: &Arc<Session>, id: &RunId) {
    let Some(mut signal) = session.live(id, |live| live.signal.subscribe()) else { return };
    while !session.change(|transaction| transaction.is_served(id)) {
        let _ = signal.changed().await;
    }
    session.change(|transaction| {
        if transaction.state.run(id).status != Status::InProgress {
            transaction.record(id, EventBody::StatusChanged { status: Status::InProgress, reason: None });
        }
    });
}

/// The script as its file now has it, and what earlier plays logged.
async fn load(session: &Arc<Session>, id: &RunId) -> Result<(WorkflowScript, Vec<String>), Failure> {
    let store = &session.engine.store;
    store.flush().await;
    let (mut latest, mut said, mut is_resumed) = (None, Vec::new(), false);
    for event in store.events_of_kinds(id, &["scripted", "notice", "status_changed"]).await? {
        match event.body {
            EventBody::Scripted { script } => latest = Some(script),
            EventBody::Notice { text, .. } => said.push(text),
            EventBody::StatusChanged { status, reason } => is_resumed |= status.is_finished() || reason.is_some(),
            _ => {}
        }
    }
    let mut script = latest.ok_or_else(|| Failure::new("The journal does not hold this workflow's script."))?;
    if is_resumed && script.origin.is_some() {
        let mut all = library::list(session.project()?).await.into_iter();
        match all.find(|found| found.name == script.name && Some(found.scope) == script.origin) {
            Some(found) if found.source == script.source => {}
            Some(found) => {
                found.problem.map_or(Ok(()), |problem| Err(Failure::new(problem)))?;
                script.source = found.source;
                session.record(id, EventBody::Scripted { script: script.clone() }).await;
            }
            None => {
                let text = format!("No file defines {} any more, so it goes on as it was.", script.name);
                session.record(id, EventBody::Notice { level: Level::Warning, text }).await;
            }
        }
    }
    Ok((script, said))
}

async fn stop_steps(session: &Arc<Session>, id: &RunId) {
    let mut statuses = session.statuses.subscribe();
    session.change(|transaction| transaction.stop_steps(id, &[]));
    while session.read(|state| state.children(id).any(|step| step.is_awaited())) {
        let _ = statuses.changed().await;
    }
}

/// Why a script that returned has not completed all the same.
fn shortfall(steps: &[RunSummary]) -> Option<Reason> {
    let mut reasons = steps.iter().filter_map(|step| step.reason.as_ref());
    let all_failed = steps.iter().all(|step| step.status != Status::Completed);
    let first = reasons.clone().next().filter(|_| all_failed);
    reasons.find(|reason| reason.code == ReasonCode::Budget).cloned().or_else(|| {
        first.map(|first| Reason { code: ReasonCode::Script, message: format!("Every step failed. {}", first.message) })
    })
}

fn shown(value: Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text,
        other => format!("{other:#}"),
    }
}

fn listed(heading: &str, steps: &[RunSummary], wanted: impl Fn(&RunSummary) -> bool) -> Option<String> {
    let line = |step: &RunSummary| {
        let why = step.reason.as_ref().map(|reason| format!(": {}", reason.message)).unwrap_or_default();
        format!("- {} (task {}){why}", step.identity.description, step.id)
    };
    let mut lines: Vec<_> = steps.iter().filter(|step| wanted(step)).map(line).collect();
    if lines.len() > MOST_STEPS_NAMED {
        let more = format!("- and {} more", lines.len() - MOST_STEPS_NAMED);
        lines.splice(MOST_STEPS_NAMED.., [more]);
    }
    (!lines.is_empty()).then(|| format!("{heading}\n{}", lines.join("\n")))
}
