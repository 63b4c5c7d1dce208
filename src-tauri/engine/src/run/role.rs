//! Turns a definition into what a run is sent and may do.

use crate::{Engine, actions, extensions, project::Project, servers, teams};
use banyan_catalog::{Definition, MemoryScope};
use banyan_model::{Model, ResolveError};
use banyan_permissions::{Policy, offers};
use banyan_protocol::{Failure, FailureCode, FrozenContext, Mode, Role, Settings};
use std::sync::Arc;

pub(super) const DEFAULT_MAX_TURNS: u32 = 200;
/// Beyond this many, an error that lists the agents gives the nearest ones instead.
const MAX_AGENTS_NAMED: usize = 60;

/// Everything besides its definition that shapes a role.
pub(crate) struct Casting<'a> {
    pub project: &'a Project,
    pub settings: &'a Settings,
    pub frozen: &'a FrozenContext,
    /// The lead's is 0.
    pub depth: u32,
    /// What its ancestors' definitions tighten the mode to.
    pub modes: &'a [Mode],
}

pub(crate) fn lead_definition() -> Definition {
    Definition { id: "lead".into(), prompt: include_str!("../prompts/lead.md").into(), ..Definition::default() }
}

impl Casting<'_> {
    pub fn role(&self, definition: &Definition) -> Role {
        let offered = |name: &str| self.offers(definition, name);
        let workspace_tools = banyan_tools::NAMES.iter().filter(|name| offered(name));
        let workspace_tools = workspace_tools.filter_map(|name| Some(banyan_tools::find(name)?.spec()));
        let mut tools: Vec<_> = workspace_tools.chain(actions::specs(offered)).collect();
        actions::hide_switched_off(&mut tools, &self.settings.features);

        let catalog = &self.project.catalog;
        let lead_prompt = if self.depth == 0 { extensions::lead_prompt(self) } else { String::new() };
        let keeps_notes = self.project.admits_notes(definition);
        let may_recall = keeps_notes || definition.memory != Some(MemoryScope::User);
        let sections = [
            definition.prompt.as_str(),
            if self.depth > 0 { include_str!("../prompts/subagent.md") } else { &lead_prompt },
            &catalog.preloaded_skills(definition),
            &catalog.memory(definition).filter(|_| may_recall).unwrap_or_default(),
            if definition.omit_claude_md { "" } else { &self.frozen.instructions },
            &self.frozen.skills,
            &self.frozen.environment,
        ];
        let sections: Vec<_> = sections.iter().map(|section| section.trim()).filter(|text| !text.is_empty()).collect();
        let usual_turns = if self.depth == 0 { u32::MAX } else { DEFAULT_MAX_TURNS };
        let own_servers = self.project.admitted_servers(definition);
        let mut role = Role {
            system: sections.join("\n\n"),
            tools,
            allowed: servers::allowed_with(definition.tools.as_deref(), own_servers.as_ref()),
            disallowed: definition.disallowed_tools.clone(),
            modes: self.modes.iter().copied().chain(definition.permission_mode).collect(),
            max_turns: definition.max_turns.unwrap_or(usual_turns),
            hooks: self.project.admitted_hooks(definition.scope, definition.hooks.as_ref()),
            servers: own_servers,
            memory: catalog
                .memory_folder(definition)
                .filter(|_| keeps_notes)
                .map(|folder| folder.display().to_string()),
        };
        let server_tools = servers::fixed_specs(self.project, &role);
        role.tools.extend(server_tools);
        role
    }

    fn offers(&self, definition: &Definition, name: &str) -> bool {
        let listed = offers(name, definition.tools.as_deref(), &definition.disallowed_tools);
        let named = listed && definition.tools.iter().flatten().any(|entry| entry.split('(').next() == Some(name));
        let is_lead = self.depth == 0;
        let fits = match name {
            "Agent" => self.depth < self.settings.limits.depth && (named || (is_lead && listed)),
            "FindAgents" => self.project.catalog.listing_is_shortened() && self.offers(definition, "Agent"),
            "Workflow" => {
                is_lead && listed && self.settings.features.background_tasks && self.offers(definition, "Agent")
            }
            // It goes by the model, which is chosen later.
            "apply_patch" => false,
            "NotebookEdit" => {
                listed && offers("Edit", None, &definition.disallowed_tools) && !self.project.policy.hides_tool("Edit")
            }
            "TaskApply" => listed && self.offers(definition, "Agent"),
            "SendMessage" => named || (listed && self.offers(definition, "Agent")),
            "TeamCreate" | "TeamDelete" => {
                is_lead && listed && self.settings.features.teams && self.offers(definition, "Agent")
            }
            _ if teams::MEMBER_TOOLS.contains(&name) => named || (listed && self.offers(definition, "TeamCreate")),
            "AskUserQuestion" => named || (is_lead && listed),
            // It changes the whole session's mode.
            "ExitPlanMode" => is_lead && listed,
            "TaskOutput" | "TaskStop" => listed && self.settings.features.background_tasks,
            _ if extensions::TOOLS.iter().any(|tool| tool.name == name) => listed && extensions::offers(self, name),
            _ => listed,
        };
        fits && !self.project.policy.hides_tool(name)
    }
}

pub(crate) fn is_read_only(role: &Role) -> bool {
    let shell_is_confined =
        role.modes.contains(&Mode::Plan) || ["Write", "Edit"].iter().all(|tool| !offers(tool, None, &role.disallowed));
    !servers::names_servers(role)
        && role.tools.iter().all(|tool| match tool.name.as_str() {
            "Read" | "Glob" | "Grep" | "WebFetch" | "WebSearch" => true,
            "Bash" => shell_is_confined,
            name => actions::changes_nothing(name),
        })
}

pub(crate) fn find_agent(project: &Project, policy: &Policy, name: &str) -> Result<Arc<Definition>, String> {
    if let Some(definition) = project.catalog.find(name) {
        return Ok(definition.clone());
    }
    let visible = |definition: &Definition| !policy.hides_agent(&definition.id);
    let known: Vec<_> =
        project.catalog.agents().filter(|agent| visible(agent)).map(|agent| agent.id.as_str()).collect();
    Err(if known.len() <= MAX_AGENTS_NAMED {
        format!("There is no agent {name:?}. The known agents are: {}.", known.join(", "))
    } else {
        format!(
            "There is no agent {name:?}. Of {} agents, these are nearest:\n{}",
            known.len(),
            project.catalog.search(name, visible)
        )
    })
}

/// `inherit` is the session's model, which a tier falls back to. Without one, `provider/id` is a run's own model.
pub(crate) fn resolve_model(
    engine: &Engine,
    project: &Project,
    name: &str,
    inherit: Option<&str>,
) -> Result<Model, Failure> {
    if let Some(scripted) = crate::setup::tour::model(engine, &project.path) {
        return Ok(scripted);
    }
    let resolved = if name.contains('/') && inherit.is_none_or(|session| session == name) {
        engine.providers.exact(name, &project.variables)
    } else {
        engine.providers.resolve(name, inherit, &project.variables)
    };
    resolved.map_err(|error| {
        let code = if matches!(error, ResolveError::NoProvider) { FailureCode::NoModel } else { FailureCode::Other };
        Failure { code, message: error.to_string() }
    })
}
