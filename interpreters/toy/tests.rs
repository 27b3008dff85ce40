//! Toy has only this folder and its row in the table. These tests hold that it needs no more.

use std::fs;
use std::future::ready;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::mission::{self, Spec, State};
use crate::{Decision, Journal, Outcome, Policy, Runtime, Store, Strategy, Tool, Tools};

/// `lab.measure` is no valid script in another language, so only Toy's interpreter can run it.
fn folder() -> (TempDir, Runtime) {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("measure.toy"), "lab.measure").unwrap();
    let store = Store::new(folder.path().join("store"));
    (folder, Runtime::builder().cache(None).pool(0).store(store).build().unwrap())
}

fn lab() -> Tools {
    let measure = |args: Value| async move { Ok(json!({ "args": args, "metrics": { "p95": 1 } })) };
    Tools::new().with(Tool::new("lab.measure", measure))
}

fn first_line(text: &str) -> Value {
    serde_json::from_str(text.lines().next().unwrap()).unwrap()
}

#[tokio::test]
async fn a_toy_script_is_recorded_resumed_and_replayed_as_itself() {
    let (folder, runtime) = folder();
    let script = Strategy::from_file(folder.path().join("measure.toy")).unwrap();
    let run = runtime.run(&script).input(json!(7)).tools(lab());
    let waiting = run.policy(Policy::new().ask("lab.*")).await.unwrap();
    assert_eq!(waiting.outcome, Outcome::Suspended);

    let path = waiting.journal.unwrap();
    let start = first_line(&fs::read_to_string(&path).unwrap());
    assert_eq!((&start["format"], &start["program"]["language"]), (&json!(2), &json!("toy")));

    let journal = Journal::open(path).unwrap();
    let resume = runtime.resume(&journal).tools(lab()).policy(Policy::new().ask("lab.*"));
    let report = resume.approver(|_| ready(Decision::Approve)).await.unwrap();
    assert_eq!((report.outcome, &report.output["ok"]["args"]), (Outcome::Ok, &json!(7)));

    let replayed = runtime.replay(&journal).await.unwrap();
    assert_eq!((replayed.divergence, replayed.output), (None, report.output));
}

#[tokio::test]
async fn a_toy_mission_is_recorded_and_resumed_as_itself() {
    let (folder, runtime) = folder();
    let text = r#"
        objective = "Measure"
        strategy = "measure.toy"
        criteria = [{ id = "fast", kind = "metric_threshold", metric = "p95", op = "<", target = 2 }]"#;
    let spec = Spec::from_toml(text, Some(folder.path())).unwrap();
    let started = mission::start(&runtime, &spec).tools(lab()).policy(Policy::new().ask("lab.*"));
    let waiting = started.await.unwrap();
    assert_eq!(waiting.state, State::Suspended);

    let record = folder.path().join(format!("store/missions/{}/record.jsonl", waiting.mission_id));
    let start = first_line(&fs::read_to_string(record).unwrap());
    assert_eq!(
        (&start["format"], &start["spec"]["strategy"]["language"]),
        (&json!(2), &json!("toy"))
    );

    // The first attempt is refused its call, so the second starts from the mission's record alone.
    fs::remove_file(folder.path().join("measure.toy")).unwrap();
    let resume = mission::resume(&runtime, &waiting.mission_id).tools(lab());
    let asked = AtomicBool::new(false);
    let approver = move |_| {
        let is_second = asked.swap(true, Ordering::Relaxed);
        ready(if is_second { Decision::Approve } else { Decision::Reject("no".into()) })
    };
    let status = resume.policy(Policy::new().ask("lab.*")).approver(approver).await.unwrap();
    assert_eq!((status.state, status.attempts.len()), (State::Completed, 2));
}
