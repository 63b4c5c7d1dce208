//! From the bytes of a response to a reply.

use crate::{
    Conversation, Progress, Report,
    fault::{Fault, Kind},
    http::root_cause,
    reply::Reply,
    wire,
};
use banyan_protocol::{Turn, setup::Wire};
use bytes::Bytes;
use futures_util::{FutureExt, Stream, StreamExt, stream};
use serde_json::Value;
use sse_stream::SseByteStream;
use std::{error::Error, io};

const LONGEST_STREAM: usize = 128 << 20;
/// Some servers ignore the output limit. No real token is this long on average.
const MOST_BYTES_PER_TOKEN: usize = 16;
const OPENING_BYTES: usize = 4096;

impl Conversation {
    /// What [`Self::send`] makes of a response that arrives in these chunks. The fuzzer's way past the network.
    pub fn decode(&self, chunks: &[&[u8]], report: &mut Report<'_>) -> Result<Turn, String> {
        let bytes = stream::iter(chunks).map(|chunk| io::Result::Ok(Bytes::copy_from_slice(chunk)));
        let (wire, max_output) = (self.model.0.endpoint.wire, self.options.lock().max_output);
        let mut reply = decode(wire, bytes, max_output, report).now_or_never().ok_or("The decoder stalled")?;
        match reply.fault.take() {
            Some(fault) => Err(fault.message),
            None => Ok(reply.into_turn(self)),
        }
    }
}

/// Reads up to the stream's last event. A failure is in the reply's `fault`.
pub(crate) async fn decode<E: Error>(
    wire: Wire,
    bytes: impl Stream<Item = Result<Bytes, E>> + Unpin,
    max_output: u32,
    report: &mut Report<'_>,
) -> Reply {
    let (mut total, mut opening) = (0, Vec::new());
    let bytes = bytes.map(|chunk| {
        let chunk = chunk.map_err(|error| io::Error::other(root_cause(&error)))?;
        total += chunk.len();
        opening.extend(chunk.iter().take(OPENING_BYTES - opening.len()));
        if total > LONGEST_STREAM { Err(io::Error::other("it is longer than 128 MB")) } else { Ok(chunk) }
    });
    // Some servers end without the blank line that completes their last event.
    let mut events = SseByteStream::new(bytes.chain(stream::iter([Ok(Bytes::from_static(b"\n\n"))])));
    let (mut reply, mut decoder) = (Reply::default(), wire::decoder(wire));
    let (mut broken, mut is_event_stream) = (None, false);
    while !reply.ended && reply.fault.is_none() && broken.is_none() {
        let event = match events.next().await {
            Some(Ok(event)) => event,
            Some(Err(error)) => {
                broken = Some(root_cause(&error));
                break;
            }
            None => break,
        };
        let Some(data) = event.data.as_deref().map(str::trim).filter(|data| !data.is_empty()) else { continue };
        is_event_stream = true;
        let is_error = event.event.as_deref() == Some("error");
        let shown = reply.text.len() + reply.thinking.len();
        match serde_json::from_str::<Value>(data) {
            Ok(payload) => {
                decoder.event(&payload, &mut reply, report);
                if is_error || payload["type"] == "error" || !payload["error"].is_null() {
                    reply.fault = Some(Fault::of_payload(None, &payload));
                }
            }
            Err(_) if data == "[DONE]" => reply.ended = true,
            Err(_) if is_error => reply.fault = Some(Fault::of_payload(None, &data.into())),
            Err(_) => broken = Some("an event is not valid JSON".into()),
        }
        if shown == reply.text.len() + reply.thinking.len() {
            report(Progress::Alive);
        }
        if reply.output_bytes() > (max_output as usize).saturating_mul(MOST_BYTES_PER_TOKEN) {
            (reply.hit_limit, reply.ended) = (true, true);
        }
    }
    drop(events);
    decoder.finish(&mut reply, report);
    // A stream that closes properly may leave out its last event; one that breaks may have lost its usage or an error.
    if reply.fault.is_none() && !reply.ended && (broken.is_some() || reply.reason.is_none()) {
        reply.fault = Some(match (broken, serde_json::from_slice::<Value>(&opening)) {
            (Some(cause), _) => Fault::new(Kind::Transient, format!("The answer broke off: {cause}")),
            (None, Ok(payload)) if !payload["error"].is_null() => Fault::of_payload(None, &payload),
            _ if !is_event_stream && matches!(opening.trim_ascii_start().first(), Some(b'<' | b'{')) => {
                Fault::new(Kind::Fatal, "The answer is not an event stream. Check the provider's URL and API format.")
            }
            _ => Fault::new(Kind::Transient, "The answer broke off before its end"),
        });
    }
    reply
}
