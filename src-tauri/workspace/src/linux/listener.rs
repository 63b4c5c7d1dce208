//! Hears each call by which a command is about to change a file, while the old bytes are still there.
//!
//! A seccomp filter stops the call, a thread of Banyan's looks at its paths, and the call then goes on or fails. A
//! program that sets out to can change a path in between, so this guards against mistakes, and mounts against attacks.

use super::{check, descriptors, filter};
use crate::{
    files::resolve_under,
    sandbox::{Write, WriteGuard},
    system,
};
use filter::{Call, Effect, Operand};
use rustix::event::{PollFd, PollFlags, poll};
use std::{
    fs, io,
    os::{
        fd::{AsRawFd, OwnedFd},
        unix::{net::UnixStream, process::CommandExt},
    },
    path::{Path, PathBuf},
    process::Command,
    sync::OnceLock,
};

/// Wakes the thread on the caller's processor, which halves the cost of a call. Linux 6.6 added it.
const SYNC_WAKE_UP: u64 = 1;
const PAGE_BYTES: usize = 4096;

/// False where Banyan itself runs under such a listener, since a process can have only one.
pub(crate) fn can_listen() -> bool {
    static PROBE: OnceLock<bool> = OnceLock::new();
    *PROBE.get_or_init(|| {
        let (program, mut child) = (filter::program(), Command::new("/"));
        // SAFETY: Only system calls are made, on values that the closure owns.
        unsafe { child.pre_exec(move || filter::install(&program).map(|_| libc::_exit(0))) };
        child.status().is_ok()
    })
}

/// `guard` hears the writes of `command` and of all that it starts, for as long as any of them lives.
pub(crate) fn listen(command: &mut Command, guard: WriteGuard) -> io::Result<()> {
    let ((ours, theirs), program) = (UnixStream::pair()?, filter::program());
    // SAFETY: Only system calls are made, on values that the closure owns.
    unsafe { command.pre_exec(move || descriptors::send(&theirs, &filter::install(&program)?)) };
    let serve = move || descriptors::receive(&ours).map(|listener| serve(&listener, &guard));
    std::thread::Builder::new().name("writes".into()).spawn(serve).map(drop)
}

fn serve(listener: &OwnedFd, guard: &WriteGuard) {
    let number = listener.as_raw_fd();
    // SAFETY: The call takes no memory. Older kernels refuse it, which only costs time.
    unsafe { libc::ioctl(number, libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, SYNC_WAKE_UP) };
    loop {
        let mut waited = [PollFd::new(listener, PollFlags::IN)];
        if rustix::io::retry_on_intr(|| poll(&mut waited, None)).is_err()
            || waited[0].revents().contains(PollFlags::HUP)
        {
            return;
        }
        // SAFETY: The structure is plain numbers, and is the one that the request fills.
        let mut call: libc::seccomp_notif = unsafe { std::mem::zeroed() };
        if unsafe { libc::ioctl(number, libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call) } < 0 {
            // The caller was killed meanwhile.
            continue;
        }
        let caller = Caller { process: call.pid, arguments: call.data.args };
        let is_allowed = filter::find(call.data.nr).is_none_or(|known| caller.passes(known, guard));
        let (error, flags) = if is_allowed { (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE) } else { (-libc::EROFS, 0) };
        let answer = libc::seccomp_notif_resp { id: call.id, val: 0, error, flags: flags as u32 };
        // SAFETY: The structure is the one that the request reads.
        unsafe { libc::ioctl(number, libc::SECCOMP_IOCTL_NOTIF_SEND, &answer) };
    }
}

struct Caller {
    process: u32,
    arguments: [u64; 6],
}

impl Caller {
    /// A path that cannot be read here fails in the kernel too.
    fn passes(&self, call: &Call, guard: &WriteGuard) -> bool {
        let root = PathBuf::from(format!("/proc/{}/root", self.process));
        call.operands.iter().all(|operand| self.write(operand, &root).is_none_or(|write| guard(&write)))
    }

    fn write(&self, operand: &Operand, root: &Path) -> Option<Write> {
        let effect = match operand.effect {
            Effect::Opens { flags } => filter::effect_of_opening(self.arguments[flags])?,
            Effect::OpensHow { how } => {
                filter::effect_of_opening(u64::from_ne_bytes(*self.memory(self.arguments[how]).ok()?.first_chunk()?))?
            }
            effect => effect,
        };
        let named = self.path(operand)?;
        let path = match (effect, named.parent().zip(named.file_name())) {
            (Effect::Follows, _) | (_, None) => resolve_under(root, &named),
            (_, Some((folder, name))) => resolve_under(root, folder).join(name),
        };
        let existing = root.join(path.strip_prefix("/").ok()?).symlink_metadata().ok();
        let is_futile = if existing.is_some() { effect == Effect::Creates } else { effect == Effect::Removes };
        (!is_futile).then_some(Write { path, existing, moves: effect == Effect::Moves })
    }

    fn path(&self, operand: &Operand) -> Option<PathBuf> {
        let bytes = self.memory(self.arguments[operand.path]).ok()?;
        let path = system::path_of(&bytes[..memchr::memchr(0, &bytes)?]);
        if path.is_absolute() {
            return Some(path);
        }
        let start = match operand.folder.map(|index| self.arguments[index] as i32) {
            None | Some(libc::AT_FDCWD) => format!("/proc/{}/cwd", self.process),
            Some(descriptor) => format!("/proc/{}/fd/{descriptor}", self.process),
        };
        Some(fs::read_link(start).ok()?.join(path))
    }

    /// As much as a path can take. It is read in two parts, because the second page may not be mapped.
    fn memory(&self, address: u64) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0u8; PAGE_BYTES];
        let (address, first) = (address as usize, PAGE_BYTES - address as usize % PAGE_BYTES);
        let part = |start: usize, iov_len| libc::iovec { iov_base: start as *mut libc::c_void, iov_len };
        let ours = part(bytes.as_mut_ptr() as usize, PAGE_BYTES);
        let theirs = [part(address, first), part(address.wrapping_add(first), PAGE_BYTES - first)];
        // SAFETY: Only `bytes` is written, and it is as long as both parts.
        let read = unsafe { libc::process_vm_readv(self.process as i32, &ours, 1, theirs.as_ptr(), 2, 0) };
        bytes.truncate(check(read as i64)? as usize);
        Ok(bytes)
    }
}
