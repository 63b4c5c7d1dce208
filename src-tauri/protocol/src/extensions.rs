//! Skills, slash commands, mentions and scheduled prompts.

use crate::commands;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ExtensionEvent {
    InstructionsLoaded { paths: Vec<String> },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(default)]
pub struct ExtensionSettings {
    pub attribution: Option<bool>,
}

commands! {
    ExtensionsCommand -> ExtensionsReply, ExtensionsReplies;

    Commands { project: String } -> Vec<String>;
}
