//! Prices and context sizes: a snapshot that ships with Banyan, or a later one that the user has fetched.
//!
//! It holds only figures. URLs and key variables are in the presets, so no refresh can change where a key goes.

mod refresh;
mod sources;

use banyan_protocol::{Usage, setup::Price};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, path::Path, sync::OnceLock};

const SHIPPED: &str = include_str!("../../data/catalogue.json");
const FILE: &str = "catalogue.json";
const MINUTES_PER_DAY: u32 = 24 * 60;
/// A price that rises sooner than this is no reason to compact: agents need the room.
const MIN_CONTEXT_AT_BASE_PRICE: u64 = 100_000;

#[derive(Clone, Deserialize)]
pub(crate) struct Catalogue {
    /// The day on which it was made.
    pub date: String,
    /// By `provider/id`.
    models: BTreeMap<String, LazyEntry>,
}

/// A process uses few of the shipped entries, so each is parsed when it is first needed.
#[derive(Clone, Deserialize)]
#[serde(from = "Entry")]
struct LazyEntry {
    #[serde(skip)]
    json: &'static str,
    parsed: OnceLock<Box<Entry>>,
}

impl From<Entry> for LazyEntry {
    fn from(entry: Entry) -> Self {
        Self { json: "", parsed: Box::new(entry).into() }
    }
}

impl LazyEntry {
    fn get(&self) -> &Entry {
        self.parsed.get_or_init(|| serde_json::from_str(self.json).unwrap_or_default())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Entry {
    /// The most tokens that a prompt may have.
    pub context: u64,
    /// Each applies to a request whose prompt has more tokens than its number, in rising order from 0.
    prices: Vec<(u64, Price)>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    off_peak: Option<OffPeak>,
    /// The day on which its provider stops serving it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retires: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct OffPeak {
    price: Price,
    /// From and to, in minutes since Monday began in UTC.
    times: Vec<(u32, u32)>,
}

impl Catalogue {
    /// A fetched one that cannot be read counts as none, and the next refresh replaces it.
    pub fn load(home: &Path) -> Self {
        let shipped = Self::shipped();
        let fetched = banyan_workspace::json::read_existing::<Self>(&home.join(FILE)).ok();
        fetched.filter(|fetched| fetched.date >= shipped.date).unwrap_or(shipped)
    }

    /// The snapshot has its date on the first line, and then a line for each model, as [`Self::text`] writes them.
    fn shipped() -> Self {
        let entry = |line: &'static str| {
            let (name, json) = line.strip_prefix('"')?.trim_end_matches(',').split_once("\":")?;
            Some((name.into(), LazyEntry { json, parsed: OnceLock::new() }))
        };
        let date = SHIPPED.split('"').nth(3).unwrap_or_default().into();
        Self { date, models: SHIPPED.lines().filter_map(entry).collect() }
    }

    /// Matches an id exactly, or without the date or `-latest` after it.
    pub fn find(&self, provider: &str, id: &str) -> Option<&Entry> {
        let is_date = |rest: &str| rest.len() >= 9 && rest.bytes().all(|byte| byte == b'-' || byte.is_ascii_digit());
        let undated = id.match_indices("-20").find(|(at, _)| is_date(&id[*at..])).map(|(at, _)| &id[..at]);
        let mut ids = [Some(id), undated, id.strip_suffix("-latest")].into_iter().flatten();
        ids.find_map(|id| self.models.get(&format!("{provider}/{id}"))).map(LazyEntry::get)
    }

    /// The provider's models that are not retired.
    pub fn ids<'a>(&'a self, provider: &'a str) -> impl Iterator<Item = &'a str> {
        let today = today();
        self.models.iter().filter_map(move |(name, entry)| {
            let id = name.strip_prefix(provider)?.strip_prefix('/')?;
            entry.get().retires.as_ref().is_none_or(|day| *day > today).then_some(id)
        })
    }
}

impl Entry {
    /// Without a time, the regular price.
    pub fn price(&self, prompt_tokens: u64, at: Option<Timestamp>) -> Option<Price> {
        // The epoch began on a Thursday.
        let minute = at.map(|at| ((at.as_second() / 60) as u32 + 3 * MINUTES_PER_DAY) % (7 * MINUTES_PER_DAY));
        let applies = |off_peak: &&OffPeak| {
            minute.is_some_and(|minute| off_peak.times.iter().any(|(from, to)| (from..to).contains(&&minute)))
        };
        let regular = self.prices.iter().rfind(|(above, _)| *above == 0 || prompt_tokens > *above);
        self.off_peak.as_ref().filter(applies).map(|off_peak| off_peak.price).or(regular.map(|(_, price)| *price))
    }

    /// How long a prompt may grow before every request costs more.
    pub fn context_at_base_price(&self) -> u64 {
        let rises = self.prices.iter().map(|(above, _)| *above).filter(|above| *above >= MIN_CONTEXT_AT_BASE_PRICE);
        rises.fold(self.context, u64::min)
    }
}

/// A Claude model's id at Anthropic, from its id on Bedrock or Vertex, and a Gemini model's without its prefix.
pub(crate) fn makers_id(id: &str) -> &str {
    match id.split_once("anthropic.") {
        Some((_, id)) => id.split("-v").next().unwrap_or(id),
        None => id.split('@').next().unwrap_or(id).trim_start_matches("models/"),
    }
}

/// The preset of the company that makes a model.
pub(crate) fn maker(id: &str) -> Option<&'static str> {
    const MAKERS: [(&str, &str); 9] = [
        ("claude-", "anthropic"),
        ("gpt-", "openai"),
        ("o3", "openai"),
        ("o4", "openai"),
        ("gemini-", "gemini"),
        ("deepseek-", "deepseek"),
        ("qwen", "qwen"),
        ("kimi-", "kimi"),
        ("glm-", "glm"),
    ];
    MAKERS.iter().find(|(prefix, _)| makers_id(id).starts_with(prefix)).map(|(_, maker)| *maker)
}

pub(crate) fn cost(price: Price, usage: Usage) -> f64 {
    (usage.input as f64 * price.input
        + usage.cache_read as f64 * price.cache_read.unwrap_or(price.input)
        + usage.cache_write as f64 * price.cache_write.unwrap_or(price.input)
        + usage.output as f64 * price.output)
        / 1e6
}

fn today() -> String {
    Timestamp::now().strftime("%Y-%m-%d").to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_snapshot_reads_the_same_by_lines_as_whole() {
        assert_eq!(Catalogue::shipped().text(), serde_json::from_str::<Catalogue>(SHIPPED).unwrap().text());
    }
}
