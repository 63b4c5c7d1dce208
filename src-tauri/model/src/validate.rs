//! What makes model settings unusable.

use crate::{
    is_name_character,
    presets::{Preset, TIERS},
};
use banyan_protocol::setup::{ModelSettings, ProviderSettings};
use banyan_workspace::http::proxy_url;
use reqwest::Url;

/// The first problem, in words that name the setting.
pub fn validate(settings: &ModelSettings) -> Result<(), String> {
    if let Some(tier) = settings.tiers.keys().find(|tier| !TIERS.contains(&tier.as_str())) {
        return Err(format!("`{tier}` is not a tier. The tiers are {}.", TIERS.join(", ")));
    }
    if let Some((tier, _)) = settings.tiers.iter().find(|(_, model)| !model.contains('/')) {
        return Err(format!("The model for the {tier} tier must be given as provider/id."));
    }
    settings.providers.iter().try_for_each(|(id, stored)| provider(id, stored, Preset::of(id, settings)))?;
    for (model, facts) in &settings.facts {
        let rates = facts.price.iter().flat_map(|it| [Some(it.input), Some(it.output), it.cache_read, it.cache_write]);
        if rates.flatten().any(|rate| rate < 0.0) {
            return Err(format!("A price of {model} is below 0."));
        }
        if facts.context_window == Some(0) {
            return Err(format!("The context size of {model} must be above 0."));
        }
    }
    match settings.proxy.as_deref().map(proxy_url) {
        Some(Err(error)) => Err(error.to_string()),
        Some(Ok(url)) if has_credentials(&url) => {
            Err("Settings hold no passwords. Give a proxy that needs one in HTTPS_PROXY.".into())
        }
        _ => Ok(()),
    }
}

fn provider(id: &str, stored: &ProviderSettings, preset: Option<&Preset>) -> Result<(), String> {
    if id.is_empty() || !id.chars().all(is_name_character) {
        return Err(format!("A provider's name takes letters, digits, - and _, so `{id}` will not do."));
    }
    if stored.max_requests == Some(0) {
        return Err(format!("The request cap of {id} must be at least 1."));
    }
    if stored.fallback.as_ref().is_some_and(|model| !model.contains('/')) {
        return Err(format!("The fallback of {id} must be given as provider/id."));
    }
    let known: Vec<_> = preset.iter().flat_map(|preset| preset.fields).map(|field| field.name).collect();
    if let Some(name) = stored.fields.keys().find(|name| !known.contains(&name.as_str())) {
        let known = if known.is_empty() { "none".into() } else { known.join(", ") };
        return Err(format!("The provider {id} has no field `{name}`. It has {known}."));
    }
    let Some(url) = &stored.url else {
        return preset.map(drop).ok_or_else(|| format!("The provider {id} needs a `url`."));
    };
    match Url::parse(url) {
        Ok(url) if has_credentials(&url) => Err(format!("The URL of {id} holds a password. Enter it as the key.")),
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(()),
        _ => Err(format!("The URL of {id} must start with http:// or https://.")),
    }
}

fn has_credentials(url: &Url) -> bool {
    !url.username().is_empty() || url.password().is_some()
}
