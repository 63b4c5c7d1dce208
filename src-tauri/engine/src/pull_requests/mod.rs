//! Pushing a task's changes, opening their pull request, and following it. `docs/pull-requests.md` describes the
//! behaviour.

mod address;
pub(crate) mod draft;
pub(crate) mod feedback;
mod host;
mod program;
pub(crate) mod publish;
mod repository;
mod route;
pub(crate) mod status;

use banyan_protocol::{EventBody, RunId, pull_requests::PullRequest, review::ReviewEvent};
use banyan_session::Transaction;

fn record(transaction: &mut Transaction, run: &RunId, pull_request: PullRequest, is_news: bool) {
    if transaction.state().run(run).review.pull_request.as_deref() != Some(&pull_request) {
        let event = ReviewEvent::PullRequest { pull_request: Box::new(pull_request), is_news };
        transaction.record(run, EventBody::Review { event });
    }
}

/// Edits the pull request as it is now, which may differ from what it was before the host was asked. `change` says
/// whether the user should hear of it.
fn amend(transaction: &mut Transaction, run: &RunId, change: impl FnOnce(&mut PullRequest) -> bool) {
    if let Some(mut pull_request) = transaction.state().run(run).review.pull_request.clone() {
        let is_news = change(&mut pull_request);
        record(transaction, run, *pull_request, is_news);
    }
}
