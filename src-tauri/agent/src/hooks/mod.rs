//! Claude Code's command hooks: choosing those of an event, and running them.

mod effects;
mod process;
mod sealing;
mod transcript;

pub use effects::{Decision, Effects};

use crate::{run::Run, services::ProjectSession, workplace::Workplace};
use banyan_permissions::HookStatus;
use banyan_project::hooks::{Handler, Hooks};
use banyan_protocol::{
    Access, Activity, Content, EventBody, HookEvent, Outcome, ReasonCode, ToolCall, ToolOutput, Topic,
};
use futures_util::future::join_all;
use sealing::Origin;
use serde_json::{Value, json};
use std::sync::Arc;
use tokio_util::sync::CancellationToken;

/// One occurrence of an event.
pub struct Firing<'a> {
    pub event: HookEvent,
    /// What matchers are held against.
    pub subject: Option<&'a str>,
    pub call: Option<(&'a ToolCall, &'a Access)>,
}

impl<'a> Firing<'a> {
    pub fn new(event: HookEvent, subject: Option<&'a str>) -> Self {
        Self { event, subject, call: None }
    }

    pub fn tool(event: HookEvent, call: &'a ToolCall, access: &'a Access) -> Self {
        Self { event, subject: Some(&call.name), call: Some((call, access)) }
    }
}

impl Run {
    /// Runs the event's hooks, if it has any. `fields` gives what the event adds to their input.
    pub async fn fire(&self, firing: Firing<'_>, fields: impl FnOnce() -> Value) -> Effects {
        let handlers = self.handlers(&firing);
        if handlers.is_empty() {
            return Effects::default();
        }
        let mut input = json!({ "cwd": self.workplace.workdir.root });
        if let Some((call, access)) = firing.call {
            let mut tool_input = call.input.clone();
            if let (Access::Read { path } | Access::Write { path }, Some(written)) =
                (access, tool_input.get_mut("file_path"))
            {
                *written = json!(path);
            }
            extend(&mut input, json!({ "tool_name": call.name, "tool_input": tool_input, "tool_use_id": call.id }));
        }
        extend(&mut input, fields());
        let subject = handlers[0].status.as_ref().unwrap_or(&handlers[0].command).clone();
        let activity = Activity::Tool { name: format!("{:?}", firing.event), subject };
        self.session.change(|transaction| transaction.set_activity(&self.id, activity));
        // A hook can act on what it is told, so that is stored first.
        self.session.services.store.flush().await;
        let effects = Box::pin(run_or_detach(&self.origin(), handlers, input, &self.cancel)).await;
        self.session.change(|transaction| {
            // A prompt hook's context is appended with the prompt, and only if that is not blocked.
            for text in effects.context.iter().filter(|_| firing.event != HookEvent::UserPromptSubmit) {
                transaction.record(&self.id, EventBody::Briefed { topic: Topic::Other, text: text.clone() });
            }
            if effects.halt {
                transaction.stop(&self.id, ReasonCode::Blocked);
            }
        });
        effects
    }

    pub async fn fire_session_start(&self, source: &str) {
        self.fire(Firing::new(HookEvent::SessionStart, Some(source)), || json!({ "source": source })).await;
    }

    /// Tells the hooks, without waiting for them.
    pub fn notify(&self, kind: &str, message: String) {
        let handlers = self.handlers(&Firing::new(HookEvent::Notification, Some(kind)));
        if !handlers.is_empty() {
            let input = json!({ "cwd": self.workplace.workdir.root, "notification_type": kind, "message": message });
            detach(self.origin(), handlers, input);
        }
    }

    pub async fn after_tool(&self, call: &ToolCall, access: &Access, output: &mut ToolOutput) {
        if output.outcome != Outcome::Done {
            return;
        }
        let fields = || {
            let text = Content::joined(&output.content);
            let response = match access {
                Access::Shell { .. } => json!({ "stdout": text, "stderr": "", "interrupted": false }),
                Access::Read { path } | Access::Write { path } => {
                    json!({ "filePath": path, "success": true, "output": text })
                }
                _ => json!({ "output": text }),
            };
            json!({ "tool_response": response })
        };
        let effects = self.fire(Firing::tool(HookEvent::PostToolUse, call, access), fields).await;
        if let Some(reason) = effects.blocked() {
            let text = format!("A hook objects to your {} call: {reason}", call.name);
            self.session
                .change(|transaction| transaction.record(&self.id, EventBody::Briefed { topic: Topic::Other, text }));
        }
        if let Some(text) = effects.updated_output {
            output.content = vec![Content::text(text)];
        }
    }

    pub fn has_hooks(&self, firing: &Firing) -> bool {
        !self.handlers(firing).is_empty()
    }

    fn origin(&self) -> Origin {
        let (session, run, workplace) = (self.session.clone(), self.id.clone(), self.workplace.clone());
        Origin { session, run, workplace, policy: self.policy().ok(), modes: self.modes() }
    }

    fn handlers(&self, firing: &Firing) -> Vec<Arc<Handler>> {
        let Ok(project) = self.session.project() else { return Vec::new() };
        let mut own = Hooks::default();
        if !project.claude.hooks_disabled {
            let ledger = self.ledger();
            ledger.role.hooks.iter().chain(&ledger.skills.hooks).for_each(|value| own.add("", value, None));
        }
        // In a subagent's definition, Stop means its own stop.
        let own_event = |handler: &Handler| match handler.event {
            HookEvent::Stop if !self.identity.is_lead() => HookEvent::SubagentStop,
            event => event,
        };
        let shared = project.hooks.handlers.iter().filter(|handler| handler.event == firing.event);
        let own = own.handlers.iter().filter(|handler| own_event(handler) == firing.event);
        let holds = |rule: &String| {
            firing
                .call
                .is_some_and(|(call, access)| self.rules(access).is_ok_and(|rules| rules.matches(rule, call, access)))
        };
        // Claude Code knows a plugin's agent as `plugin:name`.
        let is_about_agent = matches!(firing.event, HookEvent::SubagentStart | HookEvent::SubagentStop);
        let mut aliases = if is_about_agent { project.catalog.qualified_names() } else { Vec::new() };
        aliases.retain(|(id, _)| *id == self.identity.agent);
        let applies = |handler: &&Arc<Handler>| match handler.status(&project) {
            HookStatus::InForce => {
                (handler.matches(firing.subject) || aliases.iter().any(|(_, alias)| handler.matches(Some(alias))))
                    && handler.condition.as_ref().is_none_or(holds)
            }
            // The guard that it replaced may have matched more than it does.
            HookStatus::Blocks => true,
            HookStatus::Off => false,
        };
        let mut handlers: Vec<Arc<Handler>> = Vec::new();
        for handler in shared.chain(own).filter(applies) {
            let key = |handler: &Handler| {
                (
                    handler.command.clone(),
                    handler.args.clone(),
                    handler.status(&project),
                    handler.plugin.as_ref().map(|plugin| plugin.root.clone()),
                )
            };
            if !handlers.iter().any(|earlier| key(earlier) == key(handler)) {
                handlers.push(if handler.event == firing.event {
                    handler.clone()
                } else {
                    handler.for_event(firing.event)
                });
            }
        }
        handlers
    }
}

fn extend(object: &mut Value, more: Value) {
    if let (Value::Object(object), Value::Object(more)) = (object, more) {
        object.extend(more);
    }
}

fn detach(origin: Origin, handlers: Vec<Arc<Handler>>, input: Value) {
    origin.session.clone().services.tasks.spawn(async move {
        run_together(&origin, &handlers, input, &origin.session.services.closing).await;
    });
}

async fn run_or_detach(
    origin: &Origin,
    handlers: Vec<Arc<Handler>>,
    input: Value,
    cancel: &CancellationToken,
) -> Effects {
    let project = origin.session.project().ok();
    let blocks =
        |handler: &Handler| project.as_ref().is_some_and(|project| handler.status(project) == HookStatus::Blocks);
    let (detached, awaited): (Vec<_>, Vec<_>) =
        handlers.into_iter().partition(|handler| handler.detached && !blocks(handler));
    if !detached.is_empty() {
        detach(origin.clone(), detached, input.clone());
    }
    run_together(origin, &awaited, input, cancel).await
}

async fn run_together(
    origin: &Origin,
    handlers: &[Arc<Handler>],
    mut input: Value,
    cancel: &CancellationToken,
) -> Effects {
    let (Origin { session, run: id, .. }, mut effects) = (origin, Effects::default());
    let (Some(event), Ok(project)) = (handlers.first().map(|handler| handler.event), session.project()) else {
        return effects;
    };
    let (lead, mode, agent) =
        session.read(|state| (state.summary.lead.clone(), state.summary.mode, state.run(id).identity.agent.clone()));
    let transcript = transcript::path(session, &lead);
    extend(
        &mut input,
        json!({ "session_id": session.id, "transcript_path": transcript, "hook_event_name": event, "permission_mode": mode }),
    );
    if *id != lead {
        extend(
            &mut input,
            json!({ "agent_id": id, "agent_type": agent, "agent_transcript_path": transcript::path(session, id) }),
        );
    }
    // Rewriting one costs as much as its history is long, which is too much for every call.
    let is_frequent = matches!(event, HookEvent::PreToolUse | HookEvent::PostToolUse | HookEvent::PermissionRequest);
    for run in [id].into_iter().chain((*id != lead).then_some(&lead)) {
        if ((run == id && !is_frequent) || !transcript::path(session, run).exists())
            && let Err(failure) = transcript::write(session, run).await
        {
            tracing::warn!("cannot write a transcript for hooks: {failure}");
        }
    }
    let must_pass = session.services.options.strict_hooks && event == HookEvent::PreToolUse;
    let runs = handlers.iter().map(|handler| process::run(handler, origin, &project, &input, cancel));
    for (hook, mut more) in join_all(runs).await {
        if must_pass && hook.outcome == banyan_protocol::HookOutcome::Failed {
            (more.decision, more.reason) = (Decision::Block, format!("It failed on this machine. {}", hook.text));
        }
        session.change(|transaction| transaction.record(id, EventBody::HookRan { hook }));
        effects.merge(more);
    }
    effects
}

pub async fn fire_session_end(session: &ProjectSession) {
    let Ok(project) = session.project() else { return };
    let reason = "other";
    let handlers =
        project.hooks.handlers.iter().filter(|hook| hook.event == HookEvent::SessionEnd && hook.matches(Some(reason)));
    let (run, mode) = session.read(|state| (state.summary.lead.clone(), state.summary.mode));
    let Ok(workplace) = Workplace::of(session, &run).map(Arc::new) else { return };
    let origin = Origin { session: session.clone(), run, workplace, policy: None, modes: vec![mode] };
    let input = json!({ "cwd": session.root, "reason": reason });
    run_together(&origin, &Vec::from_iter(handlers.cloned()), input, &CancellationToken::new()).await;
}
