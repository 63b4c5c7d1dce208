//! Completes the decisions that a crash cut short.

use super::{
    intent::{self, Intent},
    labels,
    undo::Pending,
};
use banyan_agent::{DAY, Services};
use banyan_protocol::{Failure, texts};
use banyan_session::blocking;
use banyan_workspace::log;
use std::{fs, path::Path};

/// Puts back the files of an accept or undo that a crash cut short, and journals one that it did not.
pub(crate) async fn recover(services: &Services) {
    if !services.changes_folder().exists() {
        return;
    }
    if services.stores().needs_recovery() {
        let stores = services.stores().clone();
        blocking(move || stores.recover()).await;
    }
    // A worker's journal lacks the sessions that they concern.
    if services.options.journal.is_none() {
        catch_up(services).await;
    }
}

/// Tells the journal what dead processes decided.
async fn catch_up(services: &Services) {
    for file in fs::read_dir(intent::folder(services)).into_iter().flatten().flatten().map(|entry| entry.path()) {
        if let Err(failure) = complete(services, &file).await {
            log::alert(texts::decision_incomplete(failure));
        }
    }
}

async fn complete(services: &Services, file: &Path) -> Result<(), Failure> {
    let Ok(Intent::<Pending> { session, undo }) = serde_json::from_slice(&fs::read(file)?) else {
        // The file is still being written, or was never finished. Either way nothing was decided yet.
        return if banyan_changes::is_older(file, DAY) { Ok(fs::remove_file(file)?) } else { Ok(()) };
    };
    if services.store.session(&session).await?.is_some() {
        // A process that is still at it drives the session.
        let Some(session) = services.drive(&session).await? else { return Ok(()) };
        if let Some(undo) = undo {
            undo.complete(&session).await?;
        }
        labels::follow_decision(&session, None).await?;
    }
    Ok(fs::remove_file(file)?)
}
