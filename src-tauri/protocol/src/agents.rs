//! Agent definitions and their editor.

use crate::commands;
use serde::{Deserialize, Serialize};
use std::fmt;
use ts_rs::TS;

/// Where a definition comes from. An earlier scope overrides a later one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, TS)]
#[serde(rename_all = "kebab-case")]
pub enum Scope {
    Project,
    User,
    #[default]
    BuiltIn,
    Plugin,
}

impl Scope {
    pub fn name(self) -> &'static str {
        match self {
            Self::Project => "project",
            Self::User => "user",
            Self::BuiltIn => "built-in",
            Self::Plugin => "plugin",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Warning,
    Error,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct Problem {
    pub severity: Severity,
    pub file: String,
    /// Counts from 1.
    pub line: u32,
    pub message: String,
    pub fix: String,
}

impl fmt::Display for Problem {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let severity = if self.severity == Severity::Error { "error" } else { "warning" };
        write!(formatter, "{}:{}: {severity}: {} Fix: {}", self.file, self.line, self.message, self.fix)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Isolation {
    Worktree,
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum MemoryScope {
    User,
    Project,
    Local,
}

commands! {
    AgentsCommand -> AgentsReply, AgentsReplies;

    Count { project: String } -> u32;
}
