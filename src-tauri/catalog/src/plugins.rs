//! Finds the installed and enabled Claude Code plugins, and those in the user's extra folders.

use crate::{
    Problem, Sources, disk,
    problems::{Problems, shorten},
};
use banyan_workspace::json;
use serde_json::Value;
use std::path::{Component, Path, PathBuf};

pub(crate) const REGISTRY: &str = "plugins/installed_plugins.json";
pub(crate) const MANIFEST: &str = ".claude-plugin/plugin.json";

#[derive(Clone, Debug, PartialEq)]
pub struct Plugin {
    pub name: String,
    pub root: PathBuf,
    /// A folder that survives updates. It may not exist yet.
    pub data: PathBuf,
    /// `plugin.json`, or null without one.
    pub manifest: Value,
}

impl Plugin {
    /// Fills in `${CLAUDE_PLUGIN_ROOT}` and `${CLAUDE_PLUGIN_DATA}`.
    pub fn expand(&self, text: &str) -> String {
        text.replace("${CLAUDE_PLUGIN_ROOT}", &self.root.to_string_lossy())
            .replace("${CLAUDE_PLUGIN_DATA}", &self.data.to_string_lossy())
    }

    /// The files and folders that hold its `agents`, `commands` or `skills`.
    pub(crate) fn paths(&self, kind: &str) -> Vec<PathBuf> {
        let mut paths: Vec<_> = self.listed(kind).iter().filter_map(|entry| self.path_of(entry)).collect();
        let usual = self.root.join(kind);
        if paths.is_empty() || (kind == "skills" && !paths.contains(&usual)) {
            paths.push(usual);
        }
        paths
    }

    fn listed(&self, kind: &str) -> &[Value] {
        match &self.manifest[kind] {
            Value::Null => &[],
            Value::Array(entries) => entries,
            entry => std::slice::from_ref(entry),
        }
    }

    fn path_of(&self, entry: &Value) -> Option<PathBuf> {
        let path = Path::new(entry.as_str()?);
        let is_inside = path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
        is_inside.then(|| self.root.join(path).components().collect())
    }

    fn check_paths(&self, found: &mut Vec<Problem>) {
        let mut problems = Problems::of(&self.root.join(MANIFEST));
        for kind in ["agents", "commands", "skills"] {
            for entry in self.listed(kind).iter().filter(|entry| !self.path_of(entry).is_some_and(|path| path.exists()))
            {
                let message = format!("Nothing is loaded for {} in `{kind}`.", shorten(&entry.to_string(), 80));
                problems.warn(1, message, "Give the path of a file or folder inside the plugin.");
            }
        }
        found.append(&mut problems.list);
    }
}

fn read_json(path: &Path, found: &mut Vec<Problem>) -> Value {
    json::read(path).unwrap_or_else(|error| {
        let syntax = error.get_ref().and_then(|cause| cause.downcast_ref::<serde_json::Error>());
        let (line, message) = match syntax {
            Some(syntax) => (syntax.line() as u32, format!("This is not valid JSON: {error}.")),
            None => (1, format!("The file cannot be read: {error}.")),
        };
        let mut problems = Problems::of(path);
        problems.warn(line, message, "Correct it, or install the plugin again.");
        found.append(&mut problems.list);
        Value::Null
    })
}

/// The record for this project, or else the user's.
fn install_path(records: &Value, sources: &Sources) -> Option<PathBuf> {
    let records = records.as_array().map_or(std::slice::from_ref(records), Vec::as_slice);
    let for_project =
        |record: &&Value| record["projectPath"].as_str().is_some_and(|path| sources.project.starts_with(path));
    let for_user = |record: &&Value| !matches!(record["scope"].as_str(), Some("project" | "local"));
    let record = records.iter().find(for_project).or_else(|| records.iter().find(for_user))?;
    Some(sources.user.join(record["installPath"].as_str()?))
}

pub(crate) fn is_plugin(folder: &Path) -> bool {
    [MANIFEST, "agents", "skills", "commands", "hooks/hooks.json", ".mcp.json"]
        .iter()
        .any(|part| folder.join(part).exists())
}

pub(crate) fn discover(sources: &Sources, problems: &mut Vec<Problem>) -> Vec<Plugin> {
    let mut candidates = Vec::new();
    for folder in &sources.plugin_folders {
        let roots = if is_plugin(folder) { vec![folder.clone()] } else { disk::Tree::walk(folder, 1).folders };
        candidates.extend(roots.into_iter().filter(|root| is_plugin(root)).map(|root| (disk::file_name(&root), root)));
    }
    let registry = read_json(&sources.user.join(REGISTRY), problems);
    for (id, records) in registry["plugins"].as_object().into_iter().flatten() {
        candidates.extend(install_path(records, sources).map(|root| (id.clone(), root)));
    }

    let mut plugins: Vec<Plugin> = Vec::new();
    for (id, root) in candidates {
        let chosen = sources.enabled_plugins.get(&id).copied();
        if chosen == Some(false) {
            continue;
        }
        let manifest = read_json(&root.join(MANIFEST), problems);
        let name = manifest["name"].as_str().unwrap_or(id.split('@').next().unwrap_or(&id)).to_owned();
        if chosen.or(manifest["defaultEnabled"].as_bool()) != Some(false)
            && plugins.iter().all(|other| other.name != name)
        {
            let data = sources.user.join("plugins/data").join(disk::slug(&id));
            let plugin = Plugin { name, root, data, manifest };
            plugin.check_paths(problems);
            plugins.push(plugin);
        }
    }
    plugins
}
