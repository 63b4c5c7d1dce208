//! The git status that is read once for dispatches made together.

use banyan_project::Project;
use banyan_session::blocking;
use std::sync::Arc;
use tokio::sync::{Mutex, OnceCell};

#[derive(Default)]
pub struct SharedGitStatus(Mutex<OnceCell<Option<String>>>);

impl SharedGitStatus {
    /// A dispatch that needs no status waits its turn too, so that all keep their order.
    pub(super) async fn read(&self, project: Option<Arc<Project>>) -> Option<String> {
        let (status, project) = (self.0.lock().await, project?);
        status.get_or_init(|| blocking(move || project.git_status())).await.clone()
    }
}
