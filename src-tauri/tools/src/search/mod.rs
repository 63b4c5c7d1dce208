//! Glob and Grep.

mod glob;
mod grep;
mod results;

pub(crate) use glob::Glob;
pub(crate) use grep::Grep;

use crate::{
    Context,
    files::{missing, unreadable},
};
use banyan_workspace::{files::resolve, git, system};
use ignore::{DirEntry, WalkBuilder, WalkState};
use std::{
    fs,
    path::{Path, PathBuf},
};

const REPOSITORY_FOLDERS: [&str; 4] = [".git", ".hg", ".jj", ".svn"];

/// A walk over hidden files too, but not over ignored ones or a repository's own folder. It follows no symlink,
/// except one at its start.
struct Walk<'a> {
    options: WalkBuilder,
    base: &'a Path,
    /// Where `base` really is, when that differs.
    resolved: Option<PathBuf>,
    context: &'a Context,
}

impl<'a> Walk<'a> {
    fn new(base: &'a Path, context: &'a Context) -> Result<Self, String> {
        let name = context.workdir.show(base);
        let metadata = fs::metadata(base).map_err(|error| match error.kind() {
            std::io::ErrorKind::NotFound => missing(base, context),
            _ => unreadable(&name, &error),
        })?;
        let mut options = WalkBuilder::new(base);
        let resolved = resolve(base);
        // The walker looks for the ignore files above `base` by its canonical path, which a mounted copy lacks.
        if !system::canonical(base).is_ok_and(|canonical| canonical == resolved)
            && let Some(root) = git::root(&resolved)
        {
            options.parents(false).require_git(false).current_dir(&root).add_ignore(root.join(".git/info/exclude"));
            let above = Vec::from_iter(resolved.ancestors().skip(1).take_while(|folder| folder.starts_with(&root)));
            for folder in above.into_iter().rev() {
                options.current_dir(folder).add_ignore(folder.join(".gitignore"));
                options.add_ignore(folder.join(".ignore"));
            }
        }
        options.hidden(false).current_dir(&context.workdir.root);
        if !metadata.is_dir() {
            options.threads(1);
        }
        Ok(Self { options, base, resolved: Some(resolved).filter(|resolved| resolved != base), context })
    }

    /// Each thread makes a visitor, which gets everything but folders.
    fn run<V: FnMut(&DirEntry) + Send>(&self, enters: impl Fn(&Path) -> bool + Sync, visitor: impl Fn() -> V) {
        let enters = &enters;
        self.options.build_parallel().run(|| {
            let mut visit = visitor();
            Box::new(move |entry| {
                let Ok(entry) = entry else { return WalkState::Continue };
                let is_inner = entry.depth() > 0;
                if self.context.cancel.is_cancelled() {
                    WalkState::Quit
                } else if is_inner && REPOSITORY_FOLDERS.iter().any(|name| entry.file_name() == *name) {
                    WalkState::Skip
                } else if !(entry.file_type().is_some_and(|kind| kind.is_dir()) || (!is_inner && self.base.is_dir())) {
                    visit(&entry);
                    WalkState::Continue
                } else if is_inner && (!enters(entry.path()) || self.is_denied(entry.path())) {
                    WalkState::Skip
                } else {
                    WalkState::Continue
                }
            })
        });
    }

    /// Visitors ask this only about a file that matches, since most do not and the answer can be slow.
    fn is_denied(&self, path: &Path) -> bool {
        let real =
            || Some(self.resolved.as_ref()?.iter().chain(path.strip_prefix(self.base).ok()?).collect::<PathBuf>());
        (self.context.unreadable)(path) || real().is_some_and(|real| (self.context.unreadable)(&real))
    }
}
