//! Providers and models in the settings.

use crate::{
    Engine,
    recent::{self, newest_project},
};
use banyan_model::{CHATGPT, Connection, Variables};
use banyan_protocol::{
    Failure,
    setup::{ModelDetail, ModelSettings},
};
use std::collections::BTreeSet;

const RECENT_RUNS: u32 = 500;

pub(super) async fn details(engine: &Engine, variables: &Variables) -> Result<Vec<ModelDetail>, Failure> {
    let mut names: BTreeSet<_> = engine.providers.choices(variables).into_iter().map(|choice| choice.model).collect();
    names.extend(engine.settings().models.facts.keys().cloned());
    // A definition or `--model` can name a model that is offered nowhere.
    if let Some(project) = engine.blocking(newest_project).await {
        let runs = engine.store.project_runs(&project, None, RECENT_RUNS).await?;
        names.extend(runs.into_iter().map(|run| run.model).filter(|model| model.contains('/')));
    }
    let models = names.iter().filter_map(|name| engine.providers.resolve(name, None, variables).ok());
    Ok(models.map(|model| model.detail()).collect())
}

/// Prices the recent sessions whose cost was unknown. Any other is priced when it next works.
pub(super) async fn reprice(engine: &Engine) {
    let priced = async {
        engine.store.flush().await;
        for project in engine.on_disk(|engine| recent::list(engine.home())).await {
            let runs = engine.store.project_runs(&project.path, None, RECENT_RUNS).await?;
            let unpriced: BTreeSet<_> =
                runs.into_iter().filter(|run| run.own.unpriced).map(|run| run.session).collect();
            for id in unpriced {
                if let Some(session) = engine.drive(&id).await? {
                    banyan_agent::reprice(&session).await?;
                }
            }
        }
        Ok::<_, Failure>(())
    };
    if let Err(failure) = priced.await {
        tracing::warn!("cannot price earlier sessions: {failure}");
    }
}

/// Consent to use in the background does not carry over to another account.
pub(super) fn note_sign_in(settings: &mut ModelSettings, is_new_account: bool) {
    let stored = settings.providers.entry(CHATGPT.into()).or_default();
    (stored.keychain, stored.disconnected) = (true, false);
    stored.background &= !is_new_account;
}

pub(super) fn add(settings: &mut ModelSettings, connection: Connection, make_default: bool) {
    if make_default {
        settings.default_model = Some(connection.model.clone());
    }
    connection.add_to(settings);
}
