//! The host that a fetch would reach.

use crate::pattern::wildcard;
use crate::rule::{Rule, Scope};
use banyan_workspace::addresses;
use url::{Host, Url};

const LOCAL_SUFFIXES: &[&str] = &[".localhost", ".local", ".localdomain", ".internal", ".home.arpa"];

pub struct Site {
    pub host: String,
    /// As far as the name tells. Where a public name resolves to is for the fetch itself to check.
    pub is_private: bool,
}

impl Site {
    pub fn parse(address: &str) -> Option<Self> {
        let url = Url::parse(address).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
        let host = url.host_str()?.trim_end_matches('.').to_owned();
        let is_private = match url.host()? {
            Host::Domain(_) => !host.contains('.') || LOCAL_SUFFIXES.iter().any(|suffix| host.ends_with(suffix)),
            // Only a name may lead into 198.18.0.0/15, as it does behind a transparent proxy.
            Host::Ipv4(ip) => addresses::is_private(ip.into()) || matches!(ip.octets(), [198, 18 | 19, ..]),
            // Global addresses are in 2000::/3, where only 6to4 can wrap a private one.
            Host::Ipv6(ip) => ip.segments()[0] >> 13 != 1 || ip.segments()[0] == 0x2002,
        };
        Some(Self { host, is_private })
    }

    pub fn matches(&self, rule: &Rule) -> bool {
        matches!(&rule.scope, Scope::Domain(pattern) if wildcard(pattern, &self.host))
    }

    pub fn rule(&self) -> Option<String> {
        (!self.host.contains('*')).then(|| format!("WebFetch(domain:{})", self.host))
    }
}

/// Whether a fetch of it passes only when the user approves that very host.
pub fn is_private_url(address: &str) -> bool {
    Site::parse(address).is_some_and(|site| site.is_private)
}
