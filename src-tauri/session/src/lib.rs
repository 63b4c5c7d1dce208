//! A session's tree of runs: how it is derived from the journal, how it changes, and which process drives it.
//!
//! This crate knows nothing of models, tools or projects. What a run does is up to the [`Host`].

pub mod clip;
mod driver;
mod ending;
mod feed;
mod pool;
pub mod report;
mod state;
#[cfg(test)]
mod tests;
mod transaction;

pub use driver::{Change, Host, RunHandle, Session, Sessions};
pub use ending::{Ending, Halt, Work, stopped};
pub use feed::{Feed, Subscription};
pub use pool::Ticket;
pub use state::{Live, Node, State, budget_owner};
pub use transaction::Transaction;

use banyan_protocol::Millis;
use std::time::{SystemTime, UNIX_EPOCH};

pub fn now() -> Millis {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as Millis)
}

/// Runs file or process work off the async threads. A panic in it continues in the caller.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await.map_err(|error| error.try_into_panic()) {
        Ok(value) => value,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and is about to drop the caller.
        Err(Err(_)) => std::future::pending().await,
    }
}
