//! What a provider says about its models: their ids, and the context that it really gives one.

use crate::{
    Model, ModelError, Providers, Variables,
    advice::explain,
    catalogue::makers_id,
    endpoint::Endpoint,
    fault::Fault,
    http, list_of,
    presets::{BEDROCK, CHATGPT, OLLAMA, PRESETS, Preset},
    shared::Shared,
    variable,
};
use banyan_protocol::setup::{LocalServer, ProviderKind};
use futures_util::future::join_all;
use reqwest::{Method, Request, Url};
use serde_json::{Value, json};
use std::time::Duration;

const PROBE_TIMEOUT: Duration = Duration::from_secs(2);

impl Providers {
    pub async fn find_local_servers(&self, variables: &Variables) -> Vec<LocalServer> {
        let settings = self.settings();
        let is_off = |preset: &Preset| preset.url_variable.and_then(|name| variable(variables, name)) == Some("off");
        let presets = PRESETS.iter().filter(|preset| preset.kind == ProviderKind::Local && !is_off(preset));
        let endpoints = presets.filter_map(|preset| Endpoint::find(preset.id, &settings, variables));
        let probes = endpoints.map(|endpoint| async move {
            let models = tokio::time::timeout(PROBE_TIMEOUT, self.model_ids(&endpoint)).await.ok()?.ok()?;
            Some(LocalServer { provider: endpoint.id, models })
        });
        join_all(probes).await.into_iter().flatten().collect()
    }

    /// For a service that lists none, those that the catalogue has.
    pub(crate) async fn model_ids(&self, endpoint: &Endpoint) -> Result<Vec<String>, ModelError> {
        let mut ids: Vec<String> =
            match listing(&self.shared, endpoint).await.map_err(|fault| explain(endpoint, &fault))? {
                Some(models) => models.iter().filter_map(id_of).map(String::from).collect(),
                // Bedrock's ids are made for the region from Anthropic's.
                None if endpoint.is(BEDROCK) => {
                    self.shared.catalogue().ids(BEDROCK).map(|id| makers_id(id).into()).collect()
                }
                None => self.shared.catalogue().ids(&endpoint.id).map(String::from).collect(),
            };
        ids.sort();
        ids.dedup();
        Ok(ids)
    }
}

impl Model {
    pub fn is_local(&self) -> bool {
        self.0.endpoint.kind() == ProviderKind::Local
    }

    /// Asks the server for the context that it gives this model, which for a local one is often far less than the
    /// model could take. A server that does not say leaves it unknown.
    pub async fn read_served_context(&self) {
        self.0.state.set_served_context(self.id(), self.served_context().await);
    }

    pub(crate) async fn served_context(&self) -> Option<u64> {
        let (endpoint, shared) = (&self.0.endpoint, &self.0.shared);
        let own =
            async |path: &str, body| ask(shared, endpoint, endpoint.base().ok()?.join(path).ok()?, body).await.ok();
        let among = |models: &[Value], sizes: &[&str]| {
            let is_it = |id: &str| id == self.id() || id.strip_suffix(":latest") == Some(self.id());
            let entry = models.iter().find(|entry| id_of(entry).is_some_and(is_it))?;
            sizes.iter().find_map(|size| entry[size].as_u64())
        };
        let tokens = match endpoint.id.as_str() {
            OLLAMA => match among(list_of(&own("api/ps", None).await?["models"]), &["context_length"]) {
                None => {
                    // Only a loaded model has a size, and a request without a prompt loads it.
                    own("api/generate", Some(json!({ "model": self.id(), "stream": false }))).await?;
                    among(list_of(&own("api/ps", None).await?["models"]), &["context_length"])
                }
                tokens => tokens,
            },
            "lmstudio" => among(list_of(&own("api/v0/models", None).await?["data"]), &["loaded_context_length"]),
            "llamacpp" => own("props", None).await?["default_generation_settings"]["n_ctx"].as_u64(),
            _ => {
                let sizes = ["max_input_tokens", "context_length", "max_model_len", "context_window"];
                among(&listing(shared, endpoint).await.ok()??, &sizes)
            }
        };
        tokens.filter(|tokens| *tokens > 0)
    }
}

fn id_of(model: &Value) -> Option<&str> {
    // Gemini lists its ids with a prefix that requests do without.
    ["slug", "id", "name"].iter().find_map(|key| model[key].as_str()).map(|id| match id.strip_prefix("models/") {
        Some(bare) if bare.starts_with("gemini-") => bare,
        _ => id,
    })
}

async fn listing(shared: &Shared, endpoint: &Endpoint) -> Result<Option<Vec<Value>>, Fault> {
    let Some(url) = endpoint.format().models_url(endpoint)? else { return Ok(None) };
    let answer = ask(shared, endpoint, url, None).await?;
    match answer.get(if endpoint.is(CHATGPT) { "models" } else { "data" }) {
        // Ollama's list is null when it has no models.
        Some(models @ (Value::Array(_) | Value::Null)) => {
            let is_shown = |model: &&Value| !endpoint.is(CHATGPT) || model["visibility"] == "list";
            Ok(Some(list_of(models).iter().filter(is_shown).cloned().collect()))
        }
        _ => Err(Fault::fatal(format!("{} did not answer with a list of models.", endpoint.shown_url()))),
    }
}

/// Posts `body` if there is one, and gets otherwise.
async fn ask(shared: &Shared, endpoint: &Endpoint, url: Url, body: Option<Value>) -> Result<Value, Fault> {
    let (mut request, mut timeout) = (Request::new(Method::GET, url), http::SHORT_TIMEOUT);
    if let Some(body) = body {
        (request, timeout) = (http::post_json(request.url().clone(), body.to_string()), endpoint.timeout());
    }
    endpoint.authenticate(&shared.credentials.get(endpoint, None).await?, &mut request)?;
    http::json(request, &endpoint.proxies, timeout).await
}
