//! Finding the offers that hold an accept's changes: the task's own, its followers' and those that it followed.

use crate::{
    database::Db,
    diff::merge,
    error::Result,
    files::Change,
    records::{self, offers, taken::note},
};
use banyan_protocol::RunId;

/// Notes the changes as taken from the run's offer, and from the offers that hold the same work.
pub(super) fn take(db: &Db, accept: i64, run: &RunId, changes: &[&Change]) -> Result<()> {
    let mut follower = offers::get(db, run)?;
    let offered = records::changes_by_path(db, follower.offer)?;
    changes.iter().try_for_each(|change| note(db, accept, follower.offer, change))?;
    take_from_followers(db, accept, run, changes)?;

    let mut whole = changes.to_vec();
    whole.retain(|change| offered.get(&change.path).is_some_and(|offered| offered.after == change.after));
    while let Some((task, inherited)) = follower.from_task.as_ref().zip(follower.inherited) {
        let Some(earlier) = offers::find(db, task)? else { break };
        let (inherited, offered) =
            (records::changes_by_path(db, inherited)?, records::changes_by_path(db, earlier.offer)?);
        whole.retain(|change| inherited.contains_key(&change.path));
        for offered in whole.iter().filter_map(|change| offered.get(&change.path)).filter(|it| it.before != it.after) {
            note(db, accept, earlier.offer, &Change { after: inherited[&offered.path].after, ..offered.clone() })?;
        }
        follower = earlier;
    }
    Ok(())
}

fn take_from_followers(db: &Db, accept: i64, run: &RunId, changes: &[&Change]) -> Result<()> {
    let followers = "SELECT run, offer, inherited FROM copies WHERE from_task = ? AND inherited IS NOT NULL";
    for (follower, offer, inherited) in db.rows::<(RunId, i64, i64)>(followers, run)? {
        let (inherited, offered) = (records::changes_by_path(db, inherited)?, records::changes_by_path(db, offer)?);
        let mut taken = Vec::new();
        for &change in changes {
            let Some((inherited, offered)) = inherited.get(&change.path).zip(offered.get(&change.path)) else {
                continue;
            };
            // Work done after the follower started is not in its copy, and must not look reverted by it.
            let after = if merge(db, change, inherited.after)?.entry == inherited.after { change } else { inherited };
            let moved = merge(db, after, offered.before)?;
            if moved.clash.is_none() {
                note(db, accept, offer, &Change { after: moved.entry, ..offered.clone() })?;
                taken.push(change);
            }
        }
        take_from_followers(db, accept, &follower, &taken)?;
    }
    Ok(())
}
