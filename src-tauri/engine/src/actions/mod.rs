//! What a call asks for, and the tools that act on the session itself.

mod delegate;
mod dialogue;
mod patch;
mod tasks;

pub(crate) use delegate::{Dispatch, first_notes, subagent_model};
pub(crate) use patch::{offer_patch, unwrap_patch};

use crate::{
    extensions, review,
    run::{BackgroundShell, Group, Runner},
    servers, teams,
};
use banyan_protocol::{Access, Features, ToolCall, ToolOutput, ToolSpec};
use banyan_tools::{Call, parse, spec_of};
use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub(crate) enum Action {
    Workspace(Box<dyn Call>),
    BackgroundShell(BackgroundShell),
    Session(Box<dyn SessionAction>),
}

pub(crate) trait SessionAction: Send + Sync {
    fn access(&self) -> Access {
        Access::Session
    }

    /// It changes no file, so it can run beside other such calls.
    fn is_safe(&self) -> bool {
        true
    }

    /// Records the call's result, in the same transaction as whatever else it does. `Err` is recorded for it.
    fn run<'a>(self: Box<Self>, runner: &'a Runner, call: &'a ToolCall, group: &'a Group) -> Acting<'a>;
}

pub(crate) type Acting<'a> = BoxFuture<'a, Result<(), ToolOutput>>;
type Prepare = fn(&Runner, &Value) -> Result<Box<dyn SessionAction>, String>;

pub(crate) struct SessionTool {
    pub name: &'static str,
    pub spec: fn(&str) -> ToolSpec,
    pub prepare: Prepare,
    /// Having it keeps a run from being read-only.
    pub can_write: bool,
}

/// A tool whose input is its action.
pub(crate) const fn plain<T: SessionAction + JsonSchema + DeserializeOwned + 'static>(
    name: &'static str,
) -> SessionTool {
    SessionTool { name, spec: spec_of::<T>, prepare: |_, input| Ok(Box::new(parse::<T>(input)?)), can_write: false }
}

const TOOLS: &[SessionTool] = &[
    SessionTool { name: "Agent", spec: spec_of::<delegate::Agent>, prepare: delegate::prepare, can_write: true },
    plain::<delegate::FindAgents>("FindAgents"),
    plain::<tasks::SendMessage>("SendMessage"),
    plain::<tasks::TaskOutput>("TaskOutput"),
    plain::<tasks::TaskStop>("TaskStop"),
    SessionTool {
        name: "TaskApply",
        spec: spec_of::<review::TaskApply>,
        prepare: review::prepare_apply,
        can_write: true,
    },
    patch::TOOL,
    plain::<dialogue::TodoWrite>("TodoWrite"),
    plain::<dialogue::AskUserQuestion>("AskUserQuestion"),
    plain::<dialogue::ExitPlanMode>("ExitPlanMode"),
];

fn tools() -> impl Iterator<Item = &'static SessionTool> {
    [TOOLS, teams::TOOLS, extensions::TOOLS, crate::workflows::TOOLS].into_iter().flatten()
}

fn find(name: &str) -> Option<&'static SessionTool> {
    tools().find(|tool| tool.name == name)
}

pub(crate) fn specs(offered: impl Fn(&str) -> bool) -> impl Iterator<Item = ToolSpec> {
    tools().filter(move |tool| offered(tool.name)).map(|tool| (tool.spec)(tool.name))
}

pub(crate) fn changes_nothing(name: &str) -> bool {
    find(name).is_some_and(|tool| !tool.can_write)
}

/// It comes with another tool, so no definition needs to list it.
pub(crate) fn is_implied(name: &str) -> bool {
    matches!(name, "FindAgents" | "apply_patch") || servers::is_implied(name)
}

/// Such a call can run beside others, and needs no snapshot.
pub(crate) fn only_reads(access: &Access) -> bool {
    match access {
        Access::Session | Access::Read { .. } | Access::Fetch { .. } | Access::WebSearch => true,
        Access::Shell { command } => banyan_permissions::is_read_only_command(command),
        _ => false,
    }
}

pub(crate) fn hide_switched_off(tools: &mut [ToolSpec], features: &Features) {
    let parameters =
        [("run_in_background", features.background_tasks), ("fork", features.forks), ("team_name", features.teams)];
    for properties in tools.iter_mut().filter_map(|tool| tool.schema.get_mut("properties")?.as_object_mut()) {
        properties.retain(|name, _| !parameters.contains(&(name, false)));
    }
}

pub(crate) fn prepare(runner: &Runner, call: &ToolCall) -> Result<Action, String> {
    if let Some(tool) = find(&call.name) {
        return (tool.prepare)(runner, &call.input).map(Action::Session);
    }
    let prepared = workspace_call(runner, call)?;
    match prepared.access() {
        Access::Shell { command } if wants_background(call) => {
            check_background(runner)?;
            Ok(Action::BackgroundShell(BackgroundShell { command }))
        }
        _ => Ok(Action::Workspace(prepared)),
    }
}

pub(crate) fn workspace_call(runner: &Runner, call: &ToolCall) -> Result<Box<dyn Call>, String> {
    if let Some(prepared) = servers::prepare(runner, call) {
        return prepared;
    }
    let tool = banyan_tools::find(&call.name).ok_or_else(|| format!("The tool {} no longer exists.", call.name))?;
    tool.prepare(&call.input, &runner.place())
}

pub(crate) fn wants_background(call: &ToolCall) -> bool {
    call.input["run_in_background"] == true
}

fn check_background(runner: &Runner) -> Result<(), String> {
    let allowed = runner.session.engine.settings().features.background_tasks;
    allowed
        .then_some(())
        .ok_or_else(|| "Background tasks are switched off. Make the call without run_in_background.".into())
}
