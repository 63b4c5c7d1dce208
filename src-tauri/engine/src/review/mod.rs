//! Where runs work, and what becomes of their changes. `docs/review.md` describes the behaviour.

mod apply;
mod changes;
mod confine;
mod copy;
mod decide;
mod evidence;
mod intent;
mod rebuild;
mod recorder;
mod rewind;
mod storage;
mod undo;
mod workplace;

pub(crate) use apply::{TaskApply, prepare_apply};
pub(crate) use confine::Confinement;
pub(crate) use evidence::{compare, for_parent as evidence_for_parent, name_files};
pub(crate) use recorder::{Recorder, finish_abandoned_steps};
pub(crate) use storage::{Shared, forget_session, recover};
pub(crate) use workplace::{Workplace, read_only_note};

use crate::{Engine, blocking, session::State};
use banyan_catalog::Isolation as Asked;
use banyan_changes::{Author, Folder, Outcome, Store};
use banyan_protocol::{
    Failure, RunId, RunSummary, SessionId,
    review::{Isolation, ReviewCommand, ReviewEvent, ReviewReply},
};
use std::path::Path;

/// What decides where a new run works.
#[derive(Default)]
pub(crate) struct Placement {
    pub isolation: Option<Asked>,
    pub from_task: Option<RunId>,
    pub rerun_of: Option<RunId>,
    pub background: bool,
    pub read_only: bool,
    pub throwaway: bool,
}

/// The event to record with a new run's start. This runs inside that transaction; an error refuses the dispatch.
pub(crate) fn plan(
    state: &State,
    parent: Option<&RunId>,
    placement: &Placement,
) -> Result<Option<ReviewEvent>, String> {
    let owner = |run: &RunId| state.lineage(run).find(|run| is_isolated(run));
    let (around, followed) = (parent.and_then(owner), placement.from_task.as_ref().and_then(owner));
    let in_repository = || banyan_workspace::git::root(Path::new(&state.summary.project)).is_some();
    let isolated = match (placement.isolation, followed) {
        (Some(Asked::None), Some(task)) => {
            return Err(format!("The changes of task {} exist only in a copy, so isolation cannot be none.", task.id));
        }
        (Some(Asked::Worktree), _) | (_, Some(_)) => true,
        (Some(Asked::None), None) => false,
        // Inside a copy, everything is reviewed together anyway.
        (None, None) => placement.background && !placement.read_only && around.is_none() && in_repository(),
    };
    let in_throwaway = around.is_some_and(is_throwaway);
    let isolation = Isolation {
        from_task: followed.or(around).filter(|_| placement.rerun_of.is_none()).map(|task| task.id.clone()),
        rerun_of: placement.rerun_of.clone(),
        throwaway: placement.throwaway || placement.read_only || in_throwaway,
    };
    Ok((isolated || placement.throwaway).then_some(ReviewEvent::Isolated { isolation }))
}

pub(crate) fn is_isolated(run: &RunSummary) -> bool {
    run.review.isolation.is_some()
}

fn is_throwaway(run: &RunSummary) -> bool {
    run.review.isolation.as_ref().is_some_and(|isolation| isolation.throwaway)
}

/// A run as commands see it. Reading it does not need the session's driver.
#[derive(Clone)]
struct Task {
    run: RunSummary,
    /// The run first, then its descendants.
    subtree: Vec<RunSummary>,
    main: Folder,
    /// Where its changes take effect: the main checkout, the copy of an ancestor, or a throwaway one.
    target: Folder,
}

impl Task {
    async fn load(engine: &Engine, id: &RunId) -> Result<Self, Failure> {
        let run = engine.run_summary(id).await?;
        engine.store.flush().await;
        let (runs, session) = (engine.store.runs(&run.session).await?, engine.stored_session(&run.session).await?);
        let mut subtree = vec![run.clone()];
        for other in &runs {
            if subtree.iter().any(|known| other.identity.parent.as_ref() == Some(&known.id)) {
                subtree.push(other.clone());
            }
        }
        let parent = |child: &&RunSummary| runs.iter().find(|run| child.identity.parent.as_ref() == Some(&run.id));
        let owner = std::iter::successors(Some(&run), parent).find(|run| is_isolated(run));
        let main = engine.stores().folder(&session.id, Path::new(&session.project));
        let in_copy = owner
            .filter(|owner| owner.id != run.id || is_throwaway(owner))
            .map(|owner| engine.copy_folder(&main, &owner.id));
        Ok(Self { target: in_copy.unwrap_or_else(|| main.clone()), run, subtree, main })
    }

    fn ids(&self, subtree: bool) -> Vec<RunId> {
        self.subtree.iter().take(if subtree { usize::MAX } else { 1 }).map(|run| run.id.clone()).collect()
    }

    fn session(&self) -> &SessionId {
        &self.run.session
    }

    async fn with_store<T: Send + 'static>(
        &self,
        engine: &Engine,
        work: impl FnOnce(&Store, &Self) -> banyan_changes::Result<T> + Send + 'static,
    ) -> Result<T, Failure> {
        let task = self.clone();
        engine.changes(self.session(), move |store| work(store, &task)).await
    }

    async fn outcome(&self, engine: &Engine, subtree: bool) -> Result<Outcome, Failure> {
        self.with_store(engine, move |store, task| store.changes_of(&task.target, task.session(), task.ids(subtree)))
            .await
    }
}

pub(crate) fn author(state: &State, run: &RunId) -> Author {
    Author { session: state.summary.id.clone(), run: run.clone(), seq: state.seq }
}

pub(crate) async fn execute(engine: &Engine, command: ReviewCommand) -> Result<ReviewReply, Failure> {
    use {ReviewCommand as Command, ReviewReply as Reply};
    let project = |path: &str| crate::project::folder(Path::new(path));
    Ok(match command {
        Command::Result { run } => Reply::Result(evidence::result(engine, &run).await?),
        Command::Patch { run } => Reply::Patch(evidence::patch(engine, &run, |_| true).await?),
        Command::Accept { run, picks } => Reply::Accept(decide::accept(engine, &run, picks).await?),
        Command::Commit { run, picks, message } => Reply::Commit(decide::commit(engine, &run, picks, message).await?),
        Command::Branch { run, name, message } => Reply::Branch(decide::branch(engine, &run, name, message).await?),
        Command::Export { run, folder } => {
            let session = engine.session_of(&run).await?;
            Reply::Export(engine.changes(&session, move |store| store.export(&run, folder.as_ref())).await?)
        }
        Command::Discard { run } => Reply::Discard(decide::discard(engine, &run).await?),
        Command::Restore { run } => Reply::Restore(decide::restore(engine, &run).await?),
        Command::SendBack { run, comments, note } => {
            Reply::SendBack(decide::send_back(engine, &run, &comments, &note).await?)
        }
        Command::Examine { run, agent } => Reply::Examine(decide::examine(engine, &run, &agent).await?),

        Command::Changes { run, subtree } => Reply::Changes(changes::of(engine, &run, subtree).await?),
        Command::ChangedLines { run } => Reply::ChangedLines(changes::lines(engine, &run).await?),
        Command::Steps { run } => Reply::Steps(changes::steps(engine, &run).await?),
        Command::Rebuild { run, path } => Reply::Rebuild(rebuild::run(engine, &run, path).await?),
        Command::RewindPoints { session } => Reply::RewindPoints(rewind::points(engine, &session).await?),
        Command::PreviewUndo { target } => Reply::PreviewUndo(undo::preview(engine, &target).await?),
        Command::Undo { target, keep, confirmed } => {
            Reply::Undo(undo::undo(engine, &target, keep.unwrap_or_default(), confirmed).await?)
        }

        Command::SandboxProblem {} => Reply::SandboxProblem(blocking(banyan_workspace::sandbox::available).await.err()),
        Command::SetupCommand { project: path } => {
            let path = project(&path)?;
            Reply::SetupCommand(engine.with_stores(move |stores| stores.setup_command(&path)).await?)
        }
        Command::SaveSetupCommand { project: path, command } => {
            let path = project(&path)?;
            Reply::SaveSetupCommand(engine.with_stores(move |stores| stores.save_setup_command(&path, &command)).await?)
        }
        Command::DiskUse {} => Reply::DiskUse(storage::disk_use(engine).await?),
        Command::Prune { days } => {
            storage::prune(engine, days).await?;
            Reply::Prune(storage::disk_use(engine).await?)
        }
    })
}
