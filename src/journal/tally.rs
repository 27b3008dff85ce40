//! What a journal's lines add up to. A live run, a replay and a reader all count through this.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Number, Value};

use super::{CallIntent, CallStatus, ChangedFiles, Entry};
use crate::Limits;
use crate::base::text::clip;

/// The built-in tools whose calls the report is made from.
pub(crate) const METRIC: &str = "report.metric";
pub(crate) const EVENT: &str = "report.event";

/// One call in a report. Its arguments and its result are in the journal.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct CallSummary {
    /// Its number, from 1. A batch is numbered in array order.
    pub seq: u64,
    /// The tool's name.
    pub tool: Arc<str>,
    /// What became of it.
    pub status: CallStatus,
    /// When it was made, in the run's time.
    pub start_ms: f64,
    /// How long it took, or how long it had been out when the run ended.
    pub duration_ms: f64,
    /// The start of its error's message.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// Whether it was sent as a write.
    #[serde(skip)]
    pub(crate) is_write: bool,
}

impl CallSummary {
    const ERROR_CHARACTERS: usize = 400;
}

/// Something that a strategy reported with `report.event`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Event {
    /// What happened.
    pub name: String,
    /// The details.
    #[serde(default)]
    pub data: Value,
}

/// A fault that was injected into a call.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Injection {
    /// The call's number.
    pub seq: u64,
    /// The call's tool.
    pub tool: Arc<str>,
    /// The fault's name.
    pub fault: String,
    /// What it did, in words. It may hold a tool's text.
    pub detail: String,
}

/// Hears each step of a run, whether recalled or live, and so spares reading its journal back.
pub(crate) type Listener = Arc<dyn Fn(&Entry) + Send + Sync>;

#[derive(Default)]
pub(crate) struct Tally {
    pub listener: Option<Listener>,
    calls: BTreeMap<u64, Tracked>,
    forgotten: u64,
    pub metrics: BTreeMap<String, Number>,
    pub events: Vec<Event>,
    pub faults: Vec<Injection>,
    pub changed_files: ChangedFiles,
    /// What the tools' replies were warned of, each once.
    pub warnings: Vec<crate::Diagnostic>,
    /// The size of all metrics and events.
    pub reported_bytes: u64,
    /// The run's time at the latest line.
    pub at_us: u64,
    /// The limits of the latest resume.
    pub limits: Option<Limits>,
}

struct Tracked {
    tool: Arc<str>,
    status: CallStatus,
    start_us: u64,
    end_us: Option<u64>,
    error: Option<String>,
    sent: bool,
    is_write: bool,
}

impl Tally {
    pub fn note(&mut self, entry: &Entry) {
        if let Some(listener) = &self.listener {
            listener(entry);
        }
        self.at_us = self.at_us.max(entry.at_us());
        match entry {
            Entry::CallStart(start) => _ = self.track(start.seq, &start.tool, CallStatus::Pending),
            Entry::Call(intent) => {
                let at_us = self.at_us;
                let call = self.track(intent.seq, &intent.tool, CallStatus::Unknown);
                call.start_us = at_us;
                call.is_write = intent.effect == crate::Effect::Write;
                if !std::mem::replace(&mut call.sent, true) {
                    self.report(intent);
                }
            }
            Entry::Result(result) => {
                self.close(result.seq, &result.tool, result.status, &result.reply);
                self.warn(&result.warnings);
            }
            Entry::Refusal(no) => {
                self.close(no.seq, &no.tool, no.status, &no.reply);
                self.warn(&no.warnings);
            }
            Entry::Ask(ask) => {
                if let Some(seq) = ask.seq {
                    self.track(seq, &ask.tool, CallStatus::Pending);
                }
            }
            Entry::Fault(line) => self.faults.push(Injection {
                seq: line.seq,
                tool: Arc::clone(&line.tool),
                fault: line.fault.clone(),
                detail: line.detail.clone(),
            }),
            Entry::FileIntent(change) => self.changed_files.note(change),
            Entry::Resume(resumed) => self.limits = Some(resumed.limits),
            _ => {}
        }
    }

    /// Drops a call from the list, for a reader that must not grow with the journal.
    pub fn forget(&mut self, seq: u64) {
        self.forgotten += u64::from(self.calls.remove(&seq).is_some());
    }

    pub fn call_count(&self) -> u64 {
        self.calls.len() as u64 + self.forgotten
    }

    pub fn call(&self, seq: u64) -> Option<CallSummary> {
        self.calls.get(&seq).map(|call| self.summarise(seq, call))
    }

    pub fn calls(&self) -> Vec<CallSummary> {
        self.calls.iter().map(|(&seq, call)| self.summarise(seq, call)).collect()
    }

    fn summarise(&self, seq: u64, call: &Tracked) -> CallSummary {
        let duration_us = call.end_us.unwrap_or(self.at_us).saturating_sub(call.start_us);
        CallSummary {
            seq,
            tool: Arc::clone(&call.tool),
            status: call.status,
            start_ms: call.start_us as f64 / 1e3,
            duration_ms: duration_us as f64 / 1e3,
            error: call.error.clone(),
            is_write: call.is_write,
        }
    }

    fn track(&mut self, seq: u64, tool: &Arc<str>, status: CallStatus) -> &mut Tracked {
        let (tool, start_us) = (Arc::clone(tool), self.at_us);
        let new = Tracked {
            tool,
            status,
            start_us,
            end_us: None,
            error: None,
            sent: false,
            is_write: false,
        };
        let call = self.calls.entry(seq).or_insert(new);
        call.status = status;
        call
    }

    fn close(&mut self, seq: u64, tool: &Arc<str>, status: CallStatus, reply: &RawValue) {
        let at_us = self.at_us;
        let call = self.track(seq, tool, status);
        call.end_us = Some(at_us);
        call.error = (status != CallStatus::Ok).then(|| error_message(reply)).flatten();
    }

    fn warn(&mut self, warnings: &[crate::Diagnostic]) {
        const MAX_WARNINGS: usize = 100;
        for warning in warnings {
            if self.warnings.len() < MAX_WARNINGS && !self.warnings.contains(warning) {
                self.warnings.push(warning.clone());
            }
        }
    }

    /// The gate has checked these arguments, and the two tools cannot fail, so the intent is enough.
    fn report(&mut self, intent: &CallIntent) {
        #[derive(Deserialize)]
        struct Metric {
            name: String,
            value: Number,
        }
        let args = intent.args.get();
        match &*intent.tool {
            METRIC => {
                self.metrics.extend(serde_json::from_str(args).map(|m: Metric| (m.name, m.value)))
            }
            EVENT => self.events.extend(serde_json::from_str::<Event>(args)),
            _ => return,
        }
        self.reported_bytes += args.len() as u64;
    }
}

pub(super) fn error_message(reply: &RawValue) -> Option<String> {
    #[derive(Deserialize)]
    struct Reply {
        error: Message,
    }
    #[derive(Deserialize)]
    struct Message {
        message: String,
    }
    let reply: Reply = serde_json::from_str(reply.get()).ok()?;
    Some(clip(&reply.error.message, CallSummary::ERROR_CHARACTERS).into_owned())
}
