//! Completion of mentions.

use super::AGENT_PREFIX;
use crate::fuzzy::ranked;
use banyan_project::Project;
use banyan_protocol::extensions::Candidate;
use banyan_session::blocking;
use ignore::{WalkBuilder, WalkState};
use parking_lot::Mutex;
use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Instant,
};

const MAX_SUGGESTED: usize = 8;
const MAX_PATHS: usize = 500_000;
/// A list of paths is kept for this many times as long as it took to make. So a small project's is always fresh, a
/// large one's serves a whole word, and none stays in memory.
const KEPT_FOR_WALKS: u32 = 50;

/// Relative to the project. Folders end in a slash.
type Paths = Arc<[Box<str>]>;

/// Those of the project that was last asked about.
#[derive(Default)]
pub(crate) struct PathIndex(Mutex<Option<(PathBuf, Paths)>>);

fn paths(kept: &Arc<PathIndex>, root: &Path) -> Paths {
    let mut index = kept.0.lock();
    if let Some((_, paths)) = index.as_ref().filter(|(indexed, _)| indexed == root) {
        return paths.clone();
    }
    let (began, kept) = (Instant::now(), kept.clone());
    let paths = index.insert((root.to_owned(), walk(root).into())).1.clone();
    let lifetime = began.elapsed() * KEPT_FOR_WALKS;
    tokio::spawn(async move {
        tokio::time::sleep(lifetime).await;
        // A walk may hold the lock for a while.
        blocking(move || *kept.0.lock() = None).await;
    });
    paths
}

fn walk(root: &Path) -> Vec<Box<str>> {
    let paths = Mutex::new(Vec::new());
    WalkBuilder::new(root).hidden(false).filter_entry(|entry| entry.file_name() != ".git").build_parallel().run(|| {
        Box::new(|entry| {
            let Ok(entry) = entry else { return WalkState::Continue };
            let path =
                entry.path().strip_prefix(root).ok().filter(|path| path.to_str().is_some_and(|it| !it.is_empty()));
            let slash = if entry.file_type().is_some_and(|kind| kind.is_dir()) { "/" } else { "" };
            let path = path.map(|path| [&*banyan_workspace::system::slashed(path), slash].concat().into());
            let mut paths = paths.lock();
            paths.extend(path);
            if paths.len() < MAX_PATHS { WalkState::Continue } else { WalkState::Quit }
        })
    });
    paths.into_inner()
}

/// Blocking.
pub(crate) fn complete(index: &Arc<PathIndex>, project: &Project, query: &str) -> Vec<Candidate> {
    let paths = paths(index, &project.path);
    let agents = project.catalog.agents().filter(|agent| !project.policy.hides_agent(&agent.id));
    let agents: Vec<_> = agents.map(|agent| (format!("{AGENT_PREFIX}{}", agent.id), &agent.description)).collect();
    let names = paths.iter().map(|path| &**path).chain(agents.iter().map(|(name, _)| name.as_str()));
    let suggest = |index: usize| {
        let (name, detail) = match paths.get(index) {
            Some(path) if project.policy.unreadable(&project.path.join(&**path)) => return None,
            Some(path) => (&**path, ""),
            None => agents.get(index - paths.len()).map(|(name, description)| (name.as_str(), description.as_str()))?,
        };
        let text = if name.contains(char::is_whitespace) { format!("@\"{name}\"") } else { format!("@{name}") };
        Some(Candidate { text, detail: banyan_catalog::shorten(detail, 200) })
    };
    ranked(query.trim_start_matches('"').trim_start_matches("./"), names)
        .filter_map(suggest)
        .take(MAX_SUGGESTED)
        .collect()
}
