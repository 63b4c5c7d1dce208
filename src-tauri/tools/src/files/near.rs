//! Names the files that a wrong path may have meant.

use crate::Context;
use ignore::WalkBuilder;
use std::{
    cmp::Reverse,
    path::Path,
    time::{Duration, Instant},
};

const SEARCH_TIMEOUT: Duration = Duration::from_millis(300);
const MAX_NAMED: usize = 3;

/// The error for a path that does not exist. Blocks. It looks only in the run's folder, and only at what may be read.
pub(crate) fn missing(path: &Path, context: &Context) -> String {
    let (root, deadline) = (&context.workdir.root, Instant::now() + SEARCH_TIMEOUT);
    // The file's own folder comes first, since that may be ignored, or lie too deep in a large project to be reached.
    let beside = path.parent().filter(|folder| banyan_workspace::files::resolve(folder).starts_with(root));
    let beside = beside
        .into_iter()
        .flat_map(|folder| WalkBuilder::new(folder).standard_filters(false).max_depth(Some(1)).build());
    let everywhere = WalkBuilder::new(root).hidden(false).filter_entry(|entry| entry.file_name() != ".git").build();
    let entries =
        beside.chain(everywhere).take_while(|_| Instant::now() < deadline).flatten().filter(|it| it.depth() > 0);
    let mut found: Vec<_> =
        entries.filter_map(|it| Some((Reverse(likeness(path, it.path())?), it.into_path()))).collect();
    found.retain(|(_, path)| !(context.unreadable)(path));
    found.sort();
    found.dedup();

    let best = found.iter().take_while(|(likeness, _)| *likeness == found[0].0).take(MAX_NAMED);
    let (name, near): (_, Vec<_>) =
        (context.workdir.show(path), best.map(|(_, path)| context.workdir.show(path)).collect());
    match near.is_empty() {
        true => format!("{name} does not exist."),
        false => format!("{name} does not exist. Did you mean {}?", near.join(" or ")),
    }
}

/// A file is like the wanted one if it has its name in another folder, or nearly its name in the same folder. Of such
/// files, the best shares the most folder names with it.
fn likeness(wanted: &Path, other: &Path) -> Option<(usize, bool)> {
    let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let (wanted_name, other_name) = (name(wanted), name(other));
    let is_same = wanted_name == other_name;
    let is_near = || {
        wanted.file_stem() == other.file_stem()
            || strsim::osa_distance(&wanted_name, &other_name) <= (wanted_name.len() / 6).clamp(1, 2)
    };
    let shared = || wanted.parent().into_iter().flatten().filter(|folder| other.iter().any(|it| it == *folder)).count();
    (is_same || (wanted.parent() == other.parent() && is_near())).then(|| (shared(), is_same))
}
