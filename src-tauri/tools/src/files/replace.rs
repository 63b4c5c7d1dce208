//! Exact replacement in bytes. Models see no carriage returns, so a line feed in their text stands for either ending.

use super::loose::diff;
use memchr::{memchr, memchr_iter, memmem, memrchr};
use std::ops::Range;

/// Where `old` occurs in `body`. With `overlapping`, `aa` is found twice in `aaa`.
pub(super) fn find(body: &[u8], old: &str, overlapping: bool) -> Vec<Range<usize>> {
    // Text that spells out a carriage return is meant literally.
    let returns: Vec<_> = if old.contains('\r') { Vec::new() } else { memmem::find_iter(body, "\r\n").collect() };
    let mut plain = Vec::new();
    // Where each of those line feeds is in `plain`.
    let mut feeds = Vec::with_capacity(returns.len());
    let mut copied = 0;
    for position in &returns {
        plain.extend_from_slice(&body[copied..*position]);
        feeds.push(plain.len());
        copied = position + 1;
    }
    let plain = if returns.is_empty() {
        body
    } else {
        plain.extend_from_slice(&body[copied..]);
        &plain
    };

    let original = |position: usize| position + feeds.partition_point(|feed| *feed < position);
    let finder = memmem::Finder::new(old);
    let mut starts: Vec<_> = finder.find_iter(plain).collect();
    if overlapping && let [only] = starts[..] {
        starts.extend(finder.find(&plain[only + 1..]).map(|offset| only + 1 + offset));
    }
    starts.into_iter().map(|start| original(start)..original(start + old.len())).collect()
}

/// Puts `new` at each of `ranges`. A line that stays keeps its ending, and a new line gets its neighbour's.
pub(super) fn splice(body: &[u8], ranges: &[Range<usize>], old: &str, new: &str) -> Vec<u8> {
    let is_literal = old.contains('\r') || !new.contains('\n') || memchr(b'\r', body).is_none();
    let lines: Vec<_> = new.split_inclusive('\n').collect();
    let origins = if is_literal { Vec::new() } else { origins(old, &lines) };
    let mut result = Vec::with_capacity(body.len() + new.len());
    let mut copied = 0;
    for range in ranges {
        result.extend_from_slice(&body[copied..range.start]);
        copied = range.end;
        if is_literal {
            result.extend_from_slice(new.as_bytes());
            continue;
        }
        let mut feeds: Vec<_> = memchr_iter(b'\n', &body[range.clone()]).map(|feed| range.start + feed).collect();
        // The line in which the match ends has its ending further on; the file's last line may have none.
        let after = memchr(b'\n', &body[range.end..]).map(|feed| range.end + feed);
        feeds.extend(after.or_else(|| memrchr(b'\n', body)));
        for (line, origin) in lines.iter().zip(&origins) {
            let is_crlf = feeds.get(*origin).is_some_and(|feed| body[..*feed].ends_with(b"\r"));
            match line.strip_suffix('\n').filter(|text| is_crlf && !text.ends_with('\r')) {
                Some(text) => result.extend(text.bytes().chain(*b"\r\n")),
                None => result.extend_from_slice(line.as_bytes()),
            }
        }
    }
    result.extend_from_slice(&body[copied..]);
    result
}

/// For each new line, the old line that it is, replaces or stands next to.
fn origins(old: &str, new: &[&str]) -> Vec<usize> {
    let old: Vec<_> = old.split_inclusive('\n').map(|line| line.trim_end_matches('\n')).collect();
    let new: Vec<_> = new.iter().map(|line| line.trim_end_matches('\n')).collect();
    let mut origins = vec![0; new.len()];
    for step in diff(&old, &new) {
        let from = step.old_range();
        for (offset, line) in step.new_range().enumerate() {
            origins[line] = (from.start + offset).min(from.end.saturating_sub(1));
        }
    }
    origins
}
