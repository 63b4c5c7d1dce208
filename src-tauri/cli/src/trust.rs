//! `banyan trust`.

use crate::output;
use banyan_engine::Engine;
use banyan_protocol::{Failure, commands::setup, setup::ProjectInfo};
use std::process::ExitCode;

/// Trusts the folder for all that it asks for now and lists that, or withdraws its trust.
pub async fn run(engine: &Engine, project: &str, revoke: bool) -> Result<ExitCode, Failure> {
    let ProjectInfo { path, grants, .. } = engine.send(setup::Project { path: project.into() }).await?;
    let ProjectInfo { path, grants, .. } =
        engine.send(setup::Trust { project: path, trusted: !revoke, grants }).await?;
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
