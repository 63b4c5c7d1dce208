//! Finds text that a model copied with other quotes or other whitespace, or else shows it what is really there.

use crate::{lenient::only, output::clip};
use similar::{Algorithm, DiffOp, capture_diff_slices_deadline};
use std::{
    collections::{HashMap, HashSet},
    time::{Duration, Instant},
};

const MAX_QUOTED_LINES: usize = 12;
const MAX_QUOTED_LINE_BYTES: usize = 500;

/// The character that a model writes for a typographic one.
fn straight(letter: char) -> char {
    match letter {
        '‘' | '’' | '‚' | '‛' => '\'',
        '“' | '”' | '„' | '‟' => '"',
        '\u{2010}'..='\u{2015}' | '−' => '-',
        '\u{A0}' | '\u{2002}'..='\u{200A}' | '\u{202F}' | '\u{3000}' => ' ',
        other => other,
    }
}

fn straightened(text: &str) -> String {
    text.chars().map(straight).collect()
}

/// What is left of a line when its quotes and spacing do not count.
pub(super) fn key(line: &str) -> String {
    straightened(line).split_whitespace().collect::<Vec<_>>().join(" ")
}

pub(super) fn diff<T: Eq + std::hash::Hash + Ord>(old: &[T], new: &[T]) -> Vec<DiffOp> {
    capture_diff_slices_deadline(Algorithm::Myers, old, new, Some(Instant::now() + Duration::from_millis(500)))
}

/// The one part of `text` that `old` stands for, and what `new` stands for. Whatever the change does not touch stays as
/// `text` has it.
pub(super) fn adapt(text: &str, old: &str, new: &str) -> Option<(String, String)> {
    adapt_punctuation(text, old, new).or_else(|| adapt_lines(text, old, new))
}

fn adapt_punctuation(text: &str, old: &str, new: &str) -> Option<(String, String)> {
    let plain = straightened(text);
    let (start, _) = only(plain.match_indices(&straightened(old)))?;
    let (old, new): (Vec<_>, Vec<_>) = (old.chars().collect(), new.chars().collect());
    let real: Vec<_> = text.chars().skip(plain[..start].chars().count()).take(old.len()).collect();
    let adapted = diff(&old, &new).into_iter().flat_map(|step| match step {
        DiffOp::Equal { .. } => &real[step.old_range()],
        _ => &new[step.new_range()],
    });
    Some((real.iter().collect(), adapted.collect()))
}

fn adapt_lines(text: &str, old: &str, new: &str) -> Option<(String, String)> {
    let lines: Vec<_> = text.split('\n').collect();
    let keys: Vec<_> = lines.iter().map(|line| key(line)).collect();
    let wanted: Vec<_> = old.lines().map(key).collect();
    wanted.iter().find(|line| !line.is_empty())?;
    let (start, _) = only(keys.windows(wanted.len()).enumerate().filter(|(_, found)| *found == wanted))?;
    let mut real = lines[start..start + wanted.len()].to_vec();
    real.extend(old.ends_with('\n').then_some(""));

    let (old, new): (Vec<_>, Vec<_>) = (old.split('\n').collect(), new.split('\n').collect());
    let indents = Indents::learn(&old, &real)?;
    let mut adapted = Vec::new();
    for step in diff(&old, &new) {
        match step {
            DiffOp::Equal { .. } => adapted.extend(real[step.old_range()].iter().map(|line| line.to_string())),
            _ => adapted
                .extend(new[step.new_range()].iter().map(|line| indents.apply(line)).collect::<Option<Vec<_>>>()?),
        }
    }
    Some((real.join("\n"), adapted.join("\n")))
}

/// The file's indentation for each that the model wrote.
pub(super) struct Indents<'a>(HashMap<&'a str, &'a str>);

impl<'a> Indents<'a> {
    /// `None` unless each stands for exactly one, since indentation can carry meaning.
    pub fn learn(written: &[&'a str], real: &[&'a str]) -> Option<Self> {
        let pairs = written.iter().zip(real).filter(|(line, _)| !line.trim().is_empty());
        let pairs: HashSet<_> = pairs.map(|(written, real)| (indent(written), indent(real))).collect();
        let (map, reals): (HashMap<_, _>, HashSet<_>) = pairs.iter().map(|pair| (*pair, pair.1)).unzip();
        (map.len() == pairs.len() && reals.len() == pairs.len()).then_some(Self(map))
    }

    /// `None` for a depth that does not follow from those that the model's copy of the file shows.
    pub fn apply(&self, line: &str) -> Option<String> {
        match self.0.get(indent(line)) {
            _ if line.trim().is_empty() || self.0.iter().all(|(written, real)| written == real) => Some(line.into()),
            Some(real) => Some(format!("{real}{}", line.trim_start())),
            None => Some(self.extrapolate(indent(line))? + line.trim_start()),
        }
    }

    /// The copy was either shifted as a whole, or has other units, such as four spaces for a tab.
    fn extrapolate(&self, wanted: &str) -> Option<String> {
        let (written, real) = self.0.iter().max_by_key(|(written, _)| written.len())?;
        let unit = real.get(..1).unwrap_or(" ");
        let shifted = |indent: &str| {
            let width = (indent.len() + real.len()).checked_sub(written.len())?;
            [indent, written].concat().trim_start_matches(unit).is_empty().then(|| unit.repeat(width))
        };
        let scaled = |indent: &str| {
            let width = indent.len() * real.len();
            (width.checked_rem(written.len())? == 0).then(|| unit.repeat(width / written.len()))
        };
        let fits = |rule: &dyn Fn(&str) -> Option<String>| {
            self.0.iter().all(|(written, real)| rule(written).as_deref() == Some(real))
        };
        if fits(&shifted) { shifted(wanted) } else { scaled(wanted).filter(|_| fits(&scaled)) }
    }
}

fn indent(line: &str) -> &str {
    &line[..line.len() - line.trim_start().len()]
}

/// Quotes the lines of `text` that are most like `wanted`, and names the first difference.
pub(super) fn nearest(text: &str, wanted: &str) -> Option<String> {
    let (lines, wanted): (Vec<_>, Vec<_>) = (text.lines().collect(), wanted.trim_matches('\n').lines().collect());
    let start = best_start(&lines, &wanted)?;
    let real = &lines[start..lines.len().min(start + wanted.len())];
    let is_copied = |index: usize| {
        let (real, written) = (real[index], wanted[index]);
        // The first and last lines may be parts of lines.
        real == written
            || (index == 0 && real.ends_with(written))
            || (index + 1 == wanted.len() && real.starts_with(written))
    };
    let differing = (0..real.len()).find(|index| !is_copied(*index));
    let difference = differing.map_or_else(
        || "Yours differs in the lines just before or after these".to_owned(),
        |index| format!("Line {} {}", start + index + 1, difference(real[index], wanted[index])),
    );
    let skipped = differing.unwrap_or(0).saturating_sub(MAX_QUOTED_LINES / 3);
    let first = start + if real.len() > MAX_QUOTED_LINES { skipped } else { 0 };
    let quoted = lines.iter().enumerate().take(start + real.len() + 1).skip(first).take(MAX_QUOTED_LINES);
    let quoted: String =
        quoted.map(|(index, line)| format!("\n{}\t{}", index + 1, clip(line, MAX_QUOTED_LINE_BYTES))).collect();
    Some(format!("The nearest text is below. {difference}.{quoted}"))
}

/// Each line of the file that is among the wanted ones votes, by its length, for where they would start. Without
/// such a line, the one that shares most words with the longest wanted line decides.
fn best_start(lines: &[&str], wanted: &[&str]) -> Option<usize> {
    const MIN_VOTE: usize = 6;
    let offsets: HashMap<_, _> = wanted.iter().enumerate().rev().map(|(offset, line)| (key(line), offset)).collect();
    let mut votes = vec![0; lines.len()];
    for (index, line) in lines.iter().enumerate() {
        if let Some((key, offset)) = offsets.get_key_value(&key(line)) {
            votes[index.saturating_sub(*offset)] += key.len();
        }
    }
    let voted =
        votes.iter().enumerate().rev().max_by_key(|(_, votes)| **votes).filter(|(_, votes)| **votes >= MIN_VOTE);
    voted.map(|(start, _)| start).or_else(|| {
        fn words(line: &str) -> HashSet<&str> {
            line.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty()).collect()
        }
        let (offset, longest) = wanted.iter().enumerate().max_by_key(|(_, line)| line.trim().len())?;
        let longest = words(longest);
        let shared = lines.iter().map(|line| words(line).intersection(&longest).count());
        let (index, shared) = shared.enumerate().rev().max_by_key(|(_, shared)| *shared)?;
        (2 * shared > longest.len()).then(|| index.saturating_sub(offset))
    })
}

fn difference(real: &str, written: &str) -> String {
    let describe = |indent: &str| match (indent.len(), indent.matches('\t').count()) {
        (all, 0) => format!("{all} spaces"),
        (all, tabs) if all == tabs => format!("{tabs} tabs"),
        _ => format!("{indent:?}"),
    };
    if real.trim().is_empty() != written.trim().is_empty() {
        format!("is {}blank, unlike yours", if real.trim().is_empty() { "" } else { "not " })
    } else if key(real) == key(written) && indent(real) != indent(written) {
        format!("is indented with {}, and yours with {}", describe(indent(real)), describe(indent(written)))
    } else {
        let same = real.chars().zip(written.chars()).take_while(|(real, written)| real == written);
        let at: usize = same.map(|(letter, _)| letter.len_utf8()).sum();
        let rest =
            |line: &str| if at == line.len() { "ends".into() } else { format!("has {:?}", clip(&line[at..], 30)) };
        format!("{} where yours {}", rest(real), rest(written))
    }
}
