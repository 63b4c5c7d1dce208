//! Workflows: runs that have a script where others have a model. `docs/workflows.md` describes the behaviour.

mod draft;
mod library;
mod replay;
mod steps;
mod tool;

pub(crate) use replay::work;
pub(crate) use tool::TOOLS;

use crate::{
    Engine, blocking,
    project::Project,
    session::{Opening, State, Transaction, title},
};
use banyan_permissions::{Check, Policy, Verdict};
use banyan_protocol::{
    Access, CallId, CommandId, Content, EventBody, Failure, Level, Mode, Role, RoleSource, RunId, RunIdentity, RunKind,
    SessionCommand,
    extensions::Job,
    workflows::{WorkflowScript, WorkflowsCommand, WorkflowsReply},
};
use serde_json::Value;
use std::sync::Arc;

pub(crate) async fn execute(
    engine: &Engine,
    id: CommandId,
    command: WorkflowsCommand,
) -> Result<WorkflowsReply, Failure> {
    use {WorkflowsCommand as Command, WorkflowsReply as Reply};
    Ok(match command {
        Command::List { project } => Reply::List(library::list(open(engine, project).await?).await),
        Command::Start { project, name, args, options } => {
            let script = library::script(open(engine, project.clone()).await?, &name, args).await?;
            let content = vec![Content::text(format!("Workflow {}: {}", script.name, describe(&script.args)))];
            let opening = Opening { content, options, workflow: Some(script), ..Opening::default() };
            let session = engine.start_session(Some(id), &project, opening).await?;
            let mut runs = engine.store.runs(&session.id).await?.into_iter();
            let workflow = runs.find(|run| run.identity.kind == RunKind::Workflow);
            Reply::Start(workflow.ok_or_else(|| Failure::new("This command's id was used for another session."))?)
        }
        Command::Draft { session, name } => Reply::Draft(draft::from_session(engine, &session, &name).await?),
        Command::Save { project, name, source, for_user } => {
            let project = open(engine, project).await?;
            if library::list(project.clone()).await.iter().any(|known| known.name == name) {
                return Err(Failure::new(format!("A workflow named {name} exists already. Choose another name.")));
            }
            let engine = engine.clone();
            let save = move || {
                library::save(&project, &name, &source, for_user).inspect(|_| engine.announce_reload(&project.path))
            };
            Reply::Save(blocking(save).await?)
        }
    })
}

async fn open(engine: &Engine, folder: String) -> Result<Arc<Project>, Failure> {
    let engine = engine.clone();
    blocking(move || engine.reload_project(folder)).await
}

/// The workflow that a job's prompt names, if it may start unasked. Otherwise the lead gets the prompt, and can say why.
pub(crate) async fn scheduled(engine: &Engine, job: &Job) -> Option<SessionCommand> {
    let order = job.prompt.trim().strip_prefix("/workflow ")?.trim_start();
    let (name, args) = order.split_once(char::is_whitespace).unwrap_or((order, "null"));
    let project = open(engine, job.project.clone()).await.ok()?;
    let script = library::script(project.clone(), name, serde_json::from_str(args).ok()?).await.ok()?;
    let session = engine.stored_session(&job.session).await.ok()?;
    let role = lead_role(engine, &session.lead).await.ok()?;
    let has_tool = role.has_tool("Workflow");
    let verdict = verdict(&project, &project.policy, &role, session.mode, "Workflow", &Access::Session);
    if !has_tool || verdict != Verdict::Allow || !library::is_vouched_for(&project, &script) {
        return None;
    }
    // Firings must not pile up: while the same work is unfinished, that goes on instead.
    engine.store.flush().await;
    for run in engine.store.runs(&session.id).await.ok()?.iter().filter(|run| !run.status.is_finished()) {
        let earlier = latest_script(engine, &run.id).await.ok()?;
        if earlier.is_some_and(|earlier| earlier.name == script.name && earlier.args == script.args) {
            return Some(SessionCommand::Resume { session: session.id });
        }
    }
    Some(SessionCommand::RunWorkflow { session: session.id, script })
}

async fn latest_script(engine: &Engine, run: &RunId) -> Result<Option<WorkflowScript>, Failure> {
    Ok(match engine.store.events_of_kinds(run, &["scripted"]).await?.pop().map(|event| event.body) {
        Some(EventBody::Scripted { script }) => Some(script),
        _ => None,
    })
}

async fn lead_role(engine: &Engine, lead: &RunId) -> Result<Role, Failure> {
    match engine.store.events_of_kinds(lead, &["started"]).await?.pop().map(|event| event.body) {
        Some(EventBody::Started { source: RoleSource::Own { role }, .. }) => Ok(role),
        _ => Err(Failure::new("The journal does not hold the lead's start.")),
    }
}

/// What the rules would say if the lead made this call.
fn verdict(project: &Project, policy: &Policy, lead: &Role, mode: Mode, tool: &str, access: &Access) -> Verdict {
    let modes = [&[mode], &lead.modes[..]].concat();
    policy.check(&Check {
        tool,
        input: &Value::Null,
        access,
        root: &project.path,
        isolated: false,
        sandboxing: Default::default(),
        modes: &modes,
        allowed: lead.allowed.as_deref(),
        disallowed: &lead.disallowed,
        readable: &[],
    })
}

fn describe(args: &Value) -> String {
    match args.get("request").unwrap_or(args) {
        Value::String(text) if !text.trim().is_empty() => title(text),
        Value::Null => "no arguments".into(),
        _ => title(&args.to_string()),
    }
}

/// A step that the user has sent a message is a background task like any other.
pub(crate) fn is_step(state: &State, id: &RunId) -> bool {
    let run = state.run(id);
    !run.background && run.identity.parent.as_ref().is_some_and(|it| state.run(it).identity.kind == RunKind::Workflow)
}

/// The lead did not start the workflow that this run is or belongs to, so its result waits for the lead's next turn.
pub(crate) fn is_unasked(state: &State, id: &RunId) -> bool {
    state.lineage(id).any(|run| run.identity.kind == RunKind::Workflow && run.identity.call.is_none())
}

pub(crate) fn progress(state: &State, id: &RunId) -> String {
    let ended = state.children(id).filter(|step| step.summary.status.is_finished()).count();
    format!("{ended} of the {} steps so far have ended.", state.children(id).count())
}

impl Transaction<'_> {
    fn start_workflow(&mut self, script: WorkflowScript, call: Option<CallId>) -> RunId {
        let (id, lead) = (RunId::random(), self.state.run(&self.state.summary.lead));
        let identity = RunIdentity {
            kind: RunKind::Workflow,
            parent: Some(lead.id.clone()),
            call,
            agent: script.name.clone(),
            name: None,
            description: describe(&script.args),
            color: None,
            read_only: false,
            phase: None,
        };
        // Its steps inherit the model.
        let (source, model, effort) = (RoleSource::Workflow, lead.model.clone(), lead.effort);
        self.record(&id, EventBody::Started { identity, source, model, effort, background: true });
        self.record(&id, EventBody::Scripted { script });
        self.launch(&id);
        id
    }

    pub fn start_workflow_for_user(&mut self, script: WorkflowScript) {
        let (lead, name) = (self.state.summary.lead.clone(), script.name.clone());
        let text = format!("The workflow {name} started as task {}.", self.start_workflow(script, None));
        self.record(&lead, EventBody::Notice { level: Level::Info, text });
        self.resume_all();
    }
}
