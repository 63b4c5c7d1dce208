//! What a folder held when it was last seen, in the database and in memory.

use crate::{
    content,
    database::Db,
    error::Result,
    files::{
        Change, Entry, Node, NodeChange,
        disk::{self, Loaded, MAX_CHUNK_BYTES, Stamp},
        in_batches,
        walk::{Listing, MAX_SCANNED_BYTES},
    },
};
use banyan_workspace::attributes::Attributes;
use std::{
    collections::{BTreeSet, HashMap, HashSet},
    ffi::OsString,
    fs::Metadata,
    path::{Path, PathBuf},
    sync::Arc,
    time::SystemTime,
};

/// Whether a rule denies this absolute path to Read.
pub type Denials = Arc<dyn Fn(&Path) -> bool + Send + Sync>;

/// Whether ignored files were listed, and the repositories that were met, each with its own list of exclusions.
type Exclusions = (bool, BTreeSet<(PathBuf, Option<Stamp>)>);

/// A file without a stamp is read again by the next scan.
type Known = (Option<Stamp>, Option<Entry>);
type Files = HashMap<OsString, Known>;

enum Observation {
    Gone,
    Loaded(Option<Stamp>, Option<Loaded>),
    /// Such files are read one at a time, which bounds the memory.
    Large(Option<Stamp>, Metadata),
}

/// A file that could not be read is looked at by every scan, since a rule or a permission may have changed.
fn is_unread((_, entry): &Known) -> bool {
    entry.is_some_and(|entry| !entry.kept && entry.size <= MAX_SCANNED_BYTES)
}

/// Those of `paths` that may differ from what is `known`.
fn look<'a>(known: &Files, root: &Path, paths: &[&'a Path], denials: Option<&Denials>) -> Vec<(&'a Path, Observation)> {
    let inspect_file = |path: &'a Path, is_reachable: bool| {
        let file = root.join(path);
        // A file that cannot be looked at has not thereby been deleted.
        let metadata = if is_reachable { disk::inspect_in_folder(&file).ok()? } else { None };
        let Some(metadata) = metadata else { return Some((path, Observation::Gone)) };
        let stamp = disk::is_settled(&metadata).then(|| disk::stamp(&metadata));
        let known = known.get(path.as_os_str());
        let was_unread = known.is_some_and(is_unread);
        match known {
            Some(known) if stamp.is_some() && known.0 == stamp && !was_unread => None,
            // After a crash, the rules are not known yet.
            _ if denials.map_or(was_unread, |is_denied| is_denied(&file)) && metadata.is_file() => {
                Some((path, Observation::Loaded(stamp, Some(disk::unread(&metadata)))))
            }
            _ if metadata.len() > MAX_CHUNK_BYTES as u64 => Some((path, Observation::Large(stamp, metadata))),
            _ => Some((path, Observation::Loaded(stamp, disk::load(&file, &metadata)))),
        }
    };
    let by_folder = paths.chunk_by(|one, next| one.parent() == next.parent()).flat_map(|neighbours| {
        let is_reachable = disk::obstacle(root, neighbours[0]).is_none();
        neighbours.iter().filter_map(move |path| inspect_file(path, is_reachable))
    });
    by_folder.collect()
}

pub(super) struct Index {
    id: i64,
    /// A random number that every write replaces, so a copy in memory that is stale or was rolled back never matches.
    version: i64,
    files: Files,
    /// When the last scan began, and what it left out.
    pub scanned: Option<(SystemTime, Exclusions)>,
    /// A larger file of the user's tree is known only by its size and time.
    pub max_read_bytes: u64,
    /// The files in which the latest look found only another owner or other extended attributes.
    pub adjusted: Vec<NodeChange>,
}

impl Index {
    pub fn load(db: &Db, root: &Path, cached: Option<Self>) -> Result<Self> {
        let touch = "INSERT INTO trees (root) VALUES (?) ON CONFLICT DO UPDATE SET used_at = unixepoch()
                     RETURNING id, version";
        let (id, version) = db.row(touch, root)?.unwrap_or_default();

        if let Some(index) = cached.filter(|index| (index.id, index.version) == (id, version)) {
            return Ok(index);
        }
        let files = db.rows::<(PathBuf, _)>("SELECT path, stamp, nullif(entry, x'') FROM files WHERE tree = ?", id)?;
        let files = files.into_iter().map(|(path, file)| (path.into(), file)).collect();
        Ok(Self { id, version, files, scanned: None, max_read_bytes: MAX_SCANNED_BYTES, adjusted: Vec::new() })
    }

    /// Brings these paths up to date. Neighbours in a folder should follow each other.
    pub fn observe(&mut self, db: &Db, root: &Path, paths: &[&Path], denials: Option<&Denials>) -> Result<Vec<Change>> {
        let (overlay, is_copy) = (db.data.mount(root)?, db.data.holds(root));

        let (root, start) =
            (&overlay.as_ref().map_or(root.into(), |it| it.view()), overlay.as_ref().map(|it| it.start()));
        let (mut found, files) = (Vec::new(), &self.files);
        let stored = |path: &Path| files.get(path.as_os_str())?.1.filter(|entry| entry.kept && !is_copy);
        let versions = paths.iter().filter_map(|path| Some((root.join(path), stored(path)?.hash)));
        let mut attributes = content::attributes(db, &Vec::from_iter(versions))?;
        let store = |observations: Vec<(_, Observation)>| {
            for (path, observation) in observations {
                let (stamp, loaded) = match observation {
                    Observation::Gone => (None, None),
                    Observation::Loaded(stamp, loaded) => (stamp, loaded),
                    Observation::Large(stamp, metadata) if !is_copy && metadata.len() > self.max_read_bytes => {
                        (stamp, Some(disk::unread(&metadata)))
                    }
                    Observation::Large(stamp, metadata) => (stamp, disk::load(&root.join(path), &metadata)),
                };
                let entry = loaded.map(|loaded| content::store(db, loaded)).transpose()?;
                found.push((path, stamp.filter(|_| entry.is_some()), entry));
            }
            Ok(())
        };
        in_batches(paths, |batch| look(files, root, batch, denials), store)?;
        found.sort_unstable_by_key(|(path, ..)| path.as_os_str());

        self.adjusted.clear();
        for (path, entry) in found.iter().filter_map(|(path, _, entry)| Some((*path, (*entry)?))) {
            let (file, is_same) = (root.join(path), stored(path).is_some_and(|stored| stored.hash == entry.hash));
            let Some(after) = is_same.then(|| Node::at(&file)).flatten() else { continue };
            let attributes = attributes.remove(&file).unwrap_or_else(Attributes::ordinary);
            if attributes != after.attributes {
                if after.attributes.is_ordinary() {
                    content::forget_attributes(db, &file, &entry)?;
                }
                let before = Some(Node { folder_mode: None, attributes });
                self.adjusted.push(NodeChange { path: path.to_owned(), before, after: Some(after) });
            }
        }

        let (mut changes, mut written) = (Vec::new(), Vec::new());
        self.files.reserve(found.len());
        for (path, stamp, after) in found {
            // A copy remembers what was removed, since an ignored file that comes back would not be met again.
            let file = (after.is_some() || is_copy).then_some((stamp, after));
            let known = match file {
                Some(file) => self.files.insert(path.into(), file),
                None => self.files.remove(path.as_os_str()),
            };
            if file == known {
                continue;
            }
            written.push((path, file));
            let before = match (known, &start) {
                // It is the same file, of which only now the bytes can be kept.
                (Some((earlier, _)), _) if stamp.is_some() && earlier == stamp => after,
                (Some((_, entry)), _) => entry,
                (None, Some(start)) => content::read(db, start, path)?,
                (None, None) => None,
            };
            changes.extend((before != after).then(|| Change { path: path.to_owned(), before, after }));
        }
        self.save(db, &written).map(|()| changes)
    }

    fn save(&mut self, db: &Db, written: &[(&Path, Option<Known>)]) -> Result<()> {
        if written.is_empty() {
            return Ok(());
        }
        let save =
            "INSERT OR REPLACE INTO files SELECT column1, column2, column3, coalesce(column4, x'') FROM (VALUES ..)";
        for (path, file) in written.iter().filter_map(|(path, file)| Some((path, (*file)?))) {
            db.queue(save, (self.id, path, file))?;
        }
        let gone = Vec::from_iter(written.iter().filter(|(_, file)| file.is_none()).map(|(path, _)| path));
        db.rows_for::<()>(&format!("DELETE FROM files WHERE tree = {} AND path IN (VALUES ..)", self.id), &gone)?;
        let renew = "UPDATE trees SET version = random() WHERE id = ? RETURNING version";
        self.version = db.row(renew, self.id)?.unwrap_or_default();
        Ok(())
    }

    pub fn knows(&self, path: &Path) -> bool {
        self.files.contains_key(path.as_os_str())
    }

    /// Known files stay covered even when the walk no longer finds them, as after a new ignore rule.
    pub fn candidates(&self, listing: &Listing, extra: &[PathBuf]) -> Vec<OsString> {
        let mut candidates = Vec::new();
        let mut met = 0;
        for (path, stamp) in &listing.files {
            let known = self.files.get(path);
            met += usize::from(known.is_some());
            if known.is_none_or(|known| known.0 != Some(*stamp) || is_unread(known)) {
                candidates.push(path.clone());
            }
        }
        if met < self.files.len() {
            let walked: HashSet<_> = listing.files.iter().map(|(path, _)| path).collect();
            candidates.extend(self.files.keys().filter(|path| !walked.contains(path)).cloned());
        }
        let unknown = extra.iter().map(|path| path.as_os_str()).filter(|path| !self.files.contains_key(*path));
        candidates.extend(unknown.map(OsString::from));
        candidates.sort_unstable();
        candidates.dedup();
        candidates
    }
}
