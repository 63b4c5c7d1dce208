//! Hides and protects paths in a sandbox that is running.

use super::{Masks, layout::Layout};
use crate::{
    Environment,
    files::remove_folder,
    git,
    mounts::{Mount, Mounts},
    system,
};
use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, File},
    io,
    os::unix::fs::{FileTypeExt, OpenOptionsExt, symlink},
    path::{Path, PathBuf},
};

#[derive(Clone, PartialEq, Eq)]
enum Mask {
    ReadOnly,
    /// A hidden folder, with the tracked files in it.
    Hidden(Vec<PathBuf>),
}

/// The masks that were put on.
#[derive(Default)]
pub(super) struct Masked {
    paths: BTreeMap<PathBuf, Mask>,
    /// The folder with the files that the masks are made of.
    folder: Option<PathBuf>,
    has_git: bool,
}

impl Masked {
    /// A folder to put first on PATH.
    pub fn programs(&self) -> Option<PathBuf> {
        self.folder.as_ref().filter(|_| self.has_git).map(|folder| folder.join("bin"))
    }

    pub fn update(
        &mut self,
        masks: &Masks,
        mounts: &Mounts,
        layout: &Layout,
        environment: &Environment,
    ) -> io::Result<()> {
        let wanted = wanted(masks, mounts, layout);
        if self.folder.is_some() && wanted == self.paths && wanted.keys().all(|path| mounts.is_mounted(path)) {
            return Ok(());
        }
        // A mask that still holds stays on, since a background command would see behind it meanwhile.
        self.paths.retain(|path, _| mounts.is_mounted(path));
        let holds = |(path, mask): (&PathBuf, &Mask)| self.paths.get(path) == Some(mask);
        let is_outdated = |(path, mask): &(&PathBuf, &Mask)| wanted.get(*path) != Some(*mask);
        let outdated: Vec<_> = self.paths.iter().filter(is_outdated).map(|(path, _)| path).collect();
        let is_inside_outdated = |path: &Path| outdated.iter().any(|outer| path.starts_with(outer));

        let folder = tempfile::tempdir_in(layout.tools())?.keep();
        let pins = folder.join("pins");
        fs::create_dir(&pins)?;
        let old_pins = self.folder.iter().flat_map(|folder| [folder.join("pins"), folder.join("pins")]);
        let removed = old_pins.chain(outdated.iter().rev().map(|path| path.to_path_buf()));
        mounts.attempt(&Vec::from_iter(removed.map(|at| Mount::Remove { at })))?;
        self.folder = Some(folder.clone());

        let mut steps = Vec::new();
        for (index, (path, mask)) in wanted.iter().enumerate() {
            if holds((path, mask)) && !is_inside_outdated(path) {
                continue;
            }
            let from = match mask {
                Mask::ReadOnly => path.clone(),
                Mask::Hidden(_) if !mounts.reach(path).is_dir() => "/dev/null".into(),
                Mask::Hidden(tracked) => placeholder(folder.join(index.to_string()), path, tracked)?,
            };
            steps.push(Mount::ReadOnly { from, at: path.clone() });
        }
        // Renaming a folder would carry what is masked inside it to a path that no rule names. The kernel refuses to
        // rename a mount point, even one in a second view of the tree that is covered up again.
        let fixed = wanted.keys().chain(layout.views.iter().map(|(path, _)| path));
        let above: BTreeSet<_> = fixed.flat_map(|path| path.ancestors().skip(1)).collect();
        let above = above.iter().rev().filter_map(|folder| folder.strip_prefix("/").ok());
        steps.push(Mount::Bind { from: "/".into(), at: pins.clone() });
        steps.extend(above.map(|folder| Mount::Cover { at: pins.join(folder) }));
        self.paths.clear();
        mounts.add(&steps)?;
        self.has_git = wrap_git(&folder, &masks.tracked, environment)?;
        self.paths = wanted;
        Ok(())
    }
}

/// Leaves out what does not exist in the sandbox, and what lies inside a hidden folder.
fn wanted(masks: &Masks, mounts: &Mounts, layout: &Layout) -> BTreeMap<PathBuf, Mask> {
    let sockets = if layout.sealed { host_sockets(mounts, layout) } else { Vec::new() };
    let hidden = masks.hidden.iter().chain(&sockets).map(|path| {
        (path.clone(), Mask::Hidden(masks.tracked.iter().filter(|file| file.starts_with(path)).cloned().collect()))
    });
    let mut wanted: BTreeMap<_, _> =
        masks.read_only.iter().map(|path| (path.clone(), Mask::ReadOnly)).chain(hidden).collect();
    let mut hidden_around: Option<PathBuf> = None;
    wanted.retain(|path, mask| {
        if hidden_around.as_ref().is_some_and(|folder| path.starts_with(folder)) {
            return false;
        }
        hidden_around = matches!(mask, Mask::Hidden(_)).then(|| path.clone());
        mounts.reach(path).symlink_metadata().is_ok_and(|found| !found.is_symlink())
    });
    wanted
}

/// Sockets that have a path. A read-only mount and a new network namespace both leave them reachable.
fn host_sockets(mounts: &Mounts, layout: &Layout) -> Vec<PathBuf> {
    let table = fs::read("/proc/net/unix").unwrap_or_default();
    let table = String::from_utf8_lossy(&table);
    let paths: BTreeSet<_> = table.lines().filter_map(|line| Some(&line[line.find(" /")? + 1..])).collect();
    let is_socket = |path: &PathBuf| path.metadata().is_ok_and(|found| found.file_type().is_socket());
    let is_in_sight = |path: &PathBuf| !layout.is_empty_at(path) && mounts.reach(path).exists();
    paths.into_iter().flat_map(system::canonical).filter(is_socket).filter(is_in_sight).collect()
}

/// What stands in for a hidden folder. Its tracked files are there and cannot be read, so that no git, however it is
/// started, takes them for deleted.
fn placeholder(folder: PathBuf, hidden: &Path, tracked: &[PathBuf]) -> io::Result<PathBuf> {
    remove_folder(&folder)?;
    fs::create_dir(&folder)?;
    for file in tracked.iter().filter_map(|file| file.strip_prefix(hidden).ok()).map(|file| folder.join(file)) {
        file.parent().map_or(Ok(()), fs::create_dir_all)?;
        File::options().write(true).create_new(true).mode(0o000).open(file)?;
    }
    Ok(folder)
}

/// Makes a `git` that leaves the hidden files out of account. Says whether one is needed.
fn wrap_git(folder: &Path, tracked: &[PathBuf], environment: &Environment) -> io::Result<bool> {
    let root = tracked.first().and_then(|file| git::root(file.parent()?));
    let Some((root, real)) = root.zip(environment.which("git".as_ref())) else { return Ok(false) };
    let names = tracked.iter().filter_map(|file| file.strip_prefix(&root).ok());
    fs::write(folder.join("hidden"), Vec::from_iter(names.flat_map(|name| [&*system::bytes_of(name), &[0]].concat())))?;
    symlink(root, folder.join("root"))?;
    symlink(real, folder.join("git"))?;
    fs::create_dir(folder.join("bin"))?;
    let mut script = File::options().write(true).create_new(true).mode(0o755).open(folder.join("bin/git"))?;
    io::Write::write_all(&mut script, include_bytes!("git.sh"))?;
    Ok(true)
}
