//! What a bash command would run and touch, as far as its text tells.

mod git;
pub mod listing;
mod options;
mod parse;
mod programs;
mod versions;
mod word;
mod wrappers;

pub use git::git_subcommand;
pub use word::Word;

use banyan_protocol::Text;
use std::path::{Path, PathBuf};

/// Every folder that a step may start in, or `None` if that is not known.
pub type WorkingDirs = Option<Vec<PathBuf>>;

#[derive(Default)]
pub struct Script {
    pub source: String,
    /// Every simple command, those in substitutions, loops and `bash -c` included.
    pub steps: Vec<Step>,
    pub redirects: Vec<(Operand, WorkingDirs)>,
    /// Each way to spell anything that may run, for deny and ask rules to match.
    pub spellings: Vec<String>,
    /// Why the steps are not the whole story.
    pub doubt: Option<Text>,
    /// The part that was not understood can conceal a command.
    pub hides_commands: bool,
}

pub struct Step {
    /// As written, with its variables and wrappers.
    pub source: String,
    /// The program and its arguments, without variables and wrappers.
    pub words: Vec<Word>,
    /// What allow rules may match.
    pub spellings: Vec<String>,
    /// It sets a variable that may change what the program does.
    pub changes_environment: bool,
    pub effect: Effect,
    pub dirs: WorkingDirs,
}

impl Step {
    /// It does more than its name suggests, so a rule with a wildcard does not approve it.
    pub fn needs_exact_rule(&self) -> bool {
        let lists = self.effect.operands().iter().any(|operand| operand.listing.is_some());
        matches!(self.effect, Effect::Escapes) || lists && self.words[0].text == "find"
    }
}

pub enum Effect {
    /// Reads or writes these files, and does nothing else.
    Touches(Vec<Operand>),
    /// Reads these, and runs whatever the repository's configuration names.
    Git(Vec<Operand>),
    /// Runs or writes what its name does not suggest.
    Escapes,
    Unknown,
}

impl Effect {
    pub fn operands(&self) -> &[Operand] {
        match self {
            Self::Touches(operands) | Self::Git(operands) => operands,
            Self::Escapes | Self::Unknown => &[],
        }
    }
}

pub struct Operand {
    pub word: Word,
    pub writes: bool,
    pub reach: Reach,
    /// Files below it are handed to a program that reads them.
    pub listing: Option<listing::Listing>,
}

/// What happens when an operand is a folder.
#[derive(Clone, Copy)]
pub enum Reach {
    /// At most the names in it are read.
    Itself,
    /// Everything in the folder is touched too, without following links.
    Tree,
    /// Links in it may be followed or moved.
    Linked,
}

impl Operand {
    fn read(word: &Word, reach: Reach) -> Self {
        Self { word: word.clone(), writes: false, reach, listing: None }
    }

    fn write(word: &Word, reach: Reach) -> Self {
        Self { word: word.clone(), writes: true, reach, listing: None }
    }
}

impl Script {
    pub fn is_read_only(&self) -> bool {
        let reads = |step: &Step| {
            !step.changes_environment
                && matches!(&step.effect, Effect::Touches(all) | Effect::Git(all) if all.iter().all(|one| !one.writes))
        };
        self.doubt.is_none()
            && self.steps.iter().all(reads)
            && self.redirects.iter().all(|(operand, _)| !operand.writes)
    }
}

/// Whether `word` is one of the space-separated words in `list`.
pub fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

/// Whether the command is known to change nothing, wherever it runs. It may still need approval.
pub fn is_read_only_command(command: &str) -> bool {
    Script::parse(command, Path::new("/"), Path::new("/")).is_read_only()
}

/// Whether the command's verdict depends on what the repository has git run.
pub fn reads_with_git(command: &str) -> bool {
    let script = Script::parse(command, Path::new("/"), Path::new("/"));
    script.steps.iter().any(|step| matches!(step.effect, Effect::Git(_)))
}
