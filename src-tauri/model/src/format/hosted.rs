//! Services that take a maker's format with small changes.

use super::{
    Format,
    direct::{Anthropic, OpenAiResponses},
    key_or_bearer, remove,
};
use crate::{
    Model,
    auth::Credential,
    endpoint::Endpoint,
    fault::Fault,
    http::encode_segment,
    wire::{Encoding, Messages, Responses},
};
use reqwest::{Request, Url};
use serde_json::{Value, json};

const TOOL_NAMESPACE: &str = "banyan";

pub(super) struct Vertex;

impl Format for Vertex {
    fn url(&self, endpoint: &Endpoint, model_id: &str) -> Result<Url, Fault> {
        let (project, region) = (endpoint.url_field("project")?, endpoint.url_field("region")?);
        let model = encode_segment(model_id).replace("%40", "@");
        endpoint.below(&format!(
            "projects/{project}/locations/{region}/publishers/anthropic/models/{model}:streamRawPredict"
        ))
    }

    fn encoding(&self) -> &'static dyn Encoding {
        &Messages
    }

    fn adapt(&self, _: &Model, members: &mut Value) {
        if remove(members, "model") {
            members["anthropic_version"] = "vertex-2023-10-16".into();
        }
    }
}

/// Claude on Azure.
pub(super) struct Foundry;

impl Format for Foundry {
    fn url(&self, endpoint: &Endpoint, model_id: &str) -> Result<Url, Fault> {
        Anthropic.url(endpoint, model_id)
    }

    fn authenticate(&self, endpoint: &Endpoint, credential: &Credential, request: &mut Request) -> Result<(), Fault> {
        Anthropic.authenticate(endpoint, credential, request)
    }

    fn encoding(&self) -> &'static dyn Encoding {
        &Messages
    }
}

/// The `v1` API, in which a deployment's name stands for the model.
pub(super) struct AzureOpenAi;

impl Format for AzureOpenAi {
    fn url(&self, endpoint: &Endpoint, _: &str) -> Result<Url, Fault> {
        let mut url = endpoint.base()?;
        // The portal shows the whole URL of a request, often in the older API, whose version this one refuses.
        let requests = ["/openai/deployments/", "/openai/responses", "/openai/v1/responses", "/openai/v1/chat/"];
        if let Some(start) = requests.into_iter().find_map(|request| url.path().find(request)) {
            url.set_path(&format!("{}/openai/v1/responses", &url.path()[..start]));
            let kept = url.query().unwrap_or_default().split('&').filter(|pair| !pair.starts_with("api-version="));
            let query = kept.collect::<Vec<_>>().join("&");
            url.set_query(Some(query.as_str()).filter(|query| !query.is_empty()));
            return Ok(url);
        }
        let has_version = url.path().trim_end_matches('/').ends_with("/v1");
        endpoint.below(if has_version { "responses" } else { "openai/v1/responses" })
    }

    fn authenticate(&self, _: &Endpoint, credential: &Credential, request: &mut Request) -> Result<(), Fault> {
        key_or_bearer("api-key", credential, request)
    }

    fn encoding(&self) -> &'static dyn Encoding {
        &Responses { tool_namespace: None }
    }
}

/// OpenAI's API when a ChatGPT plan pays for it.
pub(super) struct ChatGptPlan;

impl Format for ChatGptPlan {
    fn url(&self, endpoint: &Endpoint, model_id: &str) -> Result<Url, Fault> {
        OpenAiResponses.url(endpoint, model_id)
    }

    fn models_url(&self, endpoint: &Endpoint) -> Result<Option<Url>, Fault> {
        OpenAiResponses.models_url(endpoint)
    }

    fn encoding(&self) -> &'static dyn Encoding {
        &Responses { tool_namespace: Some(TOOL_NAMESPACE) }
    }

    fn adapt(&self, _: &Model, members: &mut Value) {
        remove(members, "max_output_tokens");
        if let Some(tools) = members.get_mut("tools") {
            let (name, description) = (TOOL_NAMESPACE, "Tools for working in the user's project.");
            *tools = json!([{ "type": "namespace", "name": name, "description": description, "tools": tools.take() }]);
        }
    }
}
