//! Finding waste in a run, in memory that does not grow with it.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use serde::Serialize;
use serde_json::Value;

use super::{Step, StepKind};
use crate::ToolErrorKind::{Denied, InvalidArgs, UnknownTool};
use crate::base::text::clip;
use crate::base::units::show_size;
use crate::journal::{EVENT, METRIC};
use crate::{CallStatus, Effect};

/// A result of at least this size is oversized.
const OVERSIZED_BYTES: usize = 128 << 10;

/// How many distinct calls are remembered. Past this, the rarest and oldest are forgotten.
const REMEMBERED: usize = 16_384;

/// How many findings of each kind are told.
const TOLD: usize = 5;

/// Something that a run spent for nothing. `show --json` prints these.
#[derive(Debug, Serialize)]
pub(crate) struct Waste {
    pub kind: WasteKind,
    pub tool: String,
    /// The first call concerned.
    pub seq: u64,
    pub count: u64,
    pub message: String,
    pub help: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum WasteKind {
    RepeatedCall,
    RepeatedWrite,
    NoBackoff,
    FutileRetry,
    OversizedResult,
}

#[derive(Default)]
pub(super) struct WasteFinder {
    counts: HashMap<(WasteKind, u64), Count>,
    /// Calls that failed, by the hash of their tool and arguments.
    failures: HashMap<u64, Failure>,
    slept_ms: f64,
}

struct Count {
    tool: String,
    first: u64,
    times: u64,
    bytes: u64,
}

struct Failure {
    at_ms: f64,
    /// The run's sleep until then, and the wait that the error asked for.
    slept_ms: f64,
    asked_ms: f64,
    /// Whether the call was refused, so that no wait would help.
    lasting: bool,
}

impl WasteFinder {
    pub fn note(&mut self, step: &Step) {
        if step.kind == StepKind::Sleep {
            self.slept_ms += step.duration_ms;
        }
        let (StepKind::Call, Some(reply)) = (step.kind, step.reply.as_deref()) else { return };
        let (tool, reply) = (step.name(), reply.get());
        if matches!(tool, METRIC | EVENT) {
            return;
        }
        let request = hash((tool, step.args.as_deref().map(|args| hash_json(args.get()))));
        // One that started before the failure came is of the same batch, and no retry.
        if let Some(failure) = self.failures.remove(&request).filter(|f| step.start_ms >= f.at_ms) {
            let mut slept_ms = self.slept_ms - failure.slept_ms;
            // Other tasks' answers cut a task's sleep into pieces, and only the last is a step.
            if step.started && slept_ms > 0.0 {
                slept_ms = step.start_ms - failure.at_ms;
            }
            if failure.lasting {
                self.count(WasteKind::FutileRetry, hash(tool), step, 0);
            } else if slept_ms <= 0.0 || slept_ms + 1.0 < failure.asked_ms {
                self.count(WasteKind::NoBackoff, hash(tool), step, 0);
            }
        }
        match (step.status, step.effect) {
            (Some(CallStatus::Ok), Some(Effect::Write)) => {
                self.count(WasteKind::RepeatedWrite, request, step, 0);
            }
            // Polling until the answer changes is no waste, so the answer is part of the key.
            (Some(CallStatus::Ok), _) => {
                self.count(WasteKind::RepeatedCall, hash((request, hash_json(reply))), step, 0);
            }
            _ => self.remember_failure(request, step),
        }
        if reply.len() >= OVERSIZED_BYTES {
            self.count(WasteKind::OversizedResult, hash(tool), step, reply.len() as u64);
        }
    }

    /// The worst few of each kind.
    pub fn finish(self) -> Vec<Waste> {
        let mut found: Vec<_> =
            self.counts.into_iter().filter_map(|((kind, _), count)| count.tell(kind)).collect();
        found.sort_by_key(|waste| (waste.kind as u8, Reverse(waste.count), waste.seq));
        let mut told = HashMap::new();
        found.retain(|waste| *told.entry(waste.kind).and_modify(|n| *n += 1).or_insert(1) <= TOLD);
        found
    }

    fn remember_failure(&mut self, request: u64, step: &Step) {
        if self.failures.len() >= REMEMBERED {
            self.failures.clear();
        }
        let error = step.error();
        let lasting =
            error.as_ref().is_some_and(|e| matches!(e.kind, Denied | UnknownTool | InvalidArgs));
        let asked_ms = error.and_then(|error| error.retry_after_ms).unwrap_or(0) as f64;
        // Less half a microsecond, for what the sum rounds.
        let at_ms = step.start_ms + step.duration_ms - 0.0005;
        self.failures
            .insert(request, Failure { at_ms, slept_ms: self.slept_ms, asked_ms, lasting });
    }

    fn count(&mut self, kind: WasteKind, key: u64, step: &Step, bytes: u64) {
        if self.counts.len() >= REMEMBERED {
            self.forget_half();
        }
        let count = self.counts.entry((kind, key)).or_insert_with(|| {
            let tool = clip(step.name(), 80).into_owned();
            Count { tool, first: step.seq.unwrap_or_default(), times: 0, bytes: 0 }
        });
        count.times += 1;
        count.bytes += bytes;
    }

    fn forget_half(&mut self) {
        let mut counts: Vec<_> = self.counts.drain().collect();
        counts.select_nth_unstable_by_key(REMEMBERED / 2, |((kind, _), count)| {
            Reverse((count.is_waste(*kind), count.times, count.first))
        });
        self.counts.extend(counts.into_iter().take(REMEMBERED / 2));
    }
}

impl Count {
    fn is_waste(&self, kind: WasteKind) -> bool {
        self.times > 1 || !matches!(kind, WasteKind::RepeatedCall | WasteKind::RepeatedWrite)
    }

    fn tell(self, kind: WasteKind) -> Option<Waste> {
        if !self.is_waste(kind) {
            return None;
        }
        let Self { tool, first, times, bytes } = self;
        let often = if times == 1 { "once".into() } else { format!("{times} times") };
        let (what, help) = match kind {
            WasteKind::RepeatedCall => (
                format!("was called {often} with the same arguments and result"),
                "call it once and keep the result",
            ),
            WasteKind::RepeatedWrite => (
                format!("wrote {often} with the same arguments"),
                "check that the effect is meant to repeat",
            ),
            WasteKind::NoBackoff => (
                format!("was retried {often} with no back-off"),
                "sleep between tries: longer each time, and at least retry_after_ms",
            ),
            WasteKind::FutileRetry => (
                format!("was retried {often} after a refusal, which no back-off cures"),
                "look at the error's kind, and fix the call or the policy",
            ),
            WasteKind::OversizedResult => (
                format!("gave an oversized result {often}, {} in all", show_size(bytes)),
                "ask for fewer fields, or for one page",
            ),
        };
        let message = format!("{tool} {what}, first at call {first}");
        Some(Waste { kind, tool, seq: first, count: times, message, help })
    }
}

/// The same whatever the order of the keys, unless the text is too large to be worth parsing.
fn hash_json(text: &str) -> u64 {
    let value = (text.len() <= 1 << 20).then(|| serde_json::from_str::<Value>(text).ok()).flatten();
    value.map_or_else(|| hash(text), hash)
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
