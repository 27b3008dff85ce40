//! A recorded run as a run artifact of the AI Operations Specification, `0.4-draft`.

mod artifact;
mod steps;

use serde_json::{Value, json};

use self::steps::StepWriter;
use super::output::Output;
use crate::audit::Overview;
use crate::{Journal, Outcome, Report, Result};

/// Without `content` it has no input, output, arguments, results, paths or messages.
pub(super) fn write(journal: &Journal, content: bool, to: &mut Output<'_>) -> Result<()> {
    let (mut writer, mut written) = (StepWriter::new(journal, content), Ok(()));
    let overview = Overview::of(journal, |step| {
        if written.is_ok() {
            written = writer.note(step);
        }
    })?;
    written?;
    let (report, started) = (overview.report, journal.start.started);
    let (mut artifact, ended) = writer.finish()?;

    let status = match report.outcome {
        Outcome::Ok => "completed",
        Outcome::Cancelled => "cancelled",
        Outcome::Running | Outcome::Suspended => "running",
        _ => "failed",
    };
    let mut attributes =
        json!({ "outcome": report.outcome, "dry_run": report.dry_run, "seed": report.seed });
    if content {
        attributes["input"] = journal.start.parsed_input()?;
        attributes["output"] = report.output.clone();
        attributes["error"] = json!(report.error);
    }
    let (run, request) = (artifact.run.clone(), artifact.reference("request", 1));
    let mut head = json!({
        "spec_version": "0.4-draft",
        "artifact_type": "run",
        "id": run.id,
        "status": status,
        "started_at": started,
        "requests": [
            { "id": request.id, "name": report.strategy, "status": status, "attributes": attributes },
        ],
        "measurements": measurements(&report),
    });
    artifact.relate(&run, "contains", &request)?;
    artifact.event("run.started", started, &run, json!({}))?;
    // Nobody knows when an interrupted run's process died.
    if status != "running" && report.outcome != Outcome::Interrupted {
        head["ended_at"] = json!(ended);
        let outcome = json!({ "outcome": report.outcome });
        artifact.event(&format!("run.{status}"), ended, &run, outcome)?;
    }
    artifact.write(&head, to)
}

fn measurements(report: &Report) -> Vec<Value> {
    let usage = &report.usage;
    let measured = [
        ("duration", json!(usage.wall_ms), "ms"),
        ("calls", json!(usage.calls), "calls"),
        ("fuel", json!(usage.fuel), "fuel"),
    ];
    let measurement = |(name, value, unit)| json!({ "name": name, "value": value, "unit": unit, "kind": "observed" });
    measured.map(measurement).into()
}
