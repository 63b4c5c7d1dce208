//! What the user agreed to for a folder. The record lives in Banyan's own folder, out of the project's reach.

use super::{LOCAL_FILE, ProjectFiles, json};
use crate::pattern::Origin;
use crate::rule::Rule;
use crate::{Error, Folders, paths};
use banyan_protocol::setup::Grant;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::PathBuf;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    /// For whoever reads the file, whose name is only a digest.
    folder: String,
    trusted: bool,
    /// Digests, since variables and servers may hold secrets.
    grants: BTreeSet<String>,
    /// Allow rules that the user gave through Banyan, which need no trust.
    pub approved: BTreeSet<String>,
}

impl Record {
    fn path(folders: &Folders) -> PathBuf {
        folders.banyan.join("trust").join(digest(folders.project.as_os_str().as_encoded_bytes()) + ".json")
    }

    pub fn read(folders: &Folders) -> Result<Self, Error> {
        json::read(&Self::path(folders))
    }

    pub fn covers(&self, grants: &[Grant]) -> bool {
        self.trusted && grants.iter().all(|grant| self.grants.contains(&fingerprint(grant)))
    }

    /// The record, and a lock that keeps other threads and processes from changing it. A damaged one starts afresh.
    fn lock(folders: &Folders) -> Result<(Self, File), Error> {
        let folder = folders.banyan.join("trust");
        let lock = fs::create_dir_all(&folder)
            .and_then(|()| File::create(folder.join("lock")))
            .and_then(|file| file.lock().map(|()| file))
            .map_err(|error| Error::file(folder, error))?;
        Ok((Self { folder: folders.project.display().to_string(), ..Self::read(folders).unwrap_or_default() }, lock))
    }

    fn write(&self, folders: &Folders) -> Result<(), Error> {
        json::write(&Self::path(folders), self, "")
    }
}

fn digest(bytes: &[u8]) -> String {
    format!("{:x}", Sha256::digest(bytes))
}

fn fingerprint(grant: &Grant) -> String {
    digest(json!([grant.kind, grant.text]).to_string().as_bytes())
}

/// Trust covers all of `shown`. It is refused if the folder's settings now ask for anything that is not in `shown`.
pub fn set_trust(folders: &Folders, trusted: bool, shown: &[Grant]) -> Result<(), Error> {
    let folders = folders.resolved();
    let (mut record, _lock) = Record::lock(&folders)?;
    let grants = if trusted { ProjectFiles::read(&folders, &record).grants() } else { Vec::new() };
    if let Some(new) = grants.iter().find(|grant| !shown.contains(grant)) {
        return Err(Error::GrantsChanged(new.text.clone()));
    }
    record.trusted = trusted;
    record.grants = shown.iter().filter(|_| trusted).map(fingerprint).collect();
    record.write(&folders)
}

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
    if file != link && !record.covers(&ProjectFiles::read(&folders, &record).grants()) {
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
    // The record goes first: a rule that is in the file alone would end the folder's trust.
    record.write(&folders)?;
    json::write(&file, &settings, &previous)
}
