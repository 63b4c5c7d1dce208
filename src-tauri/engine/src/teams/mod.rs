//! Teams: named teammates that idle between messages, and the board that they share.

mod board;
mod members;

pub(crate) use members::{admit, check_chatter, recipients};

use crate::{
    actions::{SessionTool, plain},
    session::State,
};
use banyan_catalog::Definition;
use banyan_protocol::{RunId, RunKind, RunSummary};

pub(crate) const TOOLS: &[SessionTool] = &[
    plain::<members::TeamCreate>("TeamCreate"),
    plain::<members::TeamDelete>("TeamDelete"),
    plain::<board::TaskCreate>("TaskCreate"),
    plain::<board::TaskUpdate>("TaskUpdate"),
    plain::<board::TaskGet>("TaskGet"),
    plain::<board::TaskList>("TaskList"),
];

/// What every teammate gets on top of its definition's tools.
pub(crate) const MEMBER_TOOLS: [&str; 5] = ["SendMessage", "TaskCreate", "TaskUpdate", "TaskGet", "TaskList"];

pub(crate) fn coordinator_definition() -> Definition {
    let tools = ["Agent", "TaskOutput", "TaskStop", "Read", "Grep", "Glob"].into_iter().chain(MEMBER_TOOLS);
    Definition {
        id: "coordinator".into(),
        prompt: include_str!("../prompts/coordinator.md").into(),
        tools: Some(tools.map(str::to_owned).collect()),
        ..Definition::default()
    }
}

pub(crate) fn as_teammate(definition: &Definition) -> Definition {
    let mut definition = definition.clone();
    definition.tools.get_or_insert_with(|| vec!["*".to_owned()]).extend(MEMBER_TOOLS.map(str::to_owned));
    definition
}

/// The run whose team and board this one uses: a teammate's lead, or else itself.
fn leader<'a>(state: &'a State, run: &RunId) -> &'a RunSummary {
    let run = state.run(run);
    match (&run.identity.parent, run.identity.kind) {
        (Some(parent), RunKind::Teammate | RunKind::Fork) => state.run(parent),
        _ => run,
    }
}

/// How the members of its team know a run.
pub(crate) fn name_of(run: &RunSummary) -> &str {
    match (&run.identity.name, run.identity.kind) {
        (_, RunKind::Lead) => "lead",
        (Some(name), _) => name,
        (None, _) => &run.identity.agent,
    }
}
