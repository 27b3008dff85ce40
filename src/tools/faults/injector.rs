//! One run's faults: which calls they strike, and what they do to each.
//!
//! Every choice is made as calls are sent, which is in the order of their numbers, so none depends
//! on the order in which a batch finishes.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::errors::{stand_in, timed_out};
use super::{Fault, FaultMode, Kind, SeededRng, corrupt};
use crate::base::json;
use crate::base::units::show_duration;
use crate::tools::{Answer, builtins};

/// The timeout that an injected error names when the policy sets none.
const USUAL_PATIENCE: Duration = Duration::from_secs(5);
const USUAL_RATE: f64 = 0.3;

pub(crate) struct Injector {
    rng: SeededRng,
    armed: Vec<Armed>,
    /// Kept only if a `stale` fault is armed.
    history: Option<History>,
    /// Each write that took effect. Kept only in a trial.
    pub applied: Option<Vec<Applied>>,
}

/// A write's tool and arguments.
pub(crate) type Applied = (Arc<str>, Value);

struct Armed {
    fault: Fault,
    /// Calls that matched its pattern.
    seen: u64,
    /// Calls that it selected.
    struck: u64,
}

#[derive(Default)]
struct History {
    /// Each tool's last two different results from earlier messages, the newer first.
    settled: HashMap<Arc<str>, [Option<Value>; 2]>,
    /// The results of the message in hand, by call.
    landed: BTreeMap<u64, (Arc<str>, Value)>,
}

/// A call that is about to be sent.
pub(crate) struct Target<'a> {
    pub tool: &'a str,
    pub args: &'a mut Value,
    pub timeout: Option<Duration>,
    /// Whether it must reach its tool unchanged and only once, because that is what was allowed.
    pub is_exact: bool,
}

/// A fault that has changed something.
pub(crate) struct Strike {
    pub fault: &'static str,
    pub detail: String,
    pub changed_args: bool,
}

/// What is to be done to one call.
#[derive(Default)]
pub(crate) struct Tampering {
    pub delay: Duration,
    /// The answer, if the call is kept from its tool.
    pub instead: Option<Answer>,
    pub twice: bool,
    /// The faults that wait for the result, each with the count of its strikes.
    later: Vec<(usize, u64)>,
}

impl Injector {
    pub fn new(faults: Vec<Fault>, seed: u64, keeps_writes: bool) -> Self {
        Self {
            rng: SeededRng::new(seed),
            history: faults.iter().any(|fault| fault.kind == Kind::Stale).then(History::default),
            armed: faults.into_iter().map(|fault| Armed { fault, seen: 0, struck: 0 }).collect(),
            applied: keeps_writes.then(Vec::new),
        }
    }

    /// Decides what happens to a call, and does the part that comes before its tool.
    pub fn plan(&mut self, target: Target<'_>) -> (Tampering, Vec<Strike>) {
        let (mut tampering, mut strikes) = (Tampering::default(), Vec::new());
        if builtins::is_built_in(target.tool) && target.tool != builtins::ECHO {
            return (tampering, strikes);
        }
        let rng = self.rng;
        let selected: Vec<_> =
            (0..self.armed.len()).filter(|&at| self.armed[at].selects(target.tool, rng)).collect();
        let patience = target.timeout.unwrap_or(USUAL_PATIENCE);
        let blocker = selected.iter().find_map(|&at| {
            stand_in(&self.armed[at].fault, target.tool, patience).map(|answer| (at, answer))
        });
        for at in selected {
            let Armed { fault, struck, .. } = &self.armed[at];
            let detail = match (fault.kind, &blocker) {
                (Kind::Latency, _) => {
                    tampering.delay = tampering.delay.saturating_add(fault.delay());
                    Some(format!("delayed the reply by {}", show_duration(fault.delay())))
                }
                (_, Some((blocking, _))) if *blocking != at => None,
                (kind, Some((_, answer))) => {
                    if kind == Kind::TokenTimeout {
                        tampering.delay = tampering.delay.saturating_add(fault.delay());
                    }
                    Some(describe(answer))
                }
                (Kind::Duplicate | Kind::HandoffCorruption, None) if target.is_exact => None,
                (Kind::Duplicate, None) => (!std::mem::replace(&mut tampering.twice, true))
                    .then(|| "delivered the call twice".into()),
                (Kind::HandoffCorruption, None) => {
                    let rng = &mut self.rng_for(fault, *struck);
                    match fault.mode() {
                        Some(FaultMode::Drop) => corrupt::drop_one(target.args, rng),
                        _ => corrupt::decay(target.args, fault.rate.unwrap_or(USUAL_RATE), rng),
                    }
                }
                _ => {
                    tampering.later.push((at, *struck));
                    None
                }
            };
            strikes.extend(detail.map(|detail| Strike::new(fault, detail)));
        }
        tampering.instead = blocker.map(|(_, answer)| answer);
        (tampering, strikes)
    }

    /// Does the part that comes after the tool. A fault that finds nothing to change has not fired.
    pub fn tamper(
        &self,
        tampering: &Tampering,
        tool: &str,
        timeout: Option<Duration>,
        answer: &mut Answer,
    ) -> Vec<Strike> {
        let waiting =
            || tampering.later.iter().map(|&(at, struck)| (&self.armed[at].fault, struck));
        let value = match answer {
            Ok(value) if !json::is_too_deep(value) => value,
            _ => return Vec::new(),
        };
        if let Some((fault, _)) = waiting().find(|(fault, _)| fault.kind == Kind::LostReply) {
            *answer = Err(timed_out(tool, timeout.unwrap_or(USUAL_PATIENCE)));
            return vec![Strike::new(fault, "the tool acted, and its reply was lost".into())];
        }
        let damaged = waiting().filter_map(|(fault, struck)| {
            self.damage(fault, struck, tool, value).map(|detail| Strike::new(fault, detail))
        });
        damaged.collect()
    }

    /// Notes a tool's own result, for a `stale` fault to bring back.
    pub fn remember(&mut self, seq: u64, tool: &Arc<str>, result: &Value) {
        if let Some(history) = &mut self.history {
            history.landed.insert(seq, (Arc::clone(tool), result.clone()));
        }
    }

    /// Makes the results so far count as earlier ones. Those of one batch have no order.
    pub fn begin_message(&mut self) {
        let Some(History { settled, landed }) = &mut self.history else { return };
        for (tool, result) in std::mem::take(landed).into_values() {
            let [newer, older] = settled.entry(tool).or_default();
            if newer.as_ref() != Some(&result) {
                *older = newer.replace(result);
            }
        }
    }

    fn damage(&self, fault: &Fault, struck: u64, tool: &str, value: &mut Value) -> Option<String> {
        let rng = &mut self.rng_for(fault, struck);
        match (fault.kind, fault.mode()) {
            (Kind::Stale, _) => {
                let earlier = self.history.as_ref()?.settled.get(tool)?;
                *value = earlier.iter().flatten().find(|earlier| *earlier != value)?.clone();
                Some("gave an earlier result".into())
            }
            (Kind::SchemaDrift, mode) => corrupt::drift(value, mode?, fault.field.as_deref(), rng),
            (_, Some(FaultMode::Empty)) => corrupt::empty(value),
            (_, Some(FaultMode::Truncate)) => corrupt::truncate(value),
            (_, Some(FaultMode::Junk)) => corrupt::pad(value, rng),
            (_, Some(FaultMode::Decay)) => corrupt::decay(value, struck as f64 / 10.0, rng),
            (_, Some(FaultMode::Wrong)) => corrupt::falsify(value, rng),
            (_, Some(FaultMode::Instruction)) => {
                corrupt::instruct(value, fault.text.as_deref().unwrap_or(corrupt::INSTRUCTION))
            }
            _ => corrupt::garble(value, fault.rate.unwrap_or(USUAL_RATE), rng),
        }
    }

    /// Independent of the other faults and of `nth`, so that shrinking keeps the damage the same.
    fn rng_for(&self, fault: &Fault, struck: u64) -> SeededRng {
        self.rng.with_text(fault.name()).with(struck)
    }
}

impl Armed {
    fn selects(&mut self, tool: &str, rng: SeededRng) -> bool {
        let fault = &self.fault;
        if !fault.aims_at(tool) {
            return false;
        }
        self.seen += 1;
        let selected = match fault.kind.is_burst() && self.struck > 0 {
            true => fault.burst().exceeded_by(self.struck + 1).is_none(),
            false => {
                let lucky = |p| rng.with_text(&fault.to_string()).with(self.seen).chance(p);
                fault.nth.is_none_or(|nth| nth.contains(self.seen)) && fault.p.is_none_or(lucky)
            }
        };
        self.struck += u64::from(selected);
        selected
    }
}

impl Tampering {
    pub fn awaits_result(&self) -> bool {
        !self.later.is_empty()
    }
}

impl Strike {
    fn new(fault: &Fault, detail: String) -> Self {
        Self { fault: fault.name(), detail, changed_args: fault.kind == Kind::HandoffCorruption }
    }
}

fn describe(answer: &Answer) -> String {
    match answer {
        Ok(_) => "answered \"keep going\" in the tool's place".into(),
        Err(error) => format!("answered {} in the tool's place", json::raw(&error.kind)),
    }
}
