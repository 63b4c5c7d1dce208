//! Changes in the format of `git diff`.

use crate::{
    content,
    database::Db,
    diff::view,
    error::Result,
    files::{Change, Entry, Folder, SYMLINK},
    records::offers,
    store::SnapshotStore,
    undo::{
        outcome,
        scope::{self, Scope},
    },
};
use banyan_protocol::{RunId, SessionId};
use similar::TextDiff;
use std::{path::Path, time::Duration};

/// What the first of the runs offers, or else what they all changed in `folder`. `shown` is given absolute paths.
pub fn patch(
    store: &SnapshotStore,
    folder: &Folder,
    session: &SessionId,
    runs: Vec<RunId>,
    shown: impl Fn(&Path) -> bool,
) -> Result<String> {
    store.transaction(|db| {
        let copy = runs.first().map(|run| offers::find(db, run)).transpose()?.flatten();
        let mut changes = copy.map(|copy| offers::standing(db, &copy)).transpose()?.map_or(Vec::new(), |it| it.1);
        if changes.is_empty() {
            let scope = Scope::Runs(runs);
            changes = outcome::held(db, folder, &scope, &scope::select(db, folder, session, &scope)?)?.changes;
        }
        changes.retain(|change| shown(&folder.root.join(&change.path)));
        content::prefetching(db, &changes, |change| [change.before, change.after])
            .map(|change| file_patch(db, change))
            .collect()
    })
}

pub(crate) fn git_mode(entry: Entry) -> u32 {
    match entry.mode {
        SYMLINK => SYMLINK,
        mode if mode & 0o100 == 0 => 0o100_644,
        _ => 0o100_755,
    }
}

fn file_patch(db: &Db, Change { path, before, after }: &Change) -> Result<String> {
    let (old_name, new_name) = (quoted("a", path), quoted("b", path));
    let mut patch = format!("diff --git {old_name} {new_name}\n");
    patch += &match (before.map(git_mode), after.map(git_mode)) {
        (None, Some(mode)) => format!("new file mode {mode:o}\n"),
        (Some(mode), None) => format!("deleted file mode {mode:o}\n"),
        (Some(old), Some(new)) if old != new => format!("old mode {old:o}\nnew mode {new:o}\n"),
        _ => String::new(),
    };
    let old_name = if before.is_some() { &old_name } else { "/dev/null" };
    let new_name = if after.is_some() { &new_name } else { "/dev/null" };
    match view::text(db, *before)?.zip(view::text(db, *after)?) {
        Some((old, new)) => {
            let diff = TextDiff::configure().timeout(Duration::from_secs(1)).diff_lines(&old[..], &new[..]);
            patch += &diff.unified_diff().header(old_name, new_name).to_string();
        }
        None => patch += &format!("Binary files {old_name} and {new_name} differ\n"),
    }
    Ok(patch)
}

fn quoted(side: &str, path: &Path) -> String {
    let name = format!("{side}/{}", banyan_workspace::system::slashed(path));
    let is_special = |letter: char| letter.is_ascii_control() || matches!(letter, '"' | '\\');
    let escape = |letter: char| if is_special(letter) { format!("\\{:03o}", letter as u32) } else { letter.into() };
    if name.contains(is_special) { format!("\"{}\"", name.chars().map(escape).collect::<String>()) } else { name }
}
