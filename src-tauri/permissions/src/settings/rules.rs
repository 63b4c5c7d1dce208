//! Changing the rules in a settings file.

use super::trust::Record;
use super::{LOCAL_FILE, json};
use crate::pattern::Origin;
use crate::rule::Rule;
use crate::{Error, Folders, paths};
use serde_json::{Map, Value, json};

/// Adds allow rules to the project's `settings.local.json`. They hold whether or not the folder is trusted.
pub fn allow_always(folders: &Folders, rules: &[String]) -> Result<(), Error> {
    let folders = folders.resolved();
    let origin = Origin { folders: &folders, slash: &folders.project, restricts: false };
    let rules: Vec<_> = rules.iter().map(|rule| Rule::parse(rule, origin)).collect::<Result<_, _>>()?;
    if rules.is_empty() {
        return Ok(());
    }
    let (mut record, _lock) = Record::lock(&folders)?;
    let link = folders.project.join(LOCAL_FILE);
    let file = paths::resolve(&link);
    if file != link && !record.trusted {
        return Err(Error::file(link, format!("it leads to {}, and the folder is not trusted", file.display())));
    }

    let previous = json::read_text(&file)?;
    let mut settings: Map<String, Value> = json::parse(&file, &previous)?;
    let allow = (settings.entry("permissions").or_insert_with(|| json!({})).as_object_mut())
        .and_then(|permissions| permissions.entry("allow").or_insert_with(|| json!([])).as_array_mut())
        .ok_or_else(|| Error::file(&file, "`permissions.allow` must be a list"))?;
    for rule in rules {
        if !allow.iter().any(|present| *present == rule.text) {
            allow.push(rule.text.as_str().into());
        }
        record.approved.insert(rule.text);
    }
    // The record goes first: a rule that is in the file alone would wait for trust.
    record.write(&folders)?;
    json::write(&file, &settings, &previous)
}
