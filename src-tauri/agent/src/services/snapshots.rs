//! The snapshot stores, which are opened only when something is about to change.

use super::{Options, Services};
use banyan_changes::{Author, Folder, Owner, SnapshotStore, SnapshotStores, is_older};
use banyan_protocol::{Failure, RunId, RunSummary, SessionId};
use banyan_session::blocking;
use banyan_workspace::files::remove_folder;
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
pub const DAY: Duration = Duration::from_secs(24 * 60 * 60);
const DAYS_KEPT: u32 = 30;
const SCRATCH_KEPT: Duration = DAY.saturating_mul(2);

#[derive(Default)]
pub(super) struct Snapshots {
    stores: OnceLock<Arc<SnapshotStores>>,
    /// Held while old history is forgotten in the background.
    tidying: Arc<tokio::sync::Mutex<()>>,
    copy_locks: Mutex<HashMap<RunId, Weak<tokio::sync::Mutex<()>>>>,
}

impl Services {
    pub fn changes_folder(&self) -> PathBuf {
        self.options.changes.clone().unwrap_or_else(|| self.home().join(CHANGES))
    }

    /// Where sandboxes keep what they write outside the project.
    pub fn scratch_folder(&self) -> PathBuf {
        self.changes_folder().join("scratch")
    }

    pub fn stores(&self) -> &Arc<SnapshotStores> {
        self.snapshots.stores.get_or_init(|| Arc::new(SnapshotStores::new(self.changes_folder(), self.environment())))
    }

    pub fn copy_folder(&self, main: &Folder, run: &RunId) -> Folder {
        main.copy_for(&self.changes_folder(), run)
    }

    /// Held while a copy is made, judged or removed.
    pub async fn lock_copy(&self, run: &RunId) -> OwnedMutexGuard<()> {
        let lock = {
            let mut locks = self.snapshots.copy_locks.lock();
            locks.retain(|_, lock| lock.strong_count() > 0);
            let lock = locks.get(run).and_then(Weak::upgrade).unwrap_or_default();
            locks.insert(run.clone(), Arc::downgrade(&lock));
            lock
        };
        lock.lock_owned().await
    }

    pub async fn with_stores<T: Send + 'static>(
        &self,
        work: impl FnOnce(&SnapshotStores) -> banyan_changes::Result<T> + Send + 'static,
    ) -> Result<T, Failure> {
        let stores = self.stores().clone();
        Ok(blocking(move || work(&stores)).await?)
    }

    /// Works with the session's store.
    pub async fn changes<T: Send + 'static>(
        &self,
        session: &SessionId,
        work: impl FnOnce(&SnapshotStore) -> banyan_changes::Result<T> + Send + 'static,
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

    pub(crate) fn tidy_if_grown(&self, store: &SnapshotStore) {
        // A worker's journal does not show which sessions are in use.
        if self.options.journal.is_none()
            && let Ok(tidying) = self.snapshots.tidying.clone().try_lock_owned()
            && store.has_grown()
        {
            let services = self.clone();
            self.tasks.spawn(async move {
                if let Err(failure) = services.tidy().await {
                    tracing::warn!("cannot prune: {failure}");
                }
                drop(tidying);
            });
        }
    }

    pub(super) async fn snapshot_store(&self, session: &SessionId) -> Result<Arc<SnapshotStore>, Failure> {
        self.store_of(session).await.inspect(|store| self.tidy_if_grown(store))
    }

    /// The store is told of the session's copies first, since it may have been lost.
    async fn store_of(&self, id: &SessionId) -> Result<Arc<SnapshotStore>, Failure> {
        let driven = self.sessions.get(id);
        let project = match &driven {
            Some(session) => session.root.clone(),
            None => self.sessions.stored_session(id).await?.project.into(),
        };
        let session = id.clone();
        let open = move |stores: &SnapshotStores| {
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
            banyan_changes::adopt_copies(&store, &session, &folder, &owners);
            store
        })
        .await)
    }
}

fn owner(run: &RunSummary) -> Option<Owner> {
    let author = Author { session: run.session.clone(), run: run.id.clone(), seq: run.seq, hook: None };
    Some(Owner {
        author,
        throwaway: run.review.isolation.as_ref()?.throwaway,
        awaits_review: run.review.awaits_review(),
    })
}

impl Options {
    /// Frees a little room, so that an engine can open on a full disk in order to prune.
    pub fn release_reserve(&self) -> Result<(), Failure> {
        SnapshotStores::release_reserve(&self.home()?.join(CHANGES));
        Ok(())
    }
}

impl Services {
    /// Prunes once a day, and keeps the snapshots under their cap.
    async fn tidy(&self) -> Result<(), Failure> {
        let mark = self.changes_folder().join("pruned");
        let cap = u64::from(self.settings().limits.snapshot_megabytes) * 1_000_000;
        let look = move |stores: &SnapshotStores| {
            let is_due = is_older(&mark, DAY);
            if is_due || !mark.exists() {
                let _ = fs::write(&mark, "");
            }
            stores.keep_reserve();
            Ok((is_due, stores.size() > cap))
        };
        let (is_due, is_over) = self.with_stores(look).await?;
        if is_over {
            let (stores, busy) = (self.stores().clone(), self.busy_sessions().await?);
            blocking(move || stores.trim(cap, &busy)).await;
        }
        if is_due { self.prune(DAYS_KEPT).await } else { Ok(()) }
    }

    async fn busy_sessions(&self) -> Result<Vec<SessionId>, Failure> {
        let at_work = self.store.sessions_at_work().await?.into_iter().map(|session| session.id);
        Ok(at_work.chain(self.sessions.driven().iter().map(|session| session.id.clone())).collect())
    }

    pub async fn prune(&self, days: u32) -> Result<(), Failure> {
        let age = DAY * days;
        let (mut busy, unreviewed) = (self.busy_sessions().await?, self.store.runs_for_attention().await?);
        // The next round of an open pull request starts from the task's changes.
        busy.extend(unreviewed.iter().filter(|run| run.review.follows_pull_request()).map(|run| run.session.clone()));
        let unreviewed = unreviewed.into_iter().map(|run| run.session);
        let in_use: Vec<_> = unreviewed.chain(busy.iter().cloned()).collect();
        let by_session = [(self.home().join("outputs"), age), (self.scratch_folder(), age.min(SCRATCH_KEPT))];
        let remove_old = move || {
            let entries = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten();
            for (folder, age) in by_session.iter().flat_map(|(folder, age)| entries(folder).map(|entry| (entry, *age)))
            {
                let is_in_use = in_use.iter().any(|session| folder.file_name() == session.as_str());
                if !is_in_use && entries(&folder.path()).all(|entry| is_older(&entry.path(), age)) {
                    remove_folder(&folder.path())?;
                }
            }
            Ok::<_, Failure>(())
        };
        blocking(remove_old).await?;
        self.with_stores(move |stores| stores.prune(age, &busy)).await
    }
}
