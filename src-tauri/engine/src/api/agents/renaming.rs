//! What is kept under an agent's name goes along when the name changes: its notes, its samples and its record.

use super::{
    disk::{copy, failed, relocate},
    former_names, samples,
};
use crate::Engine;
use banyan_catalog::{Definition, Entry, MemoryScope, Reading, Scope};
use banyan_project::Project;
use banyan_protocol::Failure;
use banyan_workspace::{files::resolve, system};
use std::{
    fs,
    path::{Path, PathBuf},
};

pub(super) struct Renaming<'a> {
    project: &'a Project,
    entry: &'a Entry,
    old: &'a str,
    new: String,
    /// The folder of its notes, before and after.
    notes: Option<(PathBuf, PathBuf)>,
}

impl<'a> Renaming<'a> {
    /// `None` if `text` leaves the entry's name as it is. It changes nothing yet, and fails if the notes cannot follow.
    pub fn by(project: &'a Project, entry: &'a Entry, text: &str) -> Result<Option<Self>, Failure> {
        let (Some(old), Some(new)) = (&entry.definition, Reading::of(text, &entry.origin).definition) else {
            return Ok(None);
        };
        if old.id == new.id {
            return Ok(None);
        }
        let renamed = Definition { id: new.id.clone(), ..Definition::clone(old) };
        let notes = own_notes(project, old).zip(project.catalog.memory_folder(&renamed));
        // Where letter case does not count, the two may be one folder.
        let notes = notes.filter(|(from, to)| system::canonical(from).ok() != system::canonical(to).ok());
        if let Some((from, to)) = notes.as_ref().filter(|(_, to)| holds_anything(to)) {
            return Err(Failure::new(format!(
                "Its notes in {} cannot follow, since {} holds others. Move those away, or choose another name.",
                from.display(),
                to.display()
            )));
        }
        Ok(Some(Self { project, entry, old: &old.id, new: new.id, notes }))
    }

    /// Call it once the definition is written.
    pub fn finish(self, engine: &Engine) -> Result<(), Failure> {
        let Self { project, entry, old, new, notes } = self;
        if let Some((from, to)) = notes {
            let mut others = project.catalog.entries().iter().filter(|other| other.origin.path != entry.origin.path);
            let notes_of = |other: &Entry| project.catalog.memory_folder(other.definition.as_ref()?);
            // An empty folder would be in the way.
            let _ = fs::remove_dir(&to);
            if others.any(|other| notes_of(other).as_ref() == Some(&from)) {
                copy(&from, &to).map_err(failed("copy", &from))?;
            } else {
                relocate(&from, &to)?;
            }
        }
        // The samples and runs under an overridden name are those of the agent that took it.
        let is_in_use = entry.overridden_by.is_none();
        if is_in_use {
            samples::follow_rename(engine, project, old, &new)?;
        }
        match entry.origin.scope {
            Scope::User => former_names::add(engine, None, old, &new),
            _ if is_in_use => former_names::add(engine, Some(project.key()), old, &new),
            _ => Ok(()),
        }
    }
}

/// A repository must not have another folder moved, by naming its agent after the user's or by a link.
fn own_notes(project: &Project, agent: &Definition) -> Option<PathBuf> {
    let folder = project.catalog.memory_folder(agent).filter(|folder| holds_anything(folder))?;
    let is_own = match agent.memory? {
        MemoryScope::User => project.admits_notes(agent),
        MemoryScope::Project | MemoryScope::Local => resolve(folder.parent()?).starts_with(&project.path),
    };
    is_own.then_some(folder)
}

fn holds_anything(folder: &Path) -> bool {
    fs::read_dir(folder).is_ok_and(|mut files| files.next().is_some())
}
