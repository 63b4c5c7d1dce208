//! The check commands that the user has confirmed for each project, in `checks.json` in Banyan's folder.

use banyan_agent::{ProjectSession, Services};
use banyan_project::json::{lock, write_json};
use banyan_protocol::{Failure, RunSummary};
use std::{collections::BTreeMap, path::Path};

const FILE: &str = "checks.json";
const MAX_COMMANDS: usize = 20;
const MAX_COMMAND_BYTES: usize = 4000;

type Projects = BTreeMap<String, Vec<String>>;

fn read(home: &Path) -> Result<Projects, Failure> {
    let file = home.join(FILE);
    banyan_workspace::json::read(&file)
        .map_err(|error| Failure::new(format!("Cannot read {}: {error}", file.display())))
}

fn change(home: &Path, edit: impl FnOnce(&mut Projects)) -> Result<(), Failure> {
    let _lock = lock(&home.join(FILE))?;
    let mut projects = read(home)?;
    edit(&mut projects);
    write_json(&home.join(FILE), &projects)
}

/// Blocks, as do `save` and `follow_move`.
pub(crate) fn load(home: &Path, project: &Path) -> Result<Option<Vec<String>>, Failure> {
    Ok(read(home)?.remove(&*project.to_string_lossy()))
}

pub(crate) fn save(home: &Path, project: &Path, commands: Vec<String>) -> Result<(), Failure> {
    let commands = validate(commands)?;
    change(home, |projects| drop(projects.insert(project.to_string_lossy().into(), commands)))
}

/// Checks that were confirmed at the new place stay.
pub(crate) fn follow_move(home: &Path, from: &Path, to: &Path) -> Result<(), Failure> {
    let Some(commands) = load(home, from)? else { return Ok(()) };
    change(home, |projects| _ = projects.entry(to.to_string_lossy().into()).or_insert(commands))
}

pub(crate) fn validate(commands: Vec<String>) -> Result<Vec<String>, Failure> {
    let commands = Vec::from_iter(commands.iter().map(|command| command.trim().to_owned()));
    let problem = if commands.len() > MAX_COMMANDS {
        format!("There can be at most {MAX_COMMANDS} checks.")
    } else if commands.iter().any(String::is_empty) {
        "A check's command is empty.".into()
    } else if commands.iter().any(|command| command.len() > MAX_COMMAND_BYTES) {
        format!("A check's command is longer than {MAX_COMMAND_BYTES} bytes. Put it in a script.")
    } else {
        return Ok(commands);
    };
    Err(Failure::new(problem))
}

/// Those that the session was given, or else its project's.
pub(crate) async fn in_force(services: &Services, project: &Path, lead: &RunSummary) -> Result<Vec<String>, Failure> {
    let project = project.to_owned();
    match &lead.review.given_checks {
        Some(commands) => Ok(commands.clone()),
        None => Ok(services.blocking(move |services| load(services.home(), &project)).await?.unwrap_or_default()),
    }
}

pub(crate) async fn of_session(session: &ProjectSession) -> Result<Vec<String>, Failure> {
    let lead = session.read(|state| state.run(&state.summary.lead).clone());
    in_force(&session.services, &session.root, &lead).await
}
