//! Where a run works, and what the paths that it writes mean.

use banyan_workspace::system;
use std::{
    borrow::Cow,
    path::{Component, Path, PathBuf, Prefix},
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Workdir {
    pub root: PathBuf,
    /// Set when `root` is in an isolated copy, which stands in for the user's whole working tree.
    pub copy: Option<Mapping>,
    /// Set when the run's commands have a `/tmp` of their own.
    pub temporary: Option<Mapping>,
}

/// A folder that the run's commands find at one path, and Banyan at another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mapping {
    pub seen: PathBuf,
    pub real: PathBuf,
}

impl Mapping {
    fn to_real(&self, path: &Path) -> Option<PathBuf> {
        let inside = path.strip_prefix(&self.seen).ok().filter(|_| !path.starts_with(&self.real))?;
        Some(self.real.iter().chain(inside).collect())
    }

    fn to_seen(&self, path: &Path) -> Option<PathBuf> {
        Some(self.seen.iter().chain(path.strip_prefix(&self.real).ok()?).collect())
    }
}

impl Workdir {
    pub fn at(root: PathBuf) -> Self {
        Self { root, copy: None, temporary: None }
    }

    /// An absolute path without `..`. The gate judges this very path, and the tool then opens it.
    pub fn locate(&self, given: &str) -> Result<PathBuf, String> {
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
        let in_copy = self.copy.as_ref().and_then(|copy| copy.to_real(&path));
        Ok(in_copy.or_else(|| self.in_own_temporary(&path)).unwrap_or(path))
    }

    /// What only the host's `/tmp` holds stays within reach, since the user may name a file there, or keep a project.
    fn in_own_temporary(&self, path: &Path) -> Option<PathBuf> {
        let temporary = self.temporary.as_ref().filter(|_| !path.starts_with(&self.root))?;
        let own = temporary.to_real(path)?;
        let top = path.ancestors().find(|top| top.parent() == Some(&temporary.seen));
        let is_hosts = top.is_some_and(|top| top.exists()) && !own.is_file();
        (!is_hosts).then_some(own)
    }

    pub(crate) fn show<'a>(&self, path: &'a Path) -> Cow<'a, str> {
        let mut mappings = self.copy.iter().chain(&self.temporary).filter(|_| !path.starts_with(&self.root));
        match mappings.find_map(|mapping| mapping.to_seen(path)) {
            Some(seen) => system::slashed(&seen).into_owned().into(),
            None => relative(path, &self.root),
        }
    }
}

pub(crate) fn relative<'a>(path: &'a Path, root: &Path) -> Cow<'a, str> {
    let inside = path.strip_prefix(root).unwrap_or(path);
    if inside.as_os_str().is_empty() { ".".into() } else { system::slashed(inside) }
}
