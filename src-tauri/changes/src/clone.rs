//! A copy's own repository. It borrows the user's objects and shares nothing that can be written.
//!
//! `git worktree` would share refs and the stash, and `git clone` would hard-link objects.

use crate::{
    disk::{self, bytes_of, path_of},
    error::{At, Result, refuse},
    git::Git,
};
use banyan_workspace::Environment;
use serde::{Deserialize, Serialize};
use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

/// Settings that decide how files compare and who commits. None of them names a program. They are read as they apply to
/// the user's folder, since a conditional include would not match the copy's.
const CARRIED_SETTINGS: &str = r"^(user\.(name|email)|core\.(autocrlf|eol|filemode))$";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Repository {
    /// Relative to the root.
    pub path: PathBuf,
    /// The user's object folder.
    pub objects: PathBuf,
    /// The commits that its refs began with.
    tips: Vec<String>,
}

impl Repository {
    /// `absent` are files that the copy leaves out, which git must not take for deleted.
    pub fn create(source: &Path, root: &Path, path: &Path, absent: &[PathBuf], env: &Environment) -> Result<Self> {
        let (from, to) = (source.join(path), root.join(path));
        let (original, copy) = (Git::new(&from, env), Git::new(&to, env));
        let facts = original.bytes(&["rev-parse", "--show-object-format", "--git-dir", "--git-common-dir"])?;
        let [format, own, common, ..] = facts.split(|byte| *byte == b'\n').collect::<Vec<_>>()[..] else {
            return refuse(format!("git did not describe the repository at {}", from.display()));
        };
        let (own, common, git) = (from.join(path_of(own)), from.join(path_of(common)), to.join(".git"));
        let objects = banyan_workspace::system::canonical(common.join("objects")).at(&common)?;

        let format = format!("--object-format={}", String::from_utf8_lossy(format));
        copy.bytes(&["-c", "init.defaultRefFormat=files", "init", "--quiet", "--template=", &format])?;
        let write = |name: &str, bytes: &[u8]| fs::write(git.join(name), bytes).at(&git);
        write("objects/info/alternates", &bytes_of(&objects))?;
        let refs = ["for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/remotes", "refs/tags"];
        let refs = original.text(&refs)?;
        write("packed-refs", refs.lines().flat_map(|line| [line, "\n"]).collect::<String>().as_bytes())?;
        let head = original.head();
        let branch = original.text(&["symbolic-ref", "--quiet", "HEAD"]).ok().map(|name| format!("ref: {name}"));
        if let Some(target) = branch.as_ref().or(head.as_ref()) {
            write("HEAD", format!("{target}\n").as_bytes())?;
        }

        fs::create_dir_all(git.join("info")).at(&git)?;
        let names = fs::read_dir(&own).at(&own)?.flatten().map(|entry| entry.file_name());
        for name in names.filter(|name| name == "index" || name.to_string_lossy().starts_with("sharedindex.")) {
            disk::duplicate(&own.join(&name), &git.join(&name))?;
        }
        for name in ["shallow", "info/exclude"] {
            disk::duplicate(&common.join(name), &git.join(name))?;
        }
        let settings = original.text(&["config", "--get-regexp", CARRIED_SETTINGS]).unwrap_or_default();
        let mut settings: BTreeMap<_, _> = settings.lines().filter_map(|line| line.split_once(' ')).collect();
        // Signing keys are hidden from sealed commands.
        settings.insert("commit.gpgsign", "false");
        for (key, value) in settings {
            copy.bytes(&["config", "--", key, value])?;
        }
        for file in absent.iter().filter_map(|file| file.strip_prefix(path).ok()) {
            // This fails for a file that git does not track, which needs no mark.
            let _ = copy.feed(&["update-index", "--skip-worktree", "-z", "--stdin"], &bytes_of(file));
        }

        let mut tips: Vec<_> = refs.lines().filter_map(|line| line.split(' ').next()).map(str::to_owned).collect();
        tips.extend(head);
        Ok(Self { path: path.to_owned(), objects, tips })
    }

    /// Whether commits or stashes were made here. Once the files are `reviewed`, those that led to them do not count.
    pub fn has_own_commits(&self, root: &Path, reviewed: bool, environment: &Environment) -> Result<bool> {
        let git = Git::new(&root.join(&self.path), environment);
        let known = self.tips.iter().cloned().chain(git.head().filter(|_| reviewed));
        let known: String = known.map(|commit| format!("^{commit}\n")).collect();
        Ok(!git.feed(&["rev-list", "--max-count=1", "--all", "--stdin"], known.as_bytes())?.is_empty())
    }
}
