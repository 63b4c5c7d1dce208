use super::*;

#[test]
fn each_mode_decides_what_no_rule_does() {
    let run = World::new().run(false);
    // In the order of `Mode::ALL`: plan, dontAsk, default, acceptEdits, auto, bypassPermissions.
    let cases = [
        ("Read", "src/main.rs", [Allow, Allow, Allow, Allow, Allow, Allow]),
        ("Grep", "../outside", [Ask, Deny, Ask, Ask, Ask, Allow]),
        ("Write", "src/new/file.rs", [Deny, Deny, Ask, Allow, Allow, Allow]),
        ("Edit", "../outside/notes", [Deny, Deny, Ask, Ask, Ask, Allow]),
        ("Edit", ".git/config", [Deny, Deny, Forced, Forced, Forced, Allow]),
        ("WebFetch", "https://example.com", [Ask, Deny, Ask, Ask, Ask, Allow]),
        ("WebSearch", "", [Ask, Deny, Ask, Ask, Ask, Allow]),
        ("mcp__db__query", "", [Deny, Deny, Ask, Ask, Ask, Allow]),
        ("Agent", "coder", [Allow; 6]),
        ("TodoWrite", "", [Allow; 6]),
    ];
    for (tool, argument, outcomes) in cases {
        for (mode, outcome) in Mode::ALL.into_iter().zip(outcomes) {
            run.in_mode(mode).expect(tool, outcome, &[argument]);
        }
    }
}

#[test]
fn path_rules_are_anchored_as_in_claude_code() {
    let world = World::new();
    let absolute = format!("/{}/**", world.path("../outside").display());
    // The pattern, a path, and whether it matches as a deny rule and as an allow rule.
    let cases = [
        ("*.lock", "a/b/x.lock", true, true),
        ("./x.lock", "a/x.lock", false, false),
        ("/src/*.rs", "src/main.rs", true, true),
        ("src/*.rs", "src/a/b.rs", false, false),
        ("src/*", "src/a/b.rs", true, false),
        ("src/**/*.{rs,ts}", "src/a/b.ts", true, true),
        ("docs/**", "docs/a/b", true, true),
        ("docs/**", "lib/docs/b", true, false),
        ("docs/", "lib/docs/b", true, false),
        ("docs/**", "docs2/b", false, false),
        ("**", "a/b", true, true),
        ("**", "../outside/notes", false, false),
        ("../outside/**", "../outside/notes", true, true),
        ("~/diary", "../home/diary", true, true),
        (&absolute, "src/../../outside/notes", true, true),
    ];
    for (pattern, path, denies, allows) in cases {
        let rule = [format!("Edit({pattern})")];
        assert_eq!(
            Outcome::from(world.with(json!({ "deny": rule })).verdict("Write", path)) == Deny,
            denies,
            "{pattern} {path}"
        );
        assert_eq!(
            world.with(json!({ "allow": rule })).verdict("Write", path) == Verdict::Allow,
            allows,
            "{pattern} {path}"
        );
    }
    world.write(USER, json!({ "permissions": { "allow": ["Read(/notes/**)"] } }));
    world.run(false).expect("Read", Allow, &["../home/.claude/notes/a"]);
}

#[test]
fn a_link_is_judged_by_where_it_leads() {
    let world = World::new();
    world.link("away", "../outside");
    world.link("dangling", "../outside/new");
    world.link("hooks", ".git/hooks");
    world.link("public", "secrets");
    world.link("loop", "loop");
    let run = world.with(json!({ "allow": ["Edit(away/**)", "Edit(dangling)"], "deny": ["Read(secrets/**)"] }));
    let run = run.in_mode(Mode::AcceptEdits);
    run.expect("Read", Ask, &["away/notes", "away/../home/diary", "missing/../away/notes"]);
    run.expect("Write", Ask, &["away/new/file", "dangling"]);
    run.expect("Write", Forced, &["hooks/pre-commit"]);
    run.expect("Read", Allow, &["loop"]);
    for tool in ["Read", "Grep", "Glob", "Edit", "Write"] {
        run.expect(tool, Deny, &["public/key", "secrets"]);
    }
    world.with(json!({ "deny": ["Read(./away/**)"] })).expect("Read", Deny, &["../outside/notes"]);
}

#[test]
fn no_allow_rule_covers_a_protected_path() {
    let world = World::new();
    world.link(".mcp.json", "servers.json");
    let run = world.with(json!({ "allow": ["Edit", "Bash"], "additionalDirectories": [".."] }));
    let protected =
        [".git/hooks/x", "a/.GIT/config", SHARED, "servers.json", "../home/.bashrc", "../banyan/trust/x", USER];
    run.expect("Write", Forced, &protected);
    run.expect("Bash", Forced, &["echo > .git/config"]);
    run.expect("Write", Allow, &[".gitignore", ".github/ci.yml", ".claude/worktrees/a/b"]);
    run.expect("Read", Allow, &["../outside/notes", ".git/config"]);
    run.expect("Read", Ask, &["../banyan/journal"]);
    Run { readable: vec![world.path("../banyan/outputs")], ..run }.expect("Read", Allow, &["../banyan/outputs/1"]);
}

#[test]
fn an_isolated_run_edits_its_copy_under_the_projects_rules() {
    let world = World::new();
    world.write(&format!("{COPY}/secrets/key"), "");
    let run =
        world.with(json!({ "deny": ["Read(/secrets/**)"], "ask": ["Edit(/Cargo.toml)"] })).in_copy(&world.path(COPY));
    run.expect("Write", Allow, &["src/new.rs"]);
    run.in_mode(Mode::DontAsk).expect("Write", Allow, &["src/new.rs"]);
    run.in_mode(Mode::Plan).expect("Write", Deny, &["src/new.rs"]);
    run.expect("Write", Forced, &["Cargo.toml", ".git/config", "../two/file"]);
    run.expect("Read", Deny, &["secrets/key"]);
    run.expect("Bash", Ask, &["grep -r text .", "cargo test"]);
    run.in_mode(Mode::BypassPermissions).expect("Write", Deny, &["../../../project/README.md"]);
}

#[test]
fn denied_files_are_listed_for_the_sandbox_and_hidden_from_searches() {
    let world = World::new();
    let (in_copy, copied_key) = (format!("{COPY}/app/.env"), format!("{COPY}/secrets/key"));
    for file in [in_copy.as_str(), &copied_key, "src/.env", "secrets/.env"] {
        world.write(file, "");
    }
    world.link("alias", ".env");
    assert!(world.run(true).policy.unreadable_paths(&world.folders.project).is_empty());

    let deny = ["Read(.env)", "Read(./secrets/**)", "Read(~/diary)", "Read(./missing)", "Edit(README.md)"];
    let policy = world.with(json!({ "deny": deny })).policy;
    let expected = [&in_copy, &format!("{COPY}/secrets"), "../home/diary", ".env", "secrets", "src/.env"];
    assert_eq!(policy.unreadable_paths(&world.path(COPY)), expected.map(|name| world.path(name)));
    for (name, denied) in [(in_copy.as_str(), true), (&copied_key, true), ("alias", true), ("README.md", false)] {
        assert_eq!(policy.unreadable(&world.path(name)), denied, "{name}");
    }
}

#[test]
fn an_agent_keeps_its_notes_unasked_even_where_bypassing_is_disabled() {
    let world = World::new();
    world.write(MANAGED, json!({ "permissions": { "disableBypassPermissionsMode": "disable" } }));
    let run = world.with(json!({ "deny": ["Edit(./.claude/agent-memory/a/locked.md)"] }));
    let run = Run { policy: run.policy.with_notes(&world.path(".claude/agent-memory/a")), ..run };
    run.expect("Write", Allow, &[".claude/agent-memory/a/MEMORY.md"]);
    run.expect("Write", Forced, &[".claude/agent-memory/b/MEMORY.md", ".claude/agent-memory/a/../../settings.json"]);
    run.expect("Write", Deny, &[".claude/agent-memory/a/locked.md"]);
    run.in_mode(Mode::Plan).expect("Write", Deny, &[".claude/agent-memory/a/MEMORY.md"]);
}
