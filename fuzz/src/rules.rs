//! The input is a rule on its first line, and then a command, a path or an address. Nothing is ever run or fetched.

use crate::Dice;
use banyan_permissions::{Check, ClaudeSettings, Folders, Policy, Verdict, is_read_only_command};
use banyan_protocol::{Access, Mode};
use std::{fs, path::PathBuf, slice};
use tempfile::TempDir;

const DENIAL: &str = "Bash(git push *)";
/// The command that the rule denies, as it may be written.
const DENIED: [&str; 7] =
    ["git push", "git push -f", "/usr/bin/git push", "git -C . push", "'git' pu\"sh\"", "\\git  push", "$git push"];
/// Where a whole script may stand. `@` is the script, and `%` the same as one quoted word.
const SCRIPT_FORMS: [&str; 20] = [
    "ls && @",
    "@ | cat",
    "true\n@",
    "( @ )",
    "{ @; } > log",
    "echo \"$( @ )\"",
    "cat <( @ )",
    "a=$( @ )",
    "if @; then :; fi",
    "while true; do @; done",
    "case a in a) @;; esac",
    "f() { @; }; f",
    "echo ${b:-$( @ )}",
    "[[ -n $( @ ) ]]",
    "cat > $( @ )",
    "bash -c %",
    "sh -ec %",
    "eval %",
    "trap % EXIT",
    "su -c % root",
];
/// What may stand before a simple command.
const PREFIXES: [&str; 10] = [
    "env A=1",
    "sudo -u root",
    "timeout -s KILL 5",
    "nice -n 5",
    "nohup",
    "xargs -n 1",
    "/usr/bin/env",
    "stdbuf -oL",
    "setsid",
    "find . -exec",
];

struct World {
    policy: Policy,
    project: PathBuf,
    _top: TempDir,
}

thread_local!(static WORLD: World = World::new());

pub fn check(input: &[u8]) {
    let Ok(text) = str::from_utf8(input) else { return };
    let (rule, argument) = text.split_once('\n').unwrap_or(("Bash(make *)", text));
    let mut dice = Dice::of(input);
    WORLD.with(|world| {
        if let Some(large) = dice.inflate(argument, &[300, 3_000, 95_000, 1_000_000]) {
            world.denies(&large);
        }
        world.a_rule_denies_all_that_it_would_allow(rule, argument);
        match dice.below(8) {
            0 => {
                let command = wrapped(&mut dice);
                assert!(world.denies(&command), "{command:?} escapes its rule");
            }
            1..4 => world.chaining_does_not_escape_a_denial(argument),
            _ => world.approvals_stay_narrow(argument),
        }
    });
}

/// The denied command within several of the wrappers that deny rules look past.
fn wrapped(dice: &mut Dice) -> String {
    let prefixed = |command: String, dice: &mut Dice| {
        (0..dice.below(3)).fold(command, |command, _| match *dice.pick(&PREFIXES) {
            find @ "find . -exec" if !command.ends_with(';') => format!("{find} {command} \\;"),
            "find . -exec" => command,
            prefix => format!("{prefix} {command}"),
        })
    };
    let mut script = prefixed(dice.pick(&DENIED).to_string(), dice);
    for _ in 0..dice.below(5) {
        script = match *dice.pick(&SCRIPT_FORMS) {
            form if form.contains('@') => form.replace('@', &script),
            form => {
                let command = form.replace('%', &format!("'{}'", script.replace('\'', r"'\''")));
                if form.contains("c %") { prefixed(command, dice) } else { command }
            }
        };
    }
    script
}

impl World {
    fn new() -> Self {
        let top = TempDir::new().unwrap();
        let at = |name: &str| top.path().canonicalize().unwrap().join(name);
        for file in ["project/src/main.rs", "project/.env", "project/.git/config", "home/diary"] {
            fs::create_dir_all(at(file).parent().unwrap()).unwrap();
            fs::write(at(file), "text\n").unwrap();
        }
        let folders =
            Folders { project: at("project"), user: at("home/.claude"), home: at("home"), banyan: at("banyan") };
        Self { policy: ClaudeSettings::load(&folders, true).policy, project: folders.project, _top: top }
    }

    fn judge(&self, policy: &Policy, denials: &[String], mode: Mode, (tool, access): &(&str, Access)) -> Verdict {
        policy.check(&Check {
            tool,
            input: &serde_json::Value::Null,
            access,
            root: &self.project,
            isolated: false,
            sandboxing: Default::default(),
            modes: &[mode],
            allowed: None,
            disallowed: denials,
            readable: &[],
        })
    }

    /// Whether the command is stopped, or at least asked about, in the mode that asks nothing.
    fn denies(&self, command: &str) -> bool {
        self.judge(&self.policy, &[DENIAL.into()], Mode::BypassPermissions, &bash(command)) != Verdict::Allow
    }

    /// Bash either reaches the denied line or rejects the text. Only a here-document can swallow it.
    fn chaining_does_not_escape_a_denial(&self, command: &str) {
        assert!(self.denies(&format!("git push\n{command}")), "what follows hides a denied command");
        if !command.contains("<<") {
            assert!(self.denies(&format!("{command}\n\ngit push\n")), "what precedes hides a denied command");
        }
    }

    fn approvals_stay_narrow(&self, command: &str) {
        let call = bash(command);
        if self.judge(&self.policy, &[], Mode::Plan, &call) == Verdict::Allow {
            assert!(is_read_only_command(command), "plan mode allows a command that may write");
        }
        let Verdict::Ask { rules, .. } = self.judge(&self.policy, &[], Mode::Default, &call) else { return };
        if rules.is_empty() {
            return;
        }
        let policy = self.policy.allowing(&rules).expect("the offered rules are valid");
        assert_eq!(self.judge(&policy, &[], Mode::Default, &call), Verdict::Allow, "after {rules:?}");
        let longer = bash(&format!("{command}\n\nunheard-of --of-before\n"));
        assert_ne!(self.judge(&policy, &[], Mode::Default, &longer), Verdict::Allow, "after {rules:?}");
    }

    fn a_rule_denies_all_that_it_would_allow(&self, rule: &str, argument: &str) {
        let rule = rule.to_owned();
        let Ok(allowing) = self.policy.allowing(slice::from_ref(&rule)) else { return };
        let call = match rule.split('(').next() {
            Some("Read") => ("Read", Access::Read { path: self.project.join(argument) }),
            Some("Edit") => ("Edit", Access::Write { path: self.project.join(argument) }),
            Some("WebFetch") => ("WebFetch", Access::Fetch { url: argument.into() }),
            Some("Bash") => bash(argument),
            _ => return,
        };
        let allows = |policy, denials| self.judge(policy, denials, Mode::Default, &call) == Verdict::Allow;
        if allows(&allowing, &[]) && !allows(&self.policy, &[]) {
            let verdict = self.judge(&allowing, slice::from_ref(&rule), Mode::BypassPermissions, &call);
            assert!(matches!(verdict, Verdict::Deny { .. }), "as a deny rule it gives {verdict:?}");
        }
    }
}

fn bash(command: &str) -> (&'static str, Access) {
    ("Bash", Access::Shell { command: command.into() })
}
