use super::{
    requests::image,
    server::{Server, reserve},
    streams::*,
    *,
};
use crate::{ModelError, fault::Fault, provider_state::ProviderState};
use banyan_protocol::Text;
use serde_json::json;
use std::time::{Duration, SystemTime};
use tokio::{
    sync::mpsc::{UnboundedReceiver, unbounded_channel},
    task::JoinHandle,
};

const KEY: &str = "dummy-key-for-tests";
const AT_ONCE: &str = "retry-after: 0\r\n";

struct Sending {
    task: JoinHandle<Result<Turn, ModelError>>,
    progress: UnboundedReceiver<String>,
}

impl Sending {
    fn start(conversation: Conversation) -> Self {
        let (sender, progress) = unbounded_channel();
        let task = tokio::spawn(async move { conversation.send(&mut |it| drop(sender.send(format!("{it:?}")))).await });
        Self { task, progress }
    }

    async fn reports(&mut self, start: &str) -> String {
        loop {
            let report = self.progress.recv().await.unwrap_or_else(|| panic!("it ended without {start}"));
            if report.starts_with(start) {
                return report;
            }
        }
    }

    async fn outcome(self) -> Result<String, String> {
        self.task.await.unwrap().map(|turn| turn.text).map_err(|error| Text::from(error).english)
    }
}

fn chat(providers: &Providers, url: &str, more: &[(&str, &str)]) -> Conversation {
    let variables = variables(&[&[("OPENAI_BASE_URL", url), ("OPENAI_API_KEY", KEY)], more].concat());
    let mut conversation = Conversation::new(providers.resolve(CHAT, None, &variables).unwrap(), "", &[], None, "");
    conversation.push(&user("Hello"));
    conversation
}

fn send(url: &str, more: &[(&str, &str)]) -> Sending {
    Sending::start(chat(&providers(json!({})), url, more))
}

fn says(text: &str) -> String {
    sse(&[delta(json!({ "content": text })), finish("stop"), json!("[DONE]")])
}

fn error(message: &str) -> String {
    json!({ "error": { "message": message } }).to_string()
}

#[tokio::test]
async fn anthropic_gets_one_credential_and_the_custom_headers() {
    let (server, url) = Server::start();
    let variables = variables(&[
        ("ANTHROPIC_BASE_URL", &format!("{url}/gateway/")),
        ("ANTHROPIC_API_KEY", "unused"),
        ("ANTHROPIC_AUTH_TOKEN", KEY),
        ("ANTHROPIC_CUSTOM_HEADERS", "X-Team: blue\r\nanthropic-version: 2026-10-21"),
    ]);
    let model = providers(json!({})).resolve("sonnet", None, &variables).unwrap();
    let conversation = Conversation::new(model, "", &[], None, "");
    let (expected, _sending) = (conversation.body(), Sending::start(conversation));
    let request = server.next().await;
    assert_eq!(request.body, expected);
    for line in ["post /gateway/v1/messages ", &format!("bearer {KEY}"), "x-team: blue", "version: 2026-10-21"] {
        assert!(request.head.contains(line), "{line} in {}", request.head);
    }
    assert!(!request.head.contains("x-api-key") && !request.head.contains("2023-06-01"));
}

#[tokio::test]
async fn a_stream_that_breaks_or_stalls_is_requested_again() {
    let (server, url) = Server::start();
    let mut sending = send(&url, &[("API_TIMEOUT_MS", "1000")]);
    let half = sse(&[delta(json!({ "content": "Half" }))]);
    let first = server.next().await.answer(200, "", &half).await.body.clone();
    assert!(sending.reports("Retrying { attempt: 1").await.contains("broke off"));
    let stalled = server.next().await.answer(200, "", &half).await;
    assert!(sending.reports("Retrying { attempt: 2").await.contains("timed out"));
    server.next().await.answer(200, "", &says("Whole")).await;
    assert_eq!((sending.outcome().await, stalled.body), (Ok("Whole".into()), first));
}

#[tokio::test]
async fn retries_are_bounded_and_the_server_can_forbid_them() {
    let (server, url) = Server::start();
    let sending = send(&url, &[("CLAUDE_CODE_MAX_RETRIES", "2")]);
    for _ in 0..3 {
        server.next().await.answer(503, AT_ONCE, &error("Busy")).await;
    }
    assert!(sending.outcome().await.unwrap_err().ends_with("HTTP 503: Busy"));
    let sending = send(&url, &[]);
    server.next().await.answer(503, "x-should-retry: false\r\n", &error("Gone")).await;
    assert!(sending.outcome().await.unwrap_err().ends_with("Gone"));
}

#[test]
fn retry_after_is_read_in_all_three_forms() {
    let wait = |pairs: &[(&'static str, &str)]| {
        let headers = pairs.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
        Fault::of_response(429, &headers, "").retry_after.map(|wait| wait.as_millis())
    };
    assert_eq!(wait(&[("retry-after", "2")]), Some(2000));
    assert_eq!(wait(&[("retry-after", "2"), ("retry-after-ms", "250")]), Some(250));
    assert_eq!(wait(&[("retry-after", "-1")]), None);
    let date = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(3600));
    assert!(wait(&[("retry-after", &date)]).is_some_and(|wait| (3_500_000..=3_600_000).contains(&wait)));
}

#[tokio::test]
async fn a_rate_limit_holds_back_the_models_other_runs_until_its_own_is_stopped() {
    let ((server, url), providers) = (Server::start(), providers(json!({})));
    let mut first = Sending::start(chat(&providers, &url, &[]));
    server.next().await.answer(429, "retry-after: 600\r\n", &error("Slow down")).await;
    assert!(first.reports("Retrying").await.contains("wait: 600s"));
    let mut second = Sending::start(chat(&providers, &url, &[]));
    assert!(second.reports("").await.contains("limiting requests"));
    let variables = variables(&[("OPENAI_BASE_URL", &url)]);
    let other = Conversation::new(providers.resolve("openai-chat/other", None, &variables).unwrap(), "", &[], None, "");
    assert_eq!(Sending::start(other).reports("").await, "Sent");
    first.task.abort();
    assert!(first.task.await.is_err());
    assert_eq!(Sending::start(chat(&providers, &url, &[])).reports("").await, "Sent");
}

#[tokio::test]
async fn the_request_cap_queues_in_order_and_follows_the_settings() {
    let capped = |cap: u32| json!({ "providers": { "openai-chat": { "max_requests": cap } } });
    let ((server, url), providers) = (Server::start(), providers(capped(1)));
    let [first, mut second, mut third] = [(); 3].map(|()| Sending::start(chat(&providers, &url, &[])));
    let _held = server.next().await;
    assert_eq!([second.reports("").await, third.reports("").await], ["Queued", "Queued"]);
    first.task.abort();
    second.reports("Sent").await;
    let _held = server.next().await;
    assert!(third.progress.is_empty());
    providers.configure(&settings(capped(2)));
    server.next().await.answer(200, "", &says("Third")).await;
    assert_eq!(third.outcome().await, Ok("Third".into()));
}

#[tokio::test]
async fn a_provider_that_was_never_reached_fails_but_one_that_answered_is_waited_for() {
    let (socket, url) = reserve();
    assert!(send(&url, &[]).outcome().await.unwrap_err().contains(&format!("Cannot reach {url}")));

    let mut conversation = chat(&providers(json!({})), &url, &[("CLAUDE_CODE_MAX_RETRIES", "0")]);
    conversation.push(&Message::Assistant { turn: turn(CHAT, &[finish("stop")]) });
    let mut sending = Sending::start(conversation);
    sending.reports("Offline").await;
    sending.reports("Offline").await;
    Server::on(socket).next().await.answer(200, "", &says("Back")).await;
    assert_eq!(sending.outcome().await, Ok("Back".into()));
}

#[tokio::test]
async fn a_key_follows_no_redirect_and_shows_in_no_error() {
    let (server, url) = Server::start();
    let sending = send(&url, &[]);
    server.next().await.answer(307, &format!("location: {url}/elsewhere\r\n"), "").await;
    assert!(sending.outcome().await.unwrap_err().contains("redirect"));
    let sending = send(&url, &[]);
    server.next().await.answer(401, "", &error(&format!("{KEY} is wrong"))).await;
    assert!(sending.outcome().await.unwrap_err().ends_with("[hidden] is wrong. Check the key in OPENAI_API_KEY."));
}

#[tokio::test]
async fn options_that_a_server_rejects_are_dropped_one_by_one() {
    let (server, url) = Server::start();
    let mut conversation = chat(&providers(json!({})), &url, &[]);
    conversation.options.lock().effort = Some(banyan_protocol::Effort::High);
    conversation.push(&Message::User { content: vec![image()] });
    let sending = Sending::start(conversation);
    for objection in ["max_tokens is too large", "unknown variant image_url", "it does not support thinking"] {
        server.next().await.answer(400, "", &error(objection)).await;
    }
    let last = server.next().await.answer(400, "", &error("it does not support thinking")).await.body;
    let last: Value = serde_json::from_str(&last).unwrap();
    assert_eq!(json!([last["max_tokens"], last["messages"][0]["content"][1]["type"]]), json!([8192, "text"]));
    assert!(last.get("reasoning_effort").is_none());
    assert!(sending.outcome().await.unwrap_err().contains("does not support thinking"));
}

#[tokio::test]
async fn a_proxy_carries_remote_requests_and_not_loopback_ones() {
    let ((proxy, proxy_url), (server, url)) = (Server::start(), Server::start());
    let _remote = send("http://model.invalid/v1", &[("HTTP_PROXY", &proxy_url)]);
    assert!(proxy.next().await.head.starts_with("post http://model.invalid/v1/chat/completions"));
    let _local = Sending::start(chat(&providers(json!({ "proxy": proxy_url })), &url, &[]));
    assert!(server.next().await.head.starts_with("post /chat/completions"));
}

#[tokio::test]
async fn requests_with_one_prefix_wait_for_the_first_to_be_answered() {
    let state = ProviderState::default();
    let first = state.warm(1).await;
    let mut second = std::pin::pin!(state.warm(1));
    assert!(second.as_mut().now_or_never().is_none());
    assert!(state.warm(2).await.is_some());
    drop(first);
    assert!(second.await.is_none());
}

#[tokio::test]
async fn an_unknown_ending_is_tried_again_and_then_named() {
    let (server, url) = Server::start();
    let sending = send(&url, &[("CLAUDE_CODE_MAX_RETRIES", "1")]);
    for _ in 0..2 {
        server.next().await.answer(200, "", &sse(&[finish("MALFORMED_FUNCTION_CALL"), json!("[DONE]")])).await;
    }
    assert!(sending.outcome().await.unwrap_err().ends_with("The answer ended with `MALFORMED_FUNCTION_CALL`"));
}

#[tokio::test]
async fn the_error_below_openrouters_is_shown_and_acted_on() {
    let (server, url) = Server::start();
    let wrapped = |raw| json!({ "error": { "message": "Provider returned error", "metadata": { "raw": error(raw) } } });
    let sending = send(&url, &[]);
    server.next().await.answer(400, "", &wrapped("max_tokens is too large").to_string()).await;
    server.next().await.answer(402, "", &error("This request requires more credits, or fewer max_tokens")).await;
    let last = server.next().await.answer(400, "", &wrapped("No such region").to_string()).await.body;
    assert!(last.contains(r#""max_tokens":4096"#));
    assert!(sending.outcome().await.unwrap_err().ends_with("Provider returned error: No such region"));
}

#[tokio::test]
async fn a_template_that_insists_on_alternating_roles_gets_them() {
    let (server, url) = Server::start();
    let mut conversation = chat(&providers(json!({})), &url, &[]);
    let call = turn(CHAT, &[fragment("a", Some(0), "f", "{}"), finish("tool_calls")]);
    let later = [results(&call, &[Content::text("Done")]), user("One"), user("Two")];
    [user("Again"), Message::Assistant { turn: call }].iter().chain(&later).for_each(|it| conversation.push(it));
    let _sending = Sending::start(conversation);
    let roles = |body: &str| {
        let body: Value = serde_json::from_str(body).unwrap();
        body["messages"].as_array().unwrap().iter().map(|it| it["role"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
    };
    let first = server.next().await.answer(500, "", &error("Conversation roles must alternate")).await.body;
    assert_eq!(roles(&first), "user assistant tool user");
    assert!(first.contains(r"Hello\n\nAgain") && first.contains(r"One\n\nTwo"), "{first}");
    assert_eq!(roles(&server.next().await.body), "user assistant tool assistant user");
}

#[test]
fn a_failure_comes_with_its_likely_remedy() {
    let lab = |url: &str| json!({ "providers": { "lab": { "url": url } } });
    let keys =
        variables(&[("ANTHROPIC_API_KEY", "k"), ("ZAI_API_KEY", "k"), ("OPENAI_BASE_URL", "http://lab.invalid/v1")]);
    for (settings, name, status, words, remedy) in [
        (json!({}), CLAUDE, 400, "anthropic-workspace-id is required", "ANTHROPIC_WORKSPACE_ID"),
        (json!({}), "glm/glm-5.4", 429, "Insufficient balance", "/api/coding/paas/v4"),
        (json!({}), GPT, 404, "Not Found", "openai-chat/ID"),
        (json!({}), CHAT, 400, "Function tools with reasoning_effort are not supported", "the provider `openai`"),
        (lab("http://lab.invalid:8000"), "lab/big", 404, "Not Found", "try http://lab.invalid:8000/v1"),
        (lab("http://lab.invalid:8000"), "lab/big", 404, "No such model", "No such model"),
    ] {
        let model = providers(settings).resolve(name, None, &keys).unwrap();
        let fault = Fault::of_response(status, &Default::default(), &error(words));
        let message = Text::from(crate::advice::explain(&model.0.endpoint, &fault)).english;
        assert!(message.contains(remedy), "{message}");
    }
}
