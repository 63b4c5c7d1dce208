//! A task's report beside what the journal and the snapshots say happened.

use super::{Task, copy, is_isolated, is_throwaway, rebuild};
use crate::{Engine, blocking, run::Runner};
use banyan_changes::Store;
use banyan_protocol::{
    Content, EventBody, Failure, Outcome, Report, RunId, RunKind, RunSummary, Sender, Status, ToolCall, ToolDetail,
    ToolOutput,
    review::{CommandRun, TaskResult},
};
use banyan_tools::clip;
use banyan_workspace::files::write_private;
use std::path::Path;

const MAX_FILES_NAMED: usize = 100;
const MAX_COMMANDS_TOLD: usize = 8;
const MAX_COMMAND_BYTES: usize = 200;
const MAX_LAST_LINES: usize = 8;
const MAX_LINE_BYTES: usize = 300;
const MAX_OUTPUTS_TOLD: usize = 3;
const MAX_DIFF_BYTES: usize = 6_000;

/// For a model, whose context one formatter's changes could fill.
pub(crate) fn name_files(files: &[String]) -> String {
    match files.split_at_checked(MAX_FILES_NAMED).filter(|(_, rest)| !rest.is_empty()) {
        Some((named, rest)) => format!("{}, and {} more", named.join(", "), rest.len()),
        None => files.join(", "),
    }
}

pub(super) async fn result(engine: &Engine, id: &RunId) -> Result<TaskResult, Failure> {
    let task = Task::load(engine, id).await?;
    let (run, known) = (&task.run, task.clone());
    let look = move |store: &Store| {
        let review = if is_isolated(&known.run) { store.review(&known.run.id, &known.main)? } else { None };
        Ok((review, store.changes_of(&known.target, known.session(), known.ids(true))?))
    };
    let (review, in_effect) = engine.changes(task.session(), look).await?;
    // A crash can fall between a decision and its event.
    if run.status.is_finished()
        && review.as_ref().is_some_and(|review| Some(&review.offer) != run.review.offer.as_ref())
        && let Some(session) = engine.drive(task.session()).await?
    {
        copy::settle(&session, id, None).await?;
    }

    let report = engine.report(id).await?;
    let (unreported, unchanged) = report.as_ref().map(|report| compare(report, &run.files_changed)).unwrap_or_default();
    let commands = commands(engine, &task).await?;
    let delivered = match &run.identity.parent {
        Some(parent) if run.status.is_finished() => {
            let mailbox = engine.run_summary(parent).await?.mailbox;
            !mailbox.iter().any(|mail| matches!(&mail.from, Sender::Result { run, .. } if run == id))
        }
        _ => false,
    };
    let folder = engine.copy_folder(&task.main, id).project;
    let folder = folder.is_dir().then(|| folder.to_string_lossy().into_owned());
    let undoable = !in_effect.files.is_empty() && !is_throwaway(run);
    let copy_notes = review.as_ref().map(|review| review.notes.clone()).unwrap_or_default();
    let commit_messages = review.as_ref().map(|review| review.messages.clone()).unwrap_or_default();
    let offered = review.filter(|review| !review.files.is_empty());
    let rebuilds = rebuild::needed(&task, &in_effect);
    let (files, conflicts, accepted) = match offered {
        Some(review) => (review.files, review.conflicts, if undoable { in_effect.files } else { Vec::new() }),
        None => (in_effect.files, Vec::new(), Vec::new()),
    };
    Ok(TaskResult {
        report,
        delivered,
        commands,
        unreported,
        unchanged,
        files,
        accepted,
        overtaken: in_effect.overtaken,
        rebuilds,
        conflicts,
        undoable,
        folder,
        copy_notes,
        commit_messages,
    })
}

pub(super) async fn patch(
    engine: &Engine,
    id: &RunId,
    shown: impl Fn(&Path) -> bool + Send + 'static,
) -> Result<String, Failure> {
    let task = Task::load(engine, id).await?;
    engine
        .changes(&task.session().clone(), move |store| store.patch(&task.target, task.session(), task.ids(true), shown))
        .await
}

/// What a run's parent can check its report against: the commands that did more than read, and its diff.
pub(crate) async fn for_parent(runner: &Runner) -> Result<Vec<String>, Failure> {
    let (session, id) = (&runner.session, &runner.id);
    let has_changes = runner.read(|state| !state.run(id).files_changed.is_empty());
    if !has_changes && !runner.ledger().has_commands {
        return Ok(Vec::new());
    }
    let mut commands = commands(&session.engine, &Task::load(&session.engine, id).await?).await?;
    commands.retain(|run| !banyan_permissions::is_read_only_command(&run.command));
    let earlier = commands.len().saturating_sub(MAX_COMMANDS_TOLD);
    let mut lines = String::new();
    for (index, run) in commands.iter().enumerate().skip(earlier) {
        lines += &format!("\n[{}] {}", run.ending, clip(&run.command.replace('\n', " ⏎ "), MAX_COMMAND_BYTES));
        if index + MAX_OUTPUTS_TOLD >= commands.len() {
            lines.extend(run.last_lines.lines().map(|line| format!("\n  > {line}")));
        }
    }
    let mut parts = match earlier {
        _ if commands.is_empty() => Vec::from_iter(has_changes.then(|| "It ran no build or test.".to_owned())),
        0 => vec![format!("Its commands:{lines}")],
        _ => vec![format!("Its last commands, after {earlier} others:{lines}")],
    };

    let policy = session.policy()?;
    let diff = if has_changes {
        patch(&session.engine, id, move |path| !policy.unreadable(path)).await?
    } else {
        String::new()
    };
    if diff.len() > MAX_DIFF_BYTES {
        let start = diff[..diff.floor_char_boundary(MAX_DIFF_BYTES)].rsplit_once('\n').map_or("", |(lines, _)| lines);
        let file = session.outputs().join(format!("{id}.diff"));
        parts.push(format!(
            "The start of its diff, whose {} lines are all in {}:\n{start}",
            diff.lines().count(),
            file.display()
        ));
        blocking(move || write_private(&file, diff.as_bytes())).await?;
    } else if !diff.is_empty() {
        parts.push(format!("Its diff:\n{}", diff.trim_end_matches('\n')));
    }
    Ok(parts)
}

async fn commands(engine: &Engine, task: &Task) -> Result<Vec<CommandRun>, Failure> {
    let mut commands = Vec::new();
    for agent in task.subtree.iter().filter(|run| run.identity.kind != RunKind::Shell) {
        commands.extend(commands_of(engine, &agent.id, &task.subtree).await?);
    }
    Ok(commands)
}

async fn commands_of(engine: &Engine, agent: &RunId, subtree: &[RunSummary]) -> Result<Vec<CommandRun>, Failure> {
    let mut commands = Vec::new();
    let mut events = engine.store.events_of_kinds(agent, &["replied"]).await?;
    let is_command = |call: &ToolCall| call.name.eq_ignore_ascii_case("Bash");
    // Results are most of a run's bytes, and many runs have no command.
    if events
        .iter()
        .any(|event| matches!(&event.body, EventBody::Replied { turn, .. } if turn.calls.iter().any(is_command)))
    {
        events.extend(engine.store.events_of_kinds(agent, &["tool_finished"]).await?);
        events.sort_by_key(|event| event.seq);
    }
    for event in events {
        match event.body {
            EventBody::Replied { turn, .. } => {
                commands.extend(turn.calls.into_iter().filter(is_command).map(|call| CommandRun {
                    command: crate::run::command_line(&call.input["command"]).unwrap_or_default(),
                    call: call.id,
                    exit_code: None,
                    ending: "running".into(),
                    last_lines: String::new(),
                }));
            }
            // A patch that was fed to Bash is no command, and shows among the changed files.
            EventBody::ToolFinished { call, output: ToolOutput { detail: Some(ToolDetail::Patch { .. }), .. } } => {
                commands.retain(|command| command.call != call);
            }
            EventBody::ToolFinished { call, output } => {
                if let Some(command) = commands.iter_mut().rfind(|command| command.call == call) {
                    (command.exit_code, command.ending) = ending(&output, subtree);
                    if command.exit_code != Some(0) && matches!(output.detail, Some(ToolDetail::Command { .. })) {
                        command.last_lines = last_lines(&Content::joined(&output.content));
                    }
                }
            }
            _ => {}
        }
    }
    Ok(commands)
}

/// The notes in brackets at the end are Banyan's own.
fn last_lines(printed: &str) -> String {
    let lines = printed.lines().rev().filter(|line| !line.trim().is_empty());
    let own = lines.skip_while(|line| line.starts_with('[') && line.ends_with(']'));
    let mut last = Vec::from_iter(own.take(MAX_LAST_LINES).map(|line| clip(line, MAX_LINE_BYTES)));
    last.reverse();
    last.join("\n")
}

fn ending(output: &ToolOutput, subtree: &[RunSummary]) -> (Option<i32>, String) {
    let exit = |code: i32| (Some(code), format!("exit {code}"));
    let words = match (&output.detail, output.outcome) {
        (Some(ToolDetail::Command { timed_out: true, .. }), _) => "timed out",
        (Some(ToolDetail::Command { exit_code: Some(0), failed_in_pipe: Some(code), .. }), _) => {
            return (Some(*code), format!("exit {code} in a pipe"));
        }
        (Some(ToolDetail::Command { exit_code: Some(code), .. }), _) => return exit(*code),
        (Some(ToolDetail::Task { run }), _) => match subtree.iter().find(|shell| shell.id == *run) {
            Some(shell) if shell.status == Status::Completed => return exit(0),
            Some(RunSummary { reason: Some(reason), status, .. }) => {
                let code = reason.message.strip_prefix("Exit code ").map(|code| code.trim_end_matches('.').parse());
                return code.and_then(Result::ok).map_or((None, status.name().into()), exit);
            }
            _ => "running",
        },
        (_, Outcome::Denied) => "refused",
        (_, Outcome::Cancelled) => "stopped",
        (_, Outcome::Unknown) => "unknown",
        (_, Outcome::Done | Outcome::Failed) => "not run",
    };
    (None, words.into())
}

/// The files that changed without a mention, and those that were listed as changed but did not.
pub(crate) fn compare(report: &Report, changed: &[String]) -> (Vec<String>, Vec<String>) {
    let names = |word: &str, file: &str| {
        let (word, file) = (Path::new(word), Path::new(file));
        file.ends_with(word) || word.ends_with(file)
    };
    let account = if report.claimed_changes.is_empty() { &report.result } else { &report.claimed_changes };
    let covers = |word: &str, file: &str| names(word, file) || (word.ends_with('/') && file.starts_with(word));
    let is_mentioned =
        |file: &str| words(account).any(|word| covers(word, file)) || (file.contains(' ') && account.contains(file));
    let unreported = changed.iter().filter(|file| !is_mentioned(file)).cloned().collect();

    let is_path = |word: &&str| {
        word.rsplit_once('.').is_some_and(|(_, ending)| ending.starts_with(char::is_alphabetic)) && !word.contains('*')
    };
    // Only the start of each line is a claim: the rest may name any file.
    let first_word = |line| words(line).find(|word| word.contains(char::is_alphabetic));
    let lines = report.claimed_changes.lines().filter(|line| !changed.iter().any(|file| line.contains(file)));
    let claimed = lines.filter_map(first_word).filter(is_path);
    let unchanged = claimed.filter(|word| !changed.iter().any(|file| names(word, file))).map(str::to_owned).collect();
    (unreported, unchanged)
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|letter: char| letter.is_whitespace() || "`'\",;:()，。：（）、".contains(letter));
    let bare = words.map(|word| word.trim_matches('*').trim_end_matches('.').trim_start_matches("./"));
    bare.filter(|word| !word.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn differences(claimed: &str, changed: &[&str]) -> (Vec<String>, Vec<String>) {
        let report = Report { claimed_changes: claimed.into(), ..Report::default() };
        compare(&report, &changed.iter().map(|file| file.to_string()).collect::<Vec<_>>())
    }

    #[test]
    fn files_are_recognised_however_a_report_names_them() {
        let claimed =
            "- `src/a.rs:12`: uses other.rs\n1. **b.rs**\n* /copy/docs/c.md (new)\n- gen/\n- my notes.txt\nNone.";
        let changed = ["src/a.rs", "lib/b.rs", "docs/c.md", "gen/x", "my notes.txt"];
        assert_eq!(differences(claimed, &changed), (vec![], vec![]));
    }

    #[test]
    fn a_silent_change_and_a_false_claim_are_both_found() {
        let expected = (vec!["data.rs".to_owned()], vec!["a.rs".to_owned()]);
        assert_eq!(differences("- a.rs", &["data.rs"]), expected);
    }
}
