//! For a copy that cannot lie at the project's path: turning what leads into the checkout toward the copy.

use crate::{
    error::{At, Result},
    files::{Folder, disk::bytes_of, walk::Rules},
};
use banyan_workspace::system;
use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
    time::SystemTime,
};
use walkdir::WalkDir;

const SCRIPT_FOLDERS: [&str; 3] = ["bin", ".bin", "Scripts"];
/// Build systems that keep the path of the sources, and cannot be moved by replacing it.
const BUILD_SETTINGS: [&str; 4] = ["CMakeCache.txt", "build.ninja", "config.status", "compile_commands.json"];
const MAX_MENDED_BYTES: u64 = 1 << 20;
const MAX_NAMED: usize = 10;

/// Returns sentences on what may still lead into the checkout.
pub(super) fn mend(source: &Folder, root: &Path) -> Result<Vec<String>> {
    let (old, new) = (source.root.to_string_lossy(), root.to_string_lossy());
    let (mut rules, mut left, now) = (Rules::new(root), Vec::<PathBuf>::new(), SystemTime::now());
    for entry in WalkDir::new(root).into_iter().filter_entry(|entry| entry.file_name() != ".git").flatten() {
        let (file, Ok(path), Ok(metadata)) = (entry.path(), entry.path().strip_prefix(root), entry.metadata()) else {
            continue;
        };
        // Mending a file that is offered for review would change the user's too.
        let is_offered = !metadata.is_dir() && !rules.excludes(path, false);
        if metadata.is_symlink() {
            let target = fs::read_link(file).at(file)?;
            match target.strip_prefix(&source.root).ok().filter(|_| !target.starts_with(root)) {
                Some(_) if is_offered => left.push(path.to_owned()),
                Some(inner) => {
                    fs::remove_file(file).and_then(|()| system::symlink(&root.join(inner), file)).at(file)?
                }
                None => {}
            }
        } else if is_offered {
            // What was built may hold the checkout's path, so the sources must look newer.
            let _ = system::open_for_metadata(file).and_then(|file| file.set_modified(now));
        } else if BUILD_SETTINGS.iter().any(|name| entry.file_name() == *name) {
            left.extend(fs::read_to_string(file).is_ok_and(|text| text.contains(&*old)).then(|| path.to_owned()));
        } else if metadata.is_file() && metadata.len() <= MAX_MENDED_BYTES && may_name_checkout(path) {
            let Ok(text) = fs::read_to_string(file) else { continue };
            let mended = redirect(&text, &old, &new, is_script(path));
            if mended != text {
                rewrite(file, &mended, system::mode(&metadata)).at(file)?;
            }
        }
    }
    let mut notes = vec![format!(
        "The copy does not lie at the project's own path. What is installed outside the project, such as an editable \
         Python package in a global environment, still runs the code in {old}, so a passing test proves the copy's code \
         only if it loaded that."
    )];
    if !left.is_empty() {
        left.sort();
        let names = source.name_some(left.iter(), MAX_NAMED);
        notes.push(format!("These still lead into {old}, so what uses them does not use the copy: {names}."));
    }
    Ok(notes)
}

fn is_script(path: &Path) -> bool {
    path.parent().is_some_and(|folder| SCRIPT_FOLDERS.iter().any(|name| folder.ends_with(name)))
}

fn may_name_checkout(path: &Path) -> bool {
    let name = bytes_of(path.file_name().unwrap_or_default().as_ref());
    is_script(path)
        || [&b".pth"[..], b".egg-link", b"pyvenv.cfg", b"direct_url.json"].iter().any(|end| name.ends_with(end))
        || name.starts_with(b"_") && String::from_utf8_lossy(&name).contains("editable")
}

/// The copy's path may have spaces, as on macOS, which neither a `#!` line nor an unquoted word can hold.
fn redirect(text: &str, old: &str, new: &str, is_script: bool) -> String {
    if let Some((line, rest)) = text.strip_prefix("#!").and_then(|text| text.split_once('\n'))
        && let Some(inner) = line.strip_prefix(old).filter(|inner| inner.starts_with('/') && inner.contains("python"))
    {
        // To the shell, the second line starts Python. To Python, it starts a string.
        return format!(
            "#!/bin/sh\n'''exec' \"{new}\"{inner} \"$0\" \"$@\"\n' '''\n{}",
            redirect(rest, old, new, false)
        );
    }
    let (mut mended, mut done) = (String::new(), 0);
    for (at, _) in text.match_indices(old) {
        let is_name = |letter: char| letter.is_alphanumeric() || "._-".contains(letter);
        let (before, after) = (&text[..at], &text[at + old.len()..]);
        if before.ends_with(is_name) || after.starts_with(is_name) || text[at..].starts_with(new) {
            continue;
        }
        let quote = if is_script && new.contains(' ') && before.ends_with(['=', ' ']) { "\"" } else { "" };
        mended.extend([&text[done..at], quote, new, quote]);
        done = at + old.len();
    }
    mended + &text[done..]
}

/// The file may be read-only.
fn rewrite(path: &Path, text: &str, mode: u32) -> io::Result<()> {
    fs::remove_file(path)?;
    let mut file = File::create_new(path)?;
    file.write_all(text.as_bytes())?;
    system::set_mode(&file, mode)
}
