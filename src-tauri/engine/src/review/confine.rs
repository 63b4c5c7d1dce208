//! The three promises: a read-only run cannot change the project, an isolated run cannot change the main checkout,
//! and no command reads what is denied to Read.

use super::{Workplace, copy};
use crate::blocking;
use banyan_changes::Worktree;
use banyan_permissions::{Policy, is_read_only_command};
use banyan_protocol::{Access, Outcome, ToolOutput, review::Isolation};
use banyan_tools::Place;
use banyan_workspace::{Overlay, Sandbox, files::resolve, sandbox};
use serde_json::Value;
use std::{path::Path, sync::Arc};

/// How one call is confined.
#[derive(Default)]
pub(crate) struct Confinement {
    pub sandbox: Option<Sandbox>,
    /// Where the command runs, if not in the run's own place.
    pub place: Option<Arc<Place>>,
    /// It cannot reach beyond the run's copy, so it may run unasked.
    pub sealed: bool,
    /// A promise cannot be kept for this call, so the user is asked in every mode, with this reason.
    pub unprotected: Option<String>,
}

pub(super) fn in_copy(worktree: &Worktree) -> Sandbox {
    let writable = vec![worktree.folder.root.clone()];
    Sandbox { writable, read_only: worktree.borrowed(), ..Sandbox::default() }
}

impl Workplace {
    /// Called for every call, before its verdict.
    pub async fn confine(
        &self,
        access: &Access,
        input: &Value,
        policy: Arc<Policy>,
    ) -> Result<Confinement, ToolOutput> {
        self.prepare_for(access).await.map_err(|failure| ToolOutput::failed(failure.message))?;
        match access {
            Access::Shell { command } => {
                self.confine_command(command, input["dangerouslyDisableSandbox"] != true, policy).await
            }
            Access::Write { path } => self.keep_in_copy(path).map(|()| Confinement::default()),
            _ => Ok(Confinement::default()),
        }
    }

    /// Paths of the main checkout were mapped into the copy, but a link can lead back out.
    fn keep_in_copy(&self, path: &Path) -> Result<(), ToolOutput> {
        let Some(Worktree { folder, source, .. }) = self.worktree.get() else { return Ok(()) };
        let real = resolve(path);
        if real.starts_with(&folder.root) || !real.starts_with(&source.root) {
            return Ok(());
        }
        let text = format!(
            "{} leads into the main checkout, which you cannot change. Your copy is {}.",
            path.display(),
            folder.root.display()
        );
        Err(ToolOutput::new(Outcome::Denied, text))
    }

    async fn confine_command(
        &self,
        command: &str,
        may_seal: bool,
        policy: Arc<Policy>,
    ) -> Result<Confinement, ToolOutput> {
        let (root, rules) = (self.place.root.clone(), policy.clone());
        let mut hidden = blocking(move || rules.unreadable_paths(&root)).await;
        let risk = match (self.read_only, &self.owner) {
            (_, Some(_)) => "changing the main checkout",
            (true, None) => "changing the project",
            (false, None) if hidden.is_empty() => return Ok(Confinement::default()),
            (false, None) => "reading files that are denied to Read",
        };
        if let Err(problem) = blocking(sandbox::available).await {
            let unprotected = Some(format!("Nothing keeps this command from {risk}: {problem}."));
            return Ok(Confinement { unprotected, ..Confinement::default() });
        }

        let mut sandbox = self.worktree.get().map(in_copy).unwrap_or_default();
        let mut place = None;
        if self.read_only && self.owner.as_ref().is_none_or(|(owner, _)| *owner != self.run) {
            let root = self.folder().root;
            let can_overlay = !self.scratch().starts_with(&root) && blocking(sandbox::has_overlays).await;
            if can_overlay {
                self.cover(&mut sandbox, &root);
            } else if is_read_only_command(command) && !self.stand_in.initialized() {
                sandbox.read_only.push(root);
            } else {
                let stand_in = self.stand_in().await?;
                sandbox = in_copy(stand_in);
                let root = stand_in.folder.project.clone();
                place = Some(Arc::new(Place { root: root.clone(), main_checkout: Some(self.session.root.clone()) }));
                hidden.extend(blocking(move || policy.unreadable_paths(&root)).await);
            }
        }
        // Its snapshots and journal hold what the rules may deny.
        hidden.push(self.session.engine.home().to_owned());
        sandbox.read_only.push(self.session.outputs());
        let sealed = may_seal && self.owner.is_some();
        Ok(Confinement { sandbox: Some(Sandbox { hidden, sealed, ..sandbox }), place, sealed, unprotected: None })
    }

    /// Makes everything in `root` writable to this run alone, until it reports.
    fn cover(&self, sandbox: &mut Sandbox, root: &Path) {
        sandbox.writable.clear();
        sandbox.overlays.push(Overlay { lower: root.to_owned(), at: root.to_owned(), scratch: self.scratch() });
        // A linked worktree keeps its refs and index outside itself.
        let outside = self.folder().outer_git_folder().filter(|_| self.owner.is_none());
        sandbox.overlays.extend(outside.map(|git| Overlay { lower: git.clone(), at: git, scratch: self.scratch() }));
        for (index, overlay) in sandbox.overlays.iter_mut().rev().enumerate() {
            overlay.scratch = self.scratch().join(index.to_string());
        }
    }

    async fn stand_in(&self) -> Result<&Worktree, ToolOutput> {
        let isolation = Isolation {
            from_task: self.owner.as_ref().map(|(owner, _)| owner.clone()),
            throwaway: true,
            rerun_of: None,
        };
        let made = self.stand_in.get_or_try_init(|| copy::open(&self.session, &self.run, &isolation, None)).await;
        made.map_err(|failure| ToolOutput::failed(failure.message))
    }
}
