//! Tools that answer from the record of a run.

mod calls;
mod playback;
mod schemas;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::future::ready;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::calls::RecordedCall;
pub(crate) use self::playback::Playback;
use super::builtins::is_built_in;
use super::faults::Applied;
use super::reply::Reply;
use super::{Call, Tool, ToolError, Tools};
use crate::base::remedy::Term;
use crate::base::text::clip;
use crate::journal::{Entry, InjectedFault};
use crate::{CallStatus, Effect, Error, Journal, Policy, Result};

/// What tools answered in a run. A saved schedule holds one, so its serialised form is for good.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Recording {
    /// Each tool that was sent a call.
    pub effects: BTreeMap<Arc<str>, Effect>,
    /// The argument that is a tool's idempotency key, where the policy named one.
    idempotency_keys: BTreeMap<Arc<str>, String>,
    /// What the arguments of the tools that write must fit, in trials.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    schemas: BTreeMap<Arc<str>, Value>,
    calls: Vec<Exchange>,
    #[serde(skip)]
    index: OnceLock<Index>,
}

#[derive(Debug, Serialize, Deserialize)]
struct Exchange {
    tool: Arc<str>,
    args: Value,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    raw: bool,
    reply: Reply,
    latency_us: u64,
}

#[derive(Debug, Default)]
struct Index {
    /// For each different request, its exchanges in order.
    requests: Vec<Vec<Repeat>>,
    exact: HashMap<Request, usize>,
    /// Requests by what is left of them without their idempotency key.
    keyless: HashMap<Request, Vec<usize>>,
}

type Request = (Arc<str>, bool, Value);

#[derive(Debug)]
struct Repeat {
    exchange: usize,
    /// The last other write before it: a request, and how often that had been answered.
    follows: Option<(usize, usize)>,
}

/// A recording, and how it is searched.
#[derive(Clone, Debug)]
pub(crate) struct Recorded {
    pub recording: Arc<Recording>,
    /// A trial makes calls that the record never made, such as retries. A retry must not get an
    /// answer from after a write that the trial has not made, and may carry a new idempotency key.
    pub for_trials: bool,
}

impl Tools {
    /// Tools that answer from a run's record, by tool and arguments, and start no server.
    ///
    /// A repeated call gets the recorded answers in order and then the last one; each run starts
    /// from the first. A call that is not on record fails, and the error shows the nearest one that
    /// is. An injected reply is never given, as it was not the tool's own.
    pub fn from_record(journal: &Journal) -> Result<Self> {
        let recording = Arc::new(Recording::read(journal, None)?);
        Ok(Recorded { recording, for_trials: false }.into_tools())
    }
}

impl Recorded {
    pub fn into_tools(self) -> Tools {
        let answer = |call: Call| {
            let gone = || Err(ToolError::failed("the record of this tool has been replaced"));
            let Call { seq, tool, raw, args, playback, .. } = call;
            ready(playback.map_or_else(gone, |playback| playback.answer(seq, (tool, raw, args))))
        };
        let tools = self.recording.effects.iter().filter(|(name, _)| !is_built_in(name));
        let tools = tools.map(|(name, effect)| {
            let tool = Tool::with_call(name, answer).effect(*effect);
            match self.recording.schemas.get(name) {
                Some(schema) => tool.schema(schema.clone()),
                None => tool,
            }
        });
        tools.fold(Tools::new(), Tools::with).fallback(answer).answered_from(self)
    }
}

impl Recording {
    /// With the `policy` of some trials, it also keeps denials and schemas, which those trials will
    /// meet again.
    pub fn read(journal: &Journal, policy: Option<&Policy>) -> Result<Self> {
        if journal.start.dry_run {
            let message = format!("run {} was a dry run, so no tool answered", journal.run_id());
            return Err(
                Error::invalid(message).with_help(format!("record a run without {}", Term::DryRun))
            );
        }
        let (mut recording, mut faults) = (Self::default(), faults_by_call(journal)?);
        if policy.is_some() {
            recording.schemas = schemas::read(journal)?;
        }
        for call in journal.calls_to_keep()? {
            let call = call?;
            if is_built_in(&call.tool) {
                continue;
            }
            if let Some(effect) = call.effect {
                recording.effects.insert(Arc::clone(&call.tool), effect);
            } else if call.status == CallStatus::Denied && policy.is_none() {
                continue;
            }
            if let Some(key) = policy.and_then(|policy| policy.idempotency_key(&call.tool)) {
                recording.idempotency_keys.insert(Arc::clone(&call.tool), key.into());
            }
            let seen = call.reply.map(|reply| reply.map_or_else(Reply::Error, Reply::Ok));
            let (reply, latency_us) = match faults.remove(&call.seq) {
                // Its tool took longer than this, so a run that waits no longer cancels it again.
                None if matches!(&seen, Some(Reply::Error(error)) if error.is_cancellation()) => {
                    (seen, (call.duration_ms * 2e3 + 1e6) as u64)
                }
                None => (seen, (call.duration_ms * 1e3).round() as u64),
                Some(faults) => (own_reply(&faults, seen), 0),
            };
            let (tool, args, raw) = (call.tool, call.args, call.raw);
            recording.calls.extend(reply.map(|reply| Exchange {
                tool,
                args,
                raw,
                reply,
                latency_us,
            }));
        }
        Ok(recording)
    }

    /// How often each of these writes took effect. Those that share an idempotency key count once.
    pub fn applications(&self, applied: &[Applied]) -> HashMap<Applied, usize> {
        let (mut times, mut keys) = (HashMap::new(), HashSet::new());
        for (tool, args) in applied {
            let mut args = args.clone();
            if self.take_key(tool, &mut args).is_none_or(|key| keys.insert((tool, key))) {
                *times.entry((Arc::clone(tool), args)).or_default() += 1;
            }
        }
        times
    }

    /// Whether a trial that makes this call gets an answer.
    pub fn can_answer(&self, call: &RecordedCall) -> bool {
        let mut args = call.args.clone();
        self.take_key(&call.tool, &mut args);
        self.index().keyless.contains_key(&(Arc::clone(&call.tool), call.raw, args))
    }

    /// The tools that got one idempotency key twice among these writes, each with that key's name.
    pub fn repeated_keys(&self, applied: &[Applied]) -> BTreeMap<Arc<str>, String> {
        let (mut repeated, mut seen) = (BTreeMap::new(), HashSet::new());
        for (tool, args) in applied {
            if let Some(name) = self.key_name(tool, args)
                && is_usable_key(&args[name])
                && !seen.insert((tool, &args[name]))
            {
                repeated.insert(Arc::clone(tool), name.clone());
            }
        }
        repeated
    }

    /// Takes the idempotency key out of `args`.
    pub fn take_key(&self, tool: &str, args: &mut Value) -> Option<Value> {
        let name = self.key_name(tool, args)?.clone();
        args.as_object_mut()?.shift_remove(&name).filter(is_usable_key)
    }

    /// The argument that the policy names as the idempotency key, or else one that is called so.
    fn key_name<'a>(&self, tool: &str, args: &'a Value) -> Option<&'a String> {
        let is_key = |name: &&String| match self.idempotency_keys.get(tool) {
            Some(key) => *name == key,
            None => name.replace(['_', '-'], "").eq_ignore_ascii_case("idempotencykey"),
        };
        args.as_object()?.keys().filter(is_key).min()
    }

    fn index(&self) -> &Index {
        self.index.get_or_init(|| {
            let (mut index, mut last_write, mut other_write) = (Index::default(), None, None);
            for (exchange, call) in self.calls.iter().enumerate() {
                let mut request = (Arc::clone(&call.tool), call.raw, call.args.clone());
                let number = *index.exact.entry(request.clone()).or_insert(index.requests.len());
                if number == index.requests.len() {
                    index.requests.push(Vec::new());
                    self.take_key(&call.tool, &mut request.2);
                    index.keyless.entry(request).or_default().push(number);
                }
                let is_repeat = last_write.is_some_and(|(write, _)| write == number);
                let follows = if is_repeat { other_write } else { last_write };
                index.requests[number].push(Repeat { exchange, follows });
                let writes = self.effects.get(&call.tool) == Some(&Effect::Write);
                if writes && matches!(call.reply, Reply::Ok(_)) {
                    (other_write, last_write) =
                        (follows, Some((number, index.requests[number].len())));
                }
            }
            index
        })
    }

    /// The error for a call that is not on record.
    fn miss(&self, tool: &str, args: &Value) -> String {
        const COMPARED: usize = 200;
        let show = |tool: &str, args: &Value| format!("`{tool}` {}", clip(&args.to_string(), 200));
        let wanted = show(tool, args);
        let same_tool = self.effects.contains_key(tool);
        let candidates = self.calls.iter().filter(|call| !same_tool || *call.tool == *tool);
        let shown = candidates.take(COMPARED).map(|call| show(&call.tool, &call.args));
        let likeness = |other: &String| (strsim::sorensen_dice(&wanted, other) * 1e6) as u64;
        match shown.min_by_key(|other| std::cmp::Reverse(likeness(other))) {
            Some(nearest) => format!("the record has no call {wanted}; the nearest is {nearest}"),
            None => format!("the record has no call {wanted}, and no answer from that tool"),
        }
    }
}

fn is_usable_key(key: &Value) -> bool {
    !key.is_null() && key != ""
}

fn faults_by_call(journal: &Journal) -> Result<HashMap<u64, Vec<InjectedFault>>> {
    let mut faults: HashMap<_, Vec<_>> = HashMap::new();
    if !journal.start.faults.is_empty() {
        let mut reader = journal.reader()?;
        while let Some(entry) = reader.next_entry()? {
            if let Entry::Fault(fault) = entry {
                faults.entry(fault.seq).or_default().push(fault);
            }
        }
    }
    Ok(faults)
}

/// What the tool itself answered to the guest's own request, if the record has that.
fn own_reply(faults: &[InjectedFault], seen: Option<Reply>) -> Option<Reply> {
    if faults.iter().any(|fault| fault.args.is_some()) {
        return None;
    }
    if let Some(original) = faults.iter().find_map(|fault| fault.original.as_ref()) {
        return serde_json::from_str(original.get()).ok();
    }
    let only_late = faults.iter().all(|fault| matches!(&*fault.fault, "latency" | "duplicate"));
    seen.filter(|reply| only_late && matches!(reply, Reply::Ok(_)))
}
