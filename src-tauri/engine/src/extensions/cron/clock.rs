//! Fires the jobs that are due. Every long-lived process does so, and the journal takes each firing once.

use super::{FILE, change, folder, list, local, next_after};
use crate::{Engine, now, run};
use banyan_protocol::{
    Command, Content, EventBody, Failure, Level, Millis, RunSummary, SessionCommand, Update,
    extensions::{Job, JobInfo},
};
use notify::{RecommendedWatcher, RecursiveMode, Watcher};
use std::time::Duration;

/// Timers stand still while the computer sleeps, so none is longer than this. Without jobs there is none at all.
const MAX_WAIT: Millis = 60_000;

pub(crate) async fn keep_schedule(engine: Engine) {
    let _watcher = watch(&engine).inspect_err(|error| tracing::warn!("cannot hear of other processes' jobs: {error}"));
    let keep = async {
        loop {
            let wait = fire_due(&engine).await.unwrap_or_else(|failure| {
                tracing::warn!("cannot keep the schedule: {failure}");
                Some(MAX_WAIT)
            });
            tokio::select! {
                () = engine.extensions.jobs_changed.notified() => engine.feed.publish([Update::JobsChanged]),
                () = tokio::time::sleep(Duration::from_millis(wait.unwrap_or(0))), if wait.is_some() => {}
            }
        }
    };
    engine.closing.run_until_cancelled(keep).await;
}

fn watch(engine: &Engine) -> notify::Result<RecommendedWatcher> {
    let weak = engine.downgrade();
    let mut watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
        if event.is_ok_and(|event| !event.kind.is_access() && event.paths.iter().any(|path| path.ends_with(FILE))) {
            weak.upgrade().inspect(|engine| engine.extensions.jobs_changed.notify_one());
        }
    })?;
    std::fs::create_dir_all(folder(engine))?;
    watcher.watch(&folder(engine), RecursiveMode::NonRecursive)?;
    Ok(watcher)
}

/// Returns how long to wait before looking again.
async fn fire_due(engine: &Engine) -> Result<Option<Millis>, Failure> {
    let mut wait = None;
    for JobInfo { job, .. } in list(engine).await? {
        if job.next_at > now() {
            return Ok(Some(job.next_at.saturating_sub(now()).min(MAX_WAIT)));
        }
        if let Err(failure) = fire(engine, job).await {
            tracing::warn!("cannot fire a job: {failure}");
        }
        wait = Some(MAX_WAIT);
    }
    Ok(wait)
}

async fn fire(engine: &Engine, job: Job) -> Result<(), Failure> {
    let lead = engine.stored_session(&job.session).await?.lead;
    // A model wrote the prompt, so it must not begin the message, where it could start a command kept for the user.
    let content = vec![Content::text(format!("Scheduled job {} is due:\n\n{}", job.id, job.prompt))];
    let RunSummary { mailbox, model, .. } = engine.run_summary(&lead).await?;
    let model = engine.project(&job.project).and_then(|project| run::resolve_model(engine, &project, &model, None));
    if model.is_ok_and(|model| !model.may_work_in_background()) {
        let text = format!("Scheduled job {} was skipped. {}", job.id, run::NEEDS_CONSENT);
        engine.drive_here(&job.session).await?.record(&lead, EventBody::Notice { level: Level::Warning, text }).await;
    } else if mailbox.iter().all(|mail| mail.content != content) {
        // The id is the same in every process, and after a crash just below.
        let id = format!("job-{}-{}", job.id, job.next_at);
        let command =
            crate::workflows::scheduled(engine, &job).await.unwrap_or(SessionCommand::Send { run: lead, content });
        engine.execute(id.as_str().into(), Command::Session(command)).await?;
    }
    // Counting from now makes all the times that were missed into one.
    let next = next_after(&job.cron, &local(now())).ok().filter(|_| job.recurring);
    let advance = move |jobs: &mut Vec<Job>| match (jobs.iter().position(|stored| *stored == job), next) {
        (Some(index), Some(next)) => jobs[index].next_at = next,
        (Some(index), None) => drop(jobs.remove(index)),
        (None, _) => {}
    };
    change(engine, advance).await
}
