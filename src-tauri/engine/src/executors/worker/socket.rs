//! The Unix socket in a worker's folder, through which its session reaches it. Windows therefore has no workers.

use banyan_protocol::Failure;

/// Windows cannot send agents to other machines either: a rule with a drive letter would hold on none of them.
pub(crate) fn check_supported() -> Result<(), Failure> {
    if cfg!(windows) { Err(Failure::new("Workers are not available on Windows.")) } else { Ok(()) }
}

cfg_select! {
    unix => {
        pub(crate) use tokio::net::{UnixListener as Listener, UnixStream as Stream};
        use std::{io, path::Path};

        pub(crate) async fn connect(socket: &Path) -> io::Result<Stream> {
            Stream::connect(socket).await
        }

        pub(crate) fn bind(socket: &Path) -> io::Result<Listener> {
            Listener::bind(socket)
        }
    }
    _ => {
        // Types with the same methods. No value of them is ever made.
        pub(crate) use tokio::net::{TcpListener as Listener, TcpStream as Stream};
        use std::{io, path::Path};

        pub(crate) async fn connect(_: &Path) -> io::Result<Stream> {
            Err(io::ErrorKind::Unsupported.into())
        }

        pub(crate) fn bind(_: &Path) -> io::Result<Listener> {
            Err(io::ErrorKind::Unsupported.into())
        }
    }
}
