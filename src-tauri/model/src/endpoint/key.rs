//! Which credential a provider is to use.

use super::Endpoint;
use crate::{
    Variables, is_on,
    presets::{ANTHROPIC, AUTH_TOKEN, BEDROCK, CHATGPT, Preset, VERTEX},
    variable,
};
use banyan_protocol::setup::ProviderKind;

/// The command that prints Anthropic's key. The engine sets it from `apiKeyHelper` in Claude Code's settings.
pub const KEY_HELPER: &str = "BANYAN_API_KEY_HELPER";

#[derive(PartialEq)]
pub(crate) enum Key {
    None,
    Variable(String, String),
    Keychain,
    /// Typed into the connection form and not stored yet.
    Typed(String),
    /// Asked for when it is needed, under these variables, and again when it expires.
    Issued(Issuer, Variables),
}

#[derive(Clone, Copy, PartialEq, Hash)]
pub(crate) enum Issuer {
    Helper,
    Aws,
    Google,
    Azure,
    ChatGpt,
}

impl Key {
    pub fn find(endpoint: &Endpoint, is_in_keychain: bool, variables: &Variables) -> Self {
        let issued = |issuer| Self::Issued(issuer, variables.clone());
        let from = |name: String| variable(variables, &name).map(|key| Self::Variable(name, key.into()));
        let helper = || variable(variables, KEY_HELPER).map_or(Self::None, |_| issued(Issuer::Helper));
        let switch = endpoint.preset.and_then(|preset| preset.switch);
        let skips_cloud = switch.is_some_and(|name| is_on(variables, &format!("CLAUDE_CODE_SKIP_{name}_AUTH")));
        match key_variables(&endpoint.id, endpoint.preset).into_iter().find_map(from) {
            _ if endpoint.is(CHATGPT) && is_in_keychain => Self::Issued(Issuer::ChatGpt, Variables::new()),
            _ if endpoint.is(CHATGPT) => Self::None,
            _ if is_in_keychain => Self::Keychain,
            Some(key) => key,
            None if endpoint.is(ANTHROPIC) => helper(),
            // A gateway holds the cloud's credentials, and takes a key of its own.
            None if skips_cloud && !endpoint.is_official() => from(AUTH_TOKEN.into()).unwrap_or_else(helper),
            None if skips_cloud || endpoint.kind() != ProviderKind::Cloud => Self::None,
            None if endpoint.is(BEDROCK) => issued(Issuer::Aws),
            None if endpoint.is(VERTEX) => issued(Issuer::Google),
            None => issued(Issuer::Azure),
        }
    }
}

/// Every provider also has a variable of Banyan's own, which comes last.
pub(crate) fn key_variables(id: &str, preset: Option<&Preset>) -> Vec<String> {
    let usual = preset.into_iter().flat_map(|preset| preset.key_variables).map(ToString::to_string);
    usual.chain([format!("BANYAN_{}_API_KEY", id.to_uppercase().replace('-', "_"))]).collect()
}
