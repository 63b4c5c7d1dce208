//! Fits a list of names and descriptions into a number of bytes.

use crate::problems::shorten;

/// Lengths to which descriptions are cut, tried in turn.
const DESCRIPTION_LIMITS: [usize; 6] = [600, 400, 250, 160, 100, 60];

pub(crate) struct Fitted {
    pub(crate) text: String,
    pub(crate) shortened: bool,
}

pub(crate) fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Examples are most of all description text, and the first thing to drop.
fn gist(description: &str) -> String {
    let before = description.split("<example>").next().filter(|before| !before.trim().is_empty());
    let gist = before.unwrap_or(description).trim_end_matches(|letter: char| letter.is_whitespace() || letter == '-');
    one_line(gist.trim_end_matches("Examples:"))
}

pub(crate) fn lines<'a>(items: impl Iterator<Item = (&'a str, String)>) -> String {
    let line =
        |(name, text): (&str, String)| if text.is_empty() { format!("- {name}") } else { format!("- {name}: {text}") };
    items.map(line).collect::<Vec<_>>().join("\n")
}

/// Lists names with as much of their descriptions as fits, and at worst only the first names.
pub(crate) fn fit(items: &[(&str, &str)], budget: usize) -> Fitted {
    let whole = lines(items.iter().map(|(name, description)| (*name, one_line(description))));
    if whole.len() <= budget {
        return Fitted { text: whole, shortened: false };
    }
    let gists: Vec<_> = items.iter().map(|(name, description)| (*name, gist(description))).collect();
    let cut_to = |limit| lines(gists.iter().map(|(name, gist)| (*name, shorten(gist, limit))));
    let text = DESCRIPTION_LIMITS.into_iter().map(cut_to).find(|text| text.len() <= budget).unwrap_or_else(|| {
        let mut room = budget.saturating_sub("- , and 1000000 more".len());
        let fits = |name: &&str| room.checked_sub(name.len() + 2).map(|left| room = left).is_some();
        let names: Vec<_> = items.iter().map(|(name, _)| *name).take_while(fits).collect();
        match items.len() - names.len() {
            0 => format!("- {}", names.join(", ")),
            more => format!("- {}, and {more} more", names.join(", ")),
        }
    });
    Fitted { text, shortened: true }
}
