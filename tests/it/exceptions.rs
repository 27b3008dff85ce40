//! Modules that use WebAssembly's exceptions are held to the same limits as any other.

use strategy_runtime::{Limit, Outcome, Policy, Report, Strategy};

use crate::support::runtime;

/// `$throw` throws its argument, and `$caught` gives an exception that it has caught.
fn module(more: &str, body: &str) -> Strategy {
    Strategy::wasm(format!(
        r#"(module
          (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
          (memory (export "memory") 1)
          (tag $error (param i32))
          (func $throw (param i32) (throw $error (local.get 0)))
          (func $caught (result exnref)
            (block (result exnref) (try_table (catch_all_ref 0) (call $throw (i32.const 1))) unreachable))
          {more}
          (func (export "_start") (local $n i32) (local $x f32) {body}))"#
    ))
}

async fn run(strategy: &Strategy, set: impl FnOnce(&mut Policy)) -> Report {
    let mut policy = Policy::new();
    set(&mut policy);
    runtime().run(strategy).policy(policy).await.unwrap()
}

#[tokio::test]
async fn a_thrown_value_is_caught_and_the_run_replays() {
    let body = "(call $exit (block (result i32)
                  (try_table (catch $error 0) (call $throw (i32.const 7))) unreachable))";
    let report = run(&module("", body), |_| ()).await;
    assert_eq!(report.exit_code, Some(7));
    assert_eq!(runtime().replay(report.record()).await.unwrap().divergence, None);
}

#[tokio::test]
async fn an_exception_that_nothing_catches_fails_the_run() {
    let report = run(&module("", "(call $throw (i32.const 7))"), |_| ()).await;
    assert_eq!(report.outcome, Outcome::Failed);
    assert_eq!(
        report.error.unwrap().message,
        "the strategy threw an exception that nothing caught"
    );
}

#[tokio::test]
async fn exceptions_that_are_dropped_take_no_lasting_memory() {
    let body = "(loop (drop (call $caught))
                  (br_if 0 (i32.lt_u (local.tee $n (i32.add (local.get $n) (i32.const 1)))
                                     (i32.const 50000))))";
    let report = run(&module("", body), |policy| policy.limits.memory = Limit::At(256 << 10)).await;
    assert_eq!(report.outcome, Outcome::Ok, "{:?}", report.error);
}

#[tokio::test]
async fn exceptions_that_are_kept_count_against_the_memory_limit() {
    let chain =
        "(tag $link (param exnref v128 v128 v128 v128)) (global $last (mut exnref) (ref.null exn))";
    let zeros = "(v128.const i64x2 0 0)".repeat(4);
    let body = format!(
        "(loop (global.set $last (block (result exnref)
           (try_table (catch_all_ref 0) (throw $link (global.get $last) {zeros})) unreachable)) (br 0))"
    );
    let report =
        run(&module(chain, &body), |policy| policy.limits.memory = Limit::At(1 << 20)).await;
    assert_eq!(report.outcome, Outcome::MemoryLimit, "{:?}", report.error);
    assert!((128 << 10..=1 << 20).contains(&report.usage.memory_bytes), "{:?}", report.usage);
}

#[tokio::test]
async fn a_limit_cannot_be_caught() {
    for (runaway, outcome) in [
        ("(loop (br 0))", Outcome::OutOfFuel),
        ("(drop (memory.grow (i32.const 1000)))", Outcome::MemoryLimit),
    ] {
        let more = format!("(func $runaway {runaway})");
        let strategy = module(&more, "(block (try_table (catch_all 0) (call $runaway)))");
        let report = run(&strategy, |policy| {
            policy.limits.fuel = Limit::At(100_000);
            policy.limits.memory = Limit::At(1 << 20);
        });
        assert_eq!(report.await.outcome, outcome);
    }
}

#[tokio::test]
async fn work_that_ends_in_a_throw_costs_its_fuel() {
    for throw in ["(throw $error (i32.const 0))", "(throw_ref (local.get $held))"] {
        let more = format!(
            "(func $work (param $held exnref) (local $n i32)
               (loop (br_if 0 (i32.lt_u (local.tee $n (i32.add (local.get $n) (i32.const 1)))
                                        (i32.const 100000))))
               {throw})"
        );
        let body = "(block (try_table (catch_all 0) (call $work (call $caught))))";
        let report = run(&module(&more, body), |_| ()).await;
        assert!(report.outcome == Outcome::Ok && report.usage.fuel > 500_000, "{:?}", report.usage);
    }
}

#[tokio::test]
async fn a_nan_that_a_throw_carries_past_dead_code_is_canonical() {
    let body = "(block (try_table (catch_all 0)
                  (call $caught)
                  (local.set $x (f32.div (f32.load (i32.const 0)) (f32.load (i32.const 0))))
                  throw_ref
                  (local.set $x (f32.const 0))))
                (call $exit (i32.shr_u (i32.reinterpret_f32 (local.get $x)) (i32.const 24)))";
    assert_eq!(run(&module("", body), |_| ()).await.exit_code, Some(0x7f));
}

#[tokio::test]
async fn the_old_encoding_is_refused_with_the_way_to_convert_it() {
    let refused = runtime().run(&module("", "try nop catch_all end")).await.unwrap_err();
    assert!(refused.to_string().contains("wasm-opt --translate-to-exnref"), "{refused}");
}
