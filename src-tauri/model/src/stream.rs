//! From the bytes of a response to a reply.

use crate::{
    Conversation, Progress, Report,
    fault::{Fault, Kind},
    format::{Format, Frame},
    reply::Reply,
    text_of,
};
use banyan_protocol::{Turn, texts};
use banyan_workspace::http::root_cause;
use bytes::Bytes;
use futures_util::{FutureExt, Stream, StreamExt, stream};
use serde_json::Value;
use std::{error::Error, io};

const MAX_STREAM_BYTES: usize = 128 << 20;
/// Some servers ignore the output limit. No real token is this long on average.
const MAX_BYTES_PER_TOKEN: usize = 16;
const PREFIX_BYTES: usize = 4096;

impl Conversation {
    /// What [`Self::send`] makes of a response that arrives in these chunks. The fuzzer's way past the network.
    pub fn decode(&self, chunks: &[&[u8]], report: &mut Report<'_>) -> Result<Turn, String> {
        let chunks: Vec<_> = chunks.iter().map(|chunk| io::Result::Ok(Bytes::copy_from_slice(chunk))).collect();
        let (mut reply, max_output) = (Reply::default(), self.options.lock().max_output);
        let decoding = decode(self.model.0.endpoint.format(), stream::iter(chunks), max_output, &mut reply, report);
        decoding.now_or_never().ok_or("The decoder stalled")?;
        match reply.fault.take() {
            Some(fault) => Err(fault.message.english),
            None => Ok(self.turn_of(reply)),
        }
    }
}

/// Reads up to the stream's last event. A failure is in the reply's `fault`.
pub(crate) async fn decode<E: Error + 'static>(
    format: &dyn Format,
    bytes: impl Stream<Item = Result<Bytes, E>> + Send,
    max_output: u32,
    reply: &mut Reply,
    report: &mut Report<'_>,
) {
    let (mut total, mut prefix) = (0, Vec::new());
    let bytes = bytes.map(|chunk| {
        let chunk = chunk.map_err(|error| io::Error::other(root_cause(&error).to_string()))?;
        total += chunk.len();
        prefix.extend(chunk.iter().take(PREFIX_BYTES - prefix.len()));
        if total > MAX_STREAM_BYTES { Err(io::Error::other("it is longer than 128 MB")) } else { Ok(chunk) }
    });
    let (mut frames, mut decoder) = (format.frames(bytes.boxed()), format.encoding().decoder());
    let (mut broken, mut is_event_stream) = (None, false);
    while !reply.ended && reply.fault.is_none() && broken.is_none() {
        let Frame { is_error, data } = match frames.next().await {
            Some(Ok(frame)) if frame.data.trim().is_empty() => continue,
            Some(Ok(frame)) => frame,
            Some(Err(cause)) => {
                broken = Some(cause);
                break;
            }
            None => break,
        };
        is_event_stream = true;
        let (shown, output) = (reply.text.len() + reply.thinking.len(), reply.output_bytes());
        match serde_json::from_str::<Value>(&data) {
            Ok(payload) => {
                decoder.event(&payload, reply, report);
                if is_error || payload["type"] == "error" || !payload["error"].is_null() {
                    reply.fault = Some(Fault::of_payload(None, &payload));
                }
                // Pings come under many names, so this asks what is not one.
                let is_content = ["delta", "block", "item"].iter().any(|word| text_of(&payload["type"]).contains(word));
                if shown == reply.text.len() + reply.thinking.len() && (is_content || reply.output_bytes() > output) {
                    report(Progress::Alive);
                }
            }
            Err(_) if data.trim() == "[DONE]" => reply.ended = true,
            Err(_) if is_error => reply.fault = Some(Fault::of_payload(None, &data.trim().into())),
            Err(_) => broken = Some("an event is not valid JSON".into()),
        }
        if reply.output_bytes() > (max_output as usize).saturating_mul(MAX_BYTES_PER_TOKEN) {
            (reply.hit_limit, reply.ended) = (true, true);
        }
    }
    drop(frames);
    decoder.finish(reply, report);
    // A stream that closes properly may leave out its last event; one that breaks may have lost its usage or an error.
    if reply.fault.is_none() && !reply.ended && (broken.is_some() || reply.reason.is_none()) {
        reply.fault = Some(match (broken, serde_json::from_slice::<Value>(&prefix)) {
            (Some(cause), _) => Fault::new(Kind::Transient, texts::answer_broke_off(cause)),
            (None, Ok(payload)) if !payload["error"].is_null() => Fault::of_payload(None, &payload),
            _ if !is_event_stream && matches!(prefix.trim_ascii_start().first(), Some(b'<' | b'{')) => {
                Fault::fatal("The answer is not an event stream. Check the provider's URL and API format.")
            }
            _ => Fault::new(Kind::Transient, texts::answer_incomplete()),
        });
    }
}
