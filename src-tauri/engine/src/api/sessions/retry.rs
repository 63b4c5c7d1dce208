//! What the user's Retry does besides starting the run that it names.

use banyan_agent::ProjectSession;
use banyan_protocol::{EventBody, EventKind, Failure, ReasonCode, RunId, RunSummary, Topic};
use banyan_session::Transaction;

/// Ends any wait for the run's provider. The change that it gives restarts the other agents that the provider failed.
pub(super) async fn retry_provider(
    session: &ProjectSession,
    id: &RunId,
) -> Result<impl FnOnce(&mut Transaction) + use<>, Failure> {
    let run = session.summary(id);
    if let Ok(model) = session.project().and_then(|project| session.services.resolve_model(&project, &run.model, None))
    {
        model.try_now();
    }
    let others: Vec<RunSummary> = session.read(|state| {
        let failed = state.nodes().map(|node| &node.summary).filter(|other| failed_on_provider(other));
        let alike =
            |other: &&RunSummary| other.id != run.id && failed_on_provider(&run) && is_same_failure(other, &run);
        failed.filter(alike).filter(|other| !state.is_step(&other.id)).cloned().collect()
    });
    session.services.store.flush().await;
    let mut unanswered = Vec::new();
    for other in others {
        if !was_answered(session, &other).await? {
            unanswered.push(other);
        }
    }
    Ok(move |transaction: &mut Transaction| {
        for RunSummary { id, identity, .. } in &unanswered {
            if let Some(parent) = &identity.parent {
                let text = format!(
                    "Task {id} failed because of the model's provider, and the user has started it again. Its \
                     result will reach you as a message, so do not repeat its work."
                );
                transaction.record(parent, EventBody::Briefed { topic: Topic::Other, text });
            }
            transaction.launch(id);
        }
    })
}

/// A parent that has replied since the failure has dealt with it in its own way.
async fn was_answered(session: &ProjectSession, run: &RunSummary) -> Result<bool, Failure> {
    let (store, Some(parent)) = (&session.services.store, &run.identity.parent) else { return Ok(false) };
    let failed = store.events_of_kinds(&run.id, &[EventKind::StatusChanged]).await?.pop().map(|event| event.seq);
    let replied = store.events_of_kinds(parent, &[EventKind::Replied]).await?.pop().map(|event| event.seq);
    Ok(replied > failed)
}

fn failed_on_provider(run: &RunSummary) -> bool {
    run.policy().reads_mail && run.reason.as_ref().is_some_and(|reason| reason.code == ReasonCode::Provider)
}

/// The words of one failure can differ by a request's id, and the user may have changed the model since.
fn is_same_failure(one: &RunSummary, other: &RunSummary) -> bool {
    one.reason == other.reason || one.model.split('/').next() == other.model.split('/').next()
}
