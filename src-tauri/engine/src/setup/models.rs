//! Providers and models in the settings.

use super::recent;
use crate::Engine;
use banyan_model::{Connection, Variables};
use banyan_protocol::setup::{ModelDetail, ModelSettings};

/// Claude Code's settings can hold keys and URLs, so the open project's view of the environment is the one that counts.
pub(super) fn variables(engine: &Engine) -> Variables {
    let newest = recent::list(engine.home()).into_iter().next().and_then(|recent| engine.project(recent.path).ok());
    newest.map_or_else(|| engine.options.variables.clone(), |project| project.variables.clone())
}

pub(super) fn details(engine: &Engine, variables: &Variables) -> Vec<ModelDetail> {
    let mut names: Vec<_> = engine.providers.choices(variables).into_iter().map(|choice| choice.model).collect();
    let others: Vec<_> = engine.settings().models.facts.keys().filter(|name| !names.contains(name)).cloned().collect();
    names.extend(others);
    names.iter().filter_map(|name| engine.providers.resolve(name, None, variables).ok()).map(|it| it.detail()).collect()
}

pub(super) fn add(settings: &mut ModelSettings, connection: Connection, make_default: bool) {
    if make_default {
        settings.default_model = Some(connection.model.clone());
    }
    connection.add_to(settings);
}

/// Entered prices stay, for when the provider is connected again.
pub(super) fn remove(settings: &mut ModelSettings, provider: &str) {
    let is_its = |model: &str| model.split_once('/').is_some_and(|(owner, _)| owner == provider);
    settings.providers.remove(provider);
    settings.default_model.take_if(|model| is_its(model));
    settings.tiers.retain(|_, model| !is_its(model));
}
