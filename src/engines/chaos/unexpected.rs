//! Finding a write whose arguments the baseline never sent, and telling why it was made.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use serde_json::Value;

use super::difference::{brief, distance, first_difference};
use crate::base::text::clip;
use crate::hooks::{Applied, FaultMode, Kind, Nth, Pattern, Recording, is_built_in};
use crate::{Effect, Fault, RecordedCall, Report, Result};

/// How many corrupted replies are turned into errors, to see whether a write is a fallback.
const MOST_REPLACED: usize = 64;

/// The calls of the run that had no fault. Arguments are compared without their idempotency key.
pub(super) struct BaselineCalls {
    recording: Arc<Recording>,
    times: HashMap<Applied, usize>,
    /// The arguments of each tool's writes, if those are the same from run to run.
    writes: BTreeMap<Arc<str>, Vec<Value>>,
}

/// A trial's first write with arguments that the baseline never sent.
pub(super) struct UnexpectedWrite {
    tool: Arc<str>,
    args: Value,
    /// The baseline's arguments that are most like these, if it called the tool at all.
    nearest: Option<Value>,
    pub trigger: Trigger,
    /// Faults that give an error in place of each corrupted reply that came before it.
    pub as_errors: Vec<Fault>,
}

/// What led to an [`UnexpectedWrite`].
pub(super) enum Trigger {
    /// It repeats a write that failed, or whose reply was disturbed.
    Retry,
    /// The strategy makes it when a call fails.
    Fallback,
    /// The strategy believed the reply to this call.
    CorruptedReply { seq: u64, tool: Arc<str> },
}

/// What a trial has done so far.
#[derive(Default)]
struct Earlier {
    times: HashMap<Applied, usize>,
    sent_to: HashMap<Arc<str>, u64>,
    /// The requests whose reply was corrupted, and that were not asked again.
    believed: HashMap<Applied, u64>,
    /// The writes that the strategy had reason to send again.
    doubtful: Vec<Applied>,
    as_errors: Vec<Fault>,
}

impl BaselineCalls {
    pub fn new(recording: Arc<Recording>, clean: &Report) -> Result<Self> {
        let (mut times, mut unstable) = (HashMap::new(), HashSet::new());
        let mut writes = BTreeMap::<_, Vec<_>>::new();
        for call in sent_calls(clean)? {
            let call = call?;
            let (tool, args) = keyless(&recording, &call);
            // With real tools, arguments that hold a time or a new id differ even with no fault.
            if !recording.can_answer(&call) {
                unstable.insert(Arc::clone(&tool));
            }
            if call.effect == Some(Effect::Write) {
                writes.entry(Arc::clone(&tool)).or_default().push(args.clone());
            }
            *times.entry((tool, args)).or_default() += 1;
        }
        writes.retain(|tool, _| !unstable.contains(tool));
        Ok(Self { recording, times, writes })
    }

    /// Takes note of tools that write, so that a call to one that the baseline never used is found.
    pub fn add_unused(&mut self, tools: Vec<Arc<str>>) {
        let used: HashSet<_> = self.times.keys().map(|(tool, _)| tool).collect();
        let unused = tools.into_iter().filter(|tool| !used.contains(tool));
        self.writes.extend(unused.map(|tool| (tool, Vec::new())));
    }

    pub fn has(&self, request: &Applied) -> bool {
        self.times.contains_key(request)
    }

    /// Unless the trial `is_live`, nothing counts after a call that the record could not answer,
    /// since the strategy then acts on an error of our making.
    pub fn find_unexpected(
        &self,
        trial: &Report,
        is_live: bool,
    ) -> Result<Option<UnexpectedWrite>> {
        let harmless = [Kind::Latency, Kind::Duplicate].map(|kind| Fault::new(kind).name());
        let disturbing = trial.faults.iter().filter(|it| !harmless.contains(&&*it.fault));
        let disturbed: HashSet<u64> = disturbing.map(|it| it.seq).collect();
        let mut earlier = Earlier::default();
        for call in sent_calls(trial)? {
            let call = call?;
            let request = keyless(&self.recording, &call);
            if self.writes.contains_key(&call.tool) && !self.has(&request) {
                return Ok(Some(self.explain(request, earlier)));
            }
            if !is_live && !is_built_in(&call.tool) && !self.recording.can_answer(&call) {
                break;
            }
            let usual_times = self.times.get(&request).copied().unwrap_or(1);
            earlier.note(&call, request, disturbed.contains(&call.seq), usual_times);
        }
        Ok(None)
    }

    fn explain(&self, (tool, args): Applied, earlier: Earlier) -> UnexpectedWrite {
        let apart = |other: &&Value| distance(&args, other);
        let is_owed =
            |other: &&Value| !earlier.times.contains_key(&(Arc::clone(&tool), (*other).clone()));
        let all = &self.writes[&tool];
        let owed = all.iter().filter(is_owed).min_by_key(apart);
        let doubtful = earlier.doubtful.iter().filter(|(other, _)| *other == tool);
        let retried = doubtful.map(|(_, args)| args).min_by_key(apart);
        // A retry is at least as like the write that it repeats as like any that is still to come.
        let is_retry =
            retried.is_some_and(|retried| owed.is_none_or(|owed| apart(&retried) <= apart(&owed)));
        let trigger = match earlier.believed.iter().max_by_key(|&(_, &seq)| seq) {
            _ if is_retry => Trigger::Retry,
            Some(((tool, _), &seq)) => Trigger::CorruptedReply { seq, tool: Arc::clone(tool) },
            None => Trigger::Fallback,
        };
        let nearest = owed.into_iter().chain(all).min_by_key(apart).cloned();
        UnexpectedWrite { tool, args, nearest, trigger, as_errors: earlier.as_errors }
    }
}

impl Earlier {
    fn note(&mut self, call: &RecordedCall, request: Applied, is_disturbed: bool, usual: usize) {
        let nth = self.sent_to.entry(Arc::clone(&call.tool)).or_default();
        *nth += 1;
        let times = self.times.entry(request.clone()).or_default();
        *times += 1;
        if *times > usual {
            self.believed.remove(&request);
        }
        let succeeded = matches!(call.reply, Some(Ok(_)));
        if call.effect == Some(Effect::Write) && (is_disturbed || !succeeded) {
            self.doubtful.push(request.clone());
        }
        if is_disturbed && succeeded {
            self.believed.insert(request, call.seq);
            if self.as_errors.len() < MOST_REPLACED {
                self.as_errors.push(Fault {
                    tool: Some(Pattern::new(&*call.tool)),
                    nth: Some(Nth::only(*nth)),
                    mode: Some(FaultMode::Error),
                    ..Fault::new(Kind::ToolFailure)
                });
            }
        }
    }
}

impl UnexpectedWrite {
    /// Whether it is more like `other` than like any write of the baseline.
    pub fn resembles(&self, other: &Self) -> bool {
        let is_nearer = |usual| distance(&self.args, &other.args) < distance(&self.args, usual);
        self.tool == other.tool && self.nearest.as_ref().is_none_or(is_nearer)
    }

    pub fn describe(&self) -> String {
        let Self { tool, args, nearest, .. } = self;
        let what = match nearest {
            Some(nearest) => contrast(args, nearest),
            None => format!("{}, and the baseline never called it", brief(args)),
        };
        match &self.trigger {
            Trigger::CorruptedReply { seq, tool: source } => {
                format!("after a corrupted reply from `{source}` (call {seq}), `{tool}` got {what}")
            }
            Trigger::Retry | Trigger::Fallback => format!("`{tool}` got {what}"),
        }
    }
}

fn contrast(args: &Value, nearest: &Value) -> String {
    let (place, got, wanted) = first_difference(args, nearest);
    if distance(args, nearest) == 1 && !place.is_empty() {
        format!("args{} {}, not {}", clip(&place, 120), brief(got), brief(wanted))
    } else {
        format!("{}, and the baseline's nearest is {}", brief(args), brief(nearest))
    }
}

/// The calls that passed the gate.
fn sent_calls(run: &Report) -> Result<impl Iterator<Item = Result<RecordedCall>> + use<>> {
    let was_refused = |call: &RecordedCall| call.effect.is_none();
    Ok(run.record().calls()?.filter(move |call| !call.as_ref().is_ok_and(was_refused)))
}

fn keyless(recording: &Recording, call: &RecordedCall) -> Applied {
    let mut args = call.args.clone();
    recording.take_key(&call.tool, &mut args);
    (Arc::clone(&call.tool), args)
}
