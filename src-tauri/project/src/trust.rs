//! What a project's definitions, skills and repository ask for, and which of that is in force.

use crate::Project;
use banyan_catalog::{Catalog, Definition, MemoryScope, Scope, Skill};
use banyan_permissions::{Trust, decide_grants, describe_hooks, describe_server};
use banyan_protocol::{
    Failure, Settings,
    setup::{Grant, GrantKind},
};
use banyan_workspace::{Environment, git};
use serde_json::Value;
use std::{path::Path, slice::from_ref};

/// What the project's own definitions and skills would switch on.
pub(crate) fn grants_of(catalog: &Catalog, settings: &Settings) -> Vec<Grant> {
    let agents = catalog.agents().filter(|agent| agent.scope == Scope::Project);
    let skills = catalog.skills().iter().filter(|skill| skill.scope == Scope::Project);
    agents
        .flat_map(|agent| of_agent(catalog, settings, agent))
        .chain(skills.flat_map(|skill| of_skill(skill)))
        .collect()
}

fn of_skill(skill: &Skill) -> Vec<Grant> {
    let rules = skill.allowed_tools.iter().map(|rule| (GrantKind::AllowRule, describe_rule(skill, rule)));
    in_file(&skill.path, &skill.hooks, rules)
}

fn of_agent(catalog: &Catalog, settings: &Settings, agent: &Definition) -> Vec<Grant> {
    // A list also holds the names of servers that are configured elsewhere.
    let entries = agent.mcp_servers.iter().flat_map(|value| value.as_array().map_or(from_ref(value), Vec::as_slice));
    let servers = entries.filter_map(Value::as_object).flatten();
    let servers = servers.map(|(name, config)| (GrantKind::Server, describe_server(name, config)));
    let notes = describe_notes(catalog, agent).map(|text| (GrantKind::Directory, text));
    let host = agent.backend.as_deref().map(str::trim).filter(|name| settings.workers.hosts.contains_key(*name));
    let host = host.map(|host| (GrantKind::Host, format!("{host} (for {})", agent.id)));
    in_file(agent.path.as_deref().unwrap_or(Path::new("")), &agent.hooks, servers.chain(notes).chain(host))
}

fn in_file(file: &Path, hooks: &Option<Value>, others: impl Iterator<Item = (GrantKind, String)>) -> Vec<Grant> {
    let events = hooks.iter().filter_map(Value::as_object).flatten();
    let hooks = events.flat_map(|(event, groups)| describe_hooks(event, groups)).map(|text| (GrantKind::Hook, text));
    hooks.chain(others).map(|(kind, text)| Grant { kind, text, file: file.display().to_string() }).collect()
}

fn describe_rule(skill: &Skill, rule: &str) -> String {
    format!("{rule} (while /{} runs)", skill.name)
}

/// Only for notes that are kept outside the project.
fn describe_notes(catalog: &Catalog, agent: &Definition) -> Option<String> {
    let folder = catalog.memory_folder(agent).filter(|_| agent.memory == Some(MemoryScope::User))?;
    Some(format!("{} (for {})", folder.display(), agent.id))
}

/// The programs that the repository has git run. Git is not asked when any answer would be trusted. Blocking.
pub(crate) fn git_grants(folder: &Path, trust: &Trust, environment: &Environment) -> Vec<Grant> {
    if trust.covers_all() {
        return Vec::new();
    }
    let grant =
        |git::NamedProgram { file, text }| Grant { kind: GrantKind::Git, text, file: file.display().to_string() };
    git::programs(folder, environment).into_iter().map(grant).collect()
}

impl Project {
    fn admits(&self, scope: Scope, kind: GrantKind, text: &str) -> bool {
        scope != Scope::Project || self.claude.trust.admits(kind, text)
    }

    /// Of a definition or a skill.
    pub fn admitted_hooks(&self, scope: Scope, hooks: Option<&Value>) -> Option<Value> {
        match hooks? {
            Value::Object(events) if scope == Scope::Project && !events.is_empty() => {
                Some(self.claude.trust.admitted_hooks(events)).filter(|kept| !kept.is_empty()).map(Value::Object)
            }
            hooks => Some(hooks.clone()),
        }
    }

    pub fn admits_server(&self, agent: &Definition, name: &str, config: &Value) -> bool {
        self.claude.trust.covers(GrantKind::Server, &describe_server(name, config)) || agent.scope != Scope::Project
    }

    /// Its `mcpServers`, without the entries that wait.
    pub fn admitted_servers(&self, agent: &Definition) -> Option<Value> {
        let mut field = agent.mcp_servers.clone()?;
        let mut lists = vec![&mut field];
        while let Some(list) = lists.pop() {
            match list {
                Value::Array(items) => lists.extend(items),
                Value::Object(entries) => entries
                    .retain(|name, config| self.admits(agent.scope, GrantKind::Server, &describe_server(name, config))),
                _ => {}
            }
        }
        Some(field)
    }

    /// What the definition asks for and the user has not agreed to in this folder, whatever its scope.
    pub fn unagreed_grants(&self, settings: &Settings, agent: &Definition) -> Vec<Grant> {
        let mut grants = of_agent(&self.catalog, settings, agent);
        grants.retain(|grant| !self.claude.trust.covers(grant.kind, &grant.text));
        grants
    }

    /// Whether the agent may read and write its notes unasked.
    pub fn admits_notes(&self, agent: &Definition) -> bool {
        match describe_notes(&self.catalog, agent) {
            Some(text) => self.admits(agent.scope, GrantKind::Directory, &text),
            None => agent.scope != Scope::Project || self.claude.trusted,
        }
    }

    pub fn admits_rule(&self, skill: &Skill, rule: &str) -> bool {
        self.admits(skill.scope, GrantKind::AllowRule, &describe_rule(skill, rule))
    }

    /// A program that git would run and the user has not trusted, as the repository is now. Blocking.
    pub fn untrusted_git_program(&self) -> Option<Grant> {
        let mut grants = git_grants(&self.path, &self.claude.trust, &self.environment).into_iter();
        grants.find(|grant| !self.claude.trust.covers(grant.kind, &grant.text))
    }

    /// Whether git's configuration names other programs than when the project was loaded. Blocking.
    pub fn has_other_git_programs(&self) -> bool {
        !git_grants(&self.path, &self.claude.trust, &self.environment).iter().eq(self.known_git_grants())
    }

    pub(crate) fn known_git_grants(&self) -> impl Iterator<Item = &Grant> {
        self.claude.grants.iter().filter(|grant| grant.kind == GrantKind::Git)
    }

    /// Another machine takes a folder's trust whole or not at all.
    pub fn is_wholly_trusted(&self) -> bool {
        self.claude.trusted && self.claude.waiting.is_empty()
    }

    /// Puts in force what the user's own edit added to the definition in `file`. `self` is the project after the
    /// edit, and `earlier` the definition's file before it.
    pub fn accept_edit(&self, before: &Self, earlier: Option<&Path>, file: &Path) -> Result<(), Failure> {
        let is_from = |grant: &Grant, file: &Path| Path::new(&grant.file) == file;
        // What a hidden or broken file asks for was never listed, so it cannot be told from the user's part.
        let is_listed = |path| before.catalog.agents().any(|agent| agent.path.as_deref() == Some(path));
        if earlier.is_some_and(|path| !is_listed(path)) {
            return Ok(());
        }
        // The texts of these hold the agent's name, which the edit may have changed.
        let holds_name = |kind| matches!(kind, GrantKind::Directory | GrantKind::Host);
        let waited = |grant: &Grant| {
            let is_renamed = |old| holds_name(grant.kind) && earlier.is_some_and(|path| is_from(old, path));
            before
                .claude
                .waiting
                .iter()
                .any(|old| old.kind == grant.kind && (old.text == grant.text || is_renamed(old)))
        };
        let own: Vec<_> = self.claude.waiting.iter().filter(|it| is_from(it, file) && !waited(it)).cloned().collect();
        if !own.is_empty() {
            decide_grants(&self.folders, &self.claude.grants, &own, true)?;
        }
        Ok(())
    }
}
