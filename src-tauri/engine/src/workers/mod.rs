//! Agents in a process of their own: in tmux, in iTerm2 or on another machine. `docs/workers.md` has the behaviour.
//!
//! The run stays in its session's tree, where its task is a `proxy`. The `agent` side copies the run's history into
//! its own journal and goes on from there, and each side relays what it adds over a `link`.

mod agent;
mod files;
mod gateway;
mod guards;
mod hosts;
mod launch;
mod link;
mod proxy;
mod socket;
mod terms;
mod tls;
mod tokens;

pub use agent::{Desk, work};
pub use gateway::{Listener, relay_stdio};
pub(crate) use launch::idle_folders;
pub(crate) use proxy::supervise;

use crate::{Engine, actions, review::Placement, teams};
use banyan_catalog::Isolation;
use banyan_protocol::{
    Failure, Features, RoleSource, RunKind, RunSummary,
    workers::{Backend, WorkersCommand, WorkersReply},
};

/// They act on other runs, which a worker does not have.
const TREE_TOOLS: [&str; 9] =
    ["Agent", "FindAgents", "Workflow", "TaskOutput", "TaskStop", "TaskApply", "CronCreate", "CronList", "CronDelete"];

/// `asked` is the call's or the definition's choice. The settings' choice passes over runs that it cannot hold.
pub(crate) fn choose(
    engine: &Engine,
    asked: Option<&str>,
    kind: RunKind,
    placement: &mut Placement,
) -> Result<Option<Backend>, String> {
    let settings = engine.settings();
    let name = asked.unwrap_or(&settings.workers.backend).trim();
    let backend = match name.to_lowercase().as_str() {
        "in-process" | "" => None,
        "auto" => launch::available(&engine.options.variables).filter(|_| placement.background),
        "process" => Some(Backend::Process),
        "tmux" => Some(Backend::Tmux),
        "iterm2" => Some(Backend::Iterm2),
        _ if settings.workers.hosts.contains_key(name) => Some(Backend::Remote { host: name.into() }),
        _ => {
            let hosts: String = settings.workers.hosts.keys().map(|host| format!(", {host}")).collect();
            return Err(format!(
                "There is no backend {name:?}. Known: in-process, process, tmux, iterm2, auto{hosts}."
            ));
        }
    };
    let Some(backend) = backend else { return Ok(None) };
    let obstacle = match kind {
        _ if socket::check_supported().is_err() => "An agent on Windows",
        RunKind::Fork => "A fork",
        RunKind::Teammate => "A teammate",
        _ if placement.isolation == Some(Isolation::None) => "An agent with isolation none",
        _ => {
            // It outlives the app, and with it the lock that keeps two writers out of one working tree.
            placement.isolation = Some(Isolation::Worktree);
            return Ok(Some(backend));
        }
    };
    if asked.is_none() || name.eq_ignore_ascii_case("auto") {
        return Ok(None);
    }
    Err(format!("{obstacle} cannot use the backend {name}. Pass the backend in-process."))
}

fn features() -> Features {
    Features { background_tasks: false, dreams: false, ..Features::default() }
}

/// Takes away the tools that a worker cannot serve.
pub(crate) fn restrict(source: &mut RoleSource) {
    if let RoleSource::Own { role } = source {
        role.tools.retain(|tool| !TREE_TOOLS.iter().chain(&teams::MEMBER_TOOLS).any(|name| tool.name == *name));
        actions::hide_switched_off(&mut role.tools, &features());
    }
}

fn is_with_worker(run: &RunSummary) -> bool {
    run.worker.hired.is_some() && !run.status.is_finished()
}

/// Catches up with the background agents that went on while no Banyan followed them.
pub(crate) async fn rejoin(engine: &Engine) {
    for run in engine.store.runs_for_attention().await.unwrap_or_default().into_iter().filter(is_with_worker) {
        match engine.drive(&run.session).await {
            Ok(Some(session)) => session.change(|transaction| {
                if transaction.state.node(&run.id).is_interrupted() {
                    transaction.launch(&run.id);
                }
            }),
            Ok(None) => {}
            Err(failure) => tracing::warn!("cannot catch up with task {}: {failure}", run.id),
        }
    }
}

impl Engine {
    /// The runs that go on if this engine shuts down now.
    pub fn runs_with_workers(&self) -> Vec<RunSummary> {
        let mut runs = Vec::new();
        for session in self.drivers.all() {
            session.read(|state| {
                let followed = state.nodes().filter(|node| node.live.is_some() && is_with_worker(&node.summary));
                runs.extend(followed.map(|node| node.summary.clone()));
            });
        }
        runs
    }
}

pub(crate) async fn execute(engine: &Engine, command: WorkersCommand) -> Result<WorkersReply, Failure> {
    Ok(match command {
        WorkersCommand::Working {} => WorkersReply::Working(engine.runs_with_workers()),
        WorkersCommand::TestHost { name } => WorkersReply::TestHost(hosts::connect(engine, &name, None).await.err()),
        WorkersCommand::SaveToken { address, token } => {
            WorkersReply::SaveToken(tokens::save(engine.home(), &address, &token)?)
        }
    })
}
