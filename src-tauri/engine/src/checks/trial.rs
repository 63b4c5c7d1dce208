//! Running the commands on one version of the files, unless they have run on the same content in this session.

use super::counts;
use crate::review::rebuild;
use banyan_agent::{Run, Services, workplace::TrialCopy};
use banyan_changes::{Substitutes, Work};
use banyan_protocol::{
    Activity, CallId, Content, Failure, Outcome, SessionId, ToolDetail,
    checks::{CheckOutcome, CheckRun},
    review::{Conflict, Rebuild},
};
use banyan_session::blocking;
use banyan_tools::Context;
use banyan_workspace::{files::write_private, json, system};
use sha2::{Digest, Sha256};
use std::{
    fs,
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

/// Of a longer log, only the two ends are searched for counts.
const MAX_LOG_BYTES_READ: u64 = 32 << 20;

/// A version of the files.
#[derive(Clone)]
pub(super) enum Version {
    /// The change on the files that it began with, but for these.
    Own(Substitutes),
    /// The change merged into the working tree.
    Merged,
}

#[derive(Default)]
pub(super) struct Trial {
    /// One for each command, unless there are conflicts.
    pub runs: Vec<CheckRun>,
    pub conflicts: Vec<Conflict>,
    /// The working tree is not what the change began with any more.
    pub has_drifted: bool,
}

pub(super) struct Trials<'a> {
    pub run: &'a Run,
    pub work: Arc<Work>,
    /// Earlier results are ignored.
    pub again: bool,
}

fn folder(services: &Services, session: &SessionId) -> PathBuf {
    services.outputs(session).join("checks")
}

/// The start and the end of what a check printed.
pub(crate) async fn output(services: &Services, session: &SessionId, name: &str) -> Result<String, Failure> {
    let file = name.chars().all(|digit| digit.is_ascii_hexdigit()).then(|| folder(services, session).join(name));
    let text = blocking(move || fs::read_to_string(file?.with_extension("txt")).ok()).await;
    text.ok_or_else(|| Failure::new("This output is not kept any more. Run the checks again."))
}

impl Trials<'_> {
    pub async fn run(&self, version: Version, commands: &[String]) -> Result<Trial, Failure> {
        self.show("a fresh copy");
        let copy = TrialCopy::open(&self.run.session, &self.run.id).await?;
        let trial = self.run_in(&copy, version, commands).await;
        copy.discard().await?;
        trial
    }

    async fn run_in(&self, copy: &TrialCopy, version: Version, commands: &[String]) -> Result<Trial, Failure> {
        let (session, work, worktree) = (&self.run.session, self.work.clone(), copy.worktree.clone());
        let lay_out = move |store: &_| {
            // What was changed in place is installed there, and so in the copy.
            let mut files = if work.is_offer() { work.names() } else { Vec::new() };
            let trial = match &version {
                Version::Merged => Trial { conflicts: work.merge_into(store, &worktree)?, ..Trial::default() },
                Version::Own(substitutes) => {
                    files.retain(|name| !substitutes.contains_key(name));
                    Trial { has_drifted: work.lay_out(store, &worktree, substitutes)?, ..Trial::default() }
                }
            };
            let installs =
                Vec::from_iter(rebuild::installs(&worktree.folder.project, files.iter()).iter().map(install));
            Ok((trial, installs, work.fingerprint_in(store, &worktree)?))
        };
        let (trial, installs, content) = session.changes(lay_out).await?;
        if !trial.conflicts.is_empty() {
            return Ok(trial);
        }

        let key = Sha256::digest(serde_json::to_vec(&(content, &installs, commands))?);
        let file = folder(&session.services, &session.id).join(format!("{key:x}.json"));
        let earlier = Some(file.clone()).filter(|_| !self.again);
        if let Some(runs) = blocking(move || json::read_existing(&earlier?).ok()).await {
            return Ok(Trial { runs, ..trial });
        }
        for install in &installs {
            let CheckRun { output, outcome, .. } = self.execute(copy, install).await?;
            if outcome != CheckOutcome::Passed {
                let cause = format!("`{install}` failed");
                let runs =
                    commands.iter().map(|it| CheckRun { output: output.clone(), ..CheckRun::not_run(it, &cause) });
                return Ok(Trial { runs: runs.collect(), ..trial });
            }
        }
        let mut runs = Vec::new();
        for command in commands {
            runs.push(self.execute(copy, command).await?);
        }
        if runs.iter().all(|run| run.outcome != CheckOutcome::TimedOut) {
            let runs = runs.clone();
            blocking(move || json::write(&file, &runs, "")).await?;
        }
        Ok(Trial { runs, ..trial })
    }

    fn show(&self, subject: &str) {
        let activity = Activity::Tool { name: "Checks".into(), subject: subject.into() };
        self.run.session.change(|transaction| transaction.set_activity(&self.run.id, activity));
    }

    async fn execute(&self, copy: &TrialCopy, command: &str) -> Result<CheckRun, Failure> {
        let (run, name, began) = (self.run, CallId::random(), Instant::now());
        self.show(command);
        let folder = folder(&run.session.services, &run.session.id);
        let file = folder.join(name.as_str());
        let context = run.context(&run.id, &name, run.cancel.clone());
        let context = context.map_err(|output| Failure::new(Content::joined(&output.content)))?;
        let (session, id) = (run.session.clone(), run.id.clone());
        let on_output = Arc::new(move |_: &str| session.sign_of_life(&id));
        let limit = Duration::from_secs(run.session.services.settings().limits.check_seconds.max(1).into());
        let context = Context { log: file.with_extension("log"), on_output, ..context };
        let output = copy.run(command, limit, run.modes(), context).await?;

        let (millis, mut printed) = (began.elapsed().as_millis() as u64, Content::joined(&output.content));
        let Some(ToolDetail::Command { exit_code, failed_in_pipe, timed_out, log }) =
            output.detail.filter(|_| output.outcome != Outcome::Cancelled)
        else {
            return Err(Failure::new(printed));
        };
        let exit_code = exit_code.filter(|code| *code != 0).or(failed_in_pipe).or(exit_code);
        let outcome = match exit_code {
            _ if timed_out => CheckOutcome::TimedOut,
            Some(0) => CheckOutcome::Passed,
            _ => CheckOutcome::Failed,
        };
        if timed_out {
            // The last line is advice on the Bash tool's options.
            printed.truncate(printed.rfind("[Timed out").unwrap_or(printed.len()));
            printed += &format!("[Stopped at the limit for a check, {} seconds.]", limit.as_secs());
        }
        let command = command.to_owned();
        blocking(move || {
            system::create_private(&folder)?;
            write_private(&file.with_extension("txt"), printed.as_bytes())?;
            let log = log.filter(|log| fs::metadata(log).is_ok_and(|it| it.len() <= MAX_LOG_BYTES_READ));
            let whole = log.and_then(|log| fs::read(log).ok()).map_or(printed, |bytes| banyan_tools::plain(&bytes));
            let failing = if outcome == CheckOutcome::Passed { Vec::new() } else { counts::failing(&whole) };
            let (counts, output) = (counts::counts(&whole), Some(name.to_string()));
            Ok(CheckRun { command, outcome, exit_code, millis, counts, failing, cause: String::new(), output })
        })
        .await
    }
}

fn install(Rebuild { folder, command, .. }: &Rebuild) -> String {
    match shlex::try_quote(folder) {
        Ok(quoted) if !folder.is_empty() => format!("cd ./{quoted} && {command}"),
        _ => command.clone(),
    }
}
