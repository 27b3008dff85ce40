//! A recorded run as one JSON object: its report's fields, and `started`, `input`, `policy`,
//! `waste` and `timeline`. The two long lists are streamed.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::value::RawValue;

use super::output::Output;
use crate::audit::{Overview, Timeline};
use crate::base::json::raw;
use crate::cli::terminal::layout;
use crate::{Error, Journal, Result};

pub(super) fn write(journal: &Journal, to: &mut Output<'_>) -> Result<()> {
    let overview = Overview::of(journal, |_| {})?;
    let report = raw(&overview.report);
    let mut fields: BTreeMap<&str, &RawValue> =
        serde_json::from_str(report.get()).map_err(|cause| Error::host(cause.to_string()))?;
    let (started, waste) = (raw(&journal.start.started), raw(&overview.waste));
    fields.extend([("started", &*started), ("input", &journal.start.input), ("waste", &waste)]);
    fields.insert("policy", journal.start.policy.as_deref().unwrap_or(RawValue::NULL));
    fields.remove("calls");
    let object = layout::json(&fields, false);
    to.put(&object[..object.len() - 1])?;
    drop(object);

    list("calls", journal.call_summaries()?, to)?;
    let mut timeline = Timeline::of(journal)?;
    list("timeline", std::iter::from_fn(|| timeline.next_step().transpose()), to)?;
    to.put("}\n")
}

fn list<T: Serialize>(
    name: &str,
    items: impl Iterator<Item = Result<T>>,
    to: &mut Output<'_>,
) -> Result<()> {
    to.put(format!(",\"{name}\":["))?;
    for (index, item) in items.enumerate() {
        to.put(if index == 0 { "" } else { "," })?;
        to.put(layout::json(&item?, false))?;
    }
    to.put("]")
}
