//! Finding what may have changed in an overlay, from the folders in which something was written.

use super::overlay::Overlay;
use crate::{
    error::{At, Error, Result},
    files::{
        disk::is_draft,
        walk::{Listing, Rules},
    },
};
use banyan_workspace::Environment;
use std::{
    collections::{BTreeMap, BTreeSet},
    ffi::OsString,
    fs::{self, FileType},
    io::{self, ErrorKind},
    path::{Path, PathBuf},
    sync::Arc,
};

/// Which paths of an overlay count for review: those that git does not ignore now, or did not at the start.
pub(crate) struct ReviewFilter {
    overlay: Arc<Overlay>,
    environment: Environment,
    now: Side,
    start: Side,
}

struct Search {
    filter: ReviewFilter,
    upper: PathBuf,
    present: Listing,
    gone: Vec<PathBuf>,
}

struct Side {
    root: PathBuf,
    rules: Rules,
}

impl Side {
    fn new(root: PathBuf) -> Self {
        Self { rules: Rules::new(&root), root }
    }
}

impl Overlay {
    /// The covered files that were written with the folders that were written or removed, and the files that were removed.
    /// Any may have been so before.
    pub fn written(self: &Arc<Self>, environment: &Environment) -> Result<(Listing, Vec<PathBuf>)> {
        let (present, gone) = Default::default();
        let mut search = Search { filter: ReviewFilter::new(self, environment), upper: self.upper(), present, gone };
        search.visit("".as_ref(), true, true)?;
        Ok((search.present, search.gone))
    }
}

fn list(root: &Path, folder: &Path, is_there: bool) -> io::Result<BTreeMap<OsString, FileType>> {
    if !is_there {
        return Ok(BTreeMap::new());
    }
    match fs::read_dir(root.join(folder)) {
        Ok(entries) => entries.map(|entry| entry.and_then(|it| Ok((it.file_name(), it.file_type()?)))).collect(),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(BTreeMap::new()),
        Err(error) => Err(error),
    }
}

impl Search {
    /// Comparing the listings finds removals however the overlay has noted them.
    fn visit(&mut self, folder: &Path, is_there: bool, was_there: bool) -> Result<()> {
        let listings = list(&self.upper, folder, is_there).and_then(|written| {
            Ok((
                written,
                list(&self.filter.now.root, folder, is_there)?,
                list(&self.filter.start.root, folder, was_there)?,
            ))
        });
        let (written, now, start) = match listings {
            // What cannot be looked at has not thereby been deleted.
            Err(error) if error.kind() == ErrorKind::PermissionDenied => return Ok(()),
            listings => listings.at(folder)?,
        };
        let names: BTreeSet<_> = written.keys().chain(start.keys().filter(|name| !now.contains_key(*name))).collect();
        for name in names.into_iter().filter(|name| *name != ".git" && !is_draft(name)) {
            let path = folder.join(name);
            let [is_folder, was_folder] = [&now, &start].map(|side| side.get(name).map(FileType::is_dir));
            if self.filter.is_covered(&path, false, is_folder, was_folder) {
                match self.filter.now.root.join(&path).symlink_metadata().ok().filter(|_| is_folder == Some(false)) {
                    Some(metadata) if metadata.is_file() || metadata.is_symlink() => self.present.add(&path, &metadata),
                    _ => self.gone.push(path.clone()),
                }
            }
            if self.filter.is_covered(&path, true, is_folder, was_folder) {
                self.present.folders.push(path.clone());
                self.visit(&path, is_folder == Some(true), was_folder == Some(true))?;
            }
        }
        self.present.exceeded().map_or(Ok(()), |limit| Err(Error::TooLarge { root: self.upper.clone(), limit }))
    }
}

impl ReviewFilter {
    pub fn new(overlay: &Arc<Overlay>, environment: &Environment) -> Self {
        let (now, start) = (Side::new(overlay.view()), Side::new(overlay.start()));
        Self { overlay: overlay.clone(), environment: environment.clone(), now, start }
    }

    pub fn includes(&mut self, file: &Path) -> bool {
        if file.iter().any(|name| name == ".git" || is_draft(name)) {
            return false;
        }
        self.is_covered(file, false, Some(false), None) || {
            let was_folder = self.start.root.join(file).symlink_metadata().ok().map(|found| found.is_dir());
            self.is_covered(file, false, None, was_folder)
        }
    }

    /// Whether `path` counts as a file, or else as a `folder`. A new ignore rule hides no change to what counted before.
    fn is_covered(&mut self, path: &Path, folder: bool, is_folder: Option<bool>, was_folder: Option<bool>) -> bool {
        is_folder == Some(folder) && !self.now.rules.excludes(path, folder)
            || was_folder == Some(folder) && (!self.start.rules.excludes(path, folder) || self.holds_tracked(path))
    }

    fn holds_tracked(&mut self, path: &Path) -> bool {
        let Side { root, rules } = &mut self.start;
        let Some(repository) = path.ancestors().skip(1).find(|above| root.join(above).join(".git").exists()) else {
            return false;
        };
        let list = || {
            let files = self.overlay.git_at_start(repository, &self.environment).tracked(&[]);
            Arc::new(files.iter().map(|file| repository.join(file)).filter(|it| rules.excludes(it, false)).collect())
        };
        let tracked = self.overlay.tracked.lock().entry(repository.to_owned()).or_insert_with(list).clone();
        tracked.range(path.to_owned()..).next().is_some_and(|file| file.starts_with(path))
    }
}
