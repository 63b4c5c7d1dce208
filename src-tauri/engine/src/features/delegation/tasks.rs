//! Tools that read, stop and message the tasks that a run started.

use super::teams;
use async_trait::async_trait;
use banyan_agent::{Action, CallContext, Runner, not_run};
use banyan_protocol::{Content, EventBody, ReasonCode, RunId, Sender, ToolCall, ToolDetail, ToolOutput};
use banyan_session::report;
use schemars::JsonSchema;
use serde::Deserialize;
use std::time::Duration;

const USUAL_WAIT_MS: u64 = 30_000;
const MAX_WAIT_MS: u64 = 600_000;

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

#[async_trait]
impl Action for TaskOutput {
    async fn run(self: Box<Self>, CallContext { runner, call, .. }: CallContext<'_>) -> Result<(), ToolOutput> {
        let task = runner.find_task(&self.task_id, true).map_err(ToolOutput::failed)?;
        if self.block != Some(false) {
            let limit = Duration::from_millis(self.timeout.unwrap_or(USUAL_WAIT_MS).min(MAX_WAIT_MS));
            let finished = tokio::time::timeout(limit, runner.wait_for_task(&task));
            let _ = runner.unless_stopped(finished).await.map_err(|_| not_run())?;
        }
        answer_with_task(runner, call, &task).await
    }
}

#[async_trait]
impl Action for TaskStop {
    async fn run(self: Box<Self>, CallContext { runner, call, .. }: CallContext<'_>) -> Result<(), ToolOutput> {
        let task = runner.find_task(&self.task_id, true).map_err(ToolOutput::failed)?;
        runner.session.change(|transaction| transaction.stop(&task, ReasonCode::StoppedByParent));
        runner.wait_for_task(&task).await;
        answer_with_task(runner, call, &task).await
    }
}

#[async_trait]
impl Action for SendMessage {
    async fn run(self: Box<Self>, CallContext { runner, call, .. }: CallContext<'_>) -> Result<(), ToolOutput> {
        let members = runner.read(|state| teams::recipients(state, &runner.id, &self.to));
        let is_team_mail = members.is_some();
        let recipients = members.map_or_else(|| runner.find_task(&self.to, true).map(|task| vec![task]), Ok);
        let recipients = recipients.map_err(ToolOutput::failed)?;
        if !runner.session.summary(&recipients[0]).policy().reads_mail {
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
        let sent = ToolOutput::done(format!("Sent. {arrival}")).with(ToolDetail::Task { run: recipients[0].clone() });
        runner.session.change(|transaction| {
            teams::check_message_limit(transaction, runner)?;
            let agent = transaction.state().run(&runner.id).name().to_owned();
            for recipient in &recipients {
                let from = Sender::Agent { run: runner.id.clone(), agent: agent.clone() };
                transaction.post(recipient, from, vec![Content::text(&self.message)]);
            }
            transaction.finish_call(&runner.id, &call.id, sent);
            Ok(())
        })
    }
}

async fn answer_with_task(runner: &Runner, call: &ToolCall, task: &RunId) -> Result<(), ToolOutput> {
    // Read first: if the task has finished by now, its result is already posted.
    let summary = runner.session.summary(task);
    // Taking the result out of the mailbox here is what keeps it from arriving twice.
    let took_mail = runner.session.change(|transaction| {
        let mailbox = &transaction.state().run(&runner.id).mailbox;
        let mail = mailbox.iter().find(|mail| matches!(&mail.from, Sender::Result { run, .. } if run == task))?.clone();
        let Sender::Result { report, .. } = mail.from else { return None };
        let output = ToolOutput { content: mail.content, ..ToolOutput::done("") };
        transaction.record(&runner.id, EventBody::MailWithdrawn { id: mail.id });
        transaction.finish_call(&runner.id, &call.id, output.with(ToolDetail::Report { run: task.clone(), report }));
        Some(())
    });
    if took_mail.is_some() {
        return Ok(());
    }
    let output = if summary.status.is_finished() {
        let report = runner.session.services.sessions.report(task).await?;
        let report = report.unwrap_or_default();
        ToolOutput::done(report::for_parent(&summary, &report, None))
            .with(ToolDetail::Report { run: task.clone(), report })
    } else {
        let so_far = match runner.registry.executor(&summary.policy().executor) {
            Some(executor) => executor.progress(&runner.session, task).await,
            None => String::new(),
        };
        let text = format!("Status: {}.\n{so_far}", summary.status.name());
        ToolOutput::done(text.trim_end()).with(ToolDetail::Task { run: task.clone() })
    };
    runner.finish(call, output);
    Ok(())
}
