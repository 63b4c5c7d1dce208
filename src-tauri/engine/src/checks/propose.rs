//! Guessing a project's checks from its manifests and CI files. Nothing here is run until the user confirms it.

use banyan_project::{Toolchain, toolchains};
use banyan_protocol::checks::ProposedCheck;
use banyan_workspace::json::read_text;
use regex::Regex;
use std::{collections::HashSet, fs, path::Path, sync::LazyLock};

const MAX_FROM_CI: usize = 8;
const OTHER_WORKFLOWS: [&str; 6] = ["bench", "docs", "release", "publish", "deploy", "fuzz"];

static CHECKS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"\b(tests?|pytest|ctest|jest|vitest|rspec|tox|nox|lint|eslint|clippy|ruff|mypy|pyright|tsc|vet|check)\b",
    )
    .expect("a valid pattern")
});
/// These need CI's own variables, set a machine up, or send something away.
static UNFIT: LazyLock<Regex> = LazyLock::new(|| {
    let words =
        r"\b(install|add|sync|sudo|docker|curl|wget|publish|deploy|upload|release|push|echo|export|git|rustup)\b";
    Regex::new(&format!(r"[$\n]|^(cd|test|if|#)\s|{words}")).expect("a valid pattern")
});

/// What is recommended comes first: the tests of each language, or else the first of the rest. Blocks.
pub(crate) fn propose(project: &Path) -> Vec<ProposedCheck> {
    let mut proposed = Vec::new();
    for Toolchain { name, source, commands } in toolchains(project, &|_| false) {
        // A Makefile beside a manifest mostly runs the same tests again.
        let is_language = name != source;
        proposed.extend(commands.into_iter().enumerate().map(|(index, command)| ProposedCheck {
            command,
            source: source.into(),
            is_recommended: is_language && index == 0,
        }));
    }
    proposed.extend(from_ci(project).into_iter().take(MAX_FROM_CI));
    let mut seen = HashSet::new();
    proposed.retain(|check| seen.insert(check.command.replace(" run ", " ")));
    proposed.sort_by_key(|check| !check.is_recommended);
    proposed.first_mut().into_iter().for_each(|first| first.is_recommended = true);
    proposed
}

fn from_ci(project: &Path) -> Vec<ProposedCheck> {
    let workflows = fs::read_dir(project.join(".github/workflows")).into_iter().flatten().flatten();
    let mut files = Vec::from_iter(workflows.map(|file| format!(".github/workflows/{}", file.file_name().display())));
    files.retain(|file| !OTHER_WORKFLOWS.iter().any(|word| file.contains(word)));
    files.sort();
    files.extend([".gitlab-ci.yml".into(), ".circleci/config.yml".into()]);
    let mut proposed = Vec::new();
    for file in files {
        let mut commands = Vec::new();
        collect_commands(
            &serde_yaml::from_str(&read_text(&project.join(&file)).unwrap_or_default()).unwrap_or_default(),
            false,
            &mut commands,
        );
        let fit = commands.iter().filter(|command| CHECKS.is_match(command) && !UNFIT.is_match(command));
        proposed.extend(fit.map(|command| ProposedCheck {
            command: command.clone(),
            source: file.clone(),
            is_recommended: false,
        }));
    }
    proposed
}

fn collect_commands(value: &serde_yaml::Value, is_command: bool, commands: &mut Vec<String>) {
    use serde_yaml::Value::{Mapping, Sequence, String};
    match value {
        String(command) if is_command => commands.push(command.trim().into()),
        Sequence(items) => items.iter().for_each(|item| collect_commands(item, is_command, commands)),
        Mapping(entries) if !entries.contains_key("working-directory") => {
            for (key, value) in entries {
                collect_commands(value, matches!(key.as_str(), Some("run" | "script" | "command")), commands);
            }
        }
        _ => {}
    }
}
