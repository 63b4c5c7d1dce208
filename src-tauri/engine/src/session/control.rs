//! The user's commands to a session. Each is checked first, and then applied in one transaction.

use super::{Session, State, Transaction, freeze, start::check_message};
use crate::{blocking, run};
use banyan_protocol::{
    AllowScope, Answer, Ask, Budget, CallId, CommandId, Content, EventBody, Failure, Level, MailId, Mode, ReasonCode,
    RunId, RunKind, Sender, SessionCommand, Status, Suggestion,
};
use banyan_store::CommandState;
use std::sync::Arc;

impl Session {
    pub(super) async fn take_command(
        self: &Arc<Self>,
        id: Option<CommandId>,
        mut command: SessionCommand,
    ) -> Result<(), Failure> {
        let _commanding = self.commanding.lock().await;
        if let Some(id) = &id
            && let CommandState::Taken(outcome) = self.engine.store.command_state(id).await?
        {
            return outcome;
        }
        let prepared = self.prepare(&mut command).await;
        self.commit(|transaction| {
            let outcome = prepared.and_then(|()| transaction.obey(command));
            id.inspect(|id| transaction.command_taken(id, outcome.as_ref().err()));
            outcome
        })
        .await
    }

    pub(super) async fn take_queued_commands(self: &Arc<Self>) -> Result<(), Failure> {
        for (id, command) in self.engine.store.queued_commands(&self.id).await? {
            // The process that queued it reads the outcome from the journal.
            let _ = self.take_command(Some(id), command).await;
        }
        Ok(())
    }

    /// The part of a command that needs the disk or the settings.
    async fn prepare(self: &Arc<Self>, command: &mut SessionCommand) -> Result<(), Failure> {
        match command {
            SessionCommand::SetModel { model, .. } => {
                let current = self.read(|state| state.run(&state.summary.lead).model.clone());
                let project = self.project()?;
                *model = run::resolve_model(&self.engine, &project, model, Some(&current))?.name().to_owned();
            }
            SessionCommand::Retry { run } => self.retry_provider(run).await?,
            SessionCommand::Send { content, .. } => {
                self.project().map_or(Ok(()), |project| crate::extensions::check_message(&project, content))?;
            }
            SessionCommand::ReloadContext { .. } => {
                let (engine, root) = (self.engine.clone(), self.root.clone());
                let context = blocking(move || engine.reload_project(root).map(|project| freeze(&project))).await?;
                self.change(|transaction| {
                    let lead = transaction.state.summary.lead.clone();
                    transaction.record(&lead, EventBody::ContextFrozen { context });
                    let text = "The instructions, skills and git status were reloaded.".into();
                    transaction.record(&lead, EventBody::Notice { level: Level::Info, text });
                });
            }
            SessionCommand::SetMode { mode, .. }
            | SessionCommand::Answer { answer: Answer::ApprovePlan { mode, .. }, .. } => {
                check_mode(*mode, self.project()?.claude.bypass_disabled)?;
            }
            SessionCommand::Answer { run, call, answer: Answer::Allow { scope: AllowScope::Always } } => {
                if let Ask::Approval { rules, .. } = self.read(|state| pending(state, run, call).cloned())? {
                    let (engine, project) = (self.engine.clone(), self.project()?);
                    blocking(move || {
                        banyan_permissions::allow_always(&project.folders, &rules)?;
                        engine.reload_project(&project.path)
                    })
                    .await?;
                }
            }
            _ => {}
        }
        Ok(())
    }
}

impl Transaction<'_> {
    fn obey(&mut self, command: SessionCommand) -> Result<(), Failure> {
        let lead = self.state.summary.lead.clone();
        match command {
            SessionCommand::Send { run, content } => {
                check_message(&content)?;
                self.expect_agent(&run)?;
                self.end_dreams();
                self.resume_all();
                self.post(&run, Sender::User, content);
            }
            SessionCommand::EditMail { run, mail, text } => {
                check_message(&[Content::text(&text)])?;
                self.expect_queued(&run, &mail)?;
                self.record(&run, EventBody::MailEdited { id: mail, text });
            }
            SessionCommand::WithdrawMail { run, mail } => {
                self.expect_queued(&run, &mail)?;
                self.record(&run, EventBody::MailWithdrawn { id: mail });
            }
            SessionCommand::Answer { run, call, answer } => self.answer(&run, call, answer)?,
            SessionCommand::Stop { run } => self.stop_for_user(&run),
            SessionCommand::StopEverything { .. } => {
                self.state.ids_where(|_| true).iter().for_each(|run| self.stop_for_user(run));
            }
            SessionCommand::RunWorkflow { script, .. } => self.start_workflow_for_user(script),
            SessionCommand::Retry { run } if self.state.run(&run).identity.kind == RunKind::Workflow => {
                self.resume_all();
                self.launch(&run);
            }
            SessionCommand::Retry { run } => {
                self.expect_agent(&run)?;
                if self.state.run(&run).status == Status::Completed {
                    return Err(Failure::new("This run completed. Send it a message to go on."));
                }
                self.resume_all();
                self.launch(&run);
            }
            SessionCommand::MoveToBackground { run } => {
                if !self.session.engine.settings().features.background_tasks {
                    return Err(Failure::new("Background tasks are switched off in the settings."));
                }
                if !self.state.node(&run).is_awaited() || crate::workflows::is_step(self.state, &run) {
                    return Err(Failure::new("Only a subagent at work in the foreground can move to the background."));
                }
                self.move_to_background(&run);
            }
            SessionCommand::DismissSuggestion { run } if self.state.run(&run).suggestion == Some(Suggestion::Open) => {
                self.dismiss_dream(&run);
            }
            SessionCommand::Resume { .. } => self.resume_all(),
            SessionCommand::Compact { run, focus } => self.compact(&run, focus)?,
            SessionCommand::MarkRead { run } if self.state.run(&run).unread => self.record(&run, EventBody::ResultRead),
            SessionCommand::SetModel { run, model, effort } => {
                self.expect_agent(&run)?;
                let current = self.state.run(&run);
                if (&current.model, current.effort) != (&model, effort) {
                    self.record(&run, EventBody::ModelChanged { model, effort });
                }
            }
            SessionCommand::SetMode { mode, .. } if mode != self.state.summary.mode => {
                self.record(&lead, EventBody::ModeChanged { mode });
            }
            SessionCommand::SetBudget { run, budget } => {
                check_budget(&budget)?;
                self.record(&run, EventBody::BudgetSet { budget });
            }
            SessionCommand::Rename { title, .. } if title.trim().is_empty() => {
                return Err(Failure::new("A session's title cannot be empty."));
            }
            SessionCommand::Rename { title, .. } => {
                self.record(&lead, EventBody::Renamed { title: title.trim().into() })
            }
            // Commands that change nothing, and queries, which `execute` answers.
            _ => {}
        }
        Ok(())
    }

    fn answer(&mut self, run: &RunId, call: CallId, answer: Answer) -> Result<(), Failure> {
        let lead = self.state.summary.lead.clone();
        match (pending(self.state, run, &call)?, &answer) {
            (Ask::Approval { rules, .. }, Answer::Allow { scope: AllowScope::Session }) => {
                self.record(&lead, EventBody::RulesAllowed { rules: rules.clone() });
            }
            (Ask::Plan { .. }, Answer::ApprovePlan { mode, .. }) => {
                self.record(&lead, EventBody::ModeChanged { mode: *mode });
            }
            (Ask::Questions { questions }, Answer::Choices { choices }) if questions.len() == choices.len() => {}
            (Ask::Approval { .. }, Answer::Allow { .. }) | (_, Answer::Deny { .. }) => {}
            _ => return Err(Failure::new("That answer does not fit the question.")),
        }
        self.record(run, EventBody::Answered { call, answer });
        self.resume_all();
        Ok(())
    }

    fn stop_for_user(&mut self, id: &RunId) {
        let node = self.state.node(id);
        let idle_lead = node.summary.identity.parent.is_none() && node.summary.status == Status::Completed;
        // Otherwise the next result would wake it.
        if idle_lead && self.state.nodes().any(|node| !node.summary.status.is_finished()) {
            let reason = Some(run::stopped(ReasonCode::StoppedByUser));
            self.record(id, EventBody::StatusChanged { status: Status::Cancelled, reason });
        }
        self.stop(id, ReasonCode::StoppedByUser);
    }

    fn compact(&mut self, id: &RunId, focus: String) -> Result<(), Failure> {
        self.expect_agent(id)?;
        let node = self.state.node(id);
        if node.is_interrupted() {
            return Err(Failure::new("This run was interrupted. Resume or stop it before compacting."));
        }
        let finished = node.live.is_none();
        if finished {
            self.spawn(id, run::work(self.session.clone(), id.clone()));
        }
        if let Some(live) = &mut self.state.node_mut(id).live {
            live.only_compacts |= finished;
            live.compact = Some(focus);
            live.signal.send_replace(());
        }
        Ok(())
    }

    fn expect_agent(&self, run: &RunId) -> Result<(), Failure> {
        match self.state.run(run).identity.kind {
            RunKind::Shell => Err(Failure::new("This task is a shell command, not an agent.")),
            RunKind::Workflow => Err(Failure::new("This task is a workflow, not an agent.")),
            RunKind::Dream => Err(Failure::new("A dream takes no messages. Accept it or dismiss it.")),
            _ => Ok(()),
        }
    }

    fn expect_queued(&self, run: &RunId, id: &MailId) -> Result<(), Failure> {
        let queued = self.state.run(run).mailbox.iter().any(|mail| mail.id == *id && mail.from == Sender::User);
        queued.then_some(()).ok_or_else(|| Failure::new("The agent has already read this message."))
    }
}

fn pending<'a>(state: &'a State, run: &RunId, call: &CallId) -> Result<&'a Ask, Failure> {
    let request = state.run(run).requests.iter().find(|request| request.call == *call);
    request.map(|request| &request.ask).ok_or_else(|| Failure::new("This request is no longer waiting for an answer."))
}

pub(super) fn check_mode(mode: Mode, bypass_disabled: bool) -> Result<(), Failure> {
    if mode == Mode::BypassPermissions && bypass_disabled {
        return Err(Failure::new("bypassPermissions is switched off by disableBypassPermissionsMode in the settings."));
    }
    Ok(())
}

pub(super) fn check_budget(budget: &Budget) -> Result<(), Failure> {
    match budget.usd {
        Some(usd) if !(usd.is_finite() && usd >= 0.0) => {
            Err(Failure::new(format!("{usd} is not a budget in dollars.")))
        }
        _ => Ok(()),
    }
}
