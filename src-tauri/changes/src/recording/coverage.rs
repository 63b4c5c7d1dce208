//! Which files a recording keeps: all but those in ignored folders that a tool makes. In a copy, it keeps those
//! that count for review.

use crate::{
    data_folder::ReviewFilter,
    files::{
        disk,
        walk::{self, Rules},
    },
    git::Git,
    store::SnapshotStore,
};
use banyan_workspace::system;
use std::{
    collections::{BTreeSet, HashMap, HashSet},
    ffi::OsString,
    fs::Metadata,
    path::{Path, PathBuf},
};

/// Paths are relative to the root.
pub(super) struct Coverage {
    root: PathBuf,
    /// Banyan's own folder, if that lies in the root.
    own: Option<PathBuf>,
    copy: Option<ReviewFilter>,
    /// They are read once, since the command may be about to delete them.
    rules: Rules,
    /// For each folder, the outermost generated one at or above it.
    verdicts: HashMap<OsString, Option<PathBuf>>,
    /// What git tracks in each generated folder. That is kept all the same.
    tracked: HashMap<PathBuf, HashSet<PathBuf>>,
    names_by_number: HashMap<u64, Vec<PathBuf>>,
    /// The generated folders that were written to.
    pub generated: BTreeSet<PathBuf>,
}

impl Coverage {
    pub fn new(store: &SnapshotStore, root: &Path) -> Self {
        let (mut rules, (verdicts, tracked, names_by_number, generated)) = (Rules::new(root), Default::default());
        rules.is_ignored(".gitignore".as_ref(), false);
        let own = walk::own_folder_in(root, &store.data.path).strip_prefix(root).ok().map(Path::to_owned);
        let copy = store.data.mount(root).ok().flatten().map(|overlay| ReviewFilter::new(&overlay, &store.environment));
        Self { root: root.to_owned(), own, copy, rules, verdicts, tracked, names_by_number, generated }
    }

    /// Also notes a generated folder as written to.
    pub fn includes(&mut self, store: &SnapshotStore, file: &Path, exists: bool) -> bool {
        if let Some(copy) = &mut self.copy {
            return copy.includes(file);
        }
        if self.own.as_ref().is_some_and(|own| file.starts_with(own)) {
            return false;
        }
        let Some(folder) = self.generated_at(file.parent().unwrap_or(file)) else { return true };
        let is_tracked = exists && self.tracked_in(store, &folder).contains(file);
        if !is_tracked {
            self.generated.insert(folder);
        }
        is_tracked
    }

    pub fn generated_at(&mut self, folder: &Path) -> Option<PathBuf> {
        if let Some(verdict) = self.verdicts.get(folder.as_os_str()) {
            return verdict.clone();
        }
        let above = self.generated_at(folder.parent()?);
        let verdict = above.or_else(|| self.rules.is_generated(folder).then(|| folder.to_owned()));
        self.verdicts.insert(folder.into(), verdict.clone());
        verdict
    }

    /// For a folder that has shown what it is only since its first files were written.
    pub fn learn_generated(&mut self, folder: PathBuf) {
        if self.generated.insert(folder.clone()) {
            self.verdicts.retain(|known, _| !Path::new(known).starts_with(&folder));
            self.verdicts.insert(folder.clone().into(), Some(folder));
        }
    }

    fn tracked_in(&mut self, store: &SnapshotStore, folder: &Path) -> &HashSet<PathBuf> {
        let list = || {
            // A copy's repositories are its agent's to configure, so git is not run on them.
            self.copy.is_none().then_some(())?;
            let repository = folder.ancestors().find(|above| self.root.join(above).join(".git").exists());
            // There is one of these in every package, and a call of git for each would be felt.
            let repository = repository.filter(|_| !folder.ends_with("__pycache__"))?;
            let inside = Path::new(".").join(folder.strip_prefix(repository).ok()?);
            let names = Git::new(&self.root.join(repository), &store.environment).tracked(&[&inside]);
            Some(names.iter().map(|name| repository.join(name)).collect())
        };
        self.tracked.entry(folder.to_owned()).or_insert_with(|| list().unwrap_or_default())
    }

    /// The paths that `folder` and all that is in it have if it lies at `at`.
    pub fn files_in(&mut self, store: &SnapshotStore, folder: &Path, at: &Path) -> Vec<PathBuf> {
        if let Some(generated) = self.generated_at(at) {
            let tracked = self.tracked_in(store, &generated).iter().filter(|file| file.starts_with(at));
            let tracked = tracked.cloned().collect();
            self.generated.insert(generated);
            return tracked;
        }
        let mut files = vec![at.to_owned()];
        for entry in disk::entries(folder) {
            let path = at.join(entry.file_name().unwrap_or_default());
            if entry.symlink_metadata().is_ok_and(|found| found.is_dir()) {
                files.extend(self.files_in(store, &entry, &path));
            } else if self.includes(store, &path, true) {
                files.push(path);
            }
        }
        files
    }

    /// The hard links to a file. Only a walk can find them.
    pub fn other_names(&mut self, store: &SnapshotStore, file: &Path, found: &Metadata) -> Vec<PathBuf> {
        let number = system::file_number(found);
        if self.names_by_number.get(&number).is_none_or(|names| !names.iter().any(|name| name == file)) {
            self.names_by_number.clear();
            for (path, stamp) in
                walk::recorded(&self.root, &store.data.path).map(|listing| listing.files).unwrap_or_default()
            {
                self.names_by_number.entry(disk::read_stamp(&stamp).0).or_default().push(path.into());
            }
        }
        self.names_by_number.get(&number).into_iter().flatten().filter(|name| *name != file).cloned().collect()
    }
}
