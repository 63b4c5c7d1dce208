//! MCP servers, shared by all runs.

use crate::{Engine, project::Project, run::Runner};
use banyan_protocol::{
    Failure, Role, ToolCall, ToolSpec,
    servers::{ServersCommand, ServersReply},
};
use banyan_tools::Call;

#[derive(Default)]
pub(crate) struct Servers {}

impl Servers {
    pub fn configure(&self, _engine: &Engine, _project: &Project) {}

    pub async fn shutdown(&self) {}
}

/// The search and call tools, if this role gets them. It must not wait for any server.
pub(crate) fn fixed_specs(_project: &Project, _role: &Role) -> Vec<ToolSpec> {
    Vec::new()
}

/// The tools that a role's definition names. Asked once, before the run's first request, and then journalled.
pub(crate) async fn named_specs(_runner: &Runner) -> Vec<ToolSpec> {
    Vec::new()
}

/// The call that a call of the fixed tool stands for. Only that one reaches the gate and the hooks.
pub(crate) fn unwrap(_call: &ToolCall) -> Option<ToolCall> {
    None
}

/// `None` leaves the call to the built-in tools. No I/O.
pub(crate) fn prepare(_runner: &Runner, _call: &ToolCall) -> Option<Result<Box<dyn Call>, String>> {
    None
}

/// A tool that comes with others, so that a role's list need not name it.
pub(crate) fn is_implied(_tool: &str) -> bool {
    false
}

pub(crate) async fn execute(_engine: &Engine, _command: ServersCommand) -> Result<ServersReply, Failure> {
    Err(Failure::new("This command is not available."))
}
