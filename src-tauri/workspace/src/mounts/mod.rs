//! Mounts that only Banyan and the commands that it chooses can see. Only Linux has them.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(not(target_os = "linux"))]
mod unsupported;

#[cfg(target_os = "linux")]
pub use linux::{Mounts, has_overlays, make_whiteout};
#[cfg(not(target_os = "linux"))]
pub use unsupported::{Mounts, has_overlays, make_whiteout};

use std::path::PathBuf;

/// `at` must exist. Paths are looked up among the mounts made before.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Mount {
    /// Shows the `lower` folders, of which the first wins, and keeps what is written in `scratch/upper`. The scratch
    /// folder is made if it is missing, and must not be in use by another overlay.
    Overlay {
        lower: Vec<PathBuf>,
        scratch: PathBuf,
        at: PathBuf,
    },
    /// Shows a file or folder, with the mounts inside it, at a second path.
    Bind {
        from: PathBuf,
        at: PathBuf,
    },
    ReadOnly {
        from: PathBuf,
        at: PathBuf,
    },
    /// An empty folder that cannot be written.
    Cover {
        at: PathBuf,
    },
    /// Takes away the topmost mount at a path.
    Remove {
        at: PathBuf,
    },
}
