//! The one gate that every call of every run passes: its role, the rules, the hooks, the mode, then the user.

use super::{Runner, not_run};
use crate::{
    actions::{self, Action},
    blocking,
    hooks::{Decision, Firing},
    now,
    project::Project,
    review::Confinement,
    servers,
    session::Transaction,
};
use banyan_permissions::{Check, Policy, Sandboxing, Verdict};
use banyan_protocol::{
    Access, AllowScope, Answer, Ask, EventBody, HookEvent, Mode, Outcome, Request, RunKind, ToolCall, ToolOutput,
};
use serde_json::json;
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

/// A call that may run, as the hooks left it.
pub(crate) struct Admitted {
    pub call: ToolCall,
    pub action: Action,
    pub confinement: Confinement,
}

impl Runner {
    /// The run's tool list was checked when the call was prepared.
    pub async fn pass_gate(&self, call: ToolCall, action: Action) -> Result<Admitted, ToolOutput> {
        let (mut admitted, verdict) = self.weigh(call, action).await?;
        match verdict {
            Verdict::Ask { reason, rules, forced } => {
                let sealed = tokio::select! {
                    biased;
                    answered = Box::pin(self.seek_approval(&admitted, reason, rules)) => answered.map(|()| None)?,
                    () = self.until_allowed_anyway(&admitted.call, &admitted.action, &admitted.confinement), if !forced => None,
                    Some(sealed) = Box::pin(self.until_allowed_sealed(&admitted)), if !forced => Some(sealed),
                };
                admitted.confinement = sealed.unwrap_or(admitted.confinement);
            }
            _ if self.was_asked(&admitted.call) => Box::pin(self.seek_approval(&admitted, None, Vec::new())).await?,
            _ => {}
        }
        Ok(admitted)
    }

    /// All of the gate but the user. A denial is an error.
    pub(super) async fn weigh(&self, call: ToolCall, action: Action) -> Result<(Admitted, Verdict), ToolOutput> {
        let (mut admitted, mut verdict) = self.judge(call, action).await?;
        for event in [HookEvent::PreToolUse, HookEvent::PermissionRequest] {
            if event == HookEvent::PermissionRequest && verdict == Verdict::Allow {
                break;
            }
            let access = admitted.action.access();
            let effects = self.fire(Firing::tool(event, &admitted.call, &access), || json!({})).await;
            if let Some(reason) = effects.blocked() {
                return Err(denied(format!("A hook blocked this call: {reason}")));
            }
            self.check_stop().map_err(|_| not_run())?;
            if let Some(input) = effects.updated_input {
                let call = ToolCall { input, ..admitted.call };
                let action = actions::prepare(self, &call).map_err(ToolOutput::failed)?;
                (admitted, verdict) = self.judge(call, action).await?;
            }
            verdict = match (effects.decision, verdict) {
                (Decision::Allow, Verdict::Ask { forced: false, .. }) => Verdict::Allow,
                (Decision::Ask, _) => {
                    let reason = Some(format!("A hook asks about this. {}", effects.reason).trim_end().to_owned());
                    Verdict::Ask { reason, rules: Vec::new(), forced: true }
                }
                (_, verdict) => verdict,
            };
        }
        Ok((admitted, verdict))
    }

    /// The verdict of the role, the rules and the mode, unless it is a denial.
    async fn judge(&self, call: ToolCall, action: Action) -> Result<(Admitted, Verdict), ToolOutput> {
        let access = action.access();
        self.workplace.keep_in_copy(&access).await?;
        let confinement = self.workplace.confine(&access, &call.input, self.rules()?.1, self.modes()).await;
        let mut confinement = confinement.map_err(|failure| ToolOutput::failed(failure.message))?;
        if let Some(reason) = servers::reason_to_ask(self, &call) {
            (confinement.sandboxing, confinement.reason) = (Sandboxing::Leaving, Some(reason));
        }
        if !confinement.sandboxing.is_sealed() {
            self.session.refresh_trust(&access).await;
        }
        self.check_dream(&call, &access, &confinement).map_err(denied)?;
        let verdict = match self.verdict(&call, &access, &confinement)? {
            Verdict::Deny { reason } => return Err(denied(reason)),
            _ if confinement.unprotected => {
                Verdict::Ask { reason: confinement.reason.clone(), rules: Vec::new(), forced: true }
            }
            Verdict::Ask { reason, rules, forced } => {
                Verdict::Ask { reason: reason.or_else(|| confinement.reason.clone()), rules, forced }
            }
            Verdict::Allow => Verdict::Allow,
        };
        Ok((Admitted { call, action, confinement }, verdict))
    }

    /// The user may switch to `auto` while the question is open. The command then passes, but only in the sandbox.
    async fn until_allowed_sealed(&self, Admitted { call, action, .. }: &Admitted) -> Option<Confinement> {
        let seals = || self.workplace.seals(&self.modes());
        (!seals()).then_some(())?;
        self.until(|| seals().then_some(())).await;
        let confinement =
            self.workplace.confine(&action.access(), &call.input, self.rules().ok()?.1, self.modes()).await;
        let confinement = confinement.ok().filter(|confinement| confinement.sandboxing.is_sealed())?;
        self.until_allowed_anyway(call, action, &confinement).await;
        Some(confinement)
    }

    /// The user may loosen the mode, or allow the same thing for another agent, while the question is open.
    async fn until_allowed_anyway(&self, call: &ToolCall, action: &Action, confinement: &Confinement) {
        let allowed = || {
            let is_allowed =
                self.verdict(call, &action.access(), confinement).is_ok_and(|verdict| verdict == Verdict::Allow);
            let answer = |transaction: &mut Transaction| {
                transaction.state.run(&self.id).requests.iter().find(|request| request.call == call.id)?;
                let answer = Answer::Allow { scope: AllowScope::Once };
                transaction.record(&self.id, EventBody::Answered { call: call.id.clone(), answer });
                Some(())
            };
            is_allowed.then(|| self.session.change(answer)).flatten()
        };
        self.until(allowed).await;
    }

    async fn seek_approval(
        &self,
        admitted: &Admitted,
        reason: Option<String>,
        rules: Vec<String>,
    ) -> Result<(), ToolOutput> {
        let Admitted { call, action, confinement } = admitted;
        let access = action.access();
        let diff = match action {
            Action::Workspace(_) => {
                let context = self.context(&self.id, &call.id, self.cancel.clone())?;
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
        let leaves_sandbox = confinement.sandboxing == Sandboxing::Leaving;
        match self
            .ask(
                call,
                Ask::Approval {
                    tool: call.name.clone(),
                    subject,
                    reason,
                    diff,
                    diffs: Vec::new(),
                    rules,
                    leaves_sandbox,
                },
            )
            .await?
        {
            answer @ Answer::Deny { .. } => Err(declined("The user denied this call.", answer)),
            // The mode or the rules may have tightened while the question was open.
            _ => match self.verdict(call, &access, confinement)? {
                Verdict::Deny { reason } => Err(denied(reason)),
                _ => Ok(()),
            },
        }
    }

    pub fn rules(&self) -> Result<(Arc<Project>, Arc<Policy>), ToolOutput> {
        let both = self.session.project().and_then(|project| Ok((project, self.session.policy()?)));
        let (project, policy) = both.map_err(|failure| ToolOutput::failed(failure.message))?;
        let disallowed = self.disallowed();
        let withholds = disallowed.iter().any(|entry| entry.starts_with("Read("));
        Ok((project, if withholds { Arc::new(policy.withholding(&disallowed)) } else { policy }))
    }

    /// The role's `disallowedTools`, with those of the skills in use.
    fn disallowed(&self) -> Vec<String> {
        let ledger = self.ledger();
        [&ledger.role.disallowed[..], &ledger.extensions.disallowed].concat()
    }

    /// The session's mode, then those of the definitions.
    pub fn modes(&self) -> Vec<Mode> {
        let role = self.ledger().role.clone();
        let unattended = (self.identity.kind == RunKind::Dream).then_some(Mode::DontAsk);
        [self.read(|state| state.summary.mode)]
            .into_iter()
            .chain(role.modes.iter().copied())
            .chain(unattended)
            .collect()
    }

    pub fn place(&self) -> Arc<banyan_tools::Place> {
        self.workplace.place_in(&self.modes())
    }

    pub fn verdict(&self, call: &ToolCall, access: &Access, confinement: &Confinement) -> Result<Verdict, ToolOutput> {
        let mut policy = self.rules()?.1;
        let for_now = self.ledger().extensions.allowed.clone();
        if !for_now.is_empty() {
            policy = Arc::new(policy.allowing(&for_now).map_err(|error| ToolOutput::failed(error.to_string()))?);
        }
        if let Some(folder) = &self.ledger().role.memory {
            policy = Arc::new(policy.with_notes(folder.as_ref()));
        }
        let temporary = self.workplace.temporary_folder();
        if matches!(access, Access::Read { path } | Access::Write { path } if path.starts_with(&temporary)) {
            policy = Arc::new(policy.with_notes(&temporary));
        }
        Ok(self.with_check(call, access, confinement.sandboxing, |check| policy.check(check)))
    }

    /// For a hook's `if`. The call has passed the deny rules, so only this rule can be what denies it here.
    pub fn matches_rule(&self, rule: &str, call: &ToolCall, access: &Access) -> bool {
        let denies = |policy: &Policy, check: &Check| {
            let (modes, disallowed) = (&[Mode::Default], &[rule.to_owned()]);
            matches!(policy.check(&Check { modes, disallowed, ..*check }), Verdict::Deny { .. })
        };
        self.rules()
            .is_ok_and(|(_, policy)| self.with_check(call, access, Sandboxing::None, |check| denies(&policy, check)))
    }

    fn with_check<T>(
        &self,
        call: &ToolCall,
        access: &Access,
        sandboxing: Sandboxing,
        judge: impl FnOnce(&Check) -> T,
    ) -> T {
        let role = self.ledger().role.clone();
        let disallowed = self.disallowed();
        let readable = [&[self.session.outputs()], &self.ledger().extensions.readable[..]].concat();
        judge(&Check {
            tool: &call.name,
            input: &call.input,
            access,
            root: &self.workplace.place.root,
            isolated: self.workplace.place.copy.is_some(),
            sandboxing,
            modes: &self.modes(),
            allowed: role.allowed.as_deref().filter(|_| !actions::is_implied(&call.name)),
            disallowed: &disallowed,
            readable: &readable,
        })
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
        let why = match &ask {
            Ask::Approval { reason, leaves_sandbox, .. } => {
                let leaving = leaves_sandbox.then_some("It would leave the sandbox.");
                leaving.into_iter().chain(reason.as_deref()).map(|sentence| format!(" {sentence}")).collect()
            }
            Ask::Questions { .. } | Ask::Plan { .. } => String::new(),
        };
        if !self.session.engine.options.attended {
            return Err(denied(format!(
                "This needs an answer from the user, and nobody is there to ask. Go on without it, or say what the \
                 user must allow or decide.{why}"
            )));
        }
        if self.modes().contains(&Mode::DontAsk) {
            return Err(denied(format!("This needs an answer from the user, and the mode is dontAsk.{why}")));
        }
        if !is_pending {
            self.notify("permission_prompt", format!("{} needs your answer about {}.", self.identity.agent, call.name));
            let request = Request { call: call.id.clone(), at: now(), ask };
            self.session.record(&self.id, EventBody::Asked { request }).await;
        }
        let answer = self.unless_stopped(self.until(answer)).await.map_err(|_| not_run())?;
        self.session.engine.store.flush().await;
        Ok(answer)
    }
}
