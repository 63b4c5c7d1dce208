//! The mode that the user chose last in the window, in `mode.json`.

use crate::Engine;
use banyan_project::json::write_json;
use banyan_protocol::{Failure, Mode, Update};
use std::path::Path;

const FILE: &str = "mode.json";

/// For a new session in the window, when the settings name no mode.
pub(super) fn read(home: &Path) -> Mode {
    let stored = banyan_workspace::json::read_existing(&home.join(FILE)).ok();
    stored.filter(is_lasting).unwrap_or(Mode::Auto)
}

pub(super) fn remember(engine: &Engine, mode: Mode) -> Result<(), Failure> {
    if is_lasting(&mode) {
        write_json(&engine.home().join(FILE), &mode)?;
        engine.feed.publish([Update::SetupChanged]);
    }
    Ok(())
}

/// Switching the questions off is a choice for one session.
fn is_lasting(mode: &Mode) -> bool {
    *mode != Mode::BypassPermissions
}
