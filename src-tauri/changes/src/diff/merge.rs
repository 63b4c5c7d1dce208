//! Three-way merging, of one file.

use super::{
    interleave::interleave,
    view::{self, is_binary},
};
use crate::{
    content,
    database::Db,
    error::Result,
    files::{Change, Entry},
};
use similar::{MergeResolution, TextMerge};

/// A merge holds all three versions in memory.
const MAX_MERGED_BYTES: u64 = 64 << 20;
pub(super) const OUR_LABEL: &str = "working tree";
pub(super) const THEIR_LABEL: &str = "this change";
pub(crate) const DELETED: &str = "has been deleted since";
pub(super) const UNSTORED: &str = "could not be stored, so it is left as it is";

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
        return clash(current, UNSTORED);
    }
    if current == change.before {
        return clean(change.after);
    }
    let (ours, theirs) = match (current, change.after) {
        (Some(ours), Some(theirs)) => (ours, theirs),
        (None, _) => return clash(change.after, DELETED),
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

/// `content` without what is left in it of `change`. What else it holds stays, also in the same lines.
pub(crate) fn take_out(db: &Db, change: &Change, content: Option<Entry>) -> Result<Option<Entry>> {
    if [change.before, change.after, content].iter().flatten().any(|entry| !entry.kept) {
        return Ok(content);
    }
    // The side that is given as the change wins a clash.
    Ok(merge(db, &Change { path: change.path.clone(), before: change.after, after: content }, change.before)?.entry)
}
