//! Letting git's hooks judge a commit, as they would for `git commit --only`.

use crate::{
    error::{At, Result, refuse},
    files::{
        Folder,
        disk::{self, bytes_of, path_of},
        git_folders,
    },
    git::{Git, fields},
    store::SnapshotStore,
};
use banyan_workspace::system;
use std::{
    fs,
    path::{Path, PathBuf},
};

/// What the hooks are shown of a commit.
pub struct Proposal {
    /// A working tree with the commit's files.
    pub folder: PathBuf,
    /// An index that holds the commit's tree.
    pub index: PathBuf,
    /// A file with its message.
    pub message: PathBuf,
}

/// Runs the hooks. The error is a refusal.
pub type RunHooks<'a> = &'a dyn Fn(&Proposal) -> std::result::Result<(), String>;

/// Gives the message as the hooks have left it. They work in the user's folder, unless the commit is for a `branch`,
/// whose files that folder lacks.
pub(super) fn check(
    store: &SnapshotStore,
    folder: &Folder,
    branch: Option<&str>,
    tree: &str,
    message: &str,
    run: RunHooks,
) -> Result<String> {
    let scratch = tempfile::tempdir_in(&store.data.path).at(&store.data.path)?;
    let (index, file) = (scratch.path().join("index"), scratch.path().join("COMMIT_EDITMSG"));
    let root = branch.map_or(Ok(folder.root.clone()), |branch| link_working_tree(folder, scratch.path(), branch))?;
    let git = Git::new(&root, &store.environment).with_index(index.clone());
    if branch.is_some() {
        git.bytes(&["read-tree", "--reset", "-u", tree])?;
        lend_ignored(store, folder, &root)?;
    } else {
        // The user's index knows which files are unchanged, so that git need not read them all.
        let _ = git_folders(&root).map(|(own, _)| fs::copy(own.join("index"), &index));
        git.bytes(&["read-tree", "--reset", tree])?;
        git.search(&["update-index", "-q", "--refresh"], &[])?;
    }
    fs::write(&file, format!("{}\n", message.trim())).at(&file)?;

    run(&Proposal { folder: root, index, message: file.clone() }).or_else(refuse)?;
    if git.text(&["write-tree"])? != tree {
        return refuse("a git hook staged other changes than the review showed");
    }
    Ok(String::from_utf8_lossy(&fs::read(&file).at(&file)?).into_owned())
}

/// An empty working tree on `branch`. Unlike one of `git worktree add`, it leaves no trace in the repository.
fn link_working_tree(folder: &Folder, scratch: &Path, branch: &str) -> Result<PathBuf> {
    let Some((_, common)) = git_folders(&folder.root) else { return refuse("git's folder cannot be found") };
    let root = scratch.join("tree").join(folder.root.file_name().unwrap_or("project".as_ref()));
    fs::create_dir_all(&root)
        .and_then(|()| fs::write(scratch.join("commondir"), bytes_of(&common)))
        .and_then(|()| fs::write(scratch.join("HEAD"), format!("ref: {branch}\n")))
        .and_then(|()| fs::write(root.join(".git"), [b"gitdir: ", &*bytes_of(scratch)].concat()))
        .at(scratch)?;
    Ok(root)
}

/// Hooks run the project's installed tools, so `root` gets a link to each thing that git ignores in the user's folder.
fn lend_ignored(store: &SnapshotStore, folder: &Folder, root: &Path) -> Result<()> {
    let list = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
    let listed = Git::new(&folder.root, &store.environment).bytes(&list)?;
    for path in fields(&listed).map(|name| path_of(name.strip_suffix(b"/").unwrap_or(name))) {
        if disk::obstacle(root, &path).is_none() {
            // What the branch has under that name stays, and without the folder around it nothing needs it.
            let _ = system::symlink(&folder.root.join(&path), &root.join(&path));
        }
    }
    Ok(())
}
