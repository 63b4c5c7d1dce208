//! The packages that a manifest asks for.

use serde_json::Value;
use std::collections::BTreeMap;

/// What is asked of each package, by its name.
type Packages = BTreeMap<String, String>;

/// A JSON or TOML file as one kind of value. Anything else, and a broken one, is null.
pub(super) fn parse(file_name: &str, text: &str) -> Value {
    match file_name.rsplit('.').next() {
        Some("json") => banyan_workspace::json::parse(text).unwrap_or_default(),
        Some("toml") => toml::from_str(text).unwrap_or_default(),
        _ => Value::Null,
    }
}

/// `None` for a file that is no manifest.
pub(super) fn packages(file_name: &str, text: &str) -> Option<Packages> {
    let lines = || text.lines().map(str::trim);
    Some(match file_name {
        "package.json" | "composer.json" | "Cargo.toml" | "pyproject.toml" => {
            let mut names = Packages::new();
            collect(&parse(file_name, text), &mut names);
            names
        }
        "go.mod" => {
            let direct = lines().filter(|line| !line.ends_with("// indirect") && !line.starts_with("module "));
            let modules = direct.filter_map(|line| line.trim_start_matches("require ").split_once(" v"));
            modules.map(|(name, version)| (name.into(), version.into())).collect()
        }
        "Gemfile" => lines()
            .filter_map(|line| Some((line.strip_prefix("gem ")?.split(['"', '\'']).nth(1)?.into(), line.into())))
            .collect(),
        name if name.starts_with("requirements") && name.ends_with(".txt") => lines().filter_map(requirement).collect(),
        _ => return None,
    })
}

fn collect(table: &Value, names: &mut Packages) {
    for (key, value) in table.as_object().into_iter().flatten() {
        let key = key.to_lowercase();
        let requirements = |list: &Value| {
            Vec::from_iter(list.as_array().into_iter().flatten().filter_map(|it| requirement(it.as_str()?)))
        };
        if !(key.ends_with("dependencies") || matches!(&*key, "dependency-groups" | "require" | "require-dev")) {
            collect(value, names);
            continue;
        }
        names.extend(requirements(value));
        for (name, wanted) in value.as_object().into_iter().flatten() {
            // Python keeps named groups of requirements where others keep one package's version.
            if wanted.is_array() {
                names.extend(requirements(wanted))
            } else {
                names.extend([(name.clone(), wanted.to_string())])
            }
        }
    }
}

/// For a line such as `requests[socks]>=2`.
fn requirement(line: &str) -> Option<(String, String)> {
    let name = line.split(|letter: char| !letter.is_alphanumeric() && !"-_.".contains(letter)).next()?;
    name.starts_with(char::is_alphanumeric).then(|| (name.to_lowercase(), line.into()))
}
