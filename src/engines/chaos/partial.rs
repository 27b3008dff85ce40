//! `Partial`: what some of a campaign's trials add up to. It stays small however many there are,
//! and comes out the same in whatever order they are added or merged.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Verdict;
use super::results::{Sample, TrustedKey};
use super::untested::Untested;
use super::verdict::Verdicts;
use crate::{Error, Fault, Injection, Result};

/// How many trials are kept one by one, from the first.
const SAMPLES: u64 = 10_000;

/// Which faults struck which tools. Failures with the same verdict and footprint count as one.
pub(super) type Footprint = BTreeSet<(String, Arc<str>)>;

pub(super) fn footprint(injections: &[Injection]) -> Footprint {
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
    /// No suspect covers another.
    pub(super) suspects: Vec<Suspect>,
    pub(super) samples: Vec<Sample>,
}

/// A failed trial that is yet to be shrunk.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Suspect {
    pub verdict: Verdict,
    pub footprint: Footprint,
    pub faults: usize,
    pub trial: u64,
}

impl Suspect {
    /// Whether `other` adds nothing: it has more faults to the same end, or is only a later case.
    fn covers(&self, other: &Self) -> bool {
        self.verdict == other.verdict
            && self.footprint.is_subset(&other.footprint)
            && self.rank() <= other.rank()
    }

    /// The worst and simplest order first.
    pub fn rank(&self) -> impl Ord + use<> {
        (self.verdict, self.footprint.len(), self.faults, self.trial)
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
            suspects: Vec::new(),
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
        for suspect in other.suspects {
            self.suspect(suspect);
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

    pub(super) fn count(&mut self, sample: Sample, footprint: &Footprint, drawn: &[Fault]) {
        self.verdicts.add(sample.verdict, 1);
        // With several faults at work, none can be given the blame or the credit.
        let cell = match (footprint.len(), drawn) {
            (1, _) => footprint.first().cloned(),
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

    pub(super) fn suspect(&mut self, new: Suspect) {
        if !self.suspects.iter().any(|kept| kept.covers(&new)) {
            self.suspects.retain(|kept| !new.covers(kept));
            self.suspects.push(new);
        }
    }
}

pub(super) fn foreign() -> Error {
    Error::invalid("these trials are of another campaign")
        .with_help("give each part the same record, strategy, input, seed, faults and limits")
}
