use crate::git::Git;
use banyan_workspace::Environment;
use std::{
    iter,
    path::{Path, PathBuf},
};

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

    fn inner(&self) -> &Path {
        self.project.strip_prefix(&self.root).unwrap_or("".as_ref())
    }

    pub(crate) fn moved_to(&self, root: &Path) -> Self {
        Self { root: root.to_owned(), project: root.components().chain(self.inner().components()).collect() }
    }

    /// How a path under the root is shown: relative to the project.
    pub(crate) fn name(&self, path: &Path) -> String {
        let mut around = self.inner().ancestors().enumerate().filter(|_| path.is_relative());
        let relative = around.find_map(|(up, folder)| {
            let rest = path.strip_prefix(folder).ok()?;
            Some(iter::repeat_n(Path::new(".."), up).chain([rest]).collect::<PathBuf>())
        });
        relative.as_deref().unwrap_or(path).to_string_lossy().into_owned()
    }
}
