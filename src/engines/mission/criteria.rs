//! Judging criteria from evidence. Each keeps a bounded summary, so that no attempt rereads history.

use std::cmp::Ordering;
use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};
use serde_json::{Number, Value};

use super::age::{Age, Moment};
use super::evidence::{AttemptEvidence, Evidence, EvidenceKind, STRATEGY};
use super::reply_fields::{NamedField, key_of};
use super::spec::{Criterion, Direction, Op, Test};
use crate::hooks::Pattern;

/// How many metrics a predicate or a validator is shown from earlier attempts.
const MAX_REMEMBERED: usize = 1000;

/// What the evidence says of a criterion.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Verdict {
    /// It holds.
    Met,
    /// It does not.
    Unmet,
    /// There is not enough to tell.
    Inconclusive,
}

impl Verdict {
    /// The name that reports use.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Met => "met",
            Self::Unmet => "unmet",
            Self::Inconclusive => "inconclusive",
        }
    }

    pub(super) fn of(holds: bool) -> Self {
        if holds { Self::Met } else { Self::Unmet }
    }
}

/// How one criterion stood after an attempt.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Finding {
    /// The criterion's `id`.
    pub id: String,
    /// Its `kind`.
    pub(crate) kind: String,
    /// Whether the mission needs it.
    pub required: bool,
    /// Whether it is met.
    #[serde(rename = "status")]
    pub verdict: Verdict,
    /// Why, in words. It may hold a strategy's or a tool's text.
    pub detail: String,
    /// What to change in the mission file, so that its metric is measured.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) hint: Option<String>,
    /// What the verdict rests on.
    pub(crate) evidence: Vec<Evidence>,
    /// The age of the latest of that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) age: Option<Age>,
    /// How near it is to being met, where that can be told. Higher is nearer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) score: Option<f64>,
    /// The run of the predicate or the validator.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) run_id: Option<String>,
}

impl Finding {
    pub(super) fn new(criterion: &Criterion, verdict: Verdict, detail: impl Into<String>) -> Self {
        Self {
            id: criterion.id.clone(),
            kind: criterion.test.kind().into(),
            required: criterion.required,
            verdict,
            detail: detail.into(),
            hint: None,
            evidence: Vec::new(),
            age: None,
            score: None,
            run_id: None,
        }
    }

    /// Notes the age of `what` it rests on, and says so unless that is fresh.
    pub(super) fn note_age(&mut self, what: &str, age: Age) {
        self.age = Some(age);
        if !age.is_fresh() {
            self.detail += &format!(" (stale: {what} is {age})");
        }
    }
}

/// What one criterion remembers of all the evidence so far.
pub(super) struct CriterionState {
    trusts_strategy: bool,
    tools: Option<Pattern>,
    /// The latest pieces that count.
    kept: VecDeque<Evidence>,
    successes: u64,
    /// The source of the latest piece that would have counted, had it been trusted.
    distrusted: Option<std::sync::Arc<str>>,
    /// Where a reply had a number with the name of its metric.
    named_field: Option<NamedField>,
    /// For a predicate or a validator: each trusted metric's latest value.
    metrics: BTreeMap<String, (Value, Moment)>,
    /// When the latest of `kept` was taken.
    latest: Moment,
    /// The end of the latest attempt.
    now: Moment,
}

impl CriterionState {
    pub fn new(criterion: &Criterion) -> Self {
        Self {
            trusts_strategy: criterion.trusts_strategy,
            tools: criterion.tool.as_deref().map(Pattern::new),
            kept: VecDeque::new(),
            successes: 0,
            distrusted: None,
            named_field: None,
            metrics: BTreeMap::new(),
            latest: Moment::default(),
            now: Moment::default(),
        }
    }

    pub fn trusts(&self, piece: &Evidence) -> bool {
        match &*piece.source {
            STRATEGY => self.trusts_strategy,
            tool => self.tools.as_ref().is_none_or(|pattern| pattern.matches(tool)),
        }
    }

    /// Each metric that a predicate or a validator may be shown, with its value and its age.
    pub fn metrics(&self) -> impl Iterator<Item = (&String, &Value, Age)> {
        self.metrics.iter().map(|(name, (value, taken))| (name, value, taken.age_at(self.now)))
    }

    pub fn observe(&mut self, criterion: &Criterion, attempt: u64, shown: &AttemptEvidence) {
        let (test, before) = (&criterion.test, self.now);
        self.note_named_field(criterion, &shown.named_fields);
        self.now = Moment { attempt, writes: before.writes.saturating_add(shown.writes) };
        // A flood must not leave a good value standing as the latest.
        if shown.overflowed {
            self.kept.clear();
            self.metrics.clear();
        }
        if self.metrics.len() > MAX_REMEMBERED {
            self.metrics.clear();
        }
        for piece in shown.evidence.iter().filter(|piece| concerns(criterion, piece)) {
            if !self.trusts(piece) {
                self.distrusted = Some(piece.source.clone());
                continue;
            }
            if piece.kind == EvidenceKind::Metric && !piece.value.is_number() {
                self.kept.clear();
                self.metrics.remove(&piece.name);
            }
            let room = match test {
                Test::Predicate { .. } | Test::Validator { .. } if !piece.value.is_number() => {
                    continue;
                }
                Test::Predicate { .. } | Test::Validator { .. } => {
                    self.metrics
                        .insert(piece.name.clone(), (piece.value.clone(), before.of(piece)));
                    continue;
                }
                Test::MetricTrend { window, .. } => *window as usize,
                Test::ToolCallSucceeded { .. } => {
                    self.successes += piece.value.as_u64().unwrap_or_default();
                    5
                }
                Test::MetricThreshold { .. } | Test::Event { .. } => 1,
            };
            if self.kept.len() >= room {
                self.kept.pop_front();
            }
            self.kept.push_back(piece.clone().abridged());
            self.latest = before.of(piece);
        }
    }

    /// A field of a tool that the criterion trusts is the likelier to be the one that was meant.
    fn note_named_field(&mut self, criterion: &Criterion, fields: &[NamedField]) {
        let key = key_of(criterion);
        let named = fields.iter().filter(|field| Some(&field.key) == key.as_ref());
        let is_trusted = |field: &&NamedField| {
            self.tools.as_ref().is_none_or(|pattern| pattern.matches(&field.tool))
        };
        self.named_field = self.named_field.iter().chain(named).max_by_key(is_trusted).cloned();
    }

    /// The finding, unless the criterion is a program that must be run to know it.
    pub fn finding(&self, criterion: &Criterion) -> Option<Finding> {
        let (verdict, mut detail, score) = match &criterion.test {
            Test::MetricThreshold { metric, op, target } => self.threshold(metric, *op, target),
            Test::MetricTrend { metric, direction, min_points, .. } => {
                self.trend(metric, *direction, *min_points)
            }
            Test::Event { event_name } => match self.kept.back() {
                Some(piece) => {
                    (Verdict::Met, format!("{} reported {event_name}", piece.source), None)
                }
                None => (Verdict::Unmet, format!("{event_name} has not happened"), None),
            },
            Test::ToolCallSucceeded { tool_name, min_count } => {
                let count = self.successes;
                let detail = format!("{count} of {min_count} calls to {tool_name} have succeeded");
                (Verdict::of(count >= *min_count), detail, (count > 0).then_some(count as f64))
            }
            Test::Predicate { .. } | Test::Validator { .. } => return None,
        };
        match self.distrusted.as_deref().filter(|_| verdict != Verdict::Met) {
            Some(STRATEGY) => {
                detail += "; the strategy's own word counts only with source = \"any\""
            }
            Some(tool) => detail += &format!("; {tool} does not match this criterion's `tool`"),
            None => {}
        }
        let field = (self.named_field.as_ref())
            .filter(|_| self.kept.is_empty() && self.distrusted.is_none());
        if let Some(NamedField { tool, pointer, .. }) = field {
            detail += &format!(", though a reply of {tool} has a number at {pointer}");
        } else if let Some(pointer) = criterion.pointer.as_ref().filter(|_| self.kept.is_empty()) {
            detail += &format!("; no reply of its `tool` has had anything at \"{pointer}\"");
        }
        let hint = field.map(|field| field.hint(&criterion.id));
        let evidence = self.kept.iter().cloned().collect();
        let score = score.filter(|score| score.is_finite());
        let mut finding =
            Finding { hint, evidence, score, ..Finding::new(criterion, verdict, detail) };
        if !self.kept.is_empty() {
            let age = self.latest.age_at(self.now);
            finding.note_age("the evidence", age);
            if criterion.fresh && !age.is_fresh() {
                finding.verdict = Verdict::Inconclusive;
                finding.detail += "; `fresh = true` needs it measured again, after the last write";
            }
        }
        Some(finding)
    }

    fn threshold(&self, metric: &str, op: Op, target: &Number) -> (Verdict, String, Option<f64>) {
        let Some(value) = self.kept.back().and_then(|piece| piece.value.as_number()) else {
            let detail = if self.kept.is_empty() {
                format!("{metric} has not been measured")
            } else {
                format!("the latest value of {metric} is not a number")
            };
            return (Verdict::Inconclusive, detail, None);
        };
        let holds = op.holds(compare(value, target));
        let detail = format!("{metric} is {value}, and must be {op} {target}");
        let detail =
            if holds { format!("{metric} is {value}, which is {op} {target}") } else { detail };
        let distance = if holds { 0.0 } else { (float(value) - float(target)).abs() };
        (Verdict::of(holds), detail, Some(0.0 - distance))
    }

    /// A trend holds if the line of best fit runs the right way, and the last value is past the first.
    fn trend(&self, metric: &str, way: Direction, needed: u64) -> (Verdict, String, Option<f64>) {
        let sign = if way == Direction::Increasing { 1.0 } else { -1.0 };
        let values: Vec<f64> = self.kept.iter().filter_map(|piece| piece.value.as_f64()).collect();
        let (count, score) = (values.len(), values.last().map(|last| last * sign));
        let (&[first, .., last], true) = (values.as_slice(), count as u64 >= needed) else {
            let detail = format!("{metric} has {count} of the {needed} values that a trend needs");
            return (Verdict::Inconclusive, detail, score);
        };
        let middle = (count - 1) as f64 / 2.0;
        let lean = |(index, value): (usize, &f64)| (index as f64 - middle) * (value - first);
        let slope: f64 = values.iter().enumerate().map(lean).sum();
        let holds = slope * sign > 0.0 && (last - first) * sign > 0.0;
        let is = if holds { "is" } else { "is not" };
        let detail = format!("{metric} {is} {way}: from {first} to {last} over {count} values");
        (Verdict::of(holds), detail, score)
    }
}

pub(super) fn concerns(criterion: &Criterion, piece: &Evidence) -> bool {
    match (&criterion.test, piece.kind) {
        (
            Test::MetricThreshold { metric, .. } | Test::MetricTrend { metric, .. },
            EvidenceKind::Metric,
        ) => piece.name == *metric && piece.pointer == criterion.pointer,
        (Test::Event { event_name }, EvidenceKind::Event) => piece.name == *event_name,
        (Test::ToolCallSucceeded { tool_name, .. }, EvidenceKind::Calls) => {
            Pattern::new(tool_name.as_str()).matches(&piece.name)
        }
        (Test::Predicate { .. } | Test::Validator { .. }, EvidenceKind::Metric) => true,
        _ => false,
    }
}

/// Integers are compared exactly, even where a float could not tell them apart.
fn compare(a: &Number, b: &Number) -> Ordering {
    match (a.as_i128(), b.as_i128()) {
        (Some(a), Some(b)) => a.cmp(&b),
        _ => float(a).partial_cmp(&float(b)).unwrap_or(Ordering::Equal),
    }
}

fn float(number: &Number) -> f64 {
    number.as_f64().unwrap_or_default()
}
