//! The tools, called as the engine calls them, on real files, processes and loopback servers.

mod changing;
mod notebooks;
mod patching;
mod reading;
mod searching;
mod shell;
mod specs;
mod web;

use banyan_protocol::{Content, Outcome, ToolOutput};
use banyan_tools::{Call, Context, Workdir, find};
use banyan_workspace::Environment;
use serde_json::Value;
use std::{fs, path::PathBuf, sync::Arc};
use tempfile::TempDir;

/// A project folder, and one run that works in it.
struct Run {
    folder: TempDir,
    context: Context,
}

impl Run {
    fn new() -> Self {
        Self::with_variables(&[])
    }

    fn with_variables(variables: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap().join("project");
        fs::create_dir(&root).unwrap();
        let variables = variables.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
        let context = Context {
            workdir: Arc::new(Workdir::at(root)),
            environment: Environment::new(variables, &[]),
            seen: Default::default(),
            unreadable: Arc::new(|_| false),
            sandbox: None,
            guard: None,
            log: folder.path().join("logs/call.log"),
            cancel: Default::default(),
            on_output: Arc::new(|_| {}),
        };
        Self { folder, context }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.context.workdir.root.join(name)
    }

    fn put(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    fn get(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    fn prepare(&self, tool: &str, input: Value) -> Result<Box<dyn Call>, String> {
        find(tool).unwrap().prepare(&input, &self.context.workdir)
    }

    async fn call(&self, tool: &str, input: Value) -> ToolOutput {
        let output = match self.prepare(tool, input) {
            Ok(call) => call.run(self.context.clone()).await,
            Err(message) => ToolOutput::failed(message),
        };
        output.seen.iter().for_each(|stamp| self.context.seen.record(stamp));
        output
    }

    async fn done(&self, tool: &str, input: Value) -> String {
        let output = self.call(tool, input).await;
        assert_eq!(output.outcome, Outcome::Done, "{}", text(&output));
        text(&output)
    }

    async fn fails(&self, tool: &str, input: Value, cause: &str) {
        let output = self.call(tool, input).await;
        assert_eq!(output.outcome, Outcome::Failed, "{}", text(&output));
        assert!(text(&output).contains(cause), "{}", text(&output));
    }
}

fn text(output: &ToolOutput) -> String {
    Content::joined(&output.content)
}

fn utf16(text: &str, order: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{FEFF}{text}").encode_utf16().flat_map(order).collect()
}
