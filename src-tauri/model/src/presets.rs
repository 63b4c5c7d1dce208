//! The providers that Banyan knows by name.

use banyan_protocol::setup::{ModelSettings, ProviderKind, Wire};

pub(crate) const ANTHROPIC: &str = "anthropic";
pub(crate) const AZURE: &str = "azure";
pub(crate) const BEDROCK: &str = "bedrock";
pub const CHATGPT: &str = "chatgpt";
pub(crate) const FOUNDRY: &str = "foundry";
pub(crate) const GLM: &str = "glm";
pub(crate) const OLLAMA: &str = "ollama";
pub(crate) const OPENAI: &str = "openai";
pub(crate) const OPENROUTER: &str = "openrouter";
pub(crate) const VERTEX: &str = "vertex";
/// Anthropic's second key variable, sent as a bearer token.
pub(crate) const AUTH_TOKEN: &str = "ANTHROPIC_AUTH_TOKEN";
pub(crate) const CUSTOM_HEADERS: &str = "ANTHROPIC_CUSTOM_HEADERS";
pub(crate) const TIERS: [&str; 4] = ["haiku", "sonnet", "opus", "fable"];

#[derive(PartialEq)]
pub(crate) struct Preset {
    pub id: &'static str,
    pub label: &'static str,
    pub kind: ProviderKind,
    pub wire: Wire,
    /// `{name}` stands for the field of that name.
    pub url: &'static str,
    pub url_variable: Option<&'static str>,
    /// The first that is set wins.
    pub key_variables: &'static [&'static str],
    pub fields: &'static [Field],
    /// Its name in Claude Code's `CLAUDE_CODE_USE_*` and `CLAUDE_CODE_SKIP_*_AUTH`.
    pub switch: Option<&'static str>,
    /// Model ids in the order of [`TIERS`]. Tiers past the end have no mapping.
    pub tiers: &'static [&'static str],
}

/// What a provider needs to know besides a key.
#[derive(PartialEq)]
pub(crate) struct Field {
    pub name: &'static str,
    /// The first that is set wins, and wins over the settings.
    pub variables: &'static [&'static str],
    pub default: &'static str,
}

impl Preset {
    pub fn of(id: &str, settings: &ModelSettings) -> Option<&'static Self> {
        // A cloud or a plan has one format, so a provider that states its own only shares the name.
        let states_format = settings.providers.get(id).is_some_and(|stored| stored.wire.is_some());
        let fits = |preset: &Self| !states_format || matches!(preset.kind, ProviderKind::Hosted | ProviderKind::Local);
        PRESETS.iter().find(|preset| preset.id == id && fits(preset))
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
        let (kind, wire) = (ProviderKind::Hosted, Wire::Chat);
        Self { id, label, kind, wire, url, url_variable: None, key_variables, fields: &[], switch: None, tiers }
    }

    const fn local(id: &'static str, label: &'static str, url: &'static str, variable: &'static str) -> Self {
        Self { kind: ProviderKind::Local, url_variable: Some(variable), ..Self::hosted(id, label, url, &[], &[]) }
    }

    const fn claude_cloud(id: &'static str, label: &'static str, url: &'static str, switch: &'static str) -> Self {
        let (kind, wire) = (ProviderKind::Cloud, Wire::Anthropic);
        Self { kind, wire, switch: Some(switch), ..Self::hosted(id, label, url, &[], CLAUDE_TIERS) }
    }
}

const CLAUDE_TIERS: &[&str] = &["claude-haiku-5-5", "claude-sonnet-5-6", "claude-opus-5-6", "claude-fable-5-2"];
const GPT_TIERS: &[&str] = &["gpt-6-luna", "gpt-6.2-sol", "gpt-6.3-astra"];

const OPENAI_API: Preset = Preset {
    wire: Wire::Responses,
    url_variable: Some("OPENAI_BASE_URL"),
    ..Preset::hosted(OPENAI, "OpenAI", "https://api.openai.com/v1", &["OPENAI_API_KEY"], GPT_TIERS)
};

/// When nothing names a provider, the first connected one is used.
pub(crate) static PRESETS: [Preset; 17] = [
    Preset {
        wire: Wire::Anthropic,
        url_variable: Some("ANTHROPIC_BASE_URL"),
        fields: &[Field { name: "workspace", variables: &["ANTHROPIC_WORKSPACE_ID"], default: "" }],
        ..Preset::hosted(
            ANTHROPIC,
            "Anthropic",
            "https://api.anthropic.com",
            &[AUTH_TOKEN, "ANTHROPIC_API_KEY"],
            CLAUDE_TIERS,
        )
    },
    OPENAI_API,
    Preset {
        id: "openai-chat",
        label: "OpenAI Chat",
        wire: Wire::Chat,
        // This format takes tools only without reasoning, which the later models cannot switch off.
        tiers: &["gpt-6-luna", "gpt-6.1-terra", "gpt-6-sol"],
        ..OPENAI_API
    },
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
        &["qwen3.8-flash", "qwen3.7-plus", "qwen3.8-max"],
    ),
    Preset::hosted(
        "kimi",
        "Kimi",
        "https://api.moonshot.ai/v1",
        &["MOONSHOT_API_KEY"],
        &["kimi-k3.2-flash", "kimi-k3.1-pro", "kimi-k3.1-pro"],
    ),
    Preset::hosted(
        GLM,
        "GLM",
        "https://api.z.ai/api/paas/v4",
        &["ZAI_API_KEY"],
        &["glm-5.3-flash", "glm-5.4", "glm-5.4"],
    ),
    Preset::hosted(OPENROUTER, "OpenRouter", "https://openrouter.ai/api/v1", &["OPENROUTER_API_KEY"], &[]),
    Preset::local(OLLAMA, "Ollama", "http://127.0.0.1:11434/v1", "OLLAMA_HOST"),
    Preset::local("lmstudio", "LM Studio", "http://127.0.0.1:1234/v1", "LMSTUDIO_HOST"),
    Preset::local("llamacpp", "llama.cpp", "http://127.0.0.1:8080/v1", "LLAMACPP_HOST"),
    Preset {
        kind: ProviderKind::Plan,
        wire: Wire::Responses,
        ..Preset::hosted(CHATGPT, "ChatGPT", OPENAI_API.url, &[], GPT_TIERS)
    },
    Preset::hosted(
        "gemini",
        "Gemini",
        "https://generativelanguage.googleapis.com/v1beta/openai",
        &["GEMINI_API_KEY"],
        &["gemini-3.5-flash-lite", "gemini-4-hydrogen", "gemini-4-carbon"],
    ),
    Preset {
        url_variable: Some("ANTHROPIC_BEDROCK_BASE_URL"),
        key_variables: &["AWS_BEARER_TOKEN_BEDROCK"],
        fields: &[
            Field { name: "region", variables: &["AWS_REGION", "AWS_DEFAULT_REGION"], default: "us-east-1" },
            Field { name: "profile", variables: &["AWS_PROFILE"], default: "" },
        ],
        ..Preset::claude_cloud(BEDROCK, "Amazon Bedrock", "https://bedrock-runtime.{region}.amazonaws.com", "BEDROCK")
    },
    Preset {
        url_variable: Some("ANTHROPIC_VERTEX_BASE_URL"),
        fields: &[
            Field {
                name: "project",
                variables: &["ANTHROPIC_VERTEX_PROJECT_ID", "GOOGLE_CLOUD_PROJECT", "GCLOUD_PROJECT"],
                default: "",
            },
            Field { name: "region", variables: &["CLOUD_ML_REGION"], default: "global" },
        ],
        ..Preset::claude_cloud(VERTEX, "Vertex AI", "https://{region}-aiplatform.googleapis.com/v1", "VERTEX")
    },
    Preset {
        url_variable: Some("ANTHROPIC_FOUNDRY_BASE_URL"),
        key_variables: &["ANTHROPIC_FOUNDRY_AUTH_TOKEN", "ANTHROPIC_FOUNDRY_API_KEY"],
        fields: &[Field { name: "resource", variables: &["ANTHROPIC_FOUNDRY_RESOURCE"], default: "" }],
        ..Preset::claude_cloud(
            FOUNDRY,
            "Microsoft Foundry",
            "https://{resource}.services.ai.azure.com/anthropic",
            "FOUNDRY",
        )
    },
    Preset {
        kind: ProviderKind::Cloud,
        wire: Wire::Responses,
        url_variable: Some("AZURE_OPENAI_ENDPOINT"),
        fields: &[Field { name: "resource", variables: &[], default: "" }],
        ..Preset::hosted(
            AZURE,
            "Azure OpenAI",
            "https://{resource}.openai.azure.com",
            &["AZURE_OPENAI_AD_TOKEN", "AZURE_OPENAI_API_KEY"],
            &[],
        )
    },
];
