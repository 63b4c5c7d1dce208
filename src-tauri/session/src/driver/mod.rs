//! The sessions that this process drives, and its view of those that other processes do.

mod commands;
mod handle;
mod peers;
mod queries;
mod session;
mod takeover;

pub use handle::RunHandle;

use crate::{
    ending::{Ending, Work},
    feed::Feed,
    pool::Pools,
    state::{Node, State},
    transaction::Transaction,
};
use async_trait::async_trait;
use banyan_protocol::{Failure, Report, RunId, SessionCommand, SessionId, Settings, Update};
use banyan_store::{DriverLock, Pause, Store};
use parking_lot::Mutex;
use peers::Peers;
use std::{
    collections::{BTreeMap, HashMap},
    path::{Path, PathBuf},
    sync::{
        Arc, OnceLock, Weak,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};
use tokio::sync::watch;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

/// Another process holds a session's lock for a moment whenever it checks on the session.
const LOCK_PAUSE: Duration = Duration::from_millis(25);

/// The part of a command that happens in a transaction.
pub type Change = Box<dyn FnOnce(&mut Transaction) -> Result<(), Failure> + Send>;

/// What gives runs their work, and commands their meaning.
#[async_trait]
pub trait Host: Send + Sync {
    /// The task for a run, from the executor of this name. An error is the ending of a run that cannot go on. This is
    /// called inside a transaction, so only the task may read the session's state.
    fn work(&self, executor: &str, run: RunHandle) -> Result<Work, Ending>;

    /// Called in the transaction that finishes a run.
    fn on_concluded(&self, session: &Arc<Session>, transaction: &mut Transaction, run: &RunId, report: &Report);

    /// This process has become the driver of a stored session, and has not taken a command for it yet.
    async fn on_takeover(&self, session: &Arc<Session>);

    /// Does the part of a command that needs the disk, and returns the rest.
    async fn prepare(&self, session: &Arc<Session>, command: SessionCommand) -> Result<Change, Failure>;
}

pub struct Sessions {
    pub store: Arc<Store>,
    pub feed: Arc<Feed>,
    /// Quitting waits for these.
    pub tasks: TaskTracker,
    pub closing: CancellationToken,
    pools: Pools,
    settings: Mutex<Arc<Settings>>,
    host: OnceLock<Weak<dyn Host>>,
    driven: Mutex<HashMap<SessionId, Weak<Session>>>,
    /// Held while a session is started or taken over.
    loading: tokio::sync::Mutex<()>,
    peers: Peers,
    long_lived: AtomicBool,
}

/// A session that this process drives. It lives, and holds the driver's lock, for as long as a run or a command uses it.
pub struct Session {
    pub id: SessionId,
    pub root: PathBuf,
    /// Fires when any of its runs starts or ends.
    pub statuses: watch::Sender<()>,
    sessions: Arc<Sessions>,
    host: Arc<dyn Host>,
    state: Mutex<State>,
    /// Commands are taken one at a time.
    commanding: tokio::sync::Mutex<()>,
    _lock: DriverLock,
}

impl Sessions {
    /// `locks` is the folder in which processes lock the working trees that they write to.
    pub async fn open(
        journal: &Path,
        locks: PathBuf,
        settings: Settings,
        variables: &BTreeMap<String, String>,
    ) -> Result<Arc<Self>, Failure> {
        let pools = Pools::new(variables, &settings.limits, locks)?;
        let feed = Arc::new(Feed::default());
        let pause_feed = feed.clone();
        let on_pause = move |pause: Option<Pause>| {
            let damaged = pause.as_ref().is_some_and(|pause| pause.is_damaged);
            pause_feed.publish([Update::StoragePaused { cause: pause.map(|pause| pause.cause), damaged }]);
        };
        let (store, settings) = (Arc::new(Store::open(journal, on_pause).await?), Mutex::new(Arc::new(settings)));
        let (tasks, closing, host, driven, loading, peers, long_lived) = Default::default();
        Ok(Arc::new(Self { store, feed, tasks, closing, pools, settings, host, driven, loading, peers, long_lived }))
    }

    /// Must precede the first session. Other processes can then hand commands over: they keep trying until it listens.
    pub fn serve(self: &Arc<Self>, host: Weak<dyn Host>) {
        self.host.get_or_init(|| host);
        tokio::spawn(self.clone().listen_to_other_processes());
    }

    pub fn settings(&self) -> Arc<Settings> {
        self.settings.lock().clone()
    }

    pub fn apply_settings(&self, settings: Settings) {
        self.pools.resize(&settings.limits);
        *self.settings.lock() = Arc::new(settings);
        // The settings decide whether these runs can move to the background.
        for session in self.driven() {
            let awaited = session.read(|state| state.ids_where(Node::is_awaited));
            session.change(|transaction| awaited.iter().for_each(|run| transaction.show(run, |_| ())));
        }
    }

    /// For clients that stay open: marks crashed sessions as interrupted, and follows those that others drive.
    pub async fn follow_others(self: &Arc<Self>) {
        self.long_lived.store(true, Ordering::Relaxed);
        self.clone().listen_to_other_processes().await;
        self.check_sessions_at_work().await;
    }

    /// False for `banyan run`, which ends with its lead.
    pub fn is_long_lived(&self) -> bool {
        self.long_lived.load(Ordering::Relaxed)
    }

    pub fn driven(&self) -> Vec<Arc<Session>> {
        self.driven.lock().values().filter_map(Weak::upgrade).collect()
    }

    /// `None` unless this process drives the session now.
    pub fn get(&self, id: &SessionId) -> Option<Arc<Session>> {
        self.driven.lock().get(id)?.upgrade()
    }

    fn holding(&self, run: &RunId) -> Option<Arc<Session>> {
        self.driven().into_iter().find(|session| session.read(|state| state.contains(run)))
    }
}
