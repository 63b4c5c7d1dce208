//! What a path is apart from a file's bytes and mode: whether it is a folder, its owner, and its extended attributes.

use super::disk;
use banyan_workspace::{attributes::Attributes, system};
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Node {
    /// A folder's permission bits. `None` for a file or a link.
    pub folder_mode: Option<u32>,
    pub attributes: Attributes,
}

impl Node {
    /// No symlink below the root is followed.
    pub fn read(root: &Path, path: &Path) -> Option<Self> {
        disk::obstacle(root, path).map_or_else(|| Self::at(&root.join(path)), |_| None)
    }

    /// For a path that has no [`disk::obstacle`].
    pub fn at(path: &Path) -> Option<Self> {
        let found = path.symlink_metadata().ok()?;
        Some(Self {
            folder_mode: found.is_dir().then(|| system::mode(&found)),
            attributes: Attributes::of(path, &found),
        })
    }

    pub fn is_folder(&self) -> bool {
        self.folder_mode.is_some()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct NodeChange {
    pub path: PathBuf,
    pub before: Option<Node>,
    pub after: Option<Node>,
}

impl NodeChange {
    pub fn reversed(&self) -> Self {
        Self { path: self.path.clone(), before: self.after.clone(), after: self.before.clone() }
    }

    pub fn is_of_folder(&self) -> bool {
        self.before.iter().chain(&self.after).any(Node::is_folder)
    }
}

/// The folders around a relative path, from the inside out, without the root.
pub(crate) fn folders_around(path: &Path) -> impl Iterator<Item = &Path> {
    path.ancestors().skip(1).filter(|folder| folder.is_relative() && folder.file_name().is_some())
}
