//! What an agent would spend its first turns finding out about a project. It is read from files: nothing is run.

use banyan_workspace::json;
use serde_json::Value;
use std::{fs, io::Read, path::Path};

const MAX_ENTRIES: usize = 30;
const MAX_LISTING_BYTES: usize = 400;
const MAX_MANIFEST_BYTES: u64 = 256 << 10;
/// The scripts and targets that check a project, by their usual names.
const CHECKS: [&str; 8] = ["test", "tests", "check", "lint", "typecheck", "type-check", "build", "ci"];

/// Blocking. Files that are `hidden` are neither read nor named. `lacks` says that a program is not installed.
pub(super) fn describe(root: &Path, hidden: impl Fn(&Path) -> bool, lacks: impl Fn(&str) -> bool) -> String {
    let folder = Folder { root, hidden: &hidden, lacks: &lacks };
    let toolchains = [rust, node, python, go, jvm, others, runners].into_iter().flat_map(|detect| detect(&folder));
    let toolchains: String = toolchains.map(|line| format!("\n- {line}")).collect();
    let mut text = folder.listing().map(|names| format!("\nAt its top: {names}")).unwrap_or_default();
    if !toolchains.is_empty() {
        text += &format!("\nLikely checks, going by its files (its instructions come first):{toolchains}");
    }
    text
}

struct Folder<'a> {
    root: &'a Path,
    hidden: &'a dyn Fn(&Path) -> bool,
    lacks: &'a dyn Fn(&str) -> bool,
}

impl Folder<'_> {
    fn has(&self, name: &str) -> bool {
        let path = self.root.join(name);
        path.exists() && !(self.hidden)(&path)
    }

    fn read(&self, name: &str) -> Option<String> {
        // Opening a pipe would wait for ever.
        let path = Some(self.root.join(name)).filter(|path| path.is_file() && !(self.hidden)(path))?;
        let mut bytes = Vec::new();
        fs::File::open(path).ok()?.take(MAX_MANIFEST_BYTES).read_to_end(&mut bytes).ok()?;
        Some(String::from_utf8_lossy(&bytes).trim_start_matches('\u{FEFF}').to_owned())
    }

    /// The value that goes with the first of these files that exists.
    fn first<'v>(&self, choices: &[(&str, &'v str)]) -> Option<&'v str> {
        choices.iter().find(|(file, _)| self.has(file)).map(|(_, value)| *value)
    }

    fn line(&self, toolchain: &str, commands: impl IntoIterator<Item = String>) -> String {
        let commands: Vec<_> = commands.into_iter().collect();
        let Some(program) = commands.first().and_then(|command| command.split(' ').next()) else {
            return toolchain.into();
        };
        let is_missing = !program.contains('/') && (self.lacks)(program);
        let warning = if is_missing { format!(" ({program} is not on PATH)") } else { String::new() };
        format!("{toolchain}: `{}`{warning}", commands.join("`, `"))
    }

    /// Folders first, without what is hidden or ignored.
    fn listing(&self) -> Option<String> {
        let entries = ignore::WalkBuilder::new(self.root).max_depth(Some(1)).build().flatten().skip(1);
        let entries = entries.filter(|entry| !(self.hidden)(entry.path()));
        let is_folder = |entry: &ignore::DirEntry| {
            entry.file_type().is_some_and(|kind| kind.is_dir() || kind.is_symlink() && entry.path().is_dir())
        };
        let mut entries: Vec<_> =
            entries.map(|it| (!is_folder(&it), it.file_name().to_string_lossy().escape_debug().to_string())).collect();
        entries.sort();
        let (mut names, mut bytes) = (Vec::new(), 0);
        for (is_file, name) in &entries {
            bytes += name.len();
            if names.len() == MAX_ENTRIES || bytes > MAX_LISTING_BYTES {
                names.push(format!("and {} more", entries.len() - names.len()));
                break;
            }
            names.push(if *is_file { name.clone() } else { format!("{name}/") });
        }
        (!names.is_empty()).then(|| names.join(", "))
    }
}

fn rust(folder: &Folder) -> Vec<String> {
    let lines = folder.read("Cargo.toml").map(|manifest| {
        let all = if manifest.lines().any(|line| line.trim() == "[workspace]") { " --workspace" } else { "" };
        folder.line("Rust", [format!("cargo test{all}"), format!("cargo clippy{all}"), "cargo fmt --check".into()])
    });
    Vec::from_iter(lines)
}

fn node(folder: &Folder) -> Vec<String> {
    let Some(package) = folder.read("package.json").and_then(|text| json::parse::<Value>(&text).ok()) else {
        return Vec::new();
    };
    let locks = [("pnpm-lock.yaml", "pnpm"), ("yarn.lock", "yarn"), ("bun.lock", "bun"), ("bun.lockb", "bun")];
    let named = locks
        .iter()
        .map(|(_, name)| *name)
        .find(|name| package["packageManager"].as_str().is_some_and(|it| it.starts_with(name)));
    let manager = named.or_else(|| folder.first(&locks)).unwrap_or("npm");
    let has_dependencies = ["dependencies", "devDependencies"].iter().any(|key| package.get(key).is_some());
    let is_missing = has_dependencies && !folder.has("node_modules") && !folder.has(".pnp.cjs");
    let scripts = CHECKS.iter().filter(|name| package["scripts"].get(name).is_some());
    let toolchain = format!("Node with {manager}{}", if is_missing { ", no node_modules yet" } else { "" });
    vec![folder.line(&toolchain, scripts.map(|name| format!("{manager} run {name}")))]
}

fn python(folder: &Folder) -> Vec<String> {
    let manifests = ["pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "requirements-dev.txt", "tox.ini"];
    let texts: Vec<_> = manifests.iter().filter_map(|name| folder.read(name)).collect();
    if texts.is_empty() {
        return Vec::new();
    }
    let programs = if cfg!(windows) { "Scripts" } else { "bin" };
    let environment = [".venv", "venv"].into_iter().find(|name| folder.has(&format!("{name}/pyvenv.cfg")));
    let manager =
        folder.first(&[("uv.lock", "uv"), ("poetry.lock", "poetry"), ("pdm.lock", "pdm"), ("Pipfile.lock", "pipenv")]);
    let (toolchain, prefix) = match (manager, environment) {
        (None, None) => ("Python, no virtual environment here".into(), "python3 -m ".into()),
        (Some(manager), None) => (format!("Python with {manager}"), format!("{manager} run ")),
        (_, Some(name)) => (
            format!("Python{} in {name}", manager.map(|it| format!(" with {it}")).unwrap_or_default()),
            format!("{name}/{programs}/"),
        ),
    };
    let tools = [("pytest", "pytest.ini", ""), ("ruff", "ruff.toml", " check"), ("mypy", "mypy.ini", " .")];
    let used = tools.iter().filter(|(tool, file, _)| folder.has(file) || texts.iter().any(|text| text.contains(tool)));
    let is_installed = |tool: &str| ["", ".exe"].iter().any(|ending| folder.has(&format!("{prefix}{tool}{ending}")));
    let used = used.filter(|(tool, ..)| environment.is_none() || is_installed(tool));
    vec![folder.line(&toolchain, used.map(|(tool, _, arguments)| format!("{prefix}{tool}{arguments}")))]
}

fn go(folder: &Folder) -> Vec<String> {
    Vec::from_iter(folder.has("go.mod").then(|| folder.line("Go", ["go test ./...".into(), "go vet ./...".into()])))
}

fn jvm(folder: &Folder) -> Vec<String> {
    let gradle =
        [("gradlew", "./gradlew check"), ("build.gradle", "gradle check"), ("build.gradle.kts", "gradle check")];
    let command = folder.first(&gradle).or_else(|| folder.first(&[("mvnw", "./mvnw test"), ("pom.xml", "mvn test")]));
    Vec::from_iter(command.map(|command| folder.line("JVM", [command.into()])))
}

fn others(folder: &Folder) -> Vec<String> {
    let known = [
        ("CMakeLists.txt", "CMake", "cmake -B build && cmake --build build && ctest --test-dir build"),
        (".rspec", "Ruby", "bundle exec rspec"),
        ("mix.exs", "Elixir", "mix test"),
        ("Package.swift", "Swift", "swift test"),
    ];
    known
        .iter()
        .filter(|(file, ..)| folder.has(file))
        .map(|(_, name, command)| folder.line(name, [command.to_string()]))
        .collect()
}

/// Makefiles and justfiles both start a target's line with its name and a colon.
fn runners(folder: &Folder) -> Vec<String> {
    let targets = |(file, program): (&str, &str)| {
        let text = folder.read(file)?;
        let is_target = |name: &&&str| {
            text.lines().any(|line| {
                line.split_once(':').is_some_and(|(start, rest)| start.trim_end() == **name && !rest.starts_with('='))
            })
        };
        let commands: Vec<_> = CHECKS.iter().filter(is_target).map(|name| format!("{program} {name}")).collect();
        (!commands.is_empty()).then(|| folder.line(file, commands))
    };
    [("Makefile", "make"), ("justfile", "just")].into_iter().filter_map(targets).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn toolchains_and_checks_are_read_from_the_files_that_may_be_read() {
        let root = tempfile::tempdir().unwrap();
        for (name, text) in [
            ("package.json", "\u{FEFF}{\"scripts\": {\"lint\": \"a\", \"deploy\": \"b\"}, \"dependencies\": {}}"),
            ("pnpm-lock.yaml", ""),
            ("pyproject.toml", "[tool.pytest.ini_options]"),
            ("uv.lock", ""),
            ("Makefile", "build := fast\r\ntest: build\r\n\tlint: no\r\n"),
            ("go.mod", ""),
        ] {
            fs::write(root.path().join(name), text).unwrap();
        }
        fs::create_dir(root.path().join("src")).unwrap();
        let expected = "
At its top: src/, Makefile, package.json, pnpm-lock.yaml, pyproject.toml, uv.lock
Likely checks, going by its files (its instructions come first):
- Node with pnpm, no node_modules yet: `pnpm run lint` (pnpm is not on PATH)
- Python with uv: `uv run pytest`
- Makefile: `make test`";
        assert_eq!(describe(root.path(), |path| path.ends_with("go.mod"), |program| program == "pnpm"), expected);

        fs::create_dir_all(root.path().join(".venv/bin")).unwrap();
        for name in [".venv/pyvenv.cfg", ".venv/bin/ruff", "ruff.toml"] {
            fs::write(root.path().join(name), "").unwrap();
        }
        assert!(
            describe(root.path(), |_| false, |_| false).contains("- Python with uv in .venv: `.venv/bin/ruff check`\n")
        );
    }
}
