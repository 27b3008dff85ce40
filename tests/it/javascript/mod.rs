//! JavaScript and TypeScript scripts. What all languages share is in `conformance`.

mod bad_input;
mod calls;
mod check;
mod docs;
mod fuel;
mod libraries;
mod node;
mod scripts;

use serde_json::{Value, json};
use strategy_runtime::{Diagnostic, Effect, Outcome, Policy, Run, Strategy, Tool, Tools};

use crate::support::{Shop, limited, runtime};

fn policy(limits: &[(&str, &str)]) -> Policy {
    let patient = [("timeout", "3m")];
    limited(&[&patient, limits].concat()).allow("shop.*").allow("crm.get*")
}

fn tools() -> Tools {
    let get_user = Tool::new("crm.get-user", |args: Value| async move {
        match args["id"].as_u64() {
            Some(7) => Ok(json!({ "id": 7, "name": "Ada" })),
            _ => Err(strategy_runtime::ToolError::failed("no such user")),
        }
    });
    let schema = json!({ "type": "object", "properties": { "id": {} }, "required": ["id"] });
    Shop::new().tools().with(get_user.effect(Effect::Read).schema(schema))
}

fn run(script: &Strategy) -> Run {
    runtime().run(script).tools(tools()).policy(policy(&[]))
}

fn js(source: &str) -> Run {
    run(&Strategy::javascript(source))
}

fn ts(source: &str) -> Run {
    run(&Strategy::typescript(source))
}

/// The output of a run that succeeds, and that replays to the same end.
async fn output(run: Run) -> Value {
    let report = run.await.unwrap();
    assert_eq!(report.outcome, Outcome::Ok, "{:?}", report.error);
    let replayed = runtime().replay(report.record()).await.unwrap();
    assert_eq!((replayed.divergence, &replayed.output), (None, &report.output));
    report.output
}

/// The error of a run that fails, whose message or help has these words.
async fn failure(run: Run, words: &str) -> Diagnostic {
    let report = run.await.unwrap();
    assert_eq!(report.outcome, Outcome::Failed, "{words}: {} {:?}", report.output, report.error);
    let error = report.error.unwrap();
    let text = format!("{}\n{}", error.message, error.help.as_deref().unwrap_or_default());
    assert!(text.contains(words), "{words}: {text}");
    error
}

fn place(error: &Diagnostic) -> (u32, u32) {
    error.line.zip(error.column).unwrap_or_else(|| panic!("{error:?} has no place"))
}
