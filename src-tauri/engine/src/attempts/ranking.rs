//! Which attempt is the best.

use crate::checks::results;
use banyan_agent::Services;
use banyan_protocol::{
    Failure, RunId, RunSummary, Status,
    attempts::{RankedAttempt, Ranking},
    checks::{CheckVerdict, Checks, FindingKind, Tone},
    review::Stage,
};

/// The less the better, and an earlier field outweighs all later ones.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Demerits {
    tampered: bool,
    is_discarded: bool,
    is_unfinished: bool,
    changed_nothing: bool,
    did_not_pass: bool,
    failed_commands: usize,
    failed_tests: u32,
    was_cut_short: bool,
    fails_merged: bool,
    warnings: usize,
    lacks_new_tests: bool,
}

impl Demerits {
    fn of(run: &RunSummary, checks: Option<&Checks>) -> Self {
        let has = |kind| checks.is_some_and(|checks| checks.finding(kind).is_some());
        let runs = || checks.into_iter().flat_map(|checks| &checks.runs);
        let findings = checks.into_iter().flat_map(|checks| &checks.findings);
        Self {
            tampered: checks.is_some_and(Checks::has_tampering),
            is_discarded: run.review.offer.as_ref().is_some_and(|offer| offer.stage == Stage::Discarded),
            is_unfinished: !run.status.is_finished(),
            changed_nothing: run.review.offer.as_ref().is_none_or(|offer| offer.stage == Stage::Unchanged),
            did_not_pass: checks.and_then(Checks::current_verdict) != Some(CheckVerdict::Passed),
            failed_commands: runs().filter(|run| !run.has_passed()).count(),
            failed_tests: runs().filter_map(|run| run.counts).fold(0, |sum, it| sum.saturating_add(it.failed)),
            was_cut_short: run.status != Status::Completed,
            fails_merged: has(FindingKind::FailsMerged) || has(FindingKind::Conflicts),
            warnings: findings.filter(|finding| finding.tone == Tone::Warning).count(),
            lacks_new_tests: !has(FindingKind::NewTestsFailWithout),
        }
    }

    fn is_usable(&self) -> bool {
        !(self.tampered || self.is_discarded || self.is_unfinished || self.changed_nothing)
    }
}

pub(crate) async fn rank(services: &Services, group: &RunId) -> Result<Ranking, Failure> {
    let summary = services.sessions.run_summary(group).await?;
    services.store.flush().await;
    let mut runs = services.sessions.runs(&summary.session).await?;
    runs.retain(|run| run.attempt().is_some_and(|attempt| attempt.group == *group));
    if runs.is_empty() {
        return Err(Failure::new(format!("Task {group} has no attempts.")));
    }
    let reviewer = summary.review.reviewer;
    let chosen = match &reviewer {
        Some(reviewer) => services.sessions.report(reviewer).await?.and_then(|it| super::tie::choice(&it)),
        None => None,
    };

    let checks = results::current(services, &runs).await?;
    let mut ranked = Vec::from_iter(runs.iter().zip(checks).map(|(run, checks)| {
        let number = run.attempt().map_or(0, |attempt| attempt.number);
        let size = run.review.offer.as_ref().map_or(0, |offer| offer.added + offer.removed);
        let order = (Demerits::of(run, checks.as_ref()), chosen != Some(number), size, number);
        (order, RankedAttempt { run: run.id.clone(), number, checks })
    }));
    ranked.sort_by_key(|(order, _)| *order);
    let ((best, ..), first) = &ranked[0];
    let equals = ranked.iter().take_while(|((demerits, ..), _)| demerits == best && best.is_usable());
    let tied = Vec::from_iter(equals.map(|(_, attempt)| attempt.run.clone()));
    Ok(Ranking {
        recommended: (best.is_usable() && !best.did_not_pass && !best.was_cut_short).then(|| first.run.clone()),
        reviewers_choice: (chosen == Some(first.number)).then(|| first.run.clone()),
        tied: if tied.len() > 1 { tied } else { Vec::new() },
        reviewer,
        attempts: ranked.into_iter().map(|(_, attempt)| attempt).collect(),
    })
}
