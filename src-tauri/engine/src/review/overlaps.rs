//! Which tasks in copies have changed the same lines. This is derived when a client asks, and is never journalled, since
//! it spans sessions that other processes may drive.

use banyan_agent::Services;
use banyan_changes::{Folder, OverlapMemo};
use banyan_protocol::{Failure, RunSummary, review::Overlap};
use parking_lot::Mutex;
use std::{
    collections::{BTreeMap, HashMap},
    path::{Path, PathBuf},
};

/// By the root of each working tree.
#[derive(Default)]
pub(crate) struct Memos(Mutex<HashMap<PathBuf, OverlapMemo>>);

pub(crate) async fn all(services: &Services, memos: &Memos) -> Result<Vec<Overlap>, Failure> {
    let mut tasks = services.store.isolated_runs_in_play().await?;
    tasks.retain(|(run, _)| !run.is_throwaway() && (!run.status.is_finished() || run.review.awaits_review()));
    let (mut memos_before, mut found) = (std::mem::take(&mut *memos.0.lock()), Vec::new());
    if tasks.len() < 2 {
        return Ok(found);
    }
    let by_root = services.with_stores(|stores| {
        let mut by_root = BTreeMap::<_, Vec<(RunSummary, Folder)>>::new();
        for (run, project) in tasks {
            let folder = stores.folder(&run.session, Path::new(&project));
            by_root.entry(folder.root.clone()).or_default().push((run, folder));
        }
        Ok(by_root)
    });
    for (root, tasks) in by_root.await? {
        let [_, .., (newest, _)] = &tasks[..] else { continue };
        let (session, mut memo) = (newest.session.clone(), memos_before.remove(&root).unwrap_or_default());
        let search = services.changes(&session, move |store| {
            let copies = Vec::from_iter(tasks.iter().map(|(run, folder)| (run.id.clone(), folder.clone())));
            let are_separate = |one: usize, other: usize| !are_rivals(&tasks[one].0, &tasks[other].0);
            let pairs = banyan_changes::overlaps(store, &copies, are_separate, &mut memo)?;
            let describe = |((one, other), files): ((usize, usize), _)| {
                let (run, other) = (tasks[one].0.id.clone(), &tasks[other].0);
                let (agent, description) = (other.name().to_owned(), other.identity.description.clone());
                Overlap { run, other: other.id.clone(), session: other.session.clone(), agent, description, files }
            };
            Ok((Vec::from_iter(pairs.into_iter().map(describe)), memo))
        });
        match search.await {
            Ok((overlaps, memo)) => {
                found.extend(overlaps);
                memos.0.lock().insert(root, memo);
            }
            // One project's trouble must not hide the warnings of the others.
            Err(failure) => tracing::warn!("cannot compare the tasks in {}: {failure}", root.display()),
        }
    }
    Ok(found)
}

/// They do the same task, and only one of them is meant to be accepted.
fn are_rivals(one: &RunSummary, other: &RunSummary) -> bool {
    let original = |run: &RunSummary| run.rerun_of().unwrap_or(&run.id).clone();
    let is_same_group = one.attempt().zip(other.attempt()).is_some_and(|(one, other)| one.group == other.group);
    is_same_group || original(one) == original(other)
}
