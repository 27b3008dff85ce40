//! Tools that answer from a record.

use serde_json::json;
use strategy_runtime::{Effect, Report, Tools};

use super::faulted;
use crate::support::bank::Bank;
use crate::support::{limited, rhai, runtime};

const COUNTING: &str = r#"
    let before = tool("bank.count");
    tool("bank.pay", #{ amount: 40 });
    [before, tool("bank.count")]"#;

async fn recorded(faults: &[&str], source: &str) -> Tools {
    let report = faulted(&Bank::default(), faults, source).await.unwrap();
    Tools::from_record(report.record()).unwrap()
}

async fn run(tools: &Tools, source: &str) -> Report {
    rhai(source).tools(tools.clone()).policy(Bank::policy()).await.unwrap()
}

#[tokio::test]
async fn repeats_come_in_recorded_order_then_the_last_and_each_run_starts_afresh() {
    let tools = recorded(&[], COUNTING).await;
    for _ in 0..2 {
        let report = run(&tools, r#"[1, 2, 3].map(|n| tool("bank.count"))"#).await;
        assert_eq!(report.output, json!([0, 1, 1]));
    }
    let listed = tools.catalogue(&Bank::policy()).await.tools;
    let effects: Vec<_> = listed.iter().take(2).map(|tool| (&*tool.name, tool.effect)).collect();
    assert_eq!(effects, [("bank.count", Effect::Read), ("bank.pay", Effect::Write)]);
}

#[tokio::test]
async fn a_resume_carries_on_through_the_recorded_answers() {
    let tools = recorded(&[], COUNTING).await;
    let policy = limited(&[("max_calls", "2")]).allow("*");
    let stopped = rhai(COUNTING).tools(tools.clone()).policy(policy).await.unwrap();
    let resumed = runtime().resume(stopped.record()).tools(tools).policy(Bank::policy());
    assert_eq!(resumed.await.unwrap().output, json!([0, 1]));
}

#[tokio::test]
async fn a_miss_shows_the_nearest_recorded_call() {
    let tools = recorded(&[], r#"for id in [7, 4200] { tool("bank.account", #{ id: id }) }"#).await;
    let report = run(&tools, r#"tool("bank.account", #{ id: 4201 })"#).await;
    assert_eq!(
        report.calls[0].error.as_deref().unwrap(),
        r#"the record has no call `bank.account` {"id":4201}; the nearest is `bank.account` {"id":4200}"#
    );
}

#[tokio::test]
async fn an_injected_reply_is_never_taken_for_the_tools_own() {
    let source = r#"[1, 2, 3, 4].map(|id| try_tool("bank.account", #{ id: id }).ok)"#;
    let faults = [
        "silent_degradation:nth=1",
        "lost_reply:nth=2",
        "infinite_loop:nth=3,count=1",
        "latency:ms=1",
    ];
    let report = run(&recorded(&faults, source).await, source).await;
    assert_eq!(report.output, json!([Bank::record(1), Bank::record(2), null, Bank::record(4)]));
}

#[tokio::test]
async fn a_dry_run_is_no_record_of_tools() {
    let report = faulted(&Bank::default(), &[], r#"tool("bank.count")"#).dry_run(true).await;
    let error = Tools::from_record(report.unwrap().record()).unwrap_err();
    assert!(error.to_string().contains("dry run"), "{error}");
}
