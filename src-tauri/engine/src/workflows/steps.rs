//! A workflow's steps: ordinary child runs, each found again by its call id, which is `inputs-occurrence.attempt`.

use crate::{
    actions::Dispatch,
    blocking, review,
    run::find_agent,
    session::{Session, State, Transaction, git_status, title},
};
use banyan_catalog::Isolation;
use banyan_permissions::Verdict;
use banyan_protocol::{
    Access, CallId, Content, EventBody, Failure, Reason, ReasonCode, Report, Role, RoleSource, RunId, RunKind,
    RunSummary, Sender, Status,
};
use banyan_script::{Fault, Step, schema};
use serde_json::Value;
use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
};
use tokio::sync::OnceCell;

/// How often a step may answer before a misfit with its schema is a failure.
const MOST_ANSWERS: usize = 3;

pub(super) struct Steps<'a> {
    session: &'a Arc<Session>,
    workflow: &'a RunId,
    lead: Role,
    /// The runs that stand for this play's steps.
    used: &'a mut Vec<RunId>,
    occurrences: HashMap<String, u32>,
    open: Vec<(Step, RunId)>,
    ready: VecDeque<(u32, Value)>,
    by_label: HashMap<String, Answered>,
    /// The last step of each branch that changed files in a copy.
    copies: HashMap<u32, RunId>,
    has_waited: bool,
}

#[derive(Clone)]
struct Answered {
    run: RunId,
    /// The number of the event that holds its answer.
    seq: u64,
}

/// The earlier steps that a step builds on.
struct Basis {
    history: Option<Answered>,
    files: Option<RunId>,
}

/// What a run has answered so far.
enum Answer {
    Fits(Value, u64),
    Lacking { misfits: Vec<String> },
}

impl<'a> Steps<'a> {
    pub fn new(session: &'a Arc<Session>, workflow: &'a RunId, lead: Role, used: &'a mut Vec<RunId>) -> Self {
        let (occurrences, open, ready, by_label, copies) = Default::default();
        Self { session, workflow, lead, used, occurrences, open, ready, by_label, copies, has_waited: false }
    }

    /// A step that cannot start is a mistake in the script, which ends it.
    pub async fn begin(&mut self, steps: Vec<Step>) -> Result<(), Failure> {
        let git = OnceCell::new();
        for step in steps {
            let line = step.line;
            let begun = self.find_or_start(step, &git).await;
            begun.map_err(|Failure { message, .. }| Failure::new(Fault { line, message }))?;
        }
        Ok(())
    }

    async fn find_or_start(&mut self, step: Step, git: &OnceCell<Option<String>>) -> Result<(), Failure> {
        let basis = self.basis(&step)?;
        let runs = [basis.history.as_ref().map(|earlier| &earlier.run), basis.files.as_ref()];
        let inputs = step.fingerprint(&runs.map(|run| run.map_or("", RunId::as_str)));
        let occurrence = self.occurrences.entry(inputs.clone()).and_modify(|count| *count += 1).or_insert(1);
        let key = format!("{inputs}-{occurrence}.");
        let attempts = self.session.read(|state| {
            let has_key = |call: &CallId| call.as_str().starts_with(&key);
            state.ids_where(|node| {
                let identity = &node.summary.identity;
                identity.parent.as_ref() == Some(self.workflow) && identity.call.as_ref().is_some_and(has_key)
            })
        });
        if let Some(run) = attempts.last().cloned() {
            if let Answer::Fits(value, seq) = self.answer_of(&step, &run).await? {
                self.used.push(run.clone());
                self.accept(step, Answered { run, seq }, value);
                return Ok(());
            }
            if !matches!(self.session.summary(&run).status, Status::Failed | Status::Cancelled) {
                self.session.change(|transaction| {
                    if transaction.state.node(&run).is_interrupted() {
                        transaction.launch(&run);
                    }
                });
                self.follow(step, run);
                return Ok(());
            }
        }
        let dispatch = self.dispatch(&step, basis).await?;
        let project = self.session.project()?;
        let git = git.get_or_init(|| blocking(move || git_status(&project))).await;
        let call = CallId::from(format!("{key}{}", attempts.len() + 1).as_str());
        let run = self.session.change(|transaction| {
            let run = dispatch.record(transaction, Some(call.clone()), git.as_deref())?;
            transaction.record(self.workflow, EventBody::ToolStarted { call });
            Ok::<_, String>(run)
        });
        self.follow(step, run.map_err(Failure::new)?);
        Ok(())
    }

    fn follow(&mut self, step: Step, run: RunId) {
        self.used.push(run.clone());
        self.open.push((step, run));
    }

    fn basis(&self, step: &Step) -> Result<Basis, Failure> {
        let labelled = |label: &String| {
            let found = self.by_label.get(label).cloned();
            found.ok_or_else(|| Failure::new(format!("No step with the label {label:?} has given a result.")))
        };
        let history = step.fork.as_ref().map(labelled).transpose()?;
        let named = step.from_task.as_ref().map(labelled).transpose()?;
        let of_branch = self.copies.get(&step.branch).filter(|_| step.isolation.as_deref() != Some("none")).cloned();
        let files = named.or(history.clone()).map(|earlier| earlier.run).filter(|run| self.has_changed_a_copy(run));
        Ok(Basis { history, files: files.or(of_branch) })
    }

    fn has_changed_a_copy(&self, run: &RunId) -> bool {
        let run = self.session.summary(run);
        review::is_isolated(&run) && !run.identity.read_only && !run.files_changed.is_empty()
    }

    async fn dispatch(&self, step: &Step, basis: Basis) -> Result<Dispatch, Failure> {
        let (session, mut prompt) = (self.session, step.prompt.clone());
        if let Some(shape) = &step.schema {
            schema::check(shape).map_err(Failure::new)?;
            prompt +=
                &format!("\n\nA program reads your final answer. It must be only JSON that fits this schema:\n{shape}");
        }
        let (project, policy) = (session.project()?, session.policy()?);
        let mut dispatch = if basis.history.is_some() || step.agent_type.as_deref() == Some("fork") {
            self.fork(basis.history, prompt).await?
        } else {
            let name = step.agent_type.as_deref().unwrap_or("general-purpose");
            let definition = find_agent(&project, &policy, name).map_err(Failure::new)?;
            Dispatch::agent(session, self.workflow, &self.lead.modes, &definition, step.model.clone(), prompt)
                .map_err(Failure::new)?
        };
        let (id, mode) = (dispatch.identity.agent.clone(), session.read(|state| state.summary.mode));
        match super::verdict(&project, &policy, &self.lead, mode, "Agent", &Access::Agent { id: id.clone() }) {
            Verdict::Allow => {}
            Verdict::Deny { reason } => return Err(Failure::new(format!("Agent {id} cannot start. {reason}"))),
            Verdict::Ask { .. } => {
                return Err(Failure::new(format!(
                    "A rule asks before agent {id} starts, so no workflow can start it."
                )));
            }
        }
        let placement = &mut dispatch.placement;
        let needs_copy = step.parallel && !placement.read_only && banyan_workspace::git::root(&session.root).is_some();
        placement.isolation = match step.isolation.as_deref() {
            Some("worktree") => Some(Isolation::Worktree),
            Some("none") => Some(Isolation::None),
            Some(other) => {
                return Err(Failure::new(format!("The isolation is \"worktree\" or \"none\", not {other:?}.")));
            }
            None if basis.files.is_some() => None,
            None => placement.isolation.or(needs_copy.then_some(Isolation::Worktree)),
        };
        (placement.background, placement.from_task) = (false, basis.files);
        let label = step.label.as_deref().filter(|label| !label.trim().is_empty());
        dispatch.identity.description = title(label.unwrap_or(&step.prompt));
        dispatch.identity.phase.clone_from(&step.phase);
        Ok(dispatch)
    }

    /// A copy of an earlier step, or else of the lead as it was when the workflow started.
    async fn fork(&self, earlier: Option<Answered>, prompt: String) -> Result<Dispatch, Failure> {
        if !self.session.engine.settings().features.forks {
            return Err(Failure::new("Forks are switched off in the settings."));
        }
        let Answered { run, seq } = match earlier {
            Some(earlier) => earlier,
            None => self.lead_at_start().await?,
        };
        let original = self.session.summary(&run);
        if original.identity.kind == RunKind::Fork {
            return Err(Failure::new("A fork cannot be forked."));
        }
        let mut dispatch = Dispatch::fork(&original, seq, prompt);
        dispatch.source = RoleSource::Fork { before: seq, of: Some(run) };
        dispatch.identity.parent = Some(self.workflow.clone());
        Ok(dispatch)
    }

    /// A turn whose calls may have lacked results is left out.
    async fn lead_at_start(&self) -> Result<Answered, Failure> {
        let (store, lead) = (&self.session.engine.store, self.session.read(|state| state.summary.lead.clone()));
        let start = store.events_of_kinds(self.workflow, &["started"]).await?.first().map_or(0, |event| event.seq);
        let last_turn = store.events_of_kinds(&lead, &["replied"]).await?.into_iter().rfind(|event| event.seq < start);
        let calling =
            last_turn.filter(|it| matches!(&it.body, EventBody::Replied { turn, .. } if !turn.calls.is_empty()));
        Ok(Answered { run: lead, seq: calling.map_or(start, |event| event.seq) })
    }

    /// The first conclusion that fits, so that a later conversation with the step cannot change the script's path.
    async fn answer_of(&self, step: &Step, run: &RunId) -> Result<Answer, Failure> {
        let store = &self.session.engine.store;
        store.flush().await;
        let mut misfits = Vec::new();
        for pair in store.events_of_kinds(run, &["reported", "status_changed"]).await?.windows(2) {
            if let (EventBody::Reported { report }, EventBody::StatusChanged { status: Status::Completed, .. }) =
                (&pair[0].body, &pair[1].body)
            {
                let text = text_of(report);
                match step.schema.as_ref().map_or(Ok(text.as_str().into()), |shape| schema::read(shape, &text)) {
                    Ok(value) => return Ok(Answer::Fits(value, pair[0].seq)),
                    Err(misfit) => misfits.push(misfit),
                }
            }
        }
        Ok(Answer::Lacking { misfits })
    }

    fn accept(&mut self, step: Step, answered: Answered, value: Value) {
        if step.branch > 0 && self.has_changed_a_copy(&answered.run) {
            self.copies.insert(step.branch, answered.run.clone());
        }
        self.by_label.extend(step.label.map(|label| (label, answered)));
        self.ready.push_back((step.id, value));
    }

    /// The script always has a step open when it waits.
    pub async fn next_answer(&mut self) -> Result<(u32, Value), Failure> {
        let mut statuses = self.session.statuses.subscribe();
        loop {
            if let Some(answer) = self.ready.pop_front() {
                return Ok(answer);
            }
            let first_ended = |state: &State| self.open.iter().position(|(_, run)| state.run(run).status.is_finished());
            if let Some(index) = self.session.read(first_ended) {
                let (step, run) = self.open.remove(index);
                self.settle(step, run).await?;
                continue;
            }
            let has_waited = std::mem::replace(&mut self.has_waited, true);
            self.session.change(|transaction| {
                // The script has caught up with the journal, so it has no use for an earlier play's other steps.
                if !has_waited {
                    transaction.stop_steps(self.workflow, self.used);
                }
                transaction.show_wait(self.workflow);
            });
            let _ = statuses.changed().await;
        }
    }

    async fn settle(&mut self, step: Step, run: RunId) -> Result<(), Failure> {
        let misfits = match self.answer_of(&step, &run).await? {
            Answer::Fits(value, seq) => {
                self.accept(step, Answered { run, seq }, value);
                return Ok(());
            }
            Answer::Lacking { misfits } => misfits,
        };
        let tries_again = self.session.change(|transaction| {
            let RunSummary { status, .. } = *transaction.state.run(&run);
            let Some(misfit) = misfits.last().filter(|_| status == Status::Completed) else { return false };
            let message = format!("The answer does not fit the schema. {misfit}");
            if misfits.len() >= MOST_ANSWERS {
                let reason = Some(Reason { code: ReasonCode::Script, message });
                transaction.record(&run, EventBody::StatusChanged { status: Status::Failed, reason });
                return false;
            }
            // Mail would move a finished run to the background.
            transaction.record(&run, EventBody::StatusChanged { status: Status::Pending, reason: None });
            transaction.post(
                &run,
                Sender::Task,
                vec![Content::text(format!("{message}\nAnswer again, with only JSON."))],
            );
            true
        });
        if tries_again {
            self.open.push((step, run));
        } else {
            self.ready.push_back((step.id, Value::Null));
        }
        Ok(())
    }
}

impl Transaction<'_> {
    pub(super) fn stop_steps(&mut self, workflow: &RunId, except: &[RunId]) {
        let unfinished = self.state.children(workflow).filter(|step| step.is_awaited());
        let others = unfinished.map(|step| step.summary.id.clone()).filter(|step| !except.contains(step));
        for step in others.collect::<Vec<_>>() {
            self.stop(&step, ReasonCode::StoppedByParent);
        }
    }
}

/// Only a fork's report has more than a result.
fn text_of(report: &Report) -> String {
    let parts = [("Scope: ", &report.scope), ("", &report.result), ("Key files: ", &report.key_files)];
    let parts = parts.iter().filter(|(_, text)| !text.is_empty()).map(|(label, text)| format!("{label}{text}"));
    parts.collect::<Vec<_>>().join("\n\n")
}
