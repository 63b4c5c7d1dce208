//! Judges each write of a sealed command as it happens: protected paths stay as they are, and all else can be undone.

use super::{Site, Writes};
use crate::{review, session::Session};
use banyan_changes::{Author, Folder, Step, Store};
use banyan_permissions::{Policy, Tree};
use banyan_protocol::{EventBody, Level, RunId, review::ReviewEvent};
use banyan_workspace::{
    generated::is_generated,
    sandbox::{Write, WriteGuard},
};
use parking_lot::Mutex;
use std::{
    collections::{BTreeMap, HashSet},
    fs,
    path::{Path, PathBuf},
    sync::{Arc, Weak},
    time::SystemTime,
};
use tokio::runtime::Handle;

const MAX_REFUSALS_TOLD: usize = 5;

pub(super) struct Guard {
    /// A daemon can keep the guard for longer than the session lives.
    session: Weak<Session>,
    author: Author,
    runtime: Handle,
    policy: Arc<Policy>,
    tree: Tree,
    /// The user's own tree, if that is where the command writes.
    in_place: Option<Folder>,
    began: SystemTime,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The command has ended, and only what it left running still writes.
    closed: bool,
    heard: HashSet<PathBuf>,
    steps: Vec<Step>,
    refused: BTreeMap<PathBuf, String>,
}

impl Guard {
    pub fn new(session: &Arc<Session>, run: &RunId, site: &Site, tree: Tree, policy: Arc<Policy>) -> Arc<Self> {
        Arc::new(Self {
            session: Arc::downgrade(session),
            author: session.read(|state| review::author(state, run)),
            runtime: Handle::current(),
            policy,
            tree,
            in_place: (site.writes == Writes::InPlace).then(|| site.folder.clone()),
            began: SystemTime::now(),
            state: Mutex::default(),
        })
    }

    pub fn for_command(self: &Arc<Self>) -> WriteGuard {
        let this = self.clone();
        Arc::new(move |write| {
            let Err(reason) = this.judge(write) else { return true };
            this.state.lock().refused.insert(write.path.clone(), reason);
            false
        })
    }

    fn judge(&self, write: &Write) -> Result<(), String> {
        if !write.path.starts_with(&self.tree.root) {
            return Ok(());
        }
        self.policy.objection_to_writing(&write.path, &self.tree).map_or(Ok(()), Err)?;
        let Some(folder) = &self.in_place else { return Ok(()) };
        if write.existing.is_none() {
            self.state.lock().heard.insert(write.path.clone());
            return Ok(());
        }
        let mut around = write.path.ancestors().take_while(|path| *path != self.tree.root);
        if around.any(is_generated) { Ok(()) } else { self.keep(folder, &write.path, write.moves) }
    }

    /// Keeps the old bytes of a file that the scans around a command do not cover, such as one that git ignores.
    fn keep(&self, folder: &Folder, path: &Path, with_contents: bool) -> Result<(), String> {
        let Ok(found) = path.symlink_metadata() else { return Ok(()) };
        if found.is_dir() {
            let inside = with_contents.then(|| fs::read_dir(path).ok()).flatten().into_iter().flatten().flatten();
            let mut inside = inside.map(|entry| entry.path()).filter(|path| !is_generated(path));
            return inside.try_for_each(|path| self.keep(folder, &path, true));
        }
        let mut state = self.state.lock();
        let is_new = found.created().is_ok_and(|created| created >= self.began);
        if is_new || state.heard.contains(path) || !(found.is_file() || found.is_symlink()) {
            return Ok(());
        }
        let session = self.session.upgrade().ok_or("the session has ended")?;
        let (folder, author, file, closed) = (folder.clone(), self.author.clone(), path.to_owned(), state.closed);
        let begin = move |store: &Store| {
            let is_covered = store.covers(&folder, &file)?;
            Ok((is_covered, (!is_covered && !closed).then(|| store.begin_edit(&folder, &author, &file)).transpose()?))
        };
        match self.runtime.block_on(session.changes(begin)) {
            Ok((false, None)) => return Err("git ignores it, and the command that could be undone has ended".into()),
            Ok((_, step)) => state.steps.extend(step),
            Err(failure) => return Err(format!("its old contents could not be kept ({failure})")),
        }
        state.heard.insert(path.to_owned());
        Ok(())
    }

    /// Finishes the records, and says which writes were refused.
    pub async fn close(self: &Arc<Self>) -> Vec<String> {
        let this = self.clone();
        let take = move || {
            let mut state = this.state.lock();
            state.closed = true;
            (std::mem::take(&mut state.steps), std::mem::take(&mut state.refused))
        };
        let (steps, refused) = crate::blocking(take).await;
        if let Some((session, folder)) = self.session.upgrade().zip(self.in_place.clone()).filter(|_| !steps.is_empty())
        {
            let finish = move |store: &Store| steps.into_iter().map(|step| store.finish(&folder, step)).collect();
            let event = match session.changes(finish).await.map(|files: Vec<Vec<_>>| files.concat()) {
                Ok(files) => (!files.is_empty()).then_some(EventBody::Review { event: ReviewEvent::Changed { files } }),
                Err(failure) => {
                    let text = format!("What this call changed in ignored files was not recorded. {failure}");
                    Some(EventBody::Notice { level: Level::Warning, text })
                }
            };
            session.change(|transaction| event.map(|event| transaction.record(&self.author.run, event)));
        }
        // `git status` tries for a lock, and does without it.
        let told = refused.into_iter().filter(|(path, _)| !path.ends_with("index.lock")).take(MAX_REFUSALS_TOLD);
        told.map(|(path, reason)| format!("A write to {} was blocked: {reason}.", path.display())).collect()
    }
}
