//! The many ways in which Windows and Git's Bash can spell one file or program.

use super::*;

/// The path as Windows writes it, with slashes, and as Bash writes it.
fn spellings(path: &Path) -> [String; 3] {
    let slashed = system::slashed(path).into_owned();
    let in_bash = format!("/{}{}", slashed[..1].to_lowercase(), &slashed[2..]);
    [path.display().to_string(), slashed, in_bash]
}

#[test]
fn a_deny_rule_holds_however_the_rule_and_the_call_spell_the_path() {
    let world = World::new();
    let [native, slashed, in_bash] = spellings(&world.path("secrets"));
    let patterns = [
        format!(r"{native}\**"),
        format!("{}/**", slashed.to_uppercase()),
        format!("//{slashed}/**"),
        format!("/{in_bash}/**"),
        r".\Secrets\*".into(),
        "//**/SECRETS/**".into(),
    ];
    for pattern in patterns {
        let run = world.with(json!({ "deny": [format!("Read({pattern})")] }));
        let calls = [r"secrets\key", "SECRETS/KEY", r"src\..\Secrets\new", &format!(r"{}\key", native.to_lowercase())];
        run.expect("Read", Deny, &calls);
        let commands =
            [format!(r"cat '{native}\key'"), format!("cat {slashed}/k*"), format!("cd {in_bash} && cat KEY")];
        run.expect("Bash", Deny, &commands.each_ref().map(String::as_str));
        run.expect("Bash", Ask, &["grep -r text ."]);
        run.expect("Read", Allow, &[r"src\main.rs", r"SRC\Main.rs"]);
    }
}

#[test]
fn a_path_that_may_mean_another_file_is_asked_about_in_every_mode() {
    let world = World::new();
    let run = world.with(json!({ "deny": ["Read(./.env)"] })).in_mode(Mode::BypassPermissions);
    let device = format!(r"\\.\{}", world.path(".env").display());
    run.expect("Read", Forced, &[".env::$DATA", ".env.", ".env ", "C:.env", &device]);
    run.expect("Bash", Forced, &["cat /tmp/project/.env", "cat .env:stream", "cd /tmp && cat x"]);
    run.expect("Bash", Allow, &["cat README.md 2>/dev/null"]);
}

#[test]
fn protected_paths_hold_in_any_spelling() {
    let world = World::new();
    let run = world.run(true).in_mode(Mode::AcceptEdits);
    let banyans = world.path("../banyan/settings.json");
    world.write("../banyan/journal.db", "");
    let shouted = banyans.display().to_string().to_uppercase();
    run.expect("Write", Forced, &[r".GIT\hooks\x", r".git.\config", r".git::$INDEX_ALLOCATION\config", &shouted]);
    run.expect("Bash", Forced, &[r"echo x > '.Git\config'", r"cp '..\outside\.mcp.json' ."]);
    run.expect("Write", Allow, &[r"src\new\lib.rs"]);
    run.expect("Bash", Ask, &[r"cat '..\outside\notes'", "cat /etc/passwd"]);
}

#[test]
fn a_denied_program_is_known_by_any_of_its_names() {
    let run = World::new().with(json!({ "deny": ["Bash(rm *)", "Bash(git push *)"] }));
    run.expect("Bash", Deny, &["RM x", "rm.exe x", r"'C:\bin\rm.EXE' x", "Git.exe -C . push", "cmd //c git push"]);
}

#[test]
fn the_offered_rule_allows_the_call_that_it_was_offered_for() {
    let world = World::new();
    let run = world.run(true);
    for (tool, path) in [("Edit", r"src\main.rs"), ("Read", r"..\outside\notes"), ("Read", r"..\home\diary")] {
        let policy = run.policy.allowing(&run.suggestions(tool, path)).unwrap();
        Run { policy, ..run.clone() }.expect(tool, Allow, &[path]);
    }
}
