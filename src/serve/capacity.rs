//! How much the server takes on at once, and the queue for the rest.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use futures_util::FutureExt;
use tokio::sync::{AcquireError, OwnedSemaphorePermit, Semaphore};
use tokio::task::unconstrained;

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

/// A quarter of the turns are short ones, which are taken when all others are. A run cannot keep
/// one from a request that has had no turn yet, so long runs cannot shut short ones out.
pub(super) struct Capacity {
    pub running: u32,
    queued: u32,
    long_turns: Arc<Semaphore>,
    short_turns: Arc<Semaphore>,
    queue: Semaphore,
    /// How many requests wait for a short turn.
    wanting_short: AtomicUsize,
}

/// Which turns a job can use.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Need {
    /// It ends soon, or gives way when it is asked to.
    AnyTurn,
    LongTurn,
}

/// The right to run one job: the caller's own part, and the server's.
pub(super) struct Turn {
    pub is_short: bool,
    _permits: [OwnedSemaphorePermit; 2],
}

/// Counts one request among those that wait for a short turn, until it is dropped.
struct Wanting<'a>(&'a AtomicUsize);

impl Drop for Wanting<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}

impl Capacity {
    pub fn new(running: u32, queued: u32) -> Self {
        let turns = |count: u32| Arc::new(Semaphore::new(count as usize));
        Self {
            running,
            queued,
            long_turns: turns(running - running / 4),
            short_turns: turns(running / 4),
            queue: Semaphore::new(queued as usize),
            wanting_short: AtomicUsize::new(0),
        }
    }

    /// How many jobs one caller among many may have running.
    pub fn share(&self) -> u32 {
        (self.running / 4).max(1)
    }

    /// Waits for one of the caller's `own` turns, and then for one of the server's.
    pub async fn admit(&self, own: &Arc<Semaphore>, need: Need) -> Result<Turn> {
        self.refuse_if_closed()?;
        let mut wanted = pin!(async {
            let own = Arc::clone(own).acquire_owned().await.ok()?;
            let (turn, is_short) = tokio::select! {
                biased;
                turn = Arc::clone(&self.long_turns).acquire_owned() => (turn, false),
                turn = self.short_turn(), if need == Need::AnyTurn => (turn, true),
            };
            Some(Turn { is_short, _permits: [own, turn.ok()?] })
        });
        // Unconstrained, or a task that has used up its budget would pass a free turn by.
        match unconstrained(wanted.as_mut()).now_or_never().flatten() {
            Some(turn) => Ok(turn),
            None => self.queue_for(wanted).await,
        }
    }

    async fn short_turn(&self) -> Result<OwnedSemaphorePermit, AcquireError> {
        self.wanting_short.fetch_add(1, Ordering::Relaxed);
        let _wanting = Wanting(&self.wanting_short);
        Arc::clone(&self.short_turns).acquire_owned().await
    }

    pub fn is_short_turn_wanted(&self) -> bool {
        self.wanting_short.load(Ordering::Relaxed) > 0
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
        let short = self.running / 4;
        let _long = self.long_turns.acquire_many(self.running - short).await;
        let _short = self.short_turns.acquire_many(short).await;
    }

    /// How many jobs are running, and how many are waiting.
    pub fn load(&self) -> (usize, usize) {
        let free = self.long_turns.available_permits() + self.short_turns.available_permits();
        (self.running as usize - free, self.queued as usize - self.queue.available_permits())
    }

    /// Whether a new request would be refused at once.
    pub fn is_full(&self) -> bool {
        self.load() == (self.running as usize, self.queued as usize)
    }

    fn refuse_if_closed(&self) -> Result<()> {
        match self.is_closed() {
            true => Err(busy("the server is shutting down", "nothing was run; try again later")),
            false => Ok(()),
        }
    }
}
