use super::*;
use crate::{offers, split_rules};

#[test]
fn deny_beats_ask_and_ask_beats_allow_across_files() {
    let world = World::new();
    world.write(USER, json!({ "permissions": { "deny": ["Bash(git push *)"], "ask": ["Bash(git *)"] } }));
    let run = world.with(json!({ "allow": ["Bash(git push origin)", "Bash(git fetch)"] }));
    run.expect("Bash", Deny, &["git push origin"]);
    run.expect("Bash", Forced, &["git fetch", "git status"]);
}

#[test]
fn lists_split_outside_parentheses() {
    assert_eq!(split_rules(" Read,Bash(git log:*)  Agent(a, b),\n"), ["Read", "Bash(git log:*)", "Agent(a, b)"]);
}

#[test]
fn a_bad_approval_is_refused_with_its_cause() {
    let policy = World::new().run(true).policy;
    for rule in
        ["Bash(ls", "Bash()", "*", "mcp__*", "WebFetch(example.com)", "WebFetch(domain:a:80)", "Read(a[)", "Two words"]
    {
        assert!(policy.allowing(&strings(&[rule])).unwrap_err().to_string().contains(rule), "{rule}");
    }
}

#[test]
fn denied_tools_and_agents_are_hidden_and_refused() {
    let run = World::new()
        .with(json!({ "deny": ["Edit", "mcp__db", "Task(Explore)", "Bash(rm *)"], "allow": ["mcp__web__get_*"] }));
    for (tool, hidden) in
        [("Write", true), ("mcp__db__query", true), ("mcp__db2__query", false), ("Bash", false), ("Agent", false)]
    {
        assert_eq!(run.policy.hides_tool(tool), hidden, "{tool}");
    }
    assert!(run.policy.hides_agent("explorer") && !run.policy.hides_agent("coder"));
    run.expect("Agent", Deny, &["Explorer"]);
    run.expect("Write", Deny, &["x"]);
    run.expect("mcp__db__query", Deny, &[""]);
    run.expect("mcp__web__get_page", Allow, &[""]);
    assert_eq!(run.suggestions("mcp__web__post", ""), ["mcp__web__post"]);
}

#[test]
fn rules_can_name_a_skill_or_an_input() {
    let run =
        World::new().with(json!({ "deny": ["Skill(deploy *)", "Bash(run_in_background:true)", "Agent(model:opus)"] }));
    let list = Access::Shell { command: "ls".into() };
    let cases = [
        ("Skill", &Access::Session, json!({ "skill": "deploy", "args": "now" }), Deny),
        ("Skill", &Access::Session, json!({ "skill": "deployment" }), Allow),
        ("Bash", &list, json!({ "run_in_background": true }), Deny),
        ("Bash", &list, json!({ "run_in_background": false }), Allow),
        ("Agent", &Access::Agent { id: "coder".into() }, json!({ "model": "opus" }), Deny),
    ];
    for (tool, access, input, expected) in cases {
        assert_eq!(Outcome::from(run.with_input(tool, access, &input)), expected, "{input}");
    }
}

#[test]
fn domain_rules_match_the_real_host() {
    let allow = ["WebFetch(domain:Example.com)", "WebFetch(domain:*.example.org)"];
    let run = World::new().with(json!({ "allow": allow, "deny": ["WebFetch(domain:bad.example.org)"] }));
    run.expect("WebFetch", Allow, &["https://EXAMPLE.com:8443/a", "https://a.b.example.org"]);
    run.expect(
        "WebFetch",
        Ask,
        &["https://example.org", "https://example.com@example.net", "https://example.com.example.net"],
    );
    run.expect("WebFetch", Deny, &["https://bad.example.org./", "file:///notes", "example.com"]);
}

#[test]
fn a_private_address_is_asked_unless_a_rule_names_it() {
    let run =
        World::new().with(json!({ "allow": ["WebFetch", "WebFetch(domain:*)"] })).in_mode(Mode::BypassPermissions);
    for url in [
        "http://localhost:3000",
        "http://app.localhost",
        "http://127.1",
        "http://2130706433",
        "http://[::1]",
        "http://0.0.0.0",
    ] {
        run.expect("WebFetch", Forced, &[url]);
        let policy = run.policy.allowing(&run.suggestions("WebFetch", url)).unwrap();
        Run { policy, ..run.clone() }.expect("WebFetch", Allow, &[url]);
    }
}

#[test]
fn a_role_is_offered_only_its_tools() {
    let allowed = strings(&["Read", "Bash(git diff:*)", "Task", "mcp__db"]);
    let disallowed = strings(&["mcp__db__drop", "Read(.env)"]);
    let offered = [
        ("Read", true),
        ("Bash", true),
        ("Agent", true),
        ("mcp__db__query", true),
        ("mcp__db__drop", false),
        ("Write", false),
    ];
    for (tool, expected) in offered {
        assert_eq!(offers(tool, Some(&allowed), &disallowed), expected, "{tool}");
    }
    assert!(offers("Write", None, &[]) && !offers("Read", Some(&[]), &[]));
}

#[test]
fn a_roles_patterns_bind_in_every_mode_and_approve_nothing() {
    let allowed = Some(strings(&["Bash(git diff:*)", "Bash(make *)", "Agent(a, b)", "Write(docs/**)", "Read"]));
    let disallowed = strings(&["Bash(make install)", "Read(.env)"]);
    let run = Run { allowed, disallowed, ..World::new().run(true) };
    run.expect("Bash", Ask, &["make all"]);
    for mode in Mode::ALL {
        let run = Run { sandboxing: crate::Sandboxing::Sealed, ..run.in_mode(mode) };
        run.expect("Bash", Allow, &["git diff HEAD 2>/dev/null"]);
        let beyond = [
            "ls",
            "git diff; ls",
            "git diff $(ls)",
            "git diff > x",
            "git diff --output=x",
            "make install",
            "A=1 git diff",
        ];
        run.expect("Bash", Deny, &beyond);
        run.expect("Agent", Allow, &["B"]);
        run.expect("Agent", Deny, &["c"]);
        run.expect("Write", Deny, &["src/x", "docs/../x"]);
        run.expect("Edit", Deny, &["docs/x"]);
        run.expect("Read", Deny, &[".env"]);
    }
    run.in_mode(Mode::AcceptEdits).expect("Write", Allow, &["docs/x"]);
}

#[test]
fn a_misread_role_pattern_never_widens_rights() {
    let run = World::new().run(true);
    Run { allowed: Some(strings(&["Bash(ls"])), ..run.clone() }.expect("Bash", Deny, &["ls"]);
    Run { disallowed: strings(&["Bash(rm"]), ..run }.expect("Bash", Deny, &["ls"]);
}
