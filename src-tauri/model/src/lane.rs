//! What all runs on one provider share: the cap on requests, the pause after a 429, and the connections.

use crate::{ModelError, Proxies, client_builder, http::root_cause};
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
pub(crate) struct Lane {
    slots: Mutex<Slots>,
    slots_changed: Notify,
    /// tokio's mutex is fair, so requests take slots in order of arrival.
    queue: tokio::sync::Mutex<()>,
    paused_until: Mutex<Option<Instant>>,
    reached: AtomicBool,
    client: Mutex<Option<(ClientOptions, Client)>>,
    warming: Mutex<HashMap<u64, Weak<RwLock<()>>>>,
}

#[derive(Default)]
struct Slots {
    taken: u32,
    cap: Option<u32>,
}

#[derive(Clone, PartialEq)]
pub(crate) struct ClientOptions {
    pub proxies: Proxies,
    pub tls: bool,
    /// How long the server may send nothing.
    pub stall: Duration,
}

pub(crate) struct Slot<'a>(&'a Lane);

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        self.0.slots.lock().taken -= 1;
        self.0.slots_changed.notify_one();
    }
}

impl Lane {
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

    pub fn pause(&self, wait: Duration) {
        let mut until = self.paused_until.lock();
        *until = (*until).max(Some(Instant::now() + wait));
    }

    pub fn pause_left(&self) -> Option<Duration> {
        self.paused_until.lock().and_then(|until| until.checked_duration_since(Instant::now()))
    }

    pub fn note_reached(&self) {
        self.reached.store(true, Ordering::Relaxed);
    }

    pub fn was_reached(&self) -> bool {
        self.reached.load(Ordering::Relaxed)
    }

    pub fn client(&self, options: &ClientOptions) -> Result<Client, ModelError> {
        let mut cached = self.client.lock();
        if let Some((_, client)) = cached.as_ref().filter(|(built_for, _)| built_for == options) {
            return Ok(client.clone());
        }
        let client = client_builder(&options.proxies, options.tls)
            .map_err(|error| ModelError::Other(error.to_string()))?
            .read_timeout(options.stall)
            .build()
            .map_err(|error| ModelError::Other(format!("Could not set up HTTP: {}", root_cause(&error))))?;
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
