//! MCP servers, and searching the web.

use crate::commands;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(default)]
pub struct WebSettings {
    /// Use the model provider's own search where it has one.
    pub provider_search: bool,
    pub searxng_url: Option<String>,
    /// A gateway that stands in for Brave's API.
    pub brave_url: Option<String>,
    /// Names that look public but may lead into the user's own network.
    pub private_hosts: Vec<String>,
}

impl Default for WebSettings {
    fn default() -> Self {
        Self { provider_search: true, searxng_url: None, brave_url: None, private_hosts: Vec::new() }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct ServerInfo {
    pub name: String,
    /// The agent whose definition holds it. No other agent can use it.
    pub agent: Option<String>,
    pub file: String,
    /// Its command or URL, with variables left as they were written.
    pub target: String,
    pub state: ServerState,
    /// Why it does not run, and what in its entry has no effect.
    pub problems: Vec<String>,
    pub tools: Vec<ServerTool>,
    /// The end of its error stream, with Banyan's notes in between.
    pub log: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum ServerState {
    /// Nothing has needed it yet.
    Idle,
    Starting,
    Ready,
    Failed,
    /// It waits for the folder to be trusted.
    Untrusted,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct ServerTool {
    /// As rules, hooks and definitions name it.
    pub name: String,
    pub description: String,
    pub only_reads: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum SearchService {
    Searxng,
    Brave,
}

commands! {
    Servers(ServersCommand) -> ServersReply, ServersReplies;

    /// Starts nothing.
    List { project: String } -> Vec<ServerInfo>;
    /// Starts the servers that all agents share, without waiting for them.
    StartAll { project: String } -> ();
    /// Starts one, after ending it if it runs.
    Restart { project: String, name: String, agent: Option<String> } -> ();
    /// What WebSearch uses when the provider does not search.
    SearchService { project: String } -> Option<SearchService>;
}
