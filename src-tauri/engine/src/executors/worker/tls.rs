//! Encryption for direct connections, and the rule for doing without it.

use banyan_protocol::Failure;
use rustls::{
    ClientConfig, RootCertStore, ServerConfig,
    crypto::CryptoProvider,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use rustls_platform_verifier::BuilderVerifierExt;
use socket2::{SockRef, TcpKeepalive};
use std::{io, net::SocketAddr, path::Path, sync::Arc, time::Duration};
use tokio::net::TcpStream;
use tokio_rustls::{TlsAcceptor, TlsConnector};

const PROBE_EVERY: Duration = Duration::from_secs(15);

#[expect(deprecated, reason = "the post-quantum provider needs a long C build")]
fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

fn unreadable(file: &Path, error: impl std::fmt::Display) -> Failure {
    Failure::new(format!("Cannot read {}: {error}", file.display()))
}

fn certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>, Failure> {
    CertificateDer::pem_file_iter(file).and_then(Iterator::collect).map_err(|error| unreadable(file, error))
}

pub(super) fn acceptor(certificate: &Path, key: &Path) -> Result<TlsAcceptor, Failure> {
    let key = PrivateKeyDer::from_pem_file(key).map_err(|error| unreadable(key, error))?;
    let builder = ServerConfig::builder_with_provider(provider()).with_safe_default_protocol_versions()?;
    Ok(Arc::new(builder.with_no_client_auth().with_single_cert(certificates(certificate)?, key)?).into())
}

/// Trusts only the certificates in `trusted`, or else the system's.
pub(super) fn connector(trusted: Option<&Path>) -> Result<TlsConnector, Failure> {
    let builder = ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions()?;
    let builder = match trusted {
        Some(file) => {
            let mut roots = RootCertStore::empty();
            certificates(file)?.into_iter().try_for_each(|certificate| roots.add(certificate))?;
            builder.with_root_certificates(roots)
        }
        None => builder.with_platform_verifier()?,
    };
    Ok(Arc::new(builder.with_no_client_auth()).into())
}

pub(super) fn check_plain(addresses: &[SocketAddr]) -> Result<(), Failure> {
    match addresses.iter().find(|address| !address.ip().is_loopback()) {
        Some(address) => Err(Failure::new(format!("{} is not a loopback address, so it needs TLS.", address.ip()))),
        None => Ok(()),
    }
}

/// Makes a connection notice when its peer has silently gone.
pub(super) fn tune(stream: &TcpStream) -> io::Result<()> {
    stream.set_nodelay(true)?;
    SockRef::from(stream).set_tcp_keepalive(&TcpKeepalive::new().with_time(PROBE_EVERY).with_interval(PROBE_EVERY))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_goes_without_tls() {
        let check = |addresses: &[&str]| {
            check_plain(&addresses.iter().map(|address| address.parse().unwrap()).collect::<Vec<_>>()).is_ok()
        };
        assert!(check(&["127.0.0.1:7420", "[::1]:7420"]));
        assert!(!check(&["0.0.0.0:7420"]));
        assert!(!check(&["127.0.0.1:7420", "192.0.2.1:7420"]));
    }
}
