//! Copies of the toolchains' configuration files, without the credentials in them.

use super::{Plan, home};
use crate::{Environment, git, secrets::names_secret};
use std::{
    fmt::Write,
    fs, io,
    path::{Path, PathBuf},
};

const FILES: &[&str] = &[
    ".npmrc",
    ".yarnrc",
    ".yarnrc.yml",
    ".bunfig.toml",
    ".cargo/config.toml",
    ".cargo/config",
    ".config/pip/pip.conf",
    ".pip/pip.conf",
    ".config/uv/uv.toml",
    ".config/pypoetry/config.toml",
    ".condarc",
    ".config/go/env",
    ".m2/settings.xml",
    ".gradle/gradle.properties",
    ".gemrc",
    ".config/mise/config.toml",
];
/// These files lie in a toolchain's folder, and hold nothing but credentials.
const EMPTIED: &[&str] =
    &[".cargo/credentials", ".cargo/credentials.toml", ".m2/settings-security.xml", ".rye/credentials"];
const PNPM_SETTINGS: &str = ".config/pnpm/rc";
/// The git settings that are copied: who commits, and how files compare.
const GIT_SETTINGS: &str =
    r"^(user\.(name|email)|core\.(autocrlf|eol|excludesfile)|init\.defaultbranch|filter\..*|safe\.directory)$";

/// `file` stands in for the user's at `at`.
pub(super) struct Copied {
    pub at: PathBuf,
    pub file: PathBuf,
    pub text: String,
}

pub(super) fn copy(plan: &Plan, environment: &Environment) -> io::Result<Vec<Copied>> {
    let locate = |name: &str| home::locate(name, environment);
    let cleaned = |path: &Path| fs::read(path).ok().map(|bytes| without_credentials(&String::from_utf8_lossy(&bytes)));
    let mut texts = Vec::new();
    texts.extend(FILES.iter().filter_map(|name| locate(name)).filter_map(|path| Some((cleaned(&path)?, path))));
    texts.extend(
        EMPTIED.iter().filter_map(|name| locate(name)).filter(|path| path.exists()).map(|at| (String::new(), at)),
    );
    if let Some((at, store)) = locate(PNPM_SETTINGS).zip(locate(".local/share/pnpm/store")) {
        // pnpm would otherwise start a new store, because it cannot link from one mount to another.
        texts.push((format!("store-dir={}\n{}", store.display(), cleaned(&at).unwrap_or_default()), at));
    }
    let folder = plan.scratch.join("configuration");
    fs::create_dir_all(&folder)?;
    let (git_settings, ignored) = git_settings(&plan.dir, environment);
    texts.extend(ignored.and_then(|path| Some((fs::read_to_string(&path).ok()?, path))));
    texts.extend(locate(".gitconfig").map(|at| (git_settings, at)));

    let write = |(index, (text, at)): (usize, (String, PathBuf))| {
        let file = folder.join(index.to_string());
        fs::write(&file, &text).map(|()| Copied { at, file, text })
    };
    texts.into_iter().enumerate().map(write).collect()
}

/// The user's settings as they apply in `dir`, as the text of a file, and the list of ignored files that they name.
fn git_settings(dir: &Path, environment: &Environment) -> (String, Option<PathBuf>) {
    let query = ["config", "--global", "--includes", "--null", "--get-regexp", GIT_SETTINGS];
    let listed = git::command(dir, environment).args(query).output().map(|output| output.stdout).unwrap_or_default();
    let (mut text, mut ignored) = (String::new(), None);
    for (key, value) in String::from_utf8_lossy(&listed).split('\0').filter_map(|entry| entry.split_once('\n')) {
        let Some((section, name)) = key.rsplit_once('.') else { continue };
        let quoted =
            |text: &str| format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"));
        let section =
            section.split_once('.').map_or(section.into(), |(kind, which)| format!("{kind} {}", quoted(which)));
        let _ = writeln!(text, "[{section}]\n\t{name} = {}", quoted(value));
        if name == "excludesfile" {
            ignored = value.strip_prefix("~/").map_or(Some(value.into()), |name| home::locate(name, environment));
        }
    }
    (text, ignored.filter(|path| path.is_absolute()))
}

/// These formats all have a setting on each line. Comments go too, since old tokens are often kept in them.
fn without_credentials(text: &str) -> String {
    let text = ["servers", "proxies"].iter().fold(without_spans(text, "<!--", "-->"), |text, element| {
        without_spans(&text, &format!("<{element}>"), &format!("</{element}>"))
    });
    let is_harmless = |line: &&str| {
        let line = line.trim_start_matches('\u{feff}').trim();
        let name = line.split(['=', ' ', '>']).next().unwrap_or_default();
        let mut inner_names =
            line.split('=').rev().skip(1).filter_map(|before| before.trim().rsplit([' ', '{', '?']).next());
        // The sandbox has a proxy of its own.
        let is_proxy = name.to_lowercase().trim_end_matches(':').ends_with("proxy") && name != "GOPROXY";
        let is_heading = line.starts_with('[');
        is_heading || !(line.starts_with(['#', ';']) || names_secret(name) || inner_names.any(names_secret) || is_proxy)
    };
    text.lines().filter(is_harmless).map(|line| without_passwords(line) + "\n").collect()
}

fn without_spans(text: &str, start: &str, end: &str) -> String {
    let mut pieces = text.split(start);
    let first = pieces.next();
    first.into_iter().chain(pieces.filter_map(|piece| Some(piece.split_once(end)?.1))).collect()
}

/// Takes the user and the password out of each URL in `text`.
pub(super) fn without_passwords(text: &str) -> String {
    let mut pieces = text.split("://");
    let first = pieces.next();
    let cleaned = pieces.map(|piece| {
        let authority = piece.split(['/', ' ', ',']).next().unwrap_or_default();
        &piece[authority.rfind('@').map_or(0, |at| at + 1)..]
    });
    first.into_iter().chain(cleaned).collect::<Vec<_>>().join("://")
}
