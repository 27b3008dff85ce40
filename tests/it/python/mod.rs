//! Python scripts. What every language does alike is in `conformance`.

mod bad_input;
mod calls;
mod check;
mod dates;
mod docs;
mod errors;
mod libraries;
mod runs;
mod tasks;
mod values;

use serde_json::Value;
use strategy_runtime::{Diagnostic, Outcome, Report, Run, Strategy};

use crate::concurrent::{assert_replays, policy};
use crate::support::runtime;

fn python(source: &str) -> Run {
    runtime().run(&Strategy::python(source)).policy(policy(&[]))
}

/// Holds that a run ends well with this JSON, key order included, and that it replays.
async fn expect_output(run: Run, expected: &str) -> Report {
    let report = run.await.unwrap();
    assert_eq!(report.outcome, Outcome::Ok, "{:?}\n{}", report.error, report.stderr);
    let expected: Value = serde_json::from_str(expected).unwrap();
    assert_eq!(report.output.to_string(), expected.to_string());
    assert_replays(&report).await;
    report
}

/// Holds that each script gives its JSON, with no warning.
async fn expect_outputs(cases: &[(&str, &str)]) {
    for (script, expected) in cases {
        assert_eq!(expect_output(python(script), expected).await.warnings, [], "{script}");
    }
}

/// Holds that each script fails with these words in its message or its help.
async fn expect_failures(cases: &[(&str, &str)]) {
    for (script, words) in cases {
        let Diagnostic { message, help, .. } = failure(python(script)).await;
        let text = format!("{message}\n{}", help.unwrap_or_default());
        assert!(text.contains(words), "{script}\n{text}");
    }
}

async fn failure(run: Run) -> Diagnostic {
    let report = run.await.unwrap();
    assert_eq!(report.outcome, Outcome::Failed, "{} {:?}", report.output, report.error);
    report.error.unwrap()
}

fn lines_and_messages(diagnostics: &[Diagnostic]) -> Vec<(u32, &str)> {
    let mut found: Vec<_> = diagnostics.iter().map(|it| (it.line.unwrap(), &*it.message)).collect();
    found.sort();
    found
}
