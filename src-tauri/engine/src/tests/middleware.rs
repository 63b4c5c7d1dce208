//! How to add a middleware.

use async_trait::async_trait;
use banyan_agent::{Audience, Middleware, Registry, Runner};
use banyan_protocol::{Access, Content, ToolCall, ToolOutput};
use serde_json::json;

/// Ends each result with the name of its tool.
struct Sign;

#[async_trait]
impl Middleware for Sign {
    async fn after_call(&self, _: &Runner, call: &ToolCall, _: &Access, output: &mut ToolOutput) {
        output.content.push(Content::text(format!("From {}", call.name)));
    }
}

#[tokio::test]
async fn a_new_middleware_joins_the_runs_that_it_is_listed_for() {
    let for_lead = |registry: &mut Registry| registry.add_middleware(Audience::Lead, Sign);
    let for_subagents = |registry: &mut Registry| registry.add_middleware(Audience::Subagents, Sign);
    assert!(super::call(for_lead, "Glob", json!({ "pattern": "*" })).await.result.ends_with("From Glob"));
    assert!(!super::call(for_subagents, "Glob", json!({ "pattern": "*" })).await.result.contains("From Glob"));
}
