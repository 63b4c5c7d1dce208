//! How to add an executor.

use banyan_agent::{Dispatch, Executor, Registry, Runner, Services};
use banyan_protocol::{Content, EventBody, Report, Status};
use banyan_session::{Ending, RunHandle, Work};
use serde_json::json;
use std::sync::Arc;

/// Takes the subagents whose backend is `shout`, and answers their task in capitals.
struct Shout;

impl Executor for Shout {
    fn claim(&self, _: &Runner, backend: Option<&str>, child: &mut Dispatch) -> Result<bool, String> {
        let takes = backend == Some("shout");
        child.identity.policy.has_history &= !takes;
        Ok(takes)
    }

    fn work(&self, _: Services, _: Arc<Registry>, run: RunHandle) -> Result<Work, Ending> {
        Ok(Box::pin(async move {
            let work = async {
                run.wait_for_slot().await?;
                run.unless_stopped(shout(&run)).await
            };
            work.await.map_or_else(Ending::from, |result| Ending::new(None, Report { result, ..Report::default() }))
        }))
    }
}

async fn shout(run: &RunHandle) -> String {
    let mut result = String::new();
    for mail in run.session.summary(&run.id).mailbox {
        result += &Content::joined(&mail.content).to_uppercase();
        run.session.record(&run.id, EventBody::MailRead { mail, additions: Vec::new() }).await;
    }
    result
}

fn register(registry: &mut Registry) {
    registry.add_executor("shout", Shout);
}

#[tokio::test]
async fn a_new_executor_gets_a_run_in_the_tree_and_its_result_reaches_the_parent() {
    let input = json!({ "description": "Shout", "prompt": "quiet words", "backend": "shout" });
    let outcome = super::call(register, "Agent", input).await;
    assert!(outcome.result.starts_with("QUIET WORDS"), "{}", outcome.result);
    let child = &outcome.runs[1];
    assert_eq!((child.policy().executor.as_str(), child.status), ("shout", Status::Completed));
}
