//! `banyan tasks`.

use crate::{describe, output};
use banyan_engine::Engine;
use banyan_protocol::{
    Failure, RunId, RunKind, RunSummary, Status,
    checks::{CheckVerdict, Checks},
    commands::{self, review, session},
    pull_requests::OpenedPullRequest,
    review::{
        ChangeKind, ChangeStep, ChangedFile, CommandRun, Committed, Conflict, DiskUse, FileForm, FilePick, Offer,
        Overlap, Rebuild, Stage, StepId, TaskResult, UndoTarget,
    },
};
use serde::Serialize;
use std::{path::PathBuf, process::ExitCode};

mod checks;
mod pull_request;
mod undo;

use pull_request::PullRequestArguments;
use undo::{Choice, revert, undo};
pub use undo::{RewindArguments, rewind};

#[derive(clap::Subcommand)]
pub enum TasksArguments {
    /// List this folder's subagents and background shells, newest session first
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Show a task's report beside what really happened
    Show {
        id: String,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Print a task's changes as a patch
    Diff { id: String },
    /// Merge a task's changes into the working tree, all or nothing
    #[command(group = clap::ArgGroup::new("commits").args(["commit", "branch", "pull_request"]).multiple(true))]
    Accept {
        id: String,
        /// Only these files, named as `show` names them
        files: Vec<String>,
        /// Also commit them, with this message and then those of the agent's own commits
        #[arg(long, value_name = "MESSAGE")]
        commit: Option<String>,
        /// Let git's hooks judge the commit or the push. They run outside the sandbox, and may run what an agent wrote
        #[arg(long, requires = "commits", conflicts_with = "no_verify")]
        run_hooks: bool,
        /// Commit or push without git's hooks
        #[arg(long, requires = "commits")]
        no_verify: bool,
        /// Put them on this new branch instead of in the working tree
        #[arg(long, value_name = "NAME", conflicts_with = "files")]
        branch: Option<String>,
        #[command(flatten)]
        pull_request: PullRequestArguments,
    },
    /// Run the checks on what a task offers, or else on the working tree. Fails unless they pass
    Check {
        id: String,
        /// Also where they have run on the same files before
        #[arg(long)]
        again: bool,
    },
    /// Rank the attempts at a task, given any of them or their group
    Compare {
        id: String,
        /// Have code-reviewer choose among the best
        #[arg(long)]
        break_tie: bool,
    },
    /// Accept each task that passes together with those before it, and stop at the first that does not
    AcceptPassing,
    /// Write a task's whole copy, with its commits, to a new folder
    Export { id: String, folder: PathBuf },
    /// Set a task's changes aside; `undo` brings them back
    Discard { id: String },
    /// List the calls, hooks, accepts and undos with which a task changed the working tree, newest first
    Steps { id: String },
    /// Install what a task's accepted changes need, and rebuild the tools' folders that it changed
    Rebuild { id: String },
    /// Take back a task's discard, or else its changes to the working tree
    Undo {
        id: String,
        /// Only these files. Without them, all but those whose change may be someone else's
        files: Vec<String>,
        /// Only this step, numbered as `steps` numbers them
        #[arg(long, value_name = "NUMBER")]
        step: Option<u32>,
        /// Only print the lines that would change
        #[arg(long)]
        dry_run: bool,
        /// Go ahead even where later work would be overwritten, or a change may be someone else's
        #[arg(long)]
        force: bool,
    },
    /// Take back the last undo of a task
    Redo {
        id: String,
        /// Go ahead even where later work would be overwritten
        #[arg(long)]
        force: bool,
    },
    /// Stop a task, also one that another Banyan process runs
    Stop { id: String },
    /// Print or set the command that prepares each isolated copy of this project
    Setup {
        /// An empty one removes it
        command: Option<String>,
    },
    /// Remove old snapshots and outputs, never unreviewed work, and print the disk use
    Prune {
        /// Keep what is newer than this
        #[arg(long, default_value_t = 30)]
        days: u32,
    },
}

#[derive(Serialize)]
struct Listed<'a> {
    id: &'a RunId,
    kind: RunKind,
    backend: Option<&'a banyan_protocol::workers::Backend>,
    agent: &'a str,
    status: Status,
    files_changed: &'a [String],
    description: &'a str,
    session: &'a str,
    review: Option<&'static str>,
    /// Some of its changes are in the working tree, and `review` is about the rest.
    partly: bool,
    pull_request: Option<&'a OpenedPullRequest>,
    /// `None` if no checks have run on its files as they are now.
    check: Option<CheckVerdict>,
    tampered: bool,
    attempt: Option<u32>,
}

impl<'a> Listed<'a> {
    fn of(run: &'a RunSummary, checks: Option<&Checks>) -> Self {
        let review = match run.review.offer.as_ref().map(|offer| &offer.stage) {
            Some(Stage::Awaiting) => Some("awaiting"),
            Some(Stage::Accepted) => Some("accepted"),
            Some(Stage::Discarded) => Some("discarded"),
            Some(Stage::Branched { .. }) => Some("branched"),
            Some(Stage::Unchanged) | None => run.review.undone.map(|_| "undone"),
        };
        let RunSummary { id, identity, status, files_changed, session, .. } = run;
        let (agent, description) = (&identity.agent, &identity.description);
        Self {
            id,
            kind: identity.kind,
            backend: run.worker.backend.as_ref(),
            agent,
            status: *status,
            files_changed,
            description,
            session: session.as_str(),
            review,
            pull_request: run.review.pull_request.as_ref().and_then(|known| known.opened.as_ref()),
            check: checks.and_then(Checks::current_verdict),
            tampered: checks.is_some_and(Checks::has_tampering),
            attempt: run.attempt().map(|attempt| attempt.number),
            partly: match &run.review.offer {
                Some(offer) if offer.stage != Stage::Unchanged => offer.partly_accepted,
                _ => review.is_some() && run.review.partly_undone,
            },
        }
    }

    fn standing(&self) -> Option<String> {
        if let Some((opened, "branched")) = self.pull_request.zip(self.review) {
            return Some(describe::pull_request(opened));
        }
        Some(match (self.review?, self.partly) {
            (review, false) => review.to_owned(),
            ("undone", true) => "partly undone".to_owned(),
            (rest, true) => format!("partly accepted, the rest {rest}"),
        })
    }
}

#[derive(Serialize)]
struct Shown<'a> {
    #[serde(flatten)]
    task: Listed<'a>,
    #[serde(flatten)]
    result: TaskResult,
    overlaps: Vec<Overlap>,
    checks: Option<&'a Checks>,
}

pub async fn run(engine: &Engine, project: &str, arguments: TasksArguments) -> Result<ExitCode, Failure> {
    use TasksArguments as Do;
    let find = async |id: &str| find(engine, project, id).await;
    match arguments {
        Do::List { json } => list(engine, project, json).await?,
        Do::Show { id, json } => show(engine, &find(&id).await?, json).await?,
        Do::Diff { id } => {
            output::print_bytes(engine.send(review::Patch { run: find(&id).await?.id }).await?.as_bytes())?
        }
        Do::Accept { id, commit, run_hooks, no_verify, branch, pull_request, .. } if pull_request.pull_request => {
            let hook = (run_hooks || no_verify).then_some(run_hooks);
            pull_request::publish(engine, find(&id).await?.id, pull_request, branch, commit, hook).await?
        }
        Do::Accept { id, commit, run_hooks, no_verify, branch: Some(name), .. } => {
            let (task, hooks) = (find(&id).await?, (run_hooks || no_verify).then_some(run_hooks));
            let result = engine.send(review::Result { run: task.id.clone() }).await?;
            let message = with_own_messages(commit.unwrap_or(task.identity.description), &result);
            report_commit(engine.send(review::Branch { run: task.id, name: name.clone(), message, hooks }).await?)?;
            output::print(format!("The changes are on the branch {name}."))?;
        }
        Do::Accept { id, files, commit, run_hooks, no_verify, branch: None, .. } => {
            let hooks = (run_hooks || no_verify).then_some(run_hooks);
            accept(engine, find(&id).await?.id, &files, commit, hooks).await?
        }
        Do::Check { id, again } => return checks::check(engine, &find(&id).await?, again).await,
        Do::Compare { id, break_tie } => checks::compare(engine, &find(&id).await?, break_tie).await?,
        Do::AcceptPassing => return checks::accept_passing(engine, runs(engine, project).await?).await,
        Do::Export { id, folder } => {
            let folder = std::path::absolute(folder)?.to_string_lossy().into_owned();
            engine.send(review::Export { run: find(&id).await?.id, folder: folder.clone() }).await?;
            output::print(format!(
                "The copy is in {folder}. Its agent could change all of it, git's hooks and settings too."
            ))?;
        }
        Do::Discard { id } => {
            engine.send(review::Discard { run: find(&id).await?.id }).await?;
            output::print(format!("Discarded. To take that back: banyan tasks undo {id}"))?;
        }
        Do::Steps { id } => steps(engine, find(&id).await?.id).await?,
        Do::Rebuild { id } => rebuild(engine, find(&id).await?.id).await?,
        Do::Undo { id, files, step, dry_run, force } => {
            undo(engine, find(&id).await?, step.map(StepId), Choice { files, dry_run, force }).await?
        }
        Do::Redo { id, force } => {
            let RunSummary { id: run, session, review, .. } = find(&id).await?;
            let undone = engine.send(review::Changes { run, subtree: true }).await?.undone.or(review.undone);
            let id = undone.ok_or_else(|| Failure::new(format!("Task {id} has no undo to take back.")))?;
            revert(engine, UndoTarget::Undo { session, id }, Choice { files: Vec::new(), dry_run: false, force })
                .await?;
        }
        Do::Stop { id } => engine.send(session::Stop { run: find(&id).await?.id }).await?,
        Do::Setup { command: Some(command) } => {
            engine.send(review::SaveSetupCommand { project: project.into(), command }).await?
        }
        Do::Setup { command: None } => {
            output::print(engine.send(review::SetupCommand { project: project.into() }).await?)?
        }
        Do::Prune { days } => {
            let DiskUse { snapshots, copies, outputs } = engine.send(review::Prune { days }).await?;
            let [snapshots, copies, outputs] = [snapshots, copies, outputs].map(|bytes| bytes as f64 / 1e6);
            output::print(format!(
                "In use: snapshots {snapshots:.1} MB, copies {copies:.1} MB, outputs {outputs:.1} MB"
            ))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// What `banyan run` ends with, if any of the runs has changes that await review.
pub fn awaiting(runs: &[RunSummary]) -> Option<String> {
    let line = |run: &RunSummary| {
        let Offer { files, added, removed, .. } = run.review.offer.as_ref().filter(|offer| offer.awaits_review())?;
        let (task, plural) = (output::one_line(&run.identity.description), if *files == 1 { "" } else { "s" });
        Some(format!("  {}  {}: {task} ({files} file{plural}, +{added} -{removed})\n", run.id, describe::name(run)))
    };
    let lines: String = runs.iter().filter_map(line).collect();
    (!lines.is_empty()).then(|| format!("Changes await review:\n{lines}Use banyan tasks diff|accept|discard ID."))
}

/// Leads are included, since their changes can be undone like any other's.
async fn runs(engine: &Engine, project: &str) -> Result<Vec<RunSummary>, Failure> {
    let mut runs = Vec::new();
    for session in engine.send(session::List { project: project.to_owned() }).await? {
        runs.extend(engine.send(session::Open { session: session.id }).await?.runs);
    }
    Ok(runs)
}

pub async fn find(engine: &Engine, project: &str, id: &str) -> Result<RunSummary, Failure> {
    let mut found = runs(engine, project).await?;
    found.retain(|run| !id.is_empty() && run.id.as_str().starts_with(id));
    match (found.pop(), found.len()) {
        (Some(run), 0) => Ok(run),
        (Some(_), others) => Err(Failure::new(format!("{} tasks begin with {id}. Give more of the id.", others + 1))),
        (None, _) => Err(Failure::new(format!("There is no task {id} in {project}."))),
    }
}

async fn list(engine: &Engine, project: &str, json: bool) -> Result<(), Failure> {
    let mut runs = runs(engine, project).await?;
    runs.retain(|run| {
        if run.identity.is_lead() {
            run.is_isolated() || run.review.checks.is_some()
        } else {
            run.review.checking.is_none()
        }
    });
    let checked = Vec::from_iter(runs.iter().filter(|run| run.review.checks.is_some()).map(|run| run.id.clone()));
    let mut results = engine.send(commands::checks::Results { runs: checked }).await?.into_iter();
    let checks = Vec::from_iter(runs.iter().map(|run| run.review.checks.as_ref().and_then(|_| results.next()?)));
    let tasks = Vec::from_iter(runs.iter().zip(&checks).map(|(run, checks)| Listed::of(run, checks.as_ref())));
    if json {
        return output::print_json(&tasks);
    }
    if tasks.is_empty() {
        output::note(format!("No tasks in {project}."));
        return Ok(());
    }
    let row = |(task, checks): (&Listed, &Option<Checks>)| {
        let files = task.files_changed.len().to_string();
        let agent = task.attempt.map_or(task.agent.into(), |number| format!("attempt {number}"));
        let review = task.standing().unwrap_or("-".into());
        let cells = [
            task.id.as_str(),
            &agent,
            task.status.name(),
            &files,
            &review,
            standing(checks.as_ref()),
            task.description,
        ];
        cells.map(str::to_owned).into()
    };
    output::print_table(
        &["ID", "AGENT", "STATUS", "FILES", "REVIEW", "CHECKS", "TASK"],
        tasks.iter().zip(&checks).map(row).collect(),
    )
}

fn standing(checks: Option<&Checks>) -> &'static str {
    match checks.map(|checks| (checks.current_verdict(), checks.has_tampering())) {
        None => "-",
        Some((None, _)) => "stale",
        Some((Some(CheckVerdict::Failed), _)) => "failed",
        Some((Some(CheckVerdict::Passed), true)) => "tampered",
        Some((Some(CheckVerdict::Passed), false)) => "passed",
    }
}

async fn show(engine: &Engine, run: &RunSummary, json: bool) -> Result<(), Failure> {
    let mut overlaps = engine.send(review::Overlaps {}).await?;
    overlaps.retain(|overlap| overlap.run == run.id);
    let result = engine.send(review::Result { run: run.id.clone() }).await?;
    let checks = checks::current(engine, &run.id).await?;
    let shown = Shown { task: Listed::of(run, checks.as_ref()), result, overlaps, checks: checks.as_ref() };
    if json {
        return output::print_json(&shown);
    }
    let Shown { task, result, overlaps, checks } = shown;
    let report = result.report.unwrap_or_default();
    let command = |it: &CommandRun| {
        let last_lines: String = it.last_lines.lines().map(|line| format!("\n  │ {line}")).collect();
        format!("{}: {}{last_lines}", it.ending, it.command)
    };
    let commands: Vec<_> = result.commands.iter().map(command).collect();
    let sections = [
        ("Scope", report.scope),
        ("Result", report.result),
        ("Key files", report.key_files),
        ("Checks", checks.map(Checks::lines).unwrap_or_default().join("\n")),
        ("Commands", commands.join("\n")),
        ("Accepted", summary(&result.accepted)),
        (if result.accepted.is_empty() { "Changes" } else { "Not accepted" }, summary(&result.files)),
        ("Changed again since", result.overtaken.join("\n")),
        ("To rebuild", rebuilds(&result.rebuilds)),
        ("Changed, but not in its report", result.unreported.join("\n")),
        ("In its report, but not changed", result.unchanged.join("\n")),
        ("Conflicts", conflicts(&result.conflicts)),
        ("Same lines as", Vec::from_iter(overlaps.iter().map(describe::overlap)).join("\n")),
        ("Its commits", result.commit_messages),
        ("Unlike your checkout", result.copy_notes.join("\n")),
        ("Review", task.standing().unwrap_or_default()),
        ("Pull request", task.pull_request.map(|opened| opened.url.clone()).unwrap_or_default()),
        ("Its copy", result.folder.unwrap_or_default()),
    ];
    let sections = sections.iter().filter(|(_, text)| !text.is_empty());
    let sections: String =
        sections.map(|(name, text)| format!("\n\n{name}:\n  {}", text.replace('\n', "\n  "))).collect();
    output::print(format!("{} {}{sections}", describe::symbol(run.status), describe::run(run, banyan_engine::now())))
}

fn summary(files: &[ChangedFile]) -> String {
    let line = |ChangedFile { diff, kind, form, .. }: &ChangedFile| {
        let name = match kind {
            ChangeKind::Added => format!("A {}", diff.path),
            ChangeKind::Modified => format!("M {}", diff.path),
            ChangeKind::Deleted => format!("D {}", diff.path),
            ChangeKind::Renamed { from } => format!("R {from} -> {}", diff.path),
        };
        match form {
            FileForm::Binary { .. } => format!("{name} (binary)"),
            FileForm::Folder => format!("{name} (empty folder)"),
            FileForm::Attributes => format!("{name} (owner or attributes)"),
            FileForm::Text | FileForm::Symlink => format!("{name} (+{} -{})", diff.added, diff.removed),
        }
    };
    files.iter().map(line).collect::<Vec<_>>().join("\n")
}

fn conflicts(conflicts: &[Conflict]) -> String {
    let describe =
        |Conflict { path, cause, excerpt }: &Conflict| format!("{path} {cause}\n{excerpt}").trim_end().to_owned();
    conflicts.iter().map(describe).collect::<Vec<_>>().join("\n")
}

/// An empty message stays so, and is refused.
fn with_own_messages(message: String, result: &TaskResult) -> String {
    if message.trim().is_empty() { message } else { format!("{message}\n\n{}", result.commit_messages) }
}

async fn accept(
    engine: &Engine,
    run: RunId,
    only: &[String],
    message: Option<String>,
    hooks: Option<bool>,
) -> Result<(), Failure> {
    let result = engine.send(review::Result { run: run.clone() }).await?;
    let (message, mut files) = (message.map(|message| with_own_messages(message, &result)), result.files);
    let only = among(&files, only)?;
    files.retain(|file| only.is_empty() || only.contains(&file.diff.path));
    let whole =
        |file: &ChangedFile| FilePick { path: file.diff.path.clone(), version: file.version.clone(), hunks: None };
    let picks = (!only.is_empty()).then(|| files.iter().map(whole).collect());
    match message {
        Some(message) => report_commit(engine.send(review::Commit { run: run.clone(), picks, message, hooks }).await?)?,
        None => expect_none(&engine.send(review::Accept { run: run.clone(), picks }).await?)?,
    }
    output::print(summary(&files))?;
    let due = engine.send(review::Changes { run: run.clone(), subtree: true }).await?.rebuilds;
    if !due.is_empty() {
        output::note(format!("{}\nTo run that: banyan tasks rebuild {run}", rebuilds(&due)));
    }
    Ok(())
}

/// The names as the files have them.
/// The paths of the files that are named. A renamed file goes by either name.
fn among(files: &[ChangedFile], names: &[String]) -> Result<Vec<String>, Failure> {
    let find = |name: &String| {
        let name = name.trim_start_matches("./");
        let had_name = |file: &&ChangedFile| matches!(&file.kind, ChangeKind::Renamed { from } if from == name);
        let file = files.iter().find(|file| file.diff.path == name).or_else(|| files.iter().find(had_name));
        file.map(|file| file.diff.path.clone()).ok_or_else(|| Failure::new(format!("{name} is not among the changes.")))
    };
    names.iter().map(find).collect()
}

fn expect_none(clashes: &[Conflict]) -> Result<(), Failure> {
    if clashes.is_empty() {
        return Ok(());
    }
    Err(Failure::new(format!("Nothing was accepted, because of conflicts:\n{}", conflicts(clashes))))
}

fn report_commit(committed: Committed) -> Result<(), Failure> {
    match committed {
        Committed::Conflicts { conflicts } => expect_none(&conflicts),
        Committed::Done { id, files, ignored } => {
            output::note(format!("Commit {id} changes {files} file{}.", if files == 1 { "" } else { "s" }));
            ignored.iter().for_each(|path| output::note(format!("{path} is not in it, because git ignores it.")));
            Ok(())
        }
    }
}

fn rebuilds(rebuilds: &[Rebuild]) -> String {
    let line = |Rebuild { path, folder, command }: &Rebuild| match folder.as_str() {
        "" => format!("{path} changed, which calls for: {command}"),
        _ => format!("{path} changed, which calls for this in {folder}: {command}"),
    };
    rebuilds.iter().map(line).collect::<Vec<_>>().join("\n")
}

async fn rebuild(engine: &Engine, run: RunId) -> Result<(), Failure> {
    let due = engine.send(review::Changes { run: run.clone(), subtree: true }).await?.rebuilds;
    if due.is_empty() {
        output::note("Nothing needs to be rebuilt.");
    }
    for Rebuild { path, command, .. } in due {
        output::print(command)?;
        engine.send(review::Rebuild { run: run.clone(), path }).await?;
    }
    Ok(())
}

async fn steps(engine: &Engine, run: RunId) -> Result<(), Failure> {
    let row = |ChangeStep { id, run, kind, tool, subject, files, undone }: ChangeStep| {
        let tool = tool.unwrap_or_else(|| format!("{kind:?}"));
        vec![
            id.0.to_string(),
            run.to_string(),
            files.len().to_string(),
            undone.to_string(),
            format!("{tool} {subject}"),
        ]
    };
    let rows = engine.send(review::Steps { run }).await?.into_iter().map(row).collect();
    output::print_table(&["STEP", "TASK", "FILES", "UNDONE", "CALL"], rows)
}
