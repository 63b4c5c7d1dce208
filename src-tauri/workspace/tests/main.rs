//! Real processes, real git, and the real sandbox.

mod addresses;
mod files;
mod git;
mod log;
#[cfg(target_os = "linux")]
mod mounts;
mod processes;
#[cfg(target_os = "linux")]
mod sandbox;

use banyan_workspace::{
    Environment,
    process::{self, Ending, Options},
};
use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};
use tempfile::TempDir;
use tokio::{io::AsyncReadExt, net::unix::pipe};
use tokio_util::sync::CancellationToken;

/// A folder that is also the home folder.
struct Home {
    folder: TempDir,
    environment: Environment,
}

impl Home {
    fn new() -> Self {
        Self::within(tempfile::tempdir().unwrap(), &[])
    }

    fn within(folder: TempDir, variables: &[(&str, &str)]) -> Self {
        let home = [("HOME", folder.path().to_str().unwrap())];
        let variables = home.iter().chain(variables).map(|(name, value)| (name.to_string(), value.to_string()));
        let environment = Environment::new(variables.collect(), &["MODEL_KEY".into()]);
        Self { folder, environment }
    }

    fn root(&self) -> &Path {
        self.folder.path()
    }

    fn path(&self, name: &str) -> PathBuf {
        self.root().join(name)
    }

    fn put(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    /// The command is stopped as soon as it prints `ready`.
    async fn run(&self, script: &str, options: &Options<'_>) -> (Ending, String) {
        let (cancel, mut printed) = (CancellationToken::new(), String::new());
        let on_output = |_, bytes: &[u8]| {
            printed.push_str(&String::from_utf8_lossy(bytes));
            if printed.contains("ready") {
                cancel.cancel();
            }
        };
        (process::run(script, self.root(), &self.environment, options, &cancel, on_output).await.unwrap(), printed)
    }

    async fn output(&self, script: &str) -> String {
        let (ending, printed) = self.run(script, &Options::default()).await;
        assert_eq!(ending, Ending::Exited { code: 0, leftovers: false }, "{printed}");
        printed
    }

    /// A FIFO named `pulse`. After `exec 9>pulse`, it stays open while any descendant lives.
    async fn pulse(&self) -> Pulse {
        self.output("mkfifo pulse").await;
        Pulse(pipe::OpenOptions::new().open_receiver(self.path("pulse")).unwrap())
    }
}

struct Pulse(pipe::Receiver);

impl Pulse {
    async fn ends(mut self) {
        let ended = tokio::time::timeout(Duration::from_secs(30), self.0.read_to_end(&mut Vec::new())).await;
        assert!(ended.is_ok(), "a process survived");
    }
}
