//! Programs that run other programs, and variables that change them.

use super::{Word, git};
use crate::paths::IGNORES_CASE;
use std::borrow::Cow;

const HARMLESS_VARIABLES: &[&str] = &[
    "CARGO_TERM_COLOR",
    "CGO_ENABLED",
    "CI",
    "COLUMNS",
    "FORCE_COLOR",
    "GOARCH",
    "GOOS",
    "LANG",
    "LC_ALL",
    "LC_COLLATE",
    "LC_CTYPE",
    "NODE_ENV",
    "NO_COLOR",
    "PYTHONDONTWRITEBYTECODE",
    "PYTHONUNBUFFERED",
    "RUST_BACKTRACE",
    "RUST_LOG",
    "TERM",
    "TZ",
];

/// Any of their arguments may begin a command.
const RUNNERS: &[&str] = &[
    "builtin", "busybox", "chroot", "command", "doas", "env", "exec", "flock", "ionice", "nice", "nohup", "parallel",
    "setsid", "stdbuf", "strace", "su", "sudo", "time", "timeout", "watch", "xargs",
];

/// Their arguments are shell text.
const INTERPRETERS: &[&str] = &["alias", "bash", "dash", "eval", "fish", "ksh", "sh", "trap", "zsh"];

const WINDOWS_SHELLS: &[&str] = &["cmd", "powershell", "pwsh", "start", "wsl"];

/// How many leading arguments of a runner are tried as the start of a command of any length.
const MAX_RUNNER_ARGUMENTS: usize = 24;
/// Later ones are tried with this many words, which keeps the work linear.
const LATE_COMMAND_WORDS: usize = 8;

pub fn is_harmless_variable(name: &str) -> bool {
    HARMLESS_VARIABLES.contains(&name)
}

/// A script's own variable: by convention, those that programs read are in capitals.
pub fn is_scratch_variable(name: &str) -> bool {
    is_harmless_variable(name)
        || name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_')
            && !name.ends_with("_proxy")
            && !name.starts_with("npm_")
}

/// The command inside wrappers that change neither what it does nor where.
pub fn unwrap(mut words: Vec<Word>) -> Vec<Word> {
    for _ in 0..MAX_RUNNER_ARGUMENTS {
        let texts: Vec<_> = words.iter().map_while(Word::literal).take(5).collect();
        let is_number = |text: &str| text.starts_with(|c: char| c.is_ascii_digit());
        let length = match texts[..] {
            ["timeout", "-k" | "-s", _, duration, ..] if is_number(duration) => 4,
            ["timeout", duration, ..] if is_number(duration) => 2,
            ["nice", "-n", _, ..] => 3,
            ["time", "-p", ..] | ["stdbuf", "-oL" | "-o0" | "-eL", ..] => 2,
            ["time" | "nice" | "nohup" | "command" | "builtin" | "noglob" | "xargs", ..] => 1,
            _ => break,
        };
        if texts.get(length).is_none_or(|program| program.starts_with('-')) {
            break;
        }
        if texts[0] == "xargs" {
            words.push(Word::dynamic("$@"));
        }
        words.drain(..length);
    }
    words
}

/// The text that `bash -c` would run.
pub fn inline_script(words: &[Word]) -> Option<&str> {
    match words {
        [shell, option, script]
            if shell.literal() == Some("bash") && matches!(option.literal(), Some("-c" | "-lc")) =>
        {
            script.literal().filter(|script| !script.starts_with(['-', '+']))
        }
        _ => None,
    }
}

/// As a rule would name it: on Windows, `C:\bin\RM.exe` is `rm`.
fn program_name(word: &Word) -> Cow<'_, str> {
    let name = word.text.rsplit(std::path::is_separator).next().unwrap_or_default();
    if !IGNORES_CASE {
        return name.into();
    }
    let name = name.to_lowercase();
    let bare = [".exe", ".com", ".cmd", ".bat"].iter().find_map(|ending| name.strip_suffix(ending));
    bare.unwrap_or(&name).to_owned().into()
}

/// Whether the command runs shell text that is only known once it runs.
pub fn runs_unknown_text(words: &[Word]) -> bool {
    words.split_first().is_some_and(|(program, arguments)| {
        let takes_text = program.text == "eval"
            || arguments.iter().any(|word| word.text.starts_with('-') && word.text.ends_with('c'));
        program.literal().is_none()
            || hands_over_computed_program(words)
            || INTERPRETERS.contains(&&*program_name(program)) && takes_text && arguments.iter().any(Word::is_dynamic)
    })
}

/// As in `sudo -u root $program`. Which options take a value is not known, so any that ends in a letter may.
fn hands_over_computed_program(words: &[Word]) -> bool {
    let (mut is_awaited, mut may_be_value) = (true, false);
    for at in starts(words) {
        is_awaited |= follows_exec(words, at);
        let (word, name) = (&words[at], program_name(&words[at]));
        let only_looks_up =
            name == "command" && words.get(at + 1).is_some_and(|next| matches!(&*next.text, "-v" | "-V"));
        if !is_awaited || only_looks_up {
            is_awaited = false;
            continue;
        }
        let is_setting = word.text.split_once('=').is_some_and(|(name, _)| !name.contains(['$', '`', '{']));
        if word.is_dynamic() && !is_setting {
            return true;
        }
        let is_option = word.text.starts_with('-');
        let is_number = word.text.starts_with(|c: char| c.is_ascii_digit());
        is_awaited = may_be_value || is_setting || is_option || is_number || RUNNERS.contains(&&*name);
        may_be_value = is_option && !is_setting && word.text.ends_with(char::is_alphabetic)
            || matches!(&*name, "chroot" | "flock" | "su");
    }
    false
}

fn follows_exec(words: &[Word], at: usize) -> bool {
    at > 0 && matches!(words[at - 1].text.as_str(), "-exec" | "-execdir" | "-ok" | "-okdir")
}

pub fn join(words: &[Word], part: impl Fn(&Word) -> &str) -> String {
    words.iter().map(part).collect::<Vec<_>>().join(" ")
}

/// Where a program may start: at the first word, after `-exec`, and anywhere after a program that runs its arguments.
fn starts(words: &[Word]) -> impl Iterator<Item = usize> {
    let mut runs_arguments = false;
    (0..words.len()).filter(move |&at| {
        let starts = at == 0 || runs_arguments || follows_exec(words, at);
        if starts && !runs_arguments {
            let program = program_name(&words[at]);
            runs_arguments = RUNNERS.contains(&&*program)
                || INTERPRETERS.contains(&&*program)
                || cfg!(windows) && WINDOWS_SHELLS.contains(&&*program);
        }
        starts
    })
}

/// The text that this command has another shell read, as in `sudo sh -c TEXT`.
pub fn handed_scripts(words: &[Word]) -> Vec<Word> {
    let (mut scripts, mut in_shell, mut takes_text) = (Vec::new(), false, false);
    for at in starts(words) {
        let (word, rest) = (&words[at], &words[at + 1..]);
        match (&*program_name(word), at) {
            _ if word.text.starts_with('-') => {
                let is_short = !word.text.starts_with("--");
                takes_text |= in_shell && (is_short && word.text.contains('c') || word.text == "--command");
            }
            _ if takes_text => {
                scripts.push(word.clone());
                (in_shell, takes_text) = (false, false);
            }
            ("trap", 0) => takes_text = true,
            ("eval", 0) | ("watch", _) => {
                // The options of `watch` come first, and `env` stands in for it as a runner that takes no text.
                let text =
                    format!("{} {}", if word.text == "eval" { "" } else { "env" }, join(rest, |word| &word.text));
                scripts.push(if rest.iter().any(Word::is_dynamic) { Word::dynamic(&text) } else { Word::plain(&text) });
                break;
            }
            (program, _) => in_shell |= INTERPRETERS.contains(&program) || matches!(program, "su" | "flock"),
        }
    }
    scripts
}

/// Adds the ways in which a deny rule may spell this command, or one that it hands to another program.
pub fn spell(words: &[Word], spellings: &mut Vec<String>) {
    for (count, start) in starts(words).enumerate() {
        let end = if count < MAX_RUNNER_ARGUMENTS { words.len() } else { words.len().min(start + LATE_COMMAND_WORDS) };
        let (words, word) = (&words[..end], &words[start]);
        let (name, arguments) = (program_name(word), &words[start + 1..]);
        let named = |arguments| format!("{name} {}", join(arguments, |word| &word.text)).trim_end().to_owned();
        spellings.extend([join(&words[start..], |word| &word.source), join(&words[start..], |word| &word.text)]);
        spellings.push(named(arguments));
        if IGNORES_CASE {
            // A rule may name the program in the case and with the ending that it is written in.
            let written = word.text.rsplit(std::path::is_separator).next().unwrap_or_default();
            spellings.push(format!("{written} {}", join(arguments, |word| &word.text)).trim_end().to_owned());
        }
        if name == "git" {
            spellings.push(named(git::without_global_options(arguments)));
        }
        if start > 0 {
            spell_roughly(&word.text, spellings);
        }
    }
}

/// Adds whatever looks like a command in text that was not parsed.
pub fn spell_roughly(text: &str, spellings: &mut Vec<String>) {
    const LEADING: &[&str] = &["if", "then", "elif", "else", "while", "until", "do", "!", "-c"];
    for fragment in text.split([';', '&', '|', '\n', '(', ')', '{', '}', '`']) {
        let fragment = fragment.replace(['\'', '"', '\\'], "");
        let leads =
            |word: &&str| word.contains('=') || [LEADING, RUNNERS, INTERPRETERS].iter().any(|set| set.contains(word));
        let words: Vec<_> = fragment.split_whitespace().collect();
        let command = &words[words.iter().take_while(|word| leads(word)).count()..];
        spellings.extend([words.join(" "), command.join(" ")].into_iter().filter(|text| !text.is_empty()));
    }
}
