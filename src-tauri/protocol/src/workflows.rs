//! Workflows: scripts that delegate.

use crate::{RunSummary, SessionId, SessionOptions, commands};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use ts_rs::TS;

/// A script with its arguments, as a run of it is journalled.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct WorkflowScript {
    pub name: String,
    pub source: String,
    pub args: Value,
    /// Where it was found by its name, and is read again on resuming. `None` for one that the lead wrote.
    pub origin: Option<WorkflowOrigin>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum WorkflowOrigin {
    Project,
    User,
    Plugin,
    BuiltIn,
}

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct Workflow {
    pub name: String,
    pub description: String,
    pub scope: WorkflowOrigin,
    pub path: Option<String>,
    pub arguments: Vec<WorkflowArgument>,
    pub source: String,
    /// It is the project's, and the user has neither trusted the folder nor saved this script.
    pub awaits_trust: bool,
    /// Why it cannot run.
    pub problem: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct WorkflowArgument {
    pub name: String,
    pub description: String,
    /// `meta.args` declares it. The others were found in the script's text.
    pub required: bool,
}

commands! {
    Workflows(WorkflowsCommand) -> WorkflowsReply, WorkflowsReplies;

    /// As they are on disk now, less those that another of the same name hides.
    List { project: String } -> Vec<Workflow>;
    /// Runs one in a new session, whose lead stays idle. The session command `Retry` resumes it.
    Start { project: String, name: String, args: Value, options: SessionOptions } -> RunSummary;
    /// A script that repeats the session's delegations. Nothing is written.
    Draft { session: SessionId, name: String } -> String;
    /// Writes a new file in the project's `.claude` folder or the user's, and gives its path.
    Save { project: String, name: String, source: String, for_user: bool } -> String;
}
