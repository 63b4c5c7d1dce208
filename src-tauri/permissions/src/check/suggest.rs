//! The narrow allow rule to offer with a question.

use super::files::Action;
use crate::Folders;
use crate::shell::{Effect, Step};
use banyan_workspace::system;
use std::path::Path;

/// Programs whose first argument says what they do.
const WITH_SUBCOMMANDS: &[&str] = &[
    "brew", "bun", "bundle", "cargo", "composer", "deno", "docker", "dotnet", "gh", "git", "go", "gradle", "just",
    "kubectl", "make", "mix", "mvn", "npm", "npx", "pip", "pnpm", "poetry", "swift", "uv", "yarn",
];
/// Subcommands whose next argument says it in turn.
const WITH_SECOND_WORD: &[&str] = &["run", "exec", "dlx", "x", "compose", "pr", "issue", "repo", "stash"];
/// Subcommands whose arguments decide whether work is lost or code is run.
const EXACT_ONLY: &[&str] = &["push", "reset", "clean", "checkout", "restore", "config", "rm", "delete", "api", "eval"];
const SINGLE_PURPOSE: &[&str] = &["biome", "eslint", "jest", "mypy", "prettier", "pytest", "ruff", "tsc", "vitest"];

pub fn for_step(step: &Step) -> Option<String> {
    let is_name =
        |word: &&str| word.starts_with(char::is_alphabetic) && !word.contains(|c: char| c.is_whitespace() || c == '*');
    let names: Vec<_> = step.words.iter().map_while(|word| word.literal().filter(is_name)).collect();
    let prefix = match names[..] {
        _ if step.changes_environment || matches!(step.effect, Effect::Escapes) => None,
        [program, ..] if SINGLE_PURPOSE.contains(&program) => names.get(..1),
        [_, subcommand, ..] if EXACT_ONLY.contains(&subcommand) => None,
        ["cargo" | "go", "run", ..] => names.get(..2),
        [program, subcommand, ..] if WITH_SUBCOMMANDS.contains(&program) => {
            names.get(..if WITH_SECOND_WORD.contains(&subcommand) { 3 } else { 2 })
        }
        _ => None,
    };
    match prefix {
        Some(words) => Some(format!("Bash({} *)", words.join(" "))),
        None if step.words.iter().any(|word| word.is_dynamic()) || step.source.contains(['*', '\n']) => None,
        // A rule's text is trimmed, so it would not match.
        None if step.source.trim() != step.source => None,
        None => Some(format!("Bash({})", step.source)),
    }
}

pub fn for_path(action: Action, path: &Path, folders: &Folders) -> Option<String> {
    // On Windows the drive stays in the rule.
    let top = Path::new(if cfg!(windows) { "" } else { "/" });
    let anchors = [("./", folders.project.as_path()), ("~/", folders.home.as_path()), ("//", top)];
    let (anchor, rest) =
        anchors.into_iter().find_map(|(anchor, base)| Some((anchor, path.strip_prefix(base).ok()?)))?;
    let rest = rest.to_str().map(|_| system::slashed(rest));
    let rest = rest.as_deref().filter(|rest| !rest.is_empty() && !rest.contains('\\') && rest.trim() == *rest)?;
    let tool = if action == Action::Read { "Read" } else { "Edit" };
    Some(format!("{tool}({anchor}{}{})", globset::escape(rest), if path.is_dir() { "/**" } else { "" }))
}
