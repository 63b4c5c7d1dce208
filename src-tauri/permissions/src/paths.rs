//! Where a path really leads, and which paths configure the tools that would run them.

use std::fs;
use std::path::{Component, Path, PathBuf};

/// More links than a kernel follows, so a path that exceeds it cannot be opened.
const MAX_LINKS: u32 = 64;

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

/// Follows every symlink, dangling ones too: writing to one creates its target.
pub fn resolve(path: &Path) -> PathBuf {
    fs::canonicalize(path).unwrap_or_else(|_| {
        let mut resolved = PathBuf::new();
        follow(&mut resolved, path, &mut 0);
        resolved
    })
}

fn follow(resolved: &mut PathBuf, path: &Path, links: &mut u32) {
    for component in path.components() {
        push(resolved, component);
        if *links < MAX_LINKS
            && let Ok(target) = fs::read_link(&resolved)
        {
            *links += 1;
            resolved.pop();
            follow(resolved, &target, links);
        }
    }
}

/// Removes `.` and `..` without looking at the disk.
pub fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    path.components().for_each(|component| push(&mut normal, component));
    normal
}

fn push(path: &mut PathBuf, component: Component) {
    match component {
        Component::CurDir => {}
        Component::ParentDir => drop(path.pop()),
        other => path.push(other),
    }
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
