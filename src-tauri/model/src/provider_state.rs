//! What all runs on one provider share: the cap on requests, each model's pause after a 429, and the connections.

use crate::{fault::Fault, http::ClientOptions};
use futures_util::FutureExt;
use parking_lot::Mutex;
use reqwest::Client;
use std::{
    collections::HashMap,
    sync::{
        Arc, Weak,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};
use tokio::{
    sync::{Notify, OwnedRwLockWriteGuard, RwLock},
    time::Instant,
};

#[derive(Default)]
pub(crate) struct ProviderState {
    slots: Mutex<Slots>,
    slots_changed: Notify,
    /// tokio's mutex is fair, so requests take slots in order of arrival.
    queue: tokio::sync::Mutex<()>,
    /// By model. A pause lasts only while the request that met the limit still waits.
    paused_until: Mutex<HashMap<String, Weak<Instant>>>,
    waits_ended: Notify,
    /// By model: the context that a local server last said it gives.
    served: Mutex<HashMap<String, u64>>,
    reached: AtomicBool,
    client: Mutex<Option<(ClientOptions, Client)>>,
    warming: Mutex<HashMap<u64, Weak<RwLock<()>>>>,
}

#[derive(Default)]
struct Slots {
    taken: u32,
    cap: Option<u32>,
}

pub(crate) struct Slot<'a>(&'a ProviderState);

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        self.0.slots.lock().taken -= 1;
        self.0.slots_changed.notify_one();
    }
}

impl ProviderState {
    pub fn set_cap(&self, cap: Option<u32>) {
        self.slots.lock().cap = cap.filter(|cap| *cap > 0);
        self.slots_changed.notify_one();
    }

    pub async fn slot(&self) -> Slot<'_> {
        let _first_in_line = self.queue.lock().await;
        while !self.take_slot() {
            self.slots_changed.notified().await;
        }
        Slot(self)
    }

    fn take_slot(&self) -> bool {
        let mut slots = self.slots.lock();
        let is_free = slots.cap.is_none_or(|cap| slots.taken < cap);
        slots.taken += u32::from(is_free);
        is_free
    }

    /// Holds back the model's other requests until the time is over or the result is dropped.
    pub fn pause(&self, model: &str, wait: Duration) -> Arc<Instant> {
        let until = Arc::new(Instant::now() + wait);
        if self.pause_left(model) < Some(wait) {
            self.paused_until.lock().insert(model.into(), Arc::downgrade(&until));
        }
        until
    }

    pub fn pause_left(&self, model: &str) -> Option<Duration> {
        self.paused_until.lock().get(model)?.upgrade()?.checked_duration_since(Instant::now())
    }

    /// Ends early on any [`Self::end_waits`] after this call.
    pub fn wait(&self, wait: Duration) -> impl Future<Output = ()> {
        tokio::time::timeout(wait, self.waits_ended.notified()).map(drop)
    }

    pub fn end_waits(&self) {
        self.paused_until.lock().clear();
        self.waits_ended.notify_waiters();
    }

    pub fn served_context(&self, model: &str) -> Option<u64> {
        self.served.lock().get(model).copied()
    }

    pub fn set_served_context(&self, model: &str, tokens: Option<u64>) {
        let mut served = self.served.lock();
        served.remove(model);
        served.extend(tokens.map(|tokens| (model.into(), tokens)));
    }

    pub fn note_reached(&self) {
        self.reached.store(true, Ordering::Relaxed);
    }

    pub fn was_reached(&self) -> bool {
        self.reached.load(Ordering::Relaxed)
    }

    pub fn client(&self, options: &ClientOptions) -> Result<Client, Fault> {
        let mut cached = self.client.lock();
        if let Some((_, client)) = cached.as_ref().filter(|(built_for, _)| built_for == options) {
            return Ok(client.clone());
        }
        let client = options.client()?;
        *cached = Some((options.clone(), client.clone()));
        Ok(client)
    }

    /// A cache entry can be read only once its request is being answered. So the first of several requests with the
    /// same prefix gets a guard, and the others wait here until it drops that.
    pub async fn warm(&self, prefix: u64) -> Option<OwnedRwLockWriteGuard<()>> {
        let first = {
            let mut warming = self.warming.lock();
            warming.retain(|_, lock| lock.strong_count() > 0);
            match warming.get(&prefix).and_then(Weak::upgrade) {
                Some(first) => first,
                None => {
                    let lock = Arc::new(RwLock::new(()));
                    warming.insert(prefix, Arc::downgrade(&lock));
                    return lock.try_write_owned().ok();
                }
            }
        };
        drop(first.read().await);
        None
    }
}
