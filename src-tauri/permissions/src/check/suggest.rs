//! The narrow allow rule to offer with a question.

use super::Action;
use crate::Folders;
use crate::shell::{Step, is_in};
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
/// Test runners, linters, formatters and type checkers: their arguments only say what to look at.
const SINGLE_PURPOSE: &str = "biome black ctest eslint flake8 gofmt golangci-lint isort jest mocha mypy nox phpunit \
    prettier py_compile pylint pyright pytest rspec rubocop ruff rustfmt shellcheck tox tsc unittest vitest";
/// Options before a subcommand whose value is the next word.
const VALUED_OPTIONS: &str = "-C -F -w --filter --workspace --prefix --dir --directory --package --project";

/// The program's own name, wherever it is installed: `pytest` for `.venv/bin/pytest`.
fn name_of(program: &str) -> &str {
    match program.rsplit('/').next().unwrap_or_default() {
        "gradlew" => "gradle",
        "mvnw" => "mvn",
        name if name.starts_with("python") => "python",
        name => name,
    }
}

/// How many of the leading words say what the command does, if the others only say on what.
fn prefix_length(words: &[&str]) -> Option<usize> {
    let (program, arguments) = words.split_first()?;
    let program = name_of(program);
    match (program, arguments) {
        _ if is_in(SINGLE_PURPOSE, program) => return Some(1),
        ("python", ["-m", module @ ..]) => return prefix_length(module).map(|length| length + 2),
        ("node", ["--test", ..]) => return Some(2),
        _ if !WITH_SUBCOMMANDS.contains(&program) => return None,
        _ => {}
    }
    let mut at = 1;
    loop {
        at += match *words.get(at)? {
            option if is_in(VALUED_OPTIONS, option) => 2,
            option if is_in("-q -s --quiet --silent", option) || option.starts_with('+') => 1,
            _ => break,
        };
    }
    let is_name = |word: &&str| word.starts_with(char::is_alphabetic);
    match words.get(at).copied().filter(is_name)? {
        subcommand if EXACT_ONLY.contains(&subcommand) => None,
        "run" if matches!(program, "cargo" | "go") => Some(at + 1),
        subcommand if WITH_SECOND_WORD.contains(&subcommand) => {
            let is_interpreter = is_in("python node bash sh", name_of(words.get(at + 1).copied().filter(is_name)?));
            Some(at + 1 + if is_interpreter { prefix_length(&words[at + 1..])? } else { 1 })
        }
        _ => Some(at + 1),
    }
}

pub fn for_step(step: &Step) -> Option<String> {
    let is_plain = |word: &&str| !word.contains(|c: char| c.is_whitespace() || c == '*');
    let words: Vec<_> = step.words.iter().map_while(|word| word.literal().filter(is_plain)).collect();
    let is_general = !step.changes_environment && !step.needs_exact_rule();
    let prefix = prefix_length(&words).filter(|_| is_general).map(|length| &words[..length]);
    match prefix {
        Some(words) => Some(format!("Bash({} *)", words.join(" "))),
        None if step.words.iter().any(|word| word.is_dynamic()) || step.source.contains(['*', '\n']) => None,
        // A rule's text is trimmed, so it would not match.
        None if step.source.trim() != step.source => None,
        None => Some(format!("Bash({})", step.source)),
    }
}

pub(super) fn for_path(action: Action, path: &Path, folders: &Folders) -> Option<String> {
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
