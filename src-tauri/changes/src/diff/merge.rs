//! Three-way merging, of one file and of many.

use super::{
    interleave::interleave,
    view::{self, Item, is_binary},
};
use crate::{
    content,
    database::Db,
    error::Result,
    files::{Change, Entry, Folder, disk},
};
use banyan_protocol::review::Conflict;
use similar::{MergeResolution, TextMerge};
use std::{
    collections::{BTreeMap, btree_map},
    path::{Path, PathBuf},
};

/// A merge holds all three versions in memory.
const MAX_MERGED_BYTES: u64 = 64 << 20;
const EXCERPT_LINES: usize = 80;
const OUR_LABEL: &str = "working tree";
const THEIR_LABEL: &str = "this change";

pub(crate) struct Merged {
    /// Where the two sides clash, the change wins.
    pub entry: Option<Entry>,
    pub clash: Option<Clash>,
}

pub(crate) struct Clash {
    pub cause: &'static str,
    /// The file with conflict markers.
    pub marked: Option<Entry>,
}

/// Applies `change` to a file that now holds `current`.
pub(crate) fn merge(db: &Db, change: &Change, current: Option<Entry>) -> Result<Merged> {
    let clean = |entry| Ok(Merged { entry, clash: None });
    let clash = |entry, cause| Ok(Merged { entry, clash: Some(Clash { cause, marked: None }) });
    if current == change.after || change.before == change.after {
        return clean(current);
    }
    if [current, change.after].iter().flatten().any(|entry| !entry.kept) {
        return clash(current, "could not be stored, so it is left as it is");
    }
    if current == change.before {
        return clean(change.after);
    }
    let (ours, theirs) = match (current, change.after) {
        (Some(ours), Some(theirs)) => (ours, theirs),
        (None, _) => return clash(change.after, "has been deleted since"),
        (_, None) => return clash(None, "would be deleted, but has been edited since"),
    };
    let sides = [change.before, current, change.after];
    if sides.iter().flatten().any(|entry| entry.is_symlink() || !entry.kept) {
        return clash(change.after, "was changed on both sides and cannot be merged");
    }
    let mode = if change.before.is_some_and(|base| base.mode == theirs.mode) { ours.mode } else { theirs.mode };
    let base_hash = change.before.map(|base| base.hash);
    if ours.hash == theirs.hash || base_hash == Some(theirs.hash) {
        return clean(Some(Entry { mode, ..ours }));
    }
    if base_hash == Some(ours.hash) {
        return clean(Some(Entry { mode, ..theirs }));
    }
    if sides.iter().flatten().any(|entry| entry.size > MAX_MERGED_BYTES) {
        return clash(change.after, "was changed on both sides and is too large to merge");
    }
    let base = change.before.map_or(Ok(Vec::new()), |base| content::get(db, &base))?;
    let (ours, theirs) = (content::get(db, &ours)?, content::get(db, &theirs)?);
    if is_binary(&base) || is_binary(&ours) || is_binary(&theirs) {
        return clash(change.after, "is binary and was changed on both sides");
    }

    let mut lines = TextMerge::from_lines(&base[..], &ours[..], &theirs[..]);
    let (mut merged, mut is_clean) = (Vec::with_capacity(ours.len()), true);
    for region in lines.regions() {
        let ours = Vec::from_iter(region.ours_range().filter_map(|line| lines.ours_line(line)));
        let theirs = Vec::from_iter(region.theirs_range().filter_map(|line| lines.theirs_line(line)));
        match region.resolution() {
            MergeResolution::Conflict => {
                let base = Vec::from_iter(region.base_range().filter_map(|line| lines.base_line(line)));
                let (bytes, fits) = interleave(&base, &ours, &theirs);
                merged.extend(bytes);
                is_clean &= fits;
            }
            MergeResolution::Theirs => merged.extend(theirs.concat()),
            _ => merged.extend(ours.concat()),
        }
    }
    let entry = Some(content::put(db, &merged, mode)?);
    if is_clean {
        return clean(entry);
    }
    let mut marked = Vec::new();
    // Writing to memory cannot fail.
    let _ = lines.labels("base", OUR_LABEL, THEIR_LABEL).to_writer(&mut marked);
    let cause = if change.before.is_some() { "was changed in the same lines" } else { "was created on both sides" };
    Ok(Merged { entry, clash: Some(Clash { cause, marked: Some(content::put(db, &marked, mode)?) }) })
}

/// Whether the change leaves more lines that begin in one of these ways than there were.
pub(crate) fn adds_line(db: &Db, change: &Change, beginnings: &[&str]) -> Result<bool> {
    let count = |entry| -> Result<usize> {
        let text = view::text(db, entry)?.unwrap_or_default();
        let begins = |line: &&[u8]| beginnings.iter().any(|beginning| line.starts_with(beginning.as_bytes()));
        Ok(view::lines(&text).into_iter().filter(begins).count())
    };
    let after = count(change.after)?;
    Ok(after > 0 && after > count(change.before)?)
}

/// Changes merged one after another onto a folder, in memory.
pub(crate) struct Plan<'a> {
    db: &'a Db<'a>,
    folder: &'a Folder,
    /// From what is on disk to what is planned.
    files: BTreeMap<PathBuf, Change>,
    clashes: BTreeMap<PathBuf, Clash>,
}

impl<'a> Plan<'a> {
    pub fn new(db: &'a Db<'a>, folder: &'a Folder) -> Self {
        Self { db, folder, files: BTreeMap::new(), clashes: BTreeMap::new() }
    }

    fn planned(&mut self, path: &Path) -> Result<&mut Option<Entry>> {
        Ok(match self.files.entry(path.to_owned()) {
            btree_map::Entry::Occupied(known) => &mut known.into_mut().after,
            btree_map::Entry::Vacant(slot) => {
                let current = content::read(self.db, &self.folder.root, path)?;
                &mut slot.insert(Change { path: path.to_owned(), before: current, after: current }).after
            }
        })
    }

    pub fn add_item(&mut self, Item { change, renamed_from }: &Item) -> Result<()> {
        match renamed_from {
            Some(removal) => self.add_rename(removal, change),
            None => self.add(change),
        }
    }

    /// A conflict that was sent back merges cleanly afterwards, whether or not the agent resolved it.
    pub fn check_resolved(&mut self, change: &Change) -> Result<()> {
        if adds_line(self.db, change, &[&format!("<<<<<<< {OUR_LABEL}"), &format!(">>>>>>> {THEIR_LABEL}")])? {
            let clash = Clash { cause: "still has conflict markers", marked: change.after };
            self.clashes.insert(change.path.clone(), clash);
        }
        Ok(())
    }

    fn add(&mut self, change: &Change) -> Result<()> {
        let db = self.db;
        let planned = self.planned(&change.path)?;
        let merged = merge(db, change, *planned)?;
        *planned = merged.entry;
        self.clashes.extend(merged.clash.map(|clash| (change.path.clone(), clash)));
        Ok(())
    }

    /// Carries edits that were made under the old name over to the new one.
    fn add_rename(&mut self, removal: &Change, addition: &Change) -> Result<()> {
        let current = *self.planned(&removal.path)?;
        if current.is_some_and(|entry| entry.kept) && self.planned(&addition.path)?.is_none() {
            *self.planned(&removal.path)? = None;
            *self.planned(&addition.path)? = current;
            return self.add(&Change { before: removal.before, ..addition.clone() });
        }
        self.add(removal)?;
        self.add(addition)
    }

    /// A file that cannot be put in its place is a conflict, and is left out of the changes.
    pub fn finish(mut self) -> Result<(Vec<Change>, Vec<Conflict>)> {
        let root = &self.folder.root;
        let goes = |path: &Path| self.files.get(path).is_some_and(|change| change.after.is_none());
        let is_blocked = |path: &Path| {
            let inside = walkdir::WalkDir::new(root.join(path)).follow_root_links(false).min_depth(1);
            let mut inside = inside.into_iter().flatten().filter(|entry| !entry.file_type().is_dir());
            match disk::obstacle(root, path) {
                Some(obstacle) => !goes(obstacle),
                None => inside.any(|entry| !goes(entry.path().strip_prefix(root).unwrap_or(entry.path()))),
            }
        };
        let mut changes = Vec::new();
        for change in self.files.values().filter(|change| change.before != change.after) {
            if change.before.is_none() && is_blocked(&change.path) {
                let clash = Clash { cause: "has another file, folder or link in its way", marked: None };
                self.clashes.insert(change.path.clone(), clash);
            } else {
                changes.push(change.clone());
            }
        }
        let conflicts = self.clashes.iter().map(|(path, clash)| {
            let marked = clash.marked.map(|marked| content::get(self.db, &marked)).transpose()?.unwrap_or_default();
            let excerpt = excerpt(&String::from_utf8_lossy(&marked));
            Ok(Conflict { path: self.folder.name(path), cause: clash.cause.to_owned(), excerpt })
        });
        Ok((changes, conflicts.collect::<Result<_>>()?))
    }
}

fn excerpt(marked: &str) -> String {
    let mut inside = false;
    let clashing = marked.lines().filter(|line| {
        let shown = inside || line.starts_with("<<<<<<< ");
        inside = shown && !line.starts_with(">>>>>>> ");
        shown
    });
    clashing.take(EXCERPT_LINES).collect::<Vec<_>>().join("\n")
}
