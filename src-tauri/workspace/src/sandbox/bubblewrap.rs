//! The sandbox on Linux.

use super::{Layout, View};
use crate::Environment;
use std::{
    collections::BTreeSet,
    fs, io,
    path::{Path, PathBuf},
    process::Command,
};

/// What a sealed command gets its own of. Most of the host's sockets are in these.
pub(super) const PRIVATE: [&str; 3] = ["/tmp", "/var/tmp", "/run"];
/// NixOS keeps its programs under `/run`.
const NIX_SYSTEM: &str = "/run/current-system";
/// Searched instead of PATH, which may include folders that commands can write.
const SYSTEM_FOLDERS: [&str; 4] = ["/usr/bin", "/bin", "/usr/local/bin", "/run/current-system/sw/bin"];

pub(super) fn command(
    layout: &Layout,
    sealed: bool,
    dir: &Path,
    environment: &Environment,
    lane: usize,
) -> io::Result<Command> {
    let mut bwrap = environment.command_now(system_program("bwrap", "bubblewrap")?);
    // Root would otherwise keep the right to undo the mounts.
    bwrap.args(["--unshare-pid", "--cap-drop", "ALL"]);
    let bind_host = if sealed { "--ro-bind" } else { "--dev-bind" };
    bwrap.args([bind_host, "/", "/"]);
    // Renaming a folder would carry what is protected inside it to a path that the next command's lists do not name.
    // The kernel refuses to rename a mount point, even one that is covered up again.
    for folder in movable_ancestors(layout, sealed).into_iter().rev() {
        let is_top = folder.parent() == Some(Path::new("/"));
        if is_top { bwrap.arg(bind_host).arg(folder) } else { bwrap.arg("--tmpfs") }.arg(folder);
    }
    if sealed {
        bwrap.args(["--unshare-net", "--unshare-ipc", "--dev", "/dev"]).env("TMPDIR", "/tmp");
    }
    bwrap.args(["--proc", "/proc"]);
    for (path, view) in layout {
        match view {
            View::Private | View::Hidden { folder: true } => bwrap.arg("--tmpfs"),
            // A device on a mount that allows none: opening it is refused.
            View::Hidden { folder: false } => bwrap.args(["--ro-bind", "/dev/null"]),
            View::Writable => bwrap.arg("--bind").arg(path),
            View::ReadOnly { source } => bwrap.arg("--ro-bind").arg(source),
            View::Overlay { lower, scratch } => {
                let folders = [scratch.join("upper"), scratch.join("work").join(lane.to_string())];
                folders.iter().try_for_each(fs::create_dir_all)?;
                bwrap.arg("--overlay-src").arg(lower).arg("--overlay").args(folders)
            }
        };
        bwrap.arg(path);
    }
    // Last, because what lies inside a hidden folder needs its mount point made first.
    for (path, _) in layout.iter().filter(|(_, view)| *view == View::Hidden { folder: true }) {
        bwrap.arg("--remount-ro").arg(path);
    }
    if sealed {
        bwrap.args(["--ro-bind-try", NIX_SYSTEM, NIX_SYSTEM]);
    }
    // The command must lose the terminal, or it could type into it. `--new-session` would also take the sandbox's
    // init out of the process group, and killing that init is what ends everything inside.
    bwrap.arg("--chdir").arg(dir).arg("--").arg(system_program("setsid", "util-linux")?);
    Ok(bwrap)
}

/// The folders above each protected path that lies in a writable place, outermost first.
fn movable_ancestors(layout: &Layout, sealed: bool) -> BTreeSet<&Path> {
    let is_movable = |path: &Path| {
        let around = layout.iter().rev().find(|(outer, _)| path != outer && path.starts_with(outer));
        around.map_or(!sealed, |(_, view)| *view == View::Writable)
    };
    let protected =
        layout.iter().filter(|(path, view)| !matches!(view, View::Private | View::Writable) && is_movable(path));
    protected.flat_map(|(path, _)| path.ancestors().skip(1)).filter(|folder| folder.parent().is_some()).collect()
}

fn system_program(name: &str, package: &str) -> io::Result<PathBuf> {
    let found = SYSTEM_FOLDERS.iter().map(|folder| Path::new(folder).join(name)).find(|path| path.is_file());
    found.ok_or_else(|| io::Error::new(io::ErrorKind::NotFound, format!("{name} is missing; install {package}")))
}

/// Sockets that have a path. A read-only mount and a new network namespace both leave them reachable.
#[cfg(unix)]
pub(super) fn host_sockets() -> Vec<PathBuf> {
    use std::os::unix::fs::FileTypeExt;

    let table = fs::read("/proc/net/unix").unwrap_or_default();
    let table = String::from_utf8_lossy(&table);
    let mut paths: Vec<_> = table.lines().filter_map(|line| Some(&line[line.find(" /")? + 1..])).collect();
    paths.sort_unstable();
    paths.dedup();
    let is_socket = |path: &&str| fs::metadata(path).is_ok_and(|metadata| metadata.file_type().is_socket());
    paths.into_iter().filter(is_socket).map(PathBuf::from).collect()
}
