//! The snapshots that a project's copies share: a base, and a layer for each time that a copy found it changed.
//!
//! A layer never changes, so a copy stays as the checkout was when it was made.

use super::{
    manifest::{Difference, Manifest},
    omissions::Inventory,
    request::WorktreeRequest,
    survey::Survey,
};
use crate::{
    data_folder::{DataFolder, overlay::OverlaySpec},
    error::{At, Result},
    files::disk::{self, key, lock},
};
use banyan_workspace::{Environment, json};
use serde::{Deserialize, Serialize};
use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

/// Each layer slows the search for a file that is not there.
const MAX_LAYERS: usize = 8;
/// Changes of less than this never pay for a new base.
const MIN_REBASE_BYTES: u64 = 256 << 20;
/// Writing more than this takes long enough that an agent should not wait to read.
const MAX_QUICK_FILES: usize = 5000;
const MAX_QUICK_BYTES: u64 = 256 << 20;
/// Copying a file of this size costs next to nothing.
const MAX_SMALL_BYTES: u64 = 256 << 10;
const BLOCK_BYTES: u64 = 4096;

const STACK: &str = "stack.json";
const LOCK: &str = "lock";
const FILES: &str = "files";
const MANIFEST: &str = "manifest";

/// The layers of a project's latest copy, the base first.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Stack {
    /// Layers are not synced, so after a power cut they cannot be trusted to hold what their manifests say.
    boot: String,
    layers: Vec<Layer>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Layer {
    name: String,
    bytes: u64,
}

impl Stack {
    fn read(folder: &Path) -> Self {
        json::read_record(&folder.join(STACK)).unwrap_or_default()
    }

    /// The layers that are worth building on, and what they hold.
    fn foundation(mut self, folder: &Path) -> (Self, Manifest) {
        let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
        let is_outgrown = self.layers.split_first().is_some_and(|(base, changes)| {
            changes.iter().map(|layer| layer.bytes).sum::<u64>() > base.bytes.max(MIN_REBASE_BYTES)
        });
        if self.layers.len() >= MAX_LAYERS {
            self.layers.truncate(1);
        }
        let mut manifest = Manifest::default();
        let load = |layer: &Layer| manifest.decode(&fs::read(folder.join(&layer.name).join(MANIFEST)).ok()?);
        if self.boot == boot && !is_outgrown && self.layers.iter().try_for_each(load).is_some() {
            (self, manifest)
        } else {
            (Self { boot, layers: Vec::new() }, Manifest::default())
        }
    }
}

/// The next stack, before its new layer is written.
struct Plan {
    latest: Stack,
    stack: Stack,
    inventory: Inventory,
    difference: Difference,
}

impl Plan {
    fn is_slow(&self) -> bool {
        self.difference.files.len() > MAX_QUICK_FILES || self.difference.copied_bytes > MAX_QUICK_BYTES
    }

    fn carry_out(&mut self, folder: &Path) -> Result<()> {
        let is_slow = self.is_slow();
        let Self { stack, inventory, difference, .. } = self;
        // A link would show it if the user rewrote a package's file, so one is made only where it saves much.
        let is_worth_linking = |path: &Path| {
            let is_large =
                || inventory.survey.root.join(path).symlink_metadata().is_ok_and(|it| it.len() > MAX_SMALL_BYTES);
            is_slow || path.iter().any(|name| name == ".git") || is_large()
        };
        if !difference.folders.is_empty() {
            let layer = tempfile::Builder::new().prefix("").tempdir_in(folder).at(folder)?.keep();
            difference.write(&inventory.survey, &layer.join(FILES), is_worth_linking)?;
            fs::write(layer.join(MANIFEST), difference.listed.encode()).at(&layer)?;
            let bytes = difference.copied_bytes + difference.linked_bytes + difference.files.len() as u64 * BLOCK_BYTES;
            stack.layers.push(Layer { name: layer.file_name().unwrap_or_default().to_string_lossy().into(), bytes });
        }
        json::write_record(&folder.join(STACK), stack).at(folder)
    }
}

fn large_packs(survey: &Survey) -> Vec<PathBuf> {
    let mut packs = Vec::new();
    for folder in survey.repositories.iter().map(|origin| origin.path.join(".git/objects/pack")) {
        let large = survey.manifest.items(&folder).iter().filter(|item| item.size > MAX_SMALL_BYTES);
        packs
            .extend(large.map(|item| folder.join(&item.name)).filter(|file| file.extension() == Some("pack".as_ref())));
    }
    packs
}

/// Brings the project's layers up to date, and saves them as those of the copy in `home`. `meanwhile` is called
/// first, if that will be slow.
pub(super) fn snapshot(
    data: &DataFolder,
    environment: &Environment,
    request: &WorktreeRequest,
    home: &Path,
    meanwhile: impl FnOnce(&Inventory),
) -> Result<Inventory> {
    let source = &request.source.root;
    let folder = data.layers_folder().join(key(source));
    fs::create_dir_all(&folder).at(&folder)?;
    let plan = || -> Result<Plan> {
        let latest = Stack::read(&folder);
        let (stack, known) = latest.clone().foundation(&folder);
        let inventory = Inventory::take(data, request, Some(&known), environment)?;
        Ok(Plan { latest, stack, difference: inventory.survey.manifest.since(&known), inventory })
    };
    let mut next = plan()?;
    if next.is_slow() {
        meanwhile(&next.inventory);
    }
    let _lock = lock(&folder.join(LOCK))?;
    if next.latest != Stack::read(&folder) {
        next = plan()?;
    }
    // The user may have committed while that was written, and a copy must not have a ref without its objects.
    if next.is_slow() {
        next.carry_out(&folder)?;
        next = plan()?;
    }
    next.carry_out(&folder)?;
    let layers = next.stack.layers.iter().rev().map(|layer| folder.join(&layer.name).join(FILES)).collect();
    OverlaySpec { source: source.clone(), layers, packs: large_packs(&next.inventory.survey) }.save(home)?;
    remove_unused_layers(data, &folder)?;
    Ok(next.inventory)
}

/// The caller holds the project's lock.
fn remove_unused_layers(data: &DataFolder, folder: &Path) -> Result<()> {
    let stack = Stack::read(folder);
    let mut unused = disk::entries(folder);
    unused.retain(|path| path.is_dir() && !stack.layers.iter().any(|layer| path.ends_with(&layer.name)));
    if !unused.is_empty() {
        let specs = disk::entries(&data.copies_folder()).into_iter().filter_map(|home| OverlaySpec::read(&home));
        let in_use = Vec::from_iter(specs.flat_map(|spec| spec.layers));
        unused.retain(|layer| !in_use.contains(&layer.join(FILES)));
    }
    unused.iter().try_for_each(|layer| data.throw_away(layer))
}

/// Forgets the layers of projects that have had no new copy for `age`, as far as no copy needs them.
pub(crate) fn prune_layers(data: &DataFolder, age: Duration) -> Result<()> {
    for folder in disk::entries(&data.layers_folder()).into_iter().filter(|folder| folder.is_dir()) {
        let _lock = lock(&folder.join(LOCK))?;
        let stack = folder.join(STACK);
        if disk::is_older(&stack, age) {
            fs::remove_file(&stack).at(&stack)?;
        }
        remove_unused_layers(data, &folder)?;
    }
    Ok(())
}
