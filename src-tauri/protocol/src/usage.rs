//! Tokens, money and the limits on them.

use serde::{Deserialize, Serialize};
use std::ops::AddAssign;
use ts_rs::TS;

/// Token counts in one convention for every provider: `input` excludes both cache counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Usage {
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub output: u64,
}

impl Usage {
    pub fn prompt(&self) -> u64 {
        self.input + self.cache_read + self.cache_write
    }

    pub fn total(&self) -> u64 {
        self.prompt() + self.output
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input += other.input;
        self.cache_read += other.cache_read;
        self.cache_write += other.cache_write;
        self.output += other.output;
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, TS)]
pub struct Spend {
    pub usage: Usage,
    /// The cost of the requests whose price is known.
    pub usd: f64,
    /// Some request had no known price, so `usd` is only a lower bound and must not be shown as the cost.
    pub unpriced: bool,
}

impl Spend {
    pub fn of(usage: Usage, usd: Option<f64>) -> Self {
        Self { usage, usd: usd.unwrap_or(0.0), unpriced: usd.is_none() }
    }

    /// The window's `formatUsd` must agree. Both are tested against `ui/src/testing/costs.ts`.
    pub fn cost(&self) -> String {
        match self.usd {
            _ if self.unpriced => "cost unknown".into(),
            usd if usd > 0.0 && usd < 0.01 => "<$0.01".into(),
            usd => format!("${:.2}", (usd * 100.0).round() / 100.0),
        }
    }
}

impl AddAssign for Spend {
    fn add_assign(&mut self, other: Self) {
        self.usage += other.usage;
        self.usd += other.usd;
        self.unpriced |= other.unpriced;
    }
}

/// Limits on a run together with all its descendants. On the lead, they limit the session.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(default)]
pub struct Budget {
    pub usd: Option<f64>,
    pub tokens: Option<u64>,
    /// Time during which any of those runs was working.
    pub seconds: Option<u64>,
}

impl Budget {
    /// Each limit that this one leaves open is that of `other`.
    pub fn or(self, other: Self) -> Self {
        Self {
            usd: self.usd.or(other.usd),
            tokens: self.tokens.or(other.tokens),
            seconds: self.seconds.or(other.seconds),
        }
    }
}
