//! Judges each write of a sealed command as it happens: protected paths stay as they are, and all else can be undone.

use crate::recorder::Recorder;
use banyan_permissions::{Policy, Tree};
use banyan_workspace::{
    sandbox::Note,
    writes::{Act, Write, WriteGuard},
};
use parking_lot::Mutex;
use std::{
    collections::BTreeMap,
    path::PathBuf,
    sync::{Arc, OnceLock},
};

const MAX_REFUSALS_TOLD: usize = 5;

pub(super) struct Guard {
    policy: Arc<Policy>,
    tree: Tree,
    /// There is one unless a scan records the command.
    recorder: OnceLock<Arc<Recorder>>,
    refused: Mutex<BTreeMap<PathBuf, Note>>,
}

impl Guard {
    pub fn new(tree: Tree, policy: Arc<Policy>) -> Arc<Self> {
        Arc::new(Self { policy, tree, recorder: OnceLock::new(), refused: Mutex::default() })
    }

    pub fn record_with(&self, recorder: Arc<Recorder>) {
        self.recorder.get_or_init(|| recorder);
    }

    fn objection(&self, write: &Write) -> Option<Note> {
        if !write.path.starts_with(&self.tree.root) {
            return None;
        }
        let to_moving = || (write.act == Act::Moves).then(|| self.policy.objection_to_moving(&write.path)).flatten();
        self.policy.objection_to_writing(&write.path, &self.tree).or_else(to_moving).or_else(|| {
            let cause = self.recorder.get()?.keep(write).err()?;
            Some(format!("it could not be undone, because {cause}").into())
        })
    }

    /// Finishes the record, and says which writes were refused.
    pub async fn close(&self) -> Vec<Note> {
        let gap = match self.recorder.get() {
            Some(recorder) => recorder.end().await,
            None => None,
        };
        let refused = std::mem::take(&mut *self.refused.lock());
        // `git status` tries for a lock, and does without it.
        let told = refused.into_iter().filter(|(path, _)| !path.ends_with("index.lock")).take(MAX_REFUSALS_TOLD);
        let blocked = |(path, reason): (PathBuf, Note)| Note {
            text: format!("A write to {} was blocked: {}.", path.display(), reason.text),
            ..reason
        };
        told.map(blocked).chain(gap.map(Note::from)).collect()
    }
}

impl WriteGuard for Guard {
    fn allows(&self, write: &Write) -> bool {
        self.objection(write).map(|reason| self.refused.lock().insert(write.path.clone(), reason)).is_none()
    }

    fn falls_silent(&self) {
        self.recorder.get().inspect(|recorder| recorder.falls_silent());
    }
}
