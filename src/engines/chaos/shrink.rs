//! Shrinking a failed trial to the fewest and mildest faults that still give its verdict.

use super::Failure;
use super::partial::{FailedTrial, FiredFaults, fired_faults};
use super::trial::JudgedTrial;
use super::trials::Prepared;
use crate::hooks::Nth;
use crate::{Fault, Limit, Result};

/// How many distinct failures are shrunk and kept.
const MOST_FAILURES: usize = 100;
/// How many of a failure's injections are listed with it.
const MOST_INJECTIONS: usize = 20;

impl Prepared {
    /// The distinct failures, worst first, and how many more failed trials there were than fit.
    pub(super) async fn shrink_all(
        &self,
        mut failed_trials: Vec<FailedTrial>,
    ) -> Result<(Vec<Failure>, u64)> {
        failed_trials.sort_by_key(FailedTrial::rank);
        let (mut found, mut more) = (Vec::<(FiredFaults, Failure)>::new(), 0);
        for failed in failed_trials {
            let is_known = |found: &[(FiredFaults, Failure)], new: &FiredFaults| {
                found.iter().any(|(old, it)| it.verdict == failed.verdict && old.is_subset(new))
            };
            if is_known(&found, &failed.fired_faults) {
                continue;
            }
            if found.len() == MOST_FAILURES {
                more += 1;
                continue;
            }
            let (faults, tried) = self.shrink(&failed).await?;
            let least = fired_faults(&tried.report.faults);
            if !is_known(&found, &least) {
                found.retain(|(old, it)| it.verdict != failed.verdict || !least.is_subset(old));
                found.push((least, self.failure(&failed, faults, tried)));
            }
        }
        let mut failures: Vec<_> = found.into_iter().map(|(_, failure)| failure).collect();
        failures.sort_by_key(|failure| (failure.verdict, failure.faults.len(), failure.trial));
        Ok((failures, more))
    }

    async fn shrink(&self, failed: &FailedTrial) -> Result<(Vec<Fault>, JudgedTrial)> {
        let (seed, cancel) =
            (self.sampler.seed_of(failed.trial), &self.setup.campaign.setup.cancel);
        let mut faults = self.sampler.draw(failed.trial);
        let mut least = self.try_faults(&faults, seed, cancel).await?;
        // Each candidate is strictly smaller, so this ends.
        'smaller: loop {
            for candidate in fewer(&faults).into_iter().chain(milder(&faults)) {
                let tried = self.try_faults(&candidate, seed, cancel).await?;
                if tried.judgement.verdict() == failed.verdict && !tried.is_excused {
                    (faults, least) = (candidate, tried);
                    continue 'smaller;
                }
            }
            return Ok((faults, least));
        }
    }

    fn failure(&self, failed: &FailedTrial, faults: Vec<Fault>, tried: JudgedTrial) -> Failure {
        let JudgedTrial { mut report, judgement, .. } = tried;
        let verdict = failed.verdict;
        let reason = if judgement.verdict() == verdict {
            self.judge.explain(&judgement, &report)
        } else {
            format!("it happened once, and the same faults then gave {}", judgement.verdict())
        };
        let mut schedule = self.setup.clean.clone();
        (schedule.0.verdict, schedule.0.faults) = (Some(verdict), faults.clone());
        schedule.0.fault_seed = Some(self.sampler.seed_of(failed.trial));
        report.faults.truncate(MOST_INJECTIONS);
        Failure {
            verdict,
            faults,
            schedule: None,
            reason,
            trial: failed.trial,
            outcome: report.outcome,
            repeat: Some((schedule, report.record().clone())),
            output: report.output,
            injections: report.faults,
        }
    }
}

/// Every smaller choice of the faults, the smallest first. A fault that struck a retry is also
/// tried on the call that caused the retry, since without that call's fault there is none.
fn fewer(faults: &[Fault]) -> Vec<Vec<Fault>> {
    let mut choices: Vec<u32> = (1..(1 << faults.len()) - 1).collect();
    choices.sort_by_key(|choice| choice.count_ones());
    let mut candidates = Vec::new();
    for choice in choices {
        let part =
            |kept| (faults.iter().enumerate()).filter(move |(at, _)| choice >> at & 1 == kept);
        let moved_up = |(_, fault): (usize, &Fault)| {
            let precedes = |(_, gone): &(usize, &Fault)| {
                gone.tool == fault.tool && first_call(gone) < first_call(fault)
            };
            earlier(fault, part(0).filter(precedes).count() as u64)
        };
        candidates.push(part(1).map(|(_, fault)| fault.clone()).collect());
        candidates.push(part(1).map(moved_up).collect());
    }
    candidates.dedup();
    candidates
}

/// The same faults, with one of them made shorter or moved to the first call.
fn milder(faults: &[Fault]) -> Vec<Vec<Fault>> {
    let mut candidates = Vec::new();
    for (at, fault) in faults.iter().enumerate() {
        let once = fault.nth.map(|nth| Nth::only(nth.first));
        let shorter = [1, 2].map(Limit::At).into_iter().filter(|&count| Some(count) < fault.count);
        let variants = (shorter.map(|count| Fault { count: Some(count), ..fault.clone() }))
            .chain([Fault { nth: once, ..fault.clone() }, earlier(fault, u64::MAX)]);
        for variant in variants.filter(|variant| variant != fault) {
            candidates.push([&faults[..at], &[variant], &faults[at + 1..]].concat());
        }
    }
    candidates
}

fn first_call(fault: &Fault) -> u64 {
    fault.nth.map_or(1, |nth| nth.first)
}

/// The fault so many calls earlier, or on the first.
fn earlier(fault: &Fault, calls: u64) -> Fault {
    let calls = calls.min(first_call(fault) - 1);
    let moved =
        |nth: Nth| Nth { first: nth.first - calls, last: nth.last.map(|last| last - calls) };
    Fault { nth: fault.nth.map(moved), ..fault.clone() }
}
