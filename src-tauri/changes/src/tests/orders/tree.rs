//! The files of an order. Each line is its number and a token, and no token is written twice.

use super::actions::{Edit, LINES, OPTIONAL};
use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

/// The first file, and the two names of the second.
pub const NAMES: [&str; 3] = ["a.txt", "b.txt", "c.txt"];

pub type Tokens = BTreeSet<String>;

#[derive(Clone, Debug, PartialEq)]
pub struct Tree(pub BTreeMap<&'static str, String>);

/// The lines that nobody has written are not tokens.
pub fn is_token(line: &str) -> bool {
    line.contains(" by ")
}

fn blank(file: usize) -> String {
    (0..LINES).map(|line| format!("{line:02} of {file}\n")).collect()
}

impl Tree {
    pub fn start() -> Self {
        Self([0, 1].map(|file| (NAMES[file], blank(file))).into())
    }

    pub fn read(root: &Path) -> Self {
        Self(NAMES.into_iter().filter_map(|name| Some((name, fs::read_to_string(root.join(name)).ok()?))).collect())
    }

    /// The names whose files differ in `other`.
    pub fn differences(&self, other: &Self) -> Vec<&'static str> {
        NAMES.into_iter().filter(|name| self.0.get(name) != other.0.get(name)).collect()
    }

    pub fn write(&self, root: &Path, name: &str) {
        self.0.get(name).map_or_else(|| fs::remove_file(root.join(name)), |it| fs::write(root.join(name), it)).unwrap();
    }

    pub fn tokens(&self) -> Tokens {
        self.0.values().flat_map(|text| text.lines()).filter(|line| is_token(line)).map(str::to_owned).collect()
    }

    /// Whether a merge has doubled a line, or moved one.
    pub fn is_garbled(&self) -> bool {
        self.0.values().any(|text| !text.lines().is_sorted_by(|one, next| one[..2] < next[..2]))
    }

    fn name(&self, file: usize) -> &'static str {
        if file == 1 && self.0.contains_key(NAMES[2]) { NAMES[2] } else { NAMES[file] }
    }

    /// `writer` is part of each new token.
    pub fn edited(&self, edits: &[Edit], writer: &str) -> Self {
        let mut tree = self.clone();
        for edit in edits {
            match *edit {
                Edit::Line(file, number) => {
                    let text = tree.0.entry(tree.name(file)).or_insert_with(|| blank(file));
                    let mut lines = BTreeMap::from_iter(text.lines().map(|it| (it[..2].to_owned(), format!("{it}\n"))));
                    let key = format!("{number:02}");
                    if lines.remove(&key).is_none() || number != OPTIONAL {
                        lines.insert(key.clone(), format!("{key} of {file} by {writer}\n"));
                    }
                    *text = lines.into_values().collect();
                }
                Edit::Delete(file) => drop(tree.0.remove(tree.name(file))),
                Edit::Rename => {
                    let old = tree.name(1);
                    let moved = tree.0.remove(old);
                    tree.0.extend(moved.map(|text| (if old == NAMES[1] { NAMES[2] } else { NAMES[1] }, text)));
                }
            }
        }
        tree
    }
}
