//! The rules in force, as the Permissions page lists them.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct RuleInfo {
    pub effect: RuleEffect,
    /// As written.
    pub text: String,
    pub subject: RuleSubject,
    /// The part of the text that says which of its subject's kind it means: a tool, a command, a path or a host.
    pub pattern: String,
    pub file: String,
    /// An administrator wrote it, so the user cannot remove it.
    pub managed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum RuleEffect {
    Deny,
    Ask,
    Allow,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum RuleSubject {
    /// Every call of a tool.
    Tool,
    /// Calls with a certain input.
    Input,
    Command,
    /// A command with any arguments.
    CommandPrefix,
    Read,
    Edit,
    Fetch,
    Agent,
    Skill,
    /// What commands in the sandbox may connect to.
    Host,
    Registries,
}
