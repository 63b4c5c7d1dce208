//! Fuzzy completion of commands and mentions.

use super::{mentions::AGENT_PREFIX, slash};
use crate::{Engine, project::Project};
use banyan_catalog::Skill;
use banyan_protocol::extensions::Candidate;
use ignore::{WalkBuilder, WalkState};
use nucleo_matcher::{
    Config, Matcher, Utf32Str,
    pattern::{Atom, AtomKind, CaseMatching, Normalization},
};
use parking_lot::Mutex;
use std::{
    cmp::Reverse,
    collections::BinaryHeap,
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
pub(super) struct PathIndex(Mutex<Option<(PathBuf, Paths)>>);

fn paths(engine: &Engine, root: &Path) -> Paths {
    let mut index = engine.extensions.paths.0.lock();
    if let Some((_, paths)) = index.as_ref().filter(|(indexed, _)| indexed == root) {
        return paths.clone();
    }
    let (began, engine) = (Instant::now(), engine.downgrade());
    let paths = index.insert((root.to_owned(), walk(root).into())).1.clone();
    let lifetime = began.elapsed() * KEPT_FOR_WALKS;
    tokio::spawn(async move {
        tokio::time::sleep(lifetime).await;
        // A walk may hold the lock for a while.
        crate::blocking(move || engine.upgrade().map(|engine| *engine.extensions.paths.0.lock() = None)).await;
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

/// The indices of the names that hold the query's letters in order, best first. Of equals, the shorter is better.
fn ranked<'a>(query: &str, names: impl Iterator<Item = &'a str>) -> impl Iterator<Item = usize> {
    let atom = Atom::new(query, CaseMatching::Ignore, Normalization::Smart, AtomKind::Fuzzy, false);
    let (mut matcher, mut letters) = (Matcher::new(Config::DEFAULT.match_paths()), Vec::new());
    let mut score = |name: &str| atom.score(Utf32Str::new(name, &mut letters), &mut matcher);
    let rank = |(index, name): (usize, &'a str)| {
        let whole = score(name)?;
        // A match within the file's own name counts double.
        let own = score(name.trim_end_matches('/').rsplit('/').next()?).unwrap_or(0);
        Some((whole.saturating_add(own), Reverse((name.len(), name, index))))
    };
    let mut matches: BinaryHeap<_> = names.enumerate().filter_map(rank).collect();
    std::iter::from_fn(move || matches.pop().map(|(_, Reverse((_, _, index)))| index))
}

pub(super) fn commands(project: &Project, query: &str) -> Vec<Candidate> {
    let init = project.catalog.skill("init").is_none().then(slash::init);
    let mut skills: Vec<_> =
        project.catalog.skills().iter().chain(&init).filter(|skill| skill.user_invocable).collect();
    if query.is_empty() {
        skills.sort_by_key(|skill| &skill.name);
    } else {
        skills = ranked(query, skills.iter().map(|skill| skill.name.as_str())).map(|index| skills[index]).collect();
    }
    let suggest = |skill: &Arc<Skill>| {
        let parts = skill.argument_hint.iter().chain([&skill.description]).map(String::as_str);
        Candidate { text: format!("/{}", skill.name), detail: parts.collect::<Vec<_>>().join(" · ") }
    };
    skills.into_iter().map(suggest).collect()
}

/// Blocking.
pub(super) fn mentions(engine: &Engine, project: &Project, query: &str) -> Vec<Candidate> {
    let paths = paths(engine, &project.path);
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
