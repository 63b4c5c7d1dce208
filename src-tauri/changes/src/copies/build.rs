//! Making a copy's folder: an overlay on the project's shared layers, or else a plain folder with every file.

use super::{
    layers::snapshot, layout::Layout, manifest::Manifest, mend, omissions::Inventory, request::WorktreeRequest,
};
use crate::{
    data_folder::{
        DataFolder,
        overlay::{self, Overlay},
    },
    error::{At, Result},
    files::walk,
    records::{offered_nodes, offers},
    store::SnapshotStore,
};
use banyan_workspace::{Environment, files::remove_folder, mounts::Mounts};
use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
    sync::Arc,
    time::SystemTime,
};

const RENAMING: &str =
    "A folder that the copy began with cannot be renamed in one step, so git mv fails on it; mv works.";

/// Where a copy's commands find it.
#[derive(Clone, Debug, Default)]
pub(super) struct Site {
    pub overlay: Option<Arc<Overlay>>,
    /// Mounts among which it lies at the project's own path, and where the user's folder is among them.
    pub bound: Option<(Arc<Mounts>, PathBuf)>,
}

impl Site {
    pub fn advice(&self) -> Option<&'static str> {
        self.overlay.is_some().then_some(RENAMING)
    }
}

/// With the data folder inside the project, a copy at the project's path would cover its own files.
fn may_bind(data: &DataFolder, request: &WorktreeRequest) -> bool {
    request.sandboxed && cfg!(target_os = "linux") && !data.path.starts_with(&request.source.root)
}

/// Makes the copy in an empty `home`. `meanwhile` is called if that is slow, once the root can be read.
pub(super) fn fill(
    store: &SnapshotStore,
    request: &WorktreeRequest,
    home: &Path,
    root: &Path,
    meanwhile: Option<&(dyn Fn() + Send + Sync)>,
) -> Result<(Layout, Site)> {
    if request.overlays && may_bind(&store.data, request) {
        let (mut preview, source) = (None, &request.source.root);
        fs::create_dir_all(home.join(overlay::OWN_LAYER)).at(home)?;
        let inventory = snapshot(&store.data, &store.environment, request, home, |inventory| {
            preview = meanwhile.and_then(|_| overlay::preview(home, root, source, &inventory.omissions.paths).ok());
            meanwhile.filter(|_| preview.is_some()).inspect(|tell| tell());
        })?;
        let mut layout = complete(&store.environment, inventory, &home.join(overlay::OWN_LAYER))?;
        match site(store, request, home, root, &mut layout) {
            Ok(site) => return Ok((layout, site)),
            Err(error) => tracing::warn!(%error, "a copy could not be mounted, so every file is copied"),
        }
        remove_folder(home).at(home)?;
    }

    let inventory = Inventory::take(&store.data, request, None, &store.environment)?;
    inventory.survey.manifest.since(&Manifest::default()).write(&inventory.survey, root, |_| false)?;
    let mut layout = complete(&store.environment, inventory, root)?;
    let site = site(store, request, home, root, &mut layout)?;
    layout.filled_at = Some(SystemTime::now());
    let listing = walk::unignored(root, &store.data.path)?;
    let tracked = listing
        .repositories
        .iter()
        .flat_map(|repository| walk::tracked(&request.source.root, repository, &store.environment));
    let files = listing.files.iter().map(|(path, _)| PathBuf::from(path));
    let files = Vec::from_iter(BTreeSet::from_iter(files.chain(tracked)));
    // Short transactions let other runs take their snapshots in between.
    for files in files.chunks(10_000) {
        store.transaction(|db| store.scanner.note(db, root, files.iter().map(PathBuf::as_path)))?;
    }
    store.transaction(|db| {
        offered_nodes::note_start(db, offers::get(db, &request.author.run)?.offer, root, &listing.folders)
    })?;
    Ok((layout, site))
}

fn complete(environment: &Environment, Inventory { survey, omissions }: Inventory, target: &Path) -> Result<Layout> {
    let mut layout = Layout { notes: omissions.notes, ..Layout::default() };
    for origin in &survey.repositories {
        match origin.complete(&survey.root, target, &omissions.tracked, environment) {
            Ok(repository) => layout.repositories.push(repository),
            // Its files are there, and review does not depend on git.
            Err(error) => {
                let name = origin.path.join(".git");
                layout.notes.push(format!("Git may not work with {} in the copy: {error}", name.display()));
            }
        }
    }
    Ok(layout)
}

/// Puts the copy at the project's path, or else mends what leads there. The caller saves `layout`.
pub(super) fn site(
    store: &SnapshotStore,
    request: &WorktreeRequest,
    home: &Path,
    root: &Path,
    layout: &mut Layout,
) -> Result<Site> {
    let checkout = home.join(overlay::CHECKOUT);
    if let Some(overlay) = store.data.mount(root)? {
        return Ok(Site { bound: Some((overlay.mounts.clone(), checkout)), overlay: Some(overlay) });
    }
    if layout.needs_upgrade() {
        layout.upgrade(request, home, root)?;
    }
    if may_bind(&store.data, request) && !layout.is_mended {
        let bind = |mounts: Mounts| mounts.add(&overlay::binds(home, root, &request.source.root)?).map(|()| mounts);
        match Mounts::new().and_then(bind) {
            Ok(mounts) => return Ok(Site { overlay: None, bound: Some((Arc::new(mounts), checkout)) }),
            Err(error) => tracing::warn!(%error, "a copy could not be put at the project's path"),
        }
    }
    if !std::mem::replace(&mut layout.is_mended, true) {
        layout.notes.extend(mend::mend(&request.source, root)?);
    }
    Ok(Site::default())
}
