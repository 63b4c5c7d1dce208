//! The Agent tool: starting a subagent or a fork, in the foreground or the background.

use super::{Acting, SessionAction, check_background};
use crate::{
    Engine, blocking,
    project::Project,
    review::{self, Placement},
    run::{Casting, Group, Runner, find_agent, is_read_only, not_run, resolve_model},
    session::{Session, State, Transaction, git_status},
    teams, workers,
};
use banyan_catalog::{Definition, Isolation};
use banyan_model::Model;
use banyan_protocol::{
    Access, Budget, CallId, Content, Effort, EventBody, Failure, Mode, Outcome, RoleSource, RunId, RunIdentity,
    RunKind, RunSummary, Sender, TeamEvent, ToolCall, ToolDetail, ToolOutput, Topic,
    workers::{Backend, WorkerEvent},
};
use banyan_tools::parse;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

const FALLBACK_AGENT: &str = "general-purpose";
const HEADINGS: &str = include_str!("../prompts/headings.md");

/// Hand a task to a subagent, which works in its own context and returns a report. Choose it by its description. It has
/// not seen this conversation: give it the goal, what you know, the paths, the limits and what to report. To correct
/// or extend its work, use SendMessage rather than a new agent.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Agent {
    /// The task in 3 to 6 words
    #[serde(default)]
    description: String,
    /// The whole task
    prompt: String,
    /// A listed agent; default general-purpose
    subagent_type: Option<String>,
    /// Overrides its own: haiku, sonnet, opus or an id
    model: Option<String>,
    /// Instead of a type, a copy of you that knows this conversation
    fork: Option<bool>,
    /// Go on at once; the result comes later as a message
    run_in_background: Option<bool>,
    /// A short name that stands for its task id
    name: Option<String>,
    /// It joins your team under its name
    team_name: Option<String>,
    /// Overrides the default: its own copy, or in place
    isolation: Option<IsolationInput>,
    /// Start from this task's unaccepted changes, to extend or review them
    from_task: Option<String>,
    /// Only if the user asks: process, tmux, iterm2, auto or a host
    backend: Option<String>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum IsolationInput {
    Worktree,
    None,
}

/// A child that is ready to be recorded.
pub(crate) struct Dispatch {
    pub identity: RunIdentity,
    pub source: RoleSource,
    model: String,
    effort: Option<Effort>,
    pub placement: Placement,
    pub prompt: String,
    team: Option<String>,
    backend: Option<Backend>,
}

pub(super) fn prepare(runner: &Runner, input: &Value) -> Result<Box<dyn SessionAction>, String> {
    let input: Agent = parse(input)?;
    let settings = runner.session.engine.settings();
    if matches!(runner.identity.kind, RunKind::Fork | RunKind::Dream) {
        return Err("A fork cannot delegate. Do the work yourself.".into());
    }
    if runner.read(|state| child_depth(state, &runner.id)) > settings.limits.depth {
        return Err("The limit on the depth of subagents is reached. Do the work yourself.".into());
    }
    if input.prompt.trim().is_empty() {
        return Err("The prompt is empty.".into());
    }
    let asked = |text: Option<String>| text.filter(|text| !text.trim().is_empty());
    let (agent, team) = (asked(input.subagent_type), asked(input.team_name));
    let mut backend = asked(input.backend);
    let mut dispatch = if input.fork == Some(true) || agent.as_deref() == Some("fork") {
        if !settings.features.forks {
            return Err("Forks are switched off. Use a subagent_type instead.".into());
        }
        if team.is_some() {
            return Err("A fork cannot join a team. Use a subagent_type.".into());
        }
        let calling_turn = runner.ledger().open_turn.as_ref().map_or(0, |turn| turn.seq);
        runner.read(|state| Dispatch::fork(state.run(&runner.id), calling_turn, input.prompt))
    } else {
        let (project, policy) = runner.rules().map_err(|output| Content::joined(&output.content))?;
        let definition = find_agent(&project, &policy, agent.as_deref().unwrap_or(FALLBACK_AGENT))?;
        let definition = if team.is_some() { teams::as_teammate(&definition).into() } else { definition };
        backend = backend.or_else(|| definition.backend.clone());
        let modes = runner.ledger().role.modes.clone();
        Dispatch::agent(&runner.session, &runner.id, &modes, &definition, asked(input.model), input.prompt)?
    };
    if input.run_in_background == Some(true) {
        check_background(runner)?;
        dispatch.placement.background = true;
    }
    if let Some(isolation) = input.isolation {
        let in_copy = matches!(isolation, IsolationInput::Worktree);
        dispatch.placement.isolation = Some(if in_copy { Isolation::Worktree } else { Isolation::None });
    }
    if let Some(task) = asked(input.from_task) {
        dispatch.placement.from_task = Some(runner.find_task(&task, false)?);
    }
    if team.is_some() {
        (dispatch.identity.kind, dispatch.placement.background, dispatch.team) = (RunKind::Teammate, true, team);
    }
    dispatch.backend =
        workers::choose(&runner.session.engine, backend.as_deref(), dispatch.identity.kind, &mut dispatch.placement)?;
    dispatch.identity.name = asked(input.name);
    if !input.description.trim().is_empty() {
        dispatch.identity.description = input.description;
    }
    Ok(Box::new(dispatch))
}

impl Dispatch {
    /// `modes` are those of the parent's role, and `model` overrides the definition's.
    pub fn agent(
        session: &Session,
        parent: &RunId,
        modes: &[Mode],
        definition: &Definition,
        model: Option<String>,
        prompt: String,
    ) -> Result<Self, String> {
        let (project, settings) = (session.project().map_err(|failure| failure.message)?, session.engine.settings());
        let (depth, parent_model, effort, session_model) = session.read(|state| {
            let (run, lead) = (state.run(parent), state.run(&state.summary.lead));
            (child_depth(state, parent), run.model.clone(), run.effort, lead.model.clone())
        });
        let model =
            subagent_model(&session.engine, &project, definition, model.as_deref(), &parent_model, &session_model);
        let model = model.map_err(|failure| format!("Agent {} cannot start: {failure}", definition.id))?;
        let mut role =
            Casting { project: &project, settings: &settings, frozen: &session.read(State::context), depth, modes }
                .role(definition);
        crate::servers::drop_idle_search(&session.engine, &project, &mut role, &model);
        let model = model.name().to_owned();
        super::offer_patch(&mut role, &model);
        let read_only = is_read_only(&role);
        Ok(Self {
            identity: RunIdentity {
                color: definition.color.clone(),
                ..child_identity(RunKind::Agent, parent, &definition.id, &prompt, read_only)
            },
            source: RoleSource::Own { role },
            effort: definition.effort.or(effort),
            placement: Placement {
                isolation: definition.isolation,
                background: definition.background && settings.features.background_tasks,
                read_only,
                ..Placement::default()
            },
            model,
            prompt,
            team: None,
            backend: None,
        })
    }

    /// A copy of `parent` as it was before the event numbered `before`.
    pub fn fork(parent: &RunSummary, before: u64, prompt: String) -> Self {
        let read_only = parent.identity.read_only;
        Self {
            identity: child_identity(RunKind::Fork, &parent.id, "fork", &prompt, read_only),
            source: RoleSource::Fork { before, of: None },
            model: parent.model.clone(),
            effort: parent.effort,
            placement: Placement { read_only, ..Placement::default() },
            prompt,
            team: None,
            backend: None,
        }
    }

    /// Records the child with its task, and queues it.
    pub fn record(
        self,
        transaction: &mut Transaction,
        call: Option<CallId>,
        git: Option<&str>,
    ) -> Result<RunId, String> {
        let Self { identity, mut source, model, effort, placement, prompt, team, backend } = self;
        if backend.is_some() {
            workers::restrict(&mut source);
        }
        let placed = review::plan(transaction.state, identity.parent.as_ref(), &placement)?;
        let mut notes = first_notes(identity.kind, placement.background, git);
        let team = identity.parent.clone().zip(team);
        if let Some((lead, team)) = &team {
            notes.push(teams::admit(transaction.state, lead, team, identity.name.as_deref())?);
        }
        let (id, background) = (RunId::random(), placement.background);
        let identity = RunIdentity { call, ..identity };
        transaction.record(&id, EventBody::Started { identity, source, model, effort, background });
        if let Some((lead, _)) = team {
            transaction.record(&lead, EventBody::Team { event: TeamEvent::Joined { member: id.clone() } });
        }
        if let Some(backend) = backend {
            transaction.record(&id, EventBody::Worker { event: WorkerEvent::Placed { backend } });
        }
        placed.into_iter().for_each(|event| transaction.record(&id, EventBody::Review { event }));
        let budget = transaction.session.engine.settings().limits.agent_budget;
        if budget != Budget::default() {
            transaction.record(&id, EventBody::BudgetSet { budget });
        }
        for text in notes {
            transaction.record(&id, EventBody::Briefed { topic: Topic::Other, text });
        }
        transaction.post(&id, Sender::Task, vec![Content::text(prompt)]);
        Ok(id)
    }
}

/// A workflow is no level of its own: its steps are the lead's subagents.
fn child_depth(state: &State, parent: &RunId) -> u32 {
    state.lineage(parent).filter(|run| run.identity.kind != RunKind::Workflow).count() as u32
}

/// The call's choice, then the definition's, then the variable's, and otherwise the parent's model.
pub(crate) fn subagent_model(
    engine: &Engine,
    project: &Project,
    definition: &Definition,
    asked: Option<&str>,
    parent_model: &str,
    session_model: &str,
) -> Result<Model, Failure> {
    let variable = project.variables.get("CLAUDE_CODE_SUBAGENT_MODEL").map(String::as_str);
    let named = asked.or(definition.model.as_deref()).or(variable).filter(|name| *name != "inherit");
    resolve_model(engine, project, named.unwrap_or(parent_model), Some(session_model))
}

/// What a child is told at dispatch, before anything else.
pub(crate) fn first_notes(kind: RunKind, background: bool, git: Option<&str>) -> Vec<String> {
    let directive = match kind {
        RunKind::Fork => {
            Some(format!("{}{HEADINGS}Keep the report within 500 words.", include_str!("../prompts/fork.md")))
        }
        RunKind::Teammate => None,
        _ => background.then(|| HEADINGS.trim_end().to_owned()),
    };
    directive.into_iter().chain(git.map(|status| format!("Git now:\n{status}"))).collect()
}

fn child_identity(kind: RunKind, parent: &RunId, agent: &str, prompt: &str, read_only: bool) -> RunIdentity {
    let description = crate::session::title(prompt);
    RunIdentity {
        kind,
        parent: Some(parent.clone()),
        call: None,
        agent: agent.into(),
        name: None,
        description,
        color: None,
        read_only,
        phase: None,
    }
}

impl SessionAction for Dispatch {
    fn access(&self) -> Access {
        Access::Agent { id: self.identity.agent.clone() }
    }

    fn is_safe(&self) -> bool {
        self.identity.read_only || self.placement.background || self.placement.isolation == Some(Isolation::Worktree)
    }

    fn run<'a>(self: Box<Self>, runner: &'a Runner, call: &'a ToolCall, group: &'a Group) -> Acting<'a> {
        Box::pin(async move {
            let (project, _) = runner.rules()?;
            let git = group.git_status.get_or_init(|| blocking(move || git_status(&project))).await;
            let (background, arrival) = (self.placement.background, runner.how_results_arrive(false));
            let child = runner.session.change(|transaction| {
                // Checked under the lock, so that a stop either prevents the child or finds it.
                if runner.cancel.is_cancelled() {
                    return Err(not_run());
                }
                let child =
                    self.record(transaction, Some(call.id.clone()), git.as_deref()).map_err(ToolOutput::failed)?;
                if background {
                    let output = ToolOutput::new(Outcome::Done, format!("Started as task {child}. {arrival}"));
                    transaction.finish_call(&runner.id, &call.id, output.with(ToolDetail::Task { run: child.clone() }));
                }
                Ok(child)
            })?;
            if !background {
                runner.wait_for_child(&child).await;
            }
            Ok(())
        })
    }
}

/// Search all agents by name and description. The list that you were given is shortened.
#[derive(Deserialize, JsonSchema)]
pub(super) struct FindAgents {
    /// A few words on the work to be done.
    query: String,
}

impl SessionAction for FindAgents {
    fn run<'a>(self: Box<Self>, runner: &'a Runner, call: &'a ToolCall, _: &'a Group) -> Acting<'a> {
        Box::pin(async move {
            let (project, policy) = runner.rules()?;
            let found = project.catalog.search(&self.query, |definition| !policy.hides_agent(&definition.id));
            runner.finish(call, ToolOutput::done(found));
            Ok(())
        })
    }
}
