//! Writes the script that repeats a session's delegations.

use crate::{Engine, executors::workflow::library::check_name};
use banyan_protocol::{
    CallId, Content, EventBody, EventKind, Failure, Mail, Outcome, RunId, RunSummary, Sender, SessionId, ToolCall,
    ToolDetail, rewound_ranges,
};
use serde_json::{Value, json};
use std::{collections::HashMap, fmt::Write};

/// A step gets the latest results, up to this many.
const MAX_RESULTS_PASSED: usize = 12;
/// Shorter text can stand in a prompt by chance.
const SHORTEST_QUOTE: usize = 12;

const BRIEF: &str = r#"// Each task was written for the recorded request, so the new one goes with it.
const brief = (task, results = {}) =>
  [
    `The request: ${args.request}`,
    `Your task follows. Where it speaks of another request, do the same for this one.`,
    task,
    ...Object.entries(results).map(([step, text]) => `From ${step}:\n${text ?? "It failed."}`),
  ].join("\n\n");
"#;

struct Delegation {
    run: RunSummary,
    input: Value,
    variable: String,
    result: Option<String>,
    /// Its call's result was its report.
    was_awaited: bool,
    /// The lead brought its changes into the working tree, where later steps expect them.
    applied: bool,
    /// The earlier delegation whose changes it started from.
    follows: Option<usize>,
}

/// These name delegations by their index.
enum Moment {
    Turn(Vec<usize>),
    Heard(usize),
}

#[derive(Default)]
struct Recording {
    request: Option<String>,
    delegations: Vec<Delegation>,
    moments: Vec<Moment>,
    /// Each TaskApply, with the delegation that it named.
    applying: HashMap<CallId, usize>,
}

pub(super) async fn from_session(engine: &Engine, session: &SessionId, name: &str) -> Result<String, Failure> {
    check_name(name)?;
    engine.store.flush().await;
    let (summary, runs) = (engine.sessions.stored_session(session).await?, engine.store.runs(session).await?);
    let kinds = [EventKind::MailRead, EventKind::Replied, EventKind::ToolFinished, EventKind::Rewound];
    let events = engine.store.events_of_kinds(&summary.lead, &kinds).await?;
    let rewound = rewound_ranges(&events);
    let children: Vec<_> = runs.iter().filter(|run| run.identity.parent.as_ref() == Some(&summary.lead)).collect();
    let mut recording = Recording::default();
    for event in events.into_iter().filter(|event| !rewound.iter().any(|range| range.contains(&event.seq))) {
        recording.take(event.body, &children);
    }
    if recording.delegations.is_empty() {
        return Err(Failure::new("The lead of this session started no agent, so there is nothing to save."));
    }
    let mut writer = Writer { recording: &recording, text: String::new(), known: Vec::new(), running: Vec::new() };
    writer.write(name, &summary.title)?;
    Ok(writer.text)
}

impl Recording {
    fn take(&mut self, event: EventBody, children: &[&RunSummary]) {
        match event {
            EventBody::MailRead { mail: Mail { from: Sender::User, content, .. }, .. }
                if self.delegations.is_empty() =>
            {
                self.request = Some(Content::joined(&content));
            }
            EventBody::MailRead { mail: Mail { from: Sender::Result { run, report, .. }, .. }, .. } => {
                self.hear(&run, report.result);
            }
            EventBody::ToolFinished { call, output } => {
                let mut applied = self.applying.remove(&call).filter(|_| output.outcome == Outcome::Done);
                // A task brings along the changes that it started from.
                while let Some(index) = applied {
                    self.delegations[index].applied = true;
                    applied = self.delegations[index].follows;
                }
                if let Some(ToolDetail::Report { run, report }) = output.detail {
                    let started = self.delegations.iter_mut().filter(|it| it.run.identity.call.as_ref() == Some(&call));
                    started.for_each(|delegation| delegation.was_awaited = true);
                    self.hear(&run, report.result);
                }
            }
            EventBody::Replied { turn, .. } => {
                let started = turn.calls.into_iter().filter_map(|call| self.call(call, children)).collect();
                self.moments.push(Moment::Turn(started));
            }
            _ => {}
        }
    }

    fn call(&mut self, call: ToolCall, children: &[&RunSummary]) -> Option<usize> {
        if call.name == "TaskApply" {
            let index = self.named(&call.input["task_id"])?;
            self.applying.insert(call.id.clone(), index);
        }
        let run = children.iter().find(|run| call.name == "Agent" && run.identity.call.as_ref() == Some(&call.id))?;
        let words = run.identity.agent.split(|letter: char| !letter.is_ascii_alphabetic()).filter(|it| !it.is_empty());
        let stem = words.fold(String::new(), |stem, word| match stem.is_empty() {
            true => word.to_ascii_lowercase(),
            false => stem + &word[..1].to_ascii_uppercase() + &word[1..],
        });
        // With its number, it is neither a keyword nor another step's name.
        let variable = format!("{}{}", if stem.is_empty() { "step" } else { &stem }, self.delegations.len() + 1);
        self.delegations.push(Delegation {
            follows: self.named(&call.input["from_task"]),
            run: (*run).clone(),
            input: call.input,
            variable,
            result: None,
            was_awaited: false,
            applied: false,
        });
        Some(self.delegations.len() - 1)
    }

    fn named(&self, task: &Value) -> Option<usize> {
        let task = task.as_str()?;
        self.delegations
            .iter()
            .rposition(|it| it.run.id.as_str() == task || it.run.identity.name.as_deref() == Some(task))
    }

    fn hear(&mut self, run: &RunId, result: String) {
        if let Some(index) = self.delegations.iter().position(|it| it.run.id == *run && it.result.is_none()) {
            self.delegations[index].result = Some(result);
            self.moments.push(Moment::Heard(index));
        }
    }

    /// Its description, unless another step has the same: other steps find it by this.
    fn label(&self, index: usize) -> String {
        let description = &self.delegations[index].run.identity.description;
        match self.delegations.iter().filter(|other| other.run.identity.description == *description).count() {
            1 => description.clone(),
            _ => format!("{description} ({})", index + 1),
        }
    }
}

impl Delegation {
    /// The summary also calls a run background once it was resumed by a message.
    fn is_background(&self) -> bool {
        self.run.background && !self.was_awaited
    }

    /// Within one turn, foreground agents that write in place took turns.
    fn ran_beside_others(&self) -> bool {
        self.run.identity.read_only || self.run.is_isolated()
    }
}

struct Writer<'a> {
    recording: &'a Recording,
    text: String,
    /// The steps whose results the script has by this line, and those that it has started and not awaited.
    known: Vec<usize>,
    running: Vec<usize>,
}

impl Writer<'_> {
    fn write(&mut self, name: &str, title: &str) -> std::fmt::Result {
        let (name, description) = (json!(name), json!(format!("Recorded from: {title}")));
        let meta = format!("  name: {name},\n  description: {description},\n  args: {{ request: \"What to do\" }},");
        write!(self.text, "export const meta = {{\n{meta}\n}};\n\n{BRIEF}")?;
        let Recording { delegations, moments, .. } = self.recording;
        for moment in moments {
            match moment {
                Moment::Heard(index) => self.wait_for(*index)?,
                Moment::Turn(started) => {
                    let together = |one: &usize, other: &usize| {
                        [one, other]
                            .iter()
                            .all(|it| delegations[**it].ran_beside_others() || delegations[**it].is_background())
                    };
                    started.chunk_by(together).try_for_each(|group| self.group(group))?;
                }
            }
        }
        self.running.clone().into_iter().try_for_each(|index| self.wait_for(index))?;
        let results: Vec<_> = delegations.iter().map(|it| it.variable.as_str()).collect();
        writeln!(self.text, "\nreturn {{ {} }};", results.join(", "))
    }

    fn group(&mut self, group: &[usize]) -> std::fmt::Result {
        let delegations = &self.recording.delegations;
        let (background, awaited): (Vec<_>, Vec<_>) = group.iter().partition(|it| delegations[**it].is_background());
        for index in background {
            let call = self.call(index, true, "");
            writeln!(self.text, "\nconst {}Running = {call};", delegations[index].variable)?;
            self.running.push(index);
        }
        let variables: Vec<_> = awaited.iter().map(|index: &usize| delegations[*index].variable.as_str()).collect();
        match awaited[..] {
            [] => {}
            [only] => {
                let call = self.call(only, !self.running.is_empty(), "");
                writeln!(self.text, "\nconst {} = await {call};", variables[0])?;
            }
            _ => {
                let calls: Vec<_> =
                    awaited.iter().map(|it| format!("  () => {},", self.call(*it, true, "  "))).collect();
                writeln!(
                    self.text,
                    "\nconst [{}] = await parallel([\n{}\n]);",
                    variables.join(", "),
                    calls.join("\n")
                )?;
            }
        }
        self.known.extend(awaited);
        Ok(())
    }

    fn wait_for(&mut self, index: usize) -> std::fmt::Result {
        let Some(position) = self.running.iter().position(|it| *it == index) else { return Ok(()) };
        self.known.push(self.running.remove(position));
        writeln!(self.text, "\nconst {0} = await {0}Running;", self.recording.delegations[index].variable)
    }

    fn call(&self, index: usize, is_parallel: bool, indent: &str) -> String {
        let Recording { request, delegations, .. } = self.recording;
        let step = &delegations[index];
        // Where the lead quoted an earlier result, the script quotes that step's new result.
        let mut task = escaped(step.input["prompt"].as_str().unwrap_or_default());
        let mut quote = |text: Option<&String>, variable: &str| {
            let text =
                text.map(|text| escaped(text.trim())).filter(|it| it.len() >= SHORTEST_QUOTE && task.contains(it));
            text.map(|text| task = task.replace(&text, &format!("${{{variable}}}"))).is_some()
        };
        let earlier = self.known.iter().map(|index| &delegations[*index]);
        let unquoted: Vec<_> =
            earlier.filter(|it| !quote(it.result.as_ref(), &it.variable)).map(|it| &*it.variable).collect();
        quote(request.as_ref(), "args.request");
        let results = match &unquoted[unquoted.len().saturating_sub(MAX_RESULTS_PASSED)..] {
            [] => String::new(),
            latest => format!(", {{ {} }}", latest.join(", ")),
        };

        let in_copy = step.run.is_isolated() && !step.applied;
        let would_get_copy = step.applied || (is_parallel && !step.run.identity.read_only);
        let followed = step.follows.filter(|it| self.known.contains(it) && !delegations[*it].applied);
        let is_fork = step.run.identity.agent == "fork";
        let options = [
            ("agentType", Some(step.run.identity.agent.clone())),
            ("label", Some(self.recording.label(index))),
            (
                "model",
                step.input["model"].as_str().filter(|model| !is_fork && !model.trim().is_empty()).map(Into::into),
            ),
            (
                "isolation",
                if in_copy {
                    Some("worktree".into())
                } else {
                    (would_get_copy && followed.is_none()).then(|| "none".into())
                },
            ),
            ("fromTask", followed.map(|index| self.recording.label(index))),
        ];
        let options = options.into_iter().filter_map(|(name, value)| Some(format!("{name}: {}", json!(value?))));
        let options = options.collect::<Vec<_>>().join(", ");
        format!("agent(\n{indent}  brief(`{task}`{results}),\n{indent}  {{ {options} }},\n{indent})")
    }
}

/// For a template literal.
fn escaped(text: &str) -> String {
    text.replace('\\', "\\\\").replace('`', "\\`").replace("${", "\\${").replace('\r', "\\r").replace('\0', "\\x00")
}
