//! Opening a folder, and trusting it.

use super::{recent, settings, tour};
use crate::{Engine, project::Project};
use banyan_protocol::{
    Failure, Update,
    setup::{Grant, ProjectInfo},
};
use std::path::Path;

pub(super) fn open(engine: &Engine, path: &str) -> Result<ProjectInfo, Failure> {
    let path = Path::new(path);
    let path = path.strip_prefix("~").map_or_else(|_| path.to_owned(), |rest| engine.folders.user_home.join(rest));
    let project = engine.reload_project(path)?;
    // A full disk should not keep a folder from opening.
    if let Err(failure) = recent::opened(engine.home(), &project.key()) {
        tracing::warn!("{failure}");
    }
    Ok(info(engine, &project))
}

pub(super) fn trust(engine: &Engine, path: &str, trusted: bool, shown: &[Grant]) -> Result<ProjectInfo, Failure> {
    let project = engine.project(path)?;
    let outcome = banyan_permissions::set_trust(&project.folders, trusted, shown)
        .map_err(Failure::from)
        .and_then(|()| recent::set_declined(engine.home(), &project.key(), !trusted));
    // Also after a refusal, so that clients show what the folder asks for now.
    let project = engine.reload_project(path)?;
    engine.feed.publish([Update::AgentsChanged { project: project.key() }, Update::SetupChanged]);
    outcome.map(|()| info(engine, &project))
}

pub(super) fn info(engine: &Engine, project: &Project) -> ProjectInfo {
    let (claude, path) = (&project.claude, project.key());
    let scripted = tour::model(engine, &project.path).map(|model| model.name().to_owned());
    ProjectInfo {
        name: recent::name(&path),
        branch: banyan_workspace::git::branch(&project.path),
        trusted: claude.trusted,
        grants: claude.grants.clone(),
        asks_trust: !claude.trusted && !claude.grants.is_empty() && !recent::is_declined(engine.home(), &path),
        mode: claude.mode.unwrap_or_default(),
        tour_task: scripted.as_ref().map(|_| tour::task()),
        model: scripted.or_else(|| engine.providers.default_model(&project.variables, claude.model.as_deref())),
        effort: claude.effort,
        problems: [project.problems(), engine.servers.problems(project), settings::problems(engine.home())].concat(),
        path,
    }
}
