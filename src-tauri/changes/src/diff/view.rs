//! Changes as people see them: with renames found, and as hunks that can be picked.

use super::renames::{Rename, Renames};
use crate::{
    content,
    database::Db,
    error::{Result, refuse},
    files::{Change, Entry, Folder, Node, NodeChange},
};
use banyan_protocol::{
    FileDiff, Hunk,
    review::{ChangeKind, ChangedFile, FileForm, FilePick},
};
use std::collections::{HashMap, HashSet};

const MAX_SHOWN_BYTES: u64 = 8 << 20;
/// With more new or deleted files than this, only exact renames are found.
const MAX_COMPARED: usize = 100;

#[derive(Clone)]
pub(crate) struct Item {
    pub change: Change,
    pub renamed_from: Option<Change>,
}

impl Item {
    pub fn changes(&self) -> impl Iterator<Item = &Change> {
        self.renamed_from.iter().chain([&self.change])
    }

    /// The file before, under its old name if it was renamed, and after.
    pub fn versions(&self) -> [Option<Entry>; 2] {
        [self.renamed_from.as_ref().unwrap_or(&self.change).before, self.change.after]
    }

    pub fn describe(&self, db: &Db, folder: &Folder) -> Result<ChangedFile> {
        let ([before, after], path) = (self.versions(), folder.name(&self.change.path));
        let kind = match (&self.renamed_from, before, after) {
            (Some(removal), ..) => ChangeKind::Renamed { from: folder.name(&removal.path) },
            (_, None, _) => ChangeKind::Added,
            (_, _, None) => ChangeKind::Deleted,
            _ => ChangeKind::Modified,
        };
        let size = |entry: Option<Entry>| entry.map_or(0, |entry| entry.size);
        let (diff, form) = match text(db, before)?.zip(text(db, after)?) {
            Some((old, new)) => {
                let is_link = [before, after].iter().flatten().any(Entry::is_symlink);
                let form = if is_link { FileForm::Symlink } else { FileForm::Text };
                (banyan_workspace::diff::diff(&path, old, new), form)
            }
            None => {
                let form = FileForm::Binary { before: size(before), after: size(after) };
                (FileDiff { path, ..FileDiff::default() }, form)
            }
        };
        let modes = before.zip(after).filter(|(old, new)| old.mode != new.mode);
        let modes = modes.map(|(old, new)| (format!("{:o}", old.mode), format!("{:o}", new.mode)));
        let shape: Vec<_> = diff.hunks.iter().map(|hunk| (hunk.old_start, hunk.new_start, hunk.lines.len())).collect();
        let version = blake3::hash(format!("{before:?}{after:?}{shape:?}").as_bytes()).to_hex()[..16].to_owned();
        Ok(ChangedFile { diff, kind, form, modes, version })
    }
}

pub(crate) fn is_binary(bytes: &[u8]) -> bool {
    bytes[..bytes.len().min(8000)].contains(&0)
}

pub(crate) fn is_shown(entry: Entry) -> bool {
    entry.kept && entry.size <= MAX_SHOWN_BYTES
}

/// `None` for what cannot be shown as lines. A missing file is empty.
pub(crate) fn text(db: &Db, entry: Option<Entry>) -> Result<Option<Vec<u8>>> {
    match entry {
        None => Ok(Some(Vec::new())),
        Some(entry) if !is_shown(entry) => Ok(None),
        Some(entry) => Ok(Some(content::get(db, &entry)?).filter(|bytes| !is_binary(bytes))),
    }
}

pub(crate) fn lines(bytes: &[u8]) -> Vec<&[u8]> {
    bytes.split_inclusive(|byte| *byte == b'\n').collect()
}

pub(crate) fn line_set(db: &Db, entry: Option<Entry>) -> Result<HashSet<Vec<u8>>> {
    Ok(lines(&text(db, entry)?.unwrap_or_default()).into_iter().map(<[u8]>::to_vec).collect())
}

/// The lines that the file had nowhere before.
pub(crate) fn new_lines(db: &Db, change: &Change) -> Result<HashSet<Vec<u8>>> {
    Ok(&line_set(db, change.after)? - &line_set(db, change.before)?)
}

pub(crate) fn describe(db: &Db, folder: &Folder, items: &[Item]) -> Result<Vec<ChangedFile>> {
    content::prefetching(db, items, Item::versions).map(|item| item.describe(db, folder)).collect()
}

/// The `renames` are those of the plan that made these changes, or their reverse.
pub(crate) fn files(db: &Db, folder: &Folder, changes: &[Change], renames: &[Rename]) -> Result<Vec<ChangedFile>> {
    let renames = Renames::from_iter(renames.iter().cloned());
    describe(db, folder, &items_following(db, changes, &renames, 0)?)
}

/// A folder's name ends with a slash.
pub(crate) fn name_node(folder: &Folder, node: &NodeChange) -> String {
    folder.name(&node.path) + if node.is_of_folder() { "/" } else { "" }
}

/// `files`, and after them these folders, and files of which only the owner or attributes changed.
pub(crate) fn with_nodes(mut files: Vec<ChangedFile>, folder: &Folder, nodes: &[NodeChange]) -> Vec<ChangedFile> {
    files.extend(nodes.iter().map(|node| {
        let (kind, form) = match (&node.before, &node.after) {
            (None, _) => (ChangeKind::Added, FileForm::Folder),
            (_, None) => (ChangeKind::Deleted, FileForm::Folder),
            _ => (ChangeKind::Modified, FileForm::Attributes),
        };
        let mode = |node: &Option<Node>| Some(format!("{:o}", node.as_ref()?.folder_mode?));
        let modes = mode(&node.before).zip(mode(&node.after)).filter(|(old, new)| old != new);
        let diff = FileDiff { path: name_node(folder, node), ..FileDiff::default() };
        ChangedFile { diff, kind, form, modes, version: String::new() }
    }));
    files
}

/// Two names that the renames since `record` lead to the same file are a rename, however much the file was edited.
/// Other renames are guessed from the contents.
pub(crate) fn items_following(db: &Db, changes: &[Change], renames: &Renames, record: i64) -> Result<Vec<Item>> {
    let file = |index: usize| renames.follow(record, &changes[index].path);
    let removals =
        (0..changes.len()).filter(|index| changes[*index].before.is_some() && changes[*index].after.is_none());
    let is_added = |index: &usize| changes[*index].before.is_none() && changes[*index].after.is_some();
    let mut additions = Vec::from_iter((0..changes.len()).filter(is_added));
    // A name that the file had on its way may be a new file's by now.
    additions.sort_by_cached_key(|index| file(*index) != changes[*index].path);
    let additions = additions.into_iter();
    let mut by_file = HashMap::<_, _>::from_iter(removals.map(|old| (file(old), old)));
    let mut origins = HashMap::<_, _>::from_iter(additions.filter_map(|new| Some((new, by_file.remove(file(new))?))));
    let known = HashSet::<usize>::from_iter(origins.iter().flat_map(|(new, old)| [*new, *old]));

    let (mut removed, mut added) = (Vec::new(), Vec::new());
    for (index, change) in changes.iter().enumerate().filter(|(index, _)| !known.contains(index)) {
        match (change.before, change.after) {
            (Some(entry), None) if entry.size > 0 && !entry.is_symlink() => removed.push((index, entry)),
            (None, Some(entry)) if entry.size > 0 && !entry.is_symlink() => added.push((index, entry)),
            _ => {}
        }
    }
    let mut by_content: HashMap<_, _> = removed.iter().map(|(index, entry)| (entry.hash, *index)).collect();
    added.retain(|(new, entry)| by_content.remove(&entry.hash).map(|old| origins.insert(*new, old)).is_none());
    let mut moved: HashSet<_> = origins.values().copied().collect();
    removed.retain(|(old, _)| !moved.contains(old));

    if (1..=MAX_COMPARED).contains(&removed.len()) && added.len() <= MAX_COMPARED {
        let old_sets =
            removed.iter().map(|(old, entry)| Ok((*old, line_set(db, Some(*entry))?))).collect::<Result<Vec<_>>>()?;
        for (new, entry) in added {
            let new_set = line_set(db, Some(entry))?;
            let free = old_sets.iter().filter(|(old, _)| !moved.contains(old));
            let scores = free.map(|(old, set)| {
                (100 * set.intersection(&new_set).count() / set.len().max(new_set.len()).max(1), *old)
            });
            if let Some((51.., old)) = scores.max() {
                origins.insert(new, old);
                moved.insert(old);
            }
        }
    }
    let staying = changes.iter().enumerate().filter(|(index, _)| !moved.contains(index));
    let item = |(index, change): (usize, &Change)| Item {
        change: change.clone(),
        renamed_from: origins.get(&index).map(|old| changes[*old].clone()),
    };
    Ok(staying.map(item).collect())
}

pub(crate) fn pick(db: &Db, folder: &Folder, items: Vec<Item>, picks: &[FilePick]) -> Result<Vec<Item>> {
    let mut items: HashMap<_, _> = items.into_iter().map(|item| (folder.name(&item.change.path), item)).collect();
    let cut = |FilePick { path, version, hunks }: &FilePick| {
        let Some(mut item) = items.remove(path) else { return refuse(format!("{path} is not among the changes")) };
        let file = item.describe(db, folder)?;
        if file.version != *version {
            return refuse(format!("{path} has changed since it was shown; look at it again"));
        }
        let Some(chosen) = hunks else { return Ok(item) };
        if chosen.is_empty() || chosen.iter().any(|index| *index as usize >= file.diff.hunks.len()) {
            return refuse(format!("choose among the {} hunks of {path}", file.diff.hunks.len()));
        }
        let hunks = (0..).zip(&file.diff.hunks).filter(|(index, _)| chosen.contains(index));
        let hunks: Vec<_> = hunks.map(|(_, hunk)| hunk).collect();
        if hunks.len() < file.diff.hunks.len() {
            let (Some(before), Some(after), FileForm::Text) = (item.change.before, item.change.after, file.form) else {
                return refuse(format!("{path} can only be accepted whole"));
            };
            item.change.after = Some(content::put(
                db,
                &splice(&content::get(db, &before)?, &content::get(db, &after)?, &hunks),
                before.mode,
            )?);
        }
        Ok(item)
    };
    picks.iter().map(cut).collect()
}

/// Hunks only say where to cut. The bytes come from the files, so endings and encodings survive.
fn splice(old: &[u8], new: &[u8], hunks: &[&Hunk]) -> Vec<u8> {
    let (old, new) = (lines(old), lines(new));
    let mut spliced = Vec::<&[u8]>::new();
    let mut done = 0;
    for hunk in hunks {
        let without = |sign| hunk.lines.iter().filter(|line| !line.starts_with(sign)).count();
        let (old_start, new_start) = (hunk.old_start as usize - 1, hunk.new_start as usize - 1);
        spliced.extend(&old[done..old_start]);
        spliced.extend(&new[new_start..new_start + without('-')]);
        done = old_start + without('+');
    }
    spliced.extend(&old[done..]);
    spliced.concat()
}
