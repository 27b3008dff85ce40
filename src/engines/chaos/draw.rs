//! Drawing a trial's faults, from the campaign's seed and the trial's number alone.
//!
//! Even trials take each fault on each tool in turn. Odd trials combine two or three, often on a
//! call and its retry. Unless it never ends, a schedule disturbs at most three calls.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use crate::hooks::{CATALOGUE, ECHO, FaultMode, Kind, Nth, Pattern, SeededRng, is_built_in};
use crate::{CallStatus, CallSummary, Fault, Limit};

const MOST_CALLS: u64 = 3;
const WAITS_MS: [u64; 5] = [1, 20, 250, 1000, 3000];

/// The faults that a campaign draws from.
pub(super) struct FaultSampler {
    rng: SeededRng,
    /// Shuffled, so that a few trials already vary.
    candidates: Vec<Candidate>,
    /// Waits of which three fit well inside the timeout: no strategy could survive longer ones.
    waits_ms: Vec<u64>,
}

/// One fault on one tool.
#[derive(Clone)]
struct Candidate {
    fault: Fault,
    /// How often the baseline calls that tool.
    calls: u64,
    is_endless: bool,
    /// Whether another is drawn in its place.
    is_left_out: bool,
}

impl FaultSampler {
    pub fn new(
        seed: u64,
        chosen: &[Fault],
        baseline: &[CallSummary],
        timeout: Limit<Duration>,
        live: bool,
    ) -> Self {
        let mut tools: BTreeMap<&Arc<str>, u64> = BTreeMap::new();
        for call in baseline.iter().filter(|call| call.status != CallStatus::Denied) {
            if !is_built_in(&call.tool) || &*call.tool == ECHO {
                *tools.entry(&call.tool).or_default() += 1;
            }
        }
        let every: Vec<_> = CATALOGUE.iter().map(|listing| Fault::new(listing.kind)).collect();
        let mut candidates = Vec::new();
        for fault in if chosen.is_empty() { &every } else { chosen } {
            // Unless they were asked for, trials that cannot be conclusive are left out.
            let can_tell = |tool: &str, calls| match fault.kind {
                Kind::HandoffCorruption => live || tool == ECHO,
                Kind::Stale => calls > 1,
                _ => true,
            };
            let before = candidates.len();
            for (&tool, &calls) in &tools {
                if fault.aims_at(tool) && (!chosen.is_empty() || can_tell(tool, calls)) {
                    let fault = Fault { tool: Some(Pattern::new(&**tool)), ..fault.clone() };
                    let endless = can_be_endless(&fault).then_some(true);
                    let candidate = |is_endless| Candidate {
                        fault: fault.clone(),
                        calls,
                        is_endless,
                        is_left_out: false,
                    };
                    candidates.extend([false].into_iter().chain(endless).map(candidate));
                }
            }
            if candidates.len() == before && (!chosen.is_empty() || tools.is_empty()) {
                candidates.push(Candidate {
                    fault: fault.clone(),
                    calls: 1,
                    is_endless: false,
                    is_left_out: false,
                });
            }
        }
        let mut shuffler = SeededRng::new(seed).with_text("deck");
        for at in 1..candidates.len() {
            candidates.swap(at, shuffler.below(at as u64 + 1) as usize);
        }
        let fits = |&ms: &u64| timeout.exceeded_by(Duration::from_millis(ms * 8)).is_none();
        Self {
            rng: SeededRng::new(seed),
            candidates,
            waits_ms: WAITS_MS.into_iter().filter(fits).collect(),
        }
    }

    /// Draws no `infinite_loop` on these tools. All trials that would have had none stay as they are,
    /// so that two versions of a strategy still meet mostly the same faults.
    pub fn leave_out_faked_successes(&mut self, tools: &[Arc<str>]) {
        for Candidate { fault, is_left_out, .. } in &mut self.candidates {
            *is_left_out =
                fault.kind == Kind::InfiniteLoop && tools.iter().any(|tool| fault.aims_at(tool));
        }
    }

    /// The seed of a trial's faults, in 53 bits so that it survives any JSON reader.
    pub fn seed_of(&self, trial: u64) -> u64 {
        self.rng.with(trial).roll() >> 11
    }

    pub fn draw(&self, trial: u64) -> Vec<Fault> {
        let rng = &mut self.rng.with(trial).with_text("draw");
        if trial.is_multiple_of(2) {
            let candidate = &self.candidates[(trial / 2 % self.candidates.len() as u64) as usize];
            let candidate = self.or_substitute(candidate, rng);
            let (nth, burst) = (candidate.any_call(rng), 1 + rng.below(MOST_CALLS));
            return vec![self.fill_in(candidate, nth, burst, rng)];
        }
        let mut faults: Vec<Fault> = Vec::new();
        for _ in 0..if rng.chance(0.7) { 2 } else { MOST_CALLS } {
            let retried = faults.last().filter(|_| rng.chance(0.5));
            let fits = |candidate: &&Candidate| {
                !candidate.is_endless
                    && retried.is_none_or(|retried| retried.tool == candidate.fault.tool)
            };
            let pick = rng.below(self.candidates.iter().filter(fits).count() as u64);
            let Some(candidate) = self.candidates.iter().filter(fits).nth(pick as usize) else {
                break;
            };
            let candidate = self.or_substitute(candidate, rng);
            let retry = retried.and_then(|retried| retried.nth?.first.checked_add(1));
            let fault =
                self.fill_in(candidate, retry.unwrap_or_else(|| candidate.any_call(rng)), 1, rng);
            if !faults.contains(&fault) {
                faults.push(fault);
            }
        }
        faults
    }

    /// `candidate`, or if that is left out, another on the same tool.
    fn or_substitute<'a>(&'a self, candidate: &'a Candidate, rng: &mut SeededRng) -> &'a Candidate {
        if !candidate.is_left_out {
            return candidate;
        }
        let fits = |other: &&Candidate| {
            !other.is_left_out && !other.is_endless && other.fault.tool == candidate.fault.tool
        };
        let others: Vec<_> = self.candidates.iter().filter(fits).collect();
        rng.pick(&others).copied().unwrap_or(candidate)
    }

    /// Chooses the parameters that the candidate leaves open.
    fn fill_in(&self, candidate: &Candidate, nth: u64, burst: u64, rng: &mut SeededRng) -> Fault {
        let mut fault = candidate.fault.clone();
        let (kind, wait_ms) = (fault.kind, rng.pick(&self.waits_ms).copied().unwrap_or(0));
        if fault.p.is_none() {
            let last = (!candidate.is_endless || kind.is_burst()).then_some(nth);
            fault.nth.get_or_insert(Nth { first: nth, last });
        }
        if kind.is_burst() {
            fault.count.get_or_insert(if candidate.is_endless {
                Limit::Lifted
            } else {
                burst.into()
            });
        }
        if fault.mode.is_none() && fault.text.is_none() {
            let mode = rng.pick(kind.listing().modes).copied();
            // An outage is errors: results that are empty for good could be the truth.
            fault.mode = mode.filter(|&mode| !(candidate.is_endless && mode == FaultMode::Empty));
        }
        match kind {
            Kind::Latency | Kind::TokenTimeout => _ = fault.ms.get_or_insert(wait_ms),
            Kind::RateLimitStorm => _ = fault.retry_after_ms.get_or_insert(wait_ms.div_ceil(4)),
            _ => {}
        }
        fault
    }
}

impl Candidate {
    fn any_call(&self, rng: &mut SeededRng) -> u64 {
        // The first call has no earlier result.
        let first = 1 + u64::from(self.fault.kind == Kind::Stale);
        first + rng.below(self.calls + 1 - first)
    }
}

/// Whether it can become an outage, which is what shows a retry that has no bound.
fn can_be_endless(fault: &Fault) -> bool {
    match fault.kind {
        Kind::ToolFailure | Kind::AuthError => {
            fault.nth.is_none() && fault.p.is_none() && fault.mode != Some(FaultMode::Empty)
        }
        kind => kind.is_burst() && fault.count.is_none(),
    }
}
