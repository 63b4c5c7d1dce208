//! Offering to install dependencies after an accept, and to make a tool's folder anew after a command changed it.

use super::Task;
use banyan_agent::{Services, workplace::copy};
use banyan_changes::Outcome;
use banyan_protocol::{
    EventBody, Failure, RunId, RunSummary,
    review::{ChangeKind, Rebuild, ReviewEvent},
};
use std::{collections::HashSet, path::Path};

struct Manager {
    manifest: &'static str,
    /// A file or folder whose presence shows that this manager is in use. The first that fits is taken.
    sign: &'static str,
    installs_into: &'static str,
    command: &'static str,
}

/// Cargo, Go and the build tools of the JVM fetch what they need by themselves.
const MANAGERS: [Manager; 15] = {
    const fn manager(words: [&'static str; 4]) -> Manager {
        Manager { manifest: words[0], sign: words[1], installs_into: words[2], command: words[3] }
    }
    [
        manager(["package.json", "pnpm-lock.yaml", "node_modules", "pnpm install"]),
        manager(["package.json", "yarn.lock", "node_modules", "yarn install"]),
        manager(["package.json", "bun.lock", "node_modules", "bun install"]),
        manager(["package.json", "package-lock.json", "node_modules", "npm install"]),
        manager(["package.json", "package.json", "node_modules", "npm install"]),
        manager(["pyproject.toml", "uv.lock", ".venv", "uv sync"]),
        manager(["pyproject.toml", "poetry.lock", ".venv", "poetry install"]),
        manager(["Pipfile", "Pipfile.lock", ".venv", "pipenv install"]),
        manager(["requirements.txt", ".venv", "", ".venv/bin/pip install -r requirements.txt"]),
        manager(["requirements.txt", "requirements.txt", "", "python3 -m pip install -r requirements.txt"]),
        manager(["pyproject.toml", ".venv", "", ".venv/bin/pip install -e ."]),
        manager(["Gemfile", "Gemfile.lock", "", "bundle install"]),
        manager(["composer.json", "composer.lock", "vendor", "composer install"]),
        manager(["mix.exs", "mix.lock", "deps", "mix deps.get"]),
        manager(["Podfile", "Podfile.lock", "Pods", "pod install"]),
    ]
};

/// The packages of a workspace share a lock file further up. Gives the folder in which to install.
fn manager_of<'a>(project: &Path, path: &'a Path, fits: impl Fn(&Manager) -> bool) -> Option<(&'a Path, &'static str)> {
    MANAGERS.iter().filter(|manager| fits(manager)).find_map(|manager| {
        let reach = if manager.manifest == "package.json" && manager.sign != manager.manifest { usize::MAX } else { 1 };
        let has =
            |folder: &&Path| [manager.manifest, manager.sign].iter().all(|it| project.join(folder).join(it).exists());
        Some((path.ancestors().skip(1).take(reach).find(has)?, manager.command))
    })
}

fn after_accept(project: &Path, path: &str, lacks: &dyn Fn(&str) -> bool) -> Option<Rebuild> {
    let name = Path::new(path).file_name()?;
    let fits = |it: &Manager| name == it.manifest || name == it.sign;
    // A project can have the lock file of a tool that this user does without.
    let is_usable = |it: &Manager| it.command.split(' ').next().is_some_and(|tool| tool.contains('/') || !lacks(tool));
    let usable = manager_of(project, path.as_ref(), |it| fits(it) && is_usable(it) && it.manifest != "package.json");
    let (folder, command) = usable.or_else(|| manager_of(project, path.as_ref(), fits))?;
    Some(Rebuild { path: path.into(), folder: folder.to_string_lossy().into(), command: command.into() })
}

/// What has to be installed in `project` once these files have changed. A manifest and its lock file call for the same.
pub(crate) fn installs<'a>(
    project: &Path,
    files: impl Iterator<Item = &'a String>,
    lacks: &dyn Fn(&str) -> bool,
) -> Vec<Rebuild> {
    let (mut installs, mut commands) =
        (Vec::from_iter(files.filter_map(|it| after_accept(project, it, lacks))), HashSet::new());
    installs.retain(|install| commands.insert((install.folder.clone(), install.command.clone())));
    installs
}

/// Build output only has to go, since the next build makes it again.
fn rebuild_for(project: &Path, path: &str) -> Option<Rebuild> {
    let whole = Path::new(path);
    let name = whole.file_name().filter(|_| project.join(path).is_dir())?;
    let manager = manager_of(project, whole, |manager| name == manager.installs_into);
    let folder = manager.map_or(whole.parent()?, |(folder, _)| folder);
    let removal = format!("rm -rf ./{}", shlex::try_quote(whole.strip_prefix(folder).ok()?.to_str()?).ok()?);
    let command = manager.map_or(removal.clone(), |(_, install)| format!("{removal} && {install}"));
    Some(Rebuild { path: path.into(), folder: folder.to_string_lossy().into(), command })
}

/// An agent that works in place installs what it adds. One in a copy has installed it only there.
pub(crate) fn needed(task: &Task, outcome: &Outcome) -> Vec<Rebuild> {
    if task.target != task.main || task.run.is_throwaway() {
        return Vec::new();
    }
    let project = &task.main.project;
    let files = outcome.files.iter().filter(|file| file.kind != ChangeKind::Deleted).map(|file| &file.diff.path);
    let mut installs = installs(project, files.filter(|path| authors(task, path).next().is_some()), &|_| false);
    installs.retain(|Rebuild { path, .. }| authors(task, path).any(|run| !run.review.rebuilt.contains(path)));
    installs.into_iter().chain(outcome.generated.iter().filter_map(|path| rebuild_for(project, path))).collect()
}

/// The tasks that brought this manifest.
fn authors<'a>(task: &'a Task, path: &'a String) -> impl Iterator<Item = &'a RunSummary> {
    task.subtree.iter().filter(|run| run.is_isolated() && run.files_changed.contains(path))
}

/// The user has seen the command and asked for it, so it runs as in their own terminal.
pub(crate) async fn run(services: &Services, id: &RunId, path: String) -> Result<(), Failure> {
    let task = Task::load(services, id).await?;
    let due = needed(&task, &task.outcome(services, true).await?).into_iter().find(|rebuild| rebuild.path == path);
    let Rebuild { folder, command, .. } = due.ok_or_else(|| Failure::new(format!("{path} needs no rebuild.")))?;
    let session = services.drive_here(task.session()).await?;
    let ended = copy::run_for_user(&session, &command, &task.main.project.join(folder), Default::default()).await;
    ended.map_err(|failure| Failure::new(format!("{command} failed: {failure}")))?;
    let name = path.clone();
    task.with_store(services, move |store, task| banyan_changes::forget_generated(store, &task.main, &name)).await?;
    session
        .commit(|transaction| {
            for run in authors(&task, &path).filter(|run| run.id != *id).chain([&task.run]) {
                transaction.record(&run.id, EventBody::Review { event: ReviewEvent::Rebuilt { path: path.clone() } });
            }
        })
        .await;
    Ok(())
}
