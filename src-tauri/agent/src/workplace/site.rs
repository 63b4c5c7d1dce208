//! Where commands find a copy.

use crate::sandbox::{Site, Writes};
use banyan_changes::Worktree;
use banyan_workspace::sandbox::{Entry, Plan, Sandbox};
use std::{io, path::PathBuf, sync::Arc};

/// A sandbox for the project's set-up command, which is the user's own and so only kept from changing the checkout.
pub(super) fn for_setup(worktree: &Worktree, scratch: PathBuf) -> io::Result<Entry> {
    let Site { mounts, folder, borrowed, .. } = site_in(worktree, Writes::Reviewed);
    let plan =
        Plan { dir: folder.project, scratch, writable: vec![folder.root], read_only: borrowed, ..Plan::default() };
    Ok(Entry { sandbox: Arc::new(Sandbox::open(plan, mounts.as_deref())?), guard: None })
}

/// Where a copy can be mounted, commands find it at the project's own path.
pub(super) fn site_in(worktree: &Worktree, writes: Writes) -> Site {
    let mounts = worktree.mounts();
    let folder = if mounts.is_some() { &worktree.source } else { &worktree.folder };
    let borrowed =
        worktree.borrowed().into_iter().chain(mounts.is_none().then(|| worktree.source.root.clone())).collect();
    Site { folder: folder.clone(), mounts, writes, borrowed, outer_git: None, has_secrets: false }
}
