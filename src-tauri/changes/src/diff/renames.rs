//! Following a file through the renames that records have made.

use std::{
    collections::{BTreeSet, HashMap},
    path::{Path, PathBuf},
};

#[derive(Clone)]
pub(crate) struct Rename {
    pub record: i64,
    pub old: PathBuf,
    pub new: PathBuf,
}

#[derive(Clone, Default)]
pub(crate) struct Renames {
    /// Oldest first.
    log: Vec<Rename>,
    /// Places in the log.
    by_old: HashMap<PathBuf, Vec<usize>>,
    by_new: HashMap<PathBuf, Vec<usize>>,
}

impl FromIterator<Rename> for Renames {
    fn from_iter<I: IntoIterator<Item = Rename>>(log: I) -> Self {
        let mut renames = Self::default();
        log.into_iter().for_each(|rename| renames.push(rename));
        renames
    }
}

impl Renames {
    /// Records must come in the order of their numbers.
    pub fn push(&mut self, rename: Rename) {
        self.by_old.entry(rename.old.clone()).or_default().push(self.log.len());
        self.by_new.entry(rename.new.clone()).or_default().push(self.log.len());
        self.log.push(rename);
    }

    pub fn since(&self, record: i64) -> &[Rename] {
        &self.log[self.log.partition_point(|rename| rename.record < record)..]
    }

    /// The latest name of the file that `record` knew as `path`.
    pub fn follow<'a>(&'a self, record: i64, mut path: &'a Path) -> &'a Path {
        let mut next = self.log.len() - self.since(record).len();
        while let Some(&place) = self.by_old.get(path).and_then(|places| places.iter().find(|place| **place >= next)) {
            (path, next) = (&self.log[place].new, place + 1);
        }
        path
    }

    /// `path`, and each name from which renames have led to it.
    pub fn names_of<'a>(&'a self, path: &'a Path) -> BTreeSet<&'a Path> {
        let (mut names, mut pending) = (BTreeSet::new(), vec![path]);
        while let Some(name) = pending.pop() {
            if names.insert(name) {
                pending.extend(self.by_new.get(name).into_iter().flatten().map(|place| self.log[*place].old.as_path()));
            }
        }
        names
    }
}
