//! Which files a run's checks are about.

use banyan_agent::{ProjectSession, workplace::copy};
use banyan_changes::{Work, offer_fingerprint, tree_fingerprint};
use banyan_protocol::{Failure, RunId, RunSummary, review::Stage};

#[derive(Clone)]
pub(crate) enum Subject {
    /// What this task's copy offers.
    Offer(RunId),
    /// The working tree, with what this run and its descendants have changed there.
    InPlace(RunId),
}

impl Subject {
    /// For a run that has ended.
    pub fn of(run: &RunSummary) -> Result<Self, Failure> {
        match run.review.offer.as_ref().map(|offer| &offer.stage) {
            Some(Stage::Awaiting) => Ok(Self::Offer(run.id.clone())),
            Some(Stage::Discarded | Stage::Branched { .. }) => {
                Err(Failure::new(format!("The changes of task {} were set aside. Take that back first.", run.id)))
            }
            Some(Stage::Unchanged) | None if run.is_isolated() => {
                Err(Failure::new(format!("Task {} offers no changes to check.", run.id)))
            }
            _ => Ok(Self::InPlace(run.id.clone())),
        }
    }

    /// Names its files as they are now.
    pub async fn fingerprint(&self, session: &ProjectSession) -> Result<String, Failure> {
        let (subject, root) = (self.clone(), session.folder().root);
        let read = move |store: &_| match subject {
            Self::Offer(task) => offer_fingerprint(store, &task),
            Self::InPlace(_) => tree_fingerprint(store, &root),
        };
        session.changes(read).await
    }

    pub(super) async fn load(&self, session: &ProjectSession) -> Result<Work, Failure> {
        match self.clone() {
            Self::Offer(task) => {
                let isolation = session.summary(&task).review.isolation.unwrap_or_default();
                let copy = copy::open(session, &task, &isolation, None).await?;
                session.changes(move |store| Work::offered(store, &task, copy)).await
            }
            Self::InPlace(run) => {
                let (main, id) = (session.folder(), session.id.clone());
                let runs =
                    session.read(|state| state.ids_where(|it| state.lineage(&it.summary.id).any(|it| it.id == run)));
                session.changes(move |store| Work::in_place(store, main, &id, runs)).await
            }
        }
    }
}
