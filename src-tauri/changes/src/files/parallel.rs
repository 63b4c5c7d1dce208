//! Spreading file work over threads, while the store stays with one.

use crate::error::Result;
use std::{
    convert::identity,
    num::NonZero,
    sync::{
        atomic::{AtomicUsize, Ordering},
        mpsc,
    },
    thread,
};

/// Starting a thread costs more than handling this many files.
pub(crate) const BATCH: usize = 128;
/// File systems gain little from more.
const MAX_THREADS: usize = 8;

/// Runs `work` on batches of `items`, and gives each result to `take` on this thread, in any order.
pub(crate) fn in_batches<'a, Item: Sync, Done: Send>(
    items: &'a [Item],
    work: impl Fn(&'a [Item]) -> Done + Sync,
    take: impl FnMut(Done) -> Result<()>,
) -> Result<()> {
    spread(|| thread::available_parallelism().map_or(1, NonZero::get).min(MAX_THREADS), items, work, take)
}

/// For work that waits for the disk more than for a processor, as removing files does.
pub(crate) fn on_many_threads<Item: Sync>(items: &[Item], work: impl Fn(&Item) -> Result<()> + Sync) -> Result<()> {
    spread(|| MAX_THREADS, items, |batch| batch.iter().try_for_each(&work), identity)
}

fn spread<'a, Item: Sync, Done: Send>(
    threads: impl Fn() -> usize,
    items: &'a [Item],
    work: impl Fn(&'a [Item]) -> Done + Sync,
    mut take: impl FnMut(Done) -> Result<()>,
) -> Result<()> {
    if items.len() <= BATCH {
        return take(work(items));
    }
    let (next, work) = (&AtomicUsize::new(0), &work);
    thread::scope(|scope| {
        let (sender, results) = mpsc::sync_channel(2);
        for sender in vec![sender; threads()] {
            scope.spawn(move || {
                while let Some(batch) = items.chunks(BATCH).nth(next.fetch_add(1, Ordering::Relaxed))
                    && sender.send(work(batch)).is_ok()
                {}
            });
        }
        results.into_iter().try_for_each(take)
    })
}
