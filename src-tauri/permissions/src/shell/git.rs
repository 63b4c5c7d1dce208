//! Which git commands only read.

use super::options::{Arguments, reads};
use super::{Effect, Operand, Reach, Word, is_in};

const READING: &str = "blame cat-file check-ignore cherry count-objects describe diff diff-tree for-each-ref grep log \
    ls-files ls-tree merge-base name-rev rev-list rev-parse shortlog show show-branch show-ref status";
/// Options that only choose what `git branch` and `git tag` list, and how.
const LISTING: &str = "-a -r -v -vv -av -avv -n --all --remotes --verbose --no-color --sort= --format=";
/// With these options, `git branch` and `git tag` take other words for patterns or commits, and create nothing.
const FILTERING: &str = "-l --list --merged --no-merged --contains --points-at";
/// Settings that hold no secret.
const PLAIN_SETTINGS: &str = "user.name user.email remote.origin.url init.defaultBranch core.autocrlf core.hooksPath";

/// These read no object and no working file, so nothing in a repository's configuration makes them run a program.
const INERT: &[&[&str]] = &[
    &["--version"],
    &["branch", "--show-current"],
    &["remote"],
    &["remote", "-v"],
    &["rev-parse", "HEAD"],
    &["rev-parse", "--abbrev-ref", "HEAD"],
    &["rev-parse", "--show-toplevel"],
    &["rev-parse", "--is-inside-work-tree"],
];

pub fn without_global_options(mut words: &[Word]) -> &[Word] {
    while let Some(option) = words.first().filter(|word| word.text.starts_with('-')) {
        let takes_value = ["-C", "-c", "--git-dir", "--work-tree", "--namespace"].contains(&option.text.as_str());
        words = words.get(1 + usize::from(takes_value)..).unwrap_or_default();
    }
    words
}

/// `None` unless the program is git, in the folder where it starts.
pub fn git_subcommand(words: &[Word]) -> Option<&str> {
    let (program, rest) = words.split_first()?;
    let subcommand = without_global_options(rest);
    let options = &rest[..rest.len() - subcommand.len()];
    let stays = !options.iter().any(|option| option.text == "-C" || option.text.starts_with("--git-dir"));
    subcommand.first().filter(|_| program.text == "git" && stays).map(|word| word.text.as_str())
}

pub fn effect(words: &[Word]) -> Effect {
    let harmless = words.iter().take_while(|word| matches!(word.literal(), Some("--no-pager" | "--no-optional-locks")));
    let words = &words[harmless.count()..];
    let texts: Vec<_> = words.iter().map(|word| word.text.as_str()).collect();
    let here = Word::plain(".");
    if INERT.contains(&&texts[..]) {
        return Effect::Touches(reads([&here], Reach::Itself));
    }
    let Some((subcommand, rest)) = texts.split_first() else { return Effect::Unknown };
    let arguments = Arguments { words: &words[1..], valued: "GSn" };
    let only_reads = match (*subcommand, rest) {
        ("branch" | "tag", options) => only_lists(options),
        ("stash", ["list" | "show", ..]) | ("worktree", ["list", ..]) | ("reflog", [] | ["show", ..]) => true,
        ("reflog", [count] | ["-n", count]) => count.parse::<i32>().is_ok(),
        ("remote", ["get-url", _]) | ("submodule", ["status"]) => true,
        ("symbolic-ref", ["--short", name] | [name]) => !name.starts_with('-'),
        ("config", ["--get", key] | [key]) => is_in(PLAIN_SETTINGS, key),
        _ => is_in(READING, subcommand),
    };
    if !only_reads {
        return Effect::Unknown;
    }
    // `git grep -n` takes no value, so risky letters are sought in whole clusters there.
    let options = Arguments { valued: if *subcommand == "grep" { "" } else { "GS" }, ..arguments };
    if options.has("-O --output --ext-diff --open-files-in-pager") {
        return Effect::Escapes;
    }
    let reads_other_files = match *subcommand {
        "blame" => Arguments { valued: "", ..arguments }.has("-S --contents --ignore-revs-file"),
        "grep" => options.has("-f --file"),
        "ls-files" => options.has("-X --exclude-from"),
        _ => false,
    };
    let options_end = rest.iter().position(|text| *text == "--").unwrap_or(rest.len());
    let is_vague = |(index, word): (usize, &Word)| word.is_dynamic() || index < options_end && word.may_become_option();
    if reads_other_files || options.has("--no-index --help") || arguments.words.iter().enumerate().any(is_vague) {
        return Effect::Unknown;
    }
    let shows_working_files =
        matches!(*subcommand, "diff" | "grep") || *subcommand == "status" && options.has("-v --verbose");
    let reach = if shows_working_files { Reach::Tree } else { Reach::Itself };
    // Revisions are taken for paths too, and `HEAD:file` for that file.
    let named = Arguments { valued: "", ..arguments }.operands();
    let mut operands = reads(named.iter().copied(), if *subcommand == "diff" { Reach::Tree } else { Reach::Itself });
    let in_revisions = named.iter().filter_map(|word| word.text.split_once(':'));
    operands.extend(in_revisions.map(|(_, path)| Operand::read(&Word::plain(path), Reach::Itself)));
    operands.push(Operand::read(&here, reach));
    Effect::Git(operands)
}

/// The folder and the arguments of `git -C FOLDER ...`.
pub fn in_folder(words: &[Word]) -> Option<(&Word, &[Word])> {
    let [git, option, folder, rest @ ..] = words else { return None };
    (git.literal() == Some("git") && option.literal() == Some("-C")).then_some((folder, rest))
}

fn only_lists(arguments: &[&str]) -> bool {
    let filters = arguments.iter().any(|word| is_in(FILTERING, word));
    arguments.iter().all(|word| match word.split_inclusive('=').next() {
        Some(option) if option.starts_with('-') => is_in(LISTING, option) || is_in(FILTERING, option),
        _ => filters,
    })
}
