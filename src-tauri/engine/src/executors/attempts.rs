//! The work of a group of attempts: waiting for them, and reporting the best.

use crate::attempts::ranking;
use async_trait::async_trait;
use banyan_agent::{Executor, ProjectSession, Registry, Services};
use banyan_protocol::{EventBody, Report, RunId, RunSummary, Status, review::ReviewEvent};
use banyan_session::{Ending, Halt, RunHandle, Transaction, Work, report};
use std::sync::Arc;

pub(crate) struct AttemptsExecutor;

#[async_trait]
impl Executor for AttemptsExecutor {
    fn work(&self, services: Services, _: Arc<Registry>, group: RunHandle) -> Result<Work, Ending> {
        Ok(Box::pin(async move { compare(&services, &group).await.unwrap_or_else(Ending::from) }))
    }

    async fn progress(&self, session: &ProjectSession, group: &RunId) -> String {
        session.read(|state| {
            let ended = state.children(group).filter(|attempt| attempt.summary.status.is_finished()).count();
            format!("{ended} of the {} attempts have ended.", state.children(group).count())
        })
    }
}

fn attempts(group: &RunHandle) -> Vec<RunSummary> {
    group.read(|state| state.children(&group.id).map(|attempt| attempt.summary.clone()).collect())
}

/// After a crash the attempts go on. A group that had ended was retried, so those that did not complete go on too.
fn resume(transaction: &mut Transaction, group: &RunId) {
    let is_retried = transaction.state().run(group).review.best.is_some();
    for id in transaction.state().node(group).children.clone() {
        if is_retried && matches!(transaction.state().run(&id).status, Status::Failed | Status::Cancelled) {
            // A run that is launched while it counts as finished moves to the background.
            transaction.record(&id, EventBody::StatusChanged { status: Status::Pending, reason: None });
        }
        if transaction.state().node(&id).is_interrupted() {
            transaction.launch(&id);
        }
    }
}

async fn compare(services: &Services, group: &RunHandle) -> Result<Ending, Halt> {
    group.session.change(|transaction| {
        if !group.cancel.is_cancelled() {
            resume(transaction, &group.id);
        }
        transaction.show_wait(&group.id);
    });
    // Stopping the group stops its attempts, so this always ends.
    group.until(|| group.read(|state| !state.children(&group.id).any(|it| it.is_awaited())).then_some(())).await;

    let (ranking, attempts) = (ranking::rank(services, &group.id).await?, attempts(group));
    let best = group.session.summary(&ranking.attempts[0].run);
    group.session.record(&group.id, EventBody::Review { event: ReviewEvent::Ranked { best: best.id.clone() } }).await;
    let result = services.sessions.report(&best.id).await?.unwrap_or_default().result;
    let advice = match &ranking.recommended {
        Some(_) => format!(
            "It changed {}. TaskApply brings it in, and sets the others aside.",
            report::name_files(&best.files_changed)
        ),
        None => "None completed and passed the checks without tampering.".into(),
    };
    let postscript = format!(
        "That is the report of the best attempt, task {}. {advice} All await the user's review, the best first:\n{}",
        best.id,
        ranking.describe(&attempts)
    );
    let has_result = attempts.iter().any(|attempt| attempt.status == Status::Completed);
    let reason = group.check_stop().err().map(|Halt(reason)| reason).or(best.reason.filter(|_| !has_result));
    Ok(Ending { postscript: Some(postscript), ..Ending::new(reason, Report { result, ..Report::default() }) })
}
