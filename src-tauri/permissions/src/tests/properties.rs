use super::*;
use crate::is_read_only_command;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use std::process::{Command, Stdio};

fn for_all<S: Strategy>(cases: u32, strategy: S, test: impl Fn(S::Value) -> Result<(), TestCaseError>) {
    let config = Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() };
    TestRunner::new(config).run(&strategy, test).unwrap();
}

/// One of `leaves`, nested in the ways that bash nests commands.
fn nested(leaves: &'static [&'static str]) -> impl Strategy<Value = String> {
    const FORMS: &[&str] = &[
        "ls && @",
        "@ | cat",
        "true\n@",
        "( @ )",
        "{ @; }",
        "echo $( @ )",
        "echo \"$( @ )\"",
        "cat <( @ )",
        "a=$( @ )",
        "if true; then @; fi",
        "for a in 1; do @; done",
        "case a in a) @;; esac",
        "echo ${b:-$( @ )}",
    ];
    (select(leaves), prop::collection::vec(select(FORMS), 0..4))
        .prop_map(|(leaf, forms)| forms.iter().fold(leaf.to_owned(), |inner, form| form.replace('@', &inner)))
}

fn calls() -> impl Strategy<Value = (&'static str, String)> {
    const PATHS: &[&str] = &["README.md", ".env", "../outside/notes", "../outside", ".git/config", "a [1]{x}*.md"];
    prop_oneof![
        (
            Just("Bash"),
            nested(&["ls", "make -j2", "cat ../outside/notes", "touch 'a b' > log", "A=1 npm run x", "find . -delete"])
        ),
        (select(&["Read", "Write"][..]), select(PATHS).prop_map(String::from)),
    ]
}

#[test]
fn a_denied_command_is_denied_however_it_is_nested() {
    let run = World::new().with(json!({ "deny": ["Bash(touch *)"] })).in_mode(Mode::BypassPermissions);
    for_all(300, nested(&["touch x", "A=1 touch x", "nohup touch x"]), |command| {
        prop_assert_eq!(Outcome::from(run.verdict("Bash", &command)), Deny);
        Ok(())
    });
}

#[test]
fn a_definitions_mode_never_loosens_the_sessions() {
    let run = World::new().with(json!({ "allow": ["Bash(make *)"], "ask": ["Read(.env)"] }));
    for_all(300, (calls(), select(&Mode::ALL[..]), select(&Mode::ALL[..])), |((tool, argument), session, own)| {
        let outcome =
            |modes: &[Mode]| Outcome::from(Run { modes: modes.into(), ..run.clone() }.verdict(tool, &argument));
        prop_assert!(outcome(&[session, own]) >= outcome(&[session]).max(outcome(&[own])));
        Ok(())
    });
}

#[test]
fn the_offered_rules_allow_the_same_call_next_time() {
    let run = World::new().run(true);
    for_all(300, calls(), |(tool, argument)| {
        if let Verdict::Ask { rules, .. } = run.verdict(tool, &argument)
            && !rules.is_empty()
        {
            let next = Run { policy: run.policy.allowing(&rules).unwrap(), ..run.clone() };
            prop_assert_eq!(next.verdict(tool, &argument), Verdict::Allow, "{:?}", rules);
        }
        Ok(())
    });
}

#[test]
fn bash_changes_nothing_when_a_command_is_called_read_only() {
    const OPENERS: &[&str] = &[
        "'", "\"", "\\", "$", "$(", "$(echo ", "`", "#", " #", " ", "\n", "\\\n", "${a:-", "$'", "<<E\n", "<<'E'\n",
        "<<-E\n", "\nE\n", ")", "}", "\\'", "\\\"", "<(", "a", "''", "\"\"",
    ];
    const CHANGES: &[&str] = &[";touch x;", "\ntouch x\n", "$(touch x)", "`touch x`", ">x", "(touch x)", "<(touch x)"];
    let noise = || prop::collection::vec(select(OPENERS), 0..4).prop_map(|parts| parts.concat());
    let folder = TempDir::new().unwrap();
    let ran = std::cell::Cell::new(0);
    for_all(3000, (noise(), select(CHANGES), noise()), |(before, change, after)| {
        let command = format!("echo {before}{change}{after}");
        if is_read_only_command(&command) {
            let mut bash = Command::new("bash");
            bash.args(["--norc", "-c", &command]).env_clear().env("PATH", "/usr/bin:/bin").current_dir(&folder);
            bash.stdin(Stdio::null()).output().unwrap();
            let made: Vec<_> = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path()).collect();
            made.iter().for_each(|file| fs::remove_file(file).unwrap());
            prop_assert!(made.is_empty(), "{:?}", command);
            ran.set(ran.get() + 1);
        }
        Ok(())
    });
    assert!(ran.get() > 50, "only {} commands reached bash", ran.get());
}
