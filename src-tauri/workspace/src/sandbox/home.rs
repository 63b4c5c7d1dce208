//! The allow list for the home folder: where toolchains, their caches and their programs are.

use crate::{Environment, system};
use std::{
    fs,
    path::{Path, PathBuf},
};

/// Where installed tools and packages lie, with the variable that moves each.
const TOOLCHAINS: &[(&str, &str)] = &[
    (".cargo", "CARGO_HOME"),
    (".rustup", "RUSTUP_HOME"),
    (".nvm", "NVM_DIR"),
    (".volta", "VOLTA_HOME"),
    (".bun", "BUN_INSTALL"),
    (".deno", "DENO_INSTALL"),
    (".fnm", ""),
    (".local/share/fnm", "FNM_DIR"),
    (".nodenv", "NODENV_ROOT"),
    (".pyenv", "PYENV_ROOT"),
    (".rye", "RYE_HOME"),
    (".local/lib", ""),
    (".local/share/uv/python", "UV_PYTHON_INSTALL_DIR"),
    (".local/share/uv/tools", "UV_TOOL_DIR"),
    (".local/share/pipx", "PIPX_HOME"),
    (".local/pipx", ""),
    (".local/share/pypoetry", "POETRY_HOME"),
    (".local/share/virtualenvs", ""),
    (".virtualenvs", "WORKON_HOME"),
    (".local/share/hatch", ""),
    (".local/share/pdm", ""),
    (".conda/envs", ""),
    ("miniconda3", ""),
    ("miniforge3", ""),
    ("anaconda3", ""),
    ("micromamba", "MAMBA_ROOT_PREFIX"),
    (".pixi/envs", ""),
    ("sdk", ""),
    (".goenv", "GOENV_ROOT"),
    (".sdkman", "SDKMAN_DIR"),
    (".jdks", ""),
    (".konan", ""),
    ("Android/Sdk", "ANDROID_HOME"),
    (".rbenv", "RBENV_ROOT"),
    (".rvm", ""),
    (".gem/ruby", "GEM_HOME"),
    (".local/share/gem/ruby", ""),
    (".dotnet/sdk", ""),
    (".dotnet/tools", ""),
    (".ghcup", ""),
    (".stack/programs", ""),
    (".opam", "OPAMROOT"),
    (".mix", "MIX_HOME"),
    (".asdf", "ASDF_DATA_DIR"),
    (".local/share/mise", "MISE_DATA_DIR"),
    (".local/state/mise", ""),
    (".linuxbrew", ""),
    (".nix-profile", ""),
];
/// What tools download or compute. A sandbox gets an empty one where the user has none, or none can be layered.
const CACHES: &[(&str, &str)] = &[
    (".npm", "npm_config_cache"),
    (".local/share/pnpm", "PNPM_HOME"),
    (".cache/pnpm", ""),
    (".yarn", ""),
    (".cache/yarn", "YARN_CACHE_FOLDER"),
    (".cache/node", "COREPACK_HOME"),
    (".cache/node-gyp", ""),
    (".cache/deno", "DENO_DIR"),
    (".cache/ms-playwright", "PLAYWRIGHT_BROWSERS_PATH"),
    (".cache/pip", "PIP_CACHE_DIR"),
    (".cache/uv", "UV_CACHE_DIR"),
    (".cache/pypoetry", "POETRY_CACHE_DIR"),
    (".cache/pre-commit", "PRE_COMMIT_HOME"),
    ("go/pkg", "GOMODCACHE"),
    (".cache/go-build", "GOCACHE"),
    (".m2", ""),
    (".gradle", "GRADLE_USER_HOME"),
    (".nuget/packages", "NUGET_PACKAGES"),
];
/// The same for rarer tools, where the user has one.
const RARER_CACHES: &[(&str, &str)] = &[
    (".cache/cargo-target", "CARGO_TARGET_DIR"),
    (".cache/sccache", "SCCACHE_DIR"),
    (".cache/ccache", "CCACHE_DIR"),
    (".ccache", ""),
    (".pnpm-store", ""),
    (".cache/puppeteer", ""),
    (".cache/Cypress", ""),
    (".cache/electron", ""),
    (".cache/prisma", ""),
    (".cache/bazel", ""),
    (".cache/bazelisk", ""),
    (".cache/zig", ""),
    (".cache/coursier", ""),
    (".ivy2/cache", ""),
    (".sbt/boot", ""),
    (".cache/composer", ""),
    (".cabal/packages", ""),
    (".cabal/store", ""),
    (".hex/packages", ""),
    (".pub-cache/hosted", ""),
    (".julia/packages", ""),
    (".conan2/p", ""),
    (".cache/rattler", ""),
    (".cache/mise", ""),
    (".cache/golangci-lint", ""),
];
/// Variables that name something that a toolchain must be able to read.
const LOCATIONS: &[&str] = &[
    "VIRTUAL_ENV",
    "CONDA_PREFIX",
    "JAVA_HOME",
    "GOROOT",
    "DOTNET_ROOT",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "PIP_CERT",
    "CARGO_HTTP_CAINFO",
];
/// Settings that hold no credentials.
const PLAIN_FILES: &[&str] =
    &[".config/git/ignore", ".config/git/attributes", ".tool-versions", ".python-version", ".nvmrc", ".editorconfig"];
const BASE_FOLDERS: [(&str, &str); 4] = [
    (".cache", "XDG_CACHE_HOME"),
    (".config", "XDG_CONFIG_HOME"),
    (".local/share", "XDG_DATA_HOME"),
    (".local/state", "XDG_STATE_HOME"),
];

/// Where this user has what usually lies at `name` in the home folder.
pub(super) fn locate(name: &str, environment: &Environment) -> Option<PathBuf> {
    let movable = BASE_FOLDERS.iter().chain(TOOLCHAINS).chain(CACHES).chain(RARER_CACHES);
    let mut moved = movable.filter_map(|(usual, variable)| {
        let (rest, start) = (Path::new(name).strip_prefix(usual).ok()?, absolute(variable, environment)?);
        Some(start.components().chain(rest.components()).collect())
    });
    moved.next_back().or_else(|| Some(absolute("HOME", environment)?.join(name)))
}

fn absolute<'a>(variable: &str, environment: &'a Environment) -> Option<&'a Path> {
    environment.get(variable).map(Path::new).filter(|path| path.is_absolute())
}

/// Each folder with its usual name, and whether it is a cache.
pub(super) fn toolchains(environment: &Environment) -> Vec<(&'static str, PathBuf, bool)> {
    let found = |list: &'static [(&str, &str)], is_cache| {
        list.iter().filter_map(move |(name, _)| Some((*name, locate(name, environment)?, is_cache)))
    };
    let rarer = found(RARER_CACHES, true).filter(|(_, folder, _)| folder.is_dir());
    found(TOOLCHAINS, false).chain(found(CACHES, true)).chain(rarer).collect()
}

/// The folders of PATH, and what else the programs of the project in `dir` need to read.
pub(super) fn programs(dir: &Path, environment: &Environment) -> Vec<PathBuf> {
    let home = absolute("HOME", environment);
    // An installation's programs need the libraries beside them.
    let installation = |folder: &Path| {
        let prefix = folder.parent().filter(|prefix| folder.ends_with("bin") && prefix.join("lib").is_dir())?;
        let is_shared = prefix.ends_with(".local") || Some(prefix) == home || prefix.join(".git").exists();
        (!is_shared).then(|| prefix.to_owned())
    };
    let on_path: Vec<_> = std::env::split_paths(environment.path()).filter(|folder| folder.is_absolute()).collect();
    // People link a program into `~/.local/bin` from wherever they unpacked it.
    let own = on_path.iter().filter(|folder| folder.ends_with(".local/bin") || folder.parent() == home);
    let links = own.flat_map(fs::read_dir).flatten().flatten().filter(|entry| entry.path().is_symlink());
    let linked = links.flat_map(|link| system::canonical(link.path())).filter(|program| program.is_file());
    let linked = linked.map(|program| program.parent().and_then(installation).unwrap_or(program));
    // An agent can change where this link leads, so only a real Python is shown.
    let pythons = [".venv", "venv"].into_iter().flat_map(|name| system::canonical(dir.join(name).join("bin/python")));
    let pythons = pythons.filter_map(|python| installation(python.parent()?)).filter(|prefix| {
        fs::read_dir(prefix.join("lib"))
            .into_iter()
            .flatten()
            .flatten()
            .any(|entry| entry.path().join("os.py").is_file())
    });

    let named = LOCATIONS.iter().filter_map(|variable| absolute(variable, environment)).map(Path::to_owned);
    let folders = on_path.iter().map(|folder| installation(folder).unwrap_or_else(|| folder.clone()));
    let files = PLAIN_FILES.iter().filter_map(|name| locate(name, environment));
    named.chain(folders).chain(linked).chain(pythons).chain(files).collect()
}
