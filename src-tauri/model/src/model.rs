//! One model on one provider, and the figures that apply to it.

use crate::{
    ModelError, Script, Variables,
    auth::Credential,
    catalogue::{self, Entry, maker, makers_id},
    endpoint::{Endpoint, Key, key_variables},
    naming::LONG_CONTEXT,
    presets::{ANTHROPIC, OPENAI, OPENROUTER},
    provider_state::ProviderState,
    shared::Shared,
};
use banyan_protocol::{
    Usage,
    setup::{ModelDetail, ModelFacts, ModelSettings, Price, ProviderKind, ProviderSettings},
};
use jiff::Timestamp;
use std::{fmt, sync::Arc};

const MILLION: u64 = 1_000_000;
/// Claude models with no more than this take a million tokens only as a beta.
const SHORT_CONTEXT: u64 = 200_000;
const FREE: Price = Price { input: 0.0, output: 0.0, cache_read: None, cache_write: None };

#[derive(Clone)]
pub struct Model(pub(crate) Arc<Resolved>);

pub(crate) struct Resolved {
    pub name: String,
    /// What the provider calls it.
    pub id: String,
    pub endpoint: Endpoint,
    pub state: Arc<ProviderState>,
    pub shared: Arc<Shared>,
    pub script: Option<Script>,
}

impl fmt::Debug for Model {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

/// Equal when their requests go to the same place in the same way.
impl PartialEq for Model {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name() && self.0.endpoint == other.0.endpoint
    }
}

impl Model {
    /// `provider/id`, which resolves to this model again.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The size that a history is kept within. Where longer prompts cost more, only `[1m]` or an entered size goes on.
    pub fn context_window(&self) -> Option<u64> {
        let listed = self.listed();
        let usual = match self.name().ends_with(LONG_CONTEXT) {
            true => {
                Some(listed.map(|listed| listed.context).filter(|tokens| *tokens > SHORT_CONTEXT).unwrap_or(MILLION))
            }
            false => listed.map(|listed| listed.context_at_base_price()),
        };
        self.entered().context_window.or(usual).into_iter().chain(self.0.state.served_context(self.id())).min()
    }

    pub fn is_priced(&self) -> bool {
        self.reports_cost() || self.price(0, None).is_some()
    }

    /// What one request costs at the regular price.
    pub fn regular_cost(&self, usage: Usage) -> Option<f64> {
        Some(catalogue::cost(self.price(usage.prompt(), None)?, usage))
    }

    /// What many requests cost, of which only the sum is known.
    pub fn base_cost(&self, usage: Usage) -> Option<f64> {
        Some(catalogue::cost(self.price(0, None)?, usage))
    }

    pub fn detail(&self) -> ModelDetail {
        let (endpoint, catalogue) = (&self.0.endpoint, self.0.shared.catalogue());
        let listed = catalogue.find(&endpoint.id, self.id());
        ModelDetail {
            model: self.name().into(),
            facts: ModelFacts { context_window: self.context_window(), price: self.price(0, None) },
            reports_cost: self.reports_cost(),
            // A gateway may serve anything under that id.
            retires: listed.filter(|_| endpoint.is_official()).and_then(|listed| listed.retires.clone()),
        }
    }

    /// The name of the model that the user chose for when this provider is unavailable.
    pub fn fallback(&self) -> Option<String> {
        self.0.shared.settings().providers.get(&self.0.endpoint.id)?.fallback.clone()
    }

    /// A plan's terms allow use in the background only with the user's express consent.
    pub fn may_work_in_background(&self) -> bool {
        let settings = self.0.shared.settings();
        self.0.endpoint.kind() != ProviderKind::Plan
            || settings.providers.get(&self.0.endpoint.id).is_some_and(|stored| stored.background)
    }

    /// Ends the waits of the requests to its provider that are to be tried again.
    pub fn try_now(&self) {
        self.0.state.end_waits();
    }

    /// The settings and variables under which another machine reaches this model with this key, and no other key.
    pub async fn forwarded(&self) -> Result<(ModelSettings, Variables), ModelError> {
        let endpoint = &self.0.endpoint;
        let names = key_variables(&endpoint.id, endpoint.preset);
        let key = match &endpoint.key {
            Key::Variable(name, key) => Some((name.clone(), key.clone())),
            Key::Issued(..) => {
                return Err(ModelError::other(format!(
                    "The credentials for {} stay on this machine. Stop forwarding keys to that host, and connect the \
                     provider there.",
                    endpoint.label()
                )));
            }
            _ => match self.0.shared.credentials.get(endpoint, None).await? {
                Credential::Key(key) => names.last().cloned().zip(Some(key)),
                _ => None,
            },
        };
        let fields = endpoint.preset.iter().flat_map(|preset| preset.fields).flat_map(|field| field.variables).copied();
        let others = fields.chain(endpoint.preset.and_then(|preset| preset.url_variable)).map(String::from);
        // An empty variable masks the other machine's.
        let variables = names.into_iter().chain(others).map(|name| (name, String::new())).chain(key).collect();
        let provider = ProviderSettings {
            wire: Some(endpoint.wire).filter(|_| endpoint.kind() != ProviderKind::Cloud),
            url: Some(endpoint.url.clone()),
            fields: endpoint.fields.iter().map(|field| (field.name.clone(), field.value.clone())).collect(),
            ..ProviderSettings::default()
        };
        let (providers, facts) =
            ([(endpoint.id.clone(), provider)].into(), [(self.name().into(), self.entered())].into());
        Ok((ModelSettings { providers, facts, ..ModelSettings::default() }, variables))
    }

    pub(crate) fn id(&self) -> &str {
        &self.0.id
    }

    /// The beta feature that its requests need.
    pub(crate) fn beta(&self) -> Option<&'static str> {
        let is_short = || self.listed().is_some_and(|listed| listed.context <= SHORT_CONTEXT);
        (self.name().ends_with(LONG_CONTEXT) && maker(self.id()) == Some(ANTHROPIC) && is_short())
            .then_some("context-1m-2025-08-07")
    }

    pub(crate) fn cost(&self, usage: Option<Usage>, reported: Option<f64>) -> Option<f64> {
        reported.filter(|_| self.reports_cost()).or_else(|| {
            let usage = usage?;
            Some(catalogue::cost(self.price(usage.prompt(), Some(Timestamp::now()))?, usage))
        })
    }

    pub(crate) fn reports_cost(&self) -> bool {
        self.0.endpoint.is(OPENROUTER)
    }

    fn price(&self, prompt_tokens: u64, at: Option<Timestamp>) -> Option<Price> {
        let is_free = self.0.script.is_some() || self.0.endpoint.kind() == ProviderKind::Plan;
        self.entered().price.or(is_free.then_some(FREE)).or_else(|| self.listed()?.price(prompt_tokens, at))
    }

    fn entered(&self) -> ModelFacts {
        self.0.shared.settings().facts.get(self.name()).copied().unwrap_or_default()
    }

    /// Open models cost, and hold, what their host decides. Closed ones have their maker's figures at any gateway.
    pub(crate) fn listed(&self) -> Option<Entry> {
        let (endpoint, maker) = (&self.0.endpoint, maker(self.id())?);
        let is_closed = matches!(maker, ANTHROPIC | OPENAI | "gemini") && endpoint.kind() != ProviderKind::Local;
        let catalogue = self.0.shared.catalogue();
        let at_maker = || catalogue.find(maker, makers_id(self.id())).filter(|_| is_closed);
        catalogue.find(&endpoint.id, self.id()).or_else(at_maker).cloned()
    }
}
