//! The timeline, reruns and a team's mail. `docs/timeline.md` describes the behaviour.

mod chart;
mod lane;
mod rerun;
mod team_mail;

pub(crate) use chart::Charts;

use crate::Engine;
use banyan_protocol::{
    Failure,
    audit::{AuditCommand, AuditReply},
};

pub(crate) async fn execute(engine: &Engine, command: AuditCommand) -> Result<AuditReply, Failure> {
    use {AuditCommand as Command, AuditReply as Reply};
    Ok(match command {
        Command::Timeline { session, runs, period, columns } => {
            Reply::Timeline(chart::draw(engine, &session, &runs, period, columns).await?)
        }
        Command::Rerun { run, agent, model } => Reply::Rerun(rerun::start(engine, &run, agent, model).await?),
        Command::Attempt { run } => Reply::Attempt(rerun::attempt(engine, &run).await?),
        Command::TeamMail { session } => Reply::TeamMail(team_mail::of_team(engine, &session).await?),
    })
}
