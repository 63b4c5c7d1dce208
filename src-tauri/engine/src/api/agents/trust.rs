//! Hooks and servers that are off in one file must not come on unseen by being moved or copied to another.

use super::{compose::text_to_copy, entries::origin_of};
use crate::Engine;
use banyan_catalog::{Definition, Entry, Origin, Reading, Scope};
use banyan_project::Project;
use banyan_protocol::{
    Failure,
    agents::{AgentDraft, AgentSave},
    setup::{Grant, GrantKind},
};

/// `None` when the user has agreed to all of `grants`.
pub(super) fn question(grants: Vec<Grant>, trusted: &[Grant]) -> Option<AgentSave> {
    (!grants.iter().all(|grant| trusted.contains(grant))).then_some(AgentSave::NeedsTrust { grants })
}

/// What a move would switch on. The user's own agents need no trust, in any folder.
pub(super) fn of_move(engine: &Engine, project: &Project, entry: &Entry, scope: Scope) -> Result<Vec<Grant>, Failure> {
    if (entry.origin.scope, scope) != (Scope::Project, Scope::User) {
        return Ok(Vec::new());
    }
    // The entry may hold an older version, and what a broken file asks for cannot be listed.
    let definition = Reading::of(&entry.text()?, &entry.origin).definition;
    let definition = definition.ok_or_else(|| Failure::new("Mend the file before you move it."))?;
    Ok(project.unagreed_grants(&engine.settings(), &definition))
}

/// What saving a new agent would switch on, out of that which is off in the project's or a plugin's definitions.
pub(super) fn of_copy(engine: &Engine, project: &Project, draft: &AgentDraft) -> Result<Vec<Grant>, Failure> {
    let origin = origin_of(project, draft)?;
    let Some(copy) = Reading::of(&draft.text, &origin).definition else { return Ok(Vec::new()) };
    let settings = engine.settings();
    let is_among =
        |grants: &[Grant], grant: &Grant| grants.iter().any(|it| it.kind == grant.kind && it.text == grant.text);
    let mut grants = project.unagreed_grants(&settings, &copy);
    // The form shows where the notes are kept. In the project, what waits for trust goes on waiting.
    let waits = |grant: &Grant| origin.scope == Scope::Project && is_among(&project.claude.waiting, grant);
    grants.retain(|grant| grant.kind != GrantKind::Directory && !waits(grant));
    if grants.is_empty() {
        return Ok(grants);
    }
    let others = project.catalog.entries().iter();
    let originals = others.filter(|entry| matches!(entry.origin.scope, Scope::Project | Scope::Plugin));
    let originals =
        originals.filter_map(|entry| Reading::of(&text_to_copy(entry).ok()?, &Origin::default()).definition);
    // The text of a grant may hold the agent's name.
    let as_copy = |original| project.unagreed_grants(&settings, &Definition { id: copy.id.clone(), ..original });
    let off: Vec<_> = originals.flat_map(as_copy).collect();
    grants.retain(|grant| is_among(&off, grant));
    Ok(grants)
}

/// A trial runs a draft's hooks and servers for real.
pub(super) fn check_trial(engine: &Engine, project: &Project, draft: &AgentDraft) -> Result<(), Failure> {
    if draft.key.is_some() || of_copy(engine, project, draft)?.is_empty() {
        return Ok(());
    }
    Err(Failure::new("It has hooks or servers from a file that you have not trusted. Save it first, to review them."))
}
