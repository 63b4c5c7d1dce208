//! Projects, trust, settings and connecting a model.

use crate::Engine;
use banyan_protocol::{
    Failure, Settings,
    setup::{ProjectInfo, SetupCommand, SetupReply},
};
use std::path::Path;

pub(crate) fn load_settings(home: &Path) -> Result<Settings, Failure> {
    let path = home.join("settings.json");
    match std::fs::read_to_string(&path) {
        Ok(text) => serde_json::from_str(text.trim_start_matches('\u{feff}'))
            .map_err(|error| Failure::new(format!("{}: {error}", path.display()))),
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(Settings::default()),
        Err(error) => Err(Failure::new(format!("Cannot read {}: {error}", path.display()))),
    }
}

pub(crate) async fn execute(engine: &Engine, command: SetupCommand) -> Result<SetupReply, Failure> {
    match command {
        SetupCommand::Settings {} => Ok(SetupReply::Settings((*engine.settings()).clone())),
        SetupCommand::OpenProject { path } => project_info(engine, &path).map(SetupReply::OpenProject),
        _ => Err(Failure::new("This command is not available.")),
    }
}

fn project_info(engine: &Engine, path: &str) -> Result<ProjectInfo, Failure> {
    let project = engine.project(path)?;
    let claude = &project.claude;
    let default = engine.providers.default_model(&project.variables, claude.model.as_deref());
    let model = default.and_then(|name| crate::run::resolve_model(engine, &project, &name, None).ok());
    Ok(ProjectInfo {
        path: project.key(),
        name: project.path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
        branch: banyan_workspace::git::branch(&project.path),
        trusted: claude.trusted,
        grants: claude.grants.clone(),
        mode: claude.mode.unwrap_or_default(),
        model: model.map(|model| model.name().to_owned()),
        effort: claude.effort,
        problems: claude.problems.clone(),
    })
}
