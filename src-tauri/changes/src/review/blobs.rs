//! Moving files between the store and a repository, through its filters. A process for each file is slow, so that is
//! left to those that git may convert.

use crate::{
    content,
    database::Db,
    error::{At, Result},
    files::{
        Entry, SYMLINK,
        disk::{self, bytes_of},
    },
    git::{Git, fields},
};
use std::{
    collections::{HashMap, HashSet},
    ffi::OsString,
    fs,
    path::Path,
};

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

/// The file as a checkout would write it.
pub(crate) fn check_out(db: &Db, git: &Git, path: &Path, id: &str, mode: u32) -> Result<Entry> {
    let bytes = match mode {
        SYMLINK => git.bytes(&["cat-file", "blob", id])?,
        _ => git.bytes(&["cat-file".into(), "--filters".into(), path_option(path), id.into()])?,
    };
    content::put(db, &bytes, entry_mode(mode))
}

pub(crate) fn entry_mode(git_mode: u32) -> u32 {
    if git_mode == SYMLINK { SYMLINK } else { git_mode & 0o777 }
}

/// Gives the blob's id.
pub(crate) fn write_one(db: &Db, git: &Git, path: &Path, entry: Entry) -> Result<String> {
    let filters = if entry.is_symlink() { "--no-filters".into() } else { path_option(path) };
    let id = git.feed(&["hash-object".into(), "-w".into(), "--stdin".into(), filters], &content::get(db, &entry)?)?;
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
    for (path, entry) in content::prefetching(db, files, |(_, entry)| [Some(*entry)]) {
        let (bytes, file) = (content::get(db, entry)?, scratch.join(plain.len().to_string()));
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
