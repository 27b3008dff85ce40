//! `Campaign`: the settings of a campaign, and the baseline that it starts from.

use std::num::NonZeroUsize;
use std::pin::Pin;
use std::sync::Arc;

use serde_json::Value;

use super::schedule::ScheduleFile;
use super::trials::Trials;
use super::{Results, Schedule, Verdict};
use crate::base::remedy::Term;
use crate::base::text::clip;
use crate::hooks::{FileRecording, Recording, Setup, setup_methods};
use crate::{
    Diagnostic, Error, ErrorKind, Fault, Journal, Outcome, Policy, Report, Result, Runtime,
    Strategy, Tools,
};

pub(super) type Watcher = Arc<dyn Fn(Verdict) + Send + Sync>;

/// A clean baseline, then many trials under faults. Await it for its [`Results`].
///
/// The baseline is one real run. Trials are answered from its record: they call no tool, touch no
/// directory, wait on a virtual clock, and are not kept in the store.
#[must_use = "a campaign does nothing until it is awaited"]
pub struct Campaign {
    pub(super) runtime: Runtime,
    pub(super) strategy: Strategy,
    pub(super) setup: Setup,
    input: Option<Value>,
    args: Option<Vec<String>>,
    pub(super) seed: Option<u64>,
    pub(super) trials: u64,
    pub(super) faults: Vec<Fault>,
    pub(super) record: Option<Journal>,
    pub(super) live: bool,
    pub(super) check: Option<Strategy>,
    pub(super) fail_on: Vec<Verdict>,
    pub(super) threads: Option<NonZeroUsize>,
    pub(super) watcher: Option<Watcher>,
}

impl Campaign {
    pub(crate) const TRIALS: u64 = 500;

    /// A campaign of 500 trials over every fault.
    pub fn new(runtime: &Runtime, strategy: &Strategy) -> Self {
        Self {
            runtime: runtime.clone(),
            strategy: strategy.clone(),
            setup: Setup::default(),
            input: None,
            args: None,
            seed: None,
            trials: Self::TRIALS,
            faults: Vec::new(),
            record: None,
            live: false,
            check: None,
            fail_on: vec![
                Verdict::WrongWrite,
                Verdict::DuplicatedEffect,
                Verdict::SilentlyWrong,
                Verdict::Hung,
            ],
            threads: None,
            watcher: None,
        }
    }

    setup_methods! {
        self.setup;
        /// Sets what the baseline may do, and the limits and rules of the trials.
        policy,
        /// Sets the real tools.
        tools,
        /// Sets who is asked when a real call or a change to a file needs approval.
        approver,
        /// Ends the campaign with an error when this token fires.
        cancel_on,
    }

    /// Takes a recorded run in place of a real baseline, with its input, arguments, variables and
    /// seed. The strategy may have changed since, as long as the record can answer it.
    pub fn tools_from(mut self, record: &Journal) -> Self {
        self.record = Some(record.clone());
        self
    }

    /// Sets the strategy's input.
    pub fn input(mut self, input: Value) -> Self {
        self.input = Some(input);
        self
    }

    /// Sets a WASI program's command-line arguments.
    pub fn args(mut self, args: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.args = Some(args.into_iter().map(Into::into).collect());
        self
    }

    /// Seeds the schedules and a real baseline. The seed is otherwise the baseline's.
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = Some(seed);
        self
    }

    /// Sets how many trials there are.
    pub fn trials(mut self, trials: u64) -> Self {
        self.trials = trials;
        self
    }

    /// Draws only from these faults. A parameter that one gives is kept, and the rest vary.
    pub fn faults(mut self, faults: impl IntoIterator<Item = Fault>) -> Self {
        self.faults = faults.into_iter().collect();
        self
    }

    /// Sends the calls of every trial to the real tools, with their real effects.
    ///
    /// That includes one trial with no fault, after the baseline, and those that shrink a failure.
    pub fn live(mut self, live: bool) -> Self {
        self.live = live;
        self
    }

    /// Judges each successful trial by this strategy, and not by equality with the baseline.
    ///
    /// It runs with nothing granted, and its input is
    /// `{output, baseline, writes, baseline_writes, input, metrics, events}`. It accepts by giving
    /// `true`, and rejects by giving `false` or failing. Giving nothing accepts only if that is
    /// what it gave for the baseline.
    pub fn check(mut self, check: &Strategy) -> Self {
        self.check = Some(check.clone());
        self
    }

    /// Sets the verdicts that are failures: otherwise `wrong_write`, `silently_wrong`,
    /// `duplicated_effect` and `hung`.
    pub fn fail_on(mut self, verdicts: impl IntoIterator<Item = Verdict>) -> Self {
        self.fail_on = verdicts.into_iter().collect();
        self.fail_on.sort();
        self.fail_on.dedup();
        self
    }

    /// Sets how many trials run at once: otherwise one for each core, or when live, one.
    pub fn threads(mut self, threads: NonZeroUsize) -> Self {
        self.threads = Some(threads);
        self
    }

    /// Tells `watcher` each trial's verdict as it ends, from any thread. It must not block.
    pub fn watch(mut self, watcher: impl Fn(Verdict) + Send + Sync + 'static) -> Self {
        self.watcher = Some(Arc::new(watcher));
        self
    }

    /// Runs the baseline, and no trial yet. A baseline that does not succeed is an error.
    pub(crate) async fn prepare(self) -> Result<Trials> {
        self.validate().await?;
        let (record, real) = match &self.record {
            Some(record) => (record.clone(), None),
            None => {
                let report = self.run_baseline().await?;
                (report.record().clone(), Some(report))
            }
        };
        let (start, policy) = (&record.start, &self.setup.policy);
        let mut clean = ScheduleFile::blank();
        clean.strategy = Some(self.strategy.name().into());
        clean.seed = Some(start.seed);
        clean.input = self.input.clone().map_or_else(|| start.parsed_input(), Ok)?;
        clean.args = self.args.clone().unwrap_or_else(|| start.args.clone());
        clean.env = start.env.clone().into_iter().chain(policy.variables().clone()).collect();
        clean.limits = Some(policy.limits);
        clean.virtual_clock = Some(start.started);
        clean.files =
            Some(Arc::new(FileRecording::read(&record)?)).filter(|_| !start.dirs.is_empty());
        let recording = Arc::new(Recording::read(&record, Some(policy))?);
        Trials::new(self, record, recording, Schedule(clean), real.as_ref()).await
    }

    /// Finds what is wrong before the baseline has any effect.
    async fn validate(&self) -> Result<()> {
        if self.trials == 0 {
            return Err(Error::invalid("a campaign needs at least one trial"));
        }
        if self.fail_on.contains(&Verdict::Survived) {
            return Err(Error::invalid("`survived` cannot be a failure"));
        }
        let Some(check) = &self.check else { return Ok(()) };
        let policy = Policy::new().with_libs_of(&self.setup.policy);
        let findings = self.runtime.check(check, &policy, &Tools::new()).await?;
        findings
            .errors
            .into_iter()
            .next()
            .map_or(Ok(()), |mistake| Err(check.blame(Error::new(ErrorKind::Invalid, mistake))))
    }

    async fn run_baseline(&self) -> Result<Report> {
        let Setup { policy, tools, cancel, .. } = &self.setup;
        let mut run = (self.runtime.run(&self.strategy))
            .with_setup(self.setup.for_run(policy.clone(), tools.clone(), cancel))
            .input(self.input.clone().unwrap_or_default())
            .args(self.args.iter().flatten());
        if let Some(seed) = self.seed {
            run = run.seed(seed);
        }
        succeeded(run.await?)
    }
}

pub(super) fn broken(why: &str) -> Error {
    Error::new(ErrorKind::Baseline, Diagnostic::new(format!("the baseline is broken: {why}")))
}

/// Refuses a run without faults that did not succeed.
pub(super) fn succeeded(report: Report) -> Result<Report> {
    if report.outcome == Outcome::Ok {
        return Ok(report);
    }
    let cause = report.error.as_ref().map(|error| format!(": {}", clip(&error.to_string(), 2400)));
    let (outcome, cause) = (report.outcome, cause.unwrap_or_default());
    let show = report.journal.as_ref().map(|_| format!("; see {}", Term::ShowRun(&report.run_id)));
    Err(broken(&format!("with no fault it ends as {outcome}{cause}"))
        .with_help(format!("a campaign needs a run that succeeds{}", show.unwrap_or_default())))
}

impl IntoFuture for Campaign {
    type Output = Result<Results>;
    type IntoFuture = Pin<Box<dyn Future<Output = Self::Output> + Send>>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async move {
            let all = 0..self.trials;
            let trials = self.prepare().await?;
            trials.finish(trials.run(all).await?).await
        })
    }
}
