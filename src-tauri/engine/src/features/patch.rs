//! The apply_patch tool, which GPT models were trained on.

use async_trait::async_trait;
use banyan_agent::{Action, Admitted, CallContext, Middleware, Offer, Prepared, Runner, Tool, Writes};
use banyan_permissions::{Sandboxing, Verdict};
use banyan_protocol::{
    Access, Content, EventBody, FileStamp, Outcome, Role, ToolCall, ToolDetail, ToolOutput, extensions::ExtensionEvent,
};
use banyan_session::blocking;
use banyan_tools::{Patch, PatchInput, PatchPlan};
use serde_json::json;
use std::path::PathBuf;

const PATH_HEADERS: [&str; 4] = ["*** Add File", "*** Update File", "*** Delete File", "*** Move to"];

const NAME: &str = "apply_patch";

pub(crate) fn tool() -> Tool {
    let prepare = |_: &Runner, call: &ToolCall| Ok(Prepared::action(ApplyPatch(Patch::parse(&call.input)?)));
    Tool { offered: is_offered, writes: Writes::Yes, is_implied: true, ..Tool::new::<PatchInput>(NAME, prepare) }
}

/// A role that can edit gets it if its model is one of those. Edit stays, since the model can be changed.
fn is_offered(offer: &Offer, _: &str) -> bool {
    let id = offer.model.and_then(|model| model.name().rsplit('/').next()).unwrap_or_default().to_lowercase();
    (id.contains("gpt-") || id.contains("codex") || id.starts_with("o3") || id.starts_with("o4")) && offer.has("Edit")
}

pub(crate) struct PatchCommands;

impl Middleware for PatchCommands {
    fn rewrite_call(&self, runner: &Runner, call: &mut ToolCall) -> Result<(), String> {
        if let Some(patch) = unwrap_patch(call, &runner.ledger().role) {
            *call = patch;
        }
        Ok(())
    }
}

/// Those models also know the tool as a program. A command that only feeds it a patch becomes a call of the tool.
fn unwrap_patch(call: &ToolCall, role: &Role) -> Option<ToolCall> {
    let command = call.input["command"].as_str().filter(|_| call.name == "Bash" && role.has_tool(NAME))?;
    let (opening, rest) = command.trim().split_once('\n')?;
    let (folder, opening) = match opening.split_once("&&") {
        Some((first, opening)) => (folder_of(first)?, opening.trim()),
        None => (PathBuf::new(), opening),
    };
    let delimiter = opening.strip_prefix(NAME)?.trim().strip_prefix("<<")?.trim().trim_matches(['\'', '"']);
    let patch = rest.strip_suffix(delimiter).filter(|patch| patch.ends_with("*** End Patch\n"))?;
    let in_folder = |line: &str| match line.split_once(':') {
        Some((header, path)) if PATH_HEADERS.contains(&header) => {
            format!("{header}: {}\n", folder.join(path.trim()).display())
        }
        _ => line.to_owned(),
    };
    let input = json!({ "input": patch.split_inclusive('\n').map(in_folder).collect::<String>() });
    Some(ToolCall { id: call.id.clone(), name: NAME.into(), input })
}

/// Where a plain `cd` goes.
fn folder_of(command: &str) -> Option<PathBuf> {
    match &shlex::split(command)?[..] {
        [program, folder] if program == "cd" && !folder.contains(['$', '`', '*']) => Some(folder.into()),
        _ => None,
    }
}

struct ApplyPatch(Patch);

#[async_trait]
impl Action for ApplyPatch {
    fn is_safe(&self) -> bool {
        false
    }

    async fn run(self: Box<Self>, CallContext { runner, call, .. }: CallContext<'_>) -> Result<(), ToolOutput> {
        let admitted = admit(self.0, runner, call).await.map_err(|mut output| {
            output.content = vec![Content::text(format!("No file was changed. {}", Content::joined(&output.content)))];
            output
        })?;
        runner.mark_started(call).await;
        let (mut outcome, mut lines, mut diffs) = (Outcome::Done, Vec::new(), Vec::new());
        for Admitted { call, access, confinement } in admitted {
            let run = async {
                runner.run_tool(&call, runner.prepare_call(&call).map_err(ToolOutput::failed)?, confinement).await
            };
            let (Ok(output) | Err(output)) = run.await;
            let output = runner.with_additions(&call, &access, output).await;
            note_seen(runner, output.seen);
            lines.push(Content::joined(&output.content));
            diffs.extend(output.detail.iter().flat_map(ToolDetail::diffs).cloned());
            if output.outcome != Outcome::Done {
                outcome = output.outcome;
                lines.push("The rest of the patch was not applied.".into());
                break;
            }
        }
        runner.finish(call, ToolOutput::new(outcome, lines.join("\n")).with(ToolDetail::Patch { diffs }));
        Ok(())
    }
}

/// Every file's call is tried out and passes the gate before any of them runs.
async fn admit(patch: Patch, runner: &Runner, call: &ToolCall) -> Result<Vec<Admitted>, ToolOutput> {
    for path in patch.sources(&runner.workdir()).map_err(ToolOutput::failed)? {
        let read = ToolCall { id: call.id.clone(), name: "Read".into(), input: json!({ "file_path": path }) };
        let has_read = runner.ledger().seen.contains(&path);
        let verdict = runner.gate().check_rules(&read, &Access::Read { path: path.clone() }, Sandboxing::None).await?;
        if verdict != Verdict::Allow && !has_read {
            return Err(ToolOutput::failed(format!("Read {} before you change it.", path.display())));
        }
    }
    let context = runner.context(&runner.id, &call.id, runner.cancel.clone())?;
    let for_plan = context.clone();
    let PatchPlan { calls, unread } = blocking(move || patch.plan(&for_plan)).await.map_err(ToolOutput::failed)?;
    unread.iter().for_each(|stamp| context.seen.record(stamp));
    note_seen(runner, unread);

    let mut prepared = Vec::new();
    for ((name, input), number) in calls.into_iter().zip(1..) {
        // The same after a restart, so that a question about it is found again.
        let call = ToolCall { id: format!("{}-{number}", call.id).as_str().into(), name: name.into(), input };
        let (tool, context) = (runner.prepare_call(&call).map_err(ToolOutput::failed)?, context.clone());
        let access =
            blocking(move || tool.preview(&context).map(|_| tool.access())).await.map_err(ToolOutput::failed)?;
        prepared.push((call, access));
    }
    let mut admitted = Vec::new();
    for (call, access) in prepared {
        let path = call.input["file_path"].as_str().unwrap_or_default().to_owned();
        admitted.push(Box::pin(runner.gate().admit(call, access)).await.map_err(|output| {
            ToolOutput::new(output.outcome, format!("{path}: {}", Content::joined(&output.content)))
        })?);
    }
    Ok(admitted)
}

fn note_seen(runner: &Runner, stamps: impl IntoIterator<Item = FileStamp>) {
    runner.session.change(|transaction| {
        for stamp in stamps {
            transaction.record(&runner.id, EventBody::Extension { event: ExtensionEvent::FileAttached { stamp } });
        }
    });
}
