//! Built-in prices and context sizes. The figures come from pydantic's genai-prices 0.4.2 (MIT).

use banyan_protocol::{Usage, setup::Price};

pub(crate) struct Listed {
    /// Ids without their date, separated by spaces.
    ids: &'static str,
    pub context_window: u64,
    /// Input, cache read, cache write and output.
    rates: [f64; 4],
    surcharge: Surcharge,
}

enum Surcharge {
    None,
    /// Above this many prompt tokens, input and output prices are multiplied by these factors.
    Long(u64, f64, f64),
    /// Everything doubles from 01:00 to 04:00 and from 06:00 to 10:00 UTC.
    Peak,
}

const FLAT: Surcharge = Surcharge::None;
const LONG_GPT: Surcharge = Surcharge::Long(272_000, 2.0, 1.5);

const fn row(ids: &'static str, context_window: u64, rates: [f64; 4], surcharge: Surcharge) -> Listed {
    Listed { ids, context_window, rates, surcharge }
}

static TABLE: &[Listed] = &[
    row("claude-fable-5-2 claude-mythos-5-2", 1_000_000, [8.0, 0.2, 10.0, 40.0], FLAT),
    row("claude-fable-5-1", 1_000_000, [10.0, 0.25, 12.5, 50.0], FLAT),
    row("claude-fable-5", 1_000_000, [10.0, 1.0, 12.5, 50.0], FLAT),
    row("claude-opus-5-6 claude-opus-5-5", 1_000_000, [4.0, 0.2, 5.0, 20.0], FLAT),
    row("claude-opus-5 claude-opus-4-8 claude-opus-4-7 claude-opus-4-6", 1_000_000, [5.0, 0.5, 6.25, 25.0], FLAT),
    row("claude-opus-4-5", 200_000, [5.0, 0.5, 6.25, 25.0], FLAT),
    row("claude-opus-4-1 claude-opus-4-0 claude-opus-4", 200_000, [15.0, 1.5, 18.75, 75.0], FLAT),
    row("claude-sonnet-5-6 claude-sonnet-5-5", 1_000_000, [2.0, 0.1, 2.5, 10.0], FLAT),
    row("claude-sonnet-5", 1_000_000, [2.0, 0.2, 2.5, 10.0], FLAT),
    row("claude-sonnet-4-6", 1_000_000, [3.0, 0.3, 3.75, 15.0], FLAT),
    row("claude-sonnet-4-5", 200_000, [3.0, 0.3, 3.75, 15.0], Surcharge::Long(200_000, 2.0, 1.5)),
    row("claude-sonnet-4-0 claude-sonnet-4 claude-3-7-sonnet", 200_000, [3.0, 0.3, 3.75, 15.0], FLAT),
    row("claude-haiku-5-5", 1_000_000, [0.1, 0.01, 0.125, 0.5], Surcharge::Long(100_000, 5.0, 5.0)),
    row("claude-haiku-4-5", 200_000, [1.0, 0.1, 1.25, 5.0], FLAT),
    row("claude-3-5-haiku", 200_000, [0.8, 0.08, 1.0, 4.0], FLAT),
    row("gpt-6.3-astra gpt-6.2-astra", 1_050_000, [8.0, 0.4, 10.0, 40.0], LONG_GPT),
    row("gpt-6-astra", 1_050_000, [10.0, 1.0, 12.5, 50.0], LONG_GPT),
    row("gpt-6.2-sol gpt-6.1-sol", 1_050_000, [2.0, 0.1, 2.5, 10.0], LONG_GPT),
    row("gpt-6-sol", 1_050_000, [2.0, 0.2, 2.5, 10.0], LONG_GPT),
    row("gpt-6.1-terra", 1_050_000, [1.0, 0.05, 1.25, 5.0], LONG_GPT),
    row("gpt-6-luna", 1_050_000, [0.1, 0.01, 0.125, 0.5], LONG_GPT),
    row("gpt-5.6-sol", 1_050_000, [5.0, 0.5, 6.25, 30.0], LONG_GPT),
    row("gpt-5.6-terra", 1_050_000, [2.0, 0.2, 2.5, 12.0], LONG_GPT),
    row("gpt-5.6-luna", 1_050_000, [0.2, 0.02, 0.25, 1.2], LONG_GPT),
    row("gpt-5.5", 1_000_000, [5.0, 0.5, 5.0, 30.0], LONG_GPT),
    row("gpt-5.4", 1_050_000, [2.5, 0.25, 2.5, 15.0], LONG_GPT),
    row("gpt-5.4-mini", 400_000, [0.75, 0.075, 0.75, 4.5], FLAT),
    row("gpt-5.4-nano", 400_000, [0.2, 0.02, 0.2, 1.25], FLAT),
    row("gpt-5.3-codex gpt-5.2", 400_000, [1.75, 0.175, 1.75, 14.0], FLAT),
    row("gpt-5.1 gpt-5", 400_000, [1.25, 0.125, 1.25, 10.0], FLAT),
    row("gpt-5-mini", 400_000, [0.25, 0.025, 0.25, 2.0], FLAT),
    row("gpt-5-nano", 400_000, [0.05, 0.005, 0.05, 0.4], FLAT),
    row("gpt-4.1", 1_000_000, [2.0, 0.5, 2.0, 8.0], FLAT),
    row("gpt-4.1-mini", 1_000_000, [0.4, 0.1, 0.4, 1.6], FLAT),
    row("gpt-4o", 128_000, [2.5, 1.25, 2.5, 10.0], FLAT),
    row("gpt-4o-mini", 128_000, [0.15, 0.075, 0.15, 0.6], FLAT),
    row("o3", 200_000, [2.0, 0.5, 2.0, 8.0], FLAT),
    row("o4-mini", 200_000, [1.1, 0.275, 1.1, 4.4], FLAT),
    row("deepseek-flash deepseek-v4-flash", 1_000_000, [0.15, 0.003, 0.15, 0.6], Surcharge::Peak),
    row("deepseek-v4-pro", 1_000_000, [0.66, 0.022, 0.66, 1.98], Surcharge::Peak),
    row("kimi-k3.2-flash", 1_048_576, [0.3, 0.006, 0.3, 1.2], FLAT),
    row("kimi-k3.1-pro", 1_048_576, [2.0, 0.2, 2.0, 10.0], FLAT),
    row("kimi-k3", 1_048_576, [3.0, 0.3, 3.0, 15.0], FLAT),
    row("kimi-k2.7-code", 262_144, [0.95, 0.19, 0.95, 4.0], FLAT),
    row("glm-5.4 glm-5.3 glm-5.2", 1_000_000, [1.4, 0.26, 1.4, 4.4], FLAT),
    row("glm-5.3-flash", 1_000_000, [0.15, 0.03, 0.15, 0.5], FLAT),
];

impl Listed {
    /// Matches an id exactly, or with a date or `-latest` after it.
    pub fn find(id: &str) -> Option<&'static Self> {
        let is_snapshot = |rest: &str| {
            matches!(rest, "" | "-latest")
                || (rest.starts_with("-20") && rest.len() >= 9 && rest.bytes().all(|b| b == b'-' || b.is_ascii_digit()))
        };
        TABLE.iter().find(|row| row.ids.split(' ').any(|known| id.strip_prefix(known).is_some_and(is_snapshot)))
    }

    pub fn price(&self, prompt_tokens: u64, utc_hour: u64) -> Price {
        let (prompt, answer) = match self.surcharge {
            Surcharge::Long(above, prompt, answer) if prompt_tokens > above => (prompt, answer),
            Surcharge::Peak if matches!(utc_hour, 1..4 | 6..10) => (2.0, 2.0),
            _ => (1.0, 1.0),
        };
        let [input, read, write, output] = self.rates;
        Price {
            input: input * prompt,
            output: output * answer,
            cache_read: Some(read * prompt),
            cache_write: Some(write * prompt),
        }
    }
}

/// The preset of the company that makes a model.
pub(crate) fn maker(id: &str) -> Option<&'static str> {
    const MAKERS: [(&str, &str); 8] = [
        ("claude-", "anthropic"),
        ("gpt-", "openai"),
        ("o3", "openai"),
        ("o4", "openai"),
        ("deepseek-", "deepseek"),
        ("qwen", "qwen"),
        ("kimi-", "kimi"),
        ("glm-", "glm"),
    ];
    MAKERS.iter().find(|(prefix, _)| id.starts_with(prefix)).map(|(_, maker)| *maker)
}

pub(crate) fn cost(price: Price, usage: Usage) -> f64 {
    (usage.input as f64 * price.input
        + usage.cache_read as f64 * price.cache_read.unwrap_or(price.input)
        + usage.cache_write as f64 * price.cache_write.unwrap_or(price.input)
        + usage.output as f64 * price.output)
        / 1e6
}
