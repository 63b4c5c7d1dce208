//! How a run ended, as text or as Claude Code's `result` object.

use super::{arguments::Format, verdict::Verdict};
use crate::{INTERRUPTED, describe, output};
use banyan_engine::Engine;
use banyan_protocol::{
    CallId, Failure, ReasonCode, RunId, RunSummary, SessionId, Spend, Status, ToolCall, commands::session,
};
use serde::Serialize;
use serde_json::{Value, json};
use std::{collections::HashSet, process::ExitCode, time::Duration};

#[derive(Serialize)]
pub struct Denial {
    tool_name: String,
    tool_use_id: CallId,
    tool_input: Value,
    agent: String,
}

impl Denial {
    pub fn new(agent: &str, call: ToolCall) -> Self {
        Self { tool_name: call.name, tool_use_id: call.id, tool_input: call.input, agent: agent.to_owned() }
    }
}

pub struct Outcome {
    /// Why the lead did not complete, or `None` when it did.
    failure: Option<ReasonCode>,
    /// The answer, or else what went wrong.
    text: String,
    lead: Option<RunSummary>,
    verdict: Verdict,
    turns: u32,
    denials: Vec<Denial>,
}

impl From<Failure> for Outcome {
    fn from(failure: Failure) -> Self {
        Self {
            failure: Some(ReasonCode::Internal),
            text: failure.message,
            lead: None,
            verdict: Verdict::default(),
            turns: 0,
            denials: Vec::new(),
        }
    }
}

impl Outcome {
    /// For a command that no model answered.
    pub fn answer(text: String) -> Self {
        Self { failure: None, ..Failure::new(text).into() }
    }

    pub async fn of(
        engine: &Engine,
        session: &SessionId,
        workflow: Option<RunId>,
        interrupted: bool,
        ended: &HashSet<RunId>,
        turns: u32,
        denials: Vec<Denial>,
    ) -> Result<Self, Failure> {
        let opened = engine.send(session::Open { session: session.clone() }).await?;
        let workflow = opened.runs.iter().find(|run| Some(&run.id) == workflow.as_ref());
        let verdict = Verdict::of(engine, opened.runs.clone(), ended).await?;
        let lead = workflow.or(verdict.stands_for_lead()).map_or_else(|| super::lead_of(&opened), Ok)?.clone();
        let resume = workflow.map_or(format!("run --resume {session}"), |run| format!("workflow resume {}", run.id));
        let (failure, text) = match &lead.reason {
            _ if interrupted => (Some(ReasonCode::Interrupted), format!("Interrupted. Go on with: banyan {resume}")),
            _ if lead.status == Status::Completed => {
                (None, engine.send(session::Report { run: lead.id.clone() }).await?.unwrap_or_default().result)
            }
            Some(reason) => (Some(reason.code), reason.message.clone()),
            None => (Some(ReasonCode::Internal), format!("The lead ended as {}.", lead.status.name())),
        };
        Ok(Self { failure, text, lead: Some(lead), verdict, turns, denials })
    }

    pub fn is_interrupted(&self) -> bool {
        self.failure == Some(ReasonCode::Interrupted)
    }

    pub fn interrupt(&mut self, session: &SessionId) {
        self.failure = Some(ReasonCode::Interrupted);
        self.text = format!("Interrupted. Go on with: banyan run --resume {session} --apply");
    }

    /// The work of a lead that did not complete is left for the user.
    pub async fn apply(&mut self, engine: &Engine) -> Result<(), Failure> {
        if self.failure.is_none() { self.verdict.apply(engine).await } else { Ok(()) }
    }

    pub fn print(self, format: Format, took: Duration) -> Result<ExitCode, Failure> {
        if let Some(lead) = &self.lead {
            let (took, cost) = (describe::duration(took.as_millis() as u64), lead.total.cost());
            output::note(format!("Session {} · {took} · {cost}", lead.session));
        }
        match format {
            Format::Json | Format::StreamJson => output::print(self.to_json(took))?,
            Format::Text if self.failure.is_none() => output::print(&self.text)?,
            Format::Text => {}
        }
        self.verdict.notes().into_iter().for_each(output::note);
        Ok(match self.failure {
            None => self
                .verdict
                .problem
                .as_ref()
                .inspect(|it| output::error(it))
                .map_or(ExitCode::SUCCESS, |_| ExitCode::FAILURE),
            Some(ReasonCode::Interrupted) => {
                output::note(&self.text);
                ExitCode::from(INTERRUPTED)
            }
            Some(_) => {
                output::error(&self.text);
                ExitCode::FAILURE
            }
        })
    }

    fn to_json(&self, took: Duration) -> Value {
        let Spend { usage, usd, unpriced } = self.lead.as_ref().map(|lead| lead.total).unwrap_or_default();
        json!({
            "type": "result",
            "subtype": match self.failure {
                None if self.verdict.problem.is_some() => "error_checks_failed",
                None => "success",
                Some(ReasonCode::TurnLimit) => "error_max_turns",
                Some(ReasonCode::Budget) => "error_max_budget_usd",
                Some(_) => "error_during_execution",
            },
            "is_error": self.failure.is_some() || self.verdict.problem.is_some(),
            "result": self.text,
            "session_id": self.lead.as_ref().map(|lead| &lead.session),
            "num_turns": self.turns,
            "duration_ms": took.as_millis() as u64,
            "total_cost_usd": (!unpriced).then_some(usd),
            "usage": {
                "input_tokens": usage.input,
                "cache_creation_input_tokens": usage.cache_write,
                "cache_read_input_tokens": usage.cache_read,
                "output_tokens": usage.output,
            },
            "permission_denials": self.denials,
            "awaiting_review": self.verdict.awaiting().map(|run| &run.id).collect::<Vec<_>>(),
            "check": self.verdict.overall(),
            "tampered": self.verdict.has_tampering(),
            "checks": self.verdict.results(),
            "applied": self.verdict.applied,
        })
    }
}
