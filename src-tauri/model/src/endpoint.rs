//! One provider as the presets, the settings and the environment leave it: its URL, key and headers.

use crate::{
    ModelError, Proxies, Variables,
    http::with_scheme,
    keychain::Keychain,
    lane::ClientOptions,
    presets::{ANTHROPIC, AUTH_TOKEN, CUSTOM_HEADERS, Preset},
    variable,
};
use banyan_protocol::setup::{KeySource, ModelSettings, ProviderInfo, ProviderKind, Wire};
use reqwest::{
    Url,
    header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue},
};
use std::time::Duration;

pub(crate) struct Endpoint {
    pub id: String,
    pub preset: Option<&'static Preset>,
    pub wire: Wire,
    pub url: String,
    pub url_variable: Option<&'static str>,
    pub key: Key,
    /// Whether Banyan may choose it unasked.
    pub connected: bool,
    pub max_retries: u32,
    pub max_output: Option<u32>,
    /// `Name: Value` lines.
    headers: String,
    proxies: Proxies,
    stall: Option<Duration>,
}

pub(crate) enum Key {
    None,
    Variable(String, String),
    Keychain,
    /// Typed into the connection form and not stored yet.
    Typed(String),
}

impl Endpoint {
    pub fn find(id: &str, settings: &ModelSettings, variables: &Variables) -> Option<Self> {
        let (preset, stored) = (Preset::named(id), settings.providers.get(id));
        let stored_url = stored_url(id, settings)?;
        let overridden = preset.and_then(|preset| {
            let value = variable(variables, preset.url_variable?)?;
            match preset.kind {
                ProviderKind::Local if value == "off" => None,
                ProviderKind::Local => Some(local_url(value, preset)),
                _ => Some(value.trim_end_matches('/').to_owned()),
            }
        });
        let url_variable = overridden.as_ref().and(preset).and_then(|preset| preset.url_variable);
        let url = overridden.unwrap_or_else(|| stored_url.to_owned());
        let key = if stored.is_some_and(|stored| stored.keychain) && url == stored_url {
            Key::Keychain
        } else {
            let from = |name: String| variable(variables, &name).map(|key| Key::Variable(name, key.into()));
            key_variables(id).into_iter().find_map(from).unwrap_or(Key::None)
        };
        let connected = match preset {
            _ if stored.is_some_and(|stored| stored.disconnected) => false,
            Some(preset) if preset.kind == ProviderKind::Hosted => !matches!(key, Key::None) || url != preset.url,
            _ => stored.is_some(),
        };
        let number = |name| variable(variables, name).and_then(|value| value.parse::<u32>().ok());
        Some(Self {
            id: id.into(),
            preset,
            wire: stored.and_then(|stored| stored.wire).or(preset.map(|preset| preset.wire)).unwrap_or(Wire::Chat),
            url,
            url_variable,
            key,
            connected,
            max_retries: number("CLAUDE_CODE_MAX_RETRIES").unwrap_or(8),
            max_output: number("CLAUDE_CODE_MAX_OUTPUT_TOKENS").filter(|tokens| *tokens > 0),
            headers: variable(variables, CUSTOM_HEADERS).filter(|_| id == ANTHROPIC).unwrap_or_default().into(),
            proxies: Proxies::new(variables, settings.proxy.as_deref()),
            stall: number("API_TIMEOUT_MS").filter(|ms| *ms > 0).map(|ms| Duration::from_millis(ms.into())),
        })
    }

    /// For a scripted model. Without a URL, nothing can be sent to it.
    pub fn nowhere(id: &str) -> Self {
        Self {
            id: id.into(),
            preset: None,
            wire: Wire::Chat,
            url: String::new(),
            url_variable: None,
            key: Key::None,
            connected: false,
            max_retries: 0,
            max_output: None,
            headers: String::new(),
            proxies: Proxies::new(&Variables::new(), None),
            stall: None,
        }
    }

    pub fn kind(&self) -> ProviderKind {
        self.preset.map_or(ProviderKind::Custom, |preset| preset.kind)
    }

    pub fn label(&self) -> &str {
        self.preset.map_or(&self.id, |preset| preset.label)
    }

    /// The maker's own service, rather than something that imitates it.
    pub fn is_official(&self) -> bool {
        self.preset.is_some_and(|preset| preset.kind == ProviderKind::Hosted && preset.url == self.url)
    }

    pub fn info(&self) -> ProviderInfo {
        ProviderInfo {
            id: self.id.clone(),
            label: self.label().into(),
            kind: self.kind(),
            wire: self.wire,
            url: self.shown_url(),
            url_variable: self.url_variable.map(String::from),
            key: match &self.key {
                Key::None | Key::Typed(_) => KeySource::None,
                Key::Variable(name, _) => KeySource::Variable { name: name.clone() },
                Key::Keychain => KeySource::Keychain,
            },
            connected: self.connected,
            suggested_model: self.preset.and_then(|preset| preset.model_for("sonnet")).map(String::from),
        }
    }

    /// The URL without the parts that could hold a secret.
    pub fn shown_url(&self) -> String {
        match Url::parse(&self.url) {
            Ok(url) if url.has_host() => {
                format!("{}{}", url.origin().ascii_serialization(), url.path().trim_end_matches('/'))
            }
            _ => self.url.clone(),
        }
    }

    pub fn base(&self) -> Result<Url, ModelError> {
        Url::parse(&self.url).ok().filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
            let source = self.url_variable.map_or_else(|| format!("The URL of {}", self.label()), String::from);
            ModelError::Other(format!("{source} must be a URL that starts with http:// or https://."))
        })
    }

    /// The URL of an API call such as `models`. Anthropic's bases come without `/v1`, and OpenAI's with it.
    pub fn api(&self, call: &str) -> Result<Url, ModelError> {
        let mut url = self.base()?;
        let base = url.path().trim_end_matches('/');
        let version = if self.wire == Wire::Anthropic && !base.ends_with("/v1") { "/v1" } else { "" };
        url.set_path(&format!("{base}{version}/{call}"));
        Ok(url)
    }

    pub fn client_options(&self, url: &Url) -> ClientOptions {
        // A local server may spend many minutes reading a long prompt before it sends a byte.
        let usual = Duration::from_secs(if self.kind() == ProviderKind::Local { 1200 } else { 300 });
        ClientOptions {
            proxies: self.proxies.clone(),
            tls: url.scheme() == "https",
            stall: self.stall.unwrap_or(usual),
        }
    }

    /// Secret values are marked as sensitive, which is how [`redact`] finds them.
    pub async fn headers(&self, keychain: &Keychain) -> Result<HeaderMap, ModelError> {
        let key = match &self.key {
            Key::None => None,
            Key::Variable(_, key) | Key::Typed(key) => Some(key.clone()),
            Key::Keychain => Some(keychain.read(&keychain.account(&self.id, &self.url)).await?),
        };
        let mut headers = HeaderMap::new();
        if self.wire == Wire::Anthropic {
            headers.insert("anthropic-version", HeaderValue::from_static("2023-06-01"));
        }
        if let Some(key) = key {
            let (name, value) =
                if self.wire == Wire::Anthropic && !matches!(&self.key, Key::Variable(name, _) if name == AUTH_TOKEN) {
                    (HeaderName::from_static("x-api-key"), key)
                } else {
                    (AUTHORIZATION, format!("Bearer {key}"))
                };
            let bad_key = || ModelError::Other(format!("The key for {} holds a control character.", self.label()));
            headers.insert(name, secret(&value).ok_or_else(bad_key)?);
        }
        for line in self.headers.lines().filter(|line| !line.trim().is_empty()) {
            let (name, value) = line
                .split_once(':')
                .and_then(|(name, value)| Some((HeaderName::try_from(name.trim()).ok()?, secret(value.trim())?)))
                .ok_or_else(|| ModelError::Other(format!("Each line of {CUSTOM_HEADERS} must be `Name: Value`.")))?;
            headers.insert(name, value);
        }
        Ok(headers)
    }
}

pub(crate) fn key_variables(id: &str) -> Vec<String> {
    match Preset::named(id).map(|preset| preset.key_variables) {
        None | Some([]) => vec![format!("BANYAN_{}_API_KEY", id.to_uppercase().replace('-', "_"))],
        Some(names) => names.iter().map(ToString::to_string).collect(),
    }
}

/// The provider's URL before any variable changes it.
pub(crate) fn stored_url<'a>(id: &str, settings: &'a ModelSettings) -> Option<&'a str> {
    let stored = settings.providers.get(id).and_then(|stored| stored.url.as_deref());
    stored.or(Preset::named(id).map(|preset| preset.url)).map(|url| url.trim().trim_end_matches('/'))
}

/// Reads the forms that `OLLAMA_HOST` takes: a host, a host with a port, or a URL.
fn local_url(value: &str, preset: &Preset) -> String {
    let host = if value.starts_with(':') { format!("127.0.0.1{value}") } else { value.to_owned() };
    let Some(mut url) = with_scheme(&host) else { return host };
    // Both setters fail only for URLs without a host, which `Endpoint::base` refuses later.
    if !host.contains(':') {
        let _ = url.set_port(with_scheme(preset.url).and_then(|usual| usual.port()));
    }
    if url.host_str() == Some("0.0.0.0") {
        let _ = url.set_host(Some("127.0.0.1"));
    }
    format!("{}/v1", url.as_str().trim_end_matches('/').trim_end_matches("/v1"))
}

fn secret(text: &str) -> Option<HeaderValue> {
    let mut value = HeaderValue::from_str(text).ok()?;
    value.set_sensitive(true);
    Some(value)
}

/// Some servers quote the key in their errors. Values too short to be real keys are left, as they match plain words.
pub(crate) fn redact(message: String, headers: &HeaderMap) -> String {
    let secrets = headers.values().filter(|value| value.is_sensitive()).filter_map(|value| value.to_str().ok());
    secrets
        .map(|value| value.trim_start_matches("Bearer "))
        .filter(|secret| secret.len() >= 8)
        .fold(message, |message, secret| message.replace(secret, "[hidden]"))
}
