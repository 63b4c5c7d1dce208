//! The names that agents have had. The journal keeps each run under the name that its agent had then.

use crate::Engine;
use banyan_project::{Project, json::read_json};
use banyan_protocol::{Failure, Millis, agents::Scope};
use banyan_session::now;
use banyan_workspace::files::write_atomic;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

const FILE: &str = "agent-renames.json";

#[derive(Serialize, Deserialize)]
struct Rename {
    /// `None` for one of the user's own agents, which run in every project.
    project: Option<String>,
    from: String,
    to: String,
    at: Millis,
}

fn read(engine: &Engine) -> Result<Vec<Rename>, Failure> {
    read_json(&engine.home().join(FILE))
}

pub(super) fn add(engine: &Engine, project: Option<String>, from: &str, to: &str) -> Result<(), Failure> {
    let mut renames = read(engine)?;
    renames.push(Rename { project, from: from.into(), to: to.into(), at: now() });
    Ok(write_atomic(&engine.home().join(FILE), &serde_json::to_vec_pretty(&renames)?)?)
}

/// Those that bear on one project, oldest first.
pub(super) struct Renames(Vec<Rename>);

impl Renames {
    pub fn load(engine: &Engine, project: &Project) -> Result<Self, Failure> {
        // Where the project has its own agent of that name, the runs were not those of the user's.
        let is_overridden = |name: &str| {
            project.catalog.find(name).is_some_and(|agent| agent.scope == Scope::Project && agent.id == name)
        };
        let mut renames = read(engine)?;
        renames.retain(|rename| match &rename.project {
            Some(key) => *key == project.key(),
            None => !is_overridden(&rename.from),
        });
        Ok(Self(renames))
    }

    /// Its present name, and each that may have led to it.
    pub fn names_of<'a>(&'a self, agent: &'a str) -> BTreeSet<&'a str> {
        let mut names = BTreeSet::from([agent]);
        for rename in self.0.iter().rev() {
            if names.contains(rename.to.as_str()) {
                names.insert(&rename.from);
            }
        }
        names
    }

    /// What the agent that had `name` at that time is called now.
    pub fn present_name<'a>(&'a self, name: &'a str, at: Millis) -> &'a str {
        let later = self.0.iter().filter(|rename| rename.at >= at);
        later.fold(name, |name, rename| if rename.from == name { &rename.to } else { name })
    }
}
