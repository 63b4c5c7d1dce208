//! The process that bubblewrap starts in new namespaces, which does nothing but keep them.

use super::check;
use std::{
    io::{self, Read},
    os::{fd::AsRawFd, unix::process::CommandExt},
    path::Path,
    process::{Child, Command, Stdio},
};

/// Searched instead of PATH, which may include folders that commands can write.
const SYSTEM_FOLDERS: [&str; 4] = ["/usr/bin", "/bin", "/usr/local/bin", "/run/current-system/sw/bin"];
/// The holder's script ends when its input does, and so with Banyan, however that ends. As a sandbox's first process,
/// the shell also reaps orphans while it waits for the subshell, which it starts again if a command kills it.
const WAIT_SCRIPT: &str = "echo; while (read -r _); [ $? -gt 128 ]; do :; done";

pub(crate) fn bubblewrap() -> io::Result<Command> {
    let found = SYSTEM_FOLDERS.iter().map(|folder| Path::new(folder).join("bwrap")).find(|path| path.is_file());
    let mut bwrap = Command::new(found.ok_or_else(|| io::Error::new(io::ErrorKind::NotFound, "bwrap is missing"))?);
    bwrap.env_clear().current_dir("/");
    Ok(bwrap)
}

#[derive(Debug)]
pub(crate) struct Holder {
    pub id: u32,
    bwrap: Child,
}

impl Holder {
    /// Blocks until bubblewrap has made its mounts. The error holds what it said.
    pub fn start(mut bwrap: Command) -> io::Result<Self> {
        let (mut facts, writer) = io::pipe()?;
        let number = writer.as_raw_fd();
        bwrap.args(["--new-session", "--info-fd", &number.to_string(), "--", "/bin/sh", "-c", WAIT_SCRIPT]);
        bwrap.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0);
        // SAFETY: One system call, on a descriptor that stays open until the spawn is over.
        unsafe { bwrap.pre_exec(move || check(libc::fcntl(number, libc::F_SETFD, 0)).map(drop)) };
        let mut child = bwrap.spawn()?;
        drop(writer);
        if child.stdout.take().is_none_or(|mut ready| ready.read_exact(&mut [0]).is_err()) {
            let complaint = child.wait_with_output()?.stderr;
            return Err(io::Error::other(String::from_utf8_lossy(&complaint).trim()));
        }
        child.stderr = None;
        let mut holder = Self { id: 0, bwrap: child };
        let facts = serde_json::Deserializer::from_reader(io::BufReader::new(&mut facts)).into_iter().next();
        let facts: serde_json::Value = facts.ok_or(io::ErrorKind::UnexpectedEof)??;
        holder.id = facts["child-pid"].as_u64().ok_or(io::ErrorKind::InvalidData)? as u32;
        Ok(holder)
    }

    pub fn is_alive(&mut self) -> bool {
        matches!(self.bwrap.try_wait(), Ok(None))
    }
}

impl Drop for Holder {
    /// In a namespace of processes, this ends all of them.
    fn drop(&mut self) {
        if self.id != 0 && self.is_alive() {
            // SAFETY: No memory is involved. The id is still the holder's, because bubblewrap still waits for it.
            unsafe { libc::kill(self.id as i32, libc::SIGKILL) };
        }
        let _ = self.bwrap.wait();
    }
}
