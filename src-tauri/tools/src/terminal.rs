//! Output that was written for a terminal, as plain text.

const ESCAPE: u8 = 0x1b;
const BELL: u8 = 0x07;

/// Takes escape sequences out of a stream, wherever its pieces end.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Stripper {
    #[default]
    Text,
    Escape,
    /// After `ESC [`: a colour, or a move of the cursor.
    Control,
    /// After `ESC ]`: a title or a link.
    Command,
}

impl Stripper {
    pub fn strip<'a>(&mut self, bytes: &'a [u8]) -> std::borrow::Cow<'a, [u8]> {
        if *self == Self::Text && memchr::memchr(ESCAPE, bytes).is_none() {
            return bytes.into();
        }
        bytes.iter().copied().filter(|byte| self.keeps(*byte)).collect()
    }

    fn keeps(&mut self, byte: u8) -> bool {
        let is_text;
        (*self, is_text) = match (*self, byte) {
            (_, ESCAPE) => (Self::Escape, false),
            // A sequence that is never closed loses at most the rest of its line.
            (Self::Text, _) | (_, b'\n') => (Self::Text, true),
            (Self::Escape, b'[') => (Self::Control, false),
            (Self::Escape, b']') => (Self::Command, false),
            (Self::Escape, 0x20..=0x2f) | (Self::Control, 0x20..=0x3f) => (*self, false),
            (Self::Escape | Self::Control, 0x30..=0x7e) | (Self::Command, BELL) => (Self::Text, false),
            (Self::Command, _) => (Self::Command, false),
            (Self::Escape | Self::Control, _) => (Self::Text, true),
        };
        is_text
    }
}

/// Without escape sequences, and with only the last state of each line that was redrawn.
pub fn plain(bytes: &[u8]) -> String {
    let stripped = Stripper::default().strip(bytes);
    let text = String::from_utf8_lossy(&stripped);
    let lines = text.split('\n').map(|line| line.rsplit('\r').find(|state| !state.is_empty()).unwrap_or_default());
    lines.collect::<Vec<_>>().join("\n")
}
