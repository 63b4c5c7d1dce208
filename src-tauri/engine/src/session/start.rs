//! Opening a new session: its frozen context and its lead.

use super::{
    Session, State,
    control::{check_budget, check_mode},
};
use crate::{
    Engine, blocking, now,
    project::Project,
    review::{self, Placement},
    run::{self, Casting},
    teams,
};
use banyan_catalog::Definition;
use banyan_model::Model;
use banyan_protocol::{
    Budget, CommandId, Content, EventBody, Failure, FailureCode, FrozenContext, Level, RoleSource, RunId, RunIdentity,
    RunKind, Sender, SessionId, SessionOptions, SessionState, SessionSummary, Status, setup::GrantKind,
    workflows::WorkflowScript,
};
use std::{
    hash::{DefaultHasher, Hash, Hasher},
    sync::Arc,
};

const TITLE_CHARACTERS: usize = 60;
/// No provider takes a larger request.
const MAX_MESSAGE_BYTES: usize = 32_000_000;

#[derive(Default)]
pub(crate) struct Opening {
    pub content: Vec<Content>,
    pub options: SessionOptions,
    /// An unsaved definition to try. It runs as a subagent would, in a copy of the project that is thrown away.
    pub draft: Option<Arc<Definition>>,
    /// It runs while the lead stays idle, and `content` only names the session.
    pub workflow: Option<WorkflowScript>,
}

impl Engine {
    pub(crate) async fn start_session(
        &self,
        command: Option<CommandId>,
        folder: &str,
        Opening { content, options, draft, workflow }: Opening,
    ) -> Result<SessionSummary, Failure> {
        check_message(&content)?;
        let id = command.as_ref().map_or_else(SessionId::random, session_of_command);
        let _loading = self.drivers.loading.lock().await;
        if command.is_some()
            && let Some(started) = self.store.session(&id).await?
        {
            return Ok(started);
        }
        let (engine, folder) = (self.clone(), folder.to_owned());
        let (project, frozen, problems) = blocking(move || {
            let project = engine.reload_project(folder)?;
            let instructions = crate::extensions::load_instructions(&project);
            let frozen = freeze_with(&project, instructions.text);
            Ok::<_, Failure>((project, frozen, instructions.problems))
        })
        .await?;

        crate::extensions::check_message(&project, &content)?;
        let settings = self.settings();
        let mode = options.mode.or(project.claude.mode).unwrap_or_default();
        check_mode(mode, project.claude.bypass_disabled)?;
        let budget = or_default_budget(options.budget.unwrap_or_default(), settings.limits.session_budget);
        check_budget(&budget)?;
        if options.coordinator == Some(true) && !settings.features.coordinator {
            return Err(Failure::new("Coordinator mode is switched off in the settings."));
        }
        if options.coordinator == Some(true) && options.agent.is_some() {
            return Err(Failure::new("The lead can be a coordinator or a named agent, not both."));
        }
        let definition = match (&draft, &options.agent) {
            (Some(draft), _) => draft.clone(),
            (None, Some(name)) => run::find_agent(&project, &project.policy, name).map_err(Failure::new)?,
            (None, None) if options.coordinator == Some(true) => Arc::new(teams::coordinator_definition()),
            (None, None) => Arc::new(run::lead_definition()),
        };
        let default = default_model(self, &project);
        let model = match options.model.as_deref().or(definition.model.as_deref()).filter(|name| *name != "inherit") {
            Some(name) => run::resolve_model(self, &project, name, default.as_ref().ok().map(Model::name))?,
            None => default?,
        };

        // A fallback that names nothing should fail now, and not when it is needed.
        if let Some(name) = &self.options.fallback_model {
            run::resolve_model(self, &project, name, Some(model.name()).filter(|_| !name.contains('/')))?;
        }

        let depth = u32::from(draft.is_some());
        let casting = Casting { project: &project, settings: &settings, frozen: &frozen, depth, modes: &[] };
        let mut role = casting.role(&definition);
        crate::actions::offer_patch(&mut role, model.name());
        crate::servers::drop_idle_search(self, &project, &mut role, &model);
        // A trial leaves the agent's real notes alone.
        role.memory.take_if(|_| draft.is_some());
        let title = title(&Content::joined(&content));
        let identity = RunIdentity {
            kind: RunKind::Lead,
            parent: None,
            call: None,
            agent: definition.id.clone(),
            name: None,
            description: title.clone(),
            color: definition.color.clone(),
            read_only: run::is_read_only(&role),
            phase: None,
        };
        let placement = Placement { throwaway: draft.is_some(), read_only: identity.read_only, ..Placement::default() };
        let lead = RunId::random();
        let summary = SessionSummary {
            id: id.clone(),
            project: project.key(),
            title: title.clone(),
            lead: lead.clone(),
            mode,
            state: SessionState::Idle,
            created_at: now(),
            updated_at: now(),
        };
        let lock = self.store.try_drive(&id)?.ok_or_else(|| Failure::new("This session is already starting."))?;
        let state = State::new(summary, Vec::new());
        let placed = review::plan(&state, None, &placement).map_err(Failure::new)?;
        let session = Session::new(self, state, lock);
        if options.after_clear == Some(true) {
            self.opened.mark_cleared(&id);
        }
        let effort = options.effort.or(definition.effort).or(project.claude.effort);
        let (source, model) = (RoleSource::Own { role }, model.name().to_owned());
        session
            .commit(|transaction| {
                transaction.record(&lead, EventBody::Started { identity, source, model, effort, background: false });
                transaction.record(&lead, EventBody::ContextFrozen { context: frozen });
                for problem in problems {
                    transaction.record(&lead, EventBody::Notice { level: Level::Warning, text: problem.message });
                }
                if budget != Budget::default() {
                    transaction.record(&lead, EventBody::BudgetSet { budget });
                }
                placed.into_iter().for_each(|event| transaction.record(&lead, EventBody::Review { event }));
                let Some(script) = workflow else { return transaction.post(&lead, Sender::User, content) };
                transaction.record(&lead, EventBody::StatusChanged { status: Status::Completed, reason: None });
                transaction.start_workflow_for_user(script);
            })
            .await;
        Ok(session.read(|state| state.summary.clone()))
    }
}

/// What every run of a session is told about the project, whatever happens on disk later. The project must have
/// just been loaded. Blocking.
pub(crate) fn freeze(project: &Project) -> FrozenContext {
    freeze_with(project, crate::extensions::load_instructions(project).text)
}

fn freeze_with(project: &Project, instructions: String) -> FrozenContext {
    let date = jiff::Timestamp::now().strftime("%Y-%m-%d");
    let platform = if cfg!(windows) { "windows, with Git Bash" } else { std::env::consts::OS };
    let folder = banyan_workspace::system::slashed(&project.path);
    let mut environment = format!("Platform: {platform}\nDate (UTC): {date}\nProject: {folder}");
    environment += &super::facts::describe(
        &project.path,
        |path| project.policy.unreadable(path),
        |program| project.environment.lacks(program),
    );
    if let Some(status) = describe_git(project, project.claude.waiting.iter().all(|it| it.kind != GrantKind::Git)) {
        environment += &format!("\n\nGit when the session began:\n{status}");
    }
    FrozenContext { instructions, skills: project.catalog.skill_summaries(), environment }
}

/// Blocking.
pub(crate) fn git_status(project: &Project) -> Option<String> {
    describe_git(project, project.untrusted_git_program().is_none())
}

/// `git status` would run the programs that the repository names, so without trust in them there is only the branch.
fn describe_git(project: &Project, is_trusted: bool) -> Option<String> {
    if is_trusted {
        return banyan_workspace::git::status(&project.path, &project.environment);
    }
    let branch = banyan_workspace::git::branch(&project.path)?;
    Some(format!("On branch {branch}. Its uncommitted changes are not known, since the repository is not trusted."))
}

pub(super) fn check_message(content: &[Content]) -> Result<(), Failure> {
    let bytes = |part: &Content| match part {
        Content::Text { text } => text.trim().len(),
        Content::Image { data, .. } => data.len(),
    };
    match content.iter().map(bytes).sum() {
        0 => Err(Failure::new("The message is empty.")),
        1..=MAX_MESSAGE_BYTES => Ok(()),
        _ => Err(Failure::new("The message is larger than 32 MB. Put the material in a file and name it instead.")),
    }
}

pub(crate) fn title(text: &str) -> String {
    let line = text.lines().map(str::trim).find(|line| !line.is_empty()).unwrap_or("Image");
    match line.char_indices().nth(TITLE_CHARACTERS) {
        Some((end, _)) => format!("{}…", line[..end].trim_end()),
        None => line.to_owned(),
    }
}

/// What is asked for at the start wins over the settings, limit by limit.
fn or_default_budget(asked: Budget, settings: Budget) -> Budget {
    Budget {
        usd: asked.usd.or(settings.usd),
        tokens: asked.tokens.or(settings.tokens),
        seconds: asked.seconds.or(settings.seconds),
    }
}

/// The same command always names the same session, so repeating it finds the first.
fn session_of_command(command: &CommandId) -> SessionId {
    let mut hasher = DefaultHasher::new();
    command.hash(&mut hasher);
    format!("{:014x}", hasher.finish() >> 8).as_str().into()
}

pub(crate) fn default_model(engine: &Engine, project: &Project) -> Result<Model, Failure> {
    if let Some(scripted) = crate::setup::tour::model(engine, &project.path) {
        return Ok(scripted);
    }
    let name = engine.providers.default_model(&project.variables, project.claude.model.as_deref());
    run::resolve_model(engine, project, &name.ok_or_else(no_model)?, None)
}

fn no_model() -> Failure {
    let message = "No model is connected. Connect one in the app, or set ANTHROPIC_API_KEY or OPENAI_API_KEY.";
    Failure { code: FailureCode::NoModel, message: message.into() }
}
