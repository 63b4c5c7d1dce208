//! A failure as the user reads it: the provider's own words, and then what to do about them.

use crate::{
    ModelError,
    endpoint::{Endpoint, Issuer, Key},
    fault::{Fault, Kind, advised},
    presets::{ANTHROPIC, CHATGPT, GLM, OPENAI},
};
use banyan_protocol::{setup::Wire, texts};

pub const CHATGPT_USAGE_URL: &str = "https://chatgpt.com/settings/usage";

pub(crate) fn explain(endpoint: &Endpoint, fault: &Fault) -> ModelError {
    let message = texts::from_provider(endpoint.label(), fault.message.clone());
    let message = match advice(endpoint, fault) {
        Some(advice) => advised(message, &advice),
        None => message,
    };
    match fault.kind {
        Kind::Overflow => ModelError::ContextOverflow(message),
        Kind::ThinkingRejected => ModelError::ThinkingRejected(message),
        Kind::Invalid | Kind::Transient | Kind::Garbled => ModelError::Other(message),
        // Some gateways answer so to a request that is too large.
        Kind::Unauthorised | Kind::RateLimited if matches!(fault.status, Some(403 | 429)) => ModelError::Other(message),
        Kind::Fatal if fault.status.is_some() => ModelError::Other(message),
        _ => ModelError::Final(message),
    }
}

fn advice(endpoint: &Endpoint, fault: &Fault) -> Option<String> {
    let advice = match fault.kind {
        Kind::Unreachable => "Check the URL, the network and any proxy, and that the server is running.",
        Kind::Unauthorised => return Some(about_key(&endpoint.key)),
        Kind::Spent if endpoint.is(CHATGPT) => return Some(format!("See your plan's limits at {CHATGPT_USAGE_URL}")),
        Kind::Spent if endpoint.is(GLM) && !endpoint.url.contains("/coding/") => {
            "A Coding Plan's key needs the URL https://api.z.ai/api/coding/paas/v4"
        }
        Kind::Invalid if endpoint.is(ANTHROPIC) && fault.mentions(&["anthropic-workspace-id"]) => {
            "Enter the workspace's id when connecting Anthropic, or set ANTHROPIC_WORKSPACE_ID."
        }
        Kind::Invalid if endpoint.wire == Wire::Chat && fault.mentions(&["reasoning_effort", "/v1/responses"]) => {
            "This model may take tools only in the Responses format. Use the provider `openai`, or change the API format."
        }
        _ if matches!(fault.status, Some(404 | 405)) && !endpoint.is_official() && !fault.mentions(&["model"]) => {
            return about_url(endpoint);
        }
        _ => return None,
    };
    Some(advice.into())
}

fn about_key(key: &Key) -> String {
    match key {
        Key::Variable(name, _) => return format!("Check the key in {name}."),
        Key::None => "No key is set for this provider.",
        Key::Keychain => "Enter a new key in Settings.",
        Key::Typed(_) => "Check the key.",
        Key::Issued(Issuer::Helper, _) => "Check the key that apiKeyHelper prints.",
        Key::Issued(Issuer::Aws, _) => "Check that your AWS credentials may invoke this model in this region.",
        Key::Issued(Issuer::Google, _) => "Check that your Google account may use this model in this project.",
        Key::Issued(Issuer::Azure, _) => "Check that the account in `az login` may use this resource.",
        Key::Issued(Issuer::ChatGpt, _) => "Sign in again in Settings, or with `banyan models login`.",
    }
    .into()
}

/// For a server that does not know the path at all.
fn about_url(endpoint: &Endpoint) -> Option<String> {
    let url = endpoint.shown_url();
    let is_version = |segment: &str| matches!(segment.as_bytes(), [b'v', b'0'..=b'9', ..]);
    let has_version = endpoint.base().ok()?.path().split('/').any(is_version);
    Some(match endpoint.wire {
        Wire::Chat | Wire::Responses if !has_version => format!("The URL may lack its version: try {url}/v1"),
        Wire::Responses if endpoint.is(OPENAI) => {
            format!("If {url} serves only Chat Completions, name the model as openai-chat/ID.")
        }
        _ => format!("Check that {url} is right, and that it serves this API format."),
    })
}
