//! Keeping the journal in step with a store. A decision is made in the store first, and a crash can fall between the
//! two, so a file says what is under way until both have it.

use super::{copy, undo::Pending};
use crate::{Engine, blocking, session::Session};
use banyan_protocol::{CommandId, Failure, SessionId};
use banyan_workspace::system;
use serde::{Deserialize, Serialize};
use std::{
    fs,
    path::{Path, PathBuf},
};

#[derive(Serialize, Deserialize)]
struct Intent {
    session: SessionId,
    undo: Option<Pending>,
}

fn folder(engine: &Engine) -> PathBuf {
    engine.changes_folder().join("intents")
}

/// `work` changes the session's store, and then waits for the journal.
pub(super) async fn carry_out<T>(
    session: &Session,
    undo: Option<Pending>,
    work: impl Future<Output = Result<T, Failure>>,
) -> Result<T, Failure> {
    let (folder, json) = (folder(&session.engine), serde_json::to_vec(&Intent { session: session.id.clone(), undo })?);
    let file = folder.join(CommandId::random().as_str());
    // A full disk must not prevent a discard, and the store refuses what it has no room for.
    let path = file.clone();
    let noted = blocking(move || system::create_private(&folder).and_then(|()| fs::write(path, json))).await;
    let _ = noted.inspect_err(|error| tracing::warn!("cannot note a decision: {error}"));
    let outcome = work.await;
    let _ = fs::remove_file(file);
    outcome
}

/// Tells the journal what dead processes decided.
pub(super) async fn catch_up(engine: &Engine) {
    for file in fs::read_dir(folder(engine)).into_iter().flatten().flatten().map(|entry| entry.path()) {
        if let Err(failure) = complete(engine, &file).await {
            tracing::warn!("cannot complete a decision: {failure}");
        }
    }
}

async fn complete(engine: &Engine, file: &Path) -> Result<(), Failure> {
    let Ok(Intent { session, undo }) = serde_json::from_slice(&fs::read(file)?) else {
        // It is being written, or was never finished, and then nothing was decided.
        return if banyan_changes::is_older(file, super::storage::DAY) { Ok(fs::remove_file(file)?) } else { Ok(()) };
    };
    if engine.store.session(&session).await?.is_some() {
        // A process that is still at it drives the session.
        let Some(session) = engine.drive(&session).await? else { return Ok(()) };
        if let Some(undo) = undo {
            undo.complete(&session).await?;
        }
        copy::follow_decision(&session).await?;
    }
    Ok(fs::remove_file(file)?)
}
