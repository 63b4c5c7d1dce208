//! The folder in which an agent keeps notes between runs.

use crate::{
    Catalog, Definition, MemoryScope,
    disk::{self, slug},
    problems::shorten,
};
use std::path::PathBuf;

const MAX_LINES: usize = 200;
const MAX_BYTES: usize = 25_000;

impl Catalog {
    pub fn memory_folder(&self, definition: &Definition) -> Option<PathBuf> {
        let sources = self.sources();
        let parent = match definition.memory? {
            MemoryScope::User => sources.user.join("agent-memory"),
            MemoryScope::Project => sources.project.join(".claude/agent-memory"),
            MemoryScope::Local => sources.project.join(".claude/agent-memory-local"),
        };
        let is_plain = definition.id.chars().all(|letter| letter.is_alphanumeric() || matches!(letter, '-' | '_'));
        let name = if is_plain { definition.id.clone() } else { slug(&definition.id) };
        (!name.is_empty()).then(|| parent.join(name))
    }

    /// A prompt section that names the agent's memory folder and holds the start of its `MEMORY.md`.
    pub fn memory(&self, definition: &Definition) -> Option<String> {
        let folder = self.memory_folder(definition)?;
        let index = folder.join("MEMORY.md");
        let is_own =
            definition.memory == Some(MemoryScope::User) || disk::stays_within(&index, &self.sources().project);
        let notes = is_own.then(|| disk::read_text(&index).ok()).flatten().unwrap_or_default();
        let notes = shorten(notes.lines().take(MAX_LINES).collect::<Vec<_>>().join("\n").trim(), MAX_BYTES);
        let state =
            if notes.is_empty() { "It is empty so far.".to_owned() } else { format!("It now reads:\n\n{notes}") };
        Some(format!(
            "# Memory\nYour notes in {} last from one run to the next. Record what would save a later run time, and \
             correct what has become wrong. Only the first {MAX_LINES} lines of MEMORY.md there are loaded, so keep it \
             an index of the other files. {state}",
            folder.display()
        ))
    }
}
