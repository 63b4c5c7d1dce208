//! What a snapshot of a project holds, folder by folder, and how two snapshots differ.

use crate::files::disk::{self, bytes_of, path_of};
use banyan_workspace::system;
use std::{
    collections::BTreeMap,
    ffi::{OsStr, OsString},
    fs::Metadata,
    hash::{DefaultHasher, Hash, Hasher},
    path::{Path, PathBuf},
    sync::Arc,
};

/// The stamp of what may still be changing, which matches nothing.
pub(super) const UNSETTLED: u64 = 0;

/// Making a hard link moves a file's time of change, so the stamp of a file to be linked leaves that out.
pub(super) fn stamp(metadata: &Metadata, is_linked: bool) -> u64 {
    if !is_linked && !disk::is_settled(metadata) {
        return UNSETTLED;
    }
    let mut hasher = DefaultHasher::new();
    (&disk::stamp(metadata)[..if is_linked { 24 } else { 32 }], system::mode(metadata)).hash(&mut hasher);
    hasher.finish()
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Item {
    pub name: OsString,
    pub is_folder: bool,
    pub has_secret_name: bool,
    pub stamp: u64,
    pub size: u64,
}

/// How the files of a folder get into a snapshot.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Handling {
    /// They are copied, unless they are secrets or too many.
    #[default]
    Ordinary,
    /// They are all copied, since a build or git needs them.
    Whole,
    /// Tools replace them and never rewrite them, so hard links will do.
    Linked,
    /// They could be linked, but some were copied.
    Mixed,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Contents {
    /// Sorted by name.
    pub items: Vec<Item>,
    pub handling: Handling,
    /// While a folder of linked files has this stamp, it need not be read again.
    pub stamp: u64,
}

impl Contents {
    pub fn get(&self, name: &OsStr) -> Option<&Item> {
        self.items.binary_search_by(|item| item.name.as_os_str().cmp(name)).ok().map(|index| &self.items[index])
    }
}

/// By path from the root.
#[derive(Debug, Default)]
pub(super) struct Manifest(pub BTreeMap<PathBuf, Arc<Contents>>);

/// What a layer must hold to turn one snapshot into another.
#[derive(Default)]
pub(super) struct Difference {
    /// Sorted, with all the folders above each.
    pub folders: Vec<PathBuf>,
    pub files: Vec<(PathBuf, Handling)>,
    pub removed: Vec<PathBuf>,
    pub copied_bytes: u64,
    pub linked_bytes: u64,
    /// The folders whose contents the layer's manifest must list.
    pub listed: Manifest,
}

impl Manifest {
    pub fn items(&self, folder: &Path) -> &[Item] {
        self.0.get(folder).map_or(&[], |contents| &contents.items)
    }

    /// Takes out a file, or a folder with all that is in it. Says whether it was there.
    pub fn remove(&mut self, path: &Path) -> bool {
        self.0.extract_if(path.to_owned().., |folder, _| folder.starts_with(path)).for_each(drop);
        let Some((parent, name)) = path.parent().and_then(|parent| self.0.get_mut(parent)).zip(path.file_name()) else {
            return false;
        };
        let is_there = parent.get(name).is_some();
        if is_there {
            let parent = Arc::make_mut(parent);
            parent.items.retain(|item| item.name != name);
            parent.stamp = UNSETTLED;
        }
        is_there
    }

    pub fn since(&self, earlier: &Self) -> Difference {
        let mut difference = Difference::default();
        self.compare(earlier, "".as_ref(), true, &mut difference);
        difference.folders.sort();
        difference
    }

    /// Says whether the layer needs the folder. `earlier` may still list a folder that a later layer removed, so its
    /// record counts only if the folder `existed`.
    fn compare(&self, earlier: &Self, folder: &Path, existed: bool, difference: &mut Difference) -> bool {
        let Some(now) = self.0.get(folder) else { return false };
        let before = earlier.0.get(folder).filter(|_| existed);
        let is_reused = before.is_some_and(|before| Arc::ptr_eq(before, now));
        let mut is_needed = before.is_none();
        for item in now.items.iter().filter(|item| item.is_folder || !is_reused) {
            let known = before.and_then(|before| before.get(&item.name));
            if item.is_folder {
                let existed = known.is_some_and(|known| known.is_folder);
                is_needed |= self.compare(earlier, &folder.join(&item.name), existed, difference);
            } else if known != Some(item) || item.stamp == UNSETTLED {
                difference.files.push((folder.join(&item.name), now.handling));
                match now.handling {
                    Handling::Linked | Handling::Mixed => difference.linked_bytes += item.size,
                    _ => difference.copied_bytes += item.size,
                }
                is_needed = true;
            }
        }
        if !is_reused && before != Some(now) {
            for gone in before.iter().flat_map(|before| &before.items).filter(|item| now.get(&item.name).is_none()) {
                difference.removed.push(folder.join(&gone.name));
                is_needed = true;
            }
            difference.listed.0.insert(folder.to_owned(), now.clone());
        }
        if is_needed {
            difference.folders.push(folder.to_owned());
        }
        is_needed
    }

    pub fn encode(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        let mut put = |name: &Path, kind: u8, stamp: u64, size: u64| {
            bytes.push(kind);
            bytes.extend(stamp.to_le_bytes());
            bytes.extend(size.to_le_bytes());
            bytes.extend(bytes_of(name).iter().chain(&[0]));
        };
        for (folder, contents) in &self.0 {
            put(folder, contents.handling as u8, contents.stamp, contents.items.len() as u64);
            for item in &contents.items {
                let kind = u8::from(item.is_folder) | u8::from(item.has_secret_name) << 1;
                put(item.name.as_ref(), kind, item.stamp, item.size);
            }
        }
        bytes
    }

    /// Adds the folders that a later layer lists. `None` for damaged bytes.
    pub fn decode(&mut self, mut bytes: &[u8]) -> Option<()> {
        fn take(bytes: &mut &[u8]) -> Option<(PathBuf, u8, u64, u64)> {
            let (kind, rest) = bytes.split_first()?;
            let (stamp, rest) = rest.split_first_chunk()?;
            let (size, rest) = rest.split_first_chunk()?;
            let end = rest.iter().position(|byte| *byte == 0)?;
            *bytes = &rest[end + 1..];
            Some((path_of(&rest[..end]), *kind, u64::from_le_bytes(*stamp), u64::from_le_bytes(*size)))
        }
        while !bytes.is_empty() {
            let (folder, handling, stamp, count) = take(&mut bytes)?;
            let handling =
                *[Handling::Ordinary, Handling::Whole, Handling::Linked, Handling::Mixed].get(handling as usize)?;
            let item = |(name, kind, stamp, size): (PathBuf, u8, _, _)| Item {
                name: name.into(),
                is_folder: kind & 1 != 0,
                has_secret_name: kind & 2 != 0,
                stamp,
                size,
            };
            let items = (0..count).map(|_| take(&mut bytes).map(item)).collect::<Option<_>>()?;
            self.0.insert(folder, Arc::new(Contents { items, handling, stamp }));
        }
        Some(())
    }
}
