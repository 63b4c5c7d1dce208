//! WebFetch and WebSearch.

mod addresses;
mod fetch;
mod html;
mod search;

pub use fetch::Fetch;
pub(crate) use fetch::WebFetch;
pub use search::{SearchEndpoint, WebSearch};

use crate::{Context, cancelled, root_cause};
use banyan_protocol::ToolOutput;
use banyan_workspace::Environment;
use reqwest::{Client, ClientBuilder, NoProxy, Proxy, Response, Url, redirect::Policy};
use std::time::Duration;

const DEADLINE: Duration = Duration::from_secs(30);
const BODY_BYTES: usize = 10 << 20;

/// Ends `work` at the deadline, or when the call is cancelled.
async fn limited(context: &Context, work: impl Future<Output = Result<ToolOutput, String>>) -> ToolOutput {
    match context.cancel.run_until_cancelled(tokio::time::timeout(DEADLINE, work)).await {
        Some(Ok(result)) => result.unwrap_or_else(ToolOutput::failed),
        Some(Err(_)) => ToolOutput::failed(format!("No complete answer came within {DEADLINE:?}.")),
        None => cancelled(),
    }
}

fn either_case<'a>(environment: &'a Environment, name: &str) -> Option<&'a str> {
    environment.get(name).or_else(|| environment.get(&name.to_uppercase()))
}

/// The proxy that the environment names for this address's scheme.
fn proxy_for(url: &Url, environment: &Environment) -> Result<Option<Url>, String> {
    let name = format!("{}_proxy", url.scheme());
    let Some(proxy) = either_case(environment, &name).or_else(|| either_case(environment, "all_proxy")) else {
        return Ok(None);
    };
    let proxy = if proxy.contains("://") { proxy.into() } else { format!("http://{proxy}") };
    // The error leaves the address out, since it may hold a password.
    Url::parse(&proxy).map(Some).map_err(|error| format!("The proxy in the environment is not valid: {error}."))
}

/// It follows no redirects, and knows no proxy but the one given.
fn client(proxy: Option<Url>, environment: &Environment) -> Result<ClientBuilder, String> {
    // This fails only when a provider is installed already.
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but the other provider needs a long C build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let agent = concat!("Banyan/", env!("CARGO_PKG_VERSION"));
    let builder = Client::builder().user_agent(agent).redirect(Policy::none()).no_proxy();
    let Some(proxy) = proxy else { return Ok(builder) };
    let direct = NoProxy::from_string(either_case(environment, "no_proxy").unwrap_or("localhost,127.0.0.0/8,::1"));
    Ok(builder.proxy(Proxy::all(proxy).map_err(explain)?.no_proxy(direct)))
}

/// Off the async threads, because it reads the system's certificates.
pub(crate) async fn build(client: ClientBuilder) -> Result<Client, String> {
    tokio::task::spawn_blocking(|| client.build()).await.map_err(|error| error.to_string())?.map_err(explain)
}

async fn body(mut response: Response) -> Result<Vec<u8>, String> {
    let too_large = || Err("The answer is over 10 MB, too large for this tool.".into());
    if response.content_length().is_some_and(|length| length > BODY_BYTES as u64) {
        return too_large();
    }
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(explain)? {
        if bytes.len() + chunk.len() > BODY_BYTES {
            return too_large();
        }
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes)
}

fn explain(error: reqwest::Error) -> String {
    format!("The request failed: {}.", root_cause(&error.without_url()))
}
