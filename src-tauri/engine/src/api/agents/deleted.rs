//! Deleted definitions, which are kept in Banyan's folder until they are restored.

use super::{
    disk::{failed, relocate},
    entries::key_of,
    files::{Unit, editable},
};
use crate::Engine;
use banyan_catalog::{Origin, SourceFile, edit, slug};
use banyan_project::Project;
use banyan_protocol::{CommandId, Failure, Millis, agents::DeletedAgent};
use banyan_workspace::files::write_atomic;
use std::{cmp::Reverse, fs, path::Path, time::UNIX_EPOCH};

/// Each deletion is a folder with the deleted `content`, and its `place` and `key` as text.
const FOLDER: &str = "deleted-agents";

pub(super) fn delete(engine: &Engine, project: &Project, key: &str) -> Result<String, Failure> {
    let unit = Unit::of(project, editable(project, key)?);
    let receipt = CommandId::random().to_string();
    let folder = engine.home().join(FOLDER).join(&receipt);
    for (file, text) in [("place", key_of(unit.path).as_str()), ("key", key)] {
        write_atomic(&folder.join(file), text.as_bytes()).map_err(failed("write to", &folder))?;
    }
    relocate(unit.path, &folder.join("content"))?;
    Ok(receipt)
}

pub(super) fn list(engine: &Engine, project: &Project) -> Vec<DeletedAgent> {
    let folders = project.sources.project_folders().into_iter().chain([project.sources.user.clone()]);
    let roots: Vec<_> = folders.map(|folder| folder.join("agents")).collect();
    let deletions = fs::read_dir(engine.home().join(FOLDER)).into_iter().flatten().flatten();
    let mut deleted: Vec<_> = deletions.filter_map(|deletion| describe(&deletion.path())).collect();
    deleted.retain(|agent| roots.iter().any(|root| Path::new(&agent.path).starts_with(root)));
    deleted.sort_by_key(|agent| Reverse(agent.deleted_at));
    deleted
}

fn describe(folder: &Path) -> Option<DeletedAgent> {
    let (content, key) = (folder.join("content"), folder.join("key"));
    // A deletion that failed has no content.
    fs::symlink_metadata(&content).ok()?;
    let path = fs::read_to_string(&key).ok()?;
    let origin = Origin { path: path.clone().into(), ..Origin::default() };
    let file = if content.is_dir() { content.join(origin.path.file_name()?) } else { content };
    let name = SourceFile::read(&file).ok().and_then(|file| edit::fields(&file.text())).map(|fields| fields.name);
    Some(DeletedAgent {
        receipt: folder.file_name()?.to_str()?.to_owned(),
        name: name.filter(|name| !name.is_empty()).unwrap_or_else(|| origin.stem()),
        path,
        deleted_at: fs::metadata(&key).ok()?.modified().ok()?.duration_since(UNIX_EPOCH).ok()?.as_millis() as Millis,
    })
}

pub(super) fn restore(engine: &Engine, receipt: &str) -> Result<String, Failure> {
    let folder = engine.home().join(FOLDER).join(slug(receipt));
    let read =
        |file| fs::read_to_string(folder.join(file)).map_err(|_| Failure::new("There is no such deletion to undo."));
    let (place, key) = (read("place")?, read("key")?);
    relocate(&folder.join("content"), Path::new(&place))?;
    fs::remove_dir_all(&folder).map_err(failed("remove", &folder))?;
    Ok(key)
}
