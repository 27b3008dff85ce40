//! WASI 0.2 components: what they can import, their limits, their record, and real guests.

mod differential;
mod everywhere;
mod imports;
mod limits;
pub mod probe;
mod refusals;
mod rust;

use strategy_runtime::{Outcome, Report, Strategy};

use crate::support::runtime;

/// The text of tests/guests/component.wat, with `data` at the start of its memory, `items` among
/// its definitions, and `body` as its `run`.
pub fn wat(data: &str, items: &str, body: &str) -> String {
    let data = data.replace('\\', "\\\\").replace('"', "\\\"");
    let template = include_str!("../../guests/component.wat");
    template.replace("ITEMS", items).replace("BODY", body).replace("DATA", &data)
}

fn component(data: &str, body: &str) -> Strategy {
    Strategy::wasm(wat(data, "", body))
}

/// A component that sends `request` to the gate, and outputs the reply.
fn dispatching(request: &str) -> String {
    let body = format!(
        "(call $dispatch (i32.const 0) (i32.const {}) (i32.const 1024))
         (call $output (i32.load (i32.const 1024)) (i32.load (i32.const 1028)))",
        request.len()
    );
    wat(request, "", &body)
}

#[track_caller]
fn ended_as(outcome: Outcome, report: &Report) -> String {
    assert_eq!(report.outcome, outcome, "{:?} {}", report.error, report.stderr);
    report.error.as_ref().map(|error| error.message.clone()).unwrap_or_default()
}

async fn assert_replays(report: &Report) {
    let replayed = runtime().replay(report.record()).await.unwrap();
    assert_eq!(replayed.divergence, None);
    let gist =
        |it: &Report| (it.output.clone(), it.stdout.clone(), it.warnings.clone(), it.usage.fuel);
    assert_eq!(gist(&replayed), gist(report));
}
