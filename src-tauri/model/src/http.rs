//! Requests to providers, and their failures.

use crate::fault::{Fault, Kind};
use banyan_protocol::texts;
use banyan_workspace::http::{Proxies, client_builder, root_cause};
use bytes::BytesMut;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::{
    Client, Method, Request, Response, Url,
    header::{CONTENT_TYPE, HeaderValue, IntoHeaderName},
};
use serde_json::Value;
use std::time::Duration;

/// For a request whose answer is small and needs no model.
pub(crate) const SHORT_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_ERROR_BYTES: usize = 64 << 10;
const MAX_JSON_BYTES: usize = 64 << 20;

#[derive(Clone, PartialEq)]
pub(crate) struct ClientOptions {
    pub proxies: Proxies,
    pub tls: bool,
    pub read_timeout: Duration,
}

impl ClientOptions {
    pub fn client(&self) -> Result<Client, Fault> {
        let builder = client_builder(&self.proxies, self.tls).map_err(|error| Fault::fatal(error.to_string()))?;
        let client = builder.read_timeout(self.read_timeout).build();
        client.map_err(|error| Fault::fatal(format!("Could not set up HTTP: {}", root_cause(&error))))
    }
}

pub(crate) fn post_json(url: Url, body: String) -> Request {
    let mut request = Request::new(Method::POST, url);
    request.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    *request.body_mut() = Some(body.into());
    request
}

/// The value is marked as sensitive, which is how [`Fault::without_secrets`] finds it.
pub(crate) fn set_secret(request: &mut Request, name: impl IntoHeaderName, value: &str) -> Result<(), Fault> {
    let mut value = HeaderValue::from_str(value).map_err(|_| Fault::fatal("The key holds a control character."))?;
    value.set_sensitive(true);
    request.headers_mut().insert(name, value);
    Ok(())
}

/// The answer to one request, or null if it is not JSON.
pub(crate) async fn json(mut request: Request, proxies: &Proxies, timeout: Duration) -> Result<Value, Fault> {
    let (server, headers) = (request.url().origin().ascii_serialization(), request.headers().clone());
    let options = ClientOptions { proxies: proxies.clone(), tls: server.starts_with("https:"), read_timeout: timeout };
    *request.timeout_mut() = Some(timeout);
    let response = options.client()?.execute(request).await.map_err(|error| of_transport(&server, &error))?;
    let mut response = accepted(response).await.map_err(|fault| fault.without_secrets(&headers))?;
    Ok(serde_json::from_slice(&read_up_to(&mut response, MAX_JSON_BYTES).await).unwrap_or_default())
}

pub(crate) fn of_transport(url: &str, error: &reqwest::Error) -> Fault {
    let cause = root_cause(error);
    if error.is_connect() {
        Fault::new(Kind::Unreachable, texts::unreachable(url, cause))
    } else {
        Fault::new(Kind::Transient, texts::no_answer(url, cause))
    }
}

pub(crate) async fn accepted(mut response: Response) -> Result<Response, Fault> {
    let status = response.status();
    if status.is_success() {
        return Ok(response);
    }
    if status.is_redirection() {
        let code = status.as_u16();
        return Err(Fault::fatal(format!("HTTP {code}: keys are never sent after a redirect. Use the final URL.")));
    }
    let body = read_up_to(&mut response, MAX_ERROR_BYTES).await;
    Err(Fault::of_response(status.as_u16(), response.headers(), &String::from_utf8_lossy(&body)))
}

async fn read_up_to(response: &mut Response, limit: usize) -> BytesMut {
    let mut body = BytesMut::new();
    while body.len() < limit
        && let Ok(Some(chunk)) = response.chunk().await
    {
        body.extend_from_slice(&chunk);
    }
    body
}

/// Encodes all but the characters that mean nothing in any part of a URL.
pub(crate) fn encode_segment(text: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    utf8_percent_encode(text, RESERVED).to_string()
}
