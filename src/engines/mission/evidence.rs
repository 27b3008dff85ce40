//! What an attempt showed, taken from its journal and stamped with its source.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::reply_fields::NamedField;

/// The source of what a strategy reports, and of whatever the built-ins hand back to it.
pub(super) const STRATEGY: &str = "strategy";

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
    /// Where in the result a criterion's `pointer` found it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pointer: Option<String>,
    /// The metric's value (null if it was no number), the event's data, or how many calls succeeded.
    pub value: Value,
    /// How many of its attempt's writes had ended before its call was sent, that call included.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub writes_before: u64,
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
pub(super) struct AttemptEvidence {
    /// By `seq`.
    pub evidence: Vec<Evidence>,
    /// Whether there was too much to keep. What is left could mislead, so none of it counts.
    pub overflowed: bool,
    /// The guest paths that it wrote to.
    pub files: BTreeSet<String>,
    /// Its calls that may have changed something, and its changes to files.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub writes: u64,
    /// Where replies had a number with the name of a metric.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub named_fields: Vec<NamedField>,
}

impl Evidence {
    pub(super) fn is_same_metric(&self, other: &Self) -> bool {
        (&self.name, &self.source, &self.pointer) == (&other.name, &other.source, &other.pointer)
    }

    /// Without data too large to repeat in every attempt's findings.
    pub(super) fn abridged(mut self) -> Self {
        if weight(&self.value) > 500 {
            self.value = Value::Null;
        }
        self
    }
}

fn is_zero(count: &u64) -> bool {
    *count == 0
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
