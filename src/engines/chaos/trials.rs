//! `Trials`: a campaign that has its baseline, and runs any of its trials on every core.
//!
//! To spread a campaign over machines, prepare it once, and give its record to each as `tools_from`.
//! Each runs a range of trials; the merged parts finish with exactly the results of one machine.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroUsize;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use futures_util::future::try_join_all;
use serde_json::Number;
use sha2::{Digest, Sha256};
use tokio::runtime::Handle;

use super::campaign::{broken, succeeded};
use super::draw::FaultSampler;
use super::judge::{Judge, Judgement};
use super::partial::{FailedTrial, Partial, fired_faults, foreign};
use super::results::{Baseline, Cell, TrialSample, TrustedKey};
use super::trial::{JudgedTrial, TrialSetup};
use super::untested::Untested;
use super::{Campaign, Results, Schedule};
use crate::base::json;
use crate::base::remedy::Term;
use crate::hooks::{Effects, Kind, Pattern, Recording, Setup};
use crate::{Cancel, Error, Fault, Journal, Limit, Report, Result, Strategy};

/// A campaign whose baseline has run. Cheap to clone.
#[derive(Clone)]
pub(crate) struct Trials(pub(super) Arc<Prepared>);

pub(super) struct Prepared {
    pub setup: TrialSetup,
    pub sampler: FaultSampler,
    pub judge: Judge,
    record: Journal,
    baseline: Baseline,
    unchecked_writes: Vec<Arc<str>>,
    seed: u64,
    fingerprint: String,
}

/// Ten times what the clean run needs, and room for some hundreds of retries.
pub(super) fn fuel_cap(strategy: &Strategy, clean: u64) -> Limit<u64> {
    let spare = strategy.language.map_or(20_000_000, |language| language.interpreter.spare_fuel);
    clean.saturating_mul(10).saturating_add(spare).into()
}

impl Trials {
    /// Runs a trial with no fault, which is what the others are held to.
    pub(super) async fn new(
        campaign: Campaign,
        record: Journal,
        recording: Arc<Recording>,
        clean: Schedule,
        real: Option<&Report>,
    ) -> Result<Self> {
        let mut setup = TrialSetup::new(campaign, clean, &recording);
        let TrialSetup { campaign, clean: Schedule(clean), .. } = &setup;
        let (cancel, mut limits) = (&campaign.setup.cancel, campaign.setup.policy.limits);
        let (control, effects) = setup.run(&[], 0, cancel).await?;
        let control = repeated(control, &effects, real, campaign.check.is_some())?;
        let mut judge = Judge::new(recording, &control, &effects)?;
        let Setup { policy, tools, .. } = &campaign.setup;
        if campaign.live {
            // A trial may reach a server that the baseline had no need of.
            tools.catalogue(policy).await;
        }
        judge.calls.add_unused(tools.known_writes(policy));
        if let Some(check) = &campaign.check {
            let runtime = &campaign.runtime;
            judge = judge
                .checking_with(
                    runtime,
                    check,
                    &campaign.setup.policy,
                    &clean.input,
                    &control,
                    cancel,
                )
                .await?;
        }
        let seed = campaign.seed.unwrap_or(record.start.seed);
        let mut sampler = FaultSampler::new(
            seed,
            &campaign.faults,
            &control.calls,
            limits.timeout,
            campaign.live,
        );
        let programs = (&campaign.strategy.program, campaign.check.as_ref().map(|it| &it.program));
        let settings = (seed, &campaign.faults, &campaign.fail_on, campaign.live, limits);
        let given = (record.run_id(), &clean.input, &clean.args, &clean.env);
        let fingerprint =
            hex::encode(Sha256::digest(json::raw(&(programs, settings, given)).get()));

        limits.fuel = limits.fuel.min(fuel_cap(&campaign.strategy, control.usage.fuel));
        setup.clean.0.limits = Some(limits);
        let unchecked_writes = unchecked_writes(&setup, &judge, &effects).await?;
        sampler.leave_out_faked_successes(&unchecked_writes);
        let baseline = Baseline {
            run_id: record.run_id().into(),
            latency_ms: control.usage.wall_ms,
            fuel: control.usage.fuel,
            calls: control.usage.calls,
            metrics: control.metrics,
            output: control.output,
        };
        Ok(Self(Arc::new(Prepared {
            setup,
            sampler,
            judge,
            record,
            baseline,
            unchecked_writes,
            seed,
            fingerprint,
        })))
    }

    /// The baseline's journal. With it as [`tools_from`](Campaign::tools_from), the same campaign
    /// has the same trials in any process.
    pub fn record(&self) -> &Journal {
        &self.0.record
    }

    /// Runs the trials with these numbers, which start at 0. Dropping the future stops them.
    pub async fn run(&self, numbers: Range<u64>) -> Result<Partial> {
        let campaign = &self.0.setup.campaign;
        let cores = || std::thread::available_parallelism().ok().filter(|_| !campaign.live);
        let threads = campaign.threads.or_else(cores).map_or(1, NonZeroUsize::get);
        let (next, stop) = (Arc::new(AtomicU64::new(numbers.start)), StopOnDrop::new(campaign));
        // Threads of their own use every core, whatever kind of runtime the caller has.
        let workers = numbers.clone().take(threads.min(256)).map(|_| {
            let (prepared, next, cancel) = (Arc::clone(&self.0), Arc::clone(&next), stop.0.child());
            let work = async move { prepared.work(&next, numbers.end, &cancel).await };
            tokio::task::spawn_blocking(move || Handle::current().block_on(work))
        });
        let broke = |cause| Err(Error::host(format!("a trial broke down: {cause}")));
        let parts =
            try_join_all(workers.map(|worker| async { worker.await.unwrap_or_else(broke) }));
        let mut all = Partial::new(&self.0.fingerprint);
        parts.await?.into_iter().try_for_each(|part| all.merge(part))?;
        all.ranges.extend(Some(numbers).filter(|numbers| !numbers.is_empty()));
        Ok(all)
    }

    /// Shrinks each distinct failure, and sums the campaign up. `all` must hold every trial.
    pub async fn finish(&self, mut all: Partial) -> Result<Results> {
        let (prepared, campaign) = (&*self.0, &self.0.setup.campaign);
        if all.campaign != prepared.fingerprint {
            return Err(foreign());
        }
        if all.ranges != std::slice::from_ref(&(0..campaign.trials)) {
            let (had, wanted) = (&all.ranges, campaign.trials);
            return Err(Error::invalid(format!("the parts hold trials {had:?}, not 0..{wanted}")));
        }
        all.samples.sort_unstable_by_key(|sample| sample.trial);
        let (failures, more_failures) = prepared.shrink_all(all.failed_trials).await?;
        let cells = all.matrix.into_iter().flat_map(|(fault, tools)| {
            let cell = move |(tool, verdicts)| Cell { fault: fault.clone(), tool, verdicts };
            tools.into_iter().map(cell)
        });
        let mut results = Results {
            format: 1,
            kind: "campaign".into(),
            strategy: campaign.strategy.name().into(),
            flags: String::new(),
            passed: failures.is_empty() && all.verdicts.conclusive() > 0,
            summary: String::new(),
            seed: prepared.seed,
            trials: campaign.trials,
            live: campaign.live,
            fail_on: campaign.fail_on.clone(),
            verdicts: all.verdicts,
            excused: all.excused,
            untested: all.untested,
            unchecked_writes: prepared.unchecked_writes.clone(),
            assumed_idempotent: all.assumed_idempotent,
            baseline: prepared.baseline.clone(),
            matrix: cells.collect(),
            failures,
            more_failures,
            samples: all.samples,
        };
        results.summary = results.headline();
        Ok(results)
    }
}

impl Prepared {
    /// Takes trials until none is left before `end`.
    async fn work(&self, next: &AtomicU64, end: u64, cancel: &Cancel) -> Result<Partial> {
        let (campaign, mut part) = (&self.setup.campaign, Partial::new(&self.fingerprint));
        let take = |trial: u64| (trial < end).then(|| trial + 1);
        while let Ok(trial) = next.fetch_update(Ordering::Relaxed, Ordering::Relaxed, take) {
            let (faults, seed) = (self.sampler.draw(trial), self.sampler.seed_of(trial));
            let JudgedTrial { report, judgement, is_excused, trusted_keys } =
                self.try_faults(&faults, seed, cancel).await?;
            if let Some(cause) = judgement.cause() {
                let reason = self.judge.explain(&judgement, &report);
                Untested { cause, trials: 1, trial, reason }.add_to(&mut part.untested);
            }
            let (verdict, fired_faults) = (judgement.verdict(), fired_faults(&report.faults));
            let (latency_ms, fuel, calls) =
                (report.usage.wall_ms, report.usage.fuel, report.usage.calls);
            let metrics = bounded(report.metrics);
            let sample = TrialSample { trial, seed, verdict, latency_ms, fuel, calls, metrics };
            if let Some(watcher) = &campaign.watcher {
                watcher(verdict);
            }
            part.count(sample, &fired_faults, &faults);
            for (tool, key) in trusted_keys {
                part.assume(TrustedKey { tool, key, trials: 1 });
            }
            part.excused += u64::from(is_excused);
            if campaign.fail_on.contains(&verdict) && !is_excused {
                part.add_failed(FailedTrial { verdict, fired_faults, faults: faults.len(), trial });
            }
        }
        Ok(part)
    }
}

/// The tools whose write the strategy takes for done whatever the reply says. A faked "keep going"
/// from one can never be judged, so a campaign that chooses its own faults spends no trial on it.
async fn unchecked_writes(
    setup: &TrialSetup,
    judge: &Judge,
    clean: &Effects,
) -> Result<Vec<Arc<str>>> {
    let (mut unchecked, cancel) = (Vec::new(), &setup.campaign.setup.cancel);
    if !setup.campaign.faults.is_empty() {
        return Ok(unchecked);
    }
    for tool in clean.applied.iter().map(|(tool, _)| tool).collect::<BTreeSet<_>>() {
        let faked = Fault {
            tool: Some(Pattern::new(&**tool)),
            count: Some(Limit::At(1)),
            ..Fault::new(Kind::InfiniteLoop)
        };
        let (probe, effects) = setup.probe(&[faked], 0, cancel).await?;
        if matches!(judge.judge(&probe, &effects, cancel).await?, Judgement::Hidden(_)) {
            unchecked.push(Arc::clone(tool));
        }
    }
    Ok(unchecked)
}

/// Refuses a trial with no fault that does not do as the baseline did: others would prove nothing.
fn repeated(
    control: Report,
    effects: &Effects,
    real: Option<&Report>,
    has_check: bool,
) -> Result<Report> {
    if let Some(missed) = &effects.missed {
        let help = match real {
            Some(_) => &format!(
                "if its calls depend on the time, pass that in the input, or use {}",
                Term::Live
            ),
            None => "record a run of this strategy with this input",
        };
        return Err(broken(&format!("even with no fault, {missed}")).with_help(help));
    }
    let control = succeeded(control)?;
    if !has_check && real.is_some_and(|real| real.output != control.output) {
        return Err(broken("the strategy's output differs from run to run").with_help(format!(
            "leave times and ids out of the output, or judge it with {}",
            Term::CheckFile
        )));
    }
    Ok(control)
}

/// Thousands of samples are kept, so a guest may fill only a little of each.
fn bounded(mut metrics: BTreeMap<String, Number>) -> BTreeMap<String, Number> {
    const MOST: usize = 32;
    let mut kept = 0;
    metrics.retain(|name, _| {
        kept += usize::from(name.len() <= 128);
        name.len() <= 128 && kept <= MOST
    });
    metrics
}

/// Stops the workers when nobody waits for them any more.
struct StopOnDrop(Cancel);

impl StopOnDrop {
    fn new(campaign: &Campaign) -> Self {
        Self(campaign.setup.cancel.child())
    }
}

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}
