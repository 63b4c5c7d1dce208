//! Progress on stderr. A terminal gets a tree that is redrawn in place, below lines that stay; anything else gets
//! only lines, and one for every tool call.

use crate::{
    describe,
    output::{draw, harmless, one_line},
};
use banyan_protocol::{
    Activity, Content, EventBody, HookOutcome, Level, Outcome, RunId, RunSummary, Status, ToolCall, ToolOutput,
    review::{Overlap, ReviewEvent},
};
use console::{Style, Term, truncate_str};

const MAX_REASON_LENGTH: usize = 200;

pub struct Progress {
    terminal: Option<Term>,
    /// Lines that stay, not yet written.
    lines: String,
    /// The height of the tree on screen.
    drawn: usize,
    /// What the lead last ended a turn with. It is the answer, for stdout, unless the lead speaks again.
    answer: String,
    /// Those of this session's tasks, as they were last told.
    overlaps: Vec<Overlap>,
}

impl Progress {
    pub fn new() -> Self {
        let redraws = |terminal: &Term| terminal.is_term() && !console::is_dumb();
        let (lines, drawn, answer, overlaps) = Default::default();
        Self { terminal: Some(Term::stderr()).filter(redraws), lines, drawn, answer, overlaps }
    }

    pub fn is_live(&self) -> bool {
        self.terminal.is_some()
    }

    /// Removes the tree and writes the lines that wait.
    pub fn flush(&mut self) {
        self.replace_tree(&[]);
    }

    pub fn draw<'a>(&mut self, runs: impl Iterator<Item = &'a RunSummary>) {
        let Some(terminal) = &self.terminal else { return };
        let (height, width) = terminal.size();
        let mut runs: Vec<_> = runs.filter(|run| !run.status.is_finished() || run.identity.parent.is_none()).collect();
        runs.sort_by_key(|run| (run.created_at, &run.id));
        let now = banyan_engine::now();
        let mut rows: Vec<_> = describe::tree(&runs)
            .into_iter()
            .flat_map(|(depth, run)| {
                let indent = "  ".repeat(depth);
                let overlaps = self.overlaps.iter().filter(|overlap| overlap.run == run.id);
                let warnings = overlaps.map(|overlap| format!("  ! same lines as {}", describe::overlap(overlap)));
                let warnings = warnings.map(|text| paint().yellow().apply_to(text).to_string());
                std::iter::once(row(run, now)).chain(warnings).map(move |row| format!("{indent}{row}"))
            })
            .collect();
        // The cursor cannot climb above the screen, and a wrapped row would be counted as one.
        let room = usize::from(height).saturating_sub(2).max(1);
        if rows.len() > room + 1 {
            let more = format!("  … {} more", rows.len() - room);
            rows.splice(room.., [more]);
        }
        let width = usize::from(width).saturating_sub(1);
        self.replace_tree(&rows.iter().map(|row| format!("{}\n", truncate_str(row, width, "…"))).collect::<Vec<_>>());
    }

    fn replace_tree(&mut self, rows: &[String]) {
        let erase = if self.drawn > 0 { format!("\r\x1b[{}A\x1b[J", self.drawn) } else { String::new() };
        draw(&format!("{erase}{}{}", std::mem::take(&mut self.lines), rows.concat()));
        self.drawn = rows.len();
    }

    pub fn warn(&mut self, text: &str) {
        self.say(&paint().yellow().apply_to(harmless(text)).to_string());
    }

    pub fn lead_said(&mut self, text: String, ends_turn: bool) {
        let earlier = std::mem::take(&mut self.answer);
        self.say(&harmless(&earlier));
        if ends_turn {
            self.answer = text;
        } else {
            self.say(&harmless(&text));
        }
    }

    /// The tree shows that a run is offline. Lines alone must say it, or the wait would have no explanation.
    pub fn changed(&mut self, before: Option<&RunSummary>, run: &RunSummary) {
        let offline = |run: &RunSummary| matches!(run.activity, Some(Activity::Offline { .. }));
        if !self.is_live() && offline(run) && !before.is_some_and(offline) {
            self.run(run);
        }
    }

    /// Says once for each two tasks when they begin to overlap in a file, and when they no longer do at all.
    pub fn overlap(&mut self, now: Vec<Overlap>, name: impl Fn(&RunId) -> String) {
        let before = std::mem::take(&mut self.overlaps);
        let find = |among: &[Overlap], run: &RunId, other: &RunId| {
            among.iter().find(|it| it.run == *run && it.other == *other).map(|it| it.files.clone())
        };
        let is_first = |among: &[Overlap], it: &Overlap| it.run < it.other || find(among, &it.other, &it.run).is_none();
        for overlap in now.iter().filter(|it| is_first(&now, it)) {
            let told = find(&before, &overlap.run, &overlap.other).unwrap_or_default();
            if overlap.files.iter().any(|file| !told.contains(file)) {
                self.warn(&format!(
                    "! {} changes the same lines as {}",
                    name(&overlap.run),
                    describe::overlap(overlap)
                ));
            }
        }
        for overlap in before.iter().filter(|it| is_first(&before, it) && find(&now, &it.run, &it.other).is_none()) {
            self.say(&format!("{} no longer overlaps with {}", name(&overlap.run), describe::overlap(overlap)));
        }
        self.overlaps = now;
    }

    pub fn run(&mut self, run: &RunSummary) {
        self.say(&row(run, banyan_engine::now()));
    }

    pub fn event(&mut self, agent: &str, body: &EventBody) {
        match body {
            EventBody::Started { identity, .. } if identity.parent.is_some() && !self.is_live() => {
                self.say(&one_line(&format!(
                    "{} {agent}: {}",
                    describe::symbol(Status::InProgress),
                    identity.description
                )));
            }
            EventBody::RetryScheduled { until, cause, .. } if !self.is_live() => {
                let when = match until.saturating_sub(banyan_engine::now()) {
                    ..500 => "now".to_owned(),
                    wait => format!("in {}", describe::duration(wait + 500)),
                };
                self.warn(&one_line(&format!("{agent} retries {when}: {cause}")));
            }
            EventBody::HookRan { hook } if hook.outcome != HookOutcome::Passed => {
                let ending = if hook.outcome == HookOutcome::Blocked { "blocked" } else { "failed for" };
                self.warn(&one_line(&format!(
                    "The {:?} hook `{}` {ending} {agent}: {}",
                    hook.event, hook.command, hook.text
                )));
            }
            EventBody::Review { event: ReviewEvent::Checked { checks } } if checks.is_sent_back => {
                let failures =
                    Vec::from_iter(checks.runs.iter().filter(|run| !run.has_passed()).map(ToString::to_string));
                self.warn(&one_line(&format!("  Sent back to {agent}: {}", failures.join("; "))));
            }
            EventBody::Notice { level: Level::Info, text, .. } => self.say(&harmless(text)),
            EventBody::Notice { text, .. } => self.warn(text),
            _ => {}
        }
    }

    pub fn tool_finished(&mut self, agent: &str, call: &ToolCall, output: &ToolOutput, project: &str) {
        let is_plain_success = output.outcome == Outcome::Done && (self.is_live() || call.name == "Agent");
        if is_plain_success {
            return;
        }
        let subject = banyan_tools::subject(&call.name, &call.input, project.as_ref());
        let what = one_line(&format!("{agent} {} {subject}", call.name));
        let ending = match output.outcome {
            Outcome::Done => return self.say(&format!("  {what}")),
            Outcome::Failed => "failed",
            Outcome::Denied => "was refused",
            Outcome::Cancelled => "was stopped",
            Outcome::Unknown => "was interrupted",
        };
        let reason = one_line(&Content::joined(&output.content));
        self.warn(&format!("  {what} {ending}: {}", truncate_str(&reason, MAX_REASON_LENGTH, "…")));
    }

    fn say(&mut self, line: &str) {
        if !line.trim().is_empty() {
            self.lines.extend([line.trim_end(), "\n"]);
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.flush();
    }
}

fn paint() -> Style {
    Style::new().for_stderr()
}

fn row(run: &RunSummary, now: u64) -> String {
    let color = match run.status {
        Status::Pending | Status::Cancelled => paint().dim(),
        Status::InProgress => paint().blue(),
        Status::Completed => paint().green(),
        Status::Failed => paint().red(),
    };
    format!("{} {}", color.apply_to(describe::symbol(run.status)), describe::run(run, now))
}
