//! The providers of one process, and the models on them.

use crate::{
    ModelError, Proxies, ResolveError, Script, Variables,
    endpoint::{Endpoint, Key, key_variables},
    keychain::Keychain,
    lane::Lane,
    naming::{LONG_CONTEXT, Naming},
    presets::{CUSTOM_HEADERS, OPENROUTER, PRESETS, TIERS},
    prices::{self, Listed},
};
use banyan_protocol::{
    Usage,
    setup::{ModelChoice, ModelDetail, ModelFacts, ModelSettings, Price, ProviderInfo, ProviderKind, ProviderSettings},
};
use parking_lot::{Mutex, RwLock};
use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    fmt,
    path::Path,
    sync::Arc,
    time::{SystemTime, UNIX_EPOCH},
};

#[derive(Clone)]
pub struct Providers(Arc<Shared>);

struct Shared {
    settings: RwLock<Arc<ModelSettings>>,
    /// By provider and URL.
    lanes: Mutex<HashMap<(String, String), Arc<Lane>>>,
    keychain: Keychain,
}

impl Providers {
    pub fn new(home: &Path, settings: &ModelSettings) -> Self {
        let settings = RwLock::new(Arc::new(settings.clone()));
        Self(Arc::new(Shared { settings, lanes: Mutex::default(), keychain: Keychain::new(home) }))
    }

    /// Request caps, prices and context sizes also change for models that were resolved earlier.
    pub fn configure(&self, settings: &ModelSettings) {
        *self.0.settings.write() = Arc::new(settings.clone());
        for ((provider, _), lane) in self.0.lanes.lock().iter() {
            lane.set_cap(self.request_cap(provider));
        }
    }

    /// A name for [`Self::resolve`], or `None` when nothing is connected. `claude_setting` is `model` in Claude
    /// Code's settings.
    pub fn default_model(&self, variables: &Variables, claude_setting: Option<&str>) -> Option<String> {
        Naming { settings: &self.settings(), variables }.default_model(claude_setting)
    }

    /// `name` is a tier, an id or `provider/id`. `inherit` is the session's `provider/id`.
    pub fn resolve(&self, name: &str, inherit: Option<&str>, variables: &Variables) -> Result<Model, ResolveError> {
        let (endpoint, id) = Naming { settings: &self.settings(), variables }.resolve(name, inherit)?;
        let lane = self.lane(&endpoint);
        Ok(self.model(endpoint, &id, lane))
    }

    /// The model of a run that has begun, by its [`Model::name`]. It is never on another provider.
    pub fn exact(&self, name: &str, variables: &Variables) -> Result<Model, ResolveError> {
        let (endpoint, id) = Naming { settings: &self.settings(), variables }.exact(name)?;
        let lane = self.lane(&endpoint);
        Ok(self.model(endpoint, &id, lane))
    }

    /// Whether a definition's `model` means anything, connected or not.
    pub fn is_known(&self, name: &str, variables: &Variables) -> bool {
        Naming { settings: &self.settings(), variables }.is_known(name)
    }

    /// Every variable that can hold a provider's key.
    pub fn secret_variables(&self) -> Vec<String> {
        let others =
            [CUSTOM_HEADERS, "CLAUDE_CODE_OAUTH_TOKEN", "ANTHROPIC_FOUNDRY_API_KEY", "AWS_BEARER_TOKEN_BEDROCK"];
        let settings = self.settings();
        let ids = PRESETS.iter().map(|preset| preset.id).chain(settings.providers.keys().map(String::as_str));
        let names: BTreeSet<_> = ids.flat_map(key_variables).chain(others.map(String::from)).collect();
        names.into_iter().collect()
    }

    /// The proxies for other requests than those to models.
    pub fn proxies(&self, variables: &Variables) -> Proxies {
        Proxies::new(variables, self.settings().proxy.as_deref())
    }

    /// Every preset, then the user's own providers.
    pub fn list(&self, variables: &Variables) -> Vec<ProviderInfo> {
        Naming { settings: &self.settings(), variables }.endpoints().map(|endpoint| endpoint.info()).collect()
    }

    /// The models on offer without asking any provider: the default, the tiers, and those of connected providers.
    pub fn choices(&self, variables: &Variables) -> Vec<ModelChoice> {
        let settings = self.settings();
        let naming = Naming { settings: &settings, variables };
        let default = naming.default_model(None);
        let tiers = TIERS.map(|tier| (tier, naming.full_name(tier, default.as_deref())));
        // A model stays on offer when its tier is mapped elsewhere.
        let unmapped = ModelSettings { tiers: BTreeMap::new(), ..(*settings).clone() };
        let automatic = TIERS.map(|tier| Naming { settings: &unmapped, variables }.full_name(tier, default.as_deref()));
        let mut models: Vec<String> = default.into_iter().chain(automatic.into_iter().flatten()).collect();
        models.extend(tiers.iter().filter_map(|(_, model)| model.clone()));
        for endpoint in naming.endpoints().filter(|endpoint| endpoint.connected) {
            let usual = endpoint.preset.filter(|_| endpoint.is_official()).map_or(&[][..], |preset| preset.tiers);
            let ids = naming.stored_models(&endpoint.id).iter().map(String::as_str).chain(usual.iter().copied());
            models.extend(ids.map(|id| format!("{}/{id}", endpoint.id)));
        }
        let mut choices: Vec<ModelChoice> = Vec::new();
        for model in models {
            if choices.iter().all(|choice| choice.model != model) {
                let mapped = tiers.iter().filter(|(_, target)| target.as_ref() == Some(&model));
                choices.push(ModelChoice { tiers: mapped.map(|(tier, _)| (*tier).into()).collect(), model });
            }
        }
        choices
    }

    pub(crate) fn model(&self, endpoint: Endpoint, id: &str, lane: Arc<Lane>) -> Model {
        let name = format!("{}/{id}", endpoint.id);
        Model(Arc::new(Resolved { name, endpoint, lane, providers: self.clone(), script: None }))
    }

    /// A model that answers from `script` and sends nothing anywhere.
    pub fn scripted(&self, provider: &str, id: &str, script: Script) -> Model {
        let (name, endpoint) = (format!("{provider}/{id}"), Endpoint::nowhere(provider));
        Model(Arc::new(Resolved {
            name,
            endpoint,
            lane: Arc::default(),
            providers: self.clone(),
            script: Some(script),
        }))
    }

    fn lane(&self, endpoint: &Endpoint) -> Arc<Lane> {
        let mut lanes = self.0.lanes.lock();
        let lane = lanes.entry((endpoint.id.clone(), endpoint.url.clone())).or_default();
        lane.set_cap(self.request_cap(&endpoint.id));
        lane.clone()
    }

    pub(crate) fn settings(&self) -> Arc<ModelSettings> {
        self.0.settings.read().clone()
    }

    pub(crate) fn keychain(&self) -> &Keychain {
        &self.0.keychain
    }

    fn request_cap(&self, provider: &str) -> Option<u32> {
        self.settings().providers.get(provider)?.max_requests
    }
}

#[derive(Clone)]
pub struct Model(pub(crate) Arc<Resolved>);

pub(crate) struct Resolved {
    name: String,
    pub endpoint: Endpoint,
    pub lane: Arc<Lane>,
    pub providers: Providers,
    pub script: Option<Script>,
}

impl fmt::Debug for Model {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

impl Model {
    /// `provider/id`, which resolves to this model again.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    pub fn context_window(&self) -> Option<u64> {
        let asked = self.name().ends_with(LONG_CONTEXT).then_some(1_000_000);
        self.entered().context_window.or(asked).or(self.listed().map(|listed| listed.context_window))
    }

    pub fn is_priced(&self) -> bool {
        self.0.script.is_some() || self.reports_cost() || self.price(0, 0).is_some()
    }

    pub fn detail(&self) -> ModelDetail {
        let facts = ModelFacts { context_window: self.context_window(), price: self.price(0, 0) };
        ModelDetail { model: self.name().into(), facts, reports_cost: self.reports_cost() }
    }

    /// The settings and variables under which another machine reaches this model with this key, and no other key.
    pub async fn forwarded(&self) -> Result<(ModelSettings, Variables), ModelError> {
        let (endpoint, keychain) = (&self.0.endpoint, self.0.providers.keychain());
        let names = key_variables(&endpoint.id);
        let usual = names.last().cloned();
        let url = endpoint.preset.and_then(|preset| preset.url_variable).map(String::from);
        // An empty variable masks the other machine's.
        let mut variables: Variables = names.into_iter().chain(url).map(|name| (name, String::new())).collect();
        variables.extend(match &endpoint.key {
            Key::None => None,
            Key::Variable(name, key) => Some((name.clone(), key.clone())),
            Key::Typed(key) => usual.zip(Some(key.clone())),
            Key::Keychain => usual.zip(Some(keychain.read(&keychain.account(&endpoint.id, &endpoint.url)).await?)),
        });
        let provider = ProviderSettings {
            wire: Some(endpoint.wire),
            url: Some(endpoint.url.clone()),
            ..ProviderSettings::default()
        };
        let (providers, facts) =
            ([(endpoint.id.clone(), provider)].into(), [(self.name().into(), self.entered())].into());
        Ok((ModelSettings { providers, facts, ..ModelSettings::default() }, variables))
    }

    /// What the provider calls it.
    pub(crate) fn id(&self) -> &str {
        self.name()[self.0.endpoint.id.len() + 1..].trim_end_matches(LONG_CONTEXT)
    }

    /// `[1m]` asks for more than the model has without a beta header.
    pub(crate) fn needs_long_context_beta(&self) -> bool {
        self.name().ends_with(LONG_CONTEXT) && self.listed().is_some_and(|listed| listed.context_window < 1_000_000)
    }

    pub(crate) fn cost(&self, usage: Option<Usage>, reported: Option<f64>) -> Option<f64> {
        reported.filter(|_| self.reports_cost()).or_else(|| {
            let usage = usage?;
            let hour = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs() / 3600 % 24;
            Some(prices::cost(self.price(usage.prompt(), hour)?, usage))
        })
    }

    fn reports_cost(&self) -> bool {
        self.0.endpoint.id == OPENROUTER
    }

    fn price(&self, prompt_tokens: u64, utc_hour: u64) -> Option<Price> {
        self.entered().price.or_else(|| Some(self.listed()?.price(prompt_tokens, utc_hour)))
    }

    fn entered(&self) -> ModelFacts {
        self.0.providers.settings().facts.get(self.name()).copied().unwrap_or_default()
    }

    /// Open models cost, and hold, what their host decides, so their figures apply only at their maker.
    fn listed(&self) -> Option<&'static Listed> {
        let (endpoint, maker) = (&self.0.endpoint, prices::maker(self.id())?);
        let is_closed = matches!(maker, "anthropic" | "openai") && endpoint.kind() != ProviderKind::Local;
        Listed::find(self.id()).filter(|_| is_closed || maker == endpoint.id)
    }
}
