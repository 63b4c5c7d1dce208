//! Background shells. They are runs like any other, with a process where the others have a model.

use super::{Runner, stopped};
use crate::{
    review::Confinement,
    session::{Ending, Session},
};
use banyan_protocol::{
    Access, Activity, Content, EventBody, Outcome, Reason, ReasonCode, Report, RoleSource, RunId, RunIdentity, RunKind,
    Status, ToolCall, ToolDetail, ToolOutput,
};
use parking_lot::Mutex;
use std::time::Duration;
use tokio_util::sync::CancellationToken;

/// A subagent reports only after its shells end, so one that cannot choose to wait for them needs a limit.
const UNATTENDED_LIMIT: Duration = Duration::from_secs(600);

/// Held from counting the shells of all sessions to adding one.
static ADMISSION: Mutex<()> = Mutex::new(());

pub(crate) struct BackgroundShell {
    pub command: String,
}

impl Runner {
    pub(super) async fn start_shell(
        &self,
        call: &ToolCall,
        BackgroundShell { command }: BackgroundShell,
        confinement: Confinement,
    ) -> Result<(), ToolOutput> {
        let id = RunId::random();
        let mut context = self.context(&id, &call.id, CancellationToken::new())?;
        let can_be_asked = self.identity.parent.is_none() || self.has_tool("TaskOutput");
        let timeout = (!can_be_asked).then_some(UNATTENDED_LIMIT);
        let started = format!(
            "Started as task {id}. Its output goes to {}. {}",
            context.log.display(),
            self.how_results_arrive(true)
        );
        let identity = RunIdentity {
            kind: RunKind::Shell,
            parent: Some(self.id.clone()),
            call: Some(call.id.clone()),
            agent: "shell".into(),
            name: None,
            description: command.clone(),
            color: None,
            read_only: self.identity.read_only,
            phase: None,
        };
        let activity = Activity::Tool {
            name: "Bash".into(),
            subject: banyan_tools::subject("Bash", &call.input, &context.place.root),
        };
        let (session, workplace, run, script) =
            (self.session.clone(), self.workplace.clone(), id.clone(), command.clone());
        let work = async move {
            context.cancel = session.live(&run, |live| live.cancel.clone()).unwrap_or_default();
            // Once the journal knows of it, a crash cannot make it run twice.
            session.engine.store.flush().await;
            let access = Access::Shell { command: script.clone() };
            let command = |context| banyan_tools::run_command(&script, timeout, context);
            let output = workplace.run_recorded(&run, &access, &confinement, context, command).await;
            ending(output, session.live(&run, |live| live.stopped_by).flatten())
        };

        let _admission = ADMISSION.lock();
        self.check_shell_limit()?;
        self.session.change(|transaction| {
            let (source, model) = (RoleSource::Command { command }, String::new());
            transaction.record(&id, EventBody::Started { identity, source, model, effort: None, background: true });
            transaction.record(&id, EventBody::StatusChanged { status: Status::InProgress, reason: None });
            transaction.spawn(&id, work);
            transaction.set_activity(&id, activity);
            transaction.finish_call(
                &self.id,
                &call.id,
                ToolOutput::done(started).with(ToolDetail::Task { run: id.clone() }),
            );
            transaction.sync();
        });
        Ok(())
    }

    pub fn how_results_arrive(&self, is_shell: bool) -> &'static str {
        match (self.identity.parent.is_some(), is_shell && !self.session.engine.is_long_lived()) {
            (true, _) if is_shell && self.has_tool("TaskStop") => {
                "Its result will reach you as a message, and your report is held until it ends. If it never ends by \
                 itself, like a server, stop it with TaskStop when you no longer need it."
            }
            (true, _) => {
                "Its result will reach you as a message. You cannot finish while it runs: end your turn to wait for it."
            }
            (false, true) => {
                "It is stopped when you give your final answer, so wait with TaskOutput if you need its result."
            }
            (false, false) => {
                "Its result will reach you as a message, so do not poll: go on with other work, or end your turn."
            }
        }
    }

    fn check_shell_limit(&self) -> Result<(), ToolOutput> {
        let engine = &self.session.engine;
        let mut running = Vec::new();
        for session in engine.drivers.all() {
            session.read(|state| {
                let shells =
                    state.nodes().filter(|node| node.live.is_some() && node.summary.identity.kind == RunKind::Shell);
                running.extend(shells.map(|shell| match &shell.summary {
                    shell if session.id == self.session.id => format!("{}: {}", shell.id, shell.identity.description),
                    // Another project's commands are not this provider's to see.
                    shell => format!("{}: in another session", shell.id),
                }));
            });
        }
        let limit = engine.settings().limits.background_shells as usize;
        if running.len() < limit {
            return Ok(());
        }
        Err(ToolOutput::failed(format!(
            "Not started: at most {limit} background shells run at once. Stop one, or wait for one. Running now:\n{}",
            running.join("\n")
        )))
    }
}

fn ending(output: ToolOutput, stopped_by: Option<ReasonCode>) -> Ending {
    let failure = |message: String| Some(Reason { code: ReasonCode::ExitCode, message });
    let reason = match (output.outcome, &output.detail) {
        (Outcome::Cancelled, _) => Some(stopped(stopped_by.unwrap_or(ReasonCode::StoppedByParent))),
        (_, Some(ToolDetail::Command { timed_out: true, .. })) => failure("It timed out.".into()),
        (_, Some(ToolDetail::Command { exit_code: Some(0), .. })) => None,
        (_, Some(ToolDetail::Command { exit_code: Some(code), .. })) => failure(format!("Exit code {code}.")),
        _ => failure("It ended without an exit code.".into()),
    };
    Ending::new(reason, Report { result: Content::joined(&output.content), ..Report::default() })
}

pub(crate) fn shell_was_interrupted(session: &Session, id: &RunId) -> Ending {
    let message = format!(
        "Banyan ended while this command ran, so its outcome is unknown. It was not started again. What it printed is in {}.",
        session.shell_log(id).display()
    );
    Ending::failed(ReasonCode::Interrupted, message)
}
