//! Which calls a fault strikes.

use std::time::Duration;

use serde_json::json;
use strategy_runtime::{Effect, Fault, Tool};

use super::{faulted, struck};
use crate::support::bank::Bank;

const SIX_CALLS: &str = r#"
    for id in 1..=3 { try_tool("bank.account", #{ id: id }); try_tool("echo", "hi"); }"#;

#[tokio::test]
async fn a_pattern_a_position_and_a_burst_select_calls() {
    for (fault, expected) in [
        ("tool_failure", &[1, 2, 3, 4, 5, 6][..]),
        ("tool_failure:tool=echo", &[2, 4, 6]),
        ("tool_failure:tool=bank.*,nth=2", &[3]),
        ("tool_failure:nth=2..3", &[2, 3]),
        ("tool_failure:nth=5..", &[5, 6]),
        ("tool_failure:p=0", &[]),
        ("rate_limit_storm", &[1, 2, 3]),
        ("infinite_loop:nth=4,count=2", &[4, 5]),
        ("schema_drift:field=nowhere", &[]),
    ] {
        let report = faulted(&Bank::default(), &[fault], SIX_CALLS).await.unwrap();
        assert_eq!(struck(&report), expected, "{fault}");
    }
}

#[tokio::test]
async fn metrics_events_and_refused_calls_are_never_faulted() {
    let source = r#"metric("m", 1); event("e"); try_tool("other.tool").error.kind"#;
    let report = faulted(&Bank::default(), &["tool_failure"], source).await.unwrap();
    assert_eq!((struck(&report), &report.output), (vec![], &json!("denied")));
}

#[tokio::test]
async fn the_seed_decides_whatever_order_a_batch_finishes_in() {
    let source = r#"
        let batch = [];
        for n in 0..24 { batch.push(#{ tool: "bank.slow", args: #{ n: n, text: "abcdef" } }); }
        tools(batch)"#;
    let run = async |seed, backwards: bool| {
        let slow = Tool::with_call("bank.slow", move |call| async move {
            let n = call.args["n"].as_u64().unwrap();
            tokio::time::sleep(Duration::from_millis(if backwards { 24 - n } else { n })).await;
            Ok(call.args)
        });
        let bank = Bank::default();
        let faults = ["tool_failure:p=0.3", "memory_corruption:mode=decay,p=0.5", "stale"];
        let run = faulted(&bank, &faults, source).seed(seed);
        let report = run.tools(bank.tools().with(slow.effect(Effect::Read))).await.unwrap();
        assert!((6..24).contains(&report.faults.len()), "{:?}", report.error);
        (report.output, report.faults)
    };
    assert_eq!(run(1, false).await, run(1, true).await);
    assert_ne!(run(1, false).await, run(2, false).await);
}

#[test]
fn a_wrong_fault_is_refused_with_the_remedy() {
    for (text, words) in [
        ("latancy", "did you mean `latency`?"),
        ("", "the faults are"),
        ("latency:delay=5", "it takes tool, p, nth, ms"),
        ("latency:p=2", "from 0 to 1"),
        ("latency:p=NaN", "from 0 to 1"),
        ("latency:nth=0", "2, 2..4 or 2.."),
        ("latency:nth=3..2", "2, 2..4 or 2.."),
        ("latency:ms=-1", "cannot be `-1`"),
        ("latency:ms=1,ms=2", "twice"),
        ("tool_failure:mode=junk", "error, unavailable, timeout or empty"),
    ] {
        let error = text.parse::<Fault>().unwrap_err().to_string();
        assert!(error.contains(words), "{text}: {error}");
    }
}
