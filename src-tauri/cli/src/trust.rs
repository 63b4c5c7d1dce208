//! `banyan trust`.

use crate::output;
use banyan_engine::Engine;
use banyan_protocol::{
    Command, CommandId, Failure, Reply,
    setup::{ProjectInfo, SetupCommand, SetupReply},
};
use std::process::ExitCode;

/// Trusts the folder for all that it asks for now and lists that, or withdraws its trust.
pub async fn run(engine: &Engine, project: &str, revoke: bool) -> Result<ExitCode, Failure> {
    let ProjectInfo { path, grants, .. } = send(engine, SetupCommand::Project { path: project.into() }).await?;
    let ProjectInfo { path, grants, .. } =
        send(engine, SetupCommand::Trust { project: path, trusted: !revoke, grants }).await?;
    let heading = match (revoke, grants.is_empty()) {
        (false, true) => "is trusted.",
        (false, false) => "is trusted, so these are in force:",
        (true, true) => "is not trusted.",
        (true, false) => "is not trusted, so these are switched off:",
    };
    let lines = grants.iter().map(|grant| format!("\n  {}", output::one_line(&grant.outline())));
    output::print(format!("{path} {heading}{}", lines.collect::<String>()))?;
    Ok(ExitCode::SUCCESS)
}

async fn send(engine: &Engine, command: SetupCommand) -> Result<ProjectInfo, Failure> {
    if let Reply::Setup(reply) = engine.execute(CommandId::random(), Command::Setup(Box::new(command))).await?
        && let SetupReply::Project(info) | SetupReply::Trust(info) = *reply
    {
        return Ok(info);
    }
    unreachable!("a reply is named after its command")
}
