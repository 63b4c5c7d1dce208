//! The commands about workers, and the program that a worker runs.

mod process;

pub use process::{WorkerRun, work};

use crate::{
    Engine,
    executors::worker::{hosts, runs_with_workers, tokens},
};
use banyan_protocol::{
    Failure,
    workers::{WorkersCommand, WorkersReply},
};

pub(crate) async fn execute(engine: &Engine, command: WorkersCommand) -> Result<WorkersReply, Failure> {
    Ok(match command {
        WorkersCommand::Working {} => WorkersReply::Working(runs_with_workers(engine)),
        WorkersCommand::TestHost { name } => WorkersReply::TestHost(hosts::connect(engine, &name, None).await.err()),
        WorkersCommand::SaveToken { address, token } => {
            WorkersReply::SaveToken(engine.on_disk(move |engine| tokens::save(engine.home(), &address, &token)).await?)
        }
    })
}
