//! The loop: give the verdict, ask the model if need be, wait out the interval, make an attempt.

mod attempt;
mod auxiliary_run;
mod judge;
mod written_files;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use jiff::Timestamp;

pub(super) use self::auxiliary_run::AuxiliaryRun;
use self::judge::JudgeProgram;
use super::children::Children;
use super::collector::Collector;
use super::record::{Line, MissionDir, OpenRecord, Request, Start, Stopped};
use super::spec::{PolicyCheck, PolicyTable};
use super::{Reason, Status, Update, lock};
use crate::hooks::{Decider, PolicyRecord, Setup};
use crate::{Cancel, Error, Journal, OnUnknown, Policy, Result, Resume, Runtime, Strategy, Tools};

/// How often to look for a request from another process.
const POLL: Duration = Duration::from_millis(50);

type Watcher = Arc<dyn Fn(Update<'_>) + Send + Sync>;

/// What the operator gives a mission, or a parent its child.
#[derive(Clone)]
pub(super) struct MissionConfig {
    pub runtime: Runtime,
    pub setup: Setup,
    pub watcher: Option<Watcher>,
    pub on_unknown: OnUnknown,
    /// Whether this resume lifts the restrictions that the mission and its runs have had.
    pub replace_policy: bool,
    /// Whether the model may be shown other missions, which it may if the operator chose it.
    pub may_recall: bool,
    /// What the policies of its descendants are held to.
    pub vet: Option<PolicyCheck>,
}

impl MissionConfig {
    pub fn new(runtime: &Runtime) -> Self {
        Self {
            runtime: runtime.clone(),
            setup: Setup::default(),
            watcher: None,
            on_unknown: OnUnknown::default(),
            replace_policy: false,
            may_recall: true,
            vet: None,
        }
    }
}

/// The two ways to stop a mission: at once, and after its attempt.
#[derive(Clone)]
pub(super) struct Signals {
    pub cancel: Cancel,
    pub pause: Cancel,
}

impl Signals {
    fn fired(&self) -> Option<Reason> {
        let paused = self.pause.is_cancelled().then_some(Reason::PauseRequested);
        self.cancel.is_cancelled().then_some(Reason::Cancelled).or(paused)
    }

    pub async fn either(&self) {
        tokio::select! {
            () = self.cancel.cancelled() => {}
            () = self.pause.cancelled() => {}
        }
    }

    /// Fires them as other processes ask. It never ends.
    async fn follow(&self, dir: &MissionDir) -> std::convert::Infallible {
        loop {
            if dir.request(Request::Abort).exists() {
                self.cancel.cancel();
            } else if dir.request(Request::Pause).exists() {
                self.pause.cancel();
            }
            tokio::time::sleep(POLL).await;
        }
    }
}

pub(super) struct Driver {
    /// With the policy as it was given, which validators start from.
    pub config: MissionConfig,
    pub start: Arc<Start>,
    pub dir: MissionDir,
    pub record: Arc<Mutex<OpenRecord>>,
    pub signals: Signals,
    /// What an attempt gets: the policy as the mission narrows it, and the `mission.*` tools too.
    pub policy: Policy,
    pub tools: Tools,
    pub strategy: Option<Strategy>,
    /// Earlier missions as the model is shown them, once they have been looked up.
    pub memories: Option<String>,
    judges: Vec<Option<JudgeProgram>>,
    children: Arc<Children>,
    /// Follows the attempt that is under way.
    live: Arc<Mutex<Collector>>,
    /// Attempts that began in an earlier process, and are not on record.
    begun: BTreeMap<u64, Journal>,
}

impl Driver {
    /// Works on a mission until it stops. Boxed, because a child is driven from within a parent.
    pub fn drive(
        config: MissionConfig,
        record: OpenRecord,
        signals: Signals,
    ) -> BoxFuture<'static, Result<Status>> {
        async move {
            if record.history.ending().is_some() {
                return Ok(record.status());
            }
            let mut driver = Self::new(config, record, signals.clone())?;
            let dir = driver.dir.clone();
            driver.tell(Update::Started(&dir.id));
            let stopped = tokio::select! {
                biased;
                never = signals.follow(&dir) => match never {},
                stopped = driver.run_until_stopped() => stopped,
            };
            driver.finish(stopped).await
        }
        .boxed()
    }

    fn new(config: MissionConfig, mut record: OpenRecord, signals: Signals) -> Result<Self> {
        let (start, dir) = (Arc::clone(&record.history.start), record.dir.clone());
        let (terms, folder) = (&start.spec, dir.folder());
        let policy = PolicyTable::within(
            terms.policy.as_ref(),
            &config.setup.policy,
            start.folder.as_deref(),
        )?;
        let judge = |criterion| JudgeProgram::of(criterion, &config, &start, &folder);
        let judges = terms.criteria.iter().map(judge).collect::<Result<_>>()?;
        let strategy = match record.history.revised() {
            Some((attempt, script)) => {
                Some(super::revision::strategy(start.spec.language()?, attempt, script))
            }
            None => terms.strategy.as_ref().map(|program| program.load(&folder)).transpose()?,
        };
        let begun = if record.is_new { BTreeMap::new() } else { recover(&mut record, &config)? };
        record.start_clock(0.0);

        let (record, live) = (Arc::new(Mutex::new(record)), Arc::<Mutex<Collector>>::default());
        let mut for_children = MissionConfig { watcher: None, ..config.clone() };
        for_children.setup.policy = policy.clone();
        let children = Children::new(for_children, &record, &live, &signals.cancel);
        let tools = children.added_to(config.setup.tools.clone());
        Ok(Self {
            config,
            start,
            dir,
            record,
            signals,
            policy,
            tools,
            strategy,
            memories: None,
            judges,
            children,
            live,
            begun,
        })
    }

    async fn run_until_stopped(&mut self) -> Result<Stopped> {
        let mut yielded = Instant::now();
        loop {
            // Attempts that never wait would keep timers and signals from being looked at.
            if yielded.elapsed() > POLL / 5 {
                tokio::task::yield_now().await;
                yielded = Instant::now();
            }
            let (begun, verdict, wants_revision) = {
                let record = lock(&self.record);
                let history = &record.history;
                let begun = self.begun.remove(&history.next_attempt());
                (begun, history.verdict(record.elapsed_ms()), history.wants_revision())
            };
            // An attempt that began is seen through, whatever has become of the budget.
            if let Some(reason) = verdict.filter(|_| begun.is_none()).or(self.signals.fired()) {
                let run_id = begun.map(|journal| journal.run_id().into());
                return Ok(Stopped { run_id, ..reason.into() });
            }
            if begun.is_none() {
                if wants_revision {
                    if let Some(stopped) = Box::pin(self.revise()).await? {
                        return Ok(stopped);
                    }
                    continue;
                }
                if let Some(rest) = self.rest_of_interval() {
                    let _ = tokio::time::timeout(rest, self.signals.either()).await;
                    continue;
                }
            }
            if let Some(stopped) = self.attempt(begun).await? {
                return Ok(stopped);
            }
        }
    }

    /// The interval goes by the wall clock, so that a resume waits only for what is left of it.
    fn rest_of_interval(&self) -> Option<Duration> {
        let interval = Some(self.start.spec.interval_ms).filter(|&ms| ms > 0)?;
        let record = lock(&self.record);
        let waited = Timestamp::now().duration_since(record.history.attempt_ended?);
        let rest = Duration::from_millis(interval).checked_sub(waited.try_into().ok()?)?;
        Some(rest.min(Duration::from_millis(record.left().time_ms)))
    }

    async fn finish(&self, stopped: Result<Stopped>) -> Result<Status> {
        self.children.cancel_all().await;
        let mut stopped = stopped?;
        if stopped.reason == Reason::CriteriaMet {
            let written = lock(&self.record).history.files.clone();
            stopped.files =
                written_files::hash(written, &self.policy, &self.config.setup.policy).await?;
        }
        stopped.auxiliary_runs = lock(&self.record).history.auxiliary_runs.clone();
        if !stopped.reason.state().is_finished() && self.dir.request(Request::Abort).exists() {
            OpenRecord::abort(&self.record).await?;
        } else {
            lock(&self.record).append(Line::Stop(stopped))?;
        }
        Ok(lock(&self.record).status())
    }

    /// Sets up the rest of one of the mission's runs.
    fn resume_run(&self, journal: &Journal, setup: Setup) -> Resume {
        let resume = self
            .config
            .runtime
            .resume(journal)
            .by_its_mission()
            .replace_policy(self.config.replace_policy);
        resume.with_setup(setup).on_unknown(self.config.on_unknown)
    }

    pub fn tell(&self, update: Update<'_>) {
        self.config.watcher.iter().for_each(|watcher| watcher(update));
    }
}

impl Drop for Driver {
    /// Children are tasks of their own, which would outlive a mission whose future is dropped.
    fn drop(&mut self) {
        self.signals.cancel.cancel();
    }
}

/// Finds the attempts that an earlier process began, and notes that the mission is going again.
fn recover(record: &mut OpenRecord, config: &MissionConfig) -> Result<BTreeMap<u64, Journal>> {
    let next = record.history.next_attempt();
    let begun = record.dir.runs_from(next)?;
    let under_way = record.history.stop.as_ref().and_then(|stop| stop.run_id.as_ref());
    if let Some(run_id) = under_way.filter(|_| !begun.contains_key(&next)) {
        let message = format!("run {run_id}, which is attempt {next}, is no longer in the store");
        let help = "going on could repeat its calls: put it back, or abort the mission";
        return Err(Error::invalid(message).with_help(help));
    }
    // A crash leaves no line to say how long the attempt had been going, but its journal knows.
    if let Some(journal) = begun.get(&next) {
        record.start_clock(record.history.ready_at_ms + journal.report()?.usage.wall_ms);
    }
    let policy = Some(Box::new(PolicyRecord::of(&config.setup.policy)));
    let replaced_by = config.replace_policy.then(Decider::caller);
    record.append(Line::Resume { resumed: Timestamp::now(), policy, replaced_by })?;
    Ok(begun)
}
