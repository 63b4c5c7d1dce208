//! The WebSearch tool.

use super::{body, build, client, explain, html::markdown, limited};
use crate::{Call, Context, Input, Workdir, output::clip};
use banyan_protocol::{Access, ToolOutput};
use banyan_workspace::{Environment, SEARCH_KEY};
use futures_util::future::BoxFuture;
use reqwest::{StatusCode, Url, header::ACCEPT};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

const SEARXNG_URL: &str = "BANYAN_SEARXNG_URL";
const BRAVE_URL: &str = "https://api.search.brave.com/res/v1/web/search";
const MAX_LISTED: usize = 10;

/// Search the web. Gives titles, addresses and excerpts: read a page with WebFetch before you rely on it, and cite it.
#[derive(Deserialize, JsonSchema)]
pub struct WebSearch {
    pub query: String,
    pub allowed_domains: Option<Vec<String>>,
    pub blocked_domains: Option<Vec<String>>,
}

impl Input for WebSearch {
    const NAME: &str = "WebSearch";

    fn into_call(self, _: &Workdir) -> Result<Box<dyn Call>, String> {
        self.check()?;
        Ok(Box::new(self))
    }
}

impl Call for WebSearch {
    fn access(&self) -> Access {
        Access::WebSearch
    }

    fn run(self: Box<Self>, context: Context) -> BoxFuture<'static, ToolOutput> {
        Box::pin(async move { self.ask(SearchEndpoint::find(None, None, &context.environment), &context).await })
    }
}

pub enum SearchEndpoint {
    Searxng { base: String },
    Brave { url: String, key: String },
}

impl SearchEndpoint {
    /// The addresses are those of the settings, which win over the environment's.
    pub fn find(searxng: Option<&str>, brave: Option<&str>, environment: &Environment) -> Option<Self> {
        let searxng = searxng.or(environment.get(SEARXNG_URL)).map(|base| Self::Searxng { base: base.trim().into() });
        let url = brave.unwrap_or(BRAVE_URL).into();
        searxng.or(environment.get(SEARCH_KEY).map(|key| Self::Brave { url, key: key.into() }))
    }

    fn url(&self, query: &str) -> Result<Url, String> {
        let (address, option) = match self {
            Self::Searxng { base } => {
                (format!("{}/search", base.trim_end_matches('/').trim_end_matches("/search")), ("format", "json"))
            }
            Self::Brave { url, .. } => (url.clone(), ("count", "20")),
        };
        Url::parse_with_params(&address, [("q", query), option])
            .map_err(|error| format!("The search service's address is not valid: {error}."))
    }

    fn hits(&self, answer: &Value) -> Vec<Hit> {
        let (results, excerpt) = match self {
            Self::Searxng { .. } => (&answer["results"], "content"),
            Self::Brave { .. } => (&answer["web"]["results"], "description"),
        };
        let hit = |result: &Value| {
            let text = |key: &str| {
                let text = clip(result[key].as_str().unwrap_or_default(), 500);
                // Brave marks the query's words up as HTML.
                let converted = matches!(self, Self::Brave { .. }).then(|| markdown(&text).ok()).flatten();
                converted.as_deref().unwrap_or(&text).split_whitespace().collect::<Vec<_>>().join(" ")
            };
            Some(Hit { url: result["url"].as_str()?.parse().ok()?, title: text("title"), excerpt: text(excerpt) })
        };
        results.as_array().into_iter().flatten().filter_map(hit).collect()
    }
}

struct Hit {
    url: Url,
    title: String,
    excerpt: String,
}

impl WebSearch {
    pub fn check(&self) -> Result<(), String> {
        if self.query.trim().is_empty() { Err("The query is empty.".into()) } else { Ok(()) }
    }

    pub async fn ask(&self, endpoint: Option<SearchEndpoint>, context: &Context) -> ToolOutput {
        match endpoint {
            Some(endpoint) => limited(context, self.search(endpoint, &context.environment)).await,
            None => ToolOutput::failed(format!(
                "Web search is not set up. The user can name a SearXNG instance in the settings, or set {SEARXNG_URL} or \
                 {SEARCH_KEY}. WebFetch still works."
            )),
        }
    }

    /// Whether the address is within the call's domains.
    pub fn admits(&self, url: &str) -> bool {
        let allowed = self.allowed_domains.as_deref().unwrap_or_default();
        let blocked = self.blocked_domains.as_deref().unwrap_or_default();
        Url::parse(url).is_ok_and(|url| (allowed.is_empty() || is_under(&url, allowed)) && !is_under(&url, blocked))
    }

    async fn search(&self, service: SearchEndpoint, environment: &Environment) -> Result<ToolOutput, String> {
        let sites: Vec<_> = self.allowed_domains.iter().flatten().map(|domain| format!("site:{domain}")).collect();
        let url = service.url(format!("{} {}", self.query, sites.join(" OR ")).trim())?;

        let client = build(client(&url, environment)?).await?;
        let mut request = client.get(url).header(ACCEPT, "application/json");
        if let SearchEndpoint::Brave { key, .. } = &service {
            request = request.header("X-Subscription-Token", key);
        }
        let response = request.send().await.map_err(explain)?;
        match (response.status(), &service) {
            (status, _) if status.is_success() => {}
            (StatusCode::FORBIDDEN, SearchEndpoint::Searxng { .. }) => {
                return Err("SearXNG refused the search. Its settings must list json under search.formats.".into());
            }
            (status, _) => return Err(format!("The search service answered {status}.")),
        }
        let answer = serde_json::from_slice(&body(response).await?)
            .map_err(|error| format!("The search service's answer is not JSON: {error}."))?;

        let hits = service.hits(&answer).into_iter().filter(|hit| self.admits(hit.url.as_str())).take(MAX_LISTED);
        let entries: Vec<_> = hits.map(|Hit { url, title, excerpt }| format!("{title}\n{url}\n{excerpt}")).collect();
        Ok(ToolOutput::done(if entries.is_empty() { "No results.".into() } else { entries.join("\n\n") }))
    }
}

fn is_under(url: &Url, domains: &[String]) -> bool {
    let host = format!(".{}", url.host_str().unwrap_or_default());
    domains.iter().any(|domain| host.ends_with(&format!(".{}", domain.trim_start_matches(['*', '.']).to_lowercase())))
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn brave_gets_the_query_as_a_parameter_and_its_markup_is_converted() {
        let brave = SearchEndpoint::Brave { url: BRAVE_URL.into(), key: "dummy".into() };
        assert_eq!(brave.url("a&b").unwrap().query(), Some("q=a%26b&count=20"));
        let result = json!({"url": "https://a.test/", "title": "A&#x27;s", "description": "<strong>x</strong> y"});
        let hits = brave.hits(&json!({"web": {"results": [result, {"title": "no address"}]}}));
        let read: Vec<_> = hits.iter().map(|hit| (hit.title.as_str(), hit.excerpt.as_str())).collect();
        assert_eq!(read, [("A's", "**x** y")]);
    }
}
