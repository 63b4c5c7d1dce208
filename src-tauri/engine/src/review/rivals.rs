//! The other attempts at a task, once one has been taken.

use banyan_agent::ProjectSession;
use banyan_protocol::{ReasonCode, RunId, RunSummary, review::Stage};

/// Stops those that still work, and gives those that await review. A task that builds on an attempt stands for it.
pub(super) async fn left_over(session: &ProjectSession, task: &RunId) -> Vec<RunId> {
    let rivals = session.read(|state| {
        let stage = state.run(task).review.offer.as_ref().map(|offer| &offer.stage);
        let earlier = |run: &&RunSummary| Some(state.run(run.review.isolation.as_ref()?.from_task.as_ref()?));
        let mut lineage = std::iter::successors(Some(state.run(task)), earlier);
        let (taken, attempt) = lineage.find_map(|run| Some((&run.id, run.attempt()?)))?;
        let others = state.node(&attempt.group).children.iter().filter(|other| *other != taken);
        matches!(stage, Some(Stage::Accepted | Stage::Branched { .. })).then(|| Vec::from_iter(others.cloned()))
    });
    let mut rivals = rivals.unwrap_or_default();
    for rival in &rivals {
        session.change(|transaction| transaction.stop(rival, ReasonCode::StoppedByUser));
    }
    for rival in &rivals {
        session.until_finished(rival).await;
    }
    rivals.retain(|rival| session.summary(rival).review.awaits_review());
    rivals
}
