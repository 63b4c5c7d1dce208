//! What a copy offers for review, and accepting it.
//!
//! An offer's `after` follows the copy. Its `before` is the base of the merge, and accepting moves it forward.

use crate::{
    Author, Folder,
    apply::Writer,
    copy::Layout,
    disk::{self, bytes_of, path_of},
    emptied,
    entry::{Change, Entry},
    error::{Result, refuse},
    merge::{Plan, merge},
    records::{Kind, read_change},
    store::{Db, Store},
    view::{self, Item},
    worktree::replay_offer,
};
use banyan_protocol::{
    RunId,
    review::{ChangedFile, Conflict, FilePick, Offer, Stage},
};
use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

const DISCARDED: &str = "discarded";
const BRANCH: &str = "branch ";

pub(crate) struct CopyRow {
    pub root: PathBuf,
    pub offer: i64,
    pub throwaway: bool,
    pub layout: Option<String>,
    pub base_commit: Option<String>,
    pub messages: String,
    from_task: Option<String>,
    inherited: Option<i64>,
    /// Its own agent changed something.
    touched: bool,
    set_aside: Option<String>,
    /// Its folder was made without the discarded changes that it still offers.
    pub afresh: bool,
}

impl CopyRow {
    pub fn parse_layout(&self) -> Option<Layout> {
        serde_json::from_str(self.layout.as_ref()?).ok()
    }

    pub fn is_discarded(&self) -> bool {
        self.set_aside.as_deref() == Some(DISCARDED)
    }

    /// The refusal of a file whose bytes are only in the copy's folder.
    pub fn unstored(&self, folder: &Folder, Item { change, .. }: &Item) -> Option<Conflict> {
        change.after.filter(|entry| !entry.kept)?;
        let file = self.root.join(&change.path);
        let cause =
            format!("was not stored, so it cannot be accepted; leave it out, and take it from {}", file.display());
        Some(Conflict { path: folder.name(&change.path), cause, excerpt: String::new() })
    }
}

pub struct Review {
    pub offer: Offer,
    pub files: Vec<ChangedFile>,
    pub conflicts: Vec<Conflict>,
    /// How the copy differs from the checkout.
    pub notes: Vec<String>,
    /// Those of the agent's own commits, oldest first, with empty lines between them.
    pub messages: String,
}

impl Db<'_> {
    pub fn find_copy(&self, run: &RunId) -> Result<Option<CopyRow>> {
        self.row("SELECT * FROM copies WHERE run = ?", [run.as_str()], |row| {
            Ok(CopyRow {
                root: path_of(row.get_ref("root")?.as_blob()?),
                offer: row.get("offer")?,
                throwaway: row.get("throwaway")?,
                layout: row.get("layout")?,
                base_commit: row.get("base_commit")?,
                messages: row.get("messages")?,
                from_task: row.get("from_task")?,
                inherited: row.get("inherited")?,
                touched: row.get("touched")?,
                set_aside: row.get("set_aside")?,
                afresh: row.get("afresh")?,
            })
        })
    }

    pub fn copy(&self, run: &RunId) -> Result<CopyRow> {
        self.find_copy(run)?.map_or_else(|| refuse(format!("task {run} has no isolated changes")), Ok)
    }

    /// Does nothing unless `root` is a finished copy.
    pub fn extend_offer(&self, root: &Path, changes: &[Change]) -> Result<()> {
        let is_gits = |change: &&Change| change.path.iter().any(|part| part == ".git");
        let changes: Vec<_> = changes.iter().filter(|change| !is_gits(change)).cloned().collect();
        if changes.is_empty() {
            return Ok(());
        }
        let discarded = "DELETE FROM changes WHERE record IN
                         (SELECT offer FROM copies WHERE root = ? AND layout IS NOT NULL AND afresh)";
        self.run(discarded, [bytes_of(root)])?;
        let touch = "UPDATE copies SET touched = 1, set_aside = NULL, afresh = 0,
                                       inherited = iif(afresh, NULL, inherited), used_at = unixepoch()
                     WHERE root = ? AND layout IS NOT NULL RETURNING offer";
        let offer = self.row(touch, [bytes_of(root)], |row| row.get(0))?;
        offer.map_or(Ok(()), |offer| self.add_changes(offer, &changes, false))
    }

    /// A plain copy's index lacks its ignored files. One that is about to be edited must not pass for new.
    pub fn note_if_original(&self, root: &Path, path: &Path) -> Result<()> {
        let layout = self.row("SELECT layout FROM copies WHERE root = ?", [bytes_of(root)], |row| row.get(0))?;
        let layout = layout.flatten().and_then(|layout: String| serde_json::from_str::<Layout>(&layout).ok());
        let Some(filled_at) = layout.and_then(|layout| layout.filled_at).filter(|_| path.is_relative()) else {
            return Ok(());
        };
        let is_original = disk::inspect(root, path)?.is_some_and(|file| disk::changed_at(&file) < filled_at);
        self.index(root, |index| match is_original && !index.knows(path) {
            true => index.observe(self, root, &[path]).map(drop),
            false => Ok(()),
        })
    }

    pub fn standing(&self, copy: &CopyRow) -> Result<(Stage, Vec<Change>)> {
        if copy.throwaway || !copy.touched {
            return Ok((Stage::Unchanged, Vec::new()));
        }
        let changes = self.changes(copy.offer)?;
        let stage = match copy.set_aside.as_deref().filter(|_| !changes.is_empty()) {
            Some(DISCARDED) => Stage::Discarded,
            Some(branch) => Stage::Branched { branch: branch.trim_start_matches(BRANCH).to_owned() },
            None if !changes.is_empty() => Stage::Awaiting,
            None if !self.accepted(copy)?.is_empty() => Stage::Accepted,
            None => Stage::Unchanged,
        };
        Ok((stage, changes))
    }

    /// How the accepts that are in effect moved the offer's base, newest first.
    fn accepted(&self, copy: &CopyRow) -> Result<Vec<Change>> {
        let taken = "SELECT path, before, after, accept FROM taken WHERE offer = ? ORDER BY accept DESC";
        let mut accepted = Vec::new();
        for (change, accept) in self.rows(taken, [copy.offer], |row| Ok((read_change(row)?, row.get(3)?)))? {
            if self.is_in_effect(accept, &change.path)? {
                accepted.push(change);
            }
        }
        Ok(accepted)
    }

    /// All of a waiting task's changes, with those that were accepted already.
    pub fn whole_offer(&self, run: &RunId) -> Result<Vec<Item>> {
        let copy = self.copy(run)?;
        let mut whole: BTreeMap<_, _> = self.waiting(run)?.into_iter().map(|it| (it.path.clone(), it)).collect();
        for taken in self.accepted(&copy)? {
            let offered = whole.entry(taken.path.clone()).or_insert(Change { before: taken.after, ..taken.clone() });
            offered.before = self.move_base(&taken.reversed(), offered.before)?;
        }
        view::items(self, &Vec::from_iter(whole.into_values().filter(|change| change.before != change.after)))
    }

    fn describe_offer(&self, run: &RunId, folder: &Folder) -> Result<Option<(Review, Vec<Item>)>> {
        let Some(copy) = self.find_copy(run)? else { return Ok(None) };
        let (stage, changes) = self.standing(&copy)?;
        let items = view::items(self, &changes)?;
        let files = items.iter().map(|item| item.describe(self, folder)).collect::<Result<Vec<_>>>()?;
        let added = files.iter().map(|file| file.diff.added).sum();
        let removed = files.iter().map(|file| file.diff.removed).sum();
        let partly_accepted = !files.is_empty() && !self.accepted(&copy)?.is_empty();
        let offer = Offer { stage, files: files.len() as u32, added, removed, partly_accepted };
        let (notes, messages) = (copy.parse_layout().unwrap_or_default().notes, copy.messages);
        Ok(Some((Review { offer, files, conflicts: Vec::new(), notes, messages }, items)))
    }

    fn waiting(&self, run: &RunId) -> Result<Vec<Change>> {
        match self.standing(&self.copy(run)?)? {
            (Stage::Awaiting, changes) => Ok(changes),
            (Stage::Accepted, _) => refuse(format!("the changes of task {run} are already accepted")),
            (Stage::Unchanged, _) => refuse(format!("task {run} has no changes to review")),
            _ => refuse(format!("the changes of task {run} were set aside; undo that first")),
        }
    }

    /// The items that are picked, each cut down to its picked hunks.
    fn pick(&self, run: &RunId, folder: &Folder, picks: Option<&[FilePick]>) -> Result<Vec<Item>> {
        let items = view::items(self, &self.waiting(run)?)?;
        match picks {
            None => Ok(items),
            Some([]) => refuse("no change is selected"),
            Some(picks) => view::pick(self, folder, items, picks),
        }
    }

    fn plan_accept(&self, run: &RunId, folder: &Folder, items: &[Item]) -> Result<(Vec<Change>, Vec<Conflict>)> {
        let (copy, mut plan) = (self.copy(run)?, Plan::new(self, folder));
        for item in items {
            plan.add_item(item)?;
            plan.check_resolved(&item.change)?;
        }
        let (changes, mut conflicts) = plan.finish()?;
        for refusal in items.iter().filter_map(|item| copy.unstored(folder, item)) {
            if let Some(conflict) = conflicts.iter_mut().find(|conflict| conflict.path == refusal.path) {
                *conflict = refusal;
            }
        }
        Ok((changes, conflicts))
    }

    /// Moves the base of this offer past an accepted change, and of the offers that hold the same work.
    fn take(&self, accept: i64, run: &RunId, change: &Change) -> Result<()> {
        let copy = self.copy(run)?;
        let is_whole = self.change(copy.offer, &change.path)?.is_some_and(|offered| offered.after == change.after);
        self.record_taken(accept, copy.offer, change)?;
        self.take_from_followers(accept, run, change)?;

        let mut follower = copy;
        while let Some((task, inherited)) = follower.from_task.as_deref().zip(follower.inherited).filter(|_| is_whole) {
            let Some(earlier) = self.find_copy(&task.into())? else { break };
            let Some(inherited) = self.change(inherited, &change.path)? else { break };
            if let Some(offered) = self.change(earlier.offer, &change.path)?.filter(|it| it.before != it.after) {
                self.record_taken(accept, earlier.offer, &Change { before: offered.before, ..inherited })?;
            }
            follower = earlier;
        }
        Ok(())
    }

    fn take_from_followers(&self, accept: i64, run: &RunId, change: &Change) -> Result<()> {
        let followers = "SELECT run, offer, inherited FROM copies WHERE from_task = ? AND inherited IS NOT NULL";
        for (follower, offer, inherited) in
            self.rows(followers, [run.as_str()], |row| <(String, i64, i64)>::try_from(row))?
        {
            let Some(inherited) = self.change(inherited, &change.path)? else { continue };
            let Some(offered) = self.change(offer, &change.path)? else { continue };
            // Work done after the follower started is not in its copy, and must not look reverted by it.
            let after =
                if merge(self, change, inherited.after)?.entry == inherited.after { change } else { &inherited };
            let moved = merge(self, after, offered.before)?;
            if moved.clash.is_none() {
                self.record_taken(accept, offer, &Change { after: moved.entry, ..offered })?;
                self.take_from_followers(accept, &follower.as_str().into(), change)?;
            }
        }
        Ok(())
    }

    fn record_taken(&self, accept: i64, offer: i64, change: &Change) -> Result<()> {
        let values = (accept, offer, bytes_of(&change.path), change.before, change.after);
        self.run("INSERT INTO taken VALUES (?, ?, ?, ?, ?)", values).map(drop)
    }

    fn move_base(&self, step: &Change, base: Option<Entry>) -> Result<Option<Entry>> {
        Ok(if base == step.before { step.after } else { merge(self, step, base)?.entry })
    }

    /// Applies, or takes back, what an accept did to the bases of offers in the files that are `meant`.
    pub fn move_offers(&self, accept: i64, forward: bool, meant: impl Fn(&Path) -> bool) -> Result<()> {
        let taken = "SELECT path, before, after, offer FROM taken WHERE accept = ?";
        let taken = self.rows(taken, [accept], |row| Ok((read_change(row)?, row.get(3)?)))?;
        for (taken, offer) in taken.into_iter().filter(|(taken, _)| meant(&taken.path)) {
            let step = if forward { taken.clone() } else { taken.reversed() };
            let offered = self.change(offer, &step.path)?.unwrap_or(Change { before: taken.after, ..taken });
            self.set_change(offer, &Change { before: self.move_base(&step, offered.before)?, ..offered })?;
        }
        Ok(())
    }
}

impl Store {
    /// `None` for a run without a copy.
    pub fn offer(&self, run: &RunId, folder: &Folder) -> Result<Option<Offer>> {
        self.with(|db| Ok(db.describe_offer(run, folder)?.map(|(review, _)| review.offer)))
    }

    /// What the run offers, and how that would merge into `folder`.
    pub fn review(&self, run: &RunId, folder: &Folder) -> Result<Option<Review>> {
        // After a crash this mends the copy's root, which the user is shown.
        if let Some(copy) = self.with(|db| db.find_copy(run))?.filter(|copy| !copy.root.is_dir()) {
            let _ = self.mount(&copy.root);
        }
        self.with(|db| match db.describe_offer(run, folder)? {
            Some((review, items)) if review.offer.awaits_review() => {
                Ok(Some(Review { conflicts: db.plan_accept(run, folder, &items)?.1, ..review }))
            }
            described => Ok(described.map(|(review, _)| review)),
        })
    }

    /// Merges the changes of `author.run` into `folder`. If there are conflicts, they are all that happens.
    pub fn accept(&self, folder: &Folder, author: &Author, picks: Option<&[FilePick]>) -> Result<Vec<Conflict>> {
        self.accept_and(&self.writer()?, folder, author, picks, |_, _, _| Ok(()))
    }

    /// `also` is given the accept's record. If it fails, nothing is accepted.
    pub(crate) fn accept_and(
        &self,
        writer: &Writer,
        folder: &Folder,
        author: &Author,
        picks: Option<&[FilePick]>,
        also: impl FnOnce(&Db, i64, &[Item]) -> Result<()>,
    ) -> Result<Vec<Conflict>> {
        folder.expect_present()?;
        let (items, (changes, conflicts)) = self.with(|db| {
            let items = db.pick(&author.run, folder, picks)?;
            db.plan_accept(&author.run, folder, &items).map(|planned| (items, planned))
        })?;
        if conflicts.is_empty() {
            writer.apply(Kind::Accept, &folder.root, author, &changes, |db, accept| {
                items.iter().flat_map(Item::changes).try_for_each(|change| db.take(accept, &author.run, change))?;
                db.move_offers(accept, true, |_| true)?;
                also(db, accept, &items)
            })?;
            let goes = |empty: &Path, _: &Path| self.was_removed(&author.run, &folder.root, empty).unwrap_or(false);
            emptied::remove(&folder.root, &changes, goes);
        }
        Ok(conflicts)
    }

    /// Whether the run's agent removed this folder. Once its copy is gone, an undo has made such a folder anew.
    fn was_removed(&self, run: &RunId, root: &Path, folder: &Path) -> Result<bool> {
        let copy = self.with(|db| db.copy(run))?;
        if !self.is_present(&copy.root) {
            return Ok(emptied::was_made_since(&root.join(folder), self.with(|db| db.began_at(copy.offer))?));
        }
        let overlay = self.mount(&copy.root)?;
        Ok(!overlay.as_ref().map_or(copy.root, |overlay| overlay.view()).join(folder).is_dir())
    }

    pub fn discard(&self, run: &RunId) -> Result<()> {
        self.with(|db| match db.standing(&db.copy(run)?)?.0 {
            Stage::Awaiting => db.set_aside(run, Some(DISCARDED)),
            _ => refuse(format!("task {run} has no changes that await review")),
        })
    }

    /// Takes back a discard. A branch that was made stays.
    pub fn restore(&self, run: &RunId) -> Result<()> {
        self.with(|db| {
            let copy = db.copy(run)?;
            if !matches!(db.standing(&copy)?.0, Stage::Discarded | Stage::Branched { .. }) {
                return refuse(format!("task {run} has no discarded changes"));
            }
            db.set_aside(run, None)?;
            db.run("UPDATE copies SET afresh = 0 WHERE run = ?", [run.as_str()])?;
            if copy.afresh && self.is_present(&copy.root) {
                let _overlay = self.mount(&copy.root)?;
                replay_offer(db, copy.offer, &copy.root)?;
            }
            Ok(())
        })
    }

    /// Brings the user's side of each conflict into the copy, which must exist, for its agent to resolve.
    pub fn mark_conflicts(&self, run: &RunId, folder: &Folder) -> Result<Vec<Conflict>> {
        let _writer = self.writer()?;
        self.with(|db| {
            let copy = db.copy(run)?;
            let _overlay = self.mount(&copy.root)?;
            let items = view::items(db, &db.standing(&copy)?.1)?;
            let conflicts = db.plan_accept(run, folder, &items)?.1;
            let clashes = |change: &&Change| conflicts.iter().any(|it| it.path == folder.name(&change.path));
            let on_disk = |change: &Change| disk::read(db, &folder.root, &change.path);
            for item in &items {
                for change in item.changes().filter(clashes) {
                    // The user's side of a renamed file is under its old name.
                    let base = match &item.renamed_from {
                        Some(removal) if on_disk(change)?.is_none() => removal,
                        _ => change,
                    };
                    let (current, whole) = (on_disk(base)?, Change { before: base.before, ..change.clone() });
                    let Some(clash) = merge(db, &whole, current)?.clash else { continue };
                    if clash.marked.is_some() {
                        disk::write(db, &copy.root, &change.path, clash.marked)?;
                    }
                    db.set_change(copy.offer, &Change { before: current, ..base.clone() })?;
                    db.note(&copy.root, [change.path.as_path()])?;
                }
            }
            Ok(conflicts)
        })
    }
}

impl Db<'_> {
    fn set_aside(&self, run: &RunId, how: Option<&str>) -> Result<()> {
        self.run("UPDATE copies SET set_aside = ?, used_at = unixepoch() WHERE run = ?", (how, run.as_str())).map(drop)
    }

    pub fn set_branched(&self, run: &RunId, branch: &str) -> Result<()> {
        self.set_aside(run, Some(&format!("{BRANCH}{branch}")))
    }
}
