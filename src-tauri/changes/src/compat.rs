//! The store's earlier methods, for callers that do not use the functions yet.

use crate::*;
use banyan_protocol::{
    RunId, SessionId,
    review::{Committed, Conflict, FilePick, Offer, UndoId, UndoPreview},
};
use std::path::Path;

macro_rules! forward {
    ($($name:ident => $function:path, ($($argument:ident: $type:ty),*) -> $output:ty;)*) => {
        impl SnapshotStore {$(
            pub fn $name(&self, $($argument: $type),*) -> $output {
                $function(self, $($argument),*)
            }
        )*}
    };
}

forward! {
    accept => accept, (f: &Folder, a: &Author, p: Option<&[FilePick]>) -> Result<Vec<Conflict>>;
    branch => branch, (r: &RunId, f: &Folder, n: &str, m: &str) -> Result<Committed>;
    discard => discard, (r: &RunId) -> Result<()>;
    restore => restore, (r: &RunId) -> Result<()>;
    mark_conflicts => mark_conflicts, (r: &RunId, f: &Folder) -> Result<Vec<Conflict>>;
    offer => offer, (r: &RunId, f: &Folder) -> Result<Option<Offer>>;
    review => review, (r: &RunId, f: &Folder) -> Result<Option<Review>>;
    patch => patch, (f: &Folder, s: &SessionId, r: Vec<RunId>, shown: impl Fn(&Path) -> bool) -> Result<String>;
    preview_undo => preview_undo, (f: &Folder, s: &SessionId, scope: &Scope) -> Result<UndoPreview>;
    undo => undo, (f: &Folder, a: &Author, s: &Scope, k: &[String], c: bool) -> Result<UndoId>;
    changes_of => changes_of, (f: &Folder, s: &SessionId, r: Vec<RunId>) -> Result<Outcome>;
    steps_of => steps_of, (f: &Folder, s: &SessionId, r: Vec<RunId>) -> Result<Vec<RecordedStep>>;
    forget_generated => forget_generated, (f: &Folder, n: &str) -> Result<()>;
    begin_edit => begin_edit, (f: &Folder, a: &Author, p: &Path) -> Result<OpenRecord>;
    begin_command => begin_command, (f: &Folder, a: &Author, c: &str, l: bool) -> Result<OpenRecord>;
    finish_abandoned_steps => finish_abandoned_steps, () -> Result<()>;
    turn_back => turn_back, (r: &WorktreeRequest, w: &Worktree, s: &StartingPoint) -> Result<Vec<String>>;
    adopt => adopt_copies, (s: &SessionId, f: &Folder, o: &[Owner]) -> ();
    clean_up => clean_up_copy, (r: &RunId) -> Result<bool>;
    export => export_copy, (r: &RunId, p: &Path) -> Result<()>;
    refresh => refresh_copy, (r: &RunId) -> Result<()>;
    worktree => Worktree::open, (r: &WorktreeRequest) -> Result<Worktree>;
    depot => PackRepository::open, (g: &Path, r: &Path) -> Result<PackRepository<'_>>;
}

impl SnapshotStore {
    pub fn finish(&self, folder: &Folder, record: OpenRecord) -> Result<Changed> {
        record.finish(self, folder)
    }

    pub fn finish_setup(&self, worktree: &Worktree) -> Result<()> {
        worktree.finish_setup(self)
    }
}
