//! Runs a turn's calls. Every one of them gets a result, however it ends.

use super::{Runner, arguments, gate::Admitted};
use crate::{
    actions::{self, Action},
    extensions, hooks,
    pool::{self, Ticket},
    review::Confinement,
    servers,
};
use banyan_permissions::Verdict;
use banyan_protocol::{Access, Activity, CallId, EventBody, Outcome, RunId, Stream, ToolCall, ToolOutput};
use banyan_tools::{Call, Context};
use futures_util::future::join_all;
use serde_json::Value;
use std::sync::Arc;
use tokio::sync::OnceCell;
use tokio_util::sync::CancellationToken;

/// What the calls that run together share.
#[derive(Default)]
pub(crate) struct Group {
    pub git_status: OnceCell<Option<String>>,
}

impl Runner {
    pub(super) async fn run_open_calls(&self) {
        let calls: Vec<_> = match &self.ledger().open_turn {
            Some(turn) => turn.calls.iter().filter(|call| !turn.results.contains_key(&call.id)).cloned().collect(),
            None => return,
        };
        let is_safe = |call| calls.len() > 1 && self.prepare(call).map_or(true, |(_, action)| action.is_safe());
        let calls: Vec<_> = calls.iter().map(|call| (call, is_safe(call))).collect();
        for together in calls.chunk_by(|(_, first), (_, second)| *first && *second) {
            let group = Group::default();
            join_all(together.iter().map(|(call, _)| Box::pin(self.run_call(call, &group)))).await;
        }
    }

    async fn run_call(&self, call: &ToolCall, group: &Group) {
        if let Err(output) = self.attempt(call, group).await {
            self.finish(call, output);
        }
    }

    /// `Ok` means that the call's result was recorded.
    async fn attempt(&self, call: &ToolCall, group: &Group) -> Result<(), ToolOutput> {
        let child = self.read(|state| {
            let mut awaited = state.children(&self.id).filter(|child| child.is_awaited());
            awaited
                .find(|child| child.summary.identity.call.as_ref() == Some(&call.id))
                .map(|child| child.summary.id.clone())
        });
        if let Some(child) = child {
            self.wait_for_child(&child).await;
            return Ok(());
        }
        // A resumed child can finish, and so answer its call, before this run gets to it.
        let (answered, started) = match &self.ledger().open_turn {
            Some(turn) => (turn.results.contains_key(&call.id), turn.started.contains(&call.id)),
            None => (true, false),
        };
        if answered {
            return Ok(());
        }
        if started {
            let text = "Banyan ended while this call ran, so its outcome is unknown: it may have taken effect wholly, \
                        partly or not at all. Check before you repeat it.";
            return Err(ToolOutput::new(Outcome::Unknown, text));
        }
        self.check_stop().map_err(|_| not_run())?;
        let (call, action) = self.prepare(call)?;
        // Waiting for a child or the user needs no place, and a sibling call may just have given it up.
        if action.needs_place() {
            self.take_place().await.map_err(|halt| {
                if self.cancel.is_cancelled() { not_run() } else { ToolOutput::failed(halt.0.message) }
            })?;
        }
        let Admitted { call, action, confinement } = self.pass_gate(call, action).await?;
        let access = action.access();
        match action {
            Action::Workspace(tool) => {
                let mut output = self.run_tool(&call, tool, confinement).await?;
                output.content.extend(arguments::note_on_ignored(&call, &self.ledger().role));
                extensions::after_call(self, &call, &access, &output);
                self.finish(&call, output);
                return Ok(());
            }
            Action::BackgroundShell(shell) => self.start_shell(&call, shell, confinement).await?,
            Action::Session(action) => action.run(self, &call, group).await?,
        }
        // These results are recorded with their effects, so a hook can comment on them but not replace them.
        let result = self.ledger().result_of(&call.id).filter(|result| !result.is_error).cloned();
        if let Some(result) = result {
            self.after_tool(&call, &access, &mut ToolOutput { content: result.content, ..ToolOutput::done("") }).await;
        }
        Ok(())
    }

    /// Checks the run's tool list and the input. Returns the call as it was meant, under its real name.
    fn prepare(&self, call: &ToolCall) -> Result<(ToolCall, Action), ToolOutput> {
        let role = self.ledger().role.clone();
        let name = if call.name == "Task" { "Agent" } else { call.name.trim_start_matches("functions.") };
        let exact = role.tools.iter().find(|tool| tool.name == call.name);
        let Some(tool) = exact.or_else(|| role.tools.iter().find(|tool| tool.name.eq_ignore_ascii_case(name))) else {
            let names: Vec<_> = role.tools.iter().map(|tool| tool.name.as_str()).collect();
            let text = format!("You have no tool named {}. Your tools: {}.", call.name, names.join(", "));
            return Err(ToolOutput::new(Outcome::Denied, text));
        };
        let mut call = ToolCall { name: tool.name.clone(), ..call.clone() };
        banyan_tools::coerce(&mut call.input, &tool.schema);
        arguments::translate(&mut call, &self.workplace.place).map_err(ToolOutput::failed)?;
        // A translated value can need converting too.
        banyan_tools::coerce(&mut call.input, &tool.schema);
        if let Value::String(text) = &call.input {
            let cause = serde_json::from_str::<Value>(text).err().map(|error| format!(": {error}")).unwrap_or_default();
            return Err(ToolOutput::failed(format!(
                "The arguments are not a valid JSON object{cause}. Make the call again."
            )));
        }
        let call = servers::unwrap(&call).or_else(|| actions::unwrap_patch(&call, &role)).unwrap_or(call);
        let action = actions::prepare(self, &call).map_err(ToolOutput::failed)?;
        Ok((call, action))
    }

    /// Makes a call that no model made, for a mention or a skill. What would need approval is refused.
    pub async fn call_unasked(&self, name: &str, input: Value) -> Result<ToolOutput, ToolOutput> {
        let (call, action) = self.prepare(&ToolCall { id: CallId::random(), name: name.into(), input })?;
        match self.weigh(call, action).await? {
            (Admitted { call, action: Action::Workspace(tool), confinement }, Verdict::Allow) => {
                self.run_tool(&call, tool, confinement).await
            }
            _ => Err(ToolOutput::new(Outcome::Denied, "It needs approval, and no rule allows it.")),
        }
    }

    pub async fn run_tool(
        &self,
        call: &ToolCall,
        tool: Box<dyn Call>,
        confinement: Confinement,
    ) -> Result<ToolOutput, ToolOutput> {
        let access = tool.access();
        let context = self.context(&self.id, &call.id, self.cancel.clone())?;
        let subject = banyan_tools::subject(&call.name, &call.input, &self.workplace.place.root);
        let activity = Activity::Tool { name: call.name.clone(), subject };
        self.session.change(|transaction| transaction.set_activity(&self.id, activity));
        let only_reads = actions::only_reads(&access);
        let _turn_to_write = if only_reads { None } else { self.turn_to_write().await? };
        let mut output = if only_reads {
            if matches!(access, Access::Shell { .. }) {
                // No command runs twice unannounced, but one that only reads is not worth a sync.
                self.session.record(&self.id, EventBody::ToolStarted { call: call.id.clone() }).await;
            }
            self.workplace.run_confined(&self.id, &confinement, context, |context| tool.run(context)).await
        } else {
            let run = |context| async {
                self.mark_started(call).await;
                tool.run(context).await
            };
            Box::pin(self.workplace.run_recorded(&self.id, &access, &confinement, context, run)).await
        };
        self.after_tool(call, &access, &mut output).await;
        Ok(output)
    }

    /// A foreground writer holds its working tree throughout. One in the background takes it for one call at a time, so
    /// that it neither writes beside another nor holds the foreground up for longer than that.
    async fn turn_to_write(&self) -> Result<Option<Ticket>, ToolOutput> {
        let in_place = self.workplace.place.copy.is_none() && !self.identity.read_only;
        if !in_place || !self.read(|state| state.run(&self.id).background) {
            return Ok(None);
        }
        let ticket = self.session.engine.pools.join(pool::Kind::writer(&self.session.root), &self.signal);
        if !ticket.is_served() {
            let activity = self.read(|state| state.run(&self.id).activity.clone());
            self.session.change(|transaction| transaction.set_activity(&self.id, Activity::Queued));
            self.unless_stopped(self.until(|| ticket.is_served().then_some(()))).await.map_err(|_| not_run())?;
            self.session.change(|transaction| transaction.show(&self.id, |run| run.activity = activity));
        }
        Ok(Some(ticket))
    }

    /// From here on, a crash leaves the call's outcome unknown, and it is never run again.
    pub async fn mark_started(&self, call: &ToolCall) {
        self.session
            .commit(|transaction| {
                transaction.record(&self.id, EventBody::ToolStarted { call: call.id.clone() });
                transaction.sync();
            })
            .await;
    }

    /// What a tool needs to run for `run`: this run, or a shell that it starts.
    pub fn context(&self, run: &RunId, call: &CallId, cancel: CancellationToken) -> Result<Context, ToolOutput> {
        let (project, policy) = self.rules()?;
        let session = self.session.clone();
        let log = if *run == self.id {
            self.session.outputs().join(format!("{run}-{call}.log"))
        } else {
            self.session.shell_log(run)
        };
        let (run, call) = (run.clone(), call.clone());
        Ok(Context {
            place: self.place(),
            environment: hooks::environment(&self.session, &project),
            seen: self.ledger().seen.clone(),
            unreadable: Arc::new(move |path| policy.unreadable(path)),
            sandbox: None,
            guard: None,
            log,
            cancel,
            on_output: Arc::new(move |text| session.stream(&run, Stream::Output { call: call.clone() }, text)),
        })
    }

    /// Stored with the next commit at the latest, which precedes the next request or side effect.
    pub fn finish(&self, call: &ToolCall, output: ToolOutput) {
        self.session.change(|transaction| transaction.finish_call(&self.id, &call.id, output));
    }

    /// The child's last transaction answers the call. Stopping this run stops the child, so this always ends.
    pub async fn wait_for_child(&self, child: &RunId) {
        self.session.change(|transaction| {
            transaction.yield_places(&self.id);
            transaction.show_wait(&self.id);
        });
        self.until(|| self.read(|state| !state.node(child).is_awaited()).then_some(())).await;
    }
}

pub(crate) fn not_run() -> ToolOutput {
    ToolOutput::new(Outcome::Cancelled, "Not run: you were stopped.")
}

impl Action {
    fn is_safe(&self) -> bool {
        match self {
            Self::Workspace(tool) => actions::only_reads(&tool.access()),
            Self::BackgroundShell(_) => false,
            Self::Session(action) => action.is_safe(),
        }
    }

    fn needs_place(&self) -> bool {
        !matches!(self, Self::Session(action) if action.is_safe())
    }

    pub(super) fn access(&self) -> Access {
        match self {
            Self::Workspace(tool) => tool.access(),
            Self::BackgroundShell(shell) => Access::Shell { command: shell.command.clone() },
            Self::Session(action) => action.access(),
        }
    }
}
