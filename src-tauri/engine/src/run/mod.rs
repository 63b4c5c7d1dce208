//! The one loop that every agent runs in.

mod arguments;
mod briefing;
mod budget;
mod calls;
mod compaction;
mod gate;
mod ledger;
mod mail;
mod overflow;
mod progress;
mod reply;
pub(crate) mod report;
mod request;
mod role;
mod sending;
mod shell;
mod text_calls;
mod waiting;
mod working_set;

pub(crate) use arguments::command_line;
pub(crate) use briefing::Briefing;
pub(crate) use budget::spent_time;
pub(crate) use calls::{Group, not_run};
pub(crate) use gate::{Admitted, declined};
pub(crate) use ledger::{Ledger, reminder, rewound_ranges};
pub(crate) use request::NEEDS_CONSENT;
pub(crate) use role::{Casting, find_agent, is_read_only, lead_definition, resolve_model};
pub(crate) use shell::{BackgroundShell, shell_was_interrupted};

use crate::{
    project::Project,
    review::Workplace,
    session::{Ending, Session, State},
};
use banyan_model::Conversation;
use banyan_protocol::{Activity, EventBody, Failure, Level, Reason, ReasonCode, RunId, RunIdentity, RunKind, Status};
use futures_util::future::BoxFuture;
use parking_lot::{Mutex, MutexGuard};
use std::sync::{Arc, Weak};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

/// Why the loop ends before the agent has finished.
pub(crate) struct Halt(pub Reason);

impl Halt {
    fn new(code: ReasonCode, message: impl ToString) -> Self {
        Self(Reason { code, message: message.to_string() })
    }
}

impl From<Failure> for Halt {
    fn from(failure: Failure) -> Self {
        Self::new(ReasonCode::Internal, failure)
    }
}

pub(crate) fn stopped(code: ReasonCode) -> Reason {
    let message = match code {
        ReasonCode::StoppedByUser => "Stopped by the user.",
        ReasonCode::SessionEnded => "Stopped because the session ended.",
        ReasonCode::Blocked => "Stopped by a hook.",
        ReasonCode::MessageLimit => "Stopped, because agents were only answering each other.",
        ReasonCode::Budget => "Stopped, because the time budget is used up.",
        _ => "Stopped by its parent.",
    };
    Reason { code, message: message.into() }
}

/// A run at work. Its calls share it, so what they change is behind locks.
pub(crate) struct Runner {
    pub session: Arc<Session>,
    pub id: RunId,
    pub identity: RunIdentity,
    pub cancel: CancellationToken,
    pub workplace: Arc<Workplace>,
    signal: watch::Sender<()>,
    ledger: Mutex<Ledger>,
}

/// What the loop carries from one request to the next.
#[derive(Default)]
struct Thread {
    /// The history as the provider reads it. `None` until it is built for the ledger's epoch.
    conversation: Option<Conversation>,
    /// The project whose agents the run was last told about.
    listed: Weak<Project>,
    /// Requests in a row that brought no whole reply.
    setbacks: u32,
}

/// Works on a run from wherever its journal ends. Boxed, because a run launches others.
pub(crate) fn work(session: Arc<Session>, id: RunId) -> BoxFuture<'static, Ending> {
    Box::pin(async move {
        match Runner::open(session, id).await {
            Ok(runner) => runner.work().await,
            Err(failure) => Ending::failed(ReasonCode::Internal, failure),
        }
    })
}

impl Runner {
    async fn open(session: Arc<Session>, id: RunId) -> Result<Self, Failure> {
        let ledger = load_ledger(&session, &id).await?;
        Self::new(session, id, ledger)
    }

    pub fn new(session: Arc<Session>, id: RunId, ledger: Ledger) -> Result<Self, Failure> {
        let handles = session.live(&id, |live| (live.cancel.clone(), live.signal.clone()));
        let (cancel, signal) = handles.ok_or_else(|| Failure::new("Banyan is closing."))?;
        let ledger = Mutex::new(ledger);
        let workplace = Arc::new(Workplace::of(&session, &id)?);
        Ok(Self { identity: session.summary(&id).identity, session, id, cancel, workplace, signal, ledger })
    }

    async fn work(self) -> Ending {
        let mut thread = Thread::default();
        if self.session.live(&self.id, |live| live.only_compacts) == Some(true) {
            self.compact_on_request(&mut thread).await;
            return Ending::new(None, Default::default());
        }
        let is_elsewhere = self.read(|state| state.run(&self.id).worker.backend.is_some());
        let reason = if is_elsewhere {
            Box::pin(crate::workers::supervise(&self)).await
        } else {
            self.steps(&mut thread).await.err().map(|Halt(reason)| reason)
        };
        crate::extensions::end_turn(&self);
        if reason.is_some() && self.identity.parent.is_some() && !self.cancel.is_cancelled() && !is_elsewhere {
            // It cannot go on, whatever the hooks say.
            self.fire_stop_hooks(&mut { u32::MAX }).await;
        }
        let text = self.ledger().conclusion(self.identity.kind == RunKind::Lead, reason.is_none());
        let has_headings = self.identity.kind == RunKind::Fork || self.read(|state| state.run(&self.id).background);
        let postscript = Box::pin(self.postscript()).await;
        Ending { postscript, ..Ending::new(reason, report::parse(&text, has_headings)) }
    }

    /// Settles the run's workplace. Returns what Banyan adds to its report.
    async fn postscript(&self) -> Option<String> {
        let whereabouts = self.workplace.collect().await;
        let mut parts = Vec::new();
        if !matches!(self.identity.kind, RunKind::Lead | RunKind::Dream) {
            let evidence = crate::review::evidence_for_parent(self).await;
            parts =
                evidence.unwrap_or_else(|failure| vec![format!("Its commands and diff could not be read: {failure}")]);
        }
        parts.extend(whereabouts);
        (!parts.is_empty()).then(|| parts.join("\n\n"))
    }

    async fn steps(&self, thread: &mut Thread) -> Result<(), Halt> {
        self.fire_start_hooks().await;
        self.start_sandbox();
        let (mut continued_by_hooks, mut reminded_at) = (0, None);
        loop {
            self.run_open_calls().await;
            self.check_stop()?;
            self.compact_on_request(thread).await;
            if !self.ledger().needs_reply && self.read(|state| state.run(&self.id).mailbox.is_empty()) {
                if self.has_tasks_to_hear_from() {
                    self.wait_for_mail(&mut reminded_at).await;
                } else if !self.fire_stop_hooks(&mut continued_by_hooks).await {
                    return Ok(());
                }
                continue;
            }
            self.take_place().await?;
            self.check_turn_limit()?;
            self.check_progress()?;
            self.request(thread).await?;
        }
    }

    /// Only the lead's is started early. A subagent's would be made for many that never run a command.
    fn start_sandbox(&self) {
        let modes = self.modes();
        if self.identity.kind == RunKind::Lead
            && self.workplace.place.copy.is_none()
            && self.workplace.seals(&modes)
            && self.has_tool("Bash")
            && let Ok((project, policy)) = self.rules()
        {
            self.workplace.start_sandbox(policy, modes, crate::hooks::environment(&self.session, &project));
        }
    }

    pub fn read<T>(&self, read: impl FnOnce(&State) -> T) -> T {
        self.session.read(read)
    }

    /// The ledger, with every event so far folded in. Never call this inside a transaction, or twice in one statement.
    pub fn ledger(&self) -> MutexGuard<'_, Ledger> {
        let mut ledger = self.ledger.lock();
        let unfolded = self.session.live(&self.id, |live| std::mem::take(&mut live.unfolded));
        unfolded.into_iter().flatten().for_each(|event| ledger.apply(event));
        ledger
    }

    pub fn has_tool(&self, name: &str) -> bool {
        self.ledger().role.has_tool(name)
    }

    /// Waits until `ready` gives a value, asking again after each of the run's events.
    pub async fn until<T>(&self, ready: impl Fn() -> Option<T>) -> T {
        let mut signal = self.signal.subscribe();
        loop {
            if let Some(value) = ready() {
                return value;
            }
            let _ = signal.changed().await;
        }
    }

    pub async fn unless_stopped<T>(&self, work: impl Future<Output = T>) -> Result<T, Halt> {
        self.cancel.run_until_cancelled(work).await.ok_or_else(|| self.stop_reason())
    }

    fn check_stop(&self) -> Result<(), Halt> {
        if self.cancel.is_cancelled() { Err(self.stop_reason()) } else { Ok(()) }
    }

    fn stop_reason(&self) -> Halt {
        let by = self.session.live(&self.id, |live| live.stopped_by).flatten();
        match (by, self.read(|state| spent_time(state, &self.id))) {
            (Some(ReasonCode::Budget), Some(message)) => Halt::new(ReasonCode::Budget, message),
            _ => Halt(stopped(by.unwrap_or(ReasonCode::StoppedByParent))),
        }
    }

    fn check_turn_limit(&self) -> Result<(), Halt> {
        let ledger = self.ledger();
        let asked = self.session.engine.options.max_turns.filter(|_| self.identity.kind == RunKind::Lead);
        match asked.unwrap_or(ledger.role.max_turns) {
            limit if ledger.turns < limit => Ok(()),
            limit => Err(Halt::new(ReasonCode::TurnLimit, format!("It reached its limit of {limit} turns."))),
        }
    }

    /// Waits for the run's turn in its pools, and for its folder to be ready.
    pub async fn take_place(&self) -> Result<(), Halt> {
        let holds_place = |state: &State| {
            let node = state.node(&self.id);
            let tickets = node.live.as_ref().and_then(|live| live.tickets.as_ref());
            let served = tickets.is_some_and(|tickets| tickets.iter().all(|ticket| ticket.is_served()));
            served && node.summary.status == Status::InProgress
        };
        if !self.read(holds_place) {
            // Asked anew each time, since a move to the background changes which pools it needs.
            let served = || {
                self.session.change(|transaction| {
                    transaction.queue(&self.id);
                    let (served, run) = (transaction.is_served(&self.id), transaction.state.run(&self.id));
                    if served && run.status != Status::InProgress {
                        transaction
                            .record(&self.id, EventBody::StatusChanged { status: Status::InProgress, reason: None });
                    } else if !served && run.activity != Some(Activity::Queued) {
                        transaction.set_activity(&self.id, Activity::Queued);
                    }
                    served.then_some(())
                })
            };
            self.unless_stopped(self.until(served)).await?;
        }
        self.unless_stopped(self.workplace.prepare()).await??;
        // Write would otherwise make it anew, empty.
        match &self.workplace.place.root {
            root if root.is_dir() => Ok(()),
            root => Err(Failure::new(format!("The folder {} no longer exists.", root.display())).into()),
        }
    }

    pub async fn notice(&self, level: Level, text: impl ToString) {
        self.session.record(&self.id, EventBody::Notice { level, text: text.to_string() }).await;
    }
}

/// Replays the run's journal up to now. Later events arrive through `Live::unfolded`.
async fn load_ledger(session: &Arc<Session>, id: &RunId) -> Result<Ledger, Failure> {
    let (unfolded, end) = session.take_unfolded(id);
    let store = &session.engine.store;
    // Nothing is acted on before it is stored.
    store.flush().await;
    let is_whole = unfolded.first().is_some_and(|event| matches!(event.body, EventBody::Started { .. }));
    let events = if is_whole { unfolded } else { store.events_before(id, end, u32::MAX).await? };
    Ledger::replay(store, events).await
}
