//! Runs a setuid program, such as `sudo`, for a process under the filter, where it would not get its rights.
//!
//! The process is made to start Banyan in its place. That stand-in hands its descriptors over, and ends as the program
//! does, which Banyan starts outside the filter. A process that is confined in any other way gets no such help.

use super::{caller::Caller, check, descriptors, notifications::Answer};
use crate::system;
use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    net::sockopt::socket_peercred,
    process::{Pid, Signal, kill_process},
};
use std::{
    ffi::CStr,
    fs,
    io::{self, Read, Write},
    os::{
        fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd},
        linux::net::SocketAddrExt,
        unix::{
            fs::FileExt,
            net::{SocketAddr, UnixListener, UnixStream},
            process::CommandExt,
        },
    },
    path::{Path, PathBuf},
    process::{self, Command, ExitCode},
    thread,
    time::{Duration, Instant},
};

/// A stand-in is started by a path with this ending. It gets the program's arguments, so only the path marks it.
const MARK: &str = "/./././exe";
/// The kernel's own code for a call that is to be made again.
const ERESTARTNOINTR: i32 = 513;
/// The stack is in use this far below its pointer.
const RED_ZONE_BYTES: u64 = 128;
const START_TIMEOUT: Duration = Duration::from_secs(30);
const POLL_INTERVAL: Duration = Duration::from_millis(2);
/// As a shell ends when it cannot run a program.
const CANNOT_RUN: u8 = 126;

/// Whether the filter is all that keeps rights from the caller.
pub(super) fn is_needed(caller: &Caller) -> bool {
    let own = |name: &str| Path::new("/proc/self").join(name);
    let has_same_link = |name: &&str| fs::read_link(caller.fact(name)).ok() == fs::read_link(own(name)).ok();
    let (theirs, ours) = (caller.fact("status"), own("status"));
    status(&theirs, "NoNewPrivs").as_deref() == Some("1")
        && status(&ours, "NoNewPrivs").as_deref() == Some("0")
        && ["Uid", "Gid", "Groups"].iter().all(|field| status(&theirs, field) == status(&ours, field))
        && ["root", "ns/user", "ns/mnt", "ns/net", "ns/pid", "ns/ipc"].iter().all(has_same_link)
        && fs::read(caller.fact("attr/current")).ok() == fs::read(own("attr/current")).ok()
}

fn status(file: &Path, field: &str) -> Option<String> {
    let text = String::from_utf8_lossy(&fs::read(file).ok()?).into_owned();
    text.lines().find_map(|line| Some(line.strip_prefix(field)?.strip_prefix(':')?.trim().to_owned()))
}

fn address(stand_in: u32) -> io::Result<SocketAddr> {
    SocketAddr::from_abstract_name(format!("banyan-relay-{stand_in}"))
}

/// Answers the caller. If no stand-in can be set up, the caller starts the program, which then reports its lack of
/// rights.
pub(super) fn start(caller: &Caller, program: PathBuf, reply: &dyn Fn(Answer)) {
    let prepare = || {
        let id = status(&caller.fact("status"), "Tgid").and_then(|id| id.parse().ok());
        let id = id.ok_or(io::ErrorKind::NotFound)?;
        let listener = UnixListener::bind_addr(&address(id)?)?;
        io::Result::Ok((id, listener, Tracee::seize(caller.thread)?))
    };
    let Ok((id, listener, tracee)) = prepare() else { return reply(Answer::Proceed) };
    reply(Answer::Fail(ERESTARTNOINTR));
    let path = format!("/proc/{}{MARK}\0", process::id());
    let report = |error| tracing::warn!(%error, "a setuid program could not be run for a command");
    match tracee.set_path(&caller.fact("mem"), path.as_bytes()) {
        Ok(()) => drop(thread::spawn(move || run(&listener, id, &program).map_err(report))),
        Err(error) => report(error),
    }
}

/// A thread that stops on its way out of its call. Dropping it lets that go on.
struct Tracee(i32);

impl Tracee {
    fn seize(thread: u32) -> io::Result<Self> {
        // SAFETY: Neither request takes memory.
        unsafe {
            check(libc::ptrace(libc::PTRACE_SEIZE, thread as i32, 0usize, 0usize))?;
            let tracee = Self(thread as i32);
            check(libc::ptrace(libc::PTRACE_INTERRUPT, tracee.0, 0usize, 0usize)).map(|_| tracee)
        }
    }

    /// Replaces the call's first argument. The string that it pointed to stays, since a parent may share it.
    fn set_path(self, memory: &Path, path: &[u8]) -> io::Result<()> {
        // The registers as words, and the places of the first argument and of the stack pointer among them.
        let mut registers = [0u64; 64];
        let (argument, stack) = if cfg!(target_arch = "x86_64") { (14, 19) } else { (0, 31) };
        let mut area = libc::iovec { iov_base: registers.as_mut_ptr().cast(), iov_len: size_of_val(&registers) };
        // SAFETY: The kernel reads or fills at most the area, and shortens that to what it used.
        let mut transfer =
            |request| check(unsafe { libc::ptrace(request, self.0, libc::NT_PRSTATUS as usize, &raw mut area) });
        // Waiting for the stop could take the exit of one of Banyan's own children instead.
        let began = Instant::now();
        while let Err(error) = transfer(libc::PTRACE_GETREGSET) {
            if began.elapsed() > START_TIMEOUT || !memory.exists() {
                return Err(error);
            }
            thread::sleep(POLL_INTERVAL);
        }
        let path_address = registers[stack] - RED_ZONE_BYTES - path.len() as u64;
        fs::File::options().write(true).open(memory)?.write_all_at(path, path_address)?;
        registers[argument] = path_address;
        area.iov_base = registers.as_mut_ptr().cast();
        // SAFETY: As above.
        check(unsafe { libc::ptrace(libc::PTRACE_SETREGSET, self.0, libc::NT_PRSTATUS as usize, &raw mut area) })?;
        Ok(())
    }
}

impl Drop for Tracee {
    fn drop(&mut self) {
        // SAFETY: The request takes no memory.
        unsafe { libc::ptrace(libc::PTRACE_DETACH, self.0, 0usize, 0usize) };
    }
}

fn is_readable(descriptor: impl AsFd, timeout: Duration) -> io::Result<bool> {
    let timeout = Timespec::try_from(timeout).map_err(io::Error::other)?;
    Ok(rustix::io::retry_on_intr(|| poll(&mut [PollFd::new(&descriptor, PollFlags::IN)], Some(&timeout)))? > 0)
}

fn run(listener: &UnixListener, id: u32, program: &Path) -> io::Result<()> {
    let mut stand_in = loop {
        if !is_readable(listener, START_TIMEOUT)? {
            return Err(io::ErrorKind::TimedOut.into());
        }
        let (visitor, _) = listener.accept()?;
        if socket_peercred(&visitor)?.pid.as_raw_pid() == id as i32 {
            break visitor;
        }
    };
    let mut descriptors = Vec::new();
    let mut number = [0; 4];
    while stand_in.read_exact(&mut number).map(|()| i32::from_ne_bytes(number) >= 0)? {
        descriptors.push((i32::from_ne_bytes(number), descriptors::receive(&stand_in)?));
    }
    let mut child = like(id, program, descriptors)?.spawn()?;
    let mut is_awaited = true;
    let status = loop {
        if let Some(status) = child.try_wait()? {
            break status;
        } else if !is_awaited {
            break child.wait()?;
        } else if is_readable(&stand_in, POLL_INTERVAL * 10)? {
            is_awaited = false;
            let _ = kill_process(Pid::from_child(&child), Signal::TERM);
        }
    };
    let _ = stand_in.write_all(&[system::exit_code(status) as u8]);
    Ok(())
}

/// `program` with the arguments, variables, folder, descriptors, umask and group of the process `id`.
fn like(id: u32, program: &Path, descriptors: Vec<(i32, OwnedFd)>) -> io::Result<Command> {
    let fact = |name: &str| PathBuf::from(format!("/proc/{id}/{name}"));
    let strings = |bytes: &[u8]| {
        let strings = bytes.split_inclusive(|byte| *byte == 0);
        Vec::from_iter(strings.map(|string| string.strip_suffix(&[0]).unwrap_or(string).to_vec()))
    };
    let mut command = Command::new(program);
    let mut arguments = strings(&fs::read(fact("cmdline"))?).into_iter().map(|word| system::path_of(&word));
    command.arg0(arguments.next().unwrap_or_default()).args(arguments).current_dir(fact("cwd")).env_clear();
    for variable in strings(&fs::read(fact("environ"))?) {
        if let Some(at) = memchr::memchr(b'=', &variable) {
            command.env(system::path_of(&variable[..at]), system::path_of(&variable[at + 1..]));
        }
    }
    let umask = status(&fact("status"), "Umask").and_then(|mask| u32::from_str_radix(&mask, 8).ok()).unwrap_or(0o022);
    // The descriptors first move above every number that they will get, so none is overwritten before its turn.
    let free = descriptors.iter().map(|(number, _)| number + 1).max().unwrap_or_default();
    let lift = |(number, descriptor)| Ok((number, rustix::io::fcntl_dupfd_cloexec(descriptor, free)?));
    let descriptors = descriptors.into_iter().map(lift).collect::<io::Result<Vec<_>>>()?;
    // SAFETY: Only system calls are made, on values that the closure owns.
    unsafe {
        command.pre_exec(move || {
            libc::umask(umask);
            // A group in another session cannot be joined.
            libc::setpgid(0, libc::getpgid(id as i32));
            descriptors.iter().try_for_each(|(number, from)| check(libc::dup2(from.as_raw_fd(), *number)).map(drop))
        })
    };
    Ok(command)
}

/// `Some` in a process that was started as a stand-in, once the program has ended.
pub(crate) fn stand_in() -> Option<ExitCode> {
    // SAFETY: The kernel gives every process this string, which lasts as long as it does.
    let path = unsafe { CStr::from_ptr(libc::getauxval(libc::AT_EXECFN) as *const libc::c_char) };
    path.to_bytes().ends_with(MARK.as_bytes()).then(|| {
        let code = hand_over().inspect_err(|error| eprintln!("Banyan could not run this setuid program: {error}"));
        ExitCode::from(code.unwrap_or(CANNOT_RUN))
    })
}

fn hand_over() -> io::Result<u8> {
    let listed = fs::read_dir("/proc/self/fd")?.flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    let numbers: Vec<i32> = listed.collect();
    let mut banyan = UnixStream::connect_addr(&address(process::id())?)?;
    // SAFETY: The call takes no memory. Those that this process opened itself are closed, or marked to be.
    for number in numbers.into_iter().filter(|number| unsafe { libc::fcntl(*number, libc::F_GETFD) } == 0) {
        banyan.write_all(&number.to_ne_bytes())?;
        // SAFETY: It is open, and nothing here closes it.
        descriptors::send(&banyan, unsafe { BorrowedFd::borrow_raw(number) })?;
    }
    banyan.write_all(&(-1i32).to_ne_bytes())?;
    let mut code = [0];
    banyan.read_exact(&mut code).map(|()| code[0])
}
