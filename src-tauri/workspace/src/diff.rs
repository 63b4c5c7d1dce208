//! Line diffs for cards and approvals.

use banyan_protocol::{FileDiff, Hunk};
use similar::{ChangeTag, TextDiff};
use std::time::Duration;

/// After this long the diff is still right, but no longer the shortest.
const TIMEOUT: Duration = Duration::from_millis(500);
const CONTEXT_LINES: usize = 3;
/// Equal lines that are compared all the same, since a change can slide into them.
const MARGIN_LINES: usize = 100;

pub fn diff(path: &str, old: impl AsRef<[u8]>, new: impl AsRef<[u8]>) -> FileDiff {
    diff_within(path, old.as_ref(), new.as_ref(), usize::MAX)
}

/// Shows about `bytes` of old lines and as many of new ones. The rest is only counted, and a last line says so.
pub fn diff_within(path: &str, old: &[u8], new: &[u8], bytes: usize) -> FileDiff {
    let (skipped, old, new) = without_equal_ends(old, new);
    let (old, new) = (String::from_utf8_lossy(old), String::from_utf8_lossy(new));
    // Only a line feed ends a line, so that numbers agree with those of git and editors.
    let old: Vec<_> = old.split_inclusive('\n').collect();
    let new: Vec<_> = new.split_inclusive('\n').collect();
    let text = TextDiff::configure().timeout(TIMEOUT).diff_slices(&old, &new);
    let mut file = FileDiff { path: path.to_owned(), ..FileDiff::default() };
    let (mut old_bytes, mut added_bytes, mut left_out) = (0, 0, 0);
    for group in text.grouped_ops(CONTEXT_LINES) {
        let Some(first) = group.first() else { continue };
        let [mut old_start, mut new_start] =
            [first.old_range(), first.new_range()].map(|it| (skipped + it.start + 1) as u32);
        let mut continues_hunk = false;
        for change in group.iter().flat_map(|op| text.iter_changes(op)) {
            let (is_added, is_removed) = (change.tag() == ChangeTag::Insert, change.tag() == ChangeTag::Delete);
            let shown_bytes = if is_added { &mut added_bytes } else { &mut old_bytes };
            let is_shown = *shown_bytes < bytes;
            if is_shown && !continues_hunk {
                file.hunks.push(Hunk { old_start, new_start, lines: Vec::new() });
            }
            if let Some(hunk) = file.hunks.last_mut().filter(|_| is_shown) {
                *shown_bytes += change.value().len();
                hunk.lines.push(format!("{}{}", change.tag(), change.value().lines().next().unwrap_or_default()));
            }
            continues_hunk = is_shown;
            left_out += u32::from(!is_shown);
            (file.added, file.removed) = (file.added + u32::from(is_added), file.removed + u32::from(is_removed));
            (old_start, new_start) = (old_start + u32::from(!is_added), new_start + u32::from(!is_removed));
        }
    }
    if let Some(last) = file.hunks.last_mut().filter(|_| left_out > 0) {
        last.lines.push(format!(" [{left_out} lines of this change are not shown]"));
    }
    file
}

/// Makes a small change to a large file cheap. Also gives the number of lines cut from the start.
fn without_equal_ends<'a>(old: &'a [u8], new: &'a [u8]) -> (usize, &'a [u8], &'a [u8]) {
    const BLOCK: usize = 4096;
    let equal_bytes =
        |blocks: &mut dyn Iterator<Item = (&[u8], &[u8])>| blocks.take_while(|(old, new)| old == new).count() * BLOCK;
    let head = equal_bytes(&mut old.chunks_exact(BLOCK).zip(new.chunks_exact(BLOCK)));
    let tail = equal_bytes(&mut old[head..].rchunks_exact(BLOCK).zip(new[head..].rchunks_exact(BLOCK)));
    let start = memchr::memrchr_iter(b'\n', &old[..head]).nth(MARGIN_LINES).map_or(0, |feed| feed + 1);
    let cut = memchr::memchr_iter(b'\n', &old[old.len() - tail..]).nth(MARGIN_LINES).map_or(0, |feed| tail - feed - 1);
    (memchr::memchr_iter(b'\n', &old[..start]).count(), &old[start..old.len() - cut], &new[start..new.len() - cut])
}
