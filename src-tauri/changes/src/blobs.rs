//! Moving files between the store and a repository, through its filters. A process for each file is slow, so that is
//! left to those that git may convert.

use crate::{
    disk::{self, bytes_of},
    entry::{Entry, SYMLINK},
    error::{At, Result},
    git::Git,
    store::Db,
};
use std::{
    collections::{HashMap, HashSet},
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
};

/// The files of a commit, by path: each one's mode and id.
pub(crate) struct Tree<'a>(HashMap<&'a [u8], (u32, &'a str)>);

impl<'a> Tree<'a> {
    /// From the output of `git ls-tree -r -z`.
    pub fn parse(listed: &'a [u8]) -> Self {
        let file = |line: &'a [u8]| {
            let (facts, path) = line.split_at(line.iter().position(|byte| *byte == b'\t')?);
            let (mode, id) = str::from_utf8(facts).ok()?.split_once(" blob ")?;
            Some((&path[1..], (u32::from_str_radix(mode, 8).ok()?, id)))
        };
        Self(fields(listed).filter_map(file).collect())
    }

    pub fn get(&self, path: &Path) -> Option<(u32, &'a str)> {
        self.0.get(&*bytes_of(path)).copied()
    }

    pub fn paths(&self) -> impl Iterator<Item = PathBuf> {
        self.0.keys().map(|path| disk::path_of(path))
    }
}

pub(crate) fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == 0)
}

/// Those of `paths` that ignore rules name, tracked or not.
pub(crate) fn ignored<'a>(git: &Git, root: &Path, paths: impl Iterator<Item = &'a Path>) -> Result<Vec<&'a Path>> {
    // The dot keeps a leading colon from being read as an instruction. Git refuses a path beyond a link.
    let dotted = |path: &Path| [b"./", &*bytes_of(path), b"\0"].concat();
    let mut paths = Vec::from_iter(paths.filter(|path| disk::obstacle(root, path).is_none()));
    let input = Vec::from_iter(paths.iter().flat_map(|path| dotted(path)));
    let listed = git.search(&["check-ignore", "--no-index", "-z", "--stdin"], &input)?;
    let listed: HashSet<_> = listed.split_inclusive(|byte| *byte == 0).collect();
    paths.retain(|path| listed.contains(&*dotted(path)));
    Ok(paths)
}

/// The store's hash of each blob's bytes, unconverted.
pub(crate) fn raw_hashes<'a>(git: &Git, ids: &[&'a str]) -> Result<HashMap<&'a str, [u8; 32]>> {
    let input: String = ids.iter().flat_map(|id| [id, "\n"]).collect();
    let output = git.feed(&["cat-file", "--batch=%(objectsize)"], input.as_bytes())?;
    let mut rest = &output[..];
    // A missing blob has no size. It is reported when it is checked out.
    let mut next = || {
        let (size, after) = rest.split_at(rest.iter().position(|byte| *byte == b'\n')?);
        let (bytes, after) = after[1..].split_at_checked(str::from_utf8(size).ok()?.parse().ok()?)?;
        rest = after.get(1..)?;
        Some(blake3::hash(bytes).into())
    };
    Ok(ids.iter().map_while(|id| Some((*id, next()?))).collect())
}

/// The file as a checkout would write it.
pub(crate) fn check_out(db: &Db, git: &Git, path: &Path, id: &str, mode: u32) -> Result<Entry> {
    let bytes = match mode {
        SYMLINK => git.bytes(&["cat-file", "blob", id])?,
        _ => git.bytes(&["cat-file".into(), "--filters".into(), path_option(path), id.into()])?,
    };
    db.put(&bytes, entry_mode(mode))
}

pub(crate) fn entry_mode(git_mode: u32) -> u32 {
    if git_mode == SYMLINK { SYMLINK } else { git_mode & 0o777 }
}

/// Gives the blob's id.
pub(crate) fn write_one(db: &Db, git: &Git, path: &Path, entry: Entry) -> Result<String> {
    let filters = if entry.is_symlink() { "--no-filters".into() } else { path_option(path) };
    let id = git.feed(&["hash-object".into(), "-w".into(), "--stdin".into(), filters], &db.get(&entry)?)?;
    Ok(String::from_utf8_lossy(&id).trim().to_owned())
}

/// Gives each blob's id.
pub(crate) fn write_all<'a>(
    db: &Db,
    git: &Git,
    scratch: &Path,
    files: &[(&'a Path, Entry)],
) -> Result<HashMap<&'a Path, String>> {
    let names = Vec::from_iter(files.iter().flat_map(|(path, _)| [&*bytes_of(path), b"\0"].concat()));
    let attributes = git.feed(&["check-attr", "-z", "--stdin", "filter", "ident", "working-tree-encoding"], &names)?;
    let attributes = Vec::from_iter(fields(&attributes));
    let set = attributes.as_chunks().0.iter().filter(|[_, _, value]| *value != b"unspecified");
    let converted: HashSet<_> = set.map(|[path, _, _]| *path).collect();

    let (mut ids, mut plain, mut input) = (HashMap::new(), Vec::new(), Vec::new());
    for (path, entry) in files {
        let (bytes, file) = (db.get(entry)?, scratch.join(plain.len().to_string()));
        // All that git's settings for line endings do on the way in is to take carriage returns out.
        if converted.contains(&*bytes_of(path)) || bytes.contains(&b'\r') {
            ids.insert(*path, write_one(db, git, path, *entry)?);
        } else {
            fs::write(&file, bytes).at(&file)?;
            input.extend([&*bytes_of(&file), b"\n"].concat());
            plain.push(*path);
        }
    }
    let written = git.feed(&["hash-object", "-w", "--no-filters", "--stdin-paths"], &input)?;
    ids.extend(plain.into_iter().zip(String::from_utf8_lossy(&written).lines().map(str::to_owned)));
    Ok(ids)
}

fn path_option(path: &Path) -> OsString {
    OsString::from_iter(["--path=".as_ref(), path.as_os_str()])
}
