//! MCP servers, and searching the web.

use crate::commands;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(default)]
pub struct WebSettings {
    pub searxng_url: Option<String>,
}

commands! {
    ServersCommand -> ServersReply, ServersReplies;

    List { project: String } -> Vec<String>;
}
