//! What the user can do with a task's changes.

use super::{author, copy, evidence, intent};
use crate::{Engine, actions::Dispatch, run::find_agent, session::Session};
use banyan_changes::{Author, Folder, Store};
use banyan_protocol::{
    Content, EventBody, Failure, Level, RunId, Sender,
    review::{Committed, Conflict, FilePick, LineComment, Stage},
};
use std::sync::Arc;

const MAX_PATCH_BYTES: usize = 60_000;

pub(super) fn expect_idle(session: &Session, task: &RunId) -> Result<(), Failure> {
    if session.read(|state| copy::is_in_use(state, task, None)) {
        return Err(Failure::new(format!("Task {task} is still working. Wait for it, or stop it.")));
    }
    Ok(())
}

async fn session_of(engine: &Engine, task: &RunId) -> Result<Arc<Session>, Failure> {
    engine.drive_here(&engine.session_of(task).await?).await
}

async fn decide<T: Send + 'static>(
    session: &Arc<Session>,
    task: &RunId,
    decision: impl FnOnce(&Store, &Folder, &Author) -> banyan_changes::Result<T> + Send + 'static,
) -> Result<T, Failure> {
    let engine = &session.engine;
    let lock = engine.lock_copy(task).await;
    expect_idle(session, task)?;
    let (main, author) = (session.folder(), session.read(|state| author(state, task)));
    let work = async {
        let outcome = session.changes(move |store| decision(store, &main, &author)).await;
        drop(lock);
        // Also after a refusal, in case the journal was behind the store. A failure here does not undo the decision.
        if let Err(failure) = copy::follow_decision(session).await {
            let text = format!("What the tasks offer could not be brought up to date: {failure}");
            session.record(task, EventBody::Notice { level: Level::Warning, text }).await;
        }
        outcome
    };
    let outcome = intent::carry_out(session, None, work).await;
    if outcome.is_ok() && session.summary(task).unread {
        session.record(task, EventBody::ResultRead).await;
    }
    outcome
}

async fn expect_trust(session: &Session) -> Result<(), Failure> {
    if !session.folder().is_repository() {
        return Err(Failure::new("This project is not a git repository."));
    }
    session.expect_trusted_git().await
}

pub(super) async fn accept(
    engine: &Engine,
    task: &RunId,
    picks: Option<Vec<FilePick>>,
) -> Result<Vec<Conflict>, Failure> {
    let session = session_of(engine, task).await?;
    decide(&session, task, move |store, main, author| store.accept(main, author, picks.as_deref())).await
}

pub(super) async fn commit(
    engine: &Engine,
    task: &RunId,
    picks: Option<Vec<FilePick>>,
    message: String,
) -> Result<Committed, Failure> {
    let session = session_of(engine, task).await?;
    expect_trust(&session).await?;
    decide(&session, task, move |store, main, author| store.commit(main, author, picks.as_deref(), &message)).await
}

pub(super) async fn branch(engine: &Engine, task: &RunId, name: String, message: String) -> Result<Committed, Failure> {
    let session = session_of(engine, task).await?;
    expect_trust(&session).await?;
    decide(&session, task, move |store, main, author| store.branch(&author.run, main, name.trim(), &message)).await
}

pub(super) async fn discard(engine: &Engine, task: &RunId) -> Result<(), Failure> {
    decide(&session_of(engine, task).await?, task, |store, _, author| store.discard(&author.run)).await
}

pub(super) async fn restore(engine: &Engine, task: &RunId) -> Result<(), Failure> {
    decide(&session_of(engine, task).await?, task, |store, _, author| store.restore(&author.run)).await
}

pub(super) async fn send_back(
    engine: &Engine,
    task: &RunId,
    comments: &[LineComment],
    note: &str,
) -> Result<(), Failure> {
    let session = session_of(engine, task).await?;
    // Comments are about the changes, which the agent would otherwise find gone.
    if !comments.is_empty() && session.summary(task).review.offer.is_some_and(|it| it.stage == Stage::Discarded) {
        restore(engine, task).await?;
    }
    let summary = session.summary(task);
    if !summary.identity.kind.is_agent() {
        return Err(Failure::new("This task is a shell command or a workflow, not an agent."));
    }
    let mut conflicts = Vec::new();
    if let Some(isolation) = summary.review.isolation.as_ref().filter(|_| summary.review.awaits_review()) {
        expect_idle(&session, task)?;
        copy::open(&session, task, isolation, None).await?;
        conflicts = decide(&session, task, |store, main, author| store.mark_conflicts(&author.run, main)).await?;
    }
    let mut parts = Vec::from_iter(Some(note.trim().to_owned()).filter(|note| !note.is_empty()));
    for LineComment { path, line, quote, text } in comments {
        let side = if quote.starts_with('-') { " (a line that you removed)" } else { "" };
        parts.push(format!("{path}:{line}{side}\n> {}\n{}", quote.get(1..).unwrap_or_default(), text.trim()));
    }
    for Conflict { path, cause, excerpt } in &conflicts {
        let help = match excerpt.as_str() {
            "" => "Decide whether your version should replace what is in the main checkout.",
            _ => "Your copy now has both versions between conflict markers. Merge them and remove the markers.",
        };
        parts.push(format!("Conflict with the working tree: {path} {cause}. {help}"));
    }
    if parts.is_empty() {
        return Err(Failure::new("There is no comment or conflict to send back."));
    }
    let text = format!(
        "I reviewed your changes. Please deal with the following, then report again.\n\n{}",
        parts.join("\n\n")
    );
    session.commit(|transaction| transaction.post(task, Sender::User, vec![Content::text(text)])).await;
    Ok(())
}

pub(super) async fn examine(engine: &Engine, task: &RunId, agent: &str) -> Result<RunId, Failure> {
    let session = session_of(engine, task).await?;
    expect_idle(&session, task)?;
    let policy = session.policy()?;
    let definition = find_agent(&*session.project()?, &policy, agent).map_err(Failure::new)?;
    if policy.hides_agent(&definition.id) {
        return Err(Failure::new(format!("A rule in the settings denies the agent {}.", definition.id)));
    }
    let patch = evidence::patch(engine, task, move |path| !policy.unreadable(path)).await?;
    if patch.is_empty() {
        return Err(Failure::new(format!("Task {task} has no changes to look at.")));
    }
    let (summary, report) = (session.summary(task), engine.report(task).await?.unwrap_or_default());
    let description = &summary.identity.description;
    let change = if patch.len() <= MAX_PATCH_BYTES {
        format!("The change:\n{patch}")
    } else {
        format!("The change is too long to quote. It touches: {}", evidence::name_files(&summary.files_changed))
    };
    let prompt = format!(
        "Check the change that the agent {} made for the task \"{description}\". Your folder already holds it.\n\n\
         What it reported:\n{}\n\n{change}",
        summary.identity.agent, report.result
    );
    let lead = session.read(|state| state.summary.lead.clone());
    let mut dispatch = Dispatch::agent(&session, &lead, &[], &definition, None, prompt).map_err(Failure::new)?;
    dispatch.identity.description = format!("Check: {description}");
    let placement = &mut dispatch.placement;
    (placement.background, placement.isolation) = (true, None);
    placement.from_task = Some(task.clone());
    session.commit(|transaction| dispatch.record(transaction, None, None)).await.map_err(Failure::new)
}
