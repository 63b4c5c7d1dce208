//! What the journal says of each run's changes. It only repeats what the store derives from its records.

use super::{Task, rewind};
use banyan_agent::{ProjectSession, workplace::copy};
use banyan_changes::{Label, Scope};
use banyan_protocol::{EventBody, Failure, RunId, review::ReviewEvent};
use std::collections::HashSet;

/// Brings every label and offer up to date. Clients hear of the run that was `undone` even if its label stays.
pub(super) async fn follow_decision(session: &ProjectSession, undone: Option<(&RunId, &Scope)>) -> Result<(), Failure> {
    let (services, id) = (&session.services, session.id.clone());
    let undos = session.changes(move |store| banyan_changes::undos(store, &id)).await?;
    if !undos.is_empty() {
        let rewinds = rewind::ids(services, &session.id).await?;
        for run in HashSet::<RunId>::from_iter(undos.into_iter().map(|(_, run)| run)) {
            let (task, rewinds) = (Task::load(services, &run).await?, rewinds.clone());
            let label = task.with_store(services, move |store, task| {
                banyan_changes::undone(store, &task.target, task.session(), task.ids(true), &rewinds)
            });
            let (label, review) = (label.await?, session.summary(&run).review);
            let standing = label.as_ref().map(|label| (label.id, label.partly, &label.files));
            let is_meant = undone.is_some_and(|(meant, _)| *meant == run);
            if is_meant || standing != review.undone.map(|id| (id, review.partly_undone, &review.undone_files)) {
                let is_redone = is_meant && matches!(undone, Some((_, Scope::Undo(_))));
                let event = match label {
                    Some(Label { id, partly, files }) => ReviewEvent::Undone { id: Some(id), partly, files },
                    None if is_redone => ReviewEvent::Undone { id: None, partly: false, files: review.undone_files },
                    None => ReviewEvent::Undone { id: None, partly: false, files: String::new() },
                };
                session.record(&run, EventBody::Review { event }).await;
            }
        }
    }
    copy::follow_decision(session).await
}
