//! Whatever takes a module takes a component.

use serde_json::json;
use strategy_runtime::mission::{self, Spec, State};

use super::{dispatching, wat};
use crate::support::Home;

const ECHO: &str = r#"{"tool":"echo","args":[1]}"#;

#[test]
fn the_command_checks_runs_resumes_exports_and_replays_one() {
    let home = Home::new();
    home.write("a.wasm", wat::parse_str(dispatching(ECHO)).unwrap());
    assert_eq!(home.strategy(&["check", "a.wasm"]).code, Some(0));
    assert_eq!(home.strategy(&["run", "a.wasm", "--max-calls", "0"]).code, Some(3));
    let resumed = home.strategy(&["resume", "last", "--max-calls", "1", "--json"]).json();
    assert_eq!(resumed["output"], json!({ "ok": [1] }));

    let elsewhere = Home::new();
    elsewhere.write("run.jsonl", home.strategy(&["export", "last"]).stdout);
    assert_eq!(elsewhere.strategy(&["replay", "run.jsonl"]).code, Some(0));

    home.write("library.wat", "(component)");
    let refused = home.strategy(&["check", "library.wat"]);
    assert!(refused.code != Some(0) && format!("{refused:?}").contains("wasip2"), "{refused:?}");
}

#[test]
fn the_log_of_one_that_sets_its_output_is_shown_on_stderr() {
    let home = Home::new();
    let body =
        "(call $print (i32.const 0) (i32.const 5)) (call $output (i32.const 5) (i32.const 1))";
    home.write("a.wat", wat("hello7", "", body));
    let ran = home.strategy(&["run", "a.wat"]);
    assert!(ran.stdout == "7\n" && ran.stderr.contains("hello"), "{ran:?}");
}

#[tokio::test]
async fn a_mission_runs_one() {
    let home = Home::new();
    home.write("a.wat", dispatching(ECHO));
    let spec = r#"objective = "Echo"
        strategy = "a.wat"
        criteria = [{ id = "echoed", kind = "predicate", script = "input.output.ok == [1]" }]"#;
    let spec = Spec::from_toml(spec, Some(&home.path(""))).unwrap();
    assert_eq!(mission::start(&home.runtime(), &spec).await.unwrap().state, State::Completed);
}
