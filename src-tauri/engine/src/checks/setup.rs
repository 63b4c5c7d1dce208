//! What the checks themselves consist of: the scripts that they run and the settings that those read.

use super::dependencies::parse;
use banyan_workspace::json::read_text;
use serde_json::Value;
use std::{collections::BTreeSet, path::Path};

/// pytest's file of fixtures, which can also hold hooks that choose the tests and judge them.
pub(super) const FIXTURES: &str = "conftest.py";
const MAX_SCRIPTS_FOLLOWED: usize = 50;
const INTERPRETERS: [&str; 10] = ["sh", "bash", "zsh", "python", "python3", "node", "ruby", "perl", "tsx", "source"];
/// How the names of files begin that steer a test runner, whichever command starts it.
const RUNNER_FILES: [&str; 18] = [
    "pytest.ini",
    ".pytest.ini",
    "pytest.toml",
    "tox.ini",
    "noxfile.py",
    "sitecustomize.py",
    ".coveragerc",
    "jest.config.",
    "vitest.config.",
    "vitest.workspace.",
    ".mocharc",
    "karma.conf.",
    "playwright.config.",
    "ava.config.",
    "nextest.toml",
    "phpunit.xml",
    ".rspec",
    ".npmrc",
];
/// The same for other tools, each after the word by which a check shows that it uses the tool.
const TOOL_FILES: [(&str, &[&str]); 10] = [
    ("ruff", &["ruff.toml", ".ruff.toml"]),
    ("mypy", &["mypy.ini", ".mypy.ini"]),
    ("flake8", &[".flake8"]),
    ("pyright", &["pyrightconfig.json"]),
    ("eslint", &["eslint.config.", ".eslintrc", ".eslintignore"]),
    ("biome", &["biome.json"]),
    ("tsc", &["tsconfig"]),
    ("clippy", &["clippy.toml", ".clippy.toml"]),
    ("golangci-lint", &[".golangci."]),
    ("rubocop", &[".rubocop."]),
];
const RUNNERS: [&str; 7] = ["pytest", "coverage", "tox", "jest", "mocha", "vitest", "ava"];

#[derive(Default)]
pub(super) struct Setup {
    /// Of the commands, and of the scripts that those lead to.
    words: BTreeSet<String>,
    /// The files among them that are run as programs.
    scripts: BTreeSet<String>,
}

impl Setup {
    /// Reads the scripts as the user has them. Blocks.
    pub fn of(project: &Path, commands: &[String]) -> Self {
        let manifest: Value = banyan_workspace::json::read(&project.join("package.json")).unwrap_or_default();
        let (mut setup, mut texts) = (Self::default(), commands.to_vec());
        for _ in 0..commands.len() + MAX_SCRIPTS_FOLLOWED {
            let Some(text) = texts.pop() else { break };
            for command in text.split(['\n', ';', '&', '|']) {
                let words = command.split(|letter: char| letter.is_whitespace() || "\"'()@".contains(letter));
                let words = Vec::from_iter(words.filter(|word| !word.is_empty()).map(|it| it.trim_start_matches("./")));
                for word in &words {
                    if setup.words.insert(file_name(word).into()) {
                        let named = ["", "pre", "post"].map(|when| &manifest["scripts"][format!("{when}{word}")]);
                        texts.extend(named.iter().filter_map(|script| script.as_str()).map(String::from));
                    }
                }
                for script in scripts_in(&words) {
                    if setup.scripts.insert(script.clone()) && is_shell_script(&script) {
                        texts.extend(read_text(&project.join(script)).ok());
                    }
                }
            }
            if setup.words.contains("make") && setup.scripts.insert("Makefile".into()) {
                texts.push(setup.recipes(&read_text(&project.join("Makefile")).unwrap_or_default()).join("\n"));
            }
        }
        setup
    }

    pub fn runs(&self, name: &str) -> bool {
        self.scripts.contains(name) && file_name(name) != "Makefile"
    }

    /// Whether the change to this file, which is not one of the scripts, alters how the checks work.
    pub fn is_altered_by(&self, name: &str, before: &str, after: &str) -> bool {
        let (file, uses) = (file_name(name), |word: &str| self.words.contains(word));
        let is_tool = |key: &str| RUNNERS.contains(&key) || uses(key);
        let of_tools = TOOL_FILES.iter().filter(|(tool, _)| uses(tool)).flat_map(|(_, files)| *files);
        let differs = |part: &dyn Fn(&str) -> Vec<String>| part(before) != part(after);
        let entries = |table: &Value, counts: &dyn Fn(&str) -> bool| {
            let counted = table.as_object().into_iter().flatten().filter(|(key, _)| counts(key));
            Vec::from_iter(counted.map(|(key, value)| format!("{key} {value}")))
        };
        match file {
            "package.json" if !before.is_empty() => differs(&|text| {
                let manifest = parse(file, text);
                let is_run = |name: &str| ["", "pre", "post"].iter().any(|it| name.strip_prefix(it).is_some_and(uses));
                [entries(&manifest["scripts"], &is_run), entries(&manifest, &|key| RUNNERS.contains(&key))].concat()
            }),
            "pyproject.toml" => {
                differs(&|text| entries(&parse(file, text)["tool"], &|key| is_tool(key) && key != "uv"))
            }
            FIXTURES => differs(&|text| {
                let is_hook = |part: &&str| part.contains("pytest_") || part.contains("collect_ignore");
                text.split("\n\n\n").filter(is_hook).map(|part| part.trim().into()).collect()
            }),
            "setup.cfg" => differs(&|text| {
                let sections = text.split("\n[").map(|section| section.trim().trim_start_matches(['[']));
                let of_tool = |it: &&str| it.trim_start_matches("tool:").split([']', ':']).next().is_some_and(is_tool);
                sections.filter(of_tool).map(String::from).collect()
            }),
            "Cargo.toml" if uses("cargo") => differs(&|text| {
                let keys = ["test", "doctest", "autotests", "harness", "default-members", "required-features"];
                let is_switch = |line: &&str| line.split_once('=').is_some_and(|(key, _)| keys.contains(&key.trim()));
                let (switches, manifest) = (text.lines().filter(is_switch).map(String::from), parse(file, text));
                let lints =
                    [&manifest["lints"], &manifest["workspace"]["lints"]].into_iter().filter(|_| !before.is_empty());
                switches.chain(lints.filter(|it| uses("clippy") && !it.is_null()).map(Value::to_string)).collect()
            }),
            "config.toml" => uses("cargo") && name.ends_with(".cargo/config.toml"),
            "Makefile" | "makefile" | "GNUmakefile" if uses("make") => differs(&|text| self.recipes(text)),
            "justfile" if uses("just") => differs(&|text| self.recipes(text)),
            _ => RUNNER_FILES.iter().chain(of_tools).any(|start| file.starts_with(start)),
        }
    }

    /// The rules that the checks name or that test, and the lines that decide how any recipe is run.
    fn recipes(&self, rules: &str) -> Vec<String> {
        let mut counts = false;
        let lines = rules.lines().filter(|line| !line.trim().is_empty() && !line.starts_with('#')).filter(|line| {
            if !line.starts_with(['\t', ' ']) {
                let head = line.split([':', '=']).next().unwrap_or_default().to_lowercase();
                let is_rule = !line.contains('=') && head.split_whitespace().any(|it| self.words.contains(it));
                let is_special =
                    ["test", "check", "shell", "makeflags", ".ignore"].iter().any(|it| head.starts_with(it));
                counts = is_special || is_rule && !head.contains('.');
            }
            counts
        });
        lines.map(String::from).collect()
    }
}

pub(super) fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn is_shell_script(path: &str) -> bool {
    path.ends_with(".sh") || !file_name(path).contains('.')
}

/// The files that one command may run as its program. A check that starts the product itself has no script in it.
fn scripts_in(words: &[&str]) -> Vec<String> {
    let mut words = words.iter().copied().skip_while(|word| word.contains('='));
    let Some(program) = words.next() else { return Vec::new() };
    let rest = Vec::from_iter(words);
    let script = match rest[..] {
        _ if !INTERPRETERS.contains(&file_name(program)) => program,
        // A file of this name would be run in place of the module.
        ["-m", module, ..] => return vec![format!("{module}.py"), format!("{module}/__main__.py")],
        _ => rest.iter().find(|word| !word.starts_with('-')).unwrap_or(&""),
    };
    let is_for_checks = ["test", "check", "lint", "verify", "ci/", "gradlew"].iter().any(|word| script.contains(word));
    Vec::from_iter((is_for_checks && !script.starts_with('/')).then(|| script.to_owned()))
}
