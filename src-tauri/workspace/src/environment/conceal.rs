//! Keeps keys out of `/proc/<pid>/environ`, where a child could read what it was not given.

#[cfg(target_os = "linux")]
pub(super) fn conceal(names: &[String]) {
    use banyan_protocol::texts;
    use rustix::process::{DumpableBehavior, set_dumpable_behavior};

    // Making the process non-dumpable is only the fallback: it does not stop root, and desktop portals refuse such a
    // process.
    if erase(names).is_none()
        && let Err(error) = set_dumpable_behavior(DumpableBehavior::NotDumpable)
    {
        crate::log::alert(texts::keys_exposed(error));
    }
}

/// Overwrites the values in the block of variables that the process was started with.
#[cfg(target_os = "linux")]
fn erase(names: &[String]) -> Option<()> {
    use crate::child::Stat;
    use std::{fs, os::unix::fs::FileExt};

    let mut address: u64 = Stat::read("self")?.field(Stat::ENVIRONMENT_START).filter(|address| *address != 0)?;
    for entry in fs::read("/proc/self/environ").ok()?.split(|byte| *byte == 0) {
        if let Some(value) = names.iter().find_map(|name| entry.strip_prefix(name.as_bytes())?.strip_prefix(b"=")) {
            let memory = fs::File::options().write(true).open("/proc/self/mem").ok()?;
            memory.write_all_at(&vec![0; value.len()], address + (entry.len() - value.len()) as u64).ok()?;
        }
        address += entry.len() as u64 + 1;
    }
    Some(())
}

#[cfg(not(target_os = "linux"))]
pub(super) fn conceal(_names: &[String]) {}
