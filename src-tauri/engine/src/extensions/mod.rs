//! Skills, slash commands, mentions, nested instructions and scheduled prompts.

use crate::{
    Engine,
    actions::SessionTool,
    run::{Casting, Runner},
};
use banyan_catalog::Definition;
use banyan_protocol::{
    Access, Content, Event, Failure, Mail, ToolCall, ToolOutput,
    extensions::{ExtensionsCommand, ExtensionsReply},
};
use serde_json::Value;

#[derive(Default)]
pub(crate) struct Shared {}

pub(crate) const TOOLS: &[SessionTool] = &[];

/// Whether a role that lists one of [`TOOLS`] gets it.
pub(crate) fn offers(_casting: &Casting, _definition: &Definition, _tool: &str) -> bool {
    true
}

/// A section of the lead's system prompt.
pub(crate) fn lead_prompt(_casting: &Casting) -> String {
    String::new()
}

/// What the model gets beside a user's message to any run. An error drops the message, and tells the user why.
pub(crate) async fn expand(_runner: &Runner, _mail: &Mail) -> Result<Vec<Content>, String> {
    Ok(Vec::new())
}

/// Called before a workspace tool's result is recorded. A `Briefed` event recorded now follows the turn's results.
pub(crate) async fn after_call(_runner: &Runner, _call: &ToolCall, _access: &Access, _output: &mut ToolOutput) {}

/// Called once for a long-lived client.
pub(crate) async fn start(_engine: &Engine) {}

/// Folded from a run's events, as part of its ledger.
#[derive(Default)]
pub(crate) struct Memory {
    /// Rules that are allowed for now, on top of the session's.
    pub allowed: Vec<String>,
    /// Added to the role's `disallowed` for now.
    pub disallowed: Vec<String>,
    /// Values of a `hooks` key that are in force for this run.
    pub hooks: Vec<Value>,
}

impl Memory {
    pub fn apply(&mut self, _event: &Event) {}
}

pub(crate) async fn execute(_engine: &Engine, _command: ExtensionsCommand) -> Result<ExtensionsReply, Failure> {
    Err(Failure::new("This command is not available."))
}
