//! The lead's tools for scheduled prompts. They see the jobs of all of the project's sessions.

use super::{change, list, local, next_after, remove};
use async_trait::async_trait;
use banyan_agent::{Action, CallContext, Runner, Tool};
use banyan_protocol::{
    Failure, Millis, RunId, ToolCall, ToolOutput,
    extensions::{Job, JobInfo},
};
use banyan_session::now;
use schemars::JsonSchema;
use serde::Deserialize;

const MAX_JOBS: usize = 50;
const MAX_PROMPT_BYTES: usize = 20_000;

pub(crate) fn tools() -> [Tool; 3] {
    let tools =
        [Tool::of::<CronCreate>("CronCreate"), Tool::of::<CronList>("CronList"), Tool::of::<CronDelete>("CronDelete")];
    tools.map(|tool| Tool { offered: |offer, name| offer.is_lead() && offer.lists(name), needs_tree: true, ..tool })
}

/// Have a prompt sent to you at set times, until the job is deleted. Only when the user asks for that. CronList gives
/// the local time.
#[derive(Deserialize, JsonSchema)]
struct CronCreate {
    /// Minute, hour, day, month and weekday, in local time.
    cron: String,
    prompt: String,
    /// false: only once.
    recurring: Option<bool>,
}

/// List this project's scheduled jobs.
#[derive(Deserialize, JsonSchema)]
struct CronList {}

/// Delete a scheduled job.
#[derive(Deserialize, JsonSchema)]
struct CronDelete {
    id: String,
}

fn shown(at: Millis) -> String {
    local(at).strftime("%a %Y-%m-%d %H:%M (UTC%:z)").to_string()
}

async fn own_jobs(runner: &Runner) -> Result<Vec<JobInfo>, Failure> {
    let mut jobs = list(&runner.session.services).await?;
    jobs.retain(|info| runner.session.root == *info.job.project);
    Ok(jobs)
}

async fn answer(
    runner: &Runner,
    call: &ToolCall,
    work: impl Future<Output = Result<String, Failure>>,
) -> Result<(), ToolOutput> {
    if !runner.identity.is_lead() {
        return Err(ToolOutput::failed("Only the lead can use scheduled jobs."));
    }
    runner.finish(call, work.await.map_or_else(ToolOutput::from, ToolOutput::done));
    Ok(())
}

#[async_trait]
impl Action for CronCreate {
    fn is_safe(&self) -> bool {
        false
    }

    async fn run(self: Box<Self>, CallContext { runner, call, .. }: CallContext<'_>) -> Result<(), ToolOutput> {
        answer(runner, call, async move {
            let (Self { cron, prompt, recurring }, session) = (*self, &runner.session);
            if prompt.trim().is_empty() || prompt.len() > MAX_PROMPT_BYTES {
                return Err(Failure::new(format!("The prompt must have between 1 and {MAX_PROMPT_BYTES} bytes.")));
            }
            let job = Job {
                id: RunId::random().as_str()[..8].to_owned(),
                project: session.root.to_string_lossy().into_owned(),
                session: session.id.clone(),
                next_at: next_after(&cron, &local(now()))?,
                recurring: recurring != Some(false),
                cron,
                prompt,
            };
            if own_jobs(runner).await?.len() >= MAX_JOBS {
                return Err(Failure::new(format!("A project can have {MAX_JOBS} jobs. Delete one first.")));
            }
            let (id, next) = (&job.id, shown(job.next_at));
            let text =
                format!("Job {id} is next due {next}. It outlasts restarts, but fires only while the app is open.");
            runner.mark_started(call).await;
            change(&session.services, |jobs| jobs.push(job)).await.map(|()| text)
        })
        .await
    }
}

#[async_trait]
impl Action for CronList {
    async fn run(self: Box<Self>, CallContext { runner, call, .. }: CallContext<'_>) -> Result<(), ToolOutput> {
        answer(runner, call, async {
            let jobs = own_jobs(runner).await?;
            let mut text = format!("It is {}. Jobs: {}.", shown(now()), jobs.len());
            for JobInfo { job: Job { id, cron, prompt, recurring, next_at, .. }, .. } in jobs {
                let (kind, prompt) =
                    (if recurring { "recurring" } else { "once" }, banyan_catalog::shorten(&prompt, 300));
                text += &format!("\n- {id}: {cron}, {kind}, next {}: {prompt}", shown(next_at));
            }
            Ok(text)
        })
        .await
    }
}

#[async_trait]
impl Action for CronDelete {
    fn is_safe(&self) -> bool {
        false
    }

    async fn run(self: Box<Self>, CallContext { runner, call, .. }: CallContext<'_>) -> Result<(), ToolOutput> {
        answer(runner, call, async move {
            if own_jobs(runner).await?.iter().all(|info| info.job.id != self.id) {
                return Err(Failure::new(format!("This project has no job {}.", self.id)));
            }
            remove(&runner.session.services, self.id).await.map(|()| "Deleted.".into())
        })
        .await
    }
}
