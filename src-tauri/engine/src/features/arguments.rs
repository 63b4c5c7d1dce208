//! Parameters that models know from other programs' tools: the plain ones are translated, and the rest are named.

use crate::review::evidence::command_line;
use async_trait::async_trait;
use banyan_agent::{Middleware, Runner};
use banyan_protocol::{Access, Content, Role, ToolCall, ToolOutput};
use banyan_tools::Workdir;
use serde_json::{Map, Value};

/// What a tool takes although its schema does not offer it. Claude Code's `prompt` is met by the whole page.
const UNLISTED: [(&str, &str); 4] =
    [("WebFetch", "prompt"), ("Grep", "context"), ("Write", "delete"), ("Write", "executable")];

/// Translates before the gate, and names what was ignored in the result.
pub(crate) struct Arguments;

#[async_trait]
impl Middleware for Arguments {
    fn rewrite_call(&self, runner: &Runner, call: &mut ToolCall) -> Result<(), String> {
        translate(call, &runner.workplace.workdir)?;
        // A translated value can need converting to its type too.
        if let Some(tool) = runner.ledger().role.tools.iter().find(|tool| tool.name == call.name) {
            banyan_tools::coerce(&mut call.input, &tool.schema);
        }
        Ok(())
    }

    async fn after_call(&self, runner: &Runner, call: &ToolCall, _: &Access, output: &mut ToolOutput) {
        output.content.extend(note_on_ignored(call, &runner.ledger().role));
    }
}

/// The error is for the model.
fn translate(call: &mut ToolCall, workdir: &Workdir) -> Result<(), String> {
    let Some(input) = call.input.as_object_mut() else { return Ok(()) };
    match call.name.as_str() {
        "Bash" => translate_command(input, workdir)?,
        "Grep" => rename(input, "include", "glob"),
        "Read" => translate_lines(input),
        _ => {}
    }
    Ok(())
}

/// What to add to the result of a built-in tool that was given parameters which it does not have.
fn note_on_ignored(call: &ToolCall, role: &Role) -> Option<Content> {
    let tool = role.tools.iter().find(|tool| tool.name == call.name && banyan_tools::find(&tool.name).is_some())?;
    let known = tool.schema["properties"].as_object()?;
    let given = call.input.as_object()?.iter().filter(|(_, value)| !value.is_null()).map(|(name, _)| name.as_str());
    let ignored: Vec<_> =
        given.filter(|name| !known.contains_key(*name) && !UNLISTED.contains(&(call.name.as_str(), name))).collect();
    let known: Vec<_> = known.keys().map(String::as_str).collect();
    (!ignored.is_empty())
        .then(|| Content::text(format!("[Ignored: {}. {} takes {}.]", ignored.join(", "), call.name, known.join(", "))))
}

/// The folder becomes part of the command, so that rules, hooks and the user see where it runs.
fn translate_command(input: &mut Map<String, Value>, workdir: &Workdir) -> Result<(), String> {
    let Some(mut command) = input.get("command").and_then(command_line) else { return Ok(()) };
    let folder = ["workdir", "cwd"].into_iter().find(|name| input.get(*name).is_some_and(Value::is_string));
    let folder = folder.and_then(|name| input.shift_remove(name));
    if let Some(folder) = folder.as_ref().and_then(Value::as_str).filter(|folder| !folder.is_empty()) {
        let path = workdir.locate(folder)?;
        if path != workdir.root {
            let path = path.to_string_lossy();
            let path = shlex::try_quote(&path).map_err(|error| format!("Cannot work in {folder:?}: {error}."))?;
            // After `&&`, the later parts of a list would run in the wrong folder if this one is missing.
            let is_list = command.replace("&&", "").replace(">&", "").replace("||", ";").contains([';', '&', '\n']);
            let joint = if is_list && !command.starts_with("apply_patch") { "|| exit;" } else { "&&" };
            command = format!("cd {path} {joint} {command}");
        }
    }
    input.insert("command".into(), command.into());
    Ok(())
}

fn translate_lines(input: &mut Map<String, Value>) {
    let number = |value: &Value| value.as_u64().or_else(|| value.as_str()?.parse().ok());
    rename(input, "start_line", "offset");
    let first = input.get("offset").and_then(number).unwrap_or(1).max(1);
    if let Some(last) = input.get("end_line").and_then(number).filter(|last| *last >= first)
        && input.get("limit").is_none_or(Value::is_null)
    {
        input.shift_remove("end_line");
        input.insert("limit".into(), (last - first + 1).into());
    }
}

fn rename(input: &mut Map<String, Value>, from: &str, to: &str) {
    if input.get(to).is_none_or(Value::is_null)
        && let Some(value) = input.shift_remove(from)
    {
        input.insert(to.into(), value);
    }
}
