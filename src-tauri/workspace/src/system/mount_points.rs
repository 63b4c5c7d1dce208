//! Recognises mount points on Linux.

use rustix::fs::{AtFlags, CWD, StatxAttributes, StatxFlags, statx};
use std::path::Path;

pub(crate) fn is_mount_point(path: &Path) -> bool {
    let found = statx(CWD, path, AtFlags::SYMLINK_NOFOLLOW, StatxFlags::empty());
    found.is_ok_and(|found| found.stx_attributes.contains(StatxAttributes::MOUNT_ROOT))
}

/// Whether `link` leads, by `Mounts::reach`, to an overlay that is mounted beside it. The kernel can follow such a link,
/// but what it leads to has no other path. An agent cannot forge one, since it can mount nothing.
pub(crate) fn is_entrance(link: &Path, target: &Path) -> bool {
    let mut names = target.iter();
    let start: Vec<_> = names.by_ref().take(5).collect();
    matches!(start[..], [root, top, _, list, _] if root == "/" && top == "proc" && list == "fd")
        && Path::new("/").join(names.as_path()).parent() == link.parent()
        && is_mount_point(target)
        && rustix::fs::statfs(target).is_ok_and(|found| found.f_type == libc::OVERLAYFS_SUPER_MAGIC)
}
