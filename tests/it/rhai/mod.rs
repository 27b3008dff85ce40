//! The Rhai interpreter: each case is a script and what must come of it.

mod copies;
mod csv;
mod differential;
mod docs;
mod errors;
mod fences;
mod files;
mod formats;
mod host;
mod imports;
mod language;
mod library;
mod warnings;

use serde_json::{Value, json};
use strategy_runtime::{Outcome, Report};

use crate::support::rhai;

async fn run(script: &str) -> Report {
    let input = json!({ "rate": 2, "items": [3, 1, 2], "user": { "name": "Ada", "team": null } });
    rhai(script).input(input).await.unwrap()
}

/// The run ended well, with no warning, and its output is the JSON `expected`.
#[track_caller]
fn assert_output(script: &str, report: &Report, expected: &str) {
    assert_eq!(report.outcome, Outcome::Ok, "{script}\n{:?}", report.error);
    assert_eq!(report.output, serde_json::from_str::<Value>(expected).unwrap(), "{script}");
    assert!(report.warnings.is_empty(), "{script}\n{:?}", report.warnings);
}

/// The run failed at a known line, and its message or help holds `expected`.
#[track_caller]
fn assert_error(script: &str, report: &Report, expected: &str) {
    assert_eq!(report.outcome, Outcome::Failed, "{script}\ngave {}", report.output);
    let error = report.error.as_ref().unwrap();
    let text = format!("{}\n{}", error.message, error.help.as_deref().unwrap_or_default());
    assert!(text.contains(expected), "{script}\nwanted {expected:?} in:\n{text}");
    assert!(error.line.is_some() && error.column.is_some(), "{script}\n{error:?}");
}

/// Runs each line of `SCRIPT ==> JSON` or `SCRIPT =!> PART OF THE ERROR`.
async fn cases(table: &str) {
    for line in table.trim().lines().map(str::trim) {
        if let Some((script, expected)) = line.split_once(" ==> ") {
            assert_output(script, &run(script).await, expected);
        } else {
            let (script, expected) = line.split_once(" =!> ").unwrap();
            assert_error(script, &run(script).await, expected);
        }
    }
}
