//! Noticing a program that fails inside a pipeline, as in `npm install | tail`, without changing the exit code.

use banyan_workspace::{Environment, process};
use std::borrow::Cow;

const MARK: &str = "[A program in a pipeline failed with exit code ";

/// Before each command, and at the end, it looks at all but the last status of the pipeline before. 141 is a writer
/// whose reader had enough. Passing `$_` last keeps its value, and staying on one line keeps line numbers.
const TRAP_SCRIPT: &str = r#"__pipe() { local s; for s in "${@:1:$#-2}"; do case $s in 0|141) ;; *) __piped=$s;; esac; done; }; trap '__pipe "${PIPESTATUS[@]}" "$_"' DEBUG; "#;

/// A command that sets up traps, tracing or `pipefail` is left to do so.
pub(super) fn watched<'a>(command: &'a str, environment: &Environment) -> Cow<'a, str> {
    let is_own = ["pipefail", "trap ", "set -x", "set -ex"].iter().any(|words| command.contains(words));
    let is_bash = || process::shell::find(environment).is_ok_and(|shell| shell.file_stem() == Some("bash".as_ref()));
    if !command.replace("||", "").contains('|') || is_own || !is_bash() {
        return command.into();
    }
    format!(r#"{TRAP_SCRIPT}trap '[ -z "${{__piped-}}" ] || printf "\n%s\n" "{MARK}$__piped]"' EXIT; {command}"#).into()
}

pub(super) fn failure(printed: &str) -> Option<i32> {
    printed.lines().rev().find_map(|line| line.strip_prefix(MARK)?.strip_suffix(']')?.parse().ok())
}
