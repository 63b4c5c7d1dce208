//! A session that this process drives. Its state changes only in a [`Transaction`].

mod clocks;
mod control;
mod drivers;
mod facts;
mod peers;
mod pricing;
mod queries;
mod retry;
mod start;
mod state;
mod supervisor;
mod transaction;

pub(crate) use drivers::Drivers;
pub use drivers::Lease;
pub(crate) use start::{Opening, default_model, freeze, git_status, title};
pub(crate) use state::{Live, State};
pub(crate) use supervisor::Ending;
pub(crate) use transaction::Transaction;

use crate::{Engine, pool, project::Project};
use banyan_permissions::Policy;
use banyan_protocol::{
    CommandId, Event, Failure, LiveText, RunId, RunKind, RunSummary, SessionCommand, SessionId, SessionReply, Stream,
    Update,
};
use banyan_store::DriverLock;
use parking_lot::Mutex;
use std::{
    path::PathBuf,
    sync::{
        Arc, Weak,
        atomic::{AtomicU64, Ordering},
    },
};
use tokio::sync::watch;

/// How much of a command's live output is kept for a client that looks in late.
const LIVE_OUTPUT_BYTES: usize = 64_000;

static PIECES: AtomicU64 = AtomicU64::new(1);

/// Lives, and holds the driver's lock, for as long as a run or a command uses it.
pub(crate) struct Session {
    pub engine: Engine,
    pub id: SessionId,
    pub root: PathBuf,
    /// Fires when any of its runs starts or ends.
    pub statuses: watch::Sender<()>,
    state: Mutex<State>,
    policy: Mutex<Option<CachedPolicy>>,
    /// Commands are taken one at a time.
    commanding: tokio::sync::Mutex<()>,
    _lock: DriverLock,
}

struct CachedPolicy {
    project: Weak<Project>,
    session_rules: usize,
    policy: Arc<Policy>,
}

impl Session {
    pub fn new(engine: &Engine, state: State, lock: DriverLock) -> Arc<Self> {
        let session = Arc::new(Self {
            engine: engine.clone(),
            id: state.summary.id.clone(),
            root: PathBuf::from(&state.summary.project),
            statuses: watch::Sender::new(()),
            state: Mutex::new(state),
            policy: Mutex::default(),
            commanding: tokio::sync::Mutex::default(),
            _lock: lock,
        });
        engine.drivers.register(&session);
        session
    }

    /// The state can be a moment ahead of the journal. Commit or flush before acting on what it says.
    pub fn read<T>(&self, read: impl FnOnce(&State) -> T) -> T {
        read(&self.state.lock())
    }

    pub fn summary(&self, run: &RunId) -> RunSummary {
        self.read(|state| state.run(run).clone())
    }

    /// For the parts of a working run that are not journalled.
    pub fn live<T>(&self, run: &RunId, change: impl FnOnce(&mut Live) -> T) -> Option<T> {
        self.state.lock().node_mut(run).live.as_mut().map(change)
    }

    /// The events that the run's task has not seen, and the number that the next event will have.
    pub fn take_unfolded(&self, run: &RunId) -> (Vec<Event>, u64) {
        let mut state = self.state.lock();
        let unfolded = state.node_mut(run).live.as_mut().map(|live| std::mem::take(&mut live.unfolded));
        (unfolded.unwrap_or_default(), state.seq + 1)
    }

    pub fn project(&self) -> Result<Arc<Project>, Failure> {
        self.engine.project(&self.root)
    }

    /// The rules in force now: the project's, and what the user allowed for this session.
    pub fn policy(&self) -> Result<Arc<Policy>, Failure> {
        let project = self.project()?;
        let rules = self.read(|state| state.rules.clone());
        let mut cached = self.policy.lock();
        if let Some(cached) = &*cached
            && cached.project.as_ptr() == Arc::as_ptr(&project)
            && cached.session_rules == rules.len()
        {
            return Ok(cached.policy.clone());
        }
        let policy = Arc::new(project.policy.allowing(&rules)?);
        let project = Arc::downgrade(&project);
        *cached = Some(CachedPolicy { project, session_rules: rules.len(), policy: policy.clone() });
        Ok(policy)
    }

    /// Where whole outputs are kept.
    pub fn outputs(&self) -> PathBuf {
        outputs_folder(&self.engine, &self.id)
    }

    /// Where the run's sandbox keeps what it writes outside the project.
    pub fn scratch(&self, run: &RunId) -> PathBuf {
        self.engine.scratch_folder().join(self.id.as_str()).join(run.as_str())
    }

    pub fn shell_log(&self, shell: &RunId) -> PathBuf {
        self.outputs().join(format!("{shell}.log"))
    }

    /// Shows text that is still arriving. This is the one thing that skips the journal.
    pub fn stream(self: &Arc<Self>, run: &RunId, stream: Stream, text: &str) {
        self.sign_of_life(run);
        self.live(run, |live| {
            let piece = PIECES.fetch_add(1, Ordering::Relaxed);
            let delta = LiveText { stream, piece, text: text.to_owned() };
            match live.streams.iter_mut().find(|so_far| so_far.stream == delta.stream) {
                Some(so_far) => {
                    so_far.piece = piece;
                    so_far.text += text;
                    if matches!(so_far.stream, Stream::Output { .. }) && so_far.text.len() > 2 * LIVE_OUTPUT_BYTES {
                        so_far.text.drain(..so_far.text.ceil_char_boundary(so_far.text.len() - LIVE_OUTPUT_BYTES));
                    }
                }
                None => live.streams.push(delta.clone()),
            }
            self.engine.feed.publish([Update::Delta { run: run.clone(), delta }]);
        });
    }

    pub fn sign_of_life(self: &Arc<Self>, run: &RunId) {
        self.live(run, |live| live.last_sign = tokio::time::Instant::now());
        if self.read(|state| state.run(run).silent) {
            self.change(|transaction| transaction.show(run, |summary| summary.silent = false));
        }
    }

    /// The pools that a run needs a place in. The lead needs none, and a dream must not hold up real work.
    fn pools_of(&self, run: &RunSummary, is_step: bool) -> Vec<pool::Kind> {
        if matches!(run.identity.kind, RunKind::Lead | RunKind::Dream) {
            return Vec::new();
        }
        if run.identity.kind == RunKind::Workflow {
            return vec![pool::Kind::Workflows];
        }
        if run.background {
            return vec![pool::Kind::Background];
        }
        let writes_in_place = !run.identity.read_only && !crate::review::is_isolated(run);
        let writer = writes_in_place.then(|| pool::Kind::writer(&self.root));
        let own = if is_step { pool::Kind::Steps } else { pool::Kind::Foreground(self.id.clone()) };
        [own].into_iter().chain(writer).collect()
    }
}

fn outputs_folder(engine: &Engine, session: &SessionId) -> PathBuf {
    engine.home().join("outputs").join(session.as_str())
}

pub(crate) async fn execute(
    engine: &Engine,
    id: Option<CommandId>,
    command: SessionCommand,
) -> Result<SessionReply, Failure> {
    use {SessionCommand as Command, SessionReply as Reply};
    let (session, reply) = match &command {
        Command::List { project } => return queries::list(engine, project).await.map(Reply::List),
        Command::Open { session } => return queries::open(engine, session).await.map(Reply::Open),
        Command::Transcript { run, before, limit } => {
            return queries::transcript(engine, run, *before, *limit).await.map(Reply::Transcript);
        }
        Command::Event { session, seq } => return queries::event(engine, session, *seq).await.map(Reply::Event),
        Command::Context { run } => return queries::context(engine, run).await.map(Reply::Context),
        Command::CachedTokens { run } => return queries::cached_tokens(engine, run).await.map(Reply::CachedTokens),
        Command::Report { run } => return engine.report(run).await.map(Reply::Report),
        Command::Attention {} => return queries::attention(engine).await.map(Reply::Attention),
        Command::Delete { session } => return engine.delete_session(session).await.map(Reply::Delete),
        Command::AcceptSuggestion { run } => return engine.accept_dream(run).await.map(Reply::AcceptSuggestion),
        Command::Start { project, content, options } => {
            let opening = Opening { content: content.clone(), options: options.clone(), ..Opening::default() };
            return engine.start_session(id, project, opening).await.map(Reply::Start);
        }

        Command::Rename { session, .. } => (session.clone(), Reply::Rename(())),
        Command::StopEverything { session } => (session.clone(), Reply::StopEverything(())),
        Command::ReloadContext { session } => (session.clone(), Reply::ReloadContext(())),
        Command::Resume { session } => (session.clone(), Reply::Resume(())),
        Command::RunWorkflow { session, .. } => (session.clone(), Reply::RunWorkflow(())),
        Command::SetMode { session, .. } => (session.clone(), Reply::SetMode(())),
        Command::Send { run, .. } => (engine.session_of(run).await?, Reply::Send(())),
        Command::EditMail { run, .. } => (engine.session_of(run).await?, Reply::EditMail(())),
        Command::WithdrawMail { run, .. } => (engine.session_of(run).await?, Reply::WithdrawMail(())),
        Command::Answer { run, .. } => (engine.session_of(run).await?, Reply::Answer(())),
        Command::Stop { run } => (engine.session_of(run).await?, Reply::Stop(())),
        Command::Retry { run } => (engine.session_of(run).await?, Reply::Retry(())),
        Command::MoveToBackground { run } => (engine.session_of(run).await?, Reply::MoveToBackground(())),
        Command::Compact { run, .. } => (engine.session_of(run).await?, Reply::Compact(())),
        Command::DismissSuggestion { run } => (engine.session_of(run).await?, Reply::DismissSuggestion(())),
        Command::MarkRead { run } => (engine.session_of(run).await?, Reply::MarkRead(())),
        Command::SetModel { run, .. } => (engine.session_of(run).await?, Reply::SetModel(())),
        Command::SetBudget { run, .. } => (engine.session_of(run).await?, Reply::SetBudget(())),
    };
    match engine.drive(&session).await? {
        Some(session) => session.take_command(id, command).await?,
        None => engine.hand_to_driver(&session, id.unwrap_or_else(CommandId::random), command).await?,
    }
    Ok(reply)
}
