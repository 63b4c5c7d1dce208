use super::*;
use banyan_protocol::FailureCode;
use serde_json::json;

const ANTHROPIC_KEY: (&str, &str) = ("ANTHROPIC_API_KEY", "k");
const OPENAI_KEY: (&str, &str) = ("OPENAI_API_KEY", "k");

fn resolve(settings: Value, pairs: &[(&str, &str)], name: &str, inherit: Option<&str>) -> String {
    let resolved = providers(settings).resolve(name, inherit, &variables(pairs));
    resolved.map_or_else(|error| error.to_string(), |model| model.name().into())
}

#[test]
fn nothing_resolves_until_a_provider_is_connected() {
    let (providers, none) =
        (providers(json!({ "default_model": "inherit" })), variables(&[("ANTHROPIC_API_KEY", " ")]));
    assert_eq!(providers.default_model(&none, Some("opus")), None);
    assert_eq!(providers.resolve("sonnet", None, &none).unwrap_err().code, FailureCode::NoModel);
    assert!(resolve(json!({}), &[ANTHROPIC_KEY], GPT, None).contains("Set OPENAI_API_KEY"));
}

#[test]
fn tiers_follow_the_session_unless_the_user_maps_them() {
    let keys = [ANTHROPIC_KEY, OPENAI_KEY];
    assert_eq!(resolve(json!({}), &keys, "haiku", Some(CLAUDE)), "anthropic/claude-haiku-5-5");
    assert_eq!(resolve(json!({}), &keys, "Haiku", Some(GPT)), "openai/gpt-6-luna");
    assert_eq!(resolve(json!({}), &keys, "fable", Some(GPT)), GPT);
    assert_eq!(resolve(json!({}), &keys, "haiku", Some("ollama/qwen3:8b")), "ollama/qwen3:8b");
    assert_eq!(resolve(json!({ "tiers": { "haiku": "ollama/small" } }), &keys, "haiku", Some(CLAUDE)), "ollama/small");
    let named = [ANTHROPIC_KEY, ("ANTHROPIC_DEFAULT_HAIKU_MODEL", "glm-5.3-flash")];
    assert_eq!(resolve(json!({}), &named, "haiku", Some(CLAUDE)), "anthropic/glm-5.3-flash");
}

#[test]
fn a_server_that_imitates_a_maker_is_not_asked_for_the_makers_models() {
    let urls = [("ANTHROPIC_BASE_URL", "http://gateway.invalid"), ("OPENAI_BASE_URL", "http://gateway.invalid/v1")];
    assert_eq!(resolve(json!({}), &urls, "haiku", Some("anthropic/qwen3")), "anthropic/qwen3");
    assert_eq!(resolve(json!({}), &urls, "haiku", Some("openai/gpt-oss:20b")), "openai/gpt-oss:20b");
    assert_eq!(resolve(json!({}), &urls, "haiku", Some(CLAUDE)), "anthropic/claude-haiku-5-5");
}

#[test]
fn a_bare_id_goes_to_the_provider_that_has_it() {
    let keys = [ANTHROPIC_KEY, OPENAI_KEY];
    assert_eq!(resolve(json!({}), &keys, "gpt-6-luna", Some(CLAUDE)), "openai/gpt-6-luna");
    assert_eq!(resolve(json!({}), &keys, "ollama/Qwen/Qwen3", Some(CLAUDE)), "ollama/Qwen/Qwen3");
    let own = json!({ "providers": { "lab": { "url": "http://lab.invalid/v1", "models": ["big"] } } });
    assert_eq!(resolve(own, &keys, "big", Some(CLAUDE)), "lab/big");
    assert_eq!(resolve(json!({}), &[OPENAI_KEY], "claude-opus-4-1", Some(GPT)), "openai/gpt-6.3-astra");
}

#[test]
fn the_default_model_ranks_the_variable_then_banyans_setting_then_claude_codes() {
    let default =
        |settings, pairs: &[_]| providers(settings).default_model(&variables(pairs), Some("opus[1m]")).unwrap();
    let chosen = json!({ "default_model": "ollama/x" });
    assert_eq!(default(chosen.clone(), &[ANTHROPIC_KEY, ("ANTHROPIC_MODEL", "m")]), "anthropic/m");
    assert_eq!(default(chosen, &[ANTHROPIC_KEY]), "ollama/x");
    assert_eq!(default(json!({}), &[ANTHROPIC_KEY]), "anthropic/claude-opus-5-6[1m]");
    assert_eq!(default(json!({}), &[OPENAI_KEY, ("ANTHROPIC_MODEL", "m")]), GPT);
}

#[test]
fn a_stored_key_is_not_used_where_a_variable_moves_the_provider() {
    let providers = providers(json!({ "providers": { "anthropic": { "keychain": true } } }));
    let key = |pairs: &[_]| json!(providers.list(&variables(pairs))[0].key)["type"].clone();
    assert_eq!(key(&[ANTHROPIC_KEY]), "keychain");
    assert_eq!(key(&[("ANTHROPIC_BASE_URL", "http://elsewhere.invalid")]), "none");
}

#[test]
fn ollama_host_is_read_in_all_its_forms() {
    for (host, url) in [
        ("0.0.0.0", "http://127.0.0.1:11434/v1"),
        (":9", "http://127.0.0.1:9/v1"),
        ("box.invalid:9", "http://box.invalid:9/v1"),
        ("https://me:secret@box.invalid/v1/", "https://box.invalid/v1"),
    ] {
        let listed = providers(json!({})).list(&variables(&[("OLLAMA_HOST", host)]));
        assert_eq!(listed.iter().find(|provider| provider.id == "ollama").unwrap().url, url);
    }
}

#[test]
fn every_key_variable_is_secret() {
    let secrets = providers(json!({ "providers": { "my-lab": { "url": "http://lab.invalid" } } })).secret_variables();
    for name in [
        "ANTHROPIC_AUTH_TOKEN",
        "ANTHROPIC_CUSTOM_HEADERS",
        "ZAI_API_KEY",
        "GEMINI_API_KEY",
        "AWS_BEARER_TOKEN_BEDROCK",
        "AZURE_OPENAI_API_KEY",
        "BANYAN_MY_LAB_API_KEY",
    ] {
        assert!(secrets.iter().any(|secret| secret == name), "{name}");
    }
}

#[test]
fn entered_figures_reach_a_model_that_is_already_in_use() {
    let providers = providers(json!({}));
    let model = providers.resolve("ollama/x", None, &Variables::new()).unwrap();
    assert_eq!((model.is_priced(), model.context_window()), (false, None));
    let facts = json!({ "context_window": 9, "price": { "input": 0, "output": 0 } });
    providers.configure(&settings(json!({ "facts": { "ollama/x": facts } })));
    assert_eq!((model.is_priced(), model.context_window()), (true, Some(9)));
}

#[test]
fn the_long_context_suffix_widens_the_window_and_is_not_sent() {
    let name = "anthropic/claude-sonnet-4-5[1m]";
    assert_eq!((model(name).name(), model(name).context_window()), (name, Some(1_000_000)));
    assert_eq!(body(&conversation(name))["model"], "claude-sonnet-4-5");
}

#[test]
fn a_name_on_a_provider_that_is_gone_goes_to_no_other() {
    let mapped = json!({ "tiers": { "haiku": "lab/small" } });
    for (settings, name, session) in [
        (json!({}), "lab/big", None),
        (json!({}), "inherit", Some("lab/big")),
        (json!({}), "sonnet", Some("lab/big")),
        (json!({}), "claude-opus-5-6", Some("lab/big")),
        (mapped, "haiku", Some(CLAUDE)),
    ] {
        assert!(resolve(settings, &[ANTHROPIC_KEY], name, session).starts_with("lab is not connected"), "{name}");
    }
}
