//! Accepting, one after another, the tasks that pass together with those before them.

use super::{request, results};
use crate::review::decide;
use banyan_agent::{ProjectSession, Services};
use banyan_protocol::{
    Failure, RunId, Status, Text,
    checks::{AcceptedPassing, CheckVerdict, Checks, Finding, FindingKind, Refused},
    texts,
};

enum Refusal {
    Alone(Text),
    Together(Text),
}

pub(crate) async fn accept_passing(services: &Services, tasks: Vec<RunId>) -> Result<AcceptedPassing, Failure> {
    let mut outcome = AcceptedPassing::default();
    for run in tasks {
        match accept_one(services, &run).await.unwrap_or_else(|failure| Some(Refusal::Alone(failure.message.into()))) {
            None => outcome.accepted.push(run),
            Some(Refusal::Alone(cause)) => outcome.skipped.push(Refused::new(run, cause)),
            Some(Refusal::Together(cause)) => {
                return Ok(AcceptedPassing { stopped_at: Some(Refused::new(run, cause)), ..outcome });
            }
        }
    }
    Ok(outcome)
}

async fn accept_one(services: &Services, task: &RunId) -> Result<Option<Refusal>, Failure> {
    let session = services.drive_run(task).await?;
    decide::expect_idle(&session, task)?;
    if !session.summary(task).review.awaits_review() {
        return Ok(Some(Refusal::Alone(texts::nothing_awaits_review())));
    }
    if session.summary(task).status != Status::Completed {
        return Ok(Some(Refusal::Alone(texts::cut_short())));
    }
    let known = results::current(services, &[session.summary(task)]).await?.pop().flatten();
    let was_in_trouble = known.is_some_and(|checks| !checks.is_stale && merge_trouble(&checks).is_some());
    let Some(checks) = up_to_date(&session, task).await? else {
        return Ok(Some(Refusal::Together(texts::checks_cut_short())));
    };
    if !checks.is_clean_pass() {
        let cause = if checks.verdict == CheckVerdict::Passed { texts::tampered() } else { texts::did_not_pass() };
        return Ok(Some(Refusal::Alone(cause)));
    }
    if let Some(trouble) = merge_trouble(&checks) {
        let cause = format!("{trouble}.").into();
        // One that the user has been shown to break their files does not hold up the rest again.
        return Ok(Some(if was_in_trouble { Refusal::Alone(cause) } else { Refusal::Together(cause) }));
    }
    let conflicts = decide::accept(services, task, None).await?;
    Ok(conflicts.first().map(|conflict| Refusal::Together(format!("{} {}.", conflict.path, conflict.cause).into())))
}

async fn up_to_date(session: &ProjectSession, task: &RunId) -> Result<Option<Checks>, Failure> {
    let current = async || {
        let checks = results::current(&session.services, &[session.summary(task)]).await?.pop().flatten();
        Ok::<_, Failure>(checks.filter(|checks| !checks.is_stale && !checks.is_merge_stale))
    };
    // The user may have installed since what the merged files lacked.
    if let Some(checks) = current().await?.filter(|checks| checks.finding(FindingKind::FailsMerged).is_none()) {
        return Ok(Some(checks));
    }
    let run = request::start(session, task, false).await?;
    session.until_finished(&run).await;
    current().await
}

fn merge_trouble(checks: &Checks) -> Option<&Finding> {
    checks.finding(FindingKind::FailsMerged).or(checks.finding(FindingKind::Conflicts))
}
