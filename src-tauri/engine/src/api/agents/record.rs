//! What the journal says about agents' past runs.

use super::former_names::Renames;
use crate::Engine;
use banyan_project::Project;
use banyan_protocol::{Failure, RunSummary, Status, agents::TrackRecord, review::Stage};
use banyan_session::clip;

const MAX_RUNS_COUNTED: u32 = 10_000;
const MAX_RUNS_OFFERED: u32 = 200;

fn is_trial(run: &RunSummary) -> bool {
    run.identity.is_lead() && run.is_throwaway()
}

async fn runs(engine: &Engine, project: &Project, agent: Option<&str>, limit: u32) -> Result<Vec<RunSummary>, Failure> {
    engine.store.flush().await;
    let mut runs = engine.store.project_runs(&project.key(), agent, limit).await?;
    runs.retain(|run| run.policy().has_history && !is_trial(run));
    Ok(runs)
}

pub(super) async fn past_runs(engine: &Engine, project: &Project) -> Result<Vec<RunSummary>, Failure> {
    let runs = runs(engine, project, None, MAX_RUNS_OFFERED).await?;
    Ok(runs.into_iter().filter(|run| run.status == Status::Completed).map(clip::summary).collect())
}

async fn runs_by_any_name(engine: &Engine, project: &Project, agent: &str) -> Result<Vec<RunSummary>, Failure> {
    let renames = Renames::load(engine, project)?;
    let mut all = Vec::new();
    for name in renames.names_of(agent) {
        let found = runs(engine, project, Some(name), MAX_RUNS_COUNTED).await?;
        all.extend(found.into_iter().filter(|run| renames.present_name(name, run.created_at) == agent));
    }
    Ok(all)
}

pub(super) async fn track_record(engine: &Engine, project: &Project, agent: &str) -> Result<TrackRecord, Failure> {
    let runs = runs_by_any_name(engine, project, agent).await?;
    let finished = || runs.iter().filter(|run| run.status.is_finished());
    let with_status = |status| runs.iter().filter(|run| run.status == status).count() as u32;
    let stages = || runs.iter().filter_map(|run| Some(&run.review.offer.as_ref()?.stage));
    Ok(TrackRecord {
        runs: runs.len() as u32,
        completed: with_status(Status::Completed),
        failed: with_status(Status::Failed),
        cancelled: with_status(Status::Cancelled),
        median_usd: median(finished().filter(|run| !run.total.unpriced).map(|run| run.total.usd).collect()),
        median_time: median(finished().map(|run| run.time.elapsed as f64).collect()).map(|millis| millis as u64),
        offered: stages().filter(|stage| **stage != Stage::Unchanged).count() as u32,
        accepted: stages().filter(|stage| matches!(stage, Stage::Accepted | Stage::Branched { .. })).count() as u32,
    })
}

fn median(mut values: Vec<f64>) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    Some((values.get(values.len() / 2)? + values[(values.len() - 1) / 2]) / 2.0)
}
