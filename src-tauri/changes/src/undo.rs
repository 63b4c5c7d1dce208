//! Taking changes back while keeping later work.

use crate::{
    Author, Folder, Scope,
    disk::path_of,
    effect::Parts,
    emptied,
    entry::Change,
    error::{At, Result, refuse},
    merge::Plan,
    records::Kind,
    scope::{Record, gaps},
    store::{Db, Store},
    view::{self, Item},
};
use banyan_protocol::{
    SessionId,
    review::{Conflict, UndoId, UndoPreview},
};
use std::{
    collections::{BTreeSet, HashMap, HashSet},
    fs,
    path::{Path, PathBuf},
    time::SystemTime,
};

struct Undoing {
    records: Vec<Record>,
    parts: Parts,
    changes: Vec<Change>,
    conflicts: Vec<Conflict>,
    shared: Vec<String>,
    /// When the oldest step that is taken back in each file began.
    began: HashMap<PathBuf, SystemTime>,
}

impl Db<'_> {
    /// What is in effect of the records. Taking an undo back may put an older one of them into effect again.
    fn parts_to_revert(&self, records: &[Record], cancels: impl Fn(&Path) -> bool) -> Result<Parts> {
        let ids: HashSet<_> = records.iter().map(|record| record.id).collect();
        let mut parts = Parts::new();
        for &Record { id, .. } in records {
            for path in self.paths_of(id)? {
                let reverted = self.reverted_by(id, &path)?;
                let cancels_out =
                    cancels(&path) && !reverted.is_empty() && reverted.iter().all(|record| ids.contains(record));
                if !cancels_out && self.undone_by(id, &path, &parts)?.is_none() {
                    parts.entry(id).or_default().insert(path);
                }
            }
        }
        Ok(parts)
    }

    /// A rewind reverses every record in turn. Where that clashes, it may help to leave out an undo and what it reverted.
    fn plan_undo(&self, folder: &Folder, session: &SessionId, scope: &Scope, keep: &[String]) -> Result<Undoing> {
        let plan = |cancelled: &HashSet<&String>| {
            let records = self.select(folder, session, scope)?;
            let parts = self.parts_to_revert(&records, |path| cancelled.contains(&folder.name(path)))?;
            self.plan_parts(folder, records, parts, keep)
        };
        let in_turn = plan(&HashSet::new())?;
        if in_turn.conflicts.is_empty() || !matches!(scope, Scope::Since(_)) {
            return Ok(in_turn);
        }
        let mut cancelled = in_turn.conflicts.iter().map(|conflict| &conflict.path).collect();
        let unhelped = plan(&cancelled)?.conflicts;
        cancelled.retain(|path| !unhelped.iter().any(|conflict| conflict.path == **path));
        plan(&cancelled)
    }

    fn plan_parts(&self, folder: &Folder, records: Vec<Record>, mut parts: Parts, keep: &[String]) -> Result<Undoing> {
        let mut reversals = Vec::new();
        for (record, paths) in parts.iter().rev() {
            let changes = self.changes(*record)?;
            let reversed = changes.iter().filter(|change| paths.contains(&change.path)).map(Change::reversed);
            reversals.push((*record, view::items(self, &Vec::from_iter(reversed))?));
        }
        let renames = Vec::from_iter(
            reversals
                .iter()
                .flat_map(|(_, items)| items)
                .filter_map(|item| Some([item.renamed_from.as_ref()?.path.as_path(), item.change.path.as_path()])),
        );
        let mut kept = with_other_names(folder, keep.iter().cloned().collect(), &renames);
        let is_kept = |item: &&Item| kept.contains(&folder.name(&item.change.path));

        let (mut plan, mut shared, mut began) = (Plan::new(self, folder), BTreeSet::new(), HashMap::new());
        for (record, items) in &reversals {
            let doubted = "SELECT path FROM changes JOIN records ON id = record
                           WHERE id = ? AND (changes.shared OR records.shared)";
            let doubted = self.rows(doubted, [record], |row| Ok(path_of(row.get_ref(0)?.as_blob()?)))?;
            let (doubted, time): (HashSet<_>, _) = (doubted.into_iter().collect(), self.began_at(*record)?);
            for item in items.iter().filter(|item| !is_kept(item)) {
                plan.add_item(item)?;
                for Change { path, .. } in item.changes() {
                    shared.extend(doubted.contains(path).then(|| folder.name(path)));
                    began.insert(path.clone(), time);
                }
            }
        }
        let (changes, conflicts) = plan.finish()?;
        let written: HashSet<_> = changes.iter().map(|change| folder.name(&change.path)).collect();
        // A file that cannot be written stays as it is, and so its change stays in effect.
        kept.extend(conflicts.iter().map(|conflict| conflict.path.clone()).filter(|path| !written.contains(path)));
        // So does a change that later work has replaced, since undoing that work would bring it back.
        for (record, paths) in
            parts.iter().filter(|(id, _)| records.iter().any(|it| it.id == **id && it.kind != "undo"))
        {
            for path in paths.iter().filter(|path| !written.contains(&folder.name(path))) {
                kept.extend(self.is_superseded(*record, path, &parts)?.then(|| folder.name(path)));
            }
        }
        parts.values_mut().for_each(|paths| paths.retain(|path| !kept.contains(&folder.name(path))));
        parts.retain(|_, paths| !paths.is_empty());

        let shared = with_other_names(folder, shared, &renames).into_iter().filter(|name| written.contains(name));
        Ok(Undoing { records, parts, changes, conflicts, shared: shared.collect(), began })
    }
}

/// A file is the same file under each name that it has had.
fn with_other_names(folder: &Folder, mut names: BTreeSet<String>, renames: &[[&Path; 2]]) -> BTreeSet<String> {
    let mut known = 0;
    while names.len() > known {
        known = names.len();
        for pair in renames.iter().map(|pair| pair.map(|path| folder.name(path))) {
            if pair.iter().any(|name| names.contains(name)) {
                names.extend(pair);
            }
        }
    }
    names
}

impl Store {
    pub fn preview_undo(&self, folder: &Folder, session: &SessionId, scope: &Scope) -> Result<UndoPreview> {
        let _overlay = self.mount(&folder.root)?;
        self.with(|db| {
            let Undoing { records, parts, changes, conflicts, shared, .. } =
                db.plan_undo(folder, session, scope, &[])?;
            let reverted = records.iter().filter(|record| parts.contains_key(&record.id));
            Ok(UndoPreview {
                files: view::files(db, folder, &changes)?,
                conflicts,
                shared,
                commits: reverted.filter_map(|record| record.git_commit.clone()).collect(),
                generated: db.generated(folder, &records)?,
                gaps: gaps(&records),
            })
        })
    }

    /// The files named in `keep` stay as they are. With `confirmed`, later work in the same lines is overwritten;
    /// undoing the undo brings it back.
    pub fn undo(
        &self,
        folder: &Folder,
        author: &Author,
        scope: &Scope,
        keep: &[String],
        confirmed: bool,
    ) -> Result<UndoId> {
        let (root, _overlay) = (&folder.root, self.mount(&folder.root)?);
        let writer = self.writer()?;
        let Undoing { records, parts, changes, conflicts, shared, began } =
            self.with(|db| db.plan_undo(folder, &author.session, scope, keep))?;
        // A rewind may concern the conversation alone, and so may taking it back.
        let is_wanted_anyway = match scope {
            Scope::Since(_) => true,
            Scope::Undo(id) => {
                !records.is_empty() && (!keep.is_empty() || self.with(|db| db.paths_of(id.0.into()))?.is_empty())
            }
            Scope::Runs(_) | Scope::Step(_) => false,
        };
        if parts.is_empty() && !is_wanted_anyway {
            return refuse("there is nothing to undo");
        }
        let overwrites = |conflict: &&Conflict| changes.iter().any(|change| folder.name(&change.path) == conflict.path);
        if !confirmed && let Some(Conflict { path, cause, .. }) = conflicts.iter().find(overwrites) {
            return refuse(format!("{path} {cause}, so undoing needs confirmation"));
        }
        if !confirmed && let Some(path) = shared.first() {
            return refuse(format!("{path} may have been changed by someone else, so undoing needs confirmation"));
        }
        // A command may have removed the whole project. A folder that is gone for another reason stays gone.
        let is_restored = |change: &Change| change.before.is_none() && change.path.is_relative();
        if conflicts.is_empty() && !root.starts_with(&self.folder) && changes.iter().any(is_restored) {
            fs::create_dir_all(root).at(root)?;
        }
        folder.expect_present()?;
        let renamed = emptied::renamed(root, &changes);
        let undo = writer.apply(Kind::Undo, root, author, &changes, |db, undo| db.revert(undo, &parts))?;
        emptied::remove(root, &changes, |empty, file| {
            renamed.contains(empty) || began.get(file).is_some_and(|at| emptied::was_made_since(&root.join(empty), *at))
        });
        Ok(UndoId(undo as u32))
    }
}
