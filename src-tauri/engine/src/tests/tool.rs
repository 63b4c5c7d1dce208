//! How to add a tool.

use async_trait::async_trait;
use banyan_agent::{Action, CallContext, Registry, Tool};
use banyan_protocol::ToolOutput;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

/// Count the words of a text.
#[derive(Deserialize, JsonSchema)]
struct CountWords {
    text: String,
}

#[async_trait]
impl Action for CountWords {
    async fn run(self: Box<Self>, CallContext { runner, call, .. }: CallContext<'_>) -> Result<(), ToolOutput> {
        runner.finish(call, ToolOutput::done(self.text.split_whitespace().count().to_string()));
        Ok(())
    }
}

fn register(registry: &mut Registry) {
    registry.add_tools([Tool::of::<CountWords>("CountWords")]);
}

#[tokio::test]
async fn a_new_tool_is_offered_checked_and_run() {
    assert_eq!(super::call(register, "CountWords", json!({ "text": "one two three" })).await.result, "3");
    let refused = super::call(register, "CountWords", json!({})).await.result;
    assert!(refused.contains("text"), "{refused}");
}
