//! Limits on a command that the system enforces: bubblewrap on Linux, Seatbelt on macOS.

mod bubblewrap;
mod seatbelt;

use crate::{Environment, files::resolve};
use parking_lot::Mutex;
use std::{
    collections::BTreeSet,
    fs, io,
    path::{Path, PathBuf},
    process::Command,
    sync::OnceLock,
};

/// Under the home folder, and hidden from sealed commands.
const CREDENTIALS: [&str; 27] = [
    ".aws",
    ".azure",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".claude.json",
    ".claude/.credentials.json",
    ".claude/settings.json",
    ".codex/auth.json",
    ".config/gcloud",
    ".config/gh",
    ".config/git/credentials",
    ".config/google-chrome",
    ".config/op",
    ".docker",
    ".git-credentials",
    ".gnupg",
    ".kube",
    ".local/share/keyrings",
    ".local/share/kwalletd",
    ".mozilla",
    ".netrc",
    ".npmrc",
    ".password-store",
    ".pgpass",
    ".pypirc",
    ".ssh",
    "Library/Keychains",
];

/// Where paths nest, the deeper one decides: a writable copy may lie inside a hidden folder. For the same path, hidden
/// beats read-only, which beats an overlay, which beats writable. Paths that do not exist are passed over.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sandbox {
    pub writable: Vec<PathBuf>,
    pub read_only: Vec<PathBuf>,
    pub overlays: Vec<Overlay>,
    /// Files or folders.
    pub hidden: Vec<PathBuf>,
    /// Everything else is read-only, temporary folders are private, and the network, the host's Unix sockets and
    /// credential folders are out of reach. Otherwise the host is as it is, except for the lists.
    pub sealed: bool,
}

/// Shows `lower` at `at`, and keeps what is written there in `scratch`, which must lie outside `lower`. Without
/// [`has_overlays`], it is read-only instead.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Overlay {
    pub lower: PathBuf,
    pub at: PathBuf,
    pub scratch: PathBuf,
}

impl Overlay {
    /// Deletes what was written.
    pub fn discard(&self) -> io::Result<()> {
        for lane in fs::read_dir(self.scratch.join("work")).into_iter().flatten().flatten() {
            // The kernel leaves a folder here that even its owner cannot list.
            let _ = fs::remove_dir(lane.path().join("work"));
        }
        match fs::remove_dir_all(&self.scratch) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            removed => removed,
        }
    }
}

/// A number that no other running command has. Mounting an overlay empties its work folder, so a command that shared
/// one would stop the other from writing.
pub(crate) struct Lane(usize);

static LANES: Mutex<BTreeSet<usize>> = Mutex::new(BTreeSet::new());

impl Lane {
    pub fn take() -> Self {
        let mut taken = LANES.lock();
        let free = (0..taken.len()).find(|lane| !taken.contains(lane)).unwrap_or(taken.len());
        taken.insert(free);
        Self(free)
    }
}

impl Drop for Lane {
    fn drop(&mut self) {
        LANES.lock().remove(&self.0);
    }
}

/// Whether commands can be sandboxed here, or else why not. The first call blocks while it tries one.
pub fn available() -> Result<(), String> {
    static PROBE: OnceLock<Result<(), String>> = OnceLock::new();
    PROBE.get_or_init(|| Sandbox { sealed: true, ..Sandbox::default() }.probe()).clone()
}

/// Whether an [`Overlay`] takes writes. That needs bubblewrap 0.10 and Linux 5.11. The first call blocks.
pub fn has_overlays() -> bool {
    static PROBE: OnceLock<bool> = OnceLock::new();
    let probe = || {
        let (lower, scratch) = (tempfile::tempdir().ok()?, tempfile::tempdir().ok()?);
        let overlay = Overlay { lower: lower.path().into(), at: lower.path().into(), scratch: scratch.path().into() };
        let worked = Sandbox { overlays: vec![overlay.clone()], ..Sandbox::default() }.probe();
        let _ = overlay.discard();
        worked.ok()
    };
    cfg!(target_os = "linux") && *PROBE.get_or_init(|| probe().is_some())
}

/// What a command finds at a path. For the same path, later variants win.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum View {
    /// Empty, writable, and gone when the command ends.
    Private,
    Writable,
    Overlay {
        lower: PathBuf,
        scratch: PathBuf,
    },
    ReadOnly {
        source: PathBuf,
    },
    Hidden {
        folder: bool,
    },
}

/// Resolved paths, each after those that contain it.
type Layout = Vec<(PathBuf, View)>;

impl Sandbox {
    /// `program` inside the sandbox, ready for its arguments. Where no sandbox works this fails: nothing runs bare.
    pub(crate) async fn command(
        &self,
        program: &Path,
        dir: &Path,
        environment: &Environment,
        &Lane(lane): &Lane,
    ) -> io::Result<Command> {
        let (sandbox, program, dir, environment) =
            (self.clone(), program.to_owned(), resolve(dir), environment.clone());
        let build = move || {
            available().map_err(io::Error::other)?;
            sandbox.wrap(&program, &dir, &environment, !sandbox.overlays.is_empty() && has_overlays(), lane)
        };
        tokio::task::spawn_blocking(build).await?
    }

    fn wrap(
        &self,
        program: &Path,
        dir: &Path,
        environment: &Environment,
        overlays: bool,
        lane: usize,
    ) -> io::Result<Command> {
        let layout = self.layout(dir, environment, overlays)?;
        let mut command = if cfg!(target_os = "macos") {
            seatbelt::command(&layout, self.sealed, environment)?
        } else {
            bubblewrap::command(&layout, self.sealed, dir, environment, lane)?
        };
        command.arg(program);
        Ok(command)
    }

    fn probe(&self) -> Result<(), String> {
        if cfg!(windows) {
            return Err("Banyan has no sandbox on Windows".into());
        }
        let nothing = Environment::new(Default::default(), &[]);
        let output = self
            .wrap("/bin/sh".as_ref(), "/".as_ref(), &nothing, true, 0)
            .and_then(|mut command| command.args(["-c", ":"]).output())
            .map_err(|error| format!("the sandbox cannot start: {error}"))?;
        let complaint = || format!("the sandbox does not work: {}", String::from_utf8_lossy(&output.stderr).trim());
        output.status.success().then_some(()).ok_or_else(complaint)
    }

    fn layout(&self, dir: &Path, environment: &Environment, overlays: bool) -> io::Result<Layout> {
        let existing = |paths: &[PathBuf]| paths.iter().flat_map(fs::canonicalize).collect::<Vec<_>>();
        let read_only = |path: PathBuf| (path.clone(), View::ReadOnly { source: path });
        let mut layout: Layout = existing(&self.writable).into_iter().map(|path| (path, View::Writable)).collect();
        layout.extend(existing(&self.read_only).into_iter().map(read_only));

        let mut hidden = self.hidden.clone();
        if self.sealed {
            let home = environment.get("HOME").map(Path::new);
            hidden.extend(home.iter().flat_map(|home| CREDENTIALS.map(|name| home.join(name))));
            #[cfg(unix)]
            hidden.extend(bubblewrap::host_sockets());
        }
        let hidden = existing(&hidden);
        let hide = |at: PathBuf, real: &Path| (at, View::Hidden { folder: real.is_dir() });

        for overlay in &self.overlays {
            let Ok(lower) = fs::canonicalize(&overlay.lower) else { continue };
            fs::create_dir_all(&overlay.at)?;
            let at = resolve(&overlay.at);
            layout.extend(hidden.iter().filter_map(|path| Some(hide(at.join(path.strip_prefix(&lower).ok()?), path))));
            let scratch = resolve(&overlay.scratch);
            layout
                .push((at, if overlays { View::Overlay { lower, scratch } } else { View::ReadOnly { source: lower } }));
        }
        layout.extend(hidden.iter().map(|path| hide(path.clone(), path)));

        if self.sealed {
            let private = existing(&bubblewrap::PRIVATE.map(PathBuf::from));
            // The working folder stays in sight even when it lies in a temporary one.
            let is_covered = private.iter().any(|folder| dir.starts_with(folder));
            if is_covered && !layout.iter().any(|(path, _)| dir.starts_with(path)) {
                layout.push(read_only(dir.to_owned()));
            }
            layout.extend(private.into_iter().map(|path| (path, View::Private)));
        }

        layout.sort();
        let mut needed = Layout::new();
        for (path, view) in layout {
            let around = needed.iter().rev().find(|(outer, _)| path.starts_with(outer)).map(|(_, view)| view);
            let is_out_of_sight = match around {
                Some(View::Private) => cfg!(target_os = "linux"),
                around => matches!(around, Some(View::Hidden { .. })),
            };
            if !(is_out_of_sight && matches!(view, View::Hidden { .. })) {
                needed.push((path, view));
            }
        }
        Ok(needed)
    }
}
