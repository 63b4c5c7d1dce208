//! What the engine tells a run as things change. It is appended, so nothing that was sent is rewritten.

use crate::{ledger::Ledger, sandbox::NOTE};
use banyan_catalog::Catalog;
use banyan_permissions::Policy;
use banyan_project::Project;
use banyan_protocol::{Content, Effort, Event, EventBody, Mail, MailId, Mode, Role, Sender, Topic};
use std::path::Path;

pub struct Briefing<'a> {
    pub role: &'a Role,
    pub session_mode: Mode,
    pub project: &'a Project,
    /// Where the run works.
    pub folder: &'a Path,
    /// What its workplace adds about that folder.
    pub place_note: Option<String>,
}

impl Briefing<'_> {
    pub fn mode(&self) -> Mode {
        self.role.modes.iter().copied().fold(self.session_mode, Mode::min)
    }

    /// Everything that can change between two steps. The agents are listed only with a `catalog`.
    pub fn topics(&self, catalog: Option<&Catalog>) -> impl Iterator<Item = (Topic, String)> + use<> {
        catalog.and_then(|catalog| self.agents(catalog, &self.project.policy)).into_iter().chain(self.situation())
    }

    fn situation(&self) -> [(Topic, String); 2] {
        let mode = match self.mode() {
            Mode::Plan if self.role.has_tool("ExitPlanMode") => {
                format!(
                    "{}When your plan is ready, present it with ExitPlanMode.",
                    include_str!("../prompts/plan_mode.md")
                )
            }
            Mode::Plan => include_str!("../prompts/plan_mode.md").trim_end().to_owned(),
            Mode::DontAsk => "Mode: dontAsk. A call that no rule allows is refused.".to_owned(),
            Mode::Auto if self.role.has_tool("Bash") => {
                let is_told = self.place_note.as_ref().is_some_and(|note| note.contains(NOTE));
                let in_place = format!(
                    " Edits in the project go ahead. {} A git command that writes to the repository asks too, so keep \
                     it apart from other steps; it runs outside.",
                    NOTE
                );
                format!("Mode: auto.{}", if is_told { "" } else { &in_place })
            }
            mode => format!("Mode: {}.", mode.name()),
        };
        let folder = format!("Your folder: {}", self.folder.display());
        let place = [Some(folder), self.place_note.clone()].into_iter().flatten().collect::<Vec<_>>().join("\n");
        [(Topic::Place, place), (Topic::Mode, mode)]
    }

    fn agents(&self, catalog: &Catalog, policy: &Policy) -> Option<(Topic, String)> {
        let listing = || catalog.listing(|definition| !policy.hides_agent(&definition.id));
        self.role
            .has_tool("Agent")
            .then(|| (Topic::Agents, format!("The agents that you can start now:\n{}", listing())))
    }

    /// A new run's ledger before its first request, folded from the events that a session would record for it.
    pub fn first_request(&self, catalog: &Catalog, effort: Option<Effort>, notes: Vec<String>, task: &str) -> Ledger {
        let mut ledger = Ledger::without_history(self.role.clone(), Default::default());
        ledger.effort = effort;
        let topics = notes.into_iter().map(|note| (Topic::Other, note)).chain(self.topics(Some(catalog)));
        let mail = Mail { id: MailId::random(), from: Sender::Task, content: vec![Content::text(task)] };
        let briefed = topics.map(|(topic, text)| EventBody::Briefed { topic, text });
        for body in briefed.chain([EventBody::MailRead { mail, additions: Vec::new() }]) {
            ledger.apply(Event { session: "".into(), seq: 0, run: "".into(), at: 0, body, clipped: false });
        }
        ledger
    }
}
