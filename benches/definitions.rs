//! Times loading definitions from disk and noticing a change: `cargo bench -p banyan-catalog`.
//! An optimised build fails when 1,000 definitions take 100 ms or more.

use banyan_catalog::{Catalog, Sources, Watcher};
use std::{
    fs, io,
    process::ExitCode,
    sync::mpsc,
    time::{Duration, Instant},
};

const COUNT: usize = 1_000;
const TARGET: Duration = Duration::from_millis(100);

/// Public definitions average 8 kB, with 1 kB of frontmatter. These have that size, in four of their styles.
fn definition(number: usize) -> String {
    let example =
        "<example>\nContext: a schema changed\nuser: \"Check it\"\nassistant: \"On it.\"\n</example>\n".repeat(12);
    let fields = match number % 4 {
        0 => format!("description: Reviews area {number} of the code.\ntools: Read, Grep, Glob\nmodel: sonnet\n"),
        1 => format!("description: Checks: area {number}.\n{example}tools: Read, Bash(git diff:*)\n"),
        2 => format!("description: {:?}\ntools: [\"Read\", \"Edit\"]\n", format!("Migrates area {number}.\n{example}")),
        _ => format!(
            "description: |\n  Tunes area {number} for speed.\nhooks:\n  pre: |\n{}tools:\n  - Read\n  - Bash\n",
            "    echo \"starting the next step of the work\"\n".repeat(30)
        ),
    };
    format!(
        "---\nname: agent-{number}\n{fields}---\n\n{}",
        "Read the code with care, and report what you find.\n".repeat(145)
    )
}

fn median(name: &str, mut work: impl FnMut()) -> Duration {
    let mut times = Vec::from_iter((0..21).map(|_| {
        let began = Instant::now();
        work();
        began.elapsed()
    }));
    times.sort();
    println!("{name:<44}{:>8.2} ms", times[10].as_secs_f64() * 1e3);
    times[10]
}

fn main() -> io::Result<ExitCode> {
    let folder = tempfile::tempdir()?;
    let (project, home) = (folder.path().join("project"), folder.path().join("home"));
    let agents = project.join(".claude/agents");
    fs::create_dir_all(&agents)?;
    let sources = Sources { project, user: home.join(".claude"), home, ..Sources::default() };
    median("Load, built-ins only", || drop(Catalog::load(&sources, None)));

    for number in 0..COUNT {
        let group = agents.join(format!("group-{}", number % 20));
        fs::create_dir_all(&group)?;
        fs::write(group.join(format!("agent-{number}.md")), definition(number))?;
    }
    let catalog = Catalog::load(&sources, None);
    assert_eq!(catalog.agents().filter(|agent| agent.path.is_some() && agent.tools.is_some()).count(), COUNT);
    let load = median("Load, 1,000 definitions", || drop(Catalog::load(&sources, None)));
    median("The lead's listing of them", || drop(catalog.listing(|_| true)));
    median("A search among them", || drop(catalog.search("migrate area 502", |_| true)));

    let (changes, changed) = mpsc::channel();
    let _watcher = Watcher::start(&sources, Vec::new(), move || changes.send(()).unwrap_or_default());
    changed.recv().map_err(io::Error::other)?;
    median("From a save to the reloaded catalog", || {
        fs::write(agents.join("group-0/agent-0.md"), definition(0)).expect("the folder is ours");
        changed.recv().expect("the watcher lives");
        drop(Catalog::load(&sources, Some(&catalog)));
    });
    Ok(if load < TARGET || cfg!(debug_assertions) { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
