//! `banyan run`: starts or picks up a session and follows it until it settles.

pub mod arguments;
mod dialogue;
pub mod follow;
pub mod keyboard;
pub mod outcome;
mod progress;
mod slash;

pub use arguments::RunArguments;

use crate::{USAGE_ERROR, output, project, with_engine};
use banyan_engine::{Engine, Options};
use banyan_protocol::{Budget, Content, Failure, OpenSession, RunSummary, SessionId, SessionOptions, Status};
use banyan_workspace::host;
use follow::Follower;
use keyboard::Keyboard;
use outcome::Outcome;
use std::{process::ExitCode, time::Instant};

pub async fn run(options: Options, arguments: RunArguments) -> Result<ExitCode, Failure> {
    let began = Instant::now();
    let outcome = match arguments.prompt().await {
        Ok(None) if !arguments.continues() => {
            output::error("Give a prompt, as an argument or on stdin, or pass --continue.");
            return Ok(ExitCode::from(USAGE_ERROR));
        }
        Ok(prompt) => drive(options, &arguments, prompt).await,
        Err(failure) => Err(failure),
    };
    outcome.unwrap_or_else(Outcome::from).print(arguments.output_format, began.elapsed())
}

async fn drive(options: Options, arguments: &RunArguments, prompt: Option<String>) -> Result<Outcome, Failure> {
    let (project, stop, keyboard) = (project()?, host::stop_signal()?, Keyboard::open());
    let options = Options {
        attended: keyboard.is_some(),
        allowed_tools: arguments.allowed_tools.clone(),
        max_turns: arguments.max_turns,
        fallback_model: arguments.fallback_model.clone(),
        ..options
    };
    with_engine(options, async |engine| {
        if let Some(text) = slash::answer(engine, &project, arguments, prompt.as_deref().unwrap_or_default()).await? {
            return Ok(Outcome::answer(text));
        }
        let subscription = engine.subscribe();
        let content = prompt.map(|text| vec![Content::Text { text }]);
        let (opened, _lease) = if arguments.continues() {
            let session = find(engine, &project, arguments.resume.as_deref()).await?;
            let lease = engine.drives(&session).await?;
            let opened = query!(engine, Open { session });
            pick_up(engine, &opened, arguments, content).await?;
            (opened, lease)
        } else {
            let options = SessionOptions {
                model: arguments.model.clone(),
                mode: arguments.permission_mode,
                agent: arguments.agent.clone(),
                coordinator: Some(arguments.coordinator),
                budget: budget(arguments, Budget::default()),
                ..SessionOptions::default()
            };
            let session = query!(engine, Start { project, content: content.unwrap_or_default(), options });
            let lease = engine.drives(&session.id).await?;
            (OpenSession { session, runs: Vec::new() }, lease)
        };
        Follower::new(engine, opened, arguments.output_format, keyboard).follow(subscription, stop).await
    })
    .await
}

/// `--max-budget-usd` leaves the limits on tokens and time as they are.
fn budget(arguments: &RunArguments, present: Budget) -> Option<Budget> {
    arguments.max_budget_usd.map(|usd| Budget { usd: Some(usd), ..present })
}

/// Only this folder's sessions, since `--trust` and `--allowedTools` were meant for this folder.
async fn find(engine: &Engine, project: &str, id: Option<&str>) -> Result<SessionId, Failure> {
    let Some(id) = id else {
        let latest = query!(engine, List { project: project.to_owned() }).into_iter().next();
        return latest
            .map(|session| session.id)
            .ok_or_else(|| Failure::new(format!("No session to continue in {project}.")));
    };
    let session = query!(engine, Open { session: id.into() }).session;
    if session.project != project {
        let advice = if std::path::Path::new(&session.project).is_dir() {
            "Resume it from there."
        } else {
            "If that has moved, see `banyan sessions move`."
        };
        return Err(Failure::new(format!("Session {id} belongs to {}. {advice}", session.project)));
    }
    Ok(session.id)
}

fn lead_of(OpenSession { session, runs }: &OpenSession) -> Result<&RunSummary, Failure> {
    runs.iter().find(|run| run.id == session.lead).ok_or_else(|| Failure::new("The session has no lead."))
}

async fn pick_up(
    engine: &Engine,
    opened: &OpenSession,
    arguments: &RunArguments,
    content: Option<Vec<Content>>,
) -> Result<(), Failure> {
    let lead = lead_of(opened)?;
    let (run, session) = (|| lead.id.clone(), || lead.session.clone());
    if let Some(model) = arguments.model.clone() {
        let cached = query!(engine, CachedTokens { run: run() });
        query!(engine, SetModel { run: run(), model, effort: lead.effort });
        if let (Some(tokens), None) = (cached, query!(engine, CachedTokens { run: run() })) {
            output::note(format!("The new model reads {tokens} tokens at full price that the old one had cached."));
        }
    }
    if let Some(mode) = arguments.permission_mode {
        query!(engine, SetMode { session: session(), mode });
    }
    if let Some(budget) = budget(arguments, lead.budget) {
        query!(engine, SetBudget { run: run(), budget });
    }
    match content {
        Some(content) => query!(engine, Send { run: run(), content }),
        None if matches!(lead.status, Status::Failed | Status::Cancelled) => query!(engine, Retry { run: run() }),
        None => {}
    }
    query!(engine, Resume { session: session() });
    Ok(())
}
