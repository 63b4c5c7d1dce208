//! What a tool call would touch, and the modes that judge it.

use serde::{Deserialize, Serialize};
use std::path::PathBuf;
use ts_rs::TS;

/// Ordered from the tightest to the loosest, and spelled as in Claude Code's settings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum Mode {
    Plan,
    DontAsk,
    #[default]
    #[serde(alias = "manual")]
    Default,
    AcceptEdits,
    /// Edits in the project, and commands in the sandbox, go ahead.
    Auto,
    BypassPermissions,
}

impl Mode {
    pub const ALL: [Self; 6] =
        [Self::Plan, Self::DontAsk, Self::Default, Self::AcceptEdits, Self::Auto, Self::BypassPermissions];

    pub fn name(self) -> &'static str {
        match self {
            Self::Plan => "plan",
            Self::DontAsk => "dontAsk",
            Self::Default => "default",
            Self::AcceptEdits => "acceptEdits",
            Self::Auto => "auto",
            Self::BypassPermissions => "bypassPermissions",
        }
    }
}

/// Paths are absolute, with symlinks not yet resolved.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Access {
    /// Touches only the session, like the todo list. Allowed in every mode unless a rule says otherwise.
    Session,
    /// A file, or a folder that is searched.
    Read {
        path: PathBuf,
    },
    Write {
        path: PathBuf,
    },
    Shell {
        command: String,
    },
    Fetch {
        url: String,
    },
    /// Reads from a service: a search, or a tool that its server marks as read-only.
    WebSearch,
    Agent {
        id: String,
    },
    /// Unknown effects, like those of a server's tool.
    Opaque,
}
