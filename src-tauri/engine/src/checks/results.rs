//! Holding stored results against the files and the commands as they are now. This needs no session's driver.

use super::project;
use banyan_agent::Services;
use banyan_changes::{offer_fingerprint, tree_fingerprint};
use banyan_protocol::{Failure, RunSummary, checks::Checks};
use std::{collections::HashMap, path::Path};

pub(crate) fn are_of(checks: &Checks, commands: &[String]) -> bool {
    checks.runs.iter().map(|run| &run.command).eq(commands)
}

pub(crate) async fn current(services: &Services, runs: &[RunSummary]) -> Result<Vec<Option<Checks>>, Failure> {
    let (mut checkouts, mut results) = (HashMap::new(), Vec::new());
    for run in runs {
        results.push(current_of(services, run, &mut checkouts).await?);
    }
    Ok(results)
}

/// `checkouts` holds the fingerprints of the working trees that have been read, by project.
async fn current_of(
    services: &Services,
    run: &RunSummary,
    checkouts: &mut HashMap<String, String>,
) -> Result<Option<Checks>, Failure> {
    let Some(mut checks) = run.review.checks.as_deref().cloned() else { return Ok(None) };
    // What was decided on stays as it was checked.
    if checks.offer.is_some() && !run.review.awaits_review() {
        return Ok(Some(checks));
    }
    let session = services.sessions.stored_session(&run.session).await?;
    let (project, lead) = (Path::new(&session.project), services.sessions.run_summary(&session.lead).await?);
    if !checkouts.contains_key(&session.project) {
        let root = services.stores().folder(&session.id, project).root;
        // A folder that cannot be read is not the one that was checked.
        let fingerprint = services.changes(&session.id, move |store| Ok(tree_fingerprint(store, &root).ok())).await?;
        checkouts.insert(session.project.clone(), fingerprint.unwrap_or_default());
    }
    let has_moved = checkouts[&session.project] != checks.checkout;
    let task = run.id.clone();
    checks.is_stale = match &checks.offer {
        Some(offer) => *offer != services.changes(&session.id, move |store| offer_fingerprint(store, &task)).await?,
        None => has_moved,
    };
    checks.is_stale |= !are_of(&checks, &project::in_force(services, project, &lead).await?);
    if has_moved {
        checks.is_merge_stale = checks.findings.extract_if(.., |finding| finding.is_about_merge()).count() > 0;
    }
    Ok(Some(checks))
}
