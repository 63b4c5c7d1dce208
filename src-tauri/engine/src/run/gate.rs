//! The one gate that every call of every run passes: its role's patterns, the rules, the mode, then the user.

use super::{Runner, not_run};
use crate::{
    actions::{self, Action},
    blocking, now,
    project::Project,
    review::Confinement,
};
use banyan_permissions::{Check, Policy, Verdict};
use banyan_protocol::{Access, Answer, Ask, EventBody, Mode, Outcome, Request, ToolCall, ToolOutput};
use std::sync::Arc;

fn denied(text: impl Into<String>) -> ToolOutput {
    ToolOutput::new(Outcome::Denied, text)
}

pub(crate) fn declined(text: &str, answer: Answer) -> ToolOutput {
    match answer {
        Answer::Deny { note } if !note.trim().is_empty() => denied(format!("{text} They say: {note}")),
        _ => denied(text),
    }
}

impl Runner {
    /// Returns how the call must be confined. The run's tool list was checked when the call was prepared.
    pub(super) async fn pass_gate(&self, call: &ToolCall, action: &Action) -> Result<Confinement, ToolOutput> {
        let access = action.access();
        let confinement = self.workplace.confine(&access, &call.input, self.rules()?.1).await?;
        let (reason, rules) = match (self.verdict(call, &access, &confinement)?, &confinement.unprotected) {
            (Verdict::Deny { reason }, _) => return Err(denied(reason)),
            (Verdict::Allow, None) if !self.was_asked(call) => return Ok(confinement),
            (Verdict::Allow, warning) => (warning.clone(), Vec::new()),
            (Verdict::Ask { .. }, Some(warning)) => (Some(warning.clone()), Vec::new()),
            (Verdict::Ask { reason, rules, .. }, None) => (reason, rules),
        };
        let diff = match action {
            Action::Workspace(_) => {
                let context = self.context(&self.id, &call.id, self.cancel.clone(), Confinement::default())?;
                let tool = actions::workspace_call(self, call).map_err(ToolOutput::failed)?;
                blocking(move || tool.preview(&context)).await.map_err(ToolOutput::failed)?
            }
            _ => None,
        };
        let subject = match &access {
            Access::Shell { command } => command.clone(),
            Access::Fetch { url } => url.clone(),
            Access::Agent { id } => id.clone(),
            Access::Read { path } | Access::Write { path } => {
                path.strip_prefix(&self.workplace.place.root).unwrap_or(path).display().to_string()
            }
            Access::Session | Access::WebSearch | Access::Opaque => call.input.to_string(),
        };
        match self.ask(call, Ask::Approval { tool: call.name.clone(), subject, reason, diff, rules }).await? {
            answer @ Answer::Deny { .. } => Err(declined("The user denied this call.", answer)),
            // The mode or the rules may have tightened while the question was open.
            _ => match self.verdict(call, &access, &confinement)? {
                Verdict::Deny { reason } => Err(denied(reason)),
                _ => Ok(confinement),
            },
        }
    }

    pub fn rules(&self) -> Result<(Arc<Project>, Arc<Policy>), ToolOutput> {
        let both = self.session.project().and_then(|project| Ok((project, self.session.policy()?)));
        both.map_err(|failure| ToolOutput::failed(failure.message))
    }

    /// The session's mode, then those of the definitions.
    pub fn modes(&self) -> Vec<Mode> {
        let role = self.ledger().role.clone();
        [self.read(|state| state.summary.mode)].into_iter().chain(role.modes.iter().copied()).collect()
    }

    fn verdict(&self, call: &ToolCall, access: &Access, confinement: &Confinement) -> Result<Verdict, ToolOutput> {
        let role = self.ledger().role.clone();
        // It comes with Agent, so no definition lists it.
        let allowed = role.allowed.as_deref().filter(|_| call.name != "FindAgents");
        Ok(self.rules()?.1.check(&Check {
            tool: &call.name,
            input: &call.input,
            access,
            root: &self.workplace.place.root,
            isolated: self.workplace.place.main_checkout.is_some(),
            sealed: confinement.sealed,
            modes: &self.modes(),
            allowed,
            disallowed: &role.disallowed,
            readable: &[self.session.outputs()],
        }))
    }

    /// An approval from before a restart stands, whatever the rules say by now.
    fn was_asked(&self, call: &ToolCall) -> bool {
        let is_approval = |request: &Request| request.call == call.id && matches!(request.ask, Ask::Approval { .. });
        let is_own_question = matches!(call.name.as_str(), "AskUserQuestion" | "ExitPlanMode");
        self.read(|state| state.run(&self.id).requests.iter().any(is_approval))
            || (!is_own_question && self.answer(call).is_some())
    }

    pub fn answer(&self, call: &ToolCall) -> Option<Answer> {
        self.ledger().open_turn.as_ref()?.answers.get(&call.id).cloned()
    }

    /// Asks the user, unless the journal already holds the question or its answer.
    pub async fn ask(&self, call: &ToolCall, ask: Ask) -> Result<Answer, ToolOutput> {
        let is_approval = matches!(ask, Ask::Approval { .. });
        // A call that asks the user something may first have needed approval to do so.
        let answer = || self.answer(call).filter(|answer| is_approval || !matches!(answer, Answer::Allow { .. }));
        // In this order, since an answer that arrives in between removes the request.
        let is_pending = self.read(|state| state.run(&self.id).requests.iter().any(|request| request.call == call.id));
        if let Some(answer) = answer() {
            return Ok(answer);
        }
        if !self.session.engine.options.attended {
            return Err(denied(
                "Refused: this needs an answer from the user, and nobody is there to ask. Go on without it, or say \
                 what the user must allow or decide.",
            ));
        }
        if self.modes().contains(&Mode::DontAsk) {
            return Err(denied("Refused: this needs an answer from the user, and the mode is dontAsk."));
        }
        if !is_pending {
            let request = Request { call: call.id.clone(), at: now(), ask };
            self.session.record(&self.id, EventBody::Asked { request }).await;
        }
        let answer = self.unless_stopped(self.until(answer)).await.map_err(|_| not_run())?;
        self.session.engine.store.flush().await;
        Ok(answer)
    }
}
