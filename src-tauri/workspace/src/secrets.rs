//! Keeps keys from the commands that were not given them.

use std::ffi::OsStr;

/// Whether a file or folder of this name usually holds credentials. Ask only about those that git ignores.
pub fn is_secret_name(name: &OsStr) -> bool {
    const NAMES: &[&str] = &[
        ".envrc",
        ".netrc",
        ".npmrc",
        ".pypirc",
        ".pgpass",
        ".git-credentials",
        ".htpasswd",
        ".dev.vars",
        ".ssh",
        ".aws",
        ".secret",
        ".secrets",
        ".vault_pass",
        "credentials",
        "secrets",
        "id_rsa",
        "id_ecdsa",
        "id_ed25519",
        "auth.json",
        "local.settings.json",
        "settings.local.json",
        "kubeconfig",
    ];
    const ENDINGS: &[&str] =
        &[".env", ".pem", ".key", ".p12", ".pfx", ".jks", ".keystore", ".tfvars", ".tfstate", ".tfstate.backup"];
    const DATA: &[&str] = &[".json", ".yml", ".yaml", ".toml", ".ini", ".txt"];
    const WORDS: &[&str] = &["secret", "credential", "service-account", "service_account", "serviceaccount"];

    let name = name.to_string_lossy().to_lowercase();
    let ends = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
    let is_secret = NAMES.contains(&name.as_str())
        || name.starts_with(".env.")
        || ends(ENDINGS)
        || ends(DATA) && WORDS.iter().any(|word| name.contains(word));
    is_secret && !ends(&[".example", ".sample", ".template", ".dist"])
}

/// Keeps keys out of `/proc/<pid>/environ`, where a child could read what it was not given.
#[cfg(target_os = "linux")]
pub(crate) fn conceal(names: &[String]) {
    use rustix::process::{DumpableBehavior, set_dumpable_behavior};

    // Being non-dumpable comes second: it does not stop root, and desktop portals refuse such a process.
    if erase(names).is_none()
        && let Err(error) = set_dumpable_behavior(DumpableBehavior::NotDumpable)
    {
        tracing::warn!(%error, "keys stay readable in this process's environment");
    }
}

/// Overwrites the values in the block of variables that the process was started with.
#[cfg(target_os = "linux")]
fn erase(names: &[String]) -> Option<()> {
    use crate::process::Stat;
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
pub(crate) fn conceal(_names: &[String]) {}
