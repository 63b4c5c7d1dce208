//! Making a copy's folder: an overlay on the project's shared layers, or else a plain folder with every file.

mod adopt;
mod fill;
mod git_config;
mod layers;
mod manifest;
mod mend;
mod mount;
mod moved;
mod omissions;
mod repository;
mod survey;
mod upgrade;
mod upper;

pub(crate) use adopt::LAYOUT;
pub use adopt::Owner;
pub(crate) use fill::copy_tree;
pub(crate) use mount::{Mounted, Registry};

use crate::{
    WorktreeRequest, disk,
    error::{At, Result, refuse},
    store::Store,
};
use banyan_workspace::{files::remove_folder, mounts::Mounts};
use manifest::Manifest;
use omissions::Omissions;
use repository::Repository;
use serde::{Deserialize, Serialize};
use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
    sync::Arc,
    time::SystemTime,
};
use survey::Survey;

const RENAMING: &str =
    "A folder that the copy began with cannot be renamed in one step, so git mv fails on it; mv works.";

/// What is remembered of a finished folder.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Layout {
    pub repositories: Vec<Repository>,
    /// How the copy differs from the checkout.
    #[serde(default)]
    pub notes: Vec<String>,
    /// Those of the commits behind the changes that the folder began with.
    #[serde(default)]
    pub earlier_messages: String,
    /// For a plain folder. A file that has not changed since then came from the checkout.
    #[serde(default)]
    pub filled_at: Option<SystemTime>,
    /// What a plain folder was made without.
    #[serde(default, with = "crate::raw_path::list")]
    omitted: Vec<PathBuf>,
    /// Its files name its own path, so it must never be put at the project's.
    #[serde(default)]
    is_mended: bool,
    /// In a copy that an earlier version made, the dependency folders that are only links to the user's.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    overlaid: Vec<PathBuf>,
}

/// What a new copy is to hold.
struct Stock {
    survey: Survey,
    omissions: Omissions,
}

/// Where a copy's commands find it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Site {
    pub overlay: Option<Arc<Mounted>>,
    /// Mounts among which it lies at the project's own path, and where the user's folder is among them.
    pub bound: Option<(Arc<Mounts>, PathBuf)>,
}

impl Site {
    pub fn advice(&self) -> Option<&'static str> {
        self.overlay.is_some().then_some(RENAMING)
    }
}

impl Store {
    fn take_stock(&self, request: &WorktreeRequest, known: Option<&Manifest>) -> Result<Stock> {
        let source = &request.source.root;
        let mut survey = Survey::take(source, self.own_folder_in(source), known)?;
        Ok(Stock { omissions: survey.omit(request, &self.environment)?, survey })
    }

    /// With the data folder inside the project, a copy at the project's path would cover its own files.
    fn may_bind(&self, request: &WorktreeRequest) -> bool {
        request.sandboxed && cfg!(target_os = "linux") && !self.folder.starts_with(&request.source.root)
    }

    /// Makes the copy in an empty `home`. `meanwhile` is called if that is slow, once the root can be read.
    pub(crate) fn fill(
        &self,
        request: &WorktreeRequest,
        home: &Path,
        root: &Path,
        meanwhile: Option<&(dyn Fn() + Send + Sync)>,
    ) -> Result<(Layout, Site)> {
        if request.overlays && self.may_bind(request) {
            let (mut preview, source) = (None, &request.source.root);
            fs::create_dir_all(home.join(mount::OWN_LAYER)).at(home)?;
            let stock = self.snapshot(request, home, |stock| {
                preview = meanwhile.and_then(|_| mount::preview(home, root, source, &stock.omissions.paths).ok());
                meanwhile.filter(|_| preview.is_some()).inspect(|tell| tell());
            })?;
            let mut layout = self.complete(stock, &home.join(mount::OWN_LAYER))?;
            match self.site(request, home, root, &mut layout) {
                Ok(site) => return Ok((layout, site)),
                Err(error) => tracing::warn!(%error, "a copy could not be mounted, so every file is copied"),
            }
            remove_folder(home).at(home)?;
        }

        let stock = self.take_stock(request, None)?;
        stock.survey.manifest.since(&Manifest::default()).write(&stock.survey, root, |_| false)?;
        let omitted = stock.omissions.paths.clone();
        let mut layout = Layout { omitted, ..self.complete(stock, root)? };
        let site = self.site(request, home, root, &mut layout)?;
        layout.filled_at = Some(SystemTime::now());
        let listing = self.walk(root)?;
        let tracked = listing.repositories.iter().flat_map(|repository| self.tracked(&request.source.root, repository));
        let files = listing.files.iter().map(|(path, _)| PathBuf::from(path));
        let files = Vec::from_iter(BTreeSet::from_iter(files.chain(tracked)));
        // Short transactions let other runs take their snapshots in between.
        for files in files.chunks(10_000) {
            self.with(|db| db.note(root, files.iter().map(PathBuf::as_path)))?;
        }
        Ok((layout, site))
    }

    fn complete(&self, Stock { survey, omissions }: Stock, target: &Path) -> Result<Layout> {
        let mut layout = Layout { notes: omissions.notes, ..Layout::default() };
        for origin in &survey.repositories {
            match origin.complete(&survey.root, target, &omissions.tracked, &self.environment) {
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
    pub(crate) fn site(
        &self,
        request: &WorktreeRequest,
        home: &Path,
        root: &Path,
        layout: &mut Layout,
    ) -> Result<Site> {
        let checkout = home.join(mount::CHECKOUT);
        if let Some(overlay) = self.mount(root)? {
            return Ok(Site { bound: Some((overlay.mounts.clone(), checkout)), overlay: Some(overlay) });
        }
        if layout.needs_upgrade() {
            layout.upgrade(request, home, root)?;
        }
        if self.may_bind(request) && !layout.is_mended {
            let bind = |mounts: Mounts| mounts.add(&mount::binds(home, root, &request.source.root)?).map(|()| mounts);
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

    /// Whether the copy at `root` has a folder, mounted or not.
    pub fn is_present(&self, root: &Path) -> bool {
        self.overlay_home(root).is_some() || root.is_dir()
    }

    /// Writes all that a task's copy holds, with its repositories, into a new folder.
    pub fn export(&self, run: &banyan_protocol::RunId, target: &Path) -> Result<()> {
        let root = self.with(|db| db.copy(run))?.root;
        if !self.is_present(&root) {
            return refuse(format!("the copy of task {run} was removed"));
        }
        if target.symlink_metadata().is_ok() && !(target.is_dir() && disk::entries(target).is_empty()) {
            return refuse(format!("{} already exists, and is not an empty folder", target.display()));
        }
        let mounted = self.mount(&root)?;
        copy_tree(&mounted.as_ref().map_or(root, |mounted| mounted.view()), target, |_| true)
    }
}
