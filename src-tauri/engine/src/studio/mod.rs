//! The engine's side of the agent editor.

use crate::Engine;
use banyan_protocol::{
    Failure,
    agents::{AgentsCommand, AgentsReply},
};

pub(crate) async fn execute(_engine: &Engine, _command: AgentsCommand) -> Result<AgentsReply, Failure> {
    Err(Failure::new("The editor is not available."))
}
