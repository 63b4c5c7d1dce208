//! Records what one command or hook changes, as its writes are heard.

use crate::services::{ProjectSession, WeakSession};
use banyan_changes::{
    Author, Changed, Folder, OpenRecord, Recording, SETTLE_DELAY, SnapshotStore, SnapshotStores, Worktree,
};
use banyan_protocol::{
    EventBody, Failure, Level, RunId,
    review::{ReviewEvent, StepKind},
    texts,
};
use banyan_session::blocking;
use banyan_workspace::{
    log,
    writes::{Write, WriteGuard},
};
use parking_lot::{Condvar, Mutex};
use std::{
    sync::{
        Arc, Weak,
        atomic::{AtomicBool, Ordering},
    },
    thread,
    time::{Duration, Instant},
};
use tokio::runtime::Handle;

/// What lasts, like a server, gets a record for each spell of writing, which ends after this long a pause.
const PAUSE: Duration = Duration::from_secs(2);

pub struct Recorder {
    this: Weak<Self>,
    /// A daemon can keep the recorder for longer than the session lives.
    session: WeakSession,
    runtime: Handle,
    store: Arc<SnapshotStore>,
    folder: Folder,
    author: Author,
    command: String,
    is_background: bool,
    is_in_copy: bool,
    recording: Recording,
    /// Begun when the command could write unheard.
    scan: Mutex<Option<OpenRecord>>,
    /// A thread is reading what was written.
    is_settling: Mutex<bool>,
    /// Only what the command left running still writes, and anyone may have set that to work.
    has_ended: AtomicBool,
    /// None of its processes is left.
    is_silent: Mutex<bool>,
    silence: Condvar,
    gap: Mutex<Option<String>>,
}

impl Recorder {
    /// `command` is a hook's if it `is_hook`, and else that of one of the run's calls. It works in the user's tree
    /// unless it has a `copy`.
    pub async fn start(
        session: &ProjectSession,
        run: &RunId,
        command: &str,
        is_hook: bool,
        copy: Option<&Worktree>,
    ) -> Result<Arc<Self>, Failure> {
        let (store, folder) = (session.store().await?, session.folder());
        if let Ok(policy) = session.policy() {
            store.withhold(&folder, Arc::new(move |path| policy.unreadable(path)));
        }
        let author = Author { hook: is_hook.then(|| command.to_owned()), ..session.author(run) };
        let is_background = session.read(|state| state.run(run).policy().is_process);
        Ok(Arc::new_cyclic(|this| Self {
            this: this.clone(),
            session: session.downgrade(),
            runtime: Handle::current(),
            recording: copy.map_or_else(
                || Recording::new(folder.clone(), author.clone()),
                |copy| Recording::in_copy(copy, author.clone()),
            ),
            is_in_copy: copy.is_some(),
            store,
            folder,
            author,
            command: command.to_owned(),
            is_background,
            scan: Mutex::default(),
            is_settling: Mutex::default(),
            has_ended: AtomicBool::default(),
            is_silent: Mutex::default(),
            silence: Condvar::new(),
            gap: Mutex::default(),
        }))
    }

    /// Blocks. The error says why the write could not be undone.
    pub fn keep(&self, write: &Write) -> Result<(), String> {
        // A copy may be removed once its command has ended, and is scanned before that.
        if self.is_in_copy && self.has_ended.load(Ordering::SeqCst) {
            return Ok(());
        }
        let heard = self.recording.hear(&self.store, write);
        self.start_settling();
        match heard {
            Ok(is_kept) if is_kept || self.is_in_copy => Ok(()),
            Ok(_) => Err("it is unreadable or denied to Read".into()),
            Err(error) => Err(error.to_string()),
        }
    }

    fn start_settling(&self) {
        if self.recording.is_open()
            && !std::mem::replace(&mut *self.is_settling.lock(), true)
            && let Some(this) = self.this.upgrade()
        {
            thread::spawn(move || this.settle());
        }
    }

    /// Goes on until nothing is left to record.
    fn settle(&self) {
        let mut round = Instant::now();
        loop {
            thread::sleep(SETTLE_DELAY.saturating_sub(round.elapsed()));
            round = Instant::now();
            // A failure comes again when the record is closed, and is told then.
            let _ = self.recording.settle(&self.store);
            let has_ended = self.has_ended.load(Ordering::SeqCst);
            let is_over = has_ended && *self.is_silent.lock();
            if is_over || (self.is_background || has_ended) && self.recording.quiet_for() > PAUSE {
                self.announce_later(self.recording.finish(&self.store, has_ended));
            }
            let mut is_settling = self.is_settling.lock();
            *is_settling = self.recording.is_open();
            if !*is_settling {
                return;
            }
        }
    }

    /// Blocks, since the thread that hears the command may see its end a moment later than this one.
    fn has_daemons(&self) -> bool {
        self.silence.wait_while_for(&mut self.is_silent.lock(), |is_silent| !*is_silent, SETTLE_DELAY).timed_out()
    }

    /// Closes its records. Returns what the model should know about them.
    pub async fn end(self: &Arc<Self>) -> Option<String> {
        let this = self.clone();
        let finish = move || {
            let heard = match !this.is_in_copy && this.recording.is_open() && this.has_daemons() {
                true => this.recording.finish_before_daemons(&this.store),
                false => this.recording.finish(&this.store, false),
            };
            let mut scan = this.scan.lock();
            this.has_ended.store(true, Ordering::SeqCst);
            this.start_settling();
            [Some(heard), scan.take().map(|scan| scan.finish(&this.store, &this.folder))]
        };
        let outcomes = blocking(finish).await;
        let session = self.session.upgrade()?;
        let gaps: Vec<_> = outcomes.into_iter().flatten().filter_map(|it| self.announce(&session, it)).collect();
        session.services.tidy_if_grown(&self.store);
        gaps.into_iter().next().or_else(|| self.gap.lock().take())
    }

    fn announce(&self, session: &ProjectSession, outcome: banyan_changes::Result<Changed>) -> Option<String> {
        announce(session, &self.author.run, outcome.map_err(Failure::from))
    }

    fn announce_later(&self, outcome: banyan_changes::Result<Changed>) {
        let Some(this) = self.this.upgrade() else { return };
        self.runtime.spawn(async move {
            if let Some(gap) = this.session.upgrade().and_then(|session| this.announce(&session, outcome)) {
                this.gap.lock().get_or_insert(gap);
            }
        });
    }
}

/// For a command that the user or a rule has allowed. It goes ahead even where it cannot be undone, as it must to free
/// a full disk.
impl WriteGuard for Recorder {
    fn allows(&self, write: &Write) -> bool {
        if let Err(cause) = self.keep(write) {
            let name = write.path.strip_prefix(&self.folder.project).unwrap_or(&write.path).display();
            self.recording.note_gap(&self.store, format!("A command's change to {name} cannot be undone: {cause}."));
        }
        true
    }

    fn falls_silent(&self) {
        *self.is_silent.lock() = true;
        self.silence.notify_all();
    }

    fn loses_track(&self) {
        let mut scan = self.scan.lock();
        if scan.is_some() || self.has_ended.load(Ordering::SeqCst) {
            return;
        }
        // Records are undone in the order of their numbers.
        self.announce_later(self.recording.finish(&self.store, false));
        match banyan_changes::begin_command(&self.store, &self.folder, &self.author, &self.command, self.is_background)
        {
            Ok(step) => *scan = Some(step),
            Err(error) => {
                self.recording.note_gap(&self.store, format!("Not all that a command changed was recorded: {error}."))
            }
        }
    }
}

/// For a session that is taken over from a process that died while it worked. Whichever process closed its last steps,
/// the runs that were cut short have not heard of them.
pub async fn finish_abandoned_steps(session: &ProjectSession) {
    let cut_short = session.read(|state| state.ids_where(|node| !node.summary.status.is_finished()));
    if cut_short.is_empty() {
        return;
    }
    let this = session.clone();
    let finish = move |stores: &SnapshotStores| {
        let Some(store) = stores.find(&this.id)? else { return Ok(Vec::new()) };
        banyan_changes::finish_abandoned_steps(&store)?;
        banyan_changes::steps_of(&store, &this.folder(), &this.id, cut_short)
    };
    let steps = session.services.with_stores(finish).await;
    let steps = steps.inspect_err(|failure| log::alert(texts::step_not_recorded(failure)));
    for step in steps.into_iter().flatten().filter(|step| step.undone == 0 && step.kind == StepKind::Call) {
        let run = session.summary(&step.run);
        let is_news = match run.review.undone {
            Some(undo) => step.id.0 > undo.0,
            None => step.files.iter().any(|file| !run.files_changed.contains(file)),
        };
        if is_news {
            announce(session, &step.run, Ok(Changed { files: [step.files, step.old_names].concat(), gap: None }));
        }
    }
}

/// Tells the session what a step did. Returns what cannot be undone, if anything.
pub(crate) fn announce(session: &ProjectSession, run: &RunId, outcome: Result<Changed, Failure>) -> Option<String> {
    let unrecorded = |failure| Some(format!("What this call changed was not recorded. {failure}"));
    let Changed { files, gap } =
        outcome.unwrap_or_else(|failure| Changed { files: Vec::new(), gap: unrecorded(failure) });
    let changed = (!files.is_empty()).then_some(EventBody::Review { event: ReviewEvent::Changed { files } });
    let warning = gap.clone().map(|text| EventBody::notice(Level::Warning, text));
    for event in changed.into_iter().chain(warning) {
        session.change(|transaction| transaction.state().contains(run).then(|| transaction.record(run, event)));
    }
    gap
}
