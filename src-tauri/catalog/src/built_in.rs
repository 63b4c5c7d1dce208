//! The definitions that ship inside the executable.

use crate::{Origin, Reading, Scope};
use std::sync::LazyLock;

macro_rules! embed {
    ($($file:literal),*) => { [$(($file, include_str!(concat!("../../../agents/", $file)))),*] };
}

/// File names and texts, in the order in which they are listed.
pub(crate) const FILES: [(&str, &str); 7] = embed!(
    "explorer.md",
    "plan.md",
    "coder.md",
    "code-reviewer.md",
    "verification.md",
    "web-researcher.md",
    "general-purpose.md"
);

/// They cannot change, so all loads of all projects share one reading.
pub(crate) static READINGS: LazyLock<[(Reading, Origin); FILES.len()]> = LazyLock::new(|| {
    FILES.map(|(file, text)| {
        let origin = Origin { scope: Scope::BuiltIn, path: file.into(), plugin: None };
        (Reading::of(text, &origin), origin)
    })
});
