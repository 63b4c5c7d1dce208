//! Reading what a command left in the files that it wrote, and closing its record.

use super::{Coverage, Heard, MAX_DOUBLINGS, Open, Recording, SETTLE_DELAY, is_in_repository};
use crate::{
    Changed, Folder,
    content::MAX_CHUNK_BYTES,
    disk::{self, Loaded, Stamp, bytes_of, path_of},
    entry::{Change, Entry},
    error::Result,
    parallel::in_batches,
    records::{Kind, read_change},
    store::{Db, Store},
};
use banyan_workspace::writes::is_open_for_writing;
use std::{
    collections::{BTreeMap, HashSet},
    fs,
    io::Write,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

/// A call that was heard may not have been made yet, so a file that is still as it was gets this long.
const UNCHANGED_DELAY: Duration = Duration::from_secs(1);
/// The command waits for the store meanwhile, if it has old bytes to keep.
const MAX_FILES_AT_ONCE: usize = 2048;

/// A heard file as it was known when a look at it began.
struct Suspect {
    path: PathBuf,
    heard: Heard,
    /// `None` once it has settled.
    heard_at: Option<Instant>,
}

/// A file that is denied to Read, or is to be read from the store's own thread, has no `loaded`.
struct Sighting<'a> {
    suspect: &'a Suspect,
    stamp: Option<Stamp>,
    loaded: Option<Loaded>,
}

impl Recording {
    /// Reads the files that the command has closed. Call it every [`SETTLE_DELAY`].
    pub fn settle(&self, store: &Store) -> Result<()> {
        let _settling = self.settling.lock();
        let is_due = |Suspect { heard, heard_at, .. }: &Suspect| {
            heard_at.is_some_and(|at| at.elapsed() >= SETTLE_DELAY * (1 << heard.times_settled.min(MAX_DOUBLINGS)))
        };
        let due = self.state.lock().as_mut().and_then(|open| {
            let _ = open.record.as_mut()?.1.flush();
            let unsettled = open.unsettled.keys().filter_map(|path| open.suspect(path.as_ref()));
            Some((open.record.as_ref()?.0, Vec::from_iter(unsettled.filter(is_due))))
        });
        let Some((record, mut due)) = due.filter(|(_, due)| !due.is_empty()) else { return Ok(()) };
        let generated = self.take_generated(&mut due);
        if let Some(open) = &mut *self.state.lock() {
            open.leave_out(generated);
        }
        for suspects in due.chunks(MAX_FILES_AT_ONCE) {
            let settled = self.read(store, record, suspects, false)?;
            let mut state = self.state.lock();
            let Some(open) = &mut *state else { break };
            for (Suspect { path, heard_at, .. }, heard) in settled {
                if open.unsettled.get(path.as_os_str()) == heard_at.as_ref() {
                    open.unsettled.remove(path.as_os_str());
                }
                open.files.insert(path.into(), Heard { times_settled: heard.times_settled + 1, ..heard });
            }
        }
        Ok(())
    }

    /// All that is `doubted` may be someone else's work.
    pub fn finish(&self, store: &Store, doubted: bool) -> Result<Changed> {
        let _settling = self.settling.lock();
        let Some(mut open) = self.state.lock().take() else { return Ok(Changed::default()) };
        if open.record.is_none() && open.gap.is_none() && open.coverage.generated.is_empty() {
            return Ok(Changed::default());
        }
        let record = self.record(store, &mut open)?.0;
        let mut suspects = Vec::from_iter(open.files.keys().filter_map(|path| open.suspect(path.as_ref())));
        let generated = self.take_generated(&mut suspects);
        open.leave_out(generated);
        self.read(store, record, &suspects, true)?;
        let changed = store.with(|db| {
            db.run("UPDATE records SET shared = ?, gap = ? WHERE id = ?", (doubted, &open.gap, record))?;
            db.add_generated(record, &open.coverage.generated)?;
            db.close_heard(record, &self.folder.root)?;
            db.close_step(record, &self.folder)
        })?;
        drop(open);
        let _ = fs::remove_file(store.list_of_new_paths(record));
        Ok(changed)
    }

    /// Takes out the unread new files whose folder has since turned out to be generated, each with that folder.
    fn take_generated(&self, suspects: &mut Vec<Suspect>) -> Vec<(PathBuf, PathBuf)> {
        let (mut coverage, mut generated) = (Coverage::new(&self.folder.root), Vec::new());
        suspects.retain(|Suspect { path, heard, .. }| {
            let folder = path.parent().filter(|_| heard.before.is_none() && heard.after.is_none());
            let folder = folder.and_then(|folder| coverage.generated_at(folder));
            folder.map(|folder| generated.push((path.clone(), folder))).is_none()
        });
        suspects.sort_unstable_by(|one, other| one.path.as_os_str().cmp(other.path.as_os_str()));
        generated
    }

    /// Stores what has changed. Until the end, a file that may still be written is passed over.
    fn read<'a>(
        &self,
        store: &Store,
        record: i64,
        suspects: &'a [Suspect],
        is_end: bool,
    ) -> Result<Vec<(&'a Suspect, Heard)>> {
        let (root, denials) = (&self.folder.root, store.denials.lock().get(&self.folder.root).cloned());
        let sight = |suspect: &'a Suspect, is_reachable: bool| {
            let file = root.join(&suspect.path);
            let inspect = || if is_reachable { disk::inspect_in_folder(&file).ok() } else { Some(None) };
            let mut found = inspect()?;
            if !is_end && found.as_ref().is_some_and(|found| found.is_file()) {
                found = if is_open_for_writing(&file) { None } else { inspect() }?;
            }
            let stamp = found.as_ref().map(disk::stamp);
            let is_unchanged = stamp == suspect.heard.stamp;
            match suspect.heard_at {
                None if is_unchanged && !suspect.heard.is_shared => return None,
                Some(at) if is_unchanged && !is_end && at.elapsed() < UNCHANGED_DELAY => return None,
                _ => {}
            }
            let is_read_ahead = |found: &fs::Metadata| {
                found.len() <= MAX_CHUNK_BYTES as u64 && !denials.as_ref().is_some_and(|is_denied| is_denied(&file))
            };
            let loaded = found.filter(is_read_ahead).and_then(|found| disk::load(&file, &found));
            Some(Sighting { suspect, stamp, loaded })
        };
        let look = |batch: &'a [Suspect]| {
            let by_folder =
                batch.chunk_by(|one, next| one.path.parent() == next.path.parent()).flat_map(|neighbours| {
                    let is_reachable = disk::obstacle(root, &neighbours[0].path).is_none();
                    neighbours.iter().filter_map(move |suspect| sight(suspect, is_reachable))
                });
            Vec::from_iter(by_folder)
        };
        let mut settled = Vec::new();
        store.with(|db| {
            // A scan passes over these files, so what was written unheard can only be recorded here.
            let may_be_unheard = !db.open_records(root, Kind::Command)?.is_empty();
            let keep = |Sighting { suspect, stamp, loaded }: Sighting<'a>| {
                let present = match (loaded, stamp) {
                    (Some(loaded), _) => Some(loaded.store(db)?),
                    (None, Some(_)) => db.read_unless_denied(root, &suspect.path)?,
                    (None, None) => None,
                };
                let mut heard = Heard { after: present, stamp, ..suspect.heard };
                if suspect.heard_at.is_none() && present != suspect.heard.after {
                    heard.is_shared = true;
                    heard.after = if may_be_unheard { present } else { suspect.heard.after };
                }
                if heard.after != heard.before || suspect.heard.after != heard.before {
                    let change = Change { path: suspect.path.clone(), before: heard.before, after: heard.after };
                    db.add_changes(record, &[change], heard.is_shared)?;
                }
                Ok((suspect, heard))
            };
            in_batches(suspects, look, |sightings| {
                sightings.into_iter().try_for_each(|sighting| keep(sighting).map(|kept| settled.push(kept)))
            })
        })?;
        Ok(settled)
    }
}

impl Open {
    fn suspect(&self, path: &Path) -> Option<Suspect> {
        let heard_at = self.unsettled.get(path.as_os_str()).copied();
        Some(Suspect { path: path.to_owned(), heard: *self.files.get(path.as_os_str())?, heard_at })
    }

    fn leave_out(&mut self, generated: Vec<(PathBuf, PathBuf)>) {
        for (file, folder) in generated {
            self.files.remove(file.as_os_str());
            self.unsettled.remove(file.as_os_str());
            self.coverage.learn_generated(folder);
        }
    }
}

impl Db<'_> {
    /// Also the paths that are as they were.
    fn heard(&self, record: i64) -> Result<Vec<Change>> {
        self.rows("SELECT path, before, after FROM changes WHERE record = ?", [record], read_change)
    }

    /// Makes it a command's record like any other.
    fn close_heard(&self, record: i64, root: &Path) -> Result<()> {
        let in_repositories = "SELECT path, before, after FROM changes
                               WHERE record = ? AND instr(path, CAST('.git/' AS BLOB))";
        let mut changes = self.rows(in_repositories, [record], read_change)?;
        changes.retain(|change| is_in_repository(&change.path));
        let heads = changes.iter().filter(|change| change.path.ends_with(".git/HEAD"));
        let destroyed: HashSet<_> = heads.filter_map(|head| head.path.parent()).collect();
        for Change { path, .. } in &changes {
            if !path.ancestors().any(|folder| destroyed.contains(folder)) {
                self.run("DELETE FROM changes WHERE record = ? AND path = ?", (record, bytes_of(path)))?;
            }
        }
        if self.needs_notes(root)? {
            let changes = self.heard(record)?;
            self.note(root, changes.iter().map(|it| it.path.as_path()).filter(|path| !is_in_repository(path)))?;
        }
        self.run("UPDATE records SET kind = 'command' WHERE id = ?", [record]).map(drop)
    }
}

impl Store {
    /// Anyone may have written since the crash, so only what was read before it, and is still so, is beyond doubt.
    pub(crate) fn recover_recording(&self, record: i64, folder: &Folder) -> Result<()> {
        let (list, root) = (self.list_of_new_paths(record), &folder.root);
        let listed = fs::read(&list).unwrap_or_default();
        let new = listed.split_inclusive(|byte| *byte == 0).filter_map(|line| line.strip_suffix(&[0])).map(path_of);
        let mut coverage = Coverage::new(root);
        let new = new.filter(|path| coverage.includes(self, path, false));
        let mut files: BTreeMap<_, (Option<Entry>, _)> = new.map(|path| (path, (None, None))).collect();
        self.with(|db| {
            let known = db.heard(record)?;
            files.extend(known.into_iter().map(|Change { path, before, after }| (path, (before, after))));
            for (path, (before, after)) in files {
                let present = db.read_unless_denied(root, &path)?;
                if present != after {
                    let after = if after == before { present } else { after };
                    db.add_changes(record, &[Change { path, before, after }], true)?;
                }
            }
            db.add_generated(record, &coverage.generated)?;
            db.close_heard(record, root)?;
            db.close_step(record, folder)
        })?;
        let _ = fs::remove_file(list);
        Ok(())
    }
}
