//! `banyan doctor`.

use crate::output;
use banyan_engine::Engine;
use banyan_protocol::{
    Failure, Level,
    commands::history,
    history::{Checkup, CheckupTopic},
};
use std::process::ExitCode;

/// Fails when something is broken. What merely has no effect is a warning.
pub async fn run(engine: &Engine, project: &str, json: bool) -> Result<ExitCode, Failure> {
    let checkups = engine.send(history::Doctor { project: project.into() }).await?;
    if json {
        output::print_json(&checkups)?;
    } else {
        output::print(checkups.iter().map(section).collect::<Vec<_>>().join("\n\n"))?;
    }
    let is_broken = checkups.iter().any(|checkup| checkup.level == Level::Error);
    Ok(if is_broken { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn section(checkup: &Checkup) -> String {
    let symbol = |level, all_well| match level {
        Level::Info => all_well,
        Level::Warning => "!",
        Level::Error => "✗",
    };
    let title = match checkup.topic {
        CheckupTopic::Models => "Models",
        CheckupTopic::Sandbox => "Sandbox",
        CheckupTopic::Git => "Git",
        CheckupTopic::Storage => "Stored data",
        CheckupTopic::Trust => "Trust",
        CheckupTopic::Settings => "Settings, hooks and MCP servers",
        CheckupTopic::Definitions => "Agents, skills and plugins",
        CheckupTopic::Instructions => "Instructions",
        CheckupTopic::Unsupported => "Not supported",
    };
    let lines =
        checkup.findings.iter().map(|it| format!("\n  {} {}", symbol(it.level, "·"), output::one_line(&it.text)));
    format!("{} {title}{}", symbol(checkup.level, "✓"), lines.collect::<String>())
}
