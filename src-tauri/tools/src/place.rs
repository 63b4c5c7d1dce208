//! Where a run works, and what the paths that it writes mean.

use banyan_workspace::system;
use std::{
    borrow::Cow,
    path::{Component, Path, PathBuf, Prefix},
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub root: PathBuf,
    /// Set when `root` is an isolated copy. File tools map paths under this into `root`.
    pub main_checkout: Option<PathBuf>,
}

impl Place {
    /// An absolute path without `..`. The gate judges this very path, and the tool then opens it.
    pub(crate) fn locate(&self, given: &str) -> Result<PathBuf, String> {
        if given == "~" || given.starts_with("~/") {
            return Err(format!("`~` is not expanded in {given}. Give an absolute path."));
        }
        let mut path = PathBuf::new();
        for component in self.root.join(&*system::from_shell(given)).components() {
            match component {
                // Windows signs the user in to any share that is looked at, as for the preview of an edit.
                Component::Prefix(prefix)
                    if !matches!(prefix.kind(), Prefix::Disk(_))
                        && self.root.components().next() != Some(component) =>
                {
                    return Err(format!("{given} is on a share or a device. Give a path with a drive letter."));
                }
                Component::ParentDir => drop(path.pop()),
                other => path.push(other),
            }
        }
        Ok(match self.main_checkout.as_ref().map(|main| path.strip_prefix(main)) {
            Some(Ok(inside)) if !path.starts_with(&self.root) => self.root.iter().chain(inside).collect(),
            _ => path,
        })
    }

    pub(crate) fn show<'a>(&self, path: &'a Path) -> Cow<'a, str> {
        relative(path, &self.root)
    }
}

pub(crate) fn relative<'a>(path: &'a Path, root: &Path) -> Cow<'a, str> {
    let inside = path.strip_prefix(root).unwrap_or(path);
    if inside.as_os_str().is_empty() { ".".into() } else { system::slashed(inside) }
}
