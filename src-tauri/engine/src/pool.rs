//! Places for runs to work in, handed out in the order of asking.

use banyan_protocol::{Failure, Limits, SessionId};
use parking_lot::Mutex;
use std::{
    collections::{BTreeMap, HashMap, VecDeque},
    path::{Path, PathBuf},
    sync::{Arc, Weak},
};
use tokio::sync::watch;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Foreground(SessionId),
    Background,
    Workflows,
    Steps,
    /// The right to write to a working tree.
    Writer(PathBuf),
}

impl Kind {
    pub fn writer(tree: &Path) -> Self {
        Self::Writer(tree.to_owned())
    }
}

pub(crate) struct Pools {
    /// From `BANYAN_MAX_AGENTS`.
    fixed_size: Option<u32>,
    limits: Mutex<Limits>,
    pools: Mutex<HashMap<Kind, Weak<Mutex<Pool>>>>,
}

impl Pools {
    pub fn new(variables: &BTreeMap<String, String>, limits: &Limits) -> Result<Self, Failure> {
        let parse = |text: &String| {
            let size = text.trim().parse().ok().filter(|size| *size > 0);
            size.ok_or_else(|| Failure::new(format!("BANYAN_MAX_AGENTS must be a whole number above 0, not {text:?}.")))
        };
        let fixed_size = variables.get("BANYAN_MAX_AGENTS").filter(|text| !text.is_empty()).map(parse).transpose()?;
        Ok(Self { fixed_size, limits: Mutex::new(limits.clone()), pools: Mutex::default() })
    }

    fn size(&self, kind: &Kind) -> usize {
        let size = match kind {
            Kind::Foreground(_) => self.fixed_size.unwrap_or_else(|| self.limits.lock().foreground_agents),
            Kind::Background => self.fixed_size.unwrap_or_else(|| self.limits.lock().background_agents),
            Kind::Workflows => self.limits.lock().workflows,
            Kind::Steps => self.fixed_size.unwrap_or_else(|| self.limits.lock().workflow_agents),
            Kind::Writer(_) => 1,
        };
        size.max(1) as usize
    }

    /// Joins the queue at once, so the order of calls is the order of service. `signal` fires on being served.
    pub fn join(&self, kind: Kind, signal: &watch::Sender<()>) -> Ticket {
        let mut pools = self.pools.lock();
        let pool = pools.get(&kind).and_then(Weak::upgrade).unwrap_or_else(|| {
            pools.retain(|_, pool| pool.strong_count() > 0);
            let pool = Arc::new(Mutex::new(Pool { size: self.size(&kind), ..Pool::default() }));
            pools.insert(kind, Arc::downgrade(&pool));
            pool
        });
        let number = pool.lock().join(signal.clone());
        Ticket { pool, number }
    }

    pub fn resize(&self, limits: &Limits) {
        *self.limits.lock() = limits.clone();
        for (kind, pool) in self.pools.lock().iter() {
            if let Some(pool) = pool.upgrade() {
                let mut pool = pool.lock();
                pool.size = self.size(kind);
                pool.serve();
            }
        }
    }
}

#[derive(Default)]
struct Pool {
    size: usize,
    served: usize,
    issued: u64,
    waiting: VecDeque<(u64, watch::Sender<()>)>,
}

impl Pool {
    fn join(&mut self, signal: watch::Sender<()>) -> u64 {
        self.issued += 1;
        self.waiting.push_back((self.issued, signal));
        self.serve();
        self.issued
    }

    fn serve(&mut self) {
        while self.served < self.size
            && let Some((_, signal)) = self.waiting.pop_front()
        {
            self.served += 1;
            signal.send_replace(());
        }
    }

    fn position(&self, number: u64) -> Option<usize> {
        self.waiting.binary_search_by_key(&number, |(number, _)| *number).ok()
    }
}

/// A place in a pool or in its queue. Dropping it gives that up.
pub(crate) struct Ticket {
    pool: Arc<Mutex<Pool>>,
    number: u64,
}

impl Ticket {
    pub fn is_served(&self) -> bool {
        self.pool.lock().position(self.number).is_none()
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let mut pool = self.pool.lock();
        match pool.position(self.number) {
            Some(position) => drop(pool.waiting.remove(position)),
            None => pool.served -= 1,
        }
        pool.serve();
    }
}
