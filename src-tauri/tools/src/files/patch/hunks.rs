//! Applies a patch's hunks to a text.

use super::format::Hunk;
use crate::{
    files::loose::{self, Indents},
    lenient::only,
};

/// The hunks come in the file's order, and each goes to the first place that fits after the one before.
pub(super) fn apply(text: &str, hunks: &[Hunk], name: &str) -> Result<String, String> {
    let mut lines: Vec<_> = text.split_terminator('\n').map(str::to_owned).collect();
    let mut cursor = 0;
    for (hunk, number) in hunks.iter().zip(1..) {
        // A blank line at the end may only be a gap before the next header.
        let end =
            hunk.lines.iter().rposition(|(mark, line)| *mark != ' ' || !line.is_empty()).map_or(0, |last| last + 1);
        let marked = &hunk.lines[..end];
        let old: Vec<_> = marked.iter().filter(|(mark, _)| *mark != '+').map(|(_, line)| line.as_str()).collect();
        let placed =
            locate(&lines, &old, hunk, cursor).and_then(|start| Some((start, rewrite(marked, &old, &lines[start..])?)));
        let Some((start, new)) = placed else {
            let hint = loose::nearest(text, &old.join("\n")).unwrap_or_else(|| "Read the file again.".into());
            return Err(format!("Hunk {number} does not match {name} in one place. {hint}"));
        };
        cursor = start + new.len();
        lines.splice(start..start + old.len(), new);
    }
    let ending = if lines.is_empty() || !(text.is_empty() || text.ends_with('\n')) { "" } else { "\n" };
    Ok(lines.join("\n") + ending)
}

fn locate(lines: &[String], old: &[&str], hunk: &Hunk, mut cursor: usize) -> Option<usize> {
    let mut is_anchored = true;
    for anchor in hunk.anchors.iter().map(|anchor| loose::key(anchor)) {
        let find = |fits: &dyn Fn(String) -> bool| lines[cursor..].iter().position(|line| fits(loose::key(line)));
        let found = find(&|line| line == anchor).or_else(|| find(&|line| line.contains(&anchor)));
        is_anchored &= found.is_some();
        cursor += found.unwrap_or(0);
    }
    if old.is_empty() {
        return if hunk.anchors.is_empty() || hunk.ends_file {
            Some(lines.len())
        } else {
            is_anchored.then_some(cursor + 1)
        };
    }
    let tests: [fn(&str, &str) -> bool; 2] =
        [|real, old| real.trim_end() == old.trim_end(), |real, old| loose::key(real) == loose::key(old)];
    tests.into_iter().find_map(|is_same| {
        let fits = |start: &usize| lines[*start..].iter().zip(old).all(|(real, old)| is_same(real, old));
        let starts = || (0..(lines.len() + 1).saturating_sub(old.len())).filter(fits);
        let next = match hunk.ends_file {
            true => starts().next_back(),
            false => starts().find(|start| *start >= cursor).filter(|_| is_anchored),
        };
        // Out of order, or under an anchor that is not there, only one place leaves no doubt.
        next.or_else(|| only(starts()))
    })
}

/// Context stays as the file has it, and new lines are indented as the file is.
fn rewrite(marked: &[(char, String)], old: &[&str], real: &[String]) -> Option<Vec<String>> {
    let real: Vec<_> = real.iter().take(old.len()).map(String::as_str).collect();
    let (indents, mut real) = (Indents::learn(old, &real)?, real.iter());
    let mut new = Vec::new();
    for (mark, line) in marked {
        match mark {
            '+' => new.push(indents.apply(line)?),
            ' ' => new.push(real.next()?.to_string()),
            _ => drop(real.next()),
        }
    }
    Some(new)
}
