//! What the stores of all projects share beside their databases: copies, layers, trash and small files.

pub mod overlay;
mod session_link;
mod trash;
mod upper;

pub(crate) use session_link::SessionLink;
pub(crate) use upper::ReviewFilter;

use crate::{
    error::{At, Result},
    files::{COPIES, disk::key},
};
use banyan_protocol::RunId;
use banyan_workspace::{files::write_private, system};
use overlay::Overlay;
use parking_lot::Mutex;
use std::{
    collections::HashMap,
    fs, io,
    path::{Path, PathBuf},
    sync::Weak,
};

/// The file in a finished copy's home that describes it.
pub(crate) const LAYOUT: &str = "layout.json";
pub(crate) const LAYERS: &str = "layers";
pub(crate) const TRASH: &str = "trash";
const SETUP: &str = "setup";

pub(crate) struct DataFolder {
    pub path: PathBuf,
    /// The overlays that this process uses, by root.
    mounted: Mutex<HashMap<PathBuf, Weak<Overlay>>>,
}

impl DataFolder {
    pub fn new(path: PathBuf) -> Self {
        Self { path, mounted: Mutex::default() }
    }

    /// Whether `root` is that of a copy, as opposed to the user's working tree.
    pub fn holds(&self, root: &Path) -> bool {
        root.starts_with(&self.path)
    }

    pub fn copies_folder(&self) -> PathBuf {
        self.path.join(COPIES)
    }

    pub fn copy_home(&self, run: &RunId) -> PathBuf {
        self.copies_folder().join(run.as_str())
    }

    pub fn layers_folder(&self) -> PathBuf {
        self.path.join(LAYERS)
    }
}

pub(crate) fn setup_command(folder: &Path, project: &Path) -> Result<String> {
    let file = folder.join(SETUP).join(key(project));
    match fs::read_to_string(&file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        command => command.at(&file),
    }
}

pub(crate) fn save_setup_command(folder: &Path, project: &Path, command: &str) -> Result<()> {
    let file = folder.join(SETUP).join(key(project));
    system::create_private(&folder.join(SETUP)).and_then(|()| write_private(&file, command.trim().as_bytes())).at(&file)
}
