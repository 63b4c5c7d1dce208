//! Ranking names by a few of their letters.

use nucleo_matcher::{
    Config, Matcher, Utf32Str,
    pattern::{Atom, AtomKind, CaseMatching, Normalization},
};
use std::{cmp::Reverse, collections::BinaryHeap};

/// The indices of the names that hold the query's letters in order, best first. Of equals, the shorter is better.
pub(crate) fn ranked<'a>(query: &str, names: impl Iterator<Item = &'a str>) -> impl Iterator<Item = usize> {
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
