//! The limits hold over all of a component's instances.

use std::time::Duration;

use strategy_runtime::{Outcome, Policy, Strategy};

use super::probe::PROBE;
use super::{assert_replays, component, dispatching, ended_as, wat};
use crate::support::{Home, builder, limited, runtime};

/// A component that also makes `count` instances, each with a memory of 1 MiB.
fn with_memories(count: usize) -> Strategy {
    let instances = "(instance (instantiate $part))".repeat(count);
    let part = "(component $part (core module $m (memory 16)) (core instance (instantiate $m)))";
    Strategy::wasm(wat("", &format!("{part} {instances}"), ""))
}

#[tokio::test]
async fn memory_is_summed_over_inner_instances() {
    let run = |count| runtime().run(&with_memories(count)).policy(limited(&[("memory", "4MiB")]));
    let three = run(3).await.unwrap();
    assert_eq!((three.outcome, three.usage.memory_bytes), (Outcome::Ok, (3 << 20) + (64 << 10)));
    ended_as(Outcome::MemoryLimit, &run(4).await.unwrap());
}

#[tokio::test]
async fn components_that_the_pool_has_no_room_for_run_beside_it() {
    let runtime = builder().pool(4).build().unwrap();
    let sleeper = "(call $block (call $timer (i64.const 1000000)))";
    let part = "(core module $m (memory 1) (table 1 funcref)) (core instance (instantiate $m))";
    let strategies = [Strategy::wasm(wat("", part, sleeper)), with_memories(20)];
    let runs = strategies.iter().cycle().take(12).map(|it| runtime.run(it).into_future());
    for report in futures_util::future::join_all(runs).await {
        ended_as(Outcome::Ok, &report.unwrap());
    }
}

#[tokio::test]
async fn each_limit_stops_a_component() {
    let flood = "(loop (call $dispatch (i32.const 0) (i32.const 15) (i32.const 1024)) (br 0))";
    for (limit, body, outcome) in [
        (("fuel", "10k"), "(loop (br 0))", Outcome::OutOfFuel),
        (("memory", "1MiB"), "(drop (memory.grow (i32.const 16)))", Outcome::MemoryLimit),
        (("memory", "1KiB"), "", Outcome::MemoryLimit),
        (
            ("memory", "1MiB"),
            "(call $random (i64.const 2000000) (i32.const 0))",
            Outcome::MemoryLimit,
        ),
        (("fuel", "none"), "(call $recurse)", Outcome::StackOverflow),
        (("max_calls", "5"), flood, Outcome::CallLimit),
        (("max_message", "10"), flood, Outcome::MessageLimit),
    ] {
        let run = runtime().run(&component(r#"{"tool":"echo"}"#, body));
        ended_as(outcome, &run.policy(limited(&[limit])).await.unwrap());
    }
    let chatty =
        component("", "(call $write_zeroes (call $stdout) (i64.const 5000) (i32.const 0))");
    let report = runtime().run(&chatty).policy(limited(&[("max_log", "100")])).await.unwrap();
    assert_eq!((report.stdout.len(), report.logs_truncated), (100, true));
}

#[tokio::test]
async fn handles_that_are_never_dropped_are_bounded() {
    let run = async |body| runtime().run(&component("", body)).await.unwrap();
    let hoard = run("(loop (drop (call $timer (i64.const 0))) (br 0))").await;
    assert!(ended_as(Outcome::Failed, &hoard).contains("handle limit"));
    let tidy = "(loop (call $drop_pollable (call $timer (i64.const 0)))
        (br_if 0 (i32.lt_u (local.tee $n (i32.add (local.get $n) (i32.const 1))) (i32.const 20000))))";
    ended_as(Outcome::Ok, &run(tidy).await);
}

#[tokio::test]
async fn the_host_copies_no_more_for_one_call_than_a_message_and_a_write() {
    let run = async |length: u32| {
        let body = format!(
            "(drop (memory.grow (i32.const 64)))
             (call $write (call $stdout) (i32.const 0) (i32.const {length}) (i32.const 0))"
        );
        let policy = limited(&[("max_message", "1KiB"), ("max_log", "10")]);
        runtime().run(&component("", &body)).policy(policy).await.unwrap()
    };
    ended_as(Outcome::Ok, &run(1 << 20).await);
    let stopped = run(2 << 20).await;
    let message = ended_as(Outcome::MessageLimit, &stopped);
    assert_eq!(message, "the arguments of one call are over the limit of 1 KiB");
    assert_replays(&stopped).await;
    let resume = runtime().resume(stopped.record()).policy(limited(&[("max_log", "10")]));
    ended_as(Outcome::Ok, &resume.await.unwrap());
}

#[tokio::test]
async fn listings_that_are_neither_finished_nor_dropped_are_bounded() {
    let home = Home::new();
    home.write("in/note", "");
    let run = async |call: &str| {
        let policy = Policy::new().dir(home.path("in"), "/in");
        runtime().run(&PROBE).args([call]).policy(policy).await.unwrap()
    };
    assert_eq!(run("hoard 0 256 1").await.output, "hoard 0 256 1: Ok(())\n");
    assert_eq!(run("hoard 0 300 2").await.output, "hoard 0 300 2: Ok(())\n");
    let stopped = run("hoard 0 257 1").await;
    assert!(ended_as(Outcome::DiskLimit, &stopped).contains("256 listings"));
    assert_replays(&stopped).await;
}

#[tokio::test]
async fn copies_between_inner_memories_still_meet_the_deadline() {
    let items = r#"
      (component $sink
        (core module $m (memory (export "memory") 256)
          (func (export "realloc") (param i32 i32 i32 i32) (result i32) (i32.const 0))
          (func (export "take") (param i32 i32)))
        (core instance $m (instantiate $m))
        (func (export "take") (param "text" string)
          (canon lift (core func $m "take") (memory (core memory $m "memory")) (realloc (core func $m "realloc")))))
      (component $source
        (import "take" (func $take (param "text" string)))
        (core module $heap (memory (export "memory") 256))
        (core instance $heap (instantiate $heap))
        (core func $take (canon lower (func $take) (memory (core memory $heap "memory"))))
        (core module $m (import "" "take" (func $take (param i32 i32)))
          (func $copy (loop (call $take (i32.const 0) (i32.const 16777216)) (br 0)))
          (start $copy))
        (core instance (instantiate $m (with "" (instance (export "take" (func $take)))))))
      (instance $sink (instantiate $sink))
      (instance (instantiate $source (with "take" (func $sink "take"))))"#;
    let run = runtime().run(&Strategy::wasm(wat("", items, "")));
    let report = run.policy(Policy::new().timeout(Duration::from_millis(1))).await.unwrap();
    ended_as(Outcome::Timeout, &report);
    // An ordinary turn is a million, which would be hundreds of gigabytes of copying.
    assert!(report.usage.fuel < 100_000, "{}", report.usage.fuel);
}

#[tokio::test]
async fn a_component_comes_back_from_the_cache_with_or_without_a_pool() {
    let strategy = Strategy::wasm(dispatching(r#"{"tool":"echo","args":"cached"}"#));
    for pool in [0, 0, 2] {
        let report = builder().pool(pool).build().unwrap().run(&strategy).await.unwrap();
        assert_eq!(report.output["ok"], "cached");
    }
}
