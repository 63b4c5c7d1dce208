//! Recording what one tool call changes, where its writes are not heard: by reading one file, or by two scans.

use crate::{
    Author, Folder,
    disk::{self, bytes_of, path_of},
    entry::{Change, Entry},
    error::{Error, Result},
    records::Kind,
    store::{Db, Store, lock},
};
use banyan_workspace::system;
use std::{
    fs::File,
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

/// A scan cannot tell who wrote a file. After a command that took longer than this, it may well have been the user.
const BRIEF: Duration = Duration::from_secs(1);
/// The same for a file that the command names, which is far more likely its own work.
const BRIEF_FOR_NAMED: Duration = Duration::from_secs(10);
const MAX_UNKEPT_NAMED: usize = 5;

/// Whether a rule denies this absolute path to Read.
pub type Denials = Arc<dyn Fn(&Path) -> bool + Send + Sync>;

/// A call in progress. If Banyan dies before [`Store::finish`], [`Store::finish_abandoned_steps`] does that.
#[must_use]
#[derive(Debug)]
pub struct Step {
    record: i64,
    /// For a command in the user's folder: its text, and when the scan before it began.
    pub(crate) exposure: Option<(String, Instant)>,
    /// An edit reads its file and then replaces it, so no other may come between.
    _turn: Option<File>,
}

/// What a step did.
#[derive(Debug, Default)]
pub struct Changed {
    pub files: Vec<String>,
    /// What cannot be undone, and why.
    pub gap: Option<String>,
}

impl Store {
    /// From now on, a command's change to a denied file in `folder` is noted, but the file is not read. An edit still
    /// stores its file.
    pub fn withhold(&self, folder: &Folder, denials: Denials) {
        self.denials.lock().insert(folder.root.clone(), denials);
    }

    /// For a call that writes one file, wherever it is and whether or not it is ignored. `file` has no symlinks. Waits
    /// for any other edit in the folder, in any process.
    pub fn begin_edit(&self, folder: &Folder, author: &Author, file: &Path) -> Result<Step> {
        let root = &folder.root;
        let path = file.strip_prefix(root).unwrap_or(file);
        let take_turn =
            || lock(&self.folder.join(format!("edit-{}.lock", &blake3::hash(&bytes_of(root)).to_hex()[..16])));
        let turn = (!root.starts_with(&self.folder)).then(take_turn).transpose()?;
        let _overlay = self.mount(root)?;
        self.with(|db| {
            db.note_if_original(root, path)?;
            db.charge_scans_with(root, path)?;
            let record = db.new_record(Kind::Edit, root, author)?;
            let before = disk::read(db, root, path)?;
            db.set_change(record, &Change { path: path.to_owned(), before, after: before })?;
            Ok(Step { record, exposure: None, _turn: turn })
        })
    }

    /// For a call that may write anything, unheard. A `lasting` one runs in the background, beside the user's own edits.
    pub fn begin_command(&self, folder: &Folder, author: &Author, command: &str, lasting: bool) -> Result<Step> {
        self.finish_abandoned_steps()?;
        let exposure = (!folder.root.starts_with(&self.folder)).then(|| (command.to_owned(), Instant::now()));
        let begin = |db: &Db, gap: Option<String>| {
            let record = db.new_record(Kind::Command, &folder.root, author)?;
            db.run("UPDATE records SET shared = ?, gap = ? WHERE id = ?", (lasting, gap, record))?;
            Ok(Step { record, exposure: exposure.clone(), _turn: None })
        };
        // A folder past the limits does not stop a command. Any other failure does, since it could not be undone.
        match self.scan_then(&folder.root, |db, _| begin(db, None)) {
            Err(error @ Error::TooLarge { .. }) => self.with(|db| begin(db, Some(gap(&error)))),
            step => step,
        }
    }

    pub fn finish(&self, folder: &Folder, step: Step) -> Result<Changed> {
        let exposure = step.exposure.as_ref().map(|(command, began)| (command, began.elapsed()));
        let is_doubtful = |path: &Path| {
            exposure.is_some_and(|(command, time)| time > BRIEF_FOR_NAMED || time > BRIEF && !names(command, path))
        };
        self.close(step.record, folder, exposure.map(|(_, time)| SystemTime::now() - time), is_doubtful)
    }

    /// A change that `is_doubtful` may be someone else's.
    fn close(
        &self,
        record: i64,
        folder: &Folder,
        began: Option<SystemTime>,
        is_doubtful: impl Fn(&Path) -> bool,
    ) -> Result<Changed> {
        let find = "SELECT (SELECT path FROM changes WHERE record = id AND kind = 'edit') FROM records WHERE id = ?";
        let found = self.with(|db| db.row(find, [record], |row| row.get::<_, Option<Vec<u8>>>(0)))?;
        let Some(edited) = found else { return Ok(Changed::default()) };
        let (root, edited) = (&folder.root, edited.as_deref().map(path_of));
        let _overlay = self.mount(root)?;
        let list_generated = |db: &Db, generated: &[PathBuf]| {
            let is_written = |path: &&PathBuf| began.is_some_and(|began| is_written_since(&root.join(path), began));
            db.add_generated(record, generated.iter().filter(is_written))
        };
        let gap = match edited {
            // A copy that is gone was removed by Banyan.
            None if root.is_dir() || !root.starts_with(&self.folder) => {
                self.scan_then(root, list_generated).err().map(|error| gap(&error))
            }
            _ => None,
        };
        self.with(|db| {
            if let Some(path) = edited {
                let after = disk::read(db, root, &path)?;
                db.note(root, [path.as_path()])?;
                db.add_changes(record, &[Change { path, before: None, after }], false)?;
            }
            db.run("UPDATE records SET gap = coalesce(gap, ?) WHERE id = ?", (gap, record))?;
            let mut doubtful = db.changes(record)?;
            doubtful.retain(|change| is_doubtful(&change.path));
            db.add_changes(record, &doubtful, true)?;
            db.close_step(record, folder)
        })
    }

    /// Closes the steps of processes that have died.
    pub fn finish_abandoned_steps(&self) -> Result<()> {
        self.finish_steps_of(|process| !system::is_running(process))
    }

    /// Anyone may have written since they ended, so what a scan finds counts as shared.
    pub(crate) fn finish_steps_of(&self, has_ended: impl Fn(u32) -> bool) -> Result<()> {
        let open = "SELECT id, process, kind = 'heard', root FROM records
                    WHERE process IS NOT NULL AND kind IN ('edit', 'command', 'heard')";
        let open = self.with(|db| db.rows(open, [], |row| <(i64, u32, bool, Vec<u8>)>::try_from(row)))?;
        for (record, _, is_heard, root) in open.into_iter().filter(|(_, process, ..)| has_ended(*process)) {
            let folder = Folder { project: path_of(&root), root: path_of(&root) };
            let closed = match is_heard {
                true => self.recover_recording(record, &folder),
                false => self.close(record, &folder, None, |_| true).map(drop),
            };
            let _ = closed.inspect_err(|error| tracing::warn!(%error, "an interrupted step could not be recorded"));
        }
        Ok(())
    }
}

impl Db<'_> {
    /// For a file that is about to be written. A command under a scan may have changed it since the last one.
    pub fn charge_scans_with(&self, root: &Path, path: &Path) -> Result<()> {
        let commands = self.open_records(root, Kind::Command)?;
        if commands.is_empty() || path.is_absolute() {
            return Ok(());
        }
        let earlier = self.index(root, |index| index.observe(self, root, &[path]))?;
        self.extend_offer(root, &earlier)?;
        let mut charged = commands.iter().filter(|_| earlier.iter().any(|change| change.before.is_some()));
        charged.try_for_each(|command| self.add_changes(*command, &earlier, true))
    }

    pub fn read_unless_denied(&self, root: &Path, path: &Path) -> Result<Option<Entry>> {
        let denials = self.store.denials.lock().get(root).cloned();
        if denials.is_some_and(|is_denied| is_denied(&root.join(path)))
            && let Some(found) = disk::inspect(root, path)?.filter(|found| found.is_file())
        {
            return disk::unread(&found).store(self).map(Some);
        }
        disk::read(self, root, path)
    }

    /// Notes ignored folders that a tool makes as changed. Their files are not kept.
    pub fn add_generated<'a>(&self, record: i64, folders: impl IntoIterator<Item = &'a PathBuf>) -> Result<()> {
        let add = "INSERT OR IGNORE INTO generated VALUES (?, ?)";
        folders.into_iter().try_for_each(|folder| self.run(add, (record, bytes_of(folder))).map(drop))
    }

    /// A step that did nothing leaves no record.
    pub fn close_step(&self, record: i64, folder: &Folder) -> Result<Changed> {
        self.close_record(record)?;
        let changes = self.changes(record)?;
        let gap = self.row("SELECT gap FROM records WHERE id = ?", [record], |row| row.get(0))?.flatten();
        if changes.is_empty() {
            let empty = "DELETE FROM records WHERE id = ?1 AND gap IS NULL
                           AND NOT EXISTS (SELECT 1 FROM generated WHERE record = ?1)";
            self.run(empty, [record])?;
        }
        let unkept = changes.iter().filter(|change| change.before.is_some_and(|entry| !entry.kept));
        let unkept = Vec::from_iter(unkept.map(|change| &change.path));
        let unkept = (!unkept.is_empty()).then(|| folder.name_some(unkept.into_iter(), MAX_UNKEPT_NAMED));
        let gap = gap.or(unkept.map(|names| format!("The old contents of {names} could not be kept.")));
        Ok(Changed { files: changes.iter().map(|change| folder.name(&change.path)).collect(), gap })
    }
}

/// A scan does not enter a generated folder, but tools that write there leave their trace near its top.
fn is_written_since(folder: &Path, time: SystemTime) -> bool {
    let entries = walkdir::WalkDir::new(folder).max_depth(2).into_iter().flatten();
    entries.filter_map(|entry| entry.metadata().ok()).any(|found| disk::changed_at(&found) + disk::TICK >= time)
}

/// Whether the file's name stands in the command, and not as a part of a longer one.
fn names(command: &str, path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_inside = |letter: char| letter.is_alphanumeric() || "._-".contains(letter);
    let stands_alone =
        |at: usize| !command[..at].ends_with(is_inside) && !command[at + name.len()..].starts_with(is_inside);
    command.match_indices(&*name).any(|(at, _)| stands_alone(at))
}

fn gap(error: &Error) -> String {
    format!("What a command changed was not recorded, because {error}.")
}
