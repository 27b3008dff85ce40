//! The three tools that carry no authority, and are allowed unless denied.

use std::future::ready;
use std::sync::LazyLock;

use serde_json::{Value, json};

use super::Tool;
use crate::Effect;
use crate::journal::{EVENT, METRIC};

pub(crate) const ECHO: &str = "echo";

static TOOLS: LazyLock<[Tool; 3]> = LazyLock::new(|| {
    // The report takes metrics and events from the journal, so these have nothing left to do.
    let reporter = |name, field: &str, schema: Value, required: &[&str]| {
        Tool::with_call(name, |_| ready(Ok(Value::Null))).schema(json!({
            "type": "object",
            "properties": { "name": { "type": "string" }, field: schema },
            "required": required,
            "additionalProperties": false,
        }))
    };
    let tools = [
        Tool::with_call(ECHO, |call| ready(Ok(call.args))).description("Returns its arguments."),
        reporter(METRIC, "value", json!({ "type": "number" }), &["name", "value"])
            .description("Sets a number in the run's report."),
        reporter(EVENT, "data", json!({}), &["name"])
            .description("Adds an event to the run's report."),
    ];
    tools.map(|tool| tool.effect(Effect::Read))
});

pub(crate) fn is_built_in(name: &str) -> bool {
    matches!(name, ECHO | METRIC | EVENT)
}

pub(super) fn all() -> &'static [Tool] {
    &*TOOLS
}
