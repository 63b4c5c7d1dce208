//! A session's tree of runs, and the one function that derives it from events.

use crate::pool::Ticket;
use banyan_protocol::{
    Activity, Answer, CallId, Content, Event, EventBody, FrozenContext, LiveText, Mail, Millis, Reason, ReasonCode,
    RunId, RunKind, RunSummary, Sender, SessionState, SessionSummary, Spend, Status, Stop, Stream, Suggestion,
    ToolDetail, review::ReviewEvent,
};
use std::{collections::HashMap, sync::Arc};
use tokio::{
    sync::{oneshot, watch},
    time::Instant,
};
use tokio_util::sync::CancellationToken;

pub(crate) struct State {
    pub summary: SessionSummary,
    /// The number of the last event.
    pub seq: u64,
    /// What the user allowed for this session.
    pub rules: Vec<String>,
    /// Messages between agents since the user last wrote, or any work got done.
    pub chatter: u32,
    /// The frozen context, then each reload of it.
    pub contexts: Vec<Arc<FrozenContext>>,
    /// When Banyan was last known to be running, or 0 before the first transaction.
    pub awake_at: Millis,
    nodes: Vec<Node>,
    index: HashMap<RunId, usize>,
}

pub(crate) struct Node {
    pub summary: RunSummary,
    pub children: Vec<RunId>,
    /// Set while a task in this process works on the run.
    pub live: Option<Live>,
    working: bool,
    /// Itself included.
    working_in_tree: u32,
}

pub(crate) struct Live {
    pub cancel: CancellationToken,
    pub stopped_by: Option<ReasonCode>,
    /// The task only compacts a finished run, and leaves its status alone.
    pub only_compacts: bool,
    /// Something asked for the run while this task was ending, so another follows it.
    pub relaunch: bool,
    /// The user asked for a compaction, with this focus.
    pub compact: Option<String>,
    /// Fires on each event of the run, and when a pool serves it.
    pub signal: watch::Sender<()>,
    /// Events that the task has not folded into its ledger yet.
    pub unfolded: Vec<Event>,
    /// Questions that no call of the model's waits for, such as one about a host.
    pub awaited_answers: HashMap<CallId, oneshot::Sender<Answer>>,
    /// `None` while it has given up its places.
    pub tickets: Option<Vec<Ticket>>,
    pub streams: Vec<LiveText>,
    pub last_sign: Instant,
    /// The models that it has left for a fallback.
    pub given_up: Vec<String>,
}

impl Live {
    pub fn new() -> Self {
        Self {
            cancel: CancellationToken::new(),
            stopped_by: None,
            only_compacts: false,
            relaunch: false,
            compact: None,
            signal: watch::Sender::new(()),
            unfolded: Vec::new(),
            awaited_answers: HashMap::new(),
            tickets: None,
            streams: Vec::new(),
            last_sign: Instant::now(),
            given_up: Vec::new(),
        }
    }

    pub fn take(&mut self, event: Event) {
        self.streams.retain(|live| match (&live.stream, &event.body) {
            (Stream::Output { call }, EventBody::ToolFinished { call: finished, .. }) => call != finished,
            (Stream::Output { .. }, _) => true,
            (_, body) => !matches!(
                body,
                EventBody::Replied { .. }
                    | EventBody::RetryScheduled { .. }
                    | EventBody::Charged { .. }
                    | EventBody::StatusChanged { .. }
            ),
        });
        if let EventBody::Answered { call, answer } = &event.body
            && let Some(waiter) = self.awaited_answers.remove(call)
        {
            let _ = waiter.send(answer.clone());
        }
        self.unfolded.push(event);
        self.signal.send_replace(());
    }
}

impl Node {
    pub fn is_interrupted(&self) -> bool {
        self.live.is_none() && !self.summary.status.is_finished()
    }

    /// Its parent's call is open and waits for it.
    pub fn is_awaited(&self) -> bool {
        self.summary.identity.parent.is_some() && !self.summary.background && !self.summary.status.is_finished()
    }
}

impl State {
    pub fn new(summary: SessionSummary, runs: Vec<RunSummary>) -> Self {
        let mut state = Self {
            summary,
            seq: 0,
            rules: Vec::new(),
            chatter: 0,
            contexts: Vec::new(),
            awake_at: 0,
            nodes: Vec::new(),
            index: HashMap::new(),
        };
        runs.into_iter().for_each(|run| state.insert(run));
        state
    }

    pub fn context(&self) -> Arc<FrozenContext> {
        self.contexts.last().cloned().unwrap_or_default()
    }

    pub fn reloaded_context(&self) -> Option<Arc<FrozenContext>> {
        self.contexts.get(1..)?.last().cloned()
    }

    /// In the order in which they started.
    pub fn nodes(&self) -> impl Iterator<Item = &Node> {
        self.nodes.iter()
    }

    pub fn ids_where(&self, wanted: impl Fn(&Node) -> bool) -> Vec<RunId> {
        self.nodes().filter(|node| wanted(node)).map(|node| node.summary.id.clone()).collect()
    }

    pub fn contains(&self, run: &RunId) -> bool {
        self.index.contains_key(run)
    }

    pub fn node(&self, run: &RunId) -> &Node {
        &self.nodes[self.index[run]]
    }

    pub fn node_mut(&mut self, run: &RunId) -> &mut Node {
        &mut self.nodes[self.index[run]]
    }

    pub fn run(&self, run: &RunId) -> &RunSummary {
        &self.node(run).summary
    }

    pub fn children(&self, run: &RunId) -> impl Iterator<Item = &Node> {
        self.node(run).children.iter().map(|child| self.node(child))
    }

    /// The run, its parent, and so on up to the lead.
    pub fn lineage(&self, run: &RunId) -> impl Iterator<Item = &RunSummary> {
        std::iter::successors(Some(self.run(run)), |run| run.identity.parent.as_ref().map(|parent| self.run(parent)))
    }

    pub fn overall(&self) -> SessionState {
        // A step waits for its workflow, which may be queued.
        if self.nodes().any(|node| node.is_interrupted() && !crate::workflows::is_step(self, &node.summary.id)) {
            SessionState::Interrupted
        } else if self.nodes().any(|node| !node.summary.requests.is_empty()) {
            SessionState::NeedsUser
        } else if self.nodes().any(|node| node.live.is_some()) {
            SessionState::Working
        } else {
            SessionState::Idle
        }
    }

    fn insert(&mut self, summary: RunSummary) {
        if let Some(parent) = &summary.identity.parent {
            self.node_mut(parent).children.push(summary.id.clone());
        }
        self.index.insert(summary.id.clone(), self.nodes.len());
        self.nodes.push(Node { summary, children: Vec::new(), live: None, working: false, working_in_tree: 0 });
    }

    /// Returns whether the summaries of the run's ancestors changed too.
    pub(super) fn apply(&mut self, event: &Event) -> bool {
        self.seq = event.seq;
        let id = &event.run;
        if let EventBody::Started { identity, model, effort, background, .. } = &event.body {
            let (model, effort, background) = (model.clone(), *effort, *background);
            self.insert(RunSummary { model, effort, background, ..RunSummary::new(event, identity.clone()) });
        }
        self.chatter = match &event.body {
            EventBody::MailPosted { mail: Mail { from: Sender::Agent { .. }, .. } } => self.chatter + 1,
            EventBody::MailPosted { mail: Mail { from: Sender::User, .. } } | EventBody::Team { .. } => 0,
            EventBody::Review { event } if !event.files_changed().is_empty() => 0,
            _ => self.chatter,
        };
        let run = &mut self.nodes[self.index[id]].summary;
        match &event.body {
            EventBody::StatusChanged { status, reason } => {
                // It is no news to the user that a task they stopped has ended.
                run.unread &= reason.as_ref().is_none_or(|reason| reason.code != ReasonCode::StoppedByUser);
                set_status(run, *status, reason.clone(), event.at);
            }
            EventBody::Reported { .. } => run.unread = run.background,
            EventBody::MovedToBackground => run.background = true,
            EventBody::Team { event } => run.team.apply(event),
            EventBody::Worker { event } => run.worker.apply(event),
            EventBody::Suggested { suggestion } => {
                (run.suggestion, run.unread) = (Some(*suggestion), *suggestion == Suggestion::Open);
            }
            EventBody::ResultRead => run.unread = false,
            EventBody::MailPosted { mail } => run.mailbox.push(mail.clone()),
            EventBody::MailEdited { id, text } => {
                for mail in run.mailbox.iter_mut().filter(|mail| mail.id == *id && mail.from == Sender::User) {
                    mail.content.retain(|part| matches!(part, Content::Image { .. }));
                    mail.content.push(Content::text(text));
                }
            }
            EventBody::MailWithdrawn { id } => run.mailbox.retain(|mail| mail.id != *id),
            EventBody::MailRead { mail, .. } => run.mailbox.retain(|unread| unread.id != mail.id),
            EventBody::Replied { turn, context_window, .. } => {
                run.tool_calls += turn.calls.len() as u32;
                if turn.stop != Stop::Interrupted {
                    run.context_tokens = turn.usage.total();
                }
                run.context_window = *context_window;
                return self.charge(id, Spend::of(turn.usage, turn.usd));
            }
            EventBody::Charged { spend } => return self.charge(id, *spend),
            EventBody::Repriced { usd } => return self.reprice(id, *usd),
            EventBody::Compacted { .. } => run.context_tokens = 0,
            EventBody::Asked { request } => run.requests.push(request.clone()),
            EventBody::Answered { call, .. } => run.requests.retain(|request| request.call != *call),
            EventBody::ToolFinished { call, output } => {
                run.requests.retain(|request| request.call != *call);
                match &output.detail {
                    Some(ToolDetail::Todos { todos }) => run.todos.clone_from(todos),
                    Some(detail) if !detail.diffs().is_empty() => {
                        let paths: Vec<_> = detail.diffs().iter().map(|diff| diff.path.clone()).collect();
                        return self.note_changed(id, &paths);
                    }
                    _ => {}
                }
            }
            EventBody::Review { event } => {
                if let ReviewEvent::TodosRestored { todos } = event {
                    run.todos.clone_from(todos);
                }
                run.review.apply(event);
                return self.note_changed(id, event.files_changed());
            }
            EventBody::ModelChanged { model, effort } => (run.model, run.effort) = (model.clone(), *effort),
            EventBody::BudgetSet { budget } => run.budget = *budget,
            EventBody::ContextFrozen { context } => self.contexts.push(Arc::new(context.clone())),
            EventBody::ModeChanged { mode } => self.summary.mode = *mode,
            EventBody::RulesAllowed { rules } => self.rules.extend(rules.iter().cloned()),
            EventBody::Renamed { title } => self.summary.title.clone_from(title),
            EventBody::Started { .. }
            | EventBody::Extension { .. }
            | EventBody::HookRan { .. }
            | EventBody::Scripted { .. }
            | EventBody::LoopStopped
            | EventBody::ToolsAdded { .. }
            | EventBody::Briefed { .. }
            | EventBody::RetryScheduled { .. }
            | EventBody::ThinkingDropped
            | EventBody::Rewound { .. }
            | EventBody::ToolStarted { .. }
            | EventBody::Notice { .. } => {}
        }
        false
    }

    fn up_from(&mut self, run: &RunId, mut change: impl FnMut(&mut Node) -> bool) {
        let mut next = Some(run.clone());
        while let Some(id) = next {
            let node = self.node_mut(&id);
            next = change(node).then(|| node.summary.identity.parent.clone()).flatten();
        }
    }

    fn charge(&mut self, run: &RunId, spend: Spend) -> bool {
        self.node_mut(run).summary.own += spend;
        self.up_from(run, |node| {
            node.summary.total += spend;
            true
        });
        true
    }

    fn reprice(&mut self, run: &RunId, usd: f64) -> bool {
        let own = &mut self.node_mut(run).summary.own;
        let added = usd - own.usd;
        (own.usd, own.unpriced) = (usd, false);
        for id in self.lineage(run).map(|run| run.id.clone()).collect::<Vec<_>>() {
            let is_unpriced_below = self.children(&id).any(|child| child.summary.total.unpriced);
            let summary = &mut self.node_mut(&id).summary;
            summary.total.usd += added;
            summary.total.unpriced = summary.own.unpriced || is_unpriced_below;
        }
        true
    }

    fn note_changed(&mut self, run: &RunId, files: &[String]) -> bool {
        self.up_from(run, |node| {
            let changed = &mut node.summary.files_changed;
            changed.extend_from_slice(files);
            changed.sort_unstable();
            changed.dedup();
            // What an isolated run changes has not reached its parent's tree.
            // What changes while a background shell runs may be anyone's work.
            !crate::review::is_isolated(&node.summary) && node.summary.identity.kind != RunKind::Shell
        });
        !files.is_empty()
    }

    /// Starts or stops the clocks that depend on the run. Returns whether those of its ancestors may have changed.
    pub(super) fn wind_clocks(&mut self, run: &RunId, now: Millis) -> bool {
        let node = self.node_mut(run);
        let in_progress = node.summary.status == Status::InProgress;
        node.summary.time.set_running(in_progress, now);
        let waits = matches!(
            node.summary.activity,
            Some(
                Activity::Queued
                    | Activity::WaitingForUser
                    | Activity::WaitingForTasks { .. }
                    | Activity::Offline { .. }
            )
        );
        // A server left running in the background must not use up a time budget.
        let working = in_progress && !waits && node.summary.identity.kind != RunKind::Shell;
        let changed = std::mem::replace(&mut node.working, working) != working;
        self.up_from(run, |node| {
            if changed {
                node.working_in_tree = if working { node.working_in_tree + 1 } else { node.working_in_tree - 1 };
            }
            node.summary.tree_time.set_running(node.working_in_tree > 0, now);
            changed
        });
        changed
    }
}

fn set_status(run: &mut RunSummary, status: Status, reason: Option<Reason>, at: Millis) {
    run.activity = (status == Status::Pending && reason.is_none()).then_some(Activity::Queued);
    run.finished_at = status.is_finished().then_some(at);
    run.silent = false;
    if status.is_finished() {
        run.requests.clear();
    }
    (run.status, run.reason) = (status, reason);
}
