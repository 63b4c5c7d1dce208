use super::*;
use crate::HostVerdict;
use banyan_workspace::sandbox::{Admission, Destination};

#[test]
fn a_private_address_opens_only_to_a_rule_that_names_it() {
    let world = World::new();
    let allow = ["Network(*.ours.test)", "Network(git.corp.test:443)", "Network(localhost:5432)", "Network(10.0.0.5)"];
    let permissions =
        json!({ "allow": allow, "ask": ["Network(ask.ours.test)"], "deny": ["WebFetch(domain:no.ours.test)"] });
    let policy = world.with(permissions).policy;
    let verdict = |host: &str, port, mode| match policy
        .check_host(&Destination { host: host.into(), port, is_registry: false }, &[mode])
    {
        HostVerdict::Decided(Admission::Public) => "public",
        HostVerdict::Decided(Admission::Anywhere) => "anywhere",
        HostVerdict::Decided(Admission::Refused(_)) => "refused",
        HostVerdict::Ask { .. } => "asked",
    };
    for (host, port, in_auto, in_bypass) in [
        ("a.ours.test", 443, "public", "public"),
        ("ask.ours.test", 443, "asked", "asked"),
        ("no.ours.test", 443, "refused", "refused"),
        ("git.corp.test", 443, "anywhere", "anywhere"),
        ("git.corp.test", 22, "asked", "public"),
        ("127.0.0.1", 5432, "anywhere", "anywhere"),
        ("localhost", 80, "refused", "refused"),
        ("10.0.0.5", 80, "anywhere", "anywhere"),
        ("10.0.0.6", 80, "refused", "refused"),
        ("[::ffff:a00:6]", 80, "refused", "refused"),
        ("*.test", 443, "refused", "refused"),
    ] {
        let found = [Mode::Auto, Mode::BypassPermissions].map(|mode| verdict(host, port, mode));
        assert_eq!(found, [in_auto, in_bypass], "{host}:{port}");
    }
    assert_eq!(policy.open_ports(), [5432]);
    for rule in ["Network(https://a.test/)", "Network(a.test:many)"] {
        assert!(policy.allowing(&[rule.into()]).unwrap_err().to_string().contains("Network(example.com)"), "{rule}");
    }
}
