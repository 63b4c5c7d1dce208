//! What a command finds at each path.

use super::{Plan, configuration::Copied, home};
use crate::{Environment, files::resolve, system};
use std::{
    fs, io,
    path::{Path, PathBuf},
};

/// Besides the user's own home folder, these hold other people's files, other disks and the host's sockets.
const ABSENT: [&str; 7] = ["/home", "/root", "/Users", "/mnt", "/media", "/Volumes", "/run"];
const TEMPORARY: [&str; 2] = ["tmp", "var/tmp"];
/// NixOS keeps its programs under `/run`.
const NIX_SYSTEM: &str = "/run/current-system";

/// For the same path, later variants win.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum View {
    /// Starts empty, and what is written there ends with the sandbox.
    Empty,
    /// The host's folder behind a private layer, which is kept in `scratch`. Read-only where there are no overlays.
    Layered {
        scratch: PathBuf,
    },
    Writable {
        source: PathBuf,
    },
    ReadOnly {
        source: PathBuf,
    },
}

#[derive(Clone, Debug)]
pub(super) struct Layout {
    /// Each path comes after those that contain it.
    pub views: Vec<(PathBuf, View)>,
    pub sealed: bool,
    pub scratch: PathBuf,
    pub home: Option<PathBuf>,
}

impl Layout {
    pub fn open(plan: &Plan) -> io::Result<Self> {
        let mut layout = Self::of(plan)?;
        layout.views.sort();
        Ok(layout)
    }

    pub fn sealed(plan: &Plan, environment: &Environment, configuration: &[Copied]) -> io::Result<Self> {
        let home = environment.get("HOME").map(|home| resolve(home.as_ref())).filter(|home| home.parent().is_some());
        let mut layout = Self { sealed: true, home, ..Self::of(plan)? };
        let absent = ABSENT.iter().flat_map(system::canonical).chain(layout.home.clone());
        layout.views.extend(absent.map(|folder| (folder, View::Empty)));
        for name in TEMPORARY {
            layout.own(resolve(&Path::new("/").join(name)), name)?;
        }

        for (name, folder, is_cache) in home::toolchains(environment) {
            let (real, name) = (resolve(&folder), format!("home/{}", name.replace('/', "-")));
            let is_projects = plan.writable.iter().chain([&plan.dir]).any(|root| real.starts_with(root));
            if is_projects || layout.home.as_ref().is_some_and(|home| home.starts_with(&real)) {
                continue;
            } else if real.is_dir() && (plan.overlays || !is_cache) {
                let (layered, source) = (View::Layered { scratch: plan.scratch.join(name) }, real.clone());
                layout.views.push((real, if plan.overlays { layered } else { View::ReadOnly { source } }));
                layout.show(&folder);
            } else if is_cache && (real.is_dir() || layout.is_empty_at(&real)) {
                layout.own(real, &name)?;
            }
        }
        home::programs(&plan.dir, environment)
            .iter()
            .chain([&PathBuf::from(NIX_SYSTEM)])
            .for_each(|path| layout.show(path));
        // People keep their skills and hooks behind links, and those must lead there inside too.
        plan.read_only.iter().for_each(|path| layout.show(path));
        for Copied { at, file, .. } in configuration {
            // A link is replaced where it stands, unless its folder is shown.
            let at =
                at.parent().map(resolve).zip(at.file_name()).map_or(at.clone(), |(folder, name)| folder.join(name));
            let at = if layout.is_empty_at(&at) { at } else { resolve(&at) };
            if at.exists() || layout.is_empty_at(&at) {
                layout.views.push((at, View::ReadOnly { source: file.clone() }));
            }
        }
        layout.views.sort();
        layout
            .views
            .dedup_by(|later, earlier| later.0 == earlier.0 && earlier.1 != View::Empty && later.1 == earlier.1);
        Ok(layout)
    }

    fn of(plan: &Plan) -> io::Result<Self> {
        let mut layout = Self { views: Vec::new(), sealed: false, scratch: resolve(&plan.scratch), home: None };
        system::create_private(&layout.tools())?;
        let existing = |paths: &[PathBuf]| Vec::from_iter(paths.iter().flat_map(system::canonical));
        let read_only = existing(&plan.read_only).into_iter().chain([layout.tools()]);
        layout.views.extend(read_only.map(|path| (path.clone(), View::ReadOnly { source: path })));
        layout.views.extend(existing(&plan.absent).into_iter().map(|path| (path, View::Empty)));
        let writable = existing(&plan.writable).into_iter();
        layout.views.extend(writable.map(|path| (path.clone(), View::Writable { source: path })));
        Ok(layout)
    }

    /// Holds what the masks are made of. Commands see it, at its own path.
    pub fn tools(&self) -> PathBuf {
        self.scratch.join("tools")
    }

    /// Gives the sandbox a folder of its own at `path`, which lasts as long as its scratch folder.
    fn own(&mut self, path: PathBuf, name: &str) -> io::Result<()> {
        let source = own_folder(&self.scratch, name);
        fs::create_dir_all(&source)?;
        self.views.push((path, View::Writable { source }));
        Ok(())
    }

    /// Makes `path` readable if it would be out of sight, and what it links to as well.
    fn show(&mut self, path: &Path) {
        let Ok(source) = system::canonical(path) else { return };
        let holds_too_much = |(absent, view): &(PathBuf, View)| {
            (*view == View::Empty && Some(absent) == self.home.as_ref() || ABSENT.map(Path::new).contains(&&**absent))
                && absent.starts_with(&source)
        };
        if self.views.iter().any(holds_too_much) || TEMPORARY.iter().any(|name| source == Path::new("/").join(name)) {
            return;
        }
        for at in [source.clone(), path.to_owned()] {
            if self.is_empty_at(&at) {
                self.views.push((at, View::ReadOnly { source: source.clone() }));
            }
        }
    }

    /// Whether something written here would seem to be on the host, and then end with the sandbox. That is fine only for
    /// what tools keep for themselves, under hidden names in the home folder.
    #[cfg(target_os = "linux")]
    pub fn would_lose(&self, path: &Path) -> bool {
        let around = self.views.iter().rfind(|(outer, _)| path.starts_with(outer));
        let in_home = || self.home.as_ref().and_then(|home| path.strip_prefix(home).ok()?.iter().next());
        around.is_some_and(|(_, view)| *view == View::Empty)
            && !in_home().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
    }

    /// Whether the host's files are out of sight at this path.
    pub fn is_empty_at(&self, path: &Path) -> bool {
        let around = self.views.iter().filter(|(outer, _)| path.starts_with(outer)).max();
        around.is_some_and(|(_, view)| match view {
            View::Empty => true,
            View::Writable { source } => source.starts_with(&self.scratch),
            View::Layered { .. } | View::ReadOnly { .. } => false,
        })
    }
}

pub(super) fn own_folder(scratch: &Path, name: &str) -> PathBuf {
    scratch.join("own").join(name.replace('/', "-"))
}
