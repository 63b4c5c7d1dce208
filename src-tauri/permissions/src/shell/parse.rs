//! Flattens a command's syntax tree into its steps and redirects.

use super::{Effect, Operand, Reach, Script, Step, Word, WorkingDirs, git, listing, programs, versions, wrappers};
use crate::paths;
use banyan_protocol::{Text, texts};
use brush_parser::ast::{
    self, AndOr, AssignmentName, AssignmentValue, Command, CommandPrefixOrSuffixItem as Item, CompoundCommand,
    CompoundList, IoFileRedirectKind, IoFileRedirectTarget, IoRedirect,
};
use brush_parser::{ParserOptions, Token};
use std::path::Path;

const MAX_BYTES: usize = 100_000;
const MAX_STEPS: usize = 200;
/// How deep substitutions and `bash -c` may nest.
const MAX_DEPTH: usize = 4;
/// The parser recurses and backtracks, so what can nest is counted before it starts.
const MAX_EXPANSIONS: usize = 64;
const MAX_BLOCKS: usize = 16;
const MAX_CASES: usize = 4;
/// How many tokens it may have to read. Each `((` and each `case` can double that.
const MAX_TOKEN_READS: u64 = 100_000;
const MAX_WORKING_DIRS: usize = 16;

const BLOCK_OPENERS: &[&str] = &["(", "{", "if", "while", "until", "for", "case", "[[", "!", "coproc", "function"];
const EXPANSION_OPENERS: &[&str] = &["$(", "${", "$["];
const STREAMS: &[&str] = &["/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr"];

impl Script {
    pub fn parse(command: &str, start: &Path, home: &Path) -> Self {
        let source = command.trim_matches([' ', '\t', '\n']).to_owned();
        let script = Self { spellings: vec![source.clone()], source, ..Self::default() };
        let mut reader = Reader { script, dirs: Some(vec![start.to_owned()]), home, depth: 0, by_disk: Vec::new() };
        reader.text(command);
        reader.finish()
    }
}

struct Reader<'a> {
    script: Script,
    dirs: WorkingDirs,
    home: &'a Path,
    depth: usize,
    /// Steps whose effect is known as long as the disk stays as it is.
    by_disk: Vec<(usize, Effect)>,
}

fn syntax_tree(text: &str) -> Result<ast::Program, Text> {
    if text.len() > MAX_BYTES {
        return Err(texts::shell_length());
    }
    if text.contains(|c: char| c.is_control() && c != '\n' && c != '\t') {
        return Err(texts::shell_control_characters());
    }
    if EXPANSION_OPENERS.iter().map(|opener| text.matches(opener).count()).sum::<usize>() > MAX_EXPANSIONS {
        return Err(texts::shell_nesting());
    }
    // The tokenizer takes the second half of `$$` for the start of an expansion.
    let joined = text.replace("\\\n", "");
    if ["$${", "$$(", "$$[", "$$'"].iter().any(|mark| joined.contains(mark)) || may_have_empty_delimiter(&joined) {
        return Err(texts::shell_syntax());
    }
    let options = ParserOptions { enable_extended_globbing: false, ..ParserOptions::default() };
    // The parser panics on some input, such as a descriptor number that overflows.
    let parse = || {
        let tokens = brush_parser::uncached_tokenize_str(text, &options.tokenizer_options())
            .map_err(|_| texts::shell_syntax())?;
        let count = |openers: &[&str]| tokens.iter().map(Token::to_str).filter(|token| openers.contains(token)).count();
        let doubled = tokens.windows(2).filter(|pair| pair.iter().all(|token| token.to_str() == "(")).count();
        if count(BLOCK_OPENERS) > MAX_BLOCKS
            || count(&["case"]) > MAX_CASES
            || (tokens.len() as u64) << (doubled + count(&["case"])) > MAX_TOKEN_READS
            || (0..tokens.len()).any(|at| !is_here_document(&tokens, at) && has_nesting_subscript(tokens[at].to_str()))
        {
            return Err(texts::shell_nesting());
        }
        // Within `[[ ]]`, each of these nests the syntax tree one level deeper.
        if count(&["&&", "||"]) > MAX_STEPS {
            return Err(texts::shell_parts());
        }
        brush_parser::parse_tokens(&tokens, &options).map_err(|_| texts::shell_syntax())
    };
    std::panic::catch_unwind(parse).unwrap_or_else(|_| Err(texts::shell_syntax()))
}

/// The body is one token, after the operator and the delimiter.
fn is_here_document(tokens: &[Token], at: usize) -> bool {
    at >= 2 && matches!(tokens[at - 2].to_str(), "<<" | "<<-") && tokens[at].to_str().ends_with('\n')
}

/// Any word that begins as `name[` is tried as an assignment, in a time that doubles with each bracket in it.
fn has_nesting_subscript(word: &str) -> bool {
    let rest = word.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
    let subscript = rest.strip_prefix('[').filter(|_| rest.len() < word.len()).and_then(|rest| rest.split(']').next());
    subscript.is_some_and(|subscript| subscript.contains(['[', '(', '{', '\'', '"', '\\', '`']))
}

/// The tokenizer never returns from a here-document whose delimiter is empty, as in `<<''`. Inside an expansion it
/// also takes a stray blank for one, even when that expansion is part of the delimiter.
fn may_have_empty_delimiter(text: &str) -> bool {
    const QUOTES: [char; 3] = ['\'', '"', '\\'];
    // Neither a here-string nor a conflict marker opens a here-document.
    let text = text.replace("<<<<<<<", "<").replace(" <<< ", " ").replace(" <<<\"", " ");
    let has_expansion = EXPANSION_OPENERS.iter().any(|opener| text.contains(opener));
    text.match_indices('<').filter_map(|(start, _)| text[start..].strip_prefix("<<")).any(|rest| {
        let rest = rest.strip_prefix('-').unwrap_or(rest);
        let delimiter = rest.strip_prefix(' ').unwrap_or(rest).trim_start_matches(QUOTES);
        let is_name = delimiter.starts_with(|c: char| c.is_alphanumeric() || c == '_');
        let word = rest.trim_start().split([' ', '\t', '\n', '<']).next().unwrap_or_default();
        let goes_on = word.ends_with('\\') || ['\'', '"'].iter().any(|quote| word.matches(*quote).count() % 2 == 1);
        let may_hold_expansion = has_expansion && (goes_on || word.contains('$'));
        may_hold_expansion || !is_name && (has_expansion || word.starts_with(QUOTES) || word.starts_with('$'))
    })
}

/// The words of a simple command that sets no variable, and whose input and output are a pipe's alone.
fn plain_words(command: &Command) -> Option<Vec<Word>> {
    let Command::Simple(ast::SimpleCommand { prefix: None, word_or_name: Some(name), suffix }) = command else {
        return None;
    };
    let mut words = vec![Word::parse(&name.value, false).0];
    for item in suffix.iter().flat_map(|suffix| &suffix.0) {
        match item {
            Item::Word(word) | Item::AssignmentWord(_, word) => words.push(Word::parse(&word.value, false).0),
            Item::IoRedirect(IoRedirect::File(Some(2), _, IoFileRedirectTarget::Filename(file)))
                if file.value == "/dev/null" => {}
            _ => return None,
        }
    }
    Some(words)
}

fn union(first: &WorkingDirs, second: &WorkingDirs) -> WorkingDirs {
    let mut all = [first.as_deref()?, second.as_deref()?].concat();
    all.sort();
    all.dedup();
    (all.len() <= MAX_WORKING_DIRS).then_some(all)
}

impl Reader<'_> {
    fn finish(self) -> Script {
        let Self { mut script, by_disk, .. } = self;
        let redirects = script.redirects.iter().map(|(operand, _)| operand);
        if !script.steps.iter().flat_map(|step| step.effect.operands()).chain(redirects).any(|it| it.writes) {
            by_disk.into_iter().for_each(|(step, effect)| script.steps[step].effect = effect);
        }
        script
    }

    fn doubt(&mut self, why: Text) {
        self.script.doubt.get_or_insert(why);
    }

    /// Gives up on a piece of text, keeping what deny rules can still see of it.
    fn skip(&mut self, text: &str, why: Text) {
        self.doubt(why);
        self.script.hides_commands = true;
        wrappers::spell_roughly(text, &mut self.script.spellings);
    }

    fn skip_expression(&mut self, text: &str) {
        let text = text.replace("\\\n", "");
        let runs = text.replace("$((", "").contains("$(")
            || ["`", "${ ", "${|", "<(", ">("].iter().any(|mark| text.contains(mark));
        if runs { self.skip(&text, texts::shell_expansion()) } else { self.doubt(texts::shell_expansion()) }
    }

    /// Text that runs in a shell of its own.
    fn text(&mut self, text: &str) {
        let tree = if self.depth > MAX_DEPTH { Err(texts::shell_nesting()) } else { syntax_tree(text) };
        match tree {
            Ok(program) => {
                self.depth += 1;
                self.subshell(&program.complete_commands);
                self.depth -= 1;
            }
            Err(why) => self.skip(text, why),
        }
    }

    /// Text for another shell, or another user. Deny and ask rules see its commands, and allow rules do not.
    fn spell_script(&mut self, text: &Word) {
        let mut inner = Reader { script: Script::default(), dirs: None, by_disk: Vec::new(), ..*self };
        if !text.is_dynamic() {
            inner.text(&text.text);
        }
        self.script.hides_commands |= text.is_dynamic() || inner.script.hides_commands;
        self.script.spellings.append(&mut inner.script.spellings);
    }

    fn subshell<'t>(&mut self, lists: impl IntoIterator<Item = &'t CompoundList>) {
        let outer = self.dirs.clone();
        lists.into_iter().for_each(|list| self.list(list));
        self.dirs = outer;
    }

    /// A `cd` may fail, so it is only known to have happened in the `&&` chain that follows it.
    fn list(&mut self, list: &CompoundList) {
        for ast::CompoundListItem(chain, _) in &list.0 {
            let mut possible = self.dirs.clone();
            let mut certain = true;
            let rest = chain.additional.iter().map(|link| match link {
                AndOr::And(pipeline) => (true, pipeline),
                AndOr::Or(pipeline) => (false, pipeline),
            });
            for (after_success, pipeline) in [(true, &chain.first)].into_iter().chain(rest) {
                certain &= after_success && !pipeline.bang;
                if !certain {
                    self.dirs = possible.clone();
                }
                self.pipeline(&pipeline.seq);
                possible = union(&possible, &self.dirs);
            }
            self.dirs = possible;
        }
    }

    fn pipeline(&mut self, commands: &[Command]) {
        let (first, mut is_plain) = (self.script.steps.len(), true);
        for (at, command) in commands.iter().enumerate() {
            let before = self.dirs.clone();
            self.command(command);
            if commands.len() > 1 {
                self.dirs = before;
            }
            let words = plain_words(command).filter(|_| is_plain && self.script.steps.len() == first + at + 1);
            is_plain = words.is_some();
            let effect = words.and_then(|words| listing::piped(&self.script.steps[first..first + at], &words));
            self.by_disk.extend(effect.map(|effect| (first + at, effect)));
        }
    }

    fn command(&mut self, command: &Command) {
        let redirects = match command {
            Command::Simple(simple) => return self.simple(simple),
            Command::Compound(_, redirects) | Command::ExtendedTest(_, redirects) => redirects,
            Command::Function(function) => &function.body.1,
        };
        redirects.iter().flat_map(|list| &list.0).for_each(|redirect| self.redirect(redirect));
        match command {
            Command::Compound(compound, _) => self.compound(compound),
            Command::Function(function) => {
                self.doubt(texts::shell_function());
                self.compound(&function.body.0);
            }
            other => self.skip_expression(&other.to_string()),
        }
    }

    fn compound(&mut self, compound: &CompoundCommand) {
        match compound {
            CompoundCommand::BraceGroup(group) => self.list(&group.list),
            CompoundCommand::Subshell(subshell) => self.subshell([&subshell.list]),
            CompoundCommand::IfClause(clause) => {
                let others =
                    clause.elses.iter().flatten().flat_map(|other| other.condition.iter().chain([&other.body]));
                [&clause.condition, &clause.then].into_iter().chain(others).for_each(|list| self.list(list));
            }
            CompoundCommand::CaseClause(clause) => {
                self.word(&clause.value.value);
                for case in &clause.cases {
                    case.patterns.iter().for_each(|pattern| drop(self.word(&pattern.value)));
                    case.cmd.iter().for_each(|list| self.list(list));
                }
            }
            CompoundCommand::ForClause(clause) => {
                self.assign(&clause.variable_name);
                clause.values.iter().flatten().for_each(|value| drop(self.word(&value.value)));
                self.repeat(&[&clause.body.list]);
            }
            CompoundCommand::WhileClause(clause) | CompoundCommand::UntilClause(clause) => {
                self.repeat(&[&clause.0, &clause.1.list]);
            }
            CompoundCommand::Arithmetic(_)
            | CompoundCommand::ArithmeticForClause(_)
            | CompoundCommand::Coprocess(_) => {
                self.skip(&compound.to_string(), texts::shell_arithmetic());
            }
        }
    }

    fn repeat(&mut self, lists: &[&CompoundList]) {
        let before = self.dirs.clone();
        lists.iter().for_each(|list| self.list(list));
        if self.dirs != before {
            self.doubt(texts::shell_folder_in_loop());
        }
    }

    fn assign(&mut self, name: &str) {
        if !wrappers::is_scratch_variable(name) {
            self.doubt(texts::shell_variable());
        }
    }

    fn word(&mut self, source: &str) -> Word {
        self.expand(source, false)
    }

    fn expand(&mut self, source: &str, is_here_document: bool) -> Word {
        let (word, findings) = Word::parse(source, is_here_document);
        findings.substitutions.iter().for_each(|command| self.text(command));
        if findings.unclear {
            self.skip_expression(source);
        }
        word
    }

    fn simple(&mut self, command: &ast::SimpleCommand) {
        if self.script.steps.len() >= MAX_STEPS {
            return self.skip(&command.to_string(), texts::shell_parts());
        }
        let mut variables = Vec::new();
        let mut words = Vec::new();
        for item in command.prefix.iter().flat_map(|prefix| &prefix.0) {
            let Item::AssignmentWord(assignment, written) = item else {
                words.extend(self.item(item));
                continue;
            };
            match (&assignment.name, &assignment.value) {
                (AssignmentName::VariableName(name), AssignmentValue::Scalar(_)) => {
                    variables.push((name.as_str(), self.word(&written.value)));
                }
                _ => self.skip_expression(&written.value),
            }
        }
        words.extend(command.word_or_name.iter().map(|name| self.word(&name.value)));
        words.extend(command.suffix.iter().flat_map(|suffix| &suffix.0).filter_map(|item| self.item(item)));
        if words.is_empty() {
            variables.iter().for_each(|(name, _)| self.assign(name));
        } else {
            self.step(&variables, words);
        }
    }

    fn item(&mut self, item: &Item) -> Option<Word> {
        match item {
            Item::Word(word) | Item::AssignmentWord(_, word) => Some(self.word(&word.value)),
            Item::IoRedirect(redirect) => {
                self.redirect(redirect);
                None
            }
            Item::ProcessSubstitution(_, subshell) => {
                self.subshell([&subshell.list]);
                // A process substitution is a pipe, which names no file, just as this word does.
                let mut pipe = Word::plain("/dev/null");
                pipe.source = item.to_string();
                Some(pipe)
            }
        }
    }

    fn step(&mut self, variables: &[(&str, Word)], written: Vec<Word>) {
        let all = variables.iter().map(|(_, word)| word).chain(&written);
        let source = all.map(|word| word.source.as_str()).collect::<Vec<_>>().join(" ");
        self.script.spellings.push(source.clone());
        wrappers::spell(&written, &mut self.script.spellings);
        let written_length = written.len();
        let words = wrappers::unwrap(written);
        let changes_environment = !variables.iter().all(|(name, _)| wrappers::is_harmless_variable(name));
        if let Some(script) = wrappers::inline_script(&words) {
            self.text(script);
            if !changes_environment {
                return;
            }
        } else {
            wrappers::handed_scripts(&words).iter().for_each(|script| self.spell_script(script));
        }
        if wrappers::runs_unknown_text(&words) {
            self.skip(&source, texts::shell_unknown_program());
        }

        let mut spellings = vec![source.clone()];
        if !changes_environment {
            spellings.push(wrappers::join(&words, |word| &word.source));
            // Quotes that keep a word together matter; others do not.
            let unquoted = |word: &'_ Word| !word.text.contains(char::is_whitespace) && word.literal().is_some();
            spellings.push(wrappers::join(&words, |word| if unquoted(word) { &word.text } else { &word.source }));
        }
        let (dirs, effect) = match git::in_folder(&words) {
            Some((folder, rest)) => (self.enter(std::slice::from_ref(folder)), git::effect(rest)),
            None => (self.dirs.clone(), programs::effect(&words)),
        };
        let prints = versions::only_prints_version(&words, &dirs).then(|| Effect::Touches(Vec::new()));
        self.by_disk.extend(prints.or_else(|| listing::executed(&words)).map(|it| (self.script.steps.len(), it)));
        match words[0].text.as_str() {
            "cd" if words.len() == written_length => self.dirs = self.enter(&words[1..]),
            "cd" | "pushd" | "popd" | "eval" | "source" | "." => self.dirs = None,
            _ => {}
        }
        self.script.steps.push(Step { source, words, spellings, changes_environment, effect, dirs });
    }

    /// The shell drops `..` from the text of a path, and falls back to the disk's view of it.
    fn enter(&self, arguments: &[Word]) -> WorkingDirs {
        let physical = programs::destination(arguments)?.paths(&self.dirs, self.home)?;
        union(&Some(physical.iter().map(|path| paths::normalize(path)).collect()), &Some(physical))
    }

    fn redirect(&mut self, redirect: &IoRedirect) {
        let (target, writes) = match redirect {
            IoRedirect::HereDocument(_, document) if !document.requires_expansion => return,
            IoRedirect::HereDocument(_, document) => {
                // A joined line can spell the delimiter.
                if document.doc.value.contains("\\\n") {
                    self.skip(&document.doc.value, texts::shell_here_document());
                }
                return drop(self.expand(&document.doc.value, true));
            }
            IoRedirect::HereString(_, word) => return drop(self.word(&word.value)),
            IoRedirect::OutputAndError(word, _) => (word, true),
            IoRedirect::File(_, kind, target) => match target {
                IoFileRedirectTarget::Fd(_) => return,
                IoFileRedirectTarget::ProcessSubstitution(_, subshell) => return self.subshell([&subshell.list]),
                IoFileRedirectTarget::Duplicate(word)
                    if word.value == "-" || word.value.bytes().all(|c| c.is_ascii_digit()) =>
                {
                    return;
                }
                IoFileRedirectTarget::Duplicate(word) => {
                    // Bash expands this word twice.
                    if word.value.contains(['$', '`']) {
                        self.skip(&word.value, texts::shell_descriptor());
                    }
                    (word, true)
                }
                IoFileRedirectTarget::Filename(word) => (word, !matches!(kind, IoFileRedirectKind::Read)),
            },
        };
        let word = self.word(&target.value);
        if word.text.starts_with("/dev/tcp/") || word.text.starts_with("/dev/udp/") {
            self.doubt(texts::shell_network());
        }
        if !word.literal().is_some_and(|path| STREAMS.contains(&path)) {
            self.script
                .redirects
                .push((Operand { word, writes, reach: Reach::Itself, listing: None }, self.dirs.clone()));
        }
    }
}
