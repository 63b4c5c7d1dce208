//! Where a path really leads, and which paths configure the tools that would run them.

use std::borrow::Cow;
use std::path::{Component, Path, PathBuf};

// The file tools use the same function, so the path that is judged is the one that is opened.
pub use banyan_workspace::files::resolve;

/// The system's usual disks take a name in any letter case.
pub const IGNORES_CASE: bool = cfg!(any(windows, target_os = "macos"));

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
    ".worktreeinclude",
    "post-index-change",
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

/// One spelling for all that name the same file where [`IGNORES_CASE`]. `C:\Users` becomes `/c/users`, as in rules.
pub fn folded(path: &Path) -> Cow<'_, Path> {
    if !IGNORES_CASE {
        return path.into();
    }
    let text = banyan_workspace::system::slashed(path).to_lowercase();
    match text.split_once(":/") {
        Some((drive, rest)) if drive.len() == 1 && cfg!(windows) => PathBuf::from(format!("/{drive}/{rest}")),
        _ => PathBuf::from(text.strip_prefix('/').filter(|share| share.starts_with('/')).unwrap_or(&text)),
    }
    .into()
}

/// Whether the file that Windows would open cannot be told from `path`. That is so for a stream, for a name whose end
/// it drops, for another drive's current folder, and for a share or a device that `root` is not on.
pub fn is_unclear(path: &Path, root: &Path) -> bool {
    let is_odd = |component| match component {
        Component::Prefix(prefix) => {
            !matches!(prefix.kind(), std::path::Prefix::Disk(_)) && root.components().next() != Some(component)
        }
        Component::Normal(name) => name.to_str().is_none_or(|name| name.contains(':') || name.ends_with(['.', ' '])),
        _ => false,
    };
    cfg!(windows) && (!path.is_absolute() || path.components().any(is_odd))
}

pub fn protected_names() -> impl Iterator<Item = &'static str> {
    PROTECTED_FOLDERS.iter().chain(PROTECTED_FILES).copied()
}

/// Whether a path that ends in this name may be protected, though the folder around it is not.
pub fn is_protected_name(name: &std::ffi::OsStr) -> bool {
    protected_names().any(|protected| name.eq_ignore_ascii_case(protected))
}

/// TeamMessage case is ignored, as some file systems do.
pub fn has_protected_name(path: &Path) -> bool {
    let is_among = |name: &std::ffi::OsStr, names: &[&str]| names.iter().any(|known| name.eq_ignore_ascii_case(known));
    let mut names = path.iter().peekable();
    while let Some(name) = names.next() {
        let is_protected = match names.peek() {
            Some(next) if name.eq_ignore_ascii_case(".claude") && next.eq_ignore_ascii_case("worktrees") => false,
            Some(_) => is_among(name, PROTECTED_FOLDERS),
            None => is_protected_name(name),
        };
        if is_protected {
            return true;
        }
    }
    false
}
