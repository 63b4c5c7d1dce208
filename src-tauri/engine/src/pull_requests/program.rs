//! Running git, `gh` or `glab` where nobody can answer a prompt.

use banyan_protocol::Failure;
use banyan_workspace::{
    process::{Captured, capture},
    secrets,
};
use std::{path::Path, process::Command, time::Duration};

const MAX_LINES_QUOTED: usize = 30;

/// A failure quotes the last of what it printed.
pub(super) async fn run(command: Command, stdin: Option<&str>, limit: Duration) -> Result<Captured, Failure> {
    let name = Path::new(command.get_program()).file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let captured = capture(command, stdin.map(str::as_bytes), limit).await;
    let captured = captured.map_err(|error| Failure::new(format!("{name} could not be started: {error}")))?;
    let printed = || {
        let lines = captured.stdout.lines().chain(captured.stderr.lines()).map(str::trim_end);
        let lines = Vec::from_iter(lines.filter(|line| !line.is_empty() && !line.starts_with("hint:")));
        let last = &lines[lines.len().saturating_sub(MAX_LINES_QUOTED)..];
        last.iter().map(|line| format!("\n{}", secrets::redact(line))).collect::<String>()
    };
    match captured.code {
        Some(0) => Ok(captured),
        Some(_) => Err(Failure::new(format!("{name} failed:{}", printed()))),
        None => Err(Failure::new(format!("{name} was stopped after {} seconds.{}", limit.as_secs(), printed()))),
    }
}
