//! `banyan worker`: the protocol as JSON lines, and the parts that it plays for agents in other processes.

use crate::{output, terminal, with_engine};
use banyan_engine::{Engine, Options, workers};
use banyan_protocol::{Command, CommandId, Failure, Reply, Update};
use banyan_workspace::{host, log};
use futures_util::{FutureExt, StreamExt, stream::FuturesUnordered};
use serde::{Deserialize, Serialize};
use std::{net::SocketAddr, path::PathBuf, pin::pin};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Stdout};

#[derive(clap::Args)]
pub struct WorkerArguments {
    /// Take agents by direct connection, as in 127.0.0.1:7420. Other addresses than loopback need TLS
    #[arg(long, value_name = "IP:PORT", group = "part")]
    listen: Option<SocketAddr>,
    /// The certificate for TLS, in PEM
    #[arg(long, value_name = "FILE", requires_all = ["listen", "key"])]
    certificate: Option<PathBuf>,
    /// The certificate's private key, in PEM
    #[arg(long, value_name = "FILE", requires = "certificate")]
    key: Option<PathBuf>,
    /// What a session runs through ssh
    #[arg(long, hide = true, group = "part")]
    link: bool,
    /// Work for one agent, whose socket and journal are in this folder
    #[arg(long, hide = true, group = "part")]
    agent: Option<PathBuf>,
    #[arg(long, hide = true, requires = "agent")]
    terminal: bool,
}

pub async fn run(options: Options, arguments: WorkerArguments) -> Result<(), Failure> {
    match arguments {
        WorkerArguments { listen: Some(address), certificate, key, .. } => {
            let stop = host::stop_signal()?;
            let listener = workers::Listener::bind(&options.variables, address, certificate.zip(key)).await?;
            output::note(format!(
                "Listening on {}. Its token is in {}",
                listener.address,
                listener.token_file.display()
            ));
            tokio::select! {
                () = stop => Ok(()),
                never = listener.serve() => match never {},
            }
        }
        WorkerArguments { link: true, .. } => workers::relay_stdio(&options.variables).await,
        WorkerArguments { agent: Some(folder), terminal, .. } => {
            let mut terminate = host::signals::terminate()?;
            let show = move |hosted| drop(terminal.then(|| tokio::spawn(terminal::show(hosted))));
            workers::work(folder, options.variables, show, terminate.recv().map(drop)).await
        }
        _ => serve(options).await,
    }
}

/// The command is parsed apart from the id, so that a failure to parse it still reaches its sender.
#[derive(Deserialize)]
struct Incoming {
    id: CommandId,
    #[serde(default)]
    command: serde_json::Value,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Outgoing {
    Reply { id: CommandId, reply: Reply },
    Failure { id: Option<CommandId>, failure: Failure },
    Updates { updates: Vec<Update> },
}

async fn serve(options: Options) -> Result<(), Failure> {
    let mut stop = pin!(host::stop_signal()?);
    with_engine(Options { attended: true, ..options }, async |engine| {
        tokio::select! {
            () = &mut stop => Ok(()),
            outcome = exchange(engine) => outcome,
        }
    })
    .await
}

/// Ends once stdin is closed and every command has been answered.
async fn exchange(engine: &Engine) -> Result<(), Failure> {
    let mut subscription = engine.subscribe();
    engine.watch().await;
    let (mut lines, mut stdout) = (BufReader::new(tokio::io::stdin()).split(b'\n'), tokio::io::stdout());
    let (mut pending, mut open) = (FuturesUnordered::new(), true);
    while open || !pending.is_empty() {
        tokio::select! {
            line = lines.next_segment(), if open => match line? {
                Some(line) if line.trim_ascii().is_empty() => {}
                // On a task of its own, a command goes on while this loop waits for a slow reader.
                Some(line) => pending.push(tokio::spawn(answer(engine.clone(), line))),
                None => open = false,
            },
            updates = subscription.next() => write(&mut stdout, Outgoing::Updates { updates }).await?,
            warnings = log::next_warnings() => {
                let updates = warnings.into_iter().map(Update::warning).collect();
                write(&mut stdout, Outgoing::Updates { updates }).await?;
            }
            Some(answer) = pending.next() => {
                // What a command caused comes before its reply.
                if let Some(updates) = tokio::task::unconstrained(subscription.next()).now_or_never() {
                    write(&mut stdout, Outgoing::Updates { updates }).await?;
                }
                write(&mut stdout, answer?).await?;
            }
        }
    }
    Ok(())
}

async fn answer(engine: Engine, line: Vec<u8>) -> Outgoing {
    let malformed = |error| Failure::new(format!("Expected {{\"id\": ..., \"command\": ...}}: {error}"));
    let Incoming { id, command } = match serde_json::from_slice(&line) {
        Ok(incoming) => incoming,
        Err(error) => return Outgoing::Failure { id: None, failure: malformed(error) },
    };
    let outcome = match Command::deserialize(command) {
        Ok(command) => engine.execute(id.clone(), command).await,
        Err(error) => Err(malformed(error)),
    };
    match outcome {
        Ok(reply) => Outgoing::Reply { id, reply },
        Err(failure) => Outgoing::Failure { id: Some(id), failure },
    }
}

async fn write(stdout: &mut Stdout, outgoing: Outgoing) -> Result<(), Failure> {
    let mut line = serde_json::to_vec(&outgoing)?;
    line.push(b'\n');
    stdout.write_all(&line).await?;
    Ok(stdout.flush().await?)
}
