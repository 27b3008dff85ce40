//! Following a run's journal for its evidence, its writes and its tokens.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::evidence::{AttemptEvidence, Evidence, EvidenceKind, MAX_FILES, STRATEGY, weight};
use super::reply_fields::{self, NamedField, WantedFields};
use super::spec::Criterion;
use crate::base::json::check_fits_memory;
use crate::engines::model_calls::{MODEL_TOOL, estimate_tokens, tokens_of_failure};
use crate::hooks::{Action, EVENT, Entry, FileIntent, METRIC, is_built_in};
use crate::{CallStatus, Effect, Journal, Result, ToolError};

/// The metric by which a tool says how many tokens a call took.
const TOKENS: &str = "tokens";
const MAX_EVIDENCE_BYTES: usize = 16 << 20;
const MAX_NAMED_FIELDS: usize = 32;

/// Follows one run's journal, line by line.
#[derive(Default)]
pub(super) struct Collector {
    pub attempt: u64,
    pub calls: u64,
    pub tokens: u64,
    wanted: WantedFields,
    shown: AttemptEvidence,
    bytes: usize,
    /// The reports that have been sent and not yet answered.
    reports: BTreeMap<u64, Box<RawValue>>,
    /// Each tool's latest successful call, and their number.
    successes: BTreeMap<Arc<str>, (SentCall, u64)>,
    /// The calls that have no result yet.
    open: BTreeMap<u64, SentCall>,
    ended_writes: u64,
}

#[derive(Clone, Copy, Default)]
struct SentCall {
    seq: u64,
    is_write: bool,
    writes_before: u64,
    /// What a call to a model counts as if it gets no answer.
    estimated_tokens: u64,
}

impl Collector {
    pub fn new(attempt: u64, criteria: &[Criterion]) -> Self {
        Self { attempt, wanted: WantedFields::of(criteria), ..Self::default() }
    }

    /// Follows a run that is over.
    pub fn read(&mut self, journal: &Journal) -> Result<()> {
        let mut reader = journal.reader()?;
        while let Some(entry) = reader.next_entry()? {
            self.note(&entry);
        }
        Ok(())
    }

    pub fn note(&mut self, entry: &Entry) {
        match entry {
            Entry::Call(call) => {
                self.calls = self.calls.max(call.seq);
                if matches!(&*call.tool, METRIC | EVENT) {
                    self.reports.insert(call.seq, call.args.clone());
                }
                self.sent(call.seq, &call.tool, call.effect, &call.args);
            }
            Entry::CallStart(start) => self.calls = self.calls.max(start.seq),
            Entry::Refusal(refusal) => self.calls = self.calls.max(refusal.seq),
            Entry::Result(result) => {
                let unheard = SentCall { seq: result.seq, ..SentCall::default() };
                let call = self.open.remove(&result.seq).unwrap_or(unheard);
                self.ended_writes += u64::from(call.is_write);
                if result.status == CallStatus::Ok {
                    self.succeeded(call, &result.tool, &result.reply);
                } else {
                    self.failed(call, &result.tool, result.status, &result.reply);
                }
            }
            Entry::FileIntent(change) => {
                self.shown.writes += 1;
                self.ended_writes += 1;
                self.change(change);
            }
            _ => {}
        }
    }

    /// The tokens so far, and those of the requests to a model that have had no answer.
    pub fn all_tokens(&self) -> u64 {
        self.open.values().map(|call| call.estimated_tokens).fold(self.tokens, u64::saturating_add)
    }

    pub fn finish(mut self) -> AttemptEvidence {
        for (tool, (call, count)) in std::mem::take(&mut self.successes) {
            self.add(call, &source(&tool), EvidenceKind::Calls, tool.to_string(), count.into());
        }
        // A batch is answered in any order, and the verdict must not depend on which.
        self.shown.evidence.sort_by_key(|piece| piece.seq);
        self.shown
    }

    fn sent(&mut self, seq: u64, tool: &str, effect: Effect, args: &RawValue) {
        // A child may write at any time from its spawn until it is awaited.
        let is_write = effect == Effect::Write || tool.starts_with("mission.");
        let call = SentCall {
            seq,
            is_write,
            writes_before: self.ended_writes + u64::from(is_write),
            estimated_tokens: if tool == MODEL_TOOL {
                estimate_tokens(args.get().len())
            } else {
                0
            },
        };
        match self.open.insert(seq, call) {
            // A resume has sent it again.
            Some(first) => self.tokens = self.tokens.saturating_add(first.estimated_tokens),
            None => self.shown.writes += u64::from(is_write),
        }
    }

    fn succeeded(&mut self, call: SentCall, tool: &Arc<str>, reply: &RawValue) {
        let (latest, count) = self.successes.entry(Arc::clone(tool)).or_default();
        *count += 1;
        if call.seq >= latest.seq {
            *latest = call;
        }
        match self.reports.remove(&call.seq) {
            Some(args) => self.report(call, tool, &args),
            None => {
                self.result(call, tool, reply);
                self.pointed_metrics(call, tool, reply);
                self.named_fields(tool, reply);
            }
        }
    }

    /// A call that failed is no evidence, but its tokens were spent.
    fn failed(&mut self, call: SentCall, tool: &str, status: CallStatus, reply: &RawValue) {
        #[derive(Deserialize)]
        struct Reply {
            error: ToolError,
        }
        if tool == MODEL_TOOL
            && let Ok(Reply { error }) = serde_json::from_str(reply.get())
        {
            let spent = tokens_of_failure(&error, status, call.estimated_tokens);
            self.tokens = self.tokens.saturating_add(spent);
        }
    }

    fn report(&mut self, call: SentCall, tool: &str, args: &RawValue) {
        let Ok(mut args) = serde_json::from_str::<Value>(args.get()) else { return };
        if tool == EVENT {
            self.event(call, &STRATEGY.into(), args);
        } else if let Some(name) = args["name"].as_str().map(String::from) {
            self.add(call, &STRATEGY.into(), EvidenceKind::Metric, name, args["value"].take());
        }
    }

    fn result(&mut self, call: SentCall, tool: &Arc<str>, reply: &RawValue) {
        #[derive(Deserialize)]
        struct Reply {
            ok: Top,
        }
        #[derive(Deserialize)]
        struct Top {
            #[serde(default)]
            metrics: Value,
            #[serde(default)]
            events: Value,
        }
        // serde would also read a list as these two fields in order.
        if !reply.get().starts_with(r#"{"ok":{"#) {
            return;
        }
        if check_fits_memory(reply.get().as_bytes()).is_err() {
            self.shown.overflowed = true;
            return;
        }
        let Ok(Reply { ok }) = serde_json::from_str(reply.get()) else { return };
        let source = source(tool);
        if let Value::Object(mut metrics) = ok.metrics {
            metrics.sort_keys();
            for (name, value) in metrics {
                // It is kept even if it is no number, so that an older value does not stand.
                let value = if value.is_number() { value } else { Value::Null };
                if name == TOKENS && *source != *STRATEGY {
                    let spent = value.as_f64().unwrap_or_default().ceil() as u64;
                    self.tokens = self.tokens.saturating_add(spent);
                }
                self.add(call, &source, EvidenceKind::Metric, name, value);
            }
        }
        if let Value::Array(events) = ok.events {
            for event in events {
                self.event(call, &source, event);
            }
        }
    }

    fn pointed_metrics(&mut self, call: SentCall, tool: &Arc<str>, reply: &RawValue) {
        let wanted = self.wanted.metrics.iter().filter(|metric| metric.tools.matches(tool));
        // Two criteria on one metric must not measure it twice.
        let wanted: BTreeSet<_> = wanted.map(|it| (it.name.clone(), it.pointer.clone())).collect();
        if wanted.is_empty() {
            return;
        }
        let Some(value) = value_of(reply) else {
            self.shown.overflowed = true;
            return;
        };
        for (name, pointer) in wanted {
            let Some(found) = value.pointer(&pointer) else { continue };
            let found = reply_fields::number_in(found).map_or(Value::Null, Value::Number);
            if let Some(piece) = self.add(call, &source(tool), EvidenceKind::Metric, name, found) {
                piece.pointer = Some(pointer);
            }
        }
    }

    fn named_fields(&mut self, tool: &str, reply: &RawValue) {
        let (known, value) = (&mut self.shown.named_fields, LazyCell::new(|| value_of(reply)));
        for key in self.wanted.keys.iter().filter(|_| !is_built_in(tool)) {
            if known.len() < MAX_NAMED_FIELDS
                && !known.iter().any(|field| field.key == *key && field.tool == tool)
                && reply.get().contains(key.as_str())
                && let Some(pointer) = value.as_ref().and_then(|it| reply_fields::find(it, key))
            {
                known.push(NamedField { key: key.clone(), tool: tool.into(), pointer });
            }
        }
    }

    /// An event is a name, or a map with a `name` and perhaps `data`.
    fn event(&mut self, call: SentCall, source: &Arc<str>, event: Value) {
        let (name, data) = match event {
            Value::Object(mut fields) => (fields.remove("name"), fields.remove("data")),
            name => (Some(name), None),
        };
        if let Some(Value::String(name)) = name {
            self.add(call, source, EvidenceKind::Event, name, data.unwrap_or_default());
        }
    }

    fn add(
        &mut self,
        call: SentCall,
        source: &Arc<str>,
        kind: EvidenceKind,
        name: String,
        value: Value,
    ) -> Option<&mut Evidence> {
        self.bytes = self.bytes.saturating_add(100 + source.len() + name.len() + weight(&value));
        if self.bytes > MAX_EVIDENCE_BYTES {
            (self.shown.evidence, self.shown.overflowed) = (Vec::new(), true);
            return None;
        }
        let (attempt, source) = (self.attempt, Arc::clone(source));
        let SentCall { seq, writes_before, .. } = call;
        self.shown.evidence.push(Evidence {
            attempt,
            seq,
            source,
            kind,
            name,
            pointer: None,
            value,
            writes_before,
        });
        self.shown.evidence.last_mut()
    }

    fn change(&mut self, FileIntent { op, .. }: &FileIntent) {
        let files = &mut self.shown.files;
        let mut written = vec![op.to.clone().unwrap_or_else(|| op.path.clone())];
        match (&op.action, &op.to) {
            (Action::Remove, _) => {
                files.remove(&op.path);
                return;
            }
            (Action::SetTimes { .. } | Action::CreateDir | Action::RemoveDir, _) => return,
            (Action::Rename { .. }, Some(to)) => {
                let folder = format!("{}/", op.path);
                let inside = files.iter().filter_map(|file| file.strip_prefix(&folder));
                written.extend(inside.map(|file| format!("{to}/{file}")));
            }
            _ => {}
        }
        files.extend(written.into_iter().take(MAX_FILES.saturating_sub(files.len())));
    }
}

/// The value in a reply, unless that is too large to parse.
fn value_of(reply: &RawValue) -> Option<Value> {
    check_fits_memory(reply.get().as_bytes()).ok()?;
    serde_json::from_str::<Value>(reply.get()).ok()?.get_mut("ok").map(Value::take)
}

fn source(tool: &Arc<str>) -> Arc<str> {
    if is_built_in(tool) { STRATEGY.into() } else { Arc::clone(tool) }
}
