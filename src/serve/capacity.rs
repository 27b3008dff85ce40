//! How much the server takes on at once, and the queue for the rest.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::busy;
use crate::base::units::show_size;
use crate::{Error, Limit, Limits, Result};

/// The longest wait for a turn, which leaves time to run before a client's usual minute is up.
const PATIENCE: Duration = Duration::from_secs(20);
const JOURNAL_BYTES: u64 = 32 << 20;

/// The ceilings on all clients together. Sizes are bytes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Caps {
    pub running: u32,
    pub queued: u32,
    pub total_memory: Limit<u64>,
    pub store: Limit<u64>,
    /// Of a value in a reply.
    pub result: usize,
    /// Of one message from a client.
    pub body: usize,
    /// How long a mission keeps its turn, from each start or resume.
    pub mission_time: Duration,
}

/// How the store's ceiling is kept: each running job has room for a whole journal, in at most half
/// of the store, and finished runs have the rest.
pub(super) struct StorePlan {
    pub running: u32,
    pub finished_bytes: Limit<u64>,
}

impl Caps {
    /// The limits of a run where the operator sets none.
    pub fn default_limits(&self) -> Limits {
        let share = |store| store / 2 / u64::from(self.running);
        let bytes = self.store.ceiling().map_or(JOURNAL_BYTES, share).min(JOURNAL_BYTES);
        Limits { max_journal: bytes.into(), ..Limits::default() }
    }

    pub(super) fn plan(&self, max_journal: Limit<u64>) -> Result<StorePlan> {
        let Some(store) = self.store.ceiling() else {
            return Ok(StorePlan { running: self.running, finished_bytes: Limit::Lifted });
        };
        let journal = max_journal.ceiling().unwrap_or(u64::MAX).max(1);
        match (store / 2 / journal).min(self.running.into()) {
            0 => Err(Error::invalid(format!(
                "one run's journal could fill more than half of the store's {}",
                show_size(store)
            ))
            .with_help("lower --max-journal, or raise --max-store")),
            running => Ok(StorePlan {
                running: running as u32,
                finished_bytes: (store - running * journal).into(),
            }),
        }
    }
}

pub(super) struct Capacity {
    pub running: u32,
    queued: u32,
    turns: Arc<Semaphore>,
    queue: Semaphore,
}

/// The right to run one job: the caller's own part, and the server's.
pub(super) struct Turn(
    #[expect(dead_code, reason = "held to be dropped")] [OwnedSemaphorePermit; 2],
);

impl Capacity {
    pub fn new(running: u32, queued: u32) -> Self {
        let (turns, queue) = (Semaphore::new(running as usize), Semaphore::new(queued as usize));
        Self { running, queued, turns: Arc::new(turns), queue }
    }

    /// How many jobs one caller among many may have running.
    pub fn share(&self) -> u32 {
        (self.running / 4).max(1)
    }

    /// Waits for one of the caller's `own` turns, and then for one of the server's.
    pub async fn admit(&self, own: &Arc<Semaphore>) -> Result<Turn> {
        self.refuse_if_closed()?;
        if let Ok(own) = Arc::clone(own).try_acquire_owned()
            && let Ok(turn) = Arc::clone(&self.turns).try_acquire_owned()
        {
            return Ok(Turn([own, turn]));
        }
        self.queue_for(async {
            let own = Arc::clone(own).acquire_owned().await.ok()?;
            Some(Turn([own, Arc::clone(&self.turns).acquire_owned().await.ok()?]))
        })
        .await
    }

    /// Waits for one of the `readers`, and for no turn.
    pub async fn admit_reader(&self, readers: &Arc<Semaphore>) -> Result<OwnedSemaphorePermit> {
        match Arc::clone(readers).try_acquire_owned() {
            Ok(reader) => Ok(reader),
            Err(_) => {
                self.queue_for(async { Arc::clone(readers).acquire_owned().await.ok() }).await
            }
        }
    }

    async fn queue_for<T>(&self, wanted: impl Future<Output = Option<T>>) -> Result<T> {
        let again = "nothing was run; try again in a moment";
        let _place = self.queue.try_acquire().map_err(|_| busy("the queue is full", again))?;
        let got = tokio::time::timeout(PATIENCE, wanted).await.ok().flatten();
        self.refuse_if_closed()?;
        got.ok_or_else(|| busy("no turn came free in time", again))
    }

    pub fn close(&self) {
        self.queue.close();
    }

    pub fn is_closed(&self) -> bool {
        self.queue.is_closed()
    }

    /// Waits until no job runs.
    pub async fn idle(&self) {
        let _ = self.turns.acquire_many(self.running).await;
    }

    /// How many jobs are running, and how many are waiting.
    pub fn load(&self) -> (usize, usize) {
        let taken = |all: u32, of: &Semaphore| all as usize - of.available_permits();
        (taken(self.running, &self.turns), taken(self.queued, &self.queue))
    }

    fn refuse_if_closed(&self) -> Result<()> {
        match self.is_closed() {
            true => Err(busy("the server is shutting down", "nothing was run; try again later")),
            false => Ok(()),
        }
    }
}
