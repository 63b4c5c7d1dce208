//! The provider's own web search, as a request apart from any run's history.

use crate::{
    Conversation, Model, list_of,
    presets::{ANTHROPIC, AZURE, CHATGPT, FOUNDRY, OPENAI, OPENROUTER, VERTEX},
    text_of,
};
use banyan_protocol::{
    Content, Message, Spend, Stop, Text, Turn,
    setup::{ProviderKind, Wire},
};
use serde_json::{Value, json};
use std::time::Duration;

const SYSTEM: &str =
    "Search the web for the user's query. Report briefly what the results say, each fact with its URL.";
/// What Anthropic and OpenAI charge.
const USD_PER_SEARCH: f64 = 0.01;
const MAX_SEARCHES: u32 = 3;
const MAX_REQUESTS: u32 = 3;
const TIMEOUT: Duration = Duration::from_secs(120);

#[derive(Default)]
pub struct Findings {
    pub summary: String,
    pub sources: Vec<Source>,
    searches: u32,
    fault: Option<String>,
}

pub struct Source {
    pub title: String,
    pub url: String,
}

impl Model {
    /// Its provider has a search of its own, though a gateway in between may not pass it on.
    pub fn may_search(&self) -> bool {
        matches!(
            (self.0.endpoint.preset.map(|preset| preset.id), self.0.endpoint.wire),
            (Some(ANTHROPIC | VERTEX | FOUNDRY), Wire::Anthropic)
                | (Some(OPENAI | AZURE | CHATGPT), Wire::Responses)
                | (Some(OPENROUTER), Wire::Chat)
        )
    }

    /// It is reached at its maker's own URL.
    pub fn is_official(&self) -> bool {
        self.0.endpoint.is_official()
    }

    /// A search that fails may have cost something too.
    pub async fn search(
        &self,
        query: &str,
        allowed: &[String],
        blocked: &[String],
    ) -> (Spend, Result<Findings, String>) {
        let mut conversation = Conversation::new(self.clone(), SYSTEM, &[], None, "search");
        let wire = self.0.endpoint.wire;
        conversation.offer_search(if wire == Wire::Chat { "plugins" } else { "tools" }, &tool(wire, allowed, blocked));
        let avoid = if blocked.is_empty() { String::new() } else { format!("\nLeave out: {}", blocked.join(", ")) };
        conversation.push(&Message::User { content: vec![Content::text(format!("Query: {query}{avoid}"))] });

        let (mut spend, mut findings) = (Spend::default(), Findings::default());
        let exchange = async {
            for _ in 0..MAX_REQUESTS {
                let turn = conversation.send(&mut |_| {}).await.map_err(|error| Text::from(error).english)?;
                spend += Spend::of(turn.usage, turn.usd);
                findings.read(&turn);
                if turn.stop != Stop::Paused {
                    break;
                }
                conversation.push(&Message::Assistant { turn });
            }
            Ok(())
        };
        let outcome = tokio::time::timeout(TIMEOUT, exchange).await;
        let outcome = outcome.unwrap_or_else(|_| Err(format!("no answer came within {TIMEOUT:?}")));
        if !self.reports_cost() && self.0.endpoint.kind() != ProviderKind::Plan {
            spend.usd += USD_PER_SEARCH * f64::from(findings.searches);
        }
        // Without a search, the text is the model's memory rather than the web.
        let outcome = outcome.and_then(|()| match findings.searches {
            0 => Err(findings.fault.unwrap_or_else(|| "the provider made no search".into())),
            _ => Ok(findings),
        });
        (spend, outcome)
    }
}

fn tool(wire: Wire, allowed: &[String], blocked: &[String]) -> Value {
    if wire == Wire::Chat {
        return json!({ "id": "web" });
    }
    if wire == Wire::Responses {
        let mut tool = json!({ "type": "web_search" });
        if !allowed.is_empty() {
            tool["filters"] = json!({ "allowed_domains": allowed });
        }
        return tool;
    }
    let mut tool = json!({ "type": "web_search_20250305", "name": "web_search", "max_uses": MAX_SEARCHES });
    // Anthropic takes one list or the other.
    match (allowed, blocked) {
        ([], []) => {}
        ([], _) => tool["blocked_domains"] = blocked.into(),
        _ => tool["allowed_domains"] = allowed.into(),
    }
    tool
}

impl Findings {
    fn read(&mut self, turn: &Turn) {
        self.summary += &turn.text;
        let cited = turn.native.iter().flat_map(|native| list_of(&native["chat"]["annotations"]));
        let cited: Vec<_> = cited.filter_map(|annotation| annotation.get("url_citation")).cloned().collect();
        if !cited.is_empty() {
            self.add_search(&cited);
        }
        let parts =
            turn.native.iter().filter_map(Value::as_object).flat_map(|native| native.values()).flat_map(list_of);
        for part in parts {
            match (text_of(&part["type"]), &part["content"]) {
                ("web_search_tool_result", Value::Array(results)) => self.add_search(results),
                ("web_search_tool_result", error) => self.fault = Some(text_of(&error["error_code"]).into()),
                // RequestStart a page is a call too, but costs nothing.
                ("web_search_call", _) if matches!(text_of(&part["action"]["type"]), "search" | "") => {
                    self.add_search(list_of(&part["action"]["sources"]));
                }
                _ => {}
            }
        }
    }

    fn add_search(&mut self, results: &[Value]) {
        self.searches += 1;
        for (title, url) in results.iter().map(|result| (text_of(&result["title"]), text_of(&result["url"]))) {
            if self.sources.iter().all(|source| source.url != url) {
                self.sources.push(Source { title: title.into(), url: url.into() });
            }
        }
    }
}
