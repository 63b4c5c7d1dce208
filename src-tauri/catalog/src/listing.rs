//! What a model is told about the agents and skills, and the search that finds the agents left out.

use crate::{
    Catalog, Definition, Scope, Skill,
    budget::{Fitted, fit, lines, one_line},
    problems::shorten,
};
use std::{cmp::Reverse, sync::Arc};

/// The most bytes that the list of agents takes in a request, however many there are.
pub const LISTING_BUDGET: usize = 12_000;
const SHORTENED_NOTE: &str = "This list is shortened. FindAgents searches all agents and gives fuller descriptions.";
const SUMMARIES_BUDGET: usize = 8_000;
const MAX_MATCHES: usize = 12;
const MAX_MATCH_BYTES: usize = 900;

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

    /// A plugin's skill also answers to its bare name when no other has that.
    pub fn skill(&self, name: &str) -> Option<&Arc<Skill>> {
        let name = name.trim().trim_start_matches('/');
        let has_bare_name = |skill: &&Arc<Skill>| {
            skill.plugin.is_some()
                && skill.name.split_once(':').is_some_and(|(_, bare)| bare.eq_ignore_ascii_case(name))
        };
        let skills = self.skills();
        skills.iter().find(|skill| skill.name.eq_ignore_ascii_case(name)).or_else(|| skills.iter().find(has_bare_name))
    }

    /// A prompt section with a line for each skill that the model may use. Empty when there are none.
    pub fn skill_summaries(&self) -> String {
        let offered = self.skills().iter().filter(|skill| skill.model_invocable && skill.paths.is_empty());
        let items: Vec<_> = offered.map(|skill| (skill.name.as_str(), skill.description.as_str())).collect();
        if items.is_empty() {
            return String::new();
        }
        format!("# Skills\n{}", fit(&items, SUMMARIES_BUDGET).text)
    }

    /// The whole bodies of the skills that a definition names. Empty when it names none.
    pub fn preloaded_skills(&self, definition: &Definition) -> String {
        let sections = definition.skills.iter().filter_map(|name| self.skill(name)).map(|skill| {
            let folder = skill.path.parent().unwrap_or(&skill.path).display();
            format!("# Skill: {}\nIts files are in {folder}.\n\n{}", skill.name, skill.body)
        });
        sections.collect::<Vec<_>>().join("\n\n")
    }
}
