//! What the journal says of each run's changes. It only repeats what the store derives from its records.

use super::{Task, rewind};
use banyan_agent::{ProjectSession, workplace::copy};
use banyan_protocol::{EventBody, Failure, RunId, review::ReviewEvent};
use std::collections::HashSet;

/// Brings every label and offer up to date. Clients hear of the run that was `undone` even if its label stays.
pub(super) async fn follow_decision(session: &ProjectSession, undone: Option<&RunId>) -> Result<(), Failure> {
    let (services, id) = (&session.services, session.id.clone());
    let undos = session.changes(move |store| banyan_changes::undos(store, &id)).await?;
    if !undos.is_empty() {
        let rewinds = Vec::from_iter(rewind::history(services, &session.id).await?.iter().flatten().map(|it| it.id));
        for run in HashSet::<RunId>::from_iter(undos.into_iter().map(|(_, run)| run)) {
            let (task, rewinds) = (Task::load(services, &run).await?, rewinds.clone());
            let label = task.with_store(services, move |store, task| {
                banyan_changes::undone(store, &task.target, task.session(), task.ids(true), &rewinds)
            });
            let (label, review) = (label.await?, session.summary(&run).review);
            if label != review.undone.map(|id| (id, review.partly_undone)) || undone == Some(&run) {
                let (id, partly) = label.unzip();
                let event = ReviewEvent::Undone { id, partly: partly == Some(true) };
                session.record(&run, EventBody::Review { event }).await;
            }
        }
    }
    copy::follow_decision(session).await
}
