//! The imports, one at a time.

use std::time::Duration;

use serde_json::json;
use strategy_runtime::{Outcome, Policy, Strategy};

use super::{assert_replays, component, dispatching, ended_as, wat};
use crate::support::{Shop, lines, runtime};

#[tokio::test]
async fn a_call_passes_the_gate_though_the_imports_are_of_mixed_versions() {
    let (pay, shop) = (Strategy::wasm(dispatching(r#"{"tool":"shop.pay","args":7}"#)), Shop::new());
    let denied = runtime().run(&pay).tools(shop.tools()).await.unwrap();
    assert_eq!((&denied.output["error"]["kind"], shop.paid()), (&json!("denied"), vec![]));

    let allowed = runtime().run(&pay).tools(shop.tools()).policy(Policy::new().allow("shop.pay"));
    let allowed = allowed.await.unwrap();
    assert_replays(&allowed).await;
    assert_eq!((allowed.output, shop.paid()), (json!({ "ok": 7 }), vec![7]));
}

#[tokio::test]
async fn each_way_of_ending_gives_its_status() {
    for (body, status, message) in [
        ("(call $print (i32.const 0) (i32.const 4))", 0, None),
        (
            "(call $print (i32.const 0) (i32.const 4)) (call $exit (i32.const 0)) unreachable",
            0,
            None,
        ),
        ("(return (i32.const 1))", 1, Some("the strategy exited with status 1")),
        ("(call $exit (i32.const 9))", 9, Some("the strategy exited with status 9")),
        ("(call $fail (i32.const 0) (i32.const 4))", 1, Some("text")),
    ] {
        let report = runtime().run(&component("text", body)).await.unwrap();
        assert_eq!(report.exit_code, Some(status), "{body}");
        assert_eq!(report.error.as_ref().map(|error| &*error.message), message);
        assert_eq!(report.output == "text", status == 0, "{body}");
    }
}

#[tokio::test]
async fn a_bad_pointer_handle_or_string_is_the_guests_failure() {
    for body in [
        "(call $output (i32.const 65535) (i32.const 2))",
        "(i32.store8 (i32.const 0) (i32.const 255)) (call $output (i32.const 0) (i32.const 1))",
        "(call $block (i32.const 77))",
        "(call $block (call $stdout))",
        "(call $poll (i32.const 0) (i32.const 0) (i32.const 1024))",
        "(drop (call $subscribe (local.tee $n (call $stdout)))) (call $drop_output (local.get $n))",
        "(call $write_zeroes (call $stdout) (i64.const -1) (i32.const 1024))",
        "(call $random (i64.const 65536) (i32.const 1024))",
        "(call $random (i64.const -1) (i32.const 1024))",
        "(return (i32.const 2))",
    ] {
        let report = runtime().run(&component("", body)).await.unwrap();
        assert_eq!(report.outcome, Outcome::Failed, "{body}: {:?}", report.error);
        assert_replays(&report).await;
    }
}

/// Polls these pollables, and prints the index of each that is ready.
fn polling(pollables: &[&str]) -> String {
    let store = |(at, it)| format!("(i32.store (i32.const {}) {it})", at * 4);
    let stores: String = pollables.iter().enumerate().map(store).collect();
    format!(
        "{stores} (call $poll (i32.const 0) (i32.const {}) (i32.const 1024))
         (local.set $n (i32.const 0))
         (loop (call $print_digit (i32.load offset=32768 (i32.mul (local.get $n) (i32.const 4))))
           (br_if 0 (i32.lt_u (local.tee $n (i32.add (local.get $n) (i32.const 1)))
                              (i32.load (i32.const 1028)))))",
        pollables.len()
    )
}

const STREAM: &str = "(call $subscribe (call $stdout))";
const AT_ONCE: &str = "(call $timer (i64.const 0))";
const SOON: &str = "(call $timer (i64.const 2000000))";
const NEVER: &str = "(call $timer (i64.const -1))";

#[tokio::test]
async fn a_poll_finds_streams_ready_and_waits_only_for_the_first_timer() {
    let passed = format!("(local.set $n {SOON}) (call $block {SOON})");
    for (body, ready) in [
        (polling(&[NEVER, STREAM, AT_ONCE]), "12"),
        (polling(&[NEVER, SOON, NEVER]), "1"),
        ([passed, polling(&[STREAM, NEVER, "(local.get $n)"])].concat(), "02"),
    ] {
        let report = runtime().run(&component("", &body)).await.unwrap();
        assert_eq!(report.output, ready, "{:?}", report.error);
        assert_replays(&report).await;
    }
    let streams_alone = runtime().run(&component("", &polling(&[STREAM]))).await.unwrap();
    assert_eq!(lines(&streams_alone).len(), 2);
}

#[tokio::test]
async fn a_spin_on_a_timer_takes_as_many_turns_in_its_replay() {
    let body = format!(
        "(local.set $time (call $now)) (local.set $n {SOON})
         (loop (br_if 0 (i32.eqz (call $ready (local.get $n)))))
         (call $print_digit (i64.ge_u (i64.sub (call $now) (local.get $time)) (i64.const 2000000)))"
    );
    let report = runtime().run(&component("", &body)).await.unwrap();
    assert_eq!(report.output, "1", "{:?}", report.error);
    assert_replays(&report).await;
}

#[tokio::test]
async fn a_wait_for_ever_ends_at_the_deadline() {
    let run = runtime().run(&component("", &format!("(call $block {NEVER})")));
    let report = run.policy(Policy::new().timeout(Duration::from_millis(20))).await.unwrap();
    ended_as(Outcome::Timeout, &report);
}

#[tokio::test]
async fn a_seed_gives_a_component_the_bytes_that_it_gives_a_module() {
    let digits = |at: u32| {
        format!(
            "(loop (i32.store8 offset={at} (local.get $n) (i32.add (i32.const 49)
                     (i32.and (i32.load8_u offset={at} (local.get $n)) (i32.const 7))))
                   (br_if 0 (i32.lt_u (local.tee $n (i32.add (local.get $n) (i32.const 1))) (i32.const 16))))
             (call $output (i32.const {at}) (i32.const 16))"
        )
    };
    let module = format!("(drop (call $random_get (i32.const 0) (i32.const 16))) {}", digits(0));
    let module = Strategy::wasm(crate::support::wat("", &module));
    let body = format!("(call $random (i64.const 16) (i32.const 1024)) {}", digits(32768));
    let output = async |it: &Strategy, seed| runtime().run(it).seed(seed).await.unwrap().output;
    assert_eq!(output(&component("", &body), 1).await, output(&module, 1).await);
    assert_ne!(output(&component("", &body), 2).await, output(&module, 1).await);
}

#[tokio::test]
async fn a_use_of_http_ends_the_run_with_the_reason() {
    let report = runtime().run(&component("", "(drop (call $http_fields))")).await.unwrap();
    assert_eq!(
        ended_as(Outcome::Failed, &report),
        "refused `wasi:http/types@0.2.10#[constructor]fields`: the sandbox has no network"
    );
    assert!(report.error.unwrap().help.unwrap().contains("call a tool"));
}

#[tokio::test]
async fn a_nan_is_canonical_in_a_module_of_a_nested_component() {
    // Processors pass on the payload of this NaN.
    let items = "(component $outer (component $inner
        (core module $nan (global $x (mut i32) (i32.const 0xffc01234))
          (func $check
            (if (i32.ne (i32.const 0x7fc00000)
                        (i32.reinterpret_f32 (f32.add (f32.reinterpret_i32 (global.get $x)) (f32.const 1))))
              (then unreachable)))
          (start $check))
        (core instance (instantiate $nan)))
      (instance (instantiate $inner)))
      (instance (instantiate $outer))";
    let run = async |items: &str| runtime().run(&Strategy::wasm(wat("", items, ""))).await.unwrap();
    ended_as(Outcome::Ok, &run(items).await);
    ended_as(Outcome::Failed, &run(&items.replace("0x7fc00000", "0xffc01234")).await);
}

#[tokio::test]
async fn a_module_in_it_can_throw_and_catch() {
    let run = async |code: &str| {
        let items = format!(
            "(core module $m (tag $e) (func $start {code}) (start $start)) (core instance (instantiate $m))"
        );
        runtime().run(&Strategy::wasm(wat("", &items, ""))).await.unwrap()
    };
    ended_as(Outcome::Ok, &run("(block (try_table (catch $e 0) (throw $e)))").await);
    assert!(ended_as(Outcome::Failed, &run("(throw $e)").await).contains("nothing caught"));
}

#[tokio::test]
async fn the_component_in_the_manual_runs() {
    let manual = include_str!("../../../docs/reference/components.md");
    let (text, _) = manual.split_once("```wat").unwrap().1.split_once("```").unwrap();
    assert_eq!(runtime().run(&Strategy::wasm(text)).await.unwrap().output, json!({ "n": 1 }));
}
