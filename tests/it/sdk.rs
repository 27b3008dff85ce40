//! `strategy new` and `strategy build`, and the SDK inside the real sandbox.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::sync::LazyLock;
use std::time::Duration;

use serde_json::{Value, json};
use strategy_runtime::{Outcome, Policy, Report, Strategy, Tool, ToolError, ToolErrorKind, Tools};

use crate::support::guests::{
    build, build_component, cargo, run_building_in, target_folder, try_build,
};
use crate::support::{Home, Ran, runtime};

/// Each test names its crate differently, since they share a target folder.
fn new_crate(home: &Home, name: &str) {
    let ran = home.strategy(&["new", name]);
    assert_eq!(ran.code, Some(0), "{}", ran.stderr);
}

#[track_caller]
fn assert_refused(ran: &Ran, saying: &str) {
    assert_eq!((ran.code, ran.stdout.as_str()), (Some(2), ""), "{ran:?}");
    assert!(ran.stderr.contains(saying), "{}", ran.stderr);
}

/// Runs the probe as a module, and holds a component of the same source to the same report.
async fn probe(input: Value) -> Report {
    static PROBES: LazyLock<[Strategy; 2]> = LazyLock::new(|| {
        let home = Home::new();
        new_crate(&home, "probe");
        home.write("probe/src/main.rs", include_str!("../guests/sdk_probe.rs"));
        let component = build_component(&home.path("probe")).join("probe.wasm");
        [build(&home, "probe"), component].map(|path| Strategy::from_file(path).unwrap())
    });
    let report = run_probe(&PROBES[0], input.clone()).await;
    if cfg!(feature = "component") {
        let gist = |it: &Report| json!([it.outcome, it.output, it.error, it.stdout, it.events]);
        assert_eq!(gist(&run_probe(&PROBES[1], input).await), gist(&report));
    }
    report
}

async fn run_probe(probe: &Strategy, input: Value) -> Report {
    let busy = Tool::new("api.busy", |_: Value| async {
        let error = ToolError::new(ToolErrorKind::RateLimited, "slow down").maybe_applied();
        Err::<(), _>(error.retry_after(Duration::from_millis(250)).data(json!({ "quota": 0 })))
    });
    let hang = Tool::with_call("api.hang", |_| std::future::pending());
    let run = runtime().run(probe).input(input).tools(Tools::new().with(busy).with(hang));
    run.policy(Policy::new().allow("api.*")).await.unwrap()
}

#[track_caller]
fn failure(report: &Report) -> &str {
    assert_eq!(report.outcome, Outcome::Failed, "{:?}", report.error);
    &report.error.as_ref().unwrap().message
}

#[test]
fn a_new_crate_tests_builds_and_runs_inside_a_foreign_workspace() {
    let home = Home::new();
    home.write("Cargo.toml", "[workspace]\nmembers = []\n");
    new_crate(&home, "my-greeter");
    cargo(&home.path("my-greeter"), &["fmt", "--check"]);
    assert!(cargo(&home.path("my-greeter"), &["test"]).contains("2 passed"));

    let built = try_build(&home, &["my-greeter", "--json"]);
    assert!(!built.stderr.contains("warning"), "{}", built.stderr);
    let module = target_folder().join("wasm32-wasip1/release/my-greeter.wasm");
    assert_eq!(built.json(), json!({ "module": module }));

    let module = module.to_str().unwrap();
    let named = home.strategy(&["run", module, "--json", "--input", r#"{"name": "Ada"}"#]).json();
    assert_eq!(named["output"], json!({ "greeting": "Hello, Ada!" }));
    let no_input = home.strategy(&["run", module, "--json"]).json();
    assert_eq!(no_input["output"], json!({ "greeting": "Hello, world!" }));
}

#[test]
fn new_crates_do_not_break_a_workspace_that_claims_their_folder() {
    let home = Home::new();
    home.write("Cargo.toml", "[workspace]\nmembers = [\"crates/*\"]\nresolver = \"3\"\n");
    new_crate(&home, "crates/first");
    new_crate(&home, "crates/second");
    let tree = cargo(&home.path(""), &["tree", "--invert", "strategy-sdk", "--workspace"]);
    assert!(tree.contains("first") && tree.contains("second"), "{tree}");
}

#[test]
fn new_overwrites_nothing_and_refuses_names_that_cargo_would() {
    let home = Home::new();
    let manifest = home.write("taken/Cargo.toml", "mine");
    assert_refused(&home.strategy(&["new", "taken"]), "already exists");
    assert_refused(&home.strategy(&["new", "taken/Cargo.toml"]), "cannot name a crate");
    assert_eq!(fs::read_to_string(manifest).unwrap(), "mine");
    for name in ["2fast", "my strategy", "a\"b"] {
        assert_refused(&home.strategy(&["new", name]), "start with a letter");
    }
    assert_refused(&home.strategy(&["new", "deps"]), "reserved");
    assert_eq!(fs::read_dir(home.path("")).unwrap().count(), 1);
}

#[test]
fn build_names_what_is_missing() {
    let home = Home::new();
    assert_refused(&home.strategy(&["build", "nowhere"]), "strategy new");
    home.write("script.rhai", "1");
    assert_refused(&home.strategy(&["build", "script.rhai"]), "strategy run");

    new_crate(&home, "unbuilt");
    let build_with = |variable, value| {
        Ran::from(home.command(["build", "unbuilt"]).env(variable, value).output().unwrap())
    };
    assert_refused(&build_with("PATH", home.path("")), "cannot start cargo");
    let rustc = home.write("rustc-without-target", "#!/bin/sh\necho /no/such/folder\n");
    fs::set_permissions(&rustc, fs::Permissions::from_mode(0o755)).unwrap();
    assert_refused(&build_with("RUSTC", rustc), "rustup target add wasm32-wasip1");
}

#[test]
fn build_takes_a_relative_target_folder_from_where_the_user_stands() {
    let home = Home::new();
    home.write("plain/Cargo.toml", "[package]\nname = \"plain\"\nedition = \"2024\"\n");
    home.write("plain/src/main.rs", "fn main() {}");
    let ran = run_building_in("out", &mut home.command(["build", "plain/Cargo.toml"]));
    let module = home.path("out/wasm32-wasip1/release/plain.wasm").canonicalize().unwrap();
    assert_eq!(ran.stdout, format!("{}\n", module.display()));
}

#[test]
fn a_wrong_entry_point_gets_one_compile_error_that_says_what_to_write() {
    let home = Home::new();
    new_crate(&home, "wrong");
    for (function, advice) in [
        ("async fn main() {}", "a strategy is not `async`"),
        ("fn main(_a: u8, _b: u8) {}", "gather the arguments in a struct"),
        ("fn main(_name: &str) {}", "drop the `&`"),
        ("fn main() -> u8 { 1 }", "a strategy returns `Result<Out>`, not `u8`"),
        ("fn main(_input: In) {} struct In;", "serde::Deserialize"),
        ("fn main() -> strategy_sdk::Result<Out> { Ok(Out) } struct Out;", "serde::Serialize"),
    ] {
        home.write("wrong/src/main.rs", format!("#[strategy_sdk::main]\n{function}"));
        let ran = try_build(&home, &["wrong"]);
        assert_eq!((ran.code, ran.stdout.as_str()), (Some(1), ""), "{ran:?}");
        for expected in [advice, "src/main.rs:2:", "1 previous error"] {
            assert!(ran.stderr.contains(expected), "no {expected:?} in {}", ran.stderr);
        }
    }
}

#[tokio::test]
async fn a_panic_reaches_the_report_with_its_place_and_the_log_before_it() {
    let report = probe(json!({ "task": "panic" })).await;
    let message = failure(&report);
    assert!(message.starts_with("panicked at src/main.rs:"), "{message}");
    assert!(message.ends_with(": lost 3 marbles"), "{message}");
    assert_eq!(report.stdout, "half a line");
}

#[tokio::test]
async fn a_bad_or_missing_input_names_the_field() {
    let bad = probe(json!({ "task": { "mean": [1, "2"] } })).await;
    let expected = r#"bad input: at `task.mean[1]`: invalid type: string "2", expected f64"#;
    assert_eq!(failure(&bad), expected);
    let missing = probe(Value::Null).await;
    assert_eq!(failure(&missing), "the strategy needs an input: missing field `task`");
    assert!(missing.error.unwrap().help.unwrap().contains("--input"));
}

#[tokio::test]
async fn nan_in_the_output_fails_the_run() {
    assert_eq!(probe(json!({ "task": { "mean": [1, 2] } })).await.output, json!({ "mean": 1.5 }));
    let report = probe(json!({ "task": { "mean": [] } })).await;
    assert_eq!(failure(&report), "bad output: at `mean`: JSON cannot hold NaN");
}

#[tokio::test]
async fn a_returned_tool_error_names_the_tool_and_the_kind() {
    let report = probe(json!({ "task": { "call": "api.busy" } })).await;
    assert_eq!(failure(&report), "api.busy: slow down (rate_limited)");
}

#[tokio::test]
async fn a_batch_keeps_its_order_and_every_field_of_its_errors() {
    let tools = json!(["echo", "api.busy", "secret.read", "echo"]);
    let report = probe(json!({ "task": { "batch": tools } })).await;
    let busy = json!(["rate_limited", true, 250, { "quota": 0 }]);
    assert_eq!(report.output, json!([[0], busy, ["denied", false, null, null], [3]]));
    assert_eq!(report.metrics["size"], 4.into());
    assert_eq!((report.events[0].name.as_str(), &report.events[0].data), ("sending", &tools));
}

#[tokio::test]
async fn started_calls_are_given_as_they_are_answered_and_the_rest_can_be_cancelled() {
    let report = probe(json!({ "task": { "race": ["api.hang", "echo", "api.busy"] } })).await;
    assert_eq!(report.output, json!([[1, 7], [2, "api.busy: slow down (rate_limited)"]]));
    assert_eq!(report.calls[0].status, strategy_runtime::CallStatus::Unknown);
    assert_eq!(report.record().report().unwrap().warnings, []);
}

#[tokio::test]
async fn numbers_cross_exactly() {
    let bits = (1..=2000_u64).map(|n| n.wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let floats: Vec<f64> = bits.map(f64::from_bits).filter(|float| float.is_finite()).collect();
    let numbers = json!([floats, u64::MAX]);
    assert_eq!(probe(json!({ "task": { "numbers": numbers } })).await.output, numbers);
}

#[tokio::test]
async fn the_module_in_the_manual_runs() {
    let (_, from_module) =
        include_str!("../../docs/reference/sdk.md").split_once("```wat").unwrap();
    let (module, _) = from_module.split_once("```").unwrap();
    let report = runtime().run(&Strategy::wasm(module)).await.unwrap();
    assert_eq!(report.output, json!({ "ok": { "n": 1 } }));
}
