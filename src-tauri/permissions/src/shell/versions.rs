//! Asking a tool for its version.

use super::{Word, WorkingDirs, is_in};
use std::path::Path;

/// Programs, and the arguments with which they print their version and read nothing of the project's.
const PROBES: &[(&str, &str)] = &[
    ("python python3 pip pip3 uv cargo rustc rustup", "--version -V"),
    ("node npm bun pnpm yarn ruby perl php", "--version -v"),
    ("java javac", "--version -version"),
    ("go", "version"),
    ("bash c++ cc clang cmake curl deno docker g++ gcc gh grep jq make ninja psql rg sed sqlite3 zsh", "--version"),
];
/// Launchers that a project can point at a program of its choice: the files that can do so, and the word that does.
const REDIRECTS: &[(&str, &str, &str)] = &[
    ("cargo rustc rustup", "rust-toolchain rust-toolchain.toml", "path"),
    ("pnpm yarn", "package.json", "packagemanager"),
    ("pnpm", ".pnpmfile.cjs pnpm-workspace.yaml", ""),
    ("yarn", ".yarnrc .yarnrc.yml", ""),
];
const MAX_FILE_BYTES: u64 = 1 << 20;

pub fn only_prints_version(words: &[Word], dirs: &WorkingDirs) -> bool {
    let (Some(dirs), [program, argument]) = (dirs, words) else { return false };
    let (Some(program), Some(argument)) = (program.literal(), argument.literal()) else { return false };
    // As in `python3.12`.
    let program = program.split_once('.').filter(|(_, minor)| minor.parse::<u8>().is_ok()).map_or(program, |it| it.0);
    let is_redirected = |&(programs, files, word): &(&str, &str, &str)| {
        let mut folders = dirs.iter().flat_map(|dir| dir.ancestors());
        is_in(programs, program)
            && folders.any(|folder| files.split(' ').any(|file| may_hold(&folder.join(file), word)))
    };
    PROBES.iter().any(|(programs, arguments)| is_in(programs, program) && is_in(arguments, argument))
        && !REDIRECTS.iter().any(is_redirected)
}

/// A file with an escape sequence counts too, since an escape can spell any word.
fn may_hold(file: &Path, word: &str) -> bool {
    let Ok(metadata) = file.metadata() else { return false };
    let text = (metadata.is_file() && metadata.len() < MAX_FILE_BYTES).then(|| std::fs::read_to_string(file).ok());
    text.flatten().is_none_or(|text| text.to_lowercase().contains(word) || text.contains("\\u") || text.contains("\\U"))
}
