//! Where a path really leads, and which paths configure the tools that would run them.

use std::path::{Component, Path, PathBuf};

// The file tools use the same function, so the path that is judged is the one that is opened.
pub use banyan_workspace::files::resolve;

const PROTECTED_FOLDERS: &[&str] = &[".git", ".claude", ".vscode", ".idea", ".husky", ".ssh"];
const PROTECTED_FILES: &[&str] = &[
    ".mcp.json",
    ".claude.json",
    ".gitconfig",
    ".gitmodules",
    ".ripgreprc",
    ".envrc",
    ".profile",
    ".bashrc",
    ".bash_profile",
    ".bash_login",
    ".zshrc",
    ".zshenv",
    ".zprofile",
    ".zlogin",
    "config.fish",
];

/// Removes `.` and `..` without looking at the disk.
pub fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(normal.pop()),
            other => normal.push(other),
        }
    }
    normal
}

/// The same place below `to` as `path` has below `from`.
pub fn rebase(path: &Path, from: &Path, to: &Path) -> Option<PathBuf> {
    path.strip_prefix(from).ok().map(|rest| to.components().chain(rest.components()).collect())
}

/// Letter case is ignored, as some file systems do.
pub fn has_protected_name(path: &Path) -> bool {
    let names: Vec<_> = path.iter().map(|name| name.to_string_lossy().to_ascii_lowercase()).collect();
    names.iter().enumerate().any(|(index, name)| match names.get(index + 1) {
        Some(next) if name == ".claude" && next == "worktrees" => false,
        next => {
            PROTECTED_FOLDERS.contains(&name.as_str()) || next.is_none() && PROTECTED_FILES.contains(&name.as_str())
        }
    })
}
