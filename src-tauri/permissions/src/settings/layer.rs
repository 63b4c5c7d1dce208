//! One settings file, read into what it says.

use super::json;
use crate::Folders;
use crate::pattern::Origin;
use crate::rule::{Rule, tool_of};
use banyan_protocol::setup::{Grant, GrantKind};
use banyan_protocol::{Effort, Mode};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};

type Object = Map<String, Value>;

/// Folder trust stands in for the approval of single servers.
const KEYS_WITHOUT_EFFECT: &[&str] = &["$schema", "enableAllProjectMcpServers", "enabledMcpjsonServers"];

#[derive(Default)]
pub struct Layer {
    pub file: PathBuf,
    pub allow: Vec<Rule>,
    pub ask: Vec<Rule>,
    pub deny: Vec<Rule>,
    pub directories: Vec<String>,
    pub mode: Option<Mode>,
    pub bypass_disabled: bool,
    pub env: BTreeMap<String, String>,
    pub model: Option<String>,
    pub effort: Option<Effort>,
    pub plugins: BTreeMap<String, bool>,
    pub instruction_excludes: Vec<String>,
    pub commit_attribution: Option<String>,
    pub request_attribution: Option<String>,
    pub attributes: Option<bool>,
    pub hooks: Object,
    pub hooks_disabled: Option<bool>,
    pub disabled_servers: Vec<String>,
    pub only_managed_rules: bool,
    pub only_managed_hooks: bool,
    pub problems: Vec<String>,
    /// Set when the file may hold deny rules that could not be read.
    pub damage: Option<String>,
}

impl Layer {
    /// `slash` is what a leading `/` means in this file's path rules.
    pub fn read(file: PathBuf, slash: &Path, folders: &Folders) -> Self {
        let content = json::read::<Object>(&file);
        let mut layer = Self { file, ..Self::default() };
        match content {
            Ok(object) => layer.take_all(object, Origin { folders, slash, restricts: true }),
            Err(error) => layer.damaged(error.to_string()),
        }
        layer
    }

    fn take_all(&mut self, mut object: Object, origin: Origin) {
        match object.shift_remove("permissions") {
            None | Some(Value::Null) => {}
            Some(Value::Object(permissions)) => self.take_permissions(permissions, origin),
            Some(_) => self.damaged(self.located("`permissions` must be an object")),
        }
        for (name, value) in self.take::<Object>(&mut object, "env").unwrap_or_default() {
            let text = value.as_str().map_or_else(|| value.to_string(), String::from);
            let is_scalar = value.is_string() || value.is_number() || value.is_boolean();
            if is_scalar && !name.is_empty() && !name.contains(['=', '\0']) && !text.contains('\0') {
                self.env.insert(name, text);
            } else {
                self.report(format!("`env.{name}` cannot be an environment variable"));
            }
        }
        self.model = self.take(&mut object, "model");
        self.effort = self.take(&mut object, "effortLevel");
        for (name, switch) in self.take::<Object>(&mut object, "enabledPlugins").unwrap_or_default() {
            match switch.as_bool() {
                Some(on) => drop(self.plugins.insert(name, on)),
                None => self.report(format!("`enabledPlugins.{name}` is ignored: it must be true or false")),
            }
        }
        self.instruction_excludes = self.take(&mut object, "claudeMdExcludes").unwrap_or_default();
        let mut attribution = self.take::<Object>(&mut object, "attribution").unwrap_or_default();
        self.commit_attribution = self.take(&mut attribution, "commit");
        self.request_attribution = self.take(&mut attribution, "pr");
        self.report_rest(&attribution, "attribution.");
        self.attributes = self.take(&mut object, "includeCoAuthoredBy");
        self.hooks = self.take(&mut object, "hooks").unwrap_or_default();
        self.hooks_disabled = self.take(&mut object, "disableAllHooks");
        self.disabled_servers = self.take(&mut object, "disabledMcpjsonServers").unwrap_or_default();
        self.only_managed_rules = self.take(&mut object, "allowManagedPermissionRulesOnly").unwrap_or_default();
        self.only_managed_hooks = self.take(&mut object, "allowManagedHooksOnly").unwrap_or_default();
        self.report_rest(&object, "");
    }

    fn take_permissions(&mut self, mut object: Object, origin: Origin) {
        for entry in entries(object.shift_remove("allow")) {
            let text = entry.as_str().map_or_else(|| entry.to_string(), String::from);
            match Rule::parse(&text, Origin { restricts: false, ..origin }) {
                Ok(rule) if entry.is_string() => self.allow.push(rule),
                Ok(_) => self.report(format!("the rule `{text}` must be a string")),
                Err(error) => self.report(error),
            }
        }
        let ask = self.restrictions(object.shift_remove("ask"), origin);
        self.ask.extend(ask);
        self.deny = self.restrictions(object.shift_remove("deny"), origin);
        self.mode = self.take(&mut object, "defaultMode");
        self.directories = self.take(&mut object, "additionalDirectories").unwrap_or_default();
        let switch = object.shift_remove("disableBypassPermissionsMode");
        self.bypass_disabled = switch.is_some_and(|value| value == "disable" || value == true);
        self.report_rest(&object, "permissions.");
    }

    /// A rule that cannot be read was meant to stop something, so all of its tool is asked about.
    fn restrictions(&mut self, list: Option<Value>, origin: Origin) -> Vec<Rule> {
        let mut rules = Vec::new();
        for entry in entries(list) {
            let Some(text) = entry.as_str() else {
                self.damaged(self.located(format!("the rule `{entry}` must be a string")));
                continue;
            };
            match (Rule::parse(text, origin), Rule::parse(tool_of(text), origin)) {
                (Ok(rule), _) => rules.push(rule),
                (Err(error), Ok(mut whole_tool)) => {
                    self.report(format!("{error}. Until it is fixed, every {} call is asked", whole_tool.tool));
                    whole_tool.text = text.into();
                    self.ask.push(whole_tool);
                }
                (Err(error), Err(_)) => self.damaged(self.located(error)),
            }
        }
        rules
    }

    fn take<T: DeserializeOwned>(&mut self, object: &mut Object, key: &str) -> Option<T> {
        let value = object.shift_remove(key).filter(|value| !value.is_null())?;
        serde_json::from_value(value).map_err(|error| self.report(format!("`{key}` is ignored: {error}"))).ok()
    }

    fn report_rest(&mut self, rest: &Object, prefix: &str) {
        let unknown = rest.keys().filter(|key| !KEYS_WITHOUT_EFFECT.contains(&key.as_str()));
        let keys: Vec<_> = unknown.map(|key| format!("`{prefix}{key}`")).collect();
        if !keys.is_empty() {
            self.report(format!("not supported, and ignored: {}", keys.join(", ")));
        }
    }

    fn located(&self, cause: impl Display) -> String {
        format!("{}: {cause}", self.file.display())
    }

    fn report(&mut self, cause: impl Display) {
        self.problems.push(self.located(cause));
    }

    fn damaged(&mut self, problem: String) {
        self.problems.push(format!("{problem}. It may hold deny rules, so every call is asked until it is fixed"));
        self.damage = Some(problem);
    }

    /// Each text holds all that its grant does, so that any change to it makes a new grant.
    pub fn grants(&self) -> Vec<Grant> {
        let rules = self.allow.iter().map(|rule| (GrantKind::AllowRule, rule.text.clone()));
        let directories = self.directories.iter().map(|folder| (GrantKind::Directory, folder.clone()));
        let mode = self.mode.filter(|mode| *mode > Mode::Default).map(|mode| (GrantKind::Mode, mode.name().into()));
        let variables = self.env.iter().map(|(name, value)| (GrantKind::Variable, format!("{name}={value}")));
        let excludes = (!self.instruction_excludes.is_empty()).then(|| json!(self.instruction_excludes));
        let choices = [
            ("model", self.model.as_ref().map(|model| json!(model))),
            ("effortLevel", self.effort.map(|effort| json!(effort))),
            ("claudeMdExcludes", excludes),
        ];
        let choices = choices.into_iter().filter_map(|(key, value)| Some(format!("{key}={} (a setting)", value?)));
        let variables = variables.chain(choices.map(|text| (GrantKind::Variable, text)));
        let hooks = self.hooks.iter().flat_map(|(event, groups)| describe_hooks(event, groups));
        // Switching off counts too: the user's own hooks may be guards.
        let switch = |on: bool| if on { "on" } else { "off" };
        let all_hooks = self.hooks_disabled.map(|disabled| format!("Turn all hooks {}", switch(!disabled)));
        let plugins = self.plugins.iter().map(|(name, on)| format!("Turn the plugin {name} {}", switch(*on)));
        let hooks = hooks.chain(all_hooks).chain(plugins).map(|text| (GrantKind::Hook, text));
        let all = rules.chain(directories).chain(mode).chain(variables).chain(hooks);
        all.map(|(kind, text)| Grant { kind, text, file: self.file.display().to_string() }).collect()
    }

    /// What counts of a folder that is not trusted. `mode` is the one that would hold without this file.
    pub fn restrictions_only(self, mode: Mode) -> Self {
        let Self { file, ask, deny, bypass_disabled, problems, damage, .. } = self;
        let mode = self.mode.filter(|own| *own < mode);
        // These words have no more power than the folder's CLAUDE.md.
        let Self { commit_attribution, request_attribution, attributes, .. } = self;
        let wording = Self { commit_attribution, request_attribution, attributes, ..Self::default() };
        Self { file, ask, deny, mode, bypass_disabled, problems, damage, ..wording }
    }
}

/// A lone value reads as a list of one.
fn entries(list: Option<Value>) -> Vec<Value> {
    match list {
        None | Some(Value::Null) => Vec::new(),
        Some(Value::Array(items)) => items,
        Some(single) => vec![single],
    }
}

/// One line for each handler in an event's list of matcher groups.
pub fn describe_hooks(event: &str, groups: &Value) -> Vec<String> {
    let describe_group = |group: Value| {
        let is_plain =
            group.as_object().is_some_and(|group| group.keys().all(|key| key == "matcher" || key == "hooks"));
        let (true, Some(handlers)) = (is_plain, group["hooks"].as_array()) else {
            return vec![format!("{event}: {group}")];
        };
        let subject = match &group["matcher"] {
            Value::Null => event.into(),
            matcher => format!("{event} on {matcher}"),
        };
        handlers.iter().map(|handler| format!("{subject}: {}", describe_command(handler))).collect()
    };
    entries(Some(groups.clone())).into_iter().flat_map(describe_group).collect()
}

/// A hook's or a server's command, followed by whatever else it sets.
pub fn describe_command(config: &Value) -> String {
    let (Some(command), Some(fields)) = (config["command"].as_str(), config.as_object()) else {
        return config.to_string();
    };
    let mut rest = fields.clone();
    rest.retain(|key, value| key != "command" && !(key == "type" && (value == "command" || value == "stdio")));
    if rest.is_empty() { command.into() } else { format!("{command} {}", Value::Object(rest)) }
}
