use crate::{
    error::{Result, refuse},
    git::Git,
};
use banyan_protocol::RunId;
use banyan_workspace::{Environment, system};
use std::{
    fs, iter,
    path::{Path, PathBuf},
};

pub(crate) const COPIES: &str = "copies";

/// A working tree, and the folder in it that the user opened.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Folder {
    pub root: PathBuf,
    pub project: PathBuf,
}

impl Folder {
    /// A project of which a surrounding repository tracks nothing, as under a home folder kept in git, stands alone.
    pub fn of(project: &Path, environment: &Environment) -> Self {
        let tracks_project = |root: &PathBuf| {
            let list = ["--literal-pathspecs".as_ref(), "ls-files".as_ref(), "--".as_ref(), project.as_os_str()];
            root == project || Git::new(root, environment).bytes(&list).is_ok_and(|files| !files.is_empty())
        };
        let root = banyan_workspace::git::root(project).filter(tracks_project);
        Self { root: root.unwrap_or_else(|| project.to_owned()), project: project.to_owned() }
    }

    pub fn is_repository(&self) -> bool {
        banyan_workspace::git::root(&self.root).is_some_and(|root| root == self.root)
    }

    /// The repository's own folder, when a linked worktree or a submodule keeps it outside the root.
    pub fn outer_git_folder(&self) -> Option<PathBuf> {
        git_folders(&self.root).map(|(_, common)| common).filter(|common| !common.starts_with(&self.root))
    }

    pub(crate) fn expect_present(&self) -> Result<()> {
        if self.root.is_dir() {
            return Ok(());
        }
        refuse(format!("{} no longer exists; if it has moved, see `banyan sessions move`", self.root.display()))
    }

    /// Where the run's copy of this folder is, or will be, for the store in `store`.
    pub fn copy_for(&self, store: &Path, run: &RunId) -> Self {
        let name = self.root.file_name().unwrap_or("project".as_ref());
        let root = store.join(COPIES).join(run.as_str()).join("tree").join(name);
        Self { project: root.components().chain(self.inner().components()).collect(), root }
    }

    pub(crate) fn inner(&self) -> &Path {
        self.project.strip_prefix(&self.root).unwrap_or("".as_ref())
    }

    /// How a path under the root is shown: relative to the project.
    pub(crate) fn name(&self, path: &Path) -> String {
        if self.project == self.root {
            return escape(path);
        }
        let mut around = self.inner().ancestors().enumerate().filter(|_| path.is_relative());
        let relative = around.find_map(|(up, folder)| {
            let rest = path.strip_prefix(folder).ok()?;
            Some(iter::repeat_n(Path::new(".."), up).chain([rest]).collect::<PathBuf>())
        });
        escape(relative.as_deref().unwrap_or(path))
    }

    /// The first names, and how many more there are.
    pub(crate) fn name_some<'a>(&self, paths: impl ExactSizeIterator<Item = &'a PathBuf>, most: usize) -> String {
        let more = paths.len().checked_sub(most).filter(|more| *more > 0).map(|more| format!("and {more} more"));
        Vec::from_iter(paths.take(most).map(|path| self.name(path)).chain(more)).join(", ")
    }
}

/// A byte that is not UTF-8 becomes `\xNN`, and so does a backslash that could be taken for the start of one.
fn escape(path: &Path) -> String {
    let bytes = system::bytes_of(path);
    if let Ok(plain) = str::from_utf8(&bytes)
        && !bytes.contains(&b'\\')
    {
        return plain.into();
    }
    let mut name = String::new();
    for chunk in bytes.utf8_chunks() {
        name += &chunk.valid().replace("\\x", "\\x5Cx");
        name.extend(chunk.invalid().iter().map(|byte| format!("\\x{byte:02X}")));
    }
    name
}

/// A working tree's own git folder, and the one that it has in common with its linked worktrees.
pub(crate) fn git_folders(root: &Path) -> Option<(PathBuf, PathBuf)> {
    let pointer = |file: PathBuf| file.is_file().then(|| fs::read_to_string(file).ok()).flatten();
    let own = match pointer(root.join(".git")) {
        Some(line) => root.join(line.strip_prefix("gitdir: ")?.trim_end()),
        None => root.join(".git"),
    };
    let common = pointer(own.join("commondir")).map_or(own.clone(), |common| own.join(common.trim_end()));
    let (own, common) = (system::canonical(own).ok()?, system::canonical(common).ok()?);
    (own.join("HEAD").is_file() && common.join("objects").is_dir()).then_some((own, common))
}
