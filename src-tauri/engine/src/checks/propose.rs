//! Guessing a project's checks from its manifests and CI files. Nothing here is run until the user confirms it.

use banyan_protocol::checks::ProposedCheck;
use banyan_workspace::json::read_text;
use regex::Regex;
use serde_json::Value;
use std::{collections::HashSet, fs, path::Path, sync::LazyLock};

const MAX_FROM_CI: usize = 6;
const OTHER_WORKFLOWS: [&str; 6] = ["bench", "docs", "release", "publish", "deploy", "fuzz"];
const NODE_SCRIPTS: [&str; 5] = ["test", "typecheck", "type-check", "lint", "check"];
const NODE_MANAGERS: [(&str, &str); 3] = [("pnpm-lock.yaml", "pnpm"), ("yarn.lock", "yarn"), ("bun.lock", "bun")];
const PYTHON_FILES: [&str; 5] = ["pyproject.toml", "pytest.ini", "setup.cfg", "tox.ini", "requirements.txt"];
/// A file, and the command that it calls for.
const BY_FILE: [(&str, &str); 11] = [
    ("Cargo.toml", "cargo test"),
    ("go.mod", "go test ./..."),
    ("go.mod", "go vet ./..."),
    ("gradlew", "./gradlew test"),
    ("pom.xml", "mvn -B test"),
    ("mix.exs", "mix test"),
    (".rspec", "bundle exec rspec"),
    ("phpunit.xml", "vendor/bin/phpunit"),
    ("phpunit.xml.dist", "vendor/bin/phpunit"),
    ("Package.swift", "swift test"),
    ("deno.json", "deno test"),
];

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

/// Tests come first. Blocks.
pub(crate) fn propose(project: &Path) -> Vec<ProposedCheck> {
    let by_file = BY_FILE.iter().filter(|(file, _)| project.join(file).exists());
    let mut proposed =
        [node(project), python(project), by_file.map(|(file, command)| check(file, command)).collect()].concat();
    if proposed.is_empty() {
        proposed = build_tool(project);
    }
    let from_ci = from_ci(project).into_iter().filter(|it| !proposed.iter().any(|known| is_same(known, it)));
    let mut seen = HashSet::new();
    let from_ci = from_ci.filter(|check| seen.insert(check.command.clone())).take(MAX_FROM_CI);
    let from_ci = Vec::from_iter(from_ci.map(|check| ProposedCheck { is_recommended: proposed.is_empty(), ..check }));
    proposed.dedup_by(|one, other| one.command == other.command);
    [proposed, from_ci].concat()
}

fn check(source: &str, command: &str) -> ProposedCheck {
    ProposedCheck { command: command.into(), source: source.into(), is_recommended: true }
}

fn is_same(one: &ProposedCheck, other: &ProposedCheck) -> bool {
    one.command.replace(" run ", " ") == other.command.replace(" run ", " ")
}

fn text(project: &Path, file: &str) -> String {
    read_text(&project.join(file)).unwrap_or_default()
}

fn node(project: &Path) -> Vec<ProposedCheck> {
    let manifest: Value = banyan_workspace::json::read(&project.join("package.json")).unwrap_or_default();
    let is_locked = |(lock, _): &&(&str, &str)| project.ancestors().any(|folder| folder.join(lock).exists());
    let manager = NODE_MANAGERS.iter().find(is_locked).map_or("npm", |(_, manager)| manager);
    // `npm init` writes a test script that only fails, and a script that fixes what it finds is no check.
    let is_check = |script: &str| !["no test specified", "--fix", "--write"].iter().any(|it| script.contains(it));
    let scripts = NODE_SCRIPTS.iter().filter(|name| manifest["scripts"][**name].as_str().is_some_and(is_check));
    scripts.map(|name| check("package.json", &format!("{manager} run {name}"))).collect()
}

fn python(project: &Path) -> Vec<ProposedCheck> {
    let has = |file: &str| project.join(file).exists();
    let prefix = match [".venv", "venv"].into_iter().find(|folder| has(&format!("{folder}/bin/python"))) {
        Some(folder) => format!("{folder}/bin/python -m "),
        None if has("uv.lock") => "uv run python -m ".into(),
        None if has("poetry.lock") => "poetry run python -m ".into(),
        None => "python3 -m ".into(),
    };
    let naming = |word: &str| PYTHON_FILES.into_iter().find(|file| text(project, file).contains(word));
    let pytest = naming("pytest").or(["pytest.ini", "conftest.py", "tests/conftest.py"].into_iter().find(|it| has(it)));
    let tests = match pytest {
        Some(file) => Some((file, "pytest -q")),
        None if has("manage.py") => return vec![check("manage.py", &prefix.replace("-m ", "manage.py test"))],
        None => ["pyproject.toml", "setup.py"].into_iter().find(|it| has(it)).map(|file| (file, "unittest")),
    };
    let lint =
        naming("[tool.ruff").or(has("ruff.toml").then_some("ruff.toml")).map(|file| (file, "ruff check --no-fix"));
    tests.into_iter().chain(lint).map(|(file, tool)| check(file, &format!("{prefix}{tool}"))).collect()
}

fn build_tool(project: &Path) -> Vec<ProposedCheck> {
    let target = |file: &str, program: &str| {
        let rules = text(project, file);
        let has_rule =
            |name: &&str| rules.lines().any(|line| line.split_once(':').is_some_and(|it| it.0.trim_end() == *name));
        ["test", "check"].into_iter().find(has_rule).map(|name| check(file, &format!("{program} {name}")))
    };
    let cmake = "cmake -B build && cmake --build build && ctest --test-dir build --output-on-failure";
    let cmake = text(project, "CMakeLists.txt").contains("enable_testing").then(|| check("CMakeLists.txt", cmake));
    let script = project.join("test.sh").exists().then(|| check("test.sh", "bash test.sh"));
    Vec::from_iter(target("Makefile", "make").or(target("justfile", "just")).or(cmake).or(script))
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
        collect_commands(&serde_yaml::from_str(&text(project, &file)).unwrap_or_default(), false, &mut commands);
        let fit = commands.iter().filter(|command| CHECKS.is_match(command) && !UNFIT.is_match(command));
        proposed.extend(fit.map(|command| check(&file, command)));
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
