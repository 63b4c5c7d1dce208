//! What both executables need from the process that they run in.

use std::{collections::BTreeMap, io};

/// The environment, less any variable that is not text. Read it once: the engine later erases the keys in it.
pub fn variables() -> BTreeMap<String, String> {
    let variables = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .collect();
    crate::secrets::remember_variables(&variables, &[]);
    variables
}

/// Resolves on Ctrl-C or SIGTERM. From this call on, neither ends the process by itself.
pub fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    let (mut interrupt, mut terminate) = (signals::interrupt()?, signals::terminate()?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(unix)]
pub mod signals {
    use std::io::Result;
    use tokio::signal::unix::{Signal, SignalKind, signal};

    pub fn interrupt() -> Result<Signal> {
        signal(SignalKind::interrupt())
    }

    pub fn terminate() -> Result<Signal> {
        signal(SignalKind::terminate())
    }

    pub fn hang_up() -> Result<Signal> {
        signal(SignalKind::hangup())
    }
}

#[cfg(windows)]
pub mod signals {
    pub use tokio::signal::windows::{ctrl_break as terminate, ctrl_c as interrupt, ctrl_close as hang_up};
}
