//! The hosts that count as package registries.

use super::{configuration::Copied, variables};
use crate::Environment;
use std::fs;
use url::Url;

/// Hosts that packages are downloaded from. Those that hold anyone's code, such as GitHub, are left out: a proxy cannot
/// tell a download from an upload.
const PUBLIC: &[&str] = &[
    "registry.npmjs.org",
    "registry.yarnpkg.com",
    "repo.yarnpkg.com",
    "jsr.io",
    "npm.jsr.io",
    "nodejs.org",
    "pypi.org",
    "files.pythonhosted.org",
    "conda.anaconda.org",
    "repo.anaconda.com",
    "index.crates.io",
    "static.crates.io",
    "static.rust-lang.org",
    "proxy.golang.org",
    "sum.golang.org",
    "repo.maven.apache.org",
    "repo1.maven.org",
    "plugins.gradle.org",
    "plugins-artifacts.gradle.org",
    "services.gradle.org",
    "rubygems.org",
    "index.rubygems.org",
    "api.nuget.org",
    "repo.packagist.org",
    "repo.hex.pm",
    "builds.hex.pm",
    "pub.dev",
    "hackage.haskell.org",
];
const SYSTEM_FILES: [&str; 3] = ["/etc/pip.conf", "/etc/npmrc", "/etc/uv/uv.toml"];
const SETTINGS: [&str; 9] = ["registry", "index", "url", "mirror", "goproxy", "find", "channel", "dist_server", "- "];

pub(super) fn is_public(host: &str, port: u16) -> bool {
    port == 443 && PUBLIC.contains(&host)
}

/// The hosts and ports that the user's own configuration takes packages from. A project's has no say, and so neither
/// have the variables that settings have `given`.
pub(super) fn mirrors(configuration: &[Copied], environment: &Environment, given: &[String]) -> Vec<(String, u16)> {
    let variables = environment.for_children().into_iter();
    let variables = variables.filter(|(name, _)| variables::is_allowed(name) && !given.contains(name));
    let texts =
        configuration.iter().map(|file| file.text.clone()).chain(SYSTEM_FILES.iter().flat_map(fs::read_to_string));
    let texts: Vec<_> = texts.chain(variables.map(|(name, value)| format!("{name}={value}"))).collect();
    texts.iter().flat_map(|text| text.lines()).flat_map(addresses).collect()
}

fn addresses(line: &str) -> Vec<(String, u16)> {
    let line = line.to_lowercase();
    let Some((name, _)) = line.split_once("://") else { return Vec::new() };
    // A line that starts with an address goes on with the setting above it.
    let goes_on = name.trim_start_matches([' ', '\t', '"']).starts_with("http") && line.starts_with([' ', '\t']);
    if line.trim_start().starts_with(['#', ';']) || !(goes_on || SETTINGS.iter().any(|setting| name.contains(setting)))
    {
        return Vec::new();
    }
    let words = line.split([' ', '\t', '=', ',', '|', '"', '\'', '<', '>']);
    let urls = words.filter_map(|word| Url::parse(word.trim_start_matches("sparse+")).ok());
    urls.filter_map(|url| Some((url.host_str()?.to_owned(), url.port_or_known_default()?))).collect()
}
