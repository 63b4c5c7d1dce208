//! Saving, renaming, moving and deleting definition files. None of these overwrites what the user has not seen.

use super::{
    entries::{by_key, folder_of, key_of, origin_of},
    samples,
};
use crate::Engine;
use banyan_catalog::{Entry, Origin, SourceFile, edit, slug};
use banyan_project::Project;
use banyan_protocol::{
    CommandId, Failure,
    agents::{AgentDraft, AgentFields, AgentSave, Scope},
};
use banyan_workspace::{files::write_atomic, system};
use std::{
    fs, io,
    path::{Path, PathBuf},
};

/// In Banyan's folder. Each deletion is a folder with the deleted `content`, and its `place` and `key` as text.
const DELETED: &str = "deleted-agents";

fn failed(action: &str, path: &Path) -> impl FnOnce(io::Error) -> Failure {
    let start = format!("Cannot {action} {}", path.display());
    move |error| Failure::new(format!("{start}: {error}"))
}

fn check_free(path: &Path) -> Result<(), Failure> {
    match fs::symlink_metadata(path) {
        Ok(_) => Err(Failure::new(format!("{} already exists.", path.display()))),
        Err(_) => Ok(()),
    }
}

fn check_name(project: &Project, name: &str, origin: &Origin, own: Option<&Path>) -> Result<(), Failure> {
    if slug(name).is_empty() {
        return Err(Failure::new("Give the agent a name with a letter or a digit in it."));
    }
    match project.catalog.clashing_entry(name, origin, own) {
        Some(other) => Err(Failure::new(format!("{} is already named {name}.", other.origin.path.display()))),
        None => Ok(()),
    }
}

fn editable<'a>(project: &'a Project, key: &str) -> Result<&'a Entry, Failure> {
    let entry = by_key(project, key)?;
    folder_of(project, entry.origin.scope).map(|_| entry)
}

pub(super) fn save(project: &Project, draft: &AgentDraft, base: &str) -> Result<AgentSave, Failure> {
    if let Some(line) = edit::unsettled_conflict(&draft.text) {
        return Err(Failure::new(format!("Settle the conflict on line {line} first.")));
    }
    let origin = origin_of(project, draft)?;
    let bytes = match &draft.key {
        Some(key) if by_key(project, key).is_err() => return Ok(AgentSave::ChangedOnDisk),
        Some(key) => {
            let file = SourceFile::read(&editable(project, key)?.origin.path)?;
            if file.text() == draft.text {
                return Ok(AgentSave::Saved { key: key.clone() });
            } else if file.text() != base {
                return Ok(AgentSave::ChangedOnDisk);
            }
            file.bytes_for(&draft.text)
        }
        None => {
            check_name(project, &edit::fields(&draft.text).unwrap_or_default().name, &origin, None)?;
            check_free(&origin.path)?;
            draft.text.clone().into_bytes()
        }
    };
    // A file past the limit could not be opened again.
    SourceFile::new(bytes.clone())?;
    write_atomic(&origin.path, &bytes).map_err(failed("write", &origin.path))?;
    Ok(AgentSave::Saved { key: key_of(&origin.path) })
}

/// What travels when a definition does: its file, or the folder of a `NAME/agent.md` that holds no other agent.
struct Unit<'a> {
    path: &'a Path,
    is_folder: bool,
}

impl<'a> Unit<'a> {
    fn of(project: &Project, entry: &'a Entry) -> Self {
        let file = entry.origin.path.as_path();
        let inside = |folder: &Path| {
            project.catalog.entries().iter().filter(|other| other.origin.path.starts_with(folder)).count()
        };
        let folder = file.parent().filter(|folder| entry.origin.has_own_folder() && inside(folder) == 1);
        Self { path: folder.unwrap_or(file), is_folder: folder.is_some() }
    }

    /// Its path under the name `stem` in `parent`, and the path of the definition there.
    fn placed(&self, entry: &Entry, parent: &Path, stem: &str) -> (PathBuf, PathBuf) {
        let unit = parent.join(if self.is_folder { stem.to_owned() } else { format!("{stem}.md") });
        let file = entry
            .origin
            .path
            .file_name()
            .filter(|_| self.is_folder)
            .map_or_else(|| unit.clone(), |name| unit.join(name));
        (unit, file)
    }
}

pub(super) fn rename(engine: &Engine, project: &Project, key: &str, name: &str) -> Result<String, Failure> {
    let (entry, name) = (editable(project, key)?, name.trim());
    let origin = &entry.origin;
    check_name(project, name, origin, Some(&origin.path))?;
    let file = SourceFile::read(&origin.path)?;
    let fields =
        edit::fields(&file.text()).ok_or_else(|| Failure::new("Mend the file before you rename the agent."))?;
    let text = edit::revise(&file.text(), &AgentFields { name: name.into(), ..fields })?;

    let (unit, mut path) = (Unit::of(project, entry), origin.path.clone());
    let follows_name = slug(&origin.stem()) == slug(&entry.name()) && unit.is_folder == origin.has_own_folder();
    if let Some(parent) = unit.path.parent().filter(|_| follows_name && slug(name) != slug(&origin.stem())) {
        let (target, renamed) = unit.placed(entry, parent, &slug(name));
        relocate(unit.path, &target)?;
        path = renamed;
    }
    write_atomic(&path, &file.bytes_for(&text)).map_err(failed("write", &path))?;
    samples::follow_rename(engine, project, &entry.name(), name)?;
    Ok(key_of(&path))
}

pub(super) fn move_to(project: &Project, key: &str, scope: Scope) -> Result<String, Failure> {
    let entry = editable(project, key)?;
    let unit = Unit::of(project, entry);
    let (target, path) = unit.placed(entry, &folder_of(project, scope)?, &entry.origin.stem());
    check_name(project, &entry.name(), &Origin { scope, path: path.clone(), plugin: None }, Some(&entry.origin.path))?;
    if unit.path.is_symlink() {
        // A relative link would lead nowhere from its new folder.
        check_free(&target)?;
        let relink = || {
            fs::create_dir_all(target.parent().unwrap_or(&target))?;
            system::symlink(&system::canonical(unit.path)?, &target)?;
            fs::remove_file(unit.path)
        };
        relink().map_err(failed("move", unit.path))?;
    } else {
        relocate(unit.path, &target)?;
    }
    Ok(key_of(&path))
}

pub(super) fn delete(engine: &Engine, project: &Project, key: &str) -> Result<String, Failure> {
    let unit = Unit::of(project, editable(project, key)?);
    let receipt = CommandId::random().to_string();
    let folder = engine.home().join(DELETED).join(&receipt);
    for (file, text) in [("place", key_of(unit.path).as_str()), ("key", key)] {
        write_atomic(&folder.join(file), text.as_bytes()).map_err(failed("write to", &folder))?;
    }
    relocate(unit.path, &folder.join("content"))?;
    Ok(receipt)
}

pub(super) fn restore(engine: &Engine, receipt: &str) -> Result<String, Failure> {
    let folder = engine.home().join(DELETED).join(slug(receipt));
    let read =
        |file| fs::read_to_string(folder.join(file)).map_err(|_| Failure::new("There is no such deletion to undo."));
    let (place, key) = (read("place")?, read("key")?);
    relocate(&folder.join("content"), Path::new(&place))?;
    fs::remove_dir_all(&folder).map_err(failed("remove", &folder))?;
    Ok(key)
}

/// Moves a file, link or folder to a free place, on any file system.
fn relocate(from: &Path, to: &Path) -> Result<(), Failure> {
    check_free(to)?;
    let moved = fs::create_dir_all(to.parent().unwrap_or(to)).and_then(|()| match fs::rename(from, to) {
        Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {
            copy(from, to)?;
            if fs::symlink_metadata(from)?.is_dir() { fs::remove_dir_all(from) } else { fs::remove_file(from) }
        }
        outcome => outcome,
    });
    moved.map_err(failed("move", from))
}

fn copy(from: &Path, to: &Path) -> io::Result<()> {
    if from.is_symlink() {
        system::symlink(&fs::read_link(from)?, to)
    } else if from.is_dir() {
        fs::create_dir(to)?;
        fs::read_dir(from)?
            .try_for_each(|entry| entry.and_then(|entry| copy(&entry.path(), &to.join(entry.file_name()))))
    } else {
        fs::copy(from, to)?;
        // Windows syncs only a file that is open for writing.
        fs::File::options().read(true).write(cfg!(windows)).open(to)?.sync_all()
    }
}
