//! The engine's way to the snapshot stores, which are opened only when something is about to change.

use crate::{Engine, Options, blocking, session::Session};
use banyan_changes::{Author, Folder, Owner, Store, Stores, folder_size, is_older};
use banyan_protocol::{Failure, RunId, RunSummary, SessionId, review::DiskUse};
use banyan_workspace::{Environment, files::remove_folder};
use parking_lot::Mutex;
use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock, Weak},
    time::Duration,
};
use tokio::sync::OwnedMutexGuard;

const CHANGES: &str = "changes";
pub(super) const DAY: Duration = Duration::from_secs(24 * 60 * 60);
const DAYS_KEPT: u32 = 30;
const SCRATCH_KEPT: Duration = DAY.saturating_mul(2);

#[derive(Default)]
pub(crate) struct Shared {
    stores: OnceLock<Arc<Stores>>,
    /// Held while old history is forgotten in the background.
    tidying: Arc<tokio::sync::Mutex<()>>,
    copy_locks: Mutex<HashMap<RunId, Weak<tokio::sync::Mutex<()>>>>,
}

impl Engine {
    pub(crate) fn changes_folder(&self) -> PathBuf {
        self.options.changes.clone().unwrap_or_else(|| self.home().join(CHANGES))
    }

    /// Where sandboxes keep what they write outside the project.
    pub(crate) fn scratch_folder(&self) -> PathBuf {
        self.changes_folder().join("scratch")
    }

    pub(crate) fn stores(&self) -> &Arc<Stores> {
        self.review.stores.get_or_init(|| {
            let environment = Environment::new(self.options.variables.clone(), &self.providers.secret_variables());
            Arc::new(Stores::new(self.changes_folder(), environment))
        })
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

    pub(crate) async fn with_stores<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Stores) -> banyan_changes::Result<T> + Send + 'static,
    ) -> Result<T, Failure> {
        let stores = self.stores().clone();
        Ok(blocking(move || work(&stores)).await?)
    }

    /// Works with the session's store.
    pub(crate) async fn changes<T: Send + 'static>(
        &self,
        session: &SessionId,
        work: impl FnOnce(&Store) -> banyan_changes::Result<T> + Send + 'static,
    ) -> Result<T, Failure> {
        let store = self.store_of(session).await?;
        let outcome = blocking({
            let store = store.clone();
            move || work(&store)
        })
        .await;
        self.tidy_if_grown(&store);
        Ok(outcome?)
    }

    fn tidy_if_grown(&self, store: &Store) {
        // A worker's journal does not show which sessions are in use.
        if self.options.journal.is_none()
            && let Ok(tidying) = self.review.tidying.clone().try_lock_owned()
            && store.has_grown()
        {
            let engine = self.clone();
            self.tasks.spawn(async move {
                if let Err(failure) = tidy(&engine).await {
                    tracing::warn!("cannot prune: {failure}");
                }
                drop(tidying);
            });
        }
    }

    /// The store is told of the session's copies first, since it may have been lost.
    async fn store_of(&self, id: &SessionId) -> Result<Arc<Store>, Failure> {
        let driven = self.drivers.get(id);
        let project = match &driven {
            Some(session) => session.root.clone(),
            None => self.stored_session(id).await?.project.into(),
        };
        let session = id.clone();
        let open = move |stores: &Stores| {
            let folder = stores.folder(&session, &project);
            stores.open(&session, &folder).map(|store| (store.has_adopted(&session), store, folder))
        };
        let (has_adopted, store, folder) = self.with_stores(open).await?;
        if has_adopted {
            return Ok(store);
        }
        let owners: Vec<_> = match driven {
            Some(session) => session.read(|state| state.nodes().filter_map(|node| owner(&node.summary)).collect()),
            None => self.store.runs(id).await?.iter().filter_map(owner).collect(),
        };
        let session = id.clone();
        Ok(blocking(move || {
            store.adopt(&session, &folder, &owners);
            store
        })
        .await)
    }
}

fn owner(run: &RunSummary) -> Option<Owner> {
    let author = Author { session: run.session.clone(), run: run.id.clone(), seq: run.seq };
    Some(Owner {
        author,
        throwaway: run.review.isolation.as_ref()?.throwaway,
        awaits_review: run.review.awaits_review(),
    })
}

impl Options {
    /// Frees a little room, so that an engine can open on a full disk in order to prune.
    pub fn release_reserve(&self) -> Result<(), Failure> {
        Stores::release_reserve(&self.home()?.join(CHANGES));
        Ok(())
    }
}

impl Session {
    /// The user's working tree.
    pub fn folder(&self) -> Folder {
        self.engine.stores().folder(&self.id, &self.root)
    }

    pub async fn store(&self) -> Result<Arc<Store>, Failure> {
        self.engine.store_of(&self.id).await.inspect(|store| self.engine.tidy_if_grown(store))
    }

    pub async fn changes<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Store) -> banyan_changes::Result<T> + Send + 'static,
    ) -> Result<T, Failure> {
        self.engine.changes(&self.id, work).await
    }
}

/// Prunes once a day, and keeps the snapshots under their cap.
async fn tidy(engine: &Engine) -> Result<(), Failure> {
    let mark = engine.changes_folder().join("pruned");
    let cap = u64::from(engine.settings().limits.snapshot_megabytes) * 1_000_000;
    let look = move |stores: &Stores| {
        let is_due = is_older(&mark, DAY);
        if is_due || !mark.exists() {
            let _ = fs::write(&mark, "");
        }
        stores.keep_reserve();
        Ok((is_due, stores.size() > cap))
    };
    let (is_due, is_over) = engine.with_stores(look).await?;
    if is_over {
        let (stores, busy) = (engine.stores().clone(), busy_sessions(engine).await?);
        blocking(move || stores.trim(cap, &busy)).await;
    }
    if is_due { prune(engine, DAYS_KEPT).await } else { Ok(()) }
}

async fn busy_sessions(engine: &Engine) -> Result<Vec<SessionId>, Failure> {
    let at_work = engine.store.sessions_at_work().await?.into_iter().map(|session| session.id);
    Ok(at_work.chain(engine.drivers.all().iter().map(|session| session.id.clone())).collect())
}

/// Puts back the files of an accept or undo that a crash cut short, and journals one that it did not.
pub(crate) async fn recover(engine: &Engine) {
    if !engine.changes_folder().exists() {
        return;
    }
    if engine.stores().needs_recovery() {
        let stores = engine.stores().clone();
        blocking(move || stores.recover()).await;
    }
    // A worker's journal lacks the sessions that they concern.
    if engine.options.journal.is_none() {
        super::intent::catch_up(engine).await;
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
    engine.with_stores(move |stores| stores.forget_session(&id)).await
}

pub(super) async fn disk_use(engine: &Engine) -> Result<DiskUse, Failure> {
    let (outputs, scratch) = (engine.home().join("outputs"), engine.scratch_folder());
    let measure = move |stores: &Stores| {
        let DiskUse { snapshots, copies, .. } = stores.disk_use();
        Ok(DiskUse { snapshots, copies: copies + folder_size(&scratch), outputs: folder_size(&outputs) })
    };
    engine.with_stores(measure).await
}

pub(super) async fn prune(engine: &Engine, days: u32) -> Result<(), Failure> {
    let age = DAY * days;
    let busy = busy_sessions(engine).await?;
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
    engine.with_stores(move |stores| stores.prune(age, &busy)).await
}
