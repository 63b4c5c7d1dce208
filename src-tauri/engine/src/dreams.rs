//! Dreams: while a session is idle, a fork tries the likely next step in a copy, and offers it as a suggestion.

use crate::{
    Engine,
    actions::Dispatch,
    review::{self, Confinement},
    run::{Runner, report},
    session::Transaction,
};
use banyan_catalog::Isolation;
use banyan_protocol::{
    Access, EventBody, Failure, Mode, Report, RunId, RunKind, Status, Suggestion, ToolCall, Topic,
    review::{ReviewCommand, ReviewReply},
};

impl Transaction<'_> {
    /// Called when the lead has completed.
    pub fn dream(&mut self, lead: &RunId) {
        let engine = &self.session.engine;
        let settings = engine.settings();
        let is_idle = self.state.nodes().all(|node| node.summary.status.is_finished());
        let can_work = self.state.summary.mode != Mode::Plan && !review::is_isolated(self.state.run(lead));
        if !(settings.features.dreams && engine.is_long_lived() && is_idle && can_work) {
            return;
        }
        let prompt = include_str!("prompts/dream.md").trim_end().to_owned();
        let mut dream = Dispatch::fork(self.state.run(lead), self.state.seq + 1, prompt);
        (dream.identity.kind, dream.identity.agent) = (RunKind::Dream, "dream".into());
        dream.identity.description = "Try the likely next step".into();
        (dream.placement.background, dream.placement.isolation) = (true, Some(Isolation::Worktree));
        if let Ok(id) = dream.record(self, None, None) {
            self.record(&id, EventBody::BudgetSet { budget: settings.limits.dream_budget });
        }
    }

    /// Takes the place of handing a dream's result to its parent.
    pub fn offer_dream(&mut self, id: &RunId, report: &Report) {
        let run = self.state.run(id);
        let found_nothing = report.result.eq_ignore_ascii_case("nothing") && report.files_changed.is_empty();
        if run.status == Status::Completed && !found_nothing && run.suggestion.is_none() {
            self.record(id, EventBody::Suggested { suggestion: Suggestion::Open });
        } else {
            self.dismiss_dream(id);
        }
    }

    /// What a dream worked from no longer holds once the user says something.
    pub fn end_dreams(&mut self) {
        for id in self.state.ids_where(|node| node.summary.identity.kind == RunKind::Dream) {
            let run = self.state.run(&id);
            if !run.status.is_finished() {
                self.record(&id, EventBody::Suggested { suggestion: Suggestion::Dismissed });
                self.stop(&id, banyan_protocol::ReasonCode::StoppedByParent);
            } else if run.suggestion == Some(Suggestion::Open) {
                self.dismiss_dream(&id);
            }
        }
    }

    pub fn dismiss_dream(&mut self, id: &RunId) {
        self.record(id, EventBody::Suggested { suggestion: Suggestion::Dismissed });
        if self.state.run(id).review.awaits_review() {
            let (session, run) = (self.session.clone(), id.clone());
            self.session.engine.tasks.spawn(async move {
                if let Err(failure) = review::execute(&session.engine, ReviewCommand::Discard { run }).await {
                    tracing::warn!("cannot discard a dream's changes: {failure}");
                }
            });
        }
    }
}

impl Engine {
    /// Brings a dream's changes into the working tree, and only then its report into the lead's history.
    pub(crate) async fn accept_dream(&self, id: &RunId) -> Result<(), Failure> {
        let session = self.drive_here(&self.session_of(id).await?).await?;
        let dream = session.summary(id);
        let (Some(Suggestion::Open), Some(lead)) = (dream.suggestion, &dream.identity.parent) else {
            return Err(Failure::new("This suggestion is no longer open."));
        };
        if dream.review.awaits_review()
            && let ReviewReply::Accept(conflicts) =
                review::execute(self, ReviewCommand::Accept { run: id.clone(), picks: None }).await?
            && let Some(conflict) = conflicts.first()
        {
            return Err(Failure::new(format!(
                "Nothing was changed, because {} conflicts: {}",
                conflict.path, conflict.cause
            )));
        }
        let report = report::for_parent(&dream, &self.report(id).await?.unwrap_or_default(), None);
        let text = format!("While the user was away, a fork of you did this, and the user accepted it.\n\n{report}");
        session
            .commit(|transaction| {
                // It may have been accepted twice at once.
                if transaction.state.run(id).suggestion != Some(Suggestion::Accepted) {
                    transaction.record(id, EventBody::Suggested { suggestion: Suggestion::Accepted });
                    transaction.record(lead, EventBody::Briefed { topic: Topic::Other, text });
                }
            })
            .await;
        Ok(())
    }
}

impl Runner {
    /// No rule lets a dream reach beyond its copy.
    pub fn check_dream(&self, call: &ToolCall, access: &Access, confinement: &Confinement) -> Result<(), String> {
        let stays_inside = match access {
            _ if self.identity.kind != RunKind::Dream => true,
            Access::Read { .. } => true,
            Access::Write { path } => banyan_workspace::files::resolve(path).starts_with(&self.workplace.place.root),
            Access::Shell { .. } => confinement.sandboxing.is_sealed() && !crate::actions::wants_background(call),
            _ => matches!(call.name.as_str(), "TodoWrite" | "apply_patch"),
        };
        stays_inside
            .then_some(())
            .ok_or_else(|| "While the user is away, you can only work inside your own copy.".into())
    }
}
