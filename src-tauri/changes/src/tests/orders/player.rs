//! Plays an order on real files and a real store, and checks the manual's promises after each action.
//!
//! It does not work out what an undo should write. It only follows where each token comes from and what took it away.

use super::{
    super::{Project, pick, runs, session},
    actions::Action::{self, *},
    tree::{NAMES, Tokens, Tree, is_token},
};
use crate::{
    Scope, content,
    error::Error,
    files::Change,
    records::{self, offers},
};
use banyan_protocol::review::{ChangedFile, Stage, UndoId};
use std::collections::{BTreeMap, BTreeSet};

/// The promise that was broken, and how.
pub type Broken = (&'static str, String);
type Checked<T = ()> = Result<T, Broken>;

fn expect_none<'a>(promise: &'static str, tokens: impl IntoIterator<Item = &'a String>) -> Checked {
    let tokens = Vec::from_iter(tokens);
    if tokens.is_empty() { Ok(()) } else { Err((promise, format!("{tokens:?}"))) }
}

fn is_users(token: &str) -> bool {
    token.contains("the user")
}

fn tokens_in<'a>(files: impl IntoIterator<Item = &'a ChangedFile>, sign: char) -> Tokens {
    let lines = files.into_iter().flat_map(|file| &file.diff.hunks).flat_map(|hunk| &hunk.lines);
    lines.filter_map(|line| line.strip_prefix(sign)).filter(|line| is_token(line)).map(str::to_owned).collect()
}

/// What an action did.
struct Turn {
    seq: u64,
    before: Tree,
    run: Option<String>,
    /// The tokens that it wrote for its run, or that it accepted.
    written: Tokens,
    is_save: bool,
    undo: Option<UndoId>,
    /// The turns that it was asked to take back, and those that they were.
    reaches: BTreeSet<usize>,
    /// Those of its tokens that an undo of it has taken out, while nothing has taken such an undo back.
    undone: Tokens,
}

pub struct Player {
    project: Project,
    turns: Vec<Turn>,
    /// Each run's tokens.
    runs: BTreeMap<String, Tokens>,
    /// The tokens that have been written over, or that the user has agreed to lose.
    given_up: Tokens,
    /// The rewinds that can be taken back, each with the turn that it went to.
    rewinds: Vec<(usize, usize)>,
    was_rewind: BTreeSet<usize>,
}

/// On failure, also gives the number of actions that it took.
pub fn play(order: &[Action]) -> Result<(), (usize, Broken)> {
    let project = Project::empty();
    NAMES[..2].iter().for_each(|name| Tree::start().write(&project.folder.root, name));
    let (turns, runs, given_up, rewinds, was_rewind) = Default::default();
    let mut player = Player { project, turns, runs, given_up, rewinds, was_rewind };
    order.iter().enumerate().try_for_each(|(place, action)| player.turn(action).map_err(|broken| (place + 1, broken)))
}

impl Player {
    fn disk(&self) -> Tree {
        Tree::read(&self.project.folder.root)
    }

    fn turn(&mut self, action: &Action) -> Checked {
        let (place, seq, before) = (self.turns.len(), self.project.author("user").seq, self.disk());
        let (run, written, is_save, undo, reaches, undone) = Default::default();
        let mut turn = Turn { seq, before, run, written, is_save, undo, reaches, undone };
        let acted = match action {
            Step(agent, edits) => {
                let after = turn.before.edited(edits, &format!("{agent} in {place}"));
                self.step(&agent.to_string(), &turn.before, &after);
                self.credit(&mut turn, agent.to_string(), &after)
            }
            Task(edits) => {
                let (run, after) = (format!("task {place}"), turn.before.edited(edits, &format!("task {place}")));
                self.offer(&run, &turn.before, &after);
                self.credit(&mut turn, run, &after);
                turn.written.clear();
                false
            }
            Save(edit) => {
                let after = turn.before.edited(&[*edit], &format!("the user in {place}"));
                after.differences(&turn.before).iter().for_each(|name| after.write(&self.project.folder.root, name));
                self.given_up.extend(&turn.before.tokens() - &after.tokens());
                turn.is_save = true;
                true
            }
            Accept(task) => self.accept(&mut turn, *task, false)?,
            AcceptPart(task) => self.accept(&mut turn, *task, true)?,
            Discard(task) => {
                let (store, run) = (&self.project.store, format!("task {task}").as_str().into());
                crate::discard(store, &run).or_else(|_| crate::restore(store, &run)).is_ok()
            }
            _ => self.undo(&mut turn, action)?,
        };
        let (before, now) = (turn.before.clone(), self.disk());
        self.turns.push(turn);
        if !acted {
            return if now == before { Ok(()) } else { Err(("what is refused changes nothing", format!("{now:?}"))) };
        }
        if now.is_garbled() {
            return Err(("no line is doubled or moved", format!("{now:?}")));
        }
        let allowed = Tokens::from_iter(self.turns.iter().flat_map(|it| &it.written - &it.undone));
        let returned = &now.tokens() - &allowed;
        expect_none("what is undone stays undone", returned.iter().filter(|token| !is_users(token)))?;
        self.runs.iter().try_for_each(|(run, own)| self.check_screen(run, own, &now.tokens()))
    }

    fn credit(&mut self, turn: &mut Turn, run: String, after: &Tree) -> bool {
        turn.written = &after.tokens() - &turn.before.tokens();
        self.given_up.extend(&turn.before.tokens() - &after.tokens());
        self.runs.entry(run.clone()).or_default().extend(turn.written.clone());
        turn.run = Some(run);
        true
    }

    fn step(&self, run: &str, before: &Tree, after: &Tree) {
        let Project { store, folder, .. } = &self.project;
        let (names, author) = (before.differences(after), self.project.author(run));
        let step = match names[..] {
            [name] => crate::begin_edit(store, folder, &author, &folder.root.join(name)),
            _ => crate::begin_command(store, folder, &author, "", false),
        };
        names.iter().for_each(|name| after.write(&folder.root, name));
        self.project.finish_after(Default::default(), folder, step.unwrap());
    }

    /// The offer of a copy whose folder is gone. Making a real copy would start git.
    fn offer(&self, run: &str, before: &Tree, after: &Tree) {
        let (Project { store, folder, .. }, author) = (&self.project, self.project.author(run));
        let offered = store.transaction(|db| {
            offers::register(db, &author, None, false, &folder.copy_for(&store.data.path, &author.run).root)?;
            let entry = |text: Option<&String>| text.map(|it| content::put(db, it.as_bytes(), 0o644)).transpose();
            for name in before.differences(after) {
                let (before, after) = (entry(before.0.get(name))?, entry(after.0.get(name))?);
                let change = Change { path: name.into(), before, after };
                records::set_change(db, offers::get(db, &author.run)?.offer, &change)?;
            }
            db.run("UPDATE copies SET touched = 1 WHERE run = ?", &author.run)
        });
        offered.unwrap();
    }

    fn accept(&mut self, turn: &mut Turn, task: usize, in_part: bool) -> Checked<bool> {
        let (Project { store, folder, .. }, run) = (&self.project, format!("task {task}"));
        let review = self.project.review(&run);
        if review.offer.stage != Stage::Awaiting {
            return Ok(false);
        }
        let first = &review.files[0];
        let picks = in_part.then(|| [pick(first, (first.diff.hunks.len() > 1).then(|| vec![0]))]);
        let author = self.project.author(&run);
        if !crate::accept(store, folder, &author, picks.as_ref().map(|it| &it[..])).unwrap().is_empty() {
            return Ok(false);
        }
        let (before, now) = (turn.before.tokens(), self.disk().tokens());
        let (added, removed) = (tokens_in(&review.files, '+'), tokens_in(&review.files, '-'));
        expect_none("an accept adds only what the review showed", &(&(&now - &before) - &added))?;
        expect_none("an accept removes only what the review showed", &(&(&before - &now) - &removed))?;
        (turn.written, turn.run) = (&now - &before, Some(run));
        Ok(true)
    }

    /// The scope of an undo and the turns that it means, if the window would offer it.
    fn scope(&self, action: &Action) -> Option<(Scope, Vec<usize>)> {
        let Project { store, folder, .. } = &self.project;
        Some(match *action {
            UndoRun(place) | UndoFile(place) => {
                let run = self.turns[place].run.as_ref()?;
                (runs(run), (0..self.turns.len()).filter(|it| self.turns[*it].run.as_ref() == Some(run)).collect())
            }
            UndoStep(place) => {
                let Turn { run, seq, .. } = &self.turns[place];
                let steps = crate::steps_of(store, folder, &session(), vec![run.as_deref()?.into()]).unwrap();
                (Scope::Step(steps.iter().find(|step| step.seq == seq + 1)?.id), vec![place])
            }
            TakeBack(place) if self.was_rewind.contains(&place) => {
                self.rewinds.last().filter(|(rewind, _)| *rewind == place)?;
                (Scope::Rewind(self.turns[place].undo?), vec![place])
            }
            TakeBack(place) => (Scope::Undo(self.turns[place].undo?), vec![place]),
            Rewind(place) if !self.rewinds.iter().any(|(rewind, to)| (to..=rewind).contains(&&place)) => {
                (Scope::Since(self.turns.get(place)?.seq), (place..self.turns.len()).collect())
            }
            _ => return None,
        })
    }

    fn undo(&mut self, turn: &mut Turn, action: &Action) -> Checked<bool> {
        let Some((scope, meant)) = self.scope(action) else { return Ok(false) };
        let (Project { store, folder, .. }, place) = (&self.project, self.turns.len());
        let run = self.turns[meant[0]].run.as_deref().filter(|_| !matches!(action, Rewind(_)));
        let author = self.project.author(run.unwrap_or("user"));
        let keep = Vec::from_iter(NAMES[1..].iter().filter(|_| matches!(action, UndoFile(_))).map(|it| it.to_string()));
        let (id, is_forced) = match crate::undo(store, folder, &author, &scope, &keep, |_| false) {
            Err(Error::Refused(reason)) if reason.to_string().contains("needs confirmation") => {
                (crate::undo(store, folder, &author, &scope, &keep, |_| true).unwrap(), true)
            }
            Err(Error::Refused(_)) => return Ok(false),
            outcome => (outcome.unwrap(), false),
        };
        turn.undo = Some(id);
        match *action {
            Rewind(to) => {
                self.rewinds.push((place, to));
                self.was_rewind.insert(place);
            }
            TakeBack(_) if matches!(scope, Scope::Rewind(_)) => drop(self.rewinds.pop()),
            _ => {}
        }

        let (disk, turns) = (self.disk(), Vec::from_iter(meant.iter().map(|it| &self.turns[*it])));
        let (now, lost) = (disk.tokens(), &turn.before.tokens() - &disk.tokens());
        let own = Tokens::from_iter(turns.iter().flat_map(|it| it.written.clone()));
        turn.reaches = turns.iter().flat_map(|it| &it.reaches).chain(&meant).copied().collect();
        let is_latest = meant.last() == Some(&(place - 1)) && !turns.iter().any(|it| it.is_save);
        let restored = is_latest.then(|| turns[0].before.clone());
        for &reached in &turn.reaches {
            let Turn { written, undone, .. } = &mut self.turns[reached];
            if meant.contains(&reached) { undone.extend(&*written & &lost) } else { undone.clear() }
        }

        let is_plain = matches!(scope, Scope::Runs(_) | Scope::Step(_));
        if is_forced {
            self.given_up.extend(lost);
        } else if is_plain {
            expect_none("an undo takes out only its own lines, unless it is confirmed", &(&lost - &own))?;
        } else {
            let lost = lost.iter().filter(|token| is_users(token) && !self.given_up.contains(*token));
            expect_none("no line of the user's is lost without a confirmation", lost)?;
        }
        if is_plain && keep.is_empty() && !own.is_disjoint(&now) {
            let preview = crate::preview_undo(store, folder, &session(), &scope).unwrap();
            // Another accept of the same task may hold the line as well.
            let others = self.turns.iter().enumerate().filter(|(it, _)| !meant.contains(it));
            let shared = Tokens::from_iter(others.flat_map(|(_, it)| &it.written - &it.undone));
            let left = own.intersection(&now).filter(|token| preview.conflicts.is_empty() && !shared.contains(*token));
            expect_none("an undo takes out all of its lines, or says why not", left)?;
        }
        if !is_plain && restored.is_some_and(|restored| restored != disk) {
            return Err(("taking back the latest actions restores the files", format!("{now:?}")));
        }
        Ok(true)
    }

    fn check_screen(&self, run: &str, own: &Tokens, on_disk: &Tokens) -> Checked {
        let (Project { store, folder, .. }, present) = (&self.project, own & on_disk);
        let outcome = self.project.outcome(run);
        let unmarked = tokens_in(outcome.files.iter().filter(|it| !outcome.overtaken.contains(&it.diff.path)), '+');
        expect_none("a run's changes show its lines that are on disk", &(&present - &tokens_in(&outcome.files, '+')))?;
        expect_none("a run's unmarked changes show only its lines that are on disk", &(&unmarked - &present))?;
        if present.is_empty() {
            return Ok(());
        }
        let rewinds = Vec::from_iter(self.was_rewind.iter().filter_map(|it| self.turns[*it].undo));
        if let Some(crate::Label { partly: false, .. }) =
            crate::undone(store, folder, &session(), vec![run.into()], &rewinds).unwrap()
        {
            expect_none("a run that is called undone has no line on disk", &present)?;
        }
        let review = crate::review(store, &run.into(), folder).unwrap();
        let offered = review.map(|review| tokens_in(&review.files, '+')).unwrap_or_default();
        expect_none("a line that is on disk is not offered", offered.intersection(&present))
    }
}
