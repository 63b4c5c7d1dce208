//! The apply_patch tool, which GPT models were trained on.

use super::{Acting, Action, SessionAction, SessionTool, workspace_call};
use crate::{
    blocking, extensions,
    review::Confinement,
    run::{Admitted, Group, Runner},
};
use banyan_permissions::Verdict;
use banyan_protocol::{
    Access, Content, EventBody, FileStamp, Outcome, Role, ToolCall, ToolDetail, ToolOutput, extensions::ExtensionEvent,
};
use banyan_tools::{Patch, PatchInput, PatchPlan, spec_of};
use serde_json::json;
use std::path::PathBuf;

const PATH_HEADERS: [&str; 4] = ["*** Add File", "*** Update File", "*** Delete File", "*** Move to"];

pub(super) const TOOL: SessionTool = SessionTool {
    name: "apply_patch",
    spec: spec_of::<PatchInput>,
    prepare: |_, input| Ok(Box::new(Patch::parse(input)?)),
    can_write: true,
};

/// Gives the tool to a role that can edit, if its model is one of those. Edit stays, since the model can be changed.
pub(crate) fn offer_patch(role: &mut Role, model: &str) {
    let id = model.rsplit('/').next().unwrap_or(model).to_lowercase();
    if (id.contains("gpt-") || id.contains("codex") || id.starts_with("o3") || id.starts_with("o4"))
        && role.has_tool("Edit")
    {
        role.tools.push((TOOL.spec)(TOOL.name));
    }
}

/// Those models also know the tool as a program. A command that only feeds it a patch becomes a call of the tool.
pub(crate) fn unwrap_patch(call: &ToolCall, role: &Role) -> Option<ToolCall> {
    let command = call.input["command"].as_str().filter(|_| call.name == "Bash" && role.has_tool(TOOL.name))?;
    let (opening, rest) = command.trim().split_once('\n')?;
    let (folder, opening) = match opening.split_once("&&") {
        Some((first, opening)) => (folder_of(first)?, opening.trim()),
        None => (PathBuf::new(), opening),
    };
    let delimiter = opening.strip_prefix(TOOL.name)?.trim().strip_prefix("<<")?.trim().trim_matches(['\'', '"']);
    let patch = rest.strip_suffix(delimiter).filter(|patch| patch.ends_with("*** End Patch\n"))?;
    let in_folder = |line: &str| match line.split_once(':') {
        Some((header, path)) if PATH_HEADERS.contains(&header) => {
            format!("{header}: {}\n", folder.join(path.trim()).display())
        }
        _ => line.to_owned(),
    };
    let input = json!({ "input": patch.split_inclusive('\n').map(in_folder).collect::<String>() });
    Some(ToolCall { id: call.id.clone(), name: TOOL.name.into(), input })
}

/// Where a plain `cd` goes.
fn folder_of(command: &str) -> Option<PathBuf> {
    match &shlex::split(command)?[..] {
        [program, folder] if program == "cd" && !folder.contains(['$', '`', '*']) => Some(folder.into()),
        _ => None,
    }
}

impl SessionAction for Patch {
    fn is_safe(&self) -> bool {
        false
    }

    fn run<'a>(self: Box<Self>, runner: &'a Runner, call: &'a ToolCall, _: &'a Group) -> Acting<'a> {
        Box::pin(async move {
            let admitted = admit(*self, runner, call).await.map_err(|mut output| {
                output.content =
                    vec![Content::text(format!("No file was changed. {}", Content::joined(&output.content)))];
                output
            })?;
            runner.mark_started(call).await;
            let (mut outcome, mut lines, mut diffs) = (Outcome::Done, Vec::new(), Vec::new());
            for Admitted { call, action, confinement } in admitted {
                let Action::Workspace(tool) = action else { continue };
                let access = tool.access();
                let (Ok(output) | Err(output)) = runner.run_tool(&call, tool, confinement).await;
                extensions::after_call(runner, &call, &access, &output);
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
        })
    }
}

/// Every file's call is tried out and passes the gate before any of them runs.
async fn admit(patch: Patch, runner: &Runner, call: &ToolCall) -> Result<Vec<Admitted>, ToolOutput> {
    for path in patch.sources(&runner.place()).map_err(ToolOutput::failed)? {
        let read = ToolCall { id: call.id.clone(), name: "Read".into(), input: json!({ "file_path": path }) };
        let has_read = runner.ledger().seen.contains(&path);
        match runner.verdict(&read, &Access::Read { path: path.clone() }, &Confinement::default())? {
            Verdict::Deny { reason } => return Err(ToolOutput::new(Outcome::Denied, reason)),
            Verdict::Ask { .. } if !has_read => {
                return Err(ToolOutput::failed(format!("Read {} before you change it.", path.display())));
            }
            _ => {}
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
        let (tool, context) = (workspace_call(runner, &call).map_err(ToolOutput::failed)?, context.clone());
        let tool = blocking(move || tool.preview(&context).map(|_| tool)).await.map_err(ToolOutput::failed)?;
        prepared.push((call, Action::Workspace(tool)));
    }
    let mut admitted = Vec::new();
    for (call, action) in prepared {
        let path = call.input["file_path"].as_str().unwrap_or_default().to_owned();
        admitted.push(Box::pin(runner.pass_gate(call, action)).await.map_err(|output| {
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
