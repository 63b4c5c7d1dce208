//! `banyan checks`.

use crate::output;
use banyan_engine::Engine;
use banyan_protocol::{Failure, checks::ProjectChecks, commands::checks};
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct ChecksArguments {
    /// Print JSON, with what the project's files suggest
    #[arg(long)]
    json: bool,
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Confirm the checks, each as one quoted argument. Without any, the project has none
    Set { commands: Vec<String> },
}

pub async fn run(engine: &Engine, project: String, arguments: ChecksArguments) -> Result<ExitCode, Failure> {
    if let Some(Action::Set { commands }) = arguments.action {
        let earlier = engine.send(checks::Project { project: project.clone() }).await?.commands.unwrap_or_default();
        let removed = Vec::from_iter(earlier.into_iter().filter(|command| !commands.contains(command)));
        engine.send(checks::Save { project: project.clone(), commands }).await?;
        removed.iter().for_each(|command| output::note(format!("Removed: {command}")));
    }
    let checks = engine.send(checks::Project { project }).await?;
    match checks {
        _ if arguments.json => output::print_json(&checks)?,
        ProjectChecks { commands: Some(commands), .. } if !commands.is_empty() => output::print(commands.join("\n"))?,
        ProjectChecks { proposed, .. } if proposed.is_empty() => {
            output::note("This project has no checks. Give it some with: banyan checks set COMMAND...")
        }
        ProjectChecks { proposed, .. } => {
            output::note("This project has no checks. Its files suggest these:");
            let rows = proposed.iter().map(|check| vec![check.source.clone(), check.command.clone()]);
            output::print_table(&["FROM", "COMMAND"], rows.collect())?;
            let quoted = shlex::try_join(
                proposed.iter().filter(|check| check.is_recommended).map(|check| check.command.as_str()),
            )?;
            output::note(output::one_line(&format!("To confirm the main ones: banyan checks set {quoted}")));
        }
    }
    Ok(ExitCode::SUCCESS)
}
