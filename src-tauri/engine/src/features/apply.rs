//! The TaskApply tool.

use crate::review::decide;
use async_trait::async_trait;
use banyan_agent::{Action, CallContext, Offer, Prepared, Runner, Tool, Writes, declined};
use banyan_permissions::{Check, Verdict};
use banyan_protocol::{
    Access, Answer, Ask, EventBody, Outcome, RunId, Text, ToolCall, ToolDetail, ToolOutput,
    review::{ChangeKind, ChangedFile, FilePick, ReviewEvent},
};
use banyan_session::report;
use schemars::JsonSchema;
use serde::Deserialize;

/// Bring a finished task's changes from its copy into the working tree. On a conflict, nothing is applied.
#[derive(Deserialize, JsonSchema)]
struct TaskApply {
    task_id: String,
}

struct Apply(RunId);

pub(crate) fn tool() -> Tool {
    let offered = |offer: &Offer, name: &str| offer.lists(name) && offer.has("Agent");
    Tool { offered, writes: Writes::Yes, needs_tree: true, ..Tool::new::<TaskApply>("TaskApply", prepare) }
}

fn prepare(runner: &Runner, call: &ToolCall) -> Result<Prepared, String> {
    let TaskApply { task_id } = banyan_tools::parse(&call.input)?;
    let task = runner.find_task(&task_id, false)?;
    // A group of attempts stands for its best.
    let task = runner.session.summary(&task).review.best.unwrap_or(task);
    if runner.workplace.owner.is_some() {
        return Err("You work in a copy, and cannot change the working tree. The user reviews that task.".into());
    }
    if !runner.session.summary(&task).is_isolated() {
        return Err(format!("Task {task} worked in place, so there is nothing to bring in."));
    }
    Ok(Prepared::action(Apply(task)))
}

#[async_trait]
impl Action for Apply {
    fn is_safe(&self) -> bool {
        false
    }

    async fn run(self: Box<Self>, CallContext { runner, call, .. }: CallContext<'_>) -> Result<(), ToolOutput> {
        let (services, task) = (&runner.session.services, self.0);
        decide::expect_idle(&runner.session, &task)?;
        let (run, main) = (task.clone(), runner.workplace.folder());
        let review =
            services.changes(&runner.session.id, move |store| banyan_changes::review(store, &run, &main)).await?;
        let Some(files) = review.filter(|review| review.offer.awaits_review()).map(|review| review.files) else {
            return Err(ToolOutput::failed(format!("Task {task} has no changes that await review.")));
        };
        let paths: Vec<_> = files.iter().flat_map(paths_of).cloned().collect();
        if let Some(reason) = check_writes(runner, call, &paths)? {
            let (reason, template) = Text::unzip(reason);
            let ask = Ask::Approval {
                leaves_sandbox: false,
                tool: call.name.clone(),
                subject: paths.join(", "),
                reason,
                template,
                diff: None,
                diffs: files.iter().map(|file| file.diff.clone()).collect(),
                rules: Vec::new(),
            };
            if let answer @ Answer::Deny { .. } = runner.gate().ask(call, ask).await? {
                return Err(declined("The user denied this call. The changes still await review.", answer));
            }
            // The mode or the rules may have tightened while the question was open.
            check_writes(runner, call, &paths)?;
        }

        runner.mark_started(call).await;
        let whole = |file: ChangedFile| FilePick { path: file.diff.path, version: file.version, hunks: None };
        let picks = files.into_iter().map(whole).collect();
        let conflicts = decide::accept(services, &task, Some(picks)).await?;
        if !conflicts.is_empty() {
            let listed: String =
                conflicts.iter().map(|it| format!("\n{} {}\n{}", it.path, it.cause, it.excerpt)).collect();
            return Err(ToolOutput::failed(format!("Nothing was applied, because of conflicts:{listed}")));
        }
        let output = ToolOutput::done(format!("Applied: {}", report::name_files(&paths)));
        runner.session.change(|transaction| {
            transaction.record(&runner.id, EventBody::Review { event: ReviewEvent::Changed { files: paths } });
            transaction.finish_call(&runner.id, &call.id, output.with(ToolDetail::Task { run: task }));
        });
        Ok(())
    }
}

fn paths_of(file: &ChangedFile) -> impl Iterator<Item = &String> {
    let old = if let ChangeKind::Renamed { from } = &file.kind { Some(from) } else { None };
    old.into_iter().chain([&file.diff.path])
}

/// Judges each file as an edit, since a sealed command could write any of them unasked. `Some` means "ask, and why".
fn check_writes(runner: &Runner, call: &ToolCall, paths: &[String]) -> Result<Option<Option<Text>>, ToolOutput> {
    let (policy, modes, root) = (runner.policy()?, runner.modes(), &runner.workplace.workdir.root);
    let mut asks = None;
    for path in paths {
        let check = Check {
            tool: &call.name,
            input: &call.input,
            access: &Access::Write { path: root.join(path) },
            root,
            isolated: false,
            sandboxing: Default::default(),
            modes: &modes,
            allowed: None,
            disallowed: &[],
            readable: &[],
        };
        match policy.check(&check) {
            Verdict::Deny { reason } => return Err(ToolOutput::new(Outcome::Denied, format!("{path}: {reason}"))),
            Verdict::Ask { reason, .. } => asks = Some(asks.flatten().or(reason)),
            Verdict::Allow => {}
        }
    }
    Ok(asks)
}
