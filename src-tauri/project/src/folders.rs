//! Where Banyan and Claude Code keep a user's files.

use banyan_protocol::Failure;
use banyan_workspace::system;
use std::{collections::BTreeMap, path::PathBuf};

pub struct UserFolders {
    pub user_home: PathBuf,
    pub claude: PathBuf,
    pub banyan: PathBuf,
}

impl UserFolders {
    /// Creates Banyan's folder if it is missing.
    pub fn find(variables: &BTreeMap<String, String>) -> Result<Self, Failure> {
        let path = |name: &str| variables.get(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        // Claude Code also passes over the HOME that some Windows tools set.
        let home = path(if cfg!(windows) { "USERPROFILE" } else { "HOME" })
            .or_else(std::env::home_dir)
            .ok_or_else(|| Failure::new("HOME is not set."))?;
        let usual = || {
            if cfg!(target_os = "macos") {
                home.join("Library/Application Support/Banyan")
            } else if cfg!(windows) {
                path("LOCALAPPDATA").unwrap_or_else(|| home.join(r"AppData\Local")).join("Banyan")
            } else {
                path("XDG_DATA_HOME").unwrap_or_else(|| home.join(".local/share")).join("banyan")
            }
        };
        let banyan = path("BANYAN_HOME").unwrap_or_else(usual);
        // Transcripts hold source code and command output, so other users may not look in.
        let banyan = system::create_private(&banyan)
            .and_then(|()| system::canonical(&banyan))
            .map_err(|error| Failure::new(format!("Cannot create Banyan's folder {}: {error}", banyan.display())))?;
        Ok(Self { claude: path("CLAUDE_CONFIG_DIR").unwrap_or_else(|| home.join(".claude")), banyan, user_home: home })
    }
}
