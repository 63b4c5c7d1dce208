//! Taking changes back while keeping later work.

pub mod outcome;
mod part;
mod plan;
pub mod scope;
mod undone;

use crate::{
    apply::Writer,
    diff::view,
    error::{At, Result, refuse},
    files::Folder,
    records::{Author, Kind, effect, nodes, taken},
    store::SnapshotStore,
};
use banyan_protocol::{
    SessionId,
    review::{Conflict, UndoId, UndoPreview},
};
use plan::{UndoPlan, plan};
use scope::{Scope, gaps};
use std::fs;

pub fn preview_undo(store: &SnapshotStore, folder: &Folder, session: &SessionId, scope: &Scope) -> Result<UndoPreview> {
    let _overlay = store.data.mount(&folder.root)?;
    store.transaction(|db| {
        let records = scope::select(db, folder, session, scope)?;
        let UndoPlan { parts, writes, conflicts, shared, .. } = plan(db, folder, scope, &records, &[])?;
        let nodes = nodes::standing_alone(&writes.nodes, &writes.changes);
        let reverted = records.iter().filter(|record| parts.contains_key(&record.id));
        Ok(UndoPreview {
            files: view::with_nodes(view::files(db, folder, &writes.changes, &writes.renames)?, folder, &nodes),
            conflicts,
            shared,
            commits: reverted.filter_map(|record| record.git_commit.clone()).collect(),
            generated: scope::generated(db, folder, &records)?,
            gaps: gaps(&records),
            templates: Default::default(),
        })
    })
}

/// The files named in `keep` stay as they are. Where a name `is_confirmed`, later work in the same lines is
/// overwritten; undoing the undo brings it back.
pub fn undo(
    store: &SnapshotStore,
    folder: &Folder,
    author: &Author,
    scope: &Scope,
    keep: &[String],
    is_confirmed: impl Fn(&String) -> bool,
) -> Result<UndoId> {
    let (root, _overlay) = (&folder.root, store.data.mount(&folder.root)?);
    let writer = Writer::lock(store)?;
    let UndoPlan { parts, writes, conflicts, shared, aliases } =
        store.transaction(|db| plan(db, folder, scope, &scope::select(db, folder, &author.session, scope)?, keep))?;
    // A rewind may concern the conversation alone, and so may taking it back.
    if parts.is_empty() && !matches!(scope, Scope::Since(_) | Scope::Rewind(_)) {
        return refuse("there is nothing to undo");
    }
    let changes = &writes.changes;
    let overwrites = |conflict: &&Conflict| changes.iter().any(|change| folder.name(&change.path) == conflict.path);
    let names = conflicts.iter().map(|conflict| &conflict.path).chain(&shared).chain(aliases.all());
    let confirmed = aliases.around(names.filter(|name| is_confirmed(name)).cloned());
    let mut unconfirmed = conflicts.iter().filter(|conflict| !confirmed.contains(&conflict.path));
    if let Some(Conflict { path, cause, .. }) = unconfirmed.find(overwrites) {
        return refuse(format!("{path} {cause}, so undoing needs confirmation"));
    }
    if let Some(path) = shared.iter().find(|path| !confirmed.contains(*path)) {
        return refuse(format!("{path} may have been changed by someone else, so undoing needs confirmation"));
    }
    // A command may have removed the whole project. A folder that is gone for another reason stays gone.
    let restores = changes.iter().any(|change| change.before.is_none() && change.path.is_relative());
    if conflicts.is_empty() && !store.data.holds(root) && restores {
        fs::create_dir_all(root).at(root)?;
    }
    folder.expect_present()?;
    let undo = writer.apply(Kind::Undo, root, author, &writes, |db, undo| {
        effect::revert(db, undo, &parts)?;
        taken::reverse(db, undo, &parts)?;
        taken::follow_lines(db, undo, root, changes)
    })?;
    Ok(UndoId(undo as u32))
}
