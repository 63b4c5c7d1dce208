//! The tools that read, change and search files.

use banyan_agent::{Offer, Tool, Writes};
use banyan_permissions::offers;
use banyan_tools::{EDIT, GLOB, GREP, NOTEBOOK_EDIT, READ, WRITE};

pub(crate) fn tools() -> [Tool; 6] {
    let writer = |tool| Tool { writes: Writes::Yes, ..Tool::builtin(tool) };
    // A list or a rule that takes Edit away takes this tool too.
    let with_edit = |offer: &Offer, name: &str| {
        offer.lists(name)
            && offers("Edit", None, &offer.definition.disallowed_tools)
            && !offer.project.policy.hides_tool("Edit")
    };
    [
        Tool::builtin(READ),
        writer(WRITE),
        writer(EDIT),
        Tool { offered: with_edit, ..writer(NOTEBOOK_EDIT) },
        Tool::builtin(GLOB),
        Tool::builtin(GREP),
    ]
}
