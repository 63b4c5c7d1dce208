//! A project's toolchains and their likely checks. They are read from files: nothing is run.

use banyan_workspace::json;
use serde_json::Value;
use std::{fs, io::Read, path::Path};

const MAX_MANIFEST_BYTES: u64 = 256 << 10;
/// The scripts and targets that check a project, by their usual names.
const CHECKS: [&str; 8] = ["test", "tests", "check", "lint", "typecheck", "type-check", "build", "ci"];

pub struct Toolchain {
    /// With what is known of its state, as in "Node with npm, no node_modules yet".
    pub name: String,
    /// The file that shows it.
    pub source: &'static str,
    /// The tests come first.
    pub commands: Vec<String>,
}

impl Toolchain {
    fn new(name: &str, source: &'static str, commands: impl IntoIterator<Item = String>) -> Self {
        Self { name: name.into(), source, commands: commands.into_iter().collect() }
    }
}

/// Blocking. Files that are `hidden` are not read. A language's own tools come before make and just.
pub fn toolchains(root: &Path, hidden: &dyn Fn(&Path) -> bool) -> Vec<Toolchain> {
    let folder = Folder { root, hidden };
    [rust, node, python, go, jvm, others, runners].into_iter().flat_map(|detect| detect(&folder)).collect()
}

struct Folder<'a> {
    root: &'a Path,
    hidden: &'a dyn Fn(&Path) -> bool,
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
}

fn rust(folder: &Folder) -> Vec<Toolchain> {
    let toolchain = folder.read("Cargo.toml").map(|manifest| {
        let all = if manifest.lines().any(|line| line.trim() == "[workspace]") { " --workspace" } else { "" };
        Toolchain::new(
            "Rust",
            "Cargo.toml",
            [format!("cargo test{all}"), format!("cargo clippy{all}"), "cargo fmt --check".into()],
        )
    });
    Vec::from_iter(toolchain)
}

fn node(folder: &Folder) -> Vec<Toolchain> {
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
    // `npm init` writes a test script that only fails.
    let is_real = |script: &str| !script.contains("no test specified");
    let scripts = CHECKS.iter().filter(|name| package["scripts"][**name].as_str().is_some_and(is_real));
    let toolchain = format!("Node with {manager}{}", if is_missing { ", no node_modules yet" } else { "" });
    vec![Toolchain::new(&toolchain, "package.json", scripts.map(|name| format!("{manager} run {name}")))]
}

fn python(folder: &Folder) -> Vec<Toolchain> {
    let manifests = ["pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "requirements-dev.txt", "tox.ini"];
    let texts: Vec<_> = manifests.iter().filter_map(|name| folder.read(name)).collect();
    let Some(source) = manifests.into_iter().find(|name| folder.has(name)) else { return Vec::new() };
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
    vec![Toolchain::new(&toolchain, source, used.map(|(tool, _, arguments)| format!("{prefix}{tool}{arguments}")))]
}

fn go(folder: &Folder) -> Vec<Toolchain> {
    Vec::from_iter(
        folder.has("go.mod").then(|| Toolchain::new("Go", "go.mod", ["go test ./...".into(), "go vet ./...".into()])),
    )
}

fn jvm(folder: &Folder) -> Vec<Toolchain> {
    let gradle =
        [("gradlew", "./gradlew check"), ("build.gradle", "gradle check"), ("build.gradle.kts", "gradle check")];
    let maven = [("mvnw", "./mvnw test"), ("pom.xml", "mvn test")];
    let found = gradle.into_iter().chain(maven).find(|(file, _)| folder.has(file));
    Vec::from_iter(found.map(|(file, command)| Toolchain::new("JVM", file, [command.into()])))
}

fn others(folder: &Folder) -> Vec<Toolchain> {
    let known = [
        ("CMakeLists.txt", "CMake", "cmake -B build && cmake --build build && ctest --test-dir build"),
        (".rspec", "Ruby", "bundle exec rspec"),
        ("phpunit.xml.dist", "PHP", "vendor/bin/phpunit"),
        ("mix.exs", "Elixir", "mix test"),
        ("Package.swift", "Swift", "swift test"),
    ];
    known
        .iter()
        .filter(|(file, ..)| folder.has(file))
        .map(|(file, name, command)| Toolchain::new(name, file, [command.to_string()]))
        .collect()
}

/// Makefiles and justfiles both start a target's line with its name and a colon.
fn runners(folder: &Folder) -> Vec<Toolchain> {
    let targets = |(file, program): (&'static str, &str)| {
        let text = folder.read(file)?;
        let is_target = |name: &&&str| {
            text.lines().any(|line| {
                line.split_once(':').is_some_and(|(start, rest)| start.trim_end() == **name && !rest.starts_with('='))
            })
        };
        let commands: Vec<_> = CHECKS.iter().filter(is_target).map(|name| format!("{program} {name}")).collect();
        (!commands.is_empty()).then(|| Toolchain::new(file, file, commands))
    };
    [("Makefile", "make"), ("justfile", "just")].into_iter().filter_map(targets).collect()
}
