//! Agent definitions and their editor.

use crate::commands;

commands! {
    AgentsCommand -> AgentsReply, AgentsReplies;

    Count { project: String } -> u32;
}
