//! The guest ABI, and the parts of WASI that are not files.

use serde_json::{Value, json};
use strategy_runtime::{Outcome, Report, Strategy};

use crate::support::{rhai, runtime, wat};

async fn run(data: &str, body: &str) -> Report {
    runtime().run(&Strategy::wasm(wat(data, body))).seed(1).await.unwrap()
}

/// Calls `function` with all of `data`.
async fn pass(function: &str, data: &str) -> Report {
    run(data, &format!("(call ${function} (i32.const 0) (i32.const {}))", data.len())).await
}

#[tokio::test]
async fn stdout_is_the_output_unless_output_is_called() {
    let print = "(i32.store (i32.const 104) (i32.const 2))
        (drop (call $fd_write (i32.const 1) (i32.const 100) (i32.const 1) (i32.const 200)))";
    assert_eq!(run("42", print).await.output, "42");
    let both = run("42", &format!("{print} (call $output (i32.const 0) (i32.const 2))")).await;
    assert_eq!((both.output, both.stdout.as_str()), (json!(42), "42"));
}

#[tokio::test]
async fn an_output_that_is_not_json_fails_the_run() {
    let report = pass("output", "{oops").await;
    assert_eq!((report.outcome, report.output), (Outcome::Failed, Value::Null));
    assert!(report.error.unwrap().message.starts_with("the output is not valid JSON"));
}

#[tokio::test]
async fn fail_takes_text_or_a_diagnostic_and_cannot_claim_a_limit() {
    assert_eq!(pass("fail", "plain words").await.error.unwrap().to_string(), "plain words");
    let report = pass("fail", r#"{"message":"m","line":3,"help":"h","stack_overflow":true}"#).await;
    assert_eq!(
        (report.outcome, report.error.unwrap().to_string()),
        (Outcome::Failed, "line 3: m (h)".into())
    );
}

#[tokio::test]
async fn every_exit_status_is_the_guests_own() {
    for (status, outcome) in [(0, Outcome::Ok), (3, Outcome::Failed), (200, Outcome::Failed)] {
        let report = run("", &format!("(call $exit (i32.const {status})) unreachable")).await;
        assert_eq!((report.outcome, report.exit_code), (outcome, Some(status)));
    }
}

#[tokio::test]
async fn wild_pointers_and_traps_fail_the_run() {
    for body in [
        "(drop (call $dispatch (i32.const 65535) (i32.const 2)))",
        "(call $output (i32.const -1) (i32.const -1))",
        "(call $reply (i32.const 0))",
        "(drop (call $dispatch (i32.const 0) (i32.const 1))) (call $reply (i32.const 65530))",
        "(drop (call $fd_write (i32.const 1) (i32.const 65532) (i32.const -1) (i32.const 0)))",
        "(drop (call $random_get (i32.const 1) (i32.const -1)))",
        "(drop (i32.load (i32.const -4)))",
        "unreachable",
    ] {
        assert_eq!(run("", body).await.outcome, Outcome::Failed, "{body}");
    }
}

#[tokio::test]
async fn any_other_import_is_refused_by_name() {
    for (module, name, signature) in [
        ("env", "system", ""),
        ("strategy_script_v1", "note", "(param i32 i32)"),
        ("strategy_v1", "dispatch", "(param i64)"),
    ] {
        let text = format!(
            r#"(module (import "{module}" "{name}" (func {signature}))
                (memory (export "memory") 1) (func (export "_start")))"#
        );
        let error = runtime().run(&Strategy::wasm(text)).await.unwrap_err();
        assert!(error.to_string().contains(&format!("{module}::{name}")), "{error}");
    }
}

#[tokio::test]
async fn randomness_is_chacha20_keyed_with_the_seed() {
    // The first bytes of ChaCha20 under a key of zeros are 76 b8 e0 ad.
    let body = "(drop (call $random_get (i32.const 0) (i32.const 4)))
        (call $exit (i32.ne (i32.load (i32.const 0)) (i32.const 0xade0b876)))";
    let strategy = Strategy::wasm(wat("", body));
    assert_eq!(runtime().run(&strategy).seed(0).await.unwrap().outcome, Outcome::Ok);

    let draw = |seed| async move { rhai("random()").seed(seed).await.unwrap().output };
    assert_eq!(draw(7).await, draw(7).await);
    assert_ne!(draw(7).await, draw(8).await);
    assert_ne!(rhai("random()").await.unwrap().output, rhai("random()").await.unwrap().output);
}

#[tokio::test]
async fn a_nan_has_the_same_bits_on_every_machine() {
    let body = "(call $exit (i32.reinterpret_f32 (f32.div (f32.load (i32.const 0)) (f32.load (i32.const 0)))))";
    assert_eq!(run("", body).await.exit_code, Some(0x7FC0_0000));
}

#[tokio::test]
async fn the_clock_shows_a_sleep() {
    let slept = rhai("let before = now(); sleep(0.02); now() - before").await.unwrap().output;
    assert!(slept.as_f64().unwrap() >= 0.0199, "{slept}");
}

#[tokio::test]
async fn a_variable_that_would_reach_the_guest_as_another_is_refused() {
    for (name, value) in [("A=B", "c"), ("", "c"), ("A", "b\0c")] {
        let policy = strategy_runtime::Policy::new().env(name, value);
        let error = crate::support::rhai("1").policy(policy).await.unwrap_err();
        assert!(error.to_string().contains("a variable needs a name"), "{error}");
    }
}
