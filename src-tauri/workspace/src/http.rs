//! The one way to build an HTTP client: with the user's proxies, and with TLS roots only when it needs them.

use reqwest::{Client, ClientBuilder, NoProxy, Proxy, Url, redirect::Policy};
use std::{collections::BTreeMap, error::Error, time::Duration};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

/// It leaves the address out, since that may hold a password.
#[derive(Debug, thiserror::Error)]
#[error("The proxy must be an http, https, socks5 or socks5h URL, such as http://proxy.example:3128.")]
pub struct BadProxy;

/// Where requests go on their way out. Loopback addresses are always reached directly.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Proxies {
    pub(crate) http: Option<String>,
    pub(crate) https: Option<String>,
    /// In the syntax of `NO_PROXY`.
    pub(crate) bypass: String,
}

impl Proxies {
    /// `setting` is the proxy of Banyan's settings, which wins over the variables.
    pub fn new(variables: &BTreeMap<String, String>, setting: Option<&str>) -> Self {
        let get = |name: &str| variables.get(name).map(|value| value.trim()).filter(|value| !value.is_empty());
        let either_case = |name: &str| get(&name.to_lowercase()).or_else(|| get(name));
        let proxy = |name| setting.or_else(|| either_case(name)).or_else(|| either_case("ALL_PROXY")).map(String::from);
        Self {
            http: proxy("HTTP_PROXY"),
            https: proxy("HTTPS_PROXY"),
            bypass: format!("localhost,127.0.0.0/8,::1,{}", either_case("NO_PROXY").unwrap_or_default()),
        }
    }

    /// The proxy for this address's scheme, whether or not its host bypasses it.
    pub fn for_scheme(&self, url: &Url) -> Option<Url> {
        proxy_url(if url.scheme() == "https" { &self.https } else { &self.http }.as_deref()?).ok()
    }
}

/// A builder that follows no redirects. Without `tls` it skips loading the system's roots, and so can only reach
/// `http` URLs.
pub fn client_builder(proxies: &Proxies, tls: bool) -> Result<ClientBuilder, BadProxy> {
    // An error only means that a provider is installed already.
    #[expect(deprecated, reason = "the post-quantum provider needs a long C build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut builder = Client::builder()
        .user_agent(concat!("banyan/", env!("CARGO_PKG_VERSION")))
        .redirect(Policy::none())
        .connect_timeout(CONNECT_TIMEOUT)
        .no_proxy();
    let http = proxies.http.as_deref().map(|url| proxy_url(url).map(Proxy::http));
    let https = proxies.https.as_deref().map(|url| proxy_url(url).map(Proxy::https));
    for proxy in http.into_iter().chain(https) {
        builder = builder.proxy(proxy?.map_err(|_| BadProxy)?.no_proxy(NoProxy::from_string(&proxies.bypass)));
    }
    let proxy_needs_tls = proxies.http.as_deref().is_some_and(|url| url.starts_with("https:"));
    Ok(if tls || proxy_needs_tls { builder } else { builder.tls_certs_only([]) })
}

pub fn proxy_url(text: &str) -> Result<Url, BadProxy> {
    let url = with_scheme(text).ok_or(BadProxy)?;
    if matches!(url.scheme(), "http" | "https" | "socks5" | "socks5h") { Ok(url) } else { Err(BadProxy) }
}

/// Reads `host:port` as an `http` URL.
pub fn with_scheme(text: &str) -> Option<Url> {
    if text.contains("://") { Url::parse(text) } else { Url::parse(&format!("http://{text}")) }.ok()
}

/// The innermost cause, which names the problem without repeating the URL.
pub fn root_cause<'a>(error: &'a (dyn Error + 'static)) -> &'a (dyn Error + 'static) {
    error.source().map_or(error, root_cause)
}
