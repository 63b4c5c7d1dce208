//! The definitions that ship inside the executable.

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
