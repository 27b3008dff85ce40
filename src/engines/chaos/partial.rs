//! `Partial`: what some of a campaign's trials add up to. It stays small however many there are,
//! and comes out the same in whatever order they are added or merged.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Verdict;
use super::results::{TrialSample, TrustedKey};
use super::untested::Untested;
use super::verdict::Verdicts;
use crate::{Error, Fault, Injection, Result};

/// How many trials are kept one by one, from the first.
const SAMPLES: u64 = 10_000;

/// Which faults struck which tools. Failures with the same verdict and the same of these count as one.
pub(super) type FiredFaults = BTreeSet<(String, Arc<str>)>;

pub(super) fn fired_faults(injections: &[Injection]) -> FiredFaults {
    let distinct: BTreeSet<_> = injections.iter().map(|it| (&it.fault, &it.tool)).collect();
    distinct.into_iter().map(|(fault, tool)| (fault.clone(), Arc::clone(tool))).collect()
}

/// The outcome of a range of trials, to send to another process and [`merge`](Self::merge) there.
/// Its serialised form holds between processes of one release.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Partial {
    /// A hash of all that decides the trials.
    pub(super) campaign: String,
    /// In order, and with gaps between them.
    pub(super) ranges: Vec<Range<u64>>,
    pub(super) verdicts: Verdicts,
    pub(super) excused: u64,
    pub(super) untested: Vec<Untested>,
    /// By tool and key.
    pub(super) assumed_idempotent: Vec<TrustedKey>,
    /// By fault and tool.
    pub(super) matrix: BTreeMap<String, BTreeMap<Arc<str>, Verdicts>>,
    /// None covers another.
    pub(super) failed_trials: Vec<FailedTrial>,
    pub(super) samples: Vec<TrialSample>,
}

/// A failed trial that is yet to be shrunk.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct FailedTrial {
    pub verdict: Verdict,
    pub fired_faults: FiredFaults,
    pub faults: usize,
    pub trial: u64,
}

impl FailedTrial {
    /// Whether `other` adds nothing: it has more faults to the same end, or is only a later case.
    fn covers(&self, other: &Self) -> bool {
        self.verdict == other.verdict
            && self.fired_faults.is_subset(&other.fired_faults)
            && self.rank() <= other.rank()
    }

    /// The worst and simplest order first.
    pub fn rank(&self) -> impl Ord + use<> {
        (self.verdict, self.fired_faults.len(), self.faults, self.trial)
    }
}

impl Partial {
    pub(super) fn new(campaign: &str) -> Self {
        Self {
            campaign: campaign.into(),
            ranges: Vec::new(),
            verdicts: Verdicts::default(),
            excused: 0,
            untested: Vec::new(),
            assumed_idempotent: Vec::new(),
            matrix: BTreeMap::new(),
            failed_trials: Vec::new(),
            samples: Vec::new(),
        }
    }

    /// Adds other trials of the same campaign. Trials that it has already are an error.
    pub fn merge(&mut self, other: Self) -> Result<()> {
        if other.campaign != self.campaign {
            return Err(foreign());
        }
        let mut ranges = [&self.ranges[..], &other.ranges].concat();
        ranges.sort_by_key(|range| range.start);
        if let Some([_, later]) = ranges.array_windows().find(|[a, b]| b.start < a.end) {
            return Err(Error::invalid(format!("trial {} is in both parts", later.start)));
        }
        ranges.dedup_by(|later, earlier| {
            let joins = earlier.end == later.start;
            earlier.end = if joins { later.end } else { earlier.end };
            joins
        });
        self.ranges = ranges;
        self.verdicts += other.verdicts;
        self.excused = self.excused.saturating_add(other.excused);
        for untested in other.untested {
            untested.add_to(&mut self.untested);
        }
        for assumed in other.assumed_idempotent {
            self.assume(assumed);
        }
        for (fault, tools) in other.matrix {
            let row = self.matrix.entry(fault).or_default();
            for (tool, counts) in tools {
                *row.entry(tool).or_default() += counts;
            }
        }
        for failed in other.failed_trials {
            self.add_failed(failed);
        }
        self.samples.extend(other.samples);
        Ok(())
    }

    pub(super) fn assume(&mut self, new: TrustedKey) {
        let all = &mut self.assumed_idempotent;
        match all.binary_search_by_key(&(&new.tool, &new.key), |it| (&it.tool, &it.key)) {
            Ok(at) => all[at].trials = all[at].trials.saturating_add(new.trials),
            Err(at) => all.insert(at, new),
        }
    }

    pub(super) fn count(
        &mut self,
        sample: TrialSample,
        fired_faults: &FiredFaults,
        drawn: &[Fault],
    ) {
        self.verdicts.add(sample.verdict, 1);
        // With several faults at work, none can be given the blame or the credit.
        let cell = match (fired_faults.len(), drawn) {
            (1, _) => fired_faults.first().cloned(),
            (0, [only]) => {
                only.tool.as_ref().map(|tool| (only.name().into(), tool.as_str().into()))
            }
            _ => None,
        };
        if let Some((fault, tool)) = cell {
            self.matrix.entry(fault).or_default().entry(tool).or_default().add(sample.verdict, 1);
        }
        if sample.trial < SAMPLES {
            self.samples.push(sample);
        }
    }

    pub(super) fn add_failed(&mut self, new: FailedTrial) {
        if !self.failed_trials.iter().any(|kept| kept.covers(&new)) {
            self.failed_trials.retain(|kept| !new.covers(kept));
            self.failed_trials.push(new);
        }
    }
}

pub(super) fn foreign() -> Error {
    Error::invalid("these trials are of another campaign")
        .with_help("give each part the same record, strategy, input, seed, faults and limits")
}
