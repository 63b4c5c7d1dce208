//! Keeping the journal in step with a store. A decision is made in the store first, and a crash can fall between the
//! two, so a file says what is under way until both have it.

use banyan_agent::{ProjectSession, Services};
use banyan_protocol::{CommandId, Failure, SessionId};
use banyan_session::blocking;
use banyan_workspace::system;
use serde::{Deserialize, Serialize};
use std::{fs, path::PathBuf};

#[derive(Serialize, Deserialize)]
pub(super) struct Intent<Undo> {
    pub session: SessionId,
    pub undo: Option<Undo>,
}

pub(super) fn folder(services: &Services) -> PathBuf {
    services.changes_folder().join("intents")
}

/// `work` changes the session's store, and then waits for the journal.
pub(crate) async fn carry_out<T>(
    session: &ProjectSession,
    undo: Option<impl Serialize>,
    work: impl Future<Output = Result<T, Failure>>,
) -> Result<T, Failure> {
    let (folder, json) =
        (folder(&session.services), serde_json::to_vec(&Intent { session: session.id.clone(), undo })?);
    let file = folder.join(CommandId::random().as_str());
    // A full disk must not prevent a discard, and the store refuses what it has no room for.
    let path = file.clone();
    let noted = blocking(move || system::create_private(&folder).and_then(|()| fs::write(path, json))).await;
    let _ = noted.inspect_err(|error| tracing::warn!("cannot note a decision: {error}"));
    let outcome = work.await;
    let _ = fs::remove_file(file);
    outcome
}
