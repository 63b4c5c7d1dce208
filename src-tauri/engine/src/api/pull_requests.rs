//! The commands of a task's pull request.

use crate::{
    Engine,
    pull_requests::{draft, feedback, publish, status},
};
use banyan_protocol::{
    Failure,
    pull_requests::{PullRequestsCommand, PullRequestsReply},
};

pub(crate) async fn execute(engine: &Engine, command: PullRequestsCommand) -> Result<PullRequestsReply, Failure> {
    use {PullRequestsCommand as Command, PullRequestsReply as Reply};
    Ok(match command {
        Command::Draft { run, route } => Reply::Draft(draft::draft(engine, &run, &route).await?),
        Command::Publish { run, form } => Reply::Publish(publish::publish(engine, &run, &form).await?),
        Command::Status { run } => Reply::Status(status::status(engine, &run).await?),
        Command::SendBack { run, ids } => Reply::SendBack(feedback::send_back(engine, &run, &ids).await?),
    })
}
