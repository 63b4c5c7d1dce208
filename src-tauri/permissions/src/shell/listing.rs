//! Commands that hand the files which they find to a reader, as `find src -name '*.rs' | xargs wc -l` does.
//!
//! The text does not name those files, so they are looked up on the disk when the command is judged.

use super::{Effect, Operand, Reach, Step, Word, is_in, programs};
use crate::paths;
use crate::pattern::wildcard;
use std::path::Path;
use walkdir::{DirEntry, WalkDir};

const MAX_ENTRIES: usize = 250_000;
/// `xargs` removes these characters from a path.
const QUOTES: [char; 3] = ['\'', '"', '\\'];
/// These only read, however many files they are given.
const READERS: &str = "cat du egrep fgrep file grep head ls md5sum nl rg sha256sum stat tail wc";
/// The tests of `find` that print nothing, without a value and with one.
const PLAIN_TESTS: &str = "( ) ! -a -and -empty -not -o -or -prune";
const VALUED_TESTS: &str = "-iname -ipath -maxdepth -mindepth -mmin -mtime -name -path -size -type";

/// The files below an operand that a reader is handed.
#[derive(Clone, Default)]
pub struct Listing {
    /// Each file's name matches one of these, in lower case. Without any, it may be any file.
    names: Vec<String>,
    /// `xargs` cuts the paths at blanks.
    splits: bool,
    /// The reader shows what is in a file, and not just its size.
    shows_content: bool,
}

impl Listing {
    /// Whether each file that may be listed reaches the reader as itself, stays in `folder` and passes `is_allowed`.
    pub fn is_harmless(&self, folder: &Path, is_allowed: impl Fn(&Path) -> bool) -> bool {
        let is_harmless = |entry: &DirEntry| {
            let name = entry.file_name().to_string_lossy().to_lowercase();
            if !self.names.is_empty() && !self.names.iter().any(|pattern| wildcard(pattern, &name)) {
                return true;
            }
            let path = entry.path();
            let text = banyan_workspace::system::slashed(path.strip_prefix(folder).unwrap_or(path));
            let may_be_option = text.split_whitespace().any(|piece| piece.starts_with('-')) || text.contains(QUOTES);
            let may_be_another = self.splits && text.contains(char::is_whitespace)
                || entry.path_is_symlink() && !paths::resolve(path).starts_with(folder);
            !(may_be_option || self.shows_content && may_be_another) && is_allowed(path)
        };
        let mut entries = WalkDir::new(folder).into_iter().flatten();
        entries.by_ref().take(MAX_ENTRIES).all(|entry| is_harmless(&entry)) && entries.next().is_none()
    }
}

/// A leading `~` would be taken for a name.
fn literals(words: &[Word]) -> Option<Vec<&str>> {
    words.iter().map(|word| word.literal().filter(|text| !text.starts_with('~'))).collect()
}

/// The effect of `find ... -exec READER {} +`.
pub fn executed(words: &[Word]) -> Option<Effect> {
    let texts = literals(words)?;
    let at = texts.iter().position(|text| *text == "-exec")?;
    let [reader @ .., "{}", "+" | ";"] = &texts[at + 1..] else { return None };
    let is_one_command = !reader.iter().any(|text| text.contains("{}") || *text == ";");
    let (folders, names) = found(&texts[..at]).filter(|_| is_one_command)?;
    read(reader, &folders, Listing { names, ..Listing::default() })
}

/// The effect of the last step of `LISTER | FILTER... | xargs READER`. `xargs` is that step as it was written.
pub fn piped(feeding: &[Step], xargs: &[Word]) -> Option<Effect> {
    let (lister, filters) = feeding.split_first()?;
    let passes_whole_lines = |step: &Step| match literals(&step.words).as_deref() {
        Some(["sort" | "head" | "tail"] | ["sort", "-r" | "-u"]) => true,
        Some(["head" | "tail", count] | ["head" | "tail", "-n", count]) => count.parse::<i32>().is_ok(),
        Some(["grep", options @ .., pattern]) => {
            !pattern.starts_with('-') && options.iter().all(|option| is_in("-v -E -i -vE -vi", option))
        }
        _ => false,
    };
    if feeding.iter().any(|step| step.changes_environment) || !filters.iter().all(passes_whole_lines) {
        return None;
    }
    let (folders, names) = match &literals(&lister.words)?[..] {
        ["git", "ls-files", arguments @ ..] => (vec!["."], tracked(arguments)?),
        [find @ .., "-print" | "-print0"] | find => found(find)?,
    };
    let texts = literals(xargs)?;
    let (mut rest, mut splits) = (texts.strip_prefix(&["xargs"])?, true);
    let reader = loop {
        rest = match rest {
            ["-0", rest @ ..] => {
                splits = false;
                rest
            }
            ["-r" | "-n1" | "-I{}", rest @ ..] | ["-n", _, rest @ ..] | ["-I", "{}", rest @ ..] => rest,
            reader => break reader.strip_suffix(&["{}"]).unwrap_or(reader),
        };
    };
    // Paths stay whole only if both ends take the same mark for their end.
    let ends_with_null = lister.words.iter().any(|word| is_in("-print0 -z", &word.text));
    if splits == ends_with_null || ends_with_null && !filters.is_empty() {
        return None;
    }
    let listing = Listing { names, splits, ..Listing::default() };
    read(reader, &folders, listing).filter(|_| !reader.iter().any(|text| text.contains("{}")))
}

/// The folders and the name patterns of a `find` that has tests only.
fn found<'a>(words: &[&'a str]) -> Option<(Vec<&'a str>, Vec<String>)> {
    let words = words.strip_prefix(&["find"])?;
    let is_test = |word: &&str| word.starts_with('-') || is_in(PLAIN_TESTS, word);
    let (folders, mut rest) = words.split_at(words.iter().position(is_test).unwrap_or(words.len()));
    let mut tests = Vec::new();
    loop {
        let (test, value, more) = match rest {
            [] => break,
            [test, value, more @ ..] if is_in(VALUED_TESTS, test) => (*test, *value, more),
            [test, more @ ..] if is_in(PLAIN_TESTS, test) => (*test, "", more),
            _ => return None,
        };
        tests.push((test, value));
        rest = more;
    }
    let is_name = |test| is_in("-name -iname", test);
    // The patterns bound what is found only if none is negated and each alternative is one of them.
    let bounds = tests.windows(2).all(|pair| match (pair[0].0, pair[1].0) {
        ("!" | "-not", next) => !is_name(next) && !is_in("( ! -not", next),
        (before, "-o" | "-or") => is_name(before),
        ("-o" | "-or", next) => is_name(next),
        _ => true,
    });
    let names = tests.iter().filter(|(test, _)| bounds && is_name(test)).map(|(_, pattern)| pattern.to_lowercase());
    let names = names.map(|pattern| if pattern.contains(['?', '[', '\\']) { "*".into() } else { pattern });
    let is_whole = |folder: &&str| !folder.contains(char::is_whitespace) && !folder.contains(QUOTES);
    let folders = if folders.is_empty() { &["."] } else { folders };
    folders.iter().all(is_whole).then(|| (folders.to_vec(), names.collect()))
}

/// The name patterns of a `git ls-files` that prints only paths below the current folder.
fn tracked(arguments: &[&str]) -> Option<Vec<String>> {
    let is_option = |word: &&str| is_in("-- -c -o -z --cached --exclude-standard --others", word);
    let paths: Vec<_> = arguments.iter().copied().filter(|word| !is_option(word)).collect();
    let is_ending = |path: &&str| path.strip_prefix("*.").is_some_and(|rest| rest.chars().all(char::is_alphanumeric));
    let names = paths.iter().filter(|_| paths.iter().all(is_ending)).map(|path| path.to_lowercase());
    paths.iter().all(|path| !path.starts_with(['-', ':', '/']) && !path.contains("..")).then(|| names.collect())
}

fn read(reader: &[&str], folders: &[&str], mut listing: Listing) -> Option<Effect> {
    let program = *reader.first().filter(|program| is_in(READERS, program))?;
    let words: Vec<_> = reader.iter().copied().map(Word::plain).collect();
    let Effect::Touches(mut operands) = programs::effect(&words) else { return None };
    listing.shows_content = program != "wc";
    // A folder that is listed would be searched whole.
    if operands.iter().any(|operand| matches!(operand.reach, Reach::Tree)) {
        listing.names.clear();
    }
    let listed =
        |folder| Operand { listing: Some(listing.clone()), ..Operand::read(&Word::plain(folder), Reach::Itself) };
    operands.extend(folders.iter().copied().map(listed));
    Some(Effect::Touches(operands))
}
