//! Hands updates to clients, merging those that a slower client has not fetched yet.

use banyan_protocol::{EventBody, RunId, Stream, Update};
use parking_lot::Mutex;
use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, Weak},
};
use tokio::sync::Notify;

/// Beyond this a client is told to reload, so one that hangs cannot exhaust memory.
const MAX_WAITING: usize = 100_000;

#[derive(Default)]
pub struct Feed {
    subscribers: Mutex<Vec<Weak<Subscriber>>>,
}

#[derive(Default)]
struct Subscriber {
    backlog: Mutex<Backlog>,
    filled: Notify,
}

pub struct Subscription(Arc<Subscriber>);

impl Subscription {
    /// All that has gathered, as soon as there is anything. Safe to cancel.
    pub async fn next(&mut self) -> Vec<Update> {
        loop {
            let updates = std::mem::take(&mut *self.0.backlog.lock()).updates;
            if !updates.is_empty() {
                return updates.into_iter().flatten().collect();
            }
            self.0.filled.notified().await;
        }
    }
}

impl Feed {
    pub fn subscribe(&self) -> Subscription {
        let subscriber = Arc::default();
        self.subscribers.lock().push(Arc::downgrade(&subscriber));
        Subscription(subscriber)
    }

    pub fn publish<Updates: IntoIterator<Item = Update> + Clone>(&self, updates: Updates) {
        let subscribers = self.subscribers();
        for (subscriber, updates) in subscribers.iter().zip(std::iter::repeat_n(updates, subscribers.len())) {
            let mut backlog = subscriber.backlog.lock();
            updates.into_iter().for_each(|update| backlog.push(update));
            subscriber.filled.notify_one();
        }
    }

    /// Keeps later deltas apart from earlier ones, which a client is about to get in a snapshot as well.
    pub fn separate_deltas(&self, run: &RunId) {
        for subscriber in self.subscribers() {
            subscriber.backlog.lock().deltas.remove(run);
        }
    }

    fn subscribers(&self) -> Vec<Arc<Subscriber>> {
        let mut subscribers = self.subscribers.lock();
        subscribers.retain(|subscriber| subscriber.strong_count() > 0);
        subscribers.iter().filter_map(Weak::upgrade).collect()
    }
}

#[derive(Default)]
struct Backlog {
    /// `None` where a later summary took an earlier one's place.
    updates: Vec<Option<Update>>,
    summaries: HashMap<RunId, usize>,
    new_runs: HashSet<RunId>,
    /// Each run's last delta, while no event of that run has followed it.
    deltas: HashMap<RunId, (Stream, usize)>,
}

impl Backlog {
    fn push(&mut self, update: Update) {
        if self.updates.len() >= MAX_WAITING {
            *self = Self { updates: vec![Some(Update::Lagged)], ..Self::default() };
        }
        let index = self.updates.len();
        match &update {
            Update::Event { event } => {
                self.deltas.remove(&event.run);
                if matches!(event.body, EventBody::Started { .. }) {
                    self.new_runs.insert(event.run.clone());
                }
            }
            // A run's first summary keeps its place, so that clients meet runs in the order in which they started.
            Update::Run { run } if self.new_runs.remove(&run.id) => {}
            Update::Run { run } => {
                if let Some(earlier) = self.summaries.insert(run.id.clone(), index) {
                    self.updates[earlier] = None;
                }
            }
            Update::Delta { run, delta } => {
                if let Some((stream, earlier)) = self.deltas.get(run)
                    && *stream == delta.stream
                    && let Some(Update::Delta { delta: merged, .. }) = &mut self.updates[*earlier]
                {
                    merged.text += &delta.text;
                    merged.piece = delta.piece;
                    return;
                }
                self.deltas.insert(run.clone(), (delta.stream.clone(), index));
            }
            _ => {}
        }
        self.updates.push(Some(update));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use banyan_protocol::LiveText;

    fn delta(run: &str, piece: u64, text: &str) -> Update {
        Update::Delta { run: run.into(), delta: LiveText { stream: Stream::Text, piece, text: text.into() } }
    }

    #[tokio::test]
    async fn deltas_merge_within_a_run_but_not_across_a_snapshot() {
        let feed = Feed::default();
        let mut subscription = feed.subscribe();
        feed.publish([delta("a", 1, "one "), delta("b", 2, "other"), delta("a", 3, "two ")]);
        feed.separate_deltas(&"a".into());
        feed.publish([delta("a", 4, "three")]);
        assert_eq!(
            subscription.next().await,
            [delta("a", 3, "one two "), delta("b", 2, "other"), delta("a", 4, "three")]
        );
    }

    #[tokio::test]
    async fn a_client_that_hangs_is_told_to_reload() {
        let feed = Feed::default();
        let mut subscription = feed.subscribe();
        feed.publish(vec![Update::SetupChanged; MAX_WAITING + 1]);
        assert_eq!(subscription.next().await, [Update::Lagged, Update::SetupChanged]);
    }
}
