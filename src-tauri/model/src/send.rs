//! Sending a conversation until it is answered: queueing, retries, and waiting out a lost network.

use crate::{
    Conversation, ModelError,
    endpoint::{Endpoint, Key, redact},
    fault::{Fault, Kind},
    http::root_cause,
    reply::Reply,
    stream, wire,
};
use banyan_protocol::{Turn, setup::Wire};
use bytes::BytesMut;
use futures_util::{FutureExt, StreamExt};
use reqwest::{RequestBuilder, Response, header::CONTENT_TYPE};
use std::{
    future::ready,
    time::{Duration, Instant, SystemTime},
};
use tokio::time::{sleep, timeout};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Progress<'a> {
    /// The provider's cap on requests in flight is reached.
    Queued,
    Sent,
    /// Something arrived that is neither text nor thinking.
    Alive,
    Text(&'a str),
    Thinking(&'a str),
    /// Discards the text and thinking so far.
    Retrying {
        attempt: u32,
        wait: Duration,
        cause: &'a str,
    },
    /// Discards the text and thinking so far. Tries go on without limit.
    Offline {
        cause: &'a str,
    },
}

pub(crate) type Report<'r> = dyn FnMut(Progress<'_>) + Send + 'r;

const RETRIES_IF_NEVER_REACHED: u32 = 2;
/// Waiting out a rate limit is normal, so it gets this many times the usual retries.
const RATE_LIMIT_PATIENCE: u32 = 8;

#[derive(Default)]
struct Tries {
    all: u32,
    failed: u32,
    limited: u32,
    unreachable: u32,
}

impl Conversation {
    /// Dropping the future cancels the request. The turn is not pushed.
    pub async fn send(&self, progress: &mut (dyn FnMut(Progress<'_>) + Send)) -> Result<Turn, ModelError> {
        if let Some(script) = self.model.0.script {
            return Ok(self.recite(script, progress).await);
        }
        let (endpoint, lane) = (&self.model.0.endpoint, &self.model.0.lane);
        let url = endpoint.api(wire::path(endpoint.wire))?;
        let client = lane.client(&endpoint.client_options(&url))?;
        let headers = endpoint.headers(self.model.0.providers.keychain()).await?;
        let mut tries = Tries::default();
        loop {
            let mut request =
                client.post(url.clone()).headers(headers.clone()).header(CONTENT_TYPE, "application/json");
            if endpoint.wire == Wire::Anthropic && self.model.needs_long_context_beta() {
                request = request.header("anthropic-beta", "context-1m-2025-08-07");
            }
            let started = (Instant::now(), SystemTime::now());
            let mut fault = match self.attempt(request, tries.all, progress).await {
                Ok(reply) => return Ok(reply.into_turn(self)),
                Err(fault) => fault,
            };
            fault.message = redact(fault.message, &headers);
            let is_lost = fault.kind == Kind::Unreachable && (self.was_answered || lane.was_reached());
            if is_lost || (fault.kind == Kind::Transient && has_slept(started)) {
                tries.unreachable += 1;
                progress(Progress::Offline { cause: &fault.message });
                sleep(backoff(tries.unreachable).min(Duration::from_secs(5))).await;
                continue;
            }
            let Some(wait) = self.wait_after(&fault, &mut tries) else { return Err(explain(endpoint, fault)) };
            progress(Progress::Retrying { attempt: tries.all, wait, cause: &fault.message });
            sleep(wait).await;
        }
    }

    /// `None` when another try would not help.
    fn wait_after(&self, fault: &Fault, tries: &mut Tries) -> Option<Duration> {
        let retries = self.model.0.endpoint.max_retries;
        tries.all += 1;
        let (count, limit) = match fault.kind {
            Kind::Unreachable => (&mut tries.unreachable, retries.min(RETRIES_IF_NEVER_REACHED)),
            Kind::Transient => (&mut tries.failed, retries),
            Kind::RateLimited => (&mut tries.limited, retries.saturating_mul(RATE_LIMIT_PATIENCE)),
            _ => return self.give_way(fault).then_some(Duration::ZERO),
        };
        *count += 1;
        let wait = fault.retry_after.unwrap_or_else(|| backoff(*count));
        if fault.kind == Kind::RateLimited {
            self.model.0.lane.pause(wait);
        }
        (*count <= limit).then_some(wait)
    }

    async fn attempt(&self, request: RequestBuilder, retries: u32, progress: &mut Report<'_>) -> Result<Reply, Fault> {
        let (endpoint, lane) = (&self.model.0.endpoint, &self.model.0.lane);
        let shares_cache = endpoint.wire == Wire::Anthropic && endpoint.is_official() && !self.was_answered;
        let warming = if shares_cache { lane.warm(self.prefix_hash()).await } else { None };
        let mut slot = std::pin::pin!(lane.slot());
        let _slot = match slot.as_mut().now_or_never() {
            Some(slot) => slot,
            None => {
                progress(Progress::Queued);
                slot.await
            }
        };
        while let Some(left) = lane.pause_left() {
            // Spread out, so that the runs do not all return in the same instant.
            let wait = left.mul_f64(1.0 + fastrand::f64() / 5.0);
            progress(Progress::Retrying { attempt: retries.max(1), wait, cause: "The provider is limiting requests" });
            sleep(wait).await;
        }
        progress(Progress::Sent);
        let response = request.body(self.body()).send().await.map_err(|error| of_transport(endpoint, &error))?;
        lane.note_reached();
        drop(warming);
        let mut bytes = accepted(response).await?.bytes_stream();
        let max_output = self.options.lock().max_output;
        let mut reply = stream::decode(endpoint.wire, &mut bytes, max_output, progress).await;
        if let Some(fault) = reply.fault.take() {
            return Err(fault);
        }
        // A connection is reused only if its body is read to the end, which may trail the last event.
        if !reply.hit_limit && !matches!(bytes.next().now_or_never(), Some(None)) {
            tokio::spawn(timeout(Duration::from_secs(1), bytes.take_while(|chunk| ready(chunk.is_ok())).count()));
        }
        Ok(reply)
    }
}

pub(crate) fn of_transport(endpoint: &Endpoint, error: &reqwest::Error) -> Fault {
    let (url, cause) = (endpoint.shown_url(), root_cause(error));
    if error.is_connect() {
        Fault::new(Kind::Unreachable, format!("Cannot reach {url}: {cause}"))
    } else {
        Fault::new(Kind::Transient, format!("No answer from {url}: {cause}"))
    }
}

pub(crate) async fn accepted(mut response: Response) -> Result<Response, Fault> {
    let status = response.status();
    if status.is_success() {
        return Ok(response);
    }
    if status.is_redirection() {
        let message = format!("HTTP {}: keys are never sent after a redirect. Use the final URL.", status.as_u16());
        return Err(Fault::new(Kind::Fatal, message));
    }
    let body = read_up_to(&mut response, 64 << 10).await;
    Err(Fault::of_response(status.as_u16(), response.headers(), &String::from_utf8_lossy(&body)))
}

pub(crate) async fn read_up_to(response: &mut Response, limit: usize) -> BytesMut {
    let mut body = BytesMut::new();
    while body.len() < limit
        && let Ok(Some(chunk)) = response.chunk().await
    {
        body.extend_from_slice(&chunk);
    }
    body
}

pub(crate) fn explain(endpoint: &Endpoint, fault: Fault) -> ModelError {
    let message = format!("{}: {}", endpoint.label(), fault.message);
    let advice = match (fault.kind, &endpoint.key) {
        (Kind::Overflow, _) => return ModelError::ContextOverflow(message),
        (Kind::ThinkingRejected, _) => return ModelError::ThinkingRejected(message),
        (Kind::Unreachable, _) => "Check the URL, the network and any proxy, and that the server is running.".into(),
        (Kind::Unauthorised, Key::None) => "No key is set for this provider.".into(),
        (Kind::Unauthorised, Key::Variable(name, _)) => format!("Check the key in {name}."),
        (Kind::Unauthorised, Key::Keychain) => "Enter a new key in Settings.".into(),
        (Kind::Unauthorised, Key::Typed(_)) => "Check the key.".into(),
        _ => return ModelError::Other(message),
    };
    ModelError::Other(format!("{}. {advice}", message.trim_end_matches('.')))
}

/// Half a second, doubling up to half a minute, less up to a quarter.
fn backoff(tries: u32) -> Duration {
    let full = Duration::from_millis(250 << tries.min(7)).min(Duration::from_secs(30));
    full.mul_f64(1.0 - fastrand::f64() / 4.0)
}

/// The monotonic clock stands still while the machine sleeps, and the wall clock does not.
fn has_slept((monotonic, wall): (Instant, SystemTime)) -> bool {
    wall.elapsed().is_ok_and(|passed| passed > monotonic.elapsed() + Duration::from_secs(10))
}
