//! Copies that version 0.1 left. They read the user's git objects and dependency folders in place, which a copy at the
//! project's own path would cover, so they get their own.

use super::{layout::Layout, request::WorktreeRequest};
use crate::{
    error::{At, Result},
    files::{copy_tree, disk},
};
use banyan_workspace::{
    files::remove_folder,
    mounts::{Mount, Mounts},
};
use std::{fs, path::Path};

impl Layout {
    pub(super) fn needs_upgrade(&self) -> bool {
        !self.overlaid.is_empty() || self.repositories.iter().any(|repository| repository.objects.is_some())
    }

    /// Can be repeated after a crash, until the layout is saved.
    pub(super) fn upgrade(&mut self, request: &WorktreeRequest, home: &Path, root: &Path) -> Result<()> {
        // An agent may have put a link on the way, and nothing is written through one.
        let is_inside = |path: &Path| disk::obstacle(root, &path.join("file")).is_none();
        for repository in &mut self.repositories {
            let objects = repository.path.join(".git/objects");
            if let Some(borrowed) = repository.objects.take().filter(|_| is_inside(&objects.join("info"))) {
                let alternates = root.join(&objects).join("info/alternates");
                let _ = fs::remove_file(&alternates);
                let is_wanted = |path: &Path| {
                    path.strip_prefix(&borrowed).is_ok_and(|it| !root.join(&objects).join(it).is_symlink())
                };
                copy_tree(&borrowed, &root.join(&objects), is_wanted)?;
            }
        }
        for (index, path) in std::mem::take(&mut self.overlaid).iter().enumerate().filter(|(_, path)| is_inside(path)) {
            let (original, target) = (request.source.root.join(path), root.join(path));
            // What the agent installed or built there is in the overlay's scratch folder.
            let scratch = home.join("overlays").join(index.to_string());
            let overlay = Mount::Overlay { lower: vec![original.clone()], scratch, at: original.clone() };
            let mounts = Mounts::new().and_then(|mounts| mounts.add(&[overlay]).map(|()| mounts));
            let from = mounts.as_ref().map_or(original.clone(), |mounts| mounts.reach(&original));
            let is_denied =
                |file: &Path| file.strip_prefix(&from).is_ok_and(|it| request.hidden.contains(&original.join(it)));
            remove_folder(&target).at(&target)?;
            copy_tree(&from, &target, |file| !is_denied(file))?;
        }
        Ok(())
    }
}
