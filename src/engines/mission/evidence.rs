//! What an attempt showed, taken from its journal and stamped with its source.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::hooks::{Action, EVENT, Entry, FileIntent, METRIC, is_built_in};
use crate::{CallStatus, Journal, Result};

/// The source of what a strategy reports, and of whatever the built-ins hand back to it.
pub(super) const STRATEGY: &str = "strategy";

/// The metric by which a tool says how many tokens a call took.
const TOKENS: &str = "tokens";
const MAX_EVIDENCE_BYTES: usize = 16 << 20;
pub(super) const MAX_FILES: usize = 10_000;

/// One thing that a tool's result or a strategy's report showed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Evidence {
    /// The attempt, from 1.
    pub attempt: u64,
    /// The call in that attempt's run.
    pub seq: u64,
    /// The tool that said so, or `strategy`. The host sets this.
    pub source: Arc<str>,
    /// What it is.
    pub kind: EvidenceKind,
    /// The name of the metric, the event or the tool.
    pub name: String,
    /// The metric's value (null if it was no number), the event's data, or how many calls succeeded.
    pub value: Value,
}

/// What a piece of [`Evidence`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum EvidenceKind {
    /// A number.
    Metric,
    /// Something that happened.
    Event,
    /// An attempt's successful calls to one tool.
    Calls,
}

/// All that one attempt showed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Shown {
    /// By `seq`.
    pub evidence: Vec<Evidence>,
    /// Whether there was too much to keep. What is left could mislead, so none of it counts.
    pub overflowed: bool,
    /// The guest paths that it wrote to.
    pub files: BTreeSet<String>,
}

/// Follows one run's journal, line by line.
#[derive(Default)]
pub(super) struct Collector {
    pub attempt: u64,
    pub calls: u64,
    pub tokens: u64,
    shown: Shown,
    bytes: usize,
    /// The reports that have been sent and not yet answered.
    reports: BTreeMap<u64, Box<RawValue>>,
    /// Each tool's latest successful call, and their number.
    successes: BTreeMap<Arc<str>, (u64, u64)>,
}

impl Collector {
    pub fn new(attempt: u64) -> Self {
        Self { attempt, ..Self::default() }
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
            }
            Entry::CallStart(start) => self.calls = self.calls.max(start.seq),
            Entry::Refusal(refusal) => self.calls = self.calls.max(refusal.seq),
            Entry::Result(result) if result.status == CallStatus::Ok => {
                let (seq, count) = self.successes.entry(Arc::clone(&result.tool)).or_default();
                (*seq, *count) = (result.seq.max(*seq), *count + 1);
                match self.reports.remove(&result.seq) {
                    Some(args) => self.report(result.seq, &result.tool, &args),
                    None => self.result(result.seq, &result.tool, &result.reply),
                }
            }
            Entry::FileIntent(change) => self.change(change),
            _ => {}
        }
    }

    pub fn finish(mut self) -> Shown {
        for (tool, (seq, count)) in std::mem::take(&mut self.successes) {
            self.add(seq, &source(&tool), EvidenceKind::Calls, tool.to_string(), count.into());
        }
        // A batch is answered in any order, and the verdict must not depend on which.
        self.shown.evidence.sort_by_key(|piece| piece.seq);
        self.shown
    }

    fn report(&mut self, seq: u64, tool: &str, args: &RawValue) {
        let Ok(mut args) = serde_json::from_str::<Value>(args.get()) else { return };
        if tool == EVENT {
            self.event(seq, &STRATEGY.into(), args);
        } else if let Some(name) = args["name"].as_str().map(String::from) {
            self.add(seq, &STRATEGY.into(), EvidenceKind::Metric, name, args["value"].take());
        }
    }

    fn result(&mut self, seq: u64, tool: &Arc<str>, reply: &RawValue) {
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
        if crate::base::json::check_fits_memory(reply.get().as_bytes()).is_err() {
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
                self.add(seq, &source, EvidenceKind::Metric, name, value);
            }
        }
        if let Value::Array(events) = ok.events {
            events.into_iter().for_each(|event| self.event(seq, &source, event));
        }
    }

    /// An event is a name, or a map with a `name` and perhaps `data`.
    fn event(&mut self, seq: u64, source: &Arc<str>, event: Value) {
        let (name, data) = match event {
            Value::Object(mut fields) => (fields.remove("name"), fields.remove("data")),
            name => (Some(name), None),
        };
        if let Some(Value::String(name)) = name {
            self.add(seq, source, EvidenceKind::Event, name, data.unwrap_or_default());
        }
    }

    fn add(&mut self, seq: u64, source: &Arc<str>, kind: EvidenceKind, name: String, value: Value) {
        self.bytes = self.bytes.saturating_add(100 + source.len() + name.len() + weight(&value));
        if self.bytes > MAX_EVIDENCE_BYTES {
            (self.shown.evidence, self.shown.overflowed) = (Vec::new(), true);
            return;
        }
        let (attempt, source) = (self.attempt, Arc::clone(source));
        self.shown.evidence.push(Evidence { attempt, seq, source, kind, name, value });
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

fn source(tool: &Arc<str>) -> Arc<str> {
    if is_built_in(tool) { STRATEGY.into() } else { Arc::clone(tool) }
}

/// Roughly the size of a value as JSON.
pub(super) fn weight(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len() + 3,
        Value::Array(items) => 2 + items.iter().map(weight).sum::<usize>(),
        Value::Object(fields) => {
            2 + fields.iter().map(|(key, value)| key.len() + 3 + weight(value)).sum::<usize>()
        }
        _ => 8,
    }
}
