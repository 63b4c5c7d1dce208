//! Connecting a provider: finding local servers, listing models, a trial request, and storing the key.

use crate::{
    Conversation, Model, ModelError, Providers, Variables,
    endpoint::{Endpoint, Key, key_variables, redact, stored_url},
    fault::Fault,
    lane::Lane,
    presets::{OLLAMA, PRESETS, Preset},
    send::{accepted, explain, of_transport, read_up_to},
    validate, variable,
};
use banyan_protocol::{
    Content, Message, ToolSpec,
    setup::{LocalServer, ModelCheck, ModelSettings, ProviderDraft, ProviderKind, ProviderSettings, Wire},
};
use futures_util::future::join_all;
use reqwest::Url;
use serde_json::{Value, json};
use std::{sync::Arc, time::Duration};
use tokio::time::timeout;

const SMALLEST_USEFUL_CONTEXT: u64 = 32_000;
const PROBE_PATIENCE: Duration = Duration::from_secs(2);
const LISTING_PATIENCE: Duration = Duration::from_secs(30);
/// A local server first loads the model.
const TRIAL_PATIENCE: Duration = Duration::from_secs(300);
const TRIAL_TOOL: &str = "confirm_connection";

/// A provider whose key and settings were accepted, ready to go into the settings.
pub struct Connection {
    provider: String,
    stored: ProviderSettings,
    /// `provider/id`.
    pub model: String,
    context_window: Option<u64>,
}

impl Connection {
    pub fn add_to(self, settings: &mut ModelSettings) {
        settings.providers.insert(self.provider, self.stored);
        if self.context_window.is_some() {
            settings.facts.entry(self.model).or_default().context_window = self.context_window;
        }
    }
}

/// Entered prices stay, for when the provider is connected again.
pub fn disconnect(settings: &mut ModelSettings, provider: &str) {
    let was_moved = settings.providers.remove(provider).is_some_and(|stored| stored.url.is_some());
    // Its sessions would otherwise go on at the preset's own URL, which is another server.
    if was_moved && Preset::named(provider).is_some() {
        let closed = ProviderSettings { disconnected: true, ..ProviderSettings::default() };
        settings.providers.insert(provider.into(), closed);
    }
    let is_its = |model: &str| model.split_once('/').is_some_and(|(owner, _)| owner == provider);
    settings.default_model.take_if(|model| is_its(model));
    settings.tiers.retain(|_, model| !is_its(model));
}

impl Providers {
    pub async fn find_local_servers(&self, variables: &Variables) -> Vec<LocalServer> {
        let settings = self.settings();
        let is_off = |preset: &Preset| preset.url_variable.and_then(|name| variable(variables, name)) == Some("off");
        let presets = PRESETS.iter().filter(|preset| preset.kind == ProviderKind::Local && !is_off(preset));
        let endpoints = presets.filter_map(|preset| Endpoint::find(preset.id, &settings, variables));
        let probes = endpoints.map(|endpoint| async move {
            let listing = timeout(PROBE_PATIENCE, self.listing(&endpoint)).await.ok()?.ok()?;
            Some(LocalServer { provider: endpoint.id, models: ids(&listing) })
        });
        join_all(probes).await.into_iter().flatten().collect()
    }

    pub async fn list_models(&self, draft: &ProviderDraft, variables: &Variables) -> Result<Vec<String>, ModelError> {
        Ok(ids(&self.listing(&self.drafted(draft, variables)?.0).await?))
    }

    pub async fn check(
        &self,
        draft: &ProviderDraft,
        id: &str,
        variables: &Variables,
    ) -> Result<ModelCheck, ModelError> {
        let (mut endpoint, _) = self.drafted(draft, variables)?;
        (endpoint.max_retries, endpoint.max_output) = (0, Some(2048));
        let model = self.trial_model(endpoint, id)?;
        let tool = ToolSpec {
            name: TRIAL_TOOL.into(),
            description: "Confirms that the connection works.".into(),
            schema: json!({ "type": "object", "properties": { "word": { "type": "string" } }, "required": ["word"] }),
        };
        let mut conversation = Conversation::new(model.clone(), "", &[tool], None, "");
        let request = Content::text(format!("Call {TRIAL_TOOL} with the word \"banyan\"."));
        conversation.push(&Message::User { content: vec![request] });
        let turn = timeout(TRIAL_PATIENCE, conversation.send(&mut |_| {}))
            .await
            .map_err(|_| ModelError::Other(format!("{} gave no answer in five minutes.", model.name())))??;
        let context_window = self.served_context(&model).await.or(model.context_window());
        Ok(ModelCheck {
            calls_tools: turn.calls.iter().any(|call| call.name == TRIAL_TOOL && call.input.is_object()),
            context_window,
            context_is_small: context_window.is_some_and(|tokens| tokens < SMALLEST_USEFUL_CONTEXT),
        })
    }

    /// Puts a typed key into the keychain. The caller saves the rest.
    pub async fn connect(
        &self,
        draft: &ProviderDraft,
        id: &str,
        context_window: Option<u64>,
        variables: &Variables,
    ) -> Result<Connection, ModelError> {
        let (endpoint, mut stored) = self.drafted(draft, variables)?;
        let model = self.trial_model(endpoint, id)?;
        let endpoint = &model.0.endpoint;
        let (old_account, account) =
            (self.stored_account(&draft.id), self.keychain().account(&draft.id, &endpoint.url));
        if let Key::Typed(key) = &endpoint.key {
            let names = key_variables(&draft.id).join(" or ");
            let advise = |error| ModelError::Other(format!("{error} You can also give the key in {names}."));
            self.keychain().write(&account, key).await.map_err(advise)?;
            stored.keychain = true;
        }
        let is_replaced = |old: &String| !stored.keychain || (matches!(endpoint.key, Key::Typed(_)) && *old != account);
        if let Some(old) = old_account.filter(is_replaced) {
            self.keychain().delete(&old).await?;
        }
        if !stored.models.iter().any(|known| known == id.trim()) {
            stored.models.push(id.trim().into());
        }
        let context_window = context_window.filter(|tokens| Some(*tokens) != model.context_window());
        Ok(Connection { provider: draft.id.clone(), stored, model: model.name().into(), context_window })
    }

    pub async fn forget_key(&self, provider: &str) -> Result<(), ModelError> {
        match self.stored_account(provider) {
            Some(account) => self.keychain().delete(&account).await,
            None => Ok(()),
        }
    }

    fn stored_account(&self, provider: &str) -> Option<String> {
        let settings = self.settings();
        let url =
            stored_url(provider, &settings).filter(|_| settings.providers.get(provider).is_some_and(|it| it.keychain));
        Some(self.keychain().account(provider, url?))
    }

    /// The provider as it would be with the draft saved.
    fn drafted(
        &self,
        draft: &ProviderDraft,
        variables: &Variables,
    ) -> Result<(Endpoint, ProviderSettings), ModelError> {
        let mut settings = (*self.settings()).clone();
        let typed = draft.key.as_ref().map(|key| key.0.trim()).filter(|key| !key.is_empty());
        let forced = Endpoint::find(&draft.id, &settings, variables).filter(|now| now.url_variable.is_some());
        let mut stored = settings.providers.get(&draft.id).cloned().unwrap_or_default();
        stored.disconnected = false;
        let preset = Preset::named(&draft.id);
        // A variable's URL is stored only to tie a key to it.
        if forced.is_none() || typed.is_some() {
            let url = forced.as_ref().map_or(draft.url.trim().trim_end_matches('/'), |forced| &forced.url);
            stored.keychain &= stored_url(&draft.id, &settings) == Some(url);
            stored.url = Some(url.to_owned()).filter(|url| preset.is_none_or(|preset| preset.url != url));
        }
        stored.wire = Some(draft.wire).filter(|wire| preset.is_none_or(|preset| preset.wire != *wire));
        settings.providers.insert(draft.id.clone(), stored.clone());
        validate(&settings).map_err(ModelError::Other)?;
        let mut endpoint = Endpoint::find(&draft.id, &settings, variables)
            .ok_or_else(|| ModelError::Other(format!("The provider {} needs a URL.", draft.id)))?;
        if let Some(key) = typed {
            endpoint.key = Key::Typed(key.into());
        }
        if endpoint.is_official() && matches!(endpoint.key, Key::None) {
            return Err(ModelError::Other(format!("{} needs an API key.", endpoint.label())));
        }
        Ok((endpoint, stored))
    }

    /// On a lane of its own, so that a server which has gone away fails the trial instead of being waited for.
    fn trial_model(&self, endpoint: Endpoint, id: &str) -> Result<Model, ModelError> {
        match id.trim() {
            "" => Err(ModelError::Other("Choose a model.".into())),
            id => Ok(self.model(endpoint, id, Arc::default())),
        }
    }

    async fn listing(&self, endpoint: &Endpoint) -> Result<Vec<Value>, ModelError> {
        let mut url = endpoint.api("models")?;
        if endpoint.wire == Wire::Anthropic {
            url.query_pairs_mut().append_pair("limit", "1000");
        }
        match self.get(endpoint, url).await?.get("data") {
            Some(Value::Array(models)) => Ok(models.clone()),
            // Ollama's answer when it has no models.
            Some(Value::Null) => Ok(Vec::new()),
            _ => Err(ModelError::Other(format!("{} did not answer with a list of models.", endpoint.shown_url()))),
        }
    }

    /// What the server really gives the model, which for a local one is often far less than the model could take.
    async fn served_context(&self, model: &Model) -> Option<u64> {
        let endpoint = &model.0.endpoint;
        let own = async |path: &str| self.get(endpoint, endpoint.base().ok()?.join(path).ok()?).await.ok();
        let among = |models: &[Value], name: &str, sizes: &[&str]| {
            let is_it = |id: &str| id == model.id() || id.strip_suffix(":latest") == Some(model.id());
            let entry = models.iter().find(|entry| entry[name].as_str().is_some_and(is_it))?;
            sizes.iter().find_map(|size| entry[size].as_u64())
        };
        let tokens = match endpoint.id.as_str() {
            OLLAMA => among(own("api/ps").await?["models"].as_array()?, "name", &["context_length"]),
            "lmstudio" => among(own("api/v0/models").await?["data"].as_array()?, "id", &["loaded_context_length"]),
            "llamacpp" => own("props").await?["default_generation_settings"]["n_ctx"].as_u64(),
            _ => {
                let sizes = ["max_input_tokens", "context_length", "max_model_len", "context_window"];
                among(&self.listing(endpoint).await.ok()?, "id", &sizes)
            }
        };
        tokens.filter(|tokens| *tokens > 0)
    }

    /// Null if the answer is not JSON.
    async fn get(&self, endpoint: &Endpoint, url: Url) -> Result<Value, ModelError> {
        let headers = endpoint.headers(self.keychain()).await?;
        let client = Lane::default().client(&endpoint.client_options(&url))?;
        let request = client.get(url).headers(headers.clone()).timeout(LISTING_PATIENCE);
        let response = async { accepted(request.send().await.map_err(|error| of_transport(endpoint, &error))?).await };
        let hide_key = |fault: Fault| explain(endpoint, Fault { message: redact(fault.message, &headers), ..fault });
        let body = read_up_to(&mut response.await.map_err(hide_key)?, 16 << 20).await;
        Ok(serde_json::from_slice(&body).unwrap_or_default())
    }
}

fn ids(listing: &[Value]) -> Vec<String> {
    let mut ids: Vec<String> = listing.iter().filter_map(|model| model["id"].as_str()).map(String::from).collect();
    ids.sort();
    ids.dedup();
    ids
}
