//! Where runs work, and what becomes of their changes.

use crate::{
    Engine,
    actions::SessionAction,
    run::Runner,
    session::{Session, State},
};
use banyan_catalog::Isolation;
use banyan_permissions::Policy;
use banyan_protocol::{
    Access, Failure, RunId, RunSummary, ToolOutput,
    review::{ReviewCommand, ReviewEvent, ReviewReply},
};
use banyan_tools::Place;
use banyan_workspace::Sandbox;
use schemars::JsonSchema;
use serde_json::Value;
use std::{path::Path, sync::Arc};

/// What decides where a new run works.
#[derive(Default)]
pub(crate) struct Placement {
    pub isolation: Option<Isolation>,
    pub from_task: Option<RunId>,
    pub background: bool,
    pub read_only: bool,
    pub throwaway: bool,
}

/// How one call is confined.
#[derive(Default)]
pub(crate) struct Confinement {
    pub sandbox: Option<Sandbox>,
    /// It cannot reach beyond the run's copy, so it may run unasked.
    pub sealed: bool,
    /// A promise cannot be kept for this call, so the user is asked in every mode, with this reason.
    pub unprotected: Option<String>,
}

/// The event to record with a new run's start. This runs inside that transaction; an error refuses the dispatch.
pub(crate) fn plan(_state: &State, _parent: Option<&RunId>, placement: &Placement) -> Result<Option<ReviewEvent>, String> {
    if placement.isolation == Some(Isolation::Worktree) || placement.from_task.is_some() || placement.throwaway {
        return Err("Isolated copies are not available.".into());
    }
    Ok(None)
}

pub(crate) fn is_isolated(run: &RunSummary) -> bool {
    run.review.isolation.is_some()
}

/// Called before a session is deleted; an error prevents that.
pub(crate) async fn forget_session(_session: &Arc<Session>) -> Result<(), Failure> {
    Ok(())
}

pub(crate) struct Workplace {
    pub place: Arc<Place>,
}

impl Workplace {
    /// Where the run works, without touching the disk.
    pub fn of(session: &Arc<Session>, _run: &RunId) -> Result<Self, Failure> {
        Ok(Self { place: Arc::new(Place { root: session.root.clone(), main_checkout: None }) })
    }

    /// Called before every request and tool call, and dropped if the run is stopped meanwhile.
    pub async fn prepare(&self) -> Result<(), Failure> {
        Ok(())
    }

    /// What the model is told about its folder.
    pub fn note(&self) -> Option<String> {
        None
    }

    pub fn is_unreadable(&self, policy: &Policy, path: &Path) -> bool {
        policy.unreadable(path)
    }

    /// Called for every call, before its verdict.
    pub async fn confine(&self, _access: &Access, _input: &Value, _policy: Arc<Policy>) -> Result<Confinement, ToolOutput> {
        Ok(Confinement::default())
    }

    /// Wraps every call that can change something. `run` is this run, or a background shell that it started.
    pub async fn track(&self, _run: &RunId, _access: &Access, call: impl Future<Output = ToolOutput>) -> ToolOutput {
        call.await
    }

    /// Called before the run reports, however it ended. Returns a line for its parent.
    pub async fn collect(&self) -> Option<String> {
        None
    }
}

/// Bring a finished task's changes into the working tree.
#[derive(JsonSchema)]
pub(crate) struct TaskApply {
    task_id: String,
}

pub(crate) fn prepare_apply(_runner: &Runner, _input: &Value) -> Result<Box<dyn SessionAction>, String> {
    Err("No task has changes that await review.".into())
}

pub(crate) async fn execute(_engine: &Engine, _command: ReviewCommand) -> Result<ReviewReply, Failure> {
    Err(Failure::new("Review is not available."))
}
