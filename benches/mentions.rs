//! Times completing `@` among 100,000 files: `cargo bench -p banyan-engine`.
//! It fails when a key press takes 50 ms or more, once the files are listed.

use banyan_engine::{Engine, Options};
use banyan_protocol::{Failure, commands::extensions};
use std::{
    fs,
    process::ExitCode,
    time::{Duration, Instant},
};

const FILES: usize = 100_000;
const TARGET: Duration = Duration::from_millis(50);
const WORDS: [&str; 11] =
    ["user", "order", "parser", "index", "config", "service", "model", "view", "client", "store", "cache"];

#[tokio::main]
async fn main() -> Result<ExitCode, Failure> {
    let home = tempfile::tempdir()?;
    let project = home.path().join("project");
    let word = |number: usize| WORDS[number % WORDS.len()];
    for file in 0..FILES {
        let group = file / 20;
        let folder = project.join(format!("packages/{}{}/src/{}{group}", word(group), group % 60, word(group / 7)));
        fs::create_dir_all(&folder)?;
        fs::write(folder.join(format!("{}_{}{}.ts", word(file), word(file / 3), file % 20)), "")?;
    }
    let variables = [("HOME".into(), home.path().display().to_string())].into();
    let engine = Engine::open(Options { variables, ..Options::default() }).await?;

    let mut slowest = Duration::ZERO;
    for query in ["", "u", "us", "user", "userparser", "usrprs12", "zzz"] {
        let command = extensions::Mentions { project: project.display().to_string(), query: query.into() };
        let began = Instant::now();
        engine.send(command).await?;
        let took = began.elapsed();
        if query.is_empty() {
            println!("listing the files: {took:.1?}");
        } else {
            println!("@{query}: {took:.1?}");
            slowest = slowest.max(took);
        }
    }
    engine.shutdown().await;
    Ok(if slowest < TARGET { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
