//! The run loop, supervisor, mailbox and gate. `docs/architecture.md` has the map and the invariants.

mod actions;
mod audit;
mod clip;
mod dreams;
mod engine;
mod extensions;
mod feed;
mod folders;
mod history;
mod hooks;
mod pool;
mod project;
mod review;
mod run;
mod sandbox;
mod servers;
mod session;
mod setup;
mod studio;
mod teams;
mod trust;
pub mod workers;
mod workflows;

pub use banyan_model::{CHATGPT, CHATGPT_USAGE_URL};
pub use engine::{Engine, Options};
pub use feed::Subscription;
pub use session::Lease;

use banyan_protocol::Millis;
use std::time::{SystemTime, UNIX_EPOCH};

pub fn now() -> Millis {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as Millis)
}

/// Runs file or process work off the async threads. A panic in it continues in the caller.
pub(crate) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await.map_err(|error| error.try_into_panic()) {
        Ok(value) => value,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and is about to drop the caller.
        Err(Err(_)) => std::future::pending().await,
    }
}
