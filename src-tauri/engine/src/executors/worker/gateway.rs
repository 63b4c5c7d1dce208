//! The way in on another machine. It greets a session, then joins it to its worker's socket.

use super::{
    launch,
    link::{self, Transport},
    socket, tls, tokens,
};
use banyan_model::Variables;
use banyan_project::UserFolders;
use banyan_protocol::Failure;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use std::{
    io,
    net::SocketAddr,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    time::{sleep, timeout},
};
use tokio_rustls::TlsAcceptor;

pub(super) const VERSION: &str = env!("CARGO_PKG_VERSION");
const MAX_GREETING_BYTES: u64 = 16_000;
const GREETING_TIMEOUT: Duration = Duration::from_secs(30);

/// These two keep their shape from version to version, so that a mismatch can be told.
#[derive(Serialize, Deserialize)]
pub(super) struct Hello {
    pub version: String,
    pub token: Option<String>,
    /// `None` only tests the connection.
    pub worker: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Welcome {
    pub version: String,
    pub refusal: Option<String>,
}

pub(super) async fn greet(transport: &mut Transport, greeting: &impl Serialize) -> io::Result<()> {
    transport.write_all(&link::line(greeting)?).await?;
    transport.flush().await
}

/// Passes over other lines, which a login shell may print.
pub(super) async fn greeting<T: DeserializeOwned>(transport: &mut Transport) -> io::Result<T> {
    let mut lines = transport.take(MAX_GREETING_BYTES).split(b'\n');
    while let Some(line) = lines.next_segment().await? {
        if let Ok(greeting) = serde_json::from_slice(&line) {
            return Ok(greeting);
        }
    }
    Err(io::Error::other("no Banyan worker answered"))
}

/// Serves one session on stdin and stdout. Whoever started this has logged in already.
pub async fn relay_stdio(variables: &Variables) -> Result<(), Failure> {
    socket::check_supported()?;
    let home = UserFolders::find(variables)?.banyan;
    admit(link::transport(tokio::io::join(tokio::io::stdin(), tokio::io::stdout())), &home, None).await
}

async fn admit(mut transport: Transport, home: &Path, token: Option<&str>) -> Result<(), Failure> {
    let hello: Hello = timeout(GREETING_TIMEOUT, greeting(&mut transport)).await??;
    let worker = find_worker(hello, home, token).await;
    let refusal = worker.as_ref().err().map(ToString::to_string);
    greet(&mut transport, &Welcome { version: VERSION.into(), refusal }).await?;
    if let Ok(Some(worker)) = worker {
        let ((mut from_session, mut to_session), (mut from_worker, mut to_worker)) =
            (tokio::io::split(transport), worker.into_split());
        // When either side leaves, the other must notice at once.
        tokio::select! {
            copied = tokio::io::copy(&mut from_session, &mut to_worker) => copied?,
            copied = tokio::io::copy(&mut from_worker, &mut to_session) => copied?,
        };
    }
    Ok(())
}

async fn find_worker(hello: Hello, home: &Path, token: Option<&str>) -> Result<Option<socket::Stream>, Failure> {
    if token.is_some_and(|token| !tokens::matches(&hello.token.unwrap_or_default(), token)) {
        return Err(Failure::new("The token is wrong."));
    }
    if hello.version != VERSION {
        return Err(Failure::new("The versions differ."));
    }
    let Some(worker) = hello.worker else {
        let git = tokio::process::Command::new("git").arg("--version").output().await;
        return git.map(|_| None).map_err(|_| Failure::new("git is not installed there."));
    };
    if worker.is_empty() || !worker.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
        return Err(Failure::new("That is no worker's id."));
    }
    let folder = launch::folder_of(home, &worker);
    let start = async {
        let mut banyan = std::process::Command::new(launch::program()?);
        banyan.env("BANYAN_HOME", home);
        launch::detach(banyan, &folder)
    };
    launch::reach(&folder, start).await.map(Some)
}

/// Takes direct connections from sessions that know its token.
pub struct Listener {
    pub address: SocketAddr,
    pub token_file: PathBuf,
    socket: TcpListener,
    tls: Option<TlsAcceptor>,
    home: PathBuf,
    token: String,
}

impl Listener {
    /// `identity` is a certificate and its key. Without one, only a loopback address is allowed.
    pub async fn bind(
        variables: &Variables,
        address: SocketAddr,
        identity: Option<(PathBuf, PathBuf)>,
    ) -> Result<Self, Failure> {
        socket::check_supported()?;
        let tls = identity.map(|(certificate, key)| tls::acceptor(&certificate, &key)).transpose()?;
        if tls.is_none() {
            tls::check_plain(&[address])?;
        }
        let home = UserFolders::find(variables)?.banyan;
        let (token_file, token) = tokens::own(&home)?;
        let socket = TcpListener::bind(address).await;
        let socket = socket.map_err(|error| Failure::new(format!("Cannot listen on {address}: {error}")))?;
        Ok(Self { address: socket.local_addr()?, token_file, socket, tls, home, token })
    }

    /// Workers outlive the listener, and the next one finds them again.
    pub async fn serve(self) -> std::convert::Infallible {
        let listener = Arc::new(self);
        loop {
            match listener.socket.accept().await {
                Ok((stream, _)) => drop(tokio::spawn(listener.clone().take(stream))),
                // Out of file descriptors, most likely.
                Err(_) => sleep(Duration::from_millis(100)).await,
            }
        }
    }

    async fn take(self: Arc<Self>, stream: TcpStream) -> Result<(), Failure> {
        tls::tune(&stream)?;
        let transport = match &self.tls {
            Some(tls) => link::transport(timeout(GREETING_TIMEOUT, tls.accept(stream)).await??),
            None => link::transport(stream),
        };
        admit(transport, &self.home, Some(&self.token)).await
    }
}
