//! What the checks say of the work that one call has done, and accepting that work for `--apply`.

use crate::{describe, output, tasks};
use banyan_engine::Engine;
use banyan_protocol::{
    Failure, ResultRoute, RunId, RunSummary,
    checks::{CheckVerdict, Checks},
    commands::{attempts, checks, review, session},
    review::{Stage, UndoTarget},
};
use serde_json::{Value, json};
use std::collections::HashSet;

#[derive(Default)]
pub struct Verdict {
    /// All of the session's.
    runs: Vec<RunSummary>,
    /// Of the lead, of what awaits review and of what ended during the call, unless something has replaced it.
    checked: Vec<(RunSummary, Checks)>,
    /// In words, for each group of attempts.
    rankings: Vec<String>,
    pub applied: Vec<RunId>,
    /// Why the call fails although its lead has completed.
    pub problem: Option<String>,
}

impl Verdict {
    pub async fn of(engine: &Engine, runs: Vec<RunSummary>, ended: &HashSet<RunId>) -> Result<Self, Failure> {
        let mut rankings = Vec::new();
        for group in runs.iter().filter(|run| run.review.best.is_some() && ended.contains(&run.id)) {
            rankings.push(engine.send(attempts::Ranking { group: group.id.clone() }).await?.describe(&runs));
        }
        let counts = |run: &&RunSummary| {
            let is_present = ended.contains(&run.id) || run.identity.is_lead() || run.review.awaits_review();
            run.review.checks.is_some() && is_present && !is_replaced(run, &runs)
        };
        let counted = Vec::from_iter(runs.iter().filter(counts).cloned());
        let results = engine.send(checks::Results { runs: counted.iter().map(|run| run.id.clone()).collect() }).await?;
        let checked = Vec::from_iter(counted.into_iter().zip(results).filter_map(|(run, it)| Some((run, it?))));
        let problem = checked.iter().find_map(|(run, checks)| match checks.current_verdict() {
            Some(CheckVerdict::Passed) => None,
            Some(CheckVerdict::Failed) if run.attempt().is_some() => Some("No attempt passed the checks.".into()),
            Some(CheckVerdict::Failed) => Some(format!("The checks of task {} did not pass.", run.id)),
            None => Some(format!("The checks of task {0} are stale. Run them with: banyan tasks check {0}", run.id)),
        });
        Ok(Self { runs, checked, rankings, problem, applied: Vec::new() })
    }

    /// The attempts that the user asked for, whose report is the answer unless the lead has spoken since.
    pub fn stands_for_lead(&self) -> Option<&RunSummary> {
        let is_for_user = |run: &&RunSummary| run.policy().result == ResultRoute::NextTurn && run.review.best.is_some();
        self.runs.iter().rfind(is_for_user).filter(|_| self.runs[0].own.usage.total() == 0)
    }

    pub fn awaiting(&self) -> impl Iterator<Item = &RunSummary> {
        self.runs.iter().filter(|run| run.review.awaits_review())
    }

    pub fn overall(&self) -> Option<CheckVerdict> {
        self.checked.iter().map(|(_, checks)| checks.current_verdict()).collect::<Option<Vec<_>>>()?.into_iter().max()
    }

    pub fn has_tampering(&self) -> bool {
        self.checked.iter().any(|(_, checks)| checks.has_tampering())
    }

    pub fn results(&self) -> Value {
        let checked = self.runs.iter().filter_map(|run| {
            let current = self.checked.iter().find(|(it, _)| it.id == run.id).map(|(_, checks)| checks);
            Some((run, current.or(run.review.checks.as_deref())?))
        });
        checked
            .map(|(run, it)| json!({ "task": run.id, "attempt": run.attempt().map(|it| it.number), "result": it }))
            .collect()
    }

    pub async fn apply(&mut self, engine: &Engine) -> Result<(), Failure> {
        let session = self.runs[0].session.clone();
        let runs =
            Vec::from_iter(self.awaiting().filter(|run| !is_replaced(run, &self.runs)).map(|run| run.id.clone()));
        if self.problem.is_some() || runs.is_empty() {
            self.problem =
                Some(format!("{} Nothing was applied.", self.problem.as_deref().unwrap_or("No file was changed.")));
            return Ok(());
        }
        let mut outcome = engine.send(checks::AcceptPassing { runs }).await?;
        let refused = outcome.stopped_at.iter().chain(&outcome.skipped);
        self.problem = refused
            .map(|it| format!("Task {} was not applied. {}", it.run, it.cause))
            .reduce(|all, one| all + "\n" + &one);
        // The work is applied whole or not at all.
        while let Some(run) = outcome.accepted.pop_if(|_| self.problem.is_some()) {
            let target = UndoTarget::Run { run, subtree: false };
            engine.send(review::Undo { target, keep: None, confirmed: None, confirmed_files: None }).await?;
        }
        (self.applied, self.runs) = (outcome.accepted, engine.send(session::Open { session }).await?.runs);
        Ok(())
    }

    pub fn notes(&self) -> Vec<String> {
        let alone = self.checked.iter().filter(|(run, _)| run.attempt().is_none()).map(|(run, checks)| {
            format!("Checks of {}, task {}:\n  {}", describe::name(run), run.id, checks.lines().join("\n  "))
        });
        let applied =
            self.applied.iter().map(|task| format!("Applied task {task}. To take that back: banyan tasks undo {task}"));
        let notes = alone.chain(self.rankings.clone()).chain(applied).chain(tasks::awaiting(&self.runs));
        notes.map(|note| output::harmless(&note).to_string()).collect()
    }
}

/// It lost to another attempt, was discarded, or a later task builds on it.
fn is_replaced(run: &RunSummary, runs: &[RunSummary]) -> bool {
    let builds_on_it = |other: &RunSummary| {
        let follows = other.review.isolation.as_ref().is_some_and(|it| it.from_task.as_ref() == Some(&run.id));
        follows && !other.is_throwaway() && !other.files_changed.is_empty() && !run.identity.is_lead()
    };
    let group = run.attempt().and_then(|attempt| runs.iter().find(|group| group.id == attempt.group));
    group.is_some_and(|group| group.review.best.as_ref() != Some(&run.id))
        || run.review.offer.as_ref().is_some_and(|offer| offer.stage == Stage::Discarded)
        || runs.iter().any(builds_on_it)
}
