//! A run as a model reads it: the output, and beside that only what the model must know.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::Shown;
use super::media::Attachments;
use crate::base::text::clip;
use crate::front::cut::{self, Cut};
use crate::{CallStatus, Outcome, Report, Result};

pub(super) fn of_run(mut report: Report, keys: &[(&str, &str)], max_result: usize) -> Shown {
    let mut attachments = Attachments::default();
    attachments.take_from(&mut report.output);
    let is_ok = report.outcome == Outcome::Ok;
    let (mut fields, mut cuts) = (Map::new(), Vec::new());
    if !is_ok {
        fields.insert("outcome".into(), report.outcome.as_str().into());
    }
    if is_ok || !report.output.is_null() {
        let output = cut::page(report.output.take(), "/output", 0, max_result, &mut cuts);
        fields.insert("output".into(), output);
    }
    // These have the report's own names and shapes, so that the path of a cut holds in `get_run`.
    for (key, value) in [
        ("error", json!(report.error)),
        ("waiting", json!(report.waiting)),
        ("warnings", json!(report.warnings)),
        ("stdout", json!(report.stdout)),
        ("stderr", json!(report.stderr)),
    ] {
        if !(value.is_null() || value == "" || value == json!([])) {
            // Many scripts print their answer.
            let budget = if key == "stdout" { max_result } else { cut::side_budget(max_result) };
            fields.insert(key.into(), cut::page(value, &cut::below("", key), 0, budget, &mut cuts));
        }
    }
    if report.logs_truncated {
        fields.insert("logs_truncated".into(), true.into());
    }
    fields.extend(effects(&report));
    fields.extend(keys.iter().map(|&(key, value)| (key.into(), value.into())));
    Shown { is_error: !is_ok, ..shown(fields, &cuts, attachments) }
}

/// What a model must weigh before it trusts the output, or runs the script again.
fn effects(report: &Report) -> Map<String, Value> {
    let writes = |status| {
        let mut counts = BTreeMap::<_, u64>::new();
        for call in report.calls.iter().filter(|call| call.is_write && call.status == status) {
            *counts.entry(clip(&call.tool, 200)).or_default() += 1;
        }
        Some(json!(counts)).filter(|_| !counts.is_empty())
    };
    let failed = report.calls.iter().map(|call| call.status);
    let failed = failed.filter(|status| matches!(status, CallStatus::Failed | CallStatus::Denied));
    let failed = failed.count();
    // A suspended run counts, since a model that gets no approval may write the script anew.
    let may_be_repeated = report.outcome != Outcome::Ok;
    let files = report.changed_files.list();
    let facts = [
        ("writes_maybe_applied", writes(CallStatus::Unknown)),
        ("writes_applied", writes(CallStatus::Ok).filter(|_| may_be_repeated)),
        ("files_changed", (may_be_repeated && !files.is_empty()).then(|| json!(files))),
        ("failed_calls", (report.outcome == Outcome::Ok && failed > 0).then(|| failed.into())),
    ];
    facts.into_iter().filter_map(|(key, fact)| Some((key.into(), fact?))).collect()
}

pub(super) fn page(mut report: Value, path: &str, offset: usize, budget: usize) -> Result<Shown> {
    let mut value = cut::take_at(&mut report, path)?;
    let (mut attachments, mut cuts) = (Attachments::default(), Vec::new());
    match &mut value {
        Value::Array(items) => {
            items.iter_mut().skip(offset).for_each(|it| attachments.take_from(it))
        }
        Value::Object(fields) if offset > 0 => {
            fields.values_mut().skip(offset).for_each(|field| attachments.take_from(field));
        }
        whole => attachments.take_from(whole),
    }
    let value = cut::page(value, path, offset, budget, &mut cuts);
    Ok(shown(Map::from_iter([("value".into(), value)]), &cuts, attachments))
}

fn shown(mut fields: Map<String, Value>, cuts: &[Cut], attachments: Attachments) -> Shown {
    if !cuts.is_empty() {
        fields.insert("cut".into(), json!(cuts));
    }
    Shown { text: Value::Object(fields).to_string(), media: attachments.media, is_error: false }
}
