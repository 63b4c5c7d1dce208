//! What taking some records back would do. Undo, its preview and the list of a run's changes all come from here.

use super::{
    part::{Part, paths_of},
    scope::{self, Record, Scope},
    undone::{Guard, Reverting, Undone},
};
use crate::{
    apply::{self, Writes},
    database::Db,
    diff::{
        Plan, Planned, Renames,
        view::{self, Item},
    },
    error::Result,
    files::{Change, Folder, NodeChange},
    records::{
        self, Parts,
        effect::{self, Effects},
        nodes,
    },
};
use banyan_protocol::review::Conflict;
use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    path::{Path, PathBuf},
};

const REPLACED: &str = "was created or deleted by a step that has since been undone, so later changes to it wait for \
                        that undo to be taken back";
const FOREIGN: &str = "belongs to another user, so its owner and attributes stay as they are";

pub(super) struct UndoPlan {
    /// What goes out of effect.
    pub parts: Parts,
    pub writes: Writes,
    pub conflicts: Vec<Conflict>,
    /// The names of what is written, and may not be the work of these records alone.
    pub shared: Vec<String>,
    pub aliases: Aliases,
}

impl UndoPlan {
    /// Each name of the files that have a conflict.
    pub fn clashing(&self) -> BTreeSet<String> {
        self.aliases.around(self.conflicts.iter().map(|conflict| conflict.path.clone()))
    }
}

/// Pairs of names that mean the same file.
pub(super) struct Aliases(Vec<[String; 2]>);

impl Aliases {
    /// `names`, and the other names of those files.
    pub fn around(&self, names: impl IntoIterator<Item = String>) -> BTreeSet<String> {
        let (mut names, mut known) = (BTreeSet::from_iter(names), 0);
        while names.len() > known {
            known = names.len();
            for pair in &self.0 {
                if pair.iter().any(|name| names.contains(name)) {
                    names.extend(pair.clone());
                }
            }
        }
        names
    }

    pub fn all(&self) -> HashSet<&String> {
        self.0.iter().flatten().collect()
    }
}

struct Planner<'a> {
    db: &'a Db<'a>,
    folder: &'a Folder,
    ids: Vec<i64>,
    is_rewind: bool,
    effects: Effects<'a>,
    renames: Renames,
    changes: HashMap<i64, Vec<Change>>,
    nodes: BTreeMap<i64, Vec<(NodeChange, bool)>>,
    /// The paths of each record that an undo can take back.
    paths: Parts,
}

/// The files named in `keep` are left out.
pub(super) fn plan(db: &Db, folder: &Folder, scope: &Scope, records: &[Record], keep: &[String]) -> Result<UndoPlan> {
    let (ids, is_rewind) = (scope::ids(records), matches!(scope, Scope::Since(_)));
    let planner = Planner {
        db,
        folder,
        is_rewind,
        effects: Effects::load(db)?,
        renames: records::renames::load(db, &folder.root)?,
        changes: records::changes_by_record(db, &ids)?,
        nodes: nodes::by_record(db, &ids)?,
        // A file that an accept had no need to write holds its change with or without that accept.
        paths: if matches!(scope, Scope::Runs(_) | Scope::Step(_)) {
            effect::written_paths(db, &ids)?
        } else {
            effect::paths_of(db, &ids)?
        },
        ids,
    };
    let in_turn = planner.plan(keep, &BTreeSet::new())?;
    if in_turn.conflicts.is_empty() || !planner.is_rewind {
        return Ok(in_turn);
    }
    // A rewind reverses every record in turn. Where that clashes, it may help to skip an undo and what it reverted.
    let clashing = in_turn.clashing();
    let unhelped = planner.plan(keep, &clashing)?.clashing();
    planner.plan(keep, &(&clashing - &unhelped))
}

impl Planner<'_> {
    /// What is in effect of the records, newest first, and apart from it what has to wait. Taking an undo back may put an
    /// older record into effect again. In the files that are `netted`, an undo and what it reverted cancel out.
    fn parts(&self, undone: &Undone, netted: &BTreeSet<String>) -> Result<(Vec<Part>, Vec<Part>)> {
        let (mut parts, mut waiting, mut reverting) = (Vec::new(), Vec::new(), Reverting::new());
        let (ids, all_paths) = (HashSet::<&i64>::from_iter(&self.ids), effect::paths_of(self.db, &self.ids)?);
        for (&record, meant) in self.paths.iter().rev() {
            let mut files = BTreeMap::<_, Vec<_>>::new();
            for path in &all_paths[&record] {
                files.entry(self.renames.follow(record, path)).or_default().push(path);
            }
            for (file, paths) in files.into_iter().filter(|(_, paths)| paths.iter().any(|it| meant.contains(*it))) {
                let (mut reverted, mut is_in_effect) = (BTreeSet::<&i64>::new(), false);
                for &path in &paths {
                    reverted.extend(self.effects.reverted_by(record, path)?);
                    let switches = self.effects.switches(record, path)?;
                    is_in_effect |= switches.is_on_without(|undo| reverting.contains(&(undo, path.as_path())));
                }
                let cancels_out = !reverted.is_empty()
                    && reverted.iter().all(|record| ids.contains(record))
                    && netted.contains(&self.folder.name(file));
                if !is_in_effect || cancels_out {
                    continue;
                }
                let part = Part { record, file: file.to_owned(), paths: paths.iter().copied().cloned().collect() };
                reverting.extend(paths.iter().map(|path| (record, path.as_path())));
                if undone.has_replaced(record, file, &reverting)? {
                    for path in paths {
                        reverting.remove(&(record, path.as_path()));
                    }
                    waiting.push(part);
                } else {
                    parts.push(part);
                }
            }
        }
        Ok((parts, waiting))
    }

    fn plan(&self, keep: &[String], netted: &BTreeSet<String>) -> Result<UndoPlan> {
        let (db, folder) = (self.db, self.folder);
        let files = self.paths.iter().flat_map(|(id, paths)| paths.iter().map(|path| self.renames.follow(*id, path)));
        let undone = Undone::load(db, &self.effects, &self.renames, &folder.root, files.collect())?;
        let (mut parts, mut waiting) = self.parts(&undone, netted)?;

        let reversals = self.reversals(&parts)?;
        let aliases = self.aliases(parts.iter().chain(&waiting), &reversals);
        let kept = aliases.around(keep.iter().map(|name| name.trim_end_matches('/').to_owned()));
        let is_kept = |path: &Path| !kept.is_empty() && kept.contains(&folder.name(path));
        [&mut parts, &mut waiting].into_iter().for_each(|parts| parts.retain(|part| !is_kept(&part.file)));

        let mut plan = Plan::new(db, folder, self.renames.clone());
        let (guards, mut found) = (undone.guards(&parts, &self.changes)?, HashMap::new());
        for (&record, items) in reversals.iter().rev() {
            let guards = guards.get(&record).map_or(&[][..], Vec::as_slice);
            for Guard { part, .. } in guards.iter().filter(|guard| guard.is_first) {
                found.insert(&part.file, plan.holds(record, &part.paths[0])?);
            }
            let items = Vec::from_iter(items.iter().filter(|item| !is_kept(&item.change.path)));
            plan.read_ahead(items.iter().copied())?;
            items.into_iter().try_for_each(|item| plan.add_item(record, item))?;
            for Guard { part, redone, before, below, .. } in guards {
                plan.keep_out(redone, *before)?;
                plan.keep_out(below, found.get(&part.file).copied().flatten())?;
            }
        }
        plan.forget_harmless_clashes();
        for Part { record, paths, .. } in &waiting {
            plan.add_conflict(*record, &paths[0], REPLACED)?;
        }
        let Planned { changes, mut conflicts, renames } = plan.finish()?;

        let written = BTreeSet::from_iter(changes.iter().map(|change| folder.name(&change.path)));
        // A file that cannot be written stays as it is, and so its change stays in effect.
        let stuck = conflicts.iter().map(|conflict| conflict.path.clone()).filter(|name| !written.contains(name));
        let (stuck, touched) = (stuck.collect::<Vec<_>>(), aliases.around(written.iter().cloned()));
        // So does a change that later work has replaced, since undoing that work would bring it back.
        let replaced = self.replaced(&parts, |file| !touched.contains(&folder.name(file)))?;
        let staying = aliases.around(stuck.into_iter().chain(replaced));
        parts.retain(|part| !staying.contains(&folder.name(&part.file)));

        let mut parts = paths_of(&parts);
        let nodes = self.plan_nodes(&mut parts, &changes, &mut conflicts);
        let writes = Writes { changes, nodes, renames };
        let shared = self.shared(&parts, &writes, &aliases)?;
        Ok(UndoPlan { parts, writes, conflicts, shared, aliases })
    }

    /// The reverse of what each record did to its files.
    fn reversals(&self, parts: &[Part]) -> Result<BTreeMap<i64, Vec<Item>>> {
        let reverse = |(record, paths): (i64, BTreeSet<PathBuf>)| {
            let changes = self.changes.get(&record).into_iter().flatten().filter(|it| paths.contains(&it.path));
            let reversed = Vec::from_iter(changes.map(Change::reversed));
            Ok((record, view::items_following(self.db, &reversed, &self.renames, record)?))
        };
        paths_of(parts).into_iter().map(reverse).collect()
    }

    /// Records of format 1 have no renames, so those among the `reversals` count too.
    fn aliases<'p>(&self, parts: impl Iterator<Item = &'p Part>, reversals: &BTreeMap<i64, Vec<Item>>) -> Aliases {
        let name = |pair: [&PathBuf; 2]| pair.map(|path| self.folder.name(path));
        let followed = parts.flat_map(|part| part.paths.iter().map(|path| [path, &part.file]));
        let renamed = |item: &Item| Some(name([&item.renamed_from.as_ref()?.path, &item.change.path]));
        let followed = followed.filter(|[path, file]| path != file).map(name);
        Aliases(followed.chain(reversals.values().flatten().filter_map(renamed)).collect())
    }

    /// The names of those `unwritten` files of the parts that a later step changed, if that step stays in effect.
    fn replaced(&self, parts: &[Part], unwritten: impl Fn(&Path) -> bool) -> Result<Vec<String>> {
        let nodes = self.nodes.iter().flat_map(|(record, nodes)| nodes.iter().map(move |node| (*record, node)));
        let listed = nodes.filter(|(_, (_, is_listed))| *is_listed).map(|(record, (node, _))| (record, &node.path));
        let listed = HashSet::<_>::from_iter(listed);
        let reverting = HashSet::<_>::from_iter(parts.iter().map(|part| (part.record, part.file.as_path())));
        let mut earliest = HashMap::<&Path, i64>::new();
        let of_files = parts.iter().filter(|part| !listed.contains(&(part.record, &part.paths[0])));
        earliest.extend(of_files.filter(|part| unwritten(&part.file)).map(|part| (part.file.as_path(), part.record)));

        let names = |(file, record)| self.renames.names_of(file).into_iter().map(move |name| (record, name));
        let asked = Vec::from_iter(earliest.iter().map(|(file, record)| (*file, *record)).flat_map(names));
        let mut replaced = Vec::new();
        for (step, path) in effect::later_steps(self.db, &asked)? {
            let file = self.renames.follow(step, &path);
            if earliest.get(file).is_some_and(|record| *record < step)
                && !reverting.contains(&(step, file))
                && self.effects.is_in_effect(step, &path)?
            {
                replaced.push(self.folder.name(file));
            }
        }
        Ok(replaced)
    }

    /// The folders, owners and attributes that go back with the parts. One that is listed and cannot stays in effect.
    fn plan_nodes(&self, parts: &mut Parts, files: &[Change], conflicts: &mut Vec<Conflict>) -> Vec<NodeChange> {
        let (mut wanted, mut listed) = (BTreeMap::<PathBuf, NodeChange>::new(), HashSet::<&PathBuf>::new());
        for (nodes, paths) in self.nodes.iter().rev().filter_map(|(record, nodes)| Some((nodes, parts.get(record)?))) {
            let around = HashSet::<&Path>::from_iter(paths.iter().flat_map(|path| path.ancestors()));
            for (node, is_listed) in nodes {
                let is_meant = if *is_listed { paths.contains(&node.path) } else { around.contains(&*node.path) };
                if is_meant {
                    wanted.entry(node.path.clone()).or_insert_with(|| node.reversed()).after = node.before.clone();
                    listed.extend(is_listed.then_some(&node.path));
                }
            }
        }
        let mut nodes = apply::feasible_nodes(&self.folder.root, files, &wanted);
        let is_foreign = |node: &mut NodeChange| {
            let sides = node.before.as_ref().zip(node.after.as_ref()).filter(|_| listed.contains(&node.path));
            sides.is_some_and(|(current, target)| !target.attributes.may_replace(&current.attributes))
        };
        let mut staying = HashSet::new();
        for node in nodes.extract_if(.., is_foreign) {
            let path = view::name_node(self.folder, &node);
            conflicts.push(Conflict { path, cause: FOREIGN.into(), excerpt: String::new() });
            staying.insert(node.path);
        }
        let planned = HashSet::<&PathBuf>::from_iter(nodes.iter().map(|node| &node.path));
        let is_filled = |path: &PathBuf| {
            wanted[path].after.is_none() && !planned.contains(path) && self.folder.root.join(path).is_dir()
        };
        staying.extend(listed.into_iter().filter(|path| is_filled(path)).cloned());
        parts.values_mut().for_each(|paths| paths.retain(|path| !staying.contains(path)));
        parts.retain(|_, paths| !paths.is_empty());
        nodes
    }

    fn shared(&self, parts: &Parts, writes: &Writes, aliases: &Aliases) -> Result<Vec<String>> {
        let doubted = "WITH ids AS (VALUES ..) SELECT id, path FROM records JOIN (
                           SELECT record, path, shared FROM changes WHERE record IN ids UNION ALL
                           SELECT record, path, shared FROM nodes WHERE record IN ids AND listed
                       ) AS written ON record = id WHERE written.shared OR records.shared";
        let mut doubted = self.db.rows_for::<(i64, PathBuf)>(doubted, &Vec::from_iter(parts.keys()))?;
        doubted.retain(|(record, path)| parts[record].contains(path));
        let doubted = aliases.around(doubted.iter().map(|(_, path)| self.folder.name(path)));
        let files = writes.changes.iter().map(|change| self.folder.name(&change.path));
        let nodes = nodes::standing_alone(&writes.nodes, &writes.changes);
        let names = files.chain(nodes.iter().map(|node| view::name_node(self.folder, node)));
        Ok(BTreeSet::from_iter(names.filter(|name| doubted.contains(name.trim_end_matches('/')))).into_iter().collect())
    }
}
