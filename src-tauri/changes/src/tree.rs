//! Snapshots. Each folder has an index of what it last held, and a scan reads only what differs from it.

use crate::{
    Denials,
    disk::{self, Loaded, Stamp, bytes_of, path_of},
    entry::{Change, Entry},
    error::Result,
    parallel::in_batches,
    records::Kind,
    store::{Db, Store},
    walk::{Listing, MAX_SCANNED_BYTES},
};
use std::{
    collections::{BTreeSet, HashMap, HashSet},
    ffi::OsString,
    fs::Metadata,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

/// Whether ignored files were listed, and the repositories that were met, each with its own list of exclusions.
type Exclusions = (bool, BTreeSet<(PathBuf, Option<Stamp>)>);

/// A file without a stamp is read again by the next scan.
type Files = HashMap<OsString, (Option<Stamp>, Option<Entry>)>;

/// Larger files are read one at a time, which bounds the memory.
const MAX_READ_AHEAD_BYTES: u64 = 64 << 10;

enum Sighting {
    Gone,
    Loaded(Option<Stamp>, Option<Loaded>),
    Large(Option<Stamp>, Metadata),
}

/// Such a file is looked at by every scan, since a rule or a permission may have changed.
fn is_unread((_, entry): &(Option<Stamp>, Option<Entry>)) -> bool {
    entry.is_some_and(|entry| !entry.kept && entry.size <= MAX_SCANNED_BYTES)
}

/// Those of `paths` that may differ from what is `known`.
fn look<'a>(known: &Files, root: &Path, paths: &[&'a Path], denials: Option<&Denials>) -> Vec<(&'a Path, Sighting)> {
    let sight = |path: &'a Path, is_reachable: bool| {
        let file = root.join(path);
        // A file that cannot be looked at has not thereby been deleted.
        let metadata = if is_reachable { disk::inspect_in_folder(&file).ok()? } else { None };
        let Some(metadata) = metadata else { return Some((path, Sighting::Gone)) };
        let stamp = disk::is_settled(&metadata).then(|| disk::stamp(&metadata));
        let known = known.get(path.as_os_str());
        let was_unread = known.is_some_and(is_unread);
        match known {
            Some(known) if stamp.is_some() && known.0 == stamp && !was_unread => None,
            // After a crash, the rules are not known yet.
            _ if denials.map_or(was_unread, |is_denied| is_denied(&file)) && metadata.is_file() => {
                Some((path, Sighting::Loaded(stamp, Some(disk::unread(&metadata)))))
            }
            _ if metadata.len() > MAX_READ_AHEAD_BYTES => Some((path, Sighting::Large(stamp, metadata))),
            _ => Some((path, Sighting::Loaded(stamp, disk::load(&file, &metadata)))),
        }
    };
    let by_folder = paths.chunk_by(|one, next| one.parent() == next.parent()).flat_map(|neighbours| {
        let is_reachable = disk::obstacle(root, neighbours[0]).is_none();
        neighbours.iter().filter_map(move |path| sight(path, is_reachable))
    });
    by_folder.collect()
}

pub(crate) struct Index {
    id: i64,
    version: i64,
    files: Files,
    /// When the last scan began, and what it left out.
    scanned: Option<(SystemTime, Exclusions)>,
    /// A larger file of the user's tree is known only by its size and time.
    max_read_bytes: u64,
}

impl Index {
    fn load(db: &Db, root: &Path) -> Result<Self> {
        let touch = "INSERT INTO trees (root) VALUES (?) ON CONFLICT DO UPDATE SET used_at = unixepoch()
                     RETURNING id, version";
        let (id, version) = db.row(touch, [bytes_of(root)], |row| row.try_into())?.unwrap_or_default();
        let cached = db.indexes.borrow_mut().remove(root);
        if let Some(index) = cached.filter(|index| (index.id, index.version) == (id, version)) {
            return Ok(index);
        }
        let files = db.rows("SELECT path, stamp, nullif(entry, x'') FROM files WHERE tree = ?", [id], |row| {
            Ok((path_of(row.get_ref(0)?.as_blob()?).into(), (row.get(1)?, row.get(2)?)))
        })?;
        Ok(Self { id, version, files: files.into_iter().collect(), scanned: None, max_read_bytes: MAX_SCANNED_BYTES })
    }

    /// Brings these paths up to date. Neighbours in a folder should follow each other.
    pub fn observe(&mut self, db: &Db, root: &Path, paths: &[&Path]) -> Result<Vec<Change>> {
        let (overlay, is_copy) = (db.store.mount(root)?, root.starts_with(&db.store.folder));
        let denials = db.store.denials.lock().get(root).cloned();
        let (root, start) =
            (&overlay.as_ref().map_or(root.into(), |it| it.view()), overlay.as_ref().map(|it| it.start()));
        let (mut found, files) = (Vec::new(), &self.files);
        let store = |sightings: Vec<(_, Sighting)>| {
            for (path, sighting) in sightings {
                let (stamp, loaded) = match sighting {
                    Sighting::Gone => (None, None),
                    Sighting::Loaded(stamp, loaded) => (stamp, loaded),
                    Sighting::Large(stamp, metadata) if !is_copy && metadata.len() > self.max_read_bytes => {
                        (stamp, Some(disk::unread(&metadata)))
                    }
                    Sighting::Large(stamp, metadata) => (stamp, disk::load(&root.join(path), &metadata)),
                };
                let entry = loaded.map(|loaded| loaded.store(db)).transpose()?;
                found.push((path, stamp.filter(|_| entry.is_some()), entry));
            }
            Ok(())
        };
        in_batches(paths, |batch| look(files, root, batch, denials.as_ref()), store)?;
        found.sort_unstable_by_key(|(path, ..)| path.as_os_str());

        let mut changes = Vec::new();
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
            self.version += 1;
            if file.is_some() {
                let save = "INSERT OR REPLACE INTO files VALUES (?, ?, ?, coalesce(?, x''))";
                db.run(save, (self.id, bytes_of(path), stamp, after))?;
            } else {
                db.run("DELETE FROM files WHERE tree = ? AND path = ?", (self.id, bytes_of(path)))?;
            }
            let before = match (known, &start) {
                // It is the same file, of which only now the bytes can be kept.
                (Some((earlier, _)), _) if stamp.is_some() && earlier == stamp => after,
                (Some((_, entry)), _) => entry,
                (None, Some(start)) => disk::read(db, start, path)?,
                (None, None) => None,
            };
            changes.extend((before != after).then(|| Change { path: path.to_owned(), before, after }));
        }
        Ok(changes)
    }

    pub fn knows(&self, path: &Path) -> bool {
        self.files.contains_key(path.as_os_str())
    }

    /// Known files stay covered even when the walk no longer finds them, as after a new ignore rule.
    fn suspects(&self, listing: &Listing, extra: &[PathBuf]) -> Vec<OsString> {
        let mut suspects = Vec::new();
        let mut met = 0;
        for (path, stamp) in &listing.files {
            let known = self.files.get(path);
            met += usize::from(known.is_some());
            if known.is_none_or(|known| known.0 != Some(*stamp) || is_unread(known)) {
                suspects.push(path.clone());
            }
        }
        if met < self.files.len() {
            let walked: HashSet<_> = listing.files.iter().map(|(path, _)| path).collect();
            suspects.extend(self.files.keys().filter(|path| !walked.contains(path)).cloned());
        }
        let unknown = extra.iter().map(|path| path.as_os_str()).filter(|path| !self.files.contains_key(*path));
        suspects.extend(unknown.map(OsString::from));
        suspects.sort_unstable();
        suspects.dedup();
        suspects
    }
}

impl Db<'_> {
    pub fn index<T>(&self, root: &Path, work: impl FnOnce(&mut Index) -> Result<T>) -> Result<T> {
        let mut index = Index::load(self, root)?;
        let version = index.version;
        let value = work(&mut index)?;
        if index.version != version {
            self.run("UPDATE trees SET version = ? WHERE id = ?", (index.version, index.id))?;
        }
        self.indexes.borrow_mut().insert(root.to_owned(), index);
        Ok(value)
    }

    /// Takes note of paths whose author is known, so that no running command is blamed for them.
    pub fn note<'a>(&self, root: &Path, paths: impl IntoIterator<Item = &'a Path>) -> Result<()> {
        if !self.needs_notes(root)? {
            return Ok(());
        }
        let inside = Vec::from_iter(paths.into_iter().filter(|path| path.is_relative()));
        let changes = self.index(root, |index| index.observe(self, root, &inside))?;
        self.extend_offer(root, &changes)
    }

    /// The user's tree does only while a command is under a scan. Otherwise the next scan catches up, blaming nobody.
    pub fn needs_notes(&self, root: &Path) -> Result<bool> {
        Ok(root.starts_with(&self.store.folder) || !self.open_records(root, Kind::Command)?.is_empty())
    }

    fn first_open_command(&self, root: &Path) -> Result<Option<SystemTime>> {
        let first = "SELECT min(created_at) FROM records WHERE root = ? AND process IS NOT NULL AND kind = 'command'";
        let seconds = self.row(first, [bytes_of(root)], |row| row.get::<_, Option<i64>>(0))?.flatten();
        Ok(seconds.map(|seconds| SystemTime::UNIX_EPOCH + Duration::from_secs(seconds as u64)))
    }

    pub fn forget_tree(&self, root: &Path) -> Result<()> {
        self.indexes.borrow_mut().remove(root);
        self.run("DELETE FROM trees WHERE root = ?", [bytes_of(root)]).map(drop)
    }
}

impl Store {
    /// Finds what changed since the last scan, and adds it to the commands running there and to a copy's offer.
    pub(crate) fn scan(&self, root: &Path) -> Result<()> {
        self.scan_then(root, |_, _| Ok(()))
    }

    /// `next` runs in the scan's transaction, and is given the generated folders that it left out.
    pub(crate) fn scan_then<T>(&self, root: &Path, next: impl FnOnce(&Db, &[PathBuf]) -> Result<T>) -> Result<T> {
        let (began, is_copy) = (SystemTime::now(), root.starts_with(&self.folder));
        let overlay = self.mount(root)?;
        let (listing, mut extra) = match &overlay {
            Some(overlay) => overlay.written(&self.environment)?,
            None if is_copy => (self.walk(root)?, Vec::new()),
            None => (self.walk_all(root)?, Vec::new()),
        };
        // A copy's repositories are its agent's to configure, so git is not run on them.
        if !is_copy {
            for repository in &listing.repositories {
                if self.listed.lock().insert(root.join(repository)) {
                    extra.extend(self.tracked(root, repository));
                }
            }
        }
        let exclusions = listing.repositories.iter().map(|repository| {
            let list = root.join(repository).join(".git/info/exclude").metadata();
            (repository.clone(), list.ok().map(|list| disk::stamp(&list)))
        });
        let exclusions = (listing.generated.is_some(), exclusions.collect());
        self.with(|db| {
            let editing = db.paths_being_written(root)?;
            let changes = db.index(root, |index| {
                index.max_read_bytes = listing.max_read_bytes();
                let mut suspects = index.suspects(&listing, &extra);
                suspects.retain(|path| !editing.contains(path));
                let mut changes = index.observe(db, root, &Vec::from_iter(suspects.iter().map(Path::new)))?;
                let edits_rules = |change: &Change| change.path.ends_with(".gitignore");
                let since = match index.scanned.take() {
                    Some((since, earlier)) => {
                        (earlier != exclusions || changes.iter().any(edits_rules)).then_some(since)
                    }
                    // What another process left out is not known.
                    None => db.first_open_command(root)?,
                };
                if let Some(since) = since.filter(|_| !is_copy) {
                    drop_uncovered(root, &mut changes, since);
                }
                index.scanned = Some((began, exclusions));
                Ok(changes)
            })?;
            let commands = db.open_records(root, Kind::Command)?;
            for command in &commands {
                db.add_changes(*command, &changes, commands.len() > 1)?;
            }
            db.extend_offer(root, &changes)?;
            next(db, listing.generated.as_deref().unwrap_or_default())
        })
    }
}

/// Removing an ignore rule shows old files for the first time. An undo must not delete them as if they were new.
fn drop_uncovered(root: &Path, changes: &mut Vec<Change>, since: SystemTime) {
    let removed: HashSet<_> = changes.iter().filter(|it| it.after.is_none()).filter_map(|it| it.before).collect();
    changes.retain(|change| {
        let is_new = change.before.is_none() && change.after.is_some_and(|entry| !removed.contains(&entry));
        let older = |metadata| disk::changed_at(&metadata) + disk::TICK < since;
        !(is_new && root.join(&change.path).symlink_metadata().is_ok_and(older))
    });
}
