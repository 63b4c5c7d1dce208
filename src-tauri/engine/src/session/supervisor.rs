//! Starts, stops and concludes runs. Who waits for whom is read from the tree, never held in a future.

use super::{Live, Transaction, clocks};
use crate::{
    run::{self, report},
    workflows,
};
use banyan_protocol::{
    Activity, Content, EventBody, Mail, MailId, Outcome, Reason, ReasonCode, Report, RunId, RunKind, RunSummary,
    Sender, Status, ToolDetail, ToolOutput,
};
use futures_util::FutureExt;
use std::panic::AssertUnwindSafe;

/// How a run's task ended.
pub(crate) struct Ending {
    pub status: Status,
    pub reason: Option<Reason>,
    pub report: Report,
    /// Said to the parent after the report.
    pub postscript: Option<String>,
}

impl Ending {
    pub fn new(reason: Option<Reason>, report: Report) -> Self {
        let status = match reason.as_ref().map(|reason| reason.code) {
            None => Status::Completed,
            Some(ReasonCode::StoppedByUser | ReasonCode::StoppedByParent | ReasonCode::SessionEnded) => {
                Status::Cancelled
            }
            Some(_) => Status::Failed,
        };
        Self { status, reason, report, postscript: None }
    }

    pub fn failed(code: ReasonCode, message: impl ToString) -> Self {
        Self::new(Some(Reason { code, message: message.to_string() }), Report::default())
    }
}

impl Transaction<'_> {
    /// Gives an agent a task, unless it has one. It goes on from wherever its journal ends.
    pub fn launch(&mut self, id: &RunId) {
        let node = self.state.node_mut(id);
        if let Some(live) = &mut node.live {
            live.relaunch |= live.only_compacts || live.stopped_by.is_some();
            return;
        }
        if node.summary.identity.kind == RunKind::Shell {
            return self.conclude(id, run::shell_was_interrupted(self.session, id));
        }
        let work = if node.summary.identity.kind == RunKind::Workflow { workflows::work } else { run::work };
        let is_lead = node.summary.identity.parent.is_none();
        // The call that waited for it has its result, so the next one arrives by mail.
        if !is_lead && node.summary.status.is_finished() && !node.summary.background {
            self.record(id, EventBody::MovedToBackground);
        }
        self.spawn(id, work(self.session.clone(), id.clone()));
        self.queue(id);
        let status = if self.is_served(id) { Status::InProgress } else { Status::Pending };
        self.record(id, EventBody::StatusChanged { status, reason: None });
    }

    /// Runs `work` as the run's task. Unless the engine closes first, the run is concluded however that ends.
    pub fn spawn(&mut self, id: &RunId, work: impl Future<Output = Ending> + Send + 'static) {
        self.state.node_mut(id).live = Some(Live::new());
        let (session, id) = (self.session.clone(), id.clone());
        let work = Box::pin(work);
        self.session.engine.tasks.spawn(async move {
            let ending = tokio::select! {
                biased;
                () = session.engine.closing.cancelled() => return,
                ending = AssertUnwindSafe(work).catch_unwind() => ending,
                never = clocks::watch(&session, &id) => match never {},
            };
            let ending =
                ending.unwrap_or_else(|_| Ending::failed(ReasonCode::Internal, "Banyan hit a bug in this run."));
            session.change(|transaction| transaction.retire(&id, ending));
        });
    }

    /// Asks for the places that the run needs, unless it has already.
    pub fn queue(&mut self, id: &RunId) {
        let is_step = workflows::is_step(self.state, id);
        let node = self.state.node_mut(id);
        if let Some(live) = node.live.as_mut().filter(|live| live.tickets.is_none()) {
            let join = |kind| self.session.engine.pools.join(kind, &live.signal);
            live.tickets = Some(self.session.pools_of(&node.summary, is_step).into_iter().map(join).collect());
        }
    }

    pub fn is_served(&self, id: &RunId) -> bool {
        self.state.node(id).live.iter().flat_map(|live| &live.tickets).flatten().all(|ticket| ticket.is_served())
    }

    /// Gives up the run's places, so that what it waits for can have them.
    pub fn yield_places(&mut self, id: &RunId) {
        if let Some(live) = &mut self.state.node_mut(id).live {
            live.tickets = None;
        }
    }

    pub fn post(&mut self, to: &RunId, from: Sender, content: Vec<Content>) {
        let node = self.state.node(to);
        let wakes = match from {
            // A run that was stopped, failed or was interrupted keeps results unread until someone resumes it.
            Sender::Result { ref run, .. } => {
                let session_ended =
                    matches!(&self.state.run(run).reason, Some(why) if why.code == ReasonCode::SessionEnded);
                node.summary.status == Status::Completed && !session_ended && !workflows::is_unasked(self.state, run)
            }
            // Only an ancestor's message resumes such a run.
            Sender::Agent { ref run, .. } => {
                node.summary.status == Status::Completed || self.state.lineage(to).any(|ancestor| ancestor.id == *run)
            }
            Sender::User | Sender::Task => true,
        };
        self.record(to, EventBody::MailPosted { mail: Mail { id: MailId::random(), from, content } });
        if wakes {
            self.launch(to);
        }
    }

    /// Stops a run and those that it waits for. Each reports what it has.
    pub fn stop(&mut self, id: &RunId, by: ReasonCode) {
        let node = self.state.node(id);
        if node.is_interrupted() && node.summary.identity.kind == RunKind::Shell {
            let unknown = run::shell_was_interrupted(self.session, id).reason;
            let reason = unknown.map(|reason| Reason { code: by, ..reason });
            self.conclude(id, Ending::new(reason, Report::default()));
        } else if node.is_interrupted() {
            self.launch(id);
        }
        if let Some(live) = &mut self.state.node_mut(id).live {
            live.stopped_by.get_or_insert(by);
            live.relaunch = false;
            live.cancel.cancel();
        }
        let awaited = self.state.children(id).filter(|child| child.is_awaited());
        for child in awaited.map(|child| child.summary.id.clone()).collect::<Vec<_>>() {
            self.stop(&child, ReasonCode::StoppedByParent);
        }
    }

    pub fn resume_all(&mut self) {
        // A workflow resumes those of its steps that its script still asks for.
        let ids =
            self.state.ids_where(|node| node.is_interrupted() && !workflows::is_step(self.state, &node.summary.id));
        ids.iter().for_each(|id| self.launch(id));
    }

    /// For when no task is left: after a crash, or on quitting.
    pub fn interrupt_all(&mut self) {
        for id in self.state.ids_where(|_| true) {
            crate::sandbox::withdraw_host_questions(self, &id);
            let node = self.state.node_mut(&id);
            node.live = None;
            if !node.summary.status.is_finished() && node.summary.reason.is_none() {
                let reason = Reason { code: ReasonCode::Interrupted, message: "Banyan ended while it worked.".into() };
                self.record(&id, EventBody::StatusChanged { status: Status::Pending, reason: Some(reason) });
            }
        }
    }

    /// Answers the call that waits for the run, and lets the run go on as a background task.
    pub fn move_to_background(&mut self, id: &RunId) {
        let run = self.state.run(id);
        let (Some(parent), Some(call)) = (run.identity.parent.clone(), run.identity.call.clone()) else { return };
        self.record(id, EventBody::MovedToBackground);
        let text = format!(
            "The user moved this agent to the background as task {id}. Its result will reach you as a message."
        );
        self.finish_call(&parent, &call, ToolOutput::done(text).with(ToolDetail::Task { run: id.clone() }));
        self.yield_places(id);
        self.show_wait(&parent);
    }

    /// Shows which children a run is waiting for, if any.
    pub fn show_wait(&mut self, id: &RunId) {
        let mut waited: Vec<_> = self.state.children(id).filter(|child| child.is_awaited()).collect();
        if waited.is_empty() && matches!(self.state.run(id).activity, Some(Activity::WaitingForTasks { .. })) {
            waited = self.state.children(id).filter(|child| !child.summary.status.is_finished()).collect();
        }
        if let Some(first) = waited.first().filter(|_| self.state.node(id).live.is_some()) {
            let (agent, count) = (first.summary.identity.agent.clone(), waited.len() as u32);
            self.set_activity(id, Activity::WaitingForTasks { agent, count });
        }
    }

    fn retire(&mut self, id: &RunId, mut ending: Ending) {
        let Some(live) = self.state.node_mut(id).live.take() else { return };
        if live.only_compacts {
            self.show(id, |summary| summary.activity = None);
            self.session.statuses.send_replace(());
        } else {
            if ending.status == Status::Completed {
                if let Some(by) = live.stopped_by.filter(|_| self.state.run(id).identity.kind != RunKind::Shell) {
                    // The stop came as it finished. It must still keep results from waking it.
                    (ending.status, ending.reason) = (Status::Cancelled, Some(run::stopped(by)));
                } else if !self.state.run(id).mailbox.is_empty() {
                    // Mail came after the loop's last look. A run finishes only with an empty mailbox.
                    return self.spawn(id, run::work(self.session.clone(), id.clone()));
                }
            }
            self.conclude(id, ending);
        }
        if live.relaunch {
            self.launch(id);
        }
    }

    /// Finishes a run and hands its result to its parent, in this one transaction.
    fn conclude(&mut self, id: &RunId, ending: Ending) {
        let Ending { status, reason, mut report, postscript } = ending;
        let node = self.state.node(id);
        let awaited = node.is_awaited();
        report.files_changed.clone_from(&node.summary.files_changed);
        let identity = node.summary.identity.clone();
        self.record(id, EventBody::Reported { report: report.clone() });
        self.record(id, EventBody::StatusChanged { status, reason });
        self.session.statuses.send_replace(());

        let Some(parent) = identity.parent else {
            return if status == Status::Completed {
                self.dream(id)
            };
        };
        if identity.kind == RunKind::Dream {
            return self.offer_dream(id, &report);
        }
        if crate::audit::is_rerun(self.state.run(id)) {
            return;
        }
        let mut text = report::for_parent(self.state.run(id), &report, postscript.as_deref());
        for task in self.state.children(id).map(|child| &child.summary).filter(|task| !task.status.is_finished()) {
            text +=
                &format!("\nIts task {} still runs, and will report to you: {}", task.id, task.identity.description);
        }
        if let Some(call) = identity.call.filter(|_| awaited) {
            let outcome = match status {
                Status::Completed => Outcome::Done,
                Status::Cancelled => Outcome::Cancelled,
                _ => Outcome::Failed,
            };
            let output = ToolOutput::new(outcome, text).with(ToolDetail::Report { run: id.clone(), report });
            self.finish_call(&parent, &call, output);
        } else {
            let (agent, description) = (identity.name.unwrap_or(identity.agent), identity.description);
            let from = Sender::Result { run: id.clone(), agent, description, status, report };
            // A workflow reads no mail, and a subagent that was stopped or failed may never be resumed.
            let reads = |run: &&RunSummary| {
                run.identity.kind.is_agent() && !matches!(run.status, Status::Cancelled | Status::Failed)
            };
            let reader =
                self.state.lineage(&parent).find(reads).map_or(&self.state.summary.lead, |run| &run.id).clone();
            self.post(&reader, from, vec![Content::text(text)]);
        }
        self.show_wait(&parent);
    }
}
