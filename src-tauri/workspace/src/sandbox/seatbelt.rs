//! The sandbox on macOS. Seatbelt only allows and denies: it has no overlays and no private folders.

use super::{Layout, View};
use crate::Environment;
use std::{ffi::OsString, fs, io, process::Command};

/// The last rule that matches decides.
const SEALED: &str = r#"
(deny network*)
(deny appleevent-send)
(deny lsopen)
(deny job-creation)
(deny signal (target others))
(deny mach-lookup (global-name "com.apple.SecurityServer") (global-name "com.apple.securityd.xpc"))
(deny file-write*)
(allow file-write-data (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))
"#;

pub(super) fn command(layout: &Layout, sealed: bool, environment: &Environment) -> io::Result<Command> {
    let mut command = environment.command_now("/usr/bin/sandbox-exec");
    let mut profile = String::from("(version 1)\n(allow default)");
    let mut temporary = None;
    if sealed {
        profile.push_str(SEALED);
        // The system clears old folders here.
        let folder = fs::canonicalize(tempfile::Builder::new().prefix("banyan-").tempdir()?.keep())?;
        command.env("TMPDIR", &folder);
        temporary = Some((folder, View::Writable));
    }
    for (index, (path, view)) in layout.iter().chain(&temporary).enumerate() {
        // Paths go in as parameters, so no character of theirs can change the profile.
        let filter = format!("(subpath (param \"P{index}\"))");
        profile.push_str(&match view {
            View::Private => continue,
            View::Writable => format!("\n(allow file-read-data file-write* {filter})"),
            View::ReadOnly { .. } | View::Overlay { .. } => {
                format!("\n(allow file-read-data {filter})\n(deny file-write* {filter})")
            }
            View::Hidden { .. } => format!("\n(deny file-read-data file-write* {filter})"),
        });
        let mut parameter = OsString::from(format!("P{index}="));
        parameter.push(path);
        command.arg("-D").arg(parameter);
    }
    command.args(["-p", &profile, "--"]);
    Ok(command)
}
