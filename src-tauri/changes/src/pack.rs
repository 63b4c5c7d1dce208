//! A working tree as a git pack, to be sent to another machine and back. It holds raw bytes and no history.

use crate::{
    data_folder::overlay::{Overlay, git_in},
    error::{At, Error, Result, refuse},
    files::{
        copy_tree,
        disk::{self, bytes_of, path_of},
        walk,
    },
    store::SnapshotStore,
};
use std::{
    collections::BTreeSet,
    ffi::{OsStr, OsString},
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};
use tempfile::TempDir;

const RAW: &str = "* -text -crlf -eol -filter -ident -working-tree-encoding\n";

pub struct Pack {
    /// The id of its git tree.
    pub tree: String,
    pub pack: Vec<u8>,
}

/// A repository that holds packs. Its index has the latest one.
pub struct PackRepository<'a> {
    store: &'a SnapshotStore,
    git_folder: PathBuf,
    root: PathBuf,
    overlay: Option<Arc<Overlay>>,
    /// A scratch copy of a git folder that the overlay covers. What is written to it is not kept.
    duplicate: Option<TempDir>,
}

impl<'a> PackRepository<'a> {
    /// Creates `git_folder` if it is missing. `root` is where the files are, or will be.
    pub fn open(store: &'a SnapshotStore, git_folder: &Path, root: &Path) -> Result<Self> {
        let overlay = store.data.mount(root)?;
        let mut duplicate = None;
        if overlay.as_ref().is_some_and(|overlay| overlay.covers(git_folder)) {
            let folder = duplicate.insert(tempfile::tempdir_in(&store.data.path).at(&store.data.path)?);
            copy_tree(git_folder, folder.path(), |_| true)?;
        }
        let repository = Self { store, git_folder: git_folder.to_owned(), root: root.to_owned(), overlay, duplicate };
        let attributes = git_folder.join("info/attributes");
        fs::create_dir_all(root).at(root)?;
        if !attributes.exists() {
            fs::create_dir_all(git_folder.join("info")).at(git_folder)?;
            repository.git(&["init", "--quiet", "--template=", "--object-format=sha1"], &[])?;
            fs::write(&attributes, RAW).at(&attributes)?;
        }
        Ok(repository)
    }

    /// The files that git tracks or would not ignore, in nested repositories too, less what the receiver has
    /// from the pack `base`.
    pub fn pack(&self, base: Option<&str>, is_withheld: impl Fn(&Path) -> bool) -> Result<Pack> {
        let listing = walk::unignored(&self.root, &self.store.data.path)?;
        let mut files: BTreeSet<PathBuf> = listing.files.into_iter().map(|(path, _)| path.into()).collect();
        self.git(&["read-tree", base.unwrap_or("--empty")], &[])?;
        // Tracked files count even where ignored. Once an agent has had the copy, its own repository is not asked.
        if base.is_some() {
            let known = self.git(&["ls-files", "-z"], &[])?;
            files.extend(known.split(|byte| *byte == 0).filter(|name| !name.is_empty()).map(path_of));
        } else {
            for inner in &listing.repositories {
                let tracked = git_in(&self.store.environment, &self.root, self.overlay.as_deref(), inner).tracked(&[]);
                files.extend(tracked.iter().map(|name| inner.join(name)));
            }
        }
        files.retain(|path| !is_withheld(&self.root.join(path)));
        let is_file = |path: &PathBuf| matches!(disk::inspect(&self.root, path), Ok(Some(_)));
        let (present, gone): (Vec<_>, Vec<_>) = files.into_iter().partition(is_file);
        for (action, paths) in [("--force-remove", gone), ("--add", present)] {
            let names: Vec<u8> = paths.iter().flat_map(|path| [&*bytes_of(path), b"\0"].concat()).collect();
            self.git(&["update-index", action, "-z", "--stdin"], &names)?;
        }
        let tree = self.text(&["write-tree"])?;
        let wanted = format!("{tree}\n{}", base.map(|base| format!("^{base}\n")).unwrap_or_default());
        Ok(Pack { tree, pack: self.git(&["pack-objects", "--quiet", "--revs", "--stdout"], wanted.as_bytes())? })
    }

    /// Turns the files of the latest pack into those of this one. Git refuses paths that leave the root.
    pub fn unpack(&self, Pack { tree, pack }: &Pack) -> Result<()> {
        if tree.len() != 40 || !tree.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return refuse("the snapshot has no valid id");
        }
        if self.text(&["write-tree"])? != *tree {
            self.git(&["index-pack", "--stdin"], pack)?;
            self.git(&["read-tree", "--reset", "-u", tree], &[])?;
        }
        Ok(())
    }

    /// Makes the pack the repository's only commit, so that `git status` and `git diff` work from it.
    pub fn commit(&self, tree: &str) -> Result<()> {
        let author = ["-c", "user.name=Banyan", "-c", "user.email=banyan@localhost"];
        let commit = self.text(&[&author[..], &["commit-tree", "--no-gpg-sign", "-m", "Snapshot", tree]].concat())?;
        self.git(&["update-ref", "HEAD", &commit], &[]).map(drop)
    }

    /// The id of the committed pack.
    pub fn committed(&self) -> Result<String> {
        self.text(&["rev-parse", "--verify", "HEAD^{tree}"])
    }

    fn text(&self, arguments: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.git(arguments, &[])?).trim_end().to_owned())
    }

    fn git(&self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        let git_folder = self.duplicate.as_ref().map_or(self.git_folder.as_path(), TempDir::path);
        let folders = [OsStr::new("--git-dir"), git_folder.as_ref(), OsStr::new("--work-tree=.")];
        let all: Vec<OsString> = folders.into_iter().chain(arguments.iter().map(OsStr::new)).map(Into::into).collect();
        git_in(&self.store.environment, &self.root, self.overlay.as_deref(), "".as_ref()).feed(&all, input).map_err(
            |error| match error {
                Error::Git { message, .. } => Error::Git { command: arguments.join(" "), message },
                other => other,
            },
        )
    }
}
