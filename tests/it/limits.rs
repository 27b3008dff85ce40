//! Every limit stops a run, with its own outcome.

use std::future::pending;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::time::Duration;

use serde_json::{Value, json};
use strategy_runtime::{
    CallStatus, Cancel, Outcome, Policy, Report, Strategy, Tool, ToolError, Tools,
};

use crate::support::{Home, STRATEGY, builder, given_time, limited, lines, rhai, runtime, wat};

const SPIN: &str = "(loop $again (br $again))";

async fn run_wat(module: impl Into<Vec<u8>>, limits: &[(&str, &str)]) -> Report {
    runtime().run(&Strategy::wasm(module)).policy(limited(limits)).await.unwrap()
}

fn message(report: &Report) -> String {
    report.error.as_ref().unwrap().to_string()
}

/// Timed out, and nowhere near as late as the guest wanted. Benchmarks measure how punctually.
fn assert_timed_out(report: &Report) {
    assert_eq!(report.outcome, Outcome::Timeout, "{:?}", report.error);
    assert!(report.usage.wall_ms < 10_000.0, "{}", report.usage.wall_ms);
}

/// A tool that never answers, and a flag that is set when its call is dropped.
fn hanging() -> (Tools, Arc<AtomicBool>) {
    struct SetOnDrop(Arc<AtomicBool>);
    impl Drop for SetOnDrop {
        fn drop(&mut self) {
            self.0.store(true, SeqCst);
        }
    }
    let dropped = Arc::new(AtomicBool::new(false));
    let flag = Arc::clone(&dropped);
    let tool = Tool::with_call("hang", move |_| {
        let guard = SetOnDrop(Arc::clone(&flag));
        async move {
            let _guard = guard;
            pending().await
        }
    });
    (Tools::new().with(tool), dropped)
}

#[tokio::test]
async fn a_sleep_is_cut_short_by_the_deadline() {
    assert_timed_out(&rhai("sleep(60)").policy(limited(&[("timeout", "200ms")])).await.unwrap());
}

#[tokio::test]
async fn a_tool_that_never_answers_is_cancelled_and_left_unknown() {
    let (tools, dropped) = hanging();
    let script = r#"print("before"); metric("m", 1); tool("hang")"#;
    let report = given_time(async |time| {
        let policy = Policy::new().timeout(time).allow("hang");
        let report = rhai(script).tools(tools.clone()).policy(policy).await.unwrap();
        dropped.load(SeqCst).then_some(report)
    })
    .await;
    assert_timed_out(&report);
    assert_eq!((report.stdout.as_str(), &report.metrics["m"]), ("before\n", &1.into()));
    assert_eq!(report.calls[1].status, CallStatus::Unknown);
    assert_eq!(report.record().report().unwrap().calls, report.calls);
}

#[tokio::test]
async fn a_blocking_tool_cannot_hold_up_the_deadline() {
    let (release, released) = std::sync::mpsc::channel::<()>();
    let released = std::sync::Mutex::new(released);
    let block =
        Tool::blocking("block", move |_: Value| Ok(released.lock().unwrap().recv().is_ok()));
    let policy = limited(&[("timeout", "200ms")]).allow("block");
    assert_timed_out(
        &rhai(r#"tool("block")"#).tools(Tools::new().with(block)).policy(policy).await.unwrap(),
    );
    drop(release);
}

#[tokio::test(flavor = "current_thread")]
async fn a_spinning_guest_shares_its_one_thread() {
    rhai("1").await.unwrap();
    let cancel = Cancel::new();
    let spinning = rhai(r#"print("spinning"); loop {}"#).cancel_on(&cancel);
    let other = async {
        let report = rhai("sleep(0.1); 7").await.unwrap();
        cancel.cancel();
        report
    };
    let (spun, other) = tokio::join!(biased; spinning.into_future(), other);
    // Had it kept the thread, its deadline or its fuel would have ended it.
    let spun = spun.unwrap();
    assert_eq!((spun.outcome, &*spun.stdout), (Outcome::Cancelled, "spinning\n"));
    assert_eq!(other.output, 7);
}

#[tokio::test]
async fn a_timeout_leaves_nothing_behind_for_the_next_run() {
    let mut outcomes = Vec::new();
    for (script, timeout) in [("loop {}", "100ms"), ("1 + 1", "30s"), ("loop {}", "100ms")] {
        outcomes.push(rhai(script).policy(limited(&[("timeout", timeout)])).await.unwrap().outcome);
    }
    assert_eq!(outcomes, [Outcome::Timeout, Outcome::Ok, Outcome::Timeout]);
}

#[tokio::test]
async fn work_that_costs_little_fuel_still_meets_the_deadline() {
    for costly in [
        "(drop (call $random_get (i32.const 0) (i32.const 0x4000000)))",
        "(memory.fill (i32.const 0) (i32.const 1) (i32.const 0x4000000))",
        "(call $output (i32.const 0) (i32.const 0x1000000))",
        "(drop (call $clock (i32.const 0) (i64.const 0) (i32.const 0)))",
    ] {
        let body =
            format!("(drop (memory.grow (i32.const 1024))) (loop $again {costly} (br $again))");
        assert_timed_out(&run_wat(wat("", &body), &[("timeout", "200ms")]).await);
    }
}

#[tokio::test]
async fn a_start_function_that_loops_is_stopped_like_any_code() {
    let module = format!(r#"(module (func $s {SPIN}) (start $s) (func (export "_start")))"#);
    assert_timed_out(&run_wat(module.as_str(), &[("timeout", "100ms")]).await);
    let report = run_wat(module, &[("fuel", "1M")]).await;
    assert_eq!((report.outcome, report.usage.fuel), (Outcome::OutOfFuel, 1_000_000));
}

#[tokio::test]
async fn retrying_a_denied_call_for_ever_ends_at_the_call_limit() {
    let report = rhai(r#"loop { try { tool("secret") } catch {} }"#).await.unwrap();
    assert_eq!((report.outcome, report.usage.calls), (Outcome::CallLimit, 10_000));
    assert!(report.calls.iter().all(|call| call.status == CallStatus::Denied));
    assert!(report.usage.journal_bytes < 5 << 20);
}

#[tokio::test]
async fn a_batch_that_would_pass_the_call_limit_sends_nothing() {
    let script = r#"tools([#{ tool: "echo" }, #{ tool: "echo" }, #{ tool: "echo" }])"#;
    let report = rhai(script).policy(limited(&[("max_calls", "2")])).await.unwrap();
    assert_eq!((report.outcome, report.calls.len()), (Outcome::CallLimit, 0));
}

#[tokio::test]
async fn refused_growth_stops_the_run_and_names_both_sizes() {
    let body = "(loop $again (drop (memory.grow (i32.const 1023))) (br $again))";
    let report = run_wat(wat("", body), &[("memory", "32MiB")]).await;
    assert_eq!(report.outcome, Outcome::MemoryLimit);
    assert!(message(&report).contains("asked for 64 MiB (67108864 bytes); the limit is 32 MiB"));
}

#[tokio::test]
async fn all_memories_and_tables_count_against_one_limit() {
    for (declaration, count) in [("(memory 16)", 100), ("(table 1000000 funcref)", 10)] {
        let module = format!(r#"(module {} (func (export "_start")))"#, declaration.repeat(count));
        let report = run_wat(module, &[("memory", "32MiB")]).await;
        assert_eq!(report.outcome, Outcome::MemoryLimit, "{declaration}");
    }
}

#[tokio::test]
async fn too_little_memory_names_an_amount_that_works() {
    let report = rhai("1 + 1").policy(limited(&[("memory", "32KiB")])).await.unwrap();
    assert_eq!(report.outcome, Outcome::MemoryLimit);
    let help = report.error.unwrap().help.unwrap();
    let least = help.split('"').find(|word| word.ends_with("KiB")).unwrap();
    assert_eq!(rhai("1 + 1").policy(limited(&[("memory", least)])).await.unwrap().output, 2);
}

#[tokio::test]
async fn endless_recursion_is_a_stack_overflow() {
    let module = r#"(module (func $f (export "_start") (call $f) (call $f)))"#;
    assert_eq!(run_wat(module, &[]).await.outcome, Outcome::StackOverflow);
}

#[tokio::test]
async fn running_off_the_stack_in_memory_is_an_overflow_and_a_wild_pointer_is_not() {
    for (address, outcome) in [(-16, Outcome::StackOverflow), (1 << 24, Outcome::Failed)] {
        let module = format!(
            r#"(module (memory (export "memory") 1)
                (func $push (i32.store (i32.const {address}) (i32.const 0)))
                (func (export "_start") (call $push)))"#
        );
        assert_eq!(run_wat(module, &[]).await.outcome, outcome);
    }
}

#[tokio::test]
async fn a_flood_of_output_keeps_exactly_the_cap() {
    let body = "(i32.store (i32.const 100) (i32.const 0)) (i32.store (i32.const 104) (i32.const 7))
        (loop $again
          (drop (call $fd_write (i32.const 1) (i32.const 100) (i32.const 1) (i32.const 200)))
          (br $again))";
    let report = run_wat(wat("flooded", body), &[("max_log", "1000"), ("fuel", "10k")]).await;
    assert_eq!((report.stdout.len(), report.logs_truncated), (1000, true));
    assert_eq!(report.outcome, Outcome::OutOfFuel);
}

#[tokio::test]
async fn each_kind_of_message_has_the_message_limit() {
    let big = Tool::new("big", |_: Value| async { Ok("x".repeat(600)) });
    let policy = limited(&[("max_message", "1000")]).allow("big");
    let text = r#"let text = ""; for i in 0..600 { text += "x" }"#;
    for (what, script, input) in [
        ("the input", "1".to_owned(), json!("x".repeat(1000))),
        ("the output", format!("{text} text + text"), Value::Null),
        ("the request", format!(r#"{text} try_tool("echo", [text, text]); 1"#), Value::Null),
        ("the reply", r#"tools([#{ tool: "big" }, #{ tool: "big" }]); 1"#.to_owned(), Value::Null),
        (
            "the metrics and events",
            format!(r#"{text} event("a", text); event("b", text)"#),
            Value::Null,
        ),
    ] {
        let run = rhai(&script).input(input).tools(Tools::new().with(big.clone()));
        let report = run.policy(policy.clone()).await.unwrap();
        assert_eq!(report.outcome, Outcome::MessageLimit, "{what}");
        assert!(message(&report).starts_with(what), "{}", message(&report));
    }
}

#[tokio::test]
async fn the_journal_limit_stops_a_run_with_every_write_on_record() {
    let applied = Arc::new(AtomicU64::new(0));
    let count = Arc::clone(&applied);
    let pay = Tool::new("pay", move |_: Value| {
        count.fetch_add(1, SeqCst);
        async { Ok::<_, ToolError>("x".repeat(1000)) }
    });
    let policy = limited(&[("max_journal", "20KiB")]).allow("pay");
    let report =
        rhai(r#"loop { tool("pay") }"#).tools(Tools::new().with(pay)).policy(policy).await.unwrap();
    assert_eq!(report.outcome, Outcome::JournalLimit);
    assert!(report.usage.journal_bytes < 22 << 10);
    let results = lines(&report).iter().filter(|line| line["type"] == "result").count();
    assert_eq!(results as u64, applied.load(SeqCst));
}

#[tokio::test]
async fn a_call_timeout_is_the_guests_to_catch() {
    let (tools, dropped) = hanging();
    let policy = limited(&[("call_timeout", "20ms")]).allow("hang");
    let report = rhai(r#"try_tool("hang").error"#).tools(tools).policy(policy).await.unwrap();
    assert_eq!(
        (&report.output["kind"], &report.output["maybe_applied"]),
        (&json!("timeout"), &json!(true))
    );
    assert_eq!((report.outcome, report.calls[0].status), (Outcome::Ok, CallStatus::Unknown));
    assert!(dropped.load(SeqCst));
}

#[tokio::test]
async fn slow_compilation_is_a_timeout_in_and_out_of_process() {
    let functions = "(func (result i32) (i32.add (i32.const 1) (i32.const 2)))".repeat(3000);
    let strategy = Strategy::wasm(format!(r#"(module {functions} (func (export "_start")))"#));
    for builder in [builder(), builder().compile_helper(STRATEGY)] {
        let run = builder.cache(None).build().unwrap().run(&strategy);
        let report = run.policy(limited(&[("compile_timeout", "1ms")])).await.unwrap();
        assert_eq!(report.outcome, Outcome::Timeout);
        assert!(message(&report).contains("limits.compile_timeout"));
    }
}

#[tokio::test]
async fn cancelling_a_parent_token_stops_the_run_and_its_call() {
    let (parent, (tools, dropped)) = (Cancel::new(), hanging());
    let token = parent.clone();
    let trigger = Tool::with_call("trigger", move |_| {
        token.cancel();
        pending()
    });
    let script = r#"tools([#{ tool: "hang" }, #{ tool: "trigger" }])"#;
    let run = rhai(script).tools(tools.with(trigger)).policy(Policy::new().allow("*"));
    assert_eq!(run.cancel_on(&parent.child()).await.unwrap().outcome, Outcome::Cancelled);
    assert!(dropped.load(SeqCst));
}

#[tokio::test]
async fn dropping_a_run_stops_it_and_closes_its_journal() {
    let (home, (tools, dropped)) = (Home::new(), hanging());
    let (started, mut has_started) = tokio::sync::mpsc::unbounded_channel();
    let signal = Tool::with_call("signal", move |call| {
        started.send(call.cancel).unwrap();
        pending()
    });
    let strategy = Strategy::rhai(r#"tools([#{ tool: "hang" }, #{ tool: "signal" }])"#);
    let run =
        home.runtime().run(&strategy).tools(tools.with(signal)).policy(Policy::new().allow("*"));
    let children = tokio::select! {
        report = run.into_future() => panic!("{report:?}"),
        token = has_started.recv() => token.unwrap(),
    };
    assert!(dropped.load(SeqCst) && children.is_cancelled());
    assert_eq!(home.store().find("last").unwrap().report().unwrap().outcome, Outcome::Cancelled);
}

#[tokio::test]
async fn every_limit_is_finite_by_default_and_can_be_lifted() {
    let limits = serde_json::to_value(rhai("1").await.unwrap().limits).unwrap();
    let expected = json!({
        "timeout_ms": 30e3, "fuel": 1_000_000_000_000_u64, "memory": 512 << 20, "max_calls": 10_000,
        "call_timeout_ms": null, "concurrency": 16, "max_log": 1 << 20, "max_message": 16 << 20,
        "max_disk": 256 << 20, "max_journal": 512 << 20, "compile_timeout_ms": 60e3,
    });
    assert_eq!(limits, expected);
    let names = limits.as_object().unwrap().keys().map(|key| (key.trim_end_matches("_ms"), "none"));
    let lifted = limited(&names.collect::<Vec<_>>());
    assert_eq!(rhai(r#"tool("echo", 1)"#).policy(lifted).await.unwrap().output, 1);
    let endless = Policy::new().timeout(Duration::MAX);
    assert_eq!(rhai("sleep(0.001); 1").policy(endless).await.unwrap().output, 1);
}

#[tokio::test]
async fn json_that_swells_when_parsed_has_the_message_limit() {
    let swelling = format!(r#"[{}0]"#, r#"{"":0},"#.repeat(30_000));
    let plain = format!(r#""{}""#, "{".repeat(swelling.len()));
    for (json, outcome) in [(swelling, Outcome::MessageLimit), (plain, Outcome::Ok)] {
        let body = format!("(call $output (i32.const 0) (i32.const {}))", json.len());
        let module = wat(&json, &body).replace(r#""memory") 1"#, r#""memory") 4"#);
        assert_eq!(run_wat(module, &[("max_message", "1MiB")]).await.outcome, outcome);
    }
}
