//! The engine as its clients see it.

use crate::{
    audit, extensions,
    feed::{Feed, Subscription},
    folders::UserFolders,
    history,
    hooks::OpenedSessions,
    pool::Pools,
    project::Projects,
    review, servers,
    session::{self, Drivers},
    setup, studio, workers, workflows,
};
use banyan_model::Providers;
use banyan_protocol::{Command, CommandId, Failure, Reply, SessionCommand, SessionReply, Settings, Update};
use banyan_store::{Pause, Store};
use parking_lot::Mutex;
use std::{
    collections::BTreeMap,
    ops::Deref,
    path::{Path, PathBuf},
    sync::{
        Arc, Weak,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

/// A command that ends sooner than this is spared the cost of setting up file watchers.
const WATCH_AFTER: Duration = Duration::from_millis(500);
/// How long quitting waits for the journal, which may be stuck on a full disk.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(5);
const UNUSABLE_SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(1);

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The process's environment.
    pub variables: BTreeMap<String, String>,
    /// Someone can answer. Otherwise whatever would be asked is refused.
    pub attended: bool,
    /// Trusts every folder, for as long as this engine lives.
    pub trust: bool,
    pub allowed_tools: Vec<String>,
    /// For the lead.
    pub max_turns: Option<u32>,
    /// In place of each provider's own fallback.
    pub fallback_model: Option<String>,
    /// The folders of a worker's own journal and snapshots, in place of those in Banyan's folder.
    pub journal: Option<PathBuf>,
    pub changes: Option<PathBuf>,
    /// A PreToolUse hook that fails blocks its call. On another machine, what the hook needs may just be missing.
    pub strict_hooks: bool,
}

#[derive(Clone)]
pub struct Engine(Arc<Shared>);

pub struct Shared {
    pub(crate) options: Options,
    pub(crate) folders: UserFolders,
    pub(crate) store: Store,
    pub(crate) feed: Arc<Feed>,
    pub(crate) providers: Providers,
    pub(crate) projects: Projects,
    pub(crate) drivers: Drivers,
    pub(crate) pools: Pools,
    pub(crate) review: review::Shared,
    pub(crate) sandboxes: crate::sandbox::Sandboxes,
    pub(crate) charts: audit::Charts,
    pub(crate) extensions: extensions::Shared,
    pub(crate) servers: servers::Servers,
    pub(crate) opened: OpenedSessions,
    pub(crate) tasks: TaskTracker,
    pub(crate) closing: CancellationToken,
    settings: Mutex<Arc<Settings>>,
    long_lived: AtomicBool,
}

impl Deref for Engine {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

/// For callbacks that the engine itself owns.
#[derive(Clone)]
pub(crate) struct WeakEngine(Weak<Shared>);

impl WeakEngine {
    pub fn upgrade(&self) -> Option<Engine> {
        self.0.upgrade().map(Engine)
    }
}

impl Engine {
    pub async fn open(options: Options) -> Result<Self, Failure> {
        let folders = UserFolders::find(&options.variables)?;
        let settings = setup::load_settings(&folders.banyan)?;
        let pools = Pools::new(&options.variables, &settings.limits, folders.banyan.join("locks"))?;
        let feed = Arc::new(Feed::default());
        let pause_feed = feed.clone();
        let journal = options.journal.as_ref().unwrap_or(&folders.banyan);
        let on_pause = move |pause: Option<Pause>| {
            let damaged = pause.as_ref().is_some_and(|pause| pause.is_damaged);
            pause_feed.publish([Update::StoragePaused { cause: pause.map(|pause| pause.cause), damaged }]);
        };
        let store = Store::open(journal, on_pause).await?;
        let engine = Self(Arc::new(Shared {
            providers: Providers::new(&folders.banyan, &settings.models),
            projects: Projects::default(),
            drivers: Drivers::default(),
            review: review::Shared::default(),
            sandboxes: Default::default(),
            charts: audit::Charts::default(),
            extensions: extensions::Shared::default(),
            servers: servers::Servers::default(),
            opened: OpenedSessions::default(),
            tasks: TaskTracker::new(),
            closing: CancellationToken::new(),
            settings: Mutex::new(Arc::new(settings)),
            long_lived: AtomicBool::new(false),
            options,
            folders,
            store,
            feed,
            pools,
        }));
        tokio::select! {
            () = review::recover(&engine) => {}
            failure = engine.unusable() => return Err(failure),
        }
        let weak = engine.downgrade();
        tokio::spawn(async move {
            tokio::time::sleep(WATCH_AFTER).await;
            weak.upgrade().inspect(Engine::start_watchers);
        });
        Ok(engine)
    }

    /// A command whose id was already taken does nothing the second time.
    pub async fn execute(&self, id: CommandId, command: Command) -> Result<Reply, Failure> {
        Ok(match command {
            Command::Session(command) => Reply::Session(session::execute(self, Some(id), command).await?.into()),
            Command::Setup(command) => Reply::Setup(setup::execute(self, *command).await?.into()),
            Command::Agents(command) => Reply::Agents(studio::execute(self, *command).await?.into()),
            Command::Workflows(command) => Reply::Workflows(workflows::execute(self, id, *command).await?.into()),
            Command::Extensions(command) => Reply::Extensions(extensions::execute(self, *command).await?.into()),
            Command::Audit(command) => Reply::Audit(audit::execute(self, *command).await?.into()),
            Command::Servers(command) => Reply::Servers(servers::execute(self, *command).await?.into()),
            Command::History(command) => Reply::History(history::execute(self, *command).await?.into()),
            Command::Workers(command) => Reply::Workers(workers::execute(self, *command).await?.into()),
            Command::Review(command) => Reply::Review(review::execute(self, *command).await?.into()),
        })
    }

    /// For callers in this process, which never repeat a command.
    pub async fn session(&self, command: SessionCommand) -> Result<SessionReply, Failure> {
        session::execute(self, None, command).await
    }

    pub fn subscribe(&self) -> Subscription {
        self.feed.subscribe()
    }

    /// For clients that stay open: marks crashed sessions as interrupted and follows those that others drive.
    pub async fn watch(&self) {
        self.long_lived.store(true, Ordering::Relaxed);
        self.start_watchers();
        self.check_sessions_at_work().await;
        workers::rejoin(self).await;
        extensions::start(self).await;
    }

    fn start_watchers(&self) {
        self.listen_to_other_processes();
        self.watch_projects();
    }

    pub fn settings(&self) -> Arc<Settings> {
        self.settings.lock().clone()
    }

    /// `BANYAN_HOME`.
    pub fn home(&self) -> &Path {
        &self.folders.banyan
    }

    /// Resolves if the journal is damaged, or its disk was full from the start. All commands that write then wait.
    pub async fn unusable(&self) -> Failure {
        Failure::new(self.store.unusable().await)
    }

    pub fn is_working(&self) -> bool {
        self.drivers.all().iter().any(|session| session.read(|state| state.nodes().any(|node| node.live.is_some())))
    }

    /// The first step of [`Self::shutdown`]. After it, totals include the replies that were still arriving.
    pub async fn end_work(&self) {
        self.closing.cancel();
        self.tasks.close();
        let _ = tokio::time::timeout(SHUTDOWN_TIMEOUT, async {
            self.tasks.wait().await;
            self.store.flush().await;
        })
        .await;
    }

    /// Ends every run's task and process, and leaves the runs to be resumed.
    pub async fn shutdown(&self) {
        let sessions = self.drivers.all();
        self.closing.cancel();
        self.tasks.close();
        let wound_up = tokio::time::timeout(SHUTDOWN_TIMEOUT, async {
            self.tasks.wait().await;
            for session in sessions {
                session.change(|transaction| transaction.interrupt_all());
            }
            tokio::join!(self.end_opened_sessions(), self.servers.shutdown());
            self.store.flush().await;
        });
        tokio::select! {
            biased;
            _ = wound_up => {}
            // Runs that wait for the journal never end, but the processes of the others get their moment.
            _ = async { (self.unusable().await, tokio::time::sleep(UNUSABLE_SHUTDOWN_TIMEOUT).await) } => {}
        }
    }

    pub(crate) fn downgrade(&self) -> WeakEngine {
        WeakEngine(Arc::downgrade(&self.0))
    }

    /// False for `banyan run`, which ends with its lead.
    pub(crate) fn is_long_lived(&self) -> bool {
        self.long_lived.load(Ordering::Relaxed)
    }

    /// Puts saved settings into force.
    pub(crate) fn apply_settings(&self, settings: Settings) {
        self.providers.configure(&settings.models);
        self.pools.resize(&settings.limits);
        *self.settings.lock() = Arc::new(settings);
        self.reload_projects();
        self.feed.publish([Update::SetupChanged]);
    }
}
