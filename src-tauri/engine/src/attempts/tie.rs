//! Having code-reviewer choose among attempts that the checks cannot tell apart.

use crate::review::evidence::patch_for_model;
use banyan_agent::{Dispatch, ProjectSession, Registry, find_agent};
use banyan_protocol::{
    Content, Event, EventBody, EventKind, Failure, Report, ResultRoute, RunId, attempts::Ranking, review::ReviewEvent,
};
use banyan_session::Transaction;
use banyan_tools::clip;

const REVIEWER: &str = "code-reviewer";
const VERDICT: &str = "Best attempt:";
/// For all attempts together.
const MAX_PATCH_BYTES: usize = 120_000;

pub(crate) async fn ask_reviewer(
    registry: &Registry,
    session: &ProjectSession,
    group: &RunId,
    Ranking { attempts, tied, .. }: Ranking,
) -> Result<RunId, Failure> {
    let Some(first) = tied.first() else { return Err(Failure::new("The checks tell the best attempts apart.")) };
    let definition = find_agent(&*session.project()?, &*session.policy()?, REVIEWER).map_err(Failure::new)?;
    let task = match session.services.store.events_of_kinds(first, &[EventKind::MailPosted]).await?.first() {
        Some(Event { body: EventBody::MailPosted { mail }, .. }) => Content::joined(&mail.content),
        _ => session.summary(group).identity.description,
    };
    let mut prompt = format!(
        "Several attempts at one task did equally well in the project's checks. Your folder holds none of them. Choose \
         the one that you would merge, by correctness first and then by clarity, and say why. End your result with \
         the line \"{VERDICT} N\".\n\nThe task:\n{task}"
    );
    let mut attempts = Vec::from_iter(attempts.iter().filter(|attempt| tied.contains(&attempt.run)));
    attempts.sort_by_key(|attempt| attempt.number);
    for attempt in attempts {
        let patch = patch_for_model(session, &attempt.run).await?;
        prompt += &format!("\n\nAttempt {}:\n{}", attempt.number, clip(&patch, MAX_PATCH_BYTES / tied.len()));
    }
    let lead = session.read(|state| state.summary.lead.clone());
    let mut dispatch =
        Dispatch::agent(registry, session, &lead, &[], &definition, None, prompt).map_err(Failure::new)?;
    dispatch.identity.description = format!("Compare: {}", session.summary(group).identity.description);
    (dispatch.identity.policy.result, dispatch.placement.background) = (ResultRoute::NextTurn, true);
    let record = |transaction: &mut Transaction| {
        let reviewer = dispatch.record(transaction, None, None)?;
        transaction
            .record(group, EventBody::Review { event: ReviewEvent::ReviewerAsked { reviewer: reviewer.clone() } });
        Ok::<_, String>(reviewer)
    };
    session.commit(record).await.map_err(Failure::new)
}

/// The number that the reviewer ended with, in whichever section of its report that stands.
pub(super) fn choice(report: &Report) -> Option<u32> {
    let sections = [&report.claimed_changes, &report.key_files, &report.result];
    let (_, rest) = sections.iter().find_map(|text| text.rsplit_once(VERDICT.trim_end_matches(':')))?;
    rest.lines().next()?.chars().find_map(|letter| letter.to_digit(10))
}
