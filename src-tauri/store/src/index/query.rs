//! What the user typed, as a search. Nothing in it is syntax but double quotes.

use super::terms::{folded, is_unspaced, spans};
use banyan_protocol::history::ExcerptPiece;
use std::ops::Range;

/// A shorter prefix matches so many words that the search would be slow and useless.
const MIN_PREFIX_LENGTH: usize = 3;
const CHARS_BEFORE: usize = 32;
const CHARS_FROM_MATCH: usize = 160;

/// Every phrase must occur in one event.
#[derive(Clone, Debug, PartialEq)]
pub struct Query {
    phrases: Vec<Phrase>,
    /// Its last word may still be being typed.
    is_unfinished: bool,
}

/// Terms that follow one another. Never empty.
#[derive(Clone, Debug, PartialEq)]
struct Phrase {
    terms: Vec<String>,
    /// The last term may go on.
    is_open: bool,
}

impl Phrase {
    fn of(text: &str) -> Option<Self> {
        let mut spans: Vec<_> = spans(text).collect();
        // The text that is sought may go on where the phrase ends, so its last character need not stand alone there.
        if matches!(&spans[..], [.., pair, last] if pair.end == last.end) {
            spans.pop();
        }
        let terms: Vec<String> = spans.into_iter().map(|span| folded(&text[span]).collect()).collect();
        let mut last = terms.last()?.chars();
        let is_open = last.next().is_some_and(is_unspaced) && last.next().is_none();
        Some(Self { terms, is_open })
    }

    /// The part of `text` that it matches, if it does so at the first of `spans`.
    fn at(&self, text: &str, spans: &[Range<usize>]) -> Option<Range<usize>> {
        let spans = spans.get(..self.terms.len())?;
        let ((last, terms), last_span) = (self.terms.split_last()?, spans.last()?);
        let length = if self.is_open { last.chars().count() } else { usize::MAX };
        let is_match = terms.iter().zip(spans).all(|(term, span)| folded(&text[span.clone()]).eq(term.chars()))
            && folded(&text[last_span.clone()]).take(length).eq(last.chars());
        is_match.then(|| spans[0].start..advance(&text[..last_span.end], last_span.start, length))
    }
}

impl Query {
    /// `None` when the text has no letter or digit.
    pub fn parse(text: &str) -> Option<Self> {
        let parts = text.split('"').enumerate().flat_map(|(index, part)| match index % 2 {
            0 => part.split_whitespace().collect(),
            _ => vec![part],
        });
        let phrases: Vec<_> = parts.filter_map(Phrase::of).collect();
        let is_long = phrases.last()?.terms.last()?.chars().count() >= MIN_PREFIX_LENGTH;
        Some(Self { phrases, is_unfinished: is_long && !text.trim_end().ends_with('"') })
    }

    /// The same search, with its last word as the beginning of one.
    pub(super) fn completed(&self) -> Option<Self> {
        let mut query = self.is_unfinished.then(|| self.clone())?;
        query.phrases.last_mut()?.is_open = true;
        Some(query)
    }

    /// For FTS5. Terms hold no quotes.
    pub(super) fn expression(&self) -> String {
        let quoted =
            |phrase: &Phrase| format!("\"{}\"{}", phrase.terms.join(" "), if phrase.is_open { "*" } else { "" });
        self.phrases.iter().map(quoted).collect::<Vec<_>>().join(" AND ")
    }

    /// How many of the phrases occur in `text`, and the line around the first.
    pub(super) fn locate(&self, text: &str) -> (usize, Vec<ExcerptPiece>) {
        let spans: Vec<_> = spans(text).collect();
        let ranges = |phrase: &Phrase| (0..spans.len()).filter_map(|at| phrase.at(text, &spans[at..])).collect();
        let by_phrase: Vec<Vec<_>> = self.phrases.iter().map(ranges).collect();
        let mut matches = by_phrase.concat();
        matches.sort_by_key(|range| range.start);
        (by_phrase.iter().filter(|ranges| !ranges.is_empty()).count(), excerpt(text, &matches))
    }

    /// Searches a text that is not in the index.
    pub fn find_in(&self, text: &str) -> Option<Vec<ExcerptPiece>> {
        let (found, excerpt) = self.completed().as_ref().unwrap_or(self).locate(text);
        (found == self.phrases.len()).then_some(excerpt)
    }
}

/// The place `count` characters after `from`, or the end.
fn advance(text: &str, from: usize, count: usize) -> usize {
    text[from..].char_indices().nth(count).map_or(text.len(), |(at, _)| from + at)
}

fn excerpt(text: &str, matches: &[Range<usize>]) -> Vec<ExcerptPiece> {
    let first = matches.first().map_or(0, |range| range.start);
    let start = text[..first].char_indices().rev().nth(CHARS_BEFORE).map_or(0, |(at, _)| at);
    let end = advance(text, first, CHARS_FROM_MATCH);
    let mut pieces: Vec<ExcerptPiece> = Vec::new();
    let mut add = |part: &str, matched: bool| {
        for letter in part.chars().map(|letter| if letter.is_whitespace() { ' ' } else { letter }) {
            match pieces.last_mut() {
                Some(last) if letter == ' ' && last.text.ends_with(' ') => {}
                Some(last) if last.matched == matched => last.text.push(letter),
                _ => pieces.push(ExcerptPiece { text: letter.into(), matched }),
            }
        }
    };
    add(if start > 0 { "…" } else { "" }, false);
    let mut done = start;
    for range in matches.iter().take_while(|range| range.start < end) {
        let (from, to) = (range.start.max(done), range.end.clamp(done, end));
        add(&text[done..from], false);
        add(&text[from..to], true);
        done = to;
    }
    add(&text[done..end], false);
    add(if end < text.len() { "…" } else { "" }, false);
    pieces
}
