//! One provider as the presets, the settings and the environment leave it: its URL, its key and its limits.

mod key;

pub use key::KEY_HELPER;
pub(crate) use key::{Issuer, Key, key_variables};

use crate::{
    Variables,
    fault::Fault,
    http::ClientOptions,
    is_name_character, is_on,
    presets::{ANTHROPIC, CUSTOM_HEADERS, Preset, VERTEX},
    variable,
};
use banyan_protocol::setup::{ModelSettings, ProviderField, ProviderKind, Wire};
use banyan_workspace::http::{Proxies, with_scheme};
use reqwest::Url;
use std::time::Duration;

#[derive(PartialEq)]
pub(crate) struct Endpoint {
    pub id: String,
    pub preset: Option<&'static Preset>,
    pub wire: Wire,
    pub url: String,
    pub url_variable: Option<&'static str>,
    pub fields: Vec<ProviderField>,
    pub key: Key,
    /// Whether Banyan may choose it unasked.
    pub connected: bool,
    /// A variable makes it Claude Code's provider in place of Anthropic.
    pub is_switched_on: bool,
    pub max_retries: u32,
    pub max_output: Option<u32>,
    /// `Name: Value` lines.
    pub headers: String,
    pub proxies: Proxies,
    timeout: Option<Duration>,
}

impl Endpoint {
    pub fn find(id: &str, settings: &ModelSettings, variables: &Variables) -> Option<Self> {
        let (preset, stored) = (Preset::of(id, settings), settings.providers.get(id));
        let overridden = preset.and_then(|preset| {
            let value = variable(variables, preset.url_variable?)?;
            match preset.kind {
                ProviderKind::Local if value == "off" => None,
                ProviderKind::Local => Some(local_url(value, preset)),
                _ => Some(value.trim_end_matches('/').to_owned()),
            }
        });
        let number = |name| variable(variables, name).and_then(|value| value.parse::<u32>().ok());
        let switch = preset.and_then(|preset| preset.switch);
        let mut endpoint = Self {
            preset,
            wire: stored.and_then(|stored| stored.wire).or(preset.map(|preset| preset.wire)).unwrap_or(Wire::Chat),
            url_variable: overridden.as_ref().and(preset).and_then(|preset| preset.url_variable),
            fields: fields(id, settings, variables),
            is_switched_on: switch.is_some_and(|name| is_on(variables, &format!("CLAUDE_CODE_USE_{name}"))),
            max_retries: number("CLAUDE_CODE_MAX_RETRIES").unwrap_or(8),
            max_output: number("CLAUDE_CODE_MAX_OUTPUT_TOKENS").filter(|tokens| *tokens > 0),
            proxies: Proxies::new(variables, settings.proxy.as_deref()),
            timeout: number("API_TIMEOUT_MS").filter(|ms| *ms > 0).map(|ms| Duration::from_millis(ms.into())),
            ..Self::blank(id)
        };
        let saved = stored.and_then(|stored| stored.url.as_deref()).map(|url| url.trim().trim_end_matches('/').into());
        endpoint.url = overridden.or(saved).or_else(|| endpoint.usual_url())?;
        if id == ANTHROPIC || endpoint.is_switched_on {
            endpoint.headers = variable(variables, CUSTOM_HEADERS).unwrap_or_default().into();
        }
        let is_in_keychain =
            stored.is_some_and(|stored| stored.keychain) && stored_url(id, settings).as_ref() == Some(&endpoint.url);
        endpoint.key = Key::find(&endpoint, is_in_keychain, variables);
        endpoint.connected = match endpoint.kind() {
            _ if stored.is_some_and(|stored| stored.disconnected) => false,
            ProviderKind::Hosted => endpoint.key != Key::None || !endpoint.is_official(),
            ProviderKind::Plan => endpoint.key != Key::None,
            // Cloud credentials lie on many machines for other purposes, so they alone connect nothing.
            ProviderKind::Cloud => {
                let has_own_key = matches!(endpoint.key, Key::Variable(..)) && endpoint.base().is_ok();
                endpoint.is_switched_on || stored.is_some() || has_own_key
            }
            ProviderKind::Local | ProviderKind::Custom => stored.is_some(),
        };
        Some(endpoint)
    }

    /// It has no URL, so nothing can be sent to it. A scripted model uses it as it is.
    pub fn blank(id: &str) -> Self {
        Self {
            id: id.into(),
            preset: None,
            wire: Wire::Chat,
            url: String::new(),
            url_variable: None,
            fields: Vec::new(),
            key: Key::None,
            connected: false,
            is_switched_on: false,
            max_retries: 0,
            max_output: None,
            headers: String::new(),
            proxies: Proxies::new(&Variables::new(), None),
            timeout: None,
        }
    }

    pub fn kind(&self) -> ProviderKind {
        self.preset.map_or(ProviderKind::Custom, |preset| preset.kind)
    }

    pub fn label(&self) -> &str {
        self.preset.map_or(&self.id, |preset| preset.label)
    }

    pub fn is(&self, preset: &str) -> bool {
        self.preset.is_some_and(|own| own.id == preset)
    }

    /// The maker's own service, rather than something that imitates it.
    pub fn is_official(&self) -> bool {
        self.kind() != ProviderKind::Local && self.usual_url().as_ref() == Some(&self.url)
    }

    /// Anthropic, or a cloud that serves its models.
    pub fn serves_claude(&self) -> bool {
        self.preset.is_some_and(|preset| preset.wire == Wire::Anthropic)
    }

    /// Empty when it is not set.
    pub fn field(&self, name: &str) -> &str {
        self.fields.iter().find(|field| field.name == name).map_or("", |field| &field.value)
    }

    /// A field that becomes part of a URL, where any other character could change the server.
    pub fn url_field(&self, name: &str) -> Result<&str, Fault> {
        let fields = self.preset.map_or(&[][..], |preset| preset.fields);
        let variable = fields.iter().find(|field| field.name == name).and_then(|field| field.variables.first());
        match (self.field(name), variable) {
            ("", Some(variable)) => Err(Fault::fatal(format!("No {name} is set. Set {variable}, or enter one."))),
            ("", None) => Err(Fault::fatal(format!("No {name} is set. Enter one."))),
            (value, _) if value.chars().all(is_name_character) => Ok(value),
            (value, _) => {
                Err(Fault::fatal(format!("A {name} takes letters, digits, - and _, so `{value}` will not do.")))
            }
        }
    }

    /// The preset's URL, with its fields filled in.
    pub fn usual_url(&self) -> Option<String> {
        let fill = |url: String, field: &ProviderField| url.replace(&format!("{{{}}}", field.name), &field.value);
        let template = match self.field("region") {
            "global" if self.is(VERTEX) => "https://aiplatform.googleapis.com/v1",
            "us" | "eu" if self.is(VERTEX) => "https://aiplatform.{region}.rep.googleapis.com/v1",
            _ => self.preset?.url,
        };
        Some(self.fields.iter().fold(template.into(), fill))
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

    pub fn base(&self) -> Result<Url, Fault> {
        let template = self.preset.filter(|_| self.is_official()).map_or("", |preset| preset.url);
        for field in self.fields.iter().filter(|field| template.contains(&format!("{{{}}}", field.name))) {
            self.url_field(&field.name)?;
        }
        Url::parse(&self.url).ok().filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
            let source = self.url_variable.unwrap_or("Its URL");
            Fault::fatal(format!("{source} must be a URL that starts with http:// or https://."))
        })
    }

    /// The base with `path` after its own path. Its query stays.
    pub fn below(&self, path: &str) -> Result<Url, Fault> {
        let mut url = self.base()?;
        url.set_path(&format!("{}/{path}", url.path().trim_end_matches('/')));
        Ok(url)
    }

    /// How long the server may send nothing.
    pub fn timeout(&self) -> Duration {
        // A local server may spend many minutes reading a long prompt before it sends a byte.
        self.timeout.unwrap_or(Duration::from_secs(if self.kind() == ProviderKind::Local { 1200 } else { 300 }))
    }

    pub fn client_options(&self, url: &Url) -> ClientOptions {
        ClientOptions { proxies: self.proxies.clone(), tls: url.scheme() == "https", read_timeout: self.timeout() }
    }
}

/// The provider's URL before any variable changes it.
pub(crate) fn stored_url(id: &str, settings: &ModelSettings) -> Option<String> {
    if let Some(url) = settings.providers.get(id).and_then(|stored| stored.url.as_deref()) {
        return Some(url.trim().trim_end_matches('/').into());
    }
    let (preset, fields) = (Preset::of(id, settings), fields(id, settings, &Variables::new()));
    Endpoint { preset, fields, ..Endpoint::blank(id) }.usual_url()
}

fn fields(id: &str, settings: &ModelSettings, variables: &Variables) -> Vec<ProviderField> {
    let fields = Preset::of(id, settings).into_iter().flat_map(|preset| preset.fields).map(|field| {
        let set = field.variables.iter().find_map(|name| Some((*name, variable(variables, name)?)));
        let stored = settings.providers.get(id).and_then(|stored| stored.fields.get(field.name));
        let value = set.map(|(_, value)| value).or(stored.map(|value| value.trim())).unwrap_or(field.default);
        ProviderField { name: field.name.into(), value: value.into(), variable: set.map(|(name, _)| name.into()) }
    });
    fields.collect()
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
