//! The Grep tool.

use super::{
    Walk,
    results::{Results, Tally},
};
use crate::{Call, Context, Input, Workdir, blocking, files::is_pdf, output::clip};
use banyan_protocol::{Access, ToolOutput};
use futures_util::future::BoxFuture;
use grep_matcher::{LineTerminator, Matcher};
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};
use ignore::{
    DirEntry,
    overrides::{Override, OverrideBuilder},
    types::{Types, TypesBuilder},
};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use std::{
    io,
    path::{Path, PathBuf},
    sync::OnceLock,
};

const DEFAULT_RESULTS: usize = 250;
const MAX_RESULTS: usize = 100_000;
const MAX_LINE_BYTES: usize = 500;
/// For one line, or for one file in a multiline search.
const MAX_HEAP_BYTES: usize = 256 << 20;

/// Search file contents with a ripgrep regex; escape literal brackets, as in `foo\(`. Skips binary files and what git
/// ignores, unless `path` points there. Use this rather than grep in a shell.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Grep {
    pattern: String,
    /// File or folder; default yours
    path: Option<String>,
    /// Only these files, like *.{ts,tsx}; ! excludes
    glob: Option<String>,
    /// A ripgrep file type, like rust or py
    #[serde(rename = "type")]
    file_type: Option<String>,
    /// Default files_with_matches; content shows the lines
    output_mode: Option<Mode>,
    /// Ignore case
    #[serde(rename = "-i")]
    ignore_case: Option<bool>,
    /// Line numbers; default true
    #[serde(rename = "-n")]
    numbers: Option<bool>,
    /// Only the matching parts
    #[serde(rename = "-o")]
    only_matching: Option<bool>,
    /// Lines after
    #[serde(rename = "-A")]
    after: Option<usize>,
    /// Lines before
    #[serde(rename = "-B")]
    before: Option<usize>,
    /// Lines around
    #[serde(rename = "-C")]
    around: Option<usize>,
    #[schemars(skip)]
    context: Option<usize>,
    /// Most results; default 250
    head_limit: Option<usize>,
    /// Results to skip
    offset: Option<usize>,
    /// Let the pattern, and its dots, span lines
    multiline: Option<bool>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Mode {
    Content,
    FilesWithMatches,
    Count,
}

impl Input for Grep {
    const NAME: &str = "Grep";

    fn into_call(self, workdir: &Workdir) -> Result<Box<dyn Call>, String> {
        let base = workdir.locate(self.path.as_deref().unwrap_or_default())?;
        Ok(Box::new(Search { base, mode: self.output_mode.unwrap_or(Mode::FilesWithMatches), input: self }))
    }
}

struct Search {
    base: PathBuf,
    mode: Mode,
    input: Grep,
}

impl Call for Search {
    fn access(&self) -> Access {
        Access::Read { path: self.base.clone() }
    }

    fn run(self: Box<Self>, context: Context) -> BoxFuture<'static, ToolOutput> {
        Box::pin(blocking(move || self.search(&context)))
    }
}

impl Search {
    fn search(&self, context: &Context) -> Result<ToolOutput, String> {
        let matcher = self.matcher()?;
        let globs = self.globs(&context.workdir).map_err(|error| format!("Invalid glob: {error}"))?;
        let mut walk = Walk::new(&self.base, context)?;
        if let Some(name) = self.input.file_type.as_deref().filter(|name| !name.is_empty()) {
            walk.options.types(types(name).map_err(|error| format!("{error}. Use glob instead."))?);
        }
        let limit = match self.input.head_limit {
            Some(0) => MAX_RESULTS,
            limit => limit.unwrap_or(DEFAULT_RESULTS).min(MAX_RESULTS),
        };
        let results = Results::new(self.input.offset.unwrap_or(0), limit);
        // Why the one file that `path` names was not searched.
        let failure = Mutex::new(None);
        let unsearched_pdf = OnceLock::new();

        let (walk, globs, page, skipped, pdf) = (&walk, &globs, &results, &failure, &unsearched_pdf);
        let visitor = || {
            let (matcher, mut searcher) = (matcher.clone(), self.searcher());
            move |entry: &DirEntry| {
                let (path, is_named) = (entry.path(), entry.depth() == 0);
                let is_file = if is_named { path.is_file() } else { entry.file_type().is_some_and(|it| it.is_file()) };
                if !is_file || (!is_named && globs.matched(path, false).is_ignore()) {
                    return;
                }
                let mut file = FileSink::new(self, &matcher, path, page, context);
                let outcome = searcher.search_path(&matcher, path, &mut file);
                if file.tally.matches > 0 && !walk.is_denied(path) {
                    file.deliver();
                } else if is_pdf(path) && !walk.is_denied(path) {
                    pdf.get_or_init(|| context.workdir.show(path).into_owned());
                } else if is_named {
                    let binary = file.is_binary.then(|| "it is a binary file".into());
                    *skipped.lock() = outcome.err().map(|error| error.to_string()).or(binary);
                }
            }
        };
        walk.run(|folder| !globs.matched(folder, true).is_ignore(), visitor);

        if let Some(cause) = failure.into_inner() {
            return Err(format!("Cannot search {}: {cause}.", context.workdir.show(&self.base)));
        }
        let advice = |end| format!("Narrow the search, or go on with offset {end}.");
        let note =
            unsearched_pdf.get().map(|name| format!(" Grep does not see the text of PDFs. Read {name} for that."));
        let nothing = format!("No matches.{}", note.unwrap_or_default());
        Ok(results.finish(context, self.mode != Mode::FilesWithMatches, &nothing, advice))
    }

    fn matcher(&self) -> Result<RegexMatcher, String> {
        let multiline = self.input.multiline == Some(true);
        let mut builder = RegexMatcherBuilder::new();
        // With `crlf`, `$` also matches before a carriage return, so a CRLF file is searched like any other.
        builder.multi_line(true).crlf(true).case_insensitive(self.input.ignore_case == Some(true));
        builder.dot_matches_new_line(multiline).line_terminator((!multiline).then_some(b'\n'));
        builder.build(&self.input.pattern).map_err(|error| match error.kind() {
            grep_regex::ErrorKind::NotAllowed(_) => "The pattern spans lines: set multiline to true.".into(),
            _ => format!("Invalid pattern: {error}"),
        })
    }

    fn searcher(&self) -> Searcher {
        let Grep { after, before, around, context, only_matching, multiline, .. } = self.input;
        let mut builder = SearcherBuilder::new();
        builder.binary_detection(BinaryDetection::quit(0)).line_terminator(LineTerminator::byte(b'\n'));
        builder.line_number(self.mode == Mode::Content && self.input.numbers != Some(false));
        builder.multi_line(multiline == Some(true)).heap_limit(Some(MAX_HEAP_BYTES));
        if self.mode == Mode::Content && only_matching != Some(true) {
            let lines = |own: Option<usize>| own.or(around).or(context).unwrap_or(0).min(MAX_RESULTS);
            builder.before_context(lines(before)).after_context(lines(after));
        }
        builder.build()
    }

    /// Applied apart from the walk's own rules, where `*` would also let in everything that git ignores.
    fn globs(&self, workdir: &Workdir) -> Result<Override, ignore::Error> {
        let mut builder = OverrideBuilder::new(&self.base);
        let base = workdir.show(&self.base);
        for word in self.input.glob.iter().flat_map(|globs| globs.split_whitespace()) {
            let is_one = word.contains('{');
            for glob in word.split(|letter| letter == ',' && !is_one).filter(|glob| !glob.is_empty()) {
                let (sign, glob) = glob.split_at(usize::from(glob.starts_with('!')));
                // The glob may be written from the run's folder as well as from `path`.
                let anchored = glob.strip_prefix(&*base).filter(|rest| rest.starts_with('/'));
                builder.add(&format!("{sign}{}", anchored.unwrap_or(glob)))?;
            }
        }
        builder.build()
    }
}

fn types(name: &str) -> Result<Types, ignore::Error> {
    TypesBuilder::new().add_defaults().select(name).build()
}

/// Collects one file's output.
struct FileSink<'a> {
    search: &'a Search,
    matcher: &'a RegexMatcher,
    path: &'a Path,
    results: &'a Results,
    context: &'a Context,
    lines: Vec<String>,
    /// Looked up at the first matching line, since most files have no match.
    room: Option<usize>,
    tally: Tally,
    is_binary: bool,
}

impl<'a> FileSink<'a> {
    fn new(
        search: &'a Search,
        matcher: &'a RegexMatcher,
        path: &'a Path,
        results: &'a Results,
        context: &'a Context,
    ) -> Self {
        let (lines, tally) = (Vec::new(), Tally::default());
        Self { search, matcher, path, results, context, lines, room: None, tally, is_binary: false }
    }

    fn deliver(self) {
        let (name, matches) = (self.context.workdir.show(self.path), self.tally.matches);
        match self.search.mode {
            Mode::Content => self.results.add(self.path, self.lines, self.tally),
            Mode::FilesWithMatches => self.results.add_line(self.path, name.into_owned(), matches),
            Mode::Count => self.results.add_line(self.path, format!("{name}:{matches}"), matches),
        }
    }

    /// Counts a line of output, and says whether its text is needed.
    fn admits_line(&mut self) -> bool {
        self.tally.lines += 1;
        self.lines.len() < *self.room.get_or_insert_with(|| self.results.room_for(self.path))
    }

    fn print(&mut self, separator: char, first: Option<u64>, bytes: &[u8]) {
        for (index, line) in bytes.split_inclusive(|byte| *byte == b'\n').enumerate() {
            if !self.admits_line() {
                continue;
            }
            // Of a long line, the part with the match is shown.
            let found = (line.len() > MAX_LINE_BYTES).then(|| self.matcher.find(line).ok().flatten()).flatten();
            let start = found.map_or(0, |found| found.start().saturating_sub(MAX_LINE_BYTES / 4));
            let text = String::from_utf8_lossy(&line[start..line.len().min(start + MAX_LINE_BYTES + 8)]);
            let text = text.lines().next().unwrap_or_default();
            let (lead, text) = if start > 0 { ("…", text.trim_start_matches('\u{FFFD}')) } else { ("", text) };
            let number = first.map(|first| format!("{}{separator}", first + index as u64)).unwrap_or_default();
            let name = self.context.workdir.show(self.path);
            self.lines.push(format!("{name}{separator}{number}{lead}{}", clip(text, MAX_LINE_BYTES)));
        }
    }
}

impl Sink for FileSink<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, found: &SinkMatch<'_>) -> io::Result<bool> {
        self.tally.matches += 1;
        let (bytes, number) = (found.bytes(), found.line_number());
        match self.search.mode {
            Mode::FilesWithMatches => return Ok(false),
            Mode::Count => {}
            Mode::Content if self.search.input.only_matching == Some(true) => {
                let (matcher, mut number, mut counted) = (self.matcher, number, 0);
                matcher.find_iter(bytes, |part| {
                    let passed = memchr::memchr_iter(b'\n', &bytes[counted..part.start()]).count();
                    (number, counted) = (number.map(|number| number + passed as u64), part.start());
                    self.print(':', number, &bytes[part]);
                    true
                })?;
            }
            Mode::Content => self.print(':', number, bytes),
        }
        Ok(!self.tally.matches.is_multiple_of(1024) || !self.context.cancel.is_cancelled())
    }

    fn context(&mut self, _: &Searcher, line: &SinkContext<'_>) -> io::Result<bool> {
        self.print('-', line.line_number(), line.bytes());
        Ok(true)
    }

    fn context_break(&mut self, _: &Searcher) -> io::Result<bool> {
        if self.admits_line() {
            self.lines.push("--".into());
        }
        Ok(true)
    }

    fn binary_data(&mut self, _: &Searcher, _: u64) -> io::Result<bool> {
        self.is_binary = true;
        Ok(true)
    }
}
