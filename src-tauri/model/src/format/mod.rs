//! How each kind of service is spoken to: where requests go, who they say they are from, and how both sides look.

mod bedrock;
mod direct;
mod event_stream;
mod hosted;

use crate::{
    Model,
    auth::Credential,
    endpoint::Endpoint,
    fault::Fault,
    http::set_secret,
    presets::{AZURE, BEDROCK, CHATGPT, CUSTOM_HEADERS, FOUNDRY, Preset, VERTEX},
    shared::Shared,
    wire::Encoding,
};
use banyan_protocol::setup::Wire;
use banyan_workspace::http::root_cause;
use bytes::Bytes;
use futures_util::{
    StreamExt,
    stream::{self, BoxStream},
};
use reqwest::{Request, Url, header::HeaderName};
use serde_json::Value;
use sse_stream::SseByteStream;
use std::io;

pub(crate) type Body<'a> = BoxStream<'a, io::Result<Bytes>>;
/// An error is why the stream broke.
pub(crate) type Frames<'a> = BoxStream<'a, Result<Frame, String>>;

/// One event of a response.
pub(crate) struct Frame {
    pub is_error: bool,
    pub data: String,
}

pub(crate) trait Format: Sync {
    /// What the service calls the model that users call `id`.
    fn model_id(&self, _: &Endpoint, id: &str, _: &Shared) -> String {
        id.into()
    }

    /// Where a conversation is posted.
    fn url(&self, endpoint: &Endpoint, model_id: &str) -> Result<Url, Fault>;

    /// `None` for a service that cannot list its models.
    fn models_url(&self, _: &Endpoint) -> Result<Option<Url>, Fault> {
        Ok(None)
    }

    /// Adds the credential, and the other headers that the service requires, to a request that is otherwise whole.
    fn authenticate(&self, _: &Endpoint, credential: &Credential, request: &mut Request) -> Result<(), Fault> {
        bearer(credential, request)
    }

    fn encoding(&self) -> &'static dyn Encoding;

    /// Changes the members of a body where the service departs from its encoding. It is given them in two parts.
    fn adapt(&self, _: &Model, _: &mut Value) {}

    fn frames<'a>(&self, body: Body<'a>) -> Frames<'a> {
        // Some servers end without the blank line that completes their last event.
        let events = SseByteStream::new(body.chain(stream::iter([Ok(Bytes::from_static(b"\n\n"))])));
        let frames = events.map(|event| {
            let event = event.map_err(|error| root_cause(&error).to_string())?;
            Ok(Frame { is_error: event.event.as_deref() == Some("error"), data: event.data.unwrap_or_default() })
        });
        frames.boxed()
    }
}

pub(crate) fn of(preset: Option<&Preset>, wire: Wire) -> &'static dyn Format {
    match (preset.map(|preset| preset.id), wire) {
        (Some(BEDROCK), _) => &bedrock::Bedrock,
        (Some(VERTEX), _) => &hosted::Vertex,
        (Some(FOUNDRY), _) => &hosted::Foundry,
        (Some(AZURE), _) => &hosted::AzureOpenAi,
        (Some(CHATGPT), _) => &hosted::ChatGptPlan,
        (_, Wire::Anthropic) => &direct::Anthropic,
        (_, Wire::Chat) => &direct::ChatCompletions,
        (_, Wire::Responses) => &direct::OpenAiResponses,
    }
}

impl Endpoint {
    pub fn format(&self) -> &'static dyn Format {
        of(self.preset, self.wire)
    }

    /// The user's own headers come last, so that they can replace any other.
    pub fn authenticate(&self, credential: &Credential, request: &mut Request) -> Result<(), Fault> {
        self.format().authenticate(self, credential, request)?;
        for line in self.headers.lines().filter(|line| !line.trim().is_empty()) {
            let header = line.split_once(':').and_then(|(name, value)| Some((name.trim().parse().ok()?, value.trim())));
            header
                .and_then(|(name, value): (HeaderName, _)| set_secret(request, name, value).ok())
                .ok_or_else(|| Fault::fatal(format!("Each line of {CUSTOM_HEADERS} must be `Name: Value`.")))?;
        }
        Ok(())
    }
}

fn bearer(credential: &Credential, request: &mut Request) -> Result<(), Fault> {
    match credential {
        Credential::Key(secret) | Credential::Token(secret) => {
            set_secret(request, "authorization", &format!("Bearer {secret}"))
        }
        Credential::None | Credential::Aws(_) => Ok(()),
    }
}

/// A key goes in `header`, and a token is a bearer's.
fn key_or_bearer(header: &'static str, credential: &Credential, request: &mut Request) -> Result<(), Fault> {
    match credential {
        Credential::Key(key) => set_secret(request, header, key),
        other => bearer(other, request),
    }
}

/// Removes a member, and says whether it was there.
fn remove(members: &mut Value, name: &str) -> bool {
    members.as_object_mut().and_then(|members| members.shift_remove(name)).is_some()
}
