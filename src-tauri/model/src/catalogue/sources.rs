//! Trims the public tables to the models that Banyan's presets serve, and to the figures that it uses.

use super::{Entry, MINUTES_PER_DAY, OffPeak, maker};
use crate::{
    list_of,
    presets::{ANTHROPIC, AZURE, BEDROCK, FOUNDRY, GLM, OPENAI, VERTEX},
    text_of,
};
use banyan_protocol::setup::Price;
use serde_json::Value;
use std::collections::BTreeSet;

/// LiteLLM's table says more, and pydantic's genai-prices adds the models that it lacks.
pub(super) const URLS: [&str; 2] = [
    "https://raw.githubusercontent.com/BerriAI/litellm/main/model_prices_and_context_window.json",
    "https://genai-prices.pydantic.dev/v1/prices",
];

/// Entries by `provider/id`, from a table of either kind.
pub(super) fn trim(table: &Value) -> Vec<(String, Entry)> {
    match table.get("providers").unwrap_or(table) {
        Value::Array(providers) => providers.iter().flat_map(of_genai_prices).collect(),
        Value::Object(models) => models.iter().filter_map(|(name, model)| of_litellm(name, model)).collect(),
        _ => Vec::new(),
    }
}

/// `None` for a model that the preset for the table's `host` does not serve.
fn name(host: &str, id: &str) -> Option<String> {
    let is_claude = maker(id) == Some(ANTHROPIC);
    let provider = match host {
        "bedrock_converse" | "aws" if is_claude && !id.starts_with("anthropic.") => BEDROCK,
        "vertex_ai-anthropic_models" | "google" if is_claude && !id.contains('@') => VERTEX,
        "azure_ai" if is_claude => FOUNDRY,
        "azure" if maker(id) == Some(OPENAI) => AZURE,
        _ => {
            let aliases = [
                ("dashscope", "qwen"),
                ("moonshot", "kimi"),
                ("moonshotai", "kimi"),
                ("zai", GLM),
                ("google", "gemini"),
            ];
            let host = aliases.iter().find(|(alias, _)| *alias == host).map_or(host, |(_, preset)| preset);
            maker(id).filter(|maker| *maker == host)?
        }
    };
    let is_for_agents =
        ["audio", "realtime", "image", "live", "tts", "embedding"].iter().all(|word| !id.contains(word));
    let is_plain = id.chars().all(|character| character.is_ascii_alphanumeric() || "-._:".contains(character));
    (is_for_agents && is_plain).then(|| format!("{provider}/{id}"))
}

fn of_litellm(key: &str, model: &Value) -> Option<(String, Entry)> {
    let name = name(text_of(&model["litellm_provider"]), key.split_once('/').map_or(key, |(_, id)| id))?;
    if model["supports_function_calling"] != true || !matches!(text_of(&model["mode"]), "chat" | "responses") {
        return None;
    }
    let thresholds = model.as_object()?.keys().filter_map(|field| {
        let thousands = field.strip_prefix("input_cost_per_token_above_")?.strip_suffix("k_tokens")?;
        Some((thousands.parse::<u32>().ok()?, format!("_above_{thousands}k_tokens")))
    });
    let mut prices: Vec<_> = (thresholds.chain([(0, String::new())]))
        .filter_map(|(thousands, suffix)| Some((u64::from(thousands) * 1000, litellm_price(model, &suffix)?)))
        .collect();
    if let Some(tiers) = model["tiered_pricing"].as_array() {
        let tier = |tier: &Value| Some((tier["range"][0].as_f64()? as u64, litellm_price(tier, "")?));
        prices = tiers.iter().filter_map(tier).collect();
    }
    prices.sort_by_key(|(above, _)| *above);
    let off_peak = &model["off_peak_pricing"];
    let times = list_of(&off_peak["windows"]).iter().flat_map(times_of_week).collect();
    let entry = Entry {
        context: model["max_input_tokens"].as_u64().filter(|tokens| *tokens > 0)?,
        prices,
        off_peak: litellm_price(off_peak, "").map(|price| OffPeak { price, times }),
        retires: model["deprecation_date"].as_str().filter(|day| day.len() == "2000-01-01".len()).map(String::from),
    };
    Some((name, entry))
}

fn litellm_price(rates: &Value, suffix: &str) -> Option<Price> {
    let rate = |name: &str| dollars(rates[format!("{name}{suffix}")].as_f64()? * 1e6);
    Some(Price {
        input: rate("input_cost_per_token")?,
        output: rate("output_cost_per_token")?,
        cache_read: rate("cache_read_input_token_cost"),
        // A zero here means that writing costs nothing more than input.
        cache_write: rate("cache_creation_input_token_cost").filter(|rate| *rate > 0.0),
    })
}

/// A window such as `{"hours_utc": ["10:00-00:00"], "weekdays": [1, 2]}`, where Monday is 1.
fn times_of_week(window: &Value) -> Vec<(u32, u32)> {
    let minutes = |time: &str| {
        let (hours, minutes) = time.split_once(':')?;
        Some(u32::from(hours.parse::<u8>().ok()?) * 60 + u32::from(minutes.parse::<u8>().ok()?))
    };
    let spans = window["hours_utc"].as_array().map_or(std::slice::from_ref(&window["hours_utc"]), Vec::as_slice);
    let spans = spans.iter().filter_map(|span| {
        let (from, to) = text_of(span).split_once('-')?;
        let (from, to) = (minutes(from)?, minutes(to)?);
        Some((from, if to <= from { to + MINUTES_PER_DAY } else { to }))
    });
    let is_named = |day: &u32| window["weekdays"].as_array().is_none_or(|days| days.contains(&(day + 1).into()));
    let days = (0..7).filter(is_named).map(|day| day * MINUTES_PER_DAY);
    days.flat_map(|day| spans.clone().map(move |(from, to)| (day + from, day + to))).collect()
}

fn of_genai_prices(provider: &Value) -> Vec<(String, Entry)> {
    let mut entries = Vec::new();
    for model in list_of(&provider["models"]) {
        let id = text_of(&model["id"]).to_lowercase();
        // One row stands for all of Bedrock's geographies.
        let ids = match id.strip_prefix("regional.") {
            Some(rest) => vec![format!("us.{rest}"), format!("eu.{rest}")],
            None => vec![id],
        };
        let named = ids.iter().filter_map(|id| Some((name(text_of(&provider["id"]), id)?, genai_entry(model)?)));
        entries.extend(named);
    }
    entries
}

fn genai_entry(model: &Value) -> Option<Entry> {
    // A list holds the prices since certain days, and those of certain hours.
    let is_in_force = |price: &&Value| match &price["constraint"] {
        Value::Null => true,
        constraint => constraint["start_date"].as_str().is_some_and(|day| *day <= *super::today()),
    };
    let rates = &list_of(&model["prices"]).iter().rfind(is_in_force).unwrap_or(model)["prices"];
    let tiers = list_of(&rates["input_mtok"]["tiers"]).iter().filter_map(|tier| tier["start"].as_u64());
    let price = |above: u64| {
        let rate = |name: &str| {
            let tier = list_of(&rates[name]["tiers"]).iter().rfind(|tier| tier["start"].as_u64() <= Some(above));
            dollars(tier.map_or(rates[name].get("base").unwrap_or(&rates[name]), |tier| &tier["price"]).as_f64()?)
        };
        let (cache_read, cache_write) = (rate("cache_read_mtok"), rate("cache_write_mtok"));
        Some((above, Price { input: rate("input_mtok")?, output: rate("output_mtok")?, cache_read, cache_write }))
    };
    let prices = tiers.chain([0]).collect::<BTreeSet<_>>().into_iter().map(price).collect::<Option<_>>()?;
    Some(Entry { context: model["context_window"].as_u64().filter(|tokens| *tokens > 0)?, prices, ..Entry::default() })
}

/// Without the noise of binary fractions.
fn dollars(rate: f64) -> Option<f64> {
    Some((rate * 1e6).round() / 1e6).filter(|rate| rate.is_finite() && *rate >= 0.0)
}
