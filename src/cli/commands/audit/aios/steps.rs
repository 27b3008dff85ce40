//! A timeline's steps as the specification's steps, occurrences and evidence.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::artifact::{Artifact, Reference};
use crate::audit::{Step, StepKind};
use crate::engines::model_calls::MODEL_TOOL;
use crate::{CallStatus, Effect, Journal, Result, ToolErrorKind};

pub(super) struct StepWriter {
    artifact: Artifact,
    content: bool,
    /// The run's own time at its start and at each resume, and the date then.
    starts: Vec<(f64, Timestamp)>,
    latest: Timestamp,
    /// Calls with no answer so far. A resume may yet bring one.
    open: BTreeMap<u64, Step>,
    /// The faults of each call that is still to be written.
    faults: BTreeMap<u64, Vec<Reference>>,
}

/// A step, an occurrence or a piece of evidence.
#[derive(Serialize)]
struct Object<'a> {
    #[serde(flatten)]
    fields: Value,
    attributes: Attributes<'a>,
}

#[derive(Default, Serialize)]
struct Attributes<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    seq: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    fault_type: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    effect: Option<Effect>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error_kind: Option<ToolErrorKind>,
    #[serde(skip_serializing_if = "Option::is_none")]
    maybe_applied: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    detail: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    arguments: Option<&'a RawValue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<&'a RawValue>,
}

impl StepWriter {
    pub fn new(journal: &Journal, content: bool) -> Self {
        Self {
            artifact: Artifact::new(journal.run_id()),
            content,
            starts: vec![(0.0, journal.start.started)],
            latest: journal.start.started,
            open: BTreeMap::new(),
            faults: BTreeMap::new(),
        }
    }

    pub fn note(&mut self, step: &Step) -> Result<()> {
        self.starts.extend(step.resumed.map(|resumed| (step.start_ms, resumed)));
        self.latest = self.latest.max(self.span(step).1);
        match (step.kind, step.seq) {
            (StepKind::Call | StepKind::Ask, Some(seq)) if step.reply.is_none() => {
                // A write that is held for a decision after a crash is still one that was sent.
                if step.kind == StepKind::Call || !self.open.contains_key(&seq) {
                    self.open.insert(seq, step.clone());
                }
                Ok(())
            }
            (StepKind::Call, Some(seq)) => {
                self.open.remove(&seq);
                self.call(seq, step)
            }
            (StepKind::Fault, Some(seq)) => self.fault(seq, step),
            (StepKind::File | StepKind::Sleep | StepKind::Decision, _) => {
                let attributes = self.attributes(step);
                self.step(step, step.name(), attributes).map(drop)
            }
            _ => Ok(()),
        }
    }

    /// Gives the artifact, and the time of its last step.
    pub fn finish(mut self) -> Result<(Artifact, Timestamp)> {
        for (seq, step) in std::mem::take(&mut self.open) {
            self.call(seq, &step)?;
        }
        let run = self.artifact.run.clone();
        for fault in self.faults.values().flatten() {
            self.artifact.relate(fault, "signals-on", &run)?;
        }
        Ok((self.artifact, self.latest))
    }

    fn call(&mut self, seq: u64, step: &Step) -> Result<()> {
        let (area, kind, success) = match step.name() {
            MODEL_TOOL => ("model", "model_interaction", "responded"),
            _ => ("tool", "tool_invocation", "completed"),
        };
        let within =
            self.step(step, area, Attributes { seq: Some(seq), ..Attributes::default() })?;
        let call = self.artifact.reference(kind, self.artifact.occurrences.next_number());
        let fields =
            json!({ "id": call.id, "type": kind, "name": step.name(), "status": status(step) });
        self.artifact.occurrences.push(&Object { fields, attributes: self.attributes(step) })?;
        self.artifact.relate(&call, "observed-in", &within)?;
        for fault in self.faults.remove(&seq).unwrap_or_default() {
            self.artifact.relate(&fault, "signals-on", &call)?;
        }

        let (started, ended) = self.span(step);
        self.artifact.event(&format!("{area}.requested"), started, &call, json!({}))?;
        if step.reply.is_none() {
            return Ok(());
        }
        let ending = if step.status == Some(CallStatus::Ok) { success } else { "failed" };
        let outcome = json!({ "outcome": status(step), "latency_ms": step.duration_ms });
        self.artifact.event(&format!("{area}.{ending}"), ended, &call, outcome)
    }

    fn step(&mut self, step: &Step, category: &str, more: Attributes<'_>) -> Result<Reference> {
        let (run, (started, ended)) = (self.artifact.run.clone(), self.span(step));
        let own = self.artifact.reference("step", self.artifact.steps.next_number());
        let mut fields = json!({
            "id": own.id,
            "category": category,
            "name": step.name(),
            "status": status(step),
            "started_at": started,
        });
        if step.reply.is_some() || matches!(step.kind, StepKind::Sleep | StepKind::Decision) {
            fields["ended_at"] = json!(ended);
        }
        self.artifact.steps.push(&Object { fields, attributes: more })?;
        self.artifact.relate(&run, "contains", &own)?;
        Ok(own)
    }

    fn fault(&mut self, seq: u64, step: &Step) -> Result<()> {
        let number = self.artifact.evidence.next_number();
        let own = self.artifact.reference("reliability_event", number);
        let fields =
            json!({ "id": own.id, "type": own.kind, "name": step.fault, "status": "injected" });
        let attributes = Attributes {
            fault_type: step.fault.as_deref(),
            arguments: None,
            result: None,
            ..self.attributes(step)
        };
        self.artifact.evidence.push(&Object { fields, attributes })?;
        self.artifact.event("reliability.detected", self.span(step).0, &own, json!({}))?;
        self.faults.entry(seq).or_default().push(own);
        Ok(())
    }

    fn attributes<'a>(&self, step: &'a Step) -> Attributes<'a> {
        let error = step.error();
        let bare = Attributes {
            seq: step.seq,
            effect: step.effect,
            maybe_applied: error.as_ref().map(|error| error.maybe_applied),
            error_kind: error.map(|error| error.kind),
            ..Attributes::default()
        };
        if !self.content {
            return bare;
        }
        Attributes {
            detail: Some(step.text.as_str()).filter(|text| !text.is_empty()),
            arguments: step.args.as_deref(),
            result: step.result().and_then(|result| serde_json::from_str(result).ok()),
            ..bare
        }
    }

    fn span(&self, step: &Step) -> (Timestamp, Timestamp) {
        let started = self.date(step.start_ms);
        (started, self.date(step.start_ms + step.duration_ms).max(started))
    }

    /// A run's own time stands still while it is stopped, so this counts from the latest resume.
    fn date(&self, ms: f64) -> Timestamp {
        let after = self.starts.partition_point(|(start_ms, _)| *start_ms <= ms);
        let (start_ms, date) = self.starts[after.saturating_sub(1)];
        let since = Duration::from_micros(((ms - start_ms) * 1e3).round() as u64);
        date.checked_add(since).unwrap_or(date)
    }
}

fn status(step: &Step) -> &'static str {
    match step.status {
        None | Some(CallStatus::Ok) => "completed",
        Some(other) => other.as_str(),
    }
}
