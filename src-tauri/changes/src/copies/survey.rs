//! Listing all that a checkout holds, ignored files and repositories included, without reading any file.

use super::{
    manifest::{self, Contents, Handling, Item, Manifest, UNSETTLED},
    repository::Origin,
};
use crate::{
    error::{At, Result},
    files::{disk::is_draft, in_batches, walk::Rules},
};
use banyan_workspace::{secrets::is_secret_name, system};
use parking_lot::Mutex;
use std::{
    ffi::{OsStr, OsString},
    fs::{self, File, Metadata},
    io::{self, ErrorKind},
    path::{Path, PathBuf},
    sync::Arc,
};

/// Dependency folders in which tools also build or rewrite files.
const REWRITTEN_PACKAGES: [&str; 3] = ["vendor", "deps", "Pods"];
/// The parts of a Cargo profile's folder whose files are only ever replaced. Its record of what is fresh is not.
const CARGO_OUTPUT: [&str; 3] = ["deps", "examples", "incremental"];
/// Of the hidden folders in `node_modules`, these hold packages. The others are caches.
const PACKAGE_STORES: [&str; 4] = [".pnpm", ".store", ".bun", ".deno"];

pub(super) struct Survey {
    pub root: PathBuf,
    pub manifest: Manifest,
    pub repositories: Vec<Origin>,
    pub unreadable: Vec<PathBuf>,
}

#[derive(Clone, Copy, PartialEq)]
enum Zone {
    Files(Handling),
    /// The top of a repository's own folder.
    Git {
        is_worktree: bool,
    },
    InGit,
}

struct Task {
    path: PathBuf,
    source: PathBuf,
    zone: Zone,
}

#[derive(Default)]
struct Found {
    contents: Arc<Contents>,
    folders: Vec<Task>,
    repository: Option<Origin>,
    unreadable: Vec<PathBuf>,
}

struct Surveyor<'a> {
    root: &'a Path,
    data: &'a Path,
    known: &'a Manifest,
    is_shared: bool,
    rules: Mutex<Rules>,
}

impl Survey {
    /// `data` is Banyan's own folder. `known` is the latest snapshot, where copies share one.
    pub fn take(root: &Path, data: &Path, known: Option<&Manifest>) -> Result<Self> {
        fs::read_dir(root).at(root)?;
        let (nothing, rules) = (Manifest::default(), Mutex::new(Rules::new(root)));
        let surveyor = Surveyor { root, data, known: known.unwrap_or(&nothing), is_shared: known.is_some(), rules };
        let (mut manifest, mut repositories, mut unreadable) = (Manifest::default(), Vec::new(), Vec::new());
        let mut level = vec![Task { path: PathBuf::new(), source: root.into(), zone: Zone::Files(Handling::Ordinary) }];
        let mut failed = Vec::new();
        while !level.is_empty() {
            let mut next = Vec::new();
            let read = |tasks: &[Task]| Vec::from_iter(tasks.iter().map(|it| (it.path.clone(), surveyor.read(it))));
            in_batches(&level, read, |results| {
                for (path, found) in results {
                    match found {
                        Ok(found) => {
                            manifest.0.insert(path, found.contents);
                            next.extend(found.folders);
                            repositories.extend(found.repository);
                            unreadable.extend(found.unreadable);
                        }
                        Err(error) => failed.push((path, error.kind())),
                    }
                }
                Ok(())
            })?;
            level = next;
        }
        for (path, cause) in failed {
            manifest.remove(&path);
            unreadable.extend((cause != ErrorKind::NotFound).then_some(path));
        }
        repositories.sort_by(|one: &Origin, other| one.path.cmp(&other.path));
        unreadable.sort();
        Ok(Self { root: root.to_owned(), manifest, repositories, unreadable })
    }

    /// Where a path of the copy comes from. Each repository gets a `.git` folder, wherever the checkout keeps it.
    pub fn source_of(&self, path: &Path) -> PathBuf {
        let in_git = |origin: &Origin| {
            Some(origin.common.join(path.strip_prefix(&origin.path).ok()?.strip_prefix(".git").ok()?))
        };
        self.repositories.iter().find_map(in_git).unwrap_or_else(|| self.root.join(path))
    }
}

impl Surveyor<'_> {
    fn read(&self, task: &Task) -> io::Result<Found> {
        let known = self.known.0.get(&task.path);
        let is_mixed = known.is_some_and(|known| known.handling == Handling::Mixed);
        let mut stamp = UNSETTLED;
        if task.zone == Zone::Files(Handling::Linked) && !is_mixed {
            stamp = manifest::stamp(&fs::symlink_metadata(&task.source)?, false);
            if let Some(known) = known.filter(|known| stamp != UNSETTLED && known.stamp == stamp) {
                let folders = known.items.iter().filter(|item| item.is_folder);
                let folders = folders.map(|item| task.child(&item.name, task.zone)).collect();
                return Ok(Found { contents: known.clone(), folders, ..Found::default() });
            }
        }

        let mut entries = entries_of(task)?;
        let mut found = Found::default();
        if task.zone == Zone::Files(Handling::Ordinary)
            && let Some(index) = entries.iter().position(|(name, _)| name == ".git")
        {
            entries.remove(index);
            found.repository = Origin::find(self.root, &task.path);
        }
        let kind = self.kind_of(task, &entries);
        let handling = match kind.handling(task.zone) {
            Handling::Linked if is_mixed => Handling::Mixed,
            handling => handling,
        };

        let mut items = Vec::with_capacity(entries.len());
        for (name, metadata) in entries {
            let earlier = known.and_then(|known| known.get(&name));
            let has_secret_name = earlier.map_or_else(|| is_secret_name(&name), |earlier| earlier.has_secret_name);
            let mut item = Item { name, is_folder: metadata.is_dir(), has_secret_name, stamp: UNSETTLED, size: 0 };
            if item.is_folder {
                let child = task.child(&item.name, kind.zone_of(&item.name, task.zone));
                // A copy of its own would take gigabytes of what only speeds up the first rebuild.
                let is_spared = kind == Kind::CargoProfile && item.name == "incremental" && !self.is_shared;
                if is_spared || child.source == self.data {
                    continue;
                }
                found.folders.push(child);
            } else {
                item.stamp = manifest::stamp(&metadata, matches!(handling, Handling::Linked | Handling::Mixed));
                item.size = metadata.len();
                if earlier != Some(&item) && !is_readable(&task.source, &item.name, &metadata) {
                    found.unreadable.push(task.path.join(item.name));
                    stamp = UNSETTLED;
                    continue;
                }
            }
            items.push(item);
        }
        if let Some(origin) = &found.repository {
            let zone = Zone::Git { is_worktree: origin.is_worktree() };
            found.folders.push(Task { path: task.path.join(".git"), source: origin.common.clone(), zone });
            items.push(Item {
                name: ".git".into(),
                is_folder: true,
                has_secret_name: false,
                stamp: UNSETTLED,
                size: 0,
            });
        }
        items.sort_unstable_by(|one, other| one.name.cmp(&other.name));
        Ok(Found { contents: Arc::new(Contents { items, handling, stamp }), ..found })
    }

    fn kind_of(&self, task: &Task, entries: &[(OsString, Metadata)]) -> Kind {
        let holds = |marker: &str| entries.iter().any(|(name, _)| name == marker);
        let kind = match task.path.file_name().and_then(OsStr::to_str) {
            _ if task.zone != Zone::Files(Handling::Ordinary) => return Kind::Other,
            Some("node_modules") => Kind::Packages,
            Some(name) if REWRITTEN_PACKAGES.contains(&name) => Kind::RewrittenPackages,
            Some(_) if holds("pyvenv.cfg") || holds("conda-meta") => Kind::Packages,
            Some(_) if holds(".fingerprint") => Kind::CargoProfile,
            _ => return Kind::Other,
        };
        if self.rules.lock().is_ignored(&task.path, true) { kind } else { Kind::Other }
    }
}

/// What an ignored folder is to the tools that made it.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Packages,
    RewrittenPackages,
    CargoProfile,
    Other,
}

impl Kind {
    fn handling(self, zone: Zone) -> Handling {
        match (self, zone) {
            (Self::CargoProfile, _) => Handling::Linked,
            (Self::Other, Zone::Files(handling)) => handling,
            _ => Handling::Whole,
        }
    }

    fn zone_of(self, child: &OsStr, zone: Zone) -> Zone {
        let is_among = |names: &[&str]| names.iter().any(|name| child == *name);
        let is_hidden = child.as_encoded_bytes().starts_with(b".");
        Zone::Files(match (self, zone) {
            (Self::Packages, _) if !is_hidden || is_among(&PACKAGE_STORES) => Handling::Linked,
            (Self::CargoProfile, _) if is_among(&CARGO_OUTPUT) => Handling::Linked,
            (Self::Other, Zone::Files(handling)) => handling,
            (Self::Other, _) if child == "objects" => Handling::Linked,
            (Self::Other, _) => return Zone::InGit,
            _ => Handling::Whole,
        })
    }
}

impl Task {
    fn child(&self, name: &OsStr, zone: Zone) -> Self {
        Self { path: self.path.join(name), source: self.source.join(name), zone }
    }
}

/// The files, links and folders that belong in a copy.
fn entries_of(task: &Task) -> io::Result<Vec<(OsString, Metadata)>> {
    let mut entries = Vec::new();
    for entry in fs::read_dir(&task.source)? {
        let entry = entry?;
        let name = entry.file_name();
        let belongs = match task.zone {
            Zone::Files(_) => !is_draft(&name),
            Zone::Git { is_worktree } => Origin::is_shared_with_copies(&name, is_worktree),
            Zone::InGit => !name.as_encoded_bytes().ends_with(b".lock"),
        };
        match entry.metadata() {
            Ok(found) if belongs && (found.is_dir() || found.is_file() || found.is_symlink()) => {
                entries.push((name, found));
            }
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
            _ => {}
        }
    }
    Ok(entries)
}

fn is_readable(folder: &Path, name: &OsStr, metadata: &Metadata) -> bool {
    const BY_ALL: u32 = 0o444;
    system::mode(metadata) & BY_ALL == BY_ALL || metadata.is_symlink() || File::open(folder.join(name)).is_ok()
}
