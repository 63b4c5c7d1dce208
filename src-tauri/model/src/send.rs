//! Sending a conversation until it is answered: queueing, retries, and waiting out a lost network.

use crate::{
    Conversation, ModelError, Progress, Report,
    advice::explain,
    auth::Credential,
    endpoint::Key,
    fault::{Fault, Kind},
    http,
    presets::OLLAMA,
    provider_state::Slot,
    reply::Reply,
    scripted, stream,
};
use banyan_protocol::{Turn, setup::Wire, texts};
use futures_util::{FutureExt, StreamExt};
use parking_lot::Mutex;
use reqwest::{Client, Request, Response, header::HeaderValue};
use std::{
    future::ready,
    time::{Duration, SystemTime},
};
use tokio::time::{Instant, sleep_until, timeout};

/// For a failure that waiting seldom cures, and for any when there is a fallback.
const FEW_RETRIES: u32 = 2;
/// Waiting out a rate limit is normal, so it gets this many times the usual retries.
const RATE_LIMIT_FACTOR: u32 = 8;
const MAX_WAIT_WITH_FALLBACK: Duration = Duration::from_secs(60);
/// Pings keep a stream open for this many times the time-out, since some models think at length unseen.
const PING_FACTOR: u32 = 2;

#[derive(Default)]
struct Attempts {
    has_fallback: bool,
    all: u32,
    failed: u32,
    limited: u32,
    unreachable: u32,
    /// What the last try was sent with, if it was refused for that.
    rejected: Option<Credential>,
    has_renewed: bool,
}

/// A reply that is arriving. If it is dropped before it is whole, what is known of it still counts.
struct Unfinished<'a> {
    conversation: &'a Conversation,
    reply: Reply,
}

impl Drop for Unfinished<'_> {
    fn drop(&mut self) {
        self.conversation.count_unfinished(&self.reply);
    }
}

impl Conversation {
    /// Dropping the future cancels the request. The turn is not pushed.
    pub async fn send(&self, progress: &mut (dyn FnMut(Progress<'_>) + Send)) -> Result<Turn, ModelError> {
        self.send_with_fallback(false, progress).await
    }

    /// With a fallback, a provider that is overloaded or used up is soon given up as [`ModelError::Unavailable`].
    pub async fn send_with_fallback(
        &self,
        has_fallback: bool,
        progress: &mut (dyn FnMut(Progress<'_>) + Send),
    ) -> Result<Turn, ModelError> {
        if let Some(script) = self.model.0.script {
            let reply = scripted::reply(script(&self.script_history), progress).await;
            return Ok(Turn { usd: Some(0.0), ..self.turn_of(reply) });
        }
        self.check_fit()?;
        let (endpoint, state) = (&self.model.0.endpoint, &self.model.0.state);
        let mut attempts = Attempts { has_fallback, ..Attempts::default() };
        loop {
            let started = (Instant::now(), SystemTime::now());
            let fault = match self.attempt(&mut attempts, progress).await {
                Ok(reply) => return Ok(self.turn_of(reply)),
                Err(fault) => fault,
            };
            let cause = texts::from_provider(endpoint.label(), fault.message.clone());
            let is_lost = fault.kind == Kind::Unreachable && (self.was_answered || state.was_reached());
            if is_lost || (fault.kind == Kind::Transient && has_slept(started)) {
                attempts.unreachable += 1;
                let wait = state.wait(backoff(attempts.unreachable).min(Duration::from_secs(5)));
                progress(Progress::Offline { cause: &cause });
                wait.await;
                continue;
            }
            let Some(wait) = self.wait_after(&fault, &mut attempts) else {
                let error = explain(endpoint, &fault);
                let is_unavailable =
                    has_fallback && matches!(fault.kind, Kind::Transient | Kind::RateLimited | Kind::Spent);
                return Err(if is_unavailable { ModelError::Unavailable(error.into()) } else { error });
            };
            let _pause = (fault.kind == Kind::RateLimited).then(|| state.pause(self.model.id(), wait));
            let waiting = state.wait(wait);
            progress(Progress::Retrying { attempt: attempts.all, wait, cause: &cause });
            waiting.await;
        }
    }

    /// Ollama cuts a prompt that is too long, and says nothing.
    fn check_fit(&self) -> Result<(), ModelError> {
        let (id, tokens) = (self.model.id(), self.estimated_tokens());
        match self.model.0.state.served_context(id) {
            Some(context) if tokens > context && self.model.0.endpoint.is(OLLAMA) => Err(ModelError::ContextOverflow(
                format!(
                    "Ollama gives {id} a context of {context} tokens, and the prompt has about {tokens}. Start Ollama \
                     with a larger OLLAMA_CONTEXT_LENGTH, such as 64000"
                )
                .into(),
            )),
            _ => Ok(()),
        }
    }

    /// `None` when another try would not help.
    fn wait_after(&self, fault: &Fault, attempts: &mut Attempts) -> Option<Duration> {
        let retries = self.model.0.endpoint.max_retries;
        attempts.all += 1;
        let (count, limit) = match fault.kind {
            Kind::Unreachable => (&mut attempts.unreachable, retries.min(FEW_RETRIES)),
            Kind::Garbled => (&mut attempts.failed, retries.min(FEW_RETRIES)),
            Kind::Transient => (&mut attempts.failed, retries),
            Kind::RateLimited => (&mut attempts.limited, retries.saturating_mul(RATE_LIMIT_FACTOR)),
            Kind::Unauthorised => {
                let may_renew = matches!(self.model.0.endpoint.key, Key::Issued(..));
                return (may_renew && !std::mem::replace(&mut attempts.has_renewed, true)).then_some(Duration::ZERO);
            }
            _ => return self.drop_rejected_option(fault).then_some(Duration::ZERO),
        };
        *count += 1;
        let wait = fault.retry_after.unwrap_or_else(|| backoff(*count));
        let falls_back = attempts.has_fallback && (*count > FEW_RETRIES || wait > MAX_WAIT_WITH_FALLBACK);
        (*count <= limit && !falls_back).then_some(wait)
    }

    async fn attempt(&self, attempts: &mut Attempts, progress: &mut Report<'_>) -> Result<Reply, Fault> {
        let (endpoint, state) = (&self.model.0.endpoint, &self.model.0.state);
        let url = endpoint.format().url(endpoint, self.model.id())?;
        let client = state.client(&endpoint.client_options(&url))?;
        let shares_cache = endpoint.wire == Wire::Anthropic && endpoint.is_official() && !self.was_answered;
        let warming = if shares_cache { state.warm(self.prefix_hash()).await } else { None };
        let _slot = self.take_slot(attempts.all, progress).await;
        let credential = self.model.0.shared.credentials.get(endpoint, attempts.rejected.take().as_ref()).await?;
        let mut request = http::post_json(url, self.body());
        if let Some(beta) = self.model.beta().filter(|_| endpoint.wire == Wire::Anthropic) {
            request.headers_mut().insert("anthropic-beta", HeaderValue::from_static(beta));
        }
        endpoint.authenticate(&credential, &mut request)?;
        let headers = request.headers().clone();
        progress(Progress::Sent);
        let exchange = async {
            let response = self.post(&client, request).await;
            drop(warming);
            self.read(response?, progress).await
        };
        let outcome = exchange.await.map_err(|fault| fault.without_secrets(&headers));
        attempts.rejected = outcome.as_ref().is_err_and(|fault| fault.kind == Kind::Unauthorised).then_some(credential);
        outcome
    }

    /// Waits until no other run is waiting out this model's rate limit, and the provider's cap allows a request.
    async fn take_slot(&self, retries: u32, progress: &mut Report<'_>) -> Slot<'_> {
        let state = &self.model.0.state;
        loop {
            let mut slot = std::pin::pin!(state.slot());
            let slot = match slot.as_mut().now_or_never() {
                Some(slot) => slot,
                None => {
                    progress(Progress::Queued);
                    slot.await
                }
            };
            let Some(left) = state.pause_left(self.model.id()) else { return slot };
            // The provider's other models may use the slot meanwhile.
            drop(slot);
            // Spread out, so that the runs do not all return in the same instant.
            let wait = left.mul_f64(1.0 + fastrand::f64() / 5.0);
            let (waiting, cause) = (state.wait(wait), texts::rate_limited(self.model.0.endpoint.label()));
            progress(Progress::Retrying { attempt: retries.max(1), wait, cause: &cause });
            waiting.await;
        }
    }

    async fn post(&self, client: &Client, request: Request) -> Result<Response, Fault> {
        let response = client.execute(request).await;
        let response = response.map_err(|error| http::of_transport(&self.model.0.endpoint.shown_url(), &error))?;
        self.model.0.state.note_reached();
        http::accepted(response).await
    }

    async fn read(&self, response: Response, progress: &mut Report<'_>) -> Result<Reply, Fault> {
        let (mut bytes, max_output) = (response.bytes_stream(), self.options.lock().max_output);
        let mut unfinished = Unfinished { conversation: self, reply: Reply::default() };
        let limit = self.model.0.endpoint.timeout() * PING_FACTOR;
        let deadline = Mutex::new(Instant::now() + limit);
        let mut report = |news: Progress<'_>| {
            *deadline.lock() = Instant::now() + limit;
            progress(news);
        };
        let only_pings = async {
            let ahead = || Some(*deadline.lock()).filter(|at| *at > Instant::now());
            while let Some(at) = ahead() {
                sleep_until(at).await;
            }
        };
        tokio::select! {
            () = stream::decode(self.model.0.endpoint.format(), &mut bytes, max_output, &mut unfinished.reply, &mut report) => {}
            () = only_pings => {
                return Err(Fault::new(Kind::Transient, texts::only_pings( limit.as_secs())));
            }
        }
        if let Some(fault) = unfinished.reply.fault.take().or_else(|| unfinished.reply.unknown_ending()) {
            return Err(fault);
        }
        // A connection is reused only if its body is read to the end, which may trail the last event.
        if !unfinished.reply.hit_limit && !matches!(bytes.next().now_or_never(), Some(None)) {
            tokio::spawn(timeout(Duration::from_secs(1), bytes.take_while(|chunk| ready(chunk.is_ok())).count()));
        }
        Ok(std::mem::take(&mut unfinished.reply))
    }
}

/// Half a second, doubling up to half a minute, less up to a quarter.
fn backoff(attempts: u32) -> Duration {
    let full = Duration::from_millis(250 << attempts.min(7)).min(Duration::from_secs(30));
    full.mul_f64(1.0 - fastrand::f64() / 4.0)
}

/// The monotonic clock stands still while the machine sleeps, and the wall clock does not.
fn has_slept((monotonic, wall): (Instant, SystemTime)) -> bool {
    wall.elapsed().is_ok_and(|passed| passed > monotonic.elapsed() + Duration::from_secs(10))
}
