//! A mission's children: each is a mission of its own, which runs while its parent's attempt does.

mod budget;
mod quotas;
mod tools;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared, join_all};
use tokio::sync::Semaphore;

use super::collector::Collector;
use super::engine::{Driver, MissionConfig, Signals};
use super::record::{MissionDir, OpenRecord, Start};
use super::{Pending, Status, lock};
use crate::{Cancel, Error, Policy, Result};

pub(super) struct Children {
    /// What each child is given, and can only narrow.
    config: MissionConfig,
    /// The policy of `config`, with the quotas of the attempt that is under way.
    policy: Mutex<Policy>,
    start: Arc<Start>,
    dir: MissionDir,
    record: Arc<Mutex<OpenRecord>>,
    /// Follows the parent's own attempt.
    live: Arc<Mutex<Collector>>,
    signals: Signals,
    slots: Semaphore,
    /// Held while a child is made or ended, which waits for the disk.
    changing: tokio::sync::Mutex<()>,
    /// By their mission ids.
    running: Mutex<BTreeMap<String, Running>>,
}

#[derive(Clone)]
struct Running {
    cancel: Cancel,
    stopped: Shared<BoxFuture<'static, Result<Arc<Status>>>>,
}

impl Children {
    pub fn new(
        config: MissionConfig,
        record: &Arc<Mutex<OpenRecord>>,
        live: &Arc<Mutex<Collector>>,
        cancel: &Cancel,
    ) -> Arc<Self> {
        let held = lock(record);
        let start = Arc::clone(&held.history.start);
        Arc::new(Self {
            policy: Mutex::new(config.setup.policy.clone()),
            config,
            slots: Semaphore::new(start.spec.budget.concurrency.clamp(1, 64) as usize),
            start,
            dir: held.dir.clone(),
            record: Arc::clone(record),
            live: Arc::clone(live),
            signals: Signals { cancel: cancel.child(), pause: Cancel::new() },
            changing: tokio::sync::Mutex::default(),
            running: Mutex::default(),
        })
    }

    /// Sets going again the children that an earlier process left unfinished.
    pub fn wake_all(self: &Arc<Self>) {
        let ids: Vec<String> = {
            let history = &lock(&self.record).history;
            history.unsettled.iter().map(|&at| history.children[at].mission_id.clone()).collect()
        };
        ids.iter().for_each(|id| self.launch(id, None));
    }

    /// Stops every child at once, and waits until none holds its record.
    pub async fn cancel_all(&self) {
        let running = std::mem::take(&mut *lock(&self.running));
        running.values().for_each(|child| child.cancel.cancel());
        for child in running.into_values() {
            let _ = child.stopped.await;
        }
    }

    /// Lets every child end its attempt, and gives what they then wait for.
    pub async fn pause_all(&self) -> Vec<Pending> {
        self.signals.pause.cancel();
        let running = std::mem::take(&mut *lock(&self.running));
        let stopped = join_all(running.into_values().map(|child| child.stopped)).await;
        stopped.into_iter().flatten().flat_map(|status| status.waiting.clone()).collect()
    }

    /// Runs a child as soon as a slot is free. A new one comes with its `record`.
    fn launch(self: &Arc<Self>, mission_id: &str, record: Option<OpenRecord>) {
        let Signals { cancel, pause } = &self.signals;
        let signals = Signals { cancel: cancel.child(), pause: pause.child() };
        let (children, id, cancel) =
            (Arc::clone(self), mission_id.to_owned(), signals.cancel.clone());
        // A child that queues must not keep a file open, as there may be thousands.
        let record = record.filter(|_| lock(&self.running).len() < 64);
        let mut config = self.config.clone();
        config.setup.policy = lock(&self.policy).clone();
        let task = tokio::spawn(async move {
            let _slot = tokio::select! {
                slot = children.slots.acquire() => slot.ok(),
                () = signals.either() => None,
            };
            let record = match record {
                Some(record) => record,
                None => OpenRecord::open(children.dir.beside(&id)).await?,
            };
            let status = Driver::drive(config, record, signals).await?;
            if let Some(reason) = status.reason.filter(|_| status.state.is_finished()) {
                lock(&children.record).settle(&id, reason, status.used)?;
            }
            Ok(Arc::new(status))
        });
        let died = |cause| Err(Error::host(format!("a child mission died: {cause}")));
        let stopped = task.map(move |joined| joined.unwrap_or_else(died)).boxed().shared();
        lock(&self.running).insert(mission_id.into(), Running { cancel, stopped });
    }

    /// A child's status once it has stopped, for good or for now.
    async fn stopped(&self, mission_id: &str) -> Result<Arc<Status>> {
        let running = lock(&self.running).get(mission_id).cloned();
        match running {
            Some(child) => child.stopped.await,
            None => self.dir.beside(mission_id).status().map(Arc::new),
        }
    }

    /// Ends a child, unless it has ended, and takes back what it has not used.
    async fn abort(&self, mission_id: &str) -> Result<()> {
        let running = lock(&self.running).get(mission_id).cloned();
        if let Some(child) = running {
            child.cancel.cancel();
            let _ = child.stopped.await;
            lock(&self.running).remove(mission_id);
        }
        let _changing = self.changing.lock().await;
        OpenRecord::reclaim(&self.record, mission_id).await
    }
}
