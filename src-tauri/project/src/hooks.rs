//! Reads the value of a `hooks` key into handlers. Whatever cannot run becomes a problem.

use crate::Project;
use banyan_catalog::{Catalog, Plugin};
use banyan_permissions::{ClaudeSettings, HookStatus};
use banyan_protocol::HookEvent;
use regress::Regex;
use serde::Deserialize;
use serde_json::{Map, Value};
use std::{path::PathBuf, sync::Arc, time::Duration};

#[derive(Clone, Default)]
pub struct Hooks {
    pub handlers: Vec<Arc<Handler>>,
    pub problems: Vec<String>,
    /// What sealed hooks start outside the project, and a sandbox must therefore show.
    pub outside_scripts: Vec<PathBuf>,
}

#[derive(Clone)]
pub struct Handler {
    pub event: HookEvent,
    matcher: Matcher,
    pub command: String,
    /// With these, `command` is a program that runs without a shell.
    pub args: Option<Vec<String>>,
    pub timeout: Duration,
    pub detached: bool,
    /// A permission rule that the call must match.
    pub condition: Option<String>,
    /// Shown in place of the command while it runs.
    pub status: Option<String>,
    pub plugin: Option<Arc<Plugin>>,
    /// Whether it runs inside a sealed run's sandbox, if its entry says so.
    pub sandbox: Option<bool>,
    /// The fingerprint of a changed guard, which must not run until it is trusted.
    awaits_trust: Option<String>,
    /// The fields that have no effect.
    ignored: Vec<String>,
}

#[derive(Clone)]
enum Matcher {
    Any,
    Names(Vec<String>),
    Pattern(Regex),
}

#[derive(Deserialize)]
struct WrittenGroup {
    matcher: Option<String>,
    hooks: Vec<Value>,
    #[serde(rename = "awaitsTrust")]
    awaits_trust: Option<String>,
}

#[derive(Deserialize)]
struct WrittenHandler {
    command: String,
    args: Option<Vec<String>>,
    timeout: Option<f64>,
    #[serde(rename = "async")]
    detached: Option<bool>,
    #[serde(rename = "if")]
    condition: Option<String>,
    #[serde(rename = "statusMessage")]
    status: Option<String>,
    shell: Option<String>,
    sandbox: Option<bool>,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

impl Hooks {
    /// Blocking.
    pub fn load(claude: &ClaudeSettings, catalog: &Catalog) -> Self {
        let mut hooks = Self::default();
        for (file, value) in &claude.hooks {
            hooks.add(&file.display().to_string(), value, None);
        }
        for plugin in catalog.plugins().iter().filter(|_| !claude.hooks_disabled) {
            hooks.add_plugin(plugin);
        }
        hooks
    }

    fn add_plugin(&mut self, plugin: &Arc<Plugin>) {
        let usual = plugin.root.join("hooks/hooks.json");
        let listed = match &plugin.manifest["hooks"] {
            Value::Array(entries) => entries.clone(),
            Value::Null => Vec::new(),
            single => vec![single.clone()],
        };
        let mut files: Vec<_> = usual.exists().then_some(usual).into_iter().collect();
        for entry in listed {
            match entry.as_str().map(|path| plugin.root.join(path)) {
                Some(file) if files.contains(&file) => {}
                Some(file) => files.push(file),
                None => {
                    self.add(&format!("Plugin {}", plugin.name), entry.get("hooks").unwrap_or(&entry), Some(plugin))
                }
            }
        }
        for file in files {
            let origin = file.display().to_string();
            match banyan_workspace::json::read_existing::<Value>(&file) {
                Ok(value) => self.add(&origin, value.get("hooks").unwrap_or(&value), Some(plugin)),
                Err(error) => self.problems.push(format!("{origin}: {error}")),
            }
        }
    }

    pub fn add(&mut self, origin: &str, value: &Value, plugin: Option<&Arc<Plugin>>) {
        let Some(events) = value.as_object() else {
            return self.problems.push(format!("{origin}: the hooks do not run: they must be listed by event"));
        };
        for (name, groups) in events {
            if let Err(cause) = self.add_event(origin, name, groups, plugin) {
                self.problems.push(format!("{origin}: the {name} hooks do not run: {cause}"));
            }
        }
    }

    fn add_event(
        &mut self,
        origin: &str,
        name: &str,
        groups: &Value,
        plugin: Option<&Arc<Plugin>>,
    ) -> Result<(), String> {
        let event = HookEvent::deserialize(Value::from(name)).map_err(|_| "this event is not supported")?;
        for group in groups.as_array().ok_or("they must be a list")? {
            let handlers = match WrittenGroup::deserialize(group) {
                Ok(group) => group.hooks.iter().map(|written| Handler::read(event, &group, written, plugin)).collect(),
                Err(error) => vec![Err(error.to_string())],
            };
            for handler in handlers {
                match handler {
                    Ok(handler) => {
                        let describe =
                            |key| format!("{origin}: a {name} hook runs without `{key}`, which is not supported");
                        self.problems.extend(handler.ignored.iter().map(describe));
                        self.handlers.push(Arc::new(handler));
                    }
                    Err(cause) => self.problems.push(format!("{origin}: a {name} hook does not run: {cause}")),
                }
            }
        }
        Ok(())
    }
}

impl Handler {
    fn read(
        event: HookEvent,
        group: &WrittenGroup,
        written: &Value,
        plugin: Option<&Arc<Plugin>>,
    ) -> Result<Self, String> {
        if let Some(kind) = written["type"].as_str().filter(|kind| *kind != "command") {
            return Err(format!("the type {kind:?} is not supported, only \"command\""));
        }
        let WrittenHandler { command, args, timeout, detached, condition, status, shell, sandbox, mut rest } =
            WrittenHandler::deserialize(written).map_err(|error| error.to_string())?;
        if let Some(shell) = shell.filter(|shell| shell != "bash") {
            return Err(format!("the shell {shell:?} is not supported, only \"bash\""));
        }
        rest.retain(|key, value| !["type", "description"].contains(&key.as_str()) && *value != false);
        let usual = if event == HookEvent::UserPromptSubmit { 30.0 } else { 600.0 };
        let timeout = Duration::try_from_secs_f64(timeout.unwrap_or(usual)).map_err(|_| "its timeout is not valid")?;
        let matcher = Matcher::read(group.matcher.as_deref().unwrap_or_default())?;
        Ok(Self {
            event,
            matcher,
            command,
            args,
            timeout,
            // Such a hook expects that nothing waits for it.
            detached: detached == Some(true) || rest.contains_key("asyncRewake"),
            condition,
            status,
            sandbox,
            awaits_trust: group.awaits_trust.clone(),
            ignored: rest.keys().cloned().collect(),
            plugin: plugin.cloned(),
        })
    }

    /// A run keeps its definition's hooks, so this is looked up each time: the user may have decided since.
    pub fn status(&self, project: &Project) -> HookStatus {
        self.awaits_trust.as_ref().map_or(HookStatus::InForce, |mark| project.claude.trust.hook_status(mark))
    }

    pub fn for_event(&self, event: HookEvent) -> Arc<Self> {
        Arc::new(Self { event, ..self.clone() })
    }

    /// An event without a subject ignores the matcher.
    pub fn matches(&self, subject: Option<&str>) -> bool {
        let Some(subject) = subject else { return true };
        // Older hooks know the Agent tool as Task, and Claude Code's explorer is Explore.
        let alias = [("Agent", "Task"), ("explorer", "Explore"), ("plan", "Plan")]
            .into_iter()
            .find(|(name, _)| *name == subject);
        [subject].into_iter().chain(alias.map(|(_, alias)| alias)).any(|subject| match &self.matcher {
            Matcher::Any => true,
            Matcher::Names(names) => names.iter().any(|name| name == subject),
            Matcher::Pattern(pattern) => pattern.find(subject).is_some(),
        })
    }
}

impl Matcher {
    fn read(text: &str) -> Result<Self, String> {
        let text = text.trim();
        if text.is_empty() || text == "*" {
            Ok(Self::Any)
        } else if text.chars().all(|character| character.is_alphanumeric() || " _-,|".contains(character)) {
            Ok(Self::Names(text.split([',', '|']).map(|name| name.trim().to_owned()).collect()))
        } else {
            Regex::new(text).map(Self::Pattern).map_err(|error| format!("its matcher {text:?} is not valid: {error}"))
        }
    }
}
