//! The MCP servers and the search service, as the settings show them.

use crate::{Engine, features::web};
use banyan_protocol::{
    Failure,
    servers::{ServersCommand, ServersReply},
};

pub(crate) async fn execute(engine: &Engine, command: ServersCommand) -> Result<ServersReply, Failure> {
    use {ServersCommand as Command, ServersReply as Reply};
    let servers = &engine.servers;
    Ok(match command {
        Command::List { project } => Reply::List(servers.list(&*engine.open_project(project).await?)),
        Command::StartAll { project } => {
            servers.start_all(&*engine.open_project(project).await?);
            Reply::StartAll(())
        }
        Command::Restart { project, name, agent } => {
            Reply::Restart(servers.restart(&*engine.open_project(project).await?, &name, agent)?)
        }
        Command::SearchService { project } => {
            Reply::SearchService(web::service(engine, &*engine.open_project(project).await?))
        }
    })
}
