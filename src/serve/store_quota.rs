//! Keeping what servers have put in the store under its ceiling, by removing the oldest.
//!
//! The folder `served/` lists it all, so the count outlives a process, and the user's own runs are
//! never touched: an empty `RUN` marks a run, an empty `ID.mission` marks a mission, and `ID.json`
//! holds the results of a campaign.

use std::fs::{self, OpenOptions};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use serde_json::Value;
use tokio::sync::Mutex;

use super::busy;
use crate::audit::{SpareReason, remove_run};
use crate::base::folders::{open_private, write_by_rename};
use crate::engines::mission::{self, State, Status};
use crate::journal::StoreObserver;
use crate::{Error, Journal, Limit, Result, Store};

/// How long a sweep that could not make room stands.
const RETRY_AFTER: Duration = Duration::from_secs(1);

pub(super) struct StoreQuota {
    store: Store,
    ceiling: u64,
    usage: Arc<DiskUsage>,
    /// Locked during a sweep. Holds the time of the last one, if that fell short.
    sweeping: Arc<Mutex<Option<Instant>>>,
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

    /// Makes room for another run. It sweeps ahead of need, so that a run seldom waits for that.
    pub async fn make_room(self: &Arc<Self>) -> Result<()> {
        while self.bytes() > self.ceiling {
            if !self.sweep_if(Self::is_crowded).await && self.bytes() > self.ceiling {
                let help = "the operator can run `strategy prune --force`, or raise --max-store";
                return Err(busy("the store is full of runs that are not settled", help));
            }
        }
        if self.is_crowded() && self.sweeping.try_lock().is_ok() {
            let store_quota = Arc::clone(self);
            tokio::spawn(async move { store_quota.sweep_if(Self::is_crowded).await });
        }
        Ok(())
    }

    /// Counts what is here, and removes the oldest if there is too much.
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
        let mut fell_short = Arc::clone(&self.sweeping).lock_owned().await;
        if !wanted(self) || fell_short.is_some_and(|at| at.elapsed() < RETRY_AFTER) {
            return fell_short.is_none();
        }
        let store_quota = Arc::clone(self);
        let sweep = tokio::task::spawn_blocking(move || {
            let counted = store_quota.bytes();
            let left = store_quota.remove_oldest();
            store_quota.add(left.wrapping_sub(counted));
            *fell_short = (left > store_quota.ceiling / 10 * 9).then(Instant::now);
            fell_short.is_none()
        });
        sweep.await.unwrap_or(false)
    }

    /// Gives the size of what is left. Suspended runs and stopped missions go last, and then the
    /// runs of those missions. The only record of a write of unknown outcome never does.
    fn remove_oldest(&self) -> u64 {
        let mut items = self.items();
        let mut total: u64 = items.iter().map(|(_, bytes)| bytes).sum();
        if total <= self.ceiling / 10 * 9 {
            return total;
        }
        items.sort_unstable();
        for also_suspended in [false, true, true] {
            let Ok(needed) = mission::needed_runs(&self.store) else { break };
            let target = self.ceiling / 10 * if also_suspended { 9 } else { 7 };
            items.retain(|(name, bytes)| {
                let removed = total > target && !needed(name) && self.remove(name, also_suspended);
                total -= if removed { *bytes } else { 0 };
                !removed
            });
        }
        total
    }

    /// Each entry of `served/`, with the size of what it stands for. Names sort by age.
    fn items(&self) -> Vec<(String, u64)> {
        let entries = fs::read_dir(served(&self.store)).into_iter().flatten().flatten();
        let measured = |entry: fs::DirEntry| {
            let name =
                entry.file_name().into_string().ok().filter(|name| !name.starts_with('.'))?;
            let bytes = size_of(&self.path_of(&name));
            if bytes.is_none() {
                let _ = fs::remove_file(entry.path());
            }
            Some((name, bytes?))
        };
        entries.filter_map(measured).collect()
    }

    fn path_of(&self, name: &str) -> PathBuf {
        match name.split_once('.') {
            None => self.store.journal_path(name),
            Some((id, "mission")) => self.store.path().join("missions").join(id),
            Some(_) => served(&self.store).join(name),
        }
    }

    fn remove(&self, name: &str, also_suspended: bool) -> bool {
        let removed = match name.split_once('.') {
            None => match remove_run(&self.store, name, false) {
                Ok(Some(SpareReason::Suspended)) if also_suspended => {
                    matches!(remove_run(&self.store, name, true), Ok(None))
                }
                spared => matches!(spared, Ok(None)),
            },
            Some((id, "mission")) => {
                let may_go =
                    |state: State| state.is_finished() || also_suspended && state != State::Running;
                self.mission(id).is_ok_and(|status| may_go(status.state))
                    && fs::remove_dir_all(self.path_of(name)).is_ok()
            }
            Some(_) => true,
        };
        removed && fs::remove_file(served(&self.store).join(name)).is_ok()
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

/// The room that a file takes, or a folder with all that it holds.
fn size_of(path: &Path) -> Option<u64> {
    let found = path.symlink_metadata().ok()?;
    let inside = found.is_dir().then(|| fs::read_dir(path).ok()).flatten().into_iter().flatten();
    let inside: u64 = inside.flatten().filter_map(|entry| size_of(&entry.path())).sum();
    Some(size_on_disk(found.len()) + inside)
}

fn gone() -> Error {
    Error::invalid("the result is no longer kept").with_help("the oldest are removed to make room")
}
