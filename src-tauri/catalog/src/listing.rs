//! What the lead is told about the agents, within a budget, and the search that finds the rest.

use crate::{Catalog, Definition, Scope, problems::shorten};
use std::cmp::Reverse;

/// The most bytes that the list of agents takes in a request, however many there are.
pub const LISTING_BUDGET: usize = 12_000;
/// Lengths to which descriptions are cut, tried in turn.
const DESCRIPTION_LIMITS: [usize; 6] = [600, 400, 250, 160, 100, 60];
const SHORTENED_NOTE: &str = "This list is shortened. FindAgents searches all agents and gives fuller descriptions.";
const MAX_MATCHES: usize = 12;
const MAX_MATCH_BYTES: usize = 900;

pub(crate) struct Fitted {
    pub(crate) text: String,
    shortened: bool,
}

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Examples are most of all description text, and the first thing to drop.
fn gist(description: &str) -> String {
    let before = description.split("<example>").next().filter(|before| !before.trim().is_empty());
    let gist = before.unwrap_or(description).trim_end_matches(|letter: char| letter.is_whitespace() || letter == '-');
    one_line(gist.trim_end_matches("Examples:"))
}

fn lines<'a>(items: impl Iterator<Item = (&'a str, String)>) -> String {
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

/// Lower-case words; for scripts without spaces, also pairs of characters.
fn terms(query: &str) -> Vec<String> {
    let query = query.to_lowercase();
    let mut terms = Vec::new();
    for word in query.split(|letter: char| !letter.is_alphanumeric()).filter(|word| word.len() > 1).take(32) {
        let letters: Vec<char> = word.chars().take(64).collect();
        terms.extend(letters.windows(2).filter(|pair| pair[0] >= '\u{2E80}').map(String::from_iter));
        // The start of a long word stands for its other forms: "migrat" finds "migrate" and "migrations".
        terms.push(letters.iter().take(6).collect());
    }
    terms
}

impl Catalog {
    /// One line for each visible agent, in at most [`LISTING_BUDGET`] bytes. Equal catalogs give equal text.
    pub fn listing(&self, visible: impl Fn(&Definition) -> bool) -> String {
        self.fitted_listing(visible).text
    }

    /// Whether the listing of all agents leaves anything out, so that the lead needs [`Catalog::search`].
    pub fn listing_is_shortened(&self) -> bool {
        *self.is_shortened.get_or_init(|| self.fitted_listing(|_| true).shortened)
    }

    fn fitted_listing(&self, visible: impl Fn(&Definition) -> bool) -> Fitted {
        let (built_in, others): (Vec<_>, Vec<_>) =
            self.agents().filter(|agent| visible(agent)).partition(|agent| agent.scope == Scope::BuiltIn);
        let built_in = lines(built_in.iter().map(|agent| (agent.id.as_str(), one_line(&agent.description))));
        let others: Vec<_> = others.iter().map(|agent| (agent.id.as_str(), agent.description.as_str())).collect();
        let Fitted { text, shortened } = fit(&others, LISTING_BUDGET - built_in.len() - SHORTENED_NOTE.len() - 2);
        let parts = [built_in.as_str(), &text, if shortened { SHORTENED_NOTE } else { "" }];
        Fitted { text: parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n"), shortened }
    }

    /// Fuller entries for the agents that best match some words or a name. Empty when none does.
    pub fn search(&self, query: &str, visible: impl Fn(&Definition) -> bool) -> String {
        let agents = self.reachable().filter(|agent| visible(agent));
        let texts: Vec<_> =
            agents.map(|agent| (agent, agent.id.to_lowercase(), agent.description.to_lowercase())).collect();
        let named = self.find(query);
        let mut scores: Vec<_> =
            texts.iter().map(|(agent, ..)| if named == Some(*agent) { usize::MAX / 2 } else { 0 }).collect();
        for term in terms(query) {
            let hits: Vec<_> = texts
                .iter()
                .map(|(_, id, text)| 3 * usize::from(id.contains(&term)) + usize::from(text.contains(&term)))
                .collect();
            // The fewer agents a word fits, the more it tells.
            let weight = 1_000_000 / hits.iter().filter(|hit| **hit > 0).count().max(1);
            scores.iter_mut().zip(hits).for_each(|(score, hit)| *score += hit * weight);
        }
        let mut matches: Vec<_> =
            texts.iter().map(|(agent, ..)| agent).zip(scores).filter(|(_, score)| *score > 0).collect();
        matches.sort_by_key(|(_, score)| Reverse(*score));
        let mut text = lines(matches.iter().take(MAX_MATCHES).map(|(agent, _)| {
            let tools = match agent.tools.as_deref() {
                None => "all".to_owned(),
                Some([]) => "none".to_owned(),
                Some(tools) => shorten(&tools.join(", "), 200),
            };
            (agent.id.as_str(), format!("{} (tools: {tools})", shorten(&one_line(&agent.description), MAX_MATCH_BYTES)))
        }));
        if matches.len() > MAX_MATCHES {
            text += &format!("\n{} more match less well.", matches.len() - MAX_MATCHES);
        }
        text
    }
}
