//! The files that call an agent by its name.

use super::entries::{by_key, key_of};
use crate::executors::workflow::library;
use banyan_catalog::Entry;
use banyan_project::Project;
use banyan_protocol::Failure;
use serde_json::Value;
use std::{collections::BTreeSet, sync::Arc};

/// Workflows, skills, other definitions, permission rules and hooks.
pub(super) async fn files(project: Arc<Project>, key: &str) -> Result<Vec<String>, Failure> {
    let entry = by_key(&project, key)?;
    let names = [entry.name(), entry.origin.stem()].map(|name| name.to_lowercase());
    let is_name = |word: &str| names.contains(&word.trim().to_lowercase());
    let in_rule = |rule: &String| {
        let agents = ["Agent(", "Task("].iter().find_map(|tool| rule.strip_prefix(tool)?.strip_suffix(')'));
        agents.is_some_and(|agents| agents.split(',').any(is_name))
    };
    let in_hooks = |hooks: &Value| {
        let mut groups = ["SubagentStart", "SubagentStop"].iter().filter_map(|event| hooks[event].as_array()).flatten();
        groups.any(|group| group["matcher"].as_str().is_some_and(|matcher| matcher.split(['|', ',']).any(is_name)))
    };
    let in_definition = |other: &&Entry| {
        let mut definition = other.definition.iter();
        definition.any(|agent| agent.tools.iter().flatten().chain(&agent.disallowed_tools).any(in_rule))
    };

    let (catalog, claude) = (&project.catalog, &project.claude);
    let mut files = BTreeSet::new();
    // A script may hand the name on in a variable, so any string that is the name counts.
    let workflows = library::list(project.clone()).await.into_iter();
    files.extend(workflows.filter(|it| it.source.split(['"', '\'', '`']).any(is_name)).filter_map(|it| it.path));
    let skills = catalog.skills().iter().filter(|skill| {
        skill.agent.as_deref().is_some_and(is_name)
            || skill.allowed_tools.iter().chain(&skill.disallowed_tools).any(in_rule)
    });
    files.extend(skills.map(|skill| key_of(&skill.path)));
    files.extend(catalog.entries().iter().filter(in_definition).map(|other| key_of(&other.origin.path)));
    files.extend(claude.rules.iter().filter(|rule| in_rule(&rule.text)).map(|rule| rule.file.clone()));
    files.extend(claude.hooks.iter().filter(|(_, hooks)| in_hooks(hooks)).map(|(file, _)| key_of(file)));
    Ok(files.into_iter().collect())
}
