//! Where a provider's credential comes from. Each source is named here, and none is a cloud's metadata server.

mod aws;
mod chatgpt;
mod google;
mod oauth;
mod program;
mod sign_in;

pub(crate) use aws::Keys as AwsKeys;

use crate::{
    Variables,
    endpoint::{Endpoint, Issuer, KEY_HELPER, Key, key_variables},
    fault::Fault,
    keychain::Keychain,
    presets::{CUSTOM_HEADERS, FOUNDRY, PRESETS},
    variable,
};
use banyan_protocol::setup::{KeySource, ModelSettings};
use banyan_workspace::secrets;
use parking_lot::Mutex;
use std::{
    collections::{BTreeSet, HashMap},
    hash::{BuildHasher, RandomState},
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, SystemTime},
};
use tokio::sync::watch;

/// How long a credential is used when its issuer does not say.
const DEFAULT_LIFETIME: Duration = Duration::from_secs(300);
/// A credential is renewed this long before it expires, so that no request starts with one that is about to.
const EXPIRY_MARGIN: Duration = Duration::from_secs(120);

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

pub(crate) struct Credentials {
    home: PathBuf,
    settings: watch::Receiver<Arc<ModelSettings>>,
    pub keychain: Keychain,
    /// Each is locked while it is renewed, so that many runs cause one renewal.
    leases: Mutex<HashMap<u64, Arc<tokio::sync::Mutex<Option<Lease>>>>>,
    hasher: RandomState,
    sign_ins: sign_in::SignIns,
}

impl Credentials {
    pub fn new(home: &Path, settings: watch::Receiver<Arc<ModelSettings>>) -> Self {
        let (leases, hasher, sign_ins) = Default::default();
        Self { home: home.into(), settings, keychain: Keychain::new(home), leases, hasher, sign_ins }
    }

    /// Every variable that is there to hold a provider's credential. AWS's own are not, since the user's tools need them.
    pub fn secret_variables(&self) -> Vec<String> {
        let settings = self.settings.borrow().clone();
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
                KeySource::Account { email: chatgpt::Registration::read(&self.home).unwrap_or_default().email }
            }
        }
    }

    /// `rejected` is one that the provider has just refused, so that its issuer is asked again.
    pub async fn get(
        self: &Arc<Self>,
        endpoint: &Endpoint,
        rejected: Option<&Credential>,
    ) -> Result<Credential, Fault> {
        let (issuer, variables) = match &endpoint.key {
            Key::None => return Ok(Credential::None),
            Key::Variable(name, token) if name.ends_with("_TOKEN") => return Ok(Credential::Token(token.clone())),
            Key::Variable(_, key) | Key::Typed(key) => return Ok(Credential::Key(key.clone())),
            Key::Keychain => {
                let account = self.keychain.account(&endpoint.id, &endpoint.url);
                return Ok(Credential::Key(self.keychain.read(&account).await?));
            }
            Key::Issued(issuer, variables) => (*issuer, variables),
        };
        let name = self.hasher.hash_one((issuer, variables, &endpoint.url, endpoint.field("profile")));
        let slot = self.leases.lock().entry(name).or_default().clone();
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
        match &renewed.credential {
            Credential::Key(secret) | Credential::Token(secret) => secrets::remember(secret),
            Credential::Aws(keys) => keys.secrets().for_each(secrets::remember),
            Credential::None => {}
        }
        Ok(lease.insert(renewed).credential.clone())
    }
}

fn home_folder(variables: &Variables) -> Option<&Path> {
    variable(variables, if cfg!(windows) { "USERPROFILE" } else { "HOME" }).map(AsRef::as_ref)
}
