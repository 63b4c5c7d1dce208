//! What a session and a worker say to each other, one JSON value on each line.

use super::{files::Files, terms::Terms};
use crate::session::Transaction;
use banyan_model::Variables;
use banyan_protocol::{
    Event, EventBody, Mail, Reason, RunId, SessionId, Update, setup::ModelSettings, workers::WorkerEvent,
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use std::path::PathBuf;
use tokio::{
    io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader, ReadHalf, Split},
    process::Child,
    sync::mpsc,
};

/// Begins the id of mail that was typed in a worker's window, so that each side relays only its own mail.
pub(super) const TYPED: &str = "typed-";
/// The kinds of event that [`is_for_worker`] accepts.
pub(super) const FOR_WORKER: [&str; 5] = ["mail_posted", "mail_edited", "mail_withdrawn", "answered", "model_changed"];

pub(super) trait Duplex: AsyncRead + AsyncWrite + Send + Sync + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Sync + Unpin> Duplex for T {}
pub(super) type Wire = BufReader<Box<dyn Duplex>>;

pub(super) fn wire(stream: impl Duplex + 'static) -> Wire {
    BufReader::new(Box::new(stream))
}

/// From the session.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Order {
    /// The first on every link.
    Assign(Assignment),
    Seed(Seed),
    /// The run works only once the first of these has come.
    Steer {
        events: Vec<Event>,
        terms: Terms,
        compact: Option<String>,
    },
    /// The worker removes its folder and ends.
    Release,
}

/// From the worker.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum News {
    Unseeded,
    /// It has the session's events up to this number.
    Joined {
        cursor: u64,
    },
    /// Events are whole.
    Updates(Vec<Update>),
    Finished {
        reason: Option<Reason>,
        files: Option<Files>,
    },
    Failed(String),
}

/// It may hold keys, so a worker never stores it.
#[derive(Serialize, Deserialize)]
pub(super) struct Assignment {
    pub session: SessionId,
    pub run: RunId,
    /// The session has the worker's events up to this number.
    pub cursor: u64,
    pub attended: bool,
    pub trust: bool,
    pub site: Site,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Site {
    Here {
        project: PathBuf,
        variables: Variables,
        allowed_tools: Vec<String>,
    },
    /// `root` is the name of the working tree, and `inner` the project's path within it.
    Remote {
        root: PathBuf,
        inner: PathBuf,
        forwarded: Option<(ModelSettings, Variables)>,
    },
}

#[derive(Serialize, Deserialize)]
pub(super) struct Seed {
    pub history: Vec<Event>,
    /// For another machine: the working tree, and the project's set-up command.
    pub files: Option<(Files, String)>,
}

pub(super) struct Link {
    incoming: Split<BufReader<ReadHalf<Wire>>>,
    outgoing: mpsc::UnboundedSender<Vec<u8>>,
    _carrier: Option<Child>,
}

impl Link {
    /// `carrier` is the process behind the wire, which ends with the link.
    pub fn new(wire: Wire, carrier: Option<Child>) -> Self {
        let (reader, mut writer) = tokio::io::split(wire);
        let (outgoing, mut lines) = mpsc::unbounded_channel::<Vec<u8>>();
        // Apart from the reader, or two sides that both write much would wait for each other.
        tokio::spawn(async move {
            while let Some(line) = lines.recv().await {
                writer.write_all(&line).await?;
                writer.flush().await?;
            }
            writer.shutdown().await
        });
        Self { incoming: BufReader::new(reader).split(b'\n'), outgoing, _carrier: carrier }
    }

    /// What a broken link loses is sent again on the next, from the cursors.
    pub fn send(&self, message: &impl Serialize) {
        let _ = line(message).map(|line| self.outgoing.send(line));
    }

    /// `None` once the link is broken, which may be in the middle of a line. Safe to cancel.
    pub async fn receive<T: DeserializeOwned>(&mut self) -> Option<T> {
        serde_json::from_slice(&self.incoming.next_segment().await.ok()??).ok()
    }
}

pub(super) fn line(message: &impl Serialize) -> serde_json::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    Ok(line)
}

fn is_typed(mail: &Mail) -> bool {
    mail.id.as_str().starts_with(TYPED)
}

pub(super) fn is_for_worker(body: &EventBody) -> bool {
    use EventBody::*;
    match body {
        MailPosted { mail } => !is_typed(mail),
        _ => matches!(body, MailEdited { .. } | MailWithdrawn { .. } | Answered { .. } | ModelChanged { .. }),
    }
}

/// Nothing here can change the session's mode, rules or budget, or answer a request.
pub(super) fn is_for_session(body: &EventBody, is_remote: bool) -> bool {
    use EventBody::*;
    match body {
        MailPosted { mail } => is_typed(mail) && !is_remote,
        // Another machine's snapshots are not ours. Its changes are recorded when they arrive.
        Review { .. } => !is_remote,
        MailRead { .. } | MailWithdrawn { .. } | Briefed { .. } | Notice { .. } | Extension { .. } => true,
        Replied { .. } | Charged { .. } | RetryScheduled { .. } | Compacted { .. } | ThinkingDropped => true,
        ToolsAdded { .. } | ToolStarted { .. } | ToolFinished { .. } | Asked { .. } => true,
        HookRan { .. } | LoopStopped => true,
        _ => false,
    }
}

impl Transaction<'_> {
    /// Records the other side's events together with the cursor, so that taking one twice does nothing.
    pub(super) fn take_relayed(&mut self, run: &RunId, mut events: Vec<Event>) {
        let cursor = self.state.run(run).worker.cursor;
        events.retain(|event| event.seq > cursor);
        let Some(seq) = events.last().map(|event| event.seq) else { return };
        let now = self.now;
        for Event { at, body, .. } in events {
            let summary = self.state.run(run);
            let applies = match &body {
                EventBody::MailEdited { id, .. } | EventBody::MailWithdrawn { id } => {
                    summary.mailbox.iter().any(|mail| mail.id == *id)
                }
                EventBody::Answered { call, .. } => summary.requests.iter().any(|request| request.call == *call),
                _ => true,
            };
            if applies {
                self.now = at.min(now);
                self.record(run, body);
            }
        }
        self.now = now;
        self.record(run, EventBody::Worker { event: WorkerEvent::Relayed { seq } });
    }
}
