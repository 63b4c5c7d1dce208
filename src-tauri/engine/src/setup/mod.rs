//! Projects, trust, settings and connecting a model.

mod last_mode;
mod models;
mod projects;
mod recent;
mod settings;
pub(crate) mod tour;

pub(crate) use models::provider_variables;
pub(crate) use settings::load_settings;

use crate::{Engine, Options, blocking, folders::UserFolders};
use banyan_protocol::{
    Failure, Update,
    setup::{SetupCommand, SetupReply},
};
use std::{
    fs::File,
    path::{Path, PathBuf},
};

impl Options {
    /// What [`Engine::home`] will be, for a client that needs it before the engine opens. Creates it.
    pub fn home(&self) -> Result<PathBuf, Failure> {
        Ok(UserFolders::find(&self.variables)?.banyan)
    }
}

pub(crate) async fn execute(engine: &Engine, command: SetupCommand) -> Result<SetupReply, Failure> {
    use {SetupCommand as Command, SetupReply as Reply};
    let providers = &engine.providers;
    let variables = || provider_variables(engine);
    Ok(match command {
        Command::RecentProjects {} => {
            Reply::RecentProjects(on_disk(engine, |engine| recent::list(engine.home())).await)
        }
        Command::OpenProject { path } => {
            Reply::OpenProject(on_disk(engine, move |engine| projects::open(engine, &path)).await?)
        }
        Command::Project { path } => Reply::Project(
            on_disk(engine, move |engine| engine.project(path).map(|it| projects::info(engine, &it))).await?,
        ),
        Command::ForgetProject { path } => {
            Reply::ForgetProject(on_disk(engine, move |engine| recent::forget(engine.home(), &path)).await?)
        }
        Command::StartTour {} => Reply::StartTour(tour::start(engine).await?),
        Command::EndTour {} => Reply::EndTour(tour::end(engine).await?),
        Command::Trust { project, trusted, grants } => {
            Reply::Trust(on_disk(engine, move |engine| projects::trust(engine, &project, trusted, &grants)).await?)
        }
        Command::DecideGrants { project, accepted, grants } => Reply::DecideGrants(
            on_disk(engine, move |engine| projects::decide(engine, &project, accepted, &grants)).await?,
        ),
        Command::Rules { project } => {
            Reply::Rules(on_disk(engine, move |engine| engine.project(project)).await?.claude.rules.clone())
        }
        Command::RemoveRule { project, rule } => {
            Reply::RemoveRule(on_disk(engine, move |engine| projects::remove_rule(engine, &project, &rule)).await?)
        }
        Command::RememberMode { mode } => {
            Reply::RememberMode(on_disk(engine, move |engine| last_mode::remember(engine, mode)).await?)
        }
        Command::Settings {} => Reply::Settings((*engine.settings()).clone()),
        Command::SaveSettings { settings } => {
            let has_new_figures = settings.models.facts != engine.settings().models.facts;
            change_settings(engine, move |old| *old = *settings).await?;
            if has_new_figures {
                models::reprice(engine).await;
            }
            Reply::SaveSettings(())
        }
        Command::ModelChoices {} => Reply::ModelChoices(providers.choices(&variables().await)),
        Command::Providers {} => Reply::Providers(providers.list(&variables().await)),
        Command::ModelDetails {} => Reply::ModelDetails(models::details(engine, &variables().await).await?),
        Command::FindLocalServers {} => Reply::FindLocalServers(providers.find_local_servers(&variables().await).await),
        Command::ListModels { provider } => {
            Reply::ListModels(providers.list_models(&provider, &variables().await).await?)
        }
        Command::CheckModel { provider, model } => {
            Reply::CheckModel(providers.check(&provider, &model, &variables().await).await?)
        }
        Command::Connect { provider, model, context_window, make_default } => {
            let connection = providers.connect(&provider, &model, context_window, &variables().await).await?;
            Reply::Connect(
                change_settings(engine, move |it| models::add(&mut it.models, connection, make_default)).await?,
            )
        }
        Command::Disconnect { provider } => {
            // A keychain that is gone must not keep the provider in the settings for ever.
            let forgotten = providers.forget_key(&provider, &variables().await).await;
            change_settings(engine, move |settings| banyan_model::disconnect(&mut settings.models, &provider)).await?;
            let leftover = |error| Failure::new(format!("Disconnected, but its key may still work. {error}"));
            Reply::Disconnect(forgotten.map_err(leftover)?)
        }
        Command::BeginSignIn { another_account } => {
            Reply::BeginSignIn(providers.begin_sign_in(another_account, &variables().await).await?)
        }
        Command::FinishSignIn {} => {
            let signed_in = providers.finish_sign_in().await?;
            let is_first = signed_in.is_first;
            change_settings(engine, move |settings| models::note_sign_in(&mut settings.models, is_first)).await?;
            Reply::FinishSignIn(signed_in)
        }
        Command::CancelSignIn {} => {
            providers.cancel_sign_in();
            Reply::CancelSignIn(())
        }
        Command::Catalogue {} => Reply::Catalogue(providers.catalogue_info()),
        Command::RefreshCatalogue { tables } => {
            providers.refresh_catalogue(&tables, &variables().await).await?;
            models::reprice(engine).await;
            engine.feed.publish([Update::SetupChanged]);
            Reply::RefreshCatalogue(providers.catalogue_info())
        }
    })
}

async fn on_disk<T: Send + 'static>(engine: &Engine, work: impl FnOnce(&Engine) -> T + Send + 'static) -> T {
    let engine = engine.clone();
    blocking(move || work(&engine)).await
}

async fn change_settings(
    engine: &Engine,
    edit: impl FnOnce(&mut banyan_protocol::Settings) + Send + 'static,
) -> Result<(), Failure> {
    on_disk(engine, |engine| settings::change(engine, edit)).await
}

/// Keeps other threads and processes from changing `file` until the result is dropped.
pub(crate) fn lock(file: &Path) -> Result<File, Failure> {
    File::create(file.with_extension("lock"))
        .and_then(|lock| lock.lock().map(|()| lock))
        .map_err(|error| cannot_write(file, error))
}

pub(crate) fn write_json(file: &Path, value: &impl serde::Serialize) -> Result<(), Failure> {
    let text = serde_json::to_string_pretty(value)? + "\n";
    banyan_workspace::files::write_atomic(file, text.as_bytes()).map_err(|error| cannot_write(file, error))
}

fn cannot_write(file: &Path, error: std::io::Error) -> Failure {
    Failure::new(format!("Cannot write {}: {error}", file.display()))
}
