//! The work of a run that checks a task because the user asked.

use crate::checks::{Reuse, Subject, assess, project};
use banyan_agent::{Executor, Ledger, Registry, Run, Services};
use banyan_protocol::{EventBody, Failure, Report, review::ReviewEvent};
use banyan_session::{Ending, Halt, RunHandle, Work};
use std::sync::Arc;

pub(crate) struct ChecksExecutor;

impl Executor for ChecksExecutor {
    fn work(&self, services: Services, _: Arc<Registry>, handle: RunHandle) -> Result<Work, Ending> {
        Ok(Box::pin(async move { check(&services, handle).await.unwrap_or_else(Ending::from) }))
    }
}

async fn check(services: &Services, handle: RunHandle) -> Result<Ending, Halt> {
    let run = Run::new(services, handle, Ledger::default())?;
    let session = &run.session;
    let (task, again) = session.summary(&run.id).review.checking.ok_or(Failure::new("It has no task to check."))?;
    let (summary, commands) = (session.summary(&task), project::of_session(session).await?);
    if commands.is_empty() {
        return Err(Failure::new("The project has no checks any more.").into());
    }
    let subject = Subject::of(&summary)?;
    // The working tree may hold much that the report was not about.
    let report =
        services.sessions.report(&task).await?.filter(|_| matches!(subject, Subject::Offer(_))).unwrap_or_default();
    let reuse = if again { Reuse::Nothing } else { Reuse::Passes };
    let mut checks = assess(&run, &subject, &commands, &report.result, reuse).await?;
    let earlier = summary.review.checks.filter(|earlier| earlier.offer == checks.offer);
    checks.send_backs = earlier.map_or(0, |earlier| earlier.send_backs);
    let result = checks.lines().join("\n");
    session.record(&task, EventBody::Review { event: ReviewEvent::Checked { checks: checks.into() } }).await;
    Ok(Ending::new(None, Report { result, ..Report::default() }))
}
