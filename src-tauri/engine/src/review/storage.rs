//! The engine's way to the snapshot store, which is opened only when something is about to change.

use crate::{Engine, blocking, session::Session};
use banyan_changes::{Folder, Store, folder_size, is_older};
use banyan_protocol::{Failure, RunId, review::DiskUse};
use banyan_workspace::{Environment, files::remove_folder};
use parking_lot::Mutex;
use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
    sync::{Arc, Weak},
    time::Duration,
};
use tokio::sync::{OnceCell, OwnedMutexGuard};

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
const DAYS_KEPT: u32 = 30;
const SCRATCH_KEPT: Duration = DAY.saturating_mul(2);

#[derive(Default)]
pub(crate) struct Shared {
    store: OnceCell<Arc<Store>>,
    /// Fixed once known, so that a `git init` does not split a run's changes between two roots.
    folders: Mutex<HashMap<PathBuf, Folder>>,
    copy_locks: Mutex<HashMap<RunId, Weak<tokio::sync::Mutex<()>>>>,
}

impl Engine {
    pub(crate) fn changes_folder(&self) -> PathBuf {
        self.options.changes.clone().unwrap_or_else(|| self.home().join("changes"))
    }

    /// Where sandboxes keep what they write outside the project.
    pub(crate) fn scratch_folder(&self) -> PathBuf {
        self.changes_folder().join("scratch")
    }

    fn git_environment(&self) -> Environment {
        Environment::new(self.options.variables.clone(), &self.providers.secret_variables())
    }

    pub(crate) fn folder(&self, project: &Path) -> Folder {
        let mut folders = self.review.folders.lock();
        folders.entry(project.to_owned()).or_insert_with(|| Folder::of(project, &self.git_environment())).clone()
    }

    pub(crate) fn copy_folder(&self, main: &Folder, run: &RunId) -> Folder {
        main.copy_for(&self.changes_folder(), run)
    }

    /// Held while a copy is made, judged or removed.
    pub(super) async fn lock_copy(&self, run: &RunId) -> OwnedMutexGuard<()> {
        let lock = {
            let mut locks = self.review.copy_locks.lock();
            locks.retain(|_, lock| lock.strong_count() > 0);
            let lock = locks.get(run).and_then(Weak::upgrade).unwrap_or_default();
            locks.insert(run.clone(), Arc::downgrade(&lock));
            lock
        };
        lock.lock_owned().await
    }

    pub(crate) async fn changes<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Store) -> banyan_changes::Result<T> + Send + 'static,
    ) -> Result<T, Failure> {
        let open = || async {
            let (folder, environment) = (self.changes_folder(), self.git_environment());
            let store = blocking(move || Store::open(&folder, environment)).await?;
            // A worker's journal does not show which sessions are in use.
            if self.options.journal.is_none() {
                self.prune_daily();
            }
            Ok::<_, Failure>(Arc::new(store))
        };
        let store = self.review.store.get_or_try_init(open).await?.clone();
        blocking(move || work(&store)).await.map_err(Failure::from)
    }

    fn prune_daily(&self) {
        let mark = self.changes_folder().join("pruned");
        let is_due = is_older(&mark, DAY);
        if is_due || !mark.exists() {
            let _ = fs::write(&mark, "");
        }
        if is_due {
            let engine = self.clone();
            tokio::spawn(async move {
                if let Err(failure) = prune(&engine, DAYS_KEPT).await {
                    tracing::warn!("cannot prune: {failure}");
                }
            });
        }
    }
}

/// Puts back the files of an accept or undo that a crash cut short.
pub(crate) async fn recover(engine: &Engine) {
    if Store::needs_recovery(&engine.changes_folder())
        && let Err(failure) = engine.changes(|_| Ok(())).await
    {
        tracing::warn!("cannot repair an interrupted accept: {failure}");
    }
}

/// Called before a session is deleted; an error prevents that.
pub(crate) async fn forget_session(session: &Arc<Session>) -> Result<(), Failure> {
    let (engine, id) = (&session.engine, session.id.clone());
    if !engine.changes_folder().exists() {
        return Ok(());
    }
    super::copy::settle_all(session).await?;
    if let Some(task) = session.read(|state| state.ids_where(|node| node.summary.review.awaits_review()).pop()) {
        return Err(Failure::new(format!("Task {task} has changes that await review. Accept or discard them first.")));
    }
    let scratch = engine.scratch_folder().join(id.as_str());
    blocking(move || remove_folder(&scratch)).await?;
    engine.changes(move |store| store.forget_session(&id)).await
}

pub(super) async fn disk_use(engine: &Engine) -> Result<DiskUse, Failure> {
    let (outputs, scratch) = (engine.home().join("outputs"), engine.scratch_folder());
    let measure = move |store: &Store| {
        let DiskUse { snapshots, copies, .. } = store.disk_use();
        Ok(DiskUse { snapshots, copies: copies + folder_size(&scratch), outputs: folder_size(&outputs) })
    };
    engine.changes(measure).await
}

pub(super) async fn prune(engine: &Engine, days: u32) -> Result<(), Failure> {
    let age = DAY * days;
    let mut busy: Vec<_> = engine.store.sessions_at_work().await?.into_iter().map(|session| session.id).collect();
    busy.extend(engine.drivers.all().iter().map(|session| session.id.clone()));
    let unreviewed = engine.store.runs_for_attention().await?.into_iter().map(|run| run.session);
    let in_use: Vec<_> = unreviewed.chain(busy.iter().cloned()).collect();
    let by_session = [(engine.home().join("outputs"), age), (engine.scratch_folder(), age.min(SCRATCH_KEPT))];
    let remove_old = move || {
        let entries = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten();
        for (folder, age) in by_session.iter().flat_map(|(folder, age)| entries(folder).map(|entry| (entry, *age))) {
            let is_in_use = in_use.iter().any(|session| folder.file_name() == session.as_str());
            if !is_in_use && entries(&folder.path()).all(|entry| is_older(&entry.path(), age)) {
                remove_folder(&folder.path())?;
            }
        }
        Ok::<_, Failure>(())
    };
    blocking(remove_old).await?;
    engine.changes(move |store| store.prune(age, &busy)).await
}
