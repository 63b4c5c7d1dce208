//! A copy that is an overlay. Its root is a link into the mounts of one of the processes that use it.
//!
//! An overlay must be mounted only once, so a second process joins the mounts of the first. When the last one lets go,
//! the link leads to the files that the agent wrote. After a crash it leads nowhere, until the copy is mounted again.

use super::DataFolder;
use crate::{
    error::{At, Result},
    files::{
        disk::{self, lock},
        imitate_folder,
    },
    git::Git,
};
use banyan_workspace::{
    Environment,
    files::remove_folder,
    json,
    mounts::{self, Mount, Mounts},
    system,
};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use std::{
    collections::{BTreeSet, HashMap},
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    sync::{Arc, Weak},
};
use tempfile::NamedTempFile;

/// In a copy's home: its topmost layer, which holds its git settings.
pub(crate) const OWN_LAYER: &str = "own";
/// Where the user's folder can be read, once the copy covers it.
pub(crate) const CHECKOUT: &str = "checkout";
/// Where the copy can be read as it was made.
const START: &str = "start";
const UPPER: &str = "scratch/upper";
const MOUNT_POINT: &str = "tree/.mounted";
const SPEC: &str = "overlay.json";
const HOLDERS: &str = "holders";
const LOCK: &str = "mount.lock";

#[derive(Serialize, Deserialize)]
pub(crate) struct OverlaySpec {
    pub source: PathBuf,
    /// The topmost first. They are saved relative to the data folder.
    pub layers: Vec<PathBuf>,
    /// Git's large packs, which are made read-only. Rather than write an object that a pack has, git touches the pack,
    /// and the overlay would copy all of it.
    #[serde(with = "crate::files::raw_path::list")]
    pub packs: Vec<PathBuf>,
}

impl OverlaySpec {
    pub fn read(home: &Path) -> Option<Self> {
        let (spec, data) = (json::read_record::<Self>(&home.join(SPEC))?, home.ancestors().nth(2)?);
        Some(Self { layers: spec.layers.iter().map(|layer| data.join(layer)).collect(), ..spec })
    }

    pub fn save(self, home: &Path) -> Result<()> {
        let data = home.ancestors().nth(2).unwrap_or(home);
        let layers = self.layers.iter().map(|layer| layer.strip_prefix(data).unwrap_or(layer).into()).collect();
        json::write_record(&home.join(SPEC), &Self { layers, ..self }).at(home)
    }

    fn mount(&self, home: &Path) -> io::Result<Mounts> {
        let lower = Vec::from_iter([home.join(OWN_LAYER)].into_iter().chain(self.layers.clone()));
        let mut overlays = Vec::new();
        for (at, scratch) in [(MOUNT_POINT, "scratch"), (START, "start-scratch")] {
            let (at, scratch) = (home.join(at), home.join(scratch));
            remove_folder(&scratch.join("work"))?;
            fs::create_dir_all(&at)?;
            overlays.push(Mount::Overlay { lower: lower.clone(), scratch, at });
        }
        if fs::create_dir(home.join("scratch")).and_then(|()| fs::create_dir(home.join(UPPER))).is_ok() {
            imitate_folder(&self.source, &home.join(UPPER));
        }
        let mounts = Mounts::new()?;
        mounts.add(&overlays)?;
        let (copy, view) = (home.join(MOUNT_POINT), mounts.reach(&home.join(MOUNT_POINT)));
        let packs = self.packs.iter().filter(|pack| matches!(disk::inspect(&view, pack), Ok(Some(it)) if it.is_file()));
        let mut rest = Vec::from_iter(packs.map(|pack| Mount::ReadOnly { from: copy.join(pack), at: copy.join(pack) }));
        // A task can be reviewed when its project has gone.
        if self.source.is_dir() {
            rest.extend(binds(home, &copy, &self.source)?);
        }
        mounts.add(&rest).map(|()| mounts)
    }
}

/// The mounts that put `copy` at the path of `source`.
pub(crate) fn binds(home: &Path, copy: &Path, source: &Path) -> io::Result<[Mount; 2]> {
    let checkout = home.join(CHECKOUT);
    fs::create_dir_all(&checkout)?;
    Ok([Mount::ReadOnly { from: source.into(), at: checkout }, Mount::Bind { from: copy.into(), at: source.into() }])
}

/// A copy stays mounted while any process has one of these.
#[derive(Debug)]
pub(crate) struct Overlay {
    pub mounts: Arc<Mounts>,
    home: PathBuf,
    root: PathBuf,
    source: PathBuf,
    /// This file is locked, which shows others that the [`Holder`] in it is still there.
    claim: NamedTempFile,
    /// For each repository, the files that it tracked at the start in spite of ignore rules.
    pub(super) tracked: Mutex<HashMap<PathBuf, Arc<BTreeSet<PathBuf>>>>,
}

#[derive(Serialize, Deserialize)]
struct Holder {
    address: String,
    view: PathBuf,
}

/// Clears away what dead processes left. The caller holds the copy's lock.
fn holders(home: &Path) -> Vec<Holder> {
    let live = |claim: PathBuf| {
        if File::open(&claim).ok()?.try_lock().is_ok() {
            fs::remove_file(&claim).ok()?;
        }
        json::read_record(&claim)
    };
    disk::entries(&home.join(HOLDERS)).into_iter().filter_map(live).collect()
}

/// Replaces the link at once.
fn point(root: &Path, target: &Path) -> io::Result<()> {
    let draft = root.with_file_name(".link");
    let _ = fs::remove_file(&draft);
    system::symlink(target, &draft)?;
    fs::rename(draft, root)
}

impl Overlay {
    fn new(home: &Path, root: &Path, spec: &OverlaySpec) -> Result<Self> {
        let _lock = lock(&home.join(LOCK))?;
        let mounts = match holders(home).first() {
            Some(holder) => Mounts::join(&holder.address),
            None => spec.mount(home),
        };
        let mounts = Arc::new(mounts.at(root)?);
        let claim = || -> io::Result<NamedTempFile> {
            fs::create_dir_all(home.join(HOLDERS))?;
            let claim = NamedTempFile::new_in(home.join(HOLDERS))?;
            claim.as_file().lock()?;
            let holder = Holder { address: mounts.address(), view: mounts.reach(&home.join(MOUNT_POINT)) };
            fs::write(&claim, serde_json::to_vec(&holder)?).map(|()| claim)
        };
        let (claim, source) = (claim().at(home)?, spec.source.clone());
        Ok(Self { mounts, home: home.into(), root: root.into(), source, claim, tracked: Mutex::default() })
    }

    /// Makes the root lead into these mounts, unless it does so through another process.
    pub fn mend_root(&self) -> Result<()> {
        if fs::read_link(&self.root).is_ok_and(|target| target == self.view()) {
            return Ok(());
        }
        let _lock = lock(&self.home.join(LOCK))?;
        let target = fs::read_link(&self.root).unwrap_or_default();
        let is_sound = holders(&self.home).iter().any(|holder| holder.view == target);
        if is_sound { Ok(()) } else { point(&self.root, &self.view()).at(&self.root) }
    }

    /// The copy, by a path that depends on no other process.
    pub fn view(&self) -> PathBuf {
        self.mounts.reach(&self.home.join(MOUNT_POINT))
    }

    /// The copy as it was made.
    pub fn start(&self) -> PathBuf {
        self.mounts.reach(&self.home.join(START))
    }

    pub(super) fn upper(&self) -> PathBuf {
        self.home.join(UPPER)
    }

    /// Whether the copy hides this path of the host from what runs among the mounts.
    pub fn covers(&self, path: &Path) -> bool {
        path.starts_with(&self.source)
    }

    pub(super) fn git_at_start<'a>(&self, repository: &Path, environment: &'a Environment) -> Git<'a> {
        Git::new(&self.home.join(START).join(repository), environment).among(&self.mounts)
    }

    /// False once the copy was removed, by this process or another.
    fn is_current(&self) -> bool {
        self.claim.path().exists()
    }
}

impl Drop for Overlay {
    fn drop(&mut self) {
        let _lock = self.is_current().then(|| lock(&self.home.join(LOCK)));
        if fs::remove_file(&self.claim).is_ok() && fs::read_link(&self.root).is_ok_and(|target| target == self.view()) {
            let next = holders(&self.home).pop().map_or_else(|| Path::new("..").join(UPPER), |holder| holder.view);
            let _ = point(&self.root, &next);
        }
    }
}

/// Makes `root` show the checkout itself, less the `omitted` paths, for as long as the result lasts. Nothing that is
/// written there reaches the checkout.
pub(crate) fn preview(home: &Path, root: &Path, source: &Path, omitted: &[PathBuf]) -> io::Result<Mounts> {
    let (mask, at) = (home.join("preview/mask"), root.with_file_name(".preview"));
    [&mask, &at].into_iter().try_for_each(fs::create_dir_all)?;
    for whiteout in omitted.iter().map(|path| mask.join(path)) {
        fs::create_dir_all(whiteout.parent().unwrap_or(&mask))?;
        mounts::make_whiteout(&whiteout)?;
    }
    let mounts = Mounts::new()?;
    mounts.add(&[Mount::Overlay {
        lower: vec![mask, source.into()],
        scratch: home.join("preview"),
        at: at.clone(),
    }])?;
    point(root, &mounts.reach(&at)).map(|()| mounts)
}

impl DataFolder {
    /// The home of the copy at `root`, if that is an overlay.
    pub(crate) fn overlay_home<'a>(&self, root: &'a Path) -> Option<&'a Path> {
        root.ancestors().nth(2).filter(|home| home.starts_with(self.copies_folder()) && home.join(SPEC).exists())
    }

    /// Whether the copy at `root` has a folder, mounted or not.
    pub fn is_present(&self, root: &Path) -> bool {
        self.overlay_home(root).is_some() || root.is_dir()
    }

    /// The result must be held while `root` is read or written. `None` unless that is a copy on an overlay.
    pub(crate) fn mount(&self, root: &Path) -> Result<Option<Arc<Overlay>>> {
        let Some((home, spec)) = self.overlay_home(root).and_then(|home| Some((home, OverlaySpec::read(home)?))) else {
            return Ok(None);
        };
        let mut registry = self.mounted.lock();
        registry.retain(|_, mounted| mounted.strong_count() > 0);
        let mounted = match registry.get(root).and_then(Weak::upgrade).filter(|mounted| mounted.is_current()) {
            Some(mounted) => mounted,
            None => Arc::new(Overlay::new(home, root, &spec)?),
        };
        registry.insert(root.to_owned(), Arc::downgrade(&mounted));
        drop(registry);
        mounted.mend_root().map(|()| Some(mounted))
    }
}

/// For a repository in a working tree or a copy. Git resolves every link, so for an overlay it runs among the mounts.
pub(crate) fn git_in<'a>(
    environment: &'a Environment,
    root: &Path,
    mounted: Option<&Overlay>,
    repository: &Path,
) -> Git<'a> {
    match mounted {
        Some(Overlay { home, mounts, .. }) => {
            Git::new(&home.join(MOUNT_POINT).join(repository), environment).among(mounts)
        }
        None => Git::new(&root.join(repository), environment),
    }
}
