//! From what users call a model (a tier, an id or `provider/id`) to a provider and an id.

use crate::{
    Variables,
    catalogue::maker,
    endpoint::Endpoint,
    is_name_character,
    presets::{ANTHROPIC, PRESETS, Preset, TIERS},
    variable,
};
use banyan_protocol::{
    Failure, FailureCode,
    setup::{ModelSettings, ProviderKind},
    texts,
};

pub(crate) const LONG_CONTEXT: &str = "[1m]";
/// Stands in for the session's model where a tier must resolve on Claude Code's provider.
const ANY_CLAUDE_MODEL: &str = "claude-sonnet-5-6";
/// Claude Code's variables that hold a model's id as a gateway spells it.
const MODEL_VARIABLES: [&str; 2] = ["ANTHROPIC_MODEL", "CLAUDE_CODE_SUBAGENT_MODEL"];

type Resolution = Result<(Endpoint, String), Failure>;

pub(crate) struct Resolver<'a> {
    pub settings: &'a ModelSettings,
    pub variables: &'a Variables,
}

impl Resolver<'_> {
    pub fn endpoints(&self) -> impl Iterator<Item = Endpoint> {
        let own = self
            .settings
            .providers
            .keys()
            .map(String::as_str)
            .filter(|id| PRESETS.iter().all(|preset| preset.id != *id));
        PRESETS.iter().map(|preset| preset.id).chain(own).filter_map(|id| self.endpoint(id))
    }

    pub fn stored_models(&self, provider: &str) -> &[String] {
        self.settings.providers.get(provider).map_or(&[], |stored| &stored.models)
    }

    pub fn full_name(&self, name: &str, inherit: Option<&str>) -> Option<String> {
        self.resolve(name, inherit).ok().map(|(endpoint, id)| format!("{}/{id}", endpoint.id))
    }

    pub fn default_model(&self, claude_setting: Option<&str>) -> Option<String> {
        // Claude Code's choices describe its provider, and say nothing about any other.
        let has_claude = self.connected(self.claude_provider()).is_some();
        let of_claude = |name: Option<&str>| {
            name.filter(|name| !inherits(name) && (has_claude || self.split(name).is_some()))
                .and_then(|name| self.claude_name(name).ok())
                .map(|(endpoint, id)| format!("{}/{id}", endpoint.id))
        };
        // A default whose provider is out of reach fails when it is used, rather than give way to another provider.
        let of_banyan = |name: &str| self.full_name(name, None).or_else(|| provider_of(name).map(|_| name.into()));
        of_claude(variable(self.variables, "ANTHROPIC_MODEL"))
            .or_else(|| of_banyan(self.settings.default_model.as_deref().filter(|name| !inherits(name))?))
            .or_else(|| of_claude(claude_setting))
            .or_else(|| of_claude(variable(self.variables, "ANTHROPIC_DEFAULT_MODEL")))
            .or_else(|| self.full_name("sonnet", None))
    }

    pub fn is_known(&self, name: &str) -> bool {
        let name = name.trim();
        inherits(name)
            || tier(name).is_some()
            || maker(name).is_some()
            || self.split(name).is_some()
            || self.settings.providers.values().any(|stored| stored.models.iter().any(|id| id == name))
    }

    pub fn resolve(&self, name: &str, inherit: Option<&str>) -> Resolution {
        let name = name.trim();
        if inherits(name) {
            let inherited = inherit.map(String::from).or_else(|| self.default_model(None));
            return self.exact(&inherited.ok_or_else(no_provider)?);
        }
        // A session whose provider is gone must not drift to whichever other one is connected.
        if let Some(session) = inherit.filter(|_| self.split(name).is_none()) {
            self.exact(session)?;
        }
        self.tier_or_id(name, inherit)
    }

    /// `name` is known to be `provider/id`, so it means that provider or none.
    pub fn exact(&self, name: &str) -> Resolution {
        let provider = name.split('/').next().unwrap_or(name);
        self.qualified(name).unwrap_or_else(|| Err(texts::disconnected(provider).into()))
    }

    fn tier_or_id(&self, name: &str, inherit: Option<&str>) -> Resolution {
        let Some(tier) = tier(name) else { return self.id(name, inherit) };
        let (endpoint, id) = self.tier(tier, inherit)?;
        let is_long = name.ends_with(LONG_CONTEXT) && id.starts_with("claude-") && !id.ends_with(LONG_CONTEXT);
        Ok((endpoint, if is_long { id + LONG_CONTEXT } else { id }))
    }

    fn tier(&self, tier: &str, inherit: Option<&str>) -> Resolution {
        if let Some(name) = self.settings.tiers.get(tier) {
            return self.exact(name);
        }
        let session = inherit.or(self.settings.default_model.as_deref()).and_then(|name| self.qualified(name)?.ok());
        let (endpoint, session_id) = match session {
            Some((endpoint, id)) => (endpoint, Some(id)),
            None => (self.first_connected()?, None),
        };
        let named = variable(self.variables, &format!("ANTHROPIC_DEFAULT_{}_MODEL", tier.to_uppercase()))
            .or_else(|| variable(self.variables, "ANTHROPIC_SMALL_FAST_MODEL").filter(|_| tier == "haiku"));
        if let Some(name) = named.filter(|name| endpoint.id == self.claude_provider() || self.split(name).is_some()) {
            return self.qualified(name).unwrap_or(Ok((endpoint, name.into())));
        }
        // A server that only imitates the maker's API has the maker's models only if the session uses one.
        let has_usual_models = endpoint.is_official()
            || session_id.as_ref().is_none_or(|id| endpoint.serves_claude() && maker(id) == Some(ANTHROPIC));
        let usual = endpoint.preset.filter(|_| has_usual_models).and_then(|preset| preset.model_for(tier));
        match usual.map(String::from).or(session_id).or_else(|| self.stored_models(&endpoint.id).first().cloned()) {
            Some(id) => Ok((endpoint, id)),
            None => Err(no_such_model(&endpoint, tier)),
        }
    }

    fn id(&self, name: &str, inherit: Option<&str>) -> Resolution {
        if let Some(resolution) = self.qualified(name) {
            return resolution;
        }
        let lists_it = self.settings.providers.iter().find(|(_, stored)| stored.models.iter().any(|id| id == name));
        // What stands before a slash is taken for a provider, unless the user has set the whole name up as an id.
        if let Some(provider) = provider_of(name)
            && MODEL_VARIABLES.iter().all(|it| variable(self.variables, it) != Some(name))
        {
            let owner = lists_it.and_then(|(owner, _)| self.connected(owner));
            return Ok((owner.ok_or_else(|| texts::unknown_provider(provider, name))?, name.into()));
        }
        let made_by = maker(name).map(|maker| if maker == ANTHROPIC { self.claude_provider() } else { maker });
        let owners = lists_it.map(|(provider, _)| provider.as_str()).into_iter().chain(made_by);
        let session = inherit.and_then(|name| self.qualified(name)?.ok());
        let shares_maker = session.as_ref().is_some_and(|(endpoint, id)| {
            // On a cloud, a Claude model may go by an ARN or a deployment's name.
            let is_claude_cloud = endpoint.kind() == ProviderKind::Cloud && endpoint.serves_claude();
            made_by.is_some() && maker(name) == if is_claude_cloud { Some(ANTHROPIC) } else { maker(id) }
        });
        let owner = owners.filter(|_| !shares_maker).find_map(|provider| self.connected(provider));
        // A definition written for Claude Code may name a Claude model that this user has no way to reach.
        let fallback_tier = TIERS.into_iter().find(|tier| name.starts_with("claude-") && name.contains(tier));
        let endpoint = match (owner, session, fallback_tier) {
            (Some(owner), ..) => owner,
            (None, Some(_), Some(tier)) if !shares_maker => return self.tier(tier, inherit),
            (None, Some((endpoint, _)), _) => endpoint,
            (None, None, _) => self.default_provider()?,
        };
        Ok((endpoint, name.into()))
    }

    /// A name from Claude Code's settings or variables, where a bare id or tier is one of Claude Code's provider.
    fn claude_name(&self, name: &str) -> Resolution {
        let provider = self.claude_provider();
        match self.connected(provider).filter(|_| tier(name).is_none() && self.split(name).is_none()) {
            Some(endpoint) => Ok((endpoint, name.into())),
            None => self.tier_or_id(name, Some(&format!("{provider}/{ANY_CLAUDE_MODEL}"))),
        }
    }

    /// Anthropic, unless one of Claude Code's variables chooses a cloud.
    fn claude_provider(&self) -> &'static str {
        let is_chosen =
            |preset: &&Preset| preset.switch.is_some() && self.endpoint(preset.id).is_some_and(|it| it.is_switched_on);
        PRESETS.iter().find(is_chosen).map_or(ANTHROPIC, |preset| preset.id)
    }

    /// `None` unless `name` starts with a provider. Ids such as `Qwen/Qwen3-8B` have a slash of their own.
    fn qualified(&self, name: &str) -> Option<Resolution> {
        let (endpoint, id) = self.split(name)?;
        Some(match endpoint.preset {
            _ if self.settings.providers.get(&endpoint.id).is_some_and(|stored| stored.disconnected) => {
                Err(texts::disconnected(endpoint.label()).into())
            }
            Some(preset) if preset.kind != ProviderKind::Local && !endpoint.connected => {
                let remedy = match (preset.switch, preset.key_variables.last(), preset.url_variable) {
                    (Some(name), ..) => format!("Set CLAUDE_CODE_USE_{name}=1"),
                    (_, Some(key), Some(url)) if preset.kind == ProviderKind::Cloud => format!("Set {url} and {key}"),
                    (_, Some(key), _) => format!("Set {key}"),
                    _ => "Run `banyan models login`".into(),
                };
                Err(Failure::new(format!(
                    "{} is not connected. {remedy}, or connect it in Banyan's settings.",
                    preset.label
                )))
            }
            _ if id.is_empty() => Err(no_such_model(&endpoint, name)),
            _ => Ok((endpoint, id.into())),
        })
    }

    fn split<'n>(&self, name: &'n str) -> Option<(Endpoint, &'n str)> {
        let (provider, id) = name.split_once('/')?;
        Some((self.endpoint(provider)?, id))
    }

    fn default_provider(&self) -> Result<Endpoint, Failure> {
        let chosen = self.settings.default_model.as_deref().and_then(|name| self.qualified(name)?.ok());
        chosen.map_or_else(|| self.first_connected(), |(endpoint, _)| Ok(endpoint))
    }

    fn first_connected(&self) -> Result<Endpoint, Failure> {
        match self.claude_provider() {
            ANTHROPIC => self.endpoints().find(|endpoint| endpoint.connected).ok_or_else(no_provider),
            cloud => self.connected(cloud).ok_or_else(|| texts::disconnected(cloud).into()),
        }
    }

    fn connected(&self, provider: &str) -> Option<Endpoint> {
        self.endpoint(provider).filter(|endpoint| endpoint.connected)
    }

    fn endpoint(&self, provider: &str) -> Option<Endpoint> {
        Endpoint::find(provider, self.settings, self.variables)
    }
}

fn no_provider() -> Failure {
    let message = "No model is connected. Set ANTHROPIC_API_KEY or OPENAI_API_KEY, or connect one in Banyan's window.";
    Failure { code: FailureCode::NoModel, ..Failure::new(message) }
}

fn no_such_model(endpoint: &Endpoint, name: &str) -> Failure {
    Failure::new(format!("{} has no model for `{name}`. Name one as provider/id.", endpoint.label()))
}

/// What stands before the first slash, if a provider could have that name. The start of an ARN could not be one.
fn provider_of(name: &str) -> Option<&str> {
    Some(name.split_once('/')?.0).filter(|provider| !provider.is_empty() && provider.chars().all(is_name_character))
}

fn inherits(name: &str) -> bool {
    name.trim().is_empty() || name.trim().eq_ignore_ascii_case("inherit")
}

/// Also reads Claude Code's other aliases.
fn tier(name: &str) -> Option<&'static str> {
    match name.trim_end_matches(LONG_CONTEXT).to_ascii_lowercase().as_str() {
        "default" | "opusplan" => Some("sonnet"),
        "best" => Some("opus"),
        name => TIERS.into_iter().find(|tier| *tier == name),
    }
}
