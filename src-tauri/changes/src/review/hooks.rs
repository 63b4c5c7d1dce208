//! Letting git's hooks judge a commit, as they would for `git commit --only`.

use crate::{
    error::{At, Result, refuse},
    files::{Folder, git_folders},
    git::Git,
    store::SnapshotStore,
};
use std::{fs, path::Path};

/// Runs the hooks, given an index that holds the commit's tree, and a file with its message. The error is a refusal.
pub type RunHooks<'a> = &'a dyn Fn(&Path, &Path) -> std::result::Result<(), String>;

/// Gives the message as the hooks have left it.
pub(super) fn check(
    store: &SnapshotStore,
    folder: &Folder,
    tree: &str,
    message: &str,
    run: RunHooks,
) -> Result<String> {
    let scratch = tempfile::tempdir_in(&store.data.path).at(&store.data.path)?;
    let (index, file) = (scratch.path().join("index"), scratch.path().join("COMMIT_EDITMSG"));
    // The user's index knows which files are unchanged, so that git need not read them all.
    let _ = git_folders(&folder.root).map(|(own, _)| fs::copy(own.join("index"), &index));
    let git = Git::new(&folder.root, &store.environment).with_index(index.clone());
    git.bytes(&["read-tree", "--reset", tree])?;
    git.search(&["update-index", "-q", "--refresh"], &[])?;
    fs::write(&file, format!("{}\n", message.trim())).at(&file)?;

    run(&index, &file).or_else(refuse)?;
    if git.text(&["write-tree"])? != tree {
        return refuse("a git hook staged other changes than the review showed");
    }
    Ok(String::from_utf8_lossy(&fs::read(&file).at(&file)?).into_owned())
}
