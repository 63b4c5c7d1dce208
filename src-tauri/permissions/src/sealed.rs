//! What the rules keep from a sealed command, whose text need not show what it touches.

use crate::pattern::PathPattern;
use crate::rule::Rule;
use crate::shell::{Effect, Operand, Script, Step, Word, WorkingDirs, git_subcommand};
use crate::{Policy, paths};
use banyan_protocol::{Text, texts};
use banyan_workspace::generated::is_generated;
use banyan_workspace::sandbox::Note;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use walkdir::WalkDir;

/// Subcommands of git that write to the repository, unless their options show that they only list.
const GIT_WRITES: &[&str] = &[
    "add",
    "am",
    "bisect",
    "branch",
    "checkout",
    "cherry-pick",
    "commit",
    "fetch",
    "gc",
    "merge",
    "mv",
    "notes",
    "pull",
    "push",
    "rebase",
    "reset",
    "restore",
    "revert",
    "rm",
    "stash",
    "switch",
    "tag",
    "update-index",
    "update-ref",
    "worktree",
];
const GIT_LISTS: &[&str] = &["list", "show", "-l", "--list", "--contains", "--points-at", "--show-current", "--help"];
const LINKED_SETTINGS: [&str; 3] = [".claude/settings.json", ".claude/settings.local.json", ".mcp.json"];
pub(crate) const PROTECTED_SCRIPT: &str = "a guard hook, git or the key helper runs it";

/// The working tree that a sealed command can write, by the path that the command knows it by.
#[derive(Clone, Debug)]
pub struct Tree {
    pub root: PathBuf,
    /// The tree is a copy, whose repository is the agent's own.
    pub owns_git: bool,
}

impl Tree {
    /// Packages and build output bring such names along, and no tool looks for its configuration there.
    pub fn protects(&self, path: &Path) -> bool {
        let Ok(inside) = path.strip_prefix(&self.root) else { return false };
        paths::has_protected_name(inside)
            && !(self.owns_git && inside.iter().any(|name| name == ".git"))
            && !inside.ancestors().skip(1).any(|folder| {
                folder.file_name().is_some()
                    && !paths::has_protected_name(folder)
                    && is_generated(&self.root.join(folder))
            })
    }
}

impl Policy {
    /// What must be read-only at the top of the tree and of the project, whether or not it exists.
    pub fn protected_paths(&self, tree: &Tree) -> Vec<PathBuf> {
        let project = &self.rules.folders.project;
        let named = BTreeSet::from([&tree.root, project]).into_iter().flat_map(|top| {
            let real = paths::resolve(top);
            paths::protected_names().filter(|name| tree.protects(&top.join(name))).map(move |name| real.join(name))
        });
        let linked = LINKED_SETTINGS.iter().map(|name| project.join(name)).filter(|file| file.is_symlink());
        let protected = named.chain(linked).map(|path| if path.is_symlink() { paths::resolve(&path) } else { path });
        protected.chain(self.scripts_in(tree)).filter(|path| path.starts_with(&tree.root)).collect()
    }

    /// A copy that cannot lie at the project's path has them below its own root.
    fn scripts_in<'a>(&'a self, tree: &'a Tree) -> impl Iterator<Item = PathBuf> + 'a {
        let project = &self.rules.folders.project;
        let top = if project.starts_with(&tree.root) { project } else { &tree.root };
        self.scripts.iter().map(|name| top.join(name))
    }

    /// Why a sealed command may not change this path, which has no links.
    pub fn objection_to_writing(&self, path: &Path, tree: &Tree) -> Option<Note> {
        if tree.protects(path) {
            return Some("it is protected, because it configures tools that run programs".into());
        }
        if self.scripts_in(tree).any(|script| script == path) {
            return Some(format!("it is protected, because {PROTECTED_SCRIPT}").into());
        }
        self.denial_of(path)
    }

    /// The same for renaming a folder, which would take what is denied in it to a path that no rule names.
    pub fn objection_to_moving(&self, folder: &Path) -> Option<Note> {
        let may_cover = |pattern: &&PathPattern| pattern.extent().0.starts_with(folder) || pattern.surrounds(folder);
        self.write_denials().filter_map(Rule::path).find(may_cover)?;
        WalkDir::new(folder)
            .follow_root_links(false)
            .into_iter()
            .flatten()
            .find_map(|entry| self.denial_of(entry.path()))
    }

    fn write_denials(&self) -> impl Iterator<Item = &Rule> {
        self.rules.deny.iter().filter(|rule| rule.names("Edit") || rule.names("Write"))
    }

    fn denial_of(&self, path: &Path) -> Option<Note> {
        let rule = self.write_denials().find(|rule| rule.path().is_some_and(|pattern| pattern.matches(path)))?;
        Some(Note::decided(format!("the rule {} denies it", rule.text)))
    }

    /// What the command's text shows that it cannot do sealed. Asking first saves it from failing halfway.
    pub fn need_to_leave(&self, command: &str, tree: &Tree) -> Option<Text> {
        let folders = &self.rules.folders;
        let script = Script::parse(command, &folders.project, &folders.home);
        let located = |word: &Word, dirs: &WorkingDirs| word.paths(dirs, &folders.home).unwrap_or_default();
        let writes_repository = |step: &Step| {
            let is_here = located(&Word::plain("."), &step.dirs).iter().any(|folder| folder.starts_with(&tree.root));
            let only_lists = step.words.iter().skip(2).any(|word| GIT_LISTS.contains(&word.text.as_str()));
            matches!(step.effect, Effect::Unknown)
                && git_subcommand(&step.words).is_some_and(|name| GIT_WRITES.contains(&name))
                && is_here
                && !only_lists
        };
        if !tree.owns_git && tree.root.join(".git").exists() && script.steps.iter().any(writes_repository) {
            return Some(texts::writes_repository());
        }
        let of_steps = script.steps.iter().flat_map(|step| step.effect.operands().iter().map(|one| (one, &step.dirs)));
        let operands = of_steps.chain(script.redirects.iter().map(|(operand, dirs)| (operand, dirs)));
        let written = operands.filter(|(operand, _): &(&Operand, _)| operand.writes);
        let mut written = written.flat_map(|(operand, dirs)| located(&operand.word, dirs));
        let protected = written.find(|path| tree.protects(&paths::normalize(path)))?;
        Some(texts::protected_path(paths::normalize(&protected).display()))
    }
}
