//! A remote agent's files: out of its local copy, into the worker's folder, and back.

use super::{guards::rules_may_be_missing, launch, limits::rules_file};
use banyan_agent::{ProjectSession, Runner, Services};
use banyan_changes::{Folder, Pack, PackRepository, SnapshotStore, SnapshotStores};
use banyan_protocol::{Access, Content, Failure, Outcome, RunId, SessionId, ToolOutput};
use banyan_session::blocking;
use banyan_workspace::files::{remove_folder, resolve};
use base64::{Engine as _, prelude::BASE64_STANDARD};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

const MAX_PACKED_BYTES: usize = 256_000_000;

#[derive(Serialize, Deserialize)]
pub(crate) struct Files {
    tree: String,
    pack: String,
}

impl Files {
    fn of(Pack { tree, pack }: Pack) -> Result<Self, Failure> {
        if pack.len() > MAX_PACKED_BYTES {
            return Err(Failure::new("The files are over 256 MB when packed, too much to send between machines."));
        }
        Ok(Self { tree, pack: BASE64_STANDARD.encode(pack) })
    }

    fn decode(self) -> Result<Pack, Failure> {
        Ok(Pack { tree: self.tree, pack: BASE64_STANDARD.decode(self.pack)? })
    }
}

/// Where the session keeps what it sent.
pub(crate) fn pack_folder(services: &Services, worker: &str) -> PathBuf {
    launch::folder_of(services.home(), worker).with_extension("git")
}

/// The run's copy, and the project's set-up command.
pub(crate) async fn send(runner: &Runner, worker: &str) -> Result<(Files, String), Failure> {
    let session = &runner.session;
    let policy = runner.policy().map_err(|output| Failure::new(Content::joined(&output.content)))?;
    let main = session.folder();
    policy.written().map_err(rules_may_be_missing)?;
    if policy.hides_tool("Read") {
        return Err(Failure::new("A rule denies Read for every file, so none can be sent to another machine."));
    }
    let (repository, project) = (pack_folder(&session.services, worker), session.root.clone());
    let copy = session.services.copy_folder(&main, &runner.id);
    let pack = move |store: &SnapshotStore| {
        // The copy lacks only what the session's rules denied when it was made.
        let is_unreadable = |path: &Path| policy.unreadable(&main.root.join(path));
        let is_denied = |path: &Path| path.strip_prefix(&copy.root).map_or(true, is_unreadable);
        let packed = PackRepository::open(store, &repository, &copy.root)?.pack(None, is_denied)?;
        Ok((packed, store.setup_command(&project)?))
    };
    let (packed, setup) = session.changes(pack).await?;
    Ok((Files::of(packed)?, setup))
}

/// On the worker: makes the repository that stands for the user's.
pub(crate) async fn receive(
    services: &Services,
    session: SessionId,
    folder: Folder,
    files: Files,
    setup: String,
) -> Result<(), Failure> {
    let (packed, Folder { root, project }) = (files.decode()?, folder.clone());
    let earlier = root.clone();
    blocking(move || remove_folder(&earlier)).await?;
    let unpack = move |stores: &SnapshotStores| {
        let store = stores.open(&session, &folder)?;
        let repository = PackRepository::open(&store, &folder.root.join(".git"), &folder.root)?;
        repository.unpack(&packed)?;
        repository.commit(&packed.tree)?;
        stores.save_setup_command(&folder.project, &setup)
    };
    services.with_stores(unpack).await?;
    if !resolve(&rules_file(&project)).starts_with(root) {
        return Err(Failure::new("The project's .claude/settings.local.json is behind a link that leaves it."));
    }
    Ok(std::fs::create_dir_all(project)?)
}

/// On the worker: the run's copy as it left it. `None` when it changed nothing, so that the copy is gone.
pub(crate) async fn send_back(
    session: &ProjectSession,
    source: &Folder,
    run: &RunId,
) -> Result<Option<Files>, Failure> {
    let (git_folder, copy) = (source.root.join(".git"), session.services.copy_folder(source, run));
    let pack = move |store: &SnapshotStore| {
        if !store.is_present(&copy.root) {
            return Ok(None);
        }
        let (repository, rules) = (PackRepository::open(store, &git_folder, &copy.root)?, rules_file(&copy.project));
        repository.pack(Some(&repository.committed()?), |path| path == rules).map(Some)
    };
    session.changes(pack).await?.map(Files::of).transpose()
}

/// Writes the changes into the run's local copy, which offers them for review like any other.
pub(crate) async fn take_back(runner: &Runner, worker: &str, files: Files) -> Result<(), Failure> {
    let (services, packed) = (&runner.session.services, files.decode()?);
    let (repository, copy) =
        (pack_folder(services, worker), services.copy_folder(&runner.session.folder(), &runner.id));
    runner.workplace.worktree().await?;
    let unpack = async {
        let unpacked = runner
            .session
            .changes(move |store| PackRepository::open(store, &repository, &copy.root)?.unpack(&packed))
            .await;
        unpacked.map_or_else(ToolOutput::from, |()| ToolOutput::done(""))
    };
    match runner.workplace.track(&runner.id, &Access::Opaque, unpack).await {
        ToolOutput { outcome: Outcome::Done, .. } => Ok(()),
        output => Err(Failure::new(format!("Its changes could not be fetched: {}", Content::joined(&output.content)))),
    }
}
