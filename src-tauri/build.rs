//! Builds the UI that `banyan-desktop` embeds. Only that needs Node.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=src-tauri/build.rs");
    // The main thread gets 8 MB of stack on Unix, and the limits on nested input count on that.
    if std::env::var_os("CARGO_CFG_WINDOWS").is_some() {
        let option = if std::env::var("CARGO_CFG_TARGET_ENV")? == "msvc" { "/STACK:" } else { "-Wl,--stack," };
        println!("cargo::rustc-link-arg-bins={option}{}", 8 << 20);
    }
    #[cfg(feature = "desktop")]
    {
        ui::prepare()?;
        tauri_build::try_build(tauri_build::Attributes::new())?;
    }
    Ok(())
}

#[cfg(feature = "desktop")]
mod ui {
    use std::{env, error::Error, fs, io, process::Command, time::SystemTime};

    const PREBUILT: &str = "BANYAN_PREBUILT_UI";
    const PAGE: &str = "ui/dist/index.html";
    const SOURCES: [&str; 4] = ["ui/src", "ui/index.html", "ui/vite.config.ts", "package-lock.json"];

    pub fn prepare() -> Result<(), Box<dyn Error>> {
        println!("cargo::rerun-if-env-changed={PREBUILT}");
        println!("cargo::rerun-if-changed={PAGE}");
        if env::var_os(PREBUILT).is_some_and(|value| value == "1") {
            fs::metadata(PAGE).map_err(|error| format!("{PREBUILT} is set, but {PAGE} cannot be read: {error}"))?;
            return Ok(());
        }
        for source in SOURCES {
            println!("cargo::rerun-if-changed={source}");
        }
        let modified = |path| fs::metadata(path).and_then(|file| file.modified()).ok();
        if modified("node_modules/.package-lock.json") < modified("package-lock.json") {
            npm(&["ci", "--include=dev"])?;
        }
        npm(&["run", "build"])?;
        // Cargo would take a page written during this script for a change, and run the script on every build.
        Ok(fs::File::options().write(true).open(PAGE)?.set_modified(SystemTime::UNIX_EPOCH)?)
    }

    fn npm(arguments: &[&str]) -> Result<(), String> {
        let program = if cfg!(windows) { "npm.cmd" } else { "npm" };
        match Command::new(program).args(arguments).stdout(io::stderr()).status() {
            Ok(status) if status.success() => Ok(()),
            Ok(status) => Err(format!("`npm {}` failed ({status})", arguments.join(" "))),
            Err(error) => Err(format!(
                "Cannot run npm ({error}). Install Node, or pass --no-default-features to build only the command line."
            )),
        }
    }
}
