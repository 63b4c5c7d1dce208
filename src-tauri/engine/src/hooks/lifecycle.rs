//! The hooks around a session's and a subagent's life.

use super::{Firing, run_together, sealing::Origin};
use crate::{Engine, project::Project, review::Workplace, run::Runner, session::Session};
use banyan_protocol::{EventBody, HookEvent, RunKind, SessionId, Topic};
use banyan_workspace::Environment;
use futures_util::future::join_all;
use parking_lot::Mutex;
use serde_json::json;
use std::{
    collections::{HashMap, HashSet},
    path::PathBuf,
    sync::Arc,
    time::Duration,
};
use tokio_util::sync::CancellationToken;

const SESSION_END_TIMEOUT: Duration = Duration::from_millis(1500);
/// How often in a row stop hooks can keep a run going.
const MAX_CONTINUATIONS: u32 = 8;

#[derive(Default)]
pub(crate) struct OpenedSessions {
    /// Those whose lead has worked in this process, with their projects.
    projects: Mutex<HashMap<SessionId, PathBuf>>,
    /// Those that `/clear` led to, until their lead starts.
    cleared: Mutex<HashSet<SessionId>>,
}

impl OpenedSessions {
    pub fn mark_cleared(&self, session: &SessionId) {
        self.cleared.lock().insert(session.clone());
    }
}

pub(super) fn env_file(session: &Session) -> PathBuf {
    session.outputs().join("environment.sh")
}

/// What a session's commands get: with the exports that its start hooks wrote, if there can be any.
pub(crate) fn environment(session: &Session, project: &Project) -> Environment {
    if !project.hooks.handlers.iter().any(|handler| handler.event == HookEvent::SessionStart) {
        return project.environment.clone();
    }
    let mut variables = project.variables.clone();
    variables.insert("BASH_ENV".into(), env_file(session).display().to_string());
    Environment::new(variables, &session.engine.providers.secret_variables())
}

impl Runner {
    pub async fn fire_start_hooks(&self) {
        let (is_new, is_recovered) = {
            let ledger = self.ledger();
            (!ledger.has_replies, ledger.turns > 0)
        };
        if self.identity.kind == RunKind::Lead {
            let (session, opened) = (&self.session, &self.session.engine.opened);
            if opened.projects.lock().insert(session.id.clone(), session.root.clone()).is_none() {
                let cause = if opened.cleared.lock().remove(&session.id) { "clear" } else { "startup" };
                self.fire_session_start(if is_new { cause } else { "resume" }).await;
            }
        } else if !is_recovered {
            self.fire(Firing::new(HookEvent::SubagentStart, Some(&self.identity.agent)), || json!({})).await;
        }
    }

    pub async fn fire_session_start(&self, source: &str) {
        self.fire(Firing::new(HookEvent::SessionStart, Some(source)), || json!({ "source": source })).await;
    }

    /// Returns whether a hook keeps the run going. `continued` counts how often one has.
    pub async fn fire_stop_hooks(&self, continued: &mut u32) -> bool {
        let firing = match self.identity.kind {
            RunKind::Lead => Firing::new(HookEvent::Stop, None),
            RunKind::Teammate => Firing::new(HookEvent::TeammateIdle, None),
            _ => Firing::new(HookEvent::SubagentStop, Some(&self.identity.agent)),
        };
        if !self.has_hooks(&firing) {
            return false;
        }
        self.session.record(&self.id, EventBody::LoopStopped).await;
        let (active, said) = (*continued > 0, self.ledger().conclusion(true, true));
        let mut fields = json!({ "stop_hook_active": active, "last_assistant_message": said });
        if let (RunKind::Teammate, Some(lead)) = (self.identity.kind, &self.identity.parent) {
            fields["teammate_name"] = json!(self.identity.name);
            fields["team_name"] = json!(self.session.summary(lead).team.name);
        }
        let effects = self.fire(firing, || fields).await;
        let Some(reason) = effects.blocked().filter(|_| *continued < MAX_CONTINUATIONS && !effects.halt) else {
            return false;
        };
        *continued += 1;
        let text = format!("A hook asks you to go on: {reason}");
        self.session.record(&self.id, EventBody::Briefed { topic: Topic::Other, text }).await;
        true
    }
}

impl Engine {
    pub(crate) async fn end_opened_sessions(&self) {
        let opened = std::mem::take(&mut *self.opened.projects.lock());
        let has_hooks = |folder: &PathBuf| {
            let ends =
                |project: Arc<Project>| project.hooks.handlers.iter().any(|hook| hook.event == HookEvent::SessionEnd);
            self.project(folder).is_ok_and(ends)
        };
        let endings = opened.iter().filter(|(_, folder)| has_hooks(folder)).map(|(id, _)| async {
            if let Ok(Some(session)) = self.drive(id).await {
                fire_session_end(&session).await;
            }
        });
        let _ = tokio::time::timeout(SESSION_END_TIMEOUT, join_all(endings)).await;
    }
}

async fn fire_session_end(session: &Arc<Session>) {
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
