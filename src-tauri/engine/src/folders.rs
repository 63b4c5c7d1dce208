//! Where Banyan and Claude Code keep a user's files.

use banyan_protocol::Failure;
use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

pub(crate) struct UserFolders {
    pub user_home: PathBuf,
    pub claude: PathBuf,
    pub banyan: PathBuf,
}

impl UserFolders {
    /// Creates Banyan's folder if it is missing.
    pub fn find(variables: &BTreeMap<String, String>) -> Result<Self, Failure> {
        let path = |name: &str| variables.get(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let home = path("HOME").or_else(std::env::home_dir).ok_or_else(|| Failure::new("HOME is not set."))?;
        let usual = || {
            if cfg!(target_os = "macos") {
                home.join("Library/Application Support/Banyan")
            } else {
                path("XDG_DATA_HOME").unwrap_or_else(|| home.join(".local/share")).join("banyan")
            }
        };
        let banyan = path("BANYAN_HOME").unwrap_or_else(usual);
        let banyan = create_private(&banyan)
            .and_then(|()| banyan.canonicalize())
            .map_err(|error| Failure::new(format!("Cannot create Banyan's folder {}: {error}", banyan.display())))?;
        Ok(Self { claude: path("CLAUDE_CONFIG_DIR").unwrap_or_else(|| home.join(".claude")), banyan, user_home: home })
    }
}

/// Transcripts hold source code and command output, so other users may not look in.
pub(crate) fn create_private(folder: &Path) -> std::io::Result<()> {
    let mut builder = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}
