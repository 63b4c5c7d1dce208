//! Keeps a public-looking name from leading into the user's own network.

use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use std::{
    io,
    net::{IpAddr, Ipv4Addr, SocketAddr},
};

/// The client connects to the very addresses that were checked, so a name cannot change its answer in between.
/// Literal addresses never come here: the gate sees those for what they are.
pub(super) struct PublicOnly {
    /// Names that may lead anywhere.
    pub exempt: Vec<String>,
}

impl Resolve for PublicOnly {
    fn resolve(&self, name: Name) -> Resolving {
        let is_exempt = self.exempt.iter().any(|exempt| exempt == name.as_str());
        Box::pin(async move { Ok(Box::new(look_up(name.as_str(), is_exempt).await?.into_iter()) as Addrs) })
    }
}

/// A refusal has the kind `PermissionDenied`.
pub(super) async fn look_up(host: &str, is_exempt: bool) -> io::Result<Vec<SocketAddr>> {
    let addresses: Vec<_> = tokio::net::lookup_host((host, 0)).await?.collect();
    match addresses.iter().map(SocketAddr::ip).find(|address| !is_exempt && is_private(*address)) {
        Some(address) => {
            let refusal = format!(
                "{host} leads to the private address {address}, and the settings do not list it as a private host"
            );
            Err(io::Error::new(io::ErrorKind::PermissionDenied, refusal))
        }
        None => Ok(addresses),
    }
}

/// 198.18.0.0/15 counts as public: transparent proxies answer every name from that range.
fn is_private(address: IpAddr) -> bool {
    let embedded = |high: u16, low: u16| is_private(Ipv4Addr::from_bits(u32::from(high) << 16 | u32::from(low)).into());
    match address.to_canonical() {
        IpAddr::V4(address) => {
            address.is_private()
                || matches!(
                    address.octets(),
                    [0 | 127 | 224.., ..] | [100, 64..128, ..] | [169, 254, ..] | [192, 0, 0, _]
                )
        }
        IpAddr::V6(address) => match address.segments() {
            // NAT64 and 6to4.
            [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => embedded(high, low),
            [first, ..] => !(0x2000..0x4000).contains(&first),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn private_ranges_are_told_from_public_ones() {
        let private = "0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.2 169.254.1.1 172.31.0.1 192.168.1.1 255.255.255.255 \
            :: ::1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:c0a8:101:: fd00::1 fe80::1";
        let public = "100.128.0.1 172.32.0.1 198.18.0.5 203.0.113.7 2001:db8::1 64:ff9b::cb00:7107";
        for (addresses, expected) in [(private, true), (public, false)] {
            for address in addresses.split_whitespace() {
                assert_eq!(is_private(address.parse().unwrap()), expected, "{address}");
            }
        }
    }

    #[tokio::test]
    async fn a_name_that_leads_to_a_private_address_is_refused_unless_exempt() {
        let resolve = |exempt| PublicOnly { exempt }.resolve("localhost".parse().unwrap());
        let refusal = resolve(Vec::new()).await.err().unwrap().to_string();
        assert!(refusal.contains("private address"), "{refusal}");
        assert!(resolve(vec!["localhost".into()]).await.unwrap().all(|address| address.ip().is_loopback()));
    }
}
