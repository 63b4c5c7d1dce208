//! Where a provider's credential comes from. Each source is named here, and none is a cloud's metadata server.

mod aws;
mod chatgpt;
mod google;
mod oauth;
mod program;
mod sign_in;

pub(crate) use aws::Keys as AwsKeys;
pub(crate) use sign_in::SignIns;

use crate::{
    Providers, Variables,
    endpoint::Endpoint,
    fault::Fault,
    is_on,
    presets::{ANTHROPIC, AUTH_TOKEN, BEDROCK, CHATGPT, CUSTOM_HEADERS, FOUNDRY, PRESETS, Preset, VERTEX},
    variable,
};
use banyan_protocol::setup::{KeySource, ProviderKind};
use parking_lot::Mutex;
use std::{
    collections::{BTreeSet, HashMap},
    hash::{BuildHasher, RandomState},
    sync::Arc,
    time::{Duration, SystemTime},
};

/// The command that prints Anthropic's key. The engine sets it from `apiKeyHelper` in Claude Code's settings.
pub const KEY_HELPER: &str = "BANYAN_API_KEY_HELPER";
/// How long a credential is used when its issuer does not say.
const DEFAULT_LIFETIME: Duration = Duration::from_secs(300);
/// A credential is renewed this long before it expires, so that no request starts with one that is about to.
const EXPIRY_MARGIN: Duration = Duration::from_secs(120);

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

#[derive(Clone, PartialEq)]
pub(crate) enum Credential {
    None,
    Key(String),
    /// Every service takes it as a bearer's.
    Token(String),
    Aws(AwsKeys),
}

#[derive(Clone)]
struct Lease {
    credential: Credential,
    renew_at: SystemTime,
}

impl Lease {
    fn until(credential: Credential, expiry: SystemTime) -> Self {
        Self { credential, renew_at: expiry.checked_sub(EXPIRY_MARGIN).unwrap_or(expiry) }
    }

    fn lasting(credential: Credential, lifetime: Duration) -> Self {
        Self { credential, renew_at: SystemTime::now() + lifetime }
    }

    fn is_usable(&self, rejected: Option<&Credential>) -> bool {
        SystemTime::now() < self.renew_at && rejected != Some(&self.credential)
    }
}

/// Each is locked while it is renewed, so that many runs cause one renewal.
#[derive(Default)]
pub(crate) struct Leases {
    slots: Mutex<HashMap<u64, Arc<tokio::sync::Mutex<Option<Lease>>>>>,
    hasher: RandomState,
}

impl Leases {
    fn clear(&self) {
        self.slots.lock().clear();
    }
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

impl Providers {
    /// Every variable that is there to hold a provider's credential. AWS's own are not, since the user's tools need them.
    pub fn secret_variables(&self) -> Vec<String> {
        let settings = self.settings();
        let presets = PRESETS.iter().flat_map(|preset| key_variables(preset.id, Some(preset)));
        let own = settings.providers.keys().flat_map(|id| key_variables(id, None));
        let others = [CUSTOM_HEADERS, KEY_HELPER, "CLAUDE_CODE_OAUTH_TOKEN"].into_iter();
        let names: BTreeSet<_> = presets.chain(own).chain(others.map(String::from)).collect();
        names.into_iter().collect()
    }

    pub(crate) fn key_source(&self, key: &Key) -> KeySource {
        match key {
            Key::None | Key::Typed(_) => KeySource::None,
            Key::Variable(name, _) => KeySource::Variable { name: name.clone() },
            Key::Keychain => KeySource::Keychain,
            Key::Issued(Issuer::Helper, _) => KeySource::Helper,
            Key::Issued(Issuer::Aws, _) => KeySource::Aws,
            Key::Issued(Issuer::Google, _) => KeySource::Google,
            Key::Issued(Issuer::Azure, _) => KeySource::Azure,
            Key::Issued(Issuer::ChatGpt, _) => {
                KeySource::Account { email: chatgpt::Registration::read(self.home()).unwrap_or_default().email }
            }
        }
    }

    /// `rejected` is one that the provider has just refused, so that its issuer is asked again.
    pub(crate) async fn credential(
        &self,
        endpoint: &Endpoint,
        rejected: Option<&Credential>,
    ) -> Result<Credential, Fault> {
        let (issuer, variables) = match &endpoint.key {
            Key::None => return Ok(Credential::None),
            Key::Variable(name, token) if name.ends_with("_TOKEN") => return Ok(Credential::Token(token.clone())),
            Key::Variable(_, key) | Key::Typed(key) => return Ok(Credential::Key(key.clone())),
            Key::Keychain => {
                let account = self.keychain().account(&endpoint.id, &endpoint.url);
                return Ok(Credential::Key(self.keychain().read(&account).await?));
            }
            Key::Issued(issuer, variables) => (*issuer, variables),
        };
        let name = self.leases().hasher.hash_one((issuer, variables, &endpoint.url, endpoint.field("profile")));
        let slot = self.leases().slots.lock().entry(name).or_default().clone();
        let mut lease = slot.lock().await;
        if let Some(lease) = lease.as_ref().filter(|lease| lease.is_usable(rejected)) {
            return Ok(lease.credential.clone());
        }
        let programs = program::Programs::new(variables, &self.secret_variables());
        let renewed = match issuer {
            Issuer::Helper => programs.helper_key().await?,
            Issuer::Azure if endpoint.is(FOUNDRY) => programs.azure_token("https://ai.azure.com").await?,
            Issuer::Azure => programs.azure_token("https://cognitiveservices.azure.com").await?,
            Issuer::Aws => aws::keys(endpoint.field("profile"), variables, &programs).await?,
            Issuer::Google => google::token(variables, &endpoint.proxies).await?,
            Issuer::ChatGpt => chatgpt::Account::new(self, endpoint)?.token(rejected.cloned()).await?,
        };
        Ok(lease.insert(renewed).credential.clone())
    }
}

fn home_folder(variables: &Variables) -> Option<&std::path::Path> {
    variable(variables, if cfg!(windows) { "USERPROFILE" } else { "HOME" }).map(AsRef::as_ref)
}
