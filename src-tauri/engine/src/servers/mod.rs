//! MCP servers, shared by all runs of a project, and the settings behind the web tools.

mod call;
mod config;
mod leaving;
mod log;
mod offer;
mod search;
mod server;
mod web;

pub(crate) use call::unwrap;
pub(crate) use leaving::reason_to_ask;
pub(crate) use offer::{allowed_with, fixed_specs, named_specs, names_servers};
pub(crate) use web::drop_idle_search;

use crate::{Engine, blocking, project::Project, run::Runner};
use banyan_protocol::{
    Failure, ToolCall, Update,
    servers::{ServerInfo, ServerState, ServerTool, ServersCommand, ServersReply},
};
use banyan_tools::{Call, clip};
use config::Entry;
use parking_lot::Mutex;
use server::{Server, State};
use std::{collections::HashMap, path::PathBuf, sync::Arc};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

const SEARCH: &str = "McpSearch";
const CALL: &str = "McpCall";
const PREFIX: &str = "mcp__";

#[derive(Default)]
pub(crate) struct Servers {
    projects: Mutex<HashMap<PathBuf, Arc<Roster>>>,
    tasks: TaskTracker,
    closing: CancellationToken,
}

/// A project's servers as its files name them now.
#[derive(Default)]
struct Roster {
    members: Vec<Member>,
    problems: Vec<String>,
}

struct Member {
    entry: Entry,
    warnings: Vec<String>,
    /// `None` until the folder is trusted.
    server: Option<Arc<Server>>,
}

impl Roster {
    fn servers(&self) -> impl Iterator<Item = &Arc<Server>> {
        self.members.iter().flat_map(|member| &member.server)
    }
}

impl Servers {
    /// Follows a project's files: starts nothing, and ends the servers whose entry changed or went. Blocking.
    pub fn configure(&self, engine: &Engine, project: &Project) {
        let (before, mut roster) = (self.roster(project), Roster::default());
        let shared = config::shared(project, &mut roster.problems);
        let of_agents = project.catalog.agents().flat_map(|definition| config::of_definition(project, definition));
        for entry in shared.into_iter().chain(config::awaiting_trust(project)).chain(of_agents) {
            if !entry.trusted {
                roster.members.push(Member { entry, warnings: Vec::new(), server: None });
                continue;
            }
            let config = entry.config(project, engine.providers.proxies(&project.variables));
            let is_same = |server: &&Arc<Server>| {
                server.name == entry.name && server.launch == config.launch && server.bounds == config.bounds
            };
            let server = before.servers().chain(roster.servers()).find(is_same).cloned().unwrap_or_else(|| {
                // A failure shows when a program starts there.
                let _ = std::fs::create_dir_all(config::neutral_folder(project));
                Arc::new(Server::new(
                    entry.name.clone(),
                    &config,
                    project.environment.clone(),
                    engine.feed.clone(),
                    self.tasks.clone(),
                    self.closing.child_token(),
                ))
            });
            roster.members.push(Member { entry, warnings: config.warnings, server: Some(server) });
        }
        let is_gone = |old: &&Arc<Server>| !roster.servers().any(|server| Arc::ptr_eq(server, old));
        before.servers().filter(is_gone).for_each(|server| server.stop.cancel());
        let has_servers = !before.members.is_empty() || !roster.members.is_empty();
        self.projects.lock().insert(project.path.clone(), Arc::new(roster));
        if has_servers {
            engine.feed.publish([Update::ServersChanged]);
        }
    }

    /// What is wrong with the entries, each naming its file.
    pub fn problems(&self, project: &Project) -> Vec<String> {
        let roster = self.roster(project);
        let of_members = roster.members.iter().flat_map(|Member { entry, warnings, server }| {
            let error = server.iter().filter_map(|server| server.launch.as_ref().err());
            error.chain(warnings).map(|problem| format!("{}: server {}: {problem}", entry.file.display(), entry.name))
        });
        roster.problems.iter().cloned().chain(of_members).collect()
    }

    pub async fn shutdown(&self) {
        self.closing.cancel();
        self.tasks.close();
        self.tasks.wait().await;
    }

    fn roster(&self, project: &Project) -> Arc<Roster> {
        self.projects.lock().get(&project.path).cloned().unwrap_or_default()
    }
}

impl Member {
    fn info(&self) -> ServerInfo {
        let Self { entry, warnings, server } = self;
        let (mut problems, mut tools) = (warnings.clone(), Vec::new());
        let state = match server.as_ref().map(|server| server.state()) {
            None => ServerState::Untrusted,
            Some(State::Idle) => ServerState::Idle,
            Some(State::Starting) => ServerState::Starting,
            Some(State::Failed(cause)) => {
                problems.insert(0, cause.lines().next().unwrap_or_default().into());
                ServerState::Failed
            }
            Some(State::Ready(link)) => {
                tools.extend(link.tools().iter().map(|tool| ServerTool {
                    name: full_name(&entry.name, &tool.name),
                    description: clip(&tool.description, 400).into(),
                    only_reads: tool.only_reads,
                }));
                ServerState::Ready
            }
        };
        ServerInfo {
            name: entry.name.clone(),
            agent: entry.agent.clone(),
            file: entry.file.display().to_string(),
            target: entry.target(),
            log: server.as_ref().map(|server| server.log.read()).unwrap_or_default(),
            state,
            problems,
            tools,
        }
    }
}

/// How rules and definitions name all of a server's tools.
fn prefix(server: &str) -> String {
    format!("{PREFIX}{}", portable(server))
}

fn full_name(server: &str, tool: &str) -> String {
    format!("{}__{}", prefix(server), portable(tool))
}

/// Keeps the characters that providers accept in a tool's name, and letters of other scripts to tell names apart.
fn portable(name: &str) -> String {
    name.replace(|letter: char| !letter.is_alphanumeric() && letter != '-', "_")
}

/// `None` leaves the call to the built-in tools. No I/O.
pub(crate) fn prepare(runner: &Runner, call: &ToolCall) -> Option<Result<Box<dyn Call>, String>> {
    Some(match call.name.as_str() {
        "WebFetch" => web::fetch(runner, &call.input),
        "WebSearch" => web::search(runner, &call.input),
        SEARCH => search::prepare(runner, &call.input),
        // A well-formed one was unwrapped before it came here.
        CALL => Err(call::malformed()),
        name if name.starts_with(PREFIX) => call::prepare(runner, call),
        _ => return None,
    })
}

/// A tool that comes with others, so that a role's list need not name it.
pub(crate) fn is_implied(tool: &str) -> bool {
    tool == SEARCH
}

pub(crate) async fn execute(engine: &Engine, command: ServersCommand) -> Result<ServersReply, Failure> {
    let (ServersCommand::List { project }
    | ServersCommand::StartAll { project }
    | ServersCommand::Restart { project, .. }
    | ServersCommand::SearchService { project }) = &command;
    let (loader, path) = (engine.clone(), project.clone());
    let project = blocking(move || loader.project(path)).await?;
    let roster = engine.servers.roster(&project);
    let mut members = roster.members.iter();
    Ok(match command {
        ServersCommand::List { .. } => ServersReply::List(members.map(Member::info).collect()),
        ServersCommand::StartAll { .. } => {
            members
                .filter(|member| member.entry.agent.is_none())
                .flat_map(|member| &member.server)
                .for_each(Server::start);
            ServersReply::StartAll(())
        }
        ServersCommand::Restart { name, agent, .. } => {
            let member = members.find(|member| member.entry.name == name && member.entry.agent == agent);
            let member = member.ok_or_else(|| Failure::new(format!("There is no server {name:?}.")))?;
            member
                .server
                .as_ref()
                .ok_or_else(|| Failure::new("This server waits for the folder to be trusted."))?
                .restart();
            ServersReply::Restart(())
        }
        ServersCommand::SearchService { .. } => ServersReply::SearchService(web::service(engine, &project)),
    })
}
