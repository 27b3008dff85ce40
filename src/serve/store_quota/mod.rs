//! Keeping what servers have put in the store under its ceiling.
//!
//! The folder `served/` lists it all, so the count outlives a process, and the user's own runs are
//! never touched: an empty `RUN` marks a run, an empty `ID.mission` marks a mission, and `ID.json`
//! holds the results of a campaign.

mod sweep;

use std::fs::{self, OpenOptions};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use serde_json::Value;
use tokio::sync::Mutex;

use self::sweep::Sweeper;
use super::busy;
use crate::base::folders::{open_private, write_by_rename};
use crate::engines::mission::{self, Status};
use crate::journal::StoreObserver;
use crate::{Error, Journal, Limit, Result, Store};

/// How long a sweep that could not make room stands.
const RETRY_AFTER: Duration = Duration::from_secs(1);
/// How often a run that waits for a sweep looks whether there is room already.
const TICK: Duration = Duration::from_millis(10);

pub(super) struct StoreQuota {
    store: Store,
    ceiling: u64,
    usage: Arc<DiskUsage>,
    /// Locked during a sweep. Also holds the time of the last one, if that fell short.
    sweeping: Arc<Mutex<(Sweeper, Option<Instant>)>>,
}

/// Marks each run that the server starts, and counts its journal.
#[derive(Debug)]
struct DiskUsage {
    folder: PathBuf,
    /// May run high, since a sweep counts afresh.
    bytes: AtomicU64,
}

impl StoreObserver for DiskUsage {
    fn journal_created(&self, run_id: &str) -> Result<()> {
        let mark = self.folder.join(run_id);
        let marked = open_private(&mark, OpenOptions::new().append(true).create(true));
        marked.map(drop).map_err(|cause| Error::unwritable(&mark, &cause))
    }

    fn journal_closed(&self, bytes: u64) {
        self.bytes.fetch_add(size_on_disk(bytes), Ordering::Relaxed);
    }
}

impl StoreQuota {
    pub fn new(store: Store, ceiling: Limit<u64>) -> Self {
        let usage = Arc::new(DiskUsage { folder: served(&store), bytes: AtomicU64::new(0) });
        let store = store.observed_by(usage.clone());
        let ceiling = ceiling.ceiling().unwrap_or(u64::MAX);
        Self { store, ceiling, usage, sweeping: Arc::default() }
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    pub fn bytes(&self) -> u64 {
        self.usage.bytes.load(Ordering::Relaxed)
    }

    /// Counts what was added to something that is already here.
    pub fn add(&self, bytes: u64) {
        self.usage.bytes.fetch_add(bytes, Ordering::Relaxed);
    }

    fn release(&self, bytes: u64) {
        let less = |count: u64| Some(count.saturating_sub(bytes));
        let _ = self.usage.bytes.fetch_update(Ordering::Relaxed, Ordering::Relaxed, less);
    }

    /// Makes room for another run. It sweeps ahead of need, so that a run seldom waits for that.
    pub async fn make_room(self: &Arc<Self>) -> Result<()> {
        while self.bytes() > self.ceiling {
            let has_swept_enough = tokio::select! {
                enough = self.sweep_if(Self::is_crowded) => enough,
                () = self.until_there_is_room() => true,
            };
            if !has_swept_enough && self.bytes() > self.ceiling {
                let help = "the operator can run `strategy prune --force`, or raise --max-store";
                return Err(busy("the store is full of runs that cannot be removed", help));
            }
        }
        if self.is_crowded() && self.sweeping.try_lock().is_ok() {
            let store_quota = Arc::clone(self);
            tokio::spawn(async move { store_quota.sweep_if(Self::is_crowded).await });
        }
        Ok(())
    }

    async fn until_there_is_room(&self) {
        while self.bytes() > self.ceiling {
            tokio::time::sleep(TICK).await;
        }
    }

    /// Counts what is here, and makes room if there is too much.
    pub async fn sweep(self: &Arc<Self>) {
        self.sweep_if(|_| true).await;
    }

    pub fn journal(&self, run_id: &str) -> Result<Journal> {
        let path = self.store.journal_path(run_id);
        if path.exists() { Journal::open(path) } else { Err(gone()) }
    }

    pub fn keep_results(&self, id: &str, results: &Value) -> Result<()> {
        self.put(&format!("{id}.json"), results.to_string().as_bytes())
    }

    pub fn results(&self, id: &str) -> Result<Value> {
        let bytes = fs::read(served(&self.store).join(format!("{id}.json"))).map_err(|_| gone())?;
        serde_json::from_slice(&bytes).map_err(|_| gone())
    }

    pub fn mission(&self, id: &str) -> Result<Status> {
        if self.path_of(&format!("{id}.mission")).exists() {
            mission::status(&self.store, id)
        } else {
            Err(gone())
        }
    }

    pub fn mark_mission(&self, id: &str) -> Result<()> {
        self.put(&format!("{id}.mission"), b"")
    }

    fn put(&self, name: &str, content: &[u8]) -> Result<()> {
        let path = served(&self.store).join(name);
        self.add(size_on_disk(content.len() as u64));
        write_by_rename(&path, |file| std::io::Write::write_all(file, content))
            .map_err(|cause| Error::unwritable(&path, &cause))
    }

    fn is_crowded(&self) -> bool {
        self.bytes() > self.ceiling / 10 * 9
    }

    /// Gives `false` if the latest sweep fell short.
    async fn sweep_if(self: &Arc<Self>, wanted: fn(&Self) -> bool) -> bool {
        let mut sweeping = Arc::clone(&self.sweeping).lock_owned().await;
        let (_, fell_short) = *sweeping;
        if !wanted(self) || fell_short.is_some_and(|at| at.elapsed() < RETRY_AFTER) {
            return fell_short.is_none();
        }
        let quota = Arc::clone(self);
        let sweep = tokio::task::spawn_blocking(move || {
            let (sweeper, fell_short) = &mut *sweeping;
            let made_room = sweeper.sweep(&quota);
            *fell_short = (!made_room).then(Instant::now);
            fell_short.is_none()
        });
        sweep.await.unwrap_or(false)
    }

    fn path_of(&self, name: &str) -> PathBuf {
        match name.split_once('.') {
            None => self.store.journal_path(name),
            Some((id, "mission")) => self.store.path().join("missions").join(id),
            Some(_) => served(&self.store).join(name),
        }
    }
}

/// Whether a server started this run.
pub(crate) fn is_served(store: &Store, run_id: &str) -> bool {
    served(store).join(run_id).exists()
}

fn served(store: &Store) -> PathBuf {
    store.path().join("served")
}

/// What a file of this length takes on a disk.
fn size_on_disk(length: u64) -> u64 {
    length.next_multiple_of(4096)
}

fn gone() -> Error {
    Error::invalid("the result is no longer kept").with_help("the oldest are removed to make room")
}
