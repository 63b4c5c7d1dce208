//! What Google's and OpenAI's token services have in common.

use super::{Credential, Lease};
use crate::{
    fault::{Fault, Kind},
    http, text_of,
};
use banyan_workspace::{http::Proxies, secrets};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use reqwest::{Method, Request, Url, header::HeaderValue};
use serde::Deserialize;
use serde_json::Value;
use std::time::{Duration, SystemTime};

#[derive(Deserialize)]
pub(super) struct Tokens {
    pub access_token: String,
    pub refresh_token: Option<String>,
    pub id_token: Option<String>,
    #[serde(default)]
    pub scope: String,
    expires_in: Option<u32>,
}

impl Tokens {
    /// `advice` follows the service's own words when it refuses the grant.
    pub async fn request(url: Url, form: &[(&str, &str)], proxies: &Proxies, advice: &str) -> Result<Self, Fault> {
        let answer = post(url, form, proxies).await.map_err(|fault| match fault.kind {
            Kind::Unreachable | Kind::Transient | Kind::RateLimited => fault,
            _ => Fault::fatal(format!(
                "The sign-in was refused: {}. {advice}",
                fault.message.english.trim_end_matches('.')
            )),
        })?;
        ["access_token", "refresh_token", "id_token"].iter().for_each(|name| secrets::remember(text_of(&answer[name])));
        Self::deserialize(answer).map_err(|_| Fault::fatal("The sign-in service answered without a token."))
    }

    pub fn lease(&self) -> Lease {
        let expiry = SystemTime::now() + Duration::from_secs(self.expires_in.unwrap_or(3600).into());
        Lease::until(Credential::Token(self.access_token.clone()), expiry)
    }
}

pub(super) async fn post(url: Url, form: &[(&str, &str)], proxies: &Proxies) -> Result<Value, Fault> {
    let mut request = Request::new(Method::POST, url);
    request.headers_mut().insert("content-type", HeaderValue::from_static("application/x-www-form-urlencoded"));
    let pairs: Vec<_> = form.iter().map(|(name, value)| format!("{name}={}", http::encode_segment(value))).collect();
    *request.body_mut() = Some(pairs.join("&").into());
    http::json(request, proxies, http::SHORT_TIMEOUT).await
}

pub(super) fn base64url(bytes: impl AsRef<[u8]>) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(bytes)
}

pub(super) fn from_base64url(text: &str) -> Option<Vec<u8>> {
    BASE64_URL_SAFE_NO_PAD.decode(text.trim_end_matches('=')).ok()
}
