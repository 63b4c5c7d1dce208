//! Claude through Bedrock's `InvokeModelWithResponseStream`, which gateways made for Claude Code serve too.

use super::{Body, Format, Frame, Frames, bearer, event_stream, remove};
use crate::{
    Model,
    auth::Credential,
    endpoint::Endpoint,
    fault::Fault,
    http::encode_segment,
    presets::BEDROCK,
    shared::Shared,
    text_of,
    wire::{Encoding, Messages},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use futures_util::StreamExt;
use jiff::Timestamp;
use reqwest::{Request, Url};
use serde_json::{Value, json};

pub(super) struct Bedrock;

impl Format for Bedrock {
    /// Anthropic's own id becomes the inference profile that keeps requests in the region's geography, if it has one.
    fn model_id(&self, endpoint: &Endpoint, id: &str, shared: &Shared) -> String {
        if !id.starts_with("claude-") {
            return id.into();
        }
        let region = endpoint.field("region");
        let geography = ["us-gov", "us", "eu"].into_iter().find(|start| region.starts_with(start)).unwrap_or("global");
        // Older models have a date or a version after their id.
        let is_it = |listed: &&str| {
            listed
                .strip_prefix(id)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with("-20") || rest.starts_with("-v"))
        };
        let catalogue = shared.catalogue();
        let listed = catalogue.ids(BEDROCK).filter_map(|listed| listed.strip_prefix("us.anthropic.")).find(is_it);
        format!("{geography}.anthropic.{}", listed.unwrap_or(id))
    }

    fn url(&self, endpoint: &Endpoint, model_id: &str) -> Result<Url, Fault> {
        endpoint.below(&format!("model/{}/invoke-with-response-stream", encode_segment(model_id)))
    }

    fn authenticate(&self, endpoint: &Endpoint, credential: &Credential, request: &mut Request) -> Result<(), Fault> {
        match credential {
            Credential::Aws(keys) => keys.sign(request, endpoint.url_field("region")?, "bedrock", Timestamp::now()),
            other => bearer(other, request),
        }
    }

    fn encoding(&self) -> &'static dyn Encoding {
        &Messages
    }

    fn adapt(&self, model: &Model, members: &mut Value) {
        if remove(members, "model") {
            remove(members, "stream");
            members["anthropic_version"] = "bedrock-2023-05-31".into();
            if let Some(beta) = model.beta() {
                members["anthropic_beta"] = json!([beta]);
            }
        }
    }

    fn frames<'a>(&self, body: Body<'a>) -> Frames<'a> {
        event_stream::messages(body).map(|message| frame(&message?)).boxed()
    }
}

fn frame(message: &event_stream::Message) -> Result<Frame, String> {
    let payload: Value = serde_json::from_slice(&message.payload).unwrap_or_default();
    if let Some(kind) = message.header(":exception-type").or(message.header(":error-code")) {
        let status = match kind {
            "throttlingException" => 429,
            "validationException" => 400,
            _ => 500,
        };
        let text = payload["message"].as_str().or(message.header(":error-message")).unwrap_or(kind);
        return Ok(Frame { is_error: true, data: json!({ "message": text, "status_code": status }).to_string() });
    }
    let event = BASE64_STANDARD.decode(text_of(&payload["bytes"])).map_err(|_| "an event is not base64")?;
    Ok(Frame { is_error: false, data: String::from_utf8_lossy(&event).into() })
}
