//! HTTP clients that follow the user's proxies and load TLS roots only when they need them.

use crate::{Variables, variable};
use reqwest::{ClientBuilder, NoProxy, Proxy, Url, redirect::Policy};
use std::{error::Error, time::Duration};

#[derive(Debug, thiserror::Error)]
#[error("The proxy must be an http, https, socks5 or socks5h URL, such as http://proxy.example:3128.")]
pub struct BadProxy;

/// Where requests go on their way out. Loopback addresses are always reached directly.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Proxies {
    http: Option<String>,
    https: Option<String>,
    bypass: String,
}

impl Proxies {
    /// `setting` is the proxy of Banyan's settings, which wins over the variables.
    pub fn new(variables: &Variables, setting: Option<&str>) -> Self {
        let either_case = |name: &str| variable(variables, &name.to_lowercase()).or_else(|| variable(variables, name));
        let proxy = |name| setting.or_else(|| either_case(name)).or_else(|| either_case("ALL_PROXY")).map(String::from);
        Self {
            http: proxy("HTTP_PROXY"),
            https: proxy("HTTPS_PROXY"),
            bypass: format!("localhost,127.0.0.0/8,::1,{}", either_case("NO_PROXY").unwrap_or_default()),
        }
    }
}

/// A builder that follows no redirects. Without `tls` it skips loading the system's roots, and so can only reach
/// `http` URLs.
pub fn client_builder(proxies: &Proxies, tls: bool) -> Result<ClientBuilder, BadProxy> {
    // An error only means that a provider is installed already.
    #[expect(deprecated, reason = "the post-quantum provider needs a long C build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut builder = reqwest::Client::builder()
        .user_agent(concat!("banyan/", env!("CARGO_PKG_VERSION")))
        .redirect(Policy::none())
        .connect_timeout(Duration::from_secs(15))
        .no_proxy();
    let http = proxies.http.as_deref().map(|url| proxy_url(url).map(Proxy::http));
    let https = proxies.https.as_deref().map(|url| proxy_url(url).map(Proxy::https));
    for proxy in http.into_iter().chain(https) {
        builder = builder.proxy(proxy?.map_err(|_| BadProxy)?.no_proxy(NoProxy::from_string(&proxies.bypass)));
    }
    let proxy_needs_tls = proxies.http.as_deref().is_some_and(|url| url.starts_with("https:"));
    Ok(if tls || proxy_needs_tls { builder } else { builder.tls_certs_only([]) })
}

pub(crate) fn proxy_url(text: &str) -> Result<Url, BadProxy> {
    let url = with_scheme(text).ok_or(BadProxy)?;
    if matches!(url.scheme(), "http" | "https" | "socks5" | "socks5h") { Ok(url) } else { Err(BadProxy) }
}

/// Reads `host:port` as an `http` URL.
pub(crate) fn with_scheme(text: &str) -> Option<Url> {
    if text.contains("://") { Url::parse(text) } else { Url::parse(&format!("http://{text}")) }.ok()
}

/// The innermost cause, which names the problem without repeating the URL.
pub(crate) fn root_cause(mut error: &dyn Error) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    error.to_string()
}
