//! The providers of one process, and the models on them.

use crate::{
    Model, Proxies, ResolveError, Script, Variables,
    auth::{Leases, SignIns},
    catalogue::Catalogue,
    endpoint::Endpoint,
    keychain::Keychain,
    lane::Lane,
    model::Resolved,
    naming::{LONG_CONTEXT, Naming},
    presets::TIERS,
};
use banyan_protocol::setup::{ModelChoice, ModelSettings, ProviderInfo};
use parking_lot::Mutex;
use std::{
    collections::{BTreeMap, HashMap},
    path::{Path, PathBuf},
    sync::Arc,
};
use tokio::sync::watch;

#[derive(Clone)]
pub struct Providers(Arc<Shared>);

struct Shared {
    home: PathBuf,
    settings: watch::Sender<Arc<ModelSettings>>,
    /// By provider and URL.
    lanes: Mutex<HashMap<(String, String), Arc<Lane>>>,
    keychain: Keychain,
    leases: Leases,
    sign_ins: SignIns,
    /// Read at its first use.
    catalogue: Mutex<Option<Arc<Catalogue>>>,
}

impl Providers {
    pub fn new(home: &Path, settings: &ModelSettings) -> Self {
        Self(Arc::new(Shared {
            home: home.into(),
            settings: watch::Sender::new(Arc::new(settings.clone())),
            lanes: Mutex::default(),
            keychain: Keychain::new(home),
            leases: Leases::default(),
            sign_ins: SignIns::default(),
            catalogue: Mutex::default(),
        }))
    }

    /// Request caps, prices and context sizes also change for models that were resolved earlier.
    pub fn configure(&self, settings: &ModelSettings) {
        self.0.settings.send_replace(Arc::new(settings.clone()));
        for ((provider, _), lane) in self.0.lanes.lock().iter() {
            lane.set_cap(self.request_cap(provider));
        }
    }

    /// Fires on each [`Self::configure`].
    pub fn changes(&self) -> watch::Receiver<Arc<ModelSettings>> {
        self.0.settings.subscribe()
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

    /// The proxies for other requests than those to models.
    pub fn proxies(&self, variables: &Variables) -> Proxies {
        Proxies::new(variables, self.settings().proxy.as_deref())
    }

    /// Every preset, then the user's own providers.
    pub fn list(&self, variables: &Variables) -> Vec<ProviderInfo> {
        let info = |endpoint: Endpoint| ProviderInfo {
            label: endpoint.label().into(),
            kind: endpoint.kind(),
            wire: endpoint.wire,
            url: endpoint.shown_url(),
            url_variable: endpoint.url_variable.map(String::from),
            is_official: endpoint.is_official(),
            key: self.key_source(&endpoint.key),
            connected: endpoint.connected,
            suggested_model: endpoint.preset.and_then(|preset| preset.model_for("sonnet")).map(String::from),
            fields: endpoint.fields,
            id: endpoint.id,
        };
        Naming { settings: &self.settings(), variables }.endpoints().map(info).collect()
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
        let id = endpoint.format().model_id(&endpoint, id.trim_end_matches(LONG_CONTEXT), self);
        Model(Arc::new(Resolved { name, id, endpoint, lane, providers: self.clone(), script: None }))
    }

    /// A model that answers from `script` and sends nothing anywhere.
    pub fn scripted(&self, provider: &str, id: &str, script: Script) -> Model {
        Model(Arc::new(Resolved {
            name: format!("{provider}/{id}"),
            id: id.into(),
            endpoint: Endpoint::nowhere(provider),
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
        self.0.settings.borrow().clone()
    }

    pub(crate) fn keychain(&self) -> &Keychain {
        &self.0.keychain
    }

    pub(crate) fn home(&self) -> &Path {
        &self.0.home
    }

    pub(crate) fn leases(&self) -> &Leases {
        &self.0.leases
    }

    pub(crate) fn sign_ins(&self) -> &SignIns {
        &self.0.sign_ins
    }

    pub(crate) fn catalogue(&self) -> Arc<Catalogue> {
        self.0.catalogue.lock().get_or_insert_with(|| Arc::new(Catalogue::load(self.home()))).clone()
    }

    pub(crate) fn set_catalogue(&self, catalogue: Catalogue) {
        *self.0.catalogue.lock() = Some(Arc::new(catalogue));
    }

    fn request_cap(&self, provider: &str) -> Option<u32> {
        self.settings().providers.get(provider)?.max_requests
    }
}
