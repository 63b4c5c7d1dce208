//! Instruction files and skills that apply only once a run touches a certain path.

use super::notice;
use crate::{project::Project, run::Runner};
use banyan_catalog::instructions::{self, Instructions, Section};
use banyan_protocol::{Access, EventBody, Level, Outcome, ToolCall, ToolOutput, Topic, extensions::ExtensionEvent};
use std::path::{Path, PathBuf};

/// Blocking.
pub(crate) fn load_instructions(project: &Project) -> Instructions {
    let policy = project.policy.clone();
    instructions::load(&project.sources, move |path| policy.unreadable(path))
}

/// What is recorded here precedes the call's result in the journal, and follows the turn's results in the history.
pub(crate) fn after_call(runner: &Runner, call: &ToolCall, access: &Access, output: &ToolOutput) {
    let (Access::Read { path } | Access::Write { path }) = access else { return };
    if output.outcome != Outcome::Done || matches!(call.name.as_str(), "Glob" | "Grep") {
        return;
    }
    let events = news_for(runner, std::slice::from_ref(path));
    if !events.is_empty() {
        runner.session.change(|transaction| events.into_iter().for_each(|event| transaction.record(&runner.id, event)));
    }
}

/// The events that tell the run what applies to these files, as far as it does not know yet.
pub(super) fn news_for(runner: &Runner, files: &[PathBuf]) -> Vec<EventBody> {
    let Ok((project, policy)) = runner.rules() else { return Vec::new() };
    let omitted = project.catalog.find(&runner.identity.agent).is_some_and(|agent| agent.omit_claude_md);
    let skills = if runner.has_tool("Skill") { project.catalog.skills() } else { &[] };
    let mut ledger = runner.ledger();
    let memory = &mut ledger.extensions;
    let is_new = |path: &Path| !memory.loaded.contains(&*path.to_string_lossy());

    let mut sections: Vec<Section> = Vec::new();
    for file in files.iter().filter_map(|file| file.strip_prefix(&runner.workplace.place.root).ok()) {
        let mut found = Vec::new();
        if !omitted {
            let on_disk = memory.on_disk.get_or_insert_with(|| Box::new(load_instructions(&project)));
            found = on_disk.nested(&project.path.join(file));
        }
        for skill in
            skills.iter().filter(|skill| skill.model_invocable && is_new(&skill.path) && skill.applies_to(file))
        {
            let text = format!("There is a skill for files like this one:\n- {}: {}", skill.name, skill.description);
            found.push(Section { path: skill.path.clone(), text });
        }
        found.retain(|section| {
            is_new(&section.path) && !sections.contains(section) && !policy.unreadable(&section.path)
        });
        sections.append(&mut found);
    }
    if sections.is_empty() {
        return Vec::new();
    }
    let shown = |Section { path, .. }: &Section| path.strip_prefix(&project.path).unwrap_or(path).display().to_string();
    let names = sections.iter().map(shown).collect::<Vec<_>>().join(", ");
    let (paths, texts): (Vec<_>, Vec<_>) =
        sections.into_iter().map(|section| (section.path.to_string_lossy().into_owned(), section.text)).unzip();
    let text = format!("The project has more instructions for the files at hand.\n\n{}", texts.join("\n\n"));
    vec![
        EventBody::Extension { event: ExtensionEvent::InstructionsLoaded { paths } },
        EventBody::Briefed { topic: Topic::Instructions, text },
        notice(Level::Info, format!("Loaded {names}")),
    ]
}
