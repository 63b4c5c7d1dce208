//! The makers' own three formats, which most other servers imitate.

use super::{Format, bearer, key_or_bearer};
use crate::{
    auth::Credential,
    endpoint::{Endpoint, Issuer, Key},
    fault::Fault,
    http::set_secret,
    wire::{Chat, Encoding, Messages, Responses},
};
use reqwest::{Request, Url, header::HeaderValue};

pub(super) struct Anthropic;

impl Anthropic {
    /// Its bases usually come without `/v1`.
    fn call(endpoint: &Endpoint, name: &str) -> Result<Url, Fault> {
        let has_version = endpoint.base()?.path().trim_end_matches('/').ends_with("/v1");
        endpoint.below(&format!("{}{name}", if has_version { "" } else { "v1/" }))
    }
}

impl Format for Anthropic {
    fn url(&self, endpoint: &Endpoint, _: &str) -> Result<Url, Fault> {
        Self::call(endpoint, "messages")
    }

    fn models_url(&self, endpoint: &Endpoint) -> Result<Option<Url>, Fault> {
        let mut url = Self::call(endpoint, "models")?;
        url.query_pairs_mut().append_pair("limit", "1000");
        Ok(Some(url))
    }

    fn authenticate(&self, endpoint: &Endpoint, credential: &Credential, request: &mut Request) -> Result<(), Fault> {
        request.headers_mut().insert("anthropic-version", HeaderValue::from_static("2023-06-01"));
        if !endpoint.field("workspace").is_empty() {
            set_secret(request, "anthropic-workspace-id", endpoint.field("workspace"))?;
        }
        // Gateways that were set up for Claude Code's helper may read either header.
        if matches!(endpoint.key, Key::Issued(Issuer::Helper, _)) && !endpoint.is_official() {
            bearer(credential, request)?;
        }
        key_or_bearer("x-api-key", credential, request)
    }

    fn encoding(&self) -> &'static dyn Encoding {
        &Messages
    }
}

pub(super) struct ChatCompletions;

impl Format for ChatCompletions {
    fn url(&self, endpoint: &Endpoint, _: &str) -> Result<Url, Fault> {
        endpoint.below("chat/completions")
    }

    fn models_url(&self, endpoint: &Endpoint) -> Result<Option<Url>, Fault> {
        endpoint.below("models").map(Some)
    }

    fn encoding(&self) -> &'static dyn Encoding {
        &Chat
    }
}

pub(super) struct OpenAiResponses;

impl Format for OpenAiResponses {
    fn url(&self, endpoint: &Endpoint, _: &str) -> Result<Url, Fault> {
        endpoint.below("responses")
    }

    fn models_url(&self, endpoint: &Endpoint) -> Result<Option<Url>, Fault> {
        ChatCompletions.models_url(endpoint)
    }

    fn encoding(&self) -> &'static dyn Encoding {
        &Responses { tool_namespace: None }
    }
}
