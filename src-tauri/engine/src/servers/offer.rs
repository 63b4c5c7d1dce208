//! Which servers a role reaches, and which tools it is sent for them.

use super::{
    CALL, PREFIX, SEARCH,
    call::McpCall,
    config, full_name,
    leaving::start_needs_approval,
    prefix,
    search::McpSearch,
    server::{Link, Server},
};
use crate::{
    project::Project,
    run::{Runner, is_read_only},
};
use banyan_permissions::{Policy, offers};
use banyan_protocol::{Level, Role, ToolSpec};
use banyan_tools::{clip, spec_of};
use futures_util::future::join_all;
use serde_json::Value;
use std::{
    slice::from_ref,
    sync::{Arc, atomic::Ordering},
    time::{Duration, Instant},
};
use tokio::time::timeout;

/// Providers take 128 tools at most, and each one is paid for in every request.
const MAX_DIRECT: usize = 64;
const MAX_NAME_LENGTH: usize = 64;
const MAX_SERVERS_NAMED: usize = 40;
pub(super) const DESCRIPTION_BYTES: usize = 2000;
/// How long an agent waits for a server that starts, and for one that has kept another agent waiting.
const START_TIMEOUTS: [Duration; 2] = [Duration::from_secs(15), Duration::from_millis(500)];

/// What a role may use, before any server is asked.
pub(super) struct Reach {
    role: Arc<Role>,
    policy: Policy,
    /// Its own come first, and hide shared ones of the same name.
    pub servers: Vec<Arc<Server>>,
}

impl Reach {
    pub fn of(runner: &Runner) -> Result<Self, String> {
        let project = runner.session.project().map_err(|failure| failure.message)?;
        let (role, roster) = (runner.ledger().role.clone(), runner.session.engine.servers.roster(&project));
        // A role's own entries are looked up rather than started, so that one whose trust was withdrawn stays down.
        let own = config::listed(role.servers.as_ref()).into_iter().filter_map(|(name, written)| {
            let written = written?;
            let named =
                || roster.members.iter().filter(|member| member.entry.agent.is_some() && member.entry.name == name);
            let edited = || named().find(|member| member.entry.agent.as_ref() == Some(&runner.identity.agent));
            named()
                .filter(|member| member.server.is_some())
                .find(|member| member.entry.written == *written)
                .or_else(edited)
        });
        let shared = roster.members.iter().filter(|member| member.entry.agent.is_none());
        let mut servers: Vec<Arc<Server>> = Vec::new();
        for server in own.chain(shared).flat_map(|member| &member.server) {
            if servers.iter().all(|other| prefix(&other.name) != prefix(&server.name)) {
                servers.push(server.clone());
            }
        }
        Ok(Self { role, policy: project.policy.clone(), servers })
    }

    pub fn permits(&self, tool: &str) -> bool {
        permits(&self.role, &self.policy, tool)
    }

    /// What the role names that none of the servers stands behind.
    fn missing(&self) -> Vec<String> {
        let is_served = |entry: &String| self.servers.iter().any(|server| mentions(from_ref(entry), &server.name));
        let mut missing: Vec<_> = named_entries(&self.role).filter(|entry| !is_served(entry)).collect();
        missing.retain(|entry| !entry.split("__").nth(1).is_some_and(|server| server.contains('*')));
        missing.sort();
        missing.dedup();
        missing
    }

    /// Leaves out the servers of which it can use no tool, so that they are not started for it.
    pub fn usable(&self) -> impl Iterator<Item = &Arc<Server>> {
        self.servers.iter().filter(|server| is_usable(&self.role, &self.policy, &server.name))
    }
}

fn permits(role: &Role, policy: &Policy, tool: &str) -> bool {
    offers(tool, role.allowed.as_deref(), &role.disallowed) && !policy.hides_tool(tool)
}

/// Only a pattern for the whole server matches this name.
fn any_tool(server: &str) -> String {
    format!("{}__*", prefix(server))
}

fn is_usable(role: &Role, policy: &Policy, server: &str) -> bool {
    let any = any_tool(server);
    let is_barred = !offers(&any, None, &role.disallowed) || policy.hides_tool(&any);
    permits(role, policy, &any) || (!is_barred && is_named(role, server))
}

/// What its definition says of servers, in `tools` and in `mcpServers`, spelled as rules.
fn named_entries(role: &Role) -> impl Iterator<Item = String> {
    let tools = role.allowed.iter().flatten().filter(|entry| entry.starts_with(PREFIX)).cloned();
    tools.chain(config::listed(role.servers.as_ref()).into_iter().map(|(server, _)| prefix(server)))
}

pub(crate) fn names_servers(role: &Role) -> bool {
    named_entries(role).next().is_some()
}

fn is_named(role: &Role, server: &str) -> bool {
    mentions(&named_entries(role).collect::<Vec<_>>(), server)
}

fn mentions(tools: &[String], server: &str) -> bool {
    let prefix = prefix(server);
    tools.iter().filter_map(|entry| entry.strip_prefix(&prefix)).any(|rest| rest.is_empty() || rest.starts_with("__"))
}

/// A definition's `tools`, and all tools of each server in its `mcpServers` that `tools` does not mention.
pub(crate) fn allowed_with(tools: Option<&[String]>, servers: Option<&Value>) -> Option<Vec<String>> {
    let tools = tools?;
    let added = config::listed(servers).into_iter().filter(|(server, _)| !mentions(tools, server));
    Some(tools.iter().cloned().chain(added.map(|(server, _)| prefix(server))).collect())
}

/// The search and call tools, for a role that may use servers which it does not name. It waits for none of them.
pub(crate) fn fixed_specs(project: &Project, role: &Role) -> Vec<ToolSpec> {
    // A server that somebody adds must not turn a read-only agent into one that can change things.
    if is_read_only(role) {
        return Vec::new();
    }
    let shared = config::shared(project, &mut Vec::new());
    let names = shared.iter().map(|entry| entry.name.as_str());
    fixed(
        names.filter(|name| is_usable(role, &project.policy, name) && !is_named(role, name)).collect(),
        &project.policy,
    )
}

fn fixed(mut servers: Vec<&str>, policy: &Policy) -> Vec<ToolSpec> {
    if servers.is_empty() || policy.hides_tool(CALL) {
        return Vec::new();
    }
    let more = if servers.len() > MAX_SERVERS_NAMED { " and more" } else { "" };
    servers.truncate(MAX_SERVERS_NAMED);
    let mut search = spec_of::<McpSearch>(SEARCH);
    search.description += &format!("\nServers: {}{more}.", servers.join(", "));
    vec![search, spec_of::<McpCall>(CALL)]
}

/// The tools that a role's definition names. Asked once, before the run's first request, and then journalled.
pub(crate) async fn named_specs(runner: &Runner) -> Vec<ToolSpec> {
    let role = runner.ledger().role.clone();
    if !names_servers(&role) {
        return Vec::new();
    }
    let Ok(reach) = Reach::of(runner) else { return Vec::new() };
    let missing = reach.missing();
    if !missing.is_empty() {
        runner.notice(Level::Warning, format!("No trusted server is configured for {}.", missing.join(", "))).await;
    }
    let named = reach.usable().filter(|server| is_named(&role, &server.name));
    // Only a call can be asked about, so these wait for a search.
    let (waiting, named): (Vec<_>, Vec<_>) = named.partition(|server| start_needs_approval(runner, server).is_some());
    let mut specs = Vec::<ToolSpec>::new();
    let mut indirect: Vec<_> = waiting.iter().map(|server| server.name.as_str()).collect();
    for (server, link) in named.iter().zip(join_all(named.iter().map(|server| soon(server))).await) {
        let tools = match link {
            Ok(link) => link.tools(),
            Err(cause) => {
                runner.notice(Level::Warning, unavailable(server, &cause)).await;
                indirect.push(server.name.as_str());
                continue;
            }
        };
        let tools = tools.iter().map(|tool| (full_name(&server.name, &tool.name), tool));
        let tools: Vec<_> = tools.filter(|(name, _)| reach.permits(name)).collect();
        let has_room = specs.len() + tools.len() <= MAX_DIRECT;
        for (name, tool) in tools {
            if has_room
                && name.is_ascii()
                && name.len() <= MAX_NAME_LENGTH
                && specs.iter().all(|spec| spec.name != name)
            {
                let description = clip(&tool.description, DESCRIPTION_BYTES).into();
                specs.push(ToolSpec { name, description, schema: tool.schema.clone() });
            } else if !indirect.contains(&server.name.as_str()) {
                indirect.push(&server.name);
            }
        }
    }
    if role.tools.iter().all(|tool| tool.name != CALL) {
        specs.extend(fixed(indirect, &reach.policy));
    }
    specs
}

/// Like [`Server::link`], but a slow server goes on starting without holding the agent up.
pub(super) async fn soon(server: &Arc<Server>) -> Result<Arc<Link>, String> {
    let patience = START_TIMEOUTS[usize::from(server.is_late.load(Ordering::Relaxed))];
    let began = Instant::now();
    let outcome = timeout(patience, server.link()).await.unwrap_or_else(|_| Err("It is still starting.".into()));
    if outcome.is_err() && began.elapsed() > START_TIMEOUTS[1] {
        server.is_late.store(true, Ordering::Relaxed);
    }
    outcome
}

pub(super) fn unavailable(server: &Server, cause: &str) -> String {
    format!("The server {} is not available. {cause}", server.name)
}
