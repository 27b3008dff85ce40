//! What all of a server's clients share, and how it starts and ends.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::runtime::{Builder, Handle};
use tokio::sync::Semaphore;

use super::callers::Callers;
use super::capacity::Capacity;
use super::questions::Questions;
use super::shared_memory::SharedMemory;
use super::store_quota::StoreQuota;
use super::suspended::SuspendedRuns;
use super::tools::Registry;
use super::upstream::Upstream;
use super::{Caps, Scenarios, Toolset, Workspace};
use crate::base::remedy::FrontEnd;
use crate::front::lean::Lean;
use crate::front::skills::Skills;
use crate::language::{self, Language};
use crate::{Cancel, Error, Policy, Result, Runtime, RuntimeBuilder, Store, Strategy, Tools};

/// How long work under way has to finish at the end, and then to report that it was cancelled.
const DRAIN: Duration = Duration::from_secs(5);
const WIND_DOWN: Duration = Duration::from_secs(1);
const MAX_POOL: u32 = 256;
const READERS: usize = 4;

/// What the operator decides.
pub(crate) struct Options {
    /// The most that a client may do.
    pub policy: Policy,
    pub tools: Tools,
    pub toolsets: Vec<Toolset>,
    pub workspace: Option<Workspace>,
    pub scenarios: Option<Scenarios>,
    pub caps: Caps,
    /// Whether a client's user may be asked for approvals.
    pub elicitation: bool,
    /// The views of the language that the operator chose, if any.
    pub lean: Option<Lean>,
    pub skills: Skills,
    pub is_stdio: bool,
}

impl Options {
    /// The language that a request names, or else the server's.
    pub fn language(&self, id: Option<&str>) -> Result<&'static Language> {
        id.map_or(Ok(self.own_language()), Language::named)
    }

    pub fn own_language(&self) -> &'static Language {
        self.lean.map_or(language::DEFAULT, |lean| lean.language)
    }
}

pub(crate) struct Server {
    pub(super) options: Options,
    pub(super) runtime: Runtime,
    pub(super) registry: Registry,
    pub(super) capacity: Capacity,
    /// The places for missions, which hold their turns for long.
    pub(super) missions: Arc<Semaphore>,
    pub(super) store_quota: Arc<StoreQuota>,
    /// The places for requests that wait for a person, which hold no turn.
    pub(super) askers: Semaphore,
    pub(super) questions: Questions,
    pub(super) readers: Arc<Semaphore>,
    pub(super) callers: Callers,
    /// Only a lean server on stdio leaves runs to its next process.
    pub(super) suspended: Option<SuspendedRuns>,
    pub(super) upstream: Upstream,
    /// Fires when the server will wait no longer for its work.
    pub(super) halt: Cancel,
    pub(super) guests: Handle,
    pub(super) started: Instant,
}

impl Server {
    /// Makes a server, lends it to `serve`, and stops its threads afterwards.
    pub fn scope<T>(
        options: Options,
        runtime: RuntimeBuilder,
        store: Store,
        serve: impl FnOnce(Arc<Self>) -> Result<T>,
    ) -> Result<T> {
        // A guest that loops is always ready, and tokio would poll dozens of those, for a
        // millisecond each, before it looked for new jobs, timers and replies.
        let threads = (Builder::new_multi_thread().thread_name("guests").enable_all())
            .global_queue_interval(2)
            .event_interval(4)
            .build()
            .map_err(|cause| Error::host(format!("cannot start: {cause}")))?;
        let server = Self::new(options, runtime, store, threads.handle().clone());
        FrontEnd::Server.select();
        let served = server.map(Arc::new).and_then(serve);
        threads.shutdown_background();
        served
    }

    fn new(
        options: Options,
        runtime: RuntimeBuilder,
        store: Store,
        guests: Handle,
    ) -> Result<Self> {
        let Options { caps, policy, tools, .. } = &options;
        let graders = options.scenarios.iter().map(|scenarios| scenarios.policy.limits.max_journal);
        let plan = caps.plan(graders.fold(policy.limits.max_journal, Ord::max))?;
        let keeps_runs = options.is_stdio && options.lean.is_some();
        let suspended = keeps_runs.then(|| SuspendedRuns::new(store.clone())).transpose()?;
        let store_quota = Arc::new(StoreQuota::new(store, plan.finished_bytes));
        let mut runtime =
            runtime.store(store_quota.store().clone()).pool(plan.running.min(MAX_POOL));
        if let Some(total) = caps.total_memory.ceiling() {
            runtime.memory = Some(Arc::new(SharedMemory::new(total, plan.running.into())));
            // They count against it, and must leave room for the guests that are running.
            runtime.warm.bytes = total / 4;
        }
        let capacity = Capacity::new(plan.running, caps.queued);
        Ok(Self {
            runtime: runtime.build()?,
            registry: Registry::new(&options),
            missions: Arc::new(Semaphore::new(capacity.share() as usize)),
            capacity,
            store_quota,
            askers: Semaphore::new(caps.running as usize),
            questions: Questions::new((plan.running / 2).max(1)),
            readers: Arc::new(Semaphore::new(READERS)),
            callers: Callers::default(),
            suspended,
            started: Instant::now(),
            upstream: Upstream::new(tools),
            halt: Cancel::new(),
            guests,
            options,
        })
    }

    /// Gets the interpreter and the upstream servers ready, and waits for neither. What fails here
    /// is reported to the request that needs it.
    pub(super) fn warm_up(self: &Arc<Self>) {
        let server = Arc::clone(self);
        self.guests.spawn(async move {
            let Options { policy, tools, .. } = &server.options;
            let script = Strategy::in_language(server.options.own_language(), "");
            let _ = tokio::join!(
                server.runtime.check(&script, policy, tools),
                tools.catalogue(policy),
                server.store_quota.sweep(),
            );
            server.suspended.iter().for_each(SuspendedRuns::sweep);
        });
    }

    /// Refuses new work, lets what is under way finish for a while, and cancels the rest.
    pub(super) async fn drain(&self) {
        self.capacity.close();
        let _ = tokio::time::timeout(DRAIN, self.capacity.idle()).await;
        self.stop().await;
    }

    /// Cancels all work, and shuts the upstream servers down.
    pub(super) async fn stop(&self) {
        self.capacity.close();
        self.halt.cancel();
        let _ = tokio::time::timeout(WIND_DOWN, self.capacity.idle()).await;
        // A solver's tools are the scenarios' and more, so closing them closes all.
        self.options.tools.close().await;
    }
}
