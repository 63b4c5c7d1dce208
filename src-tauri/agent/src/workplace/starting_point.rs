//! Where and when a run found its files, for a copy that starts from there again.

use crate::services::{ProjectSession, Services};
use banyan_changes::{Moment, StartingPoint};
use banyan_protocol::{EventBody, EventKind, Failure, RunId, Status};

pub async fn starting_point(session: &ProjectSession, run: &RunId) -> Result<StartingPoint, Failure> {
    let own = first_at_work(&session.services, run).await?;
    let reports = session.services.store.events_of_kinds(run, &[EventKind::Reported]).await?;
    let until = reports.first().map_or_else(|| session.read(|state| state.seq), |event| event.seq);
    let owner = session.read(|state| state.copy_owner(run).map(|owner| owner.id.clone()));
    Ok(match owner {
        Some(owner) => StartingPoint {
            tree: first_at_work(&session.services, &owner).await?,
            copy: Some((owner, own.seq)),
            until: 0,
        },
        None => StartingPoint { tree: own, copy: None, until },
    })
}

/// A run that had to queue saw what those before it had written.
async fn first_at_work(services: &Services, run: &RunId) -> Result<Moment, Failure> {
    services.store.flush().await;
    let statuses = services.store.events_of_kinds(run, &[EventKind::StatusChanged]).await?;
    let first =
        statuses.iter().find(|event| matches!(event.body, EventBody::StatusChanged { status: Status::InProgress, .. }));
    first
        .map(|event| Moment { seq: event.seq, at: event.at })
        .ok_or_else(|| Failure::new("This run never began its work, so there is nothing to run again."))
}
