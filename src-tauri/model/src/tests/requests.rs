use super::{streams::*, *};
use crate::schema::{Dialect, portable};
use banyan_protocol::{Effort, ToolSpec};
use serde_json::json;

const MARKER: &str = r#","cache_control":{"type":"ephemeral"}"#;

pub fn image() -> Content {
    Content::Image { media_type: "image/png".into(), data: "AAAA".into() }
}

fn thoughtful_claude() -> Turn {
    let content = json!([
        [{ "type": "thinking", "thinking": "" }, { "type": "signature_delta", "signature": "signed" }],
        [{ "type": "thinking", "thinking": "never signed" }],
        [{ "type": "redacted_thinking", "data": "sealed" }],
        [{ "type": "text", "text": "\n" }],
        [{ "type": "tool_use", "id": "toolu_0001", "name": "Read", "input": { "n": 1 } }],
    ]);
    turn(CLAUDE, &blocks(content, "tool_use"))
}

/// The items that stand for `turn` in the next request to `name`.
fn replayed(name: &str, turn: &Turn) -> Value {
    let mut conversation = Conversation::new(model(name), "", &[], None, "");
    conversation.push(&Message::Assistant { turn: turn.clone() });
    let body = body(&conversation);
    body.get("messages").unwrap_or(&body["input"]).clone()
}

fn kinds(items: &Value) -> Vec<&str> {
    items.as_array().unwrap().iter().map(|item| item["type"].as_str().unwrap()).collect()
}

#[test]
fn signed_thinking_returns_unchanged_to_its_own_model_and_to_no_other() {
    let turn = thoughtful_claude();
    let call = json!({ "type": "tool_use", "id": "toolu_0001", "name": "Read", "input": { "n": 1 } });
    let signed = json!({ "type": "thinking", "thinking": "", "signature": "signed" });
    assert_eq!(
        replayed(CLAUDE, &turn)[0]["content"],
        json!([signed, { "type": "redacted_thinking", "data": "sealed" }, call])
    );
    assert_eq!(replayed("anthropic/claude-opus-5-6", &turn)[0]["content"], json!([call]));
    assert_eq!(kinds(&replayed(GPT, &turn)), ["function_call"]);
}

#[test]
fn encrypted_reasoning_returns_only_with_the_item_that_followed_it() {
    let reasoning = json!({ "type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed" });
    let message = json!({ "type": "message", "id": "msg_1", "phase": "commentary", "content": [{ "text": "On it" }] });
    let call =
        json!({ "type": "function_call", "id": "fc_1", "call_id": "call_00001", "name": "f", "arguments": "{}" });
    let whole = replayed(GPT, &turn(GPT, &items(json!([reasoning, message, call]), "completed")));
    assert_eq!((&whole[0], &whole[1]["phase"], &whole[2]), (&reasoning, &json!("commentary"), &call));
    let cut = turn(GPT, &items(json!([message, reasoning, call]), "incomplete"));
    assert_eq!(kinds(&replayed(GPT, &cut)), ["message"]);
    let bare = turn(GPT, &items(json!([{ "type": "reasoning", "id": "rs_1" }, message, call]), "completed"));
    assert!(!replayed(GPT, &bare).to_string().contains(r#""id""#));
}

#[test]
fn chat_servers_get_their_own_reasoning_back() {
    let deepseek = "deepseek/deepseek-flash";
    let thought = turn(deepseek, &[delta(json!({ "reasoning_content": "Hm", "content": "Hi" })), finish("stop")]);
    assert_eq!(replayed(deepseek, &thought)[0]["reasoning_content"], "Hm");
    assert_eq!(replayed(deepseek, &thoughtful_claude())[0]["reasoning_content"], " ");
    assert_eq!(replayed(CHAT, &thought), json!([{ "role": "assistant", "content": "Hi" }]));

    let router = "openrouter/anthropic/claude-sonnet-5.6";
    let detail =
        |key: &str, text: &str| delta(json!({ "reasoning_details": [{ "type": "t", "index": 0, key: text }] }));
    let routed = turn(router, &[detail("text", "H"), detail("text", "m"), detail("signature", "s"), finish("stop")]);
    let expected = json!([{ "type": "t", "index": 0, "text": "Hm", "signature": "s" }]);
    assert_eq!(replayed(router, &routed)[0]["reasoning_details"], expected);

    let gemini = "openai-chat/gemini-3-pro";
    let call = json!({ "function": { "name": "f" }, "extra_content": { "google": { "thought_signature": "s" } } });
    let signed = turn(gemini, &[delta(json!({ "tool_calls": [call] })), finish("stop")]);
    let signature =
        |turn| replayed(gemini, turn)[0]["tool_calls"][0]["extra_content"]["google"]["thought_signature"].clone();
    assert_eq!(signature(&signed), "s");
    assert_eq!(signature(&thoughtful_claude()), "skip_thought_signature_validator");
}

#[test]
fn nothing_empty_or_malformed_is_sent() {
    let empty = turn(CHAT, &[finish("stop")]);
    let nonsense = turn(CHAT, &[fragment("a", Some(0), "my.tool", "{oops"), finish("stop")]);
    for name in [CLAUDE, CHAT, GPT] {
        let mut conversation = conversation(name);
        conversation.push(&user(" \n"));
        conversation.push(&Message::Assistant { turn: empty.clone() });
        conversation.push(&Message::User { content: vec![] });
        conversation.push(&Message::Assistant { turn: nonsense.clone() });
        conversation.push(&results(&nonsense, &[Content::text("")]));
        let sent = body(&conversation).to_string();
        assert_eq!(sent.matches("(empty)").count(), 4, "{sent}");
        assert!(sent.contains("my_tool") && sent.contains("invalid_arguments"), "{sent}");
    }
}

#[test]
fn images_in_results_reach_every_wire() {
    let turn = thoughtful_claude();
    let sent = |name| {
        let mut conversation = Conversation::new(model(name), "", &[], None, "");
        conversation.push(&results(&turn, &[image()]));
        body(&conversation)
    };
    assert_eq!(sent(CLAUDE)["messages"][0]["content"][0]["content"][0]["source"]["data"], "AAAA");
    let (chat, url) = (sent(CHAT), "data:image/png;base64,AAAA");
    assert_eq!(chat["messages"][0]["role"], "tool");
    assert_eq!(chat["messages"][1]["content"][1]["image_url"]["url"], url);
    assert_eq!(sent(GPT)["input"][1]["content"][1]["image_url"], url);
}

#[test]
fn each_request_repeats_the_one_before_and_a_fork_repeats_its_parent_to_the_byte() {
    let turn = thoughtful_claude();
    for name in [CLAUDE, CHAT, GPT] {
        let prefix = |body: &str| body[..body.rfind(r#"],"max_"#).unwrap()].to_owned();
        let mut conversation = conversation(name);
        conversation.push(&user("Start"));
        for _ in 0..4 {
            let before = prefix(&conversation.body()).replace(MARKER, "");
            conversation.push(&Message::Assistant { turn: turn.clone() });
            conversation.push(&results(&turn, &[Content::text("Done"), image()]));
            assert!(conversation.body().replace(MARKER, "").starts_with(&before), "{name}");
        }
        let parent = conversation.body();
        conversation.push(&user("You are a fork."));
        // In Chat Completions, the fork's message joins the one that holds the image.
        let shared = prefix(&parent);
        assert!(
            conversation.body().starts_with(if name == CHAT { shared.trim_end_matches("]}") } else { &shared }),
            "{name}"
        );
        conversation.push(&user("More mail"));
        assert_eq!(body(&conversation).to_string().matches(MARKER).count(), if name == CLAUDE { 4 } else { 0 });
    }
}

#[test]
fn each_model_gets_the_options_that_it_accepts() {
    let tool = ToolSpec { name: "f".into(), description: String::new(), schema: json!({}) };
    let sent = |name, effort| body(&Conversation::new(model(name), "", std::slice::from_ref(&tool), effort, "key"));
    let current = sent(CLAUDE, Some(Effort::Xhigh));
    assert_eq!(current["thinking"], json!({ "type": "adaptive", "display": "summarized" }));
    assert_eq!(current["output_config"]["effort"], "xhigh");
    let older = sent("claude-haiku-4-5-20251001", Some(Effort::Low));
    assert_eq!(older["thinking"], json!({ "type": "enabled", "budget_tokens": 1024 }));
    assert!(older.get("output_config").is_none() && sent("claude-sonnet-4-20250514", None).get("thinking").is_none());

    let gpt = sent(GPT, Some(Effort::Max));
    assert_eq!(gpt["reasoning"], json!({ "effort": "max", "summary": "auto" }));
    assert_eq!(json!([gpt["store"], gpt["tools"][0]["strict"], gpt["prompt_cache_key"]]), json!([false, false, "key"]));
    assert!(sent("openai/gpt-4.1", Some(Effort::High)).get("reasoning").is_none());
    let chat = sent("openai-chat/gpt-6-luna", Some(Effort::High));
    assert_eq!(json!([chat["reasoning_effort"], chat["max_completion_tokens"]]), json!(["none", 64000]));
    assert_eq!(sent("ollama/gpt-oss:20b", None)["max_tokens"], 32000);
}

#[test]
fn schemas_lose_top_level_alternatives_and_vendor_keywords() {
    let schema = json!({ "$schema": "x", "oneOf": [{ "properties": { "x-name": { "type": "string", "x-ui": 1 } } }] });
    let expected = json!({ "type": "object", "properties": { "x-name": { "type": "string" } } });
    assert_eq!(portable(&schema, Dialect::Standard), expected);
}

#[test]
fn the_size_estimate_builds_on_the_last_reported_usage() {
    let mut conversation = conversation(CLAUDE);
    conversation.push(&user(&"word ".repeat(8000)));
    assert!((10_000..10_100).contains(&conversation.estimated_tokens()));
    conversation.push(&Message::Assistant { turn: thoughtful_claude() });
    assert_eq!(conversation.estimated_tokens(), 109);
    let photo = Content::Image { media_type: "image/png".into(), data: "A".repeat(1 << 20) };
    conversation.push(&Message::User { content: vec![photo] });
    assert!((1700..1800).contains(&conversation.estimated_tokens()));
}

#[test]
fn tuples_bare_arrays_and_untyped_values_become_what_each_provider_takes() {
    let (text, number) = (json!({ "type": "string" }), json!({ "type": "number" }));
    let schema = json!({ "properties": {
        "pair": { "type": "array", "items": [text, number], "minItems": 2 },
        "list": { "type": "array" },
        "mode": { "enum": ["a"] },
        "any": {},
        "bag": { "type": "object", "properties": {}, "required": true },
    } });
    let standard = &portable(&schema, Dialect::Standard)["properties"];
    assert_eq!(standard["pair"], json!({ "type": "array", "minItems": 2, "items": { "anyOf": [text, number] } }));
    assert_eq!((&standard["list"]["items"], &standard["any"]), (&json!({}), &json!({})));
    let typed = &portable(&schema, Dialect::Typed)["properties"];
    assert_eq!((&typed["mode"]["type"], &typed["any"]["anyOf"][0]), (&json!("string"), &text));
    assert_eq!((&typed["list"]["items"]["anyOf"][1], &typed["bag"]), (&number, &json!({ "type": "object" })));
    assert_eq!(portable(&json!({ "properties": {} }), Dialect::Typed), json!({ "type": "object" }));
}

#[test]
fn gpt_gets_its_system_prompt_where_it_is_cached() {
    let gpt = body(&conversation(GPT));
    assert_eq!((&gpt["input"][0]["role"], gpt.get("instructions")), (&json!("developer"), None));
    assert_eq!(body(&conversation("openai/qwen3"))["instructions"], "Be brief.");
}

#[test]
fn ollama_gets_its_thinking_back_and_kimi_its_own_form_of_call_ids() {
    let thought = turn("ollama/qwen3", &[delta(json!({ "reasoning": "Hm", "content": "Hi" })), finish("stop")]);
    assert_eq!(replayed("ollama/qwen3", &thought)[0]["reasoning"], "Hm");

    let mut kimi = conversation("kimi/kimi-k3.1-pro");
    for _ in 0..2 {
        let turn = turn("kimi/kimi-k3.1-pro", &[fragment("functions.Read:0", Some(0), "Read", "{}"), finish("stop")]);
        kimi.push(&Message::Assistant { turn: turn.clone() });
        kimi.push(&results(&turn, &[]));
    }
    let sent = &body(&kimi)["messages"];
    assert_eq!([&sent[3]["tool_calls"][0]["id"], &sent[4]["tool_call_id"]], ["functions.Read:1"; 2]);
}

#[test]
fn long_inputs_are_asked_for_as_they_come_and_effort_is_a_level_that_the_model_has() {
    let tool = ToolSpec { name: "f".into(), description: String::new(), schema: json!({}) };
    let sent = |name, effort| body(&Conversation::new(model(name), "", std::slice::from_ref(&tool), Some(effort), ""));
    assert_eq!(sent(CLAUDE, Effort::Low)["tools"][0]["eager_input_streaming"], true);
    assert_eq!(sent("glm/glm-5.4", Effort::Low)["tool_stream"], true);
    for name in ["glm/glm-5.3-flash", "kimi/kimi-k3.2-flash"] {
        let levels = [Effort::Low, Effort::Medium, Effort::Max].map(|it| sent(name, it)["reasoning_effort"].clone());
        assert_eq!(levels, ["low", "high", "max"], "{name}");
        assert_eq!(sent(name, Effort::Max)["max_tokens"], 64_000, "{name}");
    }
}
