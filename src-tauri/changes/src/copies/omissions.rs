//! What a copy leaves out, and the sentences that say so.

use super::{
    manifest::{Handling, Manifest},
    request::WorktreeRequest,
    survey::Survey,
};
use crate::{
    data_folder::DataFolder,
    error::{Error, Result},
    files::{
        Folder,
        walk::{self, Rules},
    },
    git::Git,
};
use banyan_workspace::{Environment, generated::is_generated};
use ignore::gitignore::Gitignore;
use std::{
    collections::{BTreeMap, BTreeSet},
    ops::AddAssign,
    path::{Path, PathBuf},
};

/// How much of the ignored files a copy takes, apart from dependencies.
const MAX_IGNORED: Weight = Weight { bytes: 2 << 30, files: 200_000 };
const MAX_NAMED: usize = 10;
/// Git is given this many paths at once, so that its command line stays within the system's limit.
const MAX_PATHSPECS: usize = 100;

#[derive(Default)]
pub(super) struct Omissions {
    /// None lies inside another.
    pub paths: Vec<PathBuf>,
    /// The tracked files among them, which git must not take for deleted.
    pub tracked: BTreeSet<PathBuf>,
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, Default)]
struct Weight {
    bytes: u64,
    files: usize,
}

impl AddAssign for Weight {
    fn add_assign(&mut self, other: Self) {
        self.bytes += other.bytes;
        self.files += other.files;
    }
}

impl Weight {
    fn is_too_much(self) -> bool {
        self.bytes > MAX_IGNORED.bytes || self.files > MAX_IGNORED.files
    }
}

impl Survey {
    /// Takes out of the manifest what no copy should hold.
    pub fn omit(&mut self, request: &WorktreeRequest, environment: &Environment) -> Result<Omissions> {
        let source = &request.source;
        let mut omissions = Omissions::default();
        let denied = request.hidden.iter().filter_map(|path| path.strip_prefix(&source.root).ok());
        omissions.paths.extend(denied.filter(|path| self.manifest.remove(path)).map(Path::to_owned));
        if !omissions.paths.is_empty() {
            omissions.notes.push("The copy lacks the files that a rule denies to Read.".into());
        }
        omissions.add(source, self.unreadable.clone(), "The copy lacks what could not be read", "");
        self.repositories.retain(|origin| self.manifest.0.contains_key(&origin.path.join(".git")));
        omissions.tracked = self.tracked_under(&omissions.paths, environment);

        let mut rules = Rules::new(&source.root);
        let advice = " Naming them in .worktreeinclude brings them along.";
        let secrets = self.secrets(&mut rules);
        let secrets = self.remove_unless_wanted(source, secrets, environment);
        omissions.add(source, secrets, "The copy lacks these ignored files, which may hold secrets", advice);
        let surplus = self.surplus(&mut rules)?;
        let surplus = self.remove_unless_wanted(source, surplus, environment);
        omissions.add(source, surplus, "The copy lacks these ignored files, which are too large", advice);
        self.repositories.retain(|origin| self.manifest.0.contains_key(&origin.path.join(".git")));
        Ok(omissions)
    }

    /// The folders whose files may be left out.
    fn ordinary_folders(&self) -> impl Iterator<Item = &PathBuf> {
        self.manifest.0.iter().filter(|(_, contents)| contents.handling == Handling::Ordinary).map(|(path, _)| path)
    }

    fn secrets(&self, rules: &mut Rules) -> Vec<PathBuf> {
        let mut secrets = Vec::new();
        for folder in self.ordinary_folders() {
            for item in self.manifest.items(folder).iter().filter(|item| item.has_secret_name) {
                let path = folder.join(&item.name);
                // A build's `credentials` folder is compiled code, but builds do copy `.env` files.
                let is_built = |above: &Path| is_generated(&self.root.join(above)) && rules.is_ignored(above, true);
                let is_code = !item.name.as_encoded_bytes().starts_with(b".env") && folder.ancestors().any(is_built);
                let is_environment = self.manifest.0.get(&path).is_some_and(|it| it.handling != Handling::Ordinary);
                if !is_code && !is_environment && rules.is_ignored(&path, item.is_folder) {
                    secrets.push(path);
                }
            }
        }
        secrets.sort();
        secrets.dedup_by(|inner, outer| inner.starts_with(outer));
        secrets
    }

    /// The largest of the ignored files and folders, without which the rest are within the limit.
    fn surplus(&self, rules: &mut Rules) -> Result<Vec<PathBuf>> {
        let files = |folder| self.manifest.items(folder).iter().filter(|item| !item.is_folder);
        let mut all = Weight::default();
        self.ordinary_folders().flat_map(|it| files(it)).for_each(|item| all += Weight { bytes: item.size, files: 1 });
        if !all.is_too_much() {
            return Ok(Vec::new());
        }

        let (mut covered, mut ignored) = (Weight::default(), BTreeMap::<PathBuf, Weight>::new());
        for folder in self.ordinary_folders() {
            let top = folder.ancestors().take_while(|above| rules.excludes(above, true)).last();
            for item in files(folder) {
                let (path, bytes) = (folder.join(&item.name), item.size);
                match top.or_else(|| rules.excludes(&path, false).then_some(&path)) {
                    Some(top) => *ignored.entry(top.to_owned()).or_default() += Weight { bytes, files: 1 },
                    None => covered += Weight { bytes: walk::stored_size(bytes), files: 1 },
                }
            }
        }
        if let Some(limit) = walk::exceeded_limit(covered.files, covered.bytes) {
            return Err(Error::TooLarge { root: self.root.clone(), limit });
        }
        let mut ignored = Vec::from_iter(ignored);
        ignored.sort_by_key(|(_, weight)| weight.bytes);
        let mut taken = Weight::default();
        ignored.retain(|(_, weight)| {
            let mut more = taken;
            more += *weight;
            taken = if more.is_too_much() { taken } else { more };
            more.is_too_much()
        });
        Ok(ignored.into_iter().map(|(path, _)| path).collect())
    }

    /// Spares what git tracks and what a `.worktreeinclude` names. Returns what went.
    fn remove_unless_wanted(
        &mut self,
        source: &Folder,
        paths: Vec<PathBuf>,
        environment: &Environment,
    ) -> Vec<PathBuf> {
        let tracked = self.tracked_under(&paths, environment);
        let lists = [&source.root, &source.project].map(|folder| Gitignore::new(folder.join(".worktreeinclude")).0);
        let is_wanted = |path: &Path| {
            let file = source.root.join(path);
            let mut lists = lists.iter().filter(|list| !list.is_empty() && file.starts_with(list.path()));
            tracked.contains(path) || lists.any(|list| list.matched_path_or_any_parents(&file, false).is_ignore())
        };
        let mut unwanted = Vec::new();
        for path in paths {
            self.find_unwanted(path, &is_wanted, &mut unwanted);
        }
        unwanted.retain(|path| self.manifest.remove(path));
        unwanted
    }

    /// Says whether any of `path` stays.
    fn find_unwanted(&self, path: PathBuf, is_wanted: &impl Fn(&Path) -> bool, unwanted: &mut Vec<PathBuf>) -> bool {
        if is_wanted(&path) {
            return true;
        }
        let (count, mut stays) = (unwanted.len(), false);
        for item in self.manifest.items(&path) {
            stays |= self.find_unwanted(path.join(&item.name), is_wanted, unwanted);
        }
        if !stays {
            unwanted.truncate(count);
            unwanted.push(path);
        }
        stays
    }

    fn tracked_under(&self, paths: &[PathBuf], environment: &Environment) -> BTreeSet<PathBuf> {
        let mut by_repository = BTreeMap::<&Path, Vec<&Path>>::new();
        for path in paths {
            let inside =
                self.repositories.iter().rev().find_map(|it| Some((&it.path, path.strip_prefix(&it.path).ok()?)));
            inside.into_iter().for_each(|(repository, path)| by_repository.entry(repository).or_default().push(path));
        }
        let mut tracked = BTreeSet::new();
        for (repository, paths) in by_repository {
            let git = Git::new(&self.root.join(repository), environment);
            let files = paths.chunks(MAX_PATHSPECS).flat_map(|paths| git.tracked(paths));
            tracked.extend(files.map(|file| repository.join(file)));
        }
        tracked
    }
}

impl Omissions {
    fn add(&mut self, source: &Folder, paths: Vec<PathBuf>, what: &str, advice: &str) {
        if !paths.is_empty() {
            self.notes.push(format!("{what}: {}.{advice}", source.name_some(paths.iter(), MAX_NAMED)));
            self.paths.extend(paths);
        }
    }
}

/// What a new copy is to hold.
pub(super) struct Inventory {
    pub survey: Survey,
    pub omissions: Omissions,
}

impl Inventory {
    pub fn take(
        data: &DataFolder,
        request: &WorktreeRequest,
        known: Option<&Manifest>,
        environment: &Environment,
    ) -> Result<Self> {
        let source = &request.source.root;
        let mut survey = Survey::take(source, walk::own_folder_in(source, &data.path), known)?;
        Ok(Self { omissions: survey.omit(request, environment)?, survey })
    }
}
