//! Amazon's binary framing. A message is its length, its headers' length, a checksum, headers, payload and a checksum.

use super::Body;
use bytes::{Buf, Bytes, BytesMut};
use futures_util::{Stream, StreamExt, stream};

const PRELUDE_BYTES: usize = 12;
const CHECKSUM_BYTES: usize = 4;
const MAX_MESSAGE_BYTES: usize = 25 << 20;
const MALFORMED: &str = "it is not an Amazon event stream";

pub(super) struct Message {
    /// Only those whose value is a string.
    headers: Vec<(Bytes, Bytes)>,
    pub payload: Bytes,
}

impl Message {
    pub fn header(&self, name: &str) -> Option<&str> {
        str::from_utf8(&self.headers.iter().find(|(known, _)| known == name)?.1).ok()
    }
}

/// The checksums are not compared, as TLS already guards the bytes.
pub(super) fn messages(body: Body<'_>) -> impl Stream<Item = Result<Message, String>> + Send {
    stream::try_unfold((body, BytesMut::new()), async |(mut body, mut buffer)| {
        loop {
            match buffer.first_chunk().map(|length| u32::from_be_bytes(*length) as usize) {
                Some(length) if length > MAX_MESSAGE_BYTES => return Err(MALFORMED.into()),
                Some(length) if length <= buffer.len() => {
                    let message = parse(buffer.split_to(length).freeze()).ok_or(MALFORMED)?;
                    return Ok(Some((message, (body, buffer))));
                }
                _ => match body.next().await {
                    Some(chunk) => buffer.extend_from_slice(&chunk.map_err(|error| error.to_string())?),
                    None => return Ok(None),
                },
            }
        }
    })
}

fn parse(mut bytes: Bytes) -> Option<Message> {
    let headers_length = take(&mut bytes, PRELUDE_BYTES)?.slice(4..).get_u32() as usize;
    let mut rest = take(&mut bytes, headers_length)?;
    bytes.truncate(bytes.len().checked_sub(CHECKSUM_BYTES)?);
    let mut headers = Vec::new();
    while let Ok(name_length) = rest.try_get_u8() {
        let name = take(&mut rest, name_length.into())?;
        let kind = rest.try_get_u8().ok()?;
        let length = match kind {
            6 | 7 => rest.try_get_u16().ok()?.into(),
            // True, false, a byte, three sizes of integer, and after those two a time and a UUID.
            _ => *[0, 0, 1, 2, 4, 8, 0, 0, 8, 16].get(usize::from(kind))?,
        };
        let value = take(&mut rest, length)?;
        headers.extend((kind == 7).then_some((name, value)));
    }
    Some(Message { headers, payload: bytes })
}

fn take(bytes: &mut Bytes, length: usize) -> Option<Bytes> {
    (length <= bytes.len()).then(|| bytes.split_to(length))
}
