//! The providers that Banyan knows by name.

use banyan_protocol::setup::{ProviderKind, Wire};

pub(crate) const ANTHROPIC: &str = "anthropic";
pub(crate) const OLLAMA: &str = "ollama";
pub(crate) const OPENROUTER: &str = "openrouter";
/// Anthropic's second key variable, sent as a bearer token.
pub(crate) const AUTH_TOKEN: &str = "ANTHROPIC_AUTH_TOKEN";
pub(crate) const CUSTOM_HEADERS: &str = "ANTHROPIC_CUSTOM_HEADERS";
pub(crate) const TIERS: [&str; 4] = ["haiku", "sonnet", "opus", "fable"];

pub(crate) struct Preset {
    pub id: &'static str,
    pub label: &'static str,
    pub kind: ProviderKind,
    pub wire: Wire,
    pub url: &'static str,
    pub url_variable: Option<&'static str>,
    /// The first that is set wins.
    pub key_variables: &'static [&'static str],
    /// Model ids in the order of [`TIERS`]. Tiers past the end have no mapping.
    pub tiers: &'static [&'static str],
}

impl Preset {
    pub fn named(id: &str) -> Option<&'static Self> {
        PRESETS.iter().find(|preset| preset.id == id)
    }

    pub fn model_for(&self, tier: &str) -> Option<&'static str> {
        self.tiers.get(TIERS.iter().position(|known| *known == tier)?).copied()
    }

    const fn hosted(
        id: &'static str,
        label: &'static str,
        url: &'static str,
        key_variables: &'static [&'static str],
        tiers: &'static [&'static str],
    ) -> Self {
        Self { id, label, kind: ProviderKind::Hosted, wire: Wire::Chat, url, url_variable: None, key_variables, tiers }
    }

    const fn local(id: &'static str, label: &'static str, url: &'static str, variable: &'static str) -> Self {
        Self { kind: ProviderKind::Local, url_variable: Some(variable), ..Self::hosted(id, label, url, &[], &[]) }
    }
}

const OPENAI: Preset = Preset {
    wire: Wire::Responses,
    url_variable: Some("OPENAI_BASE_URL"),
    ..Preset::hosted(
        "openai",
        "OpenAI",
        "https://api.openai.com/v1",
        &["OPENAI_API_KEY"],
        &["gpt-6-luna", "gpt-6.2-sol", "gpt-6.3-astra"],
    )
};

/// When nothing names a provider, the first connected one is used.
pub(crate) static PRESETS: [Preset; 11] = [
    Preset {
        wire: Wire::Anthropic,
        url_variable: Some("ANTHROPIC_BASE_URL"),
        ..Preset::hosted(
            ANTHROPIC,
            "Anthropic",
            "https://api.anthropic.com",
            &[AUTH_TOKEN, "ANTHROPIC_API_KEY"],
            &["claude-haiku-5-5", "claude-sonnet-5-6", "claude-opus-5-6", "claude-fable-5-2"],
        )
    },
    OPENAI,
    Preset { id: "openai-chat", label: "OpenAI Chat Completions", wire: Wire::Chat, ..OPENAI },
    Preset::hosted(
        "deepseek",
        "DeepSeek",
        "https://api.deepseek.com",
        &["DEEPSEEK_API_KEY"],
        &["deepseek-flash", "deepseek-flash", "deepseek-v4-pro"],
    ),
    Preset::hosted(
        "qwen",
        "Qwen",
        "https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
        &["DASHSCOPE_API_KEY"],
        &["qwen-flash", "qwen-plus", "qwen3-max"],
    ),
    Preset::hosted(
        "kimi",
        "Kimi",
        "https://api.moonshot.ai/v1",
        &["MOONSHOT_API_KEY"],
        &["kimi-k3.2-flash", "kimi-k3.1-pro", "kimi-k3.1-pro"],
    ),
    Preset::hosted(
        "glm",
        "GLM",
        "https://api.z.ai/api/paas/v4",
        &["ZAI_API_KEY"],
        &["glm-5.3-flash", "glm-5.4", "glm-5.4"],
    ),
    Preset::hosted(OPENROUTER, "OpenRouter", "https://openrouter.ai/api/v1", &["OPENROUTER_API_KEY"], &[]),
    Preset::local(OLLAMA, "Ollama", "http://127.0.0.1:11434/v1", "OLLAMA_HOST"),
    Preset::local("lmstudio", "LM Studio", "http://127.0.0.1:1234/v1", "LMSTUDIO_HOST"),
    Preset::local("llamacpp", "llama.cpp", "http://127.0.0.1:8080/v1", "LLAMACPP_HOST"),
];
