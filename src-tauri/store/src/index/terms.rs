//! Splits text into terms. The index, queries and excerpts all use this, so they agree on what matches.

use std::ops::Range;

/// Longer runs of letters are hashes or encoded data, and their start tells them apart.
const MAX_TERM_LENGTH: usize = 64;

/// Scripts that put no spaces between words: Thai and Lao, kana, Han, and Hangul, which joins its particles.
pub(super) fn is_unspaced(letter: char) -> bool {
    !letter.is_ascii()
        && matches!(
            letter,
            '\u{e01}'..='\u{eff}'
                | '\u{3040}'..='\u{30fa}'
                | '\u{30fc}'..='\u{30ff}'
                | '\u{3400}'..='\u{9fff}'
                | '\u{ac00}'..='\u{d7af}'
                | '\u{f900}'..='\u{faff}'
                | '\u{20000}'..='\u{3ffff}'
        )
}

/// Where each term stands. A run of letters and digits is one term. In an unspaced script every character starts a
/// term that also holds the next one, so `支付模块` is `支付 付模 模块 块`, and any part of it can be found.
pub(super) fn spans(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut letters = text.char_indices().peekable();
    let end_of = |(at, letter): (usize, char)| at + letter.len_utf8();
    std::iter::from_fn(move || {
        let first = letters.find(|(_, letter)| letter.is_alphanumeric() || is_unspaced(*letter))?;
        let last = if is_unspaced(first.1) {
            letters.peek().copied().filter(|(_, next)| is_unspaced(*next))
        } else {
            std::iter::from_fn(|| letters.next_if(|(_, next)| next.is_alphanumeric() && !is_unspaced(*next))).last()
        };
        Some(first.0..end_of(last.unwrap_or(first)))
    })
}

pub(super) fn folded(term: &str) -> impl Iterator<Item = char> {
    // A Greek word ends in another sigma than its capitals give.
    term.chars()
        .flat_map(char::to_lowercase)
        .map(|letter| if letter == 'ς' { 'σ' } else { letter })
        .take(MAX_TERM_LENGTH)
}

/// Adds the terms of `text`, each followed by a space.
pub(super) fn append(terms: &mut String, text: &str) {
    for term in spans(text).map(|span| &text[span]) {
        // Most terms are folded already.
        if term.len() <= MAX_TERM_LENGTH && term.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit())
        {
            terms.push_str(term);
        } else {
            terms.extend(folded(term));
        }
        terms.push(' ');
    }
}
