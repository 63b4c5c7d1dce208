//! What the command of a hook, a server or a git filter mentions, itself or in the scripts that it starts.
//!
//! These commands are the user's own or trusted. They hide nothing on purpose, so reading their words is enough.

use crate::Project;
use banyan_workspace::{files::resolve, sandbox, system};
use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

/// Programs that work on the files of the folder in which they start, and load code or configuration from it.
const TOOLS: &str = "npm npx pnpm pnpx yarn bun bunx deno tsc tsx ts-node eslint prettier biome oxlint stylelint jest \
    vitest mocha playwright turbo nx uv pip pip3 pipenv poetry pdm hatch tox nox pytest ruff black isort mypy pyright \
    pylint flake8 cargo rustfmt go gofmt goimports golangci-lint make cmake ctest ninja meson bazel just clang-format \
    clang-tidy gradle mvn sbt ktlint dotnet swift swiftformat swiftlint xcodebuild dart flutter bundle rake rails rspec \
    rubocop composer phpunit mix cabal zig terraform shfmt dprint pre-commit lefthook lint-staged direnv mise nix";
/// Programs that do so only with one of these words next.
const TOOL_USES: [(&str, &str); 3] = [
    ("python python3", "-c -m -"),
    ("node", "-e -p --eval --print --test --run"),
    ("git", "add commit push stash checkout restore reset diff status ls-files grep"),
];
/// Programs that reach the user's desktop or the network, and ways for a script to find the user's folders or its own.
const MACHINE: &str = "notify-send dunstify kdialog zenity gdbus dbus-send osascript terminal-notifier afplay paplay \
    pw-play aplay canberra-gtk-play spd-say espeak espeak-ng tmux docker logger ntfy curl wget urllib.request \
    requests.post fetch Path.home homedir os.homedir os.path.expanduser __file__ __dirname dirname \
    $CLAUDE_ENV_FILE $CLAUDE_PLUGIN_DATA";
/// Without one of these, a quoted tool is only text, such as a pattern that a guard looks for.
const STARTS_PROGRAMS: [&str; 7] = ["subprocess", "system(", "popen(", "child_process", "Bun.", "sh -c", "eval "];
const SHELL_EXTENSIONS: &str = "sh bash zsh";
const NODE_EXTENSIONS: &str = "js mjs cjs ts";
const OTHER_EXTENSIONS: &str = "py rb pl php";
/// A sandbox has these too.
const SYSTEM_PATHS: [&str; 6] = ["/usr/", "/bin/", "/etc/", "/proc/", "/dev/null", "/dev/std"];
const MAX_SCRIPTS: usize = 32;
const MAX_SCRIPT_BYTES: u64 = 1 << 20;

#[derive(Default)]
pub struct CommandScan {
    /// The first development tool, or script that agents can change.
    pub project_code: Option<String>,
    /// It names a notifier, or a path or a variable that a sandbox lacks.
    pub needs_machine: bool,
    /// In the project or not.
    pub scripts: BTreeSet<PathBuf>,
}

impl CommandScan {
    /// Of a command line that starts in `folder`, and may come from a plugin. Blocking.
    pub fn of(command: &str, folder: &Path, project: &Project, plugin: Option<&Path>) -> Self {
        let mut reader = Reader { folder, project, plugin, found: Self::default() };
        reader.read(command, None);
        reader.found
    }
}

/// A program and its arguments as one line, for [`CommandScan::of`].
pub fn command_line(program: &str, arguments: &[String]) -> String {
    let words = [program].into_iter().chain(arguments.iter().map(String::as_str));
    Vec::from_iter(words.map(|word| if word.contains(' ') { format!("\"{word}\"") } else { word.into() })).join(" ")
}

struct Reader<'a> {
    folder: &'a Path,
    project: &'a Project,
    plugin: Option<&'a Path>,
    found: CommandScan,
}

impl Reader<'_> {
    /// `script` is the file that holds `text`.
    fn read(&mut self, text: &str, script: Option<&Path>) {
        let names_shell = || text.lines().next().is_some_and(|line| line.starts_with("#!") && line.contains("sh"));
        let is_shell = script.is_none_or(|script| has_extension(script, SHELL_EXTENSIONS) || names_shell());
        let starts_programs = STARTS_PROGRAMS.iter().any(|sign| text.contains(sign));
        let is_comment = |line: &&str| ["#", "//"].iter().any(|mark| line.trim_start().starts_with(mark));
        let words: Vec<_> = text.lines().filter(|line| !is_comment(line)).flat_map(words).collect();
        for (index, Word { text: word, quoting }) in words.iter().enumerate() {
            let may_run = match quoting {
                Quoting::None => is_shell,
                Quoting::First => starts_programs || word.starts_with('$'),
                Quoting::Later => starts_programs && is_shell,
            };
            let program = word.rsplit('/').next().unwrap_or_default();
            let next = words.get(index + 1).map_or("", |next| &next.text);
            let is_tool =
                has(TOOLS, program) || TOOL_USES.iter().any(|(tools, uses)| has(tools, program) && has(uses, next));
            let is_local = word.starts_with("./") && !self.folder.join(word).is_dir();
            if may_run && (is_tool || is_local && !word.starts_with("./.claude/")) && self.is_inside(self.folder) {
                self.found.project_code.get_or_insert_with(|| word.clone());
            }
            self.found.needs_machine |= has(MACHINE, program) || self.is_withheld_variable(word);
            // A bare name in a script is more often a file that it talks about than one that it starts.
            if word.contains('/') || word.contains('.') && script.is_none() || has("$HOME ~ .claude", word) {
                self.read_path(word, script);
            }
        }
    }

    fn read_path(&mut self, word: &str, script: Option<&Path>) {
        let Some(path) = self.locate(word, script) else { return };
        let (is_inside, is_script) = (self.is_inside(&path), is_script(&path));
        if !is_inside && SYSTEM_PATHS.iter().any(|system| word.starts_with(system)) {
            return;
        }
        let is_settings = resolve(&path).starts_with(self.project.path.join(".claude"));
        // A pattern that starts with a slash is no path, and what is not a script in `.claude` is most often a log.
        let is_real = path.ancestors().any(|part| part.parent().is_some() && part.exists());
        self.found.needs_machine |= if is_inside { is_settings && !is_script } else { is_real };
        if !is_script || self.found.scripts.len() == MAX_SCRIPTS || !self.found.scripts.insert(path.clone()) {
            return;
        }
        // Agents cannot change `.claude` unasked, but Node finds a script's packages in the project around it.
        if is_inside && (!is_settings || has_extension(&path, NODE_EXTENSIONS)) {
            self.found.project_code.get_or_insert_with(|| word.into());
        }
        if path.metadata().is_ok_and(|file| file.len() <= MAX_SCRIPT_BYTES)
            && let Ok(text) = fs::read_to_string(&path)
        {
            self.read(&text, Some(&path));
        }
    }

    fn locate(&self, word: &str, script: Option<&Path>) -> Option<PathBuf> {
        let (first, rest) = word.split_once('/').unwrap_or((word, ""));
        let base = match first {
            "~" | "$HOME" => &self.project.folders.home,
            "$CLAUDE_PROJECT_DIR" => &self.project.path,
            "$CLAUDE_PLUGIN_ROOT" => self.plugin?,
            // What follows another variable or `$(…)` most often lies beside the script, or in the project.
            _ if first.is_empty() || first.starts_with('$') => {
                let given = self.project.variables.get(first.trim_start_matches('$')).map(Path::new);
                let bases = given.into_iter().chain(script.and_then(Path::parent)).chain([self.folder]);
                let guess = bases.map(|base| base.join(rest)).find(|path| path.is_file());
                return guess.or_else(|| first.is_empty().then(|| word.into()));
            }
            _ => return Some(self.folder.join(word)),
        };
        Some(base.join(rest))
    }

    /// A link counts from both ends: `.venv/bin/python` leads out of the project, and agents can replace it.
    fn is_inside(&self, path: &Path) -> bool {
        [path, &resolve(path)].iter().any(|path| path.starts_with(&self.project.path))
    }

    fn is_withheld_variable(&self, word: &str) -> bool {
        let name = word.trim_start_matches('$').split([':', '/']).next().unwrap_or_default();
        self.project.variables.contains_key(name)
            && !has("_ PWD", name)
            && !self.project.claude.env.contains_key(name)
            && !sandbox::passes_variable(name)
    }
}

struct Word {
    text: String,
    quoting: Quoting,
}

#[derive(Clone, Copy)]
enum Quoting {
    None,
    /// It is the first word between its quotes.
    First,
    Later,
}

/// Splits a line of any language roughly as a shell would, and what is quoted too.
fn words(line: &str) -> Vec<Word> {
    let (mut words, mut paths) = (Vec::<Word>::new(), Vec::new());
    let (mut quote, mut quoting, mut is_in_word) = (None, Quoting::None, false);
    for (at, letter) in line.char_indices() {
        match (letter, quote) {
            ('"' | '\'', None) => (quote, quoting) = (Some((letter, at + 1)), Quoting::First),
            (_, Some((mark, start))) if letter == mark => {
                // A path with spaces is one word only as a whole.
                paths.extend(Some(&line[start..at]).filter(|text| text.contains(' ') && text.contains('/')));
                (quote, quoting) = (None, Quoting::None);
            }
            ('(', Some(('"', _))) if line[..at].ends_with('$') => {
                (quote, quoting, is_in_word) = (None, Quoting::None, false);
            }
            ('{' | '}', _) => {}
            _ if letter.is_whitespace() || ";&|()<>`=,[]".contains(letter) => {
                if is_in_word && quote.is_some() {
                    quoting = Quoting::Later;
                }
                is_in_word = false;
            }
            _ => match words.last_mut().filter(|_| is_in_word) {
                Some(word) => word.text.push(letter),
                None => {
                    words.push(Word { text: letter.into(), quoting });
                    is_in_word = true;
                }
            },
        }
    }
    words.extend(paths.iter().map(|path| Word { text: path.replace(['{', '}'], ""), quoting: Quoting::Later }));
    words
}

fn has(list: &str, word: &str) -> bool {
    list.split(' ').any(|entry| entry == word)
}

fn has_extension(path: &Path, list: &str) -> bool {
    path.extension().and_then(|extension| extension.to_str()).is_some_and(|extension| has(list, extension))
}

fn is_script(path: &Path) -> bool {
    let is_named_so =
        [SHELL_EXTENSIONS, NODE_EXTENSIONS, OTHER_EXTENSIONS].iter().any(|list| has_extension(path, list));
    path.metadata().is_ok_and(|file| file.is_file() && (is_named_so || system::mode(&file) & 0o111 != 0))
}
