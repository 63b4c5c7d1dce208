//! What an agent would spend its first turns finding out about a project. It is read from files: nothing is run.

use crate::toolchains::{Toolchain, toolchains};
use std::path::Path;

const MAX_ENTRIES: usize = 30;
const MAX_LISTING_BYTES: usize = 400;

/// Blocking. Files that are `hidden` are neither read nor named. `lacks` says that a program is not installed.
pub(super) fn describe(root: &Path, hidden: impl Fn(&Path) -> bool, lacks: impl Fn(&str) -> bool) -> String {
    let toolchains: String = toolchains(root, &hidden).iter().map(|it| format!("\n- {}", line(it, &lacks))).collect();
    let mut text = listing(root, &hidden).map(|names| format!("\nAt its top: {names}")).unwrap_or_default();
    if !toolchains.is_empty() {
        text += &format!("\nLikely checks, going by its files (its instructions come first):{toolchains}");
    }
    text
}

fn line(Toolchain { name, commands, .. }: &Toolchain, lacks: &dyn Fn(&str) -> bool) -> String {
    let Some(program) = commands.first().and_then(|command| command.split(' ').next()) else { return name.clone() };
    let is_missing = !program.contains('/') && lacks(program);
    let warning = if is_missing { format!(" ({program} is not on PATH)") } else { String::new() };
    format!("{name}: `{}`{warning}", commands.join("`, `"))
}

/// Folders first, without what is hidden or ignored.
fn listing(root: &Path, hidden: &dyn Fn(&Path) -> bool) -> Option<String> {
    let entries = ignore::WalkBuilder::new(root).max_depth(Some(1)).build().flatten().skip(1);
    let entries = entries.filter(|entry| !hidden(entry.path()));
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

#[cfg(test)]
mod tests {
    use super::*;
    use std::fs;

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
