//! What a model's id says about the options that it takes.

use banyan_protocol::Effort;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Family {
    /// With the major and minor version.
    Claude((u32, u32)),
    /// OpenAI's o-series counts as version 5.0: it takes the same options.
    Gpt((u32, u32)),
    /// Kimi from K3 and GLM from 5.3, which think at length and have only low, high and max.
    ThreeLevels,
    Other,
}

impl Family {
    pub fn of(id: &str) -> Self {
        let id = id.rsplit('/').next().unwrap_or(id);
        // Longer numbers are dates and sizes.
        let mut numbers = id.split(['-', '.', '@']).filter(|part| part.len() <= 2).filter_map(|part| part.parse().ok());
        match numbers.next().map(|major| (major, numbers.next().unwrap_or(0))) {
            Some(version) if id.contains("claude-") => Self::Claude(version),
            _ if matches!(id.as_bytes(), [b'o', b'1'..=b'9', ..]) => Self::Gpt((5, 0)),
            _ if id.starts_with("gpt-4") => Self::Gpt((4, 0)),
            Some((major, minor)) if id.starts_with(&format!("gpt-{major}")) => {
                Self::Gpt((major, if id.contains('.') { minor } else { 0 }))
            }
            Some(version) if id.to_lowercase().starts_with("glm-") && version >= (5, 3) => Self::ThreeLevels,
            _ if id.to_lowercase().starts_with("kimi-k3") => Self::ThreeLevels,
            _ => Self::Other,
        }
    }

    pub fn is_reasoning_gpt(self) -> bool {
        matches!(self, Self::Gpt(version) if version >= (5, 0))
    }

    /// The output limit to ask for.
    pub fn max_output(self) -> u32 {
        match self {
            Self::Claude(version) if version >= (4, 6) => 64_000,
            Self::Claude(version) if version < (3, 7) => 8192,
            Self::Gpt(_) if self.is_reasoning_gpt() => 64_000,
            Self::Gpt(_) => 16_384,
            Self::ThreeLevels => 64_000,
            _ => 32_000,
        }
    }

    /// The nearest level that the family has.
    pub fn effort(self, effort: Effort) -> Option<&'static str> {
        Some(match (effort, self) {
            (_, Self::Gpt(_)) if !self.is_reasoning_gpt() => return None,
            (Effort::Low, _) => "low",
            (Effort::Xhigh | Effort::Max, Self::ThreeLevels) => "max",
            (_, Self::ThreeLevels) => "high",
            (Effort::Medium, _) => "medium",
            (Effort::Max, Self::Gpt(version)) if version >= (5, 6) => "max",
            (Effort::Max, Self::Claude(version)) if version >= (4, 6) => "max",
            (Effort::Xhigh, Self::Claude(version)) if version >= (4, 7) => "xhigh",
            (Effort::Xhigh | Effort::Max, Self::Gpt(version)) if version >= (5, 2) => "xhigh",
            _ => "high",
        })
    }
}
