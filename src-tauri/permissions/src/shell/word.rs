//! One word of a command: its value if that is known, the commands inside it, and the files it may name.

use super::WorkingDirs;
use crate::pattern::wildcard;
use banyan_workspace::system;
use brush_parser::ParserOptions;
use brush_parser::word::{self, TildeExpr, WordPiece, WordPieceWithSource};
use std::fs;
use std::path::{Path, PathBuf, is_separator};

/// The word parser backtracks, so its time doubles with each of these in a substitution.
const MAX_PARENTHESES: usize = 8;
const MAX_GLOB_MATCHES: usize = 5_000;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    #[default]
    Literal,
    Glob,
    Dynamic,
}

#[derive(Clone, Default)]
pub struct Word {
    pub source: String,
    /// Without quotes. Expansions stay as written.
    pub text: String,
    kind: Kind,
    /// The leading `~` is the home folder.
    in_home: bool,
}

/// What reading a word found besides its value.
#[derive(Default)]
pub struct Findings {
    pub substitutions: Vec<String>,
    /// It holds syntax that was not followed.
    pub unclear: bool,
}

impl Word {
    pub fn plain(text: &str) -> Self {
        Self { source: text.into(), text: text.into(), ..Self::default() }
    }

    pub fn dynamic(text: &str) -> Self {
        Self { kind: Kind::Dynamic, ..Self::plain(text) }
    }

    pub fn parse(source: &str, is_here_document: bool) -> (Self, Findings) {
        let mut findings = Findings::default();
        let mut word = Self { source: source.into(), ..Self::default() };
        let single_quoted = source.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\''));
        let constant = single_quoted.filter(|text| !text.contains('\'')).or_else(|| quoted_here_document(source));
        if let (Some(text), false) = (constant, is_here_document) {
            word.text = text.into();
            return (word, findings);
        }
        let parse = if is_here_document { word::parse_heredoc } else { word::parse };
        match is_tractable(source).then(|| parse(source, &ParserOptions::default())) {
            Some(Ok(pieces)) => word.append(&pieces, is_here_document, &mut findings),
            _ => (word, findings.unclear) = (Self::dynamic(source), true),
        }
        (word, findings)
    }

    fn append(&mut self, pieces: &[WordPieceWithSource], quoted: bool, findings: &mut Findings) {
        for WordPieceWithSource { piece, start_index, end_index } in pieces {
            let written = self.source.get(*start_index..*end_index).unwrap_or_default().to_owned();
            let (text, kind) = match piece {
                WordPiece::Text(text) => {
                    // The parser takes an expansion that it cannot read for text.
                    let rest = self.source.get(*end_index..).unwrap_or_default();
                    findings.unclear |= text.contains('`') || text.ends_with('$') && rest.starts_with(['(', '{']);
                    (text.as_str(), if quoted { Kind::Literal } else { unquoted_kind(text, &self.source) })
                }
                WordPiece::SingleQuotedText(text) => (text.as_str(), Kind::Literal),
                WordPiece::AnsiCQuotedText(text) if !text.contains('\\') => (text.as_str(), Kind::Literal),
                WordPiece::EscapeSequence(text) => (text.strip_prefix('\\').unwrap_or(text), Kind::Literal),
                WordPiece::DoubleQuotedSequence(inner) | WordPiece::GettextDoubleQuotedSequence(inner) => {
                    self.append(inner, true, findings);
                    continue;
                }
                WordPiece::TildeExpansion(TildeExpr::Home) => {
                    self.in_home = true;
                    ("~", Kind::Literal)
                }
                WordPiece::CommandSubstitution(command) | WordPiece::BackquotedCommandSubstitution(command) => {
                    // Each of these can make bash end a substitution elsewhere than the parser does.
                    findings.unclear |= command.split_whitespace().any(|word| word == "case" || word.starts_with('#'))
                        || command.contains("<<")
                        || written.starts_with('`') && written.contains('\\');
                    findings.substitutions.push(command.clone());
                    (written.as_str(), Kind::Dynamic)
                }
                WordPiece::AnsiCQuotedText(_)
                | WordPiece::TildeExpansion(_)
                | WordPiece::ParameterExpansion(_)
                | WordPiece::ArithmeticExpression(_) => (written.as_str(), Kind::Dynamic),
            };
            self.text.push_str(text);
            self.kind = self.kind.max(kind);
        }
    }

    pub fn literal(&self) -> Option<&str> {
        (self.kind == Kind::Literal).then_some(&self.text)
    }

    pub fn is_dynamic(&self) -> bool {
        self.kind == Kind::Dynamic
    }

    /// Whether expanding the word could produce an option that its text does not show.
    pub fn may_become_option(&self) -> bool {
        self.is_dynamic() || self.kind == Kind::Glob && self.text.starts_with(['*', '?', '[', '-'])
    }

    /// The file in `--option=file` or `@file`.
    pub fn attached_value(&self) -> Option<Self> {
        self.literal()?.rsplit_once(['=', '@']).map(|(_, value)| Self::plain(value))
    }

    /// Where this file lands when it is copied into `folder`.
    pub fn placed_in(&self, folder: &Self) -> Self {
        let name = self.text.rsplit(is_separator).next().unwrap_or_default();
        // The names that a glob brings along are not known here.
        let kind = if name.contains(['*', '?', '[']) { Kind::Dynamic } else { folder.kind };
        Self { text: format!("{}/{name}", folder.text), kind, ..folder.clone() }
    }

    /// Every path that the word may stand for. Globs are matched generously against the disk.
    pub fn paths(&self, dirs: &WorkingDirs, home: &Path) -> Option<Vec<PathBuf>> {
        let text = system::from_shell(&self.text);
        let (mut paths, rest) = match &*text {
            _ if self.is_dynamic() => return None,
            text if self.in_home => (vec![home.to_owned()], text.get(1..)?),
            text if text.starts_with('/') => (vec!["/".into()], text),
            text if Path::new(text).is_absolute() => (vec![text.get(..3)?.into()], text.get(3..)?),
            text => (dirs.clone()?, text),
        };
        for name in rest.split('/').filter(|name| !name.is_empty()) {
            if self.kind == Kind::Glob && name.contains(['*', '?', '[']) {
                paths = expand(&paths, name)?;
            } else {
                paths.iter_mut().for_each(|path| path.push(name));
            }
        }
        Some(paths)
    }
}

fn unquoted_kind(text: &str, word: &str) -> Kind {
    let expands_braces = text.contains('{') && (word.contains(',') || word.contains(".."));
    if expands_braces || text.contains('(') || text.contains("=~") || text.contains(":~") {
        Kind::Dynamic
    } else if text.contains(['*', '?']) || text.contains('[') && word.contains(']') {
        Kind::Glob
    } else {
        Kind::Literal
    }
}

/// Arithmetic and most forms of `${...}` evaluate the text of variables, which can run commands.
fn is_tractable(source: &str) -> bool {
    let is_simple = |expansion: &str| {
        let Some((inner, _)) = expansion.split_once('}') else { return false };
        let operation = inner.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
        (operation.is_empty() || operation.starts_with(":-") || operation.starts_with(['%', '#']))
            && !operation.contains(['$', '`', '\'', '"', '\\', '(', '{', '['])
    };
    let substitutions = source.find("$(").map_or("", |start| &source[start..]);
    // The parser panics on some forms of `~N`.
    let names_folder_stack =
        source.strip_prefix('~').is_some_and(|rest| rest.starts_with(|c: char| c != '/' && !c.is_alphabetic()));
    let is_arithmetic = source.contains("$((") || source.contains("$[");
    let may_be_split = source.contains('$') && source.contains("\\\n");
    !(is_arithmetic || may_be_split || names_folder_stack)
        && source.split("${").skip(1).all(is_simple)
        && substitutions.matches('(').count() <= MAX_PARENTHESES
}

/// The text of `"$(cat <<'END' ... END)"`, which is how models pass a commit message.
fn quoted_here_document(source: &str) -> Option<&str> {
    let inner = source.strip_prefix("\"$(cat <<")?.strip_suffix(")\"")?.trim_start_matches(' ');
    let (end, rest) = inner.strip_prefix('\'')?.split_once("'\n")?;
    let body = rest.trim_end().strip_suffix(end)?.strip_suffix('\n')?;
    let is_name = !end.is_empty() && end.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    (is_name && !body.lines().any(|line| line.starts_with(end))).then_some(body)
}

fn expand(folders: &[PathBuf], glob: &str) -> Option<Vec<PathBuf>> {
    let pattern = match (glob.find('['), glob.rfind(']')) {
        (Some(open), Some(close)) if open < close => format!("{}*{}", &glob[..open], &glob[close + 1..]),
        _ => glob.into(),
    };
    let pattern = pattern.replace('?', "*");
    let mut paths = Vec::new();
    for folder in folders {
        // Without a match the word stays as it is, and older shells let a glob match `..`.
        paths.push(folder.join(glob));
        let names = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.file_name());
        for name in names.chain(["..".into()]) {
            let text = name.to_string_lossy();
            if wildcard(&pattern, &text) && (glob.starts_with('.') || !text.starts_with('.')) {
                if text.starts_with('-') || paths.len() > MAX_GLOB_MATCHES {
                    return None;
                }
                paths.push(folder.join(name));
            }
        }
    }
    Some(paths)
}
