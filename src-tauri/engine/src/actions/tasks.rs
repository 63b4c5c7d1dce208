//! Tools that read, stop and message the tasks that a run started.

use super::{Acting, SessionAction};
use crate::{
    blocking,
    run::{Group, Runner, not_run, report},
    teams,
};
use banyan_protocol::{
    Activity, Content, EventBody, ReasonCode, RunId, RunKind, Sender, Stream, ToolCall, ToolDetail, ToolOutput,
};
use schemars::JsonSchema;
use serde::Deserialize;
use std::{
    io::{Read, Seek, SeekFrom},
    path::Path,
    time::Duration,
};

const USUAL_WAIT_MS: u64 = 30_000;
const MAX_WAIT_MS: u64 = 600_000;
const TAIL_BYTES: u64 = 16_000;

/// Get a background task's result, or its latest output.
#[derive(Deserialize, JsonSchema)]
pub(super) struct TaskOutput {
    task_id: String,
    /// Wait for its end; default true
    block: Option<bool>,
    /// In ms; default 30000, at most 600000
    timeout: Option<u64>,
}

/// Stop a background task, and get what it has so far.
#[derive(Deserialize, JsonSchema)]
pub(super) struct TaskStop {
    #[serde(alias = "shell_id")]
    task_id: String,
}

/// Message your agent or a teammate. A finished agent resumes with its context, and answers by message.
#[derive(Deserialize, JsonSchema)]
pub(super) struct SendMessage {
    /// A task id or name; in a team also "lead", or "*" for all.
    to: String,
    message: String,
}

impl SessionAction for TaskOutput {
    fn run<'a>(self: Box<Self>, runner: &'a Runner, call: &'a ToolCall, _: &'a Group) -> Acting<'a> {
        Box::pin(async move {
            let task = runner.find_task(&self.task_id, true).map_err(ToolOutput::failed)?;
            if self.block != Some(false) {
                let patience = Duration::from_millis(self.timeout.unwrap_or(USUAL_WAIT_MS).min(MAX_WAIT_MS));
                let finished = tokio::time::timeout(patience, runner.wait_for_task(&task));
                let _ = runner.unless_stopped(finished).await.map_err(|_| not_run())?;
            }
            runner.answer_with_task(call, &task).await
        })
    }
}

impl SessionAction for TaskStop {
    fn run<'a>(self: Box<Self>, runner: &'a Runner, call: &'a ToolCall, _: &'a Group) -> Acting<'a> {
        Box::pin(async move {
            let task = runner.find_task(&self.task_id, true).map_err(ToolOutput::failed)?;
            runner.session.change(|transaction| transaction.stop(&task, ReasonCode::StoppedByParent));
            runner.wait_for_task(&task).await;
            runner.answer_with_task(call, &task).await
        })
    }
}

impl SessionAction for SendMessage {
    fn run<'a>(self: Box<Self>, runner: &'a Runner, call: &'a ToolCall, _: &'a Group) -> Acting<'a> {
        Box::pin(async move {
            let members = runner.read(|state| teams::recipients(state, &runner.id, &self.to));
            let is_team_mail = members.is_some();
            let recipients = members.map_or_else(|| runner.find_task(&self.to, true).map(|task| vec![task]), Ok);
            let recipients = recipients.map_err(ToolOutput::failed)?;
            if !runner.session.summary(&recipients[0]).identity.kind.is_agent() {
                return Err(ToolOutput::failed(format!(
                    "Task {} is a shell command or a workflow, which reads no messages.",
                    self.to
                )));
            }
            if self.message.trim().is_empty() {
                return Err(ToolOutput::failed("The message is empty."));
            }
            let arrival =
                if is_team_mail { "Any answer will reach you as a message." } else { runner.how_results_arrive(false) };
            let sent =
                ToolOutput::done(format!("Sent. {arrival}")).with(ToolDetail::Task { run: recipients[0].clone() });
            runner.session.change(|transaction| {
                teams::check_chatter(transaction, &runner.id)?;
                let agent = teams::name_of(transaction.state.run(&runner.id)).to_owned();
                for recipient in &recipients {
                    let from = Sender::Agent { run: runner.id.clone(), agent: agent.clone() };
                    transaction.post(recipient, from, vec![Content::text(&self.message)]);
                }
                transaction.finish_call(&runner.id, &call.id, sent);
                Ok(())
            })
        })
    }
}

impl Runner {
    /// A task of this session by its id, or the latest one of that name. With `own`, only a descendant.
    pub fn find_task(&self, wanted: &str, own: bool) -> Result<RunId, String> {
        self.read(|state| {
            let is_below = |task: &RunId| state.lineage(task).skip(1).any(|ancestor| !own || ancestor.id == self.id);
            let tasks: Vec<_> = state
                .nodes()
                .map(|node| &node.summary)
                .filter(|task| {
                    task.identity.kind != RunKind::Dream && !crate::audit::is_rerun(task) && is_below(&task.id)
                })
                .collect();
            let named =
                tasks.iter().rfind(|task| task.id.as_str() == wanted || task.identity.name.as_deref() == Some(wanted));
            named.map(|task| task.id.clone()).ok_or_else(|| {
                let latest = tasks.iter().rev().take(20);
                let known =
                    latest.map(|task| format!("\n{} {} ({})", task.id, task.identity.agent, task.status.name()));
                format!("You have no task {wanted:?}.{}", known.collect::<String>())
            })
        })
    }

    pub async fn wait_for_task(&self, task: &RunId) {
        let mut statuses = self.session.statuses.subscribe();
        self.session.change(|transaction| {
            let agent = transaction.state.run(task).identity.agent.clone();
            transaction.yield_places(&self.id);
            transaction.set_activity(&self.id, Activity::WaitingForTasks { agent, count: 1 });
        });
        while !self.read(|state| state.run(task).status.is_finished()) {
            let _ = statuses.changed().await;
        }
    }

    async fn answer_with_task(&self, call: &ToolCall, task: &RunId) -> Result<(), ToolOutput> {
        // Read first: if the task has finished by now, its result is already posted.
        let summary = self.session.summary(task);
        // Taking the result out of the mailbox here is what keeps it from arriving twice.
        let took_mail = self.session.change(|transaction| {
            let mailbox = &transaction.state.run(&self.id).mailbox;
            let mail =
                mailbox.iter().find(|mail| matches!(&mail.from, Sender::Result { run, .. } if run == task))?.clone();
            let Sender::Result { report, .. } = mail.from else { return None };
            let output = ToolOutput { content: mail.content, ..ToolOutput::done("") };
            transaction.record(&self.id, EventBody::MailWithdrawn { id: mail.id });
            transaction.finish_call(&self.id, &call.id, output.with(ToolDetail::Report { run: task.clone(), report }));
            Some(())
        });
        if took_mail.is_some() {
            return Ok(());
        }
        let output = if summary.status.is_finished() {
            let report =
                self.session.engine.report(task).await.map_err(|failure| ToolOutput::failed(failure.message))?;
            let report = report.unwrap_or_default();
            ToolOutput::done(report::for_parent(&summary, &report, None))
                .with(ToolDetail::Report { run: task.clone(), report })
        } else {
            let so_far = if summary.identity.kind == RunKind::Shell {
                let log = self.session.shell_log(task);
                // There is no file before it prints something.
                blocking(move || tail(&log).unwrap_or_default()).await
            } else if summary.identity.kind == RunKind::Workflow {
                self.read(|state| crate::workflows::progress(state, task))
            } else {
                let said = self
                    .session
                    .live(task, |live| live.streams.iter().find(|live| live.stream == Stream::Text).cloned());
                format!(
                    "{} tool calls so far. {}",
                    summary.tool_calls,
                    said.flatten().map(|live| live.text).unwrap_or_default()
                )
            };
            let text = format!("Status: {}.\n{so_far}", summary.status.name());
            ToolOutput::done(text.trim_end()).with(ToolDetail::Task { run: task.clone() })
        };
        self.finish(call, output);
        Ok(())
    }
}

fn tail(log: &Path) -> std::io::Result<String> {
    let mut file = std::fs::File::open(log)?;
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(TAIL_BYTES)))?;
    let mut bytes = Vec::new();
    file.take(TAIL_BYTES).read_to_end(&mut bytes)?;
    Ok(banyan_tools::plain(&bytes))
}
