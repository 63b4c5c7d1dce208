//! The programs whose effects are known.

use super::options::{Arguments, reads};
use super::{Effect, Operand, Reach, Word, git, is_in};

/// A program that reads the files it is given: its names, the short options that take a value, and the options with
/// which it writes, runs programs, follows links or reads other files.
const READERS: &[(&str, &str, &str)] = &[
    ("cat tac rev nl paste comm cmp realpath readlink cksum od fold expand df", "", ""),
    ("md5sum sha1sum sha256sum sha512sum shasum", "", "-c --check"),
    ("head tail", "nc", ""),
    ("column", "sc", ""),
    ("cut", "bcdf", ""),
    ("stat", "c", ""),
    ("ls", "", "-L --dereference"),
    ("wc", "", "--files0-from"),
    ("du", "d", "-L -X --dereference --exclude-from --files0-from"),
    ("tree", "", "-o -l -R -H --fromfile --gitfile --infofile"),
    ("file", "", "-C -f -m -M -z -Z --compile --files-from --magic-file --uncompress"),
    ("sort", "kt", "-o -T --output --temporary-directory --compress-program --files0-from --random-source"),
];

const FIND_ACTIONS: &[&str] =
    &["-exec", "-execdir", "-ok", "-okdir", "-delete", "-fls", "-fprint", "-fprint0", "-fprintf"];

pub fn effect(words: &[Word]) -> Effect {
    let Some((program, words)) = words.split_first() else { return Effect::Unknown };
    let is_plain = !words.iter().any(Word::may_become_option);
    let has = |options| Arguments { words, valued: "" }.has(options);
    let operands = match program.literal().unwrap_or_default() {
        "watch" | "setsid" | "ionice" | "flock" => return Effect::Escapes,
        "find" if words.iter().any(|word| FIND_ACTIONS.contains(&word.text.as_str())) => return Effect::Escapes,
        "rg" if has("--pre --hostname-bin") => return Effect::Escapes,
        "sort" if has("--compress-program") => return Effect::Escapes,
        "git" => return git::effect(words),
        "echo" | "pwd" | "true" | "false" | ":" | "sleep" | "seq" | "tr" | "basename" | "dirname" | "whoami" | "id"
        | "uname" | "arch" | "nproc" | "uptime" | "free" | "which" | "type" => Some(Vec::new()),
        "hostname" => words.is_empty().then(Vec::new),
        "set" => {
            let is_strictness = |word: &Word| word.literal().is_some_and(|text| is_in("-e -u -x -eu -ex -eux", text));
            let texts: Vec<_> = words.iter().map(Word::literal).collect();
            let fails_pipes = matches!(texts[..], [Some("-o" | "-eo" | "-euo" | "-euxo"), Some("pipefail")]);
            (fails_pipes || !words.is_empty() && words.iter().all(is_strictness)).then(Vec::new)
        }
        "pip" | "pip3" => {
            let is_name = |word: &Word| word.literal().is_some_and(|text| text.starts_with(char::is_alphanumeric));
            let lists = words.first().is_some_and(|action| is_in("list freeze show", &action.text));
            (lists && words.iter().all(is_name)).then(Vec::new)
        }
        "command" => words.first().is_some_and(|option| option.literal() == Some("-v")).then(Vec::new),
        // `-v` and `%n` assign to a variable, whose subscript can run commands.
        "printf" => words.first().and_then(Word::literal).filter(|format| is_plain_format(format)).map(|_| Vec::new()),
        "date" => (is_plain && words.iter().all(|word| word.text.starts_with('+') || word.text == "-u")).then(Vec::new),
        "test" | "[" => {
            (is_plain && !has("-v")).then(|| reads(Arguments { words, valued: "" }.operands(), Reach::Itself))
        }
        "cd" => destination(words).map(|folder| reads([folder], Reach::Itself)),
        "find" if is_plain => find(words),
        "grep" | "egrep" | "fgrep" => {
            let arguments = Arguments { words, valued: "ABCem" };
            let reach = if arguments.has("-r -d --recursive --directories") { Reach::Tree } else { Reach::Itself };
            let known = !arguments.has("-f -R -S --file --exclude-from --dereference-recursive");
            known.then(|| search(&arguments, reach))
        }
        "rg" if is_plain => {
            let arguments = Arguments { words, valued: "ABCegmrtT" };
            let has_file = words.iter().any(|word| word.text.split('=').next() == Some("--file"));
            let known = !has_file && !arguments.has("-f -L -z --follow --search-zip --ignore-file");
            known.then(|| search(&arguments, Reach::Tree))
        }
        "jq" if is_plain => jq(words),
        "awk" if is_plain => awk(words),
        "sed" if is_plain => sed(words),
        "diff" => {
            let known = !has("-X -l --from-file --to-file --exclude-from --paginate");
            known.then(|| reads(Arguments { words, valued: "U" }.operands(), Reach::Linked))
        }
        // A second operand is its output.
        "uniq" => Some(Arguments { words, valued: "fsw" }.operands())
            .filter(|files| files.len() < 2 && words.iter().all(|word| word.literal().is_some()))
            .map(|files| reads(files, Reach::Itself)),
        name @ ("mkdir" | "touch" | "tee" | "rm" | "rmdir" | "cp" | "mv") => file_command(name, words),
        name => READERS.iter().find(|(names, ..)| is_in(names, name)).and_then(|&(_, valued, risky)| {
            let arguments = Arguments { words, valued };
            let can_write = matches!(name, "sort" | "tree" | "file");
            let mut files = arguments.operands();
            let here = Word::plain(".");
            files.extend((files.is_empty() && matches!(name, "ls" | "du" | "tree")).then_some(&here));
            (!arguments.has(risky) && (is_plain || !can_write)).then(|| reads(files, Reach::Itself))
        }),
    };
    operands.map_or(Effect::Unknown, Effect::Touches)
}

/// The folder of a plain `cd FOLDER`.
pub fn destination(arguments: &[Word]) -> Option<&Word> {
    match arguments {
        [folder] if folder.literal().is_some_and(|text| !text.starts_with('-')) => Some(folder),
        _ => None,
    }
}

fn is_plain_format(format: &str) -> bool {
    let assigns = |directive: &str| {
        directive.trim_start_matches(|c: char| !c.is_alphabetic() || "hjlLtz".contains(c)).starts_with('n')
    };
    !format.starts_with('-')
        && !format.split('%').skip(1).any(|directive| assigns(directive.split('\\').next().unwrap_or_default()))
}

fn search(arguments: &Arguments, reach: Reach) -> Vec<Operand> {
    let mut files = arguments.operands();
    let lists_files = arguments.words.iter().any(|word| word.text == "--files");
    if !lists_files && !arguments.has("-e --regexp") && files.first().is_some_and(|first| first.literal().is_some()) {
        files.remove(0);
    }
    // After a long option, what looks like a file may be its value, which leaves the current folder to be searched.
    let has_long_option = arguments.words.iter().any(|word| word.text.starts_with("--") && !word.text.contains('='));
    let here = Word::plain(".");
    if matches!(reach, Reach::Tree) && (files.is_empty() || has_long_option) {
        files.push(&here);
    }
    reads(files, if lists_files { Reach::Itself } else { reach })
}

fn find(words: &[Word]) -> Option<Vec<Operand>> {
    let is_option = |word: &Word| word.text.starts_with('-') || word.text == "(" || word.text == "!";
    let (folders, expression) = words.split_at(words.iter().position(is_option).unwrap_or(words.len()));
    // Options before the folders are the short ones; an expression begins with a whole word.
    let has_leading_option = expression
        .first()
        .is_some_and(|word| word.text.starts_with("-O") || word.text.starts_with('-') && word.text.len() < 3);
    let roams = expression.iter().any(|word| word.text == "-follow" || word.text == "-files0-from");
    let here = Word::plain(".");
    (!has_leading_option && !roams)
        .then(|| reads(folders.iter().chain(folders.is_empty().then_some(&here)), Reach::Itself))
}

fn jq(words: &[Word]) -> Option<Vec<Operand>> {
    let arguments = Arguments { words, valued: "" };
    let loads = arguments.has("-f -L --from-file --rawfile --slurpfile --library-path --run-tests")
        || words.iter().any(|word| word.text.contains("import") || word.text.contains("include"));
    let operands = arguments.operands();
    let (filter, files) = operands.split_first()?;
    (!loads && filter.literal().is_some()).then(|| reads(files.iter().copied(), Reach::Itself))
}

/// Only scripts that print what they read. Redirections stand in a `print`, and all else that reaches out has a name.
fn awk(words: &[Word]) -> Option<Vec<Operand>> {
    let words = match words {
        [option, separator, rest @ ..] if option.text == "-F" && separator.literal().is_some() => rest,
        [option, rest @ ..] if option.literal().is_some_and(|text| text.starts_with("-F")) => rest,
        words => words,
    };
    let (script, files) = words.split_first()?;
    let script = script.literal()?;
    let reaches_out = ["system", "getline", "ARGV", "SYMTAB", "@", "\\\n"].iter().any(|name| script.contains(name))
        || script.split_once("print").is_some_and(|(_, rest)| rest.contains(['>', '|']));
    let is_file = |word: &Word| !word.text.starts_with('-') && !word.text.contains('=');
    (!reaches_out && !script.starts_with('-') && files.iter().all(is_file)).then(|| reads(files, Reach::Itself))
}

/// Only printing lines by number or pattern, and one plain substitution: other scripts can write files and run
/// programs.
fn sed(words: &[Word]) -> Option<Vec<Operand>> {
    let (options, operands): (Vec<_>, Vec<_>) = words.iter().partition(|word| word.text.starts_with('-'));
    let (script, files) = operands.split_first()?;
    let script = script.literal()?;
    // Every second part between slashes is a pattern, unless an escape or a bracket holds a slash.
    let parts: Vec<_> = script.split('/').collect();
    let is_cut_right = parts.len() % 2 == 1 && !script.contains(['[', '\n']) && !script.contains("\\/");
    let prints = is_cut_right
        && parts.iter().step_by(2).flat_map(|part| part.chars()).all(|c| c.is_ascii_digit() || ",;$+pq ".contains(c));
    let substitutes = matches!(parts[..], ["s", _, _, "" | "g"]) && !script.contains('\n');
    if !(prints || substitutes)
        || options.iter().any(|option| !["-n", "-E", "-r", "-i"].contains(&option.text.as_str()))
    {
        return None;
    }
    let edits = options.iter().any(|option| option.text == "-i");
    let operand = if edits { Operand::write } else { Operand::read };
    // Elsewhere `-i` takes the next word, which makes a file's name the script.
    (!edits || cfg!(target_os = "linux")).then(|| files.iter().map(|file| operand(file, Reach::Itself)).collect())
}

fn file_command(name: &str, words: &[Word]) -> Option<Vec<Operand>> {
    let letters = match name {
        "mkdir" => "pv",
        "rm" | "cp" => "rRfv",
        "tee" => "a",
        _ => "fv",
    };
    let is_known = |option: &str| option == "-" || option.chars().all(|letter| letters.contains(letter));
    if !words.iter().filter_map(|word| word.text.strip_prefix('-')).all(is_known) {
        return None;
    }
    let files = Arguments { words, valued: "" }.operands();
    if !matches!(name, "cp" | "mv") {
        let reach = if name == "rm" { Reach::Tree } else { Reach::Itself };
        return (!files.is_empty()).then(|| files.iter().map(|file| Operand::write(file, reach)).collect());
    }
    let (destination, sources) = files.split_last()?;
    let source = if name == "mv" { Operand::write } else { Operand::read };
    let each = sources
        .iter()
        .flat_map(|file| [source(file, Reach::Linked), Operand::write(&file.placed_in(destination), Reach::Itself)]);
    let reach = if destination.literal().is_some() { Reach::Itself } else { Reach::Linked };
    Some(each.chain([Operand::write(destination, reach)]).collect())
}
