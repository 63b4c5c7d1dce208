//! The tour: a throwaway project in Banyan's folder. Only it gets the scripted model, and it gets no other.

mod lines;
mod script;

use super::{on_disk, projects, recent};
use crate::Engine;
use banyan_model::Model;
use banyan_protocol::{
    Failure, SessionCommand,
    setup::{ProjectInfo, TourTask},
};
use banyan_workspace::{Environment, files::write_atomic, git};
use std::{
    fs,
    io::ErrorKind,
    path::{Path, PathBuf},
};

const FILES: [(&str, &str); 3] = [
    ("README.md", include_str!("sample/README.md")),
    ("steep.sh", include_str!("sample/steep.sh")),
    ("test.sh", include_str!("sample/test.sh")),
];

/// Projects are known by their real paths, so a link put here does not make another folder the sample.
fn sample(engine: &Engine) -> PathBuf {
    engine.home().join("tour/tea-timer")
}

/// The model of every run in `project`, if that is the sample.
pub(crate) fn model(engine: &Engine, project: &Path) -> Option<Model> {
    (project == sample(engine)).then(|| engine.providers.scripted("tour", "scripted-replies", script::reply))
}

pub(super) fn task() -> TourTask {
    TourTask { en: lines::ENGLISH.task.into(), zh: lines::CHINESE.task.into() }
}

/// Stands in for the user's `.claude` folder in the sample, where their hooks and agents would derail the script.
pub(crate) fn claude_folder(engine: &Engine, project: &Path) -> Option<PathBuf> {
    (project == sample(engine)).then(|| project.with_file_name("claude"))
}

/// Always begins afresh.
pub(super) async fn start(engine: &Engine) -> Result<ProjectInfo, Failure> {
    end(engine).await?;
    on_disk(engine, |engine| {
        let folder = sample(engine);
        create(&folder, &Environment::new(engine.options.variables.clone(), &engine.providers.secret_variables()))
            .map_err(|failure| Failure::new(format!("Cannot create the sample project: {failure}")))?;
        projects::open(engine, &folder.to_string_lossy())
    })
    .await
}

pub(super) async fn end(engine: &Engine) -> Result<(), Failure> {
    let folder = sample(engine);
    let key = folder.to_string_lossy().into_owned();
    for session in engine.store.sessions(&key).await? {
        engine.session(SessionCommand::StopEverything { session: session.id.clone() }).await?;
        engine.settled(&session.id).await;
        engine.session(SessionCommand::Delete { session: session.id }).await?;
    }
    on_disk(engine, move |engine| match fs::remove_dir_all(&folder) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(Failure::new(format!("Cannot remove {key}: {error}"))),
        _ => recent::forget(engine.home(), &key),
    })
    .await
}

/// A repository, because only there do background agents work in copies.
fn create(folder: &Path, environment: &Environment) -> Result<(), Failure> {
    for (name, text) in FILES {
        write_atomic(&folder.join(name), text.as_bytes())?;
    }
    let commit =
        ["-c", "user.name=Banyan", "-c", "user.email=tour@banyan.invalid", "commit", "--message=Add the timer"];
    for arguments in [&["init", "--initial-branch=main"][..], &["add", "."], &commit] {
        let mut git = git::command(folder, environment);
        // The user's own configuration could sign the commit, run hooks or ignore these files.
        git.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
        let output = git.args(arguments).output().map_err(|error| Failure::new(format!("git did not run: {error}")))?;
        if !output.status.success() {
            return Err(Failure::new(String::from_utf8_lossy(&output.stderr).trim()));
        }
    }
    Ok(())
}
