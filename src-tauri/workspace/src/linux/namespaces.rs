//! Joining another process's namespaces. A process with threads cannot, so it is always a new child that does.

use super::{c_path, check};
use std::{
    fs::{self, File},
    io,
    os::{
        fd::{AsRawFd, FromRawFd},
        unix::{fs::MetadataExt, process::CommandExt},
    },
    path::Path,
    process::{Command, Stdio},
    sync::Arc,
};

/// The namespaces that differ from Banyan's own. Holding them keeps them, even when no process is left inside.
#[derive(Clone, Debug)]
pub(crate) struct Namespaces(Arc<Handles>);

#[derive(Debug)]
struct Handles {
    /// First the user namespace that owns the others, in which a child has the right to mount.
    shared: Vec<File>,
    /// Joined only to start a program: that of processes, and the inner user namespace that bubblewrap may have made.
    for_programs: Vec<File>,
}

impl Namespaces {
    pub fn of(process: u32) -> io::Result<Self> {
        let open = |kind: &str| File::open(format!("/proc/{process}/ns/{kind}"));
        let mounts = open("mnt")?;
        // SAFETY: The call takes no memory, and returns a new descriptor that nothing else owns.
        let owner = unsafe { File::from_raw_fd(check(libc::ioctl(mounts.as_raw_fd(), libc::NS_GET_USERNS))?) };
        let inner = open("user")?;
        let inner = (inner.metadata()?.ino() != owner.metadata()?.ino()).then_some(("user", inner));
        let shared = foreign([("user", owner), ("mnt", mounts), ("net", open("net")?), ("ipc", open("ipc")?)])?;
        let for_programs = foreign([("pid", open("pid")?)].into_iter().chain(inner))?;
        Ok(Self(Arc::new(Handles { shared, for_programs })))
    }

    /// The descriptors that hold them, for [`Self::held_by`].
    pub fn numbers(&self) -> [Vec<i32>; 2] {
        [&self.0.shared, &self.0.for_programs].map(|handles| handles.iter().map(File::as_raw_fd).collect())
    }

    pub fn held_by(process: u32, numbers: [Vec<i32>; 2]) -> io::Result<Self> {
        let open = |number| File::open(format!("/proc/{process}/fd/{number}"));
        let [shared, for_programs] = numbers.map(|numbers| numbers.into_iter().map(open).collect::<io::Result<_>>());
        Ok(Self(Arc::new(Handles { shared: shared?, for_programs: for_programs? })))
    }

    /// Only the children of `command` are among the namespace's processes, not the command itself.
    pub fn enter(&self, command: &mut Command, dir: &Path) -> io::Result<()> {
        let (handles, dir) = (self.0.clone(), c_path(dir)?);
        // SAFETY: Only system calls are made, on values that the closure owns.
        unsafe {
            command.pre_exec(move || {
                join(&handles.shared)?;
                join(&handles.for_programs)?;
                check(libc::chdir(dir.as_ptr())).map(drop)
            })
        };
        Ok(())
    }

    /// Does `work` in a child that has joined, and waits for it. `work` must only make system calls.
    pub fn run(&self, work: impl Fn() -> io::Result<()> + Send + Sync + 'static) -> io::Result<()> {
        let handles = self.0.clone();
        // The program is never started. `Command` is used because it brings the child's error back.
        let mut child = Command::new("/");
        child.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        // SAFETY: Only system calls are made, on values that the closure owns.
        unsafe { child.pre_exec(move || join(&handles.shared).and_then(|()| work()).map(|()| libc::_exit(0))) };
        child.status().map(drop)
    }
}

fn foreign(namespaces: impl IntoIterator<Item = (&'static str, File)>) -> io::Result<Vec<File>> {
    let mut foreign = Vec::new();
    for (kind, namespace) in namespaces {
        if namespace.metadata()?.ino() != fs::metadata(format!("/proc/self/ns/{kind}"))?.ino() {
            foreign.push(namespace);
        }
    }
    Ok(foreign)
}

fn join(namespaces: &[File]) -> io::Result<()> {
    // SAFETY: The call takes no memory.
    namespaces.iter().try_for_each(|namespace| check(unsafe { libc::setns(namespace.as_raw_fd(), 0) }).map(drop))
}
