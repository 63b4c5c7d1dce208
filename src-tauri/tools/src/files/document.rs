//! A file's text apart from how it is stored, so that a change can be stored the same way.

use encoding_rs::{Encoding, UTF_8, UTF_16LE};

pub(super) struct Document {
    /// What the byte order mark says, if there is one.
    marked: Option<&'static Encoding>,
    /// UTF-16 becomes UTF-8. Any other bytes are left as they are, valid or not.
    pub body: Vec<u8>,
}

impl Document {
    /// `None` for broken UTF-16, which could not be written back as it was.
    pub fn decode(mut bytes: Vec<u8>) -> Option<Self> {
        let Some((encoding, mark)) = Encoding::for_bom(&bytes) else { return Some(Self { marked: None, body: bytes }) };
        bytes.drain(..mark);
        if encoding != UTF_8 {
            bytes = encoding.decode_without_bom_handling_and_without_replacement(&bytes)?.into_owned().into_bytes();
        }
        Some(Self { marked: Some(encoding), body: bytes })
    }

    /// The bytes of this file with another body.
    pub fn encode(&self, body: Vec<u8>) -> Vec<u8> {
        let Some(encoding) = self.marked else { return body };
        let body =
            body.strip_prefix(MARK.as_bytes()).filter(|_| !self.body.starts_with(MARK.as_bytes())).unwrap_or(&body);
        if encoding == UTF_8 {
            return [MARK.as_bytes(), body].concat();
        }
        let order = if encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
        MARK.encode_utf16().chain(String::from_utf8_lossy(body).encode_utf16()).flat_map(order).collect()
    }

    pub fn is_unicode(&self) -> bool {
        str::from_utf8(&self.body).is_ok()
    }

    /// The body as a model sees it.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).replace("\r\n", "\n")
    }

    /// Text with no carriage returns of its own gets the line ending that prevails here.
    pub fn with_its_endings(&self, text: &str) -> String {
        if self.uses_crlf() && !text.contains('\r') { text.replace('\n', "\r\n") } else { text.to_owned() }
    }

    fn uses_crlf(&self) -> bool {
        2 * memchr::memmem::find_iter(&self.body, "\r\n").count() > memchr::memchr_iter(b'\n', &self.body).count()
    }
}

const MARK: &str = "\u{FEFF}";
